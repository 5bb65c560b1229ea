//! Kubernetes quantities: `100m`, `1.5Gi`, `1e3`.

use std::str::FromStr;

use serde::{Deserialize, Deserializer};

use crate::source::lenient;

/// Amounts stop at 8 PiB, which no machine has, so that sums of them cannot overflow.
pub const MAX_AMOUNT: i64 = 1 << 53;

/// A quantity in thousandths, rounded up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Quantity(i128);

impl Quantity {
    pub fn milli(self) -> i64 {
        clamp(self.0)
    }

    /// In whole units, rounded up.
    pub fn units(self) -> i64 {
        clamp(self.0.signum() * self.0.unsigned_abs().div_ceil(1000) as i128)
    }
}

fn clamp(value: i128) -> i64 {
    value.clamp((-MAX_AMOUNT).into(), MAX_AMOUNT.into()) as i64
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).ok_or_else(|| format!("\"{text}\" is not a quantity such as 500m, 2, 512Mi or 100G"))
    }
}

fn parse(text: &str) -> Option<Quantity> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (number, suffix) =
        unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    // Upstream takes a bare suffix such as "Gi" for zero.
    if text.is_empty() || fraction.contains('.') {
        return None;
    }
    let (power_of_1024, power_of_10) = scale(suffix)?;
    let fraction = &fraction[..fraction.len().min(15)];
    let digits = whole.bytes().chain(fraction.bytes());
    let digits = digits.fold(0_u128, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
    let value = digits.saturating_mul(1024_u128.pow(power_of_1024));
    let exponent = power_of_10.saturating_add(3 - fraction.len() as i32);
    let factor = 10_u128.saturating_pow(exponent.unsigned_abs());
    let milli = if exponent >= 0 { value.saturating_mul(factor) } else { value.div_ceil(factor) };
    Some(Quantity(sign * milli.min(1 << 100) as i128))
}

fn scale(suffix: &str) -> Option<(u32, i32)> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().zip(1..).find(|(name, _)| **name == suffix);
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].iter().zip(-3..).find(|(name, _)| **name == suffix);
    match (binary, decimal) {
        (Some((_, power)), _) => Some((power, 0)),
        (_, Some((_, thousands))) => Some((0, thousands * 3)),
        _ => Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        lenient::scalar(deserializer, |text| match text.trim() {
            "" => Ok(Self(0)),
            text => text
                .parse()
                .and_then(|found: Self| if found.0 < 0 { Err(format!("{text} is negative")) } else { Ok(found) }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_notation() {
        let cases = [
            ("100m", 100),
            ("2", 2000),
            (".5", 500),
            ("1.5Ki", 1_536_000),
            ("1e3", 1_000_000),
            ("1u", 1),
            ("+1k", 1_000_000),
        ];
        for (text, milli) in cases {
            assert_eq!(text.parse::<Quantity>().unwrap().milli(), milli, "{text}");
        }
        assert_eq!("0.1Gi".parse::<Quantity>().unwrap().units(), 107_374_183);
    }

    #[test]
    fn near_misses_are_refused() {
        for text in ["", "100GB", "1K", "1gi", " 1", "1 Gi", "1.2.3", "1e", "1e1.5"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn huge_values_are_capped() {
        for text in ["8Ei", "9223372036854775808", "1e2147483647"] {
            assert_eq!(text.parse::<Quantity>().unwrap().units(), MAX_AMOUNT);
        }
    }
}
