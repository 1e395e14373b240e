//! Revisions of a theory's rules, and the transformations that propose them. `crate::revise` is the public interface.

mod builtin;
mod context;

use std::fmt;

use crate::induction::AllowedMoves;
use crate::sorting::sort_and_dedup;
use crate::{Result, RuleMetrics};

pub use builtin::{AddCondition, AddSilence, DropOrRestore, GrowRules, RemoveCondition};
pub use context::Context;

/// The minimum gain, in standard errors. Thousands of revisions are tested, so 2 would give false positives.
const MIN_Z_SCORE: f64 = 3.0;

/// A paired test. `sum_of_squares` is the sum of the squared gains of the samples.
pub fn is_significant(gain: f64, sum_of_squares: f64) -> bool {
    gain > 1e-9 && gain * gain >= MIN_Z_SCORE * MIN_Z_SCORE * sum_of_squares * (1.0 - 1e-9)
}

/// A way to change a theory.
pub trait Transformation {
    /// Returns candidate revisions of the current theory. It is called again after each round that changes the theory.
    fn propose(&self, context: &Context) -> Vec<Revision>;

    /// Enables moves of the rule induction search, which runs after the proposed revisions have been tried.
    #[doc(hidden)]
    fn enable_moves(&self, _moves: &mut AllowedMoves) {}
}

/// Every transformation that comes with the library. `candidates` are for [`AddCondition`].
///
/// # Errors
///
/// A candidate is not a formula.
pub fn standard(candidates: &[&str]) -> Result<Vec<Box<dyn Transformation>>> {
    Ok(vec![
        Box::new(DropOrRestore),
        Box::new(AddCondition::new(candidates)?),
        Box::new(RemoveCondition),
        Box::new(AddSilence),
        Box::new(GrowRules),
    ])
}

/// A change to a theory, which is accepted or rejected atomically.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Revision {
    pub(crate) description: String,
    pub(crate) added: Vec<(String, String)>,
    pub(crate) dropped: Vec<String>,
    /// The defaults whose text the new ones may repeat.
    pub(crate) copied: Vec<String>,
}

impl Revision {
    /// Creates an empty revision. `description` becomes a comment in the learned text.
    pub fn new(description: impl Into<String>) -> Self {
        Self {
            description: description.into(),
            added: Vec::new(),
            dropped: Vec::new(),
            copied: Vec::new(),
        }
    }

    /// Adds the default `formula`, at its best position in the order. Its name is `stem` and a number.
    /// If `stem` is the name of a default, the new one counts as a [copy](Revision::copying) of it.
    pub fn adding(mut self, stem: &str, formula: impl Into<String>) -> Self {
        self.added.push((stem.to_owned(), formula.into()));
        self.copying(stem)
    }

    /// Records that a new default repeats the text of `default`. The learned text fails to load once that is edited.
    pub fn copying(mut self, default: &str) -> Self {
        self.copied.push(default.to_owned());
        self
    }

    /// Disables a hypothesis.
    pub fn dropping(mut self, hypothesis: &str) -> Self {
        self.dropped.push(hypothesis.to_owned());
        self
    }
}

/// An accepted revision. It displays as theory text.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Applied {
    /// What it does.
    pub description: String,
    /// The name and the formula of each new default.
    pub added: Vec<(String, String)>,
    /// The hypotheses that it disables.
    pub dropped: Vec<String>,
    /// What it added to the score on the training samples.
    pub gain: f64,
    /// A checksum comment for each authored default that it copies, sorted.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) copy_notes: Vec<String>,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) kind: RevisionKind,
    /// The number of induced conditions, if the revision comes from rule induction.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) induced_condition_count: Option<usize>,
    /// The path and the declared type of each field that the induced conditions read.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) fields: Vec<(String, String)>,
}

/// The origin of an [`Applied`] revision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RevisionKind {
    /// A transformation proposed it, or rule induction added conditions to an authored rule.
    Modification,
    NewRule,
    Carried,
}

/// Describes a copy of the default `original` that has the further `condition`.
pub(crate) fn describe_copy(original: &str, condition: &str, replaces_original: bool) -> String {
    let relation = if replaces_original { "only where" } else { "where also" };
    format!("{original}, {relation} {condition}")
}

impl Applied {
    /// Wraps a default of an earlier learned file. `notes` are the comments that name the authored defaults it copies.
    pub(crate) fn from_carried_rule<'n>(
        name: &str,
        formula: &str,
        notes: impl Iterator<Item = &'n str>,
    ) -> Self {
        Self {
            description: "a rule from the earlier result".to_owned(),
            kind: RevisionKind::Carried,
            added: vec![(name.to_owned(), formula.to_owned())],
            dropped: Vec::new(),
            gain: 0.0,
            copy_notes: sort_and_dedup(notes.map(str::to_owned).collect()),
            induced_condition_count: None,
            fields: Vec::new(),
        }
    }

    /// Whether it was [carried over](crate::Carried) unchanged from an earlier result.
    pub fn is_carried(&self) -> bool {
        self.kind == RevisionKind::Carried
    }

    /// Whether it is an induced rule, and not a modified copy of an authored rule.
    pub fn is_new_rule(&self) -> bool {
        self.kind == RevisionKind::NewRule
    }

    /// Writes the theory text. A new default that is in `metrics` gets them as its doc comment.
    pub(crate) fn write_text(
        &self,
        out: &mut impl fmt::Write,
        metrics: &[RuleMetrics],
    ) -> fmt::Result {
        if self.kind == RevisionKind::Modification {
            writeln!(
                out,
                "// {}. This adds {:.4} to the score.",
                self.description.replace(char::is_control, " "),
                self.gain
            )?;
        }
        let mut notes = self.copy_notes.iter().filter(|_| !self.added.is_empty());
        notes.try_for_each(|note| writeln!(out, "{note}"))?;
        for (name, formula) in &self.added {
            if let Some(rule) = metrics.iter().find(|rule| rule.name == *name) {
                writeln!(out, "{}", format_statistics(rule))?;
            }
            writeln!(out, "default {name}: {formula};")?;
        }
        Ok(())
    }
}

pub(crate) const STATISTICS_PREFIX: &str = "/// This rule decided ";

/// Formats the metrics of a learned rule as its doc comment.
pub(crate) fn format_statistics(
    RuleMetrics { decided: decided_count, right: precision, is_weighted, .. }: &RuleMetrics,
) -> String {
    let Some(precision) = precision else { return format!("{STATISTICS_PREFIX}no training rows.") };
    // Round to 100% only if the rule is never wrong.
    let percent =
        (precision * 1000.0).round().min(if *precision < 1.0 - 1e-12 { 999.0 } else { 1000.0 })
            / 10.0;
    let rows = if *decided_count == 1 { "row" } else { "rows" };
    let weighting = if *is_weighted { " (weighted)" } else { "" };
    format!(
        "{STATISTICS_PREFIX}{decided_count} training {rows}, and was right on {percent}%{weighting}."
    )
}

impl fmt::Display for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_text(f, &[])
    }
}
