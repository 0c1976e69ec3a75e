//! Puts a syntax error into words, with the likely fix.

use chumsky::error::{RichPattern, RichReason};

use super::combinators::Mistake;
use super::lexer::{RESERVED, Token};
use crate::source::{Diagnostic, closest};

/// The label of what may always continue an expression, and so is not worth listing.
pub const OPERATOR: &str = "an operator";

/// The help where the mistake alone suggests no fix. In a `.bauml` file, [`super::advice`] replaces it.
pub const NO_ADVICE: &str = "write what is expected here, or check that the text before it is complete";

const MOST_LISTED: usize = 6;

pub fn explain(mistake: &Mistake<'_>) -> Diagnostic {
    if let RichReason::Custom(diagnostic) = mistake.reason() {
        return diagnostic.clone();
    }
    let span = *mistake.span();
    let found = mistake.found().copied();
    if let Some(Token::Unclosed(closer)) = found {
        return match closer {
            "*/" => Diagnostic::new(span, "this comment is never closed", "end it with `*/`"),
            _ => Diagnostic::new(
                span,
                "this quote is never closed",
                format!("add {closer} before the end of the line"),
            ),
        };
    }

    let mut tokens = Vec::new();
    let mut expected = Vec::new();
    for pattern in mistake.expected() {
        match pattern {
            RichPattern::Token(token) => tokens.push(**token),
            RichPattern::Label(label) if label != OPERATOR => expected.push(label.to_string()),
            _ => {}
        }
    }
    // What closes or continues a construct says more than the words that could start another.
    let crowded = expected.len() + tokens.len() > MOST_LISTED;
    let listed = tokens.iter().filter(|token| !crowded || matches!(token, Token::Symbol(_)));
    let wants_name = expected.iter().any(|label| label == "a name");
    expected.extend(listed.map(Token::to_string));
    expected.dedup();
    if expected.is_empty() && crowded {
        expected.push("a declaration".into());
    }

    let found_text = found.map_or("the end of the text".into(), |token| token.to_string());
    let message = match expected.split_last() {
        None => format!("did not expect {found_text}"),
        Some((only, [])) => format!("expected {only}, found {found_text}"),
        Some((last, others)) => format!("expected {} or {last}, found {found_text}", others.join(", ")),
    };
    Diagnostic::new(span, message, advice(found, &tokens, wants_name))
}

fn advice(found: Option<Token<'_>>, expected: &[Token<'_>], wants_name: bool) -> String {
    let words =
        expected.iter().filter_map(|token| if let Token::Word(word) = token { Some(*word) } else { None });
    let closer = [Token::Symbol(")"), Token::Symbol("]"), Token::Word("endif"), Token::Symbol("}")]
        .into_iter()
        .find(|closer| expected.contains(closer));
    match found {
        Some(Token::Word(word)) if let Some(meant) = closest(word, words) => {
            format!("did you mean `{meant}`?")
        }
        Some(Token::Word(word)) if wants_name && RESERVED.contains(&word) => {
            format!("`{word}` is reserved; as a name it needs double quotes: `\"{word}\"`")
        }
        Some(Token::Symbol(";")) => "leave out the semicolon".into(),
        Some(Token::Symbol("!")) => "negation is written `not`".into(),
        Some(Token::Symbol(":=")) => "write `=`".into(),
        Some(Token::Symbol("#")) => "a comment starts with `--`".into(),
        Some(Token::Symbol("“" | "”" | "‘" | "’")) => {
            "use straight quotes: 'a string', \"a name\"".into()
        }
        Some(Token::Symbol("@")) => "`@pre` goes straight after the name of a property".into(),
        Some(Token::Text(text)) if wants_name => format!("a name goes in double quotes: `\"{text}\"`"),
        _ if expected == [Token::Word("else")] => {
            "an `if` always has an `else`; for one branch use `implies`".into()
        }
        _ if let Some(closer) = closer => format!("a closing {closer} may be missing before this"),
        _ => NO_ADVICE.into(),
    }
}
