//! Questions about a part of what can happen in one step of time.
//!
//! The asker may narrow one choice to a few options, and name the predicates that then stay as they are. Whatever reads
//! the time only through such *steady* predicates is steady too, and is grounded for time 0 alone. So a quantifier or a
//! sum that the step leaves alone is the very same formula before and after it, and cancels out with no search.

use ahash::AHashSet;

use super::Solver;
use super::formula::{Closure, Shape, Value, Values};
use super::program::{Body, Program};
use crate::runtime::stack::deep;
use crate::solver::datalog::{Constant, Literal, PredicateId, Sort, Term, Variable};

/// What holds in all the instances that a solver is asked about.
#[derive(Clone, Debug)]
pub struct Narrowing {
    /// A total base function of the time alone, into a finite sort.
    pub choice: PredicateId,
    /// The values that it may have at time 1. There is at least one.
    pub options: Vec<Constant>,
    /// Predicates that have the same tuples at time 1 as at time 0, whichever of the options is chosen.
    pub steady: Vec<PredicateId>,
}

/// Which predicates are steady, as far as anything has asked.
#[derive(Default)]
pub struct Steadiness {
    /// By predicate. It is empty unless the solver is narrowed.
    known: Vec<Option<bool>>,
}

impl Solver {
    /// Holds until the next restart. Call it right after one, with 1 as the last time.
    pub fn narrow(&mut self, Narrowing { choice, options, steady }: &Narrowing) {
        let grounder = &mut self.grounder;
        let Some(declared) = grounder.program.predicates.get(choice.0) else { return };
        let Some(sort) = declared.value.map(|at| declared.sorts[at]) else { return };
        let options: Vec<_> = options.iter().map(|option| grounder.value_of(option)).collect();
        // A candidate that leaves the choice open has the first option, without showing it to the triggers.
        grounder.observe(*choice, options.first().copied());
        let chosen = grounder.store.value(Shape::Apply(*choice, smallvec::smallvec![Value::ONE]), sort);
        grounder.store.narrowed = Some((chosen, options));
        grounder.steadiness.known = vec![None; grounder.program.predicates.len()];
        steady.iter().for_each(|predicate| grounder.steadiness.known[predicate.0] = Some(true));
    }

    /// The predicates that these are derived from, themselves included. It does not look behind a `leaf`.
    pub fn sources(
        &self,
        mut pending: Vec<PredicateId>,
        is_leaf: impl Fn(PredicateId) -> bool,
    ) -> AHashSet<PredicateId> {
        let (program, mut found) = (&self.grounder.program, AHashSet::new());
        while let Some(predicate) = pending.pop() {
            if found.insert(predicate) && !is_leaf(predicate) {
                let bodies = program.rules.get(predicate.0).into_iter().flatten();
                let literals = bodies.flat_map(|&body| &program.bodies[body].literals);
                pending.extend(literals.flat_map(Literal::atoms).map(|(atom, _)| atom.predicate));
            }
        }
        found
    }
}

impl Steadiness {
    /// Moves the arguments of a steady predicate to time 0. `absent` is the position of one that was left out.
    pub fn rewind_call(
        &mut self,
        program: &Program,
        id: PredicateId,
        given: &mut Values,
        absent: Option<usize>,
    ) {
        if self.known.is_empty() {
            return;
        }
        let Some(at) = time_argument(program, id) else { return };
        let at = at - usize::from(absent.is_some_and(|absent| absent < at));
        if given[at] == Value::ONE && self.is_steady(program, id) {
            given[at] = Value::ZERO;
        }
    }

    /// Moves the rest of a body to time 0, if that makes no difference to it.
    pub fn rewind(&mut self, program: &Program, closure: &mut Closure) {
        let body = &program.bodies[closure.body];
        if self.known.is_empty() || body.supports.is_some() {
            return;
        }
        for (variable, value) in closure.bindings.iter_mut().enumerate() {
            if *value == Value::ONE
                && body.sorts[variable] == Sort::TIME
                && self.ignores(program, body, closure.done, variable)
            {
                *value = Value::ZERO;
            }
        }
    }

    /// Whether the literals that are not `done` say the same for either value of `time`.
    pub fn ignores(&mut self, program: &Program, body: &Body, done: u128, time: Variable) -> bool {
        let reads_time = |&at: &usize| done >> at & 1 == 0 && body.variables[at] >> time & 1 == 1;
        let is_steady = |at: usize| match &body.literals[at] {
            Literal::Holds(atom) | Literal::Not(atom) => {
                let position = time_argument(program, atom.predicate);
                let fits = |(at, term): (usize, &Term)| {
                    let mut has_time = false;
                    term.each_variable(&mut |variable| has_time |= variable == time);
                    !has_time || (Some(at) == position && term.variable().is_some())
                };
                atom.arguments.iter().enumerate().all(fits) && self.is_steady(program, atom.predicate)
            }
            Literal::Any(_) => true,
            Literal::Aggregate(aggregate) => {
                aggregate.result != time && self.ignores(program, &program.bodies[body.inner[at]], 0, time)
            }
            Literal::Compare(..) | Literal::Between(..) => false,
        };
        body.value != Some(time) && (0..body.literals.len()).filter(reads_time).all(is_steady)
    }

    pub fn is_narrowed(&self) -> bool {
        !self.known.is_empty()
    }

    fn is_steady(&mut self, program: &Program, id: PredicateId) -> bool {
        if self.known.len() <= id.0 {
            self.known.resize(program.predicates.len(), None);
        }
        if let Some(known) = self.known[id.0] {
            return known;
        }
        // A predicate that is met again on the way refers to its own past.
        self.known[id.0] = Some(false);
        let is_derived = !program.predicates[id.0].base && program.recursive[id.0].is_none();
        let is_steady = time_argument(program, id).filter(|_| is_derived).is_some_and(|at| {
            let mut bodies = program.rules[id.0].iter().map(|&body| &program.bodies[body]);
            deep(|| bodies.all(|body| self.ignores(program, body, 0, body.head[at])))
        });
        self.known[id.0] = Some(is_steady);
        is_steady
    }
}

/// The position of the predicate's time, if it has exactly one and that is not its value.
fn time_argument(program: &Program, id: PredicateId) -> Option<usize> {
    let declared = &program.predicates[id.0];
    let mut times = (0..declared.sorts.len()).filter(|&at| declared.sorts[at] == Sort::TIME);
    times.next().filter(|&at| times.next().is_none() && declared.value != Some(at))
}
