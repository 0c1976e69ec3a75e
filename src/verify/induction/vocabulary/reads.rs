//! The data that a part of the model mentions. A lemma that helps an event keep another is mostly about data that
//! one of the two mentions, so such lemmas are tried first.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, EventId, Expr, ExprKind, Guard, Model, NodeKind, Op, Slot};

use super::mining::is_atom;

/// A class stands for all of its hierarchy, as its [`root`].
pub type Reads = BTreeSet<Slot>;

/// What a counterexample to induction is about.
pub struct Focus {
    /// The data that the event and the broken lemma mention.
    pub data: Reads,
    /// The same for each atom of that lemma, with whether it tests for equality. The lemma that keeps another often
    /// differs from it in one condition.
    pub atoms: BTreeSet<(Reads, bool)>,
}

impl Focus {
    /// `claim` has the conditions of the lemma or the goal that the event breaks.
    pub fn new(model: &Model, event: EventId, claim: Vec<&Expr>) -> Focus {
        let mut atoms = BTreeSet::new();
        let mut note = |part: &Expr| {
            if is_atom(part) && !matches!(part.kind, ExprKind::Loop { .. }) {
                atoms.insert((
                    of(model, part),
                    part.operands_of(Op::Equal).or(part.operands_of(Op::NotEqual)).is_some(),
                ));
            }
        };
        claim.iter().for_each(|condition| condition.walk(&mut note));
        Focus { data: &of_event(model, event) | &of_all(model, claim), atoms }
    }
}

/// A class with no parent that has all the instances of this one.
pub fn root(model: &Model, class: ClassId) -> ClassId {
    let mut root = class;
    while let Some(&parent) = model[root].parents.first() {
        root = parent;
    }
    root
}

pub fn of(model: &Model, expr: &Expr) -> Reads {
    of_all(model, vec![expr])
}

fn of_all<'a>(model: &'a Model, mut pending: Vec<&'a Expr>) -> Reads {
    let (mut reads, mut defs) = (Reads::new(), BTreeSet::new());
    while let Some(expr) = pending.pop() {
        expr.walk(&mut |part| match part.kind {
            ExprKind::Attribute { attribute, .. } => _ = reads.insert(Slot::Attribute(attribute)),
            ExprKind::Navigate { navigation, .. } => {
                reads.insert(Slot::Association(navigation.association()));
            }
            ExprKind::AllInstances { class, .. } | ExprKind::Classify { class, .. } => {
                reads.insert(Slot::Class(root(model, class)));
            }
            ExprKind::Call { def, .. } if defs.insert(def) => pending.push(&model[def].body),
            _ => {}
        });
    }
    reads
}

fn of_event(model: &Model, event: EventId) -> Reads {
    let (mut exprs, mut classes) = (Vec::new(), Vec::new());
    for node in &model[event].nodes {
        let NodeKind::Call { task, arguments, .. } = &node.kind else { continue };
        exprs.extend(arguments.iter().flatten().chain(&model[*task].pre).chain(&model[*task].post));
        classes.extend(model[*task].effects.iter().flat_map(|effect| &effect.enters));
    }
    for edge in &model[event].edges {
        if let Guard::When(guard) = &edge.guard {
            exprs.push(guard);
        }
    }
    for transition in model.transitions.iter().filter(|transition| transition.event == event) {
        exprs.extend(&transition.guard);
        classes.push(transition.artifact);
    }
    classes.extend(model[event].parameters.iter().filter_map(|&parameter| model[parameter].ty.class()));
    let mut reads = of_all(model, exprs);
    reads.extend(classes.into_iter().map(|class| Slot::Class(root(model, class))));
    reads
}
