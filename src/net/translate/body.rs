//! The places and transitions of one activity. How it starts and ends is left to whoever runs it.

use std::collections::BTreeMap;

use ahash::AHashSet;
use bauml_lang::workflow::{
    Activity, Condition, EdgeId, Loss, Narrowing, NodeId, NodeKind, Note, Place, PlaceId, Transition,
    TransitionId,
};

use super::border::Border;
use super::halves::Half;
use super::listeners::Listener;
use super::offers::Wiring;
use super::rules::{Edges, Motion};
use super::{Builder, Detail, Frame};
use crate::net::Stop;

/// The most combinations of a node's inputs and outputs that each get a transition. Beyond that, the node
/// takes and gives its tokens in separate steps, if the level of [`Detail`] allows.
pub const FEW: usize = 64;

#[derive(Default)]
pub struct Body {
    pub border: Border,
    /// The steps of its stop nodes, and those of its end nodes.
    pub stops: Vec<TransitionId>,
    pub ends: Vec<TransitionId>,
    /// The steps that discard all its other tokens.
    pub aborts: Vec<TransitionId>,
    /// The condition that a token which may be left over can still move. `None` if none ever can.
    pub busy: Option<Condition>,
}

/// An activity while it is being translated.
pub struct Site<'a> {
    pub(super) wiring: Wiring<'a>,
    pub(super) frame: &'a Frame<'a>,
    /// The places that start marked whatever the input set.
    pub(super) seeds: Vec<PlaceId>,
    /// The places of its data stores.
    pub(super) stores: AHashSet<PlaceId>,
    pub(super) listeners: Vec<Listener>,
    /// The steps of the stop nodes that name an output set, each with that set.
    deliveries: Vec<(TransitionId, usize)>,
    regions: BTreeMap<usize, Vec<PlaceId>>,
    pub(super) interruptions: Vec<(TransitionId, usize)>,
}

impl Site<'_> {
    /// Adds the transition that takes the tokens of `intake` and gives those of `output`.
    pub fn fire(
        &mut self,
        builder: &mut Builder,
        intake: &Transition,
        output: &Half,
    ) -> Result<TransitionId, Stop> {
        let mut transition = intake.clone();
        transition.produce.extend(&output.transition.produce);
        transition.updates.extend(output.transition.updates.iter().cloned());
        transition.choice = output.transition.choice.or(transition.choice);
        let id = builder.add(transition)?;
        self.interruptions.extend(output.interrupts.iter().map(|&region| (id, region)));
        Ok(id)
    }

    fn step(&mut self, builder: &mut Builder, id: NodeId, body: &mut Body) -> Result<(), Stop> {
        let node = &self.wiring.activity.nodes[id];
        let (first_place, first) = (builder.subject.net.places.len(), builder.subject.net.transitions.len());
        let element = self.frame.offset + node.element;
        let seed = node.starts.then(|| builder.place(Place::control(element)));
        self.seeds.extend(seed);
        let (intakes, outputs) = (self.intakes(builder, id, seed)?, self.outputs(builder, id)?);
        if node.may_wait {
            let waiting = intakes.iter().flat_map(|intake| &intake.transition.consume);
            waiting.for_each(|&(place, _)| builder.subject.net.places[place].must_drain = false);
        }
        for (excuse, intake) in
            node.excuse.iter().flat_map(|excuse| intakes.iter().map(move |intake| (excuse, intake)))
        {
            builder.subject.net.excuses.push(intake.transition.clone().updating(self.frame.updates(excuse)));
        }
        if let Some(gap) = &node.gap {
            builder.gap(element, gap, &intakes, self.frame)?;
        }
        if let Some(callee) = builder.callee(node, self.frame)? {
            builder.call(self, element, &callee, &intakes, &outputs)?;
        } else if let NodeKind::Call(name) = &node.kind
            && self.frame.library.never_returns(name)
        {
            let message =
                format!("this call never returns: every run of `{name}` makes another recursive call");
            builder.subject.notes.push(Note { span: builder.subject.diagram[element].span, message });
            builder.call_without_return(element, node, intakes)?;
        } else if let NodeKind::Call(name) = &node.kind
            && builder.recursion_meets_values(name, self.frame.library)
        {
            let what = format!("what the recursive call of `{name}` does with typed variables");
            let running = builder.call_without_return(element, node, intakes)?;
            builder.subject.net.places[running].halts = true;
            let condition = Condition::marked(running);
            builder.subject.net.narrowings.push(Narrowing { condition, what, loss: Loss::Anything });
        } else if self.wiring.rules[id].gives == Edges::Some {
            self.choose_some(builder, &intakes, &outputs)?;
        } else {
            self.choose_one(builder, &intakes, &outputs)?;
        }
        let added = first..builder.subject.net.transitions.len();
        let steps: Vec<_> =
            added.filter(|&step| builder.subject.net.transitions[step].element == Some(element)).collect();
        if node.has_more_instances {
            let what = format!("several instances of {} at once", builder.subject.diagram[element].phrase());
            builder.subject.net.narrowings.push(Narrowing::for_queries(what, vec![element]));
        }
        if let Some(set) = node.delivers {
            self.deliveries.extend(steps.iter().map(|&step| (step, set)));
        }
        if let Some(first) = seed.filter(|_| node.may_wait) {
            let again = builder.place(Place::flag());
            self.listeners.push(Listener { first, again, steps: steps.clone(), region: node.region });
        }
        match node.kind {
            NodeKind::Stop => body.stops.extend(steps),
            NodeKind::End => body.ends.extend(steps),
            _ if node.aborts => body.aborts.extend(steps),
            _ if node.may_wait => builder.patient.extend(steps),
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
            intakes.iter().all(|intake| intake.transition.decides && intake.transition.accesses.is_empty())
                && outputs.iter().all(|output| output.transition.updates.is_empty());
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

    /// Translates an inclusive decision: one transition for each non-empty set of branches. If there are many
    /// branches, a chain of steps decides on them one by one, which keeps the net linear in their number.
    fn choose_some(&mut self, builder: &mut Builder, intakes: &[Half], outputs: &[Half]) -> Result<(), Stop> {
        // A branch has several ways to be marked if one of its pins is optional, or gives several tokens.
        let branches: Vec<_> = outputs.chunk_by(|one, other| one.set == other.set).collect();
        let element = intakes.first().and_then(|intake| intake.transition.element);
        let Some(element) =
            element.filter(|_| outputs.len() > FEW.ilog2() as usize && builder.detail == Detail::Soundness)
        else {
            let size = outputs.iter().map(|way| way.transition.produce.len()).sum();
            let mut choices = Vec::new();
            for chosen in builder.subsets(&branches, size)?.into_iter().skip(1) {
                let mut markings = vec![Vec::new()];
                for ways in chosen {
                    builder.grow((markings.len() * ways.len() - 1) * size)?;
                    let with_each = |marking: &Vec<_>| {
                        ways.iter()
                            .map(|way| [&marking[..], &way.transition.produce].concat())
                            .collect::<Vec<_>>()
                    };
                    markings = markings.iter().flat_map(with_each).collect();
                }
                let half = |produce| Half {
                    transition: Transition { produce, ..Transition::default() },
                    ..Half::default()
                };
                choices.extend(markings.into_iter().map(half));
            }
            return self.choose_one(builder, intakes, &choices);
        };
        // A token on `from[i]` will mark some branch from `i` on.
        let pending = Place { must_be_safe: false, ..Place::control(element) };
        let from: Vec<_> = branches.iter().map(|_| builder.place(pending.clone())).collect();
        for intake in intakes {
            builder.add(intake.transition.clone().produces([from[0]]))?;
        }
        for (position, ways) in branches.iter().enumerate() {
            let (last, next) = (Transition::of(element).consumes([from[position]]), from.get(position + 1));
            for way in *ways {
                self.fire(builder, &last, way)?;
                next.map(|&next| self.fire(builder, &last.clone().produces([next]), way)).transpose()?;
            }
            if let Some(&next) = next {
                builder.add(Transition::default().consumes([from[position]]).produces([next]))?;
            }
        }
        Ok(())
    }

    /// Adds the steps for an edge along which no node moves tokens: an edge that passes offers into a node
    /// that holds tokens, or a guarded or interrupting edge out of one.
    fn carry(&mut self, builder: &mut Builder, id: EdgeId) -> Result<(), Stop> {
        let edge = &self.wiring.activity.edges[id];
        let (mover, sources): (_, Vec<Vec<_>>) =
            match (self.wiring.passes_offers(id), self.wiring.held[edge.from]) {
                (true, _) if self.wiring.held[edge.to].is_some() => (
                    edge.to,
                    self.wiring.offers(builder, id)?.into_iter().map(|offer| offer.places).collect(),
                ),
                (false, Some(place)) => (edge.from, vec![vec![place]]),
                _ => return Ok(()),
            };
        let step = Transition::of(self.frame.offset + self.wiring.activity.nodes[mover].element);
        let outputs = self.giving(builder, &[id], None)?;
        for places in sources {
            let step = step.clone().consumes(places);
            outputs.iter().try_for_each(|output| self.fire(builder, &step, output).map(drop))?;
        }
        Ok(())
    }

    /// A full node would refuse a token that the net puts into it, so no check passes if it can overflow.
    fn watch_capacities(&self, builder: &mut Builder) {
        for (node, &held) in self.wiring.activity.nodes.iter().zip(&self.wiring.held) {
            let Some((capacity, place)) = node.capacity.zip(held) else { continue };
            let holder = builder.subject.diagram[self.frame.offset + node.element].phrase();
            builder.subject.net.narrowings.push(Narrowing {
                condition: Condition::AtLeast(place, capacity.saturating_add(1)),
                what: format!("the `upperBound` of {holder}"),
                loss: Loss::Anything,
            });
        }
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

impl Builder {
    pub fn body<'a>(&mut self, activity: &'a Activity, frame: &'a Frame<'a>) -> Result<Body, Stop> {
        self.grow(activity.nodes.len() + activity.edges.len())?;
        let (first_place, first) = (self.subject.net.places.len(), self.subject.net.transitions.len());
        let wiring = Wiring::new(self, activity, frame.offset);
        let stores =
            activity.nodes.iter().zip(&wiring.held).filter(|(node, _)| matches!(node.kind, NodeKind::Store));
        let stores = stores.filter_map(|(_, &place)| place).collect();
        let (seeds, listeners, deliveries, regions, interruptions) = Default::default();
        let mut site = Site { wiring, frame, seeds, stores, listeners, deliveries, regions, interruptions };
        let mut body = Body::default();
        for (id, node) in activity.nodes.iter().enumerate() {
            let Wiring { held, landing, outgoing, rules, .. } = &site.wiring;
            match node.kind {
                NodeKind::Start if held[id].is_some() => site.seeds.extend(held[id]),
                NodeKind::Start => site.seeds.extend(outgoing[id].iter().filter_map(|&edge| landing[edge])),
                _ if rules[id].motion == Motion::Steps => site.step(self, id, &mut body)?,
                NodeKind::Input { .. } | NodeKind::Output { .. } => {}
                _ if node.starts => site.seeds.extend(held[id]),
                _ => {}
            }
        }
        (0..activity.edges.len()).try_for_each(|edge| site.carry(self, edge))?;
        site.listen_again(self, first)?;
        site.close_regions(self)?;
        site.watch_capacities(self);
        for &abort in &body.aborts {
            let places = self.places_from(first_place);
            self.grow(places.len())?;
            self.amend(abort, |transition| transition.resets(places));
        }
        Ok(Body { border: site.border(self, &site.deliveries)?, busy: self.busy(first), ..body })
    }

    /// The condition that some transition from `first` on is enabled, among those that consume only tokens
    /// which may be left over. An activity has not ended while one is.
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
