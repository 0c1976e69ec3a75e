//! Queries as monitors: history predicates that record how much of a query the run has matched.
//!
//! A step of a query is *armed* at a time when the steps before it have matched, and nothing has happened
//! since that it may not skip. These flags are all that a query needs to know of the past, so it becomes a
//! question about one state.

use std::collections::BTreeSet;

use bauml_lang::model::{Expr, Matcher, Model, Pattern, Query, QueryId, QueryKind, Type, VariableId};

use crate::solver::datalog::Sort;
use crate::translate::logic::{Case, Definition, Prop, Term};
use crate::translate::ocl::values::{Env, Value};
use crate::translate::state::{Scalar, State};
use crate::translate::transition::inputs::pinned;
use crate::translate::{Purpose, Translation};

/// What a flag of a query's history says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Milestone {
    /// The step at this position may match next.
    Armed(usize),
    Matched,
    /// The variable's object has been in the variable's class, in some state so far.
    Seen(VariableId),
}

#[derive(Clone)]
pub struct History<'m> {
    pub variables: Vec<(VariableId, Definition)>,
    pub flags: Vec<(Milestone, Definition)>,
    pub bindings: im::OrdMap<VariableId, Value<'m>>,
}

impl<'m> Translation<'m> {
    /// The condition that the query has matched by the current time.
    pub(crate) fn query(&mut self, id: QueryId) -> Prop {
        let (model, query, time) = (self.model, &self.model[id], [self.time.clone()]);
        let mut env = Env::new(&time, &State::at(&self.time));
        env.before = State::at(&self.earlier);
        let mut variables = Vec::new();
        for &variable in &query.variables {
            let sort = self.words.sort(&model[variable].ty).unwrap_or(Sort::Integer);
            let function =
                self.rules.total_base(&format!("{}_{}", query.name, model[variable].name), &[], &[], sort);
            self.rules.comment(&function, format!("a variable of query {}", query.name));
            env.variables.insert(variable, pinned(&model[variable].name, function.value(&[])).into());
            variables.push((variable, function));
        }
        let committed = self.transitions.committed.clone();
        let is_state = self.time.term().equals(&0.into()) | committed.clone();
        // The object variables that have been in their class whenever the steps so far have matched.
        let mut witnessed = BTreeSet::new();
        let (mut flags, mut matched) = (Vec::new(), self.is_initial() & self.time.term().equals(&0.into()));
        for (position, step) in query.steps.iter().enumerate() {
            self.about(&query.name);
            let allowed = committed.clone()
                & !Prop::any(
                    step.without.iter().map(|pattern| self.pattern(pattern, &env)).collect::<Vec<_>>(),
                );
            let (armed, was_armed) = if position == 0 && step.without.is_empty() && !step.next {
                (is_state.clone(), self.is_later())
            } else {
                let known: Vec<Term> = witnessed.iter().map(|&variable| self.local(&env, variable)).collect();
                let flag = self.flag(
                    &format!("armed_{}", query.name),
                    matched,
                    if step.next { false.into() } else { allowed.clone() },
                    &known,
                );
                flags.push((Milestone::Armed(position), flag.clone()));
                (flag.holds(&[]), self.is_later() & flag.at(std::slice::from_ref(&self.earlier)).holds(&[]))
            };
            matched = match &step.matcher {
                Matcher::Condition(condition) => {
                    let holds = self.condition(query, condition, &env, &mut witnessed);
                    (if step.next { was_armed & allowed } else { armed }) & holds
                }
                Matcher::On(patterns, condition) => {
                    let typed = patterns.iter().map(|pattern| typed_by(model, pattern));
                    witnessed.extend(typed.reduce(|all, one| &all & &one).unwrap_or_default());
                    let condition =
                        condition.as_ref().map_or(true.into(), |condition| self.truth(condition, &env).yes);
                    let occurs: Vec<_> = patterns.iter().map(|pattern| self.pattern(pattern, &env)).collect();
                    was_armed & Prop::any(occurs) & condition
                }
            };
        }
        let unseen = query.variables.iter().filter(|variable| !witnessed.contains(variable));
        let unseen: Vec<_> =
            unseen.filter_map(|&variable| Some((variable, model[variable].ty.class()?))).collect();
        if !unseen.is_empty() {
            let known: Vec<Term> = witnessed.iter().map(|&variable| self.local(&env, variable)).collect();
            let mut all = vec![(
                Milestone::Matched,
                self.flag(&format!("matched_{}", query.name), matched, committed.clone(), &known),
            )];
            for (variable, class) in unseen {
                let object = self.local(&env, variable);
                let typed = is_state.clone() & self.is_in(&env.now, &object.clone().into(), class);
                all.push((
                    Milestone::Seen(variable),
                    self.flag(&format!("seen_{}", model[variable].name), typed, committed.clone(), &[object]),
                ));
            }
            matched = Prop::all(all.iter().map(|(_, flag)| flag.holds(&[])));
            flags.extend(all);
        }
        self.histories.insert(id, History { variables, flags, bindings: env.variables });
        matched
    }

    /// A flag that becomes true when `raised` holds, and stays true while `kept` holds.
    ///
    /// A proof starts from an arbitrary state, in which the flag may be true already. The objects in `known`
    /// have then existed, so none of them can be one that a later event creates.
    fn flag(&mut self, name: &str, raised: Prop, kept: Prop, known: &[Term]) -> Definition {
        let flag = self.rules.declare(name, &[], std::slice::from_ref(&self.time), None);
        let stays = self.is_later() & flag.at(std::slice::from_ref(&self.earlier)).holds(&[]) & kept;
        let mut cases: Vec<Case> = vec![raised.into(), stays.into()];
        if self.purpose != Purpose::Search {
            let already = self.rules.base(
                &format!("already_{name}"),
                &known.iter().map(Term::sort).collect::<Vec<_>>(),
                &[],
                None,
            );
            self.rules.amend(&already, |predicate| predicate.plain = true);
            cases.push(
                (self.time.term().equals(&0.into()) & !self.is_initial() & already.holds(known)).into(),
            );
        }
        self.rules.derive(&flag, &[], cases);
        flag
    }

    fn condition(
        &mut self,
        query: &Query,
        condition: &'m Expr,
        env: &Env<'m>,
        witnessed: &mut BTreeSet<VariableId>,
    ) -> Prop {
        let (mut env, mut typed) = (Env { before: env.now.clone(), ..env.clone() }, Vec::new());
        for variable in
            condition.free_variables().into_iter().filter(|variable| query.variables.contains(variable))
        {
            if let Type::Class(class) = self.model[variable].ty {
                let object = self.local(&env, variable);
                typed.push(self.is_in(&env.now, &object.clone().into(), class));
                env.variables.insert(variable, Value::Scalar(Scalar::member(object, class, &env.now)));
                witnessed.insert(variable);
            }
        }
        Prop::all(typed) & self.truth(condition, &env).yes.when(query.kind != QueryKind::Always)
    }

    /// The condition that the event at the current time commits and matches the pattern.
    pub(super) fn pattern(&mut self, pattern: &'m Pattern, env: &Env<'m>) -> Prop {
        let occurrence = &self.transitions.occurrences[pattern.event.0];
        let mut parts = vec![occurrence.commits.clone(), occurrence.has_tag(pattern.tag)];
        for (wanted, given) in pattern.arguments.iter().zip(occurrence.parameters.clone()) {
            parts.extend(wanted.as_ref().map(|wanted| self.scalar(wanted, env).term.equals(&given.term)));
        }
        Prop::all(parts)
    }
}

/// The object variables that are sure to be in their class when an event matches the pattern.
fn typed_by(model: &Model, pattern: &Pattern) -> BTreeSet<VariableId> {
    let typed = |(argument, &parameter): (&Option<Expr>, &VariableId)| {
        let variable = argument.as_ref()?.as_variable()?;
        model.inherits(model[parameter].ty.class()?, model[variable].ty.class()?).then_some(variable)
    };
    pattern.arguments.iter().zip(&model[pattern.event].parameters).filter_map(typed).collect()
}
