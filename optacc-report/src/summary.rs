//! The summary of what was learned, as text and as JSON.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use optacc_data::{DatasetOptions, JsonWriter};
use optacc_learn::revise::Cause;
use optacc_learn::{CalibrationBin, Carried, Learned};

use crate::evaluation::write_recall;
use crate::findings::{
    SplitResults, count_limited, describe_changes, format_rank_variation, get_baseline,
    get_calibration_bins, has_authored_rules, is_always_overruled, is_never_applied, iter_splits,
    list_compared_theories,
};
use crate::format::{
    RATE_HEADINGS, SCORE_HEADING, ScoreFormat, format_bin_range, format_name_list, format_percent,
    format_rates,
};

/// The scores of a learned result, and what changed. It displays as lines of text.
#[derive(Clone, Copy)]
#[must_use]
pub struct Summary<'a> {
    learned: &'a Learned,
    score_format: ScoreFormat,
    carried: Option<&'a Carried>,
    include_hint: &'a str,
}

impl<'a> Summary<'a> {
    /// Summarises `learned`, whose data was read with `options`.
    pub fn new(learned: &'a Learned, options: &DatasetOptions) -> Self {
        Self { learned, score_format: ScoreFormat::new(options), carried: None, include_hint: "" }
    }

    /// Also lists the rules that have changed since the earlier result, if learning continued from one.
    pub fn with_carried(self, carried: Option<&'a Carried>) -> Self {
        Self { carried, ..self }
    }

    /// Sets the text that follows a list of excluded columns, to say how the front end includes one.
    #[doc(hidden)]
    pub fn with_include_hint(self, include_hint: &'a str) -> Self {
        Self { include_hint, ..self }
    }

    /// One JSON object, with the main scores followed by every field of the result.
    pub fn to_json(&self) -> String {
        let (learned, mut object) = (self.learned, JsonWriter::default());
        let accuracies = learned.accuracies();
        object
            .insert("order", &learned.order)
            .insert("accuracy_before", &accuracies.map(|accuracies| accuracies.before.accuracy))
            .insert("accuracy_after", &accuracies.map(|accuracies| accuracies.after.accuracy))
            .insert("correct_before", &accuracies.map(|accuracies| accuracies.before.correct))
            .insert("correct_after", &accuracies.map(|accuracies| accuracies.after.correct))
            .insert("measured_on", if learned.held_out.is_some() { "held_out" } else { "training" })
            .insert("certified", &learned.guarantee.is_certified())
            .insert("conditions", &learned.conditions())
            .extend(JsonWriter::from_fields(learned));
        if let Some(carried) = self.carried {
            object.insert("carried", carried);
        }
        object.to_string()
    }
}

impl Display for Summary<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self { learned, score_format, carried, include_hint } = *self;
        carried.map_or(Ok(()), |carried| write_carried(carried, out))?;
        write_scores(learned, score_format, out)?;
        get_calibration_bins(learned).map_or(Ok(()), |bins| write_calibration(bins, out))?;
        describe_changes(learned).iter().try_for_each(|change| writeln!(out, "{change}"))?;
        if has_authored_rules(learned) {
            writeln!(out, "Order: {}", format_name_list(&learned.order))?;
        }
        if learned.folds.is_some() {
            let unstable = Vec::from_iter(learned.stability.iter().filter_map(|rule| {
                Some(format!("{} ({})", rule.name, format_rank_variation(rule)?))
            }));
            let stable_count = learned.stability.len() - unstable.len();
            let others = if unstable.is_empty() {
                String::new()
            } else {
                format!(" The others: {}.", format_name_list(unstable))
            };
            writeln!(
                out,
                "Rules that had the same place in every fold: {stable_count} of {}.{others}",
                learned.stability.len()
            )?;
        }
        let never_applied: Vec<&str> = learned
            .rules
            .iter()
            .filter(|rule| is_never_applied(rule))
            .map(|rule| rule.name.as_str())
            .collect();
        if !never_applied.is_empty() && learned.samples_used > 0 {
            writeln!(out, "Never applied: {}", format_name_list(never_applied))?;
        }
        let overruled = Vec::from_iter(
            learned.rules.iter().filter(|rule| is_always_overruled(rule)).map(|rule| &rule.name),
        );
        if !overruled.is_empty() {
            writeln!(out, "Applied, but never gave the answer: {}", format_name_list(overruled))?;
        }
        let mut left_out = BTreeMap::<_, Vec<_>>::new();
        learned.left_out.iter().for_each(|excluded| {
            left_out.entry(excluded.cause).or_default().push(&excluded.column)
        });
        for (cause, columns) in left_out {
            let help = if matches!(cause, Cause::Identifier | Cause::Temporal | Cause::Undeclared) {
                include_hint
            } else {
                ""
            };
            writeln!(
                out,
                "Left out of new conditions, since {cause}: {}{help}",
                format_name_list(columns)
            )?;
        }
        let limited_count = count_limited(learned);
        if limited_count > 0 {
            writeln!(
                out,
                "Reached a limit, and count as IDK: {limited_count} {}",
                score_format.noun
            )?;
        }
        if !learned.read_all {
            writeln!(out, "The run was stopped before all the data was read.")?;
        }
        writeln!(
            out,
            "Method: {}, from {}",
            learned.method,
            learned.describe_training_data(score_format.noun)
        )?;
        writeln!(out, "Guarantee: {}", learned.guarantee)
    }
}

fn write_carried(carried: &Carried, out: &mut Formatter) -> fmt::Result {
    let renamed =
        Vec::from_iter(carried.renamed.iter().map(|(old, new)| format!("{old} to {new}")));
    let kinds = [("Added", &carried.added), ("Removed", &carried.removed), ("Renamed", &renamed)];
    for (kind, names) in kinds.iter().filter(|(_, names)| !names.is_empty()) {
        writeln!(out, "{kind} since the earlier result: {}", format_name_list(*names))?;
    }
    if kinds.iter().all(|(_, names)| names.is_empty()) { Ok(()) } else { writeln!(out) }
}

fn write_scores(learned: &Learned, score_format: ScoreFormat, out: &mut Formatter) -> fmt::Result {
    let get_width = |split: SplitResults| {
        get_baseline(split.classes)
            .map_or(0, |(name, _)| name.chars().count() + 2)
            .max(split.heading.len())
            + 1
    };
    let width = iter_splits(learned, score_format).map(get_width).fold(24, usize::max);
    for split in iter_splits(learned, score_format) {
        let heading = &split.heading;
        let [correct, wrong, unanswered] = RATE_HEADINGS;
        writeln!(out, "{heading:<width$}{correct:>8}{wrong:>8}{unanswered:>12}   {SCORE_HEADING}")?;
        for (name, estimate) in list_compared_theories(learned, &split) {
            let ([correct, wrong, unanswered], name) =
                (format_rates(&estimate), format!("  {name}"));
            writeln!(
                out,
                "{name:<width$}{correct:>8}{wrong:>8}{unanswered:>12}   {}",
                score_format.format_score(&estimate)
            )?;
        }
        if learned.accuracies().is_some_and(|reported| std::ptr::eq(reported, split.accuracies)) {
            split.classes.iter().try_for_each(|classes| write_recall(classes, out))?;
        }
        match &learned.held_out {
            None => writeln!(
                out,
                "Nothing was held out, so expect new {} to score less than this.",
                score_format.noun
            )?,
            Some(held_out)
                if std::ptr::eq(held_out, split.accuracies) && has_authored_rules(learned) =>
            {
                writeln!(out, "{}", score_format.format_gain(&held_out.gain))?
            }
            Some(_) => {}
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_calibration(bins: &[CalibrationBin], out: &mut Formatter) -> fmt::Result {
    writeln!(out, "confidence    held-out answers   expected   correct")?;
    for bin in bins {
        let range = format_bin_range(bin);
        writeln!(
            out,
            "  {range:<12}{:>16}{:>11}{:>10}",
            bin.samples,
            format_percent(bin.confidence),
            format_percent(bin.correct)
        )?;
    }
    writeln!(out)
}
