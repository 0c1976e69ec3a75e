//! A sentence that says what a scenario tests.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use bauml_lang::model::{Check, ClassId, ClassKind, Expr, Goal, Model, NodeKind, Obstacle, Tag, lower_first};
use bauml_lang::print::expression;
use num_rational::BigRational;
use num_traits::Signed;

use super::faults::{Fault, Home, Slip};
use super::judge::Judge;
use super::play::readings::{comparison, readings};
use super::play::{Place, Trial};
use super::targets::Aim;
use crate::report::count;

/// A longer expression is cut off in a title.
const LONGEST_QUOTE: usize = 60;

/// The title of a scenario that was made for the target `main`, which `trial` shows.
pub fn title(judge: &Judge, main: usize, trial: Option<&Trial>, shown: &[usize]) -> String {
    let (model, target) = (judge.stage.model, &judge.targets[main]);
    let event = trial.map(|trial| trial.call.event).or(target.events.first().copied());
    let name = event.map_or("", |event| &model[event].name);
    let outcome = match trial.and_then(Trial::step).map(|step| step.tag) {
        None => format!("{name} is refused"),
        Some(Tag::Success) => format!("{name} succeeds"),
        Some(Tag::Fail) => format!("{name} ends in fail"),
    };
    match target.aim {
        Aim::Check(check) => of_check(model, check),
        Aim::Refusal(Obstacle::Precondition(node, position), _) => {
            match event.map(|event| &model[event].nodes[node].kind) {
                Some(&NodeKind::Call { task, .. }) => {
                    format!("{outcome} unless {}", quote(model, &model[task].pre[position]))
                }
                _ => outcome,
            }
        }
        Aim::Refusal(Obstacle::TransitionGuard(id), _) => model[id]
            .guard
            .iter()
            .fold(outcome, |outcome, guard| format!("{outcome} unless {}", quote(model, guard))),
        Aim::Refusal(Obstacle::Constraint(id), _) => {
            format!("{outcome} if it would break {}", model[id].name)
        }
        Aim::WrongState(state) | Aim::LaxState(state, _) => {
            let alike = shown
                .iter()
                .map(|&other| &judge.targets[other])
                .filter(|other| other.aim.state() == Some(state));
            let others: BTreeSet<_> =
                alike.flat_map(|other| &other.events).filter(|&&other| Some(other) != event).collect();
            let more = match Vec::from_iter(others)[..] {
                [] => String::new(),
                [&other] => format!(", as is {}", model[other].name),
                ref others => format!(", as are {}", count(others.len(), "other event")),
            };
            let is_first =
                model.transitions.iter().any(|one| one.source.is_none() && one.target == Some(state));
            format!(
                "{outcome} {} the {} is {}{more}",
                if is_first { "while" } else { "once" },
                noun(model, state),
                model[state].name
            )
        }
        Aim::Bystander(class) => format!("{name} leaves another {} untouched", noun(model, class)),
        Aim::Key(class) => format!("{outcome} if another {} has the same key", noun(model, class)),
        Aim::Multiplicity(id, role) => {
            format!(
                "{outcome} if it would break the multiplicity of {}.{}",
                model[id].name, model[id].roles[role].name
            )
        }
        Aim::Fault(ref fault, _) => trial
            .iter()
            .fold(outcome, |outcome, trial| format!("{outcome} {}", circumstance(judge, fault, trial))),
        Aim::Start(ref fault, _) => {
            format!("The starting data may be at the boundary of {}", quote(model, fault.part))
        }
    }
}

fn of_check(model: &Model, check: &Check) -> String {
    match check.goal {
        Goal::Transition(id) => {
            let (event, noun) = (&model[model[id].event].name, noun(model, model[id].artifact));
            match [model[id].source, model[id].target].map(|state| state.map(|state| &model[state].name)) {
                [Some(source), Some(target)] if source == target => {
                    format!("{event} leaves the {noun} in {source}")
                }
                [Some(source), Some(target)] => format!("{event} takes the {noun} from {source} to {target}"),
                [None, Some(target)] => format!("{event} creates the {noun} in {target}"),
                [_, None] => format!("{event} deletes the {noun}"),
            }
        }
        Goal::Executable(event, node) => {
            format!("{} runs {}", model[event].name, model[event].nodes[node].name)
        }
        Goal::Branch(event, edge) => {
            let event = &model[event];
            let [from, to] =
                [event.edges[edge].from, event.edges[edge].to].map(|node| &event.nodes[node].name);
            format!("{} goes from {from} to {to}", event.name)
        }
        Goal::LiveClass(class) => format!("{} gets an instance", model[class].name),
        Goal::LiveAssociation(id) => format!("{} gets a link", model[id].name),
        Goal::Query(id) => format!("{} is possible", model[id].name),
        _ => "The starting data is valid".into(),
    }
}

/// What is special about a call that catches the fault.
fn circumstance(judge: &Judge, fault: &Fault, trial: &Trial) -> String {
    let (model, part) = (judge.stage.model, clipped(&fault.quote(judge.stage.model)));
    let mut read = readings(model, trial.visits(judge.stage));
    read.retain(|reading| reading.site == fault.part.span);
    let nearest = read.iter().filter_map(|reading| reading.distance.clone()).min_by_key(Signed::abs);
    match (fault.slip, comparison(fault.part).zip(nearest)) {
        (Slip::Stuck(truth), _) => format!("when {part} is {}", !truth),
        (Slip::Operator(_) | Slip::Shifted(_), Some(((_, left, right), distance))) => {
            let relation = match (
                distance.cmp(&BigRational::default()),
                distance.abs() <= BigRational::from_integer(1.into()),
            ) {
                (Ordering::Equal, _) => "exactly",
                (Ordering::Less, true) => "just below",
                (Ordering::Less, false) => "below",
                (Ordering::Greater, true) => "just above",
                (Ordering::Greater, false) => "above",
            };
            format!("when {} is {relation} {}", quote(model, left), quote(model, right))
        }
        (Slip::Quantifier(_), _) => format!("when {part} is {}", read.iter().any(|reading| reading.holds)),
        (Slip::Unjoined, _) => format!("with only its own {part} counted"),
        (Slip::OnlyFirst, _) => format!("with each of several {part} counted"),
        (Slip::Forgotten(_), _) => format!("and makes {part} true"),
        _ if matches!(fault.home, Home::Place(Place::Post(..) | Place::Argument(..))) => {
            format!("and uses {part}")
        }
        _ => format!("on account of {part}"),
    }
}

/// What to call an instance of the class, or of the artifact that it is a state of.
fn noun(model: &Model, class: ClassId) -> String {
    lower_first(
        &model[if let ClassKind::State(artifact) = model[class].kind { artifact } else { class }].name,
    )
}

fn quote(model: &Model, expr: &Expr) -> String {
    clipped(&expression(model, expr))
}

fn clipped(text: &str) -> String {
    let end = text.char_indices().nth(LONGEST_QUOTE).map(|(end, _)| end);
    format!("`{}{}`", &text[..end.unwrap_or(text.len())], if end.is_some() { "…" } else { "" })
}
