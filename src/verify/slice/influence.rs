//! The cone of influence: a goal's *cone* is all the elements of the model that it depends on, directly or not.
//!
//! Data depends on the events that write it and on the rules that bind it, and an event on all that it mentions.
//! Slicing to a cone is exact. Whatever changes the cone's data is inside it, so each run of the model projects to
//! a run of the cone. And each rule outside it holds while the outside is empty, so a run of the cone is a run of
//! the model.

use std::collections::BTreeSet;

use ahash::{AHashMap, AHashSet};
use bauml_lang::model::{Expr, Goal, Matcher, Model, NodeKind, Slot};

use super::mentions::{Element, Mentions, Table, each_table};
use crate::interpret::{State, evaluate};

pub type Cone = BTreeSet<Element>;

pub struct Influence<'m> {
    pub model: &'m Model,
    needs: AHashMap<Element, Vec<Element>>,
    /// What is in every cone: the rules that the empty state breaks, and all that the model's one initial state
    /// has, if it has just one. So what lies outside a cone can always start empty.
    pub core: Vec<Element>,
}

impl<'m> Influence<'m> {
    pub fn of(model: &'m Model) -> Influence<'m> {
        let mut influence = Influence { model, needs: AHashMap::new(), core: Vec::new() };
        macro_rules! add_mentions {
            ($table:ident, $list:ident) => {
                for (at, element) in model.$list.iter().enumerate() {
                    influence.needs.insert((Table::$table, at), element.mentions());
                }
            };
        }
        each_table!(add_mentions);
        influence.add_writers();
        influence.add_rules();
        let start: Cone = model.start.iter().flat_map(|start| start.state.mentions()).collect();
        influence.core.extend(start);
        for needs in influence.needs.values_mut() {
            needs.sort_unstable();
            needs.dedup();
        }
        influence
    }

    fn add(&mut self, dependents: Vec<Element>, needed: Element) {
        dependents.into_iter().for_each(|element| self.needs.entry(element).or_default().push(needed));
    }

    /// Data needs the events that write it, and an event needs its transitions.
    fn add_writers(&mut self) {
        let model = self.model;
        for id in model.event_ids() {
            for node in &model[id].nodes {
                let NodeKind::Call { task, .. } = node.kind else { continue };
                let data = model[task].writes.iter().filter(|slot| !matches!(slot, Slot::Variable(_)));
                self.add(data.flat_map(Slot::mentions).collect(), (Table::Event, id.0));
            }
        }
        for (at, transition) in model.transitions.iter().enumerate() {
            self.add(transition.event.mentions(), (Table::Transition, at));
        }
    }

    /// A class needs the multiplicities, constraints and initial conditions that its objects can break.
    fn add_rules(&mut self) {
        let model = self.model;
        for (at, association) in model.associations.iter().enumerate() {
            for (end, _) in association.roles.iter().enumerate().filter(|(_, role)| role.lower > 0) {
                let others = association.roles.iter().enumerate().filter(|(other, _)| *other != end);
                self.add(
                    others.flat_map(|(_, role)| role.class.mentions()).collect(),
                    (Table::Association, at),
                );
            }
        }
        for (at, constraint) in model.constraints.iter().enumerate() {
            match constraint.context {
                Some((class, _)) => self.add(class.mentions(), (Table::Constraint, at)),
                None => self.add_formula(&constraint.body, (Table::Constraint, at)),
            }
        }
        for (at, condition) in model.initially.iter().enumerate() {
            self.add_formula(condition, (Table::Initially, at));
        }
    }

    /// A closed formula reaches objects only through the classes that it names, so only those need it. If the empty
    /// state breaks it, every cone does.
    fn add_formula(&mut self, formula: &Expr, rule: Element) {
        self.add(formula.mentions().into_iter().filter(|(table, _)| *table == Table::Class).collect(), rule);
        if !evaluate(self.model, &State::default(), &[], formula).is_ok_and(|value| value.is_true()) {
            self.core.push(rule);
        }
    }

    /// The elements that the goal depends on directly.
    pub fn roots(&self, goal: Goal) -> Vec<Element> {
        let mut roots = goal.mentions();
        // Where a condition follows `next`, any event can lead to that next state, so all are needed.
        if let Goal::Query(id) = goal
            && self.model[id]
                .steps
                .iter()
                .any(|step| step.next && matches!(step.matcher, Matcher::Condition(_)))
        {
            roots.extend(self.model.event_ids().map(|event| (Table::Event, event.0)));
        }
        roots
    }

    pub fn cone(&self, roots: &[Element]) -> Cone {
        self.beyond(&Cone::new(), &[roots, &self.core].concat(), |_| true).into_iter().flatten().collect()
    }

    /// What the roots need that the cone lacks, or `None` as soon as that is something not `allowed`.
    pub fn beyond(
        &self,
        cone: &Cone,
        roots: &[Element],
        allowed: impl Fn(Element) -> bool,
    ) -> Option<Vec<Element>> {
        let (mut missing, mut seen, mut pending) = (Vec::new(), AHashSet::new(), roots.to_vec());
        while let Some(element) = pending.pop() {
            if !cone.contains(&element) && seen.insert(element) {
                missing.push(Some(element).filter(|&element| allowed(element))?);
                pending.extend(self.needs.get(&element).into_iter().flatten());
            }
        }
        Some(missing)
    }
}
