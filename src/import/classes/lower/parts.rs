//! Aggregation and composition: no object is a part of itself, and no part has two composites.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::print::name as quote;
use petgraph::graphmap::DiGraphMap;

use super::{Lowering, Traversal};
use crate::import::classes::diagram::{Aggregation, Association, End};

impl<'d> Lowering<'d> {
    pub(super) fn parts(&mut self) {
        let steps = self.diagram.associations.iter().flat_map(Association::steps);
        let downwards: Vec<_> = steps.filter(|step| step.from.aggregation.is_some()).collect();
        let composite = downwards.iter().filter(|step| step.from.aggregation != Some(Aggregation::Shared));
        self.unshared(&composite.map(|step| step.back()).collect::<Vec<_>>());

        // Only steps that lie on a cycle among the classes can make one among objects. One step can follow another
        // if the same object can be the part in the first and the whole in the second.
        let mut graph = DiGraphMap::<_, ()>::new();
        for (position, step) in downwards.iter().enumerate() {
            graph.add_edge(Err(step.from.class.text.as_str()), Ok(position), ());
            for class in self.hierarchy.overlapping(&step.to.class.text) {
                graph.add_edge(Ok(position), Err(class), ());
            }
        }
        for component in
            petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|component| component.len() > 1)
        {
            let positions: BTreeSet<_> = component.into_iter().flatten().collect();
            self.acyclic(&positions.into_iter().map(|position| downwards[position]).collect::<Vec<_>>());
        }
    }

    fn unshared(&mut self, upwards: &[Traversal<'d>]) {
        let mut earlier = BTreeMap::<_, Vec<Traversal>>::new();
        for step in upwards {
            if self.is_too_large() {
                return;
            }
            let here = format!("self.{}", step.role());
            let distinct = if counts_links(step) { "" } else { "->asSet()" };
            let mut rules = Vec::from_iter(
                (step.to.hull().upper != Some(1) || step.association.has_link_objects())
                    .then(|| format!("{here}{distinct}->size() <= 1")),
            );
            let wholes = self.hierarchy.overlapping(&step.to.class.text);
            for other in self
                .hierarchy
                .overlapping(&step.from.class.text)
                .iter()
                .filter_map(|class| earlier.get(class))
                .flatten()
            {
                let theirs = other.taken_from("self");
                let is_one_link = counts_links(step) && counts_links(other);
                rules.push(match wholes.contains(other.to.class.text.as_str()) && !is_one_link {
                    true => format!("{here}->forAll(whole | {theirs}->forAll(other | other = whole))"),
                    false => format!("({here}->isEmpty() or {theirs}->isEmpty())"),
                });
            }
            if !rules.is_empty() {
                let title = format!("a part in {} has one whole", step.association.name.text);
                self.require(&step.from.class, title, &rules.join(" and "), step.association.name.span);
            }
            earlier.entry(step.from.class.text.as_str()).or_default().push(*step);
        }
    }

    fn acyclic(&mut self, steps: &[Traversal<'d>]) {
        let Some(first) = steps.first() else { return };
        let classes: BTreeSet<_> =
            steps.iter().flat_map(|step| [&step.from.class.text, &step.to.class.text]).collect();
        let shared = self
            .hierarchy
            .ancestors(&first.from.class.text)
            .filter(|above| classes.iter().all(|class| self.hierarchy.inherits(class, above)));
        let ty =
            quote(shared.max_by_key(|class| self.hierarchy.ancestors(class).count()).unwrap_or("OclAny"));
        let sets: Vec<_> = steps.iter().map(|step| format!("{}->asSet()", step.taken_from("x"))).collect();
        let parts = union(&sets);
        // One rule for each class of wholes, at the first step that starts there. A subclass inherits it.
        let wholes: BTreeSet<_> = steps.iter().map(|step| step.from.class.text.as_str()).collect();
        let is_inherited = |class: &str| {
            self.hierarchy.ancestors(class).any(|above| above != class && wholes.contains(above))
        };
        let mut done = BTreeSet::new();
        let firsts = steps.iter().filter(|step| done.insert(&step.from.class.text));
        for step in Vec::from_iter(firsts.filter(|step| !is_inherited(&step.from.class.text))) {
            if self.is_too_large() {
                return;
            }
            let rule =
                format!("(let x : {ty} = self in {parts})->closure(x : {ty} | {parts})->excludes(self)");
            self.require(
                &step.from.class,
                format!("no {} is a part of itself", step.from.class.text),
                &rule,
                step.association.name.span,
            );
        }
    }
}

/// Whether a second link from a part to its whole counts as a second whole. It does not where an association
/// only restates the links of another.
fn counts_links(upwards: &Traversal) -> bool {
    let restates = |end: &End| {
        end.is_union || end.derivation.is_some() || !end.subsets.is_empty() || !end.redefines.is_empty()
    };
    upwards.to.aggregation == Some(Aggregation::CompositeOnce)
        && !upwards.association.ends.iter().any(restates)
}

/// OCL for the union of the sets, as a balanced tree so that it stays within the limit on depth.
fn union(sets: &[String]) -> String {
    match sets.split_at(sets.len() / 2) {
        ([], only) => only.concat(),
        (left, right) => format!("{}->union({})", union(left), union(right)),
    }
}
