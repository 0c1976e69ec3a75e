//! From a file to its text, and from its extension and root element to its format.

use std::path::Path;

use bauml_lang::source::{Diagnostic, FileId, Span, unix_lines};
use quick_xml::events::Event;
use quick_xml::name::ResolveResult;
use roxmltree::Node;

use crate::runtime::files::Files;

/// The [`decode`]d text of a file of at most `limit` bytes, or why there is none.
pub fn read(files: &dyn Files, path: &Path, limit: usize) -> Result<(String, Option<Diagnostic>), String> {
    let bytes = files.read(path, limit + 1).map_err(|error| error.to_string())?;
    if bytes.len() > limit {
        return Err(format!("it is larger than {} MiB", limit >> 20));
    }
    let (text, error) = decode(&bytes, 0);
    if text.chars().take(2).any(|c| c == '\0') {
        return Err("it is not text, or is UTF-32 or UTF-16 with no byte order mark; save it as UTF-8".into());
    }
    Ok((unix_lines(text), error))
}

/// The text in the encoding that a byte order mark or XML declaration gives, else UTF-8.
/// It comes back even with an error, which points into it.
pub fn decode(bytes: &[u8], file: FileId) -> (String, Option<Diagnostic>) {
    let (text, encoding, malformed) = xmldecl::parse(bytes).unwrap_or(encoding_rs::UTF_8).decode(bytes);
    let error = malformed.then(|| {
        let start = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        Diagnostic {
            span: Some(Span { file, start, end: start }),
            message: format!("the file is not valid {}", encoding.name()),
            help: Some("save it as UTF-8".to_owned()),
        }
    });
    (text.into_owned(), error)
}

/// What a file's extension says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Bauml,
    Use,
    Ocl,
    Lola,
    Tpn,
    /// The root element tells the [`XmlFormat`].
    Xml,
}

impl Syntax {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "bauml" => Self::Bauml,
            "use" => Self::Use,
            "ocl" => Self::Ocl,
            "lola" => Self::Lola,
            "tpn" => Self::Tpn,
            "xml" | "pnml" | "pnmlx" | "bpmn" | "bpmn2" | "bpel" | "xmi" | "uml" => Self::Xml,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum XmlFormat {
    Pnml,
    Wbm,
    Bpmn,
    Bpel,
    Xmi,
}

impl XmlFormat {
    pub fn of(root: Node) -> Option<Self> {
        Root::new(root.tag_name().name(), root.tag_name().namespace().unwrap_or_default()).format()
    }
}

/// The root element of an XML file.
pub struct Root {
    name: String,
    /// In lower case.
    namespace: String,
}

impl Root {
    fn new(name: &str, namespace: &str) -> Self {
        Self { name: name.into(), namespace: namespace.to_ascii_lowercase() }
    }

    /// `None` if the text does not start as XML does. What follows the first tag is not read.
    pub fn of(text: &str) -> Option<Self> {
        let text = Some(text.trim_start()).filter(|text| text.starts_with('<'))?;
        let mut reader = quick_xml::NsReader::from_str(text);
        loop {
            match reader.read_resolved_event().ok()? {
                (namespace, Event::Start(tag) | Event::Empty(tag)) => {
                    let namespace = if let ResolveResult::Bound(bound) = namespace { bound.0 } else { &[] };
                    let [name, namespace] =
                        [tag.local_name().into_inner(), namespace].map(String::from_utf8_lossy);
                    return Some(Self::new(&name, &namespace));
                }
                (_, Event::Eof) => return None,
                _ => {}
            }
        }
    }

    pub fn format(&self) -> Option<XmlFormat> {
        Some(match self.name.as_str() {
            _ if self.unread_format().is_some() => return None,
            "pnml" => XmlFormat::Pnml,
            "model" if self.namespace.contains("wbim") => XmlFormat::Wbm,
            "definitions" => XmlFormat::Bpmn,
            "process" => XmlFormat::Bpel,
            "XMI" => XmlFormat::Xmi,
            _ if self.namespace.contains("uml") => XmlFormat::Xmi,
            _ => return None,
        })
    }

    /// The name of a neighbouring format that has no reader.
    fn unread_format(&self) -> Option<&'static str> {
        let is_in = |part| self.namespace.contains(part);
        Some(match self.name.as_str() {
            "EPackage" => "Ecore",
            "definitions" | "description" if is_in("wsdl") => "WSDL",
            "definitions" if is_in("/dmn") => "DMN",
            "definitions" if is_in("/cmmn") => "CMMN",
            "Package" if is_in("xpdl") => "XPDL",
            "model" if is_in("archimate") => "ArchiMate",
            "epml" => "EPML",
            "specificationSet" => "YAWL",
            "workspaceElements" => "CPN Tools",
            "mxfile" | "mxGraphModel" => "draw.io",
            _ => return None,
        })
    }

    /// Why a file with this root is no model.
    pub fn refusal(&self) -> String {
        let what = match self.unread_format() {
            Some(format) => format!("the {format} format is not read"),
            None => format!("an XML file whose root is `{}` is not a supported model", self.name),
        };
        what + "; BPMN 2.0, BPEL, UML XMI, PNML and WebSphere Business Modeler files are"
    }
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn text_is_decoded_as_the_file_declares() {
        assert_eq!(decode(b"\xEF\xBB\xBFcaf\xC3\xA9", 0), ("café".to_owned(), None));
        assert_eq!(decode(b"\xFF\xFEa\0\xE9\0", 0), ("aé".to_owned(), None));
        assert!(decode(b"<?xml version='1.0' encoding='windows-1252'?>\x80", 0).0.ends_with('€'));
        assert_eq!(decode(b"caf\xE9", 0).1.unwrap().span.unwrap().start, 3);
    }
}
