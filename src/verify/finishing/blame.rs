//! Explains a trap: the facts that it needs, and for each way out the rules that block it. Both are unsatisfiable
//! cores, made small by deletion. Nothing here can change a verdict.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::*;
use bauml_lang::print;

use super::claim::{Claim, Sample};
use super::evidence::{Stuck, WayOut};
use super::facts::{Facts, told_names};
use super::ocl;
use super::trap::{Exit, Literal, Obligation, Prover, Site, Trap};
use super::workshop::Workshop;
use crate::runtime::{Budget, Fault, Stop};
use crate::solver::cqc::{Answer, Condition, Question};
use crate::solver::datalog::Origin;
use crate::translate::Reason;

impl Prover<'_, '_> {
    /// A closed trap with only the facts that keep it closed.
    pub fn trim(&mut self, trap: &Trap, budget: &mut Budget) -> Result<Trap, Stop> {
        let mut needed: BTreeMap<Site, BTreeSet<Literal>> =
            trap.facts.keys().map(|&site| (site, BTreeSet::new())).collect();
        // Each needed fact of each target is asked for once, and may make more facts needed.
        let mut asked = Vec::new();
        loop {
            let before = asked.len();
            for (location, exit) in trap
                .locations()
                .into_iter()
                .flat_map(|at| self.exits(at).into_iter().map(move |exit| (at, exit)))
                .collect::<Vec<_>>()
            {
                let obligation = self.obligation(trap, location, exit)?;
                for (site, arrives) in self.targets(trap, location, exit, obligation.time) {
                    let kept =
                        site.map(|site| needed.get(&site).into_iter().flatten().copied().map(Some).collect());
                    let wanted: Vec<Option<Literal>> = kept.unwrap_or_else(|| vec![None]);
                    for literal in wanted {
                        let key = (location, exit, site, arrives.clone(), literal);
                        if !asked.contains(&key) {
                            let breaks = site
                                .zip(literal)
                                .map(|(site, literal)| self.breaks(site, literal, obligation.time));
                            let goal = arrives.iter().cloned().chain(breaks).collect();
                            self.add_core(&obligation, goal, &mut needed, budget)?;
                            asked.push(key);
                        }
                    }
                }
            }
            if asked.len() == before {
                let all = needed
                    .into_iter()
                    .flat_map(|(site, literals)| literals.into_iter().map(move |one| (site, one)));
                return Ok(Trap { needed: all.collect(), ..trap.clone() }.proved());
            }
        }
    }

    /// Adds to `needed` facts of the obligation that rule the goal out, few and general ones if possible.
    fn add_core(
        &mut self,
        Obligation { assumed, taken, .. }: &Obligation,
        goal: Vec<Condition>,
        needed: &mut BTreeMap<Site, BTreeSet<Literal>>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let is_needed = |&at: &usize| {
            needed.get(&assumed[at].0).is_some_and(|literals| literals.contains(&assumed[at].1))
        };
        let (known, others): (Vec<usize>, Vec<usize>) = (0..assumed.len()).partition(is_needed);
        let given: Vec<Condition> =
            known.iter().map(|&at| assumed[at].2.clone()).chain(taken.clone()).chain(goal).collect();
        let ranks: Vec<usize> = others.iter().map(|&at| self.facts.rank(assumed[at].1)).collect();
        let core = self.session.preferred_core(
            &given,
            &ranks,
            &mut |_, at| assumed[others[at]].2.clone(),
            budget,
        )?;
        let Some(core) = core else { return Err(budget.report(Fault::RefutedProof)) };
        core.into_iter()
            .map(|at| others[at])
            .for_each(|at| _ = needed.entry(assumed[at].0).or_default().insert(assumed[at].1));
        Ok(())
    }

    /// The rules that keep the instance from taking the transition. The session must be able to switch rules off.
    pub fn blockers(&mut self, trap: &Trap, id: TransitionId, budget: &mut Budget) -> Vec<Reason> {
        let (model, mut reasons) = (self.shop.model, Vec::new());
        let Transition { source, target, event, guard, span, .. } = &model[id];
        let position = |state: Option<ClassId>| self.facts.states.iter().position(|&one| Some(one) == state);
        let (source, target) = (position(*source), position(*target));
        for location in trap.locations().into_iter().filter(|location| location.state == source) {
            let Ok(Obligation { assumed, taken, .. }) = self.obligation(trap, location, Exit::Skip) else {
                continue;
            };
            let mut all: Vec<Condition> =
                assumed.into_iter().map(|(.., condition)| condition).chain(taken).collect();
            all.extend(source.map(|state| self.holds((state, true), 0, false)));
            all.extend(
                self.session.translation.transitions.occurs(*event).map(|occurs| Condition::at(occurs, 1)),
            );
            all.extend(
                (0..self.facts.states.len())
                    .map(|state| self.holds((state, Some(state) == target), 1, false))
                    .collect::<Vec<_>>(),
            );
            let every: BTreeSet<_> = (0..self.session.translation.reasons().len()).map(Origin).collect();
            let mut core_of = |enforced: &BTreeSet<_>| {
                let question =
                    Question { all: all.clone(), waived: &every - enforced, ..Question::default() };
                if let Answer::Unsat(core) = self.session.solve(&question, budget) {
                    Some(core.origins)
                } else {
                    None
                }
            };
            let mut core = core_of(&every).unwrap_or_default();
            for spare in core.clone() {
                if core.contains(&spare) {
                    core = core_of(&(&core - &BTreeSet::from([spare]))).unwrap_or(core);
                }
            }
            for reason in
                core.iter().filter_map(|origin| self.session.translation.reasons().get_index(origin.0))
            {
                let is_lifecycle = reason.span.file == span.file
                    && reason.span.start <= span.start
                    && span.end <= reason.span.end;
                let reason = match guard {
                    Some(guard) if is_lifecycle => Reason { what: "its guard".into(), span: guard.span },
                    _ => reason.clone(),
                };
                reasons.extend((!reasons.contains(&reason)).then_some(reason));
            }
        }
        reasons
    }
}

/// The transitions that lead from the trap's states to others.
pub fn ways_out(model: &Model, facts: &Facts, trap: &Trap) -> Vec<TransitionId> {
    let states = states_of(facts, trap);
    let is_inside = |state: Option<ClassId>| state.is_some_and(|state| states.contains(&state));
    let is_ever_gone = trap.locations().iter().any(|location| location.state.is_none());
    let leaves = |&id: &TransitionId| {
        is_inside(model[id].source)
            && !is_inside(model[id].target)
            && !(is_ever_gone && model[id].target.is_none())
    };
    model.transition_ids().filter(leaves).collect()
}

/// The state at the start comes first.
fn states_of(facts: &Facts, trap: &Trap) -> Vec<ClassId> {
    let locations = [trap.start].into_iter().chain(trap.locations());
    let states = locations.filter_map(|location| Some(facts.states[location.state?]));
    Vec::from_iter(states.collect::<indexmap::IndexSet<_, ahash::RandomState>>())
}

/// Puts a trap in the model's words. `blocked` has its ways out, and `is_trimmed` says whether its facts are few.
pub fn tell(
    shop: &Workshop,
    claim: &Claim,
    sample: &Sample,
    (facts, trap, is_trimmed): (&Facts, &Trap, bool),
    blocked: Vec<(TransitionId, Vec<Reason>)>,
) -> Stuck {
    let (model, names) = (shop.model, told_names(shop.model, sample));
    let name = |state: Option<ClassId>| state.map_or("final", |state| &model[state].name).to_string();
    let states = states_of(facts, trap);

    // Resting may be meant where an arrow has led the instance, and only guards keep it from going on.
    let is_guard = |id: TransitionId, reason: &Reason| {
        model[id].guard.as_ref().is_some_and(|guard| guard.span == reason.span)
    };
    let is_optional = blocked
        .iter()
        .all(|(id, reasons)| !reasons.is_empty() && reasons.iter().all(|reason| is_guard(*id, reason)));
    let may_rest = |&state: &ClassId| {
        (blocked.is_empty() || blocked.iter().any(|(id, _)| model[*id].source == Some(state)))
            && model
                .transitions
                .iter()
                .all(|arrow| arrow.source.is_some() || arrow.target != Some(state) || blocked.is_empty())
    };
    let has_ends =
        claim.state.is_some_and(|state| matches!(model.destinations(state), Destinations::Ends(_)));
    let resting = states
        .iter()
        .copied()
        .filter(|_| has_ends && is_optional)
        .filter(may_rest)
        .map(Some)
        .map(name)
        .collect();

    let way_out = |(id, blocked_by): (TransitionId, Vec<Reason>)| {
        let Transition { source, target, event, span, .. } = model[id];
        WayOut {
            name: format!("{} -> {} on {}", name(source), name(target), model[event].name),
            span,
            blocked_by,
        }
    };
    let furthest = trap.locations().iter().map(|location| location.matched).max().unwrap_or(0);
    let step = claim.query.steps.get(furthest).filter(|_| claim.state.is_none());
    let step = step.map(|step| WayOut {
        name: format!("step {} of the query", furthest + 1),
        span: step.span,
        blocked_by: Vec::new(),
    });

    let mut printed = shop.variables.added_to(model);
    for (variable, object) in
        sample.bindings.iter().filter_map(|(variable, value)| Some((*variable, value.as_object()?)))
    {
        printed[variable].name = names.of(object);
    }
    let said = |&(fact, truth): &Literal| {
        let condition = &facts.all[fact].condition;
        print::expression(&printed, &if truth { condition.clone() } else { negated(condition) })
    };
    let own = trap
        .facts
        .get(&(trap.start, None))
        .into_iter()
        .flatten()
        .filter(|(fact, _)| is_trimmed && *fact >= facts.states.len());
    Stuck {
        instance: claim.instance(model).map(|(variable, _)| printed[ocl::id(variable)].name.clone()),
        states: states.into_iter().map(Some).map(name).collect(),
        ways_out: blocked.into_iter().map(way_out).chain(step).collect(),
        facts: own.map(said).collect(),
        resting,
        certificate: None,
    }
}

/// The opposite of a condition, as a person would write it.
fn negated(condition: &Expr) -> Expr {
    let ExprKind::Operation { op, operands } = &condition.kind else { return ocl::not(condition.clone()) };
    let pairs = [
        (Op::Less, Op::GreaterOrEqual),
        (Op::Greater, Op::LessOrEqual),
        (Op::Equal, Op::NotEqual),
        (Op::IsEmpty, Op::NotEmpty),
        (Op::Includes, Op::Excludes),
    ];
    match (pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|(one, _)| one == op), &operands[..]) {
        (Some((_, opposite)), _) => Expr::test(opposite, operands.clone()),
        (None, [inner]) if *op == Op::Not => inner.clone(),
        _ => ocl::not(condition.clone()),
    }
}
