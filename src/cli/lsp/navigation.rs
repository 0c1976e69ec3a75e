//! Go to definition, references and the outline.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use bauml_lang::index::{Kind, Occurrence, Symbol, SymbolId};
use bauml_lang::print;
use bauml_lang::source::Span;
use gen_lsp_types::{self as lsp, SymbolKind};
use serde_json::{Value, json};

use super::Server;
use super::analysis::Analysis;
use super::workspace::Cursor;

/// A symbol by where it is declared, which is the same in each model that holds it.
pub struct Declared {
    file: PathBuf,
    start: usize,
    pub name: String,
}

impl Declared {
    pub fn of(model: &Analysis, symbol: SymbolId) -> Option<Self> {
        let Symbol { name, span, .. } = &model.index.symbols[symbol];
        Some(Self {
            file: model.files.get(span.file)?.identity.clone(),
            start: span.start,
            name: name.clone(),
        })
    }

    /// The first mention of a workflow's variable declares it, and in another model that may be a different one. So the
    /// symbol is the one that is named at the place.
    pub fn symbol_in(&self, model: &Analysis) -> Option<SymbolId> {
        let file = model.file_with(&self.file)?;
        let there = model
            .index
            .occurrences
            .iter()
            .filter(|one| (one.span.file, one.span.start) == (file, self.start));
        there.map(|one| one.symbol).find(|&symbol| model.index.symbols[symbol].name == self.name)
    }

    pub fn occurrences(&self, model: &Analysis) -> Vec<Occurrence> {
        self.symbol_in(model).into_iter().flat_map(|symbol| model.index.occurrences_of(symbol)).collect()
    }
}

impl Server {
    /// The model, and all the others in the workspace that hold the symbol.
    pub(super) fn models_with(&mut self, declared: &Declared, model: &Rc<Analysis>) -> Vec<Rc<Analysis>> {
        let workspace = &mut self.workspace;
        workspace.importers.expire();
        workspace.importers.update(&workspace.documents);
        let mut models = vec![model.clone()];
        workspace.add_models_with(&declared.file, &mut models);
        models
    }

    pub(super) fn definition(&mut self, place: lsp::TextDocumentPositionParams) -> Option<lsp::Location> {
        let Cursor { model, file, offset } = self.workspace.cursor(&place)?;
        let import = model
            .index
            .imports
            .iter()
            .find(|(path, _)| path.covers(Span { file, start: offset, end: offset }));
        model.location(match import {
            Some(&(_, file)) => Span { file, ..Span::default() },
            None => model.index.symbols[model.index.at(file, offset)?.symbol].span,
        })
    }

    pub(super) fn references(&mut self, params: lsp::ReferenceParams) -> Option<Vec<lsp::Location>> {
        let Cursor { model, file, offset } = self.workspace.cursor(&params.text_document_position_params)?;
        let declared = Declared::of(&model, model.index.at(file, offset)?.symbol)?;
        let mut found = BTreeMap::new();
        for model in self.models_with(&declared, &model) {
            for Occurrence { span, .. } in declared.occurrences(&model) {
                found.insert(
                    (model.files.get(span.file)?.identity.clone(), span.start),
                    model.location(span)?,
                );
            }
        }
        if !params.context.include_declaration {
            found.remove(&(declared.file, declared.start));
        }
        Some(found.into_values().collect())
    }

    pub(super) fn highlights(
        &mut self,
        place: lsp::TextDocumentPositionParams,
    ) -> Option<Vec<lsp::DocumentHighlight>> {
        let Cursor { model, file, offset } = self.workspace.cursor(&place)?;
        let here = model
            .index
            .occurrences_of(model.index.at(file, offset)?.symbol)
            .filter(|one| one.span.file == file);
        Some(here.map(|one| lsp::DocumentHighlight { range: model.range(one.span), kind: None }).collect())
    }

    pub(super) fn outline(&mut self, params: lsp::DocumentSymbolParams) -> Option<Vec<Value>> {
        let (model, file) = self.workspace.model_of(&params.text_document.uri)?;
        let symbols = &model.index.symbols;
        // Parameters and the variables of expressions are too small a part to list.
        let is_listed = |symbol: &Symbol| {
            symbol.span.file == file && (symbol.kind != Kind::Variable || symbol.parent.is_some())
        };
        let mut listed: Vec<_> = (0..symbols.len()).filter(|&id| is_listed(&symbols[id])).collect();
        listed.sort_by_key(|&id| symbols[id].span);
        if self.client.has_nested_outline {
            let mut parts = BTreeMap::<_, Vec<_>>::new();
            listed.into_iter().for_each(|id| parts.entry(symbols[id].parent).or_default().push(id));
            return Some(tree(&model, &parts, None));
        }
        let flat = |symbol: &Symbol| {
            let mut entry = json!({ "name": label(symbol), "kind": icon(symbol.kind), "location": model.location(symbol.whole) });
            symbol
                .parent
                .into_iter()
                .for_each(|parent| entry["containerName"] = label(&symbols[parent]).into());
            entry
        };
        Some(listed.into_iter().map(|id| flat(&symbols[id])).collect())
    }
}

fn tree(
    model: &Analysis,
    parts: &BTreeMap<Option<SymbolId>, Vec<SymbolId>>,
    parent: Option<SymbolId>,
) -> Vec<Value> {
    let entry = |&id: &SymbolId| {
        let symbol = &model.index.symbols[id];
        json!({
            "name": label(symbol),
            "detail": format!("{:?}", symbol.kind).to_lowercase(),
            "kind": icon(symbol.kind),
            "range": model.range(symbol.whole),
            "selectionRange": model.range(symbol.span),
            "children": tree(model, parts, Some(id)),
        })
    };
    parts.get(&parent).into_iter().flatten().map(entry).collect()
}

/// The protocol allows no blank name.
fn label(symbol: &Symbol) -> String {
    if symbol.name.trim().is_empty() { print::name(&symbol.name) } else { symbol.name.clone() }
}

fn icon(kind: Kind) -> SymbolKind {
    match kind {
        Kind::Variable | Kind::Clock => SymbolKind::Variable,
        Kind::Attribute => SymbolKind::Field,
        Kind::Role => SymbolKind::Property,
        Kind::Def | Kind::Operation => SymbolKind::Method,
        Kind::Constant => SymbolKind::Constant,
        Kind::Literal => SymbolKind::EnumMember,
        Kind::Node | Kind::Keyword => SymbolKind::Key,
        Kind::State => SymbolKind::Struct,
        Kind::Class | Kind::Artifact => SymbolKind::Class,
        Kind::Association => SymbolKind::Interface,
        Kind::Enum => SymbolKind::Enum,
        Kind::Task => SymbolKind::Function,
        Kind::Event => SymbolKind::Event,
        Kind::Workflow => SymbolKind::Module,
        Kind::Constraint | Kind::Query => SymbolKind::Boolean,
    }
}
