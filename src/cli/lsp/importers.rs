//! Which files import a given one. A file does not know that, so the folders of the workspace are searched.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bauml::Disk;
use bauml::import::{self, Syntax};
use bauml_lang::{index, limits};
use gen_lsp_types::Uri;
use walkdir::{DirEntry, WalkDir};

use super::documents::{Documents, Stamp, identity};
use super::uri;

/// Folders that builds fill with many files, and with copies of the models.
const SKIPPED: [&str; 2] = ["node_modules", "target"];
/// The entries that are looked at under one folder, so that opening a home folder does not stall the server.
const MOST_ENTRIES: usize = 200_000;

#[derive(Default)]
pub struct Importers {
    folders: BTreeSet<PathBuf>,
    /// The `.bauml` files on disk. `None` if the folders have to be searched again.
    found: Option<BTreeSet<PathBuf>>,
    /// For each file, the identities of those that it imports.
    imports: BTreeMap<PathBuf, (Stamp, Vec<PathBuf>)>,
}

impl Importers {
    pub fn add_folder(&mut self, folder: &Uri) {
        self.folders.extend(uri::to_path(folder));
        self.expire();
    }

    pub fn remove_folder(&mut self, folder: &Uri) {
        self.folders.retain(|kept| Some(kept) != uri::to_path(folder).as_ref());
        self.expire();
    }

    /// Files may have come or gone.
    pub fn expire(&mut self) {
        self.found = None;
    }

    /// Brings the list of files, and what each imports, up to date.
    pub fn update(&mut self, documents: &Documents) {
        if self.found.is_none() {
            self.found = Some(self.search(documents));
            self.imports.clear();
        }
        let open = documents.iter().map(|document| &document.path);
        for path in self.found.iter().flatten().chain(open) {
            let stamp = documents.stamp(path);
            if self.imports.get(path).is_none_or(|(known, _)| *known != stamp) {
                self.imports.insert(path.clone(), (stamp, imports_of(path, documents)));
            }
        }
    }

    pub fn is_expired(&self) -> bool {
        self.found.is_none()
    }

    /// A document may be opened by itself, so its own folder and the one above are searched too.
    fn search(&self, documents: &Documents) -> BTreeSet<PathBuf> {
        let near: BTreeSet<_> =
            documents.iter().flat_map(|document| document.path.ancestors().skip(1).take(2)).collect();
        let near = near.into_iter().map(|folder| WalkDir::new(folder).max_depth(1));
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !(name.starts_with('.') || SKIPPED.contains(&&*name))
        };
        let walks = self.folders.iter().map(WalkDir::new).chain(near);
        let entries = walks.flat_map(|walk| walk.into_iter().filter_entry(is_wanted).take(MOST_ENTRIES));
        let paths = entries.filter_map(|entry| Some(entry.ok()?.into_path()));
        paths.filter(|path| Syntax::of(path) == Some(Syntax::Bauml) && path.is_file()).collect()
    }

    /// The files that import this one, directly or not, nearest first.
    pub fn of(&self, file: &Path) -> Vec<PathBuf> {
        let (mut found, mut seen, mut done) = (Vec::new(), vec![file.to_owned()], 0);
        while let Some(imported) = seen.get(done).cloned() {
            for (path, _) in self.imports.iter().filter(|(_, (_, imports))| imports.contains(&imported)) {
                let real = identity(path);
                if !seen.contains(&real) {
                    seen.push(real);
                    found.push(path.clone());
                }
            }
            done += 1;
        }
        found
    }

    /// Those of them that no file imports. Their models hold all the others.
    pub fn outermost(&self, file: &Path) -> Vec<PathBuf> {
        let is_imported = |real: PathBuf| self.imports.values().any(|(_, imports)| imports.contains(&real));
        self.of(file).into_iter().filter(|path| !is_imported(identity(path))).collect()
    }
}

fn imports_of(path: &Path, documents: &Documents) -> Vec<PathBuf> {
    let on_disk = || import::read(&Disk, path, limits::FILE_SIZE).map(|(text, _)| text).unwrap_or_default();
    let text = documents.at(path).map_or_else(on_disk, |document| document.text.body.clone());
    let imports = if text.contains("import") { index::imports(&text) } else { Vec::new() };
    imports.iter().map(|import| identity(&path.with_file_name(import))).collect()
}
