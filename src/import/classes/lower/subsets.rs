//! `subsets`, `redefines` and `union`, which relate the ends of different associations.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::print::name as quote;
use bauml_lang::syntax::{Name, Standing};

use super::properties::shown;
use super::{Lowering, Traversal, any_of};
use crate::import::classes::diagram::*;

/// The names that an end subsets or redefines, each with the word for that.
fn relations(end: &End) -> impl Iterator<Item = (&Name, &'static str)> {
    let subsets = end.subsets.iter().map(|name| (name, "subsets"));
    subsets.chain(end.redefines.iter().map(|name| (name, "redefines")))
}

impl Lowering<'_> {
    pub(super) fn subsets(&mut self) {
        self.binary_subsets();
        self.subsets_among_many();
    }

    fn binary_subsets(&mut self) {
        let steps: Vec<_> = self.diagram.associations.iter().flat_map(Association::steps).collect();
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (position, step) in steps.iter().enumerate() {
            let role = &step.to.role.text;
            for name in [role.clone(), full_role(&step.association.name.text, role)] {
                by_name.entry((step.from.class.text.as_str(), name)).or_default().push(position);
            }
        }
        // For each step, the conditions under which a narrower property leads from `self` to `x`.
        let mut members = vec![Vec::new(); steps.len()];
        for PropertyRule { class, property, kind } in &self.diagram.property_rules {
            let (RuleKind::Subsets { owner, wider } | RuleKind::Redefines { owner, redefined: wider, .. }) =
                kind
            else {
                continue;
            };
            let (class, property) = (quote(&class.text), quote(&property.text));
            for &other in by_name.get(&(&*owner.text, wider.text.clone())).into_iter().flatten() {
                members[other].push(format!("self.oclAsType({class}).{property}->includes(x)"));
                members[other ^ 1].push(format!("x.oclAsType({class}).{property}->includes(self)"));
            }
        }
        for (position, step) in steps.iter().enumerate() {
            for (name, relation) in relations(step.to) {
                if self.is_too_large() {
                    return;
                }
                let class = &step.from.class;
                let visible = self
                    .hierarchy
                    .ancestors(&class.text)
                    .filter_map(|above| by_name.get(&(above, name.text.clone())));
                let wider: Vec<_> = visible.flatten().copied().filter(|&other| other != position).collect();
                if wider.is_empty() {
                    let what = format!("the unmatched `{relation} {}` of `{}`", name.text, class.text);
                    self.leave_out(class, what, name.span);
                }
                for other in wider {
                    self.subset(*step, steps[other], name, relation);
                    members[other].push(format!("{}->includes(x)", step.taken_from("self")));
                    // The two ways along an association are next to each other.
                    members[other ^ 1].push(format!("{}->includes(x)", step.back().taken_from("self")));
                }
            }
        }
        let extension_points = self.diagram.classes.iter().filter(|class| class.is_extension_point);
        let unextended: BTreeSet<_> = extension_points
            .map(|class| class.name.text.as_str())
            .filter(|class| self.hierarchy.children(class).next().is_none())
            .collect();
        for (step, mut members) in steps.iter().zip(members).filter(|(step, _)| step.to.is_union) {
            // A subclass that is not at hand may have ends of its own in the union.
            let open =
                self.hierarchy.descendants(&step.from.class.text).filter(|class| unextended.contains(class));
            members.extend(open.map(|class| format!("self.oclIsKindOf({})", quote(class))));
            let holds = any_of(members.into_iter());
            let rule = format!("self.{}->forAll(x | {holds})", step.role());
            let title = format!("{} is a union", step.to.role.text);
            self.require_as(Standing::Copy, &step.from.class, title, &rule, step.to.span);
        }
    }

    fn subset(&mut self, step: Traversal, wider: Traversal, name: &Name, relation: &str) {
        let [narrow, wide] = [step, wider].map(|step| format!("self.{}", step.role()));
        let (mut rule, mut standing) = (format!("{wide}->includesAll({narrow})"), Standing::Stated);
        if relation == "redefines" {
            rule += &format!(" and {narrow}->includesAll({wide})");
            standing = Standing::Copy;
        }
        let title = format!("{} {relation} {}", step.to.role.text, shown(name));
        self.require_as(standing, &step.from.class, title, &rule, name.span);
    }

    /// With three or more ends, each link of the narrower association is one of the wider.
    fn subsets_among_many(&mut self) {
        let associations = self.diagram.associations.iter().filter(|association| association.ends.len() > 2);
        let mut by_role = BTreeMap::<_, Vec<_>>::new();
        for association in associations.clone() {
            association
                .ends
                .iter()
                .for_each(|end| by_role.entry(&end.role.text).or_default().push(association));
        }
        for narrow in associations {
            for (position, end) in narrow.ends.iter().enumerate() {
                for (name, relation) in relations(end) {
                    let named = by_role.get(&name.text).map_or(&[][..], Vec::as_slice);
                    if !self.spend(named.len(), name.span) {
                        return;
                    }
                    let others = named
                        .iter()
                        .filter(|wide| relation == "subsets" && wide.name.text != narrow.name.text);
                    let rules: Vec<_> =
                        others.filter_map(|wide| self.inclusion(narrow, position, wide, name)).collect();
                    let title = format!("{} {relation} {}", end.role.text, name.text);
                    match &rules[..] {
                        [rule] => self.require(&narrow.name, title, rule, name.span),
                        _ => self.leave_out(
                            &end.class,
                            format!("`{title}` among three or more ends"),
                            name.span,
                        ),
                    }
                }
            }
        }
    }

    /// The rule that a link of `narrow` is one of `wide`, if it is clear which of their ends go together. The
    /// end at `position` goes with the one called `role`.
    fn inclusion(
        &self,
        narrow: &Association,
        position: usize,
        wide: &Association,
        role: &Name,
    ) -> Option<String> {
        let mut unmatched: Vec<_> = wide.ends.iter().collect();
        let mut same = String::new();
        for at in std::iter::once(position).chain((0..narrow.ends.len()).filter(|&at| at != position)) {
            let end = &narrow.ends[at];
            let is_named = |other: &End| match at == position {
                true => other.role.text == role.text,
                false => end.subsets.iter().any(|name| name.text == other.role.text),
            };
            let needs_name = unmatched.iter().any(|other| is_named(other));
            let fits = |other: &mut &End| {
                self.hierarchy.inherits(&end.class.text, &other.class.text)
                    && (!needs_name || is_named(other))
            };
            let [other] = unmatched.extract_if(.., fits).collect::<Vec<_>>()[..] else { return None };
            same += &format!(" and x.{} = self.{}", quote(&other.role.text), quote(&end.role.text));
        }
        unmatched
            .is_empty()
            .then(|| format!("{}.allInstances()->exists(x | true{same})", quote(&wide.name.text)))
    }
}
