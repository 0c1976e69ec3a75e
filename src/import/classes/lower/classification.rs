//! Which classes one object may be in.
//!
//! A UML object has one class that all its others are ancestors of. In `.bauml`, siblings are disjoint, so a
//! class that inherits from two would be empty. Their parent becomes `overlapping`, with the rule that an
//! object in two of its children is in a class below both. By Newman's lemma, that local rule is enough.
//!
//! Generalisation sets make exceptions. Two siblings are *independent*, and may share instances, if a set that
//! is not disjoint has both, or if they are in different sets. The siblings that are in no set count as one.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::print::name as quote;
use bauml_lang::source::Diagnostic;
use bauml_lang::syntax::{DiagramNote, Name};

use super::{Lowering, any_of};
use crate::import::classes::diagram::GeneralisationSet;

/// The rule for overlapping siblings has a part for each pair.
const MOST_SIBLINGS: usize = 300;

/// What the generalisation sets of a parent say about two of its children.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pairing {
    Disjoint,
    Independent,
}

#[derive(Default)]
struct Exceptions<'d> {
    /// By parent and two children, the lesser first.
    pairings: BTreeMap<[&'d str; 3], Pairing>,
    /// With the same keys as `pairings`, further OCL conditions under which an object may be in both
    /// children.
    allowances: BTreeMap<[&'d str; 3], Vec<String>>,
}

fn key<'d>(parent: &'d str, left: &'d str, right: &'d str) -> [&'d str; 3] {
    [parent, left.min(right), left.max(right)]
}

fn is_a(class: &str) -> String {
    format!("self.oclIsKindOf({})", quote(class))
}

impl<'d> Lowering<'d> {
    /// Gives the classes whose children may share instances.
    pub(super) fn single_classification(&mut self) -> BTreeSet<&'d str> {
        let mut sets = BTreeMap::<_, Vec<_>>::new();
        for set in &self.diagram.generalisation_sets {
            sets.entry(set.parent.text.as_str()).or_default().push(set);
            if set.is_covering {
                let rule = any_of(set.children.iter().map(|child| is_a(&child.text)));
                self.require(&set.parent, format!("{} is covered", set.parent.text), &rule, set.parent.span);
            }
        }
        let mut exceptions = Exceptions::default();
        sets.values().for_each(|sets| self.pair_up(sets, &mut exceptions));

        let independent = exceptions.pairings.iter().filter(|(_, pairing)| **pairing == Pairing::Independent);
        let mut overlapping: BTreeSet<_> = independent
            .map(|(key, _)| key)
            .chain(exceptions.allowances.keys())
            .map(|[parent, ..]| *parent)
            .collect();
        let (hierarchy, classes) = (&self.hierarchy, &self.diagram.classes);
        for class in classes.iter().filter(|class| class.parents.len() > 1) {
            let mut seen = BTreeSet::new();
            let above =
                hierarchy.ancestors(&class.name.text).flat_map(|ancestor| hierarchy.parents(ancestor));
            overlapping.extend(above.filter(|parent| !seen.insert(*parent)));
        }
        for class in classes.iter().filter(|class| overlapping.contains(class.name.text.as_str())) {
            self.siblings(&class.name, &exceptions);
        }
        overlapping
    }

    /// The children of a class, unless they are too many for a rule on each pair.
    fn few_children(&mut self, parent: &Name) -> Vec<&'d str> {
        let children: Vec<_> = self.hierarchy.children(&parent.text).collect();
        if children.len() <= MOST_SIBLINGS && !self.is_too_large() {
            return children;
        }
        if !self.is_too_large() {
            let message = format!(
                "`{}` has more than {MOST_SIBLINGS} direct subclasses, of which some overlap",
                parent.text
            );
            self.file.errors.push(Diagnostic::new(parent.span, message, "group them under abstract classes"));
        }
        Vec::new()
    }

    /// Records how the generalisation sets of one parent relate each pair of its children.
    fn pair_up(&mut self, sets: &[&'d GeneralisationSet], exceptions: &mut Exceptions<'d>) {
        let Some(parent) = sets.first().map(|set| &set.parent) else { return };
        let mut sets_of = BTreeMap::<_, BTreeSet<_>>::new();
        for (position, set) in sets.iter().enumerate() {
            set.children
                .iter()
                .for_each(|child| _ = sets_of.entry(&*child.text).or_default().insert(position));
        }
        let has_all =
            |set: &&GeneralisationSet| set.children.len() >= self.hierarchy.children(&parent.text).count();
        let has_diamond =
            self.hierarchy.children(&parent.text).any(|child| self.hierarchy.reaches_join(child));
        // If one disjoint set has all the children, they are disjoint as in any `.bauml` model, and no pair
        // needs a rule.
        if !has_diamond && sets.iter().any(|set| set.is_disjoint && has_all(set)) {
            return;
        }
        let (children, none) = (self.few_children(parent), BTreeSet::new());
        for (position, &left) in children.iter().enumerate() {
            for &right in &children[..position] {
                let [of_left, of_right] = [left, right].map(|child| sets_of.get(child).unwrap_or(&none));
                let pairing = match of_left.intersection(of_right).any(|&set| sets[set].is_disjoint) {
                    true => Pairing::Disjoint,
                    false if of_left.is_empty() && of_right.is_empty() => continue,
                    false => Pairing::Independent,
                };
                if !self.spend(1 + of_left.len(), parent.span) {
                    return;
                }
                exceptions.pairings.insert(key(&parent.text, left, right), pairing);
                if pairing == Pairing::Independent {
                    self.note(DiagramNote::Independent(
                        Name::new(left, parent.span),
                        Name::new(right, parent.span),
                    ));
                    self.allow_elsewhere(parent, left, right, exceptions);
                }
            }
        }
    }

    /// Two independent classes may have another ancestor in common, such as an interface that both realise.
    /// An object of both is then in two children of that one too.
    fn allow_elsewhere(
        &mut self,
        parent: &Name,
        left: &'d str,
        right: &'d str,
        exceptions: &mut Exceptions<'d>,
    ) {
        if !self.hierarchy.reaches_join(left) || !self.hierarchy.reaches_join(right) {
            return;
        }
        let [near_left, near_right] = [left, right].map(|class| self.hierarchy.relatives(class));
        if !self.spend(near_left.len() + near_right.len(), parent.span) {
            return;
        }
        for &other in near_left.intersection(&near_right).filter(|&&other| other != parent.text) {
            // Each child of `other` that an object can be in through one of the two, with the condition for it.
            let reached = |near: &BTreeSet<&str>, through: &str, not_through: &str| -> Vec<_> {
                let children = self.hierarchy.children(other).filter(|child| near.contains(child));
                let condition = |child| {
                    let meets = self.hierarchy.meets(child, through);
                    let tests: Vec<_> =
                        meets.filter(|meet| !self.hierarchy.inherits(meet, not_through)).map(is_a).collect();
                    (!tests.is_empty()).then(|| (child, any_of(tests.into_iter())))
                };
                children.filter_map(condition).collect()
            };
            let (by_left, by_right) = (reached(&near_left, left, right), reached(&near_right, right, left));
            if !self.spend(1 + by_left.len() * by_right.len(), parent.span) {
                return;
            }
            for (first, is_first) in &by_left {
                for (second, is_second) in by_right.iter().filter(|(second, _)| second != first) {
                    let allowances = exceptions.allowances.entry(key(other, first, second)).or_default();
                    allowances.push(format!("({is_first} and {is_second})"));
                }
            }
        }
    }

    fn siblings(&mut self, parent: &'d Name, exceptions: &Exceptions<'d>) {
        let children = self.few_children(parent);
        let mut rules = vec!["true".to_owned()];
        for (position, &left) in children.iter().enumerate() {
            for &right in &children[..position] {
                let key = key(&parent.text, left, right);
                let allowed = match exceptions.pairings.get(&key) {
                    Some(Pairing::Independent) => continue,
                    Some(Pairing::Disjoint) => "false".into(),
                    None => {
                        let allowances = exceptions.allowances.get(&key).into_iter().flatten().cloned();
                        any_of(self.hierarchy.meets(left, right).map(is_a).chain(allowances))
                    }
                };
                rules.push(format!("({} and {} implies {allowed})", is_a(left), is_a(right)));
            }
        }
        self.require(
            parent,
            format!("each {} has one class", parent.text),
            &rules.join(" and "),
            parent.span,
        );
    }
}
