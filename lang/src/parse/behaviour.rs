//! The grammar of tasks and events.

use chumsky::prelude::*;

use super::combinators::*;
use super::ocl::type_name;
use super::{block, optional_block, parameters};
use crate::model::Tag;
use crate::syntax::*;

/// `pre:` or `post:`, and whether it is the latter.
pub fn is_post<'a>() -> Rule<'a, bool> {
    word_for(&[("pre", false), ("post", true)]).then_ignore(symbol(":")).boxed()
}

/// The name, parameters and result type, as a task with no clause yet.
fn signature<'a>(keyword: &'static str) -> Rule<'a, Task> {
    group((word(keyword).ignore_then(name()), parameters(), symbol(":").ignore_then(type_name()).or_not()))
        .map(|(name, parameters, result)| Task {
            name,
            parameters,
            result,
            pre: Vec::new(),
            post: Vec::new(),
        })
        .boxed()
}

fn add_clause(task: &mut Task, (is_post, clause): (bool, Expr)) {
    if is_post { &mut task.post } else { &mut task.pre }.push(clause);
}

pub fn task<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Task> {
    signature("task")
        .then(block(is_post().then(expr).boxed(), is_post().ignored().boxed()))
        .map(|(mut task, clauses)| {
            clauses.into_iter().for_each(|clause| add_clause(&mut task, clause));
            task
        })
        .boxed()
}

/// An event has either an activity or a contract, which may be empty.
pub fn event<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Event> {
    enum Piece {
        Clause((bool, Expr)),
        Controls(Vec<(Control, Name)>),
        Flow(Flow),
    }
    let piece = choice((
        is_post().then(expr.clone()).map(Piece::Clause),
        controls().map(Piece::Controls),
        flow(expr).map(Piece::Flow),
    ));
    // In OCL, no bracket follows an arrow.
    let starts_flow = word("start").then(symbol("->")).or(name().ignore_then(symbol("->")).then(symbol("[")));
    let resume = choice((controls().ignored(), is_post().ignored(), starts_flow.ignored()));
    signature("event")
        .then(optional_block(piece.boxed(), resume.boxed()))
        .validate(|(mut task, pieces), _, emitter| {
            let (mut controls, mut flows) = (Vec::new(), Vec::new());
            for piece in pieces {
                match piece {
                    Piece::Clause(clause) => add_clause(&mut task, clause),
                    Piece::Controls(more) => controls.extend(more),
                    Piece::Flow(flow) => flows.push(flow),
                }
            }
            let has_activity = !(controls.is_empty() && flows.is_empty());
            let clauses = task.pre.iter().chain(&task.post).map(|clause| clause.span);
            if let Some(span) =
                task.result.iter().map(TypeName::span).chain(clauses).min().filter(|_| has_activity)
            {
                let message =
                    format!("`{}` has an activity, so it cannot have a contract too", task.name.text);
                let help =
                    "move the result type, `pre` and `post` to a `task`, and call that in the activity";
                emitter.emit(mistake(span, message, help));
            }
            let (name, parameters) = (task.name.clone(), task.parameters.clone());
            Event { name, parameters, controls, flows, contract: (!has_activity).then_some(task) }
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
