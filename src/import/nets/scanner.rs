//! What the two text formats share: words, punctuation and comments, and places known by their names.

use ahash::{AHashMap, AHashSet};
use bauml_lang::source::{Diagnostic, FileId, Span, closest};
use bauml_lang::workflow::{PlaceId, TransitionId};

use super::{Draft, count};

/// Places, transitions and arcs, each of which takes one name.
const MOST_NAMES: usize = 2_000_000;

/// How a format cuts its text into tokens.
pub struct Lexicon {
    /// Each is a token by itself.
    pub punctuation: &'static [u8],
    /// What opens a comment, and what closes it.
    pub comments: &'static [(&'static str, &'static str)],
    pub quotes_names: bool,
    pub keywords_ignore_case: bool,
}

#[derive(Clone, Copy)]
pub struct Token<'t> {
    /// Empty at the end of the file.
    pub text: &'t str,
    pub span: Span,
    is_name: bool,
    is_quoted: bool,
}

pub struct Scanner<'t> {
    text: &'t str,
    lexicon: &'static Lexicon,
    pub next: Token<'t>,
    pub draft: Draft,
    places: AHashMap<&'t str, PlaceId>,
    transitions: AHashSet<&'t str>,
    names: usize,
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t str, file: FileId, lexicon: &'static Lexicon) -> Result<Self, Diagnostic> {
        let next =
            Token { text: "", span: Span { file, start: 0, end: 0 }, is_name: false, is_quoted: false };
        let (draft, places, transitions) = Default::default();
        let mut scanner = Self { text, lexicon, next, draft, places, transitions, names: 0 };
        scanner.advance()?;
        Ok(scanner)
    }

    /// Returns the token that it passes.
    pub fn advance(&mut self) -> Result<Token<'t>, Diagnostic> {
        let Lexicon { punctuation, comments, quotes_names, .. } = *self.lexicon;
        let span = |rest: &str, length| {
            let start = self.text.len() - rest.len();
            Span { start, end: start + length, ..self.next.span }
        };
        let unclosed = |rest, open: &str, close| {
            Diagnostic::new(
                span(rest, open.len()),
                format!("this `{open}` is never closed"),
                format!("add `{close}`"),
            )
        };
        let comment_at = |bytes: &[u8]| {
            comments.iter().find(|(open, _)| {
                open.as_bytes().first() == bytes.first() && bytes.starts_with(open.as_bytes())
            })
        };
        let mut rest = self.text[self.next.span.end..].trim_start();
        while let Some(&(open, close)) = comment_at(rest.as_bytes()) {
            rest = match rest[open.len()..].split_once(close) {
                Some((_, after)) => after.trim_start(),
                None if close == "\n" => "",
                None => return Err(unclosed(rest, open, close)),
            };
        }
        let bytes = rest.as_bytes();
        let token = if let Some(inside) = rest.strip_prefix('"').filter(|_| quotes_names) {
            let (text, _) = inside.split_once('"').ok_or_else(|| unclosed(rest, "\"", "\""))?;
            Token { text, span: span(rest, text.len() + 2), is_name: true, is_quoted: true }
        } else {
            let ends_word = |at: usize| {
                let byte = bytes[at];
                !byte.is_ascii_alphanumeric()
                    && (rest.get(at..).is_some_and(|after| after.starts_with(char::is_whitespace))
                        || punctuation.contains(&byte)
                        || comment_at(&bytes[at..]).is_some())
            };
            let word = (0..bytes.len()).find(|&at| ends_word(at)).unwrap_or(bytes.len());
            let length = word.max(bytes.len().min(1));
            Token { text: &rest[..length], span: span(rest, length), is_name: word > 0, is_quoted: false }
        };
        Ok(std::mem::replace(&mut self.next, token))
    }

    pub fn is_done(&self) -> bool {
        self.next.span.start == self.text.len()
    }

    pub fn sees(&self, word: &str) -> bool {
        let text = self.next.text;
        !self.next.is_quoted
            && (text == word || (self.lexicon.keywords_ignore_case && text.eq_ignore_ascii_case(word)))
    }

    pub fn takes(&mut self, word: &str) -> Result<bool, Diagnostic> {
        if self.sees(word) { self.advance().map(|_| true) } else { Ok(false) }
    }

    pub fn expect(&mut self, word: &str) -> Result<(), Diagnostic> {
        if self.takes(word)? { Ok(()) } else { Err(self.unexpected(&format!("`{word}`"))) }
    }

    pub fn unexpected(&self, wanted: &str) -> Diagnostic {
        let found = if self.is_done() {
            "the end of the file".to_owned()
        } else {
            format!("`{:.40}`", self.next.text)
        };
        Diagnostic {
            span: Some(self.next.span),
            message: format!("expected {wanted}, found {found}"),
            help: None,
        }
    }

    pub fn name(&mut self, of: &str) -> Result<Token<'t>, Diagnostic> {
        self.names += 1;
        if self.names > MOST_NAMES {
            let message = format!("the net has more than {MOST_NAMES} places, transitions and arcs");
            return Err(Diagnostic { span: Some(self.next.span), message, help: None });
        }
        if self.next.is_name { self.advance() } else { Err(self.unexpected(&format!("the name of a {of}"))) }
    }

    pub fn count(&mut self) -> Result<u32, Diagnostic> {
        let token = self.advance()?;
        count(token.text, token.span)
    }

    pub fn new_place(&mut self) -> Result<PlaceId, Diagnostic> {
        let name = self.name("place")?;
        let place = self.draft.place(name.text, "", name.span);
        if self.places.insert(name.text, place).is_some() { Err(repeated("place", name)) } else { Ok(place) }
    }

    pub fn new_transition(&mut self) -> Result<TransitionId, Diagnostic> {
        let name = self.name("transition")?;
        if !self.transitions.insert(name.text) {
            return Err(repeated("transition", name));
        }
        Ok(self.draft.transition(name.text, "", name.span))
    }

    pub fn known_place(&self, name: Token) -> Result<PlaceId, Diagnostic> {
        self.places.get(name.text).copied().ok_or_else(|| {
            let help = closest(name.text, self.places.keys().copied())
                .map(|similar| format!("did you mean `{similar}`?"));
            Diagnostic {
                span: Some(name.span),
                message: format!("the place `{}` is not declared", name.text),
                help,
            }
        })
    }
}

fn repeated(kind: &str, name: Token) -> Diagnostic {
    Diagnostic::new(
        name.span,
        format!("the {kind} `{}` is declared twice", name.text),
        "give each its own name",
    )
}
