//! A proof's obligations in SMT-LIB. Another solver confirms the proof by answering `unsat` to each.
//!
//! Each obligation is a problem by itself, which ends in `(reset)`. With `(push)` and `(pop)` no script
//! would suit both solvers: cvc5 would need the option `:incremental`, which z3 takes for an error.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::lemmas::LemmaId;
use super::obligations::{Obligation, ObligationSolver};
use super::{Argument, Prover, Tools};
use crate::runtime::cost::Activity;
use crate::runtime::{Budget, Fault, ambient};
use crate::solver::datalog::one_line;
use crate::translate::Purpose;

impl Prover<'_> {
    /// `None` if the solver cannot repeat one of its refutations within the limits of a check.
    ///
    /// It has a budget and a solver of its own. So the other goals get the proofs that they get without it.
    pub(super) fn certificate(&self, tools: &Tools, argument: &Argument, of_goal: &Budget) -> Option<String> {
        let mut budget = Budget::start(of_goal.limits(), Activity::Explanation);
        let certificate = ambient::during(&budget.clone(), || self.obligations(tools, argument, &mut budget));
        budget.fault().inspect(|&fault| _ = of_goal.report(fault));
        certificate
    }

    fn obligations(&self, tools: &Tools, argument: &Argument, budget: &mut Budget) -> Option<String> {
        let (store, mut checker) =
            (&tools.known.store, ObligationSolver::new(self.problem, Purpose::Proof, false).ok()?);
        checker.solver = std::mem::take(&mut checker.solver).certifying();
        checker.keeps_instances = true;
        let (mut text, lemmas) = (String::new(), argument.lemmas(store));
        let name =
            |id: LemmaId| format!("lemma{}", 1 + lemmas.iter().position(|&lemma| lemma == id).unwrap_or(0));
        for &id in &lemmas {
            let kind = match store.lemmas[id].restates {
                Some((original, _)) => format!(", which is {} with its sums regrouped", name(original)),
                None if store.lemmas[id].law.is_some() => ", true of every finite valid state".into(),
                None => String::new(),
            };
            _ = writeln!(text, "; {}{kind}: {}", name(id), one_line(&tools.describe(id)));
        }
        for (obligation, assumed) in argument.obligations(store) {
            let (title, needs_event) = match obligation {
                Obligation::Anywhere(_) => ("conclusion: no valid state has the goal".into(), false),
                Obligation::Start(aim) => {
                    (format!("initiation: no run of {} events has the goal", aim.time), false)
                }
                Obligation::Step(_) => ("conclusion: no event brings the goal about".into(), true),
                Obligation::LemmaStart(id) => (format!("initiation of {}", name(id)), false),
                Obligation::LemmaStep(id) => (format!("each event keeps {}", name(id)), true),
            };
            if needs_event && self.problem.model.events.is_empty() {
                continue;
            }
            // Each obligation starts afresh, so that its part of the certificate has only its own instances.
            checker.restart();
            let answer = checker.refute(store, obligation, &assumed, &BTreeSet::new(), budget);
            if answer.ok()?.is_none() {
                budget.report(Fault::RefutedProof);
                return None;
            }
            let (question, meanings) = checker.question(store, obligation, &assumed)?;
            let (context, formulas) = checker.solver.to_smtlib(&question.all).ok()?;
            _ = write!(text, "\n; {title}\n(set-logic ALL)\n{context}");
            for (at, formula) in formulas.iter().enumerate() {
                let meaning = meanings
                    .get(at)
                    .map_or("the induction hypothesis".into(), |id| id.map_or("to refute".into(), name));
                _ = writeln!(text, "(assert {formula}) ; {meaning}");
            }
            text += "(check-sat)\n(reset)\n";
        }
        Some(text)
    }
}
