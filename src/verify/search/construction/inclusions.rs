//! Inclusion dependencies: constraints by which each link of one association is also a link of another, as UML's
//! `subsets` and `redefines` say.
//!
//! They leave no choice, so a draft adds the wider links at once, as the *chase* of database theory does. Mended one
//! by one, they would make every such link look like a step backwards. A constraint that is not recognised here is
//! still mended like any other.

use std::collections::BTreeSet;

use bauml_lang::model::{AssociationId, ClassId, Expr, ExprKind, Loop, Model, Navigation, Op, Slot};

use crate::interpret::State;
use crate::interpret::reads;
use crate::interpret::scenario::Link;

#[derive(Clone, Copy)]
struct Inclusion {
    narrow: AssociationId,
    wide: AssociationId,
    /// Whether the two list their roles in opposite orders.
    is_flipped: bool,
    /// A role of the narrow association, and the class whose objects the constraint binds there.
    context: (usize, ClassId),
}

pub struct Inclusions {
    /// By association, the inclusions in which it is the narrow one.
    upward: Vec<Vec<Inclusion>>,
    /// By association, those in which it is the wide one.
    downward: Vec<Vec<Inclusion>>,
    /// By association, whether it seems to be a derived union, with no links but those of the narrower ones.
    is_union: Vec<bool>,
}

impl Inclusion {
    fn binds(&self, state: &State, narrow: &Link) -> bool {
        state.is_in(narrow.ends[self.context.0], self.context.1)
    }

    /// The same pair of objects in the other association.
    fn restate(&self, link: &Link, association: AssociationId) -> Link {
        let first = usize::from(self.is_flipped);
        Link { association, ends: vec![link.ends[first], link.ends[1 - first]], object: None }
    }
}

impl Inclusions {
    pub fn of(model: &Model) -> Inclusions {
        let none = vec![Vec::new(); model.associations.len()];
        let mut found =
            Inclusions { is_union: vec![false; none.len()], upward: none.clone(), downward: none };
        let mut universals = Vec::new();
        for constraint in &model.constraints {
            let Some((class, this)) = constraint.context else { continue };
            let role_of_self = |expr: &Expr| match &unconverted(expr).kind {
                &ExprKind::Navigate {
                    ref object,
                    navigation: Navigation::ToEnd { association, from, .. },
                    ..
                } => {
                    let is_plain = model[association].roles.len() == 2 && model[association].class.is_none();
                    (is_plain && object.as_variable() == Some(this)).then_some((association, from))
                }
                _ => None,
            };
            for conjunct in constraint.body.conjuncts() {
                if let Some([all, some]) = conjunct.operands_of(Op::IncludesAll)
                    && let Some(((wide, to), (narrow, from))) = role_of_self(all).zip(role_of_self(some))
                {
                    let inclusion =
                        Inclusion { narrow, wide, is_flipped: from != to, context: (from, class) };
                    found.upward[narrow.0].push(inclusion);
                    found.downward[wide.0].push(inclusion);
                } else if let ExprKind::Loop { iterator: Loop::ForAll, source, body, .. } = &conjunct.kind {
                    universals.extend(role_of_self(source).map(|(association, _)| (association, body)));
                }
            }
        }
        for (wide, body) in universals {
            let (narrower, read) = (&found.downward[wide.0], reads(model, body));
            found.is_union[wide.0] |= !narrower.is_empty()
                && narrower.iter().all(|inclusion| read.contains(&Slot::Association(inclusion.narrow)));
        }
        found
    }

    pub fn is_union(&self, association: AssociationId) -> bool {
        self.is_union[association.0]
    }

    /// The links that this one calls for directly.
    pub fn wider(&self, state: &State, link: &Link) -> Vec<Link> {
        let binding = self.upward[link.association.0].iter().filter(|inclusion| inclusion.binds(state, link));
        binding.map(|inclusion| inclusion.restate(link, inclusion.wide)).collect()
    }

    /// The links of the state that call for this one directly.
    pub fn narrower(&self, state: &State, link: &Link) -> Vec<Link> {
        let calling = |inclusion: &Inclusion| {
            Some(inclusion.restate(link, inclusion.narrow))
                .filter(|narrow| state.has_link(narrow) && inclusion.binds(state, narrow))
        };
        self.downward[link.association.0].iter().filter_map(calling).collect()
    }

    /// The associations that a union draws its links from, each with whether its roles are flipped.
    pub fn sources(&self, union: AssociationId) -> Vec<(AssociationId, bool)> {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![(union, false)]);
        while let Some((wide, is_flipped)) = pending.pop() {
            if seen.insert((wide, is_flipped)) && self.is_union(wide) {
                let below = self.downward[wide.0].iter();
                pending.extend(below.map(|inclusion| (inclusion.narrow, inclusion.is_flipped != is_flipped)));
            }
        }
        seen.into_iter().filter(|&(association, _)| !self.is_union(association)).collect()
    }
}

/// The expression without the operations that only change its kind of collection.
pub fn unconverted(mut expr: &Expr) -> &Expr {
    while let ExprKind::Operation { op: Op::Convert(_) | Op::OclAsSet, operands } = &expr.kind
        && let [operand] = &operands[..]
    {
        expr = operand;
    }
    expr
}
