//! The questions about single states that go straight to the solver.

use bauml_lang::model::{EventId, Expr, Goal, Model, Type, VariableId};

use super::claim::{Claim, Sample};
use super::workshop::Workshop;
use super::{ocl, runs};
use crate::interpret::{State, Step, Value, proceed, violations};
use crate::runtime::cost::Activity;
use crate::runtime::{Budget, Fault, Stop, ambient};
use crate::solver::cqc::{Answer, Condition, Question, Solver};
use crate::solver::datalog::{Clocks, PredicateId};
use crate::translate::{Purpose, Translation, Valuation};

/// The rounds that a loop inside an event of a continuation may make.
const ROUNDS: usize = 3;

/// A translation of a model, with its solver.
pub struct Session<'m> {
    pub model: &'m Model,
    pub translation: Translation<'m>,
    pub solver: Solver,
}

/// A session that is set up when it is first needed.
pub struct LazySession<'m> {
    model: &'m Model,
    purpose: Purpose,
    session: Option<Session<'m>>,
}

impl<'m> LazySession<'m> {
    pub fn new(model: &'m Model, purpose: Purpose) -> Self {
        LazySession { model, purpose, session: None }
    }

    pub fn get(&mut self) -> Result<&mut Session<'m>, Stop> {
        let session = match self.session.take() {
            Some(session) => session,
            None => {
                let translate = || Translation::new(self.model, self.purpose, None);
                let solver = if self.purpose == Purpose::Explanation {
                    Solver::default().switchable()
                } else {
                    Solver::default()
                };
                Session {
                    model: self.model,
                    translation: ambient::doing(Activity::Translation, translate)?,
                    solver: solver.lazy(),
                }
            }
        };
        Ok(self.session.insert(session))
    }
}

/// Whether there is a valid state of some kind.
pub enum Example {
    Found(Box<Sample>),
    /// It is proved that there is none, from the assumptions at these positions.
    Impossible(Vec<usize>),
}

/// What a continuation is searched for.
pub struct Quest<'a> {
    pub claim: &'a Claim<'a>,
    pub sample: &'a Sample,
    /// A condition that is as good as matching the claim's steps, with the values of the further variables in it.
    pub shortcut: Option<(Expr, Vec<(Expr, Value)>)>,
    /// The numbers of events to try.
    pub lengths: std::ops::RangeInclusive<usize>,
    /// The event for supply, if the model has it. The continuation then starts with it.
    pub supply: Option<EventId>,
}

impl Session<'_> {
    pub fn restart(&mut self, clocks: Clocks) {
        self.solver.extend(self.translation.schema());
        self.solver.restart(clocks, &Default::default());
    }

    pub fn solve(&mut self, question: &Question, budget: &mut Budget) -> Answer {
        self.solver.extend(self.translation.schema());
        self.solver.solve(question, budget)
    }

    /// The condition that time 0 is any valid state, and the predicate of the times at which an event commits.
    pub fn landmarks(&self) -> Result<(Condition, PredicateId), Stop> {
        let (initial, committed) = self.translation.landmarks().ok_or(Stop::Fault(Fault::Schema))?;
        Ok((Condition { predicate: initial, arguments: Vec::new(), holds: false }, committed))
    }

    pub fn valuation<'v>(&mut self, values: impl Iterator<Item = (&'v Expr, &'v Value)>) -> Valuation {
        let datum = |(variable, value): (&'v Expr, &Value)| {
            (ocl::id(variable), &variable.ty, runs::datum(value, &variable.ty))
        };
        self.translation.valuation(values.map(datum))
    }

    /// A valid state in which the formula about the claim's variables is true, and so is each assumption.
    pub fn example(
        &mut self,
        shop: &Workshop,
        claim: &Claim,
        formula: &Expr,
        assumptions: &[&Expr],
        budget: &mut Budget,
    ) -> Result<Example, Stop> {
        let unused = shop.unused_in(formula).into_iter().map(|(variable, _)| variable);
        let open: Vec<(VariableId, Type)> =
            claim.variables.iter().cloned().chain(unused).map(|one| (ocl::id(&one), one.ty)).collect();
        let valuation = self.translation.open_valuation(claim.id, &open);
        let mut holds = |formula: &Expr| {
            let translate = || self.translation.holds_at(formula, &valuation, None);
            Condition::at(ambient::doing(Activity::Translation, translate), 0)
        };
        let conditions: Vec<_> = [formula].iter().chain(assumptions).map(|formula| holds(formula)).collect();
        self.restart(Clocks { time: 0, round: 0 });
        let all = [vec![self.landmarks()?.0], conditions].concat();
        let first_assumption = all.len() - assumptions.len();
        match self.solve(&Question { all, ..Question::default() }, budget) {
            Answer::Unsat(core) if self.translation.gap().is_none() => Ok(Example::Impossible(
                core.conditions.iter().filter_map(|at| at.checked_sub(first_assumption)).collect(),
            )),
            Answer::Unsat(_) => Err(Stop::Incomplete),
            Answer::Unknown(stop) => Err(stop),
            Answer::Sat => {
                let found = self.translation.decode(&self.solver.instance()?, Goal::Query(claim.id));
                let bindings =
                    found.bindings.iter().map(|(variable, datum)| (*variable, datum.into())).collect();
                let sample = Sample { state: State::from(&found.initial), bindings, run: None };
                // Where the translation approximates, the state may not be what the solver takes it for.
                let is_valid = violations(self.model, &sample.state).is_ok_and(|broken| broken.is_empty());
                if is_valid && shop.holds(&sample, formula) {
                    Ok(Example::Found(Box::new(sample)))
                } else {
                    Err(Stop::Incomplete)
                }
            }
        }
    }

    /// One of the shortest continuations, by bounded model checking from the sample's state. `None` rules nothing out.
    pub fn continuation(&mut self, quest: &Quest, budget: &mut Budget) -> Option<Vec<Step>> {
        let Quest { claim, sample, shortcut, lengths, supply } = quest;
        let own = claim.variables.iter().zip(sample.bindings.iter().map(|(_, value)| value));
        let further =
            shortcut.iter().flat_map(|(_, values)| values).map(|(variable, value)| (variable, value));
        let valuation = self.valuation(own.chain(further));
        let goal = self.translation.continues(
            claim.id,
            &valuation,
            shortcut.as_ref().map(|(condition, _)| condition),
        );
        let start = self.translation.encode(&sample.state.to_snapshot(self.model), sample.state.next_id());
        self.solver.extend(self.translation.schema());
        self.solver.restart(Clocks { time: *lengths.start(), round: ROUNDS }, &start.facts);
        let (is_later, committed) = self.landmarks().ok()?;
        let supplies = supply.and_then(|event| self.translation.transitions.occurs(event));
        for length in lengths.clone() {
            if self.solver.clocks().time < length {
                self.solver.restart(Clocks { time: length, round: ROUNDS }, &start.facts);
            }
            let mut all = vec![is_later.clone(), Condition::at(goal, length)];
            all.extend((length > 0).then(|| Condition::at(committed, length)));
            all.extend(supplies.map(|occurs| Condition::at(occurs, 1)));
            match self.solve(&Question { all, ..Question::default() }, budget) {
                Answer::Unsat(_) => continue,
                Answer::Unknown(_) => return None,
                Answer::Sat => {}
            }
            let found =
                self.translation.decode_from(&start, &self.solver.instance().ok()?, Goal::Consistent).0;
            let mut steps: Vec<Step> = Vec::new();
            for occurrence in &found.events {
                steps.push(
                    proceed(self.model, steps.last().map_or(&sample.state, |step| &step.state), occurrence)
                        .ok()?,
                );
            }
            return Some(steps);
        }
        None
    }
}
