//! The values of numbers, strings and quoted names.

use std::iter::Peekable;
use std::str::Chars;

use num_bigint::BigInt;
use num_rational::BigRational;

use crate::limits;
use crate::model::Literal;

/// `None` if the number is over the limit.
pub fn number(text: &str) -> Option<Literal> {
    if text.len() > limits::DIGITS {
        return None;
    }
    if let Ok(integer) = text.parse() {
        return Some(Literal::Integer(integer));
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<i32>().ok().filter(|n| n.unsigned_abs() as usize <= limits::DIGITS)?;
    let digits: BigInt = format!("{whole}{fraction}").parse().ok()?;
    let scale = BigRational::from_integer(10.into()).pow(exponent - i32::try_from(fraction.len()).ok()?);
    Some(Literal::Real(scale * digits))
}

/// Only `\"` and `\\` are escapes in a name, so that a path or a label keeps its backslashes.
pub fn quoted_name(written: &str) -> String {
    let mut chars = written.chars().peekable();
    std::iter::from_fn(|| {
        let c = chars.next()?;
        Some(chars.next_if(|&next| c == '\\' && matches!(next, '"' | '\\')).unwrap_or(c))
    })
    .collect()
}

/// `None` if an escape is not one of OCL's.
pub fn string(written: &str) -> Option<String> {
    let mut chars = written.chars().peekable();
    let mut text = String::new();
    while let Some(c) = chars.next() {
        text.push(if c == '\\' { escape(&mut chars)? } else { c });
    }
    Some(text)
}

fn escape(chars: &mut Peekable<Chars<'_>>) -> Option<char> {
    let hexadecimal = |chars: &mut Peekable<Chars<'_>>, digits| {
        char::from_u32((0..digits).try_fold(0, |code, _| Some(16 * code + chars.next()?.to_digit(16)?))?)
    };
    match chars.next()? {
        'b' => Some('\u{8}'),
        't' => Some('\t'),
        'n' => Some('\n'),
        'f' => Some('\u{c}'),
        'r' => Some('\r'),
        'x' => hexadecimal(chars, 2),
        'u' => hexadecimal(chars, 4),
        c @ ('\'' | '"' | '\\') => Some(c),
        first => {
            let first = first.to_digit(8)?;
            let rest = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(8))?.to_digit(8));
            char::from_u32(rest.take(2).fold(first, |code, digit| 8 * code + digit))
        }
    }
}
