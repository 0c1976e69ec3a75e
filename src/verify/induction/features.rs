//! Predicate templates: the *features*, or atomic tests, from which candidate lemmas are put together.
//!
//! The first tier has tests of states and links, and the conditions [mined](super::mining) from the model. The
//! second adds arithmetic: bounds, comparisons of two quantities, and the sums and remainders that are constant in
//! all known states. Those are guessed from samples, as Daikon guesses likely invariants.

use bauml_lang::model::{
    ClassId, ClassKind, Expr, ExprKind, Literal, Loop, Model, Moment, Navigation, Op, Type, VariableId,
};
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Zero};

use super::build::{self, compare, number};
use super::mining::{MinedExpr, MinedPredicates};
use crate::runtime::tuning::Threshold;

/// This many of a quantity's least known values are tried as bounds, and its greatest. Short runs show small values,
/// so a real bound tends to be among the first.
const LEAST_VALUES: usize = 4;
/// Few samples can overstate the step by which a quantity changes, so these factors of it are tried too.
const SMALL_PRIMES: [u8; 3] = [2, 3, 5];

/// What a feature tests, which decides how it may be combined with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A flag of a query's history.
    Flag,
    /// The object's own class or state.
    State,
    /// Any other condition.
    Plain,
    /// From an arithmetic template. A lemma may only forbid it to be true, and has at most one such feature.
    Arithmetic,
}

/// Collects the features of one table.
pub struct Features<'a> {
    pub model: &'a Model,
    pub mined: &'a MinedPredicates,
    /// By class, a variable for iterators.
    pub spare: &'a [VariableId],
    pub with_arithmetic: bool,
    pub found: Vec<(Kind, Expr)>,
    /// The numbers to make arithmetic tests of, with the constants to compare each to.
    pub quantities: Vec<(Expr, Vec<BigRational>)>,
    /// Sizes and sums that an attribute may always be equal to.
    pub aggregates: Vec<Expr>,
}

impl Features<'_> {
    pub fn of_the_whole_state(&mut self) {
        let (model, mined) = (self.model, self.mined);
        self.found.extend(
            mined
                .conditions
                .iter()
                .filter(|found| found.about.is_none())
                .map(|found| (Kind::Plain, found.expr.clone())),
        );
        mined
            .quantities
            .iter()
            .filter(|found| found.about.is_none())
            .for_each(|found| self.value(found.expr.clone()));
        for class in model.class_ids().filter(|_| self.with_arithmetic).take(2 * Threshold::Quantities.get())
        {
            self.found.push((Kind::Plain, Expr::test(Op::IsEmpty, vec![build::instances(class)])));
        }
    }

    /// `is_linked` says that the object is itself found by a link, so its own links are not followed.
    pub fn of_object(&mut self, object: &Expr, is_linked: bool) {
        let (model, mined) = (self.model, self.mined);
        let Some(class) = object.ty.class() else { return };
        let mut family = model.ancestors(class);
        let above = family.len();
        family.extend(&model.descendants(class)[1..]);
        let kind = if is_linked { Kind::Plain } else { Kind::State };
        self.found.extend(family[above..].iter().map(|&below| (kind, build::is_kind_of(object, below))));
        // The clock and the open constants belong to no object, but are compared with the attributes of all.
        if !is_linked && model[class].kind != ClassKind::Singleton {
            mined.globals.iter().for_each(|global| self.value(global.clone()));
        }
        for &relative in &family {
            for &attribute in &model[relative].attributes {
                let value = build::attribute(model, object, attribute);
                if model[attribute].optional {
                    self.found.push((Kind::Plain, Expr::test(Op::IsUndefined, vec![value.clone()])));
                }
                self.value(value);
            }
        }
        for def in model.def_ids().filter(|&def| {
            family.contains(&model[def].owner) && model[def].parameters.is_empty() && !model[def].recursive
        }) {
            let object = Box::new(build::seen_as(model, object, model[def].owner));
            self.value(build::expr(
                ExprKind::Call { object, def, arguments: Vec::new(), moment: Moment::Now },
                model[def].ty.clone(),
            ));
        }
        let applied = |phrase: &MinedExpr| {
            let variable = phrase.about.filter(|&variable| {
                model[variable].ty.class().is_some_and(|class| family.contains(&class))
            })?;
            Some(build::substituted(model, &phrase.expr, variable, object))
        };
        if !is_linked || self.with_arithmetic {
            self.found.extend(mined.conditions.iter().filter_map(applied).map(|expr| (Kind::Plain, expr)));
        }
        if !is_linked {
            mined.quantities.iter().filter_map(applied).for_each(|quantity| self.value(quantity));
            navigations(model).filter(|(source, ..)| family.contains(source)).for_each(
                |(source, navigation, may_lack)| {
                    self.of_links(&build::seen_as(model, object, source), navigation, may_lack);
                },
            );
        }
    }

    fn of_links(&mut self, object: &Expr, navigation: Navigation, may_lack: bool) {
        let model = self.model;
        let Some(target) = model.navigation_target(navigation) else { return };
        let all = build::navigate(object, navigation, target, false);
        self.found.extend(may_lack.then(|| (Kind::Plain, Expr::test(Op::IsEmpty, vec![all.clone()]))));
        if model.leads_to_one(navigation) {
            return self.of_object(&build::navigate(object, navigation, target, true), true);
        }
        let variable = self.spare[target.0];
        if self.with_arithmetic {
            self.add_aggregates(all.clone(), target);
        }
        for &below in model
            .descendants(target)
            .iter()
            .skip(1)
            .filter(|_| self.with_arithmetic)
            .take(Threshold::Quantities.get())
        {
            let is_in = build::is_kind_of(&model.variable(variable, object.span), below);
            self.found.push((Kind::Plain, build::iterate(Loop::Exists, all.clone(), variable, is_in)));
        }
    }

    /// Notes the size and the sums of the objects, and of those in each state or with each flag.
    pub fn add_aggregates(&mut self, objects: Expr, class: ClassId) {
        let (model, variable) = (self.model, self.spare[class.0]);
        let member = model.variable(variable, objects.span);
        let attributes =
            model.ancestors(class).into_iter().flat_map(|ancestor| model[ancestor].attributes.clone());
        let values: Vec<Expr> = attributes
            .map(|id| build::attribute(model, &member, id))
            .take(Threshold::Quantities.get())
            .collect();
        let states =
            model.descendants(class).into_iter().skip(1).map(|below| build::is_kind_of(&member, below));
        let flags = values
            .iter()
            .filter(|value| value.ty == Type::Boolean)
            .flat_map(|flag| [flag.clone(), build::not(flag.clone())]);
        let parts = states
            .chain(flags)
            .take(Threshold::Quantities.get())
            .map(|test| build::iterate(Loop::Select, objects.clone(), variable, test));
        for part in [objects.clone()].into_iter().chain(parts) {
            let numbers = values.iter().filter(|value| matches!(value.ty, Type::Integer | Type::Real));
            self.aggregates.extend(numbers.map(|value| build::sum(part.clone(), variable, value.clone())));
            self.aggregates.push(build::size(part));
        }
    }

    /// Adds the tests of a Boolean or an enumeration. A number is noted as a quantity, for [`Self::finish`].
    pub fn value(&mut self, value: Expr) {
        match value.ty {
            Type::Boolean => self.found.push((Kind::Plain, value)),
            Type::Enum(id) => {
                let literals = (0..self.model[id].literals.len())
                    .map(|at| Expr::literal(Literal::Enum(id, at), value.span));
                self.found
                    .extend(literals.map(|literal| (Kind::Plain, compare(&value, Op::Equal, &literal))));
            }
            Type::Integer | Type::Real | Type::Date if self.with_arithmetic => {
                let mut thresholds = vec![BigRational::zero()];
                if let ExprKind::Attribute { attribute, .. } = value.kind {
                    thresholds.extend(self.mined.thresholds.get(&attribute).into_iter().flatten().cloned());
                }
                self.quantities.push((value, thresholds));
            }
            _ => {}
        }
    }

    /// Makes the arithmetic tests. `samples` gives a quantity's value in each known row.
    pub fn finish(mut self, samples: impl Fn(&Expr) -> Vec<Option<BigRational>>) -> Vec<(Kind, Expr)> {
        let mut tests = Vec::new();
        let known: Vec<_> = self.quantities.iter().map(|(quantity, _)| samples(quantity)).collect();
        for ((quantity, thresholds), known) in
            self.quantities.iter_mut().zip(&known).filter(|((quantity, _), _)| quantity.ty != Type::Date)
        {
            let seen: std::collections::BTreeSet<&BigRational> = known.iter().flatten().collect();
            thresholds.extend(seen.iter().take(LEAST_VALUES).chain(seen.last()).map(|&value| value.clone()));
            for threshold in thresholds.iter() {
                tests.extend(
                    [Op::Less, Op::Greater, Op::LessOrEqual, Op::GreaterOrEqual]
                        .map(|op| compare(quantity, op, &number(threshold))),
                );
            }
            if let Some(&first) = seen.first().filter(|_| quantity.ty == Type::Integer) {
                let step = seen
                    .iter()
                    .fold(num_bigint::BigInt::zero(), |step, &value| step.gcd(&(value - first).to_integer()));
                let primes = SMALL_PRIMES
                    .map(num_bigint::BigInt::from)
                    .into_iter()
                    .filter(|prime| step.is_multiple_of(prime));
                for step in
                    primes.chain([step.clone()]).filter(|modulus| !step.is_zero() && !modulus.is_one())
                {
                    let rest = first.to_integer().mod_floor(&step);
                    let shifted = if rest.is_zero() {
                        quantity.clone()
                    } else {
                        build::arithmetic(Op::Subtract, quantity, &number(&rest.into()))
                    };
                    tests.push(compare(
                        &build::arithmetic(Op::Mod, &shifted, &number(&step.into())),
                        Op::NotEqual,
                        &build::integer(0),
                    ));
                }
            }
        }
        // An attribute is tested against an aggregate only if the two are equal in every known row, and not always
        // zero.
        let is_counter = |(quantity, known): &(&Expr, &Vec<Option<BigRational>>)| {
            matches!(quantity.kind, ExprKind::Attribute { .. })
                && known.iter().flatten().any(|value| !value.is_zero())
        };
        let counters: Vec<_> =
            self.quantities.iter().map(|(quantity, _)| quantity).zip(&known).filter(is_counter).collect();
        for aggregate in
            self.aggregates.iter().take(if counters.is_empty() { 0 } else { Threshold::Aggregates.get() })
        {
            let values = samples(aggregate);
            tests.extend(
                counters
                    .iter()
                    .filter(|(_, known)| **known == values)
                    .map(|(quantity, _)| compare(quantity, Op::NotEqual, aggregate)),
            );
        }
        let compared = self
            .quantities
            .iter()
            .map(|(quantity, _)| quantity)
            .zip(&known)
            .take(Threshold::Quantities.get());
        for (at, (a, of_a)) in compared.clone().enumerate() {
            for (b, of_b) in
                compared.clone().take(at).filter(|(b, _)| (a.ty == Type::Date) == (b.ty == Type::Date))
            {
                tests.extend([Op::Less, Op::Greater].map(|op| compare(a, op, b)));
                let pairs: Vec<_> =
                    of_a.iter().zip(of_b).filter_map(|(a, b)| a.as_ref().zip(b.as_ref())).collect();
                for op in [Op::Add, Op::Subtract]
                    .into_iter()
                    .filter(|_| a.ty != Type::Date && pairs.iter().any(|pair| *pair != pairs[0]))
                {
                    let mut results = pairs.iter().map(|&(a, b)| if op == Op::Add { a + b } else { a - b });
                    if let Some(first) = results.next().filter(|first| results.all(|other| other == *first)) {
                        tests.push(compare(&build::arithmetic(op, a, b), Op::NotEqual, &number(&first)));
                    }
                }
            }
        }
        self.found.extend(tests.into_iter().map(|test| (Kind::Arithmetic, test)));
        self.found
    }
}

/// Each step along an association: where it starts, and whether it may lead to nothing.
pub fn navigations(model: &Model) -> impl Iterator<Item = (ClassId, Navigation, bool)> {
    model.association_ids().flat_map(move |association| {
        let (roles, class) = (&model[association].roles, model[association].class);
        roles.iter().enumerate().flat_map(move |(from, role)| {
            let may_lack = roles.len() != 2 || roles[1 - from].lower == 0;
            let across = (roles.len() == 2)
                .then(|| (role.class, Navigation::ToEnd { association, from, to: 1 - from }, may_lack));
            let to_links = class.map(|_| {
                (role.class, Navigation::ToLinks { association, from }, may_lack && across.is_none())
            });
            [
                across,
                to_links,
                class.map(|class| (class, Navigation::FromLink { association, to: from }, false)),
            ]
            .into_iter()
            .flatten()
        })
    })
}
