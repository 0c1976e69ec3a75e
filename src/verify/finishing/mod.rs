//! Can every run still be continued to an end? That is CTL's `AG EF`, for any number of objects and any data.
//!
//! The alternation is taken apart into questions that the solver and the engines for safety can answer:
//!
//! - A pass is a set of [`plan`]s with a [`measure`]. That one of them works in every reachable state is a [`safety`]
//!   property.
//! - A failure is a run to a state, and a [`trap`] around that state.
//!
//! [`refine`] finds one or the other from counterexamples: the [`planner`] searches for a continuation of each, and
//! [`generalise`]s it. [`events`] has the two plain checks for events that fail on their data.
//!
//! It needs only a [`Model`], and checks with goals from [`Model::halting_goals`].

mod assuming;
mod assumptions;
mod blame;
mod case;
mod certificate;
mod claim;
mod conclude;
mod cone;
mod cube;
mod events;
pub mod evidence;
mod facts;
mod generalise;
mod leads;
mod measure;
mod ocl;
mod phrases;
mod plan;
mod planner;
mod purse;
mod refine;
mod regions;
mod rounds;
mod runs;
mod safety;
mod session;
mod summary;
mod supply;
mod trap;
mod wiring;
mod workshop;

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{Check, ClassKind, Destinations, Goal, Halting, Model};

use self::case::Case;
use self::claim::Claim;
use self::cone::Cones;
use self::evidence::{Finishing, WayOut};
use self::planner::Sessions;
use self::refine::Refinement;
use self::session::LazySession;
use self::supply::Supply;
use self::workshop::Workshop;
use super::settle::Request;
use super::slice::{Slice, Slicer};
use super::{Outcome, Unknown, Verdict};
use crate::runtime::cost::Activity;
use crate::runtime::outcome::{Status, UnknownReason};
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Limits, ambient, threads};
use crate::translate::Purpose;

/// The outcomes of the request's checks at these positions, each of which has a [`Goal::Halts`].
pub fn settle(model: &Model, positions: Vec<usize>, request: &Request) -> Vec<(usize, Outcome)> {
    let checks = |positions: &[usize]| positions.iter().map(|&at| &request.checks[at]).collect::<Vec<_>>();
    let (claims, of_events): (Vec<_>, Vec<_>) =
        positions.into_iter().partition(|&at| subject(model, &request.checks[at]).is_some());
    let mut outcomes = Vec::new();
    if !of_events.is_empty() {
        outcomes.extend(of_events.iter().copied().zip(events::settle(model, &checks(&of_events), request)));
    }
    if claims.is_empty() {
        return outcomes;
    }
    let settle = |slice: &Slice, positions: Vec<usize>| {
        let outcomes = settle_claims(slice, &checks(&positions), request);
        outcomes.iter().for_each(request.on_settled);
        positions.into_iter().zip(outcomes).collect::<Vec<_>>()
    };
    // A slice does not keep what the text says of the initial states, if a given one has replaced them.
    if !Technique::Slicing.is_on() || model.start.is_some() {
        return outcomes.into_iter().chain(settle(&Slice::uncut(model), claims)).collect();
    }
    let limits = Limits { effort: Some(Threshold::SlicingSteps.amount()), ..request.limits.lifted() };
    let slicer = ambient::during(&Budget::start(&limits, Activity::Translation), || Slicer::new(model));
    let (cones, mut by_subject) =
        (Cones::new(model, &slicer), indexmap::IndexMap::<_, Vec<_>, ahash::RandomState>::default());
    claims
        .into_iter()
        .for_each(|at| by_subject.entry(subject(model, &request.checks[at])).or_default().push(at));
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (goal, positions) in by_subject {
        groups.entry(goal.map(|goal| cones.of(goal)).unwrap_or_default()).or_default().extend(positions);
    }
    outcomes.extend(
        threads::map(groups, |(cone, positions)| settle(&slicer.cut(cone), positions)).into_iter().flatten(),
    );
    outcomes
}

/// For a check about continuations, a goal that depends on the same data: its artifact or its query.
fn subject(model: &Model, check: &Check) -> Option<Goal> {
    match check.goal {
        Goal::Halts(Halting::State(state)) if let ClassKind::State(artifact) = model[state].kind => {
            Some(Goal::LiveClass(artifact))
        }
        Goal::Halts(Halting::Query(query)) => Some(Goal::Query(query)),
        _ => None,
    }
}

fn settle_claims(slice: &Slice, checks: &[&Check], request: &Request) -> Vec<Outcome> {
    // A pass and a failure both rest on a run and on a proof, so whatever is not modelled could change either.
    if let Some(element) = slice.whole.unmodelled.first() {
        let verdict = Unknown::because(UnknownReason::Unmodelled(element.what.clone()));
        return checks.iter().map(|check| Outcome::new(check, verdict.clone())).collect();
    }
    let mut model = Model::clone(&slice.model);
    let (mut claims, mut family) = (Vec::new(), 0);
    let subjects =
        checks.iter().filter_map(|check| subject(slice.whole, check)).map(|goal| slice.narrow(goal));
    for subject in subjects.collect::<indexmap::IndexSet<_, ahash::RandomState>>() {
        family += 1;
        match subject {
            Goal::Query(query) => claims.push((Halting::Query(query), query, None, family)),
            Goal::LiveClass(artifact) => {
                let (variable, shared) = (claim::add_instance(&mut model, artifact), family);
                for state in claim::nearest_first(&model, artifact) {
                    // In a circuit, each state has destinations of its own.
                    let is_alone = matches!(model.destinations(state), Destinations::Onward(_));
                    family += usize::from(is_alone);
                    let query = claim::add_query(&mut model, state, artifact, variable);
                    claims.push((
                        Halting::State(state),
                        query,
                        Some(state),
                        if is_alone { family } else { shared },
                    ));
                }
            }
            _ => {}
        }
    }
    let supply = Supply::add_to(&mut model, slice);
    let mut with_supply = model.clone();
    let supply_event = supply.add_event(&mut with_supply);
    let sessions = Sessions {
        searching: LazySession::new(&model, Purpose::Continuation),
        supplying: (LazySession::new(&with_supply, Purpose::Continuation), supply_event),
        proving: LazySession::new(&model, Purpose::Proof),
        explaining: LazySession::new(&model, Purpose::Explanation),
    };
    let case =
        |&(_, query, state, family)| Case::new(Claim::new(&model, query, state), family, request.limits);
    let mut cases: Vec<Case> = claims.iter().map(case).collect();
    let position =
        |check: &&Check| claims.iter().position(|claim| Goal::Halts(claim.0) == slice.narrow(check.goal));
    let positions: Vec<Option<usize>> = checks.iter().map(position).collect();
    positions.iter().flatten().for_each(|&at| cases[at].is_asked = true);

    let _span = tracing::info_span!(
        "finishing",
        first = checks.first().map(|check| &check.id),
        checks = checks.len()
    )
    .entered();
    let mut refinement = Refinement { shop: Workshop::new(&model, &supply), sessions, cases, request };
    refinement.run();
    let printed = refinement.shop.variables.added_to(&model);
    let outcome = |(check, position): (&&Check, Option<usize>)| match position {
        Some(at) => refinement.outcome(at, check, slice, &printed),
        None => Outcome::new(check, Unknown::because(UnknownReason::Exhausted)),
    };
    checks.iter().zip(positions).map(outcome).collect()
}

/// Groups the `finishes:` checks that fail for one cause, under the one with the shortest run. The cause is the same
/// if the same rules block the same ways out, or if there is no way out of the same states.
///
/// One whose ways out are all dead goes with the check that says so, whose group must be known by now.
pub fn group_by_cause(outcomes: &mut [Outcome]) {
    let is_dead = |outcome: &&Outcome| outcome.check.expects_reachable && outcome.status() == Status::Fail;
    let (dead, alive): (Vec<_>, Vec<_>) = outcomes
        .iter()
        .filter(|outcome| matches!(outcome.check.goal, Goal::Transition(_)))
        .partition(is_dead);
    let dead: Vec<_> =
        dead.iter().map(|dead| (dead.check.span, dead.check.id.clone(), dead.follows_from.clone())).collect();
    let alive: BTreeSet<_> = alive.iter().map(|outcome| outcome.check.span).collect();
    for outcome in outcomes.iter_mut().filter(|outcome| outcome.status() == Status::Fail) {
        if let (Goal::Halts(Halting::State(_)), Some(Finishing::Stuck(stuck))) =
            (outcome.check.goal, outcome.finishing.as_deref())
        {
            let cause = |way: &WayOut| {
                // One line can hold several transitions, and all of them must be dead.
                dead.iter().find(|(span, ..)| *span == way.span && !alive.contains(span))
            };
            let causes: Option<Vec<_>> = stuck.ways_out.iter().map(cause).collect();
            outcome.follows_from = causes
                .and_then(|causes| causes.first().map(|(_, id, root)| root.as_ref().unwrap_or(id).clone()));
        }
    }
    let mut groups = BTreeMap::<_, Vec<(usize, usize)>>::new();
    for (at, outcome) in outcomes.iter().enumerate().filter(|(_, outcome)| outcome.status() == Status::Fail) {
        if let (Goal::Halts(Halting::State(_)), Verdict::Reachable(run), Some(Finishing::Stuck(stuck))) =
            (outcome.check.goal, &outcome.verdict, outcome.finishing.as_deref())
        {
            let ways = stuck
                .ways_out
                .iter()
                .map(|way| (way.span, Vec::from_iter(way.blocked_by.iter().map(|rule| rule.span))));
            let states = stuck.states.iter().filter(|_| stuck.ways_out.is_empty()).cloned();
            groups
                .entry((BTreeSet::from_iter(ways), BTreeSet::from_iter(states)))
                .or_default()
                .push((run.length(), at));
        }
    }
    for mut group in groups.into_values() {
        group.sort_unstable();
        let first = &outcomes[group[0].1];
        let cause = first.follows_from.as_ref().unwrap_or(&first.check.id).clone();
        group[1..].iter().for_each(|&(_, at)| outcomes[at].follows_from = Some(cause.clone()));
    }
}
