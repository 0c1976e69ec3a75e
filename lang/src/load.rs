//! From a path to a checked model: reads the file and its imports, then checks them as one.

use std::path::{Component, Path, PathBuf};

use ahash::{AHashMap, AHashSet};

use crate::index::Notes;
use crate::model::{Expr, Model, Type, VariableId};
use crate::source::{Diagnostic, FileId, Sources, Span, unix_lines};
use crate::syntax::{self, Damage, Declaration, Name};
use crate::{check, limits, parse};

/// Where the files of a model come from. Only [`Self::read`] is required.
pub trait Loader {
    /// The text of a file, or why there is none. It refuses one of more than [`limits::FILE_SIZE`].
    fn read(&self, path: &Path) -> Result<String, String>;

    /// A key that is the same for all paths to one file, so that each file is read once.
    fn identity(&self, path: &Path) -> PathBuf {
        without_dots(path)
    }

    /// Why a model may not import this file, if so. The author of a model chooses its imports, and need
    /// not be the one who runs the check.
    fn may_import(&self, _path: &Path) -> Result<(), String> {
        Ok(())
    }

    /// The declarations in a file's text. Spans are offsets into `text`, in `file`.
    #[doc(hidden)]
    fn parse(&self, _path: &Path, text: &str, file: FileId) -> syntax::File {
        parse::file(text, file)
    }

    /// Further files that those read so far refer to without importing them. It is asked until there are none.
    fn companions(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Declarations that [`Self::parse`] left out because their meaning depends on several files. It is
    /// called once, after every file has been read.
    #[doc(hidden)]
    fn finish(&self) -> syntax::File {
        syntax::File::default()
    }
}

/// `.bauml` files held as pairs of a path and a text.
pub struct Memory<'a>(pub &'a [(&'a str, &'a str)]);

impl Loader for Memory<'_> {
    fn read(&self, path: &Path) -> Result<String, String> {
        let found = self.0.iter().find(|(name, _)| Path::new(name) == without_dots(path));
        found.map(|(_, text)| text.to_string()).ok_or_else(|| "no such file".into())
    }
}

/// The result of [`load()`]: the model or its errors, and the texts that their spans refer to.
#[derive(Debug)]
pub struct Loaded {
    /// Every file that was read.
    pub sources: Sources,
    /// `None` exactly when there are errors.
    pub model: Option<Model>,
    /// Why the model was refused. The list is cut at [`limits::ERRORS`].
    pub errors: Vec<Diagnostic>,
    /// What is legal but probably unintended, or is not checked. The list is cut at [`limits::WARNINGS`].
    pub warnings: Vec<Diagnostic>,
}

/// Loads the model at `path`. Each extra query is a declaration, or bare steps that stand for
/// `possible q1`, `possible q2` and so on, by their position.
pub fn load(path: &Path, loader: &dyn Loader, extra_queries: &[String]) -> Loaded {
    read(path, loader, extra_queries).check(None).0
}

/// The files of a model, parsed and not yet checked.
pub(crate) struct Read {
    pub sources: Sources,
    /// The declarations of all files, each import replaced by those of its file.
    pub whole: syntax::File,
    /// The path in each `import`, and the file that it names.
    pub imports: Vec<(Span, FileId)>,
    foreign: AHashSet<FileId>,
}

pub(crate) fn read(path: &Path, loader: &dyn Loader, extra_queries: &[String]) -> Read {
    let (whole, imports, foreign, damage, is_native, seen, chain) = Default::default();
    let sources = Sources::new();
    let mut reader = Reader {
        loader,
        sources,
        whole,
        imports,
        foreign,
        damage,
        is_native,
        lacks_a_file: false,
        seen,
        chain,
    };
    reader.read(path, None);
    let name = reader.whole.name.take();
    let batches = std::iter::repeat_with(|| loader.companions()).take_while(|batch| !batch.is_empty());
    batches.flatten().for_each(|companion| reader.read(&companion, None));
    reader.whole.name = name;
    let Reader { mut sources, mut whole, imports, foreign, mut damage, is_native, lacks_a_file, .. } = reader;
    let mut held_back = loader.finish();
    // What another format's reader gives is of use only as a whole. The `.bauml` files can be checked without it.
    if lacks_a_file || !held_back.errors.is_empty() {
        let mut is_native = is_native.into_iter();
        whole.declarations.retain(|_| is_native.next() == Some(true));
        held_back.declarations.clear();
        damage.hides_any_name = true;
    }
    held_back.declarations.append(&mut whole.declarations);
    whole.declarations = held_back.declarations;
    whole.errors.extend(held_back.errors);
    whole.warnings.extend(held_back.warnings);
    for (number, text) in (1..).zip(extra_queries) {
        let file = sources.add("--query".into(), text.clone());
        match parse::query(text, file, &format!("q{number}")) {
            Ok(query) => whole.declarations.push(query),
            Err(errors) => whole.errors.extend(errors),
        }
    }
    whole.damage = Some(damage);
    Read { sources, whole, imports, foreign }
}

impl Read {
    /// With `notes`, the checker adds to them what the symbol index needs.
    pub fn check(self, mut notes: Option<Notes>) -> (Loaded, Option<Notes>) {
        let Self { sources, mut whole, foreign, .. } = self;
        let model = check::model(&mut whole, foreign, notes.as_mut());
        let errors = first(whole.errors, limits::ERRORS, "errors");
        let warnings = first(whole.warnings, limits::WARNINGS, "warnings");
        (Loaded { sources, model: errors.is_empty().then_some(model), errors, warnings }, notes)
    }
}

/// Loads a model that imports nothing.
pub fn load_text(text: &str) -> Loaded {
    load(Path::new("model.bauml"), &Memory(&[("model.bauml", text)]), &[])
}

/// An expression that is no part of a model.
#[derive(Debug)]
pub struct Standalone {
    /// The checked expression.
    pub expr: Expr,
    /// The ids of the free variables that were passed to [`expression`], in the same order.
    pub variables: Vec<VariableId>,
}

/// Parses and checks one OCL expression against a model. It may use `variables`, and its spans are in `file`.
/// Those variables, and the ones that the expression binds, are added to the model.
pub fn expression(
    model: &mut Model,
    text: &str,
    file: FileId,
    variables: &[(String, Type)],
) -> Result<Standalone, Vec<Diagnostic>> {
    check::standalone(model, &parse::expression(text, file)?, variables).map_err(in_order)
}

struct Reader<'a> {
    loader: &'a dyn Loader,
    sources: Sources,
    whole: syntax::File,
    imports: Vec<(Span, FileId)>,
    foreign: AHashSet<FileId>,
    damage: Damage,
    /// For each declaration, whether it is from a `.bauml` file that is fit for checking.
    is_native: Vec<bool>,
    /// Whether a file could not be read, or has errors that its reader did not get over.
    lacks_a_file: bool,
    /// By their identity, the files that were asked for, and the id of each that could be read.
    seen: AHashMap<PathBuf, Option<FileId>>,
    /// The files being read, outermost first, each with its identity.
    chain: Vec<(PathBuf, PathBuf)>,
}

impl Reader<'_> {
    fn read(&mut self, path: &Path, import: Option<&Name>) {
        let identity = self.loader.identity(path);
        let text = match self.text(path, &identity, import.is_some()) {
            Ok(Some(text)) => text,
            Ok(None) => {
                let id = self.seen.get(&identity).copied().flatten();
                return self.imports.extend(import.map(|name| name.span).zip(id));
            }
            Err((message, help)) => {
                if import.is_none() {
                    self.sources.add(path.display().to_string(), String::new());
                }
                self.lacks_a_file = true;
                let help = import.and(Some(help.into()));
                return self.whole.errors.push(Diagnostic {
                    span: import.map(|name| name.span),
                    message,
                    help,
                });
            }
        };
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        let id = self.sources.add(path.display().to_string(), text.into());
        let file = self.loader.parse(path, text, id);
        self.foreign.extend(file.foreign.then_some(id));
        self.seen.insert(identity.clone(), Some(id));
        self.imports.extend(import.map(|name| (name.span, id)));
        let is_unfit = !file.errors.is_empty() && file.damage.is_none();
        self.lacks_a_file |= is_unfit;
        self.damage.add(file.damage.unwrap_or_default());
        self.whole.items.extend(file.items);
        self.whole.errors.extend(file.errors);
        self.whole.warnings.extend(file.warnings);
        if import.is_none() {
            self.whole.name = file.name;
        }

        self.chain.push((path.into(), identity));
        for declaration in file.declarations {
            match declaration {
                Declaration::Import(name) => self.read(&path.with_file_name(&name.text), Some(&name)),
                other => {
                    self.whole.declarations.push(other);
                    self.is_native.push(!file.foreign && !is_unfit);
                }
            }
        }
        self.chain.pop();
    }

    /// `None` for a file that has been read before. An error comes with the fix for an import.
    fn text(
        &mut self,
        path: &Path,
        identity: &Path,
        is_import: bool,
    ) -> Result<Option<String>, (String, &'static str)> {
        if let Some(first) = self.chain.iter().position(|(_, other)| other == identity) {
            let cycle = self.chain[first..].iter().chain([&self.chain[first]]);
            let names: Vec<_> = cycle.map(|(path, _)| path.display().to_string()).collect();
            let message = format!("the imports form a cycle: {}", names.join(" imports "));
            return Err((message, "remove one import: every file sees the names of all the others"));
        }
        if self.chain.len() >= limits::IMPORT_DEPTH {
            let message = format!("imports are nested more than {} deep", limits::IMPORT_DEPTH);
            return Err((message, "import the files from the main one"));
        }
        if self.seen.contains_key(identity) {
            return Ok(None);
        }
        self.seen.insert(identity.into(), None);
        let cannot_read = |reason| {
            let message = format!("cannot read {}: {reason}", path.display());
            (message, "the path is relative to the file that imports it")
        };
        if is_import {
            self.loader.may_import(path).map_err(cannot_read)?;
        }
        let text = unix_lines(self.loader.read(path).map_err(cannot_read)?);
        if text.lines().nth(limits::LINES).is_some() {
            let message = format!("{} has more than {} lines", path.display(), limits::LINES);
            return Err((message, "split it into several files"));
        }
        Ok(Some(text))
    }
}

/// The first `most` in order of place, and word of any others.
fn first(diagnostics: Vec<Diagnostic>, most: usize, noun: &str) -> Vec<Diagnostic> {
    let mut diagnostics = in_order(diagnostics);
    if diagnostics.len() > most {
        diagnostics.truncate(most);
        let message = format!("there are more than {most} {noun}, and the others are not shown");
        diagnostics.push(Diagnostic { span: None, message, help: None });
    }
    diagnostics
}

fn in_order(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
    diagnostics.dedup();
    diagnostics
}

/// The path with each `.` and `..` resolved by its spelling alone, with no look at any file.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if clean.file_name().is_some() => drop(clean.pop()),
            other => clean.push(other),
        }
    }
    clean
}
