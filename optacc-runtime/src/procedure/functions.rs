//! The built-ins of a procedure. Both the interpreter and the code that the derive generates call these.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use bumpalo::Bump;

use super::{DatumRef, ScalarKind};
use crate::text::Pattern;
use crate::{Decimal, Function, Scalar, Temporal};

/// Holds the texts that are computed for one input. It allocates nothing until first use.
pub struct Arena {
    memory: OnceCell<Bump>,
    /// The bytes of text that may still be allocated.
    remaining_bytes: Cell<usize>,
}

/// A procedure that computes more text than this falls back, and the prover applies the theory's memory limit.
const MAX_TEXT_BYTES: usize = 32 << 20;

impl Default for Arena {
    #[inline]
    fn default() -> Self {
        Self { memory: OnceCell::new(), remaining_bytes: Cell::new(MAX_TEXT_BYTES) }
    }
}

impl Arena {
    #[inline]
    pub fn memory(&self) -> &Bump {
        self.memory.get_or_init(Bump::new)
    }

    /// Clears the arena, and keeps its memory.
    pub fn reset(&mut self) {
        self.memory.get_mut().into_iter().for_each(Bump::reset);
    }

    /// Limits the text of the next run to half of `memory_limit`, because the arena grows by doubling.
    pub fn set_memory_limit(&mut self, memory_limit: usize) {
        self.remaining_bytes.set(MAX_TEXT_BYTES.min(memory_limit / 2));
    }

    /// Counts `length` bytes of text before they are allocated. `None` if they exceed the limit.
    #[inline]
    fn reserve_text(&self, length: usize) -> Option<()> {
        self.remaining_bytes
            .get()
            .checked_sub(length)
            .map(|remaining| self.remaining_bytes.set(remaining))
    }
}

/// A function, with the kinds of its operands and result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub struct Signature {
    pub function: Function,
    pub operands: [ScalarKind; 2],
    pub result: ScalarKind,
}

/// The dates that need no further range check: the years 1 to 9999, as days since the Unix epoch.
const SAFE_DAY_RANGE: RangeInclusive<i64> = -719_162..=2_932_896;

impl Signature {
    /// Applies the function. `None` on an evaluation error or at the memory limit.
    /// With a constant signature, only the matching arm is compiled.
    #[inline(always)]
    pub fn apply<'a>(
        self,
        a: DatumRef<'a>,
        b: DatumRef<'a>,
        arena: &'a Arena,
    ) -> Option<DatumRef<'a>> {
        let fast_result = match (self.function, a, b) {
            (Function::Min, ..) if self.operands[0] == self.operands[1] => {
                Some(if a.compare(b).is_le() { a } else { b })
            }
            (Function::Max, ..) if self.operands[0] == self.operands[1] => {
                Some(if a.compare(b).is_ge() { a } else { b })
            }
            (Function::Trim, DatumRef::Text(text), _) => Some(DatumRef::Text(text.trim())),
            (Function::Lower | Function::Fold, DatumRef::Text(text), _) if text.is_ascii() => {
                arena.reserve_text(text.len())?;
                let lowered = arena.memory().alloc_str(text);
                lowered.make_ascii_lowercase();
                Some(DatumRef::Text(lowered))
            }
            (function, DatumRef::Integer(a), DatumRef::Integer(b)) => {
                match (self.operands, function, self.result) {
                    ([ScalarKind::Integer, ScalarKind::Integer], _, ScalarKind::Integer)
                    | ([ScalarKind::Date, ScalarKind::Date], Function::Subtract, _) => {
                        function.apply_to_integers(a, b)
                    }
                    (
                        [ScalarKind::Date, ScalarKind::Integer],
                        Function::Add | Function::Subtract,
                        _,
                    ) => function
                        .apply_to_integers(a, b)
                        .filter(|days| SAFE_DAY_RANGE.contains(days)),
                    ([ScalarKind::Date, ScalarKind::Date], Function::YearsBetween, _)
                    | (
                        [ScalarKind::Date, ScalarKind::Integer],
                        Function::AddMonths | Function::Year | Function::Month | Function::Day,
                        _,
                    ) => Temporal::apply_to_epoch_days(function, a, b),
                    _ => None,
                }
                .map(DatumRef::Integer)
            }
            (Function::Floor, DatumRef::Decimal(a), _)
                if self.operands[0] == ScalarKind::Decimal =>
            {
                a.try_floor_fast().map(DatumRef::Integer)
            }
            (function, DatumRef::Decimal(a), DatumRef::Decimal(b)) => {
                match (self.operands, function, self.result) {
                    ([ScalarKind::Decimal, ScalarKind::Decimal], _, ScalarKind::Decimal)
                    | ([ScalarKind::Timestamp, ScalarKind::Timestamp], Function::Subtract, _) => {
                        a.try_apply_fast(function, b)
                    }
                    _ => None,
                }
                .map(DatumRef::Decimal)
            }
            _ => None,
        };
        match fast_result {
            Some(result) => Some(result),
            None => self.apply_slow(a, b, arena),
        }
    }

    #[inline(never)]
    fn apply_slow<'a>(
        self,
        a: DatumRef<'a>,
        b: DatumRef<'a>,
        arena: &'a Arena,
    ) -> Option<DatumRef<'a>> {
        let [a_text, b_text] = [a, b].map(|operand| operand.as_text().unwrap_or_default());
        arena.reserve_text(self.function.get_max_text_length(a_text, b_text))?;
        let (a, b) = (a.to_scalar(self.operands[0])?, b.to_scalar(self.operands[1])?);
        Some(match (a.apply_function(self.function, b).ok()?, self.result) {
            (Scalar::Number(number), ScalarKind::Integer) => {
                DatumRef::Integer(number.as_integer()?)
            }
            (Scalar::Number(number), ScalarKind::Decimal) => {
                DatumRef::Decimal(Decimal::from_number(number))
            }
            (Scalar::Text(text), ScalarKind::Text) => {
                DatumRef::Text(arena.memory().alloc_str(&text))
            }
            (Scalar::Temporal(Temporal::Date(date)), ScalarKind::Date) => {
                DatumRef::Integer(Temporal::to_epoch_days(date))
            }
            (
                Scalar::Temporal(Temporal::Timestamp(seconds, nanoseconds)),
                ScalarKind::Timestamp,
            ) => DatumRef::Decimal(Temporal::to_epoch_seconds(seconds, nanoseconds)),
            _ => return None,
        })
    }

    /// The message and the fix, if the function has an evaluation error for `a` and `b`.
    pub(super) fn describe_error(self, a: DatumRef, b: DatumRef) -> Option<(String, &'static str)> {
        let [a_text, b_text] = [a, b].map(|operand| operand.as_text().unwrap_or_default());
        (self.function.get_max_text_length(a_text, b_text) == 0).then_some(())?;
        let (a, b) = (a.to_scalar(self.operands[0])?, b.to_scalar(self.operands[1])?);
        let (description, help) =
            a.clone().apply_function(self.function, b.clone()).err()?.get_message_and_fix();
        Some((format!("`{}` {description}", self.function.format_call(&a.into(), &b.into())), help))
    }
}

/// The built-in `number`.
pub fn parse_decimal(text: &str) -> Option<Decimal> {
    let number =
        Scalar::Text(text.into()).apply_function(Function::Number, Scalar::Number(0.into()));
    number.and_then(|number| number.to_number()).ok().map(Decimal::from_number)
}

/// A regular expression that is compiled when it is first used.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct LazyPattern {
    text: Cow<'static, str>,
    #[serde(skip)]
    compiled: OnceLock<Option<Pattern>>,
}

impl LazyPattern {
    /// Creates a pattern from `text` without compiling it.
    pub const fn new(text: Cow<'static, str>) -> Self {
        Self { text, compiled: OnceLock::new() }
    }

    /// The source text of the pattern.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn get_or_compile(&self) -> Option<&Pattern> {
        self.compiled.get_or_init(|| Pattern::new(&self.text).ok()).as_ref()
    }

    /// Whether the pattern occurs in `text`. `None` on an evaluation error.
    pub fn is_match(&self, text: &str) -> Option<bool> {
        self.get_or_compile()?.is_match(text).ok()
    }

    /// The expanded `template`, if the pattern occurs in `text`.
    /// The outer `None` means an evaluation error or the memory limit.
    pub fn extract<'a>(
        &self,
        text: &'a str,
        template: &'a str,
        arena: &'a Arena,
    ) -> Option<Option<&'a str>> {
        let expanded = self
            .get_or_compile()?
            .extract_with_template(text, template, |length| arena.reserve_text(length).is_some())
            .ok()?;
        Some(expanded.map(|expanded| match expanded {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => arena.memory().alloc_str(&text),
        }))
    }
}

/// Returns the value in `cache`, calling `compute` if it is empty. `None` means that `compute` fell back to the
/// prover.
#[inline(always)]
pub fn get_or_compute<T: Copy>(
    cache: &Cell<Option<T>>,
    compute: &impl Fn() -> Option<T>,
) -> Option<T> {
    if cache.get().is_none() {
        cache.set(compute());
    }
    cache.get()
}
