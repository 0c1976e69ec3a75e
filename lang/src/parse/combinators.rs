//! Parser combinators over tokens. The readers of other formats that hold OCL use them too.
//!
//! Each is boxed, which keeps the types of the grammar small and its compile time short.

use std::cell::Cell;
use std::rc::Rc;

use chumsky::input::MappedInput;
use chumsky::inspector::TruncateState;
use chumsky::prelude::*;

use super::lexer::{RESERVED, Token};
use super::literal;
use super::mistake::explain;
use crate::limits;
use crate::source::{Diagnostic, FileId, Span};
use crate::syntax::Name;

pub type Tokens<'a> = MappedInput<'a, Token<'a>, Span, &'a [(Token<'a>, Span)]>;
pub type Mistake<'a> = Rich<'a, Token<'a>, Span, Diagnostic>;
/// The state collects the outline, and the context counts how deeply the parser is nested.
pub type Extra<'a> = extra::Full<Mistake<'a>, TruncateState<(Part, Span)>, usize>;
pub type Rule<'a, T> = Boxed<'a, 'a, Tokens<'a>, T, Extra<'a>>;

/// What a stretch of text is, as far as its layout depends on that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Part {
    /// A declaration, or one of the items in its braces.
    #[default]
    Item,
    /// A pair of braces around items.
    Block,
    /// An OCL expression that is no part of another.
    Expression,
    /// What was skipped after a mistake.
    Gap,
    /// Stands for the missing closing brace of the block that comes next in the outline.
    Unclosed,
}

/// The parts of a text, each after those inside it.
pub type Outline = Vec<(Part, Span)>;

impl chumsky::span::Span for Span {
    type Context = FileId;
    type Offset = usize;

    fn new(file: FileId, range: std::ops::Range<usize>) -> Self {
        Self { file, start: range.start.min(range.end), end: range.end }
    }

    fn context(&self) -> FileId {
        self.file
    }

    fn start(&self) -> usize {
        self.start
    }

    fn end(&self) -> usize {
        self.end
    }
}

/// Parses all of `tokens`. An error at their end is placed after the last one, or at `origin` if
/// there is none.
pub fn run<'a, T>(
    rule: Rule<'a, T>,
    tokens: &'a [(Token<'a>, Span)],
    origin: Span,
) -> (Option<T>, Vec<Diagnostic>) {
    let (output, errors, _) = run_with_outline(rule, tokens, origin);
    (output, errors)
}

pub fn run_with_outline<'a, T>(
    rule: Rule<'a, T>,
    tokens: &'a [(Token<'a>, Span)],
    origin: Span,
) -> (Option<T>, Vec<Diagnostic>, Outline) {
    if let Some((Token::Excess, span)) = tokens.last() {
        let message = format!("the text has more than {} words and symbols", limits::TOKENS);
        return (None, vec![Diagnostic::new(*span, message, "split it into several files")], Vec::new());
    }
    let last = tokens.last().map_or(origin, |(_, span)| *span);
    let (input, mut outline) =
        (tokens.split_token_span(Span { start: last.end, ..last }), TruncateState::default());
    let (output, mistakes) = rule.parse_with_state(input, &mut outline).into_output_errors();
    let mut errors: Vec<_> = mistakes.iter().map(explain).collect();
    errors.sort_by_key(|error| error.span);
    errors.dedup_by_key(|error| error.span);
    (output, errors, outline.0)
}

/// The rule, with an entry in the outline for what it matches.
pub fn outlined<'a, T: 'a>(part: Part, rule: Rule<'a, T>) -> Rule<'a, T> {
    rule.map_with(move |output, extra| {
        let span = extra.span();
        extra.state().push((part, span));
        output
    })
    .boxed()
}

pub fn mistake<'a>(span: Span, message: impl Into<String>, help: impl Into<String>) -> Mistake<'a> {
    Rich::custom(span, Diagnostic::new(span, message, help))
}

pub fn word<'a>(text: &'static str) -> Rule<'a, ()> {
    just(Token::Word(text)).ignored().boxed()
}

/// Any one of the words, with the value that it stands for.
pub fn word_for<'a, T: Clone + 'a>(table: &[(&'static str, T)]) -> Rule<'a, T> {
    choice(table.iter().map(|(text, value)| word(text).to(value.clone())).collect::<Vec<_>>()).boxed()
}

pub fn symbol<'a>(text: &'static str) -> Rule<'a, ()> {
    just(Token::Symbol(text)).ignored().boxed()
}

/// Whether the rule is there.
pub fn flag<'a>(rule: Rule<'a, ()>) -> Rule<'a, bool> {
    rule.or_not().map(|found| found.is_some()).boxed()
}

pub fn name<'a>() -> Rule<'a, Name> {
    select! { Token::Word(text) = extra if !RESERVED.contains(&text) => Name::new(text, extra.span()) }
        .or(quoted())
        .labelled("a name")
        .boxed()
}

/// The name of a type. A state's may have its artifact's in front, as in `Refund::Canceled`.
pub fn qualified_name<'a>() -> Rule<'a, Name> {
    let separator = symbol("::").labelled(super::mistake::OPERATOR);
    name()
        .then(separator.ignore_then(name()).or_not())
        .map(|(first, second)| second.map_or_else(|| first.clone(), |second| first.qualifying(&second)))
        .boxed()
}

pub fn quoted<'a>() -> Rule<'a, Name> {
    select! {
        Token::Quoted(text) = extra => Name { text: literal::quoted_name(text), quoted: true, span: extra.span() }
    }
    .labelled("a text in double quotes")
    .boxed()
}

/// `1`, `0..1`, `1..*` or `*`. No upper bound is `*`.
pub fn bounds<'a>() -> Rule<'a, (u64, Option<u64>)> {
    let bound =
        select! { Token::Number(text) => text }.labelled("a number").validate(|text, extra, emitter| {
            text.parse().unwrap_or_else(|_| {
                let help = "a bound is a whole number below 2^64, or `*`";
                emitter.emit(mistake(extra.span(), format!("`{text}` cannot be a multiplicity"), help));
                1
            })
        });
    let upper = symbol("..").ignore_then(bound.map(Some).or(symbol("*").to(None)));
    let range = bound.then(upper.or_not()).map(|(lower, upper)| (lower, upper.unwrap_or(Some(lower))));
    symbol("*").to((0, None)).or(range).boxed()
}

/// One or more, with commas between.
pub fn list<'a, T: 'a>(item: Rule<'a, T>) -> Rule<'a, Vec<T>> {
    item.separated_by(symbol(",")).at_least(1).collect().boxed()
}

/// `(a, b)` or `()`.
pub fn in_parentheses<'a, T: 'a>(item: Rule<'a, T>) -> Rule<'a, Vec<T>> {
    between("(", item.separated_by(symbol(",")).collect().boxed(), ")")
}

pub fn between<'a, T: 'a>(open: &'static str, inside: Rule<'a, T>, close: &'static str) -> Rule<'a, T> {
    inside.delimited_by(symbol(open), symbol(close)).boxed()
}

/// Nothing, where the rule is not there.
pub fn or_empty<'a, T: 'a>(rule: Rule<'a, Vec<T>>) -> Rule<'a, Vec<T>> {
    rule.or_not().map(Option::unwrap_or_default).boxed()
}

/// A recursive use of `rule`, which fails beyond [`limits::NESTING`].
pub fn nested<'a, T: 'a>(rule: Rule<'a, T>) -> Rule<'a, T> {
    let room = any::<_, Extra<'a>>().or_not().rewind().try_map_with(|_, extra| {
        if *extra.ctx() < limits::NESTING {
            return Ok(());
        }
        let message = format!("this is nested more than {} levels deep", limits::NESTING);
        Err(mistake(extra.span(), message, "move a part of it into a `def`"))
    });
    room.ignore_then(map_ctx::<_, _, _, Extra<'a>, Extra<'a>, _>(|depth| depth + 1, rule)).boxed()
}

/// Any number of items. After a mistake in one, it skips to where `resume` matches and goes on.
/// It ends where `stop` matches. `skip` is what it passes over at a time.
pub fn recovering<'a, T: 'a>(
    item: Rule<'a, T>,
    skip: Rule<'a, ()>,
    resume: Rule<'a, ()>,
    stop: Rule<'a, ()>,
) -> Rule<'a, Vec<T>> {
    let step = stop.clone().not().ignore_then(skip);
    // After each recovery the parser may read far ahead before it fails again, so recoveries are limited.
    let mistakes = Rc::new(Cell::new(0));
    let counted = mistakes.clone();
    let resume = resume.filter(move |()| mistakes.get() < limits::ERRORS);
    let rest = resume.not().ignore_then(step.clone()).repeated();
    let recovery = outlined(Part::Gap, step.then(rest).boxed()).map(move |_| {
        counted.update(|count| count + 1);
        None
    });
    stop.not()
        .ignore_then(item.map(Some).recover_with(via_parser(recovery)))
        .repeated()
        .collect()
        .map(|items: Vec<_>| items.into_iter().flatten().collect())
        .boxed()
}
