//! Keeps a syntax error local, so that the rest of the file can still be checked.
//!
//! Line breaks carry no meaning, so an unfinished `total >` takes the first word of the next line for its operand and
//! breaks that line too. A file with errors is therefore parsed again, with a [`Token::Break`] before each line that reads
//! well by itself. What is still skipped then is a *gap*, and [`Damage`] tells the checker what the gaps may hide.

use std::collections::BTreeSet;

use super::combinators::{Outline, Part};
use super::lexer::{self, Token};
use super::{KEYWORDS, literal, read_once};
use crate::model::lower_first;
use crate::source::{Diagnostic, FileId, Span};
use crate::syntax::{Damage, Declaration, File};

type Tokens<'a> = [(Token<'a>, Span)];

/// The words that start a member when a name follows.
const MEMBERS: [&str; 6] = ["constraint", "def", "state", "role", "key", "action"];

const OPERATORS: [&str; 7] = ["and", "or", "xor", "implies", "div", "mod", "U"];

/// Takes the first reading of a file that has errors.
pub fn recover(text: &str, tokens: &Tokens, id: FileId, first: (File, Outline)) -> (File, Outline) {
    let source = Source { text, tokens };
    let sure = source.declarations_in_gaps(&first.1);
    let mut tried = source.swallowed_lines(&first);
    let (first_errors, mut reading) = (first.0.errors.clone(), first);
    if !(sure.is_empty() && tried.is_empty()) {
        reading = read_once(&source.with_breaks(&(&sure | &tried)), id);
        let (before, starts) = (tried.len(), starts_of(&reading.1, Part::Item));
        let broken: BTreeSet<_> = reading.0.errors.iter().filter_map(|error| source.line_of(error)).collect();
        tried.retain(|at| starts.contains(&tokens[*at].1.start) && !broken.contains(at));
        if tried.len() < before {
            reading = read_once(&source.with_breaks(&(&sure | &tried)), id);
        }
    }
    let (file, outline) = &mut reading;
    if !outline.is_empty() {
        let mut damage = source.damage(outline);
        drop_follow_on_errors(&mut file.errors, outline, &damage.unsure);
        source.doubt_incomplete_workflows(&mut damage, &file.declarations);
        file.damage = Some(damage);
    }
    // Line breaks carry no meaning, so a file that reads well only with them is still refused.
    if file.errors.is_empty() {
        file.errors = first_errors;
    }
    reading
}

fn parts(outline: &Outline, wanted: Part) -> impl Iterator<Item = Span> {
    outline.iter().filter(move |(part, _)| *part == wanted).map(|(_, span)| *span)
}

fn unclosed_blocks(outline: &Outline) -> impl Iterator<Item = Span> {
    outline.windows(2).filter(|pair| pair[0].0 == Part::Unclosed).map(|pair| pair[1].1)
}

fn starts_of(outline: &Outline, part: Part) -> BTreeSet<usize> {
    parts(outline, part).map(|span| span.start).collect()
}

/// Leaves one error for each stretch of unsure text. Also drops what is said of a block as a whole once a part of it was
/// skipped, since the gap may hold its closing brace, or the word that made a member a role.
fn drop_follow_on_errors(errors: &mut Vec<Diagnostic>, outline: &Outline, unsure: &[Span]) {
    let gaps = starts_of(outline, Part::Gap);
    let start = |error: &Diagnostic| error.span.map_or(0, |span| span.start);
    let unclosed: BTreeSet<_> = unclosed_blocks(outline).map(|block| block.end).collect();
    // A declaration follows its block in the outline.
    for pair in outline.windows(2) {
        let [(Part::Block, block), (Part::Item, item)] = *pair else { continue };
        if gaps.range(block.start..block.end).next().is_none() {
            continue;
        }
        errors.retain(|error| !(item.start..block.start).contains(&start(error)));
        // The gap's own error comes first, though it may be at the same place.
        let first = errors.partition_point(|error| start(error) < block.start);
        let is_about_brace =
            |error: &Diagnostic| start(error) >= block.end && error.message.starts_with("expected `}`,");
        let brace = errors.iter().position(is_about_brace).filter(|_| unclosed.contains(&block.end));
        if let Some(brace) =
            brace.filter(|&at| at > first || errors.get(at + 1).map(start) == Some(start(&errors[at])))
        {
            errors.remove(brace);
        }
    }

    let mut stretches = unsure.to_vec();
    stretches.sort();
    stretches.dedup_by(|next, last| (next.start < last.end).then(|| *last = last.to(*next)).is_some());
    for stretch in stretches {
        let Some(&gap) = gaps.range(stretch.start..stretch.end).next() else { continue };
        let mut is_first = true;
        errors.retain(|error| !(gap..stretch.end).contains(&start(error)) || std::mem::take(&mut is_first));
    }
}

struct Source<'a> {
    text: &'a str,
    tokens: &'a Tokens<'a>,
}

impl<'a> Source<'a> {
    /// The position of the first token that starts at the offset or later.
    fn at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|(_, span)| span.start < offset)
    }

    fn within(&self, span: Span) -> &'a Tokens<'a> {
        let first = self.at(span.start);
        &self.tokens[first..self.at(span.end).max(first)]
    }

    fn token(&self, at: usize) -> Option<Token<'a>> {
        self.tokens.get(at).map(|(token, _)| *token)
    }

    fn starts_line(&self, at: usize) -> bool {
        let between = at.checked_sub(1).zip(self.tokens.get(at));
        between.is_none_or(|(last, (_, span))| self.text[self.tokens[last].1.end..span.start].contains('\n'))
    }

    /// The first token on the line of an error, unless the error is at the end of a line.
    fn line_of(&self, error: &Diagnostic) -> Option<usize> {
        let span = error.span.filter(|span| span.start < span.end)?;
        (0..=self.at(span.start)).rev().find(|&at| self.starts_line(at))
    }

    fn starts_declaration(&self, at: usize) -> bool {
        matches!(self.token(at), Some(Token::Word(word)) if KEYWORDS.contains(&word))
            && matches!(self.token(at + 1), Some(Token::Word(_) | Token::Quoted(_)))
    }

    fn starts_with_keyword(&self, at: usize) -> bool {
        match (self.token(at), self.token(at + 1)) {
            (Some(Token::Word("pre" | "post")), Some(Token::Symbol(":"))) => true,
            (Some(Token::Word(word)), Some(Token::Word(_) | Token::Quoted(_))) => {
                MEMBERS.contains(&word) || KEYWORDS.contains(&word)
            }
            _ => false,
        }
    }

    /// The lines with an error whose first word was read as a part of the line before.
    fn swallowed_lines(&self, (file, outline): &(File, Outline)) -> BTreeSet<usize> {
        let starts = &starts_of(outline, Part::Item) | &starts_of(outline, Part::Gap);
        let after_gap: BTreeSet<_> = parts(outline, Part::Gap).map(|gap| self.at(gap.end)).collect();
        let line = |error: &Diagnostic| {
            let first = self.line_of(error).filter(|&first| first > 0)?;
            let (token, span) = self.tokens.get(first)?;
            let is_swallowed = span.start < error.span?.start
                && (!starts.contains(&span.start) || after_gap.contains(&first));
            (is_swallowed && matches!(token, Token::Word(_) | Token::Quoted(_))).then_some(first)
        };
        file.errors.iter().filter_map(line).collect()
    }

    /// The skipped `constraint`s and `def`s that are no members, since no brace closes after them.
    fn declarations_in_gaps(&self, outline: &Outline) -> BTreeSet<usize> {
        let gaps: Vec<_> =
            parts(outline, Part::Gap).map(|gap| self.at(gap.start)..self.at(gap.end)).collect();
        let (mut found, mut depth) = (BTreeSet::new(), 0usize);
        for at in (1..self.tokens.len()).rev() {
            match (self.tokens[at].0, self.token(at + 1)) {
                (Token::Symbol("}"), _) => depth += 1,
                (Token::Symbol("{"), _) => depth = depth.saturating_sub(1),
                _ if self.starts_declaration(at) => depth = 0,
                (Token::Word("constraint" | "def"), Some(Token::Word(_) | Token::Quoted(_))) => {
                    let gap = gaps.get(gaps.partition_point(|gap| gap.end <= at));
                    found.extend((depth == 0 && gap.is_some_and(|gap| gap.start < at)).then_some(at));
                }
                _ => {}
            }
        }
        found
    }

    fn with_breaks(&self, before: &BTreeSet<usize>) -> Vec<(Token<'a>, Span)> {
        let mut tokens: Vec<(Token, Span)> = Vec::new();
        for (at, &token) in self.tokens.iter().enumerate() {
            let last = tokens.last().filter(|_| before.contains(&at)).map(|&(_, last)| last);
            tokens.extend(
                last.map(|last| (Token::Break, Span { start: last.end, ..last })).into_iter().chain([token]),
            );
        }
        tokens
    }

    fn damage(&self, outline: &Outline) -> Damage {
        let mut damage = Damage::default();
        let items: Vec<_> = parts(outline, Part::Item).collect();
        let mut top_level = Vec::<Span>::new();
        for &item in &items {
            top_level.truncate(top_level.partition_point(|inner| inner.start < item.start));
            top_level.push(item);
        }
        let around =
            |offset| top_level.iter().find(|item| item.start < offset && offset <= item.end).copied();

        for gap in parts(outline, Part::Gap) {
            let (first, next) = (self.at(gap.start), self.at(gap.end));
            let mut unsure = gap;
            if let Some(start) = self.start_of_cut_item(gap, outline, &top_level) {
                unsure.start = start;
            }
            if !self.starts_line(next) {
                // The gap may hold a keyword that changes what the next words declare, as in `association class`.
                self.tokens[next..]
                    .iter()
                    .take(2)
                    .filter(|_| next - first == 1)
                    .for_each(|&(token, _)| lose_name(&mut damage, token));
                unsure.end = self.end_of_false_item(first, next, &items).unwrap_or(gap.end);
            }
            self.lose_names(&mut damage, unsure);
            damage.unsure.push(unsure);
            damage.incomplete.extend(around(unsure.start + 1).into_iter().chain(around(gap.end)));
        }
        // A block that is not closed has taken the next `def`s and constraints for members.
        for whole in unclosed_blocks(outline).filter_map(|block| around(block.end)) {
            let mut tokens = self.within(whole).iter();
            let taken = tokens.find(|(token, _)| matches!(token, Token::Word("def")));
            taken.into_iter().for_each(|(_, def)| self.lose_names(&mut damage, def.to(whole)));
            damage.incomplete.push(whole);
            // Its last member may be as unfinished as the block is.
            let last = items.iter().rfind(|item| item.end == whole.end && item.start > whole.start);
            damage.unsure.extend(last);
        }
        damage
    }

    /// Each part of a workflow bears on what its other names mean.
    fn doubt_incomplete_workflows(&self, damage: &mut Damage, declarations: &[Declaration]) {
        for declaration in declarations {
            if let Declaration::Workflow(workflow) = declaration
                && let Some(&whole) = damage.incomplete.iter().find(|whole| whole.covers(workflow.name.span))
            {
                self.lose_names(damage, whole);
                damage.unsure.push(whole);
            }
        }
    }

    /// Where the text starts that reads well, but that the gap was meant to go on with.
    fn start_of_cut_item(&self, gap: Span, outline: &Outline, top_level: &[Span]) -> Option<usize> {
        let first = self.at(gap.start);
        let end = self.tokens.get(first.checked_sub(1)?)?.1.end;
        let is_closed = parts(outline, Part::Block).any(|block| block.end == end);
        let count =
            |brace| self.within(gap).iter().filter(|(token, _)| *token == Token::Symbol(brace)).count();
        // A brace too many: the block before it has ended too early, and its later members stand outside.
        if count("}") > count("{") {
            let earlier = top_level.iter().rev().skip_while(|item| item.end > end);
            return { earlier }
                .find(|item| self.starts_declaration(self.at(item.start)))
                .map(|item| item.start);
        }
        let starts_anew =
            self.starts_with_keyword(first) || self.token(first + 1) == Some(Token::Symbol(":"));
        let goes_on = match self.token(first)? {
            Token::Word(word) if OPERATORS.contains(&word) => true,
            Token::Symbol(_) => true,
            Token::Word(_) | Token::Quoted(_) if starts_anew => false,
            // Without its opening brace, a class ends at its name and its members are the gap.
            _ => !self.starts_line(first) || count("{") > 0,
        };
        let cut = parts(outline, Part::Item).filter(|item| item.end == end).last();
        cut.filter(|_| goes_on && !is_closed).map(|item| item.start)
    }

    /// In the middle of a line, the parser may have taken the rest of the broken item for a new one. The signs are a gap of
    /// one word, which is a misspelt keyword, or a symbol after the item.
    fn end_of_false_item(&self, first: usize, next: usize, items: &[Span]) -> Option<usize> {
        let end = items.iter().find(|item| item.start == self.tokens[next].1.start)?.end;
        let goes_on = matches!(self.token(self.at(end)), Some(Token::Symbol(symbol)) if symbol != "}");
        let is_misspelt = next - first == 1 && matches!(self.token(first), Some(Token::Word(_)));
        (!self.starts_with_keyword(next) && (is_misspelt || goes_on)).then_some(end)
    }

    fn lose_names(&self, damage: &mut Damage, span: Span) {
        for &(token, span) in self.within(span) {
            match token {
                Token::Unclosed(_) => {
                    let inside = self.text[span.start..span.end].trim_start_matches(['/', '*', '"', '\'']);
                    damage.hides_any_name |= self.text[span.start..].starts_with('"') && inside.contains('.');
                    lexer::tokens(inside, span.file)
                        .into_iter()
                        .for_each(|(token, _)| lose_name(damage, token));
                }
                _ => lose_name(damage, token),
            }
        }
    }
}

fn lose_name(damage: &mut Damage, token: Token) {
    let name = match token {
        Token::Word(word) => word.into(),
        Token::Quoted(text) | Token::Text(text) => literal::quoted_name(text),
        _ => return,
    };
    // A broken import may have been meant to bring in anything.
    damage.hides_any_name |= name == "import" || name.ends_with(".bauml");
    damage.names.extend([lower_first(&name), name]);
}
