//! Arithmetic. It is exact, except that a result is rounded once, to [`Number::DIGITS`] digits.

use super::unrounded::Unrounded;
use crate::{Function, Number};

/// Why a built-in has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvaluationError {
    Overflow,
    DivisionByZero,
    NotANumber,
    NotText,
    NotAnInteger,
    NotADate,
    ImpossibleDate,
    UnknownZone,
    /// A [partial](Function::is_partial) function has no value, which makes a condition fail and is not reported.
    NoValue,
    NotAList,
    TypeMismatch,
    InvalidPattern,
    /// A template of `extract` refers to a group that its pattern does not define.
    UnknownGroup,
    /// A Rust function returned an error.
    ForeignFailed,
    ForeignUndefined,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RoundingMode {
    Floor,
    Ceiling,
    HalfUp,
}

impl Number {
    pub fn apply_function(self, function: Function, other: Self) -> Result<Self, EvaluationError> {
        match function {
            Function::Abs if self < Self::from(0) => {
                return Self::from(0).apply_function(Function::Subtract, self);
            }
            Function::Abs => return Ok(self),
            Function::Floor => return self.round_to_places(0, RoundingMode::Floor),
            Function::Ceil => {
                return self.round_to_places(0, RoundingMode::Ceiling);
            }
            Function::Round => {
                return self.round_to_places(
                    other.as_integer().ok_or(EvaluationError::NotAnInteger)?,
                    RoundingMode::HalfUp,
                );
            }
            Function::Pow => {
                return self
                    .raise_to_power(other.as_integer().ok_or(EvaluationError::NotAnInteger)?);
            }
            _ => {}
        }
        let is_division =
            matches!(function, Function::Divide | Function::Remainder | Function::Quotient);
        if is_division && other == Self::from(0) {
            return Err(EvaluationError::DivisionByZero);
        }
        if let Some((a, b)) = self.as_integer().zip(other.as_integer())
            && (function != Function::Divide || a.wrapping_rem(b) == 0)
        {
            return function
                .apply_to_integers(a, b)
                .map(Self::from)
                .ok_or(EvaluationError::Overflow);
        }
        let (a, b) = (Unrounded::from(self), Unrounded::from(other));
        let result = match function {
            Function::Add => a.add(b).round(),
            Function::Subtract => a.add(b.negate()).round(),
            Function::Multiply => a.multiply(b).round(),
            Function::Divide => a.divide(b).round(),
            Function::Remainder => {
                a.divide_with_remainder(b).and_then(|(_, remainder)| remainder.round())
            }
            Function::Quotient => {
                a.divide_with_remainder(b).and_then(|(quotient, _)| quotient.round())
            }
            _ => return Err(EvaluationError::NotANumber),
        };
        result.ok_or(EvaluationError::Overflow)
    }

    /// Rounds to `places` digits after the decimal point, or before it if `places` is negative.
    /// `HalfUp` rounds halves away from zero.
    fn round_to_places(self, places: i64, mode: RoundingMode) -> Result<Self, EvaluationError> {
        let ((coefficient, exponent), places) = (self.to_parts(), places.clamp(-999, 999) as i32);
        let Ok(dropped_digits) = u32::try_from(-places - exponent) else { return Ok(self) };
        let (magnitude, unit) =
            (coefficient.unsigned_abs(), 10_u128.pow(dropped_digits.min(Self::DIGITS + 1)));
        let is_rounded_up = match mode {
            RoundingMode::Floor => coefficient < 0 && magnitude % unit > 0,
            RoundingMode::Ceiling => coefficient > 0 && magnitude % unit > 0,
            RoundingMode::HalfUp => 2 * (magnitude % unit) >= unit,
        };
        let rounded = Self::from_rounded(magnitude / unit + u128::from(is_rounded_up), -places)
            .ok_or(EvaluationError::Overflow)?;
        Ok(if coefficient < 0 { rounded.negate() } else { rounded })
    }

    /// As for a product, a non-negative power of an integer overflows unless it fits in an `i64`.
    fn raise_to_power(self, exponent: i64) -> Result<Self, EvaluationError> {
        let power = Unrounded::from(self).raise_to_power(exponent.unsigned_abs());
        let result = match exponent {
            ..0 if self == Self::from(0) => return Err(EvaluationError::DivisionByZero),
            ..0 => Unrounded::ONE.divide(power).round(),
            _ if self.as_integer().is_some() => {
                power.round().filter(|result| result.as_integer().is_some())
            }
            _ => power.round(),
        };
        result.ok_or(EvaluationError::Overflow)
    }
}

impl Function {
    /// The result for `a` and `b`, if it is an integer that fits in an `i64`.
    #[inline(always)]
    pub fn apply_to_integers(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div(b).filter(|quotient| quotient * b == a),
            Self::Remainder => a.checked_rem(b),
            Self::Quotient => a.checked_div(b),
            _ => None,
        }
    }
}

impl EvaluationError {
    /// The description of the error, and the suggested fix.
    pub fn get_message_and_fix(self) -> (&'static str, &'static str) {
        match self {
            Self::Overflow => ("overflows", "add a condition that keeps its numbers in range"),
            Self::DivisionByZero => {
                ("divides by zero", "add a condition that the divisor is not 0")
            }
            Self::NotANumber => {
                ("needs numbers", "correct the value, or add a condition that excludes it")
            }
            Self::NotText => {
                ("needs text", "correct the value, or add a condition that excludes it")
            }
            Self::NotAnInteger => {
                ("needs an integer", "round it, or add a condition that excludes it")
            }
            Self::NotADate => {
                ("needs a date", "write it as 2024-02-29, or as 2024-02-29T10:00:00Z")
            }
            Self::ImpossibleDate => {
                ("is not in the calendar", "correct it, or add a condition that excludes it")
            }
            Self::UnknownZone => ("needs an IANA time zone", "write one such as \"Europe/Paris\""),
            Self::NoValue => ("has no value", "add a condition that excludes it"),
            Self::NotAList => {
                ("needs a list", "correct the value, or add a condition that excludes it")
            }
            Self::TypeMismatch => (
                "needs two numbers, two texts, two dates or two timestamps",
                "correct the value, or add a condition that excludes it",
            ),
            Self::ForeignFailed => {
                ("failed", "correct its arguments, or add a condition that excludes them")
            }
            Self::ForeignUndefined => {
                ("is foreign, and has no definition", "give it one with `Theory::define`")
            }
            Self::InvalidPattern => {
                ("has an invalid or oversized regular expression", "correct the pattern")
            }
            Self::UnknownGroup => (
                "has a template that refers to a group that the pattern does not define",
                "correct the template, or add the group to the pattern",
            ),
        }
    }
}
