//! Proves that a net with infinitely many markings can always end, by counter abstraction and a ranking function.
//!
//! Tokens are counted only up to a ceiling, which stands for that many or more. Finitely many such abstract
//! markings cover all reachable ones. Markings are ranked lexicographically, with the places in the order of the
//! flow. Suppose that from each abstract marking, whatever lies above the ceiling, some run leads to a proper end
//! or to a lower rank. The order is well-founded, so a proper end always stays reachable.

use bauml_lang::workflow::{Condition, PlaceId, TransitionId};

use super::cover::may_be;
use crate::net::game::{Answer, COUNTLESS, Game};
use crate::net::store::Store;
use crate::net::{Budget, Stop};
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;

/// Looking a marking up takes about as long as copying this many token counts.
const WORK_PER_LOOK_UP: usize = 50;

/// Never finds a run: it proves that no marking is stuck, or gives up.
pub fn descend(game: &Game, budget: &Budget) -> Answer {
    let net = game.net;
    let guards = net.transitions.iter().map(|step| highest_count(&step.guard));
    let weights = net.transitions.iter().flat_map(|step| &step.consume).map(|arc| arc.1);
    let lowest = guards.chain(weights).fold(highest_count(&net.proper_end).max(2), u32::max);
    let mut order: Vec<PlaceId> = (0..net.places.len()).collect();
    let mut rank: Vec<_> =
        net.places.iter().map(|place| if place.initial > 0 { 0 } else { usize::MAX }).collect();
    for (position, id) in (1..).zip(game.flow_order()) {
        net.transitions[id].produce.iter().for_each(|&(place, _)| rank[place] = rank[place].min(position));
    }
    order.sort_by_key(|&place| rank[place]);
    for ceiling in [lowest, lowest.saturating_mul(2)] {
        if (Descent { game, budget, ceiling, order: &order, effort: 0 }).holds()? {
            return Ok(None);
        }
    }
    Err(Stop::Quota)
}

/// The most tokens that a condition tells apart from fewer.
fn highest_count(condition: &Condition) -> u32 {
    match condition {
        Condition::AtLeast(_, tokens) => *tokens,
        Condition::Empty(_) | Condition::Drained => 1,
        Condition::Not(inner) => highest_count(inner),
        Condition::All(parts) | Condition::Any(parts) => parts.iter().map(highest_count).max().unwrap_or(0),
    }
}

struct Descent<'a> {
    game: &'a Game<'a>,
    budget: &'a Budget,
    /// No arc or condition tells this many tokens from more.
    ceiling: u32,
    order: &'a [PlaceId],
    effort: usize,
}

impl Descent<'_> {
    fn visit(&mut self, store: &mut Store, marking: &[u32]) -> Result<bool, Stop> {
        self.effort += marking.len() + WORK_PER_LOOK_UP;
        self.budget.count(price::NET_STATE + price::NET_NODE * marking.len() as u64);
        self.budget.check_holding(store.bytes())?;
        if self.effort > Threshold::DescentWork.get() {
            Err(Stop::Quota)
        } else {
            Ok(store.insert(marking).1)
        }
    }

    /// Whether every reachable abstract marking descends.
    fn holds(&mut self) -> Result<bool, Stop> {
        let (mut store, mut next) = (Store::default(), 0);
        let mut marking: Vec<_> =
            self.game.net.places.iter().map(|place| place.initial.min(self.ceiling)).collect();
        store.insert(&marking);
        while next < store.len() {
            store.load(next, &mut marking);
            next += 1;
            if !self.descends_from(&marking)? {
                return Ok(false);
            }
            for id in self.game.enabled(&marking) {
                self.add_successors(id, &marking, &mut store)?;
            }
        }
        Ok(true)
    }

    /// Adds each abstract marking that the firing can lead to. An input at the ceiling may really hold more, so
    /// each count up to the ceiling plus the arc's weight is tried.
    fn add_successors(&mut self, id: TransitionId, marking: &[u32], store: &mut Store) -> Result<(), Stop> {
        let ceiling = self.ceiling;
        let full: Vec<_> =
            self.game.net.transitions[id].consume.iter().filter(|arc| marking[arc.0] == ceiling).collect();
        let mut before = marking.to_vec();
        loop {
            let mut after = before.clone();
            self.game.fire(id, &mut after)?;
            after.iter_mut().for_each(|tokens| *tokens = ceiling.min(*tokens));
            self.visit(store, &after)?;
            let Some(digit) = full.iter().position(|arc| before[arc.0] < ceiling.saturating_add(arc.1))
            else {
                return Ok(());
            };
            before[full[digit].0] += 1;
            full[..digit].iter().for_each(|arc| before[arc.0] = ceiling);
        }
    }

    /// Whether one run ends properly or descends from `start`, and from every marking that it stands for.
    fn descends_from(&mut self, start: &[u32]) -> Result<bool, Stop> {
        let (game, ceiling) = (self.game, self.ceiling);
        let (mut store, mut next, mut marking) = (Store::default(), 0, start.to_vec());
        store.insert(start);
        while next < store.len() {
            store.load(next, &mut marking);
            next += 1;
            // Where a place has come down from the ceiling, its count is only a lower bound.
            let blur =
                |(&now, &then): (&u32, &u32)| if then == ceiling && now < ceiling { COUNTLESS } else { now };
            let blurred: Vec<_> = marking.iter().zip(start).map(blur).collect();
            let is_sure = |condition: &Condition| !may_be(game, condition, false, &blurred);
            if is_sure(&game.net.proper_end) {
                return Ok(true);
            }
            for id in game.enabled(&marking).filter(|&id| is_sure(&game.net.transitions[id].guard)) {
                let mut after = marking.clone();
                game.fire(id, &mut after)?;
                if self
                    .order
                    .iter()
                    .map(|&place| after[place])
                    .lt(self.order.iter().map(|&place| start[place]))
                {
                    return Ok(true);
                }
                self.visit(&mut store, &after)?;
            }
        }
        Ok(false)
    }
}
