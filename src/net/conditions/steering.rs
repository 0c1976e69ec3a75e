//! When the values cannot keep a net from finishing, given that it always can with free choices.
//!
//! Steps that need the same tokens form a *decision*. It is *total* if any values allow one of them, so that values
//! never hold a token back; they only pick its way. A decision can be *steered* if its token comes straight from a step
//! that may write anything to all that it reads: that step can write what the wanted way needs, and the decision can
//! follow at once.
//!
//! Take any state, and a run with free choices from there to a proper end. Follow it. Where a decision that cannot be
//! steered goes another way, take a new such run from there. If those decisions can fire only finitely often, this
//! ends properly. None of it lists markings, so it suits nets with many parallel branches.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Condition, PlaceId, Transition, TransitionId};
use fixedbitset::FixedBitSet;
use indexmap::IndexMap;

use super::Values;
use crate::net::observers::Observers;
use crate::net::{Budget, Stop};
use crate::solver::datalog::Number;
use crate::solver::sets::{Affine, Set, is_satisfiable};

#[derive(Default)]
struct Decision {
    steps: Vec<TransitionId>,
    excuses: Vec<usize>,
}

fn decisions<'g>(values: &Values<'g>) -> Vec<Decision> {
    let net = values.game.net;
    let mut decisions = IndexMap::<(&[_], &Condition), Decision, ahash::RandomState>::default();
    for (id, step) in net.transitions.iter().enumerate() {
        decisions.entry((&step.consume, &step.guard)).or_default().steps.push(id);
    }
    for (id, step) in net.excuses.iter().enumerate() {
        decisions.entry((&step.consume, &step.guard)).or_default().excuses.push(id);
    }
    decisions.into_values().collect()
}

impl Decision {
    fn members<'g>(&self, values: &Values<'g>) -> impl Iterator<Item = &'g Transition> {
        let net = values.game.net;
        self.steps
            .iter()
            .map(|&id| &net.transitions[id])
            .chain(self.excuses.iter().map(|&id| &net.excuses[id]))
    }

    fn is_total(&self, values: &Values, domain: Set) -> Result<bool, Stop> {
        let mut rest = domain;
        for step in self.members(values) {
            rest = values.minus(rest, values.before(step, Set::ALL)?)?;
        }
        Ok(rest == Set::NONE)
    }
}

impl Values<'_> {
    /// Whether every run that ends is one that would end with free choices too.
    pub fn never_holds_back(&self) -> Result<bool, Stop> {
        let domain = self.domain()?;
        decisions(self).iter().try_fold(true, |all, decision| Ok(all && decision.is_total(self, domain)?))
    }
}

struct Steering<'a> {
    values: &'a Values<'a>,
    /// The guards of all steps.
    observers: Observers,
}

impl Steering<'_> {
    /// The one place from which a step takes a token, if no other step could tell that it has fired early.
    fn movable(&self, step: &Transition) -> Option<PlaceId> {
        let game = self.values.game;
        let [(input, 1)] = step.consume[..] else { return None };
        let is_cancelled_alike = |output: PlaceId| {
            game.resetters[output].iter().all(|id| game.resetters[input].binary_search(id).is_ok())
        };
        let is_unseen = self.observers.upset_by(&step.consume, &[], &step.produce).is_empty()
            && step.produce.iter().all(|arc| is_cancelled_alike(arc.0) && !game.net.places[arc.0].halts);
        (is_unseen && step.guard == Condition::TRUE && step.reset.is_empty()).then_some(input)
    }

    /// Whether each token on a place comes from a step that chooses these slots freely, and passes nothing since that
    /// reads or writes them.
    fn is_fresh(&self, place: PlaceId, slots: &FixedBitSet, budget: &Budget) -> Result<bool, Stop> {
        let game = self.values.game;
        let (mut pending, mut seen) = (vec![place], AHashSet::from([place]));
        while let Some(place) = pending.pop() {
            for step in game.producers[place].iter().map(|&id| &game.net.transitions[id]) {
                budget.check()?;
                let touches = |update: &&std::sync::Arc<bauml_lang::workflow::Update>| {
                    update.writes.iter().copied().chain(update.test.reads()).any(|slot| slots.contains(slot))
                };
                let tokens =
                    step.produce.iter().filter(|arc| arc.0 == place || game.net.places[arc.0].must_drain);
                if tokens.map(|arc| u64::from(arc.1)).sum::<u64>() > 1 {
                    return Ok(false);
                }
                let is_fresh = match step.updates.iter().rfind(touches) {
                    Some(last) => {
                        last.test.as_constant() == Some(true)
                            && slots.ones().all(|slot| last.writes.binary_search(&slot).is_ok())
                    }
                    None => self
                        .movable(step)
                        .map(|input| pending.extend(seen.insert(input).then_some(input)))
                        .is_some(),
                };
                if !is_fresh {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// Whether one of these transitions could fire without end. It cannot if no repeatable mix of firings has it, which is
/// one that leaves no place with fewer tokens.
fn may_repeat(values: &Values, steps: &[TransitionId], budget: &Budget) -> Result<bool, Stop> {
    let game = values.game;
    // Only what leads to them matters.
    let (mut pending, mut losses) = (steps.to_vec(), AHashMap::<PlaceId, Affine>::new());
    let mut upstream: std::collections::BTreeSet<_> = steps.iter().copied().collect();
    while let Some(id) = pending.pop() {
        for &(place, _) in &game.net.transitions[id].consume {
            if losses.insert(place, Affine::default()).is_none() {
                pending.extend(game.producers[place].iter().filter(|&&producer| upstream.insert(producer)));
            }
        }
    }
    let mut constraints = Vec::new();
    for &id in &upstream {
        let (step, firings) = (&game.net.transitions[id], Affine::variable(id));
        let arcs = step.consume.iter().map(|arc| (arc.0, i64::from(arc.1)));
        for (place, loss) in arcs.chain(step.produce.iter().map(|arc| (arc.0, -i64::from(arc.1)))) {
            losses.entry(place).and_modify(|sum| *sum = sum.plus(&loss.into(), &firings));
        }
        constraints.push((firings.times(&Number::MINUS_ONE), true));
    }
    let mut losses: Vec<_> = losses.into_iter().collect();
    losses.sort_by_key(|loss| loss.0);
    constraints.extend(losses.into_iter().map(|(_, loss)| (loss, true)));
    constraints.push((
        steps.iter().fold(Number::ONE.into(), |sum: Affine, &id| sum.minus(&Affine::variable(id))),
        true,
    ));
    is_satisfiable(&constraints, budget)
}

/// Whether a pass of `completes` with free choices is a pass with the values.
pub fn can_follow_free_choices(values: &Values, budget: &Budget) -> Result<bool, Stop> {
    let net = values.game.net;
    let mut observers = Observers::new(net);
    net.transitions.iter().enumerate().for_each(|(id, step)| observers.observe(net, id, &step.guard, true));
    let (steering, domain, mut unsteered) = (Steering { values, observers }, values.domain()?, Vec::new());
    for decision in decisions(values)
        .iter()
        .filter(|decision| decision.members(values).any(|step| !step.updates.is_empty()))
    {
        if !decision.is_total(values, domain)? {
            return Ok(false);
        }
        let (mut slots, mut is_free) = (FixedBitSet::with_capacity(net.slots.len()), true);
        for step in decision.members(values) {
            slots.union_with(&values.live_before(step, FixedBitSet::with_capacity(net.slots.len())));
        }
        let (steps, mut input) = (decision.steps.iter().map(|&id| values.step(id)), Some(None));
        for step in steps {
            let enabling = values.and(domain, values.before(step, Set::ALL)?)?;
            is_free &= values.minus(domain, enabling)? == Set::NONE;
            input = input.and(steering.movable(step).filter(|_| enabling != Set::NONE).map(Some));
        }
        let is_steered =
            input.flatten().map_or(Ok(false), |place| steering.is_fresh(place, &slots, budget))?;
        if (is_free && !decision.steps.is_empty()) || is_steered {
        } else if decision.excuses.is_empty() {
            unsteered.extend(&decision.steps);
        } else {
            // Values that were chosen for an earlier decision might all end at the excuse.
            return Ok(false);
        }
    }
    Ok(unsteered.is_empty() || !may_repeat(values, &unsteered, budget)?)
}
