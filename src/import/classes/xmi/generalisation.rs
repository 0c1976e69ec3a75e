//! Superclasses, realised interfaces and generalisation sets.

use ahash::AHashMap;
use bauml_lang::limits;
use bauml_lang::model::Spoils;
use bauml_lang::syntax::Name;
use indexmap::{IndexMap, IndexSet};
use roxmltree::Node;

use super::Reader;
use crate::import::classes::diagram::GeneralisationSet;
use crate::import::xmi::model::metaclass;
use crate::import::xml::{self, flag, tag};

fn is_generalisation(node: Node) -> bool {
    tag(node) == "generalization" || metaclass(node) == "Generalization"
}

fn is_realisation(node: Node) -> bool {
    tag(node) == "interfaceRealization" || ["InterfaceRealization", "Realization"].contains(&metaclass(node))
}

impl<'a> Reader<'a> {
    /// Some tools keep the edge in the package, and not in the class that it starts at.
    fn specific(&self, edge: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
        let owner = edge.parent().filter(|_| ["generalization", "interfaceRealization"].contains(&tag(edge)));
        owner.or_else(|| self.documents.one(edge, "specific")).or_else(|| self.documents.one(edge, "client"))
    }

    pub(super) fn generalisations(&mut self) {
        let mut parents = AHashMap::<_, IndexSet<_>>::new();
        for edge in self.documents.elements().filter(|&edge| is_generalisation(edge) || is_realisation(edge))
        {
            let Some(specific) = self.specific(edge) else { continue };
            let ends =
                ["general", "contract", "supplier"].map(|property| self.documents.targets(edge, property));
            // A plain realisation only relates two descriptions, unless it ends at an interface.
            let is_loose = metaclass(edge) == "Realization" && tag(edge) != "interfaceRealization";
            let generals = ends.into_iter().find(|targets| !targets.is_empty()).unwrap_or_default();
            if generals.is_empty() && !is_loose && self.is_class(specific) {
                let what = format!("the superclass that a generalisation of `{}` omits", xml::name(specific));
                self.unmodelled(edge, what, "name it, or remove the edge", Spoils::Witnesses, Some(specific));
                self.diagram.is_incomplete = true;
            }
            for general in generals {
                match general {
                    _ if is_loose && !general.is_ok_and(|general| metaclass(general) == "Interface") => {}
                    Ok(general) if self.is_class(general) && self.is_class(specific) => {
                        parents.entry(specific).or_default().insert(general);
                    }
                    Ok(general) => self.odd_generalisation(edge, specific, general),
                    Err(reference) if self.is_class(specific) => {
                        self.missing(edge, "superclass", reference, Spoils::Witnesses, Some(specific));
                    }
                    Err(_) => {}
                }
            }
        }
        self.parents = parents.into_iter().map(|(class, parents)| (class, Vec::from_iter(parents))).collect();
    }

    /// Handles a generalisation that is not between two classes.
    fn odd_generalisation(&mut self, edge: Node, specific: Node<'a, 'a>, general: Node<'a, 'a>) {
        let [below, above] = [specific, general].map(|node| (metaclass(node), xml::name(node)));
        let what =
            format!("the generalisation from the {} `{}` to the {} `{}`", below.0, below.1, above.0, above.1);
        let advice = "make both of them classes";
        match (below.0, above.0) {
            ("Association" | "AssociationClass", "Association") | ("Association", "AssociationClass") => {
                // A generalisation between associations adds nothing if its ends already subset or redefine
                // the other's.
                let ends = self.documents.all(specific, "memberEnd");
                let narrows = |&end: &Node<'a, 'a>| {
                    ["subsettedProperty", "redefinedProperty"]
                        .iter()
                        .any(|name| !self.documents.all(end, name).is_empty())
                };
                if !ends.iter().any(narrows) {
                    let class = ends.iter().find_map(|&end| self.class_in(end, "type"));
                    self.unmodelled(
                        edge,
                        what,
                        "let its ends subset those of the other",
                        Spoils::Witnesses,
                        class,
                    );
                }
            }
            ("Enumeration", "Enumeration") => {
                self.unmodelled(edge, what, "list all literals in each", Spoils::Proofs, None)
            }
            // The general class has instances that the model lacks.
            _ if self.is_class(general) => self.unmodelled(edge, what, advice, Spoils::Proofs, None),
            // A primitive type has no properties or rules to pass on.
            (_, "PrimitiveType" | "DataType") => {}
            _ if self.is_class(specific) => {
                self.diagram.is_incomplete = true;
                self.unmodelled(edge, what, advice, Spoils::Witnesses, Some(specific));
            }
            _ => {}
        }
    }

    /// Nearest first, without the class itself. The lowering refuses a class that has too many.
    pub(super) fn ancestors(&self, class: Node<'a, 'a>) -> Vec<Node<'a, 'a>> {
        let (mut found, mut done) = (IndexSet::from([class]), 0);
        while let Some(next) = found.get_index(done).filter(|_| found.len() <= limits::ANCESTORS + 1) {
            found.extend(self.parents.get(next).into_iter().flatten());
            done += 1;
        }
        found.into_iter().skip(1).collect()
    }

    /// A set may list its generalisations, or they may name it.
    pub(super) fn generalisation_sets(&mut self) {
        let mut members = IndexMap::<_, Vec<_>>::new();
        for node in self.documents.elements() {
            let is_set = metaclass(node) == "GeneralizationSet";
            if !is_set && !is_generalisation(node) {
                continue;
            }
            for other in
                self.documents.targets(node, if is_set { "generalization" } else { "generalizationSet" })
            {
                match other {
                    Ok(edge) if is_set => members.entry(node).or_default().push(edge),
                    Ok(set) => members.entry(set).or_default().push(node),
                    Err(reference) if is_set => {
                        self.missing(node, "generalisation", reference, Spoils::Proofs, None)
                    }
                    Err(reference) => self.missing(node, "generalisation set", reference, Spoils::Both, None),
                }
            }
        }
        for (set, edges) in members {
            let mut by_parent = IndexMap::<_, IndexSet<_>>::new();
            for edge in edges {
                let child = self.specific(edge).filter(|&child| self.is_class(child));
                if let Some((parent, child)) = self.class_in(edge, "general").zip(child) {
                    by_parent.entry(parent).or_default().insert(child);
                }
            }
            for (parent, children) in by_parent {
                self.diagram.generalisation_sets.push(GeneralisationSet {
                    parent: Name { span: self.documents.span(set), ..self.name(parent) },
                    children: children.into_iter().map(|child| self.name(child)).collect(),
                    is_covering: flag(set, "isCovering") == Some(true),
                    is_disjoint: flag(set, "isDisjoint") == Some(true),
                });
            }
        }
    }
}
