//! Dates as text. A date is a number of days since 1970-01-01 in the Gregorian calendar, of any size.
//!
//! The calendar repeats every 400 years, so any date is a whole number of cycles away from one that
//! `jiff` can handle.

use jiff::SignedDuration;
use jiff::civil::Date;
use num_bigint::BigInt;
use num_traits::{Euclid, Signed, ToPrimitive};

const EPOCH: Date = Date::constant(1970, 1, 1);
const CYCLE_YEARS: i64 = 400;
const CYCLE_DAYS: i64 = 146_097;

/// Reads `2024-01-31`. The year may have a sign and more digits. `None` if there is no such day.
pub fn parse(text: &str) -> Option<BigInt> {
    let mut parts = text.rsplitn(3, '-');
    let (day, month, year) = (parts.next()?, parts.next()?, parts.next()?);
    let unsigned = year.strip_prefix('-').unwrap_or(year);
    let digits = [day, month, unsigned].iter().all(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
    if !digits || day.len() != 2 || month.len() != 2 || unsigned.len() < 4 {
        return None;
    }
    let (cycles, year) = year.parse::<BigInt>().ok()?.div_rem_euclid(&CYCLE_YEARS.into());
    let date = Date::new(year.to_i16()?, month.parse().ok()?, day.parse().ok()?).ok()?;
    Some(cycles * CYCLE_DAYS + date.duration_since(EPOCH).as_hours() / 24)
}

/// Writes a date in the form that [`parse`] reads.
pub fn format(days: &BigInt) -> String {
    let (cycles, rest) = days.div_rem_euclid(&CYCLE_DAYS.into());
    let date = EPOCH.saturating_add(SignedDuration::from_hours(24 * rest.to_i64().unwrap_or_default()));
    let year = cycles * CYCLE_YEARS + date.year();
    let sign = if year.is_negative() { "-" } else { "" };
    format!("{sign}{:04}-{:02}-{:02}", year.abs(), date.month(), date.day())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_days() {
        for (text, days) in
            [("1970-01-01", 0), ("1969-12-31", -1), ("2024-02-29", 19_782), ("0001-01-01", -719_162)]
        {
            assert_eq!(parse(text), Some(days.into()));
            assert_eq!(format(&days.into()), text);
        }
    }

    #[test]
    fn refuses_what_is_no_day() {
        for text in ["2023-02-29", "1900-02-29", "2024-13-01", "2024-1-1", "24-01-01", "2024-01-+1", ""] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn any_magnitude_goes_there_and_back() {
        for exponent in 0..80 {
            for days in [BigInt::from(7).pow(exponent), -BigInt::from(7).pow(exponent)] {
                assert_eq!(parse(&format(&days)), Some(days));
            }
        }
    }
}
