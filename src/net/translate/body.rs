//! The places and transitions of one activity. How it starts and ends is left to whoever runs it.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::workflow::{
    Activity, Condition, EdgeId, ElementId, NodeId, NodeKind, PinSet, Place, PlaceId, Transition,
    TransitionId,
};

use super::offers::Wiring;
use super::rules::{Edges, Motion};
use super::{Builder, Detail, Frame};
use crate::net::Stop;

/// Above this many, the alternatives of a node are not multiplied out.
const FEW: usize = 64;

#[derive(Default)]
pub struct Body {
    /// For each input set, the alternative sets of places that start marked.
    pub starts: Vec<Vec<Vec<PlaceId>>>,
    /// The steps of its stop nodes, and those of its end nodes.
    pub stops: Vec<TransitionId>,
    pub ends: Vec<TransitionId>,
    /// The steps that discard all its other tokens.
    pub aborts: Vec<TransitionId>,
    /// For each output set, whether it is filled and holds every other that is.
    pub exits: Vec<Condition>,
    /// The places of its output parameters.
    pub results: Vec<PlaceId>,
    /// Whether tokens that may be left over can still move, if that can ever be so.
    pub busy: Option<Condition>,
}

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

/// An activity while it is being translated.
pub struct Site<'a> {
    wiring: Wiring<'a>,
    frame: &'a Frame<'a>,
    /// The places that start marked whatever the input set.
    seeds: Vec<PlaceId>,
    regions: BTreeMap<usize, Vec<PlaceId>>,
    interruptions: Vec<(TransitionId, usize)>,
}

impl Site<'_> {
    /// Adds the transition that takes one half's tokens and gives the other's.
    pub fn fire(
        &mut self,
        builder: &mut Builder,
        intake: &Transition,
        output: &Half,
    ) -> Result<TransitionId, Stop> {
        let mut transition = intake.clone();
        transition.produce.extend(&output.transition.produce);
        transition.choice = output.transition.choice.or(transition.choice);
        let id = builder.add(transition)?;
        self.interruptions.extend(output.interrupts.iter().map(|&region| (id, region)));
        Ok(id)
    }

    fn giving(&self, edges: &[EdgeId], choice: Option<ElementId>) -> Half {
        let places = edges.iter().filter_map(|&edge| self.wiring.landing[edge]);
        let interrupts =
            edges.iter().filter_map(|&edge| self.wiring.activity.edges[edge].interrupts).collect();
        let choice = choice.map(|element| self.frame.offset + element);
        Half {
            transition: Transition { choice, ..Transition::default() }.produces(places),
            interrupts,
            ..Half::default()
        }
    }

    fn outputs(&self, builder: &mut Builder, id: NodeId) -> Result<Vec<Half>, Stop> {
        let (activity, rule) = (self.wiring.activity, self.wiring.rules[id]);
        let sets = rule.output_sets(&activity.nodes[id], &self.wiring.outgoing[id]);
        let mut outputs = Vec::new();
        for (position, set) in sets.iter().enumerate() {
            let first_edge = || set.edges.first().map(|&edge| activity.edges[edge].element);
            let choice = set.element.or_else(first_edge).filter(|_| sets.len() > 1);
            for skipped in builder.subsets(&set.optional, set.edges.len())? {
                let edges: Vec<_> =
                    set.edges.iter().copied().filter(|edge| !skipped.contains(edge)).collect();
                outputs.push(Half {
                    set: position,
                    follows: set.follows.clone(),
                    ..self.giving(&edges, choice)
                });
            }
        }
        Ok(outputs)
    }

    fn intakes(&mut self, builder: &mut Builder, id: NodeId) -> Result<Vec<Half>, Stop> {
        let node = &self.wiring.activity.nodes[id];
        let element = self.frame.offset + node.element;
        let own_token = node.starts.then(|| builder.place(Place::control(element)));
        self.seeds.extend(own_token);
        let mut base = Transition::executing(element).consumes(own_token);
        base.accesses = node.accesses.iter().map(|access| access.renumbered(&self.frame.variables)).collect();
        base.decides =
            matches!(node.kind, NodeKind::Decision | NodeKind::InclusiveDecision | NodeKind::Merge);
        let sets = self.wiring.rules[id].input_sets(node, &self.wiring.incoming[id]);
        let mut intakes = Vec::new();
        for (position, set) in sets.iter().enumerate().filter(|(_, set)| node.starts || !set.edges.is_empty())
        {
            let needed: Vec<_> =
                set.edges.iter().copied().filter(|edge| !set.optional.contains(edge)).collect();
            let mut common = base.clone();
            common.choice = set.element.filter(|_| sets.len() > 1).map(|element| self.frame.offset + element);
            for &edge in &set.optional {
                common
                    .reset
                    .extend(self.wiring.offers(builder, edge)?.into_iter().flat_map(|offer| offer.places));
            }
            if needed.is_empty() && !node.starts {
                common.guard = !Condition::Empty(common.reset.clone());
            }
            for offer in self.wiring.together(builder, id, &needed)? {
                builder.grow(common.reset.len())?;
                intakes.push(Half {
                    transition: common.clone().consumes(offer.places),
                    set: position,
                    ..Half::default()
                });
            }
        }
        prefer_larger_sets(builder, &node.input_sets, &mut intakes)?;
        Ok(intakes)
    }

    fn step(&mut self, builder: &mut Builder, id: NodeId, body: &mut Body) -> Result<(), Stop> {
        let node = &self.wiring.activity.nodes[id];
        let (first_place, first) = (builder.subject.net.places.len(), builder.subject.net.transitions.len());
        let (intakes, outputs) = (self.intakes(builder, id)?, self.outputs(builder, id)?);
        if node.may_wait {
            let waiting = intakes.iter().flat_map(|intake| &intake.transition.consume);
            waiting.for_each(|&(place, _)| builder.subject.net.places[place].must_drain = false);
        }
        if let Some(callee) = builder.callee(node, self.frame)? {
            builder.call(self, self.frame.offset + node.element, &callee, &intakes, &outputs)?;
        } else if self.wiring.rules[id].gives == Edges::Some {
            self.choose_some(builder, &intakes, &outputs)?;
        } else {
            self.choose_one(builder, &intakes, &outputs)?;
        }
        let added = first..builder.subject.net.transitions.len();
        let own = added.filter(|&step| {
            builder.subject.net.transitions[step].element == Some(self.frame.offset + node.element)
        });
        let own: Vec<_> = own.collect();
        match node.kind {
            NodeKind::Stop => body.stops.extend(own),
            NodeKind::End => body.ends.extend(own),
            _ if node.aborts => body.aborts.extend(own),
            _ if node.may_wait => builder.patient.extend(own),
            _ => {}
        }
        if let Some(region) = node.region {
            self.regions.entry(region).or_default().extend(builder.places_from(first_place));
        }
        Ok(())
    }

    fn choose_one(&mut self, builder: &mut Builder, intakes: &[Half], outputs: &[Half]) -> Result<(), Stop> {
        let many = intakes.len().min(outputs.len()) > 2 && intakes.len() * outputs.len() > FEW;
        let is_router =
            intakes.iter().all(|intake| intake.transition.decides && intake.transition.accesses.is_empty());
        if let Some(element) = intakes.first().and_then(|intake| intake.transition.element)
            && many
            && is_router
            && builder.detail == Detail::Soundness
        {
            let inside = builder.place(Place { must_be_safe: false, ..Place::control(element) });
            for intake in intakes {
                builder.add(intake.transition.clone().produces([inside]))?;
            }
            let leaving = Transition::of(element).consumes([inside]);
            return outputs.iter().try_for_each(|output| self.fire(builder, &leaving, output).map(drop));
        }
        for intake in intakes {
            for output in outputs.iter().filter(|output| output.can_follow(intake)) {
                self.fire(builder, &intake.transition, output)?;
            }
        }
        Ok(())
    }

    /// An inclusive decision. With many branches it marks them in order, each step naming the next.
    fn choose_some(
        &mut self,
        builder: &mut Builder,
        intakes: &[Half],
        branches: &[Half],
    ) -> Result<(), Stop> {
        let element = intakes.first().and_then(|intake| intake.transition.element);
        let Some(element) =
            element.filter(|_| branches.len() > FEW.ilog2() as usize && builder.detail == Detail::Soundness)
        else {
            let all: Vec<&Half> = branches.iter().collect();
            let merged = |chosen: Vec<&Half>| {
                let places = chosen.iter().flat_map(|branch| &branch.transition.produce).map(|arc| arc.0);
                Half { transition: Transition::default().produces(places), ..Half::default() }
            };
            let outputs: Vec<_> = builder
                .subsets(&all, branches.iter().map(|branch| branch.transition.produce.len()).sum())?
                .into_iter()
                .skip(1)
                .map(merged)
                .collect();
            return self.choose_one(builder, intakes, &outputs);
        };
        // A token on `from[i]` will mark some branch from `i` on.
        let pending = Place { must_be_safe: false, ..Place::control(element) };
        let from: Vec<_> = branches.iter().map(|_| builder.place(pending.clone())).collect();
        for intake in intakes {
            builder.add(intake.transition.clone().produces([from[0]]))?;
        }
        for (position, branch) in branches.iter().enumerate() {
            let last = Transition::of(element).consumes([from[position]]);
            self.fire(builder, &last, branch)?;
            if let Some(&next) = from.get(position + 1) {
                self.fire(builder, &last.produces([next]), branch)?;
                builder.add(Transition::default().consumes([from[position]]).produces([next]))?;
            }
        }
        Ok(())
    }

    /// Moves a token along an edge where no node does: into a holder, or out of one past a guard.
    fn carry(&mut self, builder: &mut Builder, id: EdgeId) -> Result<(), Stop> {
        let edge = &self.wiring.activity.edges[id];
        let (mover, sources) = match (self.wiring.passes_offers(id), self.wiring.held[edge.from]) {
            (true, _) if self.wiring.held[edge.to].is_some() => {
                (edge.to, self.wiring.offers(builder, id)?.into_iter().map(|offer| offer.places).collect())
            }
            (false, Some(place)) => (edge.from, vec![vec![place]]),
            _ => return Ok(()),
        };
        let step = Transition::of(self.frame.offset + self.wiring.activity.nodes[mover].element);
        let output = self.giving(&[id], None);
        sources
            .into_iter()
            .try_for_each(|places| self.fire(builder, &step.clone().consumes(places), &output).map(drop))
    }

    fn starts(&self, builder: &mut Builder) -> Result<Vec<Vec<Vec<PlaceId>>>, Stop> {
        let Wiring { activity, held, .. } = &self.wiring;
        let is_input = |&id: &NodeId| matches!(activity.nodes[id].kind, NodeKind::Input { .. });
        let everything = [(0..activity.nodes.len()).filter(is_input).collect()];
        let sets = if activity.input_sets.is_empty() { &everything[..] } else { &activity.input_sets };
        let alternatives = |set: &Vec<NodeId>| {
            let is_optional =
                |&id: &NodeId| matches!(activity.nodes[id].kind, NodeKind::Input { optional: true });
            let marked = |skipped: Vec<NodeId>| {
                let given = set.iter().filter(|id| !skipped.contains(id)).filter_map(|&id| held[id]);
                given.chain(self.seeds.iter().copied()).collect()
            };
            let optional: Vec<_> = set.iter().copied().filter(is_optional).collect();
            Ok(builder.subsets(&optional, set.len() + self.seeds.len())?.into_iter().map(marked).collect())
        };
        sets.iter().map(alternatives).collect()
    }

    fn exits(&self, builder: &mut Builder) -> Result<Vec<Condition>, Stop> {
        let Wiring { activity, held, .. } = &self.wiring;
        let filled = |set: &Vec<NodeId>| {
            let places = |nodes: &[NodeId]| nodes.iter().filter_map(|&id| held[id]).collect::<Vec<_>>();
            let is_needed =
                |&id: &NodeId| !matches!(activity.nodes[id].kind, NodeKind::Output { optional: true });
            let needed: Vec<_> = set.iter().copied().filter(is_needed).collect();
            let all = Condition::All(places(&needed).into_iter().map(Condition::marked).collect());
            // A set of optional pins alone can be the result, but is no rival to another while it is empty.
            let rival = if needed.is_empty() { !Condition::Empty(places(set)) } else { all.clone() };
            (all, rival)
        };
        let sets = &activity.output_sets;
        builder.grow(sets.len().saturating_mul(sets.iter().map(Vec::len).sum()))?;
        let exit = |set: &Vec<NodeId>| {
            let rivals = sets.iter().filter(|other| other.iter().any(|pin| !set.contains(pin)));
            rivals.fold(filled(set).0, |exit, rival| exit.and(!filled(rival).1))
        };
        Ok(sets.iter().map(exit).collect())
    }

    /// Tokens in an interruptible region may be left over, and go when an interrupting edge is taken.
    fn close_regions(&mut self, builder: &mut Builder) -> Result<(), Stop> {
        let Wiring { activity, held, landing, .. } = &self.wiring;
        let edges = activity.edges.iter().zip(landing).map(|(edge, place)| (&activity.nodes[edge.to], place));
        for (node, place) in activity.nodes.iter().zip(held).chain(edges) {
            if let Some(region) = node.region {
                self.regions.entry(region).or_default().extend(place);
            }
        }
        self.regions
            .values()
            .flatten()
            .for_each(|&place| builder.subject.net.places[place].must_drain = false);
        for (id, region) in &self.interruptions {
            let places = self.regions.get(region).cloned().unwrap_or_default();
            builder.grow(places.len())?;
            builder.amend(*id, |transition| transition.resets(places));
        }
        Ok(())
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
        let own = &edges[intake.set];
        for (set, larger) in
            enabling.iter().filter(|(set, _)| edges[*set].len() > own.len() && edges[*set].is_superset(own))
        {
            builder.grow(edges[*set].len())?;
            intake.transition.guard = std::mem::take(&mut intake.transition.guard).and(!larger.clone());
        }
    }
    Ok(())
}

impl Builder {
    pub fn body<'a>(&mut self, activity: &'a Activity, frame: &'a Frame<'a>) -> Result<Body, Stop> {
        self.grow(activity.nodes.len() + activity.edges.len())?;
        let (first_place, first) = (self.subject.net.places.len(), self.subject.net.transitions.len());
        let wiring = Wiring::new(self, activity, frame.offset);
        let mut site =
            Site { wiring, frame, seeds: Vec::new(), regions: BTreeMap::new(), interruptions: Vec::new() };
        let mut body = Body::default();
        for (id, node) in activity.nodes.iter().enumerate() {
            let Wiring { held, landing, outgoing, rules, .. } = &site.wiring;
            match node.kind {
                NodeKind::Start if held[id].is_some() => site.seeds.extend(held[id]),
                NodeKind::Start => site.seeds.extend(outgoing[id].iter().filter_map(|&edge| landing[edge])),
                NodeKind::Output { .. } => body.results.extend(held[id]),
                _ if rules[id].motion == Motion::Steps => site.step(self, id, &mut body)?,
                NodeKind::Input { .. } => {}
                _ if node.starts => site.seeds.extend(held[id]),
                _ => {}
            }
        }
        (0..activity.edges.len()).try_for_each(|edge| site.carry(self, edge))?;
        site.close_regions(self)?;
        for &abort in &body.aborts {
            let places = self.places_from(first_place);
            self.grow(places.len())?;
            self.amend(abort, |transition| transition.resets(places));
        }
        Ok(Body { starts: site.starts(self)?, exits: site.exits(self)?, busy: self.busy(first), ..body })
    }

    /// Whether a transition from `first` on can fire although all that it needs may be left over.
    fn busy(&mut self, first: TransitionId) -> Option<Condition> {
        self.patient.sort_unstable();
        let net = &self.subject.net;
        let moves_leftovers = |&id: &TransitionId| {
            let only_leftovers =
                net.transitions[id].consume.iter().all(|&(place, _)| !net.places[place].must_drain);
            only_leftovers && self.patient.binary_search(&id).is_err()
        };
        let moves: Vec<_> = (first..net.transitions.len())
            .filter(moves_leftovers)
            .map(|id| net.transitions[id].enabling())
            .collect();
        (!moves.is_empty()).then_some(Condition::Any(moves))
    }
}
