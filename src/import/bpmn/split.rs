//! Which of its outgoing flows a node may mark.

use super::graph::{FlowId, Graph, Kind, NodeId};

/// Up to this many flows, each subset of them is a step. Past it, they are handled one by one.
pub const MAX_SUBSET_FLOWS: usize = 5;

/// A node marks `always`, and either one of `choices`, some of `conditional`, or `default`.
#[derive(Default)]
pub struct Split {
    pub always: Vec<FlowId>,
    pub choices: Vec<FlowId>,
    pub conditional: Vec<FlowId>,
    pub default: Option<FlowId>,
}

impl Split {
    pub fn of(graph: &Graph, id: NodeId) -> Self {
        let (kind, outgoing) = (graph.nodes[id].kind, graph.nodes[id].outgoing.clone());
        match kind {
            Kind::Exclusive => Self { choices: outgoing, ..Self::default() },
            Kind::Parallel => Self { always: outgoing, ..Self::default() },
            Kind::EventBased => Self { always: outgoing.into_iter().take(1).collect(), ..Self::default() },
            _ => {
                let default = outgoing.iter().copied().find(|&flow| graph.flows[flow].is_default);
                // A default flow beside flows with no condition says that their conditions were left out.
                let has_conditions = outgoing.iter().any(|&flow| graph.flows[flow].is_conditional);
                let is_free = |&flow: &FlowId| {
                    let flow = &graph.flows[flow];
                    let is_labelled = !graph.diagram[flow.element].name.is_empty();
                    // An inclusive gateway always takes a bare flow, but only where the modeller wrote conditions.
                    flow.is_conditional
                        || (default.is_some() && !has_conditions)
                        || (kind == Kind::Inclusive && (!has_conditions || default.is_some() || is_labelled))
                };
                let others = outgoing.into_iter().filter(|&flow| Some(flow) != default);
                let (conditional, always) = others.partition(is_free);
                Self { always, choices: Vec::new(), conditional, default }
            }
        }
    }

    /// How many places it needs for choosing its conditional flows one by one.
    pub fn stages(&self) -> usize {
        if self.conditional.len() > MAX_SUBSET_FLOWS { self.conditional.len() } else { 0 }
    }

    pub fn is_choice(&self) -> bool {
        self.choices.len() > 1 || !self.conditional.is_empty()
    }

    /// Whether it may mark none of its conditional flows. Some flow must get the token, if there is one.
    pub fn may_skip(&self) -> bool {
        self.choices.is_empty()
            && (self.default.is_some() || !self.always.is_empty() || self.conditional.is_empty())
    }
}
