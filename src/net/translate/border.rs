//! How an activity starts from its input parameters, and on which set of output parameters it ends.

use bauml_lang::workflow::{Arc, Condition, NodeId, NodeKind, Place, PlaceId, Transition, TransitionId};

use super::Builder;
use super::body::Site;
use crate::net::Stop;

#[derive(Default)]
pub struct Border {
    /// For each input set, the alternative markings with which the activity starts.
    pub starts: Vec<Vec<Vec<Arc>>>,
    /// For each output set, the condition that it is filled, and that it contains every other set that is
    /// filled.
    filled: Vec<Condition>,
    /// For each output set, whether the activity may end on it: it is filled, it is related to the
    /// input set that started the activity, and no stop node has named another.
    pub exits: Vec<Condition>,
    /// The places that these conditions look at.
    pub results: Vec<PlaceId>,
}

impl Border {
    /// The conditions under which an activity has ended on no proper output set, each with the words for the
    /// report.
    pub fn misdeliveries(&self) -> Vec<(Condition, &'static str)> {
        let is_filled = || Condition::Any(self.filled.clone());
        let mut ways = vec![(!is_filled(), "ends with no output pinset filled, or with several")];
        if self.exits != self.filled {
            ways.push((
                is_filled().and(!Condition::Any(self.exits.clone())),
                "ends on an output pinset that is not the one for its input pinset or its stop node",
            ));
        }
        ways
    }
}

impl Site<'_> {
    /// `stops` has the steps of the stop nodes that name an output set, each with that set.
    pub(super) fn border(
        &self,
        builder: &mut Builder,
        stops: &[(TransitionId, usize)],
    ) -> Result<Border, Stop> {
        let activity = self.wiring.activity;
        let is_output = |&id: &NodeId| matches!(activity.nodes[id].kind, NodeKind::Output { .. });
        let results =
            (0..activity.nodes.len()).filter(is_output).filter_map(|id| self.wiring.held[id]).collect();
        let filled = self.filled(builder)?;
        let mut border = Border { starts: self.starts(builder)?, exits: filled.clone(), filled, results };
        let mut flags =
            |count: usize| -> Vec<PlaceId> { (0..count).map(|_| builder.place(Place::flag())).collect() };
        let mut require = |set: usize, condition| {
            border.exits[set] = std::mem::take(&mut border.exits[set]).and(condition);
        };

        let is_partial = |related: &Vec<usize>| (1..activity.input_sets.len()).contains(&related.len());
        let entered =
            flags(if activity.related.iter().any(is_partial) { activity.input_sets.len() } else { 0 });
        for (set, related) in activity.related.iter().enumerate().filter(|(_, related)| is_partial(related)) {
            require(set, !Condition::Empty(related.iter().map(|&input| entered[input]).collect()));
        }
        let has_choice = activity.output_sets.len() > 1 && !stops.is_empty();
        let named = flags(if has_choice { activity.output_sets.len() } else { 0 });
        for (set, flag) in named.iter().enumerate() {
            require(set, Condition::Empty(named.iter().copied().filter(|other| other != flag).collect()));
        }

        for (markings, &flag) in border.starts.iter_mut().zip(&entered) {
            markings.iter_mut().for_each(|marking| marking.push((flag, 1)));
        }
        for &(stop, set) in stops.iter().filter(|_| has_choice) {
            builder.amend(stop, |step| step.produces([named[set]]));
        }
        border.results.extend(entered.into_iter().chain(named));
        Ok(border)
    }

    fn starts(&self, builder: &mut Builder) -> Result<Vec<Vec<Vec<Arc>>>, Stop> {
        let wiring = &self.wiring;
        let nodes = &wiring.activity.nodes;
        let is_input = |&id: &NodeId| matches!(nodes[id].kind, NodeKind::Input { .. });
        let everything = [(0..nodes.len()).filter(is_input).collect()];
        let sets =
            if wiring.activity.input_sets.is_empty() { &everything[..] } else { &wiring.activity.input_sets };
        let alternatives = |set: &Vec<NodeId>| {
            let is_optional = |&id: &NodeId| matches!(nodes[id].kind, NodeKind::Input { optional: true });
            let optional: Vec<_> = set.iter().copied().filter(is_optional).collect();
            let mut markings = Vec::new();
            for skipped in builder.subsets(&optional, set.len() + self.seeds.len())? {
                let mut steps = vec![Transition::default().produces(self.seeds.iter().copied())];
                for &id in set.iter().filter(|id| !skipped.contains(id)) {
                    let Some(place) = wiring.held[id] else { continue };
                    let counts = wiring.outgoing[id].first().map_or(1..=1, |&edge| wiring.counts.given(edge));
                    steps = builder.giving_each(steps, place, counts)?;
                }
                markings.extend(steps.into_iter().map(|step| step.produce));
            }
            Ok(markings)
        };
        sets.iter().map(alternatives).collect()
    }

    fn filled(&self, builder: &mut Builder) -> Result<Vec<Condition>, Stop> {
        let wiring = &self.wiring;
        let has_enough = |&id: &NodeId| {
            let pin = wiring.incoming[id].first().and_then(|&edge| wiring.counts.taken(edge));
            Some(Condition::AtLeast(wiring.held[id]?, pin.map_or(1, |pin| pin.least)))
        };
        let filled = |set: &Vec<NodeId>| {
            let is_needed =
                |&id: &NodeId| !matches!(wiring.activity.nodes[id].kind, NodeKind::Output { optional: true });
            let needed: Vec<_> = set.iter().copied().filter(is_needed).collect();
            let all = Condition::All(needed.iter().filter_map(has_enough).collect());
            // A set that has only optional pins always counts as filled. But it conflicts with another set
            // only if it holds a token.
            let has_any = || !Condition::Empty(set.iter().filter_map(|&id| wiring.held[id]).collect());
            let rival = if needed.is_empty() { has_any() } else { all.clone() };
            (all, rival)
        };
        let sets = &wiring.activity.output_sets;
        builder.grow(sets.len().saturating_mul(sets.len() + sets.iter().map(Vec::len).sum::<usize>()))?;
        let exit = |set: &Vec<NodeId>| {
            let rivals = sets.iter().filter(|other| other.iter().any(|pin| !set.contains(pin)));
            rivals.fold(filled(set).0, |exit, rival| exit.and(!filled(rival).1))
        };
        Ok(sets.iter().map(exit).collect())
    }
}
