//! Exceptions. A node that can end in one gets a last output set, which leads to a decision among
//! its handlers. Types are data, so an exception that is raised explicitly may also pass them all. It
//! then empties the body and fills its last output set, which the node around it sees in turn.

use ahash::AHashMap;
use bauml_lang::workflow::{NodeKind, PinSet};

use super::{Builder, Spot};
use crate::import::xmi::model::metaclass;

fn only(edge: usize) -> PinSet {
    PinSet { edges: vec![edge], ..PinSet::default() }
}

impl Builder<'_, '_> {
    pub(super) fn wire_exceptions(&mut self) {
        let mut entries = AHashMap::new();
        for spot in self.all_spots().into_iter().rev() {
            let detail = self.detail(spot);
            let always = detail.source.is_some_and(|source| metaclass(source) == "RaiseExceptionAction");
            let callee = detail.source.and_then(|source| self.survey.callee(self.xmi, source));
            let raises = always
                || callee.is_some_and(|callee| callee.raises)
                || detail.inside.is_some_and(|inside| self.bodies[inside].escape.is_some());
            let handlers = self.handlers(spot);
            if !raises && handlers.is_empty() {
                continue;
            }
            if self.node(spot).output_sets.is_empty() {
                let edges = &self.bodies[spot.body].activity.edges;
                self.budget.spend(edges.len() / 8);
                if self.budget.is_spent() {
                    return;
                }
                let edges = (0..edges.len()).filter(|&edge| edges[edge].from == spot.node).collect();
                self.node(spot).output_sets = vec![PinSet { edges, ..PinSet::default() }];
            }
            let resume = (!handlers.is_empty()).then(|| self.resume(spot));
            let decision = self.add_implied(spot.body, spot, "exception", NodeKind::Decision);
            let raising = only(self.link(spot, decision, false));
            let sets = &mut self.node(spot).output_sets;
            sets.retain(|_| !always);
            sets.push(raising);
            for (handler, resume) in handlers.into_iter().filter_map(|handler| Some((handler, resume?))) {
                let entry = *entries.entry(handler).or_insert_with(|| self.entry(handler));
                self.link(decision, entry, true);
                // A handler stands in for the node that it protects, unless it has its own way on.
                if self.detail(handler).outgoing.is_empty() {
                    let edge = self.link(handler, resume, false);
                    self.node(handler).output_sets.insert(0, only(edge));
                    self.node(handler).output_sets.retain(|set| !set.edges.is_empty());
                }
            }
            if raises {
                let escape = self.escape(spot);
                self.link(decision, escape, true);
            }
        }
    }

    fn handlers(&mut self, protected: Spot) -> Vec<Spot> {
        let mut handlers = Vec::new();
        for handler in
            self.detail(protected).source.map(|source| self.xmi.all(source, "handler")).unwrap_or_default()
        {
            let body =
                self.xmi.one(handler, "handlerBody").and_then(|body| self.spots.get(&body.id()).copied());
            match body.filter(|body| body.body == protected.body && self.detail(*body).incoming.is_empty()) {
                Some(body) => handlers.push(body),
                None => self.unmodelled(
                    handler,
                    "an exception handler whose body is not a free node beside the protected one",
                ),
            }
        }
        handlers
    }

    /// The merge that leads into a handler, which no longer starts by itself.
    fn entry(&mut self, handler: Spot) -> Spot {
        let merge = self.add_implied(handler.body, handler, "start", NodeKind::Merge);
        self.link(merge, handler, false);
        self.node(handler).starts = false;
        merge
    }

    /// Moves a node's outgoing edges behind a merge, at which its handlers can join in.
    fn resume(&mut self, protected: Spot) -> Spot {
        let merge = self.add_implied(protected.body, protected, "end", NodeKind::Merge);
        let fork = self.add_implied(protected.body, protected, "result", NodeKind::Fork);
        let finishing = only(self.link(protected, merge, false));
        self.link(merge, fork, false);
        let sets = std::mem::take(&mut self.node(protected).output_sets);
        for &edge in sets.iter().flat_map(|set| &set.edges) {
            self.bodies[protected.body].activity.edges[edge].from = fork.node;
        }
        self.node(protected).output_sets = vec![finishing; sets.len()];
        self.node(fork).output_sets = sets;
        merge
    }

    /// The node at which an exception leaves the body that `raiser` is in.
    fn escape(&mut self, raiser: Spot) -> Spot {
        let body = raiser.body;
        let node = self.bodies[body].escape.unwrap_or_else(|| {
            let abort = self.add_implied(body, raiser, "unhandled exception", NodeKind::Merge);
            let output =
                self.add_implied(body, raiser, "exception output", NodeKind::Output { optional: false });
            self.link(abort, output, true);
            (self.node(abort).aborts, self.node(abort).region, self.node(output).region) = (true, None, None);
            let sets = &mut self.bodies[body].activity.output_sets;
            sets.resize(sets.len().max(1), Vec::new());
            sets.push(vec![output.node]);
            abort.node
        });
        self.bodies[body].escape = Some(node);
        Spot { body, node }
    }
}
