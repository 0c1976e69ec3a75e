//! Unrolling a net into a Boolean formula, with one variable for each place, under serial step semantics (known in
//! planning as ∃-steps).
//!
//! A step of the formula is a *sweep* through all transitions in a fixed order, in which each may fire on what the
//! earlier ones left. The order follows the flow, so one sweep covers every run of an acyclic net. A firing that
//! would put a second token on a place *overflows*; the encoding is exact up to the first overflow.

use bauml_lang::workflow::{PlaceId, TransitionId};
use varisat::{ExtendFormula, Lit};

use super::solver::{Circuit, Model};
use crate::net::game::{Game, Goal, Run, weight};
use crate::net::observers::places_in;
use crate::net::search::traps::TrapTest;

pub struct Sweep {
    pub fires: Vec<Lit>,
    /// The marking after it.
    pub marked: Vec<Lit>,
    /// Whether a place that must be safe has overflowed so far, and whether any other has.
    pub overflows: [Lit; 2],
}

pub struct Unrolling<'g, F> {
    game: &'g Game<'g>,
    pub circuit: Circuit<F>,
    order: Vec<TransitionId>,
    /// The first one fires nothing, and leaves the initial marking.
    pub sweeps: Vec<Sweep>,
}

impl<'g, F: ExtendFormula> Unrolling<'g, F> {
    pub fn new(game: &'g Game<'g>, formula: F) -> Self {
        let circuit = Circuit::new(formula);
        let places = &game.net.places;
        let overflows = [true, false].map(|watched| {
            circuit.constant(places.iter().any(|place| place.initial > 1 && place.must_be_safe == watched))
        });
        let marked = places.iter().map(|place| circuit.constant(place.initial > 0)).collect();
        let start = Sweep { fires: vec![!circuit.truth; game.net.transitions.len()], marked, overflows };
        Self { game, circuit, order: game.flow_order(), sweeps: vec![start] }
    }

    pub fn last(&self) -> &Sweep {
        &self.sweeps[self.sweeps.len() - 1]
    }

    pub fn add_sweep(&mut self) {
        let (game, never) = (self.game, !self.circuit.truth);
        let mut marked = self.last().marked.clone();
        let mut overflows = self.last().overflows.map(|earlier| vec![earlier]);
        let mut fires = vec![never; self.order.len()];
        let circuit = &mut self.circuit;
        for &id in &self.order {
            let enabled = enabled(circuit, game, id, &marked);
            if enabled == never {
                continue;
            }
            let fire = circuit.fresh();
            circuit.require(&[!fire, enabled]);
            fires[id] = fire;
            for (place, overflow) in overflows_of(circuit, game, id, fire, &marked) {
                overflows[usize::from(!game.net.places[place].must_be_safe)].push(overflow);
            }
            let transition = &game.net.transitions[id];
            for place in transition.consume.iter().map(|arc| arc.0).chain(transition.reset.iter().copied()) {
                marked[place] = circuit.all([marked[place], !fire]);
            }
            for &(place, _) in &transition.produce {
                marked[place] = circuit.any([marked[place], fire]);
            }
        }
        let overflows = overflows.map(|cases| circuit.any(cases));
        self.sweeps.push(Sweep { fires, marked, overflows });
    }

    /// Symmetry breaking: each transition fires as early as it can. A firing in the last sweep needs an *excuse*,
    /// which is that it or a transition that shares a place with it has fired since its turn in the sweep before.
    /// Every run can be reordered to obey this.
    pub fn forbid_idling(&mut self) {
        let [_, .., earlier, later] = &self.sweeps[..] else { return };
        let (game, circuit) = (self.game, &mut self.circuit);
        // A place that was listed twice would let a transition excuse itself.
        let touched = |id: TransitionId| {
            let mut places = places_in(game.net, &game.net.transitions[id].guard);
            places.extend(game.touched(id));
            places.sort_unstable();
            places.dedup();
            places
        };
        // One clause for each transition. Those of halting transitions are not used, since a halt may have to wait
        // for any other.
        let mut excuses: Vec<Vec<Lit>> =
            (0..self.order.len()).map(|id| vec![!later.fires[id], earlier.fires[id]]).collect();
        let backwards: Vec<_> = self.order.iter().rev().copied().collect();
        for (order, fires) in [(&backwards, &earlier.fires), (&self.order, &later.fires)] {
            let mut disturbed = vec![!circuit.truth; game.net.places.len()];
            for &id in order {
                for place in touched(id) {
                    excuses[id].push(disturbed[place]);
                    disturbed[place] = circuit.any([disturbed[place], fires[id]]);
                }
            }
        }
        let free = |id: &TransitionId| !game.halts(*id);
        (0..self.order.len()).filter(free).for_each(|id| circuit.require(&excuses[id]));
    }

    /// Whether the run reaches the goal while the encoding is exact. For [`Goal::Firings`], whether
    /// it fires one of `unfired`.
    pub fn reaches(&mut self, goal: Goal, unfired: &[TransitionId]) -> Lit {
        let [unsafe_so_far, inexact] = self.last().overflows;
        let marked = self.last().marked.clone();
        let reached = match goal {
            Goal::Unsafe => return self.circuit.all([unsafe_so_far, !inexact]),
            Goal::Firings => {
                let firings = self.sweeps.iter().flat_map(|sweep| unfired.iter().map(|&id| sweep.fires[id]));
                self.circuit.any(firings)
            }
            _ => holds_in(&mut self.circuit, self.game, goal, &[], &marked),
        };
        self.circuit.all([reached, !unsafe_so_far, !inexact])
    }

    /// The transitions that might fire in a sweep, in their order.
    pub fn firings(&self, sweep: &Sweep) -> impl Iterator<Item = (TransitionId, Lit)> {
        self.order.iter().map(|&id| (id, sweep.fires[id])).filter(|&(_, fire)| fire != !self.circuit.truth)
    }

    pub fn run(&self, model: &Model) -> Run {
        let firings = self.sweeps.iter().flat_map(|sweep| self.firings(sweep));
        firings.filter(|&(_, fire)| model.holds(fire)).map(|(id, _)| id).collect()
    }
}

fn enabled<F: ExtendFormula>(circuit: &mut Circuit<F>, game: &Game, id: TransitionId, marked: &[Lit]) -> Lit {
    let transition = &game.net.transitions[id];
    let guard = circuit.condition(game.net, &transition.guard, marked);
    let never = !circuit.truth;
    let inputs =
        transition.consume.iter().map(|&(place, weight)| if weight == 1 { marked[place] } else { never });
    circuit.all(inputs.chain([guard]).chain(game.halting_places.iter().map(|&place| !marked[place])))
}

/// For each output, whether firing puts a second token there.
fn overflows_of<F: ExtendFormula>(
    circuit: &mut Circuit<F>,
    game: &Game,
    id: TransitionId,
    fire: Lit,
    marked: &[Lit],
) -> Vec<(PlaceId, Lit)> {
    let transition = &game.net.transitions[id];
    let overflow = |&(place, put): &(PlaceId, u32)| {
        let emptied = weight(&transition.consume, place) > 0 || transition.reset.contains(&place);
        let crowded = if put > 1 || emptied { circuit.constant(put > 1) } else { marked[place] };
        (place, circuit.all([fire, crowded]))
    };
    transition.produce.iter().map(overflow).collect()
}

/// Whether a marking is a goal. For [`Goal::Unsafe`], whether a firing would overflow any place; for
/// [`Goal::Stuck`], whether it is a deadlock or has a token in a trap.
pub fn holds_in<F: ExtendFormula>(
    circuit: &mut Circuit<F>,
    game: &Game,
    goal: Goal,
    unfired: &[TransitionId],
    marked: &[Lit],
) -> Lit {
    let net = game.net;
    let mut cases = Vec::new();
    match goal {
        Goal::Unsafe => {
            for id in 0..net.transitions.len() {
                let fire = enabled(circuit, game, id, marked);
                cases.extend(
                    overflows_of(circuit, game, id, fire, marked).into_iter().map(|(_, overflow)| overflow),
                );
            }
        }
        Goal::Improper => {
            cases.extend(net.improper_ends.iter().map(|end| circuit.condition(net, &end.condition, marked)))
        }
        Goal::Firings => cases.extend(unfired.iter().map(|&id| enabled(circuit, game, id, marked))),
        Goal::Stuck => {
            let mut ways_on: Vec<Lit> =
                (0..net.transitions.len()).map(|id| enabled(circuit, game, id, marked)).collect();
            ways_on.push(circuit.condition(net, &net.proper_end, marked));
            cases.push(!circuit.any(ways_on));
            cases.extend(TrapTest::new(game).trap.into_iter().map(|place| marked[place]));
        }
    }
    circuit.any(cases)
}
