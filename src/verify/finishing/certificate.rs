//! The obligations of a pass or of a trap in SMT-LIB. Another solver confirms them by answering `unsat` to each.

use std::fmt::Write;

use bauml_lang::model::Model;
use bauml_lang::print;

use super::case::Case;
use super::refine::Refinement;
use super::safety::{self, Question};
use super::summary;
use super::trap::{CLOCKS, Exit, Obligation, Prover, Trap};
use crate::runtime::{Budget, Fault};
use crate::solver::cqc::{self, Answer};
use crate::solver::datalog::one_line;
use crate::verify::{Outcome, Verdict};

impl Refinement<'_> {
    /// That no reachable state is without a plan, for each of the cases and for the states that it leaves out.
    pub fn certificate(&self, cases: &[&Case], printed: &Model) -> Option<String> {
        let (mut questions, mut titles) = (Vec::new(), Vec::new());
        for case in cases {
            let (claim, name) = (&case.claim, one_line(&case.claim.query.name));
            for invariant in case.cover.iter().flat_map(|cover| &cover.invariants) {
                let text = one_line(&print::expression(printed, invariant));
                titles.push(format!("; the goal: a state that breaks {text}\n"));
                questions.push(Question::Breaks(invariant.clone()));
            }
            for cube in &case.unreached {
                titles.push(format!(
                    "; the goal: {name}, where {}\n",
                    one_line(&print::expression(printed, cube))
                ));
                questions.push(Question::Reaches(claim, cube.clone()));
            }
            let mut title = format!("; the goal: any other state in which no plan for {name} works\n");
            for plan in summary::of(&self.shop, printed, &case.strategy) {
                _ = writeln!(title, "; plan: {}", one_line(&plan.steps.join(", then ")));
            }
            let gaps = case
                .cover
                .as_ref()
                .map_or_else(|| vec![case.uncovered(&self.shop)], |cover| cover.gaps.clone());
            let count = gaps.len();
            for (number, gap) in (1..).zip(gaps) {
                titles.push(if count == 1 {
                    title.clone()
                } else {
                    format!("{title}; case {number} of {count}\n")
                });
                questions.push(Question::Reaches(claim, gap));
            }
        }
        let answers = safety::ask(&self.shop, &questions, self.request.limits, self.request);
        let part = |(title, (outcome, _)): (String, (Outcome, _))| match outcome.verdict {
            Verdict::Unreachable(proof) => Some(format!("\n{title}{}", proof.certificate?)),
            _ => None,
        };
        titles.into_iter().zip(answers).map(part).collect()
    }
}

impl Prover<'_, '_> {
    /// That nothing leaves the trap, and that no match lies in it.
    pub fn certificate(&mut self, trap: &Trap, budget: &mut Budget) -> Option<String> {
        let mut text = String::new();
        for location in trap.locations() {
            for exit in self.exits(location) {
                let Obligation { assumed, taken, time } = self.obligation(trap, location, exit).ok()?;
                let given: Vec<_> =
                    assumed.into_iter().map(|(.., condition)| condition).chain(taken).collect();
                let mover = match exit {
                    Exit::Round(_) => "round of a loop",
                    Exit::Match => "match of the next step",
                    Exit::Skip => "event",
                    Exit::Supply => "supply",
                };
                for (site, arrives) in self.targets(trap, location, exit, time) {
                    let Some(any) = self.ways_to_break(trap, site, time) else { continue };
                    let question =
                        cqc::Question { all: [&given[..], &arrives].concat(), any, ..Default::default() };
                    // Each obligation starts afresh, so that it has only its own instances.
                    self.session.restart(CLOCKS);
                    match self.session.solve(&question, budget) {
                        Answer::Unsat(_) => {}
                        Answer::Sat => return Err(budget.report(Fault::RefutedProof)).ok(),
                        Answer::Unknown(_) => return None,
                    }
                    let (context, formulas) =
                        self.session.solver.to_smtlib(&[&question.all[..], &question.any].concat()).ok()?;
                    let (all, any) = formulas.split_at_checked(question.all.len())?;
                    _ = write!(text, "\n; no {mover} leads out of the trap\n(set-logic ALL)\n{context}");
                    all.iter().for_each(|formula| _ = writeln!(text, "(assert {formula})"));
                    text.extend(
                        (!any.is_empty()).then(|| format!("(assert (or false {}))\n", any.join(" "))),
                    );
                    text += "(check-sat)\n(reset)\n";
                }
            }
        }
        Some(text)
    }
}
