//! What every XML reader shares: parsing within limits, positions, and looking up by local name.
//!
//! Tools disagree on prefixes and namespace versions, so readers match local names only.

use bauml_lang::source::{Diagnostic, FileId, Span};
use bauml_lang::workflow::{Element, ElementKind};
use quick_xml::events::Event;
use roxmltree::{Document, Error, Node, ParsingOptions};

/// Readers may recurse once per level of nesting.
pub const MAX_DEPTH: usize = 200;
pub const MAX_NODES: u32 = 4_000_000;
/// The most attributes of one element, counting the namespace declarations that it inherits.
const MAX_ATTRIBUTES: usize = 1000;

pub struct Xml<'text> {
    document: Document<'text>,
    file: FileId,
    line_starts: Vec<usize>,
}

impl<'text> Xml<'text> {
    /// A document type definition is refused, so no entity is ever expanded or loaded.
    pub fn parse(text: &'text str, file: FileId) -> Result<Self, Diagnostic> {
        refuse_deep_or_wide(text, file)?;
        let line_starts: Vec<usize> = codespan_reporting::files::line_starts(text).collect();
        let options = ParsingOptions { nodes_limit: MAX_NODES, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text, options)
            .map_err(|error| explain(&error, text, file, &line_starts))?;
        Ok(Self { document, file, line_starts })
    }

    pub fn root(&self) -> Node<'_, 'text> {
        self.document.root_element()
    }

    /// The `<` and the name of an element's start tag.
    pub fn span(&self, node: Node) -> Span {
        let start = node.range().start;
        let tag = self.document.input_text().get(start..).unwrap_or_default();
        let length = tag.find(|c: char| c.is_whitespace() || c == '>' || c == '/').unwrap_or(0);
        Span { file: self.file, start, end: start + length }
    }

    /// The line of an element's start tag, from 1.
    pub fn line(&self, node: Node) -> usize {
        self.line_starts.partition_point(|&start| start <= node.range().start)
    }

    /// An element's `id` in any namespace. One with none goes by its tag and line.
    pub fn id(&self, node: Node) -> String {
        let given = node.attributes().find(|id| id.name() == "id" && !id.value().trim().is_empty());
        given.map_or_else(|| format!("{}@{}", tag(node), self.line(node)), |id| id.value().trim().to_owned())
    }

    /// A diagram element with the id, name and position of `node`.
    pub fn element(&self, node: Node, kind: ElementKind) -> Element {
        Element::new(kind, self.id(node), name(node), self.span(node))
    }

    /// An error or warning at an element.
    pub fn diagnostic(&self, node: Node, message: impl Into<String>) -> Diagnostic {
        Diagnostic { span: Some(self.span(node)), message: message.into(), help: None }
    }
}

/// Refuses XML that is nested too deeply or has too many attributes, in a streaming pass before the tree is
/// built, since that takes quadratic time and memory in them. What is not well-formed is left for the tree's
/// parser to explain.
pub fn refuse_deep_or_wide(text: &str, file: FileId) -> Result<(), Diagnostic> {
    let mut reader = quick_xml::Reader::from_str(text);
    // For each open element, the namespace declarations on it and around it.
    let mut open = Vec::new();
    loop {
        let start = text.floor_char_boundary(reader.buffer_position() as usize);
        let (element, has_content) = match reader.read_event() {
            Ok(Event::Start(element)) => (element, true),
            Ok(Event::Empty(element)) => (element, false),
            Ok(Event::End(_)) => {
                open.pop();
                continue;
            }
            Ok(Event::Eof) | Err(_) => return Ok(()),
            Ok(_) => continue,
        };
        let mut namespaces = open.last().copied().unwrap_or(0);
        let mut attributes = namespaces;
        for attribute in element.attributes().with_checks(false).map_while(Result::ok) {
            attributes += 1;
            namespaces += usize::from(attribute.key.as_namespace_binding().is_some());
        }
        let message = if open.len() >= MAX_DEPTH {
            format!("elements are nested more than {MAX_DEPTH} deep")
        } else if attributes > MAX_ATTRIBUTES {
            format!("this element has more than {MAX_ATTRIBUTES} attributes and namespaces")
        } else {
            open.extend(has_content.then_some(namespaces));
            continue;
        };
        return Err(Diagnostic { span: Some(Span { file, start, end: start }), message, help: None });
    }
}

fn explain(error: &Error, text: &str, file: FileId, line_starts: &[usize]) -> Diagnostic {
    let (start, message, help) = match error {
        Error::DtdDetected => (
            text.find("<!DOCTYPE").unwrap_or(0),
            "a document type definition is not supported".to_owned(),
            Some("remove the `<!DOCTYPE …>`, and write out any entity that it defines".to_owned()),
        ),
        Error::NodesLimitReached => (0, format!("the file has more than {MAX_NODES} XML nodes"), None),
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
            (text.trim_end().len(), "the XML ends early; the file may be cut off".to_owned(), None)
        }
        _ => {
            let position = error.pos();
            let line = line_starts.get((position.row as usize).saturating_sub(1)).copied().unwrap_or(0);
            let column = text[line..].char_indices().nth((position.col as usize).saturating_sub(1));
            let start = column.map_or(text.len(), |(offset, _)| line + offset);
            (start, format!("the file is not well-formed XML: {error}"), None)
        }
    };
    Diagnostic { span: Some(Span { file, start, end: start }), message, help }
}

/// The child elements with this local name.
pub fn children<'a, 'text>(
    node: Node<'a, 'text>,
    name: &'static str,
) -> impl Iterator<Item = Node<'a, 'text>> + Clone {
    node.children().filter(move |child| child.is_element() && child.tag_name().name() == name)
}

/// The first child element with this local name.
pub fn child<'a, 'text>(node: Node<'a, 'text>, name: &'static str) -> Option<Node<'a, 'text>> {
    children(node, name).next()
}

/// An element's own text, with any comments in it skipped.
pub fn text(node: Node) -> String {
    node.children().filter(Node::is_text).filter_map(|part| part.text()).collect()
}

/// An element's local name. It is empty for text and comments.
pub fn tag<'text>(node: Node<'_, 'text>) -> &'text str {
    node.tag_name().name()
}

/// A qualified name without its prefix.
pub fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name).trim()
}

/// An attribute with no prefix. `Node::attribute` would also match a tool's `ext:name`, or `xmi:type`.
pub fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    let mut attributes = node.attributes();
    attributes.find(|given| given.name() == name && given.namespace().is_none()).map(|given| given.value())
}

/// An attribute that says yes or no, in any of the usual spellings.
pub fn flag(node: Node, name: &str) -> Option<bool> {
    match attribute(node, name)?.trim() {
        "true" | "True" | "1" | "yes" => Some(true),
        "false" | "False" | "0" | "no" => Some(false),
        _ => None,
    }
}

/// An element's `name` as it is shown, or nothing.
pub fn name(node: Node) -> String {
    tidy(attribute(node, "name").unwrap_or_default())
}

/// A name as it is shown. Modellers break labels over lines, so each run of white space is one space.
pub fn tidy(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> (usize, String) {
        let error = Xml::parse(text, 0).err().unwrap();
        (error.span.unwrap().start, error.message)
    }

    #[test]
    fn an_error_points_at_its_byte_after_accents() {
        let text = "<a>\n<é></b></a>";
        assert_eq!(refusal(text).0, text.find("</b>").unwrap());
    }

    #[test]
    fn entities_and_deep_nesting_are_refused() {
        assert!(refusal("<!DOCTYPE a [<!ENTITY x 'y'>]><a>&x;</a>").1.contains("document type"));
        assert!(refusal(&("<a>".repeat(100_000) + &"</a>".repeat(100_000))).1.contains("nested"));
    }

    #[test]
    fn attributes_count_with_the_namespaces_around_them() {
        let some = |name| (0..600).map(|n| format!(" {name}{n}='u'")).collect::<String>();
        let text = |outer| format!("<a{}><b{}/></a>", some(outer), some("p"));
        assert!(Xml::parse(&text("p"), 0).is_ok());
        let wide = text("xmlns:p");
        let message = "this element has more than 1000 attributes and namespaces".to_owned();
        assert_eq!(refusal(&wide), (wide.find("<b").unwrap(), message));
    }

    #[test]
    fn an_element_knows_its_line_and_tag() {
        let text = "<a>\r\n  <x:b xmlns:x='u'/></a>";
        let xml = Xml::parse(text, 0).unwrap();
        let node = child(xml.root(), "b").unwrap();
        let span = xml.span(node);
        assert_eq!((xml.line(node), &text[span.start..span.end]), (2, "<x:b"));
    }
}
