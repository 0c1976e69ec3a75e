//! A plain net that behaves exactly like one with values: its quotient by bisimulation.
//!
//! The values of each marking are split into *blocks*, until all values of a block allow the same steps into the same
//! blocks. No temporal formula can tell two of them apart. The quotient is the net with one more place, whose tokens
//! count the block, and with a copy of each transition for each pair of blocks that it joins.

use std::collections::VecDeque;

use bauml_lang::workflow::{Condition, Net, Place, Transition, TransitionId};

use super::reach::Reach;
use super::{Found, Values, finish};
use crate::net::game::normalise;
use crate::net::{Budget, Stop};
use crate::runtime::cost::price;
use crate::solver::sets::Set;

/// A counter can split a marking's values without end. It may have this many blocks for each unit of patience.
const BLOCKS_PER_PATIENCE: usize = 8;
/// The most transitions of a quotient. Each state looks at all of them.
const MOST_TRANSITIONS: usize = 200_000;

pub struct Quotient {
    pub net: Net,
    /// Whether its first step only picks the values to start with.
    pub picks_start: bool,
    /// For each transition, the one that it copies and the block that it leads to.
    origins: Vec<(Option<TransitionId>, Set)>,
    /// The values at the start, unless a step picks them.
    start: Set,
}

impl Quotient {
    /// `None` if this fixpoint is too small or too coarse.
    pub(super) fn new(values: &Values, reach: &Reach, budget: &Budget) -> Result<Option<Self>, Stop> {
        let left_out = if reach.is_complete() { finish::left_out(values, reach, budget)? } else { None };
        let Some(blocks) =
            left_out.map(|left_out| blocks(values, reach, &left_out, budget)).transpose()?.flatten()
        else {
            return Ok(None);
        };
        let mut net = Net { transitions: Vec::new(), excuses: Vec::new(), ..values.game.net.clone() };
        let counter = net.add_place(Place::flag());
        // A block is a marking and a position among its blocks. Its count is one more than its number here.
        let mut numbers = indexmap::IndexSet::<(usize, usize), ahash::RandomState>::default();
        for (position, &block) in blocks[0].iter().enumerate() {
            if values.and(block, values.initial()?)? != Set::NONE {
                numbers.insert((0, position));
            }
        }
        let picks_start = numbers.len() != 1;
        net.places[counter].initial = u32::from(!picks_start);
        let start = numbers.first().filter(|_| !picks_start).map_or(Set::ALL, |first| blocks[0][first.1]);
        let mut quotient = Self { net, picks_start, origins: Vec::new(), start };
        let mut add = |step: &Transition, origin, [from, to]: [usize; 2]| {
            let mut copy = Transition { updates: Vec::new(), ..step.clone() }
                .when(!Condition::AtLeast(counter, from as u32 + 1));
            copy.consume.push((counter, from as u32));
            copy.produce.push((counter, to as u32));
            normalise(&mut copy);
            quotient.origins.push(origin);
            if quotient.net.add_transition(copy) < MOST_TRANSITIONS { Ok(()) } else { Err(Stop::Memory) }
        };
        for (number, &(_, position)) in numbers.iter().enumerate().filter(|_| picks_start) {
            add(&Transition::default(), (None, blocks[0][position]), [0, number + 1])?;
        }
        let mut next = 0;
        while let Some(&(marking, position)) = numbers.get_index(next) {
            next += 1;
            for &(id, to) in &reach.visits[marking].edges {
                for (target, &block) in blocks[to].iter().enumerate() {
                    budget.count(price::NET_STATE);
                    if values.and(blocks[marking][position], values.before(values.step(id), block)?)?
                        != Set::NONE
                    {
                        add(
                            values.step(id),
                            (Some(id), block),
                            [next, numbers.insert_full((to, target)).0 + 1],
                        )?;
                    }
                }
            }
        }
        Ok(Some(quotient))
    }

    /// The run of the original net that a run of the quotient stands for, and the position in it of `loop_from`.
    pub fn lift(&self, run: &[TransitionId], loop_from: Option<usize>) -> (Found, Option<usize>) {
        let mut found = Found { run: Vec::new(), within: vec![(0, self.start)] };
        for &(origin, block) in run.iter().map(|&id| &self.origins[id]) {
            found.run.extend(origin);
            found.within.push((found.run.len(), block));
        }
        (found, loop_from.map(|start| start.saturating_sub(usize::from(self.picks_start))))
    }
}

/// The blocks of each marking, by partition refinement. `None` if they are too many.
fn blocks(
    values: &Values,
    reach: &Reach,
    left_out: &[Set],
    budget: &Budget,
) -> Result<Option<Vec<Vec<Set>>>, Stop> {
    let (mut blocks, mut entering) = (Vec::new(), vec![Vec::new(); reach.visits.len()]);
    let mut splitters = VecDeque::new();
    for (marking, (visit, &left_out)) in reach.visits.iter().zip(left_out).enumerate() {
        let all = Some(values.minus(visit.set, left_out)?).filter(|&all| all != Set::NONE);
        blocks.push(Vec::from_iter(all));
        all.into_iter().for_each(|all| splitters.push_front((marking, all)));
        visit.edges.iter().for_each(|&(id, to)| entering[to].push((marking, id)));
    }
    while let Some((to, splitter)) = splitters.pop_front() {
        // A block that has been split since is there again, as its parts.
        if !blocks[to].contains(&splitter) {
            continue;
        }
        for &(from, id) in &entering[to] {
            let before = values.before(values.step(id), splitter)?;
            budget.count(price::NET_STATE * blocks[from].len() as u64);
            budget.check()?;
            for position in 0..blocks[from].len() {
                let parts = [
                    values.and(blocks[from][position], before)?,
                    values.minus(blocks[from][position], before)?,
                ];
                if !parts.contains(&Set::NONE) {
                    blocks[from][position] = parts[0];
                    blocks[from].push(parts[1]);
                    splitters.extend(parts.map(|part| (from, part)));
                }
            }
            if blocks[from].len() > BLOCKS_PER_PATIENCE * reach.bounds.patience {
                return Ok(None);
            }
        }
    }
    Ok(Some(blocks))
}
