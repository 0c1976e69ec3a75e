//! The ways in which a node can take tokens, and those in which it can give them.

use std::collections::BTreeSet;

use bauml_lang::workflow::{Condition, EdgeId, ElementId, NodeId, NodeKind, PinSet, PlaceId, Transition};

use super::Builder;
use super::body::{FEW, Site};
use crate::net::Stop;

/// One way for a node to take tokens, or to give them: half a transition.
#[derive(Clone, Default)]
pub struct Half {
    pub transition: Transition,
    /// The position of its pinset.
    pub set: usize,
    /// For a way to give, the input sets that it can follow. With none, any.
    pub follows: Vec<usize>,
    /// The interruptible regions that it empties.
    pub interrupts: Vec<usize>,
}

impl Half {
    pub fn can_follow(&self, intake: &Half) -> bool {
        self.follows.is_empty() || self.follows.contains(&intake.set)
    }
}

impl Site<'_> {
    /// The ways to mark these edges.
    pub(super) fn giving(
        &self,
        builder: &mut Builder,
        edges: &[EdgeId],
        choice: Option<ElementId>,
    ) -> Result<Vec<Half>, Stop> {
        let wiring = &self.wiring;
        let choice = choice.map(|element| self.frame.offset + element);
        let updates = edges.iter().flat_map(|&edge| self.frame.updates(&wiring.activity.edges[edge].updates));
        let mut steps = vec![Transition { choice, ..Transition::default() }.updating(updates)];
        for &edge in edges {
            let Some(place) = wiring.landing[edge] else { continue };
            // A node that holds tokens has already received as many as its pin gives, and passes them on one
            // by one.
            let is_held = wiring.held[wiring.activity.edges[edge].from].is_some();
            steps =
                builder.giving_each(steps, place, if is_held { 1..=1 } else { wiring.counts.given(edge) })?;
        }
        let interrupts: Vec<_> =
            edges.iter().filter_map(|&edge| wiring.activity.edges[edge].interrupts).collect();
        let half = |transition| Half { transition, interrupts: interrupts.clone(), ..Half::default() };
        Ok(steps.into_iter().map(half).collect())
    }

    pub(super) fn outputs(&self, builder: &mut Builder, id: NodeId) -> Result<Vec<Half>, Stop> {
        let (activity, rule) = (self.wiring.activity, self.wiring.rules[id]);
        let sets = rule.output_sets(&activity.nodes[id], &self.wiring.outgoing[id]);
        let mut outputs = Vec::new();
        for (position, set) in sets.iter().enumerate() {
            let first_edge = || set.edges.first().map(|&edge| activity.edges[edge].element);
            let choice = set.element.or_else(first_edge).filter(|_| sets.len() > 1);
            for skipped in builder.subsets(&set.optional, set.edges.len())? {
                let edges: Vec<_> =
                    set.edges.iter().copied().filter(|edge| !skipped.contains(edge)).collect();
                let mut ways = self.giving(builder, &edges, choice)?;
                let unmet: Vec<_> = skipped
                    .iter()
                    .flat_map(|&edge| self.frame.updates(&activity.edges[edge].unmet))
                    .collect();
                ways.iter_mut().for_each(|way| way.transition.updates.extend(unmet.iter().cloned()));
                let ways = ways.into_iter();
                outputs.extend(ways.map(|way| Half { set: position, follows: set.follows.clone(), ..way }));
            }
        }
        Ok(outputs)
    }

    /// `seed` holds the token that the node gets when the activity starts, if it gets one.
    pub(super) fn intakes(
        &mut self,
        builder: &mut Builder,
        id: NodeId,
        seed: Option<PlaceId>,
    ) -> Result<Vec<Half>, Stop> {
        let node = &self.wiring.activity.nodes[id];
        let mut base = Transition::executing(self.frame.offset + node.element).consumes(seed);
        base.accesses = node.accesses.iter().map(|access| access.renumbered(&self.frame.variables)).collect();
        base.updates = [&node.precondition, &node.updates].map(|list| self.frame.updates(list)).concat();
        base.decides =
            matches!(node.kind, NodeKind::Decision | NodeKind::InclusiveDecision | NodeKind::Merge);
        let sets = self.wiring.rules[id].input_sets(node, &self.wiring.incoming[id]);
        let mut intakes = Vec::new();
        for (position, set) in sets.iter().enumerate().filter(|(_, set)| node.starts || !set.edges.is_empty())
        {
            let choice = set.element.filter(|_| sets.len() > 1).map(|element| self.frame.offset + element);
            let steps = self.taking(builder, id, set, Transition { choice, ..base.clone() })?;
            intakes.extend(steps.into_iter().map(|transition| Half {
                transition,
                set: position,
                ..Half::default()
            }));
        }
        prefer_larger_sets(builder, &node.input_sets, &mut intakes)?;
        Ok(intakes)
    }

    /// `base` with each way to take the tokens of one pinset.
    fn taking(
        &mut self,
        builder: &mut Builder,
        id: NodeId,
        set: &PinSet,
        mut base: Transition,
    ) -> Result<Vec<Transition>, Stop> {
        let (mut needed, mut counted) = (Vec::new(), Vec::new());
        for &edge in &set.edges {
            let pin = self.wiring.counts.taken(edge);
            if pin.is_none() && !set.optional.contains(&edge) {
                needed.push(edge);
                continue;
            }
            let places = self.wiring.offers(builder, edge)?.into_iter().flat_map(|offer| offer.places);
            match pin {
                Some(pin) => counted.extend(places.map(|place| (place, pin))),
                None => base.reset.extend(places),
            }
        }
        let mut steps = Vec::new();
        for offer in self.wiring.together(builder, id, &needed)? {
            builder.grow(base.reset.len())?;
            steps.push(base.clone().consumes(offer.places));
        }
        for (place, pin) in counted {
            steps = builder.taking_each(steps, place, pin)?;
        }
        let is_store = |place: &PlaceId| self.stores.contains(place);
        for step in &mut steps {
            if step.consume.is_empty() {
                // Optional pins alone do not start a node while they are empty.
                step.guard = std::mem::take(&mut step.guard).and(!Condition::Empty(step.reset.clone()));
            } else if !step.consume.iter().all(|arc| is_store(&arc.0)) {
                // The node needs other tokens too, which limit how often it fires. So it only reads the data
                // store, and leaves its token there.
                step.produce.extend(step.consume.iter().filter(|arc| is_store(&arc.0)));
                step.reset.retain(|place| !is_store(place));
            }
        }
        Ok(steps)
    }
}

/// Of two enabled pinsets where one contains the other, the larger fires.
fn prefer_larger_sets(builder: &mut Builder, sets: &[PinSet], intakes: &mut [Half]) -> Result<(), Stop> {
    if sets.len() < 2 {
        return Ok(());
    }
    builder.grow(intakes.len().saturating_mul(intakes.len()) / FEW)?;
    let edges: Vec<BTreeSet<EdgeId>> = sets.iter().map(|set| set.edges.iter().copied().collect()).collect();
    let enabling: Vec<_> = intakes.iter().map(|intake| (intake.set, intake.transition.enabling())).collect();
    for intake in intakes {
        let smaller = &edges[intake.set];
        for (set, larger) in enabling
            .iter()
            .filter(|(set, _)| edges[*set].len() > smaller.len() && edges[*set].is_superset(smaller))
        {
            builder.grow(edges[*set].len())?;
            intake.transition.guard = std::mem::take(&mut intake.transition.guard).and(!larger.clone());
        }
    }
    Ok(())
}
