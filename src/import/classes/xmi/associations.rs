//! Associations and their ends.

use bauml_lang::model::Spoils;
use bauml_lang::syntax::Name;
use roxmltree::Node;

use super::Reader;
use super::properties::{Property, Storage, composite};
use super::types::{collection_kind, multiplicity};
use crate::import::classes::diagram::{Association, End};
use crate::import::xmi::model::metaclass;
use crate::import::xml::{self, children, flag};

impl<'a> Reader<'a> {
    /// Returns the association's ends. They become properties only if there is a class of the model at each.
    pub(super) fn name_ends(&mut self, node: Node<'a, 'a>) -> Vec<Node<'a, 'a>> {
        let mut targets = self.documents.targets(node, "memberEnd");
        if targets.is_empty() {
            targets.extend(children(node, "ownedEnd").map(Ok));
        }
        let ends: Vec<_> = targets.iter().flatten().copied().collect();
        let classes: Vec<_> = ends.iter().filter_map(|&end| self.class_in(end, "type")).collect();
        if classes.len() < targets.len().max(2) {
            // One between an actor and a use case is no part of a class diagram.
            if let Some(&class) = classes.first() {
                for reference in targets.iter().filter_map(|target| target.err()) {
                    self.missing(node, "end", reference, Spoils::Witnesses, Some(class));
                }
                self.leave_out_association(node, &ends, class);
            }
            return ends;
        }
        let storage =
            if ends.len() == 2 { Storage::End(self.name(node).text) } else { Storage::EndAmongMany };
        for (position, (end, name)) in self.members(ends.iter().copied()).into_iter().enumerate() {
            let class = classes[usize::from(position == 0)];
            self.properties.insert(end, Property { class, name, storage: storage.clone() });
        }
        ends
    }

    /// `class` is at one of its ends.
    fn leave_out_association(&mut self, node: Node<'a, 'a>, ends: &[Node<'a, 'a>], class: Node<'a, 'a>) {
        for &end in ends {
            self.diagram.left_out.insert(xml::name(end));
            if let Some(Err(reference)) = self.documents.targets(end, "type").first()
                && multiplicity(end).lower > 0
            {
                self.leave_out(end, class, reference);
            }
            // Unlike an actor, a signal is data, which the class may have to hold.
            if let Some(signal) = self.documents.one(end, "type").filter(|&ty| metaclass(ty) == "Signal")
                && multiplicity(end).lower > 0
            {
                self.leave_out_for_type(end, class, signal);
            }
        }
        let name = self.name(node).text;
        // The instances of an association class stay, with nothing to tie them to their ends.
        if self.is_class(node) {
            let what = format!("what `{name}` links");
            return self.unmodelled(
                node,
                what,
                "export the classes at all its ends",
                Spoils::Witnesses,
                Some(node),
            );
        }
        let message = format!("an end of `{name}` is not a class of the model, so it is left out");
        self.warn(node, message, "export the classes at all its ends");
    }

    pub(super) fn association(&mut self, node: Node<'a, 'a>, properties: &[Node<'a, 'a>]) {
        if properties.len() < 2 || !properties.iter().all(|end| self.properties.contains_key(end)) {
            return;
        }
        let read = |&end: &Node<'a, 'a>| {
            let redefined = self.related(end, "redefinedProperty");
            Some(End { aggregation: composite(end), ..self.end(end, redefined)? })
        };
        let Some(mut ends) = properties.iter().map(read).collect::<Option<Vec<_>>>() else { return };
        // XMI puts the aggregation on the end of the part, and the qualifiers on the end that they select
        // from. The diagram has both at the opposite end.
        if let [first, second] = &mut ends[..] {
            std::mem::swap(&mut first.aggregation, &mut second.aggregation);
            std::mem::swap(&mut first.qualifiers, &mut second.qualifiers);
        }
        self.diagram.associations.push(Association { name: self.name(node), ends, is_attribute: false });
    }

    /// `redefined` is what the property redefines.
    pub(super) fn end(&mut self, node: Node<'a, 'a>, redefined: Vec<Node<'a, 'a>>) -> Option<End> {
        let Property { class, name, .. } = self.properties[&node].clone();
        self.report_bounds(node, class);
        self.flags(node);
        let (redefines, others) = self.split_ends(node, redefined);
        others.into_iter().for_each(|other| self.redefines(node, other));
        let target = Name { span: name.span, ..self.name(self.class_in(node, "type")?) };
        let kind = collection_kind(node);
        Some(End {
            ordered: kind.is_some_and(|kind| kind.is_ordered()),
            is_unique: kind.is_none_or(|kind| kind.is_unique()),
            is_union: flag(node, "isDerivedUnion") == Some(true),
            qualifiers: self.parameters(children(node, "qualifier")),
            derivation: self.derivation(node),
            subsets: self.subsets(node),
            redefines,
            ..End::new(name, target, multiplicity(node))
        })
    }
}
