//! `Learner`: its settings are here, and each child module adds the methods for one way to use it.

mod apply_induction;
mod folds;
mod induced;
mod log;
mod online;
mod oracle;
mod review;
mod revised;
mod rounds;
mod run;
mod validation;

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use optacc_core::view::{Categories, Deadline, Map};

pub use induced::{Induced, needs_record};
pub use online::Online;
pub use review::{Class, Misclassification, Review, ReviewedRule};
pub(crate) use validation::invalid_holdout_error;

use crate::evidence::Order;
use crate::induction::InductionSettings;
use crate::ordering::ErrorBounds;
use crate::ordering::monitor::Observer;
use crate::revision::Applied;
use crate::{Carried, Climb, Error, ErrorKind, Method, Theory, Utility};
use folds::Holdout;

/// The fraction of the time limit that proving a log may take.
const GATHER_TIME_FRACTION: f64 = 0.75;
/// Finds the order of a theory's hypotheses that has the highest score.
///
/// It starts from the order in force, and never violates `prefer`. Without a time limit, a seed
/// gives the same result on every run and on any number of threads.
///
/// ```
/// use optacc::{Learner, Sample, Theory};
///
/// let mut theory = Theory::parse("default dove: Pacifist; default hawk: !Pacifist;")?;
/// let learned = Learner::new(&theory).holdout(0.0).learn([Sample::new("Pacifist", false)])?;
/// learned.apply(&mut theory)?;
/// assert_eq!(theory.order(), ["hawk", "dove"]);
/// # Ok::<(), optacc::Error>(())
/// ```
#[must_use]
pub struct Learner<'a> {
    theory: Theory,
    method: Method,
    bounds: ErrorBounds,
    seed: u64,
    holdout: Holdout,
    fold_count: Option<usize>,
    induction: InductionSettings,
    /// The order that the result is compared with, if that is not the order in force.
    baseline_order: Option<Order>,
    /// The revisions that produced `theory` from the authored theory.
    revisions: Vec<Applied>,
    thread_count: usize,
    time_limit: Option<Duration>,
    max_weight: f64,
    utility: Utility,
    /// The order in force is an earlier result, and changes to it are to be minimized.
    is_continuing: bool,
    /// The source name of the earlier result, and the categorical values that it was learned from.
    earlier_result: Option<(String, Categories)>,
    /// The condition count of each rule of the earlier result, which may have been induced from the same samples.
    carried_condition_counts: Map<String, usize>,
    /// The command that a learned file records as its writer.
    command: String,
    observer: Option<Box<Observer<'a>>>,
    stop_flag: Option<Arc<AtomicBool>>,
}

impl fmt::Debug for Learner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Learner")
            .field("method", &self.method)
            .field("seed", &self.seed)
            .field("utility", &self.utility)
            .finish_non_exhaustive()
    }
}

impl<'a> Learner<'a> {
    /// A learner with the default of each setting.
    pub fn new(theory: &Theory) -> Self {
        Self {
            theory: theory.clone(),
            method: Method::Fit,
            bounds: ErrorBounds { epsilon: 0.02, delta: 0.05 },
            seed: 0,
            holdout: Holdout::Fraction(0.2),
            fold_count: None,
            induction: InductionSettings::default(),
            baseline_order: None,
            revisions: Vec::new(),
            thread_count: 1,
            time_limit: None,
            max_weight: 1.0,
            utility: Utility::default(),
            is_continuing: false,
            earlier_result: None,
            carried_condition_counts: Map::default(),
            command: "optacc".to_owned(),
            observer: None,
            stop_flag: None,
        }
    }

    /// A learner that starts from an earlier result, and measures its own result against that.
    /// [`Method::Fit`] then makes only the moves whose gain is statistically significant.
    pub fn continuing(carried: &Carried) -> Self {
        Self {
            revisions: carried.revisions.clone(),
            is_continuing: true,
            earlier_result: Some((carried.source_name.clone(), carried.categories.clone())),
            carried_condition_counts: carried.condition_counts.clone(),
            ..Self::new(&carried.theory)
        }
    }

    /// The default is [`Method::Fit`].
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// The loss of accuracy that a certificate allows. The default is 0.02.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { bounds: ErrorBounds { epsilon, ..self.bounds }, ..self }
    }

    /// The probability that a certificate is wrong. The default is 0.05.
    pub fn delta(self, delta: f64) -> Self {
        Self { bounds: ErrorBounds { delta, ..self.bounds }, ..self }
    }

    /// Seeds the holdout split, the sampling and the search. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The probability that each sample of a log is held out, to measure the result on. The default is 0.2.
    pub fn holdout(self, fraction: f64) -> Self {
        Self { holdout: Holdout::Fraction(fraction), fold_count: None, ..self }
    }

    /// Learns from the whole log, and measures by cross-validation instead of a holdout: the log is split into
    /// `folds` folds, and each is evaluated on the result for the others. That takes about `folds + 1` times as long.
    pub fn folds(self, folds: usize) -> Self {
        Self { holdout: Holdout::Fraction(0.0), fold_count: Some(folds), ..self }
    }

    /// Excludes a column or a field from the conditions that [`Learner::induce`] and [`Learner::revise`] write.
    pub fn ignore(mut self, column: &str) -> Self {
        self.induction.ignored.push(column.to_owned());
        self
    }

    /// Lets induction and revision use thresholds on a `column` that they would otherwise exclude as an identifier,
    /// a date, a timestamp or a year.
    pub fn include(mut self, column: &str) -> Self {
        self.induction.included.push(column.to_owned());
        self
    }

    /// Sets the command that a learned file records as its writer.
    #[doc(hidden)]
    pub fn command(self, command: String) -> Self {
        Self { command, ..self }
    }

    /// Limits the number of conditions that induction and revision derive from columns.
    /// A list counts once for each value.
    pub fn max_conditions(mut self, conditions: usize) -> Self {
        self.induction.max_conditions = Some(conditions);
        self
    }

    /// Makes induction and revision also measure theories smaller than their result, for [`Learned::sizes`](crate::Learned::sizes).
    /// With several labels, the sizes are those of the rules for the last stage.
    pub fn compare_sizes(mut self) -> Self {
        self.induction.compares_sizes = true;
        self
    }

    /// Calls `observer` periodically while rules are induced for a label, with the completed fraction of that work.
    pub fn on_progress(mut self, observer: impl Fn(f64) + Send + Sync + 'static) -> Self {
        self.induction.progress = Some(Arc::new(observer));
        self
    }

    /// The number of threads for proving samples and for [`Method::Fit`]. With the default of 1, none is spawned.
    pub fn threads(self, threads: usize) -> Self {
        Self { thread_count: threads.max(1), ..self }
    }

    /// Limits each call to `time`, including proving the samples. [`Method::Fit`] searches for all the remaining time,
    /// unless it proves an order optimal. The other methods stop at the limit, with no certificate.
    /// If proving a log takes more than three quarters of `time`, the rest of the log is not read.
    pub fn time_limit(self, time: Duration) -> Self {
        Self { time_limit: Some(time), ..self }
    }

    /// Sets the utility that scores each answer.
    pub fn utility(self, utility: Utility) -> Self {
        Self { utility, ..self }
    }

    /// The maximum weight of an oracle's samples. For an oracle a weight multiplies the utility,
    /// and the bounds scale to `max_weight`. The default is 1. A log's weights need no bound.
    pub fn max_weight(self, max_weight: f64) -> Self {
        Self { max_weight, ..self }
    }

    /// Calls `observer` at each climb. If it returns `Break`, the run ends with that order.
    pub fn on_climb(self, observer: impl FnMut(&Climb) -> ControlFlow<()> + Send + 'a) -> Self {
        Self { observer: Some(Box::new(observer)), ..self }
    }

    /// Ends the run, with the best order so far, once another thread sets `flag`.
    pub fn stop_when(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop_flag: Some(flag), ..self }
    }

    /// Returns a learner for `theory` with the same settings and observer.
    fn for_theory(&mut self, theory: &Theory, time_limit: Option<Duration>) -> Learner<'_> {
        let observer = self.observer.as_mut().map(|observer| Box::new(observer) as Box<Observer>);
        Learner {
            theory: theory.clone(),
            time_limit,
            utility: self.utility.clone(),
            induction: self.induction.clone(),
            baseline_order: self.baseline_order.clone(),
            revisions: self.revisions.clone(),
            earlier_result: self.earlier_result.clone(),
            carried_condition_counts: self.carried_condition_counts.clone(),
            command: self.command.clone(),
            observer,
            stop_flag: self.stop_flag.clone(),
            ..*self
        }
    }

    fn create_deadline(&self) -> Deadline {
        Deadline::new(self.time_limit, self.stop_flag.clone())
    }
}

fn stopped_error() -> Error {
    Error::new(
        ErrorKind::Setting,
        "the run was stopped before the end of the log; allow it more time",
    )
}
