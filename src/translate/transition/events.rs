//! One whole event as one time step, by symbolic execution with state merging (a large-block encoding).
//!
//! The event's graph of markings is walked in topological order, and paths that meet are merged into one
//! symbolic state. A base fact says of each move whether it is taken. Preconditions, guards and
//! postconditions are denials on the moves that are taken, each with its place in the source.

use bauml_lang::model::{EdgeId, EventId, Guard, NodeId, NodeKind, Tag, Type, VariableId};

use super::effects::Update;
use super::inputs::{Choices, Counters, Input, Supply};
use super::loops::Rounds;
use super::markings::{Markings, MoveKind};
use crate::runtime::{Stop, ambient};
use crate::solver::datalog::{Origin, Sort};
use crate::translate::logic::{Case, Definition, Prop, Term};
use crate::translate::ocl::values::{Env, Value};
use crate::translate::state::{Scalar, State};
use crate::translate::{Purpose, Translation};

/// A point of the symbolic execution: the path condition `at`, with the state and the variables there.
#[derive(Clone)]
pub struct Place<'m> {
    pub at: Prop,
    pub env: Env<'m>,
    pub counters: Counters,
}

/// A move of the marking graph, translated.
#[derive(Clone)]
pub struct Passage {
    /// The base fact that chooses this move. If several moves of a marking are chosen, the first is taken.
    pub chosen: Definition,
    pub taken: Prop,
    /// The condition that the event stops just before this move, with well-typed arguments for its task.
    pub arrives: Prop,
    pub preconditions: Vec<Prop>,
    pub choices: Choices,
}

#[derive(Clone)]
pub struct Occurrence<'m> {
    pub markings: Markings,
    /// By marking and move.
    pub passages: Vec<Vec<Passage>>,
    pub parameters: Vec<Input>,
    /// The parameters, in the state before the event.
    pub env: Env<'m>,
    pub occurs: Prop,
    pub finishes: Prop,
    pub commits: Prop,
    pub succeeds: Prop,
    pub end: State,
    pub rounds: Option<Rounds<'m>>,
}

impl Occurrence<'_> {
    pub fn has_tag(&self, tag: Option<Tag>) -> Prop {
        tag.map_or(true.into(), |tag| self.succeeds.clone().when(tag == Tag::Success))
    }
}

impl<'m> Translation<'m> {
    pub(crate) fn occurrence(&mut self, id: EventId) -> Result<Occurrence<'m>, Stop> {
        let (model, time) = (self.model, [self.time.clone()]);
        let (event, markings) = (&model[id], Markings::of(&model[id]));
        self.about(&event.name);
        let occurs = self.is_later() & self.transitions.event.value(&[]).equals(&self.words.event(Some(id)));
        let occurs = self.rules.name(&format!("occurs_{}", event.name), &time, occurs);
        let (mut env, mut counters, mut parameters) =
            (Env::new(&time, &State::at(&self.earlier)), Counters::new(&time), Vec::new());
        for &parameter in &event.parameters {
            let input = self.any_value(&mut counters, parameter);
            let (typed, value) = self.typed(&env.now, input.term.clone().into(), parameter);
            let origin = self.type_origin(parameter, &format!("event `{}`", event.name));
            self.rules.require(origin, &occurs, &typed);
            env.variables.insert(parameter, value);
            parameters.push(input);
        }
        let starts = occurs.clone() & !self.transitions.refused.holds(&[]);
        self.require_open_transitions(id, &starts, &env);

        let mut ways: Vec<Vec<Place>> = vec![Vec::new(); markings.all.len()];
        let mut rounds = markings.has_loop().then(|| self.open_rounds(id, &markings, &env, &mut ways));
        if let Some(first) = ways.first_mut() {
            first.push(match &rounds {
                Some(rounds) => rounds.first(starts, &env),
                None => Place { at: starts, env: env.clone(), counters },
            });
        }
        let (mut passages, mut ends) = (vec![Vec::new(); markings.all.len()], Vec::new());
        for &at in &markings.order {
            ambient::check()?;
            self.about(&event.name);
            let Some(place) = self.merge_places(std::mem::take(&mut ways[at]), &event.locals) else {
                continue;
            };
            ends.extend(markings.all[at].end.map(|tag| (tag, place.clone())));
            let mut undecided = place.at.clone();
            for step in &markings.all[at].moves {
                let (passage, next) =
                    self.passage(id, step.kind, Place { at: undecided.clone(), ..place.clone() });
                undecided = undecided & !passage.chosen.holds(&[]);
                passages[at].push(passage);
                match (step.to, &mut rounds) {
                    (Some(to), Some(rounds)) if step.returns => rounds.returns.push((to, next)),
                    (Some(to), _) => ways[to].push(next),
                    (None, _) => {}
                }
            }
            passages[at]
                .iter_mut()
                .for_each(|passage| passage.arrives = undecided.clone() & passage.arrives.clone());
        }

        self.about(&event.name);
        let mut end = self.merge_states(
            &ends.iter().map(|(_, place)| (place.at.clone(), &place.env.now)).collect::<Vec<_>>(),
        );
        let reaches = |wanted: Option<Tag>| {
            Prop::any(
                ends.iter()
                    .filter(|(tag, _)| wanted.is_none_or(|w| w == *tag))
                    .map(|(_, place)| place.at.clone()),
            )
        };
        if let Some(rounds) = &rounds {
            end = self.close_rounds(id, rounds, &reaches(None), &end);
        }
        let finishes = self.rules.name(&format!("finishes_{}", event.name), &time, reaches(None));
        let succeeds =
            self.rules.name(&format!("succeeds_{}", event.name), &time, reaches(Some(Tag::Success)));
        let stands = !self.transitions.rolled_back.holds(&[]);
        self.rules.deny(None, occurs.clone() & stands.clone() & !finishes.clone());
        let commits = self.rules.name(&format!("commits_{}", event.name), &time, finishes.clone() & stands);
        let occurrence = Occurrence {
            markings,
            passages,
            parameters,
            env,
            occurs,
            finishes,
            commits,
            succeeds,
            end,
            rounds,
        };
        self.require_matching_transitions(id, &occurrence);
        Ok(occurrence)
    }

    fn any_value(&mut self, counters: &mut Counters, variable: VariableId) -> Input {
        let sort = self.words.sort(&self.model[variable].ty).unwrap_or(Sort::Integer);
        self.input(counters, Supply::Value(sort))
    }

    /// Whether the variable's type is a subclass. An explanation names such a type as a reason, but does not
    /// mention that an argument of a root class has to exist.
    fn is_narrow(&self, variable: VariableId) -> bool {
        self.model[variable].ty.class().is_some_and(|class| !self.model[class].parents.is_empty())
    }

    fn type_origin(&mut self, parameter: VariableId, owner: &str) -> Option<Origin> {
        let declared = &self.model[parameter];
        self.is_narrow(parameter)
            .then(|| self.origin(format!("the type of `{}` in {owner}", declared.name), declared.span))?
    }

    /// The condition that the value has the variable's type, and the value marked as known to have it.
    pub(super) fn typed(&self, state: &State, value: Scalar, variable: VariableId) -> (Prop, Value<'m>) {
        let Type::Class(class) = self.model[variable].ty else {
            return (value.term.defined(), Value::Scalar(value));
        };
        let typed = self.is_in(state, &value, class);
        let is_known = typed.is(true) || (self.purpose == Purpose::Explanation && self.is_narrow(variable));
        (typed, Value::Scalar(if is_known { value } else { Scalar::member(value.term, class, state) }))
    }

    /// Merges the paths that arrive at one marking. `None` if there is none.
    fn merge_places(&mut self, mut ways: Vec<Place<'m>>, locals: &[VariableId]) -> Option<Place<'m>> {
        ways.retain(|way| !way.at.is(false));
        let mut merged = ways.first()?.clone();
        if ways.len() == 1 {
            return Some(merged);
        }
        let at = Prop::any(ways.iter().map(|way| way.at.clone()));
        merged.at = self.rules.name(&format!("merges_{}", self.rules.topic), &merged.counters.clocks, at);
        merged.env.now =
            self.merge_states(&ways.iter().map(|way| (way.at.clone(), &way.env.now)).collect::<Vec<_>>());
        merged.env.before = merged.env.now.clone();
        ways.iter().for_each(|way| merged.counters.join(&way.counters));
        for &local in locals {
            let values: Vec<Term> = ways.iter().map(|way| self.local(&way.env, local)).collect();
            if !values.iter().all(|value| std::sync::Arc::ptr_eq(&value.0, &values[0].0)) {
                let cases = ways.iter().zip(values).map(|(way, value)| Case::giving(way.at.clone(), value));
                merged.env.variables.insert(local, Term::choice(cases.collect(), false).into());
            }
        }
        Some(merged)
    }

    pub(crate) fn local(&self, env: &Env, variable: VariableId) -> Term {
        self.as_scalar(&env.lookup(variable)).map_or_else(Term::null, |scalar| scalar.term)
    }

    fn passage(&mut self, id: EventId, step: MoveKind, mut place: Place<'m>) -> (Passage, Place<'m>) {
        let event = &self.model[id];
        let name = match step {
            MoveKind::Task(node) => format!("{}_{}", event.name, event.nodes[node].name),
            MoveKind::Branch(edge) => format!("{}_to_{}", event.name, event.nodes[event.edges[edge].to].name),
        };
        self.about(&name);
        let chosen = self.rules.base(&format!("chooses_{name}"), &[], &place.counters.clocks, None);
        place.at =
            self.rules.name(&format!("takes_{name}"), &place.counters.clocks, place.at & chosen.holds(&[]));
        let mut passage = Passage {
            chosen,
            taken: place.at.clone(),
            arrives: false.into(),
            preconditions: Vec::new(),
            choices: Choices::default(),
        };
        match step {
            MoveKind::Task(node) => self.perform(id, node, &mut place, &mut passage),
            MoveKind::Branch(edge) => self.branch(id, edge, &place),
        }
        (passage, place)
    }

    fn branch(&mut self, id: EventId, edge: EdgeId, place: &Place<'m>) {
        let event = &self.model[id];
        let (taken, decision) = (&event.edges[edge], &event.nodes[event.edges[edge].from]);
        let rivals = decision.outgoing.iter().filter(|_| matches!(taken.guard, Guard::Else));
        for &other in [&edge].into_iter().chain(rivals) {
            let (open, span) = match &event.edges[other].guard {
                Guard::When(guard) => (self.truth(guard, &place.env).yes, guard.span),
                Guard::Open => (true.into(), event.edges[other].span),
                Guard::Else => continue,
            };
            let origin = self.origin(format!("a guard of decision `{}`", decision.name), span);
            self.rules.require(origin, &place.at, &open.when(other == edge));
        }
    }

    fn perform(&mut self, id: EventId, node: NodeId, place: &mut Place<'m>, passage: &mut Passage) {
        let model = self.model;
        let NodeKind::Call { task, arguments, keeps } = &model[id].nodes[node].kind else { return };
        let (task, taken) = (&model[*task], place.at.clone());
        let (mut env, mut typed) = (place.env.clone(), Vec::new());
        passage.choices.node = node;
        for (position, (&parameter, argument)) in task.parameters.iter().zip(arguments).enumerate() {
            let value = match argument {
                Some(argument) => self.scalar(argument, &place.env),
                None => {
                    let input = self.any_value(&mut place.counters, parameter);
                    passage.choices.arguments.push((position, input.clone()));
                    input.term.into()
                }
            };
            let (fits, value) = self.typed(&env.now, value, parameter);
            let origin = self.type_origin(parameter, &format!("task `{}`", task.name));
            self.rules.require(origin, &taken, &fits);
            env.variables.insert(parameter, value);
            typed.push(fits);
        }
        passage.arrives = Prop::all(typed);
        for pre in &task.pre {
            self.about(&format!("pre_{}", task.name));
            let holds = self.truth(pre, &env).yes;
            let origin = self.origin(format!("a precondition of `{}`", task.name), pre.span);
            self.rules.require(origin, &taken, &holds);
            passage.preconditions.push(holds);
        }

        self.about(&task.name);
        let mut update = Update {
            translation: self,
            task,
            env,
            counters: &mut place.counters,
            choices: &mut passage.choices,
            free_result: None,
            clashes: Vec::new(),
        };
        update.run();
        let Update { env, free_result, clashes, .. } = update;
        if let Some(((is_free, value), result)) = free_result.zip(task.result) {
            let origin = self.origin(format!("the result type of `{}`", task.name), model[result].span);
            self.rules.require(
                origin,
                &(taken.clone() & is_free),
                &self.typed(&env.now, value.into(), result).0,
            );
        }
        for (position, post) in task.post.iter().enumerate() {
            self.about(&format!("post_{}", task.name));
            let holds = self.truth(post, &env).yes;
            let origin = self.origin_of(crate::translate::Reason::postcondition(task, post));
            self.rules.require(origin, &taken, &holds);
            for (_, clash) in clashes.iter().filter(|(blamed, _)| *blamed == position) {
                self.rules.deny(origin, taken.clone() & clash.clone());
            }
        }
        if let Some((local, result)) = keeps.zip(task.result) {
            place.env.variables.insert(local, env.lookup(result));
        }
        (place.env.before, place.env.now) = (env.now.clone(), env.now);
    }
}
