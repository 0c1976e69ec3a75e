//! The meaning of each operator, nulls included, in linear arithmetic. What has none there is opaque.

use num_rational::BigRational;
use num_traits::{One, Zero};

use super::{Kind, Lowering, Nulls, Phase, holders};
use crate::workflow::{Expression, Linear, Operand, Operator, Order, Slot, SlotId, Sort, Test, code};

/// Each `if`, `min` and `abs` doubles the cases of a number. One with more is opaque.
const MOST_CASES: usize = 64;
/// A product whose factor or constant grows past this many bits is opaque.
const MOST_BITS: u64 = 20_000;

/// A truth value. It is false if neither test holds, and the two never hold together.
pub(super) struct Truth {
    pub holds: Test,
    null: Test,
}

/// A number or the code of a text. Exactly one case applies, and it means nothing if the value is null.
struct Value {
    cases: Vec<(Test, Linear)>,
    null: Test,
}

impl Truth {
    fn plain(holds: Test) -> Self {
        Self { holds, null: Test::constant(false) }
    }

    fn fails(&self) -> Test {
        !&self.holds.or(&self.null)
    }
}

impl Value {
    fn of(sum: impl Into<Linear>) -> Self {
        Self { cases: vec![(Test::constant(true), sum.into())], null: Test::constant(false) }
    }

    /// Nulls aside.
    fn compare(&self, order: Order, other: &Self) -> Test {
        let pairs = self.cases.iter().flat_map(|left| other.cases.iter().map(move |right| (left, right)));
        Test::any(
            pairs.map(|(left, right)| left.0.and(&right.0).and(&Test::compare(&left.1, order, &right.1))),
        )
    }

    fn choice(test: &Test, then: Self, otherwise: Self) -> Option<Self> {
        let under =
            |test: Test, value: Self| value.cases.into_iter().map(move |(case, sum)| (test.and(&case), sum));
        let null = test.and(&then.null).or(&(!test).and(&otherwise.null));
        let cases: Vec<_> = under(test.clone(), then).chain(under(!test, otherwise)).collect();
        (cases.len() <= MOST_CASES).then_some(Self { cases, null })
    }

    /// `None` if the result is not linear.
    fn apply(self, operator: Operator, other: Self) -> Option<Self> {
        let null = self.null.or(&other.null);
        let scaled = |factor: &BigRational, sum: &Linear| {
            let product = Linear::default().plus(factor, sum);
            let is_small = |number: &BigRational| number.numer().bits() + number.denom().bits() <= MOST_BITS;
            (is_small(&product.constant) && product.terms.iter().all(|term| is_small(&term.1)))
                .then_some(product)
        };
        let combine = |left: &Linear, right: &Linear| match operator {
            Operator::Add => Some(left.plus(&BigRational::one(), right)),
            Operator::Subtract => Some(left.plus(&-BigRational::one(), right)),
            Operator::Multiply if left.terms.is_empty() => scaled(&left.constant, right),
            Operator::Multiply if right.terms.is_empty() => scaled(&right.constant, left),
            Operator::Divide if right.terms.is_empty() && !right.constant.is_zero() => {
                scaled(&right.constant.recip(), left)
            }
            _ => None,
        };
        let value = match operator {
            Operator::Min => Self::choice(&self.compare(Order::AtMost, &other), self, other)?,
            Operator::Max => Self::choice(&other.compare(Order::AtMost, &self), self, other)?,
            _ if self.cases.len() * other.cases.len() > MOST_CASES => return None,
            _ => {
                let pairs =
                    self.cases.iter().flat_map(|left| other.cases.iter().map(move |right| (left, right)));
                let cases =
                    pairs.map(|(left, right)| Some((left.0.and(&right.0), combine(&left.1, &right.1)?)));
                Self { cases: cases.collect::<Option<_>>()?, null: null.clone() }
            }
        };
        Some(Self { null, ..value })
    }

    fn absolute(self) -> Option<Self> {
        let opposite =
            |(case, sum): &(Test, Linear)| (case.clone(), Linear::default().plus(&-BigRational::one(), sum));
        let opposite = Self { cases: self.cases.iter().map(opposite).collect(), null: self.null.clone() };
        self.apply(Operator::Max, opposite)
    }
}

/// The type that an expression has whatever its variables are.
fn evident_kind(expression: &Expression) -> Option<Kind> {
    use Expression::*;
    match expression {
        Null | Variable(_) | Written(_) | Opaque(_) => None,
        Boolean(_) | Not(_) | All(_) | Any(_) | Compare(..) => Some(Kind::Boolean),
        Text(_) => Some(Kind::Text),
        Arithmetic(Operator::Add, parts)
            if parts.iter().any(|part| evident_kind(part) == Some(Kind::Text)) =>
        {
            Some(Kind::Text)
        }
        Number(_) | Count(_) | Arithmetic(..) => Some(Kind::Number),
        If(parts) => parts[1..].iter().find_map(evident_kind),
    }
}

impl Lowering {
    /// The type that the other uses of its variables give an expression.
    fn used_kind(&self, expression: &Expression) -> Option<Kind> {
        match expression {
            Expression::Variable(name) | Expression::Written(name) => {
                [Kind::Number, Kind::Text, Kind::Boolean]
                    .into_iter()
                    .find(|&kind| self.by_use.contains_key(&(name.clone(), kind)))
                    .or_else(|| self.assigned.get(name).copied())
            }
            Expression::If(parts) => parts[1..].iter().find_map(|part| self.used_kind(part)),
            _ => None,
        }
    }

    pub(super) fn kind_of(&self, expression: &Expression) -> Option<Kind> {
        evident_kind(expression).or_else(|| self.used_kind(expression))
    }

    fn new_slot(&self, expression: &Expression, kind: Kind) -> Slot {
        let name = expression.to_string();
        match kind {
            Kind::Null => Slot::new(name, Sort::Null),
            Kind::Boolean => Slot::new(name, Sort::Boolean),
            Kind::Text => Slot::new(name, Sort::Text),
            Kind::Number if matches!(expression, Expression::Count(_)) => {
                Slot { limits: [Some(BigRational::zero()), None], ..Slot::new(name, Sort::Integer) }
            }
            Kind::Number if self.whole.contains(&name) => Slot::new(name, Sort::Integer),
            Kind::Number => Slot::new(name, Sort::Real),
        }
    }

    /// The slot of a variable, or else of an opaque value that stands for the whole expression.
    pub(super) fn operand(&mut self, expression: &Expression, kind: Kind) -> Operand {
        if let Expression::Variable(name) | Expression::Written(name) = expression {
            let known = self.by_use.get(&(name.clone(), kind)).copied();
            let may_add = self.phase < Phase::Closed && !self.declared.contains(name);
            let slot = known.or_else(|| {
                may_add.then(|| self.add(self.new_slot(&Expression::Variable(name.clone()), kind)))
            });
            match (slot, expression) {
                (Some(slot), Expression::Written(_)) => return Operand::New(slot),
                (Some(slot), _) => return Operand::Old(slot),
                (None, _) => {}
            }
        }
        if self.phase < Phase::Closed {
            // The survey throws its tests away, so any slot will do.
            return Operand::Old(SlotId::MAX);
        }
        let slot = self.new_slot(expression, kind);
        let key = (slot.name.clone(), kind as u8);
        if let Some(&kept) = self.kept.get(&key) {
            return Operand::Old(kept);
        }
        Operand::Old(*self.opaque.entry(key).or_insert_with(|| {
            self.slots.push(slot);
            self.slots.len() - 1
        }))
    }

    /// An operand, and that it is null. `code` is what a plain equality compares it with, if that is its use.
    fn leaf(&mut self, expression: &Expression, kind: Kind, code: Option<Linear>) -> (Operand, Test) {
        let operand = self.operand(expression, kind);
        if let Operand::Old(slot) = operand {
            let codes = self.codes.entry(slot).or_insert(Some(Vec::new()));
            match (codes.as_mut(), code) {
                (Some(codes), Some(code)) => codes.push(code),
                _ => *codes = None,
            }
        }
        let may_be_null = match expression {
            Expression::Variable(name) => {
                let is_open = self.phase < Phase::Closed && self.nulls != Nulls::WhereTested;
                is_open || self.by_use.contains_key(&(name.clone(), Kind::Null))
            }
            _ => kind == Kind::Null || self.nullable.contains(&expression.to_string()),
        };
        let null = match kind {
            Kind::Null => Test::is_set(operand).or(&self.has_null_holder(expression)),
            _ if may_be_null => self.leaf(expression, Kind::Null, None).1,
            _ => Test::constant(false),
        };
        (operand, null)
    }

    /// A path into null is null.
    fn has_null_holder(&mut self, expression: &Expression) -> Test {
        let Expression::Variable(path) = expression else { return Test::constant(false) };
        let nearest =
            holders(path).filter(|&holder| self.by_use.contains_key(&(holder.to_owned(), Kind::Null))).last();
        nearest.map_or(Test::constant(false), |holder| {
            self.leaf(&Expression::Variable(holder.to_owned()), Kind::Null, None).1
        })
    }

    /// `is_positive` says that no negation is around it.
    pub(super) fn truth(&mut self, expression: &Expression, is_positive: bool) -> Truth {
        let truth = self.well_typed_truth(expression, is_positive);
        match self.is_mistyped(expression) {
            Some(is_mistyped) => {
                Truth { holds: truth.holds.and(&!&is_mistyped), null: truth.null.or(&is_mistyped) }
            }
            None => truth,
        }
    }

    fn well_typed_truth(&mut self, expression: &Expression, is_positive: bool) -> Truth {
        let spreads = self.nulls == Nulls::Spread;
        let three_valued = |holds: Test, fails: Test| match spreads {
            true => Truth { null: !&holds.or(&fails), holds },
            false => Truth::plain(holds),
        };
        match expression {
            Expression::Null => Truth { holds: Test::constant(false), null: Test::constant(true) },
            Expression::Boolean(truth) => Truth::plain(Test::constant(*truth)),
            Expression::Not(inner) => match self.truth(inner, false) {
                inner if spreads => Truth { holds: inner.fails(), null: inner.null },
                inner => Truth::plain(!&inner.holds),
            },
            Expression::All(parts) | Expression::Any(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.truth(part, is_positive)).collect();
                let (holding, failing) =
                    (parts.iter().map(|part| part.holds.clone()), parts.iter().map(Truth::fails));
                match expression {
                    Expression::All(_) => three_valued(Test::all(holding), Test::any(failing)),
                    _ => three_valued(Test::any(holding), Test::all(failing)),
                }
            }
            Expression::If(parts) => {
                let [test, then, otherwise] = parts.each_ref().map(|part| self.truth(part, false));
                let pick =
                    |then: &Test, otherwise: &Test| test.holds.and(then).or(&(!&test.holds).and(otherwise));
                Truth { holds: pick(&then.holds, &otherwise.holds), null: pick(&then.null, &otherwise.null) }
            }
            Expression::Compare(Order::Equal, sides) => Truth::plain(self.equation(sides, is_positive)),
            Expression::Compare(order, sides) => {
                let [left, right] = sides.each_ref().map(|side| self.value(side, Kind::Number));
                let null = left.null.or(&right.null);
                let holds = (!&null).and(&left.compare(*order, &right));
                match order {
                    _ if spreads => Truth { holds, null },
                    Order::AtMost => Truth::plain(holds.or(&left.null.and(&right.null))),
                    _ => Truth::plain(holds),
                }
            }
            _ => {
                let (operand, null) = self.leaf(expression, Kind::Boolean, None);
                Truth { holds: (!&null).and(&Test::is_set(operand)), null }
            }
        }
    }

    fn equation(&mut self, sides: &[Expression; 2], is_positive: bool) -> Test {
        use Expression::{Null, Number, Opaque, Text, Variable};
        let (left, right, same) = match sides.each_ref().map(Expression::without_cast) {
            [Null, other] | [other, Null] => return self.is_null(other),
            [listed @ (Variable(_) | Opaque(_)), literal @ (Number(_) | Text(_))]
            | [literal @ (Number(_) | Text(_)), listed @ (Variable(_) | Opaque(_))] => {
                let (kind, code) = match literal {
                    Number(number) => (Kind::Number, number.clone()),
                    Text(text) => (Kind::Text, code(text)),
                    _ => return Test::constant(false),
                };
                let (operand, null) = self.leaf(listed, kind, is_positive.then(|| code.clone().into()));
                return (!&null).and(&Test::compare(&operand.into(), Order::Equal, &code.into()));
            }
            _ => match sides
                .iter()
                .find_map(evident_kind)
                .or_else(|| sides.iter().find_map(|side| self.used_kind(side)))
            {
                None if self.phase == Phase::Evident => return Test::constant(true),
                Some(Kind::Boolean) => {
                    let [left, right] = sides.each_ref().map(|side| self.truth(side, false));
                    (left.null, right.null, left.holds.iff(&right.holds))
                }
                // The second is often a named constant, as in `status == Status.OPEN`, so it counts as a code.
                None | Some(Kind::Text)
                    if is_positive && sides.iter().all(|side| matches!(side, Variable(_))) =>
                {
                    let (code, right) = self.leaf(&sides[1], Kind::Text, None);
                    let (listed, left) = self.leaf(&sides[0], Kind::Text, Some(code.into()));
                    (left, right, Test::compare(&listed.into(), Order::Equal, &code.into()))
                }
                kind => {
                    let [left, right] =
                        sides.each_ref().map(|side| self.value(side, kind.unwrap_or(Kind::Text)));
                    let same = left.compare(Order::Equal, &right);
                    (left.null, right.null, same)
                }
            },
        };
        left.and(&right).or(&(!&left.or(&right)).and(&same))
    }

    fn is_null(&mut self, expression: &Expression) -> Test {
        match (expression, evident_kind(expression)) {
            (Expression::Null, _) => Test::constant(true),
            (Expression::If(parts), _) => {
                let (test, then) = (self.truth(&parts[0], false).holds, self.is_null(&parts[1]));
                test.and(&then).or(&(!&test).and(&self.is_null(&parts[2])))
            }
            (_, Some(Kind::Boolean)) => self.truth(expression, false).null,
            (_, Some(kind)) => self.value(expression, kind).null,
            (_, None) => {
                self.nullable.insert(expression.to_string());
                self.leaf(expression, Kind::Null, None).1
            }
        }
    }

    fn value(&mut self, expression: &Expression, kind: Kind) -> Value {
        let expression = expression.without_cast();
        let exact = match (expression, kind) {
            (Expression::Null, _) => {
                Some(Value { null: Test::constant(true), ..Value::of(Linear::default()) })
            }
            (Expression::Number(number), Kind::Number) => Some(Value::of(number.clone())),
            (Expression::Text(text), Kind::Text) => Some(Value::of(code(text))),
            (Expression::If(parts), _) => {
                let test = self.truth(&parts[0], false).holds;
                Value::choice(&test, self.value(&parts[1], kind), self.value(&parts[2], kind))
            }
            (Expression::Arithmetic(operator, parts), Kind::Number)
                if evident_kind(expression) == Some(kind) =>
            {
                let parts: Option<Vec<_>> =
                    parts.iter().map(|part| self.operand_of_arithmetic(part)).collect();
                let mut parts = parts.into_iter().flatten();
                parts.next().and_then(|first| match operator {
                    Operator::Abs => first.absolute(),
                    _ => parts.try_fold(first, |result, next| result.apply(*operator, next)),
                })
            }
            _ => None,
        };
        exact.unwrap_or_else(|| {
            let (operand, null) = self.leaf(expression, kind, None);
            Value { null, ..Value::of(operand) }
        })
    }

    fn operand_of_arithmetic(&mut self, expression: &Expression) -> Option<Value> {
        let value = self.value(expression, Kind::Number);
        if self.nulls == Nulls::Spread || value.null.as_constant() == Some(false) {
            return Some(value);
        }
        let (null, never) = (value.null, Test::constant(false));
        Value::choice(&null, Value::of(Linear::default()), Value { null: never, cases: value.cases })
    }

    /// A number that only ever reaches a condition as a copy in a whole variable may as well be whole itself. The slots
    /// from `first_new` on have no use yet but this copy.
    fn infer_whole(&mut self, target: SlotId, value: &Value, first_new: SlotId) {
        let is_whole = self.slots[target].is_whole();
        for &(operand, _) in value.cases.iter().flat_map(|(_, sum)| &sum.terms) {
            let (Operand::Old(id) | Operand::New(id)) = operand;
            let Some(slot) = self.slots.get_mut(id) else { continue };
            if is_whole && id >= first_new {
                slot.sort = Sort::Integer;
            } else if !is_whole && !self.whole.contains(&slot.name) && !self.declared.contains(&slot.name) {
                slot.sort = Sort::Real;
            }
        }
    }

    /// That the new number in a slot stands for the value of `source`.
    pub fn gets(&mut self, slot: SlotId, source: &Expression) -> Test {
        let (new, kind) = (Operand::New(slot), self.slots[slot].sort.kind());
        match kind {
            Kind::Null => Test::is_set(new).iff(&self.is_null(source)),
            // A copy takes the slots of all types along, so it is no test of one.
            Kind::Boolean => Test::is_set(new).iff(&self.well_typed_truth(source, false).holds),
            Kind::Number | Kind::Text => {
                let known = self.slots.len();
                let value = self.value(source, kind);
                if self.phase < Phase::Closed && kind == Kind::Number {
                    let is_copy = matches!(source, Expression::Variable(_));
                    self.infer_whole(slot, &value, if is_copy { known } else { SlotId::MAX });
                }
                let is_whole = |(operand, factor): &(Operand, BigRational)| {
                    let (Operand::Old(slot) | Operand::New(slot)) = *operand;
                    factor.is_integer() && self.slots.get(slot).is_some_and(Slot::is_whole)
                };
                let is_whole =
                    |(_, sum): &(Test, Linear)| sum.constant.is_integer() && sum.terms.iter().all(is_whole);
                // Languages round in different ways, so a fraction gives a whole variable either of its neighbours.
                if self.slots[slot].is_whole() && !value.cases.iter().all(is_whole) {
                    // Between the neighbours of an opaque fraction lies any number.
                    let is_opaque = |term: &(Operand, BigRational)| {
                        self.opaque
                            .values()
                            .any(|&slot| term.0 == Operand::Old(slot) && !self.slots[slot].is_whole())
                    };
                    if value.cases.iter().flat_map(|(_, sum)| &sum.terms).any(is_opaque) {
                        return Test::constant(true);
                    }
                    let [below, above] = [-BigRational::one(), BigRational::one()]
                        .map(|step| Value::of(Linear::from(new).plus(&step, &BigRational::one().into())));
                    return value
                        .null
                        .or(&below.compare(Order::Less, &value).and(&value.compare(Order::Less, &above)));
                }
                value.null.or(&Value::of(new).compare(Order::Equal, &value))
            }
        }
    }
}
