//! Reads a model file of any supported format, by handing it to that format's reader.
//!
//! Errors quote the lines that they are about, and reports get uploaded. A model or a symbolic link can name
//! any file on the machine, so a file that is not known to be a model is never quoted.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bauml_lang::source::{Diagnostic, FileId, Span};
use bauml_lang::syntax::{Declaration, File};
use bauml_lang::{Loader, limits, parse, without_dots};

use super::nets::{lola, pnml, tpn};
use super::xml::Xml;
use super::{Root, Syntax, Workflows, XmlFormat, bpel, bpmn, classes, read, wbm, xmi};
use crate::runtime::files::Files;

/// By the real path of a file, the others that are to be read with it.
pub type Companions = BTreeMap<PathBuf, Vec<PathBuf>>;

pub struct AnyFormat<'a> {
    files: &'a dyn Files,
    /// What was wrong with the bytes of the file that was read last, and is parsed next.
    undecodable: Cell<Option<Diagnostic>>,
    class_files: RefCell<classes::ClassFiles>,
    bpmn_files: RefCell<bpmn::BpmnFiles>,
    /// The BPMN processes of the other files that are being checked.
    processes: Option<&'a bpmn::ProcessIndex<'a>>,
    /// The Complete OCL files that are being checked, and their diagrams.
    bindings: Option<&'a Companions>,
    /// The files that `bindings` adds to those read so far, and that have not yet been handed over for
    /// loading.
    bound: RefCell<Vec<PathBuf>>,
}

impl<'a> AnyFormat<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        let (undecodable, class_files, bpmn_files, bound) = Default::default();
        Self { files, undecodable, class_files, bpmn_files, processes: None, bindings: None, bound }
    }

    /// Lets BPMN calls reach these processes too.
    #[must_use]
    pub fn among(self, processes: &'a bpmn::ProcessIndex<'a>) -> Self {
        Self { processes: Some(processes), ..self }
    }

    /// Reads each file with the companions that it has here.
    #[must_use]
    pub fn with_bindings(self, bindings: &'a Companions) -> Self {
        Self { bindings: Some(bindings), ..self }
    }

    fn parse_as(&self, syntax: Syntax, path: &Path, text: &str, file: FileId) -> File {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let read = match (self.undecodable.take(), syntax) {
            // These readers refuse such bytes themselves, unless they are in a comment.
            (_, Syntax::Use) => return self.class_files.borrow_mut().add_use(text, file),
            // An OCL file is parsed later, and its errors quote it. So a symbolic link to another kind of
            // file is refused now.
            (_, Syntax::Ocl) => self
                .may_import(path)
                .map(|()| self.class_files.borrow_mut().add_ocl(path, text, file))
                .map(|()| File { foreign: true, ..File::default() })
                .map_err(|message| only(Diagnostic { span: None, message, help: None })),
            (Some(error), _) => {
                Err(vec![Diagnostic { span: error.span.map(|span| Span { file, ..span }), ..error }])
            }
            (_, Syntax::Bauml) => return parse::file(text, file),
            (_, Syntax::Lola) => declare_as_named(lola::read(&stem, text, file).map_err(only)),
            (_, Syntax::Tpn) => declare_as_named(tpn::read(&stem, text, file).map_err(only)),
            (_, Syntax::Xml) => {
                Xml::parse(text, file).map_err(only).and_then(|xml| self.read_xml(path, text, &xml))
            }
        };
        read.unwrap_or_else(|errors| File { errors, ..File::default() })
    }

    fn read_xml(&self, path: &Path, text: &str, xml: &Xml) -> Result<File, Vec<Diagnostic>> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        match XmlFormat::of(xml.root()) {
            Some(XmlFormat::Pnml) => declare(pnml::read(&stem, xml).map_err(only)),
            Some(XmlFormat::Wbm) => declare(wbm::read(xml).map_err(only)),
            Some(XmlFormat::Bpmn) => {
                declare(self.bpmn_files.borrow_mut().read(self.identity(path), text, xml))
            }
            Some(XmlFormat::Bpel) => declare(bpel::read(xml)),
            Some(XmlFormat::Xmi) => {
                let activities = declare(xmi::read(xml))?;
                self.class_files.borrow_mut().add_xmi(path, xml);
                Ok(activities)
            }
            None => {
                Err(vec![xml.diagnostic(xml.root(), "the root element is not that of a supported model")])
            }
        }
    }
}

impl Loader for AnyFormat<'_> {
    fn read(&self, path: &Path) -> Result<String, String> {
        let (text, error) = read(self.files, path, limits::FILE_SIZE)?;
        if let Some(root) = Root::of(&text).filter(|root| root.format().is_none()) {
            return Err(root.refusal());
        }
        self.undecodable.set(error);
        Ok(text)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.files.real_path(path).unwrap_or_else(|_| without_dots(path))
    }

    fn may_import(&self, path: &Path) -> Result<(), String> {
        let real = self.files.real_path(path).map_err(|error| error.to_string())?;
        Syntax::of(&real).map(drop).ok_or_else(|| {
            "only a file with a model's extension, such as `.bauml` or `.bpmn`, can be imported".into()
        })
    }

    fn parse(&self, path: &Path, text: &str, file: FileId) -> File {
        let bindings = self.bindings.filter(|bindings| !bindings.is_empty());
        let bound = bindings.and_then(|bindings| bindings.get(&self.identity(path)));
        self.bound.borrow_mut().extend(bound.into_iter().flatten().cloned());
        if Root::of(text).is_some() {
            return self.parse_as(Syntax::Xml, path, text, file);
        }
        let parsed = self.parse_as(Syntax::of(path).unwrap_or(Syntax::Bauml), path, text, file);
        let is_model = || {
            let real = self.identity(path);
            Syntax::of(&real).is_some()
                && !real.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xml"))
        };
        match parsed.errors.first() {
            Some(error) if !is_model() => {
                File { errors: vec![unquoted(path, text, error)], ..File::default() }
            }
            _ => parsed,
        }
    }

    fn companions(&self) -> Vec<PathBuf> {
        let can_read = |path: &Path| self.may_import(path).is_ok() && self.read(path).is_ok();
        let mut companions = self.class_files.borrow_mut().take_mentioned(can_read);
        companions.extend(self.bound.take());
        if let Some(processes) = self.processes {
            companions.extend(self.bpmn_files.borrow_mut().companions(processes));
        }
        companions
    }

    fn finish(&self) -> File {
        let mut whole = self.class_files.take().lower(&|path| self.identity(path));
        for read in self.bpmn_files.take().finish() {
            let file = declare(read).unwrap_or_else(|errors| File { errors, ..File::default() });
            whole.declarations.extend(file.declarations);
            whole.errors.extend(file.errors);
            whole.warnings.extend(file.warnings);
        }
        whole
    }
}

/// An error that gives the line at which reading failed, and nothing of the text.
fn unquoted(path: &Path, text: &str, error: &Diagnostic) -> Diagnostic {
    let before = error.span.and_then(|span| text.get(..span.start)).unwrap_or_default();
    let line = 1 + before.matches('\n').count();
    Diagnostic {
        span: None,
        message: format!("{} is not a model: reading it fails at line {line}", path.display()),
        help: Some("if it is one, give it its format's extension, such as `.bauml`, to see the error".into()),
    }
}

fn only(error: Diagnostic) -> Vec<Diagnostic> {
    vec![error]
}

fn declare(mut read: Result<Workflows, Vec<Diagnostic>>) -> Result<File, Vec<Diagnostic>> {
    let workflows = read.iter_mut().flat_map(|read| &mut read.workflows);
    workflows.for_each(|workflow| workflow.diagram.describe_unnamed());
    declare_as_named(read)
}

/// For a text format, in which each id is the name that its author sees.
fn declare_as_named(read: Result<Workflows, Vec<Diagnostic>>) -> Result<File, Vec<Diagnostic>> {
    let Workflows { workflows, warnings } = read?;
    let declarations =
        workflows.into_iter().map(|workflow| Declaration::Imported(Box::new(workflow))).collect();
    Ok(File { foreign: true, declarations, warnings, ..File::default() })
}
