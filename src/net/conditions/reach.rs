//! The forward fixpoint: each marking that a run can come to, with the values that it can have there.
//!
//! A counter would make the sets grow for ever. So once a marking has been expanded often, what comes to it is widened
//! to the numbers that the net compares with. The sets then hold more than the runs give, and a run is traced back
//! through them before it is believed.

use std::collections::VecDeque;

use bauml_lang::workflow::TransitionId;

use super::{Found, Values};
use crate::net::store::Store;
use crate::net::{Budget, Stop};
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;
use crate::solver::sets::{Set, Thresholds};

/// Each round of deepening multiplies a bound by this.
const GROWTH: usize = 6;
/// No round is more patient than this, since a round costs the square of its patience or more.
const MOST_PATIENCE: usize = 3_000;
/// What a marking takes besides its counts.
const BYTES_PER_MARKING: usize = 250;

#[derive(Clone, Copy)]
pub struct Bounds {
    markings: usize,
    /// How often the set of one marking may grow before it is widened.
    pub patience: usize,
}

impl Bounds {
    pub fn first() -> Self {
        Self { markings: Threshold::FirstValuedMarkings.get(), patience: Threshold::WideningDelay.get() }
    }
}

/// Values that came to a marking, some of them for the first time.
pub struct Arrival {
    pub marking: usize,
    pub set: Set,
    /// The marking before it, and the step.
    from: Option<(usize, TransitionId)>,
}

#[derive(Clone)]
pub struct Visit {
    pub set: Set,
    /// What has come since it was last expanded.
    pending: Set,
    expansions: usize,
    arrivals: Vec<usize>,
    /// The steps that some of its values allow, each with the marking after it.
    pub edges: Vec<(TransitionId, usize)>,
}

impl Visit {
    /// Whether the search ended before all its values were expanded.
    pub fn is_open(&self) -> bool {
        self.pending != Set::NONE
    }
}

pub struct Reach {
    store: Store,
    places: usize,
    pub visits: Vec<Visit>,
    /// In the order of time.
    pub arrivals: Vec<Arrival>,
    pub bounds: Bounds,
    pub thresholds: Thresholds,
    /// For each transition that has fired, whether nothing had been widened when it first did.
    first_firings: Vec<Option<bool>>,
    is_exact: bool,
    pending: VecDeque<usize>,
}

impl Reach {
    pub fn new(values: &Values, bounds: Bounds, budget: &Budget) -> Result<Self, Stop> {
        let (game, mut marking) = (values.game, values.game.net.initial_marking());
        let (store, visits, arrivals, pending) = Default::default();
        let (places, thresholds) = (marking.len(), values.thresholds()?);
        let first_firings = vec![None; game.net.transitions.len()];
        let mut reach = Self {
            store,
            places,
            visits,
            arrivals,
            bounds,
            thresholds,
            first_firings,
            is_exact: true,
            pending,
        };
        reach.arrive(values, &marking, values.initial()?, None)?;
        while let Some(current) = reach.pending.pop_front_if(|_| reach.visits.len() <= bounds.markings) {
            budget.count(price::NET_STATE + price::NET_NODE * (places + game.net.transitions.len()) as u64);
            budget.check_holding(reach.store.bytes() + BYTES_PER_MARKING * reach.arrivals.len())?;
            reach.store.load(current, &mut marking);
            let set = std::mem::replace(&mut reach.visits[current].pending, Set::NONE);
            reach.visits[current].expansions += 1;
            for id in game.enabled(&marking) {
                let image = values.after(values.step(id), set)?;
                if image == Set::NONE {
                    continue;
                }
                budget.count(2 * price::NET_STATE + price::NET_NODE * places as u64);
                reach.first_firings[id].get_or_insert(reach.is_exact);
                let mut next = marking.clone();
                game.fire(id, &mut next)?;
                let edge = (id, reach.arrive(values, &next, image, Some((current, id)))?);
                if let Err(at) = reach.visits[current].edges.binary_search(&edge) {
                    reach.visits[current].edges.insert(at, edge);
                }
            }
        }
        Ok(reach)
    }

    fn arrive(
        &mut self,
        values: &Values,
        marking: &[u32],
        set: Set,
        from: Option<(usize, TransitionId)>,
    ) -> Result<usize, Stop> {
        let (number, is_new) = self.store.insert(marking);
        if is_new {
            let (arrivals, edges) = Default::default();
            self.visits.push(Visit { set: Set::NONE, pending: Set::NONE, expansions: 0, arrivals, edges });
        }
        let (visit, mut set) = (&mut self.visits[number], values.without_dead(set, marking)?);
        if values.minus(set, visit.set)? == Set::NONE {
            return Ok(number);
        }
        if visit.expansions >= self.bounds.patience {
            let wider = values.sets().widen(set, &self.thresholds)?;
            self.is_exact &= values.minus(wider, set)? == Set::NONE;
            set = wider;
        }
        if !visit.is_open() {
            self.pending.push_back(number);
        }
        (visit.set, visit.pending) = (values.or(visit.set, set)?, values.or(visit.pending, set)?);
        visit.arrivals.push(self.arrivals.len());
        self.arrivals.push(Arrival { marking: number, set, from });
        Ok(number)
    }

    /// Whether it has every reachable state.
    pub fn is_complete(&self) -> bool {
        self.pending.is_empty()
    }

    /// The bounds for another round, if it could tell more.
    pub fn wider_bounds(&self) -> Option<Bounds> {
        let Bounds { markings, patience } = self.bounds;
        match self.is_complete() {
            true => (patience < MOST_PATIENCE).then_some(Bounds { markings, patience: GROWTH * patience }),
            // Widening may be what lets the tokens pile up.
            false if !self.is_exact => Some(Bounds { markings: GROWTH * markings, patience: 2 * patience }),
            false => Some(Bounds { markings: GROWTH * markings, patience }),
        }
    }

    pub fn marking(&self, number: usize) -> Vec<u32> {
        let mut marking = vec![0; self.places];
        self.store.load(number, &mut marking);
        marking
    }

    /// A run to some of these values in a marking. `None` if they are not there, or only because of widening.
    pub fn run_to(&self, values: &Values, mut marking: usize, target: Set) -> Result<Option<Found>, Stop> {
        let (mut run, mut wanted, mut before) = (Vec::new(), target, usize::MAX);
        'steps: loop {
            for &time in self.visits[marking].arrivals.iter().take_while(|&&time| time < before) {
                let Arrival { set, from, .. } = self.arrivals[time];
                let met = values.and(set, wanted)?;
                match from {
                    _ if met == Set::NONE => {}
                    Some((previous, id)) => {
                        run.push(id);
                        (marking, wanted, before) = (previous, values.before(values.step(id), met)?, time);
                        continue 'steps;
                    }
                    None => {
                        run.reverse();
                        return Ok(Some(Found { within: vec![(run.len(), target)], run }));
                    }
                }
            }
            return Ok(None);
        }
    }

    /// A run to a marking that is wanted, or that there is none. The outer `None` says that this fixpoint cannot tell.
    pub fn find(
        &self,
        values: &Values,
        is_wanted: impl Fn(&[u32]) -> bool,
    ) -> Result<Option<Option<Found>>, Stop> {
        let mut is_ruled_out = self.is_complete();
        for marking in (0..self.visits.len()).filter(|&number| is_wanted(&self.marking(number))) {
            if let Some(found) = self.run_to(values, marking, Set::ALL)? {
                return Ok(Some(Some(found)));
            }
            is_ruled_out = false;
        }
        Ok(is_ruled_out.then_some(None))
    }

    /// The transitions that surely fire in some run, and whether no other can.
    pub fn firings(&self, values: &Values) -> Result<(Vec<TransitionId>, bool), Stop> {
        let mut is_sure: Vec<_> =
            self.first_firings.iter().map(|&was_exact| was_exact == Some(true)).collect();
        for (marking, visit) in self.visits.iter().enumerate() {
            for &(id, _) in &visit.edges {
                is_sure[id] = is_sure[id]
                    || self.run_to(values, marking, values.before(values.step(id), Set::ALL)?)?.is_some();
            }
        }
        let is_all = self.is_complete()
            && self.first_firings.iter().zip(&is_sure).all(|(first, &is_sure)| is_sure || first.is_none());
        Ok(((0..is_sure.len()).filter(|&id| is_sure[id]).collect(), is_all))
    }
}
