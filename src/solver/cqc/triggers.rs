//! Lazy grounding: which rules can fire at all. As in CQC, a denial is looked at only once the facts that could
//! violate it are there.
//!
//! A *trigger* is that a predicate has facts, or that a total function takes some value; it has nothing to do with
//! the patterns of E-matching. It is *pulled* once a candidate model shows it. A body is *awake* when the triggers
//! of all its positive atoms are pulled, and it then pulls that of its head. No candidate so far satisfies a body
//! that sleeps.

use std::sync::Arc;

use ahash::AHashMap;

use super::program::{BodyId, Program};
use crate::solver::datalog::{Atom, Literal, PredicateId, Term};

type Trigger = (PredicateId, Option<Arc<str>>);

/// What a body does when it wakes: it pulls its head's trigger, or has its denial grounded.
#[derive(Clone, Copy)]
enum Effect {
    Pulls(usize),
    Enforces(usize),
}

#[derive(Default)]
pub struct Triggers {
    ids: AHashMap<Trigger, usize>,
    /// By trigger, the positions in `bodies` of those that need it.
    waiting: Vec<Vec<usize>>,
    /// For each body, the triggers that it needs.
    bodies: Vec<(Vec<usize>, Effect)>,
    /// By predicate, its trigger if it can sleep.
    of_predicates: Vec<Option<usize>>,
    now: Awake,
    /// What is awake with no fact at all. It is kept up to date, so that a restart need not work it out.
    at_first: Awake,
}

#[derive(Clone, Default)]
struct Awake {
    /// By trigger.
    pulled: Vec<bool>,
    /// By denial, whether it is awake.
    enforced: Vec<bool>,
    /// How many denials are awake.
    count: usize,
}

impl Triggers {
    /// Reads what was appended to the program.
    pub fn extend(&mut self, program: &Program) {
        let new = (self.of_predicates.len()..program.predicates.len()).map(PredicateId);
        for id in new.clone() {
            let declared = &program.predicates[id.0];
            // Total functions and timed base facts are an event's choices. Nearly every candidate has them, so
            // waiting for them would only cost one more candidate.
            let is_choice =
                declared.base && (declared.total || declared.sorts.iter().any(|sort| sort.is_clock()));
            let trigger = (!is_choice && program.recursive[id.0].is_none()).then(|| self.id((id, None)));
            self.of_predicates.push(trigger);
        }
        for id in new {
            if let Some(trigger) = self.of_predicates[id.0] {
                program.rules[id.0].iter().for_each(|&body| self.add(program, body, Effect::Pulls(trigger)));
            }
        }
        for at in self.now.enforced.len()..program.denials.len() {
            self.now.enforced.push(false);
            self.at_first.enforced.push(false);
            self.add(program, program.denials[at].body, Effect::Enforces(at));
        }
    }

    fn id(&mut self, trigger: Trigger) -> usize {
        *self.ids.entry(trigger).or_insert_with(|| {
            self.waiting.push(Vec::new());
            self.now.pulled.push(false);
            self.at_first.pulled.push(false);
            self.waiting.len() - 1
        })
    }

    fn of_atom(&mut self, program: &Program, atom: &Atom) -> Option<usize> {
        let declared = &program.predicates[atom.predicate.0];
        match declared
            .value
            .filter(|_| declared.total)
            .map(|at| (&atom.arguments[at], program.values(declared.sorts[at])))
        {
            // Where nothing says otherwise, a function has the first value of its sort.
            Some((Term::Symbol { name, .. }, Some([first, ..]))) if name != first => {
                Some(self.id((atom.predicate, Some(name.clone()))))
            }
            _ => self.of_predicates[atom.predicate.0],
        }
    }

    fn add(&mut self, program: &Program, body: BodyId, effect: Effect) {
        let literals = program.bodies[body].literals.iter();
        let atoms =
            literals.filter_map(|literal| if let Literal::Holds(atom) = literal { Some(atom) } else { None });
        let (needs, at): (Vec<_>, _) =
            (atoms.filter_map(|atom| self.of_atom(program, atom)).collect(), self.bodies.len());
        needs.iter().for_each(|&trigger| self.waiting[trigger].push(at));
        self.bodies.push((needs, effect));
        for awake in [&mut self.now, &mut self.at_first] {
            awake.spread(&self.bodies, &self.waiting, vec![at]);
        }
    }

    /// Takes note of a base fact, and of its value if that is of a finite sort.
    pub fn observe(&mut self, predicate: PredicateId, value: Option<Arc<str>>) {
        let of_value = value.map(|value| self.id((predicate, Some(value))));
        for trigger in self.of_predicates[predicate.0].into_iter().chain(of_value) {
            if !std::mem::replace(&mut self.now.pulled[trigger], true) {
                self.now.spread(&self.bodies, &self.waiting, self.waiting[trigger].clone());
            }
        }
    }

    /// Puts all bodies back to sleep, except those that need no fact.
    pub fn forget(&mut self) {
        self.now = self.at_first.clone();
    }

    pub fn enforce_all(&mut self) {
        self.now.enforced.fill(true);
        self.now.count = self.now.enforced.len();
    }

    /// How many denials are awake.
    pub fn count(&self) -> usize {
        self.now.count
    }

    pub fn enforces(&self, denial: usize) -> bool {
        self.now.enforced[denial]
    }

    /// Whether no candidate so far has had a fact of the predicate.
    pub fn is_empty(&self, predicate: PredicateId) -> bool {
        self.of_predicates[predicate.0].is_some_and(|trigger| !self.now.pulled[trigger])
    }
}

impl Awake {
    /// Wakes those of the bodies that lack nothing, and all that follows from them.
    fn spread(&mut self, bodies: &[(Vec<usize>, Effect)], waiting: &[Vec<usize>], mut pending: Vec<usize>) {
        while let Some(at) = pending.pop() {
            match &bodies[at] {
                (needs, _) if needs.iter().any(|&trigger| !self.pulled[trigger]) => {}
                &(_, Effect::Pulls(trigger)) => {
                    if !std::mem::replace(&mut self.pulled[trigger], true) {
                        pending.extend(&waiting[trigger]);
                    }
                }
                &(_, Effect::Enforces(denial)) => {
                    self.count += usize::from(!std::mem::replace(&mut self.enforced[denial], true));
                }
            }
        }
    }
}
