//! The grammar of queries.

use chumsky::prelude::*;

use super::behaviour::{arguments, tag};
use super::combinators::*;
use super::{ocl, parameters};
use crate::model::QueryKind;
use crate::syntax::*;

pub fn declared<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Query> {
    let head = |kinds: &[(&'static str, QueryKind)]| {
        group((word_for(kinds), name(), or_empty(parameters()))).then_ignore(symbol(":"))
    };
    let body = expr.clone().map(|body| {
        vec![QueryStep {
            next: false,
            span: body.span,
            matcher: Matcher::Condition(body),
            without: Vec::new(),
        }]
    });
    let always = head(&[("always", QueryKind::Always)]).then(body);
    let scenario = head(&[("possible", QueryKind::Possible), ("never", QueryKind::Never)]).then(steps(expr));
    scenario
        .or(always)
        .map(|((kind, name, parameters), steps)| Query { name, kind, parameters, steps })
        .boxed()
}

pub fn declared_or_bare<'a>(title: String) -> Rule<'a, Query> {
    let expr = ocl::expression();
    let bare = steps(expr.clone()).map_with(move |steps, extra| Query {
        name: Name::new(title.clone(), extra.span()),
        kind: QueryKind::Possible,
        parameters: Vec::new(),
        steps,
    });
    declared(expr).or(bare).boxed()
}

pub fn expect<'a>() -> Rule<'a, Expect> {
    word("expect")
        .ignore_then(word_for(&[("reachable", true), ("unreachable", false)]))
        .then(quoted())
        .map(|(reachable, id)| Expect { reachable, id })
        .boxed()
}

fn steps<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Vec<QueryStep>> {
    let pattern = group((name(), arguments(expr.clone()).or_not(), tag()))
        .map_with(|(event, arguments, tag), extra| Pattern { event, arguments, tag, span: extra.span() })
        .boxed();
    let event =
        word("on").ignore_then(list(pattern.clone())).then(word("where").ignore_then(expr.clone()).or_not());
    let step = event
        .map(|(patterns, condition)| Matcher::On(patterns, condition))
        .or(expr.map(Matcher::Condition))
        .then(or_empty(word("without").ignore_then(list(pattern)).boxed()))
        .map_with(|(matcher, without), extra| QueryStep { next: false, matcher, without, span: extra.span() })
        .boxed();
    // Where no step follows it, `next` is a variable.
    let at_once = word("next").ignore_then(step.clone()).map(|step| QueryStep { next: true, ..step });
    let later = word("then").ignore_then(at_once.or(step.clone()));
    step.map(|first| vec![first])
        .foldl(later.repeated(), |mut steps, step| {
            steps.push(step);
            steps
        })
        .boxed()
}
