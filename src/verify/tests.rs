//! Engines that are broken on purpose. The scheduler must catch each, and give no verdict.

use std::sync::Arc;

use bauml_lang::model::Expr;

use super::engine::{Constructor, Discovery, Engine, Lemma, Shared};
use super::ledger::Allowance;
use super::problem::{GoalId, Problem};
use super::round::Round;
use super::search::Search;
use super::settle::Request;
use super::{Coverage, Method, Proof, Verdict, unsliced};
use crate::runtime::cost::Activity;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::{Fault, Limits, Stop};

/// `Done` is six events away, and so out of the first round's reach.
const COUNTER: &str = "
    artifact Job { n : Integer = 0  state Busy  state Done
        initial -> Busy on Add  Busy -> Busy on Tick  Busy -> Done on Finish }
    task add() : Busy { post: result.oclIsNew() }
    task tick(j : Job) { post: j.n = j.n@pre + 1 }
    task finish(j : Job) { pre: j.n = 4  post: j.oclIsTypeOf(Done) }
    event Add() { start -> add() -> success }
    event Tick(j : Job) { start -> tick(j) -> success }
    event Finish(j : Job) { start -> finish(j) -> success }
    never negative(j : Job): j.n < 0";

/// Does the same for the first goal in each round.
struct Broken<'m> {
    problem: &'m Problem<'m>,
    act: fn(&Problem, &mut Allowance) -> Vec<Discovery>,
}

impl Engine for Broken<'_> {
    fn name(&self) -> &'static str {
        "broken"
    }

    fn seeks_witnesses(&self) -> bool {
        false
    }

    fn can_advance(&self, goal: GoalId) -> bool {
        goal == GoalId(0)
    }

    fn run(&mut self, _: Round, _: &[GoalId], _: &Shared, allowance: &mut Allowance) -> Vec<Discovery> {
        (self.act)(self.problem, allowance)
    }

    fn describe(&self, _: GoalId, _: &mut Coverage) {}
}

fn claim(method: Method) -> Discovery {
    let (because, minimal, lemmas, certificate) = Default::default();
    Discovery::Proof(GoalId(0), Proof { method, because, minimal, lemmas, certificate })
}

const PROVES_ANYTHING: Constructor =
    |problem| Ok(Box::new(Broken { problem, act: |_, _| vec![claim(Method::Induction)] }));

/// For each check, the fault that it ends with. Any other check must have a witness.
fn faults(broken: Constructor, ids: &[&str]) -> Vec<Option<Fault>> {
    let model = bauml_lang::load_text(COUNTER).model.unwrap();
    let find = |id: &&str| model.checks.iter().find(|check| check.id == *id).unwrap().clone();
    let (checks, engines) = (Vec::from_iter(ids.iter().map(find)), &[Search::start, broken]);
    let limits = &Limits::default();
    let outcomes = unsliced(
        &model,
        &Request { checks: &checks, limits, engines, certifies: false, on_settled: &|_| {} },
    );
    let fault = |verdict| match verdict {
        Verdict::Reachable(_) => None,
        Verdict::Unknown(unknown) if let UnknownReason::Stopped(Stop::Fault(fault)) = unknown.reason => {
            Some(fault)
        }
        other => panic!("{other:?}"),
    };
    outcomes.into_iter().map(|outcome| fault(outcome.verdict)).collect()
}

#[test]
fn a_proof_beside_a_witness_is_a_fault() {
    assert_eq!(faults(PROVES_ANYTHING, &["live:Busy", "live:Done"]), [Some(Fault::WitnessAndProof), None]);
}

#[test]
fn a_proof_that_a_later_run_to_another_goal_breaks_is_a_fault() {
    let checks = ["live:Done", "executable:Finish.finish"];
    assert_eq!(faults(PROVES_ANYTHING, &checks), [Some(Fault::WitnessAndProof), None]);
}

#[test]
fn a_lemma_that_a_reached_state_breaks_voids_the_proofs_by_lemmas() {
    fn false_lemma(problem: &Problem, _: &mut Allowance) -> Vec<Discovery> {
        let holds = Expr::boolean(false, Default::default());
        vec![Discovery::Lemma(Lemma { model: Arc::new(problem.model.clone()), holds }), claim(Method::Lemmas)]
    }
    let engine: Constructor = |problem| Ok(Box::new(Broken { problem, act: false_lemma }));
    assert_eq!(faults(engine, &["query:negative", "live:Busy"]), [Some(Fault::BrokenLemma), None]);
}

#[test]
fn a_fault_that_an_engine_swallows_still_voids_its_proof() {
    fn swallow(_: &Problem, allowance: &mut Allowance) -> Vec<Discovery> {
        allowance
            .spend(&[GoalId(0)], Activity::Induction, &mut 1, |budget| budget.report(Fault::RefutedProof));
        vec![claim(Method::Induction)]
    }
    let engine: Constructor = |problem| Ok(Box::new(Broken { problem, act: swallow }));
    assert_eq!(faults(engine, &["query:negative"]), [Some(Fault::RefutedProof)]);
}
