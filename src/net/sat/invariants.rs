//! Proofs from place invariants and traps, by trap refinement (Esparza and Melzer).
//!
//! The solver first finds sets of places that never hold two tokens between them. It then looks for a goal marking
//! that obeys those invariants. If that marking leaves an initially marked trap empty, it is not reachable, and the
//! search goes on with that trap required to be marked. The original refines the marking equation over the
//! integers; here all is Boolean.
//!
//! That is exact only for a 1-safe net, which is shown first, by induction: no firing from a safe marking that
//! obeys the invariants puts a second token on a place.

use bauml_lang::workflow::{PlaceId, TransitionId};
use varisat::Lit;

use super::solver::{Circuit, Meter, Solver};
use super::unroll::holds_in;
use crate::net::Stop;
use crate::net::game::{Game, Goal};
use crate::net::search::traps::largest_trap;

pub struct Invariants<'g> {
    game: &'g Game<'g>,
    circuit: Circuit<Solver>,
    marked: Vec<Lit>,
}

impl<'g> Invariants<'g> {
    /// `None` unless they prove that no place ever holds two tokens.
    pub fn of_safe_net(game: &'g Game<'g>, meter: &Meter) -> Result<Option<Self>, Stop> {
        let net = game.net;
        if net.places.iter().any(|place| place.initial > 1) {
            return Ok(None);
        }
        let reached = game.flood(|_| 1);
        let mut circuit = Circuit::new(meter.solver());
        let markable = |place: PlaceId| {
            net.places[place].initial > 0 || game.producers[place].iter().any(|&id| reached[id] != 0)
        };
        let marked: Vec<Lit> = (0..net.places.len())
            .map(|place| if markable(place) { circuit.fresh() } else { !circuit.truth })
            .collect();
        for component in components(game, &reached, meter)? {
            circuit.at_most_one(component.into_iter().map(|place| marked[place]));
        }
        let mut invariants = Self { game, circuit, marked };
        Ok(invariants.exclude(Goal::Unsafe, &[])?.then_some(invariants))
    }

    /// Whether no marking that obeys the invariants is a goal.
    pub fn exclude(&mut self, goal: Goal, unfired: &[TransitionId]) -> Result<bool, Stop> {
        let reached = holds_in(&mut self.circuit, self.game, goal, unfired, &self.marked);
        while let Some(model) = self.circuit.formula.solve(&[reached])? {
            let trap =
                largest_trap(self.game, self.marked.iter().map(|&marked| !model.holds(marked)).collect());
            if trap.iter().all(|&place| self.game.net.places[place].initial == 0) {
                return Ok(false);
            }
            self.circuit.require(&trap.into_iter().map(|place| self.marked[place]).collect::<Vec<_>>());
        }
        Ok(true)
    }
}

/// Sets of places that start with at most one token, and to which no transition gives more than it takes.
fn components(game: &Game, reached: &[u64], meter: &Meter) -> Result<Vec<Vec<PlaceId>>, Stop> {
    let net = game.net;
    let mut circuit = Circuit::new(meter.solver());
    let member: Vec<Lit> = net.places.iter().map(|_| circuit.fresh()).collect();
    circuit.at_most_one(
        net.places.iter().zip(&member).filter(|(place, _)| place.initial > 0).map(|(_, &member)| member),
    );
    for (transition, _) in net.transitions.iter().zip(reached).filter(|(_, reached)| **reached != 0) {
        let gives = circuit.at_most_one(transition.produce.iter().map(|arc| member[arc.0]));
        let takes = transition.consume.iter().map(|arc| member[arc.0]);
        circuit.require(&takes.chain([!gives]).collect::<Vec<_>>());
        transition.produce.iter().filter(|arc| arc.1 > 1).for_each(|arc| circuit.require(&[!member[arc.0]]));
    }
    let (mut covered, mut found) = (vec![false; member.len()], Vec::new());
    // Places late in the list tend to be late in the flow. A set with such a place also has a path that leads to
    // it, so starting from the end covers the net with few sets.
    for place in (0..member.len()).rev() {
        if !covered[place]
            && let Some(model) = circuit.formula.solve(&[member[place]])?
        {
            let component: Vec<PlaceId> =
                (0..member.len()).filter(|&other| model.holds(member[other])).collect();
            component.iter().for_each(|&other| covered[other] = true);
            found.push(component);
        }
    }
    Ok(found)
}
