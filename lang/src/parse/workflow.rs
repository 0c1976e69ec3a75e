//! The grammar of workflows and of temporal formulas.

use chumsky::pratt::{infix, left, right};
use chumsky::prelude::*;

use super::behaviour::{controls, is_post};
use super::combinators::*;
use super::lexer::Token;
use super::mistake::OPERATOR;
use super::ocl::type_name;
use super::{block, optional_block};
use crate::model::{Literal, Op};
use crate::source::Span;
use crate::syntax::*;
use crate::workflow::Logic;

const PREFIXES: [&str; 9] = ["G", "F", "X", "AG", "AF", "AX", "EG", "EF", "EX"];

pub fn workflow<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Workflow> {
    enum Part {
        Controls(Vec<(Control, Name)>),
        Variable(WorkflowVariable),
        Action(Action),
        Edges(Vec<WorkflowEdge>),
    }
    let calls = word("calls").ignore_then(name()).or_not();
    let contract = optional_block(is_post().then(expr.clone()).boxed(), is_post().ignored().boxed());
    let action = group((
        word("action").ignore_then(name()),
        names_after("reads"),
        names_after("writes"),
        calls,
        contract,
    ))
    .map(|(name, reads, writes, calls, clauses)| {
        let of_kind = |is_post| {
            clauses.iter().filter(|clause| clause.0 == is_post).map(|clause| clause.1.clone()).collect()
        };
        Action { name, reads, writes, calls, pre: of_kind(false), post: of_kind(true) }
    });
    let declared = || word("var").ignore_then(name());
    let variable = group((
        declared(),
        symbol(":").ignore_then(type_name()),
        symbol("=").ignore_then(expr.clone()).or_not(),
    ))
    .map(|(name, ty, initial)| WorkflowVariable { name, ty, initial });
    let part = choice((
        controls().map(Part::Controls),
        variable.map(Part::Variable),
        action.map(Part::Action),
        edges(expr).map(Part::Edges),
    ));
    let resume = choice((controls().ignored(), declared().ignored(), word("action").then(name()).ignored()));
    word("workflow")
        .ignore_then(name())
        .then(block(part.boxed(), resume.boxed()))
        .map(|(name, parts)| {
            let mut workflow = Workflow {
                name,
                variables: Vec::new(),
                controls: Vec::new(),
                actions: Vec::new(),
                edges: Vec::new(),
            };
            for part in parts {
                match part {
                    Part::Controls(controls) => workflow.controls.extend(controls),
                    Part::Variable(variable) => workflow.variables.push(variable),
                    Part::Action(action) => workflow.actions.push(action),
                    Part::Edges(edges) => workflow.edges.extend(edges),
                }
            }
            workflow
        })
        .boxed()
}

fn edges<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Vec<WorkflowEdge>> {
    let label = name().then(names_after("reads")).then_ignore(symbol("]").rewind());
    let kind = choice((
        word("else").map(|()| WorkflowGuardKind::Else),
        label.map(|(name, reads)| WorkflowGuardKind::Label(name, reads)),
        expr.map(WorkflowGuardKind::Condition),
    ));
    let spelt = none_of([Token::Symbol("["), Token::Symbol("]")])
        .map_with(|token, extra| (token, extra.span()))
        .repeated()
        .collect();
    let spelt = spelt.rewind().map(|tokens: Vec<_>| spelling(&tokens));
    let guard = between("[", spelt.then(kind).boxed(), "]").map_with(|(text, kind), extra| WorkflowGuard {
        kind,
        text,
        span: extra.span(),
    });
    let step = symbol("->").ignore_then(guard.or_not()).then(name());
    name()
        .then(step.repeated().at_least(1).collect())
        .map(|(mut last, steps): (_, Vec<(_, Name)>)| {
            let edge = |(guard, to): (_, Name)| WorkflowEdge {
                from: std::mem::replace(&mut last, to.clone()),
                guard,
                to,
            };
            steps.into_iter().map(edge).collect()
        })
        .boxed()
}

/// The tokens as one line, with a space wherever the file has white space.
fn spelling(tokens: &[(Token<'_>, Span)]) -> String {
    let gaps = std::iter::once(false).chain(tokens.windows(2).map(|pair| pair[0].1.end < pair[1].1.start));
    let spell = |((token, _), has_gap): (&(Token, Span), bool)| {
        format!("{}{}", if has_gap { " " } else { "" }, token.to_string().trim_matches('`'))
    };
    tokens.iter().zip(gaps).map(spell).collect()
}

fn names_after<'a>(keyword: &'static str) -> Rule<'a, Vec<Name>> {
    or_empty(word(keyword).ignore_then(list(name())).boxed())
}

pub fn temporal<'a>() -> Rule<'a, Temporal> {
    group((
        word_for(&[("ltl", Logic::Ltl), ("ctl", Logic::Ctl)]),
        name(),
        word("in").ignore_then(name()),
        names_after("injecting"),
        symbol(":").ignore_then(formula()),
    ))
    .map(|(logic, name, workflow, injecting, formula)| Temporal { name, logic, workflow, injecting, formula })
    .boxed()
}

/// Loosest first: `implies`, `or`, `and`, `U`, then the prefixes. `implies` and `U` group to the right.
fn formula<'a>() -> Rule<'a, Expr> {
    let one_of = |words: &'static [&'static str]| {
        select! { Token::Word(text) = extra if words.contains(&text) => Name::new(text, extra.span()) }
    };
    recursive(|inner| {
        let inner = nested(inner.boxed());
        let constant = word_for(&[("true", true), ("false", false)])
            .map_with(|truth, extra| Expr::new(ExprKind::Literal(Literal::Boolean(truth)), extra.span()));
        let quantified = one_of(&["A", "E"]).then(between("[", inner.clone(), "]").map(|until| vec![until]));
        let atom =
            name().then(or_empty(between("(", name().map(|name| vec![Expr::name(name)]).boxed(), ")")));
        let called =
            quantified.or(atom).map_with(|(name, operands), extra| call(name, operands, extra.span()));
        let primary =
            choice((constant.boxed(), called.boxed(), between("(", inner, ")"))).labelled("a formula");
        let prefix = word("not").to(None).or(one_of(&PREFIXES).map(Some)).labelled("a formula");
        let operand = prefix.repeated().foldr_with(primary, |prefix, operand, extra| match prefix {
            Some(name) => call(name, vec![operand], extra.span()),
            None => Expr::new(ExprKind::Operation(Op::Not, vec![operand]), extra.span()),
        });
        let connective = |order, text, op| {
            infix(order, word(text).to(op).labelled(OPERATOR), |left, op, right, _| {
                Expr::binary(op, left, right)
            })
        };
        operand.boxed().pratt((
            connective(right(1), "implies", Op::Implies),
            connective(left(2), "or", Op::Or),
            connective(left(3), "and", Op::And),
            infix(right(4), one_of(&["U"]).labelled(OPERATOR), |left: Expr, name, right: Expr, _| {
                let span = left.span.to(right.span);
                call(name, vec![left, right], span)
            }),
        ))
    })
    .boxed()
}

fn call(name: Name, operands: Vec<Expr>, span: Span) -> Expr {
    Expr::feature(Feature { arguments: Arguments::Values(operands), ..Feature::bare(name) }, span)
}
