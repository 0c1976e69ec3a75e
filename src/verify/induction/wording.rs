//! A lemma as the user reads it: OCL, after the words for where it holds if that is not everywhere.

use bauml_lang::model::{Matcher, Model, Pattern, Query, QueryKind, Step};
use bauml_lang::print;

use super::lemmas::{LemmaRecord, Scope};
use crate::translate::{Milestone, Translation};

/// `model` has the variables of lemmas.
pub fn describe(model: &Model, translation: &Translation, lemma: &LemmaRecord) -> String {
    let text = print::expression(model, &lemma.holds);
    let place = match lemma.scope {
        Scope::State => return text,
        Scope::History(query, milestone) => history(model, &model[query], milestone),
        Scope::Loop(event, head) => {
            let node = &model[event].nodes[translation.loop_nodes(event)[head]];
            format!("each time {} comes back to {}", print::name(&model[event].name), print::name(&node.name))
        }
    };
    format!("{place}: {text}")
}

fn history(model: &Model, query: &Query, milestone: Milestone) -> String {
    let (done, waiting) = match milestone {
        Milestone::Seen(variable) => {
            let (name, ty) =
                (print::name(&model[variable].name), print::type_name(model, &model[variable].ty));
            return format!("once {name} has been in {ty}");
        }
        Milestone::Matched => (&query.steps[..], None),
        Milestone::Armed(step) => (&query.steps[..step], query.steps.get(step)),
    };
    let happened = |step: &Step| match &step.matcher {
        Matcher::On(patterns, None) => events(model, patterns),
        Matcher::On(patterns, Some(condition)) => {
            format!("{} where {}", events(model, patterns), print::expression(model, condition))
        }
        Matcher::Condition(condition) => {
            let outcome = if query.kind == QueryKind::Always { "fails" } else { "holds" };
            format!("{} {outcome}", print::expression(model, condition))
        }
    };
    let story = done.iter().map(happened).collect::<Vec<_>>().join(" and then ");
    let since = match (done, waiting.is_some_and(|step| step.next)) {
        ([], true) => "at the start".into(),
        ([], false) => "from the start".into(),
        (_, true) => format!("right after {story}"),
        (_, false) => format!("after {story}"),
    };
    match waiting.filter(|step| !step.next && !step.without.is_empty()) {
        Some(step) => format!("{since}, until {}", events(model, &step.without)),
        None => since,
    }
}

fn events(model: &Model, patterns: &[Pattern]) -> String {
    match patterns {
        // Only `any` gives several patterns with one place in the text.
        [first, second, ..] if first.span == second.span => "any event".into(),
        _ => patterns.iter().map(|pattern| event(model, pattern)).collect::<Vec<_>>().join(" or "),
    }
}

fn event(model: &Model, pattern: &Pattern) -> String {
    let argument =
        |argument: &Option<_>| argument.as_ref().map_or("_".into(), |it| print::expression(model, it));
    let arguments: Vec<String> = pattern.arguments.iter().map(argument).collect();
    let tag = pattern.tag.map_or(String::new(), |tag| format!(" [{}]", tag.word()));
    format!("{}({}){tag}", print::name(&model[pattern.event].name), arguments.join(", "))
}
