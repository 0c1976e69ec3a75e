//! Which files a path on the command line stands for.

use std::path::{Path, PathBuf};

use crate::import::{Root, Syntax, read};
use crate::runtime::files::{Files, Unlisted};

pub(super) enum Found {
    Named(PathBuf),
    InFolder(PathBuf),
    /// A folder that cannot be read or has no model, and why.
    Nothing(PathBuf, String),
}

/// The file itself, or the models under the folder in order of name. Hidden entries are passed over.
pub(super) fn models(files: &dyn Files, path: &Path) -> Vec<Found> {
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
        // Invariants in a file of their own belong to a class diagram.
        None | Some(Syntax::Ocl) => false,
        Some(Syntax::Xml) if is_plain_xml => !is_other_xml(files, path),
        Some(_) => true,
    }
}

/// Whether it is XML about something else. A file with no root might be a damaged model, and is reported.
fn is_other_xml(files: &dyn Files, path: &Path) -> bool {
    let root = read(files, path, bauml_lang::limits::FILE_SIZE).ok().and_then(|(text, _)| Root::of(&text));
    root.is_some_and(|root| root.format().is_none())
}
