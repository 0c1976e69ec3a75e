//! From a file to its text, and from its extension and root element to its format.

use std::io::Read;
use std::path::Path;

use bauml_lang::source::{Diagnostic, FileId, Span, unix_lines};
use roxmltree::Node;

/// The [`decode`]d text of a file of at most `limit` bytes, or why there is none.
pub fn read(path: &Path, limit: usize) -> Result<(String, Option<Diagnostic>), String> {
    let mut bytes = Vec::new();
    let read = |file: std::fs::File| file.take(limit as u64 + 1).read_to_end(&mut bytes);
    if std::fs::File::open(path).and_then(read).map_err(|error| error.to_string())? > limit {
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
            "xml" | "pnml" | "bpmn" | "bpmn2" | "bpel" | "xmi" | "uml" => Self::Xml,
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
        let namespace = root.tag_name().namespace().unwrap_or_default().to_ascii_lowercase();
        Some(match root.tag_name().name() {
            "pnml" => Self::Pnml,
            "model" if namespace.contains("wbim") => Self::Wbm,
            "definitions" if !namespace.contains("wsdl") && !namespace.contains("/dmn") => Self::Bpmn,
            "process" => Self::Bpel,
            "XMI" => Self::Xmi,
            _ if namespace.contains("uml") => Self::Xmi,
            _ => return None,
        })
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
