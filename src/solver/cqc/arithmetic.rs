//! Arithmetic on symbolic values. Linear terms are kept in a normal form. A product or a quotient of two unknowns
//! is abstracted to a variable, which an axiom ties to its operands; [`refine`](super::refine) adds more by
//! incremental linearisation.

use super::formula::{Formula, Gate, Shape, Store, Value};
use crate::solver::datalog::{Number, Operator, Sort};
use crate::solver::smt::add;

/// A constant and multiples of values.
pub type Linear = (Number, Vec<(Value, Number)>);

impl Store {
    pub fn linear(&self, value: Value) -> Linear {
        match self.shape(value) {
            Shape::Number(number) => (number.clone(), Vec::new()),
            Shape::Linear(constant, terms) => (constant.clone(), terms.to_vec()),
            _ => (Number::ZERO, vec![(value, Number::ONE)]),
        }
    }

    /// `left + factor * right`
    pub fn combine(&mut self, left: Value, factor: &Number, right: Value) -> Value {
        let ((a, left), (b, right)) = (self.linear(left), self.linear(right));
        self.normal((&a + &(factor * &b), add(&left, factor, &right, |_, _| {})))
    }

    pub fn sum(&mut self, values: &[Value]) -> Value {
        let (mut constant, mut terms) = (Number::ZERO, std::collections::BTreeMap::<Value, Number>::new());
        for &value in values {
            let (offset, parts) = self.linear(value);
            constant = &constant + &offset;
            for (part, factor) in parts {
                let total = terms.entry(part).or_default();
                *total = &*total + &factor;
            }
        }
        self.normal((constant, terms.into_iter().filter(|(_, factor)| !factor.is_zero()).collect()))
    }

    fn normal(&mut self, (constant, terms): Linear) -> Value {
        match &terms[..] {
            [] => self.number(constant),
            [(only, factor)] if constant.is_zero() && *factor == Number::ONE => *only,
            _ => {
                let whole = |(value, factor): &(Value, Number)| factor.is_integer() && self.is_whole(*value);
                let sort =
                    if constant.is_integer() && terms.iter().all(whole) { Sort::Integer } else { Sort::Real };
                self.value(Shape::Linear(constant, terms.into()), sort)
            }
        }
    }

    pub fn is_whole(&self, value: Value) -> bool {
        self.sort(value) == Sort::Integer
    }

    pub fn subtract(&mut self, left: Value, right: Value) -> Value {
        self.combine(left, &Number::MINUS_ONE, right)
    }

    pub fn at_most(&mut self, left: Value, right: Value) -> Formula {
        let difference = self.subtract(left, right);
        match self.constant(difference) {
            Some(number) => Formula::TRUE.when(!number.is_positive()),
            None => self.formula(Gate::NotPositive(difference)),
        }
    }

    pub fn less(&mut self, left: Value, right: Value) -> Formula {
        !self.at_most(right, left)
    }

    /// The result of a division by zero is some number; the caller rules that case out.
    pub fn operate(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        let (a, b) = (self.constant(left).cloned(), self.constant(right).cloned());
        match (operator, a, b) {
            (_, Some(a), Some(b)) => self.number(operator.apply(&a, &b).unwrap_or_default()),
            (Operator::Add, ..) => self.combine(left, &Number::ONE, right),
            (Operator::Subtract, ..) => self.subtract(left, right),
            (Operator::Multiply, Some(a), _) => self.combine(Value::ZERO, &a, right),
            (Operator::Multiply, _, Some(b)) => self.combine(Value::ZERO, &b, left),
            (Operator::Multiply, ..) => {
                let sort =
                    if self.is_whole(left) && self.is_whole(right) { Sort::Integer } else { Sort::Real };
                self.value(Shape::Operation(operator, left.min(right), left.max(right)), sort)
            }
            (Operator::Ratio, _, Some(b)) => self.combine(Value::ZERO, &Number::ONE.over(&b), left),
            (Operator::Ratio, ..) => self.value(Shape::Operation(operator, left, right), Sort::Real),
            (Operator::Remainder, ..) => {
                let quotient = self.operate(Operator::Quotient, left, right);
                let multiple = self.operate(Operator::Multiply, quotient, right);
                self.subtract(left, multiple)
            }
            (Operator::Quotient | Operator::Floor, ..) if right == Value::ONE && self.is_whole(left) => left,
            (Operator::Quotient | Operator::Floor, ..) => {
                self.value(Shape::Operation(operator, left, right), Sort::Integer)
            }
        }
    }

    /// What is always true of the result of an operation. For a division it says all there is to say,
    /// given products; products are refined as candidates get them wrong.
    pub fn operation_axiom(
        &mut self,
        result: Value,
        operator: Operator,
        left: Value,
        right: Value,
    ) -> Formula {
        if operator == Operator::Multiply {
            let points = [(Value::ZERO, Value::ZERO), (Value::ZERO, Value::ONE), (Value::ONE, Value::ZERO)];
            let planes = points.map(|point| self.tangent(result, (left, right), point));
            return self.and(&planes);
        }
        let multiple = self.operate(Operator::Multiply, result, right);
        let rest = self.subtract(left, multiple);
        let law = if operator == Operator::Ratio {
            self.equal(rest, Value::ZERO)
        } else {
            // The rest has the sign of the dividend when rounding towards zero, and of the divisor when down.
            let upwards =
                self.at_most(Value::ZERO, if operator == Operator::Quotient { left } else { right });
            let (minus_right, minus_rest) =
                (self.subtract(Value::ZERO, right), self.subtract(Value::ZERO, rest));
            let positive = self.less(Value::ZERO, right);
            let size = self.choose(positive, right, minus_right);
            let (not_negative, not_positive) =
                (self.at_most(Value::ZERO, rest), self.at_most(rest, Value::ZERO));
            let parts = [
                self.less(rest, size),
                self.less(minus_rest, size),
                self.implies(&[upwards], not_negative),
                self.implies(&[!upwards], not_positive),
            ];
            self.and(&parts)
        };
        let cases = [self.equal(right, Value::ZERO), law];
        self.or(&cases)
    }

    /// The tangent-plane lemma at the constants `(a, b)`: the sign of `(x - a) * (y - b)` follows from those of its
    /// factors. Multiplied out, that is linear in `x`, `y` and the product `x * y`.
    pub fn tangent(&mut self, product: Value, (x, y): (Value, Value), (a, b): (Value, Value)) -> Formula {
        let [ay, bx, ab] =
            [(a, y), (b, x), (a, b)].map(|(k, value)| self.operate(Operator::Multiply, k, value));
        let (left, right) = (self.sum(&[product, ab]), self.sum(&[ay, bx]));
        let (not_negative, not_positive) = (self.at_most(right, left), self.at_most(left, right));
        let [x_up, x_down, y_up, y_down] =
            [(a, x), (x, a), (b, y), (y, b)].map(|(low, high)| self.at_most(low, high));
        let laws = [
            ([x_up, y_up], not_negative),
            ([x_down, y_down], not_negative),
            ([x_up, y_down], not_positive),
            ([x_down, y_up], not_positive),
            ([!x_up, !y_up], !not_positive),
            ([!x_down, !y_down], !not_positive),
            ([!x_up, !y_down], !not_negative),
            ([!x_down, !y_up], !not_negative),
        ];
        let laws = laws.map(|(premises, conclusion)| self.implies(&premises, conclusion));
        self.and(&laws)
    }
}
