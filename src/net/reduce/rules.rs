//! The reduction rules, each with the reason why it preserves the goals.

use ahash::AHashMap;
use bauml_lang::workflow::PlaceId;

use super::workbench::{ALWAYS, Agenda, PUTS, StepId, TAKES, Workbench};
use crate::net::Budget;
use crate::runtime::cost::{Activity, price};
use crate::runtime::tuning::Threshold;

/// Heavier arcs are not fused, so that sums of weights stay far from overflow.
const HEAVIEST: u32 = 1 << 10;

pub fn apply(bench: &mut Workbench, budget: &Budget) {
    budget.doing(Activity::Reduction, || apply_until_stable(bench, budget));
}

fn apply_until_stable(bench: &mut Workbench, budget: &Budget) {
    let (mut step_twins, mut place_twins) = (AHashMap::new(), AHashMap::new());
    // Fusing a choice copies its producers, so it waits until nothing cheaper is left.
    let mut choices = Agenda::default();
    for round in 0usize.. {
        budget.count(price::NET_STATE);
        if round % 1024 == 1023 && budget.check().is_err() {
            return;
        }
        if let Some(step) = bench.changed_steps.pop() {
            if bench.steps[step].present && !drop_idle_loop(bench, step) {
                merge_twin_steps(bench, step, &mut step_twins);
                bench.steps[step].sole_input().into_iter().for_each(|place| bench.changed_places.push(place));
            }
        } else if let Some(place) = bench.changed_places.pop() {
            let slot = &bench.places[place];
            if !slot.present || slot.pinned {
                continue;
            }
            let is_choice = slot.neighbours[TAKES].len() > 1;
            if drop_inert_place(bench, place) || merge_twin_places(bench, place, &mut place_twins) {
                continue;
            }
            if is_choice { choices.push(place) } else { fuse(bench, place) }
        } else if let Some(place) = choices.pop() {
            fuse(bench, place);
        } else if budget.check().is_err() || !clear_places_filled_once(bench) {
            return;
        }
    }
}

/// A step that takes one token and puts it back changes nothing, and can fire if its place is ever marked.
fn drop_idle_loop(bench: &mut Workbench, id: StepId) -> bool {
    let step = &bench.steps[id];
    let Some(place) = step.sole_input().filter(|_| step.arcs[TAKES] == step.arcs[PUTS]) else { return false };
    let origin = step.origin;
    bench.remove_step(id);
    bench.hides_loops = true;
    if bench.places[place].initial > 0 {
        bench.certain.push(origin);
        return true;
    }
    for producer in bench.neighbours(place, PUTS) {
        if !bench.steps[producer].halts {
            bench.lineage.vouch(bench.steps[producer].origin, origin);
        }
    }
    true
}

/// Two steps with the same arcs are enabled together and do the same. The shorter one stays.
fn merge_twin_steps(bench: &mut Workbench, id: StepId, seen: &mut AHashMap<(u64, Option<usize>), StepId>) {
    let step = &bench.steps[id];
    let Some(other) = seen.insert((step.hash, step.special), id).filter(|&other| other != id) else { return };
    let twin = &bench.steps[other];
    if !twin.present || twin.special != step.special || twin.arcs != step.arcs {
        return;
    }
    let mut origins = [twin.origin, step.origin];
    origins.sort_by_key(|&origin| bench.lineage.length(origin));
    bench.lineage.vouch(origins[0], origins[1]);
    bench.steps[id].origin = origins[0];
    bench.remove_step(other);
}

/// Nothing depends on a place that is never marked, or that nobody takes from or looks at.
fn drop_inert_place(bench: &mut Workbench, place: PlaceId) -> bool {
    let slot = &bench.places[place];
    let unused = slot.initial == 0 && slot.neighbours[PUTS].is_empty();
    let unseen = !slot.must_be_safe && bench.observers.regions_of(place).is_empty();
    let inert = slot.neighbours[TAKES].is_empty() && (unused || unseen);
    if inert {
        bench.remove_place(place);
    }
    inert
}

/// Two places with the same arcs, regions and start always hold the same number of tokens.
fn merge_twin_places(bench: &mut Workbench, id: PlaceId, seen: &mut AHashMap<(u64, u32), PlaceId>) -> bool {
    let slot = &bench.places[id];
    let Some(other) = seen.insert((slot.hash, slot.initial), id).filter(|&other| other != id) else {
        return false;
    };
    let twin = &bench.places[other];
    let same = twin.present
        && (twin.initial, &twin.resets, &twin.neighbours) == (slot.initial, &slot.resets, &slot.neighbours)
        && bench.observers.regions_of(id) == bench.observers.regions_of(other);
    if same {
        bench.places[id].must_be_safe |= bench.places[other].must_be_safe;
        bench.remove_place(other);
        bench.changed_places.push(id);
    }
    same
}

/// Post-agglomeration. If each consumer of a place needs nothing else and is seen by no condition, it
/// may as well fire as soon as the token arrives. Two tokens on the place become two on an output.
fn fuse(bench: &mut Workbench, place: PlaceId) {
    if !can_fuse(bench, place) {
        return;
    }
    let (consumers, producers) = (bench.neighbours(place, TAKES), bench.neighbours(place, PUTS));
    let marked = bench.places[place].initial > 0;
    bench.remove_place(place);
    if let [consumer] = consumers[..] {
        let second = bench.steps[consumer].origin;
        if marked {
            bench.prefix.push(second);
            for (output, weight) in bench.arcs(consumer, PUTS) {
                bench.places[output].initial = bench.places[output].initial.saturating_add(weight);
            }
        }
        // The smaller step moves into the larger, so that a wide fork is not copied along a chain.
        if let [producer] = producers[..]
            && bench.steps[producer].size() < bench.steps[consumer].size()
        {
            [TAKES, PUTS].into_iter().for_each(|side| bench.copy_arcs(producer, consumer, side));
            bench.steps[consumer].origin = bench.lineage.then(bench.steps[producer].origin, second);
            bench.steps[consumer].special = bench.steps[producer].special;
            return bench.remove_step(producer);
        }
        for producer in producers {
            bench.copy_arcs(consumer, producer, PUTS);
            bench.steps[producer].origin = bench.lineage.then(bench.steps[producer].origin, second);
        }
        return bench.remove_step(consumer);
    }
    for &producer in &producers {
        for &consumer in &consumers {
            let origin = bench.lineage.then(bench.steps[producer].origin, bench.steps[consumer].origin);
            let pair = bench.add_step(origin, bench.steps[producer].special, false);
            [TAKES, PUTS].into_iter().for_each(|side| bench.copy_arcs(producer, pair, side));
            bench.copy_arcs(consumer, pair, PUTS);
        }
    }
    producers.into_iter().chain(consumers).for_each(|step| bench.remove_step(step));
}

fn can_fuse(bench: &Workbench, place: PlaceId) -> bool {
    let slot = &bench.places[place];
    let [consumers, producers] =
        slot.neighbours.each_ref().map(|steps| steps.nodes().map(|id| &bench.steps[id]));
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
    let must_drain = bench.net.places[place].must_drain;
    let unseen = |consumer: StepId| {
        let upset = bench.observers.upset_by(&[(place, 1)], &[], &bench.arcs(consumer, PUTS));
        upset.iter().all(|&observer| observer != ALWAYS && must_drain)
    };
    outputs.clone().all(|(output, weight)| weight <= HEAVIEST && bench.places[output].resets == slot.resets)
        && (!slot.must_be_safe || outputs.any(|(output, _)| bench.places[output].must_be_safe))
        && slot.neighbours[TAKES].nodes().all(unseen)
}

/// A place that gets at most one token in a whole run is safe, and need not be watched. That holds if
/// all its producers compete for the token of another such place. Returns whether any place was cleared.
fn clear_places_filled_once(bench: &mut Workbench) -> bool {
    let is_source = |place: &PlaceId| {
        let slot = &bench.places[*place];
        slot.present && slot.initial <= 1 && slot.neighbours[PUTS].is_empty()
    };
    let mut pending: Vec<PlaceId> = (0..bench.places.len()).filter(is_source).collect();
    let (mut found, mut followed) = (vec![false; bench.places.len()], vec![false; bench.steps.len()]);
    let mut cleared = false;
    while let Some(place) = pending.pop() {
        if std::mem::take(&mut bench.places[place].must_be_safe) {
            bench.changed_places.push(place);
            cleared = true;
        }
        let consumers = bench.neighbours(place, TAKES);
        if consumers.iter().all(|&step| followed[step]) {
            continue;
        }
        let mut rivals: AHashMap<PlaceId, usize> = AHashMap::new();
        for step in consumers {
            followed[step] = true;
            for (output, _) in bench.steps[step].arcs[PUTS].iter().filter(|&(_, weight)| weight == 1) {
                let (count, slot) = (rivals.entry(output).or_default(), &bench.places[output]);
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
