//! The predicates from which lemmas are built, as in predicate abstraction.
//!
//! A state is seen as a *table*, with a row for each object of a class, or a single row, and a Boolean column
//! for each test. A lemma says that no row has a certain combination of entries.

use bauml_lang::model::{ClassId, EventId, Expr, Goal, QueryId, VariableId};

use super::queries::Milestone;
use crate::solver::datalog::{PredicateId, Sort};
use crate::translate::Translation;
use crate::translate::logic::{Case, Definition, Prop, Var, terms};
use crate::translate::ocl::values::{Env, Value};
use crate::translate::state::{Scalar, State};

/// Where a table is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// Between events, with a query's variables and history if one is given.
    State(Option<QueryId>),
    /// Where a later round of the event's loops starts.
    Entry(EventId),
    /// Where a round returns to a loop head.
    Return(EventId),
}

#[derive(Clone, Debug)]
pub enum Test {
    /// The expression is true.
    Holds(Expr),
    Flag(Milestone),
    /// Control is at the loop head with this number.
    Head(usize),
}

impl<'m> Translation<'m> {
    /// The flags of a query's history.
    pub fn milestones(&mut self, query: QueryId) -> Vec<Milestone> {
        self.goal(Goal::Query(query), &self.model[query].name);
        self.histories.get(&query).iter().flat_map(|history| &history.flags).map(|(flag, _)| *flag).collect()
    }

    /// The base fact that time 0 is an initial state, and the predicate of the times at which an event commits.
    pub fn landmarks(&self) -> Option<(PredicateId, PredicateId)> {
        Some((self.initial_flag.as_ref()?.predicate?, self.transitions.committed.predicate()?))
    }

    /// The predicate of the rows at the site that pass the test. With no test, it holds of every row.
    pub fn column(
        &mut self,
        site: Site,
        subject: Option<(VariableId, ClassId)>,
        test: Option<&Test>,
    ) -> Option<PredicateId> {
        self.about("lemma");
        let keys = Vec::from_iter(subject.map(|(_, class)| self.object_variable(class)));
        let (clocks, places) = self.places(site);
        let mut cases: Vec<Case> = Vec::new();
        for (head, at, mut env) in places {
            let mut holds = at;
            if let Some(((variable, class), key)) = subject.zip(keys.first()) {
                holds = holds & self.is_in(&env.now, &key.term().into(), class);
                env = env.with(variable, Value::Scalar(Scalar::member(key.term(), class, &env.now)), &keys);
            }
            let passes = match (test, site) {
                (None, _) => true.into(),
                (Some(Test::Holds(expr)), _) => self.truth(expr, &env).yes,
                (Some(Test::Head(wanted)), _) => (*wanted == head).into(),
                (Some(Test::Flag(wanted)), Site::State(Some(query))) => {
                    self.histories.get(&query)?.flags.iter().find(|(flag, _)| flag == wanted)?.1.holds(&[])
                }
                (Some(Test::Flag(_)), _) => false.into(),
            };
            cases.push((holds & passes).into());
        }
        self.rules.seal("column", &keys, &clocks, None, cases).predicate
    }

    /// The predicate of the times at which some row has these entries.
    pub fn some_row(&mut self, rows: PredicateId, entries: &[(PredicateId, bool)]) -> Option<PredicateId> {
        let variable =
            |&sort: &Sort| if sort == Sort::TIME { self.time.clone() } else { Var::new("X", sort) };
        let arguments = terms(&self.schema()[rows].sorts.iter().map(variable).collect::<Vec<_>>());
        let atom = |predicate| {
            Definition { predicate: Some(predicate), ..Definition::never(None) }.holds(&arguments)
        };
        let row = atom(rows) & Prop::all(entries.iter().map(|&(column, holds)| atom(column).when(holds)));
        self.rules
            .seal("counterexample", &[], std::slice::from_ref(&self.time), None, vec![row.into()])
            .predicate
    }

    /// The clocks of a site, and each way to be there: the number of a loop head, the condition for being at
    /// it, and the variables there.
    fn places(&mut self, site: Site) -> (Vec<Var>, Vec<(usize, Prop, Env<'m>)>) {
        let mut clocks = vec![self.time.clone()];
        let (event, is_entry) = match site {
            Site::State(query) => {
                let mut env = Env::new(&clocks, &State::at(&self.time));
                if let Some(query) = query.filter(|&query| !self.milestones(query).is_empty()) {
                    env.variables = self.histories[&query].bindings.clone();
                }
                return (clocks, vec![(0, true.into(), env)]);
            }
            Site::Entry(event) => (event, true),
            Site::Return(event) => (event, false),
        };
        clocks.push(self.round.0.clone());
        let places = self.transitions.occurrences[event.0].rounds.iter().flat_map(|rounds| {
            let number =
                |head: usize| rounds.entries.iter().position(|(entered, _)| *entered == head).unwrap_or(0);
            if is_entry { &rounds.entries } else { &rounds.returns }
                .iter()
                .map(move |(head, place)| (number(*head), place))
        });
        let before = State::at(&self.earlier);
        (
            clocks,
            places
                .map(|(head, place)| {
                    (head, place.at.clone(), Env { before: before.clone(), ..place.env.clone() })
                })
                .collect(),
        )
    }
}
