//! The tokens of a condition.

use super::Language;

/// A longer condition is opaque.
const MOST_TOKENS: usize = 100_000;
const PAIRS: [&str; 13] = ["===", "!==", "==", "!=", "<=", ">=", "&&", "||", "..", "**", "?.", "//", "=>"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name or a word of the language.
    Word(&'a str),
    /// A name that cannot be a word of the language: XPath's `$name`, or one in FEEL's backticks.
    Name(&'a str),
    Number(&'a str),
    /// Without its quotes, and with its escapes as they are.
    Text(&'a str),
    Symbol(&'a str),
}

/// The length of the start of `text` whose characters pass the test.
fn span(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|next| !test(next)).unwrap_or(text.len())
}

fn number(text: &str) -> usize {
    let digits = |from: usize| from + span(&text[from..], |next| next.is_ascii_digit());
    let further = |end: usize, marks: &[&str]| {
        let starts = marks.iter().filter(|mark| text[end..].starts_with(**mark)).map(|mark| end + mark.len());
        starts.filter(|&start| digits(start) > start).map(digits).next().unwrap_or(end)
    };
    further(further(digits(0), &["."]), &["e", "E", "e-", "E-", "e+", "E+"])
}

/// The length of what stands before the closing quote. `None` if there is none.
fn quoted(rest: &str, quote: char, has_escapes: bool) -> Option<usize> {
    let mut is_escaped = false;
    rest.find(|next| {
        let closes = next == quote && !is_escaped;
        is_escaped = has_escapes && next == '\\' && !is_escaped;
        closes
    })
}

/// `None` if a quote or a comment is left open, or the text is too long.
pub fn tokens(mut text: &str, language: Language) -> Option<Vec<Token<'_>>> {
    let is_in_name = |next: char| match (next, language) {
        ('-' | '.' | ':' | '@', Language::XPath) | (':', Language::Prom) => true,
        _ => next.is_alphanumeric() || matches!(next, '_' | '$'),
    };
    let mut tokens = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let rest = &text[first.len_utf8()..];
        let (token, length) = match (first, language) {
            ('/', Language::Feel) if rest.starts_with('/') => (None, span(text, |next| next != '\n')),
            ('/', Language::Feel | Language::Script) if rest.starts_with('*') => {
                (None, rest[1..].find("*/")? + 4)
            }
            ('"' | '\'' | '`', _) if (first, language) != ('\'', Language::Prom) => {
                let inner = &rest[..quoted(rest, first, language != Language::XPath)?];
                (Some(if first == '`' { Token::Name(inner) } else { Token::Text(inner) }), inner.len() + 2)
            }
            ('$', Language::XPath) => {
                (Some(Token::Name(&rest[..span(rest, is_in_name)])), 1 + span(rest, is_in_name))
            }
            _ if number(text) > 0 && (first.is_ascii_digit() || first == '.') => {
                (Some(Token::Number(&text[..number(text)])), number(text))
            }
            _ if is_in_name(first) && !matches!(first, '-' | '.' | ':') => {
                (Some(Token::Word(&text[..span(text, is_in_name)])), span(text, is_in_name))
            }
            _ => {
                let length = PAIRS
                    .iter()
                    .find(|pair| text.starts_with(**pair))
                    .map_or(first.len_utf8(), |pair| pair.len());
                (Some(Token::Symbol(&text[..length])), length)
            }
        };
        tokens.extend(token);
        text = text.get(length..).filter(|_| tokens.len() <= MOST_TOKENS)?;
    }
    Some(tokens)
}

/// The tokens as one text, which is the same however they were spaced or quoted.
pub fn spelling(tokens: &[Token]) -> String {
    let (mut text, mut after_word) = (String::new(), false);
    for token in tokens {
        let is_word = !matches!(token, Token::Symbol(_));
        if std::mem::replace(&mut after_word, is_word) && is_word {
            text.push(' ');
        }
        match token {
            Token::Text(inner) => text.extend(["\"", inner, "\""]),
            Token::Word(own) | Token::Name(own) | Token::Number(own) | Token::Symbol(own) => text += own,
        }
    }
    text
}
