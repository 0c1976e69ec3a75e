//! States: the predicates that hold a model's data at each time, and inside an event.
//!
//! One time step is one whole event. Inside it, a state is the one before plus what the tasks so far
//! have put and dropped. Attributes are *raw*: an object outside the attribute's class may have any
//! value, so leaving a class changes nothing, and a mandatory attribute is a total function.

use std::collections::BTreeSet;

use bauml_lang::model::{
    Action, AssociationId, AttributeId, ClassId, ClassKind, Navigation, NodeKind, Slot, Task,
};

use super::logic::{Case, Definition, Prop, Term, Var, terms};
use super::{Purpose, Translation};
use crate::datalog::Sort;

/// A part of the data that is one predicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fluent {
    Members(ClassId),
    /// The state that each instance of an artifact is in.
    Phase(ClassId),
    Attribute(AttributeId),
    Links(AssociationId),
    /// One end of each instance of an association class.
    End(AssociationId, usize),
}

/// Tuples to add, and keys whose old tuples to forget.
#[derive(Clone, PartialEq)]
pub struct Change {
    pub put: Definition,
    pub drop: Definition,
}

#[derive(Clone)]
pub struct State {
    /// The time of the last valid state.
    pub clock: Var,
    /// What has happened to each fluent since, and how it now reads.
    pub changes: im::OrdMap<Fluent, (Change, Definition)>,
    /// False while a task is half applied, when a subclass may have members that its parent lacks.
    pub is_whole: bool,
}

impl State {
    pub fn at(clock: &Var) -> State {
        State { clock: clock.clone(), changes: im::OrdMap::new(), is_whole: true }
    }
}

/// A value, and a class that it is known to be in if it is not null.
#[derive(Clone)]
pub struct Scalar {
    pub term: Term,
    pub home: Option<(ClassId, State)>,
}

impl From<Term> for Scalar {
    fn from(term: Term) -> Scalar {
        Scalar { term, home: None }
    }
}

impl Scalar {
    pub fn member(term: Term, class: ClassId, state: &State) -> Scalar {
        Scalar { term, home: Some((class, state.clone())) }
    }
}

impl Translation<'_> {
    pub(super) fn membership(&self, class: ClassId) -> Fluent {
        let mut family = std::iter::once(&class).chain(&self.model[class].parents);
        let artifact = family.find(|&&class| self.model[class].kind == ClassKind::Artifact);
        artifact.map_or(Fluent::Members(class), |&artifact| Fluent::Phase(artifact))
    }

    pub(super) fn links(&self, navigation: Navigation) -> Fluent {
        let (Navigation::ToEnd { association, .. }
        | Navigation::ToLinks { association, .. }
        | Navigation::FromLink { association, .. }) = navigation;
        self.model[association].class.map_or(Fluent::Links(association), |class| self.membership(class))
    }

    /// The fluents that a task may change.
    pub(super) fn written(&self, task: &Task) -> BTreeSet<Fluent> {
        let model = self.model;
        let sets = |attribute: AttributeId| {
            task.effects.iter().any(|effect| match effect.action {
                Action::SetAttribute { attribute: written, .. } => written == attribute,
                Action::Create { class, .. } | Action::Enter { class, .. } => {
                    model.inherits(class, model[attribute].owner)
                }
                _ => false,
            })
        };
        let mut fluents = BTreeSet::new();
        for &slot in &task.writes {
            match slot {
                Slot::Class(class) => {
                    fluents.insert(self.membership(class));
                    let creates = |e: &bauml_lang::model::Effect| matches!(e.action, Action::Create { class: made, .. } if model.inherits(made, class));
                    if let (ClassKind::Link(link), true) =
                        (model[class].kind, task.effects.iter().any(creates))
                    {
                        fluents.extend((0..model[link].roles.len()).map(|role| Fluent::End(link, role)));
                    }
                }
                Slot::Attribute(attribute) if sets(attribute) => {
                    _ = fluents.insert(Fluent::Attribute(attribute))
                }
                Slot::Association(association) => _ = fluents.insert(Fluent::Links(association)),
                Slot::Attribute(_) | Slot::Variable(_) => {}
            }
        }
        fluents
    }

    /// Variables for the fluent's keys, and the sort of its value.
    pub(super) fn signature(&self, fluent: Fluent) -> (Vec<Var>, Option<Sort>) {
        let (model, words) = (self.model, &self.words);
        let object =
            |class: ClassId| Var::new(model[class].name.get(..1).unwrap_or("O"), words.objects(class));
        match fluent {
            Fluent::Members(class) => (vec![object(class)], None),
            Fluent::Phase(artifact) => {
                (vec![object(artifact)], Some(Sort::Symbolic(words.phases[&artifact])))
            }
            Fluent::Attribute(id) => {
                (vec![object(model[id].owner)], words.sort(&model[id].ty).or(Some(Sort::Integer)))
            }
            Fluent::Links(id) => (model[id].roles.iter().map(|role| object(role.class)).collect(), None),
            Fluent::End(id, role) => (
                model[id].class.into_iter().map(object).collect(),
                Some(words.objects(model[id].roles[role].class)),
            ),
        }
    }

    pub(super) fn fluent_name(&self, fluent: Fluent) -> String {
        let model = self.model;
        match fluent {
            Fluent::Members(class) => format!("is{}", model[class].name),
            Fluent::Phase(artifact) => format!("{}State", model[artifact].name),
            Fluent::Attribute(id) => format!("{}_{}", model[model[id].owner].name, model[id].name),
            Fluent::Links(id) => model[id].name.clone(),
            Fluent::End(id, role) => format!("{}_{}", model[id].name, model[id].roles[role].name),
        }
    }

    fn describe_fluent(&self, fluent: Fluent) -> String {
        let model = self.model;
        match fluent {
            Fluent::Members(class) => format!("the instances of class {}", model[class].name),
            Fluent::Phase(artifact) => {
                format!("the instances of artifact {}, with their states", model[artifact].name)
            }
            Fluent::Attribute(id) => {
                format!("attribute {} of {}", model[id].name, model[model[id].owner].name)
            }
            Fluent::Links(id) => format!("the links of association {}", model[id].name),
            Fluent::End(id, role) => {
                format!("role {} of association class {}", model[id].roles[role].name, model[id].name)
            }
        }
    }

    pub(super) fn fluents(&self) -> Vec<Fluent> {
        let model = self.model;
        let mut fluents: BTreeSet<_> = model.class_ids().map(|class| self.membership(class)).collect();
        fluents.extend(model.attribute_ids().map(Fluent::Attribute));
        for id in model.association_ids() {
            match model[id].class {
                Some(_) => fluents.extend((0..model[id].roles.len()).map(|role| Fluent::End(id, role))),
                None => _ = fluents.insert(Fluent::Links(id)),
            }
        }
        fluents.into_iter().collect()
    }

    pub(super) fn starts_empty(&self, fluent: Fluent) -> bool {
        let model = self.model;
        match fluent {
            Fluent::Members(class) | Fluent::Phase(class) => model[class].starts_empty,
            Fluent::Attribute(id) => model[model[id].owner].starts_empty,
            Fluent::Links(id) => model[id].starts_empty,
            Fluent::End(id, _) => model[id].class.is_none_or(|class| model[class].starts_empty),
        }
    }

    fn is_total(&self, fluent: Fluent) -> bool {
        matches!(fluent, Fluent::End(..))
            || matches!(fluent, Fluent::Attribute(id) if !self.model[id].optional)
    }

    /// Declares the predicate of each fluent. One that no task changes has no time argument.
    pub(super) fn declare_layers(&mut self) {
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

    /// The fluent at time 0. What breaks the hierarchy, or is a link without its ends, is not part of it.
    pub(super) fn initial_content(&mut self, fluent: Fluent) -> Definition {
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
                let members = crate::stack::deep(|| self.initial_content(self.membership(class)));
                within.push(self.lists(&members, &arguments[at.min(keys.len() - 1)], class));
            }
            let base_name = if within.is_empty() { view_name.clone() } else { format!("given_{name}") };
            let given = self.declare_given(fluent, &base_name, &keys, sort);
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

    /// Whether some state of a run may have what the first one lacks.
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

    /// The end that the other one determines, for links that start as a function.
    pub(super) fn functional_end(&self, fluent: Fluent) -> Option<usize> {
        let Fluent::Links(id) = fluent else { return None };
        let roles = &self.model[id].roles;
        let single = (0..roles.len())
            .filter(|&end| roles[end].upper == Some(1) && self.purpose != Purpose::Explanation);
        single.max_by_key(|&end| roles[end].lower)
    }

    fn filler(&mut self, sort: Sort) -> Term {
        match (sort, self.words.values(sort).first()) {
            (_, Some(first)) => first.clone(),
            (Sort::Symbolic(id), None) => {
                Term::symbol(id, format!("any_{}", self.rules.schema.sort_name(sort)).into(), &[])
            }
            _ => 0.into(),
        }
    }

    /// Gives the changing fluents their rules, from what each event changes when it commits.
    pub(super) fn derive_layers(&mut self, commits: &[(Prop, State)]) {
        let clocks = [self.time.clone()];
        let mut by_fluent = std::collections::BTreeMap::<Fluent, Vec<(&Prop, &Change)>>::new();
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

    /// That the time is not 0.
    pub(super) fn is_later(&self) -> Prop {
        Term::from(0).compare(crate::datalog::Comparison::Less, &self.time.term())
    }

    pub(super) fn reader(&self, state: &State, fluent: Fluent) -> Definition {
        match (state.changes.get(&fluent), self.layers.get(&fluent)) {
            (Some((_, reader)), _) => reader.clone(),
            (None, Some(layer)) if self.changing.contains(&fluent) => {
                layer.at(std::slice::from_ref(&state.clock))
            }
            (None, layer) => layer.cloned().unwrap_or(Definition::never(None)),
        }
    }

    /// The state in which this is all that has happened to the fluent since the last valid one.
    pub(super) fn set_change(&mut self, state: &mut State, fluent: Fluent, change: Change) {
        state.changes.remove(&fluent);
        if change.put.predicate.is_some() || change.drop.predicate.is_some() {
            let name = format!("{}_{}", self.fluent_name(fluent), self.rules.topic);
            let reader = self.updated(&name, fluent, &self.reader(state, fluent), &change);
            state.changes.insert(fluent, (change, reader));
        }
    }

    /// Makes `now` differ from `before` by the change.
    pub(super) fn add_change(&mut self, before: &State, now: &mut State, fluent: Fluent, change: Change) {
        let change = match before.changes.get(&fluent) {
            Some((earlier, _)) => {
                let (keys, name) =
                    (self.signature(fluent).0, format!("{}_{}", self.fluent_name(fluent), self.rules.topic));
                let either = earlier.drop.holds(&terms(&keys)) | change.drop.holds(&terms(&keys));
                let drop = self.rules.define(&format!("del_{name}"), &keys, None, vec![either.into()]);
                Change { put: self.updated(&format!("add_{name}"), fluent, &earlier.put, &change), drop }
            }
            None => change,
        };
        self.set_change(now, fluent, change);
    }

    fn updated(&mut self, name: &str, fluent: Fluent, old: &Definition, change: &Change) -> Definition {
        let (keys, sort) = self.signature(fluent);
        let arguments = terms(&keys);
        let cases = vec![
            change.put.case(true.into(), &arguments),
            old.case(!change.drop.holds(&arguments), &arguments),
        ];
        self.rules.define(name, &keys, sort, cases)
    }

    /// The state that is each of these where its condition holds.
    pub(super) fn merge_states(&mut self, ways: &[(Prop, &State)]) -> State {
        let mut merged = State::at(&self.earlier);
        let fluents: BTreeSet<Fluent> =
            ways.iter().flat_map(|(_, state)| state.changes.keys().copied()).collect();
        for fluent in fluents {
            let entries: Vec<_> = ways.iter().map(|(_, state)| state.changes.get(&fluent)).collect();
            if let Some(same) = entries[0].filter(|_| entries.iter().all(|entry| *entry == entries[0])) {
                merged.changes.insert(fluent, same.clone());
                continue;
            }
            let ((keys, sort), name) =
                (self.signature(fluent), format!("{}_{}", self.fluent_name(fluent), self.rules.topic));
            let cases = |part: fn(&Change) -> &Definition| {
                let changed =
                    ways.iter().zip(&entries).filter_map(|((way, _), entry)| Some((way, &entry.as_ref()?.0)));
                changed.map(|(way, change)| part(change).case(way.clone(), &terms(&keys))).collect()
            };
            let put = self.rules.define(&format!("add_{name}"), &keys, sort, cases(|change| &change.put));
            let drop = self.rules.define(&format!("del_{name}"), &keys, None, cases(|change| &change.drop));
            self.set_change(&mut merged, fluent, Change { put, drop });
        }
        merged
    }

    /// That the fluent which holds the class's members lists the object as one.
    fn lists(&self, members: &Definition, object: &Term, class: ClassId) -> Prop {
        let object = std::slice::from_ref(object);
        match self.membership(class) {
            Fluent::Phase(artifact) if artifact != class => {
                members.value(object).equals(&self.phase(artifact, Some(class)))
            }
            _ => members.holds(object),
        }
    }

    /// The constant for a direct subclass of the artifact, or for being in none.
    pub(super) fn phase(&self, artifact: ClassId, class: Option<ClassId>) -> Term {
        let children = &self.model[artifact].children;
        let position = children.iter().position(|&child| Some(child) == class);
        self.words.value(self.words.phases[&artifact], position.unwrap_or(children.len()))
    }

    pub(super) fn is_in(&self, state: &State, object: &Scalar, class: ClassId) -> Prop {
        let fluent = self.membership(class);
        let members = self.reader(state, fluent);
        match &object.home {
            _ if object.term.sort() != self.words.objects(class) => false.into(),
            Some((home, then))
                if self.model.inherits(*home, class)
                    && (then.is_whole || *home == class)
                    && self.reader(then, fluent) == members =>
            {
                object.term.defined()
            }
            _ => self.lists(&members, &object.term, class),
        }
    }

    /// That the object is in some class.
    pub(super) fn exists(&self, state: &State, object: &Scalar) -> Prop {
        let roots = self.roots.get(&object.term.sort()).into_iter().flatten();
        Prop::any(roots.map(|&root| self.is_in(state, object, root)))
    }
}
