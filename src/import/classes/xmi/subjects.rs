//! Constraints that are not about one class: those on a type of values, and those on several classes.
//!
//! What cannot be modelled of them puts in doubt only the classes that they could bind.

use ahash::{AHashMap, AHashSet};
use bauml_lang::limits;
use bauml_lang::model::Spoils;
use bauml_lang::parse::lexer::Token;
use bauml_lang::source::Span;
use indexmap::IndexSet;
use roxmltree::Node;

use super::Reader;
use super::documents::Target;
use super::types::is_value_type;
use crate::import::xmi::model::metaclass;
use crate::import::xml::{self, children, tag};

/// What is looked up for each such constraint.
pub struct SubjectIndex<'a> {
    /// By primitive type, the classes whose instances hold its values.
    holders: AHashMap<Node<'a, 'a>, IndexSet<Node<'a, 'a>>>,
    /// Each class with the name of each attribute and end that it declares.
    properties: AHashSet<(Node<'a, 'a>, String)>,
}

pub fn constraint_called(name: &str) -> String {
    if name.is_empty() { "a constraint with no name".into() } else { format!("the constraint `{name}`") }
}

/// Names that an expression may read from `self`: its first word, and each one after `self.`.
pub fn features_of_self(tokens: &[(Token, Span)]) -> Vec<String> {
    let feature = |at: usize| match tokens[at..] {
        [(Token::Word("self"), _), (Token::Symbol("."), _), (Token::Word(name), _), ..] => Some(name.into()),
        [(Token::Word(name), _), ..] if at == 0 => Some(name.into()),
        _ => None,
    };
    (0..tokens.len()).filter_map(feature).collect()
}

impl<'a> Reader<'a> {
    pub(super) fn subject_index(&self) -> SubjectIndex<'a> {
        let mut holders = AHashMap::<_, IndexSet<_>>::new();
        for node in self.documents.elements() {
            let types = match tag(node) {
                "ownedAttribute" | "ownedEnd" | "qualifier" => self.documents.all(node, "type"),
                "generalization" => self.documents.all(node, "general"),
                _ => continue,
            };
            for ty in types.into_iter().filter(|&ty| self.has_plain_values(ty)) {
                let mut owners = node.ancestors().skip(1).map(|owner| self.classes_about(owner));
                let classes = owners.find(|classes| !classes.is_empty()).unwrap_or_default();
                for general in self.with_general_types(ty) {
                    holders.entry(general).or_default().extend(&classes);
                }
            }
        }
        let properties =
            self.properties.values().map(|property| (property.class, property.name.text.clone()));
        SubjectIndex { holders, properties: properties.collect() }
    }

    /// The type, and all that it specialises.
    fn with_general_types(&self, ty: Node<'a, 'a>) -> IndexSet<Node<'a, 'a>> {
        let (mut found, mut done) = (IndexSet::from([ty]), 0);
        while let Some(&next) = found.get_index(done).filter(|_| done <= limits::ANCESTORS) {
            found.extend(
                children(next, "generalization").flat_map(|edge| self.documents.all(edge, "general")),
            );
            done += 1;
        }
        found
    }

    /// Whether it is an enumeration, a primitive type, or a data type that is read as one.
    pub(super) fn has_plain_values(&self, node: Node<'a, 'a>) -> bool {
        metaclass(node) == "Enumeration" || (is_value_type(metaclass(node)) && !self.is_class(node))
    }

    /// For a constraint whose `self` is a value of one of the `types`.
    pub(super) fn constraint_on_values(
        &mut self,
        rule: Node<'a, 'a>,
        types: &[Target<'a>],
        index: &SubjectIndex<'a>,
    ) {
        let what = constraint_called(&xml::name(rule));
        let advice = "state it as an invariant of each class that has an attribute of the type";
        // The classes of a `.bauml` file may hold an enumeration too, and the index does not have them.
        if types.iter().flatten().any(|&ty| metaclass(ty) == "Enumeration") {
            return self.unmodelled(rule, what, advice, Spoils::Witnesses, None);
        }
        let classes: IndexSet<_> =
            types.iter().flatten().filter_map(|ty| index.holders.get(ty)).flatten().collect();
        if classes.is_empty() {
            self.warn(
                rule,
                format!("{what} is on a type that no attribute has, so it binds nothing"),
                advice,
            );
        }
        for &class in classes {
            self.unmodelled(rule, what.clone(), advice, Spoils::Witnesses, Some(class));
        }
    }

    /// A constraint with no context binds the `first` class that it constrains. It may be meant for each of the
    /// others too, unless it reads a property of `self` that the other lacks. `features` are the names it reads.
    pub(super) fn doubt_further_classes(
        &mut self,
        rule: Node<'a, 'a>,
        first: Node<'a, 'a>,
        features: &[String],
        index: &SubjectIndex<'a>,
    ) {
        let has = |line: &[Node<'a, 'a>], name: &String| {
            line.iter().any(|&class| index.properties.contains(&(class, name.clone())))
        };
        let first_line = [vec![first], self.ancestors(first)].concat();
        let read: IndexSet<_> = features.iter().filter(|name| has(&first_line, name)).collect();
        let constrained = self.documents.all(rule, "constrainedElement");
        let others: IndexSet<_> = constrained.into_iter().flat_map(|node| self.classes_about(node)).collect();
        for other in others {
            let line = [vec![other], self.ancestors(other)].concat();
            if !line.contains(&first) && read.iter().all(|name| has(&line, name)) {
                let what =
                    format!("what {} says of `{}`", constraint_called(&xml::name(rule)), xml::name(other));
                let advice = "write a `context` for each class that it binds";
                self.unmodelled(rule, what, advice, Spoils::Witnesses, Some(other));
            }
        }
    }
}
