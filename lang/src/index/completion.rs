//! What could be written at the cursor, in text that need not parse yet.
//!
//! A made-up name takes the place of the word at the cursor, and the model is checked. If the checker comes across that
//! name in an expression, it knows the scope and the types there. If the parser skipped it, the brackets that are open at
//! the cursor are closed for a second try. Outside expressions, the words before the cursor say what kind of name is wanted.

use std::ops::Range;

use super::{CURSOR, Index, Kind, Offer, Symbol, SymbolId};
use crate::parse::lexer::{self, Token};
use crate::parse::{self, KEYWORDS};
use crate::source::{FileId, Span};

const DECLARATIONS: [&str; 3] = ["model", "constraint", "def"];
const MEMBERS: [&str; 3] = ["key", "def", "constraint"];
const CONTROLS: [&str; 4] = ["decision", "merge", "fork", "join"];
const TYPES: [&str; 10] =
    ["Boolean", "Integer", "Real", "String", "Date", "Set", "Bag", "Sequence", "OrderedSet", "Tuple"];
const FORMULAS: [&str; 22] = [
    "fired", "enabled", "finished", "stopped", "written", "read", "faulty", "not", "and", "or", "implies",
    "true", "G", "F", "X", "U", "AG", "AF", "AX", "EG", "EF", "EX",
];
/// The words that go on with what stands before them on the line.
const CONTINUATIONS: [&str; 20] = [
    "and",
    "or",
    "xor",
    "implies",
    "div",
    "mod",
    "then",
    "else",
    "endif",
    "in",
    "on",
    "when",
    "where",
    "without",
    "from",
    "extends",
    "reads",
    "writes",
    "calls",
    "injecting",
];
const CLASSES: [Kind; 3] = [Kind::Class, Kind::Artifact, Kind::State];

#[derive(Debug, Default)]
pub struct Completion {
    /// The bytes of the word at the cursor, which an offer replaces.
    pub word: Range<usize>,
    /// The likelier kinds come first.
    pub offers: Vec<Offer>,
}

/// `index_with` loads the model with another text for this file, and gives its index and the file's id in that.
pub fn complete(
    text: &str,
    cursor: usize,
    index_with: impl Fn(&str) -> Option<(Index, FileId)>,
) -> Completion {
    let Some(word) = word_at(text, text.floor_char_boundary(cursor)) else { return Completion::default() };
    let (before, after) = (&text[..word.start], &text[word.end..]);
    let tokens = lexer::tokens(before, 0);
    let tokens: Vec<_> = tokens.iter().map(|(token, _)| *token).collect();
    let declaration = &tokens[start_of_declaration(&tokens)..];
    let closers = closers(declaration);
    let mut tried = index_with(&format!("{before}{CURSOR}{after}"));
    if !closers.is_empty() && tried.as_ref().is_some_and(|(index, _)| index.offers.is_none()) {
        tried = index_with(&format!("{before}{CURSOR}{closers} {after}"));
    }
    let Some((mut index, file)) = tried else { return Completion::default() };
    let starts_line = before.rsplit(['\n', '\r']).next().is_none_or(|line| line.trim().is_empty());
    let place =
        Place { tokens: declaration, starts_line, span: Span { file, start: word.start, end: word.start } };
    let mut offers = match index.offers.take() {
        Some(mut offers) => {
            // A step of a query is an expression, unless it starts with `on`.
            if place.may_start_step() {
                offers.extend(words(&["on", "next"]));
            }
            offers
        }
        None => place.offers(&index),
    };
    offers.retain(|offer| !offer.text.contains(CURSOR));
    // Of two with one name, the first hides the other.
    let mut seen = ahash::AHashSet::new();
    offers.retain(|offer| seen.insert(offer.text.clone()));
    offers.sort_by(|a, b| (a.kind, &a.text).cmp(&(b.kind, &b.text)));
    Completion { word, offers }
}

/// The name that the cursor is in or after, which may be empty. `None` in a comment, a string or a number.
fn word_at(text: &str, cursor: usize) -> Option<Range<usize>> {
    let marked = format!("{}{CURSOR}{}", &text[..cursor], &text[cursor..]);
    let tokens = lexer::tokens(&marked, 0);
    let at = tokens.iter().position(|(_, span)| span.start <= cursor && cursor < span.end)?;
    let (token, span) = tokens[at];
    let follows_number =
        matches!(tokens[..at].last(), Some((Token::Number(_), last)) if last.end == span.start);
    match token {
        Token::Word(_) | Token::Quoted(_) if !follows_number => Some(span.start..span.end - CURSOR.len()),
        Token::Unclosed("\"") => Some(span.start..cursor),
        _ => None,
    }
}

fn start_of_declaration(tokens: &[Token]) -> usize {
    let (mut start, mut depth) = (0, 0usize);
    for (at, token) in tokens.iter().enumerate() {
        let is_named = matches!(tokens.get(at + 1), None | Some(Token::Word(_) | Token::Quoted(_)));
        let is_property = matches!(tokens[..at].last(), Some(Token::Symbol("." | "->" | "::")));
        match *token {
            Token::Symbol("{") => depth += 1,
            Token::Symbol("}") => depth = depth.saturating_sub(1),
            Token::Word(word) if is_named && !is_property && KEYWORDS.contains(&word) => {
                (start, depth) = (at, 0)
            }
            Token::Word(word) if is_named && depth == 0 && DECLARATIONS.contains(&word) => start = at,
            _ => {}
        }
    }
    start
}

/// The text that closes the brackets, `if`s and `let`s which are open after the tokens. The parser gets over an open block.
fn closers(tokens: &[Token]) -> String {
    let mut open = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_literal =
            || matches!(tokens[..at].last(), Some(Token::Word(word)) if TYPES[5..].contains(word));
        let (closed, opened) = match *token {
            Token::Symbol("(") => (None, Some(")")),
            // A guard needs a node after it.
            Token::Symbol("[") => (None, Some("] success")),
            Token::Symbol("{") if is_literal() => (None, Some("}")),
            Token::Word("if") => (None, Some(" then null else null endif")),
            Token::Word("let") => (None, Some(" in null")),
            Token::Word("then") => (Some(" then null else null endif"), Some(" else null endif")),
            Token::Word("else") => (Some(" else null endif"), Some(" endif")),
            Token::Word("endif") => (Some(" endif"), None),
            Token::Word("in") => (Some(" in null"), None),
            Token::Symbol("]") => (Some("] success"), None),
            Token::Symbol(closer @ (")" | "}")) => (Some(closer), None),
            _ => continue,
        };
        if closed.is_none() || open.pop_if(|last| Some(*last) == closed).is_some() {
            open.extend(opened);
        }
    }
    // The condition of `always possible … from` is followed by the steps.
    let last = tokens.iter().rfind(|token| matches!(token, Token::Word("from") | Token::Symbol(":")));
    open.into_iter().rev().chain((last == Some(&Token::Word("from"))).then_some(": true")).collect()
}

fn words(words: &[&str]) -> Vec<Offer> {
    words.iter().map(|word| Offer::word(word, Kind::Keyword)).collect()
}

/// A cursor that is in no expression which the checker could type.
struct Place<'a> {
    /// From the start of the declaration up to the cursor.
    tokens: &'a [Token<'a>],
    starts_line: bool,
    span: Span,
}

impl Place<'_> {
    fn keyword(&self) -> &str {
        if let Some(Token::Word(word)) = self.tokens.first() { word } else { "" }
    }

    fn may_start_step(&self) -> bool {
        ["possible", "never"].contains(&self.keyword())
            && matches!(self.tokens.last(), Some(Token::Symbol(":") | Token::Word("then" | "next")))
    }

    fn depth(&self, open: &'static str, close: &'static str) -> usize {
        let count = |symbol| self.tokens.iter().filter(|token| **token == Token::Symbol(symbol)).count();
        count(open).saturating_sub(count(close))
    }

    /// The word before a list of names or patterns that ends at the cursor, and the tokens before that word.
    fn before_list(&self) -> &[Token<'_>] {
        let mut tokens = self.tokens;
        while let [item @ .., Token::Symbol(",")] = tokens {
            tokens = item;
            for (open, close) in [("[", "]"), ("(", ")")] {
                if tokens.last() == Some(&Token::Symbol(close)) {
                    tokens = &tokens
                        [..tokens.iter().rposition(|token| *token == Token::Symbol(open)).unwrap_or(0)];
                }
            }
            tokens = &tokens[..tokens.len().saturating_sub(1)];
        }
        tokens
    }

    fn offers(&self, index: &Index) -> Vec<Offer> {
        use Token::{Symbol as Sign, Word};
        let symbols = |test: &dyn Fn(&Symbol) -> bool| -> Vec<Offer> {
            let fitting = index.symbols.iter().filter(|symbol| test(symbol));
            fitting.map(|symbol| Offer::new(&symbol.name, symbol.kind, String::new())).collect()
        };
        let of_kind = |kinds: &[Kind]| symbols(&|symbol| kinds.contains(&symbol.kind));
        let parts = |parent: Option<SymbolId>, kinds: &[Kind]| {
            symbols(&|symbol| parent.is_some() && symbol.parent == parent && kinds.contains(&symbol.kind))
        };
        let named = |token: &Token, kinds: &[Kind]| {
            let name = parse::name_of(*token)?;
            index.symbols.iter().position(|symbol| kinds.contains(&symbol.kind) && symbol.name == name)
        };
        let own =
            index.symbols.iter().position(|symbol| symbol.parent.is_none() && symbol.whole.covers(self.span));
        let is_formula = ["ltl", "ctl"].contains(&self.keyword());
        let subject = self.tokens.get(3).and_then(|name| named(name, &[Kind::Workflow]));
        let in_block = self.depth("{", "}") > 0;
        let is_query = ["possible", "never", "always"].contains(&self.keyword());
        let workflow_variables =
            || symbols(&|symbol| symbol.kind == Kind::Variable && symbol.parent.is_some());

        match (self.before_list(), if in_block { self.keyword() } else { "" }) {
            ([.., owner, Sign("::")], _) => {
                parts(named(owner, &[Kind::Enum, Kind::Artifact]), &[Kind::Literal, Kind::State])
            }
            ([.., owner, Sign(".")], _) if named(owner, &CLASSES).is_some() => {
                vec![Offer::word("allInstances", Kind::Operation)]
            }
            ([.., Sign(".")], _) => Vec::new(),
            ([.., Sign("@")], _) => words(&["pre"]),
            ([.., Word("on" | "without")], _) => {
                let wait = index.symbols.iter().any(|symbol| symbol.kind == Kind::Clock).then_some("Wait");
                let built_in: Vec<_> = wait.into_iter().chain(is_query.then_some("any")).collect();
                [of_kind(&[Kind::Event]), words(&built_in)].concat()
            }
            ([.., Word("extends")], _) => of_kind(&[Kind::Class, Kind::State]),
            ([.., Word("calls")], _) => of_kind(&[Kind::Workflow]),
            ([.., Word("reads" | "writes")], "workflow") => workflow_variables(),
            ([Word("expect")], _) => words(&["reachable", "unreachable"]),
            ([Word("always")], _) => words(&["possible"]),
            ([Word("given" | "abstract" | "overlapping")], _) => words(&["class", "association", "abstract"]),
            ([Word("association")], _) => words(&["class"]),
            // The writer is choosing a new name.
            ([_] | [.., Word("state" | "role" | "key" | "def" | "constraint" | "let" | "var")], _) => {
                Vec::new()
            }
            ([_, _, Word("in")], _) if is_formula => of_kind(&[Kind::Workflow]),
            ([.., Word("injecting")], _) => parts(subject, &[Kind::Node, Kind::Variable]),
            ([.., Word("fired" | "enabled"), Sign("(")], _) if is_formula => parts(subject, &[Kind::Node]),
            ([.., Word("written" | "read" | "faulty"), Sign("(")], _) if is_formula => workflow_variables(),
            ([.., Sign(_)] | [.., Word("not" | "and" | "or" | "implies")], _)
                if is_formula && !self.starts_line =>
            {
                words(&FORMULAS)
            }
            ([.., Sign("[")], "artifact") => words(&["success", "fail"]),
            ([.., Sign("[")], "workflow") => [workflow_variables(), words(&["else"])].concat(),
            ([.., Word("pre" | "post"), Sign(":")], "workflow") => workflow_variables(),
            _ if self.keyword() == "workflow" && self.depth("[", "]") + self.depth("{", "}") > 1 => {
                [workflow_variables(), of_kind(&[Kind::Literal]), words(&["pre", "post"])].concat()
            }
            ([.., Sign("[")], _) => words(if is_query { &["success", "fail"] } else { &["else"] }),
            ([.., Sign("->")], "artifact") => [parts(own, &[Kind::State]), words(&["final"])].concat(),
            ([.., Sign("->" | "]" | "=" | ":")], "event") if self.depth("(", ")") == 0 => {
                [parts(own, &[Kind::Node]), of_kind(&[Kind::Task]), words(&["success", "fail"])].concat()
            }
            ([.., Sign("->" | "]")], "workflow") => {
                [parts(own, &[Kind::Node]), words(&["stop", "end"])].concat()
            }
            ([.., Sign("->")], _) => Vec::new(),
            ([.., Word("role"), _, Sign(":")], _) => of_kind(&CLASSES),
            ([.., Sign(":")], _) if self.tokens.last() == Some(&Sign(":")) => {
                [of_kind(&CLASSES), of_kind(&[Kind::Enum]), words(&TYPES)].concat()
            }
            ([.., Word(kind), Sign("(")], _) if TYPES.contains(kind) || kind.starts_with("ocl") => {
                [of_kind(&CLASSES), of_kind(&[Kind::Enum]), words(&TYPES)].concat()
            }
            _ if self.depth("(", ")") > 0 && matches!(self.tokens.last(), Some(Sign("(" | ","))) => {
                Vec::new()
            }
            (_, block) => {
                let starts = match block {
                    "" => [words(KEYWORDS), words(&DECLARATIONS)].concat(),
                    "artifact" => {
                        [parts(own, &[Kind::State]), words(&["state", "end", "initial"]), words(&MEMBERS)]
                            .concat()
                    }
                    "association" => [words(&["role"]), words(&MEMBERS)].concat(),
                    "task" => words(&["pre", "post"]),
                    "event" => {
                        [parts(own, &[Kind::Node]), words(&["pre", "post", "start"]), words(&CONTROLS)]
                            .concat()
                    }
                    "workflow" => {
                        [parts(own, &[Kind::Node]), words(&["action", "start", "var"]), words(&CONTROLS)]
                            .concat()
                    }
                    "enum" => return Vec::new(),
                    _ => words(&MEMBERS),
                };
                let may_go_on = !matches!(self.tokens.last(), None | Some(Sign("{" | "}")));
                let formulas = if is_formula { words(&FORMULAS) } else { Vec::new() };
                [starts, formulas, if may_go_on { words(&CONTINUATIONS) } else { Vec::new() }].concat()
            }
        }
    }
}
