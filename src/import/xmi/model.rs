//! What every reader of XMI shares: an element's metaclass, its references, and literal values.
//!
//! Tools differ in how they write each of these, so readers ask here and never look at the XML's form.

use ahash::AHashMap;
use roxmltree::Node;

use crate::import::xml::{self, Xml, attribute, child, children, tag};

pub struct Xmi<'a> {
    pub xml: &'a Xml<'a>,
    /// The model's elements in the order of the file, without tools' extensions and mere references.
    pub elements: Vec<Node<'a, 'a>>,
    ids: AHashMap<&'a str, Node<'a, 'a>>,
}

impl<'a> Xmi<'a> {
    pub fn new(xml: &'a Xml<'a>) -> Self {
        let (mut elements, mut ids, mut pending) = (Vec::new(), AHashMap::new(), vec![xml.root()]);
        while let Some(node) = pending.pop() {
            elements.push(node);
            if let Some(id) = prefixed(node, "id") {
                ids.entry(id).or_insert(node);
            }
            let is_model_element =
                |part: &Node| !matches!(tag(*part), "" | "Extension" | "Diagram") && pointer(*part).is_none();
            pending.extend(node.children().rev().filter(is_model_element));
        }
        Self { xml, elements, ids }
    }

    pub fn by_id(&self, id: &str) -> Option<Node<'a, 'a>> {
        self.ids.get(id).copied()
    }

    /// The elements of a property, whether it lists their ids, points at each, or holds them.
    /// Those in other files are left out.
    pub fn all(&self, node: Node<'a, 'a>, property: &'static str) -> Vec<Node<'a, 'a>> {
        let listed = attribute(node, property).unwrap_or_default().split_whitespace();
        let nested =
            children(node, property).filter_map(|part| pointer(part).map_or(Some(part), |id| self.by_id(id)));
        listed.filter_map(|id| self.by_id(id.trim_start_matches('#'))).chain(nested).collect()
    }

    pub fn one(&self, node: Node<'a, 'a>, property: &'static str) -> Option<Node<'a, 'a>> {
        self.all(node, property).into_iter().next()
    }
}

/// An attribute of XMI itself, such as `xmi:type`, as opposed to a property of the same name.
pub fn prefixed<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes()
        .find(|given| given.name() == name && given.namespace().is_some())
        .map(|given| given.value())
}

/// The id that an element stands for, if it is only a reference.
pub fn pointer<'a>(node: Node<'a, '_>) -> Option<&'a str> {
    let href = || attribute(node, "href").map(|href| href.trim_start_matches('#'));
    node.attributes().find(|given| given.name() == "idref").map(|given| given.value()).or_else(href)
}

/// Such as `ForkNode`. It is empty where the file leaves it to the property that holds the element.
pub fn metaclass<'a>(node: Node<'a, 'a>) -> &'a str {
    let is_uml = node.tag_name().namespace().is_some() && tag(node).starts_with(char::is_uppercase);
    prefixed(node, "type").map_or(if is_uml { tag(node) } else { "" }, xml::local)
}

/// The text of a value specification. A literal that leaves out its value has its type's default.
pub fn value(specification: Node) -> String {
    let given = |name| {
        attribute(specification, name)
            .map(str::to_owned)
            .or_else(|| child(specification, name).map(xml::text))
    };
    let default = match metaclass(specification) {
        "LiteralInteger" | "LiteralUnlimitedNatural" | "LiteralReal" => "0",
        "LiteralBoolean" => "false",
        _ => "",
    };
    given("value")
        .or_else(|| given("body"))
        .or_else(|| given("symbol"))
        .map_or(default.to_owned(), |text| text.trim().to_owned())
}
