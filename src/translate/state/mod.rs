//! Symbolic states, between events and inside one.
//!
//! One time step is one whole event. Inside it, a state is the one before the event plus a delta: the tuples
//! that the tasks so far have put and dropped.
//!
//! An attribute's predicate may have any value for an object outside the attribute's class, and each read
//! tests the class. So leaving a class changes no attribute, and a mandatory attribute is a total function.

pub(super) mod fluents;
pub(super) mod layers;
pub(super) mod start;
pub(super) mod validity;
pub(super) mod vocabulary;

use std::collections::BTreeSet;

use bauml_lang::model::ClassId;

use super::Translation;
use super::logic::{Definition, Prop, Term, Var, terms};
use super::state::fluents::Fluent;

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
    /// For each fluent that has changed since then, the change, and the predicate for its current content.
    pub changes: im::OrdMap<Fluent, (Change, Definition)>,
    /// False while a task is half applied, when a subclass may have members that its parent lacks.
    pub is_whole: bool,
}

impl State {
    pub fn at(clock: &Var) -> State {
        State { clock: clock.clone(), changes: im::OrdMap::new(), is_whole: true }
    }
}

/// A single value. Its `home`, if known, is a class and a state in which the value is a member unless it is
/// null. That saves testing for membership again.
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
    pub(super) fn reader(&self, state: &State, fluent: Fluent) -> Definition {
        match (state.changes.get(&fluent), self.layers.get(&fluent)) {
            (Some((_, reader)), _) => reader.clone(),
            (None, Some(layer)) if self.changing.contains(&fluent) => {
                layer.at(std::slice::from_ref(&state.clock))
            }
            (None, layer) => layer.cloned().unwrap_or(Definition::never(None)),
        }
    }

    /// Sets the fluent's whole change since the last valid state, replacing any that `state` had.
    pub(super) fn set_change(&mut self, state: &mut State, fluent: Fluent, change: Change) {
        state.changes.remove(&fluent);
        if change.put.predicate.is_some() || change.drop.predicate.is_some() {
            let name = format!("{}_{}", self.fluent_name(fluent), self.rules.topic);
            let reader = self.updated(&name, fluent, &self.reader(state, fluent), &change);
            state.changes.insert(fluent, (change, reader));
        }
    }

    /// Sets the fluent in `now` to its content in `before` with the change applied.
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

    /// Merges the states of several paths: the result equals each of them where that path's condition holds.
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

    /// The condition that the object is in the class, according to `members`, which is the class's fluent.
    pub(super) fn lists(&self, members: &Definition, object: &Term, class: ClassId) -> Prop {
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

    /// The condition that the object is in some class.
    pub(super) fn exists(&self, state: &State, object: &Scalar) -> Prop {
        let roots = self.roots.get(&object.term.sort()).into_iter().flatten();
        Prop::any(roots.map(|&root| self.is_in(state, object, root)))
    }
}
