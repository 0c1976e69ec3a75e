//! A proof's obligations in SMT-LIB. Another solver confirms the proof by answering `unsat` to each.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::lemmas::{LemmaId, LemmaStore};
use super::obligations::{Obligation, Workbench};
use super::{Argument, Prover};
use crate::runtime::{Budget, Fault};
use crate::solver::cqc::Condition;
use crate::solver::datalog::one_line;

impl Prover<'_> {
    /// `None` if the solver cannot repeat one of its refutations within the budget.
    pub(super) fn certificate(
        &self,
        bench: &mut Workbench,
        store: &LemmaStore,
        argument: &Argument,
        budget: &mut Budget,
    ) -> Option<String> {
        let (mut text, lemmas) = (String::new(), argument.lemmas(store));
        let name =
            |id: LemmaId| format!("lemma{}", 1 + lemmas.iter().position(|&own| own == id).unwrap_or(0));
        for &id in &lemmas {
            let kind = if store.lemmas[id].law.is_some() { ", true of every finite valid state" } else { "" };
            _ = writeln!(text, "; {}{kind}: {}", name(id), one_line(&store.describe(id)));
        }
        for (obligation, assumed) in argument.obligations(store) {
            let (title, last_event) = match obligation {
                Obligation::Anywhere(_) => ("conclusion: no valid state has the goal".into(), None),
                Obligation::Start(aim) => {
                    (format!("initiation: no run of {} events has the goal", aim.time), None)
                }
                Obligation::Step(aim) => {
                    ("conclusion: no event brings the goal about".into(), Some(aim.time))
                }
                Obligation::LemmaStart(id) => (format!("initiation of {}", name(id)), None),
                Obligation::LemmaStep(id) => (format!("each event keeps {}", name(id)), Some(1)),
            };
            if last_event.is_some() && self.problem.model.events.is_empty() {
                continue;
            }
            // A solver of its own, so that the instances are those of this obligation.
            bench.restart();
            bench.keeps_instances = true;
            let answer = bench.refute(store, obligation, &assumed, &BTreeSet::new(), budget);
            bench.keeps_instances = false;
            answer.ok()?.ok_or_else(|| budget.report(Fault::RefutedProof)).ok()?;
            let (question, meanings) = bench.question(store, obligation, &assumed)?;
            let events = last_event
                .into_iter()
                .flat_map(|time| self.problem.model.event_ids().map(move |event| (event, time)));
            let cases: Vec<_> = events
                .filter_map(|(event, time)| {
                    Some((event, Condition::at(bench.translation.occurs(event)?, time)))
                })
                .collect();
            let conditions: Vec<_> =
                question.all.iter().chain(cases.iter().map(|(_, case)| case)).cloned().collect();
            let (context, formulas) = bench.solver.to_smtlib(&conditions).ok()?;
            _ = write!(text, "\n; {title}\n(push 1)\n{context}");
            let (own, of_cases) = formulas.split_at(question.all.len());
            for (at, formula) in own.iter().enumerate() {
                let meaning = meanings
                    .get(at)
                    .map_or("the induction hypothesis".into(), |id| id.map_or("to refute".into(), name));
                _ = writeln!(text, "(assert {formula}) ; {meaning}");
            }
            for ((event, _), formula) in cases.iter().zip(of_cases) {
                _ = writeln!(
                    text,
                    "(push 1) (assert {formula}) (check-sat) (pop 1) ; {}",
                    one_line(&self.problem.model[*event].name)
                );
            }
            let others: String =
                of_cases.iter().map(|formula| format!("(assert (not {formula})) ")).collect();
            _ = writeln!(
                text,
                "{others}(check-sat){}\n(pop 1)",
                if cases.is_empty() { "" } else { " ; no event" }
            );
        }
        Some(text)
    }
}
