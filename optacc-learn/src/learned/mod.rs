//! The result of learning, with its metrics and its guarantee, and the learned file that stores it.

pub mod authorship;
mod carried;
pub mod provenance;

use std::fmt::{self, Display, Formatter};

use optacc_core::view::{Categories, LEARNED_HEADING, write_priorities};

use crate::induction::LeftOut;
use crate::metrics::{
    Accuracies, CalibrationBin, CaseResult, ClassMetrics, ClassResult, Confidence, RuleMetrics,
    compute_calibration,
};
use crate::ordering::{Climb, Guarantee, Method, Moved};
use crate::revision::Applied;
use crate::{Result, Theory};
use authorship::RuleChecksums;
use provenance::Provenance;

pub use carried::Carried;

/// A learned order. It displays as theory text, to be loaded after the theory.
///
/// ```
/// use optacc::{Learner, Sample, Theory};
///
/// let rules = "default dove: Pacifist; default hawk: !Pacifist;";
/// let learned = Learner::new(&Theory::parse(rules)?).holdout(0.0).learn([Sample::new("Pacifist", false)])?;
/// assert_eq!(learned.accuracies().map(|scores| scores.after.correct), Some(1.0));
/// assert_eq!(Theory::parse(&format!("{rules}\n{learned}"))?.order(), ["hawk", "dove"]);
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Learned {
    /// The hypotheses in force, best first.
    pub order: Vec<String>,
    /// The hypotheses that are not in force.
    pub disabled: Vec<String>,
    /// A minimal set of rules whose moves turn the previous order into this one.
    pub moved: Vec<Moved>,
    /// The changes to the rules themselves, if revising was asked for.
    pub revisions: Vec<Applied>,
    /// The columns that were excluded from new conditions, apart from those that the caller ignored.
    pub left_out: Vec<LeftOut>,
    /// The best theory of each size, smallest first, if [`Learner::compare_sizes`](crate::Learner::compare_sizes) asked for that.
    pub sizes: Vec<Size>,
    /// An error that some sample raises under the previous order, or under one that would otherwise have been chosen.
    pub avoided_error: Option<String>,
    /// The method.
    pub method: Method,
    /// The guarantee for the order.
    pub guarantee: Guarantee,
    /// The number of draws, or for [`Method::Fit`] of the samples learned from.
    pub samples_used: u64,
    /// False if the run was stopped before the end of the log, so that the metrics cover only a prefix of it.
    pub read_all: bool,
    /// The scores on the training samples, which are optimistically biased. `None` if there were none.
    pub training: Option<Accuracies>,
    /// The scores on the held-out samples, if any.
    /// With folds, each sample is evaluated on the result learned without it.
    pub held_out: Option<Accuracies>,
    /// The baseline and the recall of each class on the training samples. `None` if the evidence was read from bytes, a sample has
    /// a set of answers, or there are over 10,000 classes.
    pub training_classes: Option<ClassMetrics>,
    /// The same on the held-out samples.
    pub held_out_classes: Option<ClassMetrics>,
    /// The number of folds, if there were any and all were run.
    pub folds: Option<usize>,
    /// With folds, the position of each rule in each fold's result.
    pub stability: Vec<Stability>,
    /// How likely each rule's answers are to be correct.
    pub confidence: Confidence,
    /// The calibration of `confidence` on the held-out samples.
    pub calibration: Vec<CalibrationBin>,
    /// Each improvement, in turn.
    pub curve: Vec<Climb>,
    /// The metrics of each hypothesis in force on the training samples, best first.
    pub rules: Vec<RuleMetrics>,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) checksums: RuleChecksums,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) categories: Categories,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) provenance: Provenance,
    /// The held-out cases and classes, which cross-validation pools.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) held_out_results: (Vec<CaseResult>, Vec<ClassResult>),
}

/// The position of one rule in the result, and in the result of each fold.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stability {
    /// The name of the rule.
    pub name: String,
    /// Its 1-based position in the result.
    pub place: usize,
    /// Its position in the result of each fold. `None` where that has no rule of this name in force.
    pub places: Vec<Option<usize>>,
}

/// The best theory that was found with some number of conditions.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Size {
    /// The number of induced conditions. A list counts once for each value.
    pub conditions: usize,
    /// Its score on the training samples.
    pub training: f64,
    /// Its score on the held-out samples, if there are any.
    pub held_out: Option<f64>,
}

impl Learned {
    /// Puts the order in force. Only if the rules were revised is the theory compiled again.
    ///
    /// # Errors
    ///
    /// The theory is not the one that was learned for. It is then unchanged.
    pub fn apply(&self, theory: &mut Theory) -> Result<()> {
        let mut updated = match self.revisions.iter().flat_map(|revision| &revision.added).next() {
            Some((name, _)) if !theory.hypotheses().contains(&name.as_str()) => {
                theory.extended("learned", &self.to_string())?
            }
            _ => theory.clone(),
        };
        updated.disable(&self.disabled)?;
        updated.set_order(&self.order)?;
        *theory = updated;
        Ok(())
    }

    /// The number of conditions that were derived from columns. A list counts once for each value.
    pub fn conditions(&self) -> usize {
        self.revisions.iter().filter_map(|revision| revision.induced_condition_count).sum()
    }

    /// Computes the held-out metrics from `cases` and `classes`.
    pub(crate) fn set_held_out_metrics(
        &mut self,
        cases: Vec<CaseResult>,
        classes: Vec<ClassResult>,
        utility_range: (f64, f64),
    ) {
        (self.held_out, self.calibration) =
            (Accuracies::from_cases(&cases, utility_range), compute_calibration(&cases));
        self.held_out_classes = ClassMetrics::new(&classes, utility_range);
        self.held_out_results = (cases, classes);
    }

    /// Each column that was excluded from new conditions, with the reason.
    #[doc(hidden)]
    pub fn list_left_out(&self) -> Vec<String> {
        self.provenance.list_left_out(&self.left_out)
    }

    /// Describes the training data, such as `900 draws from 20 rows`. `noun` is the word for the samples.
    #[doc(hidden)]
    pub fn describe_training_data(&self, noun: &str) -> String {
        match self.training.map(|training| training.after.samples) {
            Some(samples) if samples != self.samples_used => {
                format!("{} draws from {samples} {noun}", self.samples_used)
            }
            _ => format!("{} {noun}", self.samples_used),
        }
    }

    /// On the held-out samples if there are any, and otherwise on the training samples.
    pub fn accuracies(&self) -> Option<&Accuracies> {
        self.held_out.as_ref().or(self.training.as_ref())
    }
}

impl Display for Learned {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{LEARNED_HEADING}{}` from {}. Load it after the theory.",
            self.method,
            self.describe_training_data("samples")
        )?;
        writeln!(f, "// Guarantee: {}.", self.guarantee)?;
        self.provenance.write_comments(f, &self.left_out)?;
        for revision in &self.revisions {
            writeln!(f)?;
            revision.write_text(f, &self.rules)?;
        }
        if !self.revisions.is_empty() {
            writeln!(f)?;
        }
        write!(f, "{}{}{}", self.confidence, self.categories, self.checksums)?;
        write_priorities(f, &self.order, &self.disabled)
    }
}
