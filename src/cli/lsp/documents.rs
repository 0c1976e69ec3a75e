//! The texts that are open in the editor, laid over the files on disk.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use bauml::{Disk, Files};
use bauml_lang::without_dots;
use gen_lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Uri};

use super::text::{BYTE_ORDER_MARK, Text};
use super::uri;

#[derive(Clone, Debug)]
pub struct Document {
    pub uri: Uri,
    pub path: PathBuf,
    /// The editor's number for this text.
    pub version: i32,
    pub text: Arc<Text>,
    /// Differs for any two texts, whatever numbers the editor gives them.
    revision: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Documents {
    open: BTreeMap<String, Document>,
    revisions: u64,
}

/// It changes whenever the file at a path does.
#[derive(Clone, Debug, PartialEq)]
pub enum Stamp {
    Open(u64),
    OnDisk { modified: Option<SystemTime>, size: u64 },
    Missing,
}

/// The same for all paths to one file, even if that has not been saved yet.
pub fn identity(path: &Path) -> PathBuf {
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| without_dots(path))
}

impl Documents {
    pub fn open(&mut self, item: lsp::TextDocumentItem) {
        let path = uri::to_path(&item.uri).unwrap_or_else(|| uri::stand_in(&item.uri));
        self.put(item.uri, path, item.version, Text::new(&item.text));
    }

    pub fn put(&mut self, uri: Uri, path: PathBuf, version: i32, text: Text) {
        self.revisions += 1;
        self.open.insert(
            uri.0.clone(),
            Document { uri, path, version, text: Arc::new(text), revision: self.revisions },
        );
    }

    /// The server asks for whole texts, and takes parts too.
    pub fn change(&mut self, params: lsp::DidChangeTextDocumentParams) {
        for change in params.content_changes {
            let Some(Document { uri, path, text, .. }) =
                self.get(&params.text_document.text_document_identifier.uri).cloned()
            else {
                return;
            };
            let text = match change {
                Change::TextDocumentContentChangePartial(part) => {
                    text.edited([(text.bytes(part.range), &*part.text)])
                }
                Change::TextDocumentContentChangeWholeDocument(whole) => Text::new(&whole.text),
            };
            self.put(uri, path, params.text_document.version, text);
        }
    }

    pub fn close(&mut self, uri: &Uri) {
        self.open.remove(&uri.0);
    }

    pub fn get(&self, uri: &Uri) -> Option<&Document> {
        self.open.get(&uri.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Document> {
        self.open.values()
    }

    /// The document that is open at this path, or at another path to the same file.
    pub fn at(&self, path: &Path) -> Option<&Document> {
        self.iter().find(|document| document.path == path).or_else(|| {
            let wanted = identity(path);
            self.iter().find(|document| identity(&document.path) == wanted)
        })
    }

    pub fn stamp(&self, path: &Path) -> Stamp {
        match (self.at(path), path.metadata()) {
            (Some(document), _) => Stamp::Open(document.revision),
            (None, Ok(file)) => Stamp::OnDisk { modified: file.modified().ok(), size: file.len() },
            (None, Err(_)) => Stamp::Missing,
        }
    }
}

/// The files of one model at one moment. Each is read from disk only once, so a check that starts later sees the same texts.
#[derive(Debug)]
pub struct Snapshot {
    pub documents: Documents,
    seen: Mutex<BTreeMap<PathBuf, Seen>>,
}

#[derive(Debug)]
struct Seen {
    stamp: Stamp,
    /// The bytes, with the limit that they were read up to.
    content: Option<(usize, Vec<u8>)>,
}

impl Snapshot {
    pub fn of(documents: &Documents) -> Self {
        Self { documents: documents.clone(), seen: Mutex::default() }
    }

    /// Whether each file that was asked for, or was missed, is still as it was.
    pub fn is_current(&self, documents: &Documents) -> bool {
        let seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        seen.iter().all(|(path, seen)| documents.stamp(path) == seen.stamp)
    }

    fn see<T>(&self, path: &Path, look: impl FnOnce(&mut Seen) -> T) -> T {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        look(
            seen.entry(path.into())
                .or_insert_with(|| Seen { stamp: self.documents.stamp(path), content: None }),
        )
    }
}

impl Files for Snapshot {
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = self.see(path, |seen| match (self.documents.at(path), &seen.content) {
            // The editor has decoded the text. The mark overrides whatever encoding an XML declaration names.
            (Some(document), _) => Ok(format!("{BYTE_ORDER_MARK}{}", document.text.body).into_bytes()),
            (None, Some((read, bytes))) if *read >= limit => Ok(bytes.clone()),
            (None, _) => Disk.read(path, limit).inspect(|bytes| seen.content = Some((limit, bytes.clone()))),
        })?;
        bytes.truncate(limit);
        Ok(bytes)
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        let is_open = self.see(path, |seen| matches!(seen.stamp, Stamp::Open(_)));
        if is_open { Ok(identity(path)) } else { Disk.real_path(path) }
    }
}
