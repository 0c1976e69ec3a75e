//! What the editor shows beside the text: on hover a name's declaration and the run or proof of each check there, and at
//! the end of a line the count of its verdicts.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR, Path};

use bauml::Entry;
use bauml::report::text::{Page, plain_check};
use bauml::report::{Tally, count};
use bauml_lang::index::Symbol;
use bauml_lang::print;
use gen_lsp_types as lsp;

use super::Server;
use super::analysis::{Analysis, is_bauml};
use super::diagnostics::whose;
use super::verdicts::Known;
use super::workspace::Cursor;

/// A longer declaration is shown by its first line.
const MOST_LINES: usize = 12;
/// A line of a generated file may have thousands of checks.
const MOST_CHECKS: usize = 20;

impl Server {
    /// The checks that stand in this file, in any model that holds it.
    fn checks_in(&self, file: &Path) -> impl Iterator<Item = (Known<'_>, Entry<'_>)> {
        self.verdicts.known().flat_map(move |known| {
            let id = known.model.file_with(file);
            known
                .entries()
                .filter(move |entry| Some(entry.span().file) == id)
                .map(move |entry| (known, entry))
        })
    }

    pub(super) fn hover(&mut self, place: lsp::TextDocumentPositionParams) -> Option<lsp::Hover> {
        let Cursor { model, file, offset } = self.workspace.cursor(&place)?;
        let (text, occurrence) = (&model.files[file].text, model.index.at(file, offset));
        let (mut checks, others): (Vec<_>, Vec<_>) = self
            .checks_in(&model.files[file].identity)
            .partition(|(_, entry)| (entry.span().start..=entry.span().end).contains(&offset));
        if checks.is_empty() {
            let line = text.line_of(offset);
            // A query may go on over several lines.
            let is_on_line = |entry: Entry| {
                let (first, last) = (entry.span().start, entry.steps().last().map_or(0, |step| step.end));
                (text.line_of(first)..=text.line_of(last.max(first))).contains(&line)
            };
            checks.extend(others.into_iter().filter(|&(_, entry)| is_on_line(entry)));
        }
        checks.sort_by_key(|(_, entry)| entry.status());

        let declaration = occurrence
            .map(|occurrence| ("bauml", declaration(&model, &model.index.symbols[occurrence.symbol])));
        let evidence =
            checks.iter().take(MOST_CHECKS).map(|&(known, entry)| ("text", evidence(known, entry)));
        let rest = (checks.len() > MOST_CHECKS)
            .then(|| ("text", format!("and {}", count(checks.len() - MOST_CHECKS, "more check"))));
        let has_markdown = self.client.has_markdown;
        let blocks = declaration.into_iter().chain(evidence).chain(rest);
        let blocks: Vec<_> = blocks
            .map(|(language, text)| if has_markdown { fenced(language, &text) } else { text })
            .collect();
        let kind = if has_markdown { lsp::MarkupKind::Markdown } else { lsp::MarkupKind::PlainText };
        (!blocks.is_empty()).then(|| lsp::Hover {
            contents: lsp::Contents::MarkupContent(lsp::MarkupContent { kind, value: blocks.join("\n\n") }),
            range: occurrence.map(|occurrence| model.range(occurrence.span)),
        })
    }

    pub(super) fn inlay_hints(&mut self, params: lsp::InlayHintParams) -> Option<Vec<lsp::InlayHint>> {
        let (model, file) = self.workspace.model_of(&params.text_document.uri)?;
        let (text, lines) =
            (&model.files[file].text, params.range.start.line as usize..=params.range.end.line as usize);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (known, entry) in self.checks_in(&model.files[file].identity) {
            groups.entry((text.line_of(entry.span().start), whose(known, entry))).or_default().push(entry);
        }
        let hint = |((line, whose), entries): ((usize, String), Vec<Entry>)| lsp::InlayHint {
            position: text.position(text.line(line).end),
            label: lsp::Label::String(format!("{}{whose}", Tally::of(entries.into_iter()))),
            padding_left: Some(true),
            padding_right: None,
            kind: None,
            text_edits: None,
            tooltip: None,
            data: None,
        };
        Some(groups.into_iter().filter(|((line, _), _)| lines.contains(line)).map(hint).collect())
    }
}

fn declaration(model: &Analysis, symbol: &Symbol) -> String {
    let name = print::name(&symbol.name);
    if let Some(ty) = &symbol.ty {
        return format!("{name} : {ty}");
    }
    let file = model.files.get(symbol.whole.file).filter(|file| is_bauml(&file.path));
    let Some((text, written)) =
        file.and_then(|file| Some((&file.text, file.text.body.get(symbol.whole.start..symbol.whole.end)?)))
    else {
        return name;
    };
    let indent = symbol.whole.start - text.line(text.line_of(symbol.whole.start)).start;
    let lines = written
        .lines()
        .map(|line| &line[(line.len() - line.trim_start_matches([' ', '\t']).len()).min(indent)..]);
    match lines.collect::<Vec<_>>() {
        lines if lines.len() > MOST_LINES => format!("{} …", lines[0]),
        lines => lines.join("\n"),
    }
}

/// As `bauml check --show` prints it in the model's folder.
fn evidence(known: Known, entry: Entry) -> String {
    let text = plain_check(&mut Page::new(&known.report.sources), entry);
    let folder = known.model.root.parent().unwrap_or(Path::new("")).display();
    text.replace(&format!("─ {folder}{MAIN_SEPARATOR}"), "─ ").replacen(
        entry.id(),
        &format!("{}{}", entry.id(), whose(known, entry)),
        1,
    )
}

/// The fence is longer than any run of backticks inside, so a model's text stays text.
fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
