//! `ltl` and `ctl` queries.

use std::collections::{BTreeMap, BTreeSet};

use super::Checker;
use crate::foreign_words::TEMPORAL_LOGIC;
use crate::model::{Literal, Op};
use crate::syntax::{self, Arguments, ExprKind, Name};
use crate::workflow::*;

/// What a formula may mention: the labels of a workflow and of those that it calls.
#[derive(Default)]
pub struct Vocabulary {
    actions: BTreeSet<String>,
    variables: BTreeSet<String>,
    both: BTreeSet<String>,
    /// Whether the workflow itself is an activity, and so can have an activity final.
    is_activity: bool,
}

const ATOMS: [&str; 7] = ["fired", "enabled", "finished", "stopped", "written", "read", "faulty"];

impl Checker<'_> {
    /// `known` keeps each workflow's vocabulary for the next query.
    pub(super) fn temporal(
        &mut self,
        written: &syntax::Temporal,
        known: &mut BTreeMap<usize, Vocabulary>,
    ) -> Option<()> {
        self.declare_query(&written.name);
        let name = &written.workflow;
        let is_about_data = self.names.workflows.is_empty()
            || self.names.types.contains_key(&name.text)
            || self.model.name.as_ref() == Some(&name.text);
        if is_about_data && !self.names.workflows.contains_key(&name.text) {
            return self.unknown(name, format!("there is no workflow `{}`", name.text), TEMPORAL_LOGIC);
        }
        let workflow = self.find("workflow", &written.workflow, |names| &names.workflows)?;
        let words = known.entry(workflow).or_insert_with(|| self.vocabulary(workflow));
        let injecting =
            self.all(&written.injecting, |this, name| this.mention("action or variable", name, &words.both));
        let formula = self.formula(&written.formula, written.logic, words)?;
        let Name { text: name, span, .. } = written.name.clone();
        self.model.temporal.push(TemporalQuery {
            name,
            workflow,
            logic: written.logic,
            injecting: injecting?,
            formula,
            span,
        });
        Some(())
    }

    fn vocabulary(&self, workflow: usize) -> Vocabulary {
        let (mut words, mut seen, mut pending) =
            (Vocabulary::default(), BTreeSet::from([workflow]), vec![workflow]);
        while let Some(Workflow { diagram, variables, behaviour, .. }) =
            pending.pop().map(|id| &self.model.workflows[id])
        {
            let labelled = diagram.labels().into_iter().zip(&diagram.elements);
            words.actions.extend(
                labelled.filter(|(_, element)| element.kind.ends().is_none()).map(|(label, _)| label),
            );
            words.variables.extend(
                variables.iter().filter(|variable| !variable.hidden).map(|variable| variable.name.clone()),
            );
            if let Behaviour::Activity(activity) = behaviour {
                let callees =
                    activity.callees().into_iter().filter_map(|name| self.names.workflows.get(name));
                pending.extend(callees.filter(|&&callee| seen.insert(callee)));
            }
        }
        let is_activity = matches!(self.model.workflows[workflow].behaviour, Behaviour::Activity(_));
        Vocabulary { both: &words.actions | &words.variables, is_activity, ..words }
    }

    fn mention(&mut self, noun: &str, name: &Name, known: &BTreeSet<String>) -> Option<String> {
        known.get(&name.text).cloned().or_else(|| {
            let help = self.suggest(
                &name.text,
                known.iter().map(String::as_str),
                "a name with spaces goes in double quotes",
            );
            self.unknown(name, format!("the workflow has no {noun} `{}`", name.text), help)
        })
    }

    fn formula(&mut self, written: &syntax::Expr, logic: Logic, words: &Vocabulary) -> Option<Formula> {
        let (name, operands) = match &written.kind {
            ExprKind::Literal(Literal::Boolean(truth)) => return Some(Formula::Constant(*truth)),
            ExprKind::Operation(op, operands) => {
                let mut parts = self.all(operands, |this, operand| this.formula(operand, logic, words))?;
                if matches!(op, Op::Not | Op::Implies) {
                    let negated = Formula::Not(Box::new(parts.remove(0)));
                    parts.insert(0, negated);
                }
                return match op {
                    Op::Not => parts.pop(),
                    Op::And => Some(Formula::And(parts)),
                    _ => Some(Formula::Or(parts)),
                };
            }
            _ => call(written).or_else(|| self.too_deep(written.span))?,
        };
        let (quantifier, operator) = match name.text.as_str() {
            "G" | "F" | "X" | "U" => ("", name.text.as_str()),
            "A" | "E" | "AG" | "AF" | "AX" | "EG" | "EF" | "EX" => name.text.split_at(1),
            _ => return self.atom(name, operands, words).map(Formula::Atom),
        };
        match (logic, quantifier) {
            (Logic::Ltl, "A" | "E") => {
                return self.fail(
                    name.span,
                    format!("`{}` belongs to `ctl`", name.text),
                    "`ltl` has `G`, `F`, `X` and `U`",
                );
            }
            (Logic::Ctl, "") => {
                let help = "say whether every run or some run is meant: `AG`, `EF`, `A[p U q]` and so on";
                return self.fail(name.span, format!("`{}` alone belongs to `ltl`", name.text), help);
            }
            _ => {}
        }
        let (operator, operands) = match operands {
            [until] if operator.is_empty() => {
                call(until).map_or(("", operands), |(name, operands)| (&name.text, operands))
            }
            _ => (operator, operands),
        };
        let mut inner = |operand| self.formula(operand, logic, words).map(Box::new);
        let path = match (operator, operands) {
            ("U", [left, right]) => Formula::Until(inner(left)?, inner(right)?),
            ("G", [operand]) if name.text != quantifier => Formula::Always(inner(operand)?),
            ("F", [operand]) if name.text != quantifier => Formula::Eventually(inner(operand)?),
            ("X", [operand]) if name.text != quantifier => Formula::Next(inner(operand)?),
            _ => {
                return self.fail(
                    written.span,
                    "this operator lacks a part",
                    "the forms are `G p`, `AG p`, `p U q` and `A[p U q]`",
                );
            }
        };
        Some(match quantifier {
            "A" => Formula::EveryRun(Box::new(path)),
            "E" => Formula::SomeRun(Box::new(path)),
            _ => path,
        })
    }

    fn atom(&mut self, name: &Name, operands: &[syntax::Expr], words: &Vocabulary) -> Option<Atom> {
        let (noun, known, atom): (_, _, fn(String) -> Atom) = match name.text.as_str() {
            "finished" => return self.arity(name, 0, operands.len()).map(|()| Atom::Finished),
            "stopped" if !words.is_activity => {
                let help = "ask `finished`, or `fired(NAME)` with the name of an end event or an action";
                return self.fail(
                    name.span,
                    "this workflow has no activity final for `stopped` to speak of",
                    help,
                );
            }
            "stopped" => return self.arity(name, 0, operands.len()).map(|()| Atom::Stopped),
            "fired" => ("action", &words.actions, Atom::Fired),
            "enabled" => ("action", &words.actions, Atom::Enabled),
            "written" => ("variable", &words.variables, Atom::Written),
            "read" => ("variable", &words.variables, Atom::Read),
            "faulty" => ("variable", &words.variables, Atom::Faulty),
            other => {
                let help = self.suggest(
                    other,
                    ATOMS,
                    &format!("the atoms are {}, as in `fired({other})`", ATOMS.join(", ")),
                );
                return self.fail(name.span, format!("`{other}` is not an atom of a formula"), help);
            }
        };
        self.arity(name, 1, operands.len())?;
        self.mention(noun, operands.first()?.as_name()?, known).map(atom)
    }
}

fn call(written: &syntax::Expr) -> Option<(&Name, &[syntax::Expr])> {
    let ExprKind::Feature(feature) = &written.kind else { return None };
    if let Arguments::Values(operands) = &feature.arguments { Some((&feature.name, operands)) } else { None }
}
