//! Turns the help of a diagnostic into an edit, where it names one that needs no choice of the writer's.
//!
//! The help is the only statement of a fix, so the edit is always what the command line advises. `PHRASES` says what each
//! wording asks for, and a test applies each of them.

use std::ops::Range;

use crate::parse::lexer::{self, Token};
use crate::print;
use crate::source::{Diagnostic, Span};

/// Edits to the file that the diagnostic is in.
#[derive(Debug)]
pub struct Fix {
    pub title: String,
    /// Each is some bytes, and the text to put in their place.
    pub edits: Vec<(Range<usize>, String)>,
}

/// What to do with the code that the help quotes last.
#[derive(Clone, Copy)]
enum Action {
    Rename,
    Replace,
    /// Replaces a property's name. The code starts with the dot that is already there.
    Cast,
    Append,
    Remove,
    /// Puts this text in place of the symbol before the span.
    Access(&'static str),
    SingleQuotes,
    CloseQuote,
    Close,
    ReadOld,
    RemoveAtPre,
    AddToBlock,
    AddToFile,
    AssociationClass,
}

/// How the help starts, or else what it holds.
const PHRASES: &[(&str, Action)] = &[
    ("did you mean `", Action::Rename),
    ("write `", Action::Replace),
    ("negation is written `", Action::Replace),
    ("a comment starts with `", Action::Replace),
    ("a name goes in double quotes: `", Action::Replace),
    (" as a name it needs double quotes: `", Action::Replace),
    ("for the instances of the class, write `", Action::Replace),
    ("only the left side of `=` is written: `", Action::Replace),
    ("to remove the link, write `", Action::Replace),
    ("to delete it, write `", Action::Replace),
    ("to make it leave the class, write `", Action::Replace),
    ("it belongs to `", Action::Cast),
    ("add `.oclAsType(", Action::Append),
    ("add `->as", Action::Append),
    ("to test that there is an object, write `", Action::Append),
    ("read the old value: put `", Action::Append),
    ("leave out the semicolon", Action::Remove),
    ("operations on a collection follow an arrow", Action::Access("->")),
    ("it follows a dot", Action::Access(".")),
    ("double quotes make a name", Action::SingleQuotes),
    (" before the end of the line", Action::CloseQuote),
    ("a closing `", Action::Close),
    ("read the old value with `", Action::ReadOld),
    ("remove it: there is only one state here", Action::RemoveAtPre),
    ("declare it: `", Action::AddToBlock),
    ("if its token is meant to end there, add `", Action::AddToBlock),
    ("for the current time, declare `", Action::AddToFile),
    ("declare it as an `association class`", Action::AssociationClass),
];

/// `text` is that of the file which the diagnostic is in.
pub fn fix(diagnostic: &Diagnostic, text: &str) -> Option<Fix> {
    let (Span { start, end, .. }, help) = (diagnostic.span?, diagnostic.help.as_deref()?);
    let fits =
        |phrase: &str| if phrase.starts_with(' ') { help.contains(phrase) } else { help.starts_with(phrase) };
    let &(_, action) = PHRASES.iter().find(|(phrase, _)| fits(phrase))?;
    let (written, code) = (text.get(start..end)?, help.rsplit('`').nth(1).unwrap_or_default());
    let tokens = lexer::tokens(text, 0);
    let at = |offset| tokens.partition_point(|(_, span)| span.start < offset);
    let (before, inside) = (&tokens[..at(start)], &tokens[at(start)..at(end)]);
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let insert =
        |offset: usize, new: String| Some((format!("Add `{}`", new.trim()), vec![(offset..offset, new)]));
    let replace = |range: Range<usize>, new: String| {
        let title = match new.trim() {
            "" => format!("Remove `{}`", &text[range.clone()]),
            new => format!("Change to `{new}`"),
        };
        Some((title, vec![(range, new)]))
    };
    let (title, edits) = match action {
        Action::Rename => replace(start..end, meant(written, code)),
        // A help that starts so and goes on, or has a call in it, gives only an example.
        Action::Replace
            if help.starts_with("write `") && (help != format!("write `{code}`") || code.contains('(')) =>
        {
            None
        }
        Action::Replace if lexer::is_word(code) => {
            let space = |neighbour: Option<char>| {
                if neighbour.is_some_and(|c| !c.is_whitespace() && c != '(') { " " } else { "" }
            };
            let [left, right] = [text[..start].chars().next_back(), text[end..].chars().next()].map(space);
            replace(
                start..end,
                format!("{left}{code}{}", if text[end..].starts_with('(') { " " } else { right }),
            )
        }
        Action::Replace => replace(start..end, code.into()),
        Action::Cast => replace(start..end, code.strip_prefix('.')?.into()),
        Action::Append => insert(end, code.into()),
        Action::Remove => replace(start..end, String::new()),
        Action::Access(access) => match before.last()? {
            (Token::Symbol("." | "->"), span) => replace(span.start..end, format!("{access}{written}")),
            _ => None,
        },
        Action::SingleQuotes => {
            replace(start..end, print::string(&crate::parse::name_of(inside.first()?.0)?))
        }
        Action::CloseQuote => insert(start + written.trim_end().len(), written.get(..1)?.into()),
        Action::Close => insert(
            before.last()?.1.end,
            if matches!(code, ")" | "]") { code.into() } else { format!(" {code}") },
        ),
        Action::ReadOld => {
            let name = code.strip_suffix("@pre")?;
            let value = &inside[inside.iter().position(|(token, _)| *token == Token::Symbol("="))?..];
            let is_new = |&(_, span): &(Token, Span)| !text[span.end..].trim_start().starts_with('@');
            let reads = value
                .iter()
                .filter(|(token, _)| crate::parse::name_of(*token).is_some_and(|read| read == name));
            let edits =
                reads.filter(|read| is_new(read)).map(|(_, span)| (span.end..span.end, "@pre".to_owned()));
            Some((format!("Change to `{code}`"), edits.collect()))
        }
        Action::RemoveAtPre => {
            let mark = inside.windows(2).rfind(|pair| pair[0].0 == Token::Symbol("@"))?;
            replace(mark[0].1.start..mark[1].1.end, String::new())
        }
        Action::AddToBlock => {
            let brace = opening_brace(before)?;
            let (open, first) = (tokens[brace].1.end, tokens.get(brace + 1)?.1.start);
            match text[open..first].rsplit_once('\n') {
                Some((_, indent)) if indent.trim().is_empty() => {
                    insert(first, format!("{code}{newline}{indent}"))
                }
                _ => insert(first, format!("{code}  ")),
            }
        }
        Action::AddToFile => insert(text.len(), format!("{newline}{code}{newline}")),
        Action::AssociationClass => insert(start, "class ".into()),
    }?;
    (!edits.is_empty()).then_some(Fix { title, edits })
}

/// How to write the suggestion, which is a name, a state with its artifact, or the name with a source before it.
fn meant(written: &str, code: &str) -> String {
    if written.starts_with('"') && !code.ends_with(&format!(".{}", written.trim_matches('"'))) {
        return format!("\"{}\"", super::Form::InId.spell(code));
    }
    match code.split_once('.') {
        Some((source, _)) if lexer::is_word(source) => format!("{source}.{written}"),
        _ if code.split("::").all(lexer::is_word) => code.into(),
        _ => print::name(code),
    }
}

/// The position of the last brace that is still open after the tokens.
fn opening_brace(tokens: &[(Token, Span)]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().rposition(|(token, _)| {
        depth += i32::from(*token == Token::Symbol("}")) - i32::from(*token == Token::Symbol("{"));
        depth < 0
    })
}
