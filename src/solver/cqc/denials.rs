//! Grounding the denials (the integrity constraints) for one time after another, and asserting their instances.
//!
//! A denial with few instances is asserted at once. One with many is asserted lazily: each candidate model is
//! checked against the instances, and only those that it violates go to the core.

use super::body::Mode;
use super::encode::RelevantWhen;
use super::formula::{Closure, Formula, Value};
use super::ground::Grounder;
use super::{Question, Solver, Stop};
use crate::runtime::tuning::Threshold;
use crate::solver::datalog::{Origin, PredicateId};

/// A ground instance of a denial, as the formula that it is not violated.
pub struct GroundDenial {
    pub formula: Formula,
    origin: Option<Origin>,
    /// Whether the core has it.
    pub asserted: bool,
}

impl GroundDenial {
    /// Whether the question does not waive it.
    pub fn binds(&self, question: &Question) -> bool {
        self.origin.is_none_or(|origin| !question.waived.contains(&origin))
    }
}

impl Solver {
    /// Grounds each awake denial for the times that it still lacks, earliest first. Facts that the clauses decide
    /// at one time then simplify the formulas of the next.
    pub(super) fn ground_denials(&mut self) -> Result<(), Stop> {
        let extent = (self.grounder.triggers.count(), self.clocks().time, self.grounder.demanded.len());
        if self.extent == Some(extent) {
            return Ok(());
        }
        self.grounded.resize(self.grounder.program.denials.len(), 0);
        loop {
            let program = &self.grounder.program;
            let demanded = |id: PredicateId| {
                program.recursive[id.0].is_some_and(|s| self.grounder.demanded.contains(&s))
            };
            let waiting = (0..self.grounded.len()).filter(|&at| {
                self.grounded[at] <= self.clocks().time
                    && self.grounder.triggers.enforces(at)
                    && program.denials[at].closes.is_none_or(demanded)
            });
            let Some(time) = waiting.clone().map(|at| self.grounded[at]).min() else {
                self.extent = Some(extent);
                return Ok(());
            };
            for at in waiting.filter(|&at| self.grounded[at] == time).collect::<Vec<_>>() {
                self.ground_denial(at, time)?;
            }
            self.encoder.core.propagate(&mut self.grounder.budget)?;
            self.encoder.settle_facts(&mut self.grounder);
        }
    }

    fn ground_denial(&mut self, at: usize, time: usize) -> Result<(), Stop> {
        let denial = &self.grounder.program.denials[at];
        let (body, origin) = (denial.body, denial.origin);
        let sorts = &self.grounder.program.bodies[body].sorts;
        let clock = self.grounder.program.bodies[body].time();
        let closure = Closure { body, done: 0, bindings: smallvec::smallvec![Value::UNBOUND; sorts.len()] };
        let now = clock.map(|variable| (variable, self.grounder.store.natural(time)));
        let rows = self.grounder.resume(&closure, now.as_slice(), Mode::Decide, &[])?;
        let Grounder { program, steadiness, .. } = &mut self.grounder;
        let varies = |clock| {
            !(steadiness.is_narrowed() && steadiness.ignores(program, &program.bodies[body], 0, clock))
        };
        self.grounded[at] = if clock.is_some_and(varies) { time + 1 } else { usize::MAX };
        let first = self.denial_instances.len();
        self.denial_instances.extend(rows.iter().map(|row| GroundDenial {
            formula: !row.0,
            origin,
            asserted: false,
        }));
        if rows.len() <= Threshold::EagerInstances.get() {
            (first..self.denial_instances.len()).try_for_each(|at| self.enforce(at))?;
        }
        Ok(())
    }

    /// Asserts one of the ground denials.
    pub(super) fn enforce(&mut self, at: usize) -> Result<(), Stop> {
        let denial = &mut self.denial_instances[at];
        denial.asserted = true;
        let switch = (self.switches.as_mut().zip(denial.origin))
            .map(|(switches, origin)| *switches.entry(origin).or_insert_with(|| self.encoder.core.new_lit()));
        // A denial that no question can waive holds in every instance, so it may simplify later formulas.
        if switch.is_none() {
            self.grounder.store.settle(denial.formula);
        }
        self.encoder.assert(
            &mut self.grounder,
            denial.formula,
            switch.map_or(RelevantWhen::Always, RelevantWhen::Switch),
        )
    }
}
