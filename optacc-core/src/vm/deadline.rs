//! A time limit and a cancellation flag that many queries share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A time limit and a cancellation flag, both optional. Threads can share it.
#[derive(Clone, Debug, Default)]
pub struct Deadline {
    timer: Option<(Instant, Duration)>,
    cancel_flag: Option<Arc<AtomicBool>>,
}

impl Deadline {
    /// A deadline that expires after `timeout`, or when `cancel_flag` is set.
    pub fn new(timeout: Option<Duration>, cancel_flag: Option<Arc<AtomicBool>>) -> Self {
        Self { timer: timeout.map(|timeout| (Instant::now(), timeout)), cancel_flag }
    }

    /// A deadline that expires after `fraction` of the remaining time.
    pub fn with_time_fraction(&self, fraction: f64) -> Self {
        Self::new(
            self.remaining_time().map(|remaining| remaining.mul_f64(fraction.clamp(0.0, 1.0))),
            self.cancel_flag.clone(),
        )
    }

    /// The time until expiry. `None` if there is no timeout.
    pub fn remaining_time(&self) -> Option<Duration> {
        self.timer.map(|(start, timeout)| timeout.saturating_sub(start.elapsed()))
    }

    /// The fraction of the timeout that has elapsed. `None` if there is no timeout.
    pub fn elapsed_fraction(&self) -> Option<f64> {
        self.timer.map(|(start, timeout)| {
            if timeout.is_zero() { 1.0 } else { start.elapsed().div_duration_f64(timeout) }
        })
    }

    /// Whether the cancellation flag is set.
    pub fn is_cancelled(&self) -> bool {
        self.cancel_flag.as_ref().is_some_and(|cancel_flag| cancel_flag.load(Ordering::Relaxed))
    }

    /// Whether the timeout has elapsed or the cancellation flag is set.
    #[inline]
    pub fn is_expired(&self) -> bool {
        self.is_cancelled() || self.elapsed_fraction().is_some_and(|progress| progress >= 1.0)
    }
}
