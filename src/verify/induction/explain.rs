//! Why a goal is unreachable: the fewest parts of the model with which its proof still goes through.

use std::collections::BTreeSet;

use bauml_lang::model::{ExprKind, Goal, Model, NodeKind, Slot};

use super::lemmas::{LemmaId, Library, Scope};
use super::obligations::{Obligation, Workbench};
use super::{Argument, Prover, Tools};
use super::{Method, Proof};
use crate::solver::cqc::Budget;
use crate::solver::datalog::Origin;
use crate::translate::Purpose;
use crate::translate::Reason;

/// With more obligations than this, a proof is not made smaller.
const MAX_OBLIGATIONS: usize = 80;

impl Argument {
    /// Each obligation of the proof, with the lemmas that it assumes.
    pub fn obligations(&self, library: &Library) -> Vec<(Obligation, Vec<LemmaId>)> {
        let mut all: Vec<_> =
            self.parts.iter().map(|(obligation, grounds)| (*obligation, grounds.lemmas.clone())).collect();
        for id in self.lemmas(library).into_iter().filter(|&id| library.lemmas[id].law.is_none()) {
            let lemma = &library.lemmas[id];
            all.extend(
                (!matches!(lemma.statement.table.scope, Scope::Loop(_)))
                    .then(|| (Obligation::LemmaStart(id), lemma.laws_at_start.clone())),
            );
            all.push((Obligation::LemmaStep(id), lemma.support.clone().unwrap_or_default()));
        }
        all
    }

    pub fn lemmas(&self, library: &Library) -> Vec<LemmaId> {
        library
            .closure(&self.parts.iter().flat_map(|(_, grounds)| grounds.lemmas.clone()).collect::<Vec<_>>())
    }
}

impl<'m> Prover<'m> {
    /// Drops each lemma for which the others can stand in wherever it is used.
    pub(super) fn trim(&mut self, tools: &mut Tools<'m>, argument: &mut Argument, budget: &mut Budget) {
        let Tools { bench, library, .. } = tools;
        let all = argument.lemmas(library);
        for &spare in all.iter().rev().filter(|_| 2 * all.len() <= MAX_OBLIGATIONS) {
            let others: Vec<_> = argument.lemmas(library).into_iter().filter(|&id| id != spare).collect();
            let is_history =
                |id: LemmaId| matches!(library.lemmas[id].statement.table.scope, Scope::History(_));
            let mut users = argument.obligations(library);
            users.retain(|(own, assumed)| assumed.contains(&spare) && *own != Obligation::LemmaStep(spare));
            let without = |(obligation, _): (Obligation, _)| {
                let is_general = matches!(obligation, Obligation::LemmaStep(id) if !is_history(id));
                let assumed: Vec<_> =
                    others.iter().copied().filter(|&id| !(is_general && is_history(id))).collect();
                let refute = |budget: &mut Budget| {
                    bench.refute(library, obligation, &assumed, &BTreeSet::new(), budget)
                };
                Some((obligation, budget.at_most(self.patience / 2, refute).ok()??.lemmas))
            };
            for (obligation, lemmas) in
                users.into_iter().map(without).collect::<Option<Vec<_>>>().unwrap_or_default()
            {
                match (obligation, argument.parts.iter_mut().find(|(own, _)| *own == obligation)) {
                    (_, Some((_, grounds))) => grounds.lemmas = lemmas,
                    (Obligation::LemmaStep(id), _) => library.lemmas[id].support = Some(lemmas),
                    (Obligation::LemmaStart(id), _) => library.lemmas[id].laws_at_start = lemmas,
                    _ => {}
                }
            }
        }
    }

    pub(super) fn explain(
        &mut self,
        tools: &mut Tools<'m>,
        goal: usize,
        argument: &Argument,
        budget: &mut Budget,
    ) -> Proof {
        let (library, obligations) = (&tools.library, argument.obligations(&tools.library));
        let lemmas = argument.lemmas(library);
        let laws = || lemmas.iter().filter_map(|&id| library.lemmas[id].law.as_ref());
        let method = if laws().any(|law| law.needs_finiteness) {
            Method::Finiteness
        } else if laws().count() < lemmas.len() {
            Method::Lemmas
        } else if argument.is_inductive {
            Method::Induction
        } else {
            Method::Constraints
        };
        let (mut because, mut minimal) = (Vec::new(), false);
        // The second schema takes some multiplicities and types for granted, so it may leave them unnamed.
        for (bench, purpose) in tools.explainers.iter_mut().zip([Purpose::Explanation, Purpose::Proof]) {
            *bench = bench.take().or_else(|| Workbench::new(self.study, purpose, true).ok());
            let Some(bench) = bench else { break };
            if let Some((origins, is_minimal)) = self.least_origins(bench, library, &obligations, budget) {
                because.extend(
                    origins
                        .into_iter()
                        .filter_map(|origin| bench.translation.reasons().get_index(origin.0).cloned()),
                );
                minimal = is_minimal && purpose == Purpose::Explanation;
                break;
            }
        }
        because.extend(laws().flat_map(|law| law.because.clone()));
        because.extend(clashing_postconditions(self.study.model, self.study.goals[goal].0, &because));
        if let (Goal::Applicable(event, _) | Goal::Executable(event, _) | Goal::Branch(event, _), true) =
            (self.study.goals[goal].0, because.is_empty() && lemmas.is_empty())
        {
            let event = &self.study.model[event];
            because.push(Reason { what: format!("the activity of `{}`", event.name), span: event.span });
        }
        let lemmas: indexmap::IndexSet<_, ahash::RandomState> =
            lemmas.iter().map(|&id| library.describe(id)).collect();
        because.sort_by(|a, b| (a.span, &a.what).cmp(&(b.span, &b.what)));
        because.dedup();
        Proof { certificate: None, method, because, minimal, lemmas: lemmas.into_iter().collect() }
    }

    /// The origins that the obligations need, and whether each was shown to be needed.
    fn least_origins(
        &self,
        bench: &mut Workbench,
        library: &Library,
        obligations: &[(Obligation, Vec<LemmaId>)],
        budget: &mut Budget,
    ) -> Option<(BTreeSet<Origin>, bool)> {
        let all = (0..bench.translation.reasons().len()).map(Origin);
        let mut refute = |at: usize, kept: Option<&BTreeSet<Origin>>, effort: u64| {
            let waived =
                all.clone().filter(|origin| kept.is_some_and(|kept| !kept.contains(origin))).collect();
            budget.at_most(effort, |budget| {
                bench.refute(library, obligations[at].0, &obligations[at].1, &waived, budget)
            })
        };
        let mut used = (0..obligations.len())
            .map(|at| Some(refute(at, None, 8 * self.patience).ok()??.origins))
            .collect::<Option<Vec<_>>>()?;
        let union = |used: &[BTreeSet<Origin>]| used.iter().flatten().copied().collect::<BTreeSet<_>>();
        let mut minimal = obligations.len() <= MAX_OBLIGATIONS;
        for origin in if minimal { union(&used) } else { BTreeSet::new() } {
            let mut kept = union(&used);
            kept.remove(&origin);
            for (at, used) in used.iter_mut().enumerate() {
                match used.contains(&origin).then(|| refute(at, Some(&kept), 2 * self.patience)) {
                    None => {}
                    Some(Ok(Some(grounds))) => *used = grounds.origins,
                    Some(outcome) => {
                        minimal &= outcome.is_ok();
                        break;
                    }
                }
            }
        }
        Some((union(&used), minimal))
    }
}

/// The postconditions of a task that cannot execute which write what one of the broken rules is about.
fn clashing_postconditions(model: &Model, goal: Goal, because: &[Reason]) -> Vec<Reason> {
    let Goal::Executable(event, node) = goal else { return Vec::new() };
    let NodeKind::Call { task, .. } = model[event].nodes[node].kind else { return Vec::new() };
    let is_named = |span| because.iter().any(|reason| reason.span == span);
    let links =
        |id: bauml_lang::model::AssociationId| model[id].class.map_or(Slot::Association(id), Slot::Class);
    let mut slots: BTreeSet<Slot> =
        model.attribute_ids().filter(|&id| is_named(model[id].span)).map(Slot::Attribute).collect();
    for id in model.association_ids().filter(|&id| model[id].roles.iter().any(|role| is_named(role.span))) {
        slots.extend(model[id].roles.iter().map(|role| Slot::Class(role.class)).chain([links(id)]));
    }
    for constraint in model.constraints.iter().filter(|constraint| is_named(constraint.span)) {
        slots.extend(constraint.context.map(|(class, _)| Slot::Class(class)));
        constraint.body.walk(&mut |part| {
            slots.extend(match part.kind {
                ExprKind::Attribute { attribute, .. } => Some(Slot::Attribute(attribute)),
                ExprKind::Navigate { navigation, .. } => Some(links(navigation.association())),
                ExprKind::AllInstances { class, .. } | ExprKind::Classify { class, .. } => {
                    Some(Slot::Class(class))
                }
                _ => None,
            });
        });
    }
    let clashing =
        model[task].effects.iter().filter(|effect| effect.slots.iter().any(|slot| slots.contains(slot)));
    let posts = clashing.filter_map(|effect| {
        model[task].post.iter().find(|post| (post.span.start..=post.span.end).contains(&effect.span.start))
    });
    posts.map(|post| Reason::postcondition(&model[task], post)).collect()
}
