//! Exact rationals that stay in machine words until they outgrow them.

use std::cmp::Ordering;
use std::fmt;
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
    /// In lowest terms, with a positive denominator, and never `i64::MIN`, which has no negation.
    Small(i64, i64),
    Big(Arc<BigRational>),
}

use Repr::{Big, Small};

impl Number {
    pub const ZERO: Number = Number(Small(0, 1));
    pub const ONE: Number = Number(Small(1, 1));
    pub const MINUS_ONE: Number = Number(Small(-1, 1));

    /// `denominator` is positive.
    fn reduced(numerator: i128, denominator: i128) -> Number {
        let divisor = if denominator == 1 { 1 } else { numerator.gcd(&denominator) };
        let (numerator, denominator) = if divisor == 1 {
            (numerator, denominator)
        } else {
            (numerator / divisor, denominator / divisor)
        };
        match (i64::try_from(numerator), i64::try_from(denominator)) {
            (Ok(n), Ok(d)) if n != i64::MIN => Number(Small(n, d)),
            _ => Number(Big(Arc::new(BigRational::new_raw(numerator.into(), denominator.into())))),
        }
    }

    pub fn to_rational(&self) -> BigRational {
        match &self.0 {
            Small(n, d) => BigRational::new_raw((*n).into(), (*d).into()),
            Big(big) => (**big).clone(),
        }
    }

    /// The value, if it is an integer that fits.
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Small(n, 1) => Some(n),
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
            Small(_, d) => *d == 1,
            Big(big) => big.is_integer(),
        }
    }

    pub fn abs(&self) -> Number {
        if self.is_negative() { -self } else { self.clone() }
    }

    pub fn floor(&self) -> Number {
        match &self.0 {
            Small(n, d) => n.div_euclid(*d).into(),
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
            Small(0, _) => Number::ZERO,
            Small(n, d) => self * &Number(Small(d * n.signum(), n.abs())),
            Big(big) => (self.to_rational() / &**big).into(),
        }
    }

    /// The greatest number of which both are whole multiples.
    pub fn gcd(&self, other: &Number) -> Number {
        if let (Small(a, 1), Small(b, 1)) = (&self.0, &other.0) {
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
    fn from(value: i64) -> Number {
        Number::reduced(value.into(), 1)
    }
}

impl From<BigInt> for Number {
    fn from(value: BigInt) -> Number {
        BigRational::from(value).into()
    }
}

impl From<BigRational> for Number {
    fn from(value: BigRational) -> Number {
        match (value.numer().to_i64(), value.denom().to_i64()) {
            (Some(n), Some(d)) if n != i64::MIN => Number(Small(n, d)),
            _ => Number(Big(Arc::new(value))),
        }
    }
}

impl Add for &Number {
    type Output = Number;
    fn add(self, other: &Number) -> Number {
        match (&self.0, &other.0) {
            (&Small(a, 1), &Small(c, 1)) => Number::reduced(i128::from(a) + i128::from(c), 1),
            (&Small(a, b), &Small(c, d)) => {
                let [a, b, c, d] = [a, b, c, d].map(i128::from);
                Number::reduced(a * d + c * b, b * d)
            }
            _ => (self.to_rational() + other.to_rational()).into(),
        }
    }
}

impl Mul for &Number {
    type Output = Number;
    fn mul(self, other: &Number) -> Number {
        match (&self.0, &other.0) {
            (&Small(a, b), &Small(c, d)) => {
                Number::reduced(i128::from(a) * i128::from(c), i128::from(b) * i128::from(d))
            }
            _ => (self.to_rational() * other.to_rational()).into(),
        }
    }
}

impl Neg for &Number {
    type Output = Number;
    fn neg(self) -> Number {
        match &self.0 {
            Small(n, d) => Number(Small(-n, *d)),
            Big(big) => (-&**big).into(),
        }
    }
}

impl Sub for &Number {
    type Output = Number;
    fn sub(self, other: &Number) -> Number {
        self + &-other
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        match (&self.0, &other.0) {
            (&Small(a, b), &Small(c, d)) => {
                (i128::from(a) * i128::from(d)).cmp(&(i128::from(c) * i128::from(b)))
            }
            _ => self.to_rational().cmp(&other.to_rational()),
        }
    }
}

impl PartialOrd for Number {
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
