//! The questions that go to the engines for safety, as checks of a derived model.

use std::time::Duration;

use bauml_lang::model::*;

use super::claim::{Claim, Sample};
use super::ocl;
use super::wiring::{Wiring, add_probe};
use super::workshop::Workshop;
use crate::interpret::Run;
use crate::runtime::Limits;
use crate::runtime::clock::Stopwatch;
use crate::runtime::tuning::{Technique, Threshold, Tuning};
use crate::verify::settle::Request;
use crate::verify::{self, Outcome};

pub enum Question<'a> {
    /// Whether some run reaches a state of the claim's domain in which the formula is true.
    Reaches(&'a Claim<'a>, Expr),
    /// Whether some run reaches a state in which the closed formula is not true.
    Breaks(Expr),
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
/// A plain formula becomes a `never` query. One about plans becomes an event that does nothing but arrive at a probe.
/// Its induction step is then about the one state before it, and the formula stays out of the steps of all other events.
pub fn ask(
    shop: &Workshop,
    questions: &[Question],
    limits: &Limits,
    request: &Request,
) -> Vec<(Outcome, Duration)> {
    let formula =
        |(Question::Reaches(_, formula) | Question::Breaks(formula)): &Question| with_unused(shop, formula);
    let formulas: Vec<_> = questions.iter().map(formula).collect();
    let (mut model, mut checks) = (shop.variables.added_to(shop.model), Vec::new());
    for (question, formula) in questions.iter().zip(formulas) {
        let (claim, plain) = match question {
            Question::Reaches(claim, plain) => (claim, plain),
            Question::Breaks(invariant) => {
                let (id, goal) =
                    (format!("invariant{}", checks.len() + 1), Goal::Query(QueryId(model.queries.len())));
                model.queries.push(always(id.clone(), invariant));
                checks.push(Check { id, goal, expects_reachable: false, span: invariant.span });
                continue;
            }
        };
        let (name, span) = (format!("{}{}", claim.query.name, checks.len() + 1), claim.query.span);
        let mut is_about_plans = false;
        formula.walk(&mut |part| is_about_plans |= matches!(part.kind, ExprKind::After { .. }));
        let goal = if is_about_plans {
            let Wiring { mut event, last } = Wiring::new(&format!("Probe{name}"));
            let unused = shop.unused_in(&formula).into_iter().map(|(variable, _)| ocl::id(&variable));
            event.parameters = claim.query.variables.iter().copied().chain(unused).collect();
            let id = EventId(model.events.len());
            model.events.push(event);
            add_probe(&mut model, id, last, Guard::Open, Some(ocl::all([claim.domain.clone(), formula])))
        } else {
            model.queries.push(never(&model, &name, claim, plain));
            Goal::Query(QueryId(model.queries.len() - 1))
        };
        checks.push(Check { id: name, goal, expects_reachable: false, span });
    }
    for (number, formula) in shop.invariants.values().enumerate() {
        model.queries.push(always(format!("known{number}"), formula));
    }
    // The report tells of plans, and not of the rules that each proof needs.
    let (mut tuning, mut stopwatch) = (Tuning::current(), Stopwatch::default());
    [Technique::Minimisation, Technique::VacuityCheck]
        .into_iter()
        .for_each(|technique| tuning.switch(technique, false));
    if !request.certifies {
        tuning.fix(Threshold::ExplanationQuota, 0);
    }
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

fn always(name: String, formula: &Expr) -> Query {
    let (matcher, span) = (Matcher::Condition(formula.clone()), formula.span);
    let steps = vec![Step { next: false, matcher, without: Vec::new(), span }];
    Query { name, kind: QueryKind::Always, variables: Vec::new(), from: None, steps, span }
}

/// The objects that the formula says exist become variables of the query.
fn never(model: &Model, name: &str, claim: &Claim, mut formula: &Expr) -> Query {
    let (mut variables, span) = (claim.query.variables.clone(), claim.query.span);
    while let ExprKind::Loop { iterator: Loop::Exists, source, variables: bound, body } = &formula.kind
        && let ExprKind::AllInstances { class, .. } = source.kind
        && bound.iter().all(|&variable| {
            body.free_variables().contains(&variable) && model[variable].ty == Type::Class(class)
        })
    {
        variables.extend(bound);
        formula = body;
    }
    let matcher = Matcher::Condition(ocl::all([claim.domain.clone(), formula.clone()]));
    let steps = vec![Step { next: false, matcher, without: Vec::new(), span }];
    Query { name: name.into(), kind: QueryKind::Never, variables, from: None, steps, span }
}

/// The formula, with what is known of the unused values in it.
pub fn with_unused(shop: &Workshop, formula: &Expr) -> Expr {
    ocl::all([shop.define_unused(&shop.unused_in(formula)), formula.clone()])
}

/// The last state of a run that answers a question, with the values of the claim's variables.
pub fn reached(claim: &Claim, run: Run) -> Sample {
    let values = match &run.attempt {
        Some(probe) => probe.arguments.clone(),
        None => {
            let value = |variable| {
                run.bindings.iter().find(|(bound, _)| bound == variable).map(|(_, value)| value.clone())
            };
            claim.query.variables.iter().filter_map(value).collect()
        }
    };
    let bindings = claim.query.variables.iter().copied().zip(values).collect();
    Sample {
        state: run.last_state().clone(),
        bindings,
        run: Some(Run { attempt: None, bindings: Vec::new(), ..run }),
    }
}
