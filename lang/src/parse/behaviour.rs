//! The grammar of tasks and events.

use chumsky::prelude::*;

use super::combinators::*;
use super::ocl::type_name;
use super::{block, parameters};
use crate::model::Tag;
use crate::syntax::*;

pub fn task<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Task> {
    let is_post = word_for(&[("pre", false), ("post", true)]).then_ignore(symbol(":")).boxed();
    let clauses = block(is_post.clone().then(expr).boxed(), is_post.ignored().boxed());
    group((
        word("task").ignore_then(name()),
        parameters(),
        symbol(":").ignore_then(type_name()).or_not(),
        clauses,
    ))
    .map(|(name, parameters, result, clauses)| {
        let mut task = Task { name, parameters, result, pre: Vec::new(), post: Vec::new() };
        for (is_post, clause) in clauses {
            if is_post { &mut task.post } else { &mut task.pre }.push(clause);
        }
        task
    })
    .boxed()
}

pub fn event<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Event> {
    let part =
        controls().map(|controls| (controls, None)).or(flow(expr).map(|flow| (Vec::new(), Some(flow))));
    group((
        word("event").ignore_then(name()),
        parameters(),
        block(part.boxed(), controls().ignored().boxed()),
    ))
    .map(|(name, parameters, parts)| {
        let (controls, flows): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Event { name, parameters, controls: controls.concat(), flows: flows.into_iter().flatten().collect() }
    })
    .boxed()
}

/// `decision a, b`
pub fn controls<'a>() -> Rule<'a, Vec<(Control, Name)>> {
    let kinds = [
        ("decision", Control::Decision),
        ("merge", Control::Merge),
        ("fork", Control::Fork),
        ("join", Control::Join),
    ];
    word_for(&kinds)
        .then(list(name()))
        .map(|(kind, names)| names.into_iter().map(|name| (kind, name)).collect())
        .boxed()
}

fn flow<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Flow> {
    let before = |mark| name().then_ignore(symbol(mark)).or_not();
    let call = group((before(":"), before("="), name(), arguments(expr.clone()))).map(
        |(label, keeps, task, arguments)| {
            (label.unwrap_or_else(|| task.clone()), Some(Call { keeps, task, arguments }))
        },
    );
    let node = call
        .or(name().map(|name| (name, None)))
        .map_with(|(name, call), extra| Node { name, call, span: extra.span() })
        .boxed();
    let guard = between("[", word("else").to(None).or(expr.map(Some)).boxed(), "]")
        .map_with(|condition, extra| Guard { condition, span: extra.span() });
    let edge = symbol("->").ignore_then(guard.or_not()).then(node.clone());
    node.then(edge.repeated().at_least(1).collect()).map(|(first, rest)| Flow { first, rest }).boxed()
}

/// Expressions in parentheses, with `None` for `_`.
pub fn arguments<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Vec<Option<Expr>>> {
    in_parentheses(word("_").to(None).or(expr.map(Some)).boxed())
}

pub fn tag<'a>() -> Rule<'a, Option<Tag>> {
    between("[", word_for(&[("success", Tag::Success), ("fail", Tag::Fail)]), "]").or_not().boxed()
}
