//! LTL on a structurally reduced net, up to stuttering, for workflows whose parallel branches make too many states.
//!
//! The reductions keep every step that is visible to an atom, in every order. They lose count of the invisible
//! steps in between, so the check allows any number of those. That over-approximates the runs: a proof carries
//! over, while a counterexample is only a run to try on the workflow itself.

use bauml_lang::workflow::{Atom, Condition, Formula, ImproperEnd, Net, Place, TransitionId};

use super::ltl::{Pace, counterexample};
use super::space::Space;
use crate::net::data::{Injection, Machine, Proposition};
use crate::net::game::{Game, Run};
use crate::net::reduce::{Reduced, Safety};
use crate::net::{Budget, Stop, stay_safe};
use crate::runtime::tuning::Threshold;

/// `None` if the formula holds. Else a run that may refute it, with any loop taken twice.
pub fn suspect(
    exact: &Machine,
    formula: &Formula,
    atoms: &[&Atom],
    budget: &Budget,
) -> Result<Option<Run>, Stop> {
    let original = exact.game.net;
    if exact.injection.is_some() {
        // Reductions merge places that have equal counts. Their faulty tokens agree too only if each holds at most
        // one token.
        let carriers = (0..original.places.len()).filter(|&place| original.places[place].carries_faults);
        let carriers: Vec<_> = carriers.filter(|&place| !exact.game.consumers[place].is_empty()).collect();
        if !stay_safe(original, &carriers, budget)? {
            return Err(Stop::Quota);
        }
    }
    let watched = watch(exact);
    let reduced = Reduced::new(&Game::new(&watched), Safety::Ignored, budget);
    let heads: Vec<_> = (0..reduced.net.transitions.len()).map(|id| reduced.head(id)).collect();
    // The witness places come last, and all stay.
    let places = reduced.net.places.len() - (watched.places.len() - original.places.len());
    let mut net = reduced.net.clone();
    net.places.truncate(places);
    for (transition, &head) in net.transitions.iter_mut().zip(&heads) {
        transition.produce.retain(|arc| arc.0 < places);
        (transition.accesses, transition.decides) =
            (original.transitions[head].accesses.clone(), original.transitions[head].decides);
    }
    let restate = |(proposition, end): (&Proposition, &ImproperEnd)| match proposition {
        Proposition::Fired(steps) => Proposition::Fired(
            (0..heads.len()).filter(|&id| steps.binary_search(&heads[id]).is_ok()).collect(),
        ),
        Proposition::Marking(_) => Proposition::Marking(end.condition.clone()),
        other => other.clone(),
    };
    let propositions: Vec<_> = exact.propositions.iter().zip(&net.improper_ends).map(restate).collect();
    let injection = exact.injection.map(|injection| Injection {
        transitions: heads.iter().map(|&head| injection.transitions[head]).collect(),
        variables: injection.variables.clone(),
    });
    let game = Game::new(&net);
    let machine = Machine::new(exact.variables, &game, injection.as_ref(), &propositions);
    let pace = if reduced.hides_loops { Pace::LooseForEver } else { Pace::Loose };
    let path = counterexample(
        &mut Space::new(&machine, Threshold::ReducedTemporalStates.get()),
        formula,
        atoms,
        pace,
        budget,
    )?;
    path.map(|path| {
        let (mut run, loop_from) = path.run();
        run.extend_from_within(loop_from.unwrap_or(run.len())..);
        reduced.lift(&run)
    })
    .transpose()
}

/// A copy of the net in which all that the atoms can see is an improper end, since reductions preserve those. The
/// first of these ends are the propositions. Each visible step marks a *witness* place of its own, so that it stays
/// too.
fn watch(exact: &Machine) -> Net {
    let mut net = Net { proper_end: Condition::TRUE, ..exact.game.net.clone() };
    let condition = |proposition: &Proposition| {
        if let Proposition::Marking(condition) = proposition { condition.clone() } else { Condition::FALSE }
    };
    let mut conditions: Vec<_> = exact.propositions.iter().map(condition).collect();
    conditions.extend(exact.propositions.iter().map(|proposition| !condition(proposition)));
    if exact.injection.is_some() {
        // A place that carries no faults makes a token healthy, so it must not be reduced away.
        conditions.extend(
            (0..net.places.len()).filter(|&place| !net.places[place].carries_faults).map(Condition::marked),
        );
    }
    let is_named = |id: TransitionId| {
        exact.propositions.iter().any(|proposition| matches!(proposition, Proposition::Fired(steps) if steps.binary_search(&id).is_ok()))
    };
    for id in 0..net.transitions.len() {
        if is_named(id) || net.transitions[id].accesses.iter().any(|access| exact.follows(access.variable()))
        {
            let witness = net.add_place(Place::flag());
            net.transitions[id].produce.push((witness, 1));
            conditions.push(!Condition::marked(witness));
        }
    }
    let end = |condition| ImproperEnd { condition, message: String::new(), element: None };
    Net { improper_ends: conditions.into_iter().map(end).collect(), ..net }
}

/// Whether a CTL formula, or its negation if `value` is false, says the same as the LTL formula that is
/// left without its quantifiers. This is a part of Maidl's common fragment.
pub fn is_linear(formula: &Formula, value: bool) -> bool {
    match (formula, value) {
        (Formula::Constant(_) | Formula::Atom(_), _) => true,
        (Formula::Not(inner), _) => is_linear(inner, !value),
        (Formula::And(parts), true) | (Formula::Or(parts), false) => {
            parts.iter().all(|part| is_linear(part, value))
        }
        (Formula::And(parts) | Formula::Or(parts), _) => {
            parts.iter().filter(|part| !is_timeless(part)).count() <= 1
                && parts.iter().all(|part| is_linear(part, value))
        }
        (Formula::EveryRun(path), true) | (Formula::SomeRun(path), false) => match (&**path, value) {
            (Formula::Next(inner), _)
            | (Formula::Always(inner), true)
            | (Formula::Eventually(inner), false) => is_linear(inner, value),
            _ => path.operands().into_iter().all(is_timeless),
        },
        _ => false,
    }
}

fn is_timeless(formula: &Formula) -> bool {
    matches!(
        formula,
        Formula::Constant(_) | Formula::Atom(_) | Formula::Not(_) | Formula::And(_) | Formula::Or(_)
    ) && formula.operands().into_iter().all(is_timeless)
}
