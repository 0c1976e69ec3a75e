//! A class diagram as linear inequalities over the number of objects in each class and of links in each
//! association (Lenzerini and Nobili).
//!
//! Every valid state is finite, so its counts satisfy them. The schema has one number for each class, however many
//! objects there are. So it shows at once what the search for objects never ends on: that a class has no room for an
//! instance, because each needs more partners than there can be.

use bauml_lang::model::{AssociationId, ClassId, Goal, Model, Slot};
use num_bigint::BigInt;

use super::Reason;
use super::logic::rules::Rules;
use super::logic::{Definition, Prop, Term};
use crate::solver::datalog::{Comparison, Instance, Number, Operator, Origin, PredicateId, Schema, Sort};

#[derive(Default)]
pub struct Census {
    rules: Rules,
    /// By class and by association, its count, and the predicate that this is not zero.
    classes: Vec<(Definition, Option<PredicateId>)>,
    associations: Vec<(Definition, Option<PredicateId>)>,
    /// By origin, the rule of the diagram, and whether it is an upper bound. An infinite state could meet all rules
    /// but those.
    pub reasons: Vec<(Reason, bool)>,
}

impl Census {
    pub fn of(model: &Model) -> Census {
        let mut census = Census::default();
        census.classes = model.classes.iter().map(|class| census.declare(&class.name)).collect();
        for association in &model.associations {
            let own = association.class.map(|class| census.classes[class.0].clone());
            let count = own.unwrap_or_else(|| census.declare(&association.name));
            census.associations.push(count);
        }
        model.class_ids().for_each(|class| census.require_hierarchy(model, class));
        model.association_ids().for_each(|association| census.require_multiplicities(model, association));
        census
    }

    pub fn schema(&self) -> &Schema {
        &self.rules.schema
    }

    /// The predicate, with no argument, that the class or association is not empty.
    pub fn is_inhabited(&self, slot: Slot) -> Option<PredicateId> {
        match slot {
            Slot::Class(id) => self.classes[id.0].1,
            Slot::Association(id) => self.associations[id.0].1,
            Slot::Attribute(_) | Slot::Variable(_) => None,
        }
    }

    /// What must not be empty for the goal, if it asks for no more than that.
    pub fn subject(goal: Goal) -> Option<Slot> {
        match goal {
            Goal::LiveClass(id) => Some(Slot::Class(id)),
            Goal::LiveAssociation(id) => Some(Slot::Association(id)),
            _ => None,
        }
    }

    /// By class, its number of objects in the instance.
    pub fn counts(&self, instance: &Instance) -> Vec<usize> {
        let count = |function: &Definition| {
            let value = instance.facts.get(&function.predicate?)?.first()?.last()?;
            usize::try_from(value.number()?.to_i64()?).ok()
        };
        self.classes.iter().map(|(function, _)| count(function).unwrap_or(0)).collect()
    }

    fn declare(&mut self, name: &str) -> (Definition, Option<PredicateId>) {
        let count = self.rules.total_base(&format!("count_{name}"), &[], &[], Sort::Integer);
        self.rules.require(None, &true.into(), &at_most(&0.into(), &count.value(&[])));
        let some =
            self.rules.seal(&format!("some_{name}"), &[], &[], None, vec![is_some(&count.value(&[])).into()]);
        (count, some.predicate)
    }

    fn count(&self, class: ClassId) -> Term {
        self.classes[class.0].0.value(&[])
    }

    fn origin(&mut self, reason: Reason, is_upper_bound: bool) -> Option<Origin> {
        self.reasons.push((reason, is_upper_bound));
        Some(Origin(self.reasons.len() - 1))
    }

    fn require_hierarchy(&mut self, model: &Model, id: ClassId) {
        let (class, own, always) = (&model[id], self.count(id), Prop::from(true));
        let children: Vec<_> = class.children.iter().map(|&child| self.count(child)).collect();
        children.iter().for_each(|child| self.rules.require(None, &always, &at_most(child, &own)));
        if children.len() > 1 && !class.overlapping {
            let origin = self.origin(Reason::disjoint(class), false);
            self.rules.require(origin, &always, &at_most(&sum(&children), &own));
        }
        if class.is_abstract {
            let origin = self.origin(Reason::is_abstract(class), false);
            self.rules.require(origin, &always, &at_most(&own, &sum(&children)));
        }
    }

    fn require_multiplicities(&mut self, model: &Model, id: AssociationId) {
        let (association, links, always) =
            (&model[id], self.associations[id.0].0.value(&[]), Prop::from(true));
        for role in &association.roles {
            self.rules.require(None, &is_some(&links), &is_some(&self.count(role.class)));
        }
        let [first, second] = &association.roles[..] else { return };
        for (near, far) in [(first, second), (second, first)] {
            let (objects, partners) = (self.count(near.class), self.count(far.class));
            let times = |bound| number(bound).apply(Operator::Multiply, &objects);
            if far.lower > 0 {
                let origin = self.origin(Reason::multiplicity(association, far), false);
                self.rules.require(origin, &always, &at_most(&times(far.lower), &links));
                self.rules.require(origin, &is_some(&objects), &at_most(&number(far.lower), &partners));
            }
            if let Some(upper) = far.upper {
                let origin = self.origin(Reason::multiplicity(association, far), true);
                self.rules.require(origin, &always, &at_most(&links, &times(upper)));
            }
        }
    }
}

fn number(bound: u64) -> Term {
    Number::from(BigInt::from(bound)).into()
}

fn at_most(left: &Term, right: &Term) -> Prop {
    left.compare(Comparison::LessOrEqual, right)
}

fn is_some(count: &Term) -> Prop {
    at_most(&1.into(), count)
}

/// As a balanced tree, so that a class with thousands of subclasses makes no deep term.
fn sum(terms: &[Term]) -> Term {
    match terms {
        [] => 0.into(),
        [only] => only.clone(),
        _ => {
            let (left, right) = terms.split_at(terms.len() / 2);
            sum(left).apply(Operator::Add, &sum(right))
        }
    }
}
