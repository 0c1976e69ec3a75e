//! The reduction rules, each with the reason why it preserves the goals. A *step* is a transition of the net that
//! is being reduced.

use ahash::AHashMap;
use bauml_lang::workflow::PlaceId;

use super::editable::{ALWAYS, EditableNet, PUTS, StepId, TAKES, Worklist};
use crate::net::Budget;
use crate::runtime::cost::{Activity, price};
use crate::runtime::tuning::Threshold;

/// Heavier arcs are not fused, so that sums of weights stay far from overflow.
const HEAVIEST: u32 = 1 << 10;
/// Trying a rule is so quick that the budget is asked only once in this many tries.
const ROUNDS_BETWEEN_CHECKS: usize = 1024;

pub fn apply(editable: &mut EditableNet, budget: &Budget) {
    budget.doing(Activity::Reduction, || apply_until_stable(editable, budget));
}

fn apply_until_stable(editable: &mut EditableNet, budget: &Budget) {
    let (mut step_twins, mut place_twins) = (AHashMap::new(), AHashMap::new());
    // Fusing a choice copies its producers, so it waits until nothing cheaper is left.
    let mut choices = Worklist::default();
    for round in 0usize.. {
        budget.count(price::NET_STATE);
        if round % ROUNDS_BETWEEN_CHECKS == ROUNDS_BETWEEN_CHECKS - 1 && budget.check().is_err() {
            return;
        }
        if let Some(step) = editable.changed_steps.pop() {
            if editable.steps[step].present && !drop_idle_loop(editable, step) {
                merge_twin_steps(editable, step, &mut step_twins);
                editable.steps[step]
                    .sole_input()
                    .into_iter()
                    .for_each(|place| editable.changed_places.push(place));
            }
        } else if let Some(place) = editable.changed_places.pop() {
            let slot = &editable.places[place];
            if !slot.present || slot.pinned {
                continue;
            }
            let is_choice = slot.neighbours[TAKES].len() > 1;
            if drop_inert_place(editable, place) || merge_twin_places(editable, place, &mut place_twins) {
                continue;
            }
            if is_choice { choices.push(place) } else { fuse(editable, place) }
        } else if let Some(place) = choices.pop() {
            fuse(editable, place);
        } else if budget.check().is_err() || !clear_places_filled_once(editable) {
            return;
        }
    }
}

/// Elimination of self-loop transitions. A step that takes one token and puts it back changes nothing, and can fire
/// if its place is ever marked.
fn drop_idle_loop(editable: &mut EditableNet, id: StepId) -> bool {
    let step = &editable.steps[id];
    let Some(place) = step.sole_input().filter(|_| step.arcs[TAKES] == step.arcs[PUTS]) else { return false };
    let origin = step.origin;
    editable.remove_step(id);
    editable.hides_loops = true;
    if editable.places[place].initial > 0 {
        editable.certain.push(origin);
        return true;
    }
    for producer in editable.neighbours(place, PUTS) {
        if !editable.steps[producer].halts {
            editable.lineage.vouch(editable.steps[producer].origin, origin);
        }
    }
    true
}

/// Fusion of parallel transitions. Two steps with the same arcs are enabled together and do the same. The one that
/// stands for the shorter sequence stays.
fn merge_twin_steps(
    editable: &mut EditableNet,
    id: StepId,
    seen: &mut AHashMap<(u64, Option<usize>), StepId>,
) {
    let step = &editable.steps[id];
    let Some(other) = seen.insert((step.hash, step.special), id).filter(|&other| other != id) else { return };
    let twin = &editable.steps[other];
    if !twin.present || twin.special != step.special || twin.arcs != step.arcs {
        return;
    }
    let mut origins = [twin.origin, step.origin];
    origins.sort_by_key(|&origin| editable.lineage.length(origin));
    editable.lineage.vouch(origins[0], origins[1]);
    editable.steps[id].origin = origins[0];
    editable.remove_step(other);
}

/// Nothing depends on a place that is never marked, or that nobody takes from or looks at.
fn drop_inert_place(editable: &mut EditableNet, place: PlaceId) -> bool {
    let slot = &editable.places[place];
    let unused = slot.initial == 0 && slot.neighbours[PUTS].is_empty();
    let unseen = !slot.must_be_safe && editable.observers.regions_of(place).is_empty();
    let inert = slot.neighbours[TAKES].is_empty() && (unused || unseen);
    if inert {
        editable.remove_place(place);
    }
    inert
}

/// Fusion of parallel places. Two places with the same arcs, regions and initial tokens always hold the same
/// number.
fn merge_twin_places(
    editable: &mut EditableNet,
    id: PlaceId,
    seen: &mut AHashMap<(u64, u32), PlaceId>,
) -> bool {
    let slot = &editable.places[id];
    let Some(other) = seen.insert((slot.hash, slot.initial), id).filter(|&other| other != id) else {
        return false;
    };
    let twin = &editable.places[other];
    let same = twin.present
        && (twin.initial, &twin.resets, &twin.neighbours) == (slot.initial, &slot.resets, &slot.neighbours)
        && editable.observers.regions_of(id) == editable.observers.regions_of(other);
    if same {
        editable.places[id].must_be_safe |= editable.places[other].must_be_safe;
        editable.remove_place(other);
        editable.changed_places.push(id);
    }
    same
}

/// Post-agglomeration. If each consumer of a place needs nothing else and is seen by no condition, it may as well
/// fire as soon as the token arrives, so it is fused with each producer. Safety is preserved, since two tokens on
/// the place become two on an output.
fn fuse(editable: &mut EditableNet, place: PlaceId) {
    if !can_fuse(editable, place) {
        return;
    }
    let (consumers, producers) = (editable.neighbours(place, TAKES), editable.neighbours(place, PUTS));
    let marked = editable.places[place].initial > 0;
    editable.remove_place(place);
    if let [consumer] = consumers[..] {
        let second = editable.steps[consumer].origin;
        if marked {
            editable.prefix.push(second);
            for (output, weight) in editable.arcs(consumer, PUTS) {
                editable.places[output].initial = editable.places[output].initial.saturating_add(weight);
            }
        }
        // The smaller step moves into the larger, so that a wide fork is not copied along a chain.
        if let [producer] = producers[..]
            && editable.steps[producer].size() < editable.steps[consumer].size()
        {
            [TAKES, PUTS].into_iter().for_each(|side| editable.copy_arcs(producer, consumer, side));
            editable.steps[consumer].origin = editable.lineage.then(editable.steps[producer].origin, second);
            editable.steps[consumer].special = editable.steps[producer].special;
            return editable.remove_step(producer);
        }
        for producer in producers {
            editable.copy_arcs(consumer, producer, PUTS);
            editable.steps[producer].origin = editable.lineage.then(editable.steps[producer].origin, second);
        }
        return editable.remove_step(consumer);
    }
    for &producer in &producers {
        for &consumer in &consumers {
            let origin =
                editable.lineage.then(editable.steps[producer].origin, editable.steps[consumer].origin);
            let pair = editable.add_step(origin, editable.steps[producer].special, false);
            [TAKES, PUTS].into_iter().for_each(|side| editable.copy_arcs(producer, pair, side));
            editable.copy_arcs(consumer, pair, PUTS);
        }
    }
    producers.into_iter().chain(consumers).for_each(|step| editable.remove_step(step));
}

fn can_fuse(editable: &EditableNet, place: PlaceId) -> bool {
    let slot = &editable.places[place];
    let [consumers, producers] =
        slot.neighbours.each_ref().map(|steps| steps.nodes().map(|id| &editable.steps[id]));
    let (takers, givers) = (slot.neighbours[TAKES].len(), slot.neighbours[PUTS].len());
    let shape_fits = slot.present
        && takers > 0
        && slot.initial <= u32::from(takers == 1)
        && consumers
            .clone()
            .all(|step| step.sole_input().is_some() && !step.halts && step.arcs[PUTS].weight(place) == 0)
        && producers.clone().all(|step| !step.halts && step.arcs[PUTS].weight(place) == 1);
    if !shape_fits {
        return false;
    }
    let [taker_arcs, giver_arcs] =
        [&consumers, &producers].map(|steps| steps.clone().map(|step| step.size()).sum::<usize>());
    let fused_arcs = takers * (giver_arcs - givers) + givers * (taker_arcs - takers);
    if fused_arcs > taker_arcs + giver_arcs + Threshold::FusionGrowth.get() {
        return false;
    }
    let mut outputs = consumers.flat_map(|step| step.arcs[PUTS].iter());
    let must_drain = editable.net.places[place].must_drain;
    let unseen = |consumer: StepId| {
        let upset = editable.observers.upset_by(&[(place, 1)], &[], &editable.arcs(consumer, PUTS));
        upset.iter().all(|&observer| observer != ALWAYS && must_drain)
    };
    outputs
        .clone()
        .all(|(output, weight)| weight <= HEAVIEST && editable.places[output].resets == slot.resets)
        && (!slot.must_be_safe || outputs.any(|(output, _)| editable.places[output].must_be_safe))
        && slot.neighbours[TAKES].nodes().all(unseen)
}

/// A place that gets at most one token in a whole run is safe, and need not be watched. That holds if
/// all its producers compete for the token of another such place. Returns whether any place was cleared.
fn clear_places_filled_once(editable: &mut EditableNet) -> bool {
    let is_source = |place: &PlaceId| {
        let slot = &editable.places[*place];
        slot.present && slot.initial <= 1 && slot.neighbours[PUTS].is_empty()
    };
    let mut pending: Vec<PlaceId> = (0..editable.places.len()).filter(is_source).collect();
    let (mut found, mut followed) = (vec![false; editable.places.len()], vec![false; editable.steps.len()]);
    let mut cleared = false;
    while let Some(place) = pending.pop() {
        if std::mem::take(&mut editable.places[place].must_be_safe) {
            editable.changed_places.push(place);
            cleared = true;
        }
        let consumers = editable.neighbours(place, TAKES);
        if consumers.iter().all(|&step| followed[step]) {
            continue;
        }
        let mut rivals: AHashMap<PlaceId, usize> = AHashMap::new();
        for step in consumers {
            followed[step] = true;
            for (output, _) in editable.steps[step].arcs[PUTS].iter().filter(|&(_, weight)| weight == 1) {
                let (count, slot) = (rivals.entry(output).or_default(), &editable.places[output]);
                *count += 1;
                if *count == slot.neighbours[PUTS].len()
                    && slot.initial == 0
                    && !std::mem::replace(&mut found[output], true)
                {
                    pending.push(output);
                }
            }
        }
    }
    cleared
}
