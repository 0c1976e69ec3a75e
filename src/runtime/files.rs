//! Where models are read from: the disk, memory, or whatever else a program provides.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bauml_lang::without_dots;
use walkdir::{DirEntry, WalkDir};

/// A source of files. An editor can serve its unsaved buffers through it, and a browser its uploads.
pub trait Files: Debug + Send + Sync {
    /// The start of a file: at most `limit` bytes.
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>>;

    /// The one path that all paths to a regular file lead to. It is an error for anything else.
    fn real_path(&self, path: &Path) -> io::Result<PathBuf>;

    /// The regular files under a folder in order of name, hidden ones aside. `None` if it is no folder.
    fn list(&self, _folder: &Path) -> Option<Vec<Result<PathBuf, Unlisted>>> {
        None
    }
}

/// An entry of a folder that could not be looked at.
#[derive(Debug)]
pub struct Unlisted {
    /// Where it is.
    pub path: PathBuf,
    /// Whether it is a folder itself, and so may hide models.
    pub is_folder: bool,
    /// What went wrong.
    pub error: io::Error,
}

/// The file system of the machine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        let real = path.canonicalize()?;
        if real.is_file() { Ok(real) } else { Err(io::Error::other("it is not a regular file")) }
    }

    fn list(&self, folder: &Path) -> Option<Vec<Result<PathBuf, Unlisted>>> {
        let is_visible =
            |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let walk = folder.is_dir().then(|| WalkDir::new(folder).follow_links(true).sort_by_file_name())?;
        let entries = walk.into_iter().filter_entry(is_visible).filter_map(|entry| match entry {
            Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
            // A link back to a folder above is no error of input, and hides nothing.
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                Some(Err(Unlisted { is_folder: path.is_dir(), path, error: error.into_io_error()? }))
            }
        });
        Some(entries.collect())
    }
}

/// Files held in memory. Collect one from pairs of a path and its content.
#[derive(Clone, Debug, Default)]
pub struct InMemory(BTreeMap<PathBuf, Vec<u8>>);

impl<P: AsRef<Path>, T: Into<Vec<u8>>> FromIterator<(P, T)> for InMemory {
    fn from_iter<I: IntoIterator<Item = (P, T)>>(files: I) -> Self {
        Self(files.into_iter().map(|(path, content)| (without_dots(path.as_ref()), content.into())).collect())
    }
}

fn not_found() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "there is no such file")
}

impl Files for InMemory {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let bytes = self.0.get(&without_dots(path)).ok_or_else(not_found)?;
        Ok(bytes[..limit.min(bytes.len())].to_vec())
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        Some(without_dots(path)).filter(|path| self.0.contains_key(path)).ok_or_else(not_found)
    }

    fn list(&self, folder: &Path) -> Option<Vec<Result<PathBuf, Unlisted>>> {
        let folder = without_dots(folder);
        let below = self.0.keys().filter(|path| **path != folder && path.starts_with(&folder));
        Some(below.cloned().map(Ok).collect::<Vec<_>>()).filter(|files| !files.is_empty())
    }
}
