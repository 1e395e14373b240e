//! Monitors a run: records its climbs, and tracks its deadline and stop requests.

use std::ops::ControlFlow;

use optacc_core::view::{Deadline, TheoryView};

use crate::Theory;
use crate::evidence::Order;

/// One improvement.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Climb {
    /// The samples used so far.
    pub samples: u64,
    /// The new order's accuracy on the samples that chose it.
    pub accuracy: f64,
    /// The new order.
    pub order: Vec<String>,
}

pub type Observer<'a> = dyn FnMut(&Climb) -> ControlFlow<()> + Send + 'a;

/// What a run has done so far.
#[derive(Default)]
pub struct RunHistory {
    pub curve: Vec<Climb>,
    /// The number of samples drawn so far.
    pub sample_count: u64,
    /// The observer returned `Break`.
    pub is_stopped: bool,
}

impl RunHistory {
    /// Adds a climb to `order`, and reports it to `observer`.
    pub fn record_climb(
        &mut self,
        theory: &Theory,
        observer: Option<&mut Observer>,
        order: &Order,
        accuracy: f64,
    ) {
        let climb = Climb {
            samples: self.sample_count,
            accuracy,
            order: TheoryView(theory).list_visible_names(order.sequence()),
        };
        self.is_stopped |= observer.is_some_and(|observer| observer(&climb).is_break());
        self.curve.push(climb);
    }
}

pub struct RunMonitor<'w, 'a> {
    pub deadline: Deadline,
    pub theory: &'w Theory,
    pub observer: Option<&'w mut Observer<'a>>,
    pub history: RunHistory,
}

impl RunMonitor<'_, '_> {
    pub fn should_stop(&self) -> bool {
        self.history.is_stopped || self.deadline.is_expired()
    }

    pub fn record_climb(&mut self, order: &Order, accuracy: f64) {
        self.history.record_climb(self.theory, self.observer.as_deref_mut(), order, accuracy);
    }
}
