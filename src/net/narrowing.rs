//! Whether a verdict could rest on a behaviour that a reader left out of its net.
//!
//! The reader says in which markings something is left out ([`Narrowing`]). If none of them is reachable,
//! the net has all the runs of its source.

use ahash::AHashSet;
use bauml_lang::workflow::{Access, Atom, Condition, Formula, ImproperEnd, Loss, Narrowing, Net};

use super::conditions::{DataDecider, Values};
use super::game::{Game, Goal};
use super::{Budget, Stop, Strategy, Subject};
use crate::runtime::Fault;
use crate::runtime::outcome::UnknownReason;

/// The reason that an unknown check gives.
pub fn reason(narrowing: &Narrowing) -> UnknownReason {
    UnknownReason::Unmodelled(narrowing.what.clone())
}

/// Why the absence of a run proves nothing about the generated checks, if so.
pub fn doubt_about_checks(subject: &Subject, budget: &Budget) -> Result<(), UnknownReason> {
    doubt(&subject.net, |narrowing| narrowing.loss == Loss::Anything, budget)
}

/// What else keeps `completes` from passing.
pub fn doubt_about_completion(subject: &Subject, budget: &Budget) -> Result<(), UnknownReason> {
    doubt(&subject.net, |narrowing| narrowing.loss == Loss::Completion, budget)
}

/// Why the absence of a run proves nothing about a query, if so.
pub fn doubt_about_query(subject: &Subject, formula: &Formula, budget: &Budget) -> Result<(), UnknownReason> {
    let (mut named, mut variables, mut asks_of_faults) = (Vec::new(), AHashSet::new(), false);
    for atom in formula.atoms() {
        match atom {
            Atom::Fired(name) | Atom::Enabled(name) => named.extend(subject.actions_named(name)),
            Atom::Written(name) | Atom::Read(name) => variables.extend(subject.variable_named(name)),
            // A fault may get there through any other variable.
            Atom::Faulty(_) => asks_of_faults = true,
            Atom::Finished | Atom::Stopped => {}
        }
    }
    let is_watched = |access: &Access| asks_of_faults || variables.contains(&access.variable());
    let touching = subject.net.transitions.iter().filter(|step| step.accesses.iter().any(is_watched));
    let watched = named.into_iter().chain(touching.filter_map(|step| step.element));
    let seen: AHashSet<_> =
        watched.flat_map(|element| subject.diagram.ancestors(element).chain([element])).collect();
    let sees_all = counts_steps(formula);
    let matters = |narrowing: &Narrowing| match &narrowing.loss {
        Loss::Steps(elements) => sees_all || elements.iter().any(|element| seen.contains(element)),
        Loss::Completion | Loss::Anything => true,
    };
    doubt(&subject.net, matters, budget)
}

/// Whether it asks about the very next step, which may be any element's. `X G` and `X F` only say "later".
fn counts_steps(formula: &Formula) -> bool {
    fn spans_the_future(formula: &Formula) -> bool {
        match formula {
            Formula::Not(inner) | Formula::EveryRun(inner) | Formula::SomeRun(inner) => {
                spans_the_future(inner)
            }
            _ => matches!(formula, Formula::Always(_) | Formula::Eventually(_) | Formula::Until(..)),
        }
    }
    matches!(formula, Formula::Next(inner) if !spans_the_future(inner))
        || formula.operands().into_iter().any(counts_steps)
}

/// Looks for a run into one of the narrowings that matter, by making each an improper end.
fn doubt(net: &Net, matters: impl Fn(&Narrowing) -> bool, budget: &Budget) -> Result<(), UnknownReason> {
    let narrowings: Vec<_> = net.narrowings.iter().filter(|narrowing| matters(narrowing)).collect();
    if narrowings.is_empty() {
        return Ok(());
    }
    let end = |narrowing: &&Narrowing| ImproperEnd {
        condition: narrowing.condition.clone(),
        message: String::new(),
        element: None,
    };
    let mut net = Net {
        places: net.places.clone(),
        transitions: net.transitions.clone(),
        proper_end: Condition::TRUE,
        improper_ends: narrowings.iter().map(end).collect(),
        slots: net.slots.clone(),
        ..Net::default()
    };
    net.places.iter_mut().for_each(|place| place.must_be_safe = false);
    let game = Game::new(&net);
    let reached = || -> Result<Option<usize>, Stop> {
        let values = Values::new(&game, budget);
        let (found, _) =
            DataDecider::new(&game, values.as_ref(), Strategy::Auto, budget).find(Goal::Improper, budget)?;
        found
            .map(|found| game.improper_end(&game.replay(&found.run)?).ok_or(Stop::Fault(Fault::Replay)))
            .transpose()
    };
    match reached()? {
        Some(end) => Err(reason(narrowings[end])),
        None => Ok(()),
    }
}
