//! The points of a run at which a lemma can hold: between events, and at the heads of loops.
//!
//! A lemma is stated at such a *site*. The other way round, a counterexample is read there as a concrete state.

use bauml_lang::model::{EventId, Expr, ExprKind, Goal, Loop, Moment, NodeId, QueryId, VariableId};

use super::queries::Milestone;
use crate::interpret::scenario::{Datum, Snapshot};
use crate::runtime::Stop;
use crate::solver::cqc::{Condition, Solver};
use crate::solver::datalog::{Clocks, PredicateId};
use crate::translate::Translation;
use crate::translate::logic::{Case, Prop, Var, terms};
use crate::translate::ocl::values::{Env, Value};
use crate::translate::state::fluents::Fluent;
use crate::translate::state::{Scalar, State};
use crate::translate::transition::inputs::pinned;
use crate::translate::transition::markings::MoveKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// Between events.
    State,
    /// Between events, where a query has got this far.
    History(QueryId, Milestone),
    /// Where a later round of the event starts, at the loop head with this number.
    Entry(EventId, usize),
    /// Where a round returns to that head.
    Return(EventId, usize),
}

/// The predicates from which the data at a site is read.
pub struct View {
    is_there: PredicateId,
    /// For each fluent that may differ from time 0: its base predicate, and one of the same form for the site.
    fluents: Vec<(PredicateId, PredicateId)>,
    variables: Vec<(VariableId, PredicateId)>,
    has_rounds: bool,
}

/// What an instance has at a site.
pub struct Observation {
    /// The state at time 0.
    pub first: Snapshot,
    pub state: Snapshot,
    pub bindings: Vec<(VariableId, Datum)>,
}

/// A way to be at a site: its condition, and the variables there.
type Place<'m> = (Prop, Env<'m>);

impl<'m> Translation<'m> {
    /// The flags of a query's history.
    pub fn milestones(&mut self, query: QueryId) -> Vec<Milestone> {
        self.goal(Goal::Query(query), &self.model[query].name);
        self.histories.get(&query).iter().flat_map(|history| &history.flags).map(|(flag, _)| *flag).collect()
    }

    /// For each of the event's loop heads, a node that control is at there.
    pub fn loop_nodes(&self, event: EventId) -> Vec<NodeId> {
        let occurrence = &self.transitions.occurrences[event.0];
        let node =
            |(head, _): &(usize, _)| match occurrence.markings.all[*head].moves.first().map(|it| it.kind) {
                Some(MoveKind::Task(node)) => node,
                Some(MoveKind::Branch(edge)) => self.model[event].edges[edge].from,
                None => 0,
            };
        occurrence.rounds.iter().flat_map(|rounds| &rounds.entries).map(node).collect()
    }

    /// The base fact that time 0 is an initial state, and the predicate of the times at which an event commits.
    pub fn landmarks(&self) -> Option<(PredicateId, PredicateId)> {
        Some((self.initial_flag.as_ref()?.predicate?, self.transitions.committed.predicate()?))
    }

    /// The predicate of the times at which the run is at the site, and the condition is not true there.
    pub fn violation(&mut self, site: Site, condition: &Expr) -> Option<PredicateId> {
        self.about("lemma");
        let places = self.places(site)?.1;
        self.broken_at(places, condition)
    }

    /// As [`Self::violation`], but constants stand for the objects of the condition's outer quantifiers, as they do for a
    /// query's variables. So it says that *these* objects break the condition, which gives the solver far fewer terms.
    /// All conditions share the constants.
    pub fn pinned_violation(&mut self, site: Site, mut condition: &Expr) -> Option<PredicateId> {
        self.about("lemma");
        let (mut places, mut count) = (self.places(site)?.1, 0);
        while let ExprKind::Loop { iterator: Loop::ForAll, source, variables, body } = &condition.kind
            && let ExprKind::AllInstances { class, moment: Moment::Now } = source.kind
        {
            for &variable in variables {
                let sort = self.words.objects(class);
                let constant = self
                    .culprits
                    .entry((sort, count))
                    .or_insert_with(|| self.rules.total_base("culprit", &[], &[], sort));
                let object = pinned("Culprit", constant.value(&[]));
                for (at, env) in &mut places {
                    *at = at.clone() & self.is_in(&env.now, &object.clone().into(), class);
                    env.variables
                        .insert(variable, Value::Scalar(Scalar::member(object.clone(), class, &env.now)));
                }
                count += 1;
            }
            condition = body;
        }
        self.broken_at(places, condition)
    }

    fn broken_at(&mut self, places: Vec<(Prop, Env<'m>)>, condition: &Expr) -> Option<PredicateId> {
        let cases =
            places.into_iter().map(|(at, env)| (at & !self.truth(condition, &env).yes).into()).collect();
        self.rules.seal("counterexample", &[], std::slice::from_ref(&self.time), None, cases).predicate
    }

    /// The view of the site at this time, with the values of these variables.
    pub fn view(&mut self, site: Site, time: usize, variables: &[VariableId]) -> Option<View> {
        let (clocks, places) = self.places(site)?;
        self.about("view");
        let somewhere = places.iter().map(|(at, _)| at.clone().into()).collect();
        let is_there = self.rules.seal("view", &[], &clocks, None, somewhere).predicate?;
        let mut view =
            View { is_there, fluents: Vec::new(), variables: Vec::new(), has_rounds: clocks.len() > 1 };
        for fluent in self.changing.clone().into_iter().filter(|_| time > 0) {
            let Some(given) = self.given.get(&fluent).and_then(|given| given.predicate) else { continue };
            let (mut keys, sort) = self.signature(fluent);
            let owner = match fluent {
                Fluent::Attribute(id) => Some(self.model[id].owner),
                Fluent::End(id, _) => self.model[id].class,
                _ => None,
            };
            let case = |(at, env): &(Prop, Env)| {
                // A total function has values outside its class too, which cannot be listed.
                let member =
                    owner.map_or(true.into(), |class| self.is_in(&env.now, &keys[0].term().into(), class));
                self.reader(&env.now, fluent).case(at.clone() & member, &terms(&keys))
            };
            let cases = places.iter().map(case).collect();
            if self.functional_end(fluent) == Some(0) {
                keys.reverse();
            }
            view.fluents.push((given, self.rules.seal("view", &keys, &clocks, sort, cases).predicate?));
        }
        for &variable in variables {
            let cases =
                places.iter().map(|(at, env)| Case::giving(at.clone(), self.local(env, variable))).collect();
            let Some(sort) = self.words.sort(&self.model[variable].ty) else { continue };
            view.variables
                .push((variable, self.rules.seal("view", &[], &clocks, Some(sort), cases).predicate?));
        }
        Some(view)
    }

    /// What the solver's last instance has at the site, once for each round in which the run is there.
    pub fn observe(&self, view: &View, time: usize, solver: &mut Solver) -> Result<Vec<Observation>, Stop> {
        solver.extend(self.schema());
        let parts = view.fluents.iter().map(|part| part.1).chain(view.variables.iter().map(|part| part.1));
        let (parts, mut observations): (Vec<_>, _) = (parts.collect(), Vec::new());
        for round in 0..=if view.has_rounds { solver.clocks().round } else { 0 } {
            let clocks = Clocks { time, round };
            let arguments =
                [time, round].into_iter().take(1 + usize::from(view.has_rounds)).map(Into::into).collect();
            if !solver.holds(&Condition { predicate: view.is_there, arguments, holds: true })? {
                continue;
            }
            let first = solver.instance_with(&parts, clocks)?;
            let mut here = first.clone();
            for (given, seen) in &view.fluents {
                here.facts.insert(*given, first.facts.get(seen).cloned().unwrap_or_default());
            }
            let value = |&(variable, seen): &(VariableId, _)| {
                Some((variable, first.tuples(seen).next()?.last()?.clone()))
            };
            let values: Vec<_> = view.variables.iter().filter_map(value).collect();
            let ([first, state], bindings) = self.decode_states([&first, &here], &values);
            observations.push(Observation { first, state, bindings });
        }
        Ok(observations)
    }

    /// The clocks of a site, and each way to be there.
    fn places(&mut self, site: Site) -> Option<(Vec<Var>, Vec<Place<'m>>)> {
        let mut clocks = vec![self.time.clone()];
        let mut env = Env::new(&clocks, &State::at(&self.time));
        let (event, number) = match site {
            Site::State => return Some((clocks, vec![(true.into(), env)])),
            Site::History(query, milestone) => {
                self.milestones(query);
                let history = self.histories.get(&query)?;
                env.variables = history.bindings.clone();
                let flag = history.flags.iter().find(|(flag, _)| *flag == milestone)?;
                return Some((clocks, vec![(flag.1.holds(&[]), env)]));
            }
            Site::Entry(event, number) | Site::Return(event, number) => (event, number),
        };
        clocks.push(self.round.0.clone());
        let (rounds, before) =
            (self.transitions.occurrences[event.0].rounds.as_ref()?, State::at(&self.earlier));
        let head = rounds.entries.get(number)?.0;
        let places = if matches!(site, Site::Entry(..)) { &rounds.entries } else { &rounds.returns };
        let places = places.iter().filter(|(to, _)| *to == head);
        let places =
            places.map(|(_, place)| (place.at.clone(), Env { before: before.clone(), ..place.env.clone() }));
        Some((clocks, places.collect()))
    }
}
