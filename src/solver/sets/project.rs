//! Quantifier elimination by virtual substitution: Loos and Weispfenning's for rationals, and Cooper's for integers.
//!
//! If some value of a variable is in the set, then so is a very small one, or one at which the variable just enters an
//! interval of some node. These *test points* are terms over the other variables, and the projection is the union of
//! the set at each.

use ahash::AHashMap;

use super::{Affine, FormId, Node, Set, Sets, Variable};
use crate::runtime::{Stop, stack};
use crate::solver::datalog::Number;

/// The most values that are tried for one integer: in one period of its divisors, or in its whole range.
const MOST_VALUES: i64 = 1024;

#[derive(PartialEq, Eq, Hash)]
enum TestPoint {
    At(Affine),
    /// An infinitesimal above the term.
    After(Affine),
    /// Beyond all cuts in the direction of the sign, with the remainders that this number has.
    Far(Number, Number),
}

impl Sets {
    /// The points that are in the set for some values of the `hidden` variables, pruned.
    ///
    /// It is [`Stop::Incomplete`] for an integer of a wide range that has rationals as bounds on both sides.
    pub fn project(&mut self, set: Set, hidden: &dyn Fn(Variable) -> bool) -> Result<Set, Stop> {
        let mut set = self.prune(set)?;
        loop {
            let nodes = self.nodes_of(set);
            let forms = || nodes.iter().map(|node| &self.forms[node.form]);
            let tied = forms().filter(|form| !form.is_simple()).flat_map(|form| form.variables());
            // Rationals go first, since an integer is easier once it is compared with none.
            match tied
                .filter(|&variable| hidden(variable))
                .min_by_key(|&variable| (self.is_whole[variable], variable))
            {
                Some(variable) => set = self.eliminate(set, variable, &mut AHashMap::new())?,
                None if forms().any(|form| form.variables().any(hidden)) => break,
                None => return Ok(set),
            }
            set = self.prune(set)?;
        }
        let set = self.map(set, &mut AHashMap::new(), &mut |sets, node, children| {
            if sets.forms[node.form].variables().any(hidden) {
                children.iter().try_fold(Set::NONE, |union, &child| sets.choose(child, Set::ALL, union))
            } else {
                sets.node(node.form, &node.cuts, children)
            }
        })?;
        self.prune(set)
    }

    /// Goes down to the nodes that mention the variable, so that each part pays only for its own test points.
    fn eliminate(
        &mut self,
        set: Set,
        variable: Variable,
        known: &mut AHashMap<Set, Set>,
    ) -> Result<Set, Stop> {
        let Some(node) = self.top(set) else { return Ok(set) };
        if let Some(&result) = known.get(&set) {
            return Ok(result);
        }
        let term = self.forms[node.form].term.clone();
        let mut result = Set::NONE;
        if term.factor(variable).is_zero() {
            let children =
                node.children.iter().map(|&child| stack::deep(|| self.eliminate(child, variable, known)));
            let children = children.collect::<Result<Vec<_>, _>>()?;
            result = self.over_term(&term, &node, &children, |cut| cut.1)?;
        } else {
            for point in self.test_points(set, variable)? {
                let part = self.at(set, variable, &point)?;
                result = self.or(result, part)?;
            }
        }
        known.insert(set, result);
        Ok(result)
    }

    fn at(&mut self, set: Set, variable: Variable, point: &TestPoint) -> Result<Set, Stop> {
        let value = match point {
            TestPoint::At(term) | TestPoint::After(term) => term.clone(),
            TestPoint::Far(_, remainder) => remainder.clone().into(),
        };
        let exists = if self.is_whole[variable] { self.whole(&value)? } else { Set::ALL };
        let part = self.map(set, &mut AHashMap::new(), &mut |sets, node, children| {
            let form = &sets.forms[node.form];
            let factor = form.term.factor(variable);
            let term = form.term.under(&|other| (other == variable).then(|| value.clone()));
            match point {
                TestPoint::Far(sign, _) if !factor.is_zero() && !form.is_fraction => {
                    Ok(children[if (sign * &factor).is_positive() { node.cuts.len() } else { 0 }])
                }
                TestPoint::After(_) if !factor.is_zero() => {
                    sets.over_term(&term, node, children, |_| factor.is_negative())
                }
                _ => sets.over_term(&term, node, children, |cut| cut.1),
            }
        })?;
        self.choose(exists, part, Set::NONE)
    }

    fn test_points(&mut self, set: Set, variable: Variable) -> Result<Vec<TestPoint>, Stop> {
        let mut nodes = self.nodes_of(set);
        nodes.retain(|node| !self.forms[node.form].term.factor(variable).is_zero());
        let (fractions, nodes): (Vec<_>, Vec<_>) =
            nodes.into_iter().partition(|node| self.forms[node.form].is_fraction);
        let mut points = indexmap::IndexSet::<_, ahash::RandomState>::default();
        let mut forms: Vec<_> = nodes.iter().map(|node| node.form).collect();
        forms.sort_unstable();
        forms.dedup();
        forms.retain(|&form| !self.is_whole[variable] || self.is_whole_form(form));
        // An assignment leaves the variable only a few values, and they are all the test points that it needs.
        if let Some(&form) = forms.iter().find(|&&form| self.is_pinned(set, form, &mut AHashMap::new())) {
            for node in nodes.iter().filter(|node| node.form == form) {
                let kept = (0..node.cuts.len())
                    .filter(|&at| node.children[at] != Set::NONE && self.is_one_value(node, at));
                points.extend(kept.map(|at| TestPoint::At(self.solved(form, variable, &node.cuts[at].0))));
            }
            return Ok(points.into_iter().collect());
        }
        let divisor = fractions
            .iter()
            .fold(Number::ONE, |divisor, node| divisor.gcd(&self.forms[node.form].term.factor(variable)));
        let period = Number::ONE.over(&divisor);
        let from = |sign: Number| self.entries(&nodes, variable, &sign, &period);
        let upwards = from(Number::ONE);
        let downwards = self.is_whole[variable].then(|| from(Number::MINUS_ONE)).flatten();
        match upwards.into_iter().chain(downwards).min_by_key(Vec::len) {
            Some(entries) => points.extend(entries),
            None => points
                .extend(self.range(set, variable)?.map(|value| TestPoint::At(Number::from(value).into()))),
        }
        Ok(points.into_iter().collect())
    }

    /// Where the variable enters an interval as it moves in the direction of `sign`. `None` if an integer could do so
    /// at a rational bound, or in too many ways.
    fn entries(
        &self,
        nodes: &[std::rc::Rc<Node>],
        variable: Variable,
        sign: &Number,
        period: &Number,
    ) -> Option<Vec<TestPoint>> {
        let count = |number: &Number| number.to_i64().filter(|&count| count <= MOST_VALUES);
        let mut points: Vec<_> =
            (0..count(period)?).map(|remainder| TestPoint::Far(-sign, remainder.into())).collect();
        for node in nodes {
            let factor = self.forms[node.form].term.factor(variable);
            let rises = (&factor * sign).is_positive();
            for (at, (number, is_below)) in node.cuts.iter().enumerate() {
                if node.children[at + usize::from(rises)] == Set::NONE {
                } else if !self.is_whole[variable] {
                    let term = self.solved(node.form, variable, number);
                    points.push(if *is_below == rises {
                        TestPoint::After(term)
                    } else {
                        TestPoint::At(term)
                    });
                } else if self.is_whole_form(node.form) {
                    let steps = (0..count(&(&factor.abs() * period))?)
                        .map(|step| if rises { step + 1 } else { -step });
                    points.extend(steps.map(|step| {
                        TestPoint::At(self.solved(node.form, variable, &(number + &step.into())))
                    }));
                } else {
                    return None;
                }
            }
        }
        Some(points)
    }

    /// The values of an integer, if the set keeps it between near bounds.
    fn range(&mut self, set: Set, variable: Variable) -> Result<std::ops::RangeInclusive<i64>, Stop> {
        let own = Affine::variable(variable);
        let (_, [least, most]) =
            self.bounds(set).into_iter().find(|bound| bound.0 == own).ok_or(Stop::Incomplete)?;
        let (low, up_to) = (
            self.below(&own.minus(&least.clone().into()), true)?,
            self.below(&own.minus(&most.clone().into()), true)?,
        );
        let is_inside = self.and(set, low)? == Set::NONE && self.minus(set, up_to)? == Set::NONE;
        let is_near = &most - &least <= MOST_VALUES.into();
        least
            .to_i64()
            .zip(most.to_i64())
            .filter(|_| is_inside && is_near)
            .map(|(least, most)| least..=most)
            .ok_or(Stop::Incomplete)
    }

    fn is_whole_form(&self, form: FormId) -> bool {
        self.forms[form].variables().all(|variable| self.is_whole[variable])
    }

    /// The value of the variable at which the form has this value.
    fn solved(&self, form: FormId, variable: Variable, value: &Number) -> Affine {
        let term = &self.forms[form].term;
        Affine::variable(variable)
            .plus(&Number::MINUS_ONE.over(&term.factor(variable)), &term.minus(&value.clone().into()))
    }

    /// Whether the interval of this child is a single number, that of the cut above it.
    fn is_one_value(&self, node: &Node, child: usize) -> bool {
        let Some((lower, upper)) = child.checked_sub(1).map(|at| &node.cuts[at]).zip(node.cuts.get(child))
        else {
            return false;
        };
        lower.0 == upper.0 || (self.is_whole_form(node.form) && &lower.0 + &Number::ONE == upper.0)
    }

    /// Whether every point of the set lies on an edge that fixes the value of the form.
    fn is_pinned(&self, set: Set, form: FormId, known: &mut AHashMap<Set, bool>) -> bool {
        let Some(node) = self.top(set) else { return set == Set::NONE };
        if let Some(&is_pinned) = known.get(&set) {
            return is_pinned;
        }
        let is_pinned = node.children.iter().enumerate().all(|(at, &child)| match node.form == form {
            true => child == Set::NONE || self.is_one_value(&node, at),
            false => stack::deep(|| self.is_pinned(child, form, known)),
        });
        known.insert(set, is_pinned);
        is_pinned
    }
}
