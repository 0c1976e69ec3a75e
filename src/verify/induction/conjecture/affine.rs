//! The affine hull of some points, kept as the equations that all of them satisfy (Karr).
//!
//! Exact elimination makes numbers of hundreds of digits on the way to equations with small factors. So it is done
//! modulo a large prime, and the factors are read back as fractions at the end. A slip could only cost a guess.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;

use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::solver::datalog::Number;

const PRIME: u64 = (1 << 61) - 1;
/// No two fractions with parts below this have the same residue.
const LARGEST_PART: i128 = 1 << 30;

/// A factor for each coordinate, and then a constant.
type Equation = Vec<u64>;

/// A coordinate with no value constrains nothing.
pub type Point = [Option<Number>];

pub struct Hull {
    equations: Vec<Equation>,
}

impl Hull {
    /// The hull of no points, in which every equation holds.
    pub fn empty(dimensions: usize) -> Hull {
        let unit = |at| (0..=dimensions).map(|other| u64::from(other == at)).collect();
        Hull { equations: (0..=dimensions).map(unit).collect() }
    }

    /// Takes the point in, and says whether that cost an equation.
    pub fn absorb(&mut self, point: &Point) -> bool {
        let untested = self.set_aside(point);
        let has_grown = self.broken(point).is_some();
        self.equations.extend(untested);
        has_grown
    }

    /// Equations that the point breaks, each with few coordinates. Those early in `order` are avoided most.
    pub fn separating(&self, point: &Point, order: &[usize], most: usize) -> Vec<Vec<Number>> {
        let mut kept = Hull { equations: self.equations.clone() };
        kept.set_aside(point);
        let Some(broken) = kept.broken(point) else { return Vec::new() };
        // Adding an equation that the point keeps gives another that it breaks.
        let without = |order: &[usize]| {
            let (mut hull, mut equation) = (Hull { equations: kept.equations.clone() }, broken.clone());
            for &at in order {
                hull.pivot(|it| it[at]).inspect(|pivot| eliminate(&mut equation, pivot, |it| it[at]));
            }
            equation
        };
        let first = without(order);
        let used = order.iter().filter(|&&at| first[at] != 0).take(most);
        let others: Vec<_> = used.map(|&at| without(&[&[at], order].concat())).collect();
        let mut found: Vec<_> = [first].into_iter().chain(others).filter_map(|it| integers(&it)).collect();
        found.sort();
        found.dedup();
        found
    }

    /// Takes out as few equations as leave the rest free of the coordinates that the point lacks.
    fn set_aside(&mut self, point: &Point) -> Vec<Equation> {
        (0..point.len()).filter(|&at| point[at].is_none()).filter_map(|at| self.pivot(|it| it[at])).collect()
    }

    /// Takes out an equation that the point breaks. It keeps all that are left.
    fn broken(&mut self, point: &Point) -> Option<Equation> {
        let values: Vec<u64> =
            point.iter().map(|value| value.as_ref().map_or(0, residue)).chain([1]).collect();
        ambient::count((values.len() * self.equations.len()) as u64 * price::RESIDUE);
        self.pivot(|it| it.iter().zip(&values).fold(0, |sum, (&a, &b)| (sum + times(a, b)) % PRIME))
    }

    /// Takes out an equation whose `measure`, a linear function, is not zero, and uses it to make that of all others
    /// zero.
    fn pivot(&mut self, measure: impl Fn(&Equation) -> u64) -> Option<Equation> {
        let at = self.equations.iter().position(|equation| measure(equation) != 0)?;
        let mut pivot = self.equations.remove(at);
        let scale = inverse(measure(&pivot));
        pivot.iter_mut().for_each(|factor| *factor = times(*factor, scale));
        self.equations[at..].iter_mut().for_each(|equation| eliminate(equation, &pivot, &measure));
        Some(pivot)
    }
}

/// The pivot's measure must be 1.
fn eliminate(equation: &mut Equation, pivot: &Equation, measure: impl Fn(&Equation) -> u64) {
    let factor = measure(equation);
    if factor != 0 {
        ambient::count(pivot.len() as u64 * price::RESIDUE);
        equation.iter_mut().zip(pivot).for_each(|(a, &b)| *a = (*a + PRIME - times(factor, b)) % PRIME);
    }
}

fn times(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    ((product as u64 & PRIME) + (product >> 61) as u64) % PRIME
}

/// By Fermat's little theorem.
fn inverse(value: u64) -> u64 {
    let exponent = PRIME - 2;
    (0..61)
        .rev()
        .fold(1, |power, bit| times(times(power, power), if exponent >> bit & 1 == 1 { value } else { 1 }))
}

fn residue(number: &Number) -> u64 {
    if let Some(whole) = number.to_i64() {
        return whole.rem_euclid(PRIME as i64) as u64;
    }
    let (fraction, reduce) =
        (number.to_rational(), |part: &BigInt| part.mod_floor(&PRIME.into()).to_u64().unwrap_or(0));
    times(reduce(fraction.numer()), inverse(reduce(fraction.denom())))
}

/// The fraction with small parts that has this residue, by Wang's rational reconstruction.
fn fraction(residue: u64) -> Option<Number> {
    let (mut older, mut newer) = ((i128::from(PRIME), 0), (i128::from(residue), 1_i128));
    while newer.0 >= LARGEST_PART {
        let quotient = older.0 / newer.0;
        (older, newer) = (newer, (older.0 - quotient * newer.0, older.1 - quotient * newer.1));
    }
    (newer.1.abs() < LARGEST_PART).then(|| Number::from(newer.0 as i64).over(&Number::from(newer.1 as i64)))
}

/// The equation with the least whole factors.
fn integers(equation: &Equation) -> Option<Vec<Number>> {
    let scale = inverse(*equation.iter().find(|&&factor| factor != 0)?);
    let fractions: Vec<Number> =
        equation.iter().map(|&factor| fraction(times(factor, scale))).collect::<Option<_>>()?;
    let denominators =
        fractions.iter().filter(|it| !it.is_integer()).map(|it| it.to_rational().denom().clone());
    let common = Number::from(denominators.fold(BigInt::from(1), |all, one| all.lcm(&one)));
    Some(fractions.iter().map(|fraction| fraction * &common).collect())
}
