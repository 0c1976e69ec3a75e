//! Puts plans in the model's words.

use bauml_lang::model::*;
use bauml_lang::print;

use super::evidence::{PlanSummary, Sequel};
use super::plan::{Ending, Move, Plan, Strategy};
use super::supply::{Deed, association_of};
use super::workshop::Workshop;

/// `model` has the workshop's variables too.
pub fn of(shop: &Workshop, model: &Model, strategy: &Strategy) -> Vec<PlanSummary> {
    let summary = |plan: &Plan| PlanSummary {
        steps: plan
            .moves
            .iter()
            .map(|step| {
                step.script.event.map_or_else(|| supply(shop, model, step), |id| event(model, id, step))
            })
            .collect(),
        then: match plan.ending {
            Ending::Matches(_) => Sequel::Done,
            Ending::HandsOver(state) => Sequel::HandsOver(model[state].name.clone()),
            Ending::Lowers => Sequel::Repeats(
                strategy.measures.iter().map(|measure| print::expression(model, &measure.term)).collect(),
            ),
        },
    };
    // What is repeated comes before what finishes.
    let (repeated, others): (Vec<&Plan>, Vec<&Plan>) =
        strategy.plans.iter().partition(|plan| plan.ending == Ending::Lowers);
    repeated.into_iter().chain(others).map(summary).collect()
}

/// Such as `Settle(r) by way of collectPayment` or `Expire(p) for some p : Authorised`.
fn event(model: &Model, id: EventId, step: &Move) -> String {
    let (event, mut text) = (&model[id], String::new());
    let arguments =
        step.inputs.iter().take(event.parameters.len()).map(|input| print::expression(model, input));
    text += &format!("{}({})", print::name(&event.name), arguments.collect::<Vec<_>>().join(", "));
    if step.script.is_round {
        text.insert_str(0, "one round of ");
    }
    let (mut ways, mut values) = (Vec::new(), Vec::new());
    for cue in &step.script.cues {
        match cue {
            Cue::Branch(edge) => {
                let edge = &event.edges[*edge];
                let is_free = |&other: &EdgeId| matches!(event.edges[other].guard, Guard::Open);
                let is_worth_saying = event.nodes[edge.from].outgoing.iter().any(is_free)
                    || matches!(event.nodes[edge.to].kind, NodeKind::Call { .. });
                ways.extend(is_worth_saying.then(|| print::name(&event.nodes[edge.to].name)));
            }
            Cue::Call { task, choices, .. } => {
                for (opening, source) in choices {
                    let Source::Input(input) = source else { continue };
                    let name = match *opening {
                        Opening::Argument(at) => &model[model[*task].parameters[at]].name,
                        Opening::Result => &model[*task].name,
                        Opening::Attribute(attribute) => &model[attribute].name,
                    };
                    values.push(format!(
                        "{} = {}",
                        print::name(name),
                        print::expression(model, &step.inputs[*input])
                    ));
                }
            }
        }
    }
    for (opening, parts) in [(" by way of ", ways), (" with ", values), (" for some ", picks(model, step))] {
        if !parts.is_empty() {
            text += &format!("{opening}{}", parts.join(", "));
        }
    }
    text
}

/// Such as `supply a new Officer (id = unusedPerson_id, mandate = a.amount)`.
fn supply(shop: &Workshop, model: &Model, step: &Move) -> String {
    let mut parts = Vec::new();
    for cue in &step.script.cues {
        let Cue::Call { task, choices, .. } = cue else { continue };
        let value = |(&parameter, (_, source)): (&VariableId, &(Opening, Source))| {
            let value = match *source {
                Source::Input(input) => print::expression(model, &step.inputs[input]),
                Source::Created(_, new) => format!("the new {}", print::type_name(model, &model[new].ty)),
            };
            format!("{} = {value}", print::name(&model[parameter].name))
        };
        let values = model[*task].parameters.iter().zip(choices).map(value).collect::<Vec<_>>().join(", ");
        let what = match shop.supply.deeds.get(task) {
            Some(&Deed::Create(class)) if association_of(model, class).is_none() => {
                format!("a new {}", model[class].name)
            }
            Some(&Deed::Create(class)) => format!("a link of {}", model[class].name),
            Some(&Deed::Link(association)) => format!("a link of {}", model[association].name),
            Some(Deed::Set(_)) | None => "a value".into(),
        };
        parts.push(if values.is_empty() { what } else { format!("{what} ({values})") });
    }
    let picks = picks(model, step);
    format!(
        "supply {}{}{}",
        parts.join(" and "),
        if picks.is_empty() { "" } else { " for some " },
        picks.join(", ")
    )
}

fn picks(model: &Model, step: &Move) -> Vec<String> {
    let typed =
        |pick: &Expr| format!("{} : {}", print::expression(model, pick), print::type_name(model, &pick.ty));
    step.picks.iter().map(typed).collect()
}
