//! Exact rationals that stay in machine words until they outgrow them.

use std::cmp::Ordering;
use std::fmt;
use std::num::NonZeroI64;
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive};

/// Each value has one representation, so the derived equality and hash are right.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Number(Repr);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    /// In lowest terms, with a positive denominator, and never `i64::MIN`, which has no negation. The spare zero
    /// of the denominator tells the two kinds apart, so a number takes two words.
    Small(i64, NonZeroI64),
    Big(Arc<BigRational>),
}

use Repr::{Big, Small};

const UNIT: NonZeroI64 = NonZeroI64::new(1).unwrap();

impl Number {
    pub const ZERO: Number = Number(Small(0, UNIT));
    pub const ONE: Number = Number(Small(1, UNIT));
    pub const MINUS_ONE: Number = Number(Small(-1, UNIT));

    /// The result of an operation on words, unless that overflowed.
    #[inline]
    fn whole(result: Option<i64>) -> Option<Number> {
        result.filter(|&n| n != i64::MIN).map(|n| Number(Small(n, UNIT)))
    }

    fn sum(&self, other: &Number) -> Number {
        match (&self.0, &other.0) {
            (&Small(a, b), &Small(c, d)) => {
                let [a, b, c, d] = [a, b.get(), c, d.get()].map(i128::from);
                Number::reduced(a * d + c * b, b * d)
            }
            _ => (self.to_rational() + other.to_rational()).into(),
        }
    }

    fn product(&self, other: &Number) -> Number {
        match (&self.0, &other.0) {
            (&Small(a, b), &Small(c, d)) => {
                Number::reduced(i128::from(a) * i128::from(c), i128::from(b.get()) * i128::from(d.get()))
            }
            _ => (self.to_rational() * other.to_rational()).into(),
        }
    }

    #[cold]
    fn cmp_big(&self, other: &Number) -> Ordering {
        self.to_rational().cmp(&other.to_rational())
    }

    /// `denominator` is positive.
    fn reduced(numerator: i128, denominator: i128) -> Number {
        let divisor = if denominator == 1 { 1 } else { numerator.gcd(&denominator) };
        let (numerator, denominator) = if divisor == 1 {
            (numerator, denominator)
        } else {
            (numerator / divisor, denominator / divisor)
        };
        match (i64::try_from(numerator), i64::try_from(denominator).ok().and_then(NonZeroI64::new)) {
            (Ok(n), Some(d)) if n != i64::MIN => Number(Small(n, d)),
            _ => Number(Big(Arc::new(BigRational::new_raw(numerator.into(), denominator.into())))),
        }
    }

    pub fn to_rational(&self) -> BigRational {
        match &self.0 {
            Small(n, d) => BigRational::new_raw((*n).into(), d.get().into()),
            Big(big) => (**big).clone(),
        }
    }

    /// The value, if it is an integer that fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Small(n, UNIT) => Some(n),
            _ => None,
        }
    }

    /// Roughly how many bits it takes to write.
    pub fn bits(&self) -> u64 {
        match &self.0 {
            Small(..) => 64,
            Big(big) => big.numer().bits() + big.denom().bits(),
        }
    }

    pub fn is_zero(&self) -> bool {
        matches!(self.0, Small(0, _))
    }

    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Small(n, _) => *n < 0,
            Big(big) => big.is_negative(),
        }
    }

    pub fn is_positive(&self) -> bool {
        !self.is_zero() && !self.is_negative()
    }

    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Small(_, d) => *d == UNIT,
            Big(big) => big.is_integer(),
        }
    }

    pub fn abs(&self) -> Number {
        if self.is_negative() { -self } else { self.clone() }
    }

    pub fn floor(&self) -> Number {
        match &self.0 {
            Small(n, d) => n.div_euclid(d.get()).into(),
            Big(big) => big.floor().into(),
        }
    }

    pub fn ceil(&self) -> Number {
        -&(-self).floor()
    }

    /// Rounds towards zero.
    pub fn trunc(&self) -> Number {
        if self.is_negative() { self.ceil() } else { self.floor() }
    }

    /// The exact quotient, or zero where the divisor is; callers that can meet that case test for it.
    pub fn over(&self, divisor: &Number) -> Number {
        match &divisor.0 {
            Small(n, d) => NonZeroI64::new(n.abs())
                .map_or(Number::ZERO, |size| self * &Number(Small(d.get() * n.signum(), size))),
            Big(big) => (self.to_rational() / &**big).into(),
        }
    }

    /// The greatest number of which both are whole multiples.
    pub fn gcd(&self, other: &Number) -> Number {
        if let (Small(a, UNIT), Small(b, UNIT)) = (&self.0, &other.0) {
            return a.gcd(b).into();
        }
        let (a, b) = (self.to_rational(), other.to_rational());
        BigRational::new(a.numer().gcd(b.numer()), a.denom().lcm(b.denom())).into()
    }
}

impl Default for Number {
    fn default() -> Number {
        Number::ZERO
    }
}

impl From<i64> for Number {
    #[inline]
    fn from(value: i64) -> Number {
        Number::whole(Some(value)).unwrap_or_else(|| Number::reduced(value.into(), 1))
    }
}

impl From<BigInt> for Number {
    fn from(value: BigInt) -> Number {
        BigRational::from(value).into()
    }
}

impl From<BigRational> for Number {
    fn from(value: BigRational) -> Number {
        match (value.numer().to_i64(), value.denom().to_i64().and_then(NonZeroI64::new)) {
            (Some(n), Some(d)) if n != i64::MIN => Number(Small(n, d)),
            _ => Number(Big(Arc::new(value))),
        }
    }
}

// Nearly all numbers are small integers, so that case is kept short enough to be inlined.
impl Add for &Number {
    type Output = Number;
    #[inline]
    fn add(self, other: &Number) -> Number {
        let small = self.to_i64().zip(other.to_i64()).and_then(|(a, b)| a.checked_add(b));
        Number::whole(small).unwrap_or_else(|| self.sum(other))
    }
}

impl Mul for &Number {
    type Output = Number;
    #[inline]
    fn mul(self, other: &Number) -> Number {
        let small = self.to_i64().zip(other.to_i64()).and_then(|(a, b)| a.checked_mul(b));
        Number::whole(small).unwrap_or_else(|| self.product(other))
    }
}

impl Neg for &Number {
    type Output = Number;
    #[inline]
    fn neg(self) -> Number {
        match &self.0 {
            Small(n, d) => Number(Small(-n, *d)),
            Big(big) => (-&**big).into(),
        }
    }
}

impl Sub for &Number {
    type Output = Number;
    #[inline]
    fn sub(self, other: &Number) -> Number {
        self + &-other
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Number) -> Ordering {
        match (&self.0, &other.0) {
            (Small(a, b), Small(c, d)) if b == d => a.cmp(c),
            (&Small(a, b), &Small(c, d)) => {
                (i128::from(a) * i128::from(d.get())).cmp(&(i128::from(c) * i128::from(b.get())))
            }
            _ => self.cmp_big(other),
        }
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.to_rational().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn rational() -> impl Strategy<Value = BigRational> {
        let word = || prop_oneof![-4..5i64, i64::MIN..i64::MIN + 3, i64::MAX - 2..=i64::MAX, any::<i64>()];
        (word(), word().prop_filter("a denominator", |d| *d != 0))
            .prop_map(|(n, d)| BigRational::new(n.into(), d.into()))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

        #[test]
        fn agrees_with_big_rationals(a in rational(), b in rational()) {
            let (x, y) = (Number::from(a.clone()), Number::from(b.clone()));
            prop_assert_eq!(&x + &y, (&a + &b).into());
            prop_assert_eq!(&x - &y, (&a - &b).into());
            prop_assert_eq!(&x * &y, (&a * &b).into());
            prop_assert_eq!(x.cmp(&y), a.cmp(&b));
            prop_assert_eq!(x.floor(), a.floor().into());
            prop_assert_eq!(x.trunc(), a.trunc().into());
            if !y.is_zero() {
                prop_assert_eq!(x.over(&y), (&a / &b).into());
            }
        }
    }
}
