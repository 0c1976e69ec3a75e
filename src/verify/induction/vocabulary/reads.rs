//! The data that a part of the model mentions. A lemma that helps an event keep another is mostly about data that
//! one of the two mentions, so such lemmas are tried first.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, EventId, Expr, ExprKind, Guard, Model, NodeKind, Op, Slot, Type};

use super::MOST_VARIABLES;
use super::mining::is_atom;
use crate::runtime::tuning::Threshold;
use crate::verify::induction::build;

/// A class stands for all of its hierarchy, as its [`root`].
pub type Reads = BTreeSet<Slot>;

/// What a counterexample to induction is about.
#[derive(Clone)]
pub struct Focus {
    /// The data that the event and the broken lemma mention.
    pub data: Reads,
    /// The same for each atom of that lemma, with whether it tests for equality. The lemma that keeps another often
    /// differs from it in one condition.
    pub atoms: BTreeSet<(Reads, bool)>,
    /// The most that the words of a lemma may have.
    pub arithmetic: Arithmetic,
    /// The most that a lemma may weigh, if that is less than its tier allows.
    pub most_weight: usize,
    pub most_objects: usize,
}

/// How much arithmetic a formula has. More makes the solver's questions harder, and fits more samples by chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arithmetic {
    None,
    /// Numbers, but no sum, size or product.
    Plain,
    Any,
}

impl Focus {
    /// The same, for light lemmas about one object, with little arithmetic. Others mostly stand in for a lemma that has
    /// more arithmetic, or reflect only how few objects the samples have.
    pub fn simplest(&self, arithmetic: Arithmetic) -> Focus {
        Focus { arithmetic, most_weight: Threshold::SimpleLemmaWeight.get(), most_objects: 1, ..self.clone() }
    }

    pub fn admits(&self, model: &Model, word: &Expr) -> bool {
        self.arithmetic == Arithmetic::Any || Arithmetic::of(model, word) <= self.arithmetic
    }

    /// `claim` has the conditions of the lemma or the goal that one of the events breaks.
    pub fn new(model: &Model, events: &[EventId], claim: Vec<&Expr>) -> Focus {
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
        let data =
            events.iter().flat_map(|&event| of_event(model, event)).chain(of_all(model, claim)).collect();
        Focus {
            data,
            atoms,
            arithmetic: Arithmetic::Any,
            most_weight: usize::MAX,
            most_objects: MOST_VARIABLES,
        }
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

impl Arithmetic {
    pub fn of(model: &Model, expr: &Expr) -> Arithmetic {
        let mut most = Arithmetic::None;
        build::walk_with_defs(model, expr, &mut |part| {
            most = most.max(match (&part.kind, &part.ty) {
                (ExprKind::Operation { op: Op::Sum | Op::Size | Op::Multiply, .. }, _) => Arithmetic::Any,
                (_, Type::Integer | Type::Real | Type::Date) => Arithmetic::Plain,
                _ => Arithmetic::None,
            });
        });
        most
    }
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
