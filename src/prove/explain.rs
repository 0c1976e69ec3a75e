//! Why a goal is unreachable: the fewest parts of the model with which its proof still goes through.

use std::collections::BTreeSet;

use bauml_lang::model::{ExprKind, Goal, Model, NodeKind, Slot};

use super::lemmas::LemmaId;
use super::obligations::{Obligation, Workbench};
use super::{Argument, Prover, Tools};
use super::{Method, Proof};
use crate::cqc::Budget;
use crate::datalog::Origin;
use crate::translate::Purpose;
use crate::translate::Reason;

/// With more obligations than this, a proof is not made smaller.
const MAX_OBLIGATIONS: usize = 80;

impl Argument {
    /// Each obligation of the proof, with the lemmas that it assumes.
    pub fn obligations(&self, library: &super::Library) -> Vec<(Obligation, Vec<LemmaId>)> {
        let mut all: Vec<_> =
            self.parts.iter().map(|(obligation, grounds)| (*obligation, grounds.lemmas.clone())).collect();
        for id in self.lemmas(library).into_iter().filter(|&id| library.lemmas[id].law.is_none()) {
            let lemma = &library.lemmas[id];
            all.extend(
                (!matches!(lemma.statement.table.scope, super::Scope::Loop(_)))
                    .then(|| (Obligation::LemmaStart(id), lemma.laws_at_start.clone())),
            );
            all.push((Obligation::LemmaStep(id), lemma.support.clone().unwrap_or_default()));
        }
        all
    }

    pub fn lemmas(&self, library: &super::Library) -> Vec<LemmaId> {
        library
            .closure(&self.parts.iter().flat_map(|(_, grounds)| grounds.lemmas.clone()).collect::<Vec<_>>())
    }
}

impl<'m> Prover<'m> {
    /// Drops the lemmas that an obligation can do without.
    pub(super) fn trim(&mut self, tools: &mut Tools<'m>, argument: &mut Argument, budget: &mut Budget) {
        let mut trim = |tools: &mut Tools, obligation: Obligation, lemmas: &mut Vec<LemmaId>| {
            for id in lemmas.clone().into_iter().rev().filter(|&id| obligation != Obligation::LemmaStep(id)) {
                let rest: Vec<_> = lemmas.iter().copied().filter(|&other| other != id).collect();
                let mut refute = |budget: &mut Budget| {
                    tools.bench.refute(&tools.library, obligation, &rest, &BTreeSet::new(), budget)
                };
                if rest.len() < lemmas.len()
                    && let Ok(Some(grounds)) = budget.at_most(self.patience / 4, &mut refute)
                {
                    *lemmas = grounds.lemmas;
                }
            }
        };
        argument
            .parts
            .iter_mut()
            .for_each(|(obligation, grounds)| trim(tools, *obligation, &mut grounds.lemmas));
        let mut done = BTreeSet::new();
        while let Some(id) =
            argument.lemmas(&tools.library).into_iter().take(MAX_OBLIGATIONS / 2).find(|&id| done.insert(id))
        {
            let mut support = tools.library.lemmas[id].support.clone().unwrap_or_default();
            trim(tools, Obligation::LemmaStep(id), &mut support);
            tools.library.lemmas[id].support = Some(support);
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
            let bench = bench.get_or_insert_with(|| Workbench::new(self.study, purpose, true));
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
        library: &super::Library,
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
