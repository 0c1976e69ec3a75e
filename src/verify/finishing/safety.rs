//! The questions that go to the engines for safety, as checks of a derived model.

use std::time::Duration;

use bauml_lang::model::*;

use super::claim::{Claim, Sample};
use super::ocl;
use super::wiring::{Wiring, add_probe};
use super::workshop::Workshop;
use crate::interpret::{Run, State};
use crate::runtime::Limits;
use crate::runtime::clock::Stopwatch;
use crate::runtime::tuning::{Technique, Tuning};
use crate::verify::settle::Request;
use crate::verify::{self, Outcome, Verdict};

/// Whether some run reaches a state in which the formula is true for some values of the claim's variables.
pub struct Question<'a> {
    pub name: String,
    pub claim: &'a Claim<'a>,
    pub formula: Expr,
}

/// Settles checks of a model that has no [`ExprKind::After`].
pub fn ask_in_slices(model: &Model, checks: &[Check], request: &Request) -> Vec<Outcome> {
    let request = Request { checks, ..*request };
    if request.certifies || !Technique::Slicing.is_on() {
        verify::unsliced(model, &request)
    } else {
        verify::in_slices(model, &request)
    }
}

/// Settles the questions together, so that they share their lemmas. Each outcome comes with its part of the time.
///
/// Each becomes an event that does nothing but arrive at a probe. Its induction step is then about the one state
/// before it, and the formula stays out of the steps of all other events.
pub fn ask(
    shop: &Workshop,
    questions: &[Question],
    limits: &Limits,
    request: &Request,
) -> Vec<(Outcome, Duration)> {
    let formulas: Vec<_> = questions.iter().map(|question| with_unused(shop, &question.formula)).collect();
    let mut model = shop.variables.added_to(shop.model);
    let mut checks = Vec::new();
    for (Question { name, claim, .. }, formula) in questions.iter().zip(formulas) {
        let Wiring { mut event, last } = Wiring::new(&format!("Probe{}", checks.len() + 1));
        let unused = shop.unused_in(&formula).into_iter().map(|(variable, _)| ocl::id(&variable));
        event.parameters = claim.query.variables.iter().copied().chain(unused).collect();
        let id = EventId(model.events.len());
        model.events.push(event);
        let goal = add_probe(&mut model, id, last, Guard::Open, Some(formula));
        checks.push(Check { id: name.clone(), goal, expects_reachable: false, span: claim.query.span });
    }
    // The report tells of plans, and not of the rules that each proof needs.
    let (mut tuning, mut stopwatch) = (Tuning::current(), Stopwatch::default());
    tuning.switch(Technique::Minimisation, false);
    stopwatch.start();
    // A slice would lose the rules that an `After` reads without mentioning them.
    let request = Request { checks: &checks, limits, on_settled: &|_| {}, ..*request };
    let outcomes = tuning.during(|| verify::unsliced(&model, &request));
    let total = outcomes.iter().map(|outcome| outcome.cost.total() as f64).sum::<f64>().max(1.0);
    let time = |outcome: &Outcome| stopwatch.elapsed().mul_f64(outcome.cost.total() as f64 / total);
    outcomes
        .into_iter()
        .map(|outcome| (time(&outcome), outcome))
        .map(|(time, outcome)| (outcome, time))
        .collect()
}

/// The formula, with what is known of the unused values in it.
pub fn with_unused(shop: &Workshop, formula: &Expr) -> Expr {
    ocl::all([shop.define_unused(&shop.unused_in(formula)), formula.clone()])
}

/// The state that an answer shows: one that a run reaches, or one that induction could not rule out.
pub fn sample(claim: &Claim, verdict: &Verdict) -> Option<Sample> {
    let bind =
        |values: &mut dyn Iterator<Item = _>| claim.query.variables.iter().copied().zip(values).collect();
    match verdict {
        Verdict::Reachable(run) => Some(Sample {
            state: run.last_state().clone(),
            bindings: bind(&mut run.attempt.as_ref()?.arguments.iter().cloned()),
            run: Some(Run { attempt: None, ..Run::clone(run) }),
        }),
        Verdict::Unknown(unknown) => unknown.coverage.counterexample.as_ref().map(|step| Sample {
            state: State::from(&step.state),
            bindings: bind(&mut step.arguments.iter().map(Into::into)),
            run: None,
        }),
        Verdict::Unreachable(_) => None,
    }
}
