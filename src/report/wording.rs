//! The sentences that every format uses for a result.

use bauml_lang::model::{ClassId, ClassKind, Destinations, Goal, Halting, Model, QueryKind};

use crate::runtime::outcome::CheckKind;
use crate::verify::{Method, Outcome, Proof, Verdict};

/// `1 event`, `2 events`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(super) fn verdict(model: &Model, outcome: &Outcome) -> String {
    let check = &outcome.check;
    let (can, cannot) = claims(model, check.goal);
    match &outcome.verdict {
        Verdict::Reachable(run) => {
            let when = match (check.goal, run.length()) {
                (Goal::Consistent, _) => String::new(),
                (_, 0) => ", from the start".into(),
                (_, events) => format!(", in {}", count(events, "event")),
            };
            let is_surprise =
                !check.expects_reachable && !matches!(check.goal, Goal::Query(_) | Goal::Halts(_));
            format!("{can}{when}{}", if is_surprise { ", but is expected to be unreachable" } else { "" })
        }
        Verdict::Unreachable(_) => cannot,
        Verdict::Unknown(_) => format!("it is not known whether {can}"),
    }
}

/// What it means for the goal to be reachable, and to be unreachable.
fn claims(model: &Model, goal: Goal) -> (String, String) {
    let both =
        |subject: &str, can: &str, cannot: &str| (format!("{subject} {can}"), format!("{subject} {cannot}"));
    let node =
        |event: bauml_lang::model::EventId, node: usize| format!("`{}`", model[event].nodes[node].name);
    match goal {
        Goal::Consistent => {
            both("there is", "an initial state", "no initial state, so nothing can ever happen")
        }
        Goal::LiveClass(class) => match model[class].kind {
            ClassKind::State(_) => {
                both(&format!("the state {}", model[class].name), "can be reached", "is never reached")
            }
            _ => both(&model[class].name, "can have an instance", "never has an instance"),
        },
        Goal::LiveAssociation(association) => {
            both(&model[association].name, "can have a link", "never has a link")
        }
        Goal::Applicable(event, at) => {
            let what = format!("at {} with its precondition true", node(event, at));
            both(&model[event].name, &format!("can arrive {what}"), &format!("never arrives {what}"))
        }
        Goal::Executable(event, at) => {
            let what = format!("after {}", node(event, at));
            both(&model[event].name, &format!("can commit {what}"), &format!("never commits {what}"))
        }
        Goal::Branch(event, edge) => {
            let edge = &model[event].edges[edge];
            let what = format!("by way of {} -> {}", node(event, edge.from), node(event, edge.to));
            both(&model[event].name, &format!("can commit {what}"), &format!("never commits {what}"))
        }
        Goal::Transition(transition) => {
            let transition = &model[transition];
            let state = |state: Option<ClassId>, none| state.map_or(none, |state| model[state].name.as_str());
            let (source, target) = (state(transition.source, "initial"), state(transition.target, "final"));
            both(
                &format!("{source} -> {target} on {}", model[transition.event].name),
                "can be taken",
                "is never taken",
            )
        }
        Goal::Query(query) if model[query].kind == QueryKind::Always => {
            both("this", "can be broken", "always holds")
        }
        Goal::Query(_) => both("this", "can happen", "never happens"),
        Goal::Violates(constraint) => both(
            &format!("the constraint `{}`", model[constraint].name),
            "would be broken if it were not enforced",
            "is redundant: the rest of the model guarantees it",
        ),
        Goal::Refused(event, _) => {
            both(&model[event].name, "can be refused for this", "is never refused for this")
        }
        Goal::Halts(Halting::State(state)) => {
            let instance = format!("an instance in {}", model[state].name);
            let arrive = match model.destinations(state) {
                Destinations::Ends(_) => "finish",
                Destinations::Onward(_) => "move on",
                Destinations::Circuits(_) => "reach a circuit",
            };
            both(&instance, "can get stuck", &format!("can always {arrive}"))
        }
        Goal::Halts(Halting::Query(_)) => both("this", "can become impossible", "is always possible"),
        Goal::Halts(Halting::Decision(event, at)) => {
            let what = format!("{} with no edge to take", node(event, at));
            both(&model[event].name, &format!("can arrive at {what}"), &format!("never arrives at {what}"))
        }
        Goal::Halts(Halting::Effects(event, at)) => {
            let effects = format!("the effects of {} in {}", node(event, at), model[event].name);
            both(&effects, "can disagree", "never disagree")
        }
    }
}

pub(super) fn method_name(method: Method) -> &'static str {
    match method {
        Method::Constraints | Method::Contracts | Method::NeverCreated => "constraints",
        Method::Induction => "induction",
        Method::Lemmas => "lemmas",
        Method::Finiteness => "finiteness",
        Method::Plans => "plans",
    }
}

pub(super) fn proof_summary(proof: &Proof) -> &'static str {
    match proof.method {
        Method::Constraints => "no valid state allows it",
        Method::Contracts => "no event brings it about, whatever valid state it starts from",
        Method::NeverCreated => "it needs something that no event creates",
        Method::Induction => "no initial state allows it, and no event brings it about",
        Method::Lemmas => "no initial state allows it, and with these lemmas no event brings it about",
        Method::Finiteness => "only an infinite database would allow it",
        Method::Plans => "in every state of every run, one of the plans works",
    }
}

/// What the checks of a kind ask for.
pub(super) fn purpose(kind: CheckKind) -> &'static str {
    match kind {
        CheckKind::Consistent => "The model has an initial state",
        CheckKind::Live => "Each class, state and association can have an instance",
        CheckKind::Applicable => "Control can arrive at each task with its precondition true",
        CheckKind::Executable => "Each task executes in some event that commits",
        CheckKind::Branch => "Each branch is taken in some event that commits",
        CheckKind::Transition => "Each transition of a lifecycle can be taken",
        CheckKind::Finishes => "Each instance can always get to an end of its lifecycle",
        CheckKind::Decides => "Each decision always has an edge to take",
        CheckKind::Agrees => "No task gives one attribute two values",
        CheckKind::Query => "Each query has the answer that it asks for",
        CheckKind::Redundant => "No constraint follows from the rest of the model",
        CheckKind::Completes => "The workflow can always come to a proper end",
        CheckKind::Proper => "The workflow never ends improperly",
        CheckKind::Safe => "No flow ever holds two tokens",
        CheckKind::Runs => "Each action executes in some run",
        CheckKind::Initialised => "No variable is read before it is written",
        CheckKind::Refused => "Each rule can stop an event",
    }
}

pub(super) fn proof_basis(proof: &Proof) -> Option<&'static str> {
    match (proof.because.len(), proof.minimal) {
        (0, _) => None,
        (1, _) => Some("It rests on what is underlined."),
        (_, true) => Some("It rests on what is underlined, and needs all of it."),
        (_, false) => Some("It rests on what is underlined, though perhaps not on all of it."),
    }
}

/// The most characters of an expression or a value that a sentence quotes.
const LONGEST_QUOTE: usize = 90;

/// The text, with its end left out if it is long.
pub(super) fn shortened(text: &str) -> String {
    text.char_indices()
        .nth(LONGEST_QUOTE)
        .map_or(text.into(), |(end, _)| format!("{}…", text[..end].trim_end()))
}
