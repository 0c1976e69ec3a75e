//! Sets of points in linear arithmetic, as linear decision diagrams (Chaki, Gurfinkel and Strichman).
//!
//! A node looks at the value of one linear *form*, and has a child for each interval of that value. Nodes are
//! hash-consed and ordered as in a BDD, so Boolean operations are cheap, and independent variables do not multiply.
//! While each form has one variable, equal sets have equal diagrams. A form of several variables can contradict those
//! above it, and [`Sets::prune`] asks the SMT core which paths are real. `project` eliminates quantifiers.

mod feasible;
mod omega;
mod project;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use ahash::{AHashMap, RandomState};
use indexmap::IndexSet;

pub use self::feasible::is_satisfiable;
use super::datalog::Number;
use super::smt::add;
use crate::runtime::cost::price;
use crate::runtime::{Budget, Stop, stack};

/// Roughly what a node or a cached result takes.
const BYTES_PER_ENTRY: usize = 100;

pub type Variable = usize;
type FormId = usize;

/// A diagram in a [`Sets`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Set(u32);

impl Set {
    pub const NONE: Set = Set(0);
    pub const ALL: Set = Set(1);
}

/// A sum of multiples of variables, and a constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Affine {
    /// Sorted by variable, with no zero factor.
    sum: Vec<(Variable, Number)>,
    constant: Number,
}

impl From<Number> for Affine {
    fn from(constant: Number) -> Self {
        Self { sum: Vec::new(), constant }
    }
}

impl Affine {
    pub fn variable(variable: Variable) -> Self {
        Self { sum: vec![(variable, Number::ONE)], constant: Number::ZERO }
    }

    /// `self + factor * other`
    #[must_use]
    pub fn plus(&self, factor: &Number, other: &Self) -> Self {
        let sum = add(&self.sum, factor, &other.sum, |_, _| {});
        Self { sum, constant: &self.constant + &(factor * &other.constant) }
    }

    #[must_use]
    pub fn times(&self, factor: &Number) -> Self {
        Self::default().plus(factor, self)
    }

    #[must_use]
    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&Number::MINUS_ONE, other)
    }

    fn factor(&self, variable: Variable) -> Number {
        self.sum
            .binary_search_by_key(&variable, |term| term.0)
            .map_or(Number::ZERO, |at| self.sum[at].1.clone())
    }

    /// With each variable replaced by what `image` gives for it, if anything.
    fn under(&self, image: &dyn Fn(Variable) -> Option<Affine>) -> Self {
        let add = |total: Self, (variable, factor): &(Variable, Number)| {
            total.plus(factor, &image(*variable).unwrap_or_else(|| Self::variable(*variable)))
        };
        self.sum.iter().fold(self.constant.clone().into(), add)
    }
}

/// What a node looks at.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Form {
    term: Affine,
    /// Whether it looks only at the fractional part of the term. That is how a diagram says "is divisible by".
    is_fraction: bool,
}

impl Form {
    /// Whether each interval of its value leaves its variable some value, whatever the other variables have.
    fn is_simple(&self) -> bool {
        self.term.sum.len() == 1 && !self.is_fraction
    }

    fn variables(&self) -> impl Iterator<Item = Variable> {
        self.term.sum.iter().map(|term| term.0)
    }
}

/// The end of an interval: a number, and whether the interval below has it.
type Cut = (Number, bool);

#[derive(PartialEq, Eq, Hash)]
struct Node {
    form: FormId,
    /// In ascending order.
    cuts: Vec<Cut>,
    /// One more than there are cuts. No two neighbours are equal.
    children: Vec<Set>,
    /// Whether every form from here down is simple.
    is_simple: bool,
}

/// Where [`Sets::widen`] may cut each form.
#[derive(Default)]
pub struct Thresholds(AHashMap<FormId, Vec<Cut>>);

/// Holds diagrams over a fixed list of variables.
pub struct Sets {
    is_whole: Vec<bool>,
    forms: IndexSet<Form, RandomState>,
    nodes: IndexSet<Rc<Node>, RandomState>,
    choices: AHashMap<[Set; 3], Set>,
    pruned: AHashMap<Set, Set>,
    paths: AHashMap<Vec<feasible::Interval>, bool>,
    pub budget: Budget,
}

impl Sets {
    /// `is_whole` says of each variable whether it is an integer. The others are rationals.
    pub fn new(is_whole: Vec<bool>, budget: Budget) -> Self {
        let (forms, nodes, choices, pruned, paths) = Default::default();
        Self { is_whole, forms, nodes, choices, pruned, paths, budget }
    }

    fn top(&self, set: Set) -> Option<Rc<Node>> {
        self.nodes.get_index((set.0 as usize).checked_sub(2)?).cloned()
    }

    /// A form comes after those of its single variables, so that pruning knows their bounds when it gets there.
    fn level(&self, form: FormId) -> (Option<Variable>, bool, FormId) {
        (self.forms[form].variables().last(), !self.forms[form].is_simple(), form)
    }

    fn charge(&self, edges: usize) -> Result<(), Stop> {
        self.budget.count(price::DIAGRAM_EDGE * edges as u64);
        let entries = self.nodes.len() + self.choices.len() / 2;
        if entries.is_multiple_of(1024) {
            self.budget.check_holding(BYTES_PER_ENTRY * entries)
        } else {
            self.budget.check()
        }
    }

    /// The children must lie below the form.
    fn node(&mut self, form: FormId, cuts: &[Cut], children: &[Set]) -> Result<Set, Stop> {
        self.charge(children.len())?;
        let changes = cuts.iter().zip(children.windows(2)).filter(|(_, pair)| pair[0] != pair[1]);
        let cuts: Vec<_> = changes.map(|(cut, _)| cut.clone()).collect();
        let mut children = children.to_vec();
        children.dedup();
        if let [only] = children[..] {
            return Ok(only);
        }
        let is_simple = self.forms[form].is_simple() && children.iter().all(|&child| self.is_simple(child));
        Ok(Set(self.nodes.insert_full(Rc::new(Node { form, cuts, children, is_simple })).0 as u32 + 2))
    }

    fn is_simple(&self, set: Set) -> bool {
        self.top(set).is_none_or(|node| node.is_simple)
    }

    /// The points at which the term is negative, or with `or_zero` not positive.
    pub fn below(&mut self, term: &Affine, or_zero: bool) -> Result<Set, Stop> {
        let Some((_, first)) = term.sum.first() else {
            let holds = term.constant.is_negative() || (or_zero && term.constant.is_zero());
            return Ok(if holds { Set::ALL } else { Set::NONE });
        };
        // Scaled to whole, coprime factors of which the first is positive, so that multiples share a form.
        let divisor = term.sum.iter().fold(Number::ZERO, |divisor, (_, factor)| divisor.gcd(factor));
        let is_flipped = first.is_negative();
        let Affine { sum, constant } =
            term.times(&(if is_flipped { Number::MINUS_ONE } else { Number::ONE }).over(&divisor));
        let mut cut = (-&constant, or_zero != is_flipped);
        if sum.iter().all(|term| self.is_whole[term.0]) {
            cut = (if cut.1 { cut.0.floor() } else { &cut.0.ceil() - &Number::ONE }, true);
        }
        let form = Form { term: Affine { sum, constant: Number::ZERO }, is_fraction: false };
        let form = self.forms.insert_full(form).0;
        self.node(form, &[cut], if is_flipped { &[Set::NONE, Set::ALL] } else { &[Set::ALL, Set::NONE] })
    }

    /// The points at which the term is zero.
    pub fn zero(&mut self, term: &Affine) -> Result<Set, Stop> {
        let (at_most, less) = (self.below(term, true)?, self.below(term, false)?);
        self.choose(less, Set::NONE, at_most)
    }

    /// The points at which a term over integers is whole.
    fn whole(&mut self, term: &Affine) -> Result<Set, Stop> {
        let fraction = |number: &Number| number - &number.floor();
        let sum = term.sum.iter().map(|(variable, factor)| (*variable, fraction(factor)));
        let term = Affine {
            sum: sum.filter(|term| !term.1.is_zero()).collect(),
            constant: fraction(&term.constant),
        };
        if term.sum.is_empty() {
            return self.zero(&term);
        }
        let form = self.forms.insert_full(Form { term, is_fraction: true }).0;
        self.node(form, &[(Number::ZERO, true)], &[Set::ALL, Set::NONE])
    }

    /// If-then-else, on which all Boolean operations rest. The result is not pruned.
    pub fn choose(&mut self, test: Set, then: Set, otherwise: Set) -> Result<Set, Stop> {
        let operands = [test, then, otherwise];
        match operands {
            [Set::ALL, ..] => return Ok(then),
            [Set::NONE, ..] => return Ok(otherwise),
            [_, Set::ALL, Set::NONE] => return Ok(test),
            _ if then == otherwise => return Ok(then),
            _ if let Some(&known) = self.choices.get(&operands) => return Ok(known),
            _ => {}
        }
        let tops = operands.map(|set| self.top(set));
        let form =
            tops.iter().flatten().map(|node| node.form).min_by_key(|&form| self.level(form)).unwrap_or(0);
        let tops = tops.map(|top| top.filter(|node| node.form == form));
        let mut cuts: Vec<_> = tops.iter().flatten().flat_map(|node| node.cuts.iter().cloned()).collect();
        cuts.sort();
        cuts.dedup();
        let (mut children, mut positions) = (Vec::with_capacity(cuts.len() + 1), [0; 3]);
        for end in cuts.iter().map(Some).chain([None]) {
            let [test, then, otherwise] = [0, 1, 2].map(|at| {
                let Some(node) = &tops[at] else { return operands[at] };
                let child = node.children[positions[at]];
                positions[at] += usize::from(node.cuts.get(positions[at]) == end);
                child
            });
            children.push(stack::deep(|| self.choose(test, then, otherwise))?);
        }
        let result = self.node(form, &cuts, &children)?;
        self.choices.insert(operands, result);
        Ok(result)
    }

    /// The intersection, pruned. So it is [`Set::NONE`] just if it is empty.
    pub fn and(&mut self, one: Set, other: Set) -> Result<Set, Stop> {
        self.choose(one, other, Set::NONE).and_then(|set| self.prune(set))
    }

    /// The difference, pruned.
    pub fn minus(&mut self, one: Set, other: Set) -> Result<Set, Stop> {
        self.choose(other, Set::NONE, one).and_then(|set| self.prune(set))
    }

    /// The union, pruned.
    pub fn or(&mut self, one: Set, other: Set) -> Result<Set, Stop> {
        self.choose(one, Set::ALL, other).and_then(|set| self.prune(set))
    }

    /// Each node of the diagram, once.
    fn nodes_of(&self, set: Set) -> Vec<Rc<Node>> {
        let (mut seen, mut nodes) = (IndexSet::<_, RandomState>::from_iter([set]), Vec::new());
        let mut next = 0;
        while let Some(&set) = seen.get_index(next) {
            next += 1;
            nodes.extend(self.top(set).inspect(|node| seen.extend(&node.children)));
        }
        self.budget.count(price::DIAGRAM_EDGE * nodes.len() as u64);
        nodes
    }

    /// The variables that the diagram looks at, in order.
    pub fn support(&self, set: Set) -> Vec<Variable> {
        let nodes = self.nodes_of(set);
        let mut variables: Vec<_> = nodes.iter().flat_map(|node| self.forms[node.form].variables()).collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    /// Each linear term that the diagram compares with a number, with the least and the greatest of those numbers.
    pub fn bounds(&self, set: Set) -> Vec<(Affine, [Number; 2])> {
        let mut bounds = indexmap::IndexMap::<_, [Number; 2], RandomState>::default();
        for node in self.nodes_of(set).iter().filter(|node| !self.forms[node.form].is_fraction) {
            for (number, _) in &node.cuts {
                let [least, most] =
                    bounds.entry(node.form).or_insert_with(|| [number.clone(), number.clone()]);
                (*least, *most) = (number.min(least).clone(), number.max(most).clone());
            }
        }
        bounds.into_iter().map(|(form, range)| (self.forms[form].term.clone(), range)).collect()
    }

    /// Builds a diagram from the bottom up. `rebuild` gets each node with the results for its children.
    fn map(
        &mut self,
        set: Set,
        known: &mut AHashMap<Set, Set>,
        rebuild: &mut impl FnMut(&mut Self, &Node, &[Set]) -> Result<Set, Stop>,
    ) -> Result<Set, Stop> {
        let Some(node) = self.top(set) else { return Ok(set) };
        if let Some(&result) = known.get(&set) {
            return Ok(result);
        }
        let children = node.children.iter().map(|&child| stack::deep(|| self.map(child, known, rebuild)));
        let children = children.collect::<Result<Vec<_>, _>>()?;
        let result = rebuild(self, &node, &children)?;
        known.insert(set, result);
        Ok(result)
    }

    /// The set that is each child on its interval of a term. `includes` says on which side each cut's own number is.
    fn over_term(
        &mut self,
        term: &Affine,
        node: &Node,
        children: &[Set],
        includes: impl Fn(&Cut) -> bool,
    ) -> Result<Set, Stop> {
        if self.forms[node.form].is_fraction {
            let whole = self.whole(term)?;
            return self.choose(whole, children[0], children[1]);
        }
        let tests = node.cuts.iter().map(|cut| self.below(&term.minus(&cut.0.clone().into()), includes(cut)));
        let tests = tests.collect::<Result<Vec<_>, _>>()?;
        self.first_true(&tests, children)
    }

    /// The child at the first test that holds, or the last child. Each test implies the next.
    fn first_true(&mut self, tests: &[Set], children: &[Set]) -> Result<Set, Stop> {
        let middle = tests.len() / 2;
        let Some(&test) = tests.get(middle) else { return Ok(children[0]) };
        let then = self.first_true(&tests[..middle], &children[..=middle])?;
        let otherwise = self.first_true(&tests[middle + 1..], &children[middle + 1..])?;
        self.choose(test, then, otherwise)
    }

    /// Replaces each variable by what `image` gives for it, if anything. The result is not pruned.
    pub fn substitute(&mut self, set: Set, image: &dyn Fn(Variable) -> Option<Affine>) -> Result<Set, Stop> {
        self.map(set, &mut AHashMap::new(), &mut |sets, node, children| {
            let form = &sets.forms[node.form];
            if children == node.children && form.variables().all(|variable| image(variable).is_none()) {
                return sets.node(node.form, &node.cuts, children);
            }
            sets.over_term(&form.term.under(image), node, children, |cut| cut.1)
        })
    }

    /// Lets [`Self::widen`] keep the cuts of this set.
    pub fn add_thresholds(&self, set: Set, thresholds: &mut Thresholds) {
        for node in self.nodes_of(set) {
            let cuts = thresholds.0.entry(node.form).or_default();
            for cut in &node.cuts {
                if let Err(at) = cuts.binary_search(cut) {
                    cuts.insert(at, cut.clone());
                }
            }
        }
    }

    /// A superset that has no cuts but the thresholds. There are finitely many such sets, so a fixpoint over them ends.
    pub fn widen(&mut self, set: Set, thresholds: &Thresholds) -> Result<Set, Stop> {
        let wider = self.map(set, &mut AHashMap::new(), &mut |sets, node, children| {
            let cuts = thresholds.0.get(&node.form).map_or(&[][..], Vec::as_slice);
            let mut cells = vec![Set::NONE; cuts.len() + 1];
            for (at, &child) in children.iter().enumerate() {
                let first = at
                    .checked_sub(1)
                    .map_or(0, |before| cuts.partition_point(|cut| *cut <= node.cuts[before]));
                let last = node.cuts.get(at).map_or(cuts.len(), |end| cuts.partition_point(|cut| cut < end));
                for cell in &mut cells[first..=last] {
                    *cell = sets.choose(child, Set::ALL, *cell)?;
                }
            }
            sets.node(node.form, cuts, &cells)
        })?;
        self.prune(wider)
    }
}
