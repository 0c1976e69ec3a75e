//! Replays each prefix once. The witnesses of a long process are mostly prefixes of each other, so replaying each
//! from its start would take time that is quadratic in the size of the model.
//!
//! What has been replayed is kept in a trie, with a root for each initial state and an edge for each event.

use ahash::AHashMap;
use bauml_lang::model::Model;

use crate::interpret::scenario::{Occurrence, Scenario, Snapshot};
use crate::interpret::{Player, Refusal, Run, State, Step};
use crate::runtime::ambient;
use crate::runtime::cost::price;

pub struct Prefixes<'m> {
    player: Player<'m>,
    roots: AHashMap<Snapshot, (State, usize)>,
    /// By node, the events that have followed it, each with the node that it leads to.
    edges: Vec<Vec<(Occurrence, Step, usize)>>,
}

impl<'m> Prefixes<'m> {
    /// It checks every rule of the model after every event.
    pub fn new(model: &'m Model) -> Self {
        Prefixes { player: Player { model, upkeep: None }, roots: AHashMap::new(), edges: Vec::new() }
    }

    /// As [`replay`](crate::interpret::replay).
    pub fn replay(&mut self, scenario: &Scenario) -> Result<Run, Refusal> {
        let (initial, mut node) = self.root(&scenario.initial)?;
        let mut run = Run { initial, ..Run::default() };
        for occurrence in &scenario.events {
            let Some((_, step, next)) = self.edges[node].iter().find(|(known, ..)| known == occurrence)
            else {
                break;
            };
            ambient::count(price::COPIED_EVENT);
            run.events.push(step.clone());
            node = *next;
        }
        let known = run.events.len();
        let run = self.player.finish(run, scenario)?;
        for (occurrence, step) in scenario.events.iter().zip(&run.events).skip(known) {
            let next = self.add_node();
            self.edges[node].push((occurrence.clone(), step.clone(), next));
            node = next;
        }
        Ok(run)
    }

    fn root(&mut self, initial: &Snapshot) -> Result<(State, usize), Refusal> {
        if let Some(known) = self.roots.get(initial) {
            return Ok(known.clone());
        }
        let run = self.player.replay(&Scenario { initial: initial.clone(), ..Scenario::default() })?;
        let root = (run.initial, self.add_node());
        self.roots.insert(initial.clone(), root.clone());
        Ok(root)
    }

    fn add_node(&mut self) -> usize {
        self.edges.push(Vec::new());
        self.edges.len() - 1
    }
}
