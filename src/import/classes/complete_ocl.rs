//! Complete OCL: invariants and definitions for classes that another file declares.

use std::path::{Path, PathBuf};

use ahash::AHashSet;
use bauml_lang::model::Spoils;
use bauml_lang::parse::combinators::*;
use bauml_lang::parse::lexer::{self, Token};
use bauml_lang::parse::{ocl, parameters};
use bauml_lang::source::{FileId, Span};
use bauml_lang::syntax::*;
use chumsky::prelude::*;

use super::diagram::Diagram;
use super::invariants::{self, Invariant, contract, invariant};
use super::packages::Packages;
use super::{Source, xmi};
use crate::import::Syntax;

#[derive(Clone)]
pub enum Clause {
    Invariant(Invariant),
    Def(Def),
    /// What a declared property equals.
    Derivation(Name, Expr),
    Unchecked(&'static str, Span),
}

/// The variables and the class after `context`, and what is said of them.
pub type Context = ((Vec<Name>, Name), Vec<Clause>);

/// The URI after each `import` or `include`, and whether it is that of more OCL rather than of a diagram.
fn references(text: &str, file: FileId) -> Vec<(Name, bool)> {
    let tokens = lexer::tokens(text, file);
    let reference = |at: usize| match tokens[at..] {
        [(Token::Word(keyword @ ("import" | "include")), _), (Token::Text(uri), span), ..]
        | [
            (Token::Word(keyword @ ("import" | "include")), _),
            _,
            (Token::Symbol(":"), _),
            (Token::Text(uri), span),
            ..,
        ] => {
            let uri = uri.split('#').next()?;
            let holds_rules = keyword == "include" || Syntax::of(Path::new(uri)) == Some(Syntax::Ocl);
            Some((Name::new(uri, span), holds_rules))
        }
        _ => None,
    };
    (0..tokens.len()).filter_map(reference).collect()
}

/// The paths of the files that a text imports or includes, relative to its own.
pub fn imports(text: &str, file: FileId) -> Vec<Name> {
    let local = |(uri, _): (Name, bool)| Some(Name::new(xmi::local_path(&uri.text)?, uri.span));
    references(text, file).into_iter().filter_map(local).collect()
}

/// `at_hand` has the paths of the files that the sources refer to and that were read.
pub(super) fn read(
    diagram: &mut Diagram,
    sources: &[Source],
    packages: &Packages,
    at_hand: &AHashSet<PathBuf>,
) {
    for Source { path, text, file } in sources {
        let tokens = packages.resolve(lexer::tokens(text, *file), &[]);
        let (contexts, errors) = run(contexts(), &tokens, Span { file: *file, ..Span::default() });
        diagram.errors.extend(invariants::undecodable(&tokens).map_or(errors, |error| vec![error]));
        contexts.into_iter().flatten().for_each(|context| declare(diagram, context, Standing::Stated));
        for (uri, holds_rules) in references(text, *file) {
            let is_read =
                xmi::local_path(&uri.text).is_some_and(|other| at_hand.contains(&path.with_file_name(other)));
            if holds_rules && !is_read {
                let what = format!("the missing file `{}`", uri.text);
                let advice = "put an `.ocl` file there, or correct the path";
                diagram.unmodelled(uri.span, what, advice, Spoils::Witnesses, None);
                diagram.is_incomplete = true;
            }
        }
    }
}

pub fn declare(diagram: &mut Diagram, (context, clauses): Context, standing: Standing) {
    let class = &context.1;
    for clause in clauses {
        match clause {
            Clause::Invariant(invariant) => invariants::declare(
                &mut diagram.declarations,
                &context,
                invariant,
                Dialect::Standard,
                standing,
            ),
            Clause::Def(def) => {
                let def = Def { body: def.body.in_dialect(Dialect::Standard), ..def };
                diagram.declarations.push(Declaration::Context(class.clone(), vec![Member::Def(def)]));
            }
            Clause::Derivation(property, value) => {
                let (class, title, value) =
                    (class.clone(), property.clone(), value.in_dialect(Dialect::Standard));
                let derived = Derived { class, property, title, value, as_set: false };
                diagram.declarations.push(Declaration::DiagramNote(DiagramNote::Derived(derived)));
            }
            Clause::Unchecked(noun, span) => diagram.unchecked.push((noun, span)),
        }
    }
}

pub fn contexts<'a>() -> Rule<'a, Vec<Context>> {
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
            let define = |body: Expr| match (parameters.clone(), ty.clone()) {
                (Some(parameters), Some(ty)) => Clause::Def(Def {
                    name: name.clone(),
                    parameters,
                    ty,
                    body: invariants::without_result(body),
                }),
                _ => Clause::Derivation(name.clone(), body),
            };
            let clause =
                |part: Result<_, _>| part.map_or_else(|(noun, span)| Clause::Unchecked(noun, span), define);
            ((Vec::new(), class), parts.into_iter().map(clause).collect())
        },
    );

    let path = select! { Token::Text(_) => () };
    let import =
        word("import").or(word("include")).then(name().then(symbol(":")).or_not()).then(path).ignored();
    let item = choice((
        word("context").ignore_then(of_feature.boxed().or(of_class.boxed())).map(Some),
        import.or(word("endpackage")).map(|()| None),
    ));
    let items = recovering(item.boxed(), any().ignored().boxed(), word("context"), end().boxed());
    items.map(|items| items.into_iter().flatten().collect()).boxed()
}
