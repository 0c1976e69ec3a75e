//! The `context … inv` clauses that USE and Complete OCL share.

use bauml_lang::model::Op;
use bauml_lang::parse::combinators::*;
use bauml_lang::parse::lexer::Token;
use bauml_lang::source::{Diagnostic, Span};
use bauml_lang::syntax::*;
use chumsky::prelude::*;

#[derive(Clone)]
pub struct Invariant {
    pub name: Option<Name>,
    /// Whether it need only hold for some instance.
    pub existential: bool,
    pub body: Expr,
}

/// `Person`, or `p, q : Person`.
pub fn context<'a>() -> Rule<'a, (Vec<Name>, Name)> {
    or_empty(list(name()).then_ignore(symbol(":")).boxed()).then(name()).boxed()
}

/// `inv name: …`. A message in brackets after the name is passed over.
pub fn invariant<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Invariant> {
    let message = between("(", expr.clone(), ")").or_not();
    group((
        flag(word("existential")),
        word("inv").ignore_then(name().or_not()).then_ignore(message),
        symbol(":").ignore_then(expr),
    ))
    .map(|(existential, name, body)| Invariant { name, existential, body })
    .boxed()
}

/// `pre name: …` or `post name: …`, of which only the place is kept.
pub fn contract<'a>(expr: Rule<'a, Expr>) -> Rule<'a, Span> {
    let keyword = word("pre").or(word("post")).map_with(|(), extra| extra.span());
    keyword.then_ignore(name().or_not()).then_ignore(symbol(":")).then_ignore(expr).boxed()
}

/// A byte that the file's encoding has no character for does no harm in a comment, and is refused elsewhere.
pub fn undecodable(tokens: &[(Token<'_>, Span)]) -> Option<Diagnostic> {
    let (_, span) = tokens.iter().find(|(token, _)| {
        matches!(token, Token::Text(text) | Token::Quoted(text) | Token::Symbol(text) if text.contains(char::REPLACEMENT_CHARACTER))
    })?;
    Some(Diagnostic::new(*span, "the file is not valid UTF-8", "save it as UTF-8"))
}

/// Adds the declarations for an invariant whose instances go by `variables`, besides `self`.
pub fn declare(
    declarations: &mut Vec<Declaration>,
    (variables, class): &(Vec<Name>, Name),
    invariant: Invariant,
    dialect: Dialect,
    standing: Standing,
) {
    let span = invariant.body.span;
    let name = invariant.name.unwrap_or_else(|| Name::new(format!("{} invariant", class.text), span));
    let on = |source: Expr, arrow, name: &str, arguments| {
        Expr::feature(
            Feature { source: Some(source), arrow, arguments, ..Feature::bare(Name::new(name, span)) },
            span,
        )
    };
    let binding = |name: &Name| Binding { name: name.clone(), ty: None };
    let over_instances = |variables, body| {
        let instances = on(Expr::name(class.clone()), false, "allInstances", Arguments::Absent);
        let iterator = if invariant.existential { "exists" } else { "forAll" };
        on(instances, true, iterator, Arguments::Loop { variables, accumulator: None, body })
    };
    let mut body = invariant.body;
    if let [first, others @ ..] = &variables[..] {
        if !others.is_empty() {
            body = over_instances(others.iter().map(binding).collect(), body);
        }
        body = Expr::new(
            ExprKind::Let(Box::new((binding(first), Expr::name(Name::new("self", span)), body))),
            span,
        );
    }
    if !invariant.existential {
        let constraint = Constraint { name, body: body.in_dialect(dialect), standing };
        return declarations.push(Declaration::Context(class.clone(), vec![Member::Constraint(constraint)]));
    }
    // The body needs a `self`, which only a member of the class has.
    let (each, test) = (Name::new("x", span), Name::new(format!("{} at {}", name.text, span.start), span));
    let call = on(Expr::name(each.clone()), false, &test.text, Arguments::Absent);
    let ty = TypeName::Named(Name::primitive("Boolean", span));
    let def = Def { name: test, parameters: Vec::new(), ty, body: body.in_dialect(dialect) };
    declarations.push(Declaration::Context(class.clone(), vec![Member::Def(def)]));
    declarations.push(Declaration::Constraint(Constraint {
        name,
        body: over_instances(vec![binding(&each)], call),
        standing,
    }));
}

/// The expression of an operation's body, which UML states as `result = …`.
pub fn without_result(body: Expr) -> Expr {
    match &body.kind {
        ExprKind::Operation(Op::Equal, sides)
            if let [left, right] = &sides[..]
                && left.as_name().is_some_and(|name| name.is("result")) =>
        {
            right.clone()
        }
        _ => body,
    }
}
