//! The features that write text: completion, formatting, and the suggested fixes as code actions.

use std::collections::HashMap;

use bauml_lang::index::{self, Completion, Kind, Offer};
use gen_lsp_types::{self as lsp, CompletionItemKind as Icon};

use super::analysis::{Analysis, is_bauml};
use super::documents::Document;
use super::text::Text;
use super::workspace::Cursor;
use super::{Server, diagnostics};

impl Server {
    fn bauml_document(&self, uri: &lsp::Uri) -> Option<&Document> {
        self.workspace.documents.get(uri).filter(|document| is_bauml(&document.path))
    }

    pub(super) fn completion(&mut self, params: lsp::CompletionParams) -> Option<Vec<lsp::CompletionItem>> {
        let place = &params.text_document_position_params;
        let Document { uri, path, text, .. } = self.bauml_document(&place.text_document.uri)?;
        let Cursor { model, file, offset } = self.workspace.cursor(place)?;
        // An editor asks after each `>` and `:`, but only `->` and `::` call for a list.
        let is_triggered = params.context.is_some_and(|context| context.trigger_character.is_some());
        if is_triggered && ![".", "->", "::"].iter().any(|access| text.body[..offset].ends_with(access)) {
            return Some(Vec::new());
        }
        let index_with = |changed: &str| {
            let mut documents = self.workspace.documents.clone();
            documents.put(uri.clone(), path.clone(), 0, Text::new(changed));
            let changed = Analysis::of(&model.root, &documents);
            let file = changed.file_with(&model.files[file].identity)?;
            Some((changed.index, file))
        };
        let Completion { word, offers } = index::complete(&text.body, offset, index_with);
        // What follows the cursor may be another word, unless it is inside the same quotes.
        let is_quoted = text.body[word.clone()].starts_with('"');
        let replaced = word.start..if is_quoted { word.end } else { offset };
        let item = |(rank, Offer { text: new, kind, detail })| lsp::CompletionItem {
            kind: Some(icon(kind)),
            detail: Some(detail).filter(|detail| !detail.is_empty()),
            sort_text: Some(format!("{rank:06}")),
            filter_text: Some(format!(
                "{}{}",
                if is_quoted { "\"" } else { "" },
                new.trim_start_matches('"')
            )),
            text_edit: Some(lsp::CompletionItemTextEdit::TextEdit(text.edit(replaced.clone(), new.clone()))),
            label: new,
            ..Default::default()
        };
        Some(offers.into_iter().enumerate().map(item).collect())
    }

    /// A text with a syntax error is left as it is.
    pub(super) fn formatting(&mut self, params: lsp::DocumentFormattingParams) -> Option<Vec<lsp::TextEdit>> {
        let text = &self.bauml_document(&params.text_document.uri)?.text;
        let formatted = bauml_lang::format(&text.body).ok()?;
        Some(Vec::from_iter((formatted != text.body).then(|| text.edit(0..text.body.len(), formatted))))
    }

    pub(super) fn code_actions(&mut self, params: lsp::CodeActionParams) -> Option<Vec<lsp::CodeAction>> {
        let Document { uri, text, .. } = self.bauml_document(&params.text_document.uri)?;
        if params.context.only.is_some_and(|kinds| {
            !kinds
                .iter()
                .any(|kind| matches!(kind, lsp::CodeActionKind::QuickFix | lsp::CodeActionKind::Empty))
        }) {
            return Some(Vec::new());
        }
        let (mut actions, lines) = (Vec::new(), params.range.start.line..=params.range.end.line);
        for model in self.workspace.models() {
            for (problem, severity) in diagnostics::with_severity(model) {
                let (span, mark) = diagnostics::problem(model, problem, severity);
                let is_here = model.files.get(span.file).is_some_and(|file| file.uri == *uri)
                    && mark.range.start.line <= *lines.end()
                    && *lines.start() <= mark.range.end.line;
                let Some(fix) = is_here.then(|| index::fix(problem, &text.body)).flatten() else { continue };
                let edits = fix.edits.into_iter().map(|(bytes, new)| text.edit(bytes, new)).collect();
                let action = lsp::CodeAction {
                    title: fix.title,
                    kind: Some(lsp::CodeActionKind::QuickFix),
                    diagnostics: Some(vec![mark]),
                    is_preferred: Some(true),
                    edit: Some(lsp::WorkspaceEdit {
                        changes: Some(HashMap::from([(uri.clone(), edits)])),
                        ..Default::default()
                    }),
                    ..Default::default()
                };
                if !actions.contains(&action) {
                    actions.push(action);
                }
            }
        }
        // Of several on the line, that under the cursor comes first.
        let is_at_cursor = |mark: &lsp::Diagnostic| {
            mark.range.start <= params.range.end && params.range.start <= mark.range.end
        };
        actions.sort_by_key(|action| !action.diagnostics.iter().flatten().any(is_at_cursor));
        Some(actions)
    }
}

fn icon(kind: Kind) -> Icon {
    match kind {
        Kind::Variable | Kind::Clock => Icon::Variable,
        Kind::Attribute => Icon::Field,
        Kind::Role => Icon::Property,
        Kind::Def | Kind::Operation => Icon::Method,
        Kind::Constant => Icon::Constant,
        Kind::Literal => Icon::EnumMember,
        Kind::Node | Kind::Constraint | Kind::Query => Icon::Reference,
        Kind::State => Icon::Struct,
        Kind::Class | Kind::Artifact => Icon::Class,
        Kind::Association => Icon::Interface,
        Kind::Enum => Icon::Enum,
        Kind::Task => Icon::Function,
        Kind::Event => Icon::Event,
        Kind::Workflow => Icon::Module,
        Kind::Keyword => Icon::Keyword,
    }
}
