//! Better advice for a syntax error in a `.bauml` file, from the words around it.
//!
//! The parser knows only which tokens could have come next. The words before the error often show what the writer
//! meant, since a word of another language is first read as a name and the error comes just after it.

use super::lexer::Token;
use super::mistake::NO_ADVICE;
use crate::foreign_words::{self, FINAL_STATE, INITIAL_STATE, TEMPORAL_LOGIC};
use crate::source::{Diagnostic, Span, closest};

/// How each declaration is written, by its first word.
const FORMS: &[(&str, &str)] = &[
    ("import", "an import is written `import \"file.bauml\"`"),
    ("enum", "an enum is written `enum Colour { red, green }`"),
    (
        "class",
        "a class is written `class Name extends Parent { attribute : Type  constraint name: condition }`",
    ),
    (
        "artifact",
        "an artifact holds attributes (`total : Integer`), states (`state Open`) and transitions (`Open -> Paid on Pay when condition`)",
    ),
    (
        "association",
        "an association is written `association Name { role owner : Person [1]  role cars : Car [*] }`",
    ),
    ("const", "a constant is written `const grace : Integer = 60`"),
    ("clock", "a clock is written `clock today : Date`"),
    ("def", "a `def` is written `def name(n : Integer) : Integer = expression`"),
    ("constraint", "a constraint is written `constraint name: condition`"),
    ("initially", "`initially` is followed by one condition"),
    ("task", "a task is written `task name(o : Order) { pre: condition  post: condition }`"),
    (
        "event",
        "an event is written `event Name(o : Order) { pre: condition  post: condition }`, or with an activity such as `start -> task(o) -> success` between the braces",
    ),
    ("possible", "the query is written `possible name(o : Order): on Pay(o) where condition then condition`"),
    ("never", "the query is written `never name(o : Order): on Pay(o) where condition then condition`"),
    (
        "always",
        "the query is written `always name(o : Order): condition`; for a sequence of steps, use `never`",
    ),
    ("expect", "it is written `expect unreachable \"live:Lost\"`"),
    (
        "workflow",
        "a workflow is written `workflow Name { decision d  start -> act -> d  d -> [label] stop }`",
    ),
    ("ltl", TEMPORAL_LOGIC),
    ("ctl", TEMPORAL_LOGIC),
];

const ALWAYS_POSSIBLE: &str = "the query is written `always possible name(o : Order) from condition: steps`";

const DECLARATIONS: &str = "a declaration starts with a word such as `class`, `artifact`, `association`, `event`, `always` or `never`";

type Tokens<'a> = [(Token<'a>, Span)];

pub fn improved(mut errors: Vec<Diagnostic>, tokens: &Tokens) -> Vec<Diagnostic> {
    // The other errors come from rules that know exactly what is wrong.
    let is_unexpected = |error: &&mut Diagnostic| {
        error.message.starts_with("expected ") || error.message.starts_with("did not expect ")
    };
    for error in errors.iter_mut().filter(is_unexpected).take(crate::limits::ERRORS) {
        let Some(span) = error.span else { continue };
        let at = tokens.partition_point(|(_, place)| place.start < span.start);
        if let Some(foreign) = foreign_phrase(tokens, at) {
            *error = foreign;
        } else if error.help.as_deref() == Some(NO_ADVICE) {
            error.help = Some(form(tokens, at));
        }
    }
    errors
}

fn word<'a>(tokens: &Tokens<'a>, at: Option<usize>) -> Option<&'a str> {
    if let (Token::Word(word), _) = tokens.get(at?)? { Some(word) } else { None }
}

/// The error for a phrase of another language that ends at the unexpected token, or just before it.
fn foreign_phrase(tokens: &Tokens, at: usize) -> Option<Diagnostic> {
    let (previous, found) = (word(tokens, at.checked_sub(1)), word(tokens, Some(at)));
    if let (Some(kind), Some("state")) = (previous, found) {
        let advice = match kind {
            "final" | "terminal" | "accepting" => Some(FINAL_STATE),
            "initial" | "start" => Some(INITIAL_STATE),
            _ => None,
        };
        if let Some(advice) = advice {
            let span = tokens[at - 1].1.to(tokens[at].1);
            return Some(Diagnostic::new(
                span,
                format!("there is no `{kind} state` in this language"),
                advice,
            ));
        }
    }
    // In an event, `requires: x` reads as a label and a task, so the error comes later still.
    let is_label = |&at: &usize| tokens[at + 1].0 == Token::Symbol(":");
    let label = match enclosing(tokens, at) {
        Some(("ltl" | "ctl", _)) => return None,
        Some(("event", _)) => (at.saturating_sub(3)..at.saturating_sub(1)).find(is_label),
        _ => None,
    };
    [Some(at), at.checked_sub(1), label].into_iter().flatten().find_map(|at| {
        let word = word(tokens, Some(at)).filter(|_| !is_used_as_name(tokens, at))?;
        let advice = foreign_words::advice(word)?;
        Some(Diagnostic::new(tokens[at].1, format!("there is no `{word}` in this language"), advice))
    })
}

/// Whether the word stands where only a name of the user's can.
fn is_used_as_name(tokens: &Tokens, at: usize) -> bool {
    let is_declared = |word| {
        FORMS.iter().any(|(first, _)| *first == word) || ["state", "role", "key", "on"].contains(&word)
    };
    let by_previous = match at.checked_sub(1).map(|previous| tokens[previous].0) {
        Some(Token::Symbol(symbol)) => ![":", "{", "}", ")", "]"].contains(&symbol),
        Some(Token::Word(word)) => is_declared(word) && !["always", "never"].contains(&word),
        _ => false,
    };
    by_previous || matches!(tokens.get(at + 1), Some((Token::Symbol("." | "," | "->" | "=" | "|"), _)))
}

/// The first word and the form of the declaration that is being written at this token, unless braces have ended it.
fn enclosing(tokens: &Tokens, at: usize) -> Option<(&'static str, &'static str)> {
    let (mut current, mut depth) = (None, 0usize);
    for (position, (token, _)) in tokens[..at].iter().enumerate() {
        match *token {
            Token::Symbol("{") => depth += 1,
            Token::Symbol("}") => depth = depth.saturating_sub(1),
            Token::Word("possible") if position > 0 && tokens[position - 1].0 == Token::Word("always") => {
                current = Some(("always", ALWAYS_POSSIBLE));
            }
            Token::Word(word) if depth == 0 => {
                let form = FORMS.iter().copied().find(|(first, _)| *first == word);
                current = form.filter(|_| !is_used_as_name(tokens, position)).or(current);
            }
            _ => {}
        }
    }
    current.filter(|_| depth > 0 || tokens[at - 1].0 != Token::Symbol("}"))
}

fn form(tokens: &Tokens, at: usize) -> String {
    let meant = word(tokens, Some(at)).and_then(|word| closest(word, FORMS.iter().map(|(first, _)| *first)));
    match (meant, enclosing(tokens, at)) {
        (Some(meant), _) => format!("did you mean `{meant}`?"),
        (None, Some((_, form))) => form.into(),
        (None, None) => DECLARATIONS.into(),
    }
}
