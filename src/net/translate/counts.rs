//! Pins that take or give several tokens at once.
//!
//! Where every pin that a flow feeds accepts just what each pin that feeds it gives, one token stands
//! for all the values, however many they are. Only on the other flows are tokens counted.

use bauml_lang::workflow::{Activity, Condition, EdgeId, Multiplicity, NodeKind, PlaceId, Transition};
use petgraph::unionfind::UnionFind;

use super::Builder;
use crate::net::Stop;

/// The bounds of the pins that one flow joins. A flow is a set of edges that meet at control nodes.
#[derive(Clone, Copy, Default)]
struct Bounds {
    fewest_given: Option<u32>,
    most_given: u32,
    most_needed: u32,
    /// The smallest upper bound among the input pins. The next field is the largest.
    fewest_accepted: Option<u32>,
    most_accepted: u32,
    /// The largest finite bound, lower or upper, of an input pin.
    greatest_named: u32,
}

impl Bounds {
    fn is_counted(&self) -> bool {
        self.fewest_given.unwrap_or(1) < self.most_needed
            || self.fewest_accepted.is_some_and(|accepted| self.most_given > accepted)
    }
}

pub struct Counts<'a> {
    activity: &'a Activity,
    /// For each edge, the bounds of its flow if its tokens are counted.
    counted: Vec<Option<Bounds>>,
}

impl<'a> Counts<'a> {
    pub fn new(activity: &'a Activity) -> Self {
        let Activity { nodes, edges, .. } = activity;
        // The nodes are numbered after the edges.
        let mut flows = UnionFind::new(edges.len() + nodes.len());
        for (id, edge) in edges.iter().enumerate() {
            for (node, pin) in [(edge.from, edge.gives), (edge.to, edge.takes)] {
                let is_action = matches!(
                    nodes[node].kind,
                    NodeKind::Action | NodeKind::Call(_) | NodeKind::Subprocess(_)
                );
                if pin.is_none() && !is_action {
                    flows.union(id, edges.len() + node);
                }
            }
        }
        let flows = flows.into_labeling();
        let mut all = vec![Bounds::default(); flows.len()];
        let lower = |known: Option<u32>, bound: u32| Some(known.map_or(bound, |known| known.min(bound)));
        for (edge, &flow) in edges.iter().zip(&flows) {
            let bounds = &mut all[flow];
            if let Some(Multiplicity { least, most }) = edge.gives {
                bounds.fewest_given = lower(bounds.fewest_given, least.max(1));
                bounds.most_given = bounds.most_given.max(most);
            }
            if let Some(Multiplicity { least, most }) = edge.takes {
                bounds.most_needed = bounds.most_needed.max(least);
                bounds.fewest_accepted = lower(bounds.fewest_accepted, most);
                bounds.most_accepted = bounds.most_accepted.max(most);
                let named = if most == Multiplicity::UNLIMITED { least } else { most };
                bounds.greatest_named = bounds.greatest_named.max(named);
            }
        }
        let counted = flows[..edges.len()].iter().map(|&flow| Some(all[flow]).filter(Bounds::is_counted));
        Self { activity, counted: counted.collect() }
    }

    /// The multiplicity of the pin at which an edge ends, if tokens are counted there.
    pub fn taken(&self, edge: EdgeId) -> Option<Multiplicity> {
        self.counted[edge].and(self.activity.edges[edge].takes)
    }

    /// How many tokens an edge may get when it gets any. Counts above every finite bound of the flow's input
    /// pins are represented by the smallest such count.
    pub fn given(&self, edge: EdgeId) -> std::ops::RangeInclusive<u32> {
        let Some((bounds, pin)) = self.counted[edge].zip(self.activity.edges[edge].gives) else {
            return 1..=1;
        };
        pin.least.max(1)..=pin.most.min(pin.least.max(bounds.greatest_named).max(1).saturating_add(1))
    }

    /// Whether several tokens are meant to wait on an edge, so that they do not fail `safe`.
    pub fn may_pile_up(&self, edge: EdgeId) -> bool {
        self.counted[edge].is_some_and(|bounds| bounds.most_accepted > 1)
    }
}

impl Builder {
    /// Each of `steps` with each number of tokens put on `place`.
    pub(super) fn giving_each(
        &mut self,
        steps: Vec<Transition>,
        place: PlaceId,
        counts: std::ops::RangeInclusive<u32>,
    ) -> Result<Vec<Transition>, Stop> {
        self.multiply(steps, counts, |step, count| step.produce.push((place, count)))
    }

    /// Each of `steps` with each number of tokens that a pin can take from `place`: as many as are there,
    /// within its bounds.
    pub(super) fn taking_each(
        &mut self,
        steps: Vec<Transition>,
        place: PlaceId,
        Multiplicity { least, most }: Multiplicity,
    ) -> Result<Vec<Transition>, Stop> {
        let is_unlimited = most == Multiplicity::UNLIMITED;
        self.multiply(steps, least..=if is_unlimited { least } else { most }, |step, count| {
            step.consume.extend((count > 0).then_some((place, count)));
            if is_unlimited {
                step.reset.push(place);
            } else if count < most {
                step.guard = std::mem::take(&mut step.guard).and(!Condition::AtLeast(place, count + 1));
            }
        })
    }

    fn multiply(
        &mut self,
        mut steps: Vec<Transition>,
        counts: std::ops::RangeInclusive<u32>,
        change: impl Fn(&mut Transition, u32),
    ) -> Result<Vec<Transition>, Stop> {
        if counts.start() == counts.end() {
            steps.iter_mut().for_each(|step| change(step, *counts.start()));
            return Ok(steps);
        }
        let size = steps.iter().map(|step| 1 + step.consume.len() + step.produce.len() + step.reset.len());
        self.grow(size.sum::<usize>().saturating_mul(counts.size_hint().0))?;
        let variant = |step: &Transition, count| {
            let mut step = step.clone();
            change(&mut step, count);
            step
        };
        Ok(steps.iter().flat_map(|step| counts.clone().map(|count| variant(step, count))).collect())
    }
}
