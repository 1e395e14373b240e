//! Formats scores, rates, counts and lists of names.

use optacc_data::DatasetOptions;
use optacc_learn::{CalibrationBin, Estimate, Gain};

/// How the scores and the samples of one data set are formatted.
#[derive(Clone, Copy)]
pub struct ScoreFormat {
    /// Whether scores are in [0, 1], and are shown as percentages.
    pub is_fraction: bool,
    /// The plural noun for the samples.
    pub noun: &'static str,
}

impl ScoreFormat {
    pub fn new(options: &DatasetOptions) -> Self {
        let utility = &options.utility;
        Self {
            is_fraction: utility.payoffs_path.is_none()
                && utility.step_charge == 0.0
                && utility.idk.is_none_or(|idk| (0.0..=1.0).contains(&idk)),
            noun: if options.labels.len() > 1 { "labels" } else { "rows" },
        }
    }

    fn format_value(self, value: f64) -> String {
        if self.is_fraction { format_percent(value) } else { format!("{value:.4}") }
    }

    /// Formats the score with its 95% interval.
    pub fn format_score(self, estimate: &Estimate) -> String {
        format!(
            "{} ({} to {})",
            self.format_value(estimate.accuracy),
            self.format_value(estimate.low),
            self.format_value(estimate.high)
        )
    }

    /// Formats a difference between two scores.
    fn format_delta(self, change: f64) -> String {
        if self.is_fraction { format!("{:+.1}", 100.0 * change) } else { format!("{change:+.4}") }
    }

    /// As `format_delta` with one more digit, for the contribution of one rule.
    pub fn format_precise_delta(self, change: f64) -> String {
        match change {
            _ if change.abs() < 1e-12 => "0".to_owned(),
            _ if self.is_fraction => format!("{:+.2}", 100.0 * change),
            _ => format!("{change:+.5}"),
        }
    }

    /// As `format_precise_delta`, with the unit.
    pub fn format_delta_with_unit(self, change: f64) -> String {
        format!(
            "{}{}",
            self.format_precise_delta(change),
            if self.is_fraction { " points" } else { "" }
        )
    }

    /// Formats a paired comparison with the previous theory, as two sentences.
    pub fn format_gain(
        self,
        &Gain { mean, low, high, better, worse, p_value, .. }: &Gain,
    ) -> String {
        if better + worse == 0 {
            return format!("Each of the held-out {} earns what it did before.", self.noun);
        }
        let [mean, low, high] = [mean, low, high].map(|change| self.format_delta(change));
        let p_value_text =
            if p_value < 0.001 { "p < 0.001".to_owned() } else { format!("p = {p_value:.3}") };
        format!(
            "Of the held-out {}, {better} got better and {worse} got worse. The score moved by {mean}{} ({low} to {high}), which {} ({p_value_text}).",
            self.noun,
            if self.is_fraction { " points" } else { "" },
            if p_value < 0.05 { "is unlikely to be chance" } else { "could be chance" }
        )
    }
}

pub const RATE_HEADINGS: [&str; 3] = ["correct", "wrong", "unanswered"];
pub const SCORE_HEADING: &str = "score (95% interval)";

/// The rates that [`RATE_HEADINGS`] names.
pub fn compute_rates(estimate: &Estimate) -> [f64; 3] {
    [estimate.correct, estimate.answered - estimate.correct, 1.0 - estimate.answered]
        .map(|fraction| fraction.max(0.0))
}

pub fn format_rates(estimate: &Estimate) -> [String; 3] {
    compute_rates(estimate).map(format_percent)
}

pub fn format_percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// Formats `count` with the noun that agrees with it.
pub fn format_count(count: usize, singular: &str, plural: &str) -> String {
    format!("{count} {}", if count == 1 { singular } else { plural })
}

pub fn format_name_list<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let names = Vec::from_iter(names);
    let suffix = names
        .len()
        .checked_sub(9)
        .map_or(String::new(), |excess| format!(", and {} more", excess + 1));
    format!("{}{suffix}", Vec::from_iter(names.iter().take(8).map(S::as_ref)).join(", "))
}

pub fn format_bin_range(bin: &CalibrationBin) -> String {
    format!("{:.0}% to {:.0}%", 100.0 * bin.from, 100.0 * bin.to)
}
