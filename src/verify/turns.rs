//! Search and proof take turns of growing effort, side by side where there are two threads.
//!
//! They exchange results only between turns, and effort is counted, not timed, so the outcome does not
//! depend on which is faster.

use std::borrow::Cow;

use bauml_lang::model::{Check, ConstraintId, Expr, Model};

use super::premise::{VACUOUS, premise};
use super::search::Search;
use super::search::witness::{Judge, Witness};
use super::{Listener, OpenStep, Options, Outcome, Verdict, doubt};
use crate::runtime::deadline;
use crate::verify::induction::Prover;
use crate::verify::slice::Slice;
use crate::verify::study::{Clock, Study, Turn};

/// A warning is not worth the whole time of its check.
const TURNS_FOR_A_PREMISE: usize = 3;

const MANY: usize = 40;

pub struct Request<'a> {
    pub checks: &'a [Check],
    pub options: &'a Options,
    pub certifies: bool,
    pub on_settled: Listener<'a>,
}

/// The goals of the study are those of the checks, and then their premises.
struct Turns<'m> {
    slice: &'m Slice<'m>,
    study: &'m Study<'m>,
    /// Replays on the whole model.
    last_judge: Judge<'m>,
    checks: Vec<&'m Check>,
    on_settled: Listener<'m>,
    clock: Clock<'m>,
    search: Search<'m>,
    prover: Prover<'m>,
    verdicts: Vec<Option<Verdict>>,
}

/// The outcomes of the checks at these positions. They and the constraint have the ids of the whole model.
pub fn settle(
    slice: &Slice,
    waived: Option<ConstraintId>,
    positions: &[usize],
    request: &Request,
) -> Vec<Outcome> {
    let checks: Vec<&Check> = positions.iter().map(|&at| &request.checks[at]).collect();
    let own: Vec<Check> = checks.iter().map(|&check| slice.narrow(check.clone())).collect();
    let mut model = Cow::Borrowed(&*slice.model);
    let mut goals: Vec<_> = own.iter().map(|check| (check.goal, check.id.clone())).collect();
    // By check, the goal that shows whether a pass means anything.
    let premises: Vec<Option<usize>> = own
        .iter()
        .map(|check| {
            goals.push((premise(&mut model, check)?, format!("premise of {}", check.id)));
            Some(goals.len() - 1)
        })
        .collect();
    let (whole, waived) = (without(slice.whole, waived), slice.narrow(waived));
    let study = Study {
        model: &model,
        waived,
        enforced: &without(&model, waived),
        hoped_for: (0..goals.len())
            .map(|at| own.get(at).is_none_or(|check| check.expects_reachable))
            .collect(),
        goals,
        certifies: request.certifies,
    };
    let (clock, all) = (Clock::new(request.options, study.goals.len()), Vec::from_iter(0..checks.len()));
    let search = match clock.share(&all, || Search::new(&study)) {
        Ok(search) => search,
        Err(stop) => {
            let unknown =
                |check| Outcome::new(check, Verdict::Unknown(doubt::untranslated(stop, request.options)));
            return checks.into_iter().map(unknown).inspect(request.on_settled).collect();
        }
    };
    let mut turns = Turns {
        slice,
        study: &study,
        last_judge: Judge { model: slice.whole, enforced: &whole },
        checks,
        on_settled: request.on_settled,
        clock,
        search,
        prover: Prover::new(&study),
        verdicts: vec![None; study.goals.len()],
    };
    turns.take(all.clone(), usize::MAX);
    let proved = all.iter().filter(|&&at| turns.is_proved(at));
    let doubted =
        proved.filter_map(|&at| premises[at].inspect(|&own| turns.clock.hand_over(at, own))).collect();
    turns.search.restart();
    turns.take(doubted, TURNS_FOR_A_PREMISE);
    all.into_iter().map(|at| turns.conclude(at, premises[at])).collect()
}

fn without(model: &Model, waived: Option<ConstraintId>) -> Cow<'_, Model> {
    let mut enforced = Cow::Borrowed(model);
    if let Some(constraint) = waived {
        enforced.to_mut()[constraint].body = Expr::boolean(true, model[constraint].span);
    }
    enforced
}

impl Turns<'_> {
    fn take(&mut self, mut open: Vec<usize>, turns: usize) {
        let mut is_finding = true;
        for turn in Turn::all().take_while(|turn| turn.number < turns) {
            let Turns { search, prover, clock, verdicts, .. } = self;
            open.retain(|&goal| {
                verdicts[goal].is_none()
                    && clock.has_time(goal)
                    && (search.can_go_on(goal) || prover.can_go_on(goal))
            });
            if open.is_empty() {
                break;
            }
            // A long process leaves many goals open, which are the search's alone while it keeps reaching them.
            let is_awaited = |goal: &usize| self.study.hoped_for[*goal] && search.can_go_on(*goal);
            let waits = is_finding && open.iter().filter(|goal| is_awaited(goal)).count() > MANY;
            let to_prove: Vec<_> = open.iter().copied().filter(|goal| !(waits && is_awaited(goal))).collect();
            let (found, proved) =
                rayon::join(|| search.turn(turn, &open, clock), || prover.turn(turn, &to_prove, clock));
            is_finding = !found.is_empty() || (is_finding && turn.number < 2);
            found.into_iter().for_each(|(goal, witness)| self.present(goal, witness));
            self.prover.observe(self.search.passed().iter());
            for (goal, proof) in proved {
                // A replayed run outweighs any proof, also while it is held back.
                if self.verdicts[goal].is_none() && self.search.spare[goal].is_none() {
                    self.decide(goal, Verdict::Unreachable(proof));
                }
            }
        }
    }

    fn is_proved(&self, goal: usize) -> bool {
        matches!(self.verdicts[goal], Some(Verdict::Unreachable(_)))
    }

    /// Polishes a witness, and has the whole model confirm it.
    fn present(&mut self, goal: usize, witness: Witness) {
        let Some(check) = self.checks.get(goal) else {
            return self.decide(goal, Verdict::Reachable(Box::new(witness.run)));
        };
        let polish = || Judge::of(self.study).polish(witness, self.study.goals[goal].0);
        let Witness { scenario, run } = self.clock.share(&[goal], polish);
        self.prover.observe(run.states());
        let confirm = || match self.last_judge.replay(&self.slice.widen(scenario), check.goal) {
            Ok(run) => Verdict::Reachable(Box::new(run)),
            Err(rejection) => Verdict::Unknown(doubt::unconfirmed(&rejection.0, deadline::check().is_err())),
        };
        self.decide(goal, self.clock.finish(goal, confirm));
    }

    fn decide(&mut self, goal: usize, verdict: Verdict) {
        if let Some(check) = self.checks.get(goal) {
            (self.on_settled)(&Outcome::new(check, verdict.clone()));
        }
        self.verdicts[goal] = Some(verdict);
    }

    fn conclude(&mut self, goal: usize, premise: Option<usize>) -> Outcome {
        if let Some(witness) = self.search.spare[goal].take().filter(|_| self.verdicts[goal].is_none()) {
            self.present(goal, witness);
        }
        let Some(verdict) = self.verdicts[goal].take() else {
            let open_step = self.prover.open_step(goal).map(|OpenStep { state, event, arguments }| {
                let (state, event, arguments) = self.slice.widen((state, event, arguments));
                OpenStep { state, event, arguments }
            });
            let doubt = doubt::describe(
                &self.search,
                goal,
                open_step,
                self.clock.options,
                !self.clock.has_time(goal),
            );
            let outcome = Outcome::new(self.checks[goal], Verdict::Unknown(doubt));
            (self.on_settled)(&outcome);
            return outcome;
        };
        let warning = match &verdict {
            Verdict::Reachable(run) => {
                self.search.fewer_events(goal, run.length()).map(|least| match least {
                    0 | 1 => "a shorter run may exist".into(),
                    _ => format!("a shorter run may exist, though none with fewer than {least} events"),
                })
            }
            _ => premise.filter(|&premise| self.is_proved(premise)).map(|_| VACUOUS.into()),
        };
        Outcome { warning, ..Outcome::new(self.checks[goal], verdict) }
    }
}
