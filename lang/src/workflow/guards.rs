//! The guards on the edges that leave one node of an activity. They have no order: any edge whose guard holds may be taken.

use super::{
    Activity, Basis, Dialect, EdgeId, Expression, Gap, Lowering, NodeId, NodeKind, Nulls, Test, Update,
};

/// What stands on an edge.
#[derive(Clone, Debug)]
pub enum Guard {
    /// Nothing, or a label. It may be true or false.
    Free,
    /// No other guard of the node holds.
    Else,
    /// A condition on values.
    Holds(Expression),
}

impl Guard {
    /// Its condition on values, if it has one.
    pub fn condition(&self) -> Option<&Expression> {
        if let Self::Holds(condition) = self { Some(condition) } else { None }
    }
}

impl Activity {
    /// Gives a decision or a fork its guards, one for each edge that leaves it. `lowering` has surveyed them.
    pub fn guard(&mut self, node: NodeId, guards: &[(EdgeId, Guard)], lowering: &mut Lowering) {
        let conditions: Vec<_> =
            guards.iter().filter_map(|(_, guard)| Some((guard.condition()?, Nulls::WhereTested))).collect();
        let branching = lowering.branching(&conditions);
        let (none, mut holds) = (!&Test::any(branching.holds.clone()), branching.holds.into_iter());
        let has_free = guards.iter().any(|(_, guard)| matches!(guard, Guard::Free));
        for (id, guard) in guards {
            let (test, basis) = match guard {
                Guard::Free => continue,
                Guard::Else => (none.clone(), Basis::Precedence),
                Guard::Holds(_) => (holds.next().unwrap_or(Test::constant(true)), Basis::Stated),
            };
            let is_settled = !conditions.is_empty() && (basis == Basis::Stated || !has_free);
            self.edges[*id].unmet.extend(Update::require(!&test, Basis::Precedence).filter(|_| is_settled));
            self.edges[*id].updates.extend(Update::require(test, basis));
        }
        let node = &mut self.nodes[node];
        let is_uncertain = branching.evaluation.is_some() || branching.entangled.is_some();
        node.updates.extend(branching.evaluation);
        // Declared types say which values can come, so a `.bauml` workflow has no excuse.
        if self.dialect != Dialect::Bauml
            && matches!(node.kind, NodeKind::Decision)
            && conditions.len() == guards.len()
        {
            let none_with = |values: &Test| Vec::from_iter(Update::require(none.and(values), Basis::Stated));
            node.excuse = Some(none_with(&!&branching.is_ordinary));
            node.gap = is_uncertain
                .then(|| Gap { updates: none_with(&branching.is_ordinary), entangled: branching.entangled });
        }
    }
}
