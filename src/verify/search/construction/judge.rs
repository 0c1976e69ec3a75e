//! Finds the rules that a draft breaks, incrementally.
//!
//! Each evaluation of a rule on an object leaves a *footprint*: the links, values and classes that it read. After a
//! change, only the evaluations whose footprint has a changed fact are repeated. The finished draft is replayed against
//! all the rules, so a fault here can cost a witness but cannot make one.

use std::rc::Rc;

use bauml_lang::model::{ConstraintId, Expr, Model, Slot, VariableId};

use super::catalogue::Catalogue;
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Limit, Read, State, Value, Violation, diagram_violations, evaluate_watched};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::verify::search::distance::gap;

/// The 64-bit words of a footprint.
const WORDS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Constraint(ConstraintId),
    /// A position among the model's `initially` conditions.
    Initially(usize),
    /// The multiplicities, keys and the like.
    Diagram,
}

/// A set of facts as a Bloom filter, so it may seem to have more than it does.
#[derive(Default)]
struct Footprint([u64; WORDS]);

/// A condition that was evaluated on one object, or on the whole state.
pub struct Evaluation<'m> {
    pub rule: Rule,
    pub condition: &'m Expr,
    pub this: Option<(VariableId, Value)>,
    /// If it is broken, by how much it misses, up to 1.
    pub missed_by: Option<f64>,
    footprint: Footprint,
}

/// A rule that a draft breaks.
#[derive(Clone)]
pub enum Conflict<'m> {
    Condition(Rc<Evaluation<'m>>),
    Diagram(Violation),
}

pub struct Judged<'m> {
    pub state: State,
    pub conflicts: Vec<Conflict<'m>>,
    evaluations: Vec<Rc<Evaluation<'m>>>,
}

impl Footprint {
    fn add(&mut self, read: Read) {
        let (kind, object, part) = match read {
            Read::Attribute(object, attribute) => (0, object.0, attribute.0),
            Read::Links(object, association) => (1, object.0, association.0),
            Read::Classes(object) => (2, object.0, 0),
            Read::Members(class) => (3, 0, class.0),
        };
        // Fibonacci hashing, which unlike the hashers of maps gives the same bits on every platform.
        let key = (object as u64) << 34 ^ (part as u64) << 2 ^ kind;
        let bit = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - (64 * WORDS).ilog2())) as usize;
        self.0[bit / 64] |= 1 << (bit % 64);
    }

    fn meets(&self, other: &Footprint) -> bool {
        self.0.iter().zip(&other.0).fold(0, |common, (own, other)| common | own & other) != 0
    }
}

impl Conflict<'_> {
    pub fn rule(&self) -> Rule {
        match self {
            Conflict::Condition(evaluation) => evaluation.rule,
            Conflict::Diagram(_) => Rule::Diagram,
        }
    }

    /// From 1 to 2.
    pub fn severity(&self) -> f64 {
        match self {
            Conflict::Condition(evaluation) => 1.0 + evaluation.missed_by.unwrap_or(0.0),
            Conflict::Diagram(_) => 2.0,
        }
    }

    /// Whether it is the same rule, broken by the same object.
    pub fn is_like(&self, other: &Conflict) -> bool {
        match (self, other) {
            (Conflict::Condition(own), Conflict::Condition(other)) => {
                own.rule == other.rule && own.this == other.this
            }
            (Conflict::Diagram(own), Conflict::Diagram(other)) => own == other,
            _ => false,
        }
    }
}

/// In each, `None` is a judgement that was cut short.
impl<'m> Judged<'m> {
    pub fn of(catalogue: &Catalogue<'m>, state: State) -> Option<Judged<'m>> {
        let (model, empty) = (catalogue.model, State::default());
        let closed = model.constraint_ids().filter(|&id| model[id].context.is_none());
        let closed = closed.map(|id| (Rule::Constraint(id), &model[id].body));
        let initially =
            model.initially.iter().enumerate().map(|(at, condition)| (Rule::Initially(at), condition));
        let evaluations =
            closed.chain(initially).map(|(rule, condition)| evaluation(model, &empty, rule, condition, None));
        let evaluations = evaluations.collect::<Option<_>>()?;
        Judged { state: empty, conflicts: Vec::new(), evaluations }.changed_to(catalogue, state)
    }

    pub fn changed_to(&self, catalogue: &Catalogue<'m>, state: State) -> Option<Judged<'m>> {
        let (model, change) = (catalogue.model, self.state.change_to(&state));
        let mut changed = Footprint::default();
        // No earlier evaluation has read anything of a new object.
        let is_old = |object: &&ObjectId| self.state.exists(**object);
        for link in &change.links {
            let holders = link.ends.iter().chain(&link.object).filter(is_old);
            holders.for_each(|&object| changed.add(Read::Links(object, link.association)));
        }
        for (class, object) in &change.reclassified {
            changed.add(Read::Members(*class));
            Some(object).filter(is_old).into_iter().for_each(|&object| changed.add(Read::Classes(object)));
        }
        for &object in change.objects.iter().filter(is_old) {
            for slot in &change.slots {
                if let Slot::Attribute(id) = *slot
                    && self.state.attribute(object, id) != state.attribute(object, id)
                {
                    changed.add(Read::Attribute(object, id));
                }
            }
        }
        let (entered, left): (Vec<_>, Vec<_>) =
            change.reclassified.iter().copied().partition(|&(class, object)| state.is_in(object, class));
        let has_left = |old: &Evaluation| match (old.rule, &old.this) {
            (Rule::Constraint(id), Some((_, Value::Object(object)))) => {
                model[id].context.is_some_and(|(class, _)| left.contains(&(class, *object)))
            }
            _ => false,
        };
        let mut evaluations = Vec::with_capacity(self.evaluations.len());
        for old in self.evaluations.iter().filter(|old| left.is_empty() || !has_left(old)) {
            evaluations.push(match old.footprint.meets(&changed) {
                true => evaluation(model, &state, old.rule, old.condition, old.this.clone())?,
                false => old.clone(),
            });
        }
        for (class, object) in entered {
            for &id in &catalogue.constraints[class.0] {
                let this = model[id].context.map(|(_, this)| (this, object.into()));
                evaluations.push(evaluation(model, &state, Rule::Constraint(id), &model[id].body, this)?);
            }
        }
        let (elements, objects) = (model.classes.len() + model.associations.len(), state.objects().len());
        ambient::count(
            price::VALUE * (evaluations.len() + 4 * elements) as u64 + price::MOVE * objects as u64,
        );
        let broken = evaluations.iter().filter(|it| it.missed_by.is_some()).cloned().map(Conflict::Condition);
        let conflicts =
            diagram_violations(model, &state).into_iter().map(Conflict::Diagram).chain(broken).collect();
        Some(Judged { state, conflicts, evaluations })
    }
}

/// An evaluation that does not end, as that of a recursive `def` on a cycle, counts as broken.
fn evaluation<'m>(
    model: &Model,
    state: &State,
    rule: Rule,
    condition: &'m Expr,
    this: Option<(VariableId, Value)>,
) -> Option<Rc<Evaluation<'m>>> {
    let mut footprint = Footprint::default();
    let missed_by =
        match evaluate_watched(model, state, this.as_slice(), condition, &mut |read| footprint.add(read)) {
            Ok(value) => (!value.is_true()).then(|| gap(model, state, this.as_slice(), condition, true)),
            Err(Limit::Deadline) => return None,
            Err(_) => Some(1.0),
        };
    Some(Rc::new(Evaluation { rule, condition, this, missed_by, footprint }))
}
