//! Each fluent through time: its content at time 0, and its successor-state axiom.
//!
//! A tuple holds after an event if the event added it, or if it held before and the event did not delete it.
//! The predicate that results is the fluent's *layer*.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{ClassId, NodeKind};

use super::fluents::Fluent;
use super::{Change, State};
use crate::runtime::stack::deep;
use crate::solver::datalog::{Comparison, Sort};
use crate::translate::logic::{Case, Definition, Prop, Term, Var, terms};
use crate::translate::{Purpose, Translation};

impl Translation<'_> {
    /// Declares the predicate of each fluent. One that no task changes has no time argument.
    pub(crate) fn declare_layers(&mut self) {
        let model = self.model;
        let called = model.events.iter().flat_map(|event| &event.nodes).filter_map(|node| match node.kind {
            NodeKind::Call { task, .. } => Some(task),
            _ => None,
        });
        self.changing =
            called.collect::<BTreeSet<_>>().into_iter().flat_map(|task| self.written(&model[task])).collect();
        for fluent in self.fluents() {
            let initial = self.initial_content(fluent);
            let layer = if self.changing.contains(&fluent) {
                let (keys, sort) = self.signature(fluent);
                let sorts: Vec<Sort> = keys.iter().map(|key| key.0.sort).collect();
                let layer = self.rules.declare(
                    &self.fluent_name(fluent),
                    &sorts,
                    std::slice::from_ref(&self.time),
                    sort,
                );
                self.rules.comment(&layer, self.describe_fluent(fluent));
                Definition { total: self.is_total(fluent), ..layer }
            } else {
                initial
            };
            self.layers.insert(fluent, layer);
        }
    }

    /// The fluent at time 0. Base facts that break the hierarchy, and links without their ends, are filtered
    /// out.
    pub(crate) fn initial_content(&mut self, fluent: Fluent) -> Definition {
        if let Some(known) = self.initial.get(&fluent) {
            return known.clone();
        }
        let (model, name) = (self.model, self.fluent_name(fluent));
        let ((keys, sort), total) = (self.signature(fluent), self.is_total(fluent));
        let (arguments, changes) = (terms(&keys), self.changing.contains(&fluent));
        let view_name = if changes { format!("initial_{name}") } else { name.clone() };
        let is_free = self.purpose != Purpose::Search && self.can_fill(fluent);
        let content = if self.starts_empty(fluent) && !is_free {
            let filler = sort.filter(|_| total).map(|sort| Case::giving(true.into(), self.filler(sort)));
            Definition { total, ..self.rules.define(&view_name, &keys, sort, filler.into_iter().collect()) }
        } else {
            let mut within = Vec::new();
            let classes: Vec<ClassId> = match fluent {
                Fluent::Members(class) => model[class].parents.clone(),
                Fluent::Links(id) => model[id].roles.iter().map(|role| role.class).collect(),
                _ => Vec::new(),
            };
            for (at, &class) in classes.iter().enumerate() {
                let members = deep(|| self.initial_content(self.membership(class)));
                within.push(self.lists(&members, &arguments[at.min(keys.len() - 1)], class));
            }
            let base_name = if within.is_empty() { view_name.clone() } else { format!("given_{name}") };
            let given = if self.purpose == Purpose::Search && model.start.is_some() {
                self.given_by_start(fluent)
            } else {
                self.declare_given(fluent, &base_name, &keys, sort)
            };
            self.rules.comment(&given, format!("{}, at the start", self.describe_fluent(fluent)));
            self.given.insert(fluent, given.clone());
            match (fluent, self.functional_end(fluent)) {
                _ if within.is_empty() => given,
                (_, Some(end)) => {
                    let link = given.value(&arguments[1 - end..=1 - end]).equals(&arguments[end]);
                    let guard = within[1 - end].clone() & link & within[end].clone();
                    self.rules.define(&view_name, &keys, None, vec![guard.into()])
                }
                _ => self.rules.define(
                    &view_name,
                    &keys,
                    None,
                    vec![(given.holds(&arguments) & Prop::all(within)).into()],
                ),
            }
        };
        self.initial.insert(fluent, content.clone());
        content
    }

    /// Whether a fluent that starts empty can have content later in a run.
    fn can_fill(&self, fluent: Fluent) -> bool {
        match fluent {
            Fluent::Members(_) | Fluent::Phase(_) | Fluent::Links(_) => self.changing.contains(&fluent),
            Fluent::Attribute(_) | Fluent::End(..) => true,
        }
    }

    fn declare_given(&mut self, fluent: Fluent, name: &str, keys: &[Var], sort: Option<Sort>) -> Definition {
        let sorts: Vec<Sort> = keys.iter().map(|key| key.0.sort).collect();
        match (fluent, self.functional_end(fluent), sort) {
            (Fluent::Links(id), Some(end), _) if self.model[id].roles[end].lower > 0 => {
                self.rules.total_base(name, &[sorts[1 - end]], &[], sorts[end])
            }
            (_, Some(end), _) => self.rules.base(name, &[sorts[1 - end]], &[], Some(sorts[end])),
            (_, _, Some(sort)) if self.is_total(fluent) => self.rules.total_base(name, &sorts, &[], sort),
            _ => {
                let given = self.rules.base(name, &sorts, &[], sort);
                let is_class = matches!(fluent, Fluent::Members(_) | Fluent::Phase(_));
                self.rules.amend(&given, |predicate| predicate.plain = is_class);
                given
            }
        }
    }

    /// If the links at time 0 are encoded as a function, the end that is its value: one with upper bound 1.
    pub(crate) fn functional_end(&self, fluent: Fluent) -> Option<usize> {
        let Fluent::Links(id) = fluent else { return None };
        let roles = &self.model[id].roles;
        let single = (0..roles.len())
            .filter(|&end| roles[end].upper == Some(1) && self.purpose != Purpose::Explanation);
        single.max_by_key(|&end| roles[end].lower)
    }

    pub(super) fn filler(&mut self, sort: Sort) -> Term {
        match (sort, self.words.values(sort).first()) {
            (_, Some(first)) => first.clone(),
            (Sort::Symbolic(id), None) => {
                Term::symbol(id, format!("any_{}", self.rules.schema.sort_name(sort)).into(), &[])
            }
            _ => 0.into(),
        }
    }

    /// Gives the changing fluents their rules, from what each event changes when it commits.
    pub(crate) fn derive_layers(&mut self, commits: &[(Prop, State)]) {
        let clocks = [self.time.clone()];
        let mut by_fluent = BTreeMap::<Fluent, Vec<(&Prop, &Change)>>::new();
        for (commits, state) in commits {
            state.changes.iter().for_each(|(fluent, (change, _))| {
                by_fluent.entry(*fluent).or_default().push((commits, change))
            });
        }
        for fluent in self.changing.clone() {
            let ((keys, sort), name) = (self.signature(fluent), self.fluent_name(fluent));
            let (arguments, changes) = (terms(&keys), by_fluent.remove(&fluent).unwrap_or_default());
            let cases = |part: fn(&Change) -> &Definition| {
                changes
                    .iter()
                    .map(|(commits, change)| part(change).case((*commits).clone(), &arguments))
                    .collect()
            };
            let put =
                self.rules.seal(&format!("add_{name}"), &keys, &clocks, sort, cases(|change| &change.put));
            let drop =
                self.rules.seal(&format!("del_{name}"), &keys, &clocks, None, cases(|change| &change.drop));
            let (layer, initial) = (self.layers[&fluent].clone(), self.initial_content(fluent));
            let stays = !if layer.total { put.holds(&arguments) } else { drop.holds(&arguments) };
            if let (Fluent::Attribute(id), true) = (fluent, layer.total) {
                let attribute = &self.model[id];
                let origin =
                    self.origin(format!("the mandatory attribute `{}`", attribute.name), attribute.span);
                let member =
                    self.is_in(&State::at(&self.time), &arguments[0].clone().into(), attribute.owner);
                self.rules.deny(origin, drop.holds(&arguments) & stays.clone() & member);
            }
            let cases = vec![
                initial.case(self.time.term().equals(&0.into()), &arguments),
                put.case(true.into(), &arguments),
                layer.at(std::slice::from_ref(&self.earlier)).case(self.is_later() & stays, &arguments),
            ];
            self.rules.derive(&layer, &keys, cases);
        }
    }

    /// The condition that the current time is after 0.
    pub(crate) fn is_later(&self) -> Prop {
        Term::from(0).compare(Comparison::Less, &self.time.term())
    }
}
