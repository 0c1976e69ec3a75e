//! Matches a query against the graph of states, by a search over pairs of a state and a step.
//!
//! The graph uses an identity again once its object is gone. So a variable whose object is yet to be
//! created, or has been deleted, holds an identity that no state has.

use std::collections::{BTreeSet, VecDeque};

use bauml::interpret::scenario::ObjectId;
use bauml::interpret::{State, Step, Value, evaluate_across};
use bauml_lang::model::{Expr, Goal, Matcher, Pattern, Query, QueryId, QueryKind, VariableId};

use super::{MOST_WORK, Space, product};

const UNBORN: usize = 1000;
const GONE: usize = 2000;

type Bindings = Vec<(VariableId, Value)>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Node {
    state: usize,
    bindings: Bindings,
    /// Whether each variable has had its type.
    typed: Vec<bool>,
    /// How many steps have matched.
    matched: usize,
}

fn rename(bindings: &mut Bindings, from: ObjectId, to: ObjectId) {
    bindings
        .iter_mut()
        .filter(|(_, value)| *value == Value::Object(from))
        .for_each(|(_, value)| *value = Value::Object(to));
}

impl Space<'_> {
    pub fn query(&mut self, id: QueryId) {
        let query = &self.model[id];
        let mut pending = VecDeque::new();
        for state in 0..self.initial {
            let options = query.variables.iter().enumerate().map(|(position, &variable)| {
                let (ty, objects) = (&self.model[variable].ty, self.states[state].objects());
                // An object may get the type later, through a subclass that has its present root as well.
                let below = self
                    .model
                    .class_ids()
                    .filter(|&it| ty.class().is_some_and(|class| self.model.inherits(it, class)));
                let related: BTreeSet<_> = below.flat_map(|class| self.model.ancestors(class)).collect();
                let fitting = objects
                    .into_iter()
                    .filter(|&object| related.iter().any(|&class| self.states[state].is_in(object, class)));
                let values =
                    self.values(ty, fitting.chain((0..=position).map(|number| ObjectId(UNBORN + number))));
                values.into_iter().map(|value| (variable, value)).collect()
            });
            for bindings in product(options) {
                pending
                    .push_back((Node { state, typed: vec![false; bindings.len()], bindings, matched: 0 }, 0));
            }
        }

        let mut seen = BTreeSet::new();
        while let Some((mut node, length)) = pending.pop_front() {
            let state = &self.states[node.state];
            for (typed, (variable, value)) in node.typed.iter_mut().zip(&node.bindings) {
                *typed |= state.admits(self.model, &self.model[*variable].ty, value);
            }
            if node.matched == query.steps.len() && node.typed.iter().all(|&typed| typed) {
                return self.reached(Goal::Query(id), length);
            }
            if seen.len() > MOST_WORK / 4 {
                return self.is_complete = false;
            }
            if !seen.insert(node.clone()) {
                continue;
            }
            if query
                .steps
                .get(node.matched)
                .is_some_and(|step| !step.next && self.is_met(query, &step.matcher, &node.bindings, state))
            {
                pending.push_front((Node { matched: node.matched + 1, ..node.clone() }, length));
            }
            for (event, target) in &self.edges[node.state] {
                for mut bindings in births(&node.bindings, state, &event.state) {
                    let onwards = self.across(query, node.matched, &bindings, state, event);
                    for position in 0..bindings.len() {
                        if let Some(object) = bindings[position]
                            .1
                            .as_object()
                            .filter(|&one| one.0 < UNBORN && !event.state.exists(one))
                        {
                            rename(&mut bindings, object, ObjectId(GONE + position));
                        }
                    }
                    let node = |matched| Node {
                        state: *target,
                        bindings: bindings.clone(),
                        typed: node.typed.clone(),
                        matched,
                    };
                    pending.extend(onwards.into_iter().map(|matched| (node(matched), length + 1)));
                }
            }
        }
    }

    /// How many steps may have matched after the event.
    fn across(
        &self,
        query: &Query,
        matched: usize,
        bindings: &Bindings,
        before: &State,
        event: &Step,
    ) -> Vec<usize> {
        let Some(step) = query.steps.get(matched) else { return vec![matched] };
        let value = |expr: &Expr| evaluate_across(self.model, before, &event.state, bindings, expr).unwrap();
        let fits = |pattern: &Pattern| {
            let agrees = |(wanted, given): (&Option<Expr>, &Value)| {
                wanted.as_ref().is_none_or(|wanted| value(wanted) == *given)
            };
            pattern.event == event.event
                && pattern.tag.is_none_or(|tag| tag == event.tag)
                && pattern.arguments.iter().zip(&event.arguments).all(agrees)
        };
        let is_allowed = !step.without.iter().any(fits);
        let matches = match &step.matcher {
            Matcher::On(patterns, condition) => {
                patterns.iter().any(fits)
                    && condition.as_ref().is_none_or(|condition| value(condition).is_true())
            }
            condition => step.next && is_allowed && self.is_met(query, condition, bindings, &event.state),
        };
        matches
            .then_some(matched + 1)
            .into_iter()
            .chain((is_allowed && !step.next).then_some(matched))
            .collect()
    }

    fn is_met(&self, query: &Query, matcher: &Matcher, bindings: &Bindings, state: &State) -> bool {
        let Matcher::Condition(condition) = matcher else { return false };
        let mentioned = condition.free_variables();
        let is_typed = |(variable, value): &(VariableId, Value)| {
            !mentioned.contains(variable) || state.admits(self.model, &self.model[*variable].ty, value)
        };
        let truth = || evaluate_across(self.model, state, state, bindings, condition).unwrap().is_true();
        bindings.iter().all(is_typed) && truth() != (query.kind == QueryKind::Always)
    }
}

/// Each way for variables to take the objects that an event has created.
fn births(bindings: &Bindings, before: &State, after: &State) -> Vec<Bindings> {
    let mut ways = vec![bindings.clone()];
    for new in after.objects().into_iter().filter(|&object| !before.exists(object)) {
        for way in ways.clone() {
            let unborn: BTreeSet<_> = way
                .iter()
                .filter_map(|(_, value)| value.as_object())
                .filter(|object| (UNBORN..GONE).contains(&object.0))
                .collect();
            for placeholder in unborn {
                let mut born = way.clone();
                rename(&mut born, placeholder, new);
                ways.push(born);
            }
        }
    }
    ways
}
