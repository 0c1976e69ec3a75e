//! Sizes and sums as terms: of an object's links or of a whole class, in all and by the members' states.
//!
//! A [`Family`] is one such sum together with the ways to divide its members. An equation is found over the parts,
//! and then written with as few sums as will do.

use bauml_lang::model::{ClassId, ClassKind, Expr, ExprKind, Literal, Loop, Op, Type, VariableId};

use super::mining::has_operation;
use super::{Domain, ITERATORS, Term, TermId, Vocabulary, Words, navigations, weight};
use crate::runtime::tuning::Threshold;
use crate::verify::induction::build;

pub struct Family {
    domain: Domain,
    members: Expr,
    variable: VariableId,
    /// What each member adds. `None` counts them.
    summand: Option<Expr>,
    weight: usize,
    /// Lists of tests, of which each member passes exactly one.
    partitions: Vec<Vec<Expr>>,
}

#[derive(Clone, Copy)]
pub struct Aggregate {
    /// A position in [`Vocabulary::families`].
    pub family: usize,
    /// If it takes only some members: the partition, and the test in it.
    pub part: Option<(usize, usize)>,
}

impl Vocabulary {
    /// The ways to divide the instances of a class: by state or subclass, by a flag, or by the value of an enum.
    pub(super) fn partitions(&self, member: &Expr, class: ClassId) -> Vec<Vec<Expr>> {
        let (model, mut partitions) = (&self.model, Vec::new());
        let either_way = |test: Expr| vec![test.clone(), build::not(test)];
        let children = model[class].children.iter().map(|&child| build::is_kind_of(member, child));
        if model[class].kind == ClassKind::Artifact || (model[class].is_abstract && !model[class].overlapping)
        {
            partitions.push(children.collect());
        } else {
            partitions.extend(children.map(either_way));
        }
        let attributes = model.ancestors(class).into_iter().flat_map(|class| model[class].attributes.clone());
        for id in attributes.filter(|&id| !model[id].optional) {
            let value = build::attribute(model, member, id);
            match value.ty {
                Type::Boolean => partitions.push(either_way(value)),
                Type::Enum(id) => {
                    let literal = |at| Expr::literal(Literal::Enum(id, at), value.span);
                    let literals = (0..model[id].literals.len()).map(literal);
                    partitions
                        .push(literals.map(|literal| build::compare(&value, Op::Equal, &literal)).collect());
                }
                _ => {}
            }
        }
        partitions
    }

    /// Adds the products of two of the object's numbers, where the model multiplies numbers like them.
    pub(super) fn add_products(&mut self, words: &mut Words, root: ClassId) {
        let this = self.variable(0, root);
        for product in self.products(&this, root) {
            words.quantities.push(self.term(Some(root), product, weight::PRODUCT));
        }
    }

    fn numbers(&self, object: &Expr, class: ClassId) -> Vec<Expr> {
        let mut numbers = self.properties(object, &self.model.ancestors(class));
        numbers.retain(|number| match number.kind {
            ExprKind::Attribute { attribute, .. } => {
                matches!(number.ty, Type::Integer | Type::Real) && !self.model[attribute].optional
            }
            _ => false,
        });
        numbers
    }

    /// One factor is the object's own. The other may be that of a linked object, as a price often is.
    fn products(&mut self, object: &Expr, class: ClassId) -> Vec<Expr> {
        if self.units.products.is_empty() {
            return Vec::new();
        }
        let (model, mut factors) = (self.model.clone(), self.numbers(object, class));
        let own = factors.len();
        for (_, way, _) in navigations(&model).filter(|&(source, way, may_lack)| {
            model.inherits(class, source) && model.leads_to_one(way) && !may_lack
        }) {
            let Some(target) = model.navigation_target(way) else { continue };
            factors.extend(self.numbers(&build::navigate(object, way, target, true), target));
        }
        let pairs = (0..own).flat_map(|a| (a..factors.len()).map(move |b| (a, b)));
        let pairs = pairs.filter(|&(a, b)| self.units.are_multiplied(&factors[a], &factors[b]));
        let products = pairs.map(|(a, b)| build::arithmetic(Op::Multiply, &factors[a], &factors[b]));
        products.take(Threshold::Quantities.get()).collect()
    }

    /// Adds the size of a set of objects and the sums over it.
    pub(super) fn add_aggregates(
        &mut self,
        words: &mut Words,
        domain: Domain,
        members: &Expr,
        class: ClassId,
    ) {
        let (variable, member) = self.iterator(0, class);
        let mut summands = vec![(None, 1)];
        summands.extend(self.summands(&member, class, 1).into_iter().map(|(expr, sums)| (Some(expr), sums)));
        let room = words.quantities.len() + Threshold::Aggregates.get();
        for (summand, sums) in summands {
            let partitions = if sums == 1 { self.partitions(&member, class) } else { Vec::new() };
            let of_product = if summand.as_ref().is_some_and(|it| has_operation(it, Op::Multiply)) {
                weight::PRODUCT
            } else {
                0
            };
            let parts = partitions.iter().enumerate();
            let parts: Vec<_> =
                parts.flat_map(|(at, tests)| (0..tests.len()).map(move |test| (at, test))).collect();
            let (members, weight) = (
                members.clone(),
                sums * weight::DETOUR + usize::from(domain.is_none()) * weight::VARIABLE + of_product,
            );
            self.families.push(Family { domain, members, variable, summand, weight, partitions });
            let family = self.families.len() - 1;
            words.quantities.extend((words.quantities.len() < room).then(|| self.aggregate(family, None)));
            for (partition, test) in parts.into_iter().take(room.saturating_sub(words.quantities.len())) {
                words.quantities.push(self.aggregate(family, Some((partition, &[test]))));
            }
        }
    }

    /// What is worth summing over the instances of a class, each with the number of sums that this makes.
    fn summands(&mut self, member: &Expr, class: ClassId, level: usize) -> Vec<(Expr, usize)> {
        let model = self.model.clone();
        let mut plain = self.numbers(member, class);
        plain.retain(
            |number| !matches!(number.kind, ExprKind::Attribute { attribute, .. } if model[attribute].key),
        );
        plain.extend(self.products(member, class));
        let mut summands: Vec<_> = plain.into_iter().map(|number| (number, 1)).collect();
        let is_onward = |&(source, way, _): &(ClassId, _, bool)| {
            level < ITERATORS && model.inherits(class, source) && !model.leads_to_one(way)
        };
        for (_, way, _) in navigations(&model).filter(is_onward) {
            let Some(target) = model.navigation_target(way) else { continue };
            let (members, (variable, inner)) =
                (build::navigate(member, way, target, false), self.iterator(level, target));
            summands.push((build::size(members.clone()), 2));
            // A sum of sums has no parts of its own, so it is listed for each state of the innermost members.
            let states = self.partitions(&inner, target).into_iter().next().into_iter().flatten();
            let by_state = states.map(|test| build::iterate(Loop::Select, members.clone(), variable, test));
            let parts: Vec<_> = [members.clone()].into_iter().chain(by_state).collect();
            for (summand, _) in self.summands(&inner, target, level + 1) {
                summands.extend(
                    parts.iter().map(|part| (build::sum(part.clone(), variable, summand.clone()), 2)),
                );
            }
        }
        summands
    }

    /// How many tests a partition of the family has.
    pub fn partition_size(&self, family: usize, partition: usize) -> usize {
        self.families[family].partitions[partition].len()
    }

    /// The family's sum over all members, or over those that pass one of some tests of a partition.
    pub fn aggregate(&mut self, family: usize, part: Option<(usize, &[usize])>) -> TermId {
        let Family { domain, members, variable, summand, weight, partitions } = &self.families[family];
        let (mut members, mut weight) = (members.clone(), *weight);
        let part = part.filter(|(partition, chosen)| chosen.len() < partitions[*partition].len());
        if let Some((partition, chosen)) = part {
            let tests = &partitions[partition];
            let names_the_chosen = 2 * chosen.len() <= tests.len();
            let named = (0..tests.len()).filter(|at| chosen.contains(at) == names_the_chosen);
            let test = Expr::balanced(Op::Or, named.map(|at| tests[at].clone()).collect());
            let iterator = if names_the_chosen { Loop::Select } else { Loop::Reject };
            (members, weight) = (build::iterate(iterator, members, *variable, test), weight + weight::DETOUR);
        }
        let expr = match summand {
            Some(summand) => build::sum(members, *variable, summand.clone()),
            None => build::size(members),
        };
        let aggregate = match part {
            None => Some(Aggregate { family, part: None }),
            Some((partition, &[test])) => Some(Aggregate { family, part: Some((partition, test)) }),
            Some(_) => None,
        };
        self.enter(Term { aggregate, ..self.describe(*domain, expr, weight) })
    }
}
