//! Where expressions stand in a model, and which of them each event depends on.

use std::collections::BTreeSet;

use bauml_lang::model::{
    AssociationId, ConstraintId, DefId, EdgeId, EventId, Expr, ExprKind, Guard, Model, NodeId, NodeKind,
    Slot, TaskId, TransitionId,
};

use crate::interpret::{self, Value};

/// A whole expression that the interpreter evaluates while it runs an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Guard(TransitionId),
    Edge(EventId, EdgeId),
    Argument(EventId, NodeId, usize),
    Pre(TaskId, usize),
    Post(TaskId, usize),
    Constraint(ConstraintId),
}

/// What one event depends on and what it may change.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// A constraint is among them only if the event writes something that it reads. No other can break.
    pub places: BTreeSet<Place>,
    pub reads: BTreeSet<Slot>,
    pub writes: BTreeSet<Slot>,
    /// The literals in its places.
    pub constants: Vec<Value>,
}

impl Place {
    pub fn expr(self, model: &Model) -> Option<&Expr> {
        match self {
            Self::Guard(id) => model[id].guard.as_ref(),
            Self::Edge(event, edge) => match &model[event].edges[edge].guard {
                Guard::When(guard) => Some(guard),
                Guard::Open | Guard::Else => None,
            },
            Self::Argument(event, node, position) => match &model[event].nodes[node].kind {
                NodeKind::Call { arguments, .. } => arguments.get(position)?.as_ref(),
                _ => None,
            },
            Self::Pre(task, position) => model[task].pre.get(position),
            Self::Post(task, position) => model[task].post.get(position),
            Self::Constraint(id) => Some(&model[id].body),
        }
    }

    /// Visits each part of the expression and of the `def`s that it calls, and gives those `def`s.
    pub fn unfold<'m>(self, model: &'m Model, visit: &mut impl FnMut(&'m Expr)) -> BTreeSet<DefId> {
        unfold(model, Vec::from_iter(self.expr(model)), visit)
    }
}

fn unfold<'m>(
    model: &'m Model,
    mut pending: Vec<&'m Expr>,
    visit: &mut impl FnMut(&'m Expr),
) -> BTreeSet<DefId> {
    let mut defs = BTreeSet::new();
    while let Some(expr) = pending.pop() {
        expr.walk(&mut |part| {
            visit(part);
            if let ExprKind::Call { def, .. } = part.kind
                && defs.insert(def)
            {
                pending.push(&model[def].body);
            }
        });
    }
    defs
}

/// The slots that the expression reads, called as a task calls those that it writes.
fn slots(model: &Model, expr: &Expr) -> impl Iterator<Item = Slot> {
    let as_written = |slot| if let Slot::Association(id) = slot { link_slot(model, id) } else { slot };
    interpret::reads(model, expr).into_iter().map(as_written)
}

/// The slot that holds the links of the association.
pub fn link_slot(model: &Model, association: AssociationId) -> Slot {
    model[association].class.map_or(Slot::Association(association), Slot::Class)
}

/// One for each event.
pub(super) fn footprints(model: &Model) -> Vec<Footprint> {
    let read_by = |id: ConstraintId| {
        let mut read = BTreeSet::from_iter(model[id].context.map(|(class, _)| Slot::Class(class)));
        read.extend(slots(model, &model[id].body));
        (id, read)
    };
    let constraints: Vec<_> = model.constraint_ids().map(read_by).collect();
    model.event_ids().map(|event| footprint(model, event, &constraints)).collect()
}

fn footprint(model: &Model, event: EventId, constraints: &[(ConstraintId, BTreeSet<Slot>)]) -> Footprint {
    let Footprint { mut places, mut reads, mut writes, mut constants } = Footprint::default();
    for id in model.transition_ids().filter(|&id| model[id].event == event) {
        places.insert(Place::Guard(id));
        reads.extend(model[id].source.map(Slot::Class));
    }
    places.extend((0..model[event].edges.len()).map(|edge| Place::Edge(event, edge)));
    let mut parameters = model[event].parameters.clone();
    for (at, node) in model[event].nodes.iter().enumerate() {
        let NodeKind::Call { task, arguments, .. } = &node.kind else { continue };
        places.extend((0..arguments.len()).map(|position| Place::Argument(event, at, position)));
        places.extend((0..model[*task].pre.len()).map(|position| Place::Pre(*task, position)));
        places.extend((0..model[*task].post.len()).map(|position| Place::Post(*task, position)));
        writes.extend(model[*task].writes.iter().filter(|slot| !matches!(slot, Slot::Variable(_))));
        parameters.extend(&model[*task].parameters);
    }
    let touched = constraints.iter().filter(|(_, read)| !read.is_disjoint(&writes));
    places.extend(touched.map(|&(id, _)| Place::Constraint(id)));
    places.retain(|place| place.expr(model).is_some());

    reads.extend(parameters.iter().filter_map(|&parameter| model[parameter].ty.class()).map(Slot::Class));
    // Keys and multiplicities are checked against what is there already.
    reads.extend(writes.iter().filter(|slot| !matches!(slot, Slot::Attribute(id) if !model[*id].key)));
    let defaults = writes.iter().filter_map(|slot| match slot {
        Slot::Attribute(id) => Some(&model[*id].default.as_ref()?.1),
        _ => None,
    });
    let exprs: Vec<_> = places.iter().filter_map(|place| place.expr(model)).chain(defaults).collect();
    reads.extend(exprs.iter().flat_map(|expr| slots(model, expr)));
    unfold(model, exprs, &mut |part| {
        if let ExprKind::Literal(literal) = &part.kind {
            constants.push(literal.into());
        }
    });
    constants.sort();
    constants.dedup();
    Footprint { places, reads, writes, constants }
}
