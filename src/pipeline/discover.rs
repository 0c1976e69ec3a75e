//! Which files a path on the command line stands for.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::import::xml::refuse_deep_or_wide;
use crate::import::{Syntax, XmlFormat, read};

/// A larger XML file is left to the readers, which state their own limits.
const MOST_NODES: u32 = 100_000;

pub(super) enum Found {
    Named(PathBuf),
    InFolder(PathBuf),
    /// A folder that cannot be read or has no model, and why.
    Nothing(PathBuf, String),
}

/// The file itself, or the models under the folder in order of name. Hidden entries are passed over.
pub(super) fn models(path: &Path) -> Vec<Found> {
    if !path.is_dir() {
        return vec![Found::Named(path.into())];
    }
    let is_visible =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries =
        WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible);
    let mut found: Vec<_> = entries
        .filter_map(|entry| match entry {
            Ok(entry) => (entry.file_type().is_file() && is_model(entry.path()))
                .then(|| Found::InFolder(entry.into_path())),
            Err(error) => {
                let at = error.path().unwrap_or(path);
                let matters = at.is_dir() || Syntax::of(at).is_some();
                let why = error.io_error().filter(|_| matters)?;
                Some(Found::Nothing(at.into(), format!("cannot read {}: {why}", at.display())))
            }
        })
        .collect();
    if found.is_empty() {
        found.push(Found::Nothing(path.into(), format!("there is no model under {}", path.display())));
    }
    found
}

fn is_model(path: &Path) -> bool {
    let is_plain_xml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"));
    match Syntax::of(path) {
        // Invariants in a file of their own belong to a class diagram.
        None | Some(Syntax::Ocl) => false,
        Some(Syntax::Xml) if is_plain_xml => !is_other_xml(path),
        Some(_) => true,
    }
}

/// Whether it is well-formed XML about something else. A damaged file might be a model, and is reported.
fn is_other_xml(path: &Path) -> bool {
    let Ok((text, _)) = read(path, bauml_lang::limits::FILE_SIZE) else { return false };
    if refuse_deep_or_wide(&text, 0).is_err() {
        return false;
    }
    let allow_dtd = !text.contains("<!ENTITY");
    let options = roxmltree::ParsingOptions { allow_dtd, nodes_limit: MOST_NODES, ..Default::default() };
    let format =
        roxmltree::Document::parse_with_options(&text, options).map(|xml| XmlFormat::of(xml.root_element()));
    matches!(format, Ok(None))
}
