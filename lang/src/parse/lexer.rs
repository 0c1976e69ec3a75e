//! Text to tokens. It never fails: what is not a token of the language is left for the parser to report.

use std::fmt;

use chumsky::prelude::*;

use crate::limits;
use crate::source::{FileId, Span};

/// The words that cannot be names without quotes.
pub const RESERVED: [&str; 18] = [
    "and", "def", "else", "endif", "false", "if", "implies", "in", "let", "not", "null", "or", "post", "pre",
    "self", "then", "true", "xor",
];

/// Each holds its text as written, less any quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    /// A name in double quotes.
    Quoted(&'a str),
    /// A string in single quotes.
    Text(&'a str),
    Number(&'a str),
    Symbol(&'a str),
    /// A quote or comment that is never closed, and what would close it.
    Unclosed(&'a str),
    /// Stands for the rest of a text that has more than [`limits::TOKENS`].
    Excess,
    /// The end of a line that nothing may go on from. Only [`super::recovery`] puts one in.
    Break,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Symbol(text) if text.escape_debug().count() > 2 => write!(out, "`{}`", text.escape_debug()),
            Self::Word(text) | Self::Number(text) | Self::Symbol(text) | Self::Unclosed(text) => {
                write!(out, "`{text}`")
            }
            Self::Quoted(text) => write!(out, "`\"{text}\"`"),
            Self::Text(text) => write!(out, "`'{text}'`"),
            Self::Excess => write!(out, "the rest"),
            Self::Break => write!(out, "the end of the line"),
        }
    }
}

/// Whether the lexer reads all of `text` as one word.
pub fn is_word(text: &str) -> bool {
    !text::ident::<_, extra::Default>().parse(text).has_errors()
}

/// The tokens of `text`, which stands at the start of `file`.
pub fn tokens(text: &str, file: FileId) -> Vec<(Token<'_>, Span)> {
    let in_line = || none_of::<_, &str, extra::Default>("\r\n");
    let comment = choice((
        just("--").or(just("//")).then(in_line().repeated()).ignored(),
        just("/*").then(any().and_is(just("*/").not()).repeated()).then(just("*/")).ignored(),
    ));
    let blank = any().filter(|c: &char| c.is_whitespace()).ignored().or(comment).repeated();

    let quoted = |quote: char| {
        let plain = in_line().filter(move |&c| c != quote);
        just('\\').ignore_then(in_line()).or(plain).repeated().to_slice().padded_by(just(quote))
    };
    let digits = || text::digits(10);
    let exponent = one_of("eE").then(one_of("+-").or_not()).then(digits());
    let number = digits().then(just('.').then(digits()).or_not()).then(exponent.or_not());
    let pair = choice(["->", "::", "..", "<>", "<=", ">=", "==", "!=", "&&", "||", ":="].map(just));

    let token = choice((
        text::ident().map(Token::Word),
        number.to_slice().map(Token::Number),
        quoted('"').map(Token::Quoted),
        quoted('\'').map(Token::Text),
        one_of("\"'").to_slice().then_ignore(in_line().repeated()).map(Token::Unclosed),
        just("/*").then(any().repeated()).to(Token::Unclosed("*/")),
        pair.or(any().to_slice()).map(Token::Symbol),
    ))
    .map_with(move |token, extra| {
        let span: SimpleSpan = extra.span();
        (token, Span { file, start: span.start, end: span.end })
    });
    let all = blank.ignore_then(token.then_ignore(blank).repeated().at_most(limits::TOKENS + 1).collect());
    let mut tokens: Vec<_> = all.lazy().parse(text).into_output().unwrap_or_default();
    tokens.iter_mut().skip(limits::TOKENS).for_each(|(token, _)| *token = Token::Excess);
    tokens
}
