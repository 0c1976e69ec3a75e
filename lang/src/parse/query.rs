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
    let scenario = head(&[("possible", QueryKind::Possible), ("never", QueryKind::Never)])
        .then(steps(expr.clone(), false));
    let about_runs = scenario.or(always).map(|((kind, name, parameters), steps)| Query {
        name,
        kind,
        parameters,
        from: None,
        steps,
    });
    let title = word("always").ignore_then(word("possible")).ignore_then(name());
    let from = word("from").ignore_then(expr.clone()).or_not();
    group((title, or_empty(parameters()), from, symbol(":").ignore_then(steps(expr, true))))
        .map(|(name, parameters, from, steps)| Query {
            name,
            kind: QueryKind::AlwaysPossible,
            parameters,
            from,
            steps,
        })
        .or(about_runs)
        .boxed()
}

pub fn declared_or_bare<'a>(title: String) -> Rule<'a, Query> {
    let expr = ocl::expression();
    let bare = steps(expr.clone(), false).map_with(move |steps, extra| Query {
        name: Name::new(title.clone(), extra.span()),
        kind: QueryKind::Possible,
        parameters: Vec::new(),
        from: None,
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

fn steps<'a>(expr: Rule<'a, Expr>, may_start_with_next: bool) -> Rule<'a, Vec<QueryStep>> {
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
    let either = at_once.or(step.clone()).boxed();
    let later = word("then").ignore_then(either.clone());
    if may_start_with_next { either } else { step }
        .map(|first| vec![first])
        .foldl(later.repeated(), |mut steps, step| {
            steps.push(step);
            steps
        })
        .boxed()
}
