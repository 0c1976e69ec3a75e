//! Which classes of a diagram inherit from which.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::limits;
use bauml_lang::source::Diagnostic;

use crate::import::classes::diagram::{Class, Diagram};

type Relation<'d> = BTreeMap<&'d str, BTreeSet<&'d str>>;

pub struct Hierarchy<'d> {
    parents: Relation<'d>,
    children: Relation<'d>,
    /// Each holds the class itself too.
    ancestors: Relation<'d>,
    descendants: Relation<'d>,
    /// The classes that have several parents, and their ancestors.
    above_joins: BTreeSet<&'d str>,
    /// The parents of generalisation sets, whose children may share instances.
    set_parents: BTreeSet<&'d str>,
}

impl<'d> Hierarchy<'d> {
    /// Refuses a class with too many ancestors, before the relations grow with the square of the classes.
    pub fn of(diagram: &'d Diagram) -> Result<Self, Diagnostic> {
        let classes = &diagram.classes;
        let (mut parents, mut children, mut ancestors, mut descendants) =
            <(Relation, Relation, Relation, Relation)>::default();
        for class in classes {
            parents
                .entry(&class.name.text)
                .or_default()
                .extend(class.parents.iter().map(|parent| parent.text.as_str()));
            class
                .parents
                .iter()
                .for_each(|parent| _ = children.entry(&parent.text).or_default().insert(&class.name.text));
        }
        for Class { name, .. } in classes {
            let class = name.text.as_str();
            let (mut found, mut pending) = (BTreeSet::from([class]), vec![class]);
            while let Some(next) = pending.pop().filter(|_| found.len() <= limits::ANCESTORS + 1) {
                pending.extend(parents.get(next).into_iter().flatten().filter(|parent| found.insert(parent)));
            }
            found.iter().for_each(|ancestor| _ = descendants.entry(ancestor).or_default().insert(class));
            if found.len() > limits::ANCESTORS + 1 {
                let message = format!("`{class}` inherits from more than {} classes", limits::ANCESTORS);
                return Err(Diagnostic::new(name.span, message, "flatten the hierarchy"));
            }
            ancestors.insert(class, found);
        }
        let set_parents = diagram.generalisation_sets.iter().map(|set| set.parent.text.as_str()).collect();
        let joins = parents.iter().filter(|(_, parents)| parents.len() > 1).map(|(class, _)| class);
        let above_joins = joins.filter_map(|class| ancestors.get(class)).flatten().copied().collect();
        Ok(Self { parents, children, ancestors, descendants, above_joins, set_parents })
    }

    pub fn contains(&self, class: &str) -> bool {
        self.parents.contains_key(class)
    }

    pub fn ancestors(&self, class: &str) -> impl Iterator<Item = &'d str> {
        self.ancestors.get(class).into_iter().flatten().copied()
    }

    pub fn descendants(&self, class: &str) -> impl Iterator<Item = &'d str> {
        self.descendants.get(class).into_iter().flatten().copied()
    }

    pub fn inherits(&self, class: &str, ancestor: &str) -> bool {
        self.ancestors.get(class).is_some_and(|ancestors| ancestors.contains(ancestor))
    }

    pub fn parents(&self, class: &str) -> impl Iterator<Item = &'d str> {
        self.parents.get(class).into_iter().flatten().copied()
    }

    pub fn children(&self, class: &str) -> impl Iterator<Item = &'d str> {
        self.children.get(class).into_iter().flatten().copied()
    }

    /// Whether the class or one below it has several parents.
    pub fn reaches_join(&self, class: &str) -> bool {
        self.above_joins.contains(class)
    }

    /// The classes that have a descendant in common with this one.
    pub fn relatives(&self, class: &str) -> BTreeSet<&'d str> {
        self.descendants(class).flat_map(|below| self.ancestors(below)).collect()
    }

    /// The classes that an object of this one can also be in, and perhaps some more.
    pub fn overlapping(&self, class: &str) -> BTreeSet<&'d str> {
        let mut found = self.relatives(class);
        let mut pending: Vec<_> = found.iter().copied().collect();
        while let Some(next) = pending.pop() {
            if self.set_parents.contains(next) {
                pending.extend(self.relatives(next).into_iter().filter(|other| found.insert(other)));
            }
        }
        found
    }

    /// The most general classes that inherit from both.
    pub fn meets(&self, left: &str, right: &str) -> impl Iterator<Item = &'d str> {
        let is_below = move |class: &str| self.inherits(class, left) && self.inherits(class, right);
        self.descendants(left).filter(move |class| {
            is_below(class) && !self.parents[class].iter().any(|parent| is_below(parent))
        })
    }
}
