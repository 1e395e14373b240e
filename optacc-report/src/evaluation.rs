//! The text summaries of an evaluation and of a search for simpler theories.

use std::fmt::{self, Formatter};

use optacc_data::DatasetOptions;
use optacc_learn::approximation::{Outcome, Simplified};
use optacc_learn::{ClassMetrics, Estimate};

use crate::findings::get_baseline;
use crate::format::{SCORE_HEADING, ScoreFormat, format_percent, format_rates};

/// Recall is listed for up to this many classes.
const MAX_LISTED_CLASSES: usize = 20;

pub fn write_recall(classes: &ClassMetrics, out: &mut Formatter) -> fmt::Result {
    let by_decision = Vec::from_iter(classes.recall.chunk_by(|a, b| a.decision == b.decision));
    for recalls in by_decision.iter().filter(|recalls| recalls.len() <= MAX_LISTED_CLASSES) {
        let entries = recalls.iter().map(|class| {
            format!(
                "{} {} of {}",
                class.label.replace(char::is_control, " "),
                format_percent(class.recall),
                class.samples
            )
        });
        let decision = if by_decision.len() > 1 {
            format!(" for {}", recalls[0].decision)
        } else {
            String::new()
        };
        writeln!(out, "Recall{decision}: {}", Vec::from_iter(entries).join(", "))?;
    }
    Ok(())
}

/// Formats the baseline and the recall, for a summary that has no table of scores.
pub fn format_class_metrics(classes: &ClassMetrics, options: &DatasetOptions) -> String {
    let write_metrics = |out: &mut Formatter| {
        if let Some((name, estimate)) = get_baseline(Some(classes)) {
            writeln!(
                out,
                "Baseline, {name}: {} correct, score {}",
                format_percent(estimate.correct),
                ScoreFormat::new(options).format_score(&estimate)
            )?;
        }
        write_recall(classes, out)
    };
    fmt::from_fn(write_metrics).to_string()
}

/// Formats the result of `Learner::evaluate_by_class`, on data that was read with `options`.
pub fn format_evaluation(
    estimate: &Estimate,
    classes: Option<&ClassMetrics>,
    options: &DatasetOptions,
) -> String {
    let score_format = ScoreFormat::new(options);
    let [correct, wrong, unanswered] = format_rates(estimate);
    let mut text = format!(
        "{correct} correct, {wrong} wrong and {unanswered} unanswered, of {} {}\n",
        estimate.samples, score_format.noun
    );
    text += &format!("{SCORE_HEADING}: {}\n", score_format.format_score(estimate));
    text.extend(classes.map(|classes| format_class_metrics(classes, options)));
    if estimate.limited > 0 {
        text += &format!("{} reached a limit, and count as IDK\n", estimate.limited);
    }
    text
}

/// Formats the Pareto front of `outcome` as a table.
pub fn format_front(outcome: &Outcome<Simplified>) -> String {
    let held_out_heading = if outcome.chosen.held_out_error.is_some() { "  held out" } else { "" };
    let mut text = format!("hypotheses     steps    error{held_out_heading}\n");
    for point in &outcome.front {
        let held_out = point.held_out_error.map_or(String::new(), |error| format!("{error:>10.4}"));
        let mark = if *point == outcome.chosen { "  chosen" } else { "" };
        text += &format!(
            "{:>10}{:>10.1}{:>9.4}{held_out}{mark}\n",
            point.theory.order.len(),
            point.cost,
            point.error
        );
    }
    text
}
