//! Products of two unknowns, by incremental linearisation (Cimatti, Griggio, Irfan, Roveri and Sebastiani).
//!
//! The core takes a product for a variable. When a candidate has one wrong, it learns a law of multiplication that
//! the candidate breaks. The general laws come first, since one of them can end a proof: a product distributes over a
//! sum, and grows with its factors. The tangent plane at the candidate's point is the last resort.

use super::encode::RelevantWhen;
use super::formula::{Formula, Shape, Value};
use super::refine::Refinement;
use super::{Stop, deep};
use crate::runtime::tuning::Threshold;
use crate::solver::datalog::{Number, Operator};

/// Tangent planes can approach an irrational point for ever, with ever longer fractions. They stop at this length.
const MAX_POINT_BITS: u64 = 512;
/// A product is not multiplied out into more terms than this.
const MOST_TERMS: usize = 16;

impl Refinement<'_> {
    pub fn refine_products(&mut self) -> Result<(), Stop> {
        let (mut products, mut wrong) = (Vec::new(), Vec::new());
        for product in self.candidate.products.clone() {
            let Shape::Operation(_, x, y) = *self.grounder.store.shape(product) else { continue };
            products.push((product, [x, y]));
            if self.number(product)? != &self.number(x)? * &self.number(y)? {
                wrong.push((product, [x, y]));
            }
        }
        if wrong.is_empty() {
            return Ok(());
        }
        self.lemmas.has_products = true;
        let known = self.lemmas.all.len();
        for &(product, factors) in products.iter().filter(|_| self.seeks_refutation).collect::<Vec<_>>() {
            self.distribute(product, factors)?;
            self.order(product, factors, &products)?;
        }
        if self.lemmas.all.len() == known {
            wrong
                .into_iter()
                .try_for_each(|(product, factors)| self.multiply(product, factors, &products))?;
        }
        Ok(())
    }

    fn number(&mut self, value: Value) -> Result<Number, Stop> {
        self.candidate.model.number(self.grounder, value)
    }

    fn holds(&mut self, formula: Formula) -> Result<bool, Stop> {
        self.candidate.model.truth(self.grounder, formula)
    }

    /// Learns the law, unless it is known.
    fn learn_once(&mut self, law: Formula, product: Value) {
        if law != Formula::TRUE && self.lemmas.of_products.insert(law) {
            self.learn(law, RelevantWhen::Value(product));
        }
    }

    /// The value with each if-then-else replaced by the branch that the candidate takes. Adds the conditions for that.
    fn resolved(&mut self, value: Value, conditions: &mut Vec<Formula>) -> Result<Value, Stop> {
        deep(|| match self.grounder.store.shape(value).clone() {
            Shape::If(condition, then, otherwise) => {
                let holds = self.holds(condition)?;
                conditions.push(condition.when(holds));
                self.resolved(if holds { then } else { otherwise }, conditions)
            }
            Shape::Linear(constant, terms) => {
                let start = self.grounder.store.number(constant);
                terms.iter().try_fold(start, |sum, (term, factor)| {
                    let term = self.resolved(*term, conditions)?;
                    Ok(self.grounder.store.combine(sum, factor, term))
                })
            }
            _ => Ok(value),
        })
    }

    /// Learns that `(a + b) * c = a * c + b * c`, for the sums that the factors are in the candidate.
    fn distribute(&mut self, product: Value, [x, y]: [Value; 2]) -> Result<(), Stop> {
        let mut conditions = Vec::new();
        let factors = [self.resolved(x, &mut conditions)?, self.resolved(y, &mut conditions)?];
        let store = &mut self.grounder.store;
        let [left, right] = factors.map(|factor| {
            let (constant, terms) = store.linear(factor);
            terms.into_iter().chain([(Value::ONE, constant)]).collect::<Vec<_>>()
        });
        if left.len() * right.len() <= MOST_TERMS {
            let mut sum = Value::ZERO;
            for ((u, a), (v, b)) in left.iter().flat_map(|u| right.iter().map(move |v| (u, v))) {
                let part = store.operate(Operator::Multiply, *u, *v);
                sum = store.combine(sum, &(a * b), part);
            }
            let conclusion = store.equal(product, sum);
            let law = store.implies(&conditions, conclusion);
            self.learn_once(law, product);
        }
        Ok(())
    }

    /// The ways to match the product's factors with those of another, so that the first of each are equal in the
    /// candidate: the other product, that equation, the shared factor, and the other factor of each.
    fn matches(
        &mut self,
        product: Value,
        [a, b]: [Value; 2],
        products: &[(Value, [Value; 2])],
    ) -> Result<Vec<(Value, Formula, [Value; 3])>, Stop> {
        let mut found = Vec::new();
        for &(other, [c, d]) in
            products.iter().filter(|other| other.0 != product).take(Threshold::ReusedElements.get())
        {
            for [x, y, u, v] in [[a, b, c, d], [a, b, d, c], [b, a, c, d], [b, a, d, c]] {
                if self.number(x)? == self.number(u)? {
                    found.push((other, self.grounder.store.equal(x, u), [x, y, v]));
                }
            }
        }
        Ok(found)
    }

    /// Learns that `x * y - x * v` has the sign of `x` times that of `y - v`, where the candidate says otherwise.
    fn order(
        &mut self,
        product: Value,
        factors: [Value; 2],
        products: &[(Value, [Value; 2])],
    ) -> Result<(), Stop> {
        for (other, same, [x, y, v]) in self.matches(product, factors, products)? {
            let store = &mut self.grounder.store;
            let (gap, apart) = (store.subtract(y, v), store.subtract(product, other));
            let signs = store.tangent(apart, (x, gap), (Value::ZERO, Value::ZERO));
            let law = store.implies(&[same], signs);
            if !self.holds(law)? {
                self.learn_once(law, product);
            }
        }
        Ok(())
    }

    /// Learns the tangent plane at the values of the factors, and that `y - v = c` implies `x * y - x * v = c * x`.
    fn multiply(
        &mut self,
        product: Value,
        [x, y]: [Value; 2],
        products: &[(Value, [Value; 2])],
    ) -> Result<(), Stop> {
        let (a, b) = (self.number(x)?, self.number(y)?);
        if a.bits() + b.bits() > MAX_POINT_BITS {
            return Err(Stop::Incomplete);
        }
        for (other, same, [x, y, v]) in self.matches(product, [x, y], products)? {
            let (gap, apart) =
                (self.grounder.store.subtract(y, v), self.grounder.store.subtract(product, other));
            let c = self.number(gap)?;
            let multiple = self.grounder.store.combine(Value::ZERO, &c, x);
            if self.number(apart)? != self.number(multiple)? {
                let store = &mut self.grounder.store;
                let c = store.number(c);
                let (premises, conclusion) = ([same, store.equal(gap, c)], store.equal(apart, multiple));
                let lemma = store.implies(&premises, conclusion);
                self.learn(lemma, RelevantWhen::Value(product));
            }
        }
        let smaller = usize::from((!b.is_integer(), b.abs()) < (!a.is_integer(), a.abs()));
        let point = [a, b].map(|number| self.grounder.store.number(number));
        let tangent = self.grounder.store.tangent(product, (x, y), point.into());
        self.learn(tangent, RelevantWhen::Value(product));
        // Guess that the simpler factor keeps its value. The product is then linear, and the tangent plane exact.
        self.guesses.assumed.push(self.grounder.store.equal([x, y][smaller], point[smaller]));
        Ok(())
    }
}
