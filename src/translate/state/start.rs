//! The first state of a model that has only one, such as a copy of production data.
//!
//! Each fluent's content there is a table of facts. A search reads the tables directly. A proof starts from any
//! valid state, so denials say that it agrees with the tables if it is the initial one. With thousands of objects
//! that would swamp the solver, and the proof makes do with the `initially` conditions, which are true of the start.

use std::sync::Arc;

use bauml_lang::model::snapshot::Start;
use bauml_lang::source::Span;

use super::fluents::Fluent;
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Stop, ambient};
use crate::solver::datalog::{Constant, Sort};
use crate::translate::logic::{Case, Definition, Prop, Term, Var, terms};
use crate::translate::{Purpose, Translation};

impl Translation<'_> {
    /// What stands for the fluent's base facts in a search.
    pub(super) fn given_by_start(&mut self, fluent: Fluent) -> Definition {
        let (table, (keys, sort)) = (self.start_table(fluent), self.given_signature(fluent));
        let Some(sort) = sort.filter(|_| self.is_total(fluent)) else { return table };
        let arguments = terms(&keys);
        let otherwise = Case::giving(!table.holds(&arguments), self.filler(sort));
        let (name, cases) = (self.fluent_name(fluent), vec![table.case(true.into(), &arguments), otherwise]);
        Definition { total: true, ..self.rules.seal(&format!("given_{name}"), &keys, &[], Some(sort), cases) }
    }

    /// Whether there is a start whose every object the schema knows. That says all that `initially` could.
    pub(super) fn lists_start(&self) -> bool {
        let is_small = |start: &Arc<Start>| start.state.objects.len() <= Threshold::ListedObjects.get();
        self.model.start.as_ref().is_some_and(|start| self.purpose == Purpose::Search || is_small(start))
    }

    /// Ties the base facts of an initial state to the tables.
    pub(super) fn require_start(&mut self) -> Result<(), Stop> {
        if !self.lists_start() || self.purpose == Purpose::Search {
            return Ok(());
        }
        self.about("start");
        let initial = self.is_initial();
        for (fluent, given) in self.given.clone() {
            ambient::check()?;
            let origin = self.origin(
                format!("{}, in the state that runs start from", self.describe_fluent(fluent)),
                self.declaration(fluent),
            );
            let (table, arguments) = (self.start_table(fluent), terms(&self.given_signature(fluent).0));
            let agrees = match table.sort {
                Some(_) => table.value(&arguments).equals(&given.value(&arguments)),
                None => given.holds(&arguments),
            };
            self.rules.require(origin, &(initial.clone() & table.holds(&arguments)), &agrees);
            // A total function has values outside its class too, which nothing reads.
            if !given.total {
                self.rules.require(
                    origin,
                    &(initial.clone() & given.holds(&arguments)),
                    &table.holds(&arguments),
                );
            }
        }
        Ok(())
    }

    /// The state is no part of the model's text, so an explanation points at what it has content for.
    fn declaration(&self, fluent: Fluent) -> Span {
        match fluent {
            Fluent::Members(class) | Fluent::Phase(class) => self.model[class].span,
            Fluent::Attribute(id) => self.model[id].span,
            Fluent::Links(id) | Fluent::End(id, _) => self.model[id].span,
        }
    }

    fn start_table(&mut self, fluent: Fluent) -> Definition {
        let (keys, sort) = self.given_signature(fluent);
        let case = |tuple: &Vec<Constant>| {
            ambient::count(price::TRANSLATED_PART);
            let guard = Prop::all(keys.iter().zip(tuple).map(|(key, value)| key.term().equals(&term(value))));
            Case { variables: Vec::new(), guard, value: tuple.get(keys.len()).map(term) }
        };
        let cases = self.start.get(&fluent).into_iter().flatten().map(case).collect();
        self.rules.seal(&format!("start_{}", self.fluent_name(fluent)), &keys, &[], sort, cases)
    }

    /// As [`Self::signature`], for the base facts. In those, links may be a function from one end to the other.
    fn given_signature(&self, fluent: Fluent) -> (Vec<Var>, Option<Sort>) {
        let (keys, sort) = self.signature(fluent);
        match self.functional_end(fluent) {
            Some(end) => (vec![keys[1 - end].clone()], Some(keys[end].0.sort)),
            None => (keys, sort),
        }
    }
}

fn term(constant: &Constant) -> Term {
    match constant {
        Constant::Number(number) => number.clone().into(),
        Constant::Symbol { sort, name, .. } => Term::symbol(*sort, name.clone(), &[]),
    }
}
