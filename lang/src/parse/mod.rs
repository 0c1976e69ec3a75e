//! Text to syntax trees, with error recovery: after a mistake, parsing resumes at the next member or
//! declaration. [`recovery`] says how the rest of the file is kept fit for checking.
//!
//! To add a kind of declaration, give it a rule in `declaration` and its first word in `KEYWORDS`.

mod advice;
mod behaviour;
mod classes;
pub mod combinators;
pub mod lexer;
mod literal;
mod mistake;
pub mod ocl;
mod query;
mod recovery;
mod workflow;

pub use literal::number;

use chumsky::prelude::*;

use self::combinators::*;
use self::lexer::Token;
use crate::source::{Diagnostic, FileId, Span};
use crate::syntax::{Declaration, Expr, File, Name, Parameter};

/// The words that start a declaration when a name follows, and start nothing inside one.
pub(crate) const KEYWORDS: &[&str] = &[
    "import",
    "enum",
    "given",
    "abstract",
    "overlapping",
    "class",
    "artifact",
    "association",
    "const",
    "clock",
    "initially",
    "task",
    "event",
    "possible",
    "never",
    "always",
    "expect",
    "workflow",
    "ltl",
    "ctl",
];

/// Parses a `.bauml` file.
pub fn file(text: &str, file: FileId) -> File {
    let (parsed, outline) = outlined_file(text, &lexer::tokens(text, file), file);
    let items = outline.into_iter().filter(|(part, _)| *part == Part::Item).map(|(_, span)| span);
    File { items: items.collect(), ..parsed }
}

/// Parses the tokens of a `.bauml` file, and says where its parts are.
pub(crate) fn outlined_file(text: &str, tokens: &[(Token<'_>, Span)], file: FileId) -> (File, Outline) {
    let reading = read_once(tokens, file);
    // With more errors than are shown, there is no room for those of the checker.
    let may_recover = (1..=crate::limits::ERRORS).contains(&reading.0.errors.len());
    if may_recover { recovery::recover(text, tokens, file, reading) } else { reading }
}

fn read_once(tokens: &[(Token<'_>, Span)], file: FileId) -> (File, Outline) {
    let title = outlined(Part::Item, word("model").ignore_then(name()).boxed()).or_not();
    let declaration = after_break(outlined(Part::Item, declaration()));
    // Once inside a broken declaration, a `constraint` may as well be one of its members.
    let resume = declaration_start().or(line_break()).boxed();
    let declarations = recovering(declaration, any().ignored().boxed(), resume, end().boxed());
    let (output, errors, outline) =
        run_with_outline(title.then(declarations).boxed(), tokens, Span { file, ..Span::default() });
    let errors = advice::improved(errors, tokens);
    let (title, declarations) = output.unwrap_or_default();
    (File { name: title.map(|title| title.text), declarations, errors, ..File::default() }, outline)
}

/// The name that a word or a text in double quotes is.
pub fn name_of(token: Token) -> Option<String> {
    match token {
        Token::Word(word) => Some(word.into()),
        Token::Quoted(text) => Some(literal::quoted_name(text)),
        _ => None,
    }
}

/// Every word of the text, and every name in double quotes.
pub fn names(text: &str, file: FileId) -> Vec<Name> {
    lexer::tokens(text, file)
        .into_iter()
        .filter_map(|(token, span)| Some(Name::new(name_of(token)?, span)))
        .collect()
}

/// Parses one expression.
pub fn expression(text: &str, file: FileId) -> Result<Expr, Vec<Diagnostic>> {
    let tokens = lexer::tokens(text, file);
    whole(run(ocl::expression(), &tokens, Span { file, ..Span::default() }))
}

/// Parses a query's declaration, or bare steps, which make a `possible` query of the given name.
pub fn query(text: &str, file: FileId, name: &str) -> Result<Declaration, Vec<Diagnostic>> {
    let (tokens, start) = (lexer::tokens(text, file), Span { file, ..Span::default() });
    let query = if matches!(text.split_whitespace().next(), Some("ltl" | "ctl")) {
        whole(run(workflow::temporal(), &tokens, start)).map(Declaration::Temporal)
    } else {
        whole(run(query::declared_or_bare(name.into()), &tokens, start)).map(Declaration::Query)
    };
    query.map_err(|errors| advice::improved(errors, &tokens))
}

fn whole<T>((output, errors): (Option<T>, Vec<Diagnostic>)) -> Result<T, Vec<Diagnostic>> {
    output.filter(|_| errors.is_empty()).ok_or(errors)
}

fn declaration<'a>() -> Rule<'a, Declaration> {
    let expr = outlined(Part::Expression, ocl::expression());
    choice(vec![
        word("import").ignore_then(quoted()).map(Declaration::Import).boxed(),
        classes::enumeration().map(Declaration::Enum).boxed(),
        classes::class(expr.clone()).map(Declaration::Class).boxed(),
        classes::artifact(expr.clone()).map(Declaration::Artifact).boxed(),
        classes::association(expr.clone()).map(Declaration::Association).boxed(),
        classes::constraint(expr.clone()).map(Declaration::Constraint).boxed(),
        classes::global(expr.clone()).map(Declaration::Global).boxed(),
        word("initially").ignore_then(expr.clone()).map(Declaration::Initially).boxed(),
        behaviour::task(expr.clone()).map(Declaration::Task).boxed(),
        behaviour::event(expr.clone()).map(Declaration::Event).boxed(),
        query::declared(expr.clone()).map(Declaration::Query).boxed(),
        query::expect().map(Declaration::Expect).boxed(),
        workflow::workflow(expr).map(Declaration::Workflow).boxed(),
        workflow::temporal().map(Declaration::Temporal).boxed(),
    ])
    .boxed()
}

fn declaration_start<'a>() -> Rule<'a, ()> {
    select! { Token::Word(text) if KEYWORDS.contains(&text) => () }.then_ignore(name()).boxed()
}

fn line_break<'a>() -> Rule<'a, ()> {
    select! { Token::Break => () }.boxed()
}

fn after_break<'a, T: 'a>(rule: Rule<'a, T>) -> Rule<'a, T> {
    line_break().or_not().ignore_then(rule).boxed()
}

/// Items in braces. After a mistake it goes on where `resume` matches.
fn block<'a, T: 'a>(item: Rule<'a, T>, resume: Rule<'a, ()>) -> Rule<'a, Vec<T>> {
    let braces = || [Token::Symbol("{"), Token::Symbol("}")];
    let literal = symbol("{").then(none_of(braces()).repeated()).then(symbol("}")).ignored();
    // A variable, or the name of a broken member, must not be taken for an attribute.
    let declares = ["let", "def", "constraint", "role", "key"].map(word);
    let variable = choice((symbol("("), symbol(","), choice(declares)))
        .then(declaration_start().not())
        .then(name())
        .ignored();
    let skip = choice((literal, variable, any().ignored())).boxed();
    let stop = choice((symbol("}"), after_break(declaration_start()), end())).boxed();
    let items =
        recovering(after_break(outlined(Part::Item, item)), skip, resume.or(line_break()).boxed(), stop);
    let close = symbol("}").recover_with(via_parser(outlined(Part::Unclosed, empty().boxed())));
    // `then_ignore` would only test for the brace, and leave no entry in the outline.
    outlined(Part::Block, symbol("{").ignore_then(items).then(close).map(|(items, ())| items).boxed())
}

/// As [`block`], but the braces may be left out.
fn optional_block<'a, T: 'a>(item: Rule<'a, T>, resume: Rule<'a, ()>) -> Rule<'a, Vec<T>> {
    // A block that has begun is not optional any more.
    block(item, resume).or(symbol("{").not().map(|()| Vec::new())).boxed()
}

pub fn parameters<'a>() -> Rule<'a, Vec<Parameter>> {
    let parameter = name().then_ignore(symbol(":")).then(ocl::type_name());
    in_parentheses(parameter.map(|(name, ty)| Parameter { name, ty }).boxed())
}
