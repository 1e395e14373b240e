//! Limits on the steps, time and memory of one query.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Deadline, Machine};

/// The resource limits of one query. A query that exceeds one is answered `IDK (limit)`.
///
/// ```
/// let mut theory = optacc::Theory::parse("fact Number(0); fact Number(n) => Number(n + 1);")?;
/// theory.set_limits(optacc::Limits { steps: 10_000, ..Default::default() });
/// assert_eq!(theory.ask("Number(-1)")?.to_string(), "IDK (limit)");
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Proof steps. A call is one, and slower work counts as several. The default is 400 million.
    pub steps: u64,
    /// Bytes of working memory, at most 16 GiB. The default is 400 MiB.
    pub memory: usize,
    /// Wall-clock time. By default there is no timeout, and the clock is never read.
    pub timeout: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 400_000_000, memory: 400 << 20, timeout: None }
    }
}

/// The limit that stopped a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// [`Limits::steps`]
    Steps,
    /// [`Limits::timeout`]
    Time,
    /// [`Limits::memory`]
    Memory,
    /// [`Query::stop_when`](crate::Query::stop_when)
    Cancelled,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Steps => "the search ran out of steps",
            Self::Time => "the search ran out of time",
            Self::Memory => "the search ran out of memory",
            Self::Cancelled => "the search was cancelled",
        })
    }
}

/// The number of steps between checks of the clock and of memory use.
const CHECK_INTERVAL_STEPS: u64 = 1 << 14;
/// Shorter texts are left to the periodic memory check.
const MAX_UNCHECKED_TEXT_LENGTH: usize = 1 << 12;
/// Heap addresses have 32 bits.
const MAX_MEMORY_BYTES: u64 = 16 << 30;

pub(super) struct Budget<'a> {
    cancel_flag: Option<&'a AtomicBool>,
    deadline: Option<&'a Deadline>,
    limits: Limits,
    start_time: Option<Instant>,
    /// Steps and time are limited to this many sixteenths of their limits.
    allowed_sixteenths: u32,
    /// The total steps added to [`Machine::fuel`] so far.
    issued_steps: u64,
    /// The search stops after this many steps, even if the limits allow more.
    trial_step_limit: u64,
    /// Bytes that the reasoner has allocated outside the machine.
    external_bytes: usize,
    pub peak_bytes: usize,
    pub exceeded_limit: Option<Limit>,
}

impl<'a> Budget<'a> {
    #[inline]
    pub fn new(
        limits: Limits,
        cancel_flag: Option<&'a AtomicBool>,
        deadline: Option<&'a Deadline>,
    ) -> Self {
        let start_time = limits.timeout.map(|_| Instant::now());
        Self {
            cancel_flag,
            deadline,
            limits,
            start_time,
            allowed_sixteenths: 16,
            issued_steps: 0,
            trial_step_limit: u64::MAX,
            external_bytes: 0,
            peak_bytes: 0,
            exceeded_limit: None,
        }
    }
}

impl Machine<'_> {
    /// The steps taken so far.
    pub(crate) fn step_count(&self) -> u64 {
        self.budget.issued_steps.wrapping_sub(self.fuel as u64)
    }

    /// Lets the search continue until it has used `allowed_sixteenths` / 16 of the step and time limits.
    #[inline]
    pub(crate) fn set_budget_fraction(&mut self, allowed_sixteenths: u32) {
        self.budget.issued_steps = self.step_count();
        self.fuel = 0;
        (self.budget.allowed_sixteenths, self.budget.exceeded_limit, self.budget.external_bytes) =
            (allowed_sixteenths, None, 0);
    }

    /// The settings that a nested run of the solver overwrites.
    pub(super) fn get_budget_share(&self) -> (u32, usize) {
        (self.budget.allowed_sixteenths, self.budget.external_bytes)
    }

    pub(super) fn restore_budget_share(&mut self, share: (u32, usize)) {
        (self.budget.allowed_sixteenths, self.budget.external_bytes) = share;
    }

    /// Resets the step count and the timer for another query. Memory that is in use still counts.
    #[inline]
    pub(crate) fn renew_budget(&mut self) {
        self.fuel = self.fuel.max(1);
        (self.budget.issued_steps, self.next_function_step) = (self.fuel as u64, 0);
        self.budget.start_time = self.budget.start_time.map(|_| Instant::now());
    }

    /// Limits the search to about `steps` more steps, until [`Machine::end_trial`].
    pub(super) fn begin_trial(&mut self, steps: u64) {
        self.budget.trial_step_limit = self.step_count().saturating_add(steps);
    }

    /// Removes the trial's step limit. Returns an error if the query has exceeded one of its own limits.
    pub(super) fn end_trial(&mut self) -> Result<(), Limit> {
        self.budget.trial_step_limit = u64::MAX;
        if self.budget.exceeded_limit.take().is_some() {
            self.check_limits();
        }
        self.budget.exceeded_limit.map_or(Ok(()), Err)
    }

    /// Uncounts `steps` whose work will be repeated. Returns an error instead if a limit has been exceeded.
    pub(super) fn refund_steps(&mut self, steps: u64) -> Result<(), Limit> {
        self.budget.exceeded_limit.map_or(Ok(()), Err)?;
        self.budget.issued_steps = self.budget.issued_steps.wrapping_sub(steps);
        Ok(())
    }

    /// Counts `steps`, and returns whether the search may continue.
    #[inline(always)]
    pub(super) fn charge_steps(&mut self, steps: usize) -> bool {
        self.fuel -= steps as i64;
        self.fuel >= 0 || self.check_limits()
    }

    /// Counts `steps` of work and `bytes` of memory used outside the machine.
    #[inline]
    pub(crate) fn charge_resources(&mut self, steps: usize, bytes: usize) -> Result<(), Limit> {
        self.budget.external_bytes += bytes;
        self.charge_steps(steps);
        self.budget.exceeded_limit.map_or(Ok(()), Err)
    }

    /// Stops the search if a single allocation of `bytes` exceeds the memory limit. Returns whether it may continue.
    #[inline]
    pub(super) fn check_allocation(&mut self, bytes: usize) -> bool {
        if bytes > self.budget.limits.memory {
            self.stop_at_limit(Limit::Memory);
        }
        self.budget.exceeded_limit.is_none()
    }

    /// Whether a new text of `length` bytes fits in the remaining memory. It counts twice, because interning copies it.
    #[inline]
    pub(super) fn has_memory_for_text(&self, length: usize) -> bool {
        length <= MAX_UNCHECKED_TEXT_LENGTH
            || length.saturating_mul(2).saturating_add(self.memory_usage())
                <= self.budget.limits.memory
    }

    #[cold]
    pub(crate) fn stop_at_limit(&mut self, limit: Limit) {
        (self.budget.issued_steps, self.fuel) = (self.step_count(), 0);
        self.budget.exceeded_limit = Some(limit);
    }

    /// Resets the count of bytes allocated outside the machine.
    pub(crate) fn release_external_memory(&mut self) {
        self.budget.external_bytes = 0;
    }

    /// Checks every limit and, if none is exceeded, refills `fuel`. Returns whether the search may continue.
    #[cold]
    pub(super) fn check_limits(&mut self) -> bool {
        let used_steps = self.step_count();
        let bytes = if self.budget.issued_steps == 0 { 0 } else { self.memory_usage() };
        let Budget { limits, start_time, allowed_sixteenths, .. } = self.budget;
        let max_steps = self
            .budget
            .trial_step_limit
            .min(limits.steps - limits.steps / 16 * u64::from(16 - allowed_sixteenths));
        let is_timed_out = |(start_time, timeout): (Instant, Duration)| {
            start_time.elapsed() > timeout / 16 * allowed_sixteenths
        };
        self.budget.peak_bytes = self.budget.peak_bytes.max(bytes);
        if self.budget.cancel_flag.is_some_and(|flag| flag.load(Ordering::Relaxed))
            || self.budget.deadline.is_some_and(Deadline::is_expired)
        {
            self.budget.exceeded_limit = Some(Limit::Cancelled);
        } else if used_steps > max_steps {
            self.budget.exceeded_limit = Some(Limit::Steps);
        } else if bytes as u64 > MAX_MEMORY_BYTES.min(limits.memory as u64) {
            self.budget.exceeded_limit = Some(Limit::Memory);
        } else if start_time.zip(limits.timeout).is_some_and(is_timed_out) {
            self.budget.exceeded_limit = Some(Limit::Time);
        } else if self.budget.exceeded_limit.is_none() {
            let fuel = CHECK_INTERVAL_STEPS.min(max_steps - used_steps);
            (self.budget.issued_steps, self.fuel) = (used_steps + fuel, fuel as i64);
        }
        self.budget.exceeded_limit.is_none()
    }

    fn memory_usage(&self) -> usize {
        8 * (self.heap.len() + self.stack.len())
            + 4 * self.trail.len()
            + size_of_val(self.choices.as_slice())
            + size_of_val(self.state.work_stack.as_slice())
            + self.terms.local.memory_usage()
            + self.state.tables.memory_usage()
            + self.state.traversals.memory_usage()
            + self.state.assumed_atoms.memory_usage()
            + self.budget.external_bytes
    }
}
