//! FEEL does not convert: a comparison of a text with a number is null. So a variable that a file tests or writes in
//! several types has flags that say which of its slots counts, and a test in another type is null.
//!
//! The flags are named as paths of the variable, so whatever writes or copies it takes them along.

use super::{Kind, Lowering, Nulls, Phase};
use crate::workflow::{Expression, Order, Sort, Test};

/// The first flag that is set gives the type. With none, the value is a number.
const FLAGS: [(Kind, &str); 2] = [(Kind::Text, ".is_string()"), (Kind::Boolean, ".is_boolean()")];

/// The type of a value that leaves no doubt. A sum does not count, since texts and dates are added too.
fn sure_kind(value: &Expression) -> Option<Kind> {
    use Expression::*;
    match value {
        Boolean(_) | Not(_) | All(_) | Any(_) | Compare(..) => Some(Kind::Boolean),
        Text(_) => Some(Kind::Text),
        Number(_) => Some(Kind::Number),
        _ => None,
    }
}

/// The variable that a test needs to have one type, and that type.
fn need(test: &Expression) -> Option<(&str, Kind)> {
    match test {
        Expression::Variable(name) => Some((name, Kind::Boolean)),
        Expression::Compare(_, sides) => match &**sides {
            [Expression::Variable(name), other] | [other, Expression::Variable(name)] => {
                Some((name, sure_kind(other)?))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The type that a path tells of, if it is a flag.
pub(super) fn flagged(rest: &str) -> Option<Kind> {
    FLAGS.iter().find(|flag| flag.1 == rest).map(|flag| flag.0)
}

/// The variable whose type a slot tells, if it is such a flag, and the sort that it stands for.
pub fn typed_by(flag: &str) -> Option<(&str, Sort)> {
    FLAGS
        .into_iter()
        .zip([Sort::Text, Sort::Boolean])
        .find_map(|((_, rest), sort)| Some((flag.strip_suffix(rest)?, sort)))
}

impl Lowering {
    /// Records the types that an assignment may give.
    pub(super) fn offer_types(&mut self, name: &str, value: &Expression) {
        let kinds = match value {
            Expression::If(parts) => return parts[1..].iter().for_each(|part| self.offer_types(name, part)),
            Expression::Variable(source) => self.written_types.get(source).cloned().unwrap_or_default(),
            _ => sure_kind(value).into_iter().collect(),
        };
        self.written_types.entry(name.to_owned()).or_default().extend(kinds);
    }

    fn has_type(&mut self, name: &str, kind: Kind) -> Test {
        let mut tests = Vec::new();
        for (flagged, rest) in FLAGS {
            let is_set =
                Test::is_set(self.operand(&Expression::Variable(format!("{name}{rest}")), Kind::Boolean));
            tests.push(if flagged == kind { is_set } else { !&is_set });
            if flagged == kind {
                break;
            }
        }
        Test::all(tests)
    }

    /// That a test meets a value of another type than it needs. `None` if it never does.
    pub(super) fn is_mistyped(&mut self, test: &Expression) -> Option<Test> {
        let (name, kind) = need(test).filter(|_| self.nulls == Nulls::Spread)?;
        if self.phase < Phase::Closed {
            self.tested_types.entry(name.to_owned()).or_default().insert(kind);
        }
        let written = self.written_types.get(name).cloned().unwrap_or_default();
        self.tested_types.get(name)?.iter().chain(&written).find(|&&other| other != kind)?;
        let expected: Vec<_> =
            written.into_iter().chain([kind]).map(|kind| self.has_type(name, kind)).collect();
        self.expected_types.entry(name.to_owned()).or_default().extend(expected);
        let is_null =
            Expression::compare(Expression::Variable(name.to_owned()), Order::Equal, Expression::Null);
        Some(!&self.has_type(name, kind).or(&self.truth(&is_null, false).holds))
    }

    /// That a new flag, of this path and for this type, fits the value that its variable gets.
    pub(super) fn gets_type(&mut self, flag: &Test, (rest, kind): (&str, Kind), value: &Expression) -> Test {
        match value {
            Expression::If(parts) => {
                let test = self.truth(&parts[0], false).holds;
                let [then, otherwise] = [1, 2].map(|at| self.gets_type(flag, (rest, kind), &parts[at]));
                test.and(&then).or(&(!&test).and(&otherwise))
            }
            Expression::Variable(source) => flag.iff(&Test::is_set(
                self.operand(&Expression::Variable(format!("{source}{rest}")), Kind::Boolean),
            )),
            _ => sure_kind(value)
                .map_or(Test::constant(true), |given| flag.iff(&Test::constant(given == kind))),
        }
    }
}
