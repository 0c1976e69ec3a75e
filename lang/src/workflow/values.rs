//! The values of a workflow, in the one form that the verifier reads: linear arithmetic.
//!
//! A state gives each [`Slot`] a number, and a step relates the numbers before it to those after it by a list of
//! [`Update`]s. Truth values, texts and nulls are numbers too, as [`Sort`] says.

use std::sync::Arc;

use ahash::AHashMap;
use num_bigint::{BigInt, Sign};
use num_rational::BigRational;
use num_traits::{One, Zero};

/// Position among the slots of a net or an activity.
pub type SlotId = usize;

/// What the number in a slot stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sort {
    /// True if the number is positive.
    Boolean,
    /// Itself, a whole number.
    Integer,
    /// Itself, a rational number.
    Real,
    /// The text with this [`code`].
    Text,
    /// The literal at this position.
    Enum(Vec<String>),
    /// If the number is positive, the variable is null, and the other slots of its name mean nothing.
    Null,
}

/// One number of the state.
#[derive(Clone, Debug)]
pub struct Slot {
    /// The variable, path or opaque expression that it stands for. Runs do not show a slot with no name.
    pub name: String,
    /// What its number means.
    pub sort: Sort,
    /// The least and the greatest value that may be written.
    pub limits: [Option<BigRational>; 2],
    /// With `None`, it starts with any value within its limits.
    pub initial: Option<BigRational>,
}

impl Slot {
    /// A slot with no limits, which starts with any value.
    pub fn new(name: impl Into<String>, sort: Sort) -> Self {
        let limits = match &sort {
            Sort::Enum(literals) => {
                [Some(BigRational::zero()), Some(BigRational::from(BigInt::from(literals.len()) - 1))]
            }
            _ => [None, None],
        };
        Self { name: name.into(), sort, limits, initial: None }
    }

    /// Whether its number is always whole.
    pub fn is_whole(&self) -> bool {
        !matches!(self.sort, Sort::Real | Sort::Text)
    }

    /// The test that `value` lies within its limits.
    pub fn allows(&self, value: Operand) -> Test {
        let (value, [least, most]) = (Linear::from(value), self.limits.clone());
        let above = least.map(|least| Test::compare(&least.into(), Order::AtMost, &value));
        Test::all(
            above.into_iter().chain(most.map(|most| Test::compare(&value, Order::AtMost, &most.into()))),
        )
    }

    /// The test that it may start with `value`.
    pub fn may_start_as(&self, value: Operand) -> Test {
        match self.initial.clone() {
            Some(initial) => Test::compare(&value.into(), Order::Equal, &initial.into()),
            None => self.allows(value),
        }
    }
}

/// The number that stands for a text: its bytes after a leading 1. Equal texts get equal numbers in every file, with
/// no table to share.
pub fn code(text: &str) -> BigRational {
    BigInt::from_bytes_be(Sign::Plus, &[&[1], text.as_bytes()].concat()).into()
}

/// The text with this [`code`]. Any other number stands for some text that the file never mentions.
pub fn decode(number: &BigRational) -> Option<String> {
    match number.numer().to_bytes_be() {
        (Sign::Plus, bytes) if number.is_integer() => {
            String::from_utf8(bytes.strip_prefix(&[1])?.to_vec()).ok()
        }
        _ => None,
    }
}

/// The number in a slot, before or after an update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operand {
    /// Before.
    Old(SlotId),
    /// After. Only for a slot that the update writes.
    New(SlotId),
}

/// A sum of multiples of operands, and a constant.
#[derive(Clone, Debug, Default)]
pub struct Linear {
    /// An operand may occur more than once.
    pub terms: Vec<(Operand, BigRational)>,
    /// What is added to them.
    pub constant: BigRational,
}

impl From<Operand> for Linear {
    fn from(operand: Operand) -> Self {
        Self { terms: vec![(operand, BigRational::one())], ..Self::default() }
    }
}

impl From<BigRational> for Linear {
    fn from(constant: BigRational) -> Self {
        Self { constant, ..Self::default() }
    }
}

impl Linear {
    /// `self + factor * other`
    #[must_use]
    pub fn plus(&self, factor: &BigRational, other: &Self) -> Self {
        let scaled = other.terms.iter().map(|(operand, weight)| (*operand, weight * factor));
        let terms = self.terms.iter().cloned().chain(scaled).collect();
        Self { terms, constant: &self.constant + factor * &other.constant }
    }
}

/// How two numbers compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// `<`
    Less,
    /// `<=`
    AtMost,
    /// `=`
    Equal,
}

/// A formula over operands. Its parts are shared, so a copy is cheap, and [`Test::fold`] is the way to walk it.
#[derive(Clone, Debug)]
pub struct Test(Arc<Shape<Test>>);

/// The top of a formula whose parts are of type `T`.
#[derive(Debug)]
pub enum Shape<T> {
    /// The sum stands in this order to zero.
    Compare(Arc<Linear>, Order),
    /// The part does not hold.
    Not(T),
    /// All the parts hold.
    All(Vec<T>),
}

impl Test {
    /// `true` or `false`.
    pub fn constant(holds: bool) -> Self {
        let always = Self(Arc::new(Shape::All(Vec::new())));
        if holds { always } else { Self(Arc::new(Shape::Not(always))) }
    }

    /// Its truth value, if it is a constant.
    pub fn as_constant(&self) -> Option<bool> {
        match &*self.0 {
            Shape::All(parts) if parts.is_empty() => Some(true),
            Shape::Not(inner) => inner.as_constant().map(|holds| !holds),
            _ => None,
        }
    }

    /// `left` stands in this order to `right`.
    pub fn compare(left: &Linear, order: Order, right: &Linear) -> Self {
        Self(Arc::new(Shape::Compare(Arc::new(left.plus(&-BigRational::one(), right)), order)))
    }

    /// The Boolean or the null flag in this operand is true.
    pub fn is_set(operand: Operand) -> Self {
        Self::compare(&Linear::default(), Order::Less, &operand.into())
    }

    /// All of these hold.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts: Vec<_> = parts.into_iter().filter(|part| part.as_constant() != Some(true)).collect();
        match &parts[..] {
            [only] => only.clone(),
            _ if parts.iter().any(|part| part.as_constant().is_some()) => Self::constant(false),
            _ => Self(Arc::new(Shape::All(parts))),
        }
    }

    /// At least one of these holds.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        !&Self::all(parts.into_iter().map(|part| !&part))
    }

    /// Both hold.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        Self::all([self.clone(), other.clone()])
    }

    /// At least one of the two holds.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        Self::any([self.clone(), other.clone()])
    }

    /// Both hold, or neither.
    #[must_use]
    pub fn iff(&self, other: &Self) -> Self {
        self.and(other).or(&(!self).and(&!other))
    }

    /// For each test of a list, that none before it holds. The parts are grouped like the digits of a binary counter,
    /// so that a long list gives formulas that are neither deep nor long.
    pub fn none_before(tests: &[Self]) -> Vec<Self> {
        let mut groups: Vec<Self> = Vec::new();
        let step = |(position, test): (usize, &Self)| {
            let before = Self::all(groups.clone());
            let merged = groups.split_off(groups.len() - position.trailing_ones() as usize);
            groups.push(Self::all(merged.into_iter().chain([!test])));
            before
        };
        tests.iter().enumerate().map(step).collect()
    }

    /// Computes a result for each part from those of its own parts, once however often the part is shared.
    pub fn fold<T: Clone>(&self, visit: &mut impl FnMut(Shape<T>) -> T) -> T {
        self.fold_with(visit, &mut AHashMap::new())
    }

    fn fold_with<T: Clone>(
        &self,
        visit: &mut impl FnMut(Shape<T>) -> T,
        known: &mut AHashMap<*const Shape<Self>, T>,
    ) -> T {
        if let Some(result) = known.get(&Arc::as_ptr(&self.0)) {
            return result.clone();
        }
        let shape = match &*self.0 {
            Shape::Compare(sum, order) => Shape::Compare(sum.clone(), *order),
            Shape::Not(inner) => Shape::Not(inner.fold_with(visit, known)),
            Shape::All(parts) => Shape::All(parts.iter().map(|part| part.fold_with(visit, known)).collect()),
        };
        known.entry(Arc::as_ptr(&self.0)).or_insert(visit(shape)).clone()
    }

    /// The slots whose old values it reads, in order.
    pub fn reads(&self) -> Vec<SlotId> {
        let mut slots = std::collections::BTreeSet::new();
        self.fold(&mut |shape| {
            let Shape::Compare(sum, _) = shape else { return };
            for (operand, _) in &sum.terms {
                if let Operand::Old(slot) = *operand {
                    slots.insert(slot);
                }
            }
        });
        slots.into_iter().collect()
    }
}

impl std::ops::Not for &Test {
    type Output = Test;
    fn not(self) -> Test {
        match &*self.0 {
            Shape::Not(inner) => inner.clone(),
            _ => Test(Arc::new(Shape::Not(self.clone()))),
        }
    }
}

/// Why a step has an update. It changes only how a run is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The file says so.
    Stated,
    /// The file does not say what the element writes, so it may write anything, or nothing.
    Undeclared,
    /// It gives values that no element writes, such as those of opaque expressions.
    Unseen,
    /// An earlier flow would be taken otherwise.
    Precedence,
}

/// Gives some slots any new values for which a test holds. If there are none, its step cannot happen.
#[derive(Clone, Debug)]
pub struct Update {
    /// The slots that get new values, in ascending order. All others keep theirs.
    pub writes: Vec<SlotId>,
    /// What must hold of the old values and the new.
    pub test: Test,
    /// Why the step has it.
    pub basis: Basis,
}

/// The updates of one step, which apply in order.
pub type Updates = Vec<Arc<Update>>;

impl Update {
    /// Lets the step happen only if the test holds. One that always holds needs no update.
    pub fn require(test: Test, basis: Basis) -> Option<Arc<Self>> {
        (test.as_constant() != Some(true)).then(|| Arc::new(Self { writes: Vec::new(), test, basis }))
    }

    /// The same update, with each slot `s` replaced by `numbers[s]`.
    #[must_use]
    pub fn renumbered(&self, numbers: &[SlotId]) -> Self {
        let renumber = |(operand, factor): &(Operand, BigRational)| match *operand {
            Operand::Old(slot) => (Operand::Old(numbers[slot]), factor.clone()),
            Operand::New(slot) => (Operand::New(numbers[slot]), factor.clone()),
        };
        let test = self.test.fold(&mut |shape| match shape {
            Shape::Compare(sum, order) => {
                let sum = Linear {
                    terms: sum.terms.iter().map(renumber).collect(),
                    constant: sum.constant.clone(),
                };
                Test(Arc::new(Shape::Compare(Arc::new(sum), order)))
            }
            other => Test(Arc::new(other)),
        });
        let mut writes: Vec<_> = self.writes.iter().map(|&slot| numbers[slot]).collect();
        writes.sort_unstable();
        Self { writes, test, basis: self.basis }
    }
}
