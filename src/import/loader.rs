//! Reads a model file of any supported format, by handing it to that format's reader.

use std::cell::{Cell, RefCell};
use std::path::Path;

use bauml_lang::source::{Diagnostic, FileId, Span};
use bauml_lang::syntax::{Declaration, File};
use bauml_lang::{Loader, limits, parse};

use super::nets::{lola, pnml, tpn};
use super::xml::{Xml, tag};
use super::{Syntax, Workflows, XmlFormat, bpel, bpmn, classes, read, wbm, xmi};

#[derive(Default)]
pub struct AnyFormat {
    /// What was wrong with the bytes of the file that was read last, and is parsed next.
    undecodable: Cell<Option<Diagnostic>>,
    use_files: RefCell<classes::UseFiles>,
}

impl Loader for AnyFormat {
    fn read(&self, path: &Path) -> Result<String, String> {
        let (text, error) = read(path, limits::FILE_SIZE)?;
        self.undecodable.set(error);
        Ok(text)
    }

    fn parse(&self, path: &Path, text: &str, file: FileId) -> File {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let read = match (self.undecodable.take(), Syntax::of(path)) {
            // These readers refuse such bytes themselves, unless they are in a comment.
            (_, Some(Syntax::Use)) => return self.use_files.borrow_mut().read(text, file),
            (_, Some(Syntax::Ocl)) => return classes::read_complete_ocl(text, file),
            (Some(error), _) => {
                Err(vec![Diagnostic { span: error.span.map(|span| Span { file, ..span }), ..error }])
            }
            (_, None | Some(Syntax::Bauml)) => return parse::file(text, file),
            (_, Some(Syntax::Lola)) => declare(lola::read(&stem, text, file).map_err(only)),
            (_, Some(Syntax::Tpn)) => declare(tpn::read(&stem, text, file).map_err(only)),
            (_, Some(Syntax::Xml)) => {
                Xml::parse(text, file).map_err(only).and_then(|xml| read_xml(&stem, &xml))
            }
        };
        read.unwrap_or_else(|errors| File { errors, ..File::default() })
    }

    fn finish(&self) -> File {
        self.use_files.take().lower()
    }
}

fn read_xml(stem: &str, xml: &Xml) -> Result<File, Vec<Diagnostic>> {
    match XmlFormat::of(xml.root()) {
        Some(XmlFormat::Pnml) => declare(pnml::read(stem, xml).map_err(only)),
        Some(XmlFormat::Wbm) => declare(wbm::read(xml).map_err(only)),
        Some(XmlFormat::Bpmn) => declare(bpmn::read(xml)),
        Some(XmlFormat::Bpel) => declare(bpel::read(xml)),
        Some(XmlFormat::Xmi) => {
            let (activities, mut file) = (declare(xmi::read(xml))?, classes::read_xmi_classes(xml));
            file.declarations.extend(activities.declarations);
            file.warnings.extend(activities.warnings);
            Ok(file)
        }
        None => {
            let message = format!("an XML file whose root is `{}` is not a supported model", tag(xml.root()));
            let help = "BPMN 2.0, BPEL, UML XMI, PNML and WebSphere Business Modeler files are";
            Err(vec![Diagnostic::new(xml.span(xml.root()), message, help)])
        }
    }
}

fn only(error: Diagnostic) -> Vec<Diagnostic> {
    vec![error]
}

fn declare(read: Result<Workflows, Vec<Diagnostic>>) -> Result<File, Vec<Diagnostic>> {
    let Workflows { workflows, warnings } = read?;
    let declarations =
        workflows.into_iter().map(|workflow| Declaration::Imported(Box::new(workflow))).collect();
    Ok(File { foreign: true, declarations, warnings, ..File::default() })
}
