//! Complete OCL: invariants and definitions for classes that another file declares.

use bauml_lang::parse::kit::*;
use bauml_lang::parse::lexer::{self, Token};
use bauml_lang::parse::{ocl, parameters};
use bauml_lang::source::{FileId, Span};
use bauml_lang::syntax::*;
use chumsky::prelude::*;

use super::diagram::Diagram;
use super::invariants::{self, Invariant, contract, invariant};
use super::lower::lower;

#[derive(Clone)]
enum Clause {
    Invariant(Invariant),
    Def(Def),
    Unchecked(&'static str, Span),
}

type Context = ((Vec<Name>, Name), Vec<Clause>);

pub fn read_complete_ocl(text: &str, file: FileId) -> File {
    let tokens = without_packages(lexer::tokens(text, file));
    let (contexts, errors) = run(contexts(), &tokens, Span { file, ..Span::default() });
    let mut diagram = Diagram {
        errors: invariants::undecodable(&tokens).map_or(errors, |error| vec![error]),
        ..Diagram::default()
    };
    for (context, clauses) in contexts.into_iter().flatten().flatten() {
        for clause in clauses {
            match clause {
                Clause::Invariant(invariant) => {
                    invariants::declare(&mut diagram.declarations, &context, invariant)
                }
                Clause::Def(def) => {
                    diagram.declarations.push(Declaration::Context(context.1.clone(), vec![Member::Def(def)]))
                }
                Clause::Unchecked(noun, span) => diagram.unchecked.push((noun, span)),
            }
        }
    }
    lower(diagram)
}

/// Drops each `package a::b`, and those names wherever they qualify another. `_'a name'` becomes one token.
fn without_packages(tokens: Vec<(Token<'_>, Span)>) -> Vec<(Token<'_>, Span)> {
    let (mut kept, mut packages, mut rest) = (Vec::new(), ahash::AHashSet::new(), &tokens[..]);
    while let [first, after @ ..] = rest {
        rest = match (first.0, after) {
            (Token::Word("package"), [(Token::Word(name), _), after @ ..])
                if !matches!(kept.last(), Some((Token::Symbol("." | "->"), _))) =>
            {
                packages.insert(*name);
                let mut after = after;
                while let [(Token::Symbol("::"), _), (Token::Word(name), _), further @ ..] = after {
                    packages.insert(*name);
                    after = further;
                }
                after
            }
            (Token::Word(name), [(Token::Symbol("::"), _), after @ ..])
                if packages.contains(name) && !matches!(after, [(Token::Word("allInstances"), _), ..]) =>
            {
                after
            }
            (Token::Word("_"), [(Token::Text(name), last), after @ ..]) => {
                kept.push((Token::Quoted(name), first.1.to(*last)));
                after
            }
            _ => {
                kept.push(*first);
                after
            }
        };
    }
    kept
}

fn contexts<'a>() -> Rule<'a, Vec<Option<Context>>> {
    let expr = ocl::expression();
    let typed = || symbol(":").ignore_then(ocl::type_name());
    let def = group((name(), or_empty(parameters()), typed(), symbol("=").ignore_then(expr.clone())))
        .map(|(name, parameters, ty, body)| Clause::Def(Def { name, parameters, ty, body }));
    let def = word("def").then(name().or_not()).then(symbol(":")).ignore_then(def);
    let of_class = invariants::context()
        .then(invariant(expr.clone()).map(Clause::Invariant).or(def).repeated().at_least(1).collect());

    // A `derive` says what a declared property equals; a `body` defines an operation.
    let labelled = |keyword| word(keyword).then(name().or_not()).then(symbol(":")).ignore_then(expr.clone());
    let part = choice((
        contract(expr.clone()).map(|span| Err(("contracts of operations", span))),
        labelled("init").map(|value| Err(("initial values", value.span))),
        labelled("body").or(labelled("derive")).map(Ok),
    ));
    let signature =
        group((name().then_ignore(symbol("::")), name(), parameters().or_not(), typed().or_not()));
    let of_feature = signature.then(part.repeated().at_least(1).collect()).map(
        |((class, name, parameters, ty), parts): (_, Vec<_>)| {
            let define = |body: Expr| match (&parameters, &ty) {
                (Some(parameters), Some(ty)) => {
                    let body = invariants::without_result(body);
                    Clause::Def(Def {
                        name: name.clone(),
                        parameters: parameters.clone(),
                        ty: ty.clone(),
                        body,
                    })
                }
                _ => {
                    let body = Expr::binary(
                        bauml_lang::model::Op::Equal,
                        Expr::name(Name { span: body.span, ..name.clone() }),
                        body,
                    );
                    Clause::Invariant(Invariant { name: Some(name.clone()), existential: false, body })
                }
            };
            (
                (Vec::new(), class),
                parts
                    .into_iter()
                    .map(|part| part.map_or_else(|(noun, span)| Clause::Unchecked(noun, span), define))
                    .collect(),
            )
        },
    );

    let path = select! { Token::Text(_) => () };
    let import =
        word("import").or(word("include")).then(name().then(symbol(":")).or_not()).then(path).ignored();
    let item = choice((
        word("context").ignore_then(of_feature.boxed().or(of_class.boxed())).map(Some),
        import.or(word("endpackage")).map(|()| None),
    ));
    recovering(item.boxed(), any().ignored().boxed(), word("context"), end().boxed())
}
