//! Each token with what the layout must know of it: its comments, and the space or break that goes before it.

use std::ops::Range;

use super::{INDENT, WIDTH};
use crate::parse::combinators::{Outline, Part};
use crate::parse::lexer::Token;
use crate::source::Span;

/// The words after which an operand starts. They are reserved, so they are never names.
const CONNECTIVES: [&str; 10] = ["and", "or", "xor", "implies", "not", "if", "then", "else", "let", "in"];

/// The first words of the items whose `:` ends a label, and does not start a type.
const LABELLED: [&str; 6] = ["constraint", "possible", "never", "always", "ltl", "ctl"];

/// The number of ranks that [`Layout::break_before`] gives at one depth of brackets.
const RANKS: usize = 9;

pub struct Comment<'a> {
    pub text: &'a str,
    /// The line ends between it and what comes before.
    pub breaks: usize,
}

/// Whether a line may start with a token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Break {
    /// Only if a comment ends the line before.
    Never,
    /// If the writer put it there.
    Kept,
    /// Also if the line is too long. A lower rank is a better place.
    Wrap(usize),
    /// It starts an item on a line of its own.
    Item,
    /// It closes a block whose items have lines of their own.
    Close,
}

/// The kinds of item that are aligned in columns with their neighbours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Row {
    Attribute,
    Role,
    Transition,
}

pub struct Piece<'a> {
    /// Empty for the last piece, which holds the comments at the end of the file.
    pub text: &'a str,
    pub comments: Vec<Comment<'a>>,
    /// The line ends that the writer put directly before it.
    pub breaks: usize,
    pub may_break: Break,
    /// The spaces before it, if it does not start a line.
    pub spaces: usize,
    /// How many blocks with items on their own lines it is in.
    pub level: usize,
    /// Set if it starts a column of such a row.
    pub column: Option<Row>,
}

impl Piece<'_> {
    pub fn width(&self) -> usize {
        self.text.chars().count()
    }

    pub fn opens(&self) -> bool {
        matches!(self.text, "(" | "[" | "{" | "if")
    }

    pub fn closes(&self) -> bool {
        matches!(self.text, ")" | "]" | "}" | "endif")
    }
}

/// The comments in the text between two tokens, and the line ends after the last.
fn comments(mut gap: &str) -> (Vec<Comment<'_>>, usize) {
    let mut comments = Vec::new();
    loop {
        let rest = gap.trim_start();
        let breaks = gap[..gap.len() - rest.len()].matches('\n').count();
        if rest.is_empty() {
            return (comments, breaks);
        }
        let end = match rest.strip_prefix("/*") {
            Some(inside) => inside.find("*/").map(|end| end + "/**/".len()),
            None => rest.find('\n'),
        };
        let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
        comments.push(Comment { text: text.trim_end(), breaks });
        gap = after;
    }
}

pub fn of<'a>(text: &'a str, tokens: &[(Token<'a>, Span)], outline: &Outline) -> Vec<Piece<'a>> {
    let mut done = 0;
    let places =
        tokens.iter().map(|(_, span)| span.start..span.end).chain(std::iter::once(text.len()..text.len()));
    let piece = |place: Range<usize>| {
        let (comments, breaks) = comments(&text[std::mem::replace(&mut done, place.end)..place.start]);
        Piece {
            text: &text[place],
            comments,
            breaks,
            may_break: Break::Never,
            spaces: 1,
            level: 0,
            column: None,
        }
    };
    let pieces: Vec<_> = places.map(piece).collect();
    let position = |offset| tokens.partition_point(|(_, span)| span.start < offset);
    let mut layout = Layout {
        in_expression: vec![false; pieces.len()],
        items: vec![None; pieces.len()],
        blocks: vec![None; pieces.len()],
        is_formula: false,
        pieces,
    };
    for &(part, span) in outline {
        let (start, end) = (position(span.start), position(span.end));
        match part {
            Part::Expression => layout.in_expression[start..end].fill(true),
            Part::Item => layout.items[start] = Some(end),
            Part::Block => layout.blocks[start] = Some(end),
            Part::Gap | Part::Unclosed => {}
        }
    }
    for item in layout.items_in(0..tokens.len()) {
        layout.is_formula = matches!(layout.pieces[item.start].text, "ltl" | "ctl");
        layout.space(item.clone(), "");
        layout.break_up(item, 0);
    }
    layout.pieces[tokens.len()].may_break = Break::Item;
    layout.pieces
}

struct Layout<'a> {
    pieces: Vec<Piece<'a>>,
    in_expression: Vec<bool>,
    /// By its first token, where each item ends.
    items: Vec<Option<usize>>,
    /// The same for blocks.
    blocks: Vec<Option<usize>>,
    /// Whether the declaration at hand is an `ltl` or `ctl` query.
    is_formula: bool,
}

impl Layout<'_> {
    fn items_in(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let item = |start: usize| Some(start..self.items[start].filter(|_| start < range.end)?);
        std::iter::successors(item(range.start), |last| item(last.end)).collect()
    }

    /// The block that ends the item, braces included.
    fn block_of(&self, item: &Range<usize>) -> Option<Range<usize>> {
        item.clone().find_map(|at| Some(at..self.blocks[at]?))
    }

    /// Sets the spaces and the possible breaks inside an item. `owner` is the first word of its declaration.
    fn space(&mut self, item: Range<usize>, owner: &str) {
        let (first, block) = (self.pieces[item.start].text, self.block_of(&item));
        let head = item.start..block.as_ref().map_or(item.end, |block| block.start);
        let is_clause = matches!(first, "pre" | "post");
        let is_attribute = self.pieces.get(item.start + 1).is_some_and(|second| second.text == ":");
        let has_label = is_clause || owner == "event" || (LABELLED.contains(&first) && !is_attribute);
        let mut depth = 0usize;
        for at in head.start + 1..head.end {
            depth += usize::from(self.pieces[at - 1].opens());
            let is_label =
                |at: usize| self.pieces[at].text == ":" && has_label && depth == 0 && !self.in_expression[at];
            let (ends_label, follows_label) = (is_label(at), is_label(at - 1));
            self.pieces[at].spaces = usize::from(!ends_label && self.needs_space(at));
            self.pieces[at].may_break =
                if follows_label && !is_clause { Break::Wrap(0) } else { self.break_before(at, depth) };
            depth -= usize::from(self.pieces[at].closes());
        }
        let Some(block) = block else { return };
        let items = self.items_in(block.start + 1..block.end - 1);
        self.pieces[block.end - 1].spaces = usize::from(!items.is_empty());
        for (position, inner) in items.into_iter().enumerate() {
            self.pieces[inner.start].spaces = if position == 0 { 1 } else { 2 };
            self.space(inner, first);
        }
    }

    /// Whether the token is a word or a symbol after which an expression goes on with an operand.
    fn wants_operand(&self, at: usize) -> bool {
        let may_end_operand = |at: usize| {
            let text = self.pieces[at].text;
            let is_value = text.starts_with(|c: char| c.is_alphanumeric() || "_'\")]}".contains(c));
            self.in_expression[at] && is_value && !CONNECTIVES.contains(&text)
        };
        !may_end_operand(at) || (matches!(self.pieces[at].text, "div" | "mod") && may_end_operand(at - 1))
    }

    fn is_sign(&self, at: usize) -> bool {
        self.in_expression[at] && matches!(self.pieces[at].text, "-" | "+") && self.wants_operand(at - 1)
    }

    fn needs_space(&self, at: usize) -> bool {
        let (before, text) = (self.pieces[at - 1].text, self.pieces[at].text);
        let is_ocl = self.in_expression[at - 1] && self.in_expression[at];
        match (before, text) {
            // Two minus signs in a row would start a comment.
            ("-", "-") => true,
            (_, ")" | "]" | "," | ";" | "." | ".." | "::" | "@")
            | ("(" | "[" | "." | ".." | "::" | "@", _) => false,
            ("->" | "{", _) | (_, "->" | "}") if is_ocl => false,
            _ if self.is_sign(at - 1) => false,
            (_, "(" | "{") if is_ocl => self.wants_operand(at - 1),
            (_, "(") if !self.in_expression[at] => {
                let is_operator =
                    ["G", "F", "X", "U", "AG", "AF", "AX", "EG", "EF", "EX", ":"].contains(&before);
                (is_operator && self.is_formula) || CONNECTIVES.contains(&before)
            }
            ("A" | "E", "[") => !self.is_formula,
            _ => true,
        }
    }

    /// `depth` is the number of open brackets. A break outside more of them is better, and so is a looser operator.
    fn break_before(&self, at: usize, depth: usize) -> Break {
        let (before, text) = (self.pieces[at - 1].text, self.pieces[at].text);
        let is_ocl = self.in_expression[at];
        let starts_expression = is_ocl && !self.in_expression[at - 1];
        let ends_expression = !is_ocl && self.in_expression[at - 1];
        let rank = match (before, text) {
            ("=", _) if starts_expression => 0,
            (_, "then") if !is_ocl => 1,
            (_, "when" | "where" | "without" | "from") if !is_ocl && before != "on" => 2,
            (_, "->") if !is_ocl => 3,
            (_, "implies" | "then" | "else") if before != "[" => 4,
            ("in", _) if self.in_expression[at - 1] => 4,
            (_, "or" | "xor") => 5,
            (_, "and") => 6,
            ("|" | ",", _) => 7,
            (_, "+" | "-") if is_ocl && !self.is_sign(at) => 8,
            (_, "," | ":" | "(" | "::" | "@") if !is_ocl => return Break::Never,
            ("." | "::" | "@" | "..", _) | (_, "," | ";" | "::" | "@" | "..") => return Break::Never,
            _ if self.is_sign(at - 1) => return Break::Never,
            _ if is_ocl && !starts_expression => {
                let is_tight = self.pieces[at].spaces == 0;
                let is_at_joint = matches!(before, "(" | "{") || matches!(text, "->" | "." | ")" | "}");
                return if is_tight && !is_at_joint { Break::Never } else { Break::Kept };
            }
            ("(" | "{" | "]" | "->" | ":", _) | (_, ")" | "}" | "on" | "=" | "U") => {
                return Break::Kept;
            }
            _ if starts_expression || ends_expression || self.is_formula => return Break::Kept,
            _ => return Break::Never,
        };
        Break::Wrap(rank + RANKS * depth)
    }

    /// Puts the item on a line of its own. Its block stays on that line if the writer had it there and it fits.
    fn break_up(&mut self, item: Range<usize>, level: usize) {
        self.pieces[item.clone()].iter_mut().for_each(|piece| piece.level = level);
        self.pieces[item.start].may_break = Break::Item;
        let Some(block) = self.block_of(&item) else { return };
        let inside = &self.pieces[block.start + 1..block.end];
        let has_comments = inside.iter().any(|piece| !piece.comments.is_empty());
        let is_one_line = inside.len() == 1 || inside.iter().all(|piece| piece.breaks == 0);
        let width: usize =
            self.pieces[item.start + 1..item.end].iter().map(|piece| piece.spaces + piece.width()).sum();
        if !has_comments
            && is_one_line
            && (inside.len() == 1 || level * INDENT + self.pieces[item.start].width() + width <= WIDTH)
        {
            return;
        }
        self.pieces[block.end - 1].may_break = Break::Close;
        let has_members = !matches!(self.pieces[item.start].text, "task" | "event" | "workflow");
        for inner in self.items_in(block.start + 1..block.end - 1) {
            self.break_up(inner.clone(), level + 1);
            if self.pieces[inner.start].text == "pre" {
                // Its condition then lines up with that of a `post`.
                self.pieces[inner.start + 2].spaces = 2;
            } else if has_members {
                self.find_columns(inner);
            }
        }
    }

    fn find_columns(&mut self, item: Range<usize>) {
        let texts: Vec<_> = self.pieces[item.clone()].iter().take(6).map(|piece| piece.text).collect();
        let (row, columns): (_, &[usize]) = match texts[..] {
            [_, ":", ..] => (Row::Attribute, &[1]),
            ["key", _, ":", ..] => (Row::Attribute, &[2]),
            ["role", _, ":", _, "[", ..] => (Row::Role, &[2, 4]),
            ["role", _, ":", _, "::", _] => (Row::Role, &[2, 6]),
            [_, "->", _, "on", ..] => (Row::Transition, &[1, 3]),
            _ => return,
        };
        columns.iter().for_each(|column| self.pieces[item.start + column].column = Some(row));
    }
}
