//! The backward fixpoint: for each marking, the values from which a proper end can still be reached.
//!
//! A loop that counts towards a bound would add one more value in each pass, for ever. So a set that keeps growing is
//! guessed whole, and the guess is kept if a ranking function proves it. Failing that, the set is widened. It then has
//! too much, which leaves a state outside it stuck, but proves nothing of those inside.

use std::collections::VecDeque;

use bauml_lang::workflow::{Basis, Transition, TransitionId};

use super::reach::Reach;
use super::{Found, Values, unless_inconclusive};
use crate::net::search::Detector;
use crate::net::{Budget, Stop};
use crate::runtime::cost::price;
use crate::solver::datalog::Number;
use crate::solver::sets::{Affine, Set};

/// A set is first guessed when it has grown this often, and again at each doubling.
const FIRST_GUESS: usize = 4;
/// A guess is cut down this often to the part that its ranking function suits.
const GUESS_REPAIRS: usize = 3;
/// Each round must bring a ranking function at least one part in this many nearer to its bound.
const SMALLEST_PROGRESS: i64 = 1_000_000;

/// A set of values for each marking.
pub struct Region {
    pub sets: Vec<Set>,
    /// If not, it has more than it should.
    is_exact: bool,
}

struct Backward<'a> {
    values: &'a Values<'a>,
    reach: &'a Reach,
    budget: &'a Budget,
    /// The sets stay within these.
    domain: Vec<Set>,
    region: Region,
    /// For each marking, the edge by which its set last grew.
    ways: Vec<Option<(TransitionId, usize)>>,
}

impl<'a> Backward<'a> {
    /// A marking that the search left open may lead anywhere, so it starts with all its values, whatever its seed.
    fn new(
        values: &'a Values,
        reach: &'a Reach,
        budget: &'a Budget,
        domain: Vec<Set>,
        seeds: Vec<Option<Set>>,
    ) -> Self {
        let sets = seeds.into_iter().zip(&domain).map(|(seed, &all)| seed.unwrap_or(all)).collect();
        let (region, ways) = (Region { sets, is_exact: reach.is_complete() }, vec![None; domain.len()]);
        Self { values, reach, budget, domain, region, ways }
    }

    /// Adds what `before` gives along each edge, until nothing is new. With `may_guess`, that must be the preimage.
    fn close(
        mut self,
        may_guess: bool,
        before: impl Fn(&Transition, Set) -> Result<Set, Stop>,
    ) -> Result<Region, Stop> {
        let (values, reach) = (self.values, self.reach);
        let mut entering = vec![Vec::new(); reach.visits.len()];
        for (from, visit) in reach.visits.iter().enumerate() {
            visit.edges.iter().for_each(|&(id, to)| entering[to].push((from, id)));
        }
        let mut is_pending: Vec<_> = self.region.sets.iter().map(|&set| set != Set::NONE).collect();
        let mut pending: VecDeque<_> =
            (0..is_pending.len()).rev().filter(|&marking| is_pending[marking]).collect();
        let mut passes = vec![0usize; is_pending.len()];
        while let Some(to) = pending.pop_front() {
            (is_pending[to], passes[to]) = (false, passes[to] + 1);
            self.budget.count(price::NET_STATE * (1 + entering[to].len() as u64));
            self.budget.check()?;
            for &(from, id) in &entering[to] {
                let rest = values.minus(self.domain[from], self.region.sets[from])?;
                if rest == Set::NONE {
                    continue;
                }
                let mut new = values.and(rest, before(values.step(id), self.region.sets[to])?)?;
                if new == Set::NONE {
                    continue;
                }
                self.ways[from] = Some((id, to));
                if may_guess && passes[from] >= FIRST_GUESS && passes[from].is_power_of_two() {
                    new = unless_inconclusive(self.with_guess(from, new))?.unwrap_or(new);
                } else if passes[from] > reach.bounds.patience {
                    let wider = values.sets().widen(new, &reach.thresholds)?;
                    let wider = values.and(wider, rest)?;
                    self.region.is_exact &= values.minus(wider, new)? == Set::NONE;
                    new = wider;
                }
                self.region.sets[from] = values.or(self.region.sets[from], new)?;
                if !std::mem::replace(&mut is_pending[from], true) {
                    pending.push_back(from);
                }
            }
        }
        Ok(self.region)
    }

    /// The steps of the cycle around which a marking's set has been growing.
    fn cycle(&self, start: usize) -> Option<Vec<TransitionId>> {
        let (mut steps, mut at) = (Vec::new(), start);
        while steps.is_empty() || at != start {
            let (id, next) = self.ways[at].filter(|_| steps.len() < self.ways.len())?;
            steps.push(id);
            at = next;
        }
        Some(steps)
    }

    /// The new values of a marking, and others like them that going round its cycle surely brings to known ones.
    fn with_guess(&self, marking: usize, new: Set) -> Result<Set, Stop> {
        let values = self.values;
        let Some(cycle) = self.cycle(marking) else { return Ok(new) };
        let wider = values.sets().widen(new, &self.reach.thresholds)?;
        let guess = values.and(wider, self.domain[marking])?;
        let bounds = values.sets().bounds(new);
        let mut proved = new;
        for (term, [least, most]) in bounds {
            for rank in [Affine::from(most).minus(&term), term.minus(&least.into())] {
                let known = values.or(self.region.sets[marking], proved)?;
                let part = self.descending(&cycle, values.minus(guess, known)?, known, &rank)?;
                proved = values.or(proved, part)?;
            }
        }
        Ok(proved)
    }

    /// A part of `guess` in which `rank` is not negative, and from which one round can reach `known`, or stay in that
    /// part with a lower rank. Finitely many rounds then reach `known`.
    fn descending(&self, cycle: &[TransitionId], guess: Set, known: Set, rank: &Affine) -> Result<Set, Stop> {
        let (values, earlier_rank) = (self.values, self.values.spare_variable());
        let progress = Number::ONE.over(&SMALLEST_PROGRESS.into()).into();
        let is_lower =
            values.sets().below(&rank.minus(&Affine::variable(earlier_rank).minus(&progress)), true)?;
        let is_negative = values.sets().below(rank, false)?;
        let mut part = values.minus(guess, is_negative)?;
        for _ in 0..GUESS_REPAIRS {
            let target = values.or(known, values.and(part, is_lower)?)?;
            let before =
                cycle.iter().rev().try_fold(target, |set, &id| values.before(values.step(id), set))?;
            let good = values
                .sets()
                .substitute(before, &|variable| (variable == earlier_rank).then(|| rank.clone()))?;
            if values.minus(part, good)? == Set::NONE {
                return Ok(part);
            }
            part = values.and(part, good)?;
        }
        Ok(Set::NONE)
    }
}

/// The states that can finish. `is_doomed` knows some markings that cannot, whatever their values.
fn finishing(
    values: &Values,
    reach: &Reach,
    is_doomed: impl Fn(&[u32]) -> bool,
    budget: &Budget,
) -> Result<Region, Stop> {
    let seed = |number: usize| {
        let marking = reach.marking(number);
        let may_finish =
            values.game.finished(&marking) || (reach.visits[number].is_open() && !is_doomed(&marking));
        (!may_finish).then_some(Set::NONE)
    };
    let (domain, seeds) =
        (reach.visits.iter().map(|visit| visit.set).collect(), (0..reach.visits.len()).map(seed).collect());
    Backward::new(values, reach, budget, domain, seeds).close(true, |step, set| values.before(step, set))
}

/// Of the states that cannot finish, those that already have a value which leads to an excused gap. A value that is
/// yet to be chosen is no excuse, or any livelock would have one.
fn excused(values: &Values, reach: &Reach, finishing: &Region, budget: &Budget) -> Result<Region, Stop> {
    let chooses = |step: &Transition| step.updates.iter().any(|update| update.basis == Basis::Undeclared);
    let domain = reach.visits.iter().zip(&finishing.sets).map(|(visit, &good)| values.minus(visit.set, good));
    let domain = domain.collect::<Result<Vec<_>, _>>()?;
    let mut seeds = Vec::new();
    for (number, &rest) in domain.iter().enumerate() {
        let mut seed = Set::NONE;
        if rest != Set::NONE {
            for excuse in values.excuses(&reach.marking(number)).filter(|excuse| !chooses(excuse)) {
                seed = values.or(seed, values.and(rest, values.before(excuse, Set::ALL)?)?)?;
            }
        }
        seeds.push(
            Some(seed).filter(|_| !reach.visits[number].is_open() || values.game.net.excuses.is_empty()),
        );
    }
    Backward::new(values, reach, budget, domain, seeds).close(false, |step, set| {
        if chooses(step) {
            return Ok(Set::NONE);
        }
        values.minus(values.before(step, set)?, values.before(step, values.minus(Set::ALL, set)?)?)
    })
}

/// The states that are left out of every check, since only an excused gap stops them. `None` if this fixpoint cannot
/// tell.
pub fn left_out(values: &Values, reach: &Reach, budget: &Budget) -> Result<Option<Vec<Set>>, Stop> {
    if values.game.net.excuses.is_empty() {
        return Ok(Some(vec![Set::NONE; reach.visits.len()]));
    }
    let finishing = finishing(values, reach, |_| false, budget)?;
    let excused = excused(values, reach, &finishing, budget)?;
    Ok((finishing.is_exact && excused.is_exact).then_some(excused.sets))
}

/// A run to a state that cannot finish, or that there is none. The outer `None` says that this fixpoint cannot tell.
pub fn stuck(
    values: &Values,
    reach: &Reach,
    detector: &Detector,
    budget: &Budget,
) -> Result<Option<Option<Found>>, Stop> {
    if let Some(Some(found)) = reach.find(values, |marking| detector.hit(marking))? {
        return Ok(Some(Some(found)));
    }
    let finishing = finishing(values, reach, |marking| detector.hit(marking), budget)?;
    let excused = excused(values, reach, &finishing, budget)?;
    let mut is_ruled_out = finishing.is_exact && excused.is_exact;
    for arrival in &reach.arrivals {
        let stuck = values.minus(
            values.minus(arrival.set, finishing.sets[arrival.marking])?,
            excused.sets[arrival.marking],
        )?;
        if stuck != Set::NONE {
            if let Some(found) = reach.run_to(values, arrival.marking, stuck)? {
                return Ok(Some(Some(found)));
            }
            is_ruled_out = false;
        }
    }
    Ok(is_ruled_out.then_some(None))
}
