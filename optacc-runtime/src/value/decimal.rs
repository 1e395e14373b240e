//! Exact decimals, with a fast path for values that fit in 64 bits.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use super::number::make_powers_of_ten;
use crate::{Error, ErrorKind, Function, Number, Result, Value};

/// An exact decimal of up to 34 digits, as the rules compute with. It prints with no trailing zeros, unless the format
/// has a precision, which rounds halves away from zero as the built-in `round` does.
///
/// ```
/// let fee: optacc::Decimal = "6.90".parse()?;
/// assert_eq!(fee, optacc::Decimal::new(69, 1));
/// assert_eq!((fee.to_string(), fee.to_f64()), ("6.9".to_owned(), 6.9));
/// assert_eq!(format!("{fee:>+7.2}"), "  +6.90");
/// # Ok::<(), optacc::Error>(())
/// ```
// Most values use the *short* form: `units` / 10^`scale`, with `scale` at most `MAX_SCALE`. Any other value holds the
// two words of a `Number`, with `LONG_FORM_BIT` flipped. Both forms fit in two registers.
#[derive(Clone, Copy, Default)]
pub struct Decimal {
    units: i64,
    scale: u64,
}

const MAX_SCALE: u64 = 18;
/// A quotient takes the fast path if it is exact with this many more digits than the dividend has.
const EXTRA_QUOTIENT_DIGITS: usize = 3;
/// A `Number`'s exponent is small, so this bit always equals the next. Flipping it gives a word above `MAX_SCALE`.
const LONG_FORM_BIT: u64 = 1 << 12;

const POWERS_OF_TEN: [i64; MAX_SCALE as usize + 1] = make_powers_of_ten!(MAX_SCALE as usize + 1);

impl Decimal {
    /// `units` / 10^`places`, so that `Decimal::new(1999, 2)` is 19.99.
    #[inline(always)]
    pub fn new(units: i64, places: u8) -> Self {
        Self::from_scaled(units.into(), places.into())
    }

    /// Like [`Decimal::new`], but rounds to 34 digits.
    #[inline(always)]
    #[doc(hidden)]
    pub fn from_scaled(units: i128, scale: u32) -> Self {
        match i64::try_from(units) {
            Ok(units) if u64::from(scale) <= MAX_SCALE => Self { units, scale: scale.into() },
            _ => Self::from_scaled_slow(units, scale),
        }
    }

    #[cold]
    fn from_scaled_slow(units: i128, scale: u32) -> Self {
        let magnitude = Number::from_rounded(units.unsigned_abs(), -(scale.min(999) as i32));
        magnitude.map_or_else(Self::default, |number| {
            Self::from_number(if units < 0 { number.negate() } else { number })
        })
    }

    /// The decimal that `value` prints as. `None` if `value` is infinite or NaN.
    #[inline(always)]
    #[doc(hidden)]
    pub fn from_f64(value: f64) -> Option<Self> {
        // No two decimals of up to 15 digits have the same nearest `f64`, so one that converts back to `value` is the
        // decimal that `value` prints as.
        let hundredths = (value * 100.0 + 0.5_f64.copysign(value)) as i64;
        if value.abs() < 1e12 && hundredths as f64 / 100.0 == value {
            return Some(Self { units: hundredths, scale: 2 });
        }
        Self::from_f64_slow(value)
    }

    #[inline(never)]
    fn from_f64_slow(value: f64) -> Option<Self> {
        Number::from_f64(value).map(Self::from_number)
    }

    /// The nearest finite `f64`.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match POWERS_OF_TEN.get(self.scale as usize) {
            // Both operands are exact, so the quotient is rounded once.
            Some(&unit) if self.is_short() && self.units.unsigned_abs() < 1 << 53 => {
                self.units as f64 / unit as f64
            }
            _ => self.to_number().to_f64(),
        }
    }

    /// The integer, if this is one that fits.
    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        if self.scale == 0 { Some(self.units) } else { self.to_number().as_integer() }
    }

    /// A coefficient, and the power of ten that it is multiplied by. The coefficient may end in zeros.
    #[inline]
    #[doc(hidden)]
    pub fn to_parts(self) -> (i128, i32) {
        if self.is_short() {
            (self.units.into(), -(self.scale as i32))
        } else {
            self.to_number().to_parts()
        }
    }

    /// The two words that [`Decimal::from_bits`] takes, for a macro to write as a constant.
    #[doc(hidden)]
    pub fn to_bits(self) -> (i64, u64) {
        (self.units, self.scale)
    }

    #[doc(hidden)]
    #[inline(always)]
    pub const fn from_bits(units: i64, scale: u64) -> Self {
        Self { units, scale }
    }

    #[inline(always)]
    fn is_short(self) -> bool {
        self.scale <= MAX_SCALE
    }

    #[doc(hidden)]
    pub fn from_number(number: Number) -> Self {
        let (coefficient, exponent) = number.to_parts();
        match (i64::try_from(coefficient), u64::try_from(-exponent)) {
            (Ok(units), Ok(scale @ ..=MAX_SCALE)) => Self { units, scale },
            _ => {
                let [low, high] = number.to_bits();
                Self { units: low as i64, scale: high ^ LONG_FORM_BIT }
            }
        }
    }

    #[doc(hidden)]
    pub fn to_number(self) -> Number {
        if self.scale == 0 {
            return self.units.into();
        }
        if !self.is_short() {
            return Number::from_bits([self.units as u64, self.scale ^ LONG_FORM_BIT]);
        }
        let magnitude =
            Number::from_rounded(self.units.unsigned_abs().into(), -(self.scale as i32))
                .unwrap_or(0.into());
        if self.units < 0 { magnitude.negate() } else { magnitude }
    }

    /// The units of both operands at a common scale, and that scale. `None` if either is long, or on overflow.
    #[inline(always)]
    fn align_scales(self, other: Self) -> Option<(i64, i64, u64)> {
        let scale = self.scale.max(other.scale);
        if scale > MAX_SCALE {
            return None;
        }
        if self.scale == other.scale {
            return Some((self.units, other.units, scale));
        }
        let rescale = |operand: Self| {
            operand.units.checked_mul(*POWERS_OF_TEN.get((scale - operand.scale) as usize)?)
        };
        Some((rescale(self)?, rescale(other)?, scale))
    }

    /// The fast path of [`Number::apply_function`]. `None` if it does not cover these operands.
    #[inline(always)]
    #[doc(hidden)]
    pub fn try_apply_fast(self, function: Function, other: Self) -> Option<Self> {
        let make_short = |units, scale| (scale <= MAX_SCALE).then_some(Self { units, scale });
        match function {
            Function::Add | Function::Subtract => {
                let (a, b, scale) = self.align_scales(other)?;
                make_short(function.apply_to_integers(a, b)?, scale)
            }
            _ if !self.is_short() || !other.is_short() => None,
            Function::Multiply => {
                make_short(self.units.checked_mul(other.units)?, self.scale + other.scale)
            }
            // Dividing by a power of ten only changes the scale.
            Function::Divide
                if other.scale == 0
                    && let Some(exponent) =
                        POWERS_OF_TEN.iter().position(|&power| power == other.units) =>
            {
                make_short(self.units, self.scale + exponent as u64)
            }
            Function::Divide => {
                let (dividend, scale) = (
                    self.units.checked_mul(POWERS_OF_TEN[EXTRA_QUOTIENT_DIGITS])?,
                    self.scale + EXTRA_QUOTIENT_DIGITS as u64,
                );
                (dividend.checked_rem(other.units)? == 0).then_some(())?;
                make_short(dividend / other.units, scale.checked_sub(other.scale)?)
            }
            Function::Round if other.scale == 0 => {
                let scale = u64::try_from(other.units).ok()?;
                let Some(dropped_digits) = self.scale.checked_sub(scale) else { return Some(self) };
                let unit = *POWERS_OF_TEN.get(dropped_digits as usize)?;
                make_short(self.units.checked_add(unit / 2 * self.units.signum())? / unit, scale)
            }
            _ => None,
        }
    }

    /// The fast path of the built-in `floor`.
    #[inline(always)]
    pub(crate) fn try_floor_fast(self) -> Option<i64> {
        self.is_short().then(|| self.units.div_euclid(POWERS_OF_TEN[self.scale as usize]))
    }

    /// The value times 100, truncated and saturated to an `i64`. The conversion is monotonic.
    #[inline(always)]
    #[doc(hidden)]
    pub fn to_hundredths(self) -> i64 {
        match self.scale {
            0..=2 => self.units.saturating_mul(POWERS_OF_TEN[2 - self.scale as usize]),
            _ => self.to_hundredths_slow(),
        }
    }

    fn to_hundredths_slow(self) -> i64 {
        let (coefficient, exponent) = self.to_parts();
        let factor = 10_i128.saturating_pow((exponent + 2).unsigned_abs());
        let hundredths = if exponent + 2 < 0 {
            coefficient / factor
        } else {
            coefficient.saturating_mul(factor)
        };
        hundredths.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    #[cold]
    fn cmp_slow(self, other: Self) -> Ordering {
        self.to_number().cmp(&other.to_number())
    }
}

impl From<i64> for Decimal {
    #[inline(always)]
    fn from(units: i64) -> Self {
        Self { units, scale: 0 }
    }
}

impl From<Decimal> for Value {
    #[inline]
    fn from(decimal: Decimal) -> Self {
        Self::from_number(decimal.to_number())
    }
}

impl FromStr for Decimal {
    type Err = Error;

    /// Parses digits with an optional sign, decimal point and exponent.
    fn from_str(text: &str) -> Result<Self> {
        let make_error = || {
            Error::new(ErrorKind::Data, format!("{text:?} is not a decimal; write it as -19.99"))
        };
        Number::parse(text).map(Self::from_number).ok_or_else(make_error)
    }
}

impl Ord for Decimal {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        self.align_scales(*other).map_or_else(|| self.cmp_slow(*other), |(a, b, _)| a.cmp(&b))
    }
}

impl PartialOrd for Decimal {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_number().hash(state);
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(precision) = f.precision() else {
            let text = self.to_number().to_string();
            return f.pad_integral(!text.starts_with('-'), "", text.trim_start_matches('-'));
        };
        // Rounding to a non-negative number of places cannot overflow.
        let number = self.to_number();
        let (coefficient, exponent) = number
            .apply_function(Function::Round, (precision as i64).into())
            .unwrap_or(number)
            .to_parts();
        let trailing_zeros =
            if coefficient == 0 { 0 } else { precision.saturating_add_signed(exponent as isize) };
        let mut digits = coefficient.unsigned_abs().to_string() + &"0".repeat(trailing_zeros);
        digits.insert_str(0, &"0".repeat((precision + 1).saturating_sub(digits.len())));
        if precision > 0 {
            digits.insert(digits.len() - precision, '.');
        }
        f.pad_integral(coefficient >= 0, "", &digits)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(feature = "serde")]
impl Decimal {
    /// The name of the newtype around a serialised string, which lets this crate distinguish it from a text.
    #[doc(hidden)]
    pub const SERDE_NAME: &str = "OptaccDecimal";
}

/// As a number if an `f64` prints the same digits, and otherwise as a string.
#[cfg(feature = "serde")]
impl serde::Serialize for Decimal {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let number = self.to_number();
        match (number.to_exact_f64(), number.as_integer()) {
            (None, _) => serializer.serialize_newtype_struct(Self::SERDE_NAME, &number.to_string()),
            (Some(_), Some(integer)) => serializer.serialize_i64(integer),
            (Some(float), None) => serializer.serialize_f64(float),
        }
    }
}

/// From a number or a string, so the format must be self-describing.
#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Decimal {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::{Error, Unexpected, Visitor};

        struct DecimalVisitor;

        impl<'de> Visitor<'de> for DecimalVisitor {
            type Value = Decimal;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a decimal, as a finite number or a string")
            }

            fn visit_i64<E: Error>(self, value: i64) -> Result<Decimal, E> {
                Ok(value.into())
            }

            fn visit_u64<E: Error>(self, value: u64) -> Result<Decimal, E> {
                Ok(Decimal::from_scaled(value.into(), 0))
            }

            fn visit_f64<E: Error>(self, value: f64) -> Result<Decimal, E> {
                Decimal::from_f64(value)
                    .ok_or_else(|| E::invalid_value(Unexpected::Float(value), &self))
            }

            fn visit_newtype_struct<D: serde::Deserializer<'de>>(
                self,
                deserializer: D,
            ) -> Result<Decimal, D::Error> {
                deserializer.deserialize_str(self)
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Decimal, E> {
                text.parse().map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
            }
        }

        deserializer.deserialize_any(DecimalVisitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Short and long decimals, including the boundary values of the short form.
    fn make_samples() -> Vec<Decimal> {
        let units = [0, 1, 2, 5, 10, 15, 99, 100, 1005, 123_456_789, i64::MAX / 10, i64::MAX];
        let short =
            units.into_iter().flat_map(|units| [0, 1, 2, 3, 9, 18, 19].map(|scale| (units, scale)));
        let long = ["1e300", "-1e-300", "1e19", "0.3333333333333333333333333333333333"];
        short
            .flat_map(|(units, scale)| [Decimal::new(units, scale), Decimal::new(-units, scale)])
            .chain(long.map(|text| text.parse().unwrap()))
            .collect()
    }

    #[test]
    fn precision_rounds_halves_away_from_zero() {
        for (units, places, expected) in
            [(1005, 3, "1.01"), (-1005, 3, "-1.01"), (4, 3, "0.00"), (7, 0, "7.00")]
        {
            assert_eq!(format!("{:.2}", Decimal::new(units, places)), expected);
        }
    }

    #[test]
    fn fast_path_matches_number_arithmetic() {
        let mut fast_path_count = 0;
        for a in make_samples() {
            assert_eq!(a.to_f64(), a.to_number().to_f64());
            assert_eq!(
                Decimal::from_f64(a.to_f64()).map(Decimal::to_number),
                Number::from_f64(a.to_f64())
            );
            for b in make_samples() {
                assert_eq!(a.cmp(&b), a.to_number().cmp(&b.to_number()), "{a} and {b}");
                assert!(a > b || a.to_hundredths() <= b.to_hundredths(), "{a} and {b}");
                for function in [
                    Function::Add,
                    Function::Subtract,
                    Function::Multiply,
                    Function::Divide,
                    Function::Round,
                ] {
                    if let Some(result) = a.try_apply_fast(function, b) {
                        assert_eq!(
                            Ok(result.to_number()),
                            a.to_number().apply_function(function, b.to_number()),
                            "{a} {function:?} {b}"
                        );
                        fast_path_count += 1;
                    }
                }
            }
        }
        assert!(fast_path_count > 10_000);
    }
}
