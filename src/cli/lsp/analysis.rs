//! One model as it was read at one moment: its files, its errors and its symbol index.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bauml::import::{AnyFormat, Syntax};
use bauml_lang::index::{self, Index};
use bauml_lang::source::{Diagnostic, FileId, Sources, Span};
use bauml_lang::{Loaded, without_dots};
use gen_lsp_types::{self as lsp, Uri};

use super::documents::{Documents, Snapshot, identity};
use super::text::Text;
use super::{BUG, guarded, uri};

pub struct Analysis {
    /// The file that imports the others.
    pub root: PathBuf,
    pub snapshot: Arc<Snapshot>,
    pub loaded: Loaded,
    pub index: Index,
    /// By the file ids of spans.
    pub files: Vec<File>,
}

#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub identity: PathBuf,
    pub uri: Uri,
    pub text: Arc<Text>,
}

/// A file with no extension that bauml knows is read as a `.bauml` file.
pub fn is_bauml(path: &Path) -> bool {
    matches!(Syntax::of(path), None | Some(Syntax::Bauml))
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// The name and the text of each file.
pub fn texts(sources: &Sources) -> impl Iterator<Item = (&String, &String)> {
    (0..).map_while(|id| sources.get(id).ok()).map(|file| (file.name(), file.source()))
}

impl Analysis {
    pub fn of(root: &Path, documents: &Documents) -> Self {
        let snapshot = Arc::new(Snapshot::of(documents));
        let (loaded, index) =
            guarded(|| index::load(root, &AnyFormat::new(&*snapshot))).unwrap_or_else(|| {
                let mut sources = Sources::new();
                sources.add(root.display().to_string(), String::new());
                let help = Some(BUG.into());
                let errors =
                    vec![Diagnostic { span: None, message: "the model could not be read".into(), help }];
                (Loaded { sources, model: None, errors, warnings: Vec::new() }, Index::default())
            });
        let file = |(name, source): (&String, &String)| {
            let (path, real) = (Path::new(name), identity(Path::new(name)));
            let (uri, text) = match documents.at(path) {
                Some(document) => (document.uri.clone(), document.text.clone()),
                None => {
                    // The editor would open the real path of a file in a linked folder as a second file.
                    let plain = Some(without_dots(path)).filter(|plain| identity(plain) == real);
                    (uri::of(plain.as_ref().unwrap_or(&real)), Arc::new(Text::new(source)))
                }
            };
            File { path: path.into(), identity: real, uri, text }
        };
        let files = texts(&loaded.sources).map(file).collect();
        Self { root: root.into(), snapshot, loaded, index, files }
    }

    pub fn file_with(&self, identity: &Path) -> Option<FileId> {
        self.files.iter().position(|file| file.identity == identity)
    }

    pub fn range(&self, span: Span) -> lsp::Range {
        self.files.get(span.file).map(|file| file.text.range(span.start..span.end)).unwrap_or_default()
    }

    pub fn location(&self, span: Span) -> Option<lsp::Location> {
        Some(lsp::Location { uri: self.files.get(span.file)?.uri.clone(), range: self.range(span) })
    }
}
