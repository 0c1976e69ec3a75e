//! The sorts and constants of a model.
//!
//! Each class hierarchy is one sort. Booleans, enums, the states of an artifact and the events are finite sorts.

use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::AHashMap;
use bauml_lang::model::{ClassId, ClassKind, EventId, Literal, Model, Type};

use crate::solver::datalog::{Constant, Number, Sort, SortDeclaration, SortId, quoted};
use crate::translate::logic::Term;
use crate::translate::logic::rules::Rules;

/// Day 0 of the schema is 2025-01-01, so the small numbers that a solver prefers are plausible dates.
const EPOCH: i64 = 20_089;

pub struct Vocabulary {
    pub boolean: SortId,
    pub string: SortId,
    /// The sort of events. Its first value is "no event", and the model's events follow.
    pub event: SortId,
    enums: Vec<SortId>,
    /// For each class, the sort of its hierarchy.
    hierarchies: Vec<SortId>,
    /// For each artifact, the sort of its states: its direct subclasses, then a value for being in none of
    /// them.
    pub phases: BTreeMap<ClassId, SortId>,
    values: AHashMap<SortId, Vec<Arc<str>>>,
    /// The string literals, by their spelling.
    pub texts: BTreeMap<Arc<str>, String>,
}

impl Vocabulary {
    pub fn new(model: &Model, rules: &mut Rules) -> Vocabulary {
        let mut values = AHashMap::new();
        let mut sort = |name: &str, names: Option<Vec<&str>>| {
            let (id, name) = (SortId(rules.schema.sorts.len()), rules.names.unique(name));
            let names: Option<Vec<Arc<str>>> =
                names.map(|names| names.iter().map(|name| rules.names.unique(name).into()).collect());
            values.extend(names.clone().map(|names| (id, names)));
            rules.schema.sorts.push(SortDeclaration { name, values: names });
            id
        };
        let boolean = sort("boolean", Some(vec!["false", "true"]));
        let string = sort("string", None);
        let events = ["no_event"].into_iter().chain(model.events.iter().map(|event| event.name.as_str()));
        let event = sort("events", Some(events.collect()));
        let enums = model
            .enums
            .iter()
            .map(|e| sort(&e.name, Some(e.literals.iter().map(String::as_str).collect())))
            .collect();
        let mut hierarchies: Vec<Option<SortId>> = vec![None; model.classes.len()];
        for root in model.class_ids().filter(|&class| model[class].parents.is_empty()) {
            if hierarchies[root.0].is_none() {
                let (id, mut pending) = (sort(&format!("{}_object", model[root].name), None), vec![root]);
                while let Some(class) = pending.pop() {
                    if hierarchies[class.0].replace(id).is_none() {
                        pending.extend(model[class].parents.iter().chain(&model[class].children));
                    }
                }
            }
        }
        let artifacts = model.class_ids().filter(|&class| model[class].kind == ClassKind::Artifact);
        let phases = artifacts.map(|artifact| {
            let states = model[artifact].children.iter().map(|&child| model[child].name.as_str());
            (
                artifact,
                sort(&format!("{}_states", model[artifact].name), Some(states.chain(["no_state"]).collect())),
            )
        });
        let phases = phases.collect();
        let hierarchies = hierarchies.into_iter().map(|sort| sort.unwrap_or(string)).collect();
        Vocabulary { boolean, string, event, enums, hierarchies, phases, values, texts: BTreeMap::new() }
    }

    pub fn hierarchy(&self, class: ClassId) -> SortId {
        self.hierarchies[class.0]
    }

    pub fn objects(&self, class: ClassId) -> Sort {
        Sort::Symbolic(self.hierarchy(class))
    }

    /// `None` for a type whose values are not single constants.
    pub fn sort(&self, ty: &Type) -> Option<Sort> {
        Some(match ty {
            Type::Boolean => Sort::Symbolic(self.boolean),
            Type::Integer | Type::Date => Sort::Integer,
            Type::Real => Sort::Real,
            Type::String => Sort::Symbolic(self.string),
            Type::Enum(id) => Sort::Symbolic(self.enums[id.0]),
            Type::Class(class) => self.objects(*class),
            Type::Collection(..) | Type::Tuple(_) | Type::Void | Type::Any => return None,
        })
    }

    /// The values of a finite sort, and none of any other.
    pub fn values(&self, sort: Sort) -> Vec<Term> {
        let Sort::Symbolic(id) = sort else { return Vec::new() };
        self.values.get(&id).into_iter().flatten().map(|name| Term::symbol(id, name.clone(), &[])).collect()
    }

    pub fn value(&self, sort: SortId, position: usize) -> Term {
        let name = self.values.get(&sort).and_then(|names| names.get(position));
        name.map_or_else(Term::null, |name| Term::symbol(sort, name.clone(), &[]))
    }

    pub fn position(&self, constant: &Constant) -> Option<usize> {
        let Constant::Symbol { sort, name, .. } = constant else { return None };
        self.values.get(sort)?.iter().position(|value| value == name)
    }

    pub fn event(&self, event: Option<EventId>) -> Term {
        self.value(self.event, event.map_or(0, |event| event.0 + 1))
    }

    pub fn literal(&mut self, literal: &Literal) -> Term {
        match literal {
            Literal::Null => Term::null(),
            Literal::Boolean(truth) => self.value(self.boolean, usize::from(*truth)),
            Literal::Integer(number) => Number::from(number.clone()).into(),
            Literal::Real(number) => Number::from(number.clone()).into(),
            Literal::Date(days) => Number::from(days - EPOCH).into(),
            Literal::Enum(id, position) => self.value(self.enums[id.0], *position),
            Literal::String(text) => {
                let spelling: Arc<str> = quoted(text).into();
                self.texts.insert(spelling.clone(), text.clone());
                Term::symbol(self.string, spelling, &[])
            }
        }
    }

    /// The literal of this type that a constant stands for. `None` for an object, and for a string that is no
    /// literal of the model.
    pub fn read(&self, constant: &Constant, ty: &Type) -> Option<Literal> {
        let number = || constant.number().map(Number::to_rational);
        Some(match (ty, constant) {
            (Type::Boolean, _) => Literal::Boolean(self.position(constant)? == 1),
            (Type::Enum(id), _) => Literal::Enum(*id, self.position(constant)?),
            (Type::Integer, _) => Literal::Integer(number()?.to_integer()),
            (Type::Date, _) => Literal::Date(number()?.to_integer() + EPOCH),
            (Type::Real, _) => Literal::Real(number()?),
            (Type::String, Constant::Symbol { name, .. }) => Literal::String(self.texts.get(name)?.clone()),
            _ => return None,
        })
    }
}
