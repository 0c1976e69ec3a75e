//! Which model each open document is read as a part of.
//!
//! A document that makes sense alone is its own model, as it is for `bauml check`. One that does not may be using the names
//! of a file that imports it, and is then read with that file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bauml_lang::source::{Diagnostic, FileId};
use gen_lsp_types::{self as lsp, Uri};

use super::analysis::Analysis;
use super::documents::{Documents, identity};
use super::importers::Importers;

/// How many of the files that import a document are tried as its model. Each is read at every edit.
const MOST_TRIED: usize = 8;

#[derive(Default)]
pub struct Workspace {
    pub documents: Documents,
    pub importers: Importers,
    /// By their root, the models that were read for the last choice, chosen or not.
    read: BTreeMap<PathBuf, Rc<Analysis>>,
    /// By the URI of each document.
    chosen: BTreeMap<String, Rc<Analysis>>,
}

/// A place in a model.
pub struct Cursor {
    pub model: Rc<Analysis>,
    pub file: FileId,
    pub offset: usize,
}

impl Workspace {
    /// Searches the folders while there is nothing else to do, so that no edit has to wait for that.
    pub fn look_around(&mut self) {
        if self.importers.is_expired() {
            self.importers.update(&self.documents);
        }
    }

    /// Reads each model again of which a file has changed.
    pub fn refresh(&mut self) {
        let mut earlier = std::mem::take(&mut self.read);
        earlier.retain(|_, model| model.snapshot.is_current(&self.documents));
        let Self { documents, importers, read, chosen } = self;
        let mut model_at = |root: &Path| {
            let fresh = || earlier.remove(root).unwrap_or_else(|| Rc::new(Analysis::of(root, documents)));
            read.entry(root.into()).or_insert_with(fresh).clone()
        };
        let mut knows_imports = false;
        chosen.clear();
        for document in documents.iter() {
            let alone = model_at(&document.path);
            let mut best = alone.clone();
            if !alone.loaded.errors.is_empty() {
                if !std::mem::replace(&mut knows_imports, true) {
                    importers.update(documents);
                }
                let real = identity(&document.path);
                let mut roots = importers.of(&real);
                roots.sort_by_cached_key(|root| documents.at(root).is_none());
                for root in roots.iter().take(MOST_TRIED) {
                    if best.loaded.errors.is_empty() {
                        break;
                    }
                    let model = model_at(documents.at(root).map_or(root, |open| &open.path));
                    // A syntax error may hide the uses of the importer's names, so on a tie the importer wins.
                    let (new, old) = (misfit(&model, &alone), misfit(&best, &alone));
                    let is_better = new < old || (new == old && Rc::ptr_eq(&best, &alone));
                    if is_better && model.file_with(&real).is_some() {
                        best = model;
                    }
                }
            }
            chosen.insert(document.uri.0.clone(), best);
        }
    }

    /// The models of the open documents, each once.
    pub fn models(&self) -> impl Iterator<Item = &Rc<Analysis>> {
        self.read.values().filter(|model| self.chosen.values().any(|chosen| Rc::ptr_eq(chosen, model)))
    }

    /// The model of an open document, and the document's id in it.
    pub fn model_of(&self, uri: &Uri) -> Option<(Rc<Analysis>, FileId)> {
        let model = self.chosen.get(&uri.0)?;
        Some((model.clone(), model.file_with(&identity(&self.documents.get(uri)?.path))?))
    }

    pub fn cursor(&self, place: &lsp::TextDocumentPositionParams) -> Option<Cursor> {
        let (model, file) = self.model_of(&place.text_document.uri)?;
        Some(Cursor { offset: model.files[file].text.offset(place.position), model, file })
    }

    /// Adds to `models` those of the workspace that hold the file.
    pub fn add_models_with(&self, file: &Path, models: &mut Vec<Rc<Analysis>>) {
        for root in self.importers.outermost(file) {
            if models.iter().all(|model| identity(&model.root) != identity(&root)) {
                models.push(
                    self.read
                        .get(&root)
                        .cloned()
                        .unwrap_or_else(|| Rc::new(Analysis::of(&root, &self.documents))),
                );
            }
        }
    }
}

/// How many errors the model has in the files of `part`, and how many in all.
fn misfit(model: &Analysis, part: &Analysis) -> (usize, usize) {
    let is_in_part = |error: &&Diagnostic| {
        let file = model.files.get(error.span.map_or(0, |span| span.file));
        file.is_some_and(|file| part.file_with(&file.identity).is_some())
    };
    (model.loaded.errors.iter().filter(is_in_part).count(), model.loaded.errors.len())
}
