//! The words for what a check of finishing adds to its verdict: its plans, or why it is stuck.

use bauml_lang::model::Model;
use serde_json::{Value as Json, json};

use super::json::add;
use super::{Places, count};
use crate::interpret::{Names, State};
use crate::saved::Writer;
use crate::verify::{Finishing, OpenState, Outcome, PlanSummary, Reason, Sequel, Stuck, WayOut};

/// A sentence with a title, and the list that it introduces.
pub struct Paragraph {
    pub title: &'static str,
    pub text: String,
    pub items: Vec<String>,
}

/// The parts of the model to underline, each with its note.
pub fn labels(outcome: &Outcome) -> Vec<Reason> {
    let of_way = |way: &WayOut| match &way.blocked_by[..] {
        [] => vec![Reason { what: "this can no longer happen".into(), span: way.span }],
        rules => rules
            .iter()
            .map(|rule| Reason { what: format!("this blocks {}", way.name), span: rule.span })
            .collect(),
    };
    match outcome.finishing.as_deref() {
        Some(Finishing::Stuck(stuck)) => stuck.ways_out.iter().flat_map(of_way).collect(),
        Some(Finishing::Fails(reasons)) => reasons.clone(),
        _ => Vec::new(),
    }
}

pub fn paragraphs(outcome: &Outcome) -> Vec<Paragraph> {
    let paragraph = |title, text: &str, items| Paragraph { title, text: text.into(), items };
    match outcome.finishing.as_deref() {
        Some(Finishing::Plans(plans)) => vec![match &plans[..] {
            [] => paragraph("Plan", "none is needed, since no run gets there.", Vec::new()),
            [only] => paragraph("Plan", &plan(only), Vec::new()),
            _ => paragraph("Plans", "take the first that works.", plans.iter().map(plan).collect()),
        }],
        Some(Finishing::Stuck(stuck)) => {
            let mut told =
                vec![paragraph("Stuck", &confinement(stuck), stuck.ways_out.iter().map(way_out).collect())];
            if !stuck.facts.is_empty() {
                told.push(paragraph(
                    "Because",
                    "this is so now, and no event can mend it.",
                    stuck.facts.clone(),
                ));
            }
            if !stuck.resting.is_empty() {
                let declarations: Vec<_> =
                    stuck.resting.iter().map(|state| format!("`end state {state}`")).collect();
                told.push(paragraph(
                    "Help",
                    &format!("if an instance may rest there, declare {}.", declarations.join(" or ")),
                    Vec::new(),
                ));
            }
            told
        }
        Some(Finishing::Open(OpenState { about, reached_in, .. })) => {
            let about = if about.is_empty() { String::new() } else { format!(", with {about}") };
            let reach = reached_in.map_or("It is valid, but perhaps never reached".into(), |events| {
                format!("A run of {} reaches it", count(events, "event"))
            });
            let text = format!(
                "neither a continuation nor a proof that there is none was found for a state{about}. {reach}."
            );
            vec![paragraph("Open", &text, Vec::new())]
        }
        Some(Finishing::Fails(_)) | None => Vec::new(),
    }
}

/// The state that is not decided, if there is one.
pub fn open_state(outcome: &Outcome) -> Option<State> {
    if let Finishing::Open(open) = outcome.finishing.as_deref()? {
        Some(State::from(&open.state))
    } else {
        None
    }
}

fn plan(PlanSummary { steps, then }: &PlanSummary) -> String {
    let steps = if steps.is_empty() { "do nothing".into() } else { steps.join("; then ") };
    match then {
        Sequel::Done => steps,
        Sequel::HandsOver(state) => format!("{steps}; then go on as from {state}"),
        Sequel::Repeats(measures) => {
            format!("{steps}; and again, which lowers {}", measures.join(", or else "))
        }
    }
}

fn confinement(Stuck { instance, states, ways_out, .. }: &Stuck) -> String {
    match instance.as_ref().filter(|_| !states.is_empty()) {
        Some(instance) if ways_out.is_empty() => {
            format!(
                "{instance} stays in {} for ever, and no arrow leads from there to an end.",
                states.join(" or ")
            )
        }
        Some(instance) => {
            format!("whatever happens next, {instance} stays in {}.", states.join(" or "))
        }
        None => "whatever happens next, the steps are not matched.".into(),
    }
}

fn way_out(WayOut { name, blocked_by, .. }: &WayOut) -> String {
    match &blocked_by[..] {
        [] => format!("{name} can no longer happen"),
        rules => format!(
            "{name} is blocked by {}",
            Vec::from_iter(rules.iter().map(|rule| &*rule.what)).join(" and ")
        ),
    }
}

/// The fields to add to the check's `proof`, or for an unknown check to the check itself.
pub fn json(model: &Model, places: &Places, outcome: &Outcome) -> Json {
    let located = |mut json: Json, span| {
        add(&mut json, json!(places.of(span)));
        json
    };
    let reasons = |reasons: &[Reason]| {
        reasons.iter().map(|one| located(json!({ "what": one.what }), one.span)).collect::<Vec<_>>()
    };
    match outcome.finishing.as_deref() {
        Some(Finishing::Plans(plans)) => {
            let one = |summary: &PlanSummary| {
                let mut json = json!({ "text": plan(summary), "steps": summary.steps });
                add(
                    &mut json,
                    match &summary.then {
                        Sequel::Done => Json::Null,
                        Sequel::HandsOver(state) => json!({ "continues_from": state }),
                        Sequel::Repeats(measures) => json!({ "measure": measures }),
                    },
                );
                json
            };
            json!({ "plans": plans.iter().map(one).collect::<Vec<_>>() })
        }
        Some(Finishing::Stuck(stuck)) => {
            let way = |way: &WayOut| {
                located(json!({ "name": way.name, "blocked_by": reasons(&way.blocked_by) }), way.span)
            };
            json!({
                "method": "trap",
                "because": reasons(&labels(outcome)),
                "instance": stuck.instance,
                "states": stuck.states,
                "ways_out": stuck.ways_out.iter().map(way).collect::<Vec<_>>(),
                "facts": stuck.facts,
                "may_rest_in": stuck.resting,
            })
        }
        Some(Finishing::Fails(parts)) => json!({ "method": "replay", "because": reasons(parts) }),
        Some(Finishing::Open(open)) => {
            let state = State::from(&open.state);
            let writer = Writer { model, names: Names::in_state(model, &state) };
            json!({ "open_state": { "state": writer.state(&state), "about": open.about, "reached_in": open.reached_in } })
        }
        None => Json::Null,
    }
}
