//! Which class diagram each Complete OCL file of a run is about.
//!
//! A diagram does not know of the files that constrain it. Checked without them, it would pass where its author
//! expects it to fail. So such a file among the inputs is read with its diagram, and has no report of its own.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bauml_lang::limits;

use super::discover::Found;
use super::load_from;
use crate::import::classes::ocl_imports;
use crate::import::{Companions, Root, Syntax, XmlFormat, read};
use crate::runtime::files::Files;

#[derive(Default)]
pub struct Bindings {
    all: Companions,
    /// Those of the OCL files that were named, and not just found in a folder.
    named: Companions,
}

fn is_ocl(path: &Path) -> bool {
    Syntax::of(path) == Some(Syntax::Ocl)
}

impl Bindings {
    /// Takes the OCL files out of `found` whose diagram is in it.
    pub fn take_from(found: &mut Vec<Found>, files: &dyn Files) -> Self {
        let mut bindings = Self::default();
        if !found.iter().filter_map(Found::model).any(is_ocl) {
            return bindings;
        }
        let real = |path: &Path| files.real_path(path).ok();
        let checked: BTreeSet<_> = found.iter().filter_map(Found::model).filter_map(real).collect();
        let bound = {
            let neighbours = LazyCell::new(|| Neighbours::among(found, files));
            let mut bind = |input: &Found| {
                let Some(rules) = input.model().filter(|path| is_ocl(path)) else { return false };
                let is_named = matches!(input, Found::Named(_));
                let diagrams =
                    stated_diagrams(files, rules).unwrap_or_else(|| neighbours.of(files, rules, is_named));
                for diagram in &diagrams {
                    bindings.add(real(diagram), rules, is_named);
                    bindings.add(real(rules), diagram, is_named);
                }
                diagrams.iter().filter_map(|diagram| real(diagram)).any(|diagram| checked.contains(&diagram))
            };
            found.iter().map(&mut bind).collect::<Vec<_>>()
        };
        let mut bound = bound.into_iter();
        found.retain(|_| bound.next() != Some(true));
        bindings
    }

    fn add(&mut self, file: Option<PathBuf>, companion: &Path, is_named: bool) {
        let Some(file) = file else { return };
        if is_named {
            self.named.entry(file.clone()).or_default().push(companion.into());
        }
        self.all.entry(file).or_default().push(companion.into());
    }

    /// A `.bauml` model chooses its rules by its imports, so those that merely lie in its folder are left out.
    pub fn for_model(&self, path: &Path) -> &Companions {
        if Syntax::of(path) == Some(Syntax::Bauml) { &self.named } else { &self.all }
    }
}

/// Those that an OCL file imports, or else the one that it is named after, as `shop.ocl` or `shop.uml.ocl`.
fn stated_diagrams(files: &dyn Files, rules: &Path) -> Option<Vec<PathBuf>> {
    let is_there = |path: &PathBuf| {
        matches!(Syntax::of(path), Some(Syntax::Xml | Syntax::Use | Syntax::Bauml))
            && files.real_path(path).is_ok()
    };
    let text = read(files, rules, limits::FILE_SIZE).map(|(text, _)| text).unwrap_or_default();
    let imports = ocl_imports(&text, 0).into_iter().map(|import| rules.with_file_name(import.text));
    let imported: Vec<_> = imports.filter(is_there).collect();
    if !imported.is_empty() {
        return Some(imported);
    }
    let namesakes = ["", "uml", "xmi", "use"].map(|extension| rules.with_extension(extension));
    namesakes.into_iter().find(is_there).map(|diagram| vec![diagram])
}

/// What an OCL file that does not say which diagram it is about can be about.
#[derive(Default)]
struct Neighbours {
    /// The class diagrams and `.bauml` models that were named.
    named: Vec<PathBuf>,
    /// The class diagrams that were found, by their folder.
    by_folder: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// The real paths of the files that `.bauml` models import. Those have said what they are for.
    imported: BTreeSet<PathBuf>,
}

impl Neighbours {
    fn among(found: &[Found], files: &dyn Files) -> Self {
        let mut neighbours = Self::default();
        for (input, path) in found.iter().filter_map(|input| Some((input, input.model()?))) {
            let is_native = Syntax::of(path) == Some(Syntax::Bauml);
            if is_native {
                let sources = load_from(files, path, &[]).sources;
                let parts = (1..).map_while(|file| sources.get(file).ok());
                neighbours
                    .imported
                    .extend(parts.filter_map(|part| files.real_path(Path::new(part.name())).ok()));
            } else if !is_diagram(files, path) {
                continue;
            }
            match (input, path.parent()) {
                (Found::Named(_), _) => neighbours.named.push(path.into()),
                (_, Some(folder)) if !is_native => {
                    neighbours.by_folder.entry(folder.into()).or_default().push(path.into())
                }
                _ => {}
            }
        }
        neighbours
    }

    /// The only candidate, if there is just one.
    fn of(&self, files: &dyn Files, rules: &Path, is_named: bool) -> Vec<PathBuf> {
        let beside = rules.parent().and_then(|folder| self.by_folder.get(folder));
        let is_imported = files.real_path(rules).is_ok_and(|real| self.imported.contains(&real));
        let candidates = if is_named && !self.named.is_empty() {
            Some(&self.named)
        } else {
            beside.filter(|_| !is_imported)
        };
        candidates.filter(|candidates| candidates.len() == 1).cloned().unwrap_or_default()
    }
}

fn is_diagram(files: &dyn Files, path: &Path) -> bool {
    let root = || read(files, path, limits::FILE_SIZE).ok().and_then(|(text, _)| Root::of(&text)?.format());
    match Syntax::of(path) {
        Some(Syntax::Use) => true,
        Some(Syntax::Xml) => root() == Some(XmlFormat::Xmi),
        _ => false,
    }
}
