//! Plans: events whose arguments are terms of the state, and the formula that says where a plan works.
//!
//! A *strategy* is a set of plans with a measure. If some plan works in each reachable state of a claim's domain, the
//! claim holds: each plan succeeds, hands the instance over to a state that does not hand it back, or comes back to
//! the domain with a lower measure, and that cannot happen for ever.

use bauml_lang::model::*;

use super::claim::Claim;
use super::measure::{self, Measure};
use super::ocl;
use super::workshop::Workshop;

/// One event of a plan, or one step of supply.
#[derive(Clone)]
pub struct Move {
    /// The variables for objects that are picked here, from all the instances of their classes.
    pub picks: Vec<Expr>,
    pub script: Script,
    pub inputs: Vec<Expr>,
    pub tag: Tag,
}

#[derive(Clone, PartialEq)]
pub enum Ending {
    /// The claim's steps match, each after this many moves.
    Matches(Vec<usize>),
    /// The instance is at a destination or in this state.
    HandsOver(ClassId),
    /// The claim has succeeded, or is back in its domain with a lower measure.
    Lowers,
}

#[derive(Clone)]
pub struct Plan {
    pub moves: Vec<Move>,
    pub ending: Ending,
}

#[derive(Clone, Default)]
pub struct Strategy {
    pub plans: Vec<Plan>,
    /// They are compared lexicographically.
    pub measures: Vec<Measure>,
}

/// What a plan must meet on its way, besides committing.
struct Conditions {
    /// By move, on its inputs.
    before: Vec<Vec<Expr>>,
    /// By the number of moves made.
    after: Vec<Vec<Expr>>,
}

impl Strategy {
    /// The condition that some plan works.
    pub fn formula(&self, shop: &Workshop, claim: &Claim) -> Expr {
        ocl::any(self.plans.iter().map(|plan| plan.formula(shop, claim, &self.measures)))
    }

    pub fn hands_over_to(&self) -> impl Iterator<Item = ClassId> {
        self.plans
            .iter()
            .filter_map(|plan| if let Ending::HandsOver(state) = plan.ending { Some(state) } else { None })
    }
}

impl Plan {
    /// The condition that each move commits, and that the plan ends as it should.
    pub fn formula(&self, shop: &Workshop, claim: &Claim, measures: &[Measure]) -> Expr {
        let Some(Conditions { before, mut after }) = self.conditions(shop, claim, measures) else {
            return ocl::any([]);
        };
        let mut formula = ocl::all(after.pop().unwrap_or_default());
        for ((step, before), earlier) in self.moves.iter().zip(before).zip(after).rev() {
            let promise = step.script.event.is_none().then(|| shop.supply.promise(shop.model));
            let (script, inputs) = (Box::new(step.script.clone()), step.inputs.clone());
            let body = Box::new(ocl::all(promise.into_iter().chain([formula])));
            let works = ocl::all(
                before
                    .into_iter()
                    .chain([ocl::expr(ExprKind::After { script, inputs, body }, Type::Boolean)]),
            );
            let works =
                step.picks.iter().rev().fold(works, |body, pick| ocl::quantified(Loop::Exists, pick, body));
            formula = ocl::all(earlier.into_iter().chain([works]));
        }
        let remembered = measures.iter().enumerate().filter(|_| self.ending == Ending::Lowers);
        remembered.fold(formula, |body, (at, measure)| {
            Expr::binding(ocl::id(&measure.old(shop, at)), measure.term.clone(), body)
        })
    }

    /// The event that it starts with. `None` for supply, or if it does nothing.
    pub fn opening(&self) -> Option<EventId> {
        self.moves.first()?.script.event
    }

    pub fn supplies(&self) -> impl Iterator<Item = &Script> {
        self.moves.iter().map(|step| &step.script).filter(|script| script.event.is_none())
    }

    /// Whether the other plan differs at most in its values.
    pub fn is_like(&self, other: &Plan) -> bool {
        let objects = |step: &Move| {
            let inputs = step.inputs.iter().filter(|input| input.ty.class().is_some());
            inputs.map(ocl::id).collect::<Vec<_>>()
        };
        self.ending == other.ending
            && self.moves.len() == other.moves.len()
            && self
                .moves
                .iter()
                .zip(&other.moves)
                .all(|(a, b)| a.script == b.script && objects(a) == objects(b))
    }

    /// `None` if the plan's events cannot match the claim's steps in the way that its ending says.
    fn conditions(&self, shop: &Workshop, claim: &Claim, measures: &[Measure]) -> Option<Conditions> {
        let count = self.moves.len();
        let mut conditions =
            Conditions { before: vec![Vec::new(); count], after: vec![Vec::new(); count + 1] };
        let progress = match &self.ending {
            Ending::Matches(positions) => {
                let mut done = 0;
                for (step, &position) in claim.query.steps.iter().zip(positions) {
                    self.add_step(step, done, position, &mut conditions)?;
                    done = position;
                }
                return (done == count && positions.len() == claim.query.steps.len()).then_some(conditions);
            }
            Ending::HandsOver(state) => ocl::is_kind_of(claim.variables.first()?, *state),
            Ending::Lowers => {
                let olds: Vec<_> =
                    measures.iter().enumerate().map(|(at, measure)| measure.old(shop, at)).collect();
                ocl::all([claim.domain.clone(), measure::falls(measures, &olds)])
            }
        };
        // The continuation from where the plan ends may take these events as its own beginning.
        let first = claim.query.steps.first().filter(|first| !first.next && count > 0)?;
        self.skip(first, 0..count, &mut conditions);
        conditions.after[count].push(ocl::any(claim.destination().cloned().into_iter().chain([progress])));
        Some(conditions)
    }

    /// Adds what it takes for the step to match after `position` moves, where the one before matched after `done`.
    fn add_step(&self, step: &Step, done: usize, position: usize, conditions: &mut Conditions) -> Option<()> {
        if position < done || position > self.moves.len() || (step.next && position != done + 1) {
            return None;
        }
        match &step.matcher {
            Matcher::Condition(condition) => {
                self.skip(step, done..position, conditions);
                conditions.after[position].push(condition.clone());
            }
            Matcher::On(patterns, condition) => {
                let own = position.checked_sub(1).filter(|&own| own >= done)?;
                self.skip(step, done..own, conditions);
                let fitting: Vec<_> =
                    patterns.iter().filter_map(|pattern| self.moves[own].matches(pattern)).collect();
                conditions.before[own].push((!fitting.is_empty()).then(|| ocl::any(fitting))?);
                conditions.after[position].extend(condition.clone());
            }
        }
        Some(())
    }

    fn skip(&self, step: &Step, moves: std::ops::Range<usize>, conditions: &mut Conditions) {
        for at in moves {
            let banned = step.without.iter().filter_map(|pattern| self.moves[at].matches(pattern));
            conditions.before[at].extend(banned.map(ocl::not));
        }
    }
}

impl Move {
    /// The condition that the arguments are those of the pattern. `None` if the event or its tag is another.
    fn matches(&self, pattern: &Pattern) -> Option<Expr> {
        let is_alike =
            self.script.event == Some(pattern.event) && pattern.tag.is_none_or(|tag| tag == self.tag);
        let arguments = pattern.arguments.iter().zip(&self.inputs);
        let equal =
            arguments.filter_map(|(wanted, given)| Some(ocl::compare(wanted.as_ref()?, Op::Equal, given)));
        is_alike.then(|| ocl::all(equal))
    }
}
