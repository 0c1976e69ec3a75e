//! What an XML reader knows, as a table, so that it never skips anything by accident.
//!
//! A reader lists the elements that it models, those that are harmless, and the values of the
//! attributes that steer it. [`Vocabulary::unknowns`] finds all else. The reader then makes the checks
//! that each could affect unknown. Every list is a string of names with spaces between them.

use ahash::AHashSet;
use bauml_lang::workflow::{Affects, Unmodelled};
use roxmltree::Node;

use super::xml::{Xml, tag};

/// The spellings that [`super::xml::flag`] reads.
pub const BOOLEAN: &str = "true True 1 yes false False 0 no";

pub struct Vocabulary {
    /// Parents, and the children that the reader models in them. Those are searched in turn.
    pub modelled: &'static [(&'static str, &'static str)],
    /// Elements that may stand anywhere and change no verdict. What they hold is not searched.
    pub harmless: &'static str,
    /// Modelled elements whose contents are not searched: data, or something that is read separately.
    pub closed: &'static str,
    /// Modelled elements of which the reader takes only the first in each parent.
    pub single: &'static str,
    /// Attributes, and the values that they may have.
    pub values: &'static [(&'static str, &'static str)],
}

/// Something in a file that a [`Vocabulary`] does not list.
pub struct Unknown<'a, 'text> {
    pub node: Node<'a, 'text>,
    /// The attribute whose value is unknown. With none, the element itself is.
    pub attribute: Option<&'static str>,
    /// A noun phrase, such as "the element `retry` in `invoke`".
    pub what: String,
}

impl Unknown<'_, '_> {
    pub fn affecting(self, affects: Affects, xml: &Xml) -> Unmodelled {
        Unmodelled { span: xml.span(self.node), what: self.what, affects }
    }
}

/// Whether a list of names has this one.
pub fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

impl Vocabulary {
    /// What is unknown in `root` and below it, in the order of the file.
    pub fn unknowns<'a, 'text>(&self, root: Node<'a, 'text>) -> Vec<Unknown<'a, 'text>> {
        self.unknowns_or_foreign(root, |_| false)
    }

    /// The same, and each element of another namespace, which only shares its name with a listed one.
    pub fn unknowns_or_foreign<'a, 'text>(
        &self,
        root: Node<'a, 'text>,
        is_foreign: fn(Node) -> bool,
    ) -> Vec<Unknown<'a, 'text>> {
        let mut found = Vec::new();
        self.search(root, is_foreign, &mut found);
        found
    }

    /// The attributes of one element that have a value which is not listed.
    pub fn unknown_values<'a, 'text>(&self, node: Node<'a, 'text>) -> Vec<Unknown<'a, 'text>> {
        let given = node.attributes().filter(|given| given.namespace().is_none());
        let unknown = given.filter_map(|given| {
            let (names, values) = self.values.iter().find(|(names, _)| lists(names, given.name()))?;
            let name = names.split_ascii_whitespace().find(|&name| name == given.name())?;
            let value = given.value().trim();
            let what = || format!("the value `{value}` of `{name}`");
            (!lists(values, value)).then(|| Unknown { node, attribute: Some(name), what: what() })
        });
        unknown.collect()
    }

    fn search<'a, 'text>(
        &self,
        node: Node<'a, 'text>,
        is_foreign: fn(Node) -> bool,
        found: &mut Vec<Unknown<'a, 'text>>,
    ) {
        let parent = tag(node);
        found.extend(self.unknown_values(node));
        if node.first_element_child().is_none() {
            return;
        }
        let allowed: Vec<_> = self.modelled.iter().filter(|(parents, _)| lists(parents, parent)).collect();
        let mut seen = AHashSet::new();
        for child in node.children().filter(Node::is_element) {
            let name = tag(child);
            let is_modelled = allowed.iter().any(|(_, children)| lists(children, name));
            if is_foreign(child) && (is_modelled || lists(self.harmless, name)) {
                found.push(Unknown {
                    node: child,
                    attribute: None,
                    what: format!("a tool's own element `{name}`"),
                });
            }
            let what = if !is_modelled {
                if lists(self.harmless, name) {
                    continue;
                }
                format!("the element `{name}` in `{parent}`")
            } else if lists(self.single, name) && !seen.insert(name) {
                format!("a second `{name}` in `{parent}`")
            } else {
                if lists(self.closed, name) {
                    found.extend(self.unknown_values(child));
                } else {
                    self.search(child, is_foreign, found);
                }
                continue;
            };
            found.push(Unknown { node: child, attribute: None, what });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_that_is_not_listed_is_found() {
        let vocabulary = Vocabulary {
            modelled: &[("plan step", "step data"), ("step", "exit")],
            harmless: "note",
            closed: "data",
            single: "exit",
            values: &[("urgent", BOOLEAN)],
        };
        let text = "<plan><note><any/></note><exit/><step urgent='soon'><data><any/></data><exit/><exit/>
            <step urgent='no'><retry><any/></retry></step></step></plan>";
        let xml = Xml::parse(text, 0).unwrap();
        let found: Vec<_> = vocabulary.unknowns(xml.root()).into_iter().map(|one| one.what).collect();
        let expected = [
            "the element `exit` in `plan`",
            "the value `soon` of `urgent`",
            "a second `exit` in `step`",
            "the element `retry` in `step`",
        ];
        assert_eq!(found, expected);
    }
}
