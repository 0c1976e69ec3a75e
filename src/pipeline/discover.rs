//! Which files the paths on the command line stand for, and how each is loaded.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bauml_lang::Loaded;

use super::Settings;
use super::bindings::Bindings;
use crate::import::bpmn::ProcessIndex;
use crate::import::{AnyFormat, Root, Syntax, read};
use crate::report::FileReport;
use crate::runtime::files::{Files, Unlisted};

/// The models of a run, in the order of its report.
pub struct Inputs<'a> {
    settings: &'a Settings,
    found: &'a [Found],
    /// Where a call can find a process of another file.
    processes: &'a ProcessIndex<'a>,
    bindings: &'a Bindings,
    /// The real paths of the files that others import.
    imported: OnceLock<BTreeSet<PathBuf>>,
}

impl<'a> Inputs<'a> {
    pub fn new(
        settings: &'a Settings,
        found: &'a [Found],
        processes: &'a ProcessIndex<'a>,
        bindings: &'a Bindings,
    ) -> Self {
        Self { settings, found, processes, bindings, imported: OnceLock::new() }
    }

    pub fn len(&self) -> usize {
        self.found.len()
    }

    /// Loads a file and has it checked. `None` is a file that does not belong in the report.
    pub fn report(&self, position: usize, check: impl FnOnce(&mut FileReport)) -> Option<FileReport> {
        let (path, is_named) = match &self.found[position] {
            Found::Named(path) => (path, true),
            Found::InFolder(path) => (path, false),
            Found::Nothing(path, why) => return Some(FileReport::refused(path, why.clone())),
        };
        let mut report = FileReport::loaded(path, self.load(path, &self.settings.queries));
        if let (Some(origin), Some(model)) = (&self.settings.from, &mut report.model)
            && let Err(error) = origin.apply(model)
        {
            report.model = None;
            report.errors.push(error);
        }
        check(&mut report);
        // A part need not make sense alone, and its faults show in the model that imports it.
        (is_named || report.errors.is_empty() || !self.is_part(path)).then_some(report)
    }

    fn load(&self, path: &Path, queries: &[String]) -> Loaded {
        let loader = AnyFormat::new(&*self.settings.files).among(self.processes);
        bauml_lang::load(path, &loader.with_bindings(self.bindings.for_model(path)), queries)
    }

    /// Whether other models import the file, and the OCL files that are bound to it.
    fn is_part(&self, path: &Path) -> bool {
        let bound = self
            .settings
            .files
            .real_path(path)
            .ok()
            .and_then(|real| self.bindings.for_model(path).get(&real));
        self.is_imported(path) && bound.into_iter().flatten().all(|rules| self.is_imported(rules))
    }

    fn is_imported(&self, path: &Path) -> bool {
        let files = &*self.settings.files;
        let imports = |found: &Found| {
            let Found::InFolder(path) = found else { return Vec::new() };
            let loaded = self.load(path, &[]);
            let parts = (1..).map_while(|file| loaded.sources.get(file).ok());
            // Files that import each other in a cycle must not all be left out.
            let is_whole = loaded.errors.is_empty();
            parts
                .filter(|_| is_whole)
                .filter_map(|part| files.real_path(Path::new(part.name())).ok())
                .collect()
        };
        let imported = self.imported.get_or_init(|| self.found.iter().flat_map(imports).collect());
        files.real_path(path).is_ok_and(|path| imported.contains(&path))
    }
}

pub enum Found {
    Named(PathBuf),
    InFolder(PathBuf),
    /// A folder that cannot be read or has no model, and why.
    Nothing(PathBuf, String),
}

impl Found {
    pub fn model(&self) -> Option<&Path> {
        match self {
            Found::Named(path) | Found::InFolder(path) => Some(path),
            Found::Nothing(..) => None,
        }
    }
}

/// The file itself, or the models under the folder in order of name. Hidden entries are passed over.
pub fn models(files: &dyn Files, path: &Path) -> Vec<Found> {
    let Some(entries) = files.list(path) else { return vec![Found::Named(path.into())] };
    let found = entries.into_iter().filter_map(|entry| match entry {
        Ok(path) => is_model(files, &path).then_some(Found::InFolder(path)),
        Err(Unlisted { path, is_folder, error }) => {
            let why = format!("cannot read {}: {error}", path.display());
            (is_folder || Syntax::of(&path).is_some()).then_some(Found::Nothing(path, why))
        }
    });
    let mut found: Vec<_> = found.collect();
    if found.is_empty() {
        found.push(Found::Nothing(path.into(), format!("there is no model under {}", path.display())));
    }
    found
}

fn is_model(files: &dyn Files, path: &Path) -> bool {
    let is_plain_xml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"));
    match Syntax::of(path) {
        None => false,
        Some(Syntax::Xml) if is_plain_xml => !is_other_xml(files, path),
        Some(_) => true,
    }
}

/// Whether it is XML about something else. A file with no root might be a damaged model, and is reported.
fn is_other_xml(files: &dyn Files, path: &Path) -> bool {
    let root = read(files, path, bauml_lang::limits::FILE_SIZE).ok().and_then(|(text, _)| Root::of(&text));
    root.is_some_and(|root| root.format().is_none())
}
