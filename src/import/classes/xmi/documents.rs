//! The XMI files of one model, and the references that lead from one into another.

use std::collections::BTreeMap;
use std::path::Path;

use ahash::AHashMap;
use bauml_lang::source::Span;
use bauml_lang::syntax::Name;
use roxmltree::Node;

use crate::import::Syntax;
use crate::import::classes::{Identity, Source};
use crate::import::xmi::model::{Xmi, pointer, prefixed};
use crate::import::xml::{Xml, attribute, children, tag};

/// The properties whose targets matter to a class diagram, and so are followed into other files.
const FOLLOWED: [&str; 17] = [
    "association",
    "client",
    "constrainedElement",
    "context",
    "contract",
    "general",
    "generalization",
    "generalizationSet",
    "memberEnd",
    "nestedClassifier",
    "ownedMember",
    "packagedElement",
    "redefinedProperty",
    "specific",
    "subsettedProperty",
    "supplier",
    "type",
];

/// An element, or the reference as it is written if nothing at hand has it.
pub type Target<'a> = Result<Node<'a, 'a>, &'a str>;

pub struct Documents<'a> {
    all: Vec<Document<'a>>,
    /// By the address of its tree, which each of its nodes knows, the position of a document.
    positions: AHashMap<usize, usize>,
}

struct Document<'a> {
    xmi: Xmi<'a>,
    /// The positions of the documents that it names, by their paths from it.
    linked: AHashMap<String, usize>,
    /// By id, what a tool declares outside the model. Enterprise Architect keeps its primitive types there.
    extensions: AHashMap<&'a str, Node<'a, 'a>>,
}

/// The path that a URI stands for, relative to the file that has it. `None` for a tool's library or the web.
pub fn local_path(uri: &str) -> Option<String> {
    // Eclipse's workspace is not at hand, but the file may lie beside this one.
    let path = if uri.starts_with("platform:/resource/") { uri.rsplit('/').next()? } else { uri };
    let is_local = !path.is_empty() && !path.contains(':');
    is_local.then(|| percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned())
}

/// The other XMI files that the class diagram points into.
pub fn linked_files(xml: &Xml) -> Vec<Name> {
    let mut files = BTreeMap::new();
    for node in xml.root().descendants() {
        let listed = node.attributes().filter(|given| FOLLOWED.contains(&given.name()));
        let href = attribute(node, "href").filter(|_| FOLLOWED.contains(&tag(node)));
        for reference in listed.flat_map(|given| given.value().split_whitespace()).chain(href) {
            let path = reference.split_once('#').and_then(|(uri, _)| local_path(uri));
            if let Some(path) = path.filter(|path| Syntax::of(Path::new(path)) == Some(Syntax::Xml)) {
                files.entry(path).or_insert_with(|| xml.span(node));
            }
        }
    }
    files.into_iter().map(|(path, span)| Name::new(path, span)).collect()
}

fn address(node: Node) -> usize {
    std::ptr::from_ref(node.document()).addr()
}

impl<'a> Documents<'a> {
    pub fn new(parsed: &'a [(&Source, Xml<'a>)], identity: Identity) -> Self {
        let by_identity: AHashMap<_, _> =
            parsed.iter().map(|(source, _)| identity(&source.path)).zip(0..).collect();
        let document = |(source, xml): &'a (&Source, Xml<'a>)| {
            let find = |name: Name| {
                let position = *by_identity.get(&identity(&source.path.with_file_name(&name.text)))?;
                Some((name.text, position))
            };
            let outside = children(xml.root(), "Extension").flat_map(|extension| extension.descendants());
            Document {
                xmi: Xmi::new(xml),
                linked: linked_files(xml).into_iter().filter_map(find).collect(),
                extensions: outside.filter_map(|node| Some((prefixed(node, "id")?, node))).collect(),
            }
        };
        let positions = parsed.iter().map(|(_, xml)| address(xml.root())).zip(0..).collect();
        Self { all: parsed.iter().map(document).collect(), positions }
    }

    fn of(&self, node: Node) -> &Document<'a> {
        &self.all[self.positions[&address(node)]]
    }

    /// The elements of all the models, in the order of their files.
    pub fn elements(&self) -> impl Iterator<Item = Node<'a, 'a>> {
        self.all.iter().flat_map(|document| &document.xmi.elements).copied()
    }

    pub fn roots(&self) -> impl Iterator<Item = Node<'a, 'a>> {
        self.all.iter().map(|document| document.xmi.xml.root())
    }

    pub fn span(&self, node: Node) -> Span {
        self.of(node).xmi.xml.span(node)
    }

    pub fn line(&self, node: Node) -> usize {
        self.of(node).xmi.xml.line(node)
    }

    /// What `id` or `file#id` stands for in the file of `node`.
    pub fn resolve(&self, node: Node, reference: &'a str) -> Target<'a> {
        let here = self.of(node);
        let found = match reference.split_once('#') {
            None => here.xmi.by_id(reference),
            Some(("", id)) => here.xmi.by_id(id),
            Some((uri, id)) => {
                local_path(uri).and_then(|path| self.all[*here.linked.get(&path)?].xmi.by_id(id))
            }
        };
        found.ok_or(reference)
    }

    /// What a tool declares with this id outside the model, in the file of `node`.
    pub fn in_extension(&self, node: Node, id: &str) -> Option<Node<'a, 'a>> {
        self.of(node).extensions.get(id).copied()
    }

    /// The elements of a property, whether it lists their ids, points at each, or holds them.
    pub fn targets(&self, node: Node<'a, 'a>, property: &'static str) -> Vec<Target<'a>> {
        // Eclipse may write the metaclass before a reference into another file.
        let listed = attribute(node, property)
            .unwrap_or_default()
            .split_whitespace()
            .filter(|id| !id.starts_with("uml:"));
        let nested =
            children(node, property).map(|part| pointer(part).map_or(Ok(part), |id| self.resolve(node, id)));
        listed.map(|id| self.resolve(node, id)).chain(nested).collect()
    }

    /// Those of the [`Self::targets`] that are at hand.
    pub fn all(&self, node: Node<'a, 'a>, property: &'static str) -> Vec<Node<'a, 'a>> {
        self.targets(node, property).into_iter().flatten().collect()
    }

    pub fn one(&self, node: Node<'a, 'a>, property: &'static str) -> Option<Node<'a, 'a>> {
        self.all(node, property).into_iter().next()
    }
}
