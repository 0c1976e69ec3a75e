//! Single classification under multiple inheritance.
//!
//! A UML object has one class that all its others are ancestors of. In `.bauml`, siblings are disjoint, so a
//! class that inherits from two would be empty. Their parent becomes `overlapping`, with the rule that an
//! object in two of its children is in a class below both. By Newman's lemma, that local rule is enough.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::limits;
use bauml_lang::print::name as quote;
use bauml_lang::source::Diagnostic;
use bauml_lang::syntax::Name;

use super::{Lowering, any_of};
use crate::import::classes::diagram::Class;

/// The rule for overlapping siblings has a part for each pair.
const MOST_SIBLINGS: usize = 300;

type Relation<'d> = BTreeMap<&'d str, BTreeSet<&'d str>>;

pub struct Hierarchy<'d> {
    parents: Relation<'d>,
    children: Relation<'d>,
    /// Each holds the class itself too.
    ancestors: Relation<'d>,
    descendants: Relation<'d>,
}

impl<'d> Hierarchy<'d> {
    /// Refuses a class with too many ancestors, before the relations grow with the square of the classes.
    pub fn of(classes: &'d [Class]) -> Result<Self, Diagnostic> {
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
        Ok(Self { parents, children, ancestors, descendants })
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

    /// The classes that an object of this one can also be in.
    pub fn overlapping(&self, class: &str) -> BTreeSet<&'d str> {
        self.descendants(class).flat_map(|below| self.ancestors(below)).collect()
    }

    /// The most general classes that inherit from both.
    fn meets(&self, left: &str, right: &str) -> impl Iterator<Item = &'d str> {
        let is_below = move |class: &str| self.inherits(class, left) && self.inherits(class, right);
        self.descendants(left).filter(move |class| {
            is_below(class) && !self.parents[class].iter().any(|parent| is_below(parent))
        })
    }
}

impl<'d> Lowering<'d> {
    /// Gives the classes whose children may share instances.
    pub(super) fn single_classification(&mut self) -> BTreeSet<&'d str> {
        let sets = &self.diagram.generalisation_sets;
        let mut overlapping = BTreeSet::new();
        for set in sets {
            overlapping.extend((!set.is_disjoint).then_some(set.parent.text.as_str()));
            if set.is_covering {
                let rule = any_of(set.children.iter().map(|child| is_a(&child.text)));
                self.require(&set.parent, format!("{} is covered", set.parent.text), &rule, set.parent.span);
            }
        }
        let hierarchy = &self.hierarchy;
        for (class, _) in hierarchy.parents.iter().filter(|(_, parents)| parents.len() > 1) {
            let mut seen = BTreeSet::new();
            let above =
                hierarchy.ancestors(class).filter_map(|ancestor| hierarchy.parents.get(ancestor)).flatten();
            overlapping.extend(above.filter(|parent| !seen.insert(**parent)));
        }
        for class in
            self.diagram.classes.iter().filter(|class| overlapping.contains(class.name.text.as_str()))
        {
            self.siblings(&class.name);
        }
        overlapping
    }

    fn siblings(&mut self, parent: &Name) {
        if self.is_too_large() {
            return;
        }
        let children: Vec<_> =
            self.hierarchy.children.get(parent.text.as_str()).into_iter().flatten().copied().collect();
        if children.len() > MOST_SIBLINGS {
            let message = format!(
                "`{}` has more than {MOST_SIBLINGS} direct subclasses, of which some overlap",
                parent.text
            );
            return self.file.errors.push(Diagnostic::new(
                parent.span,
                message,
                "group them under abstract classes",
            ));
        }
        let free: Vec<_> = self
            .diagram
            .generalisation_sets
            .iter()
            .filter(|set| !set.is_disjoint && set.parent.text == parent.text)
            .collect();
        let may_share = |pair: [&str; 2]| {
            free.iter()
                .any(|set| pair.iter().all(|class| set.children.iter().any(|child| child.text == *class)))
        };
        let mut rules = vec!["true".to_owned()];
        for (position, &left) in children.iter().enumerate() {
            for &right in children[..position].iter().filter(|right| !may_share([left, right])) {
                let shared = any_of(self.hierarchy.meets(left, right).map(is_a));
                rules.push(format!("({} and {} implies {shared})", is_a(left), is_a(right)));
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

pub fn is_a(class: &str) -> String {
    format!("self.oclIsKindOf({})", quote(class))
}
