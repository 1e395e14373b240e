//! The scores, the changes made by learning, and the calibration of the confidence.

use maud::{Markup, html};
use optacc_learn::Estimate;

use super::{Report, format_percent};
use crate::findings;
use crate::format::{self, ScoreFormat};

pub fn render_headline(report: &Report) -> Markup {
    let score_format = report.score_format;
    let render_rates = |estimate: &Estimate, split_name: &str| {
        let [correct, wrong, unanswered] = format::compute_rates(estimate).map(format_percent);
        html! { "On " (estimate.samples) " " (split_name) (score_format.noun) ", " b { (correct) " are correct" } ", " (wrong) " are wrong and " (unanswered) " have no answer." }
    };
    let Some(learned) = report.learned else {
        return html! { p.lead { (render_rates(&report.review.estimate, "")) } };
    };
    html! {
        @if let Some(accuracies) = learned.accuracies() {
            p.lead {
                (render_rates(&accuracies.after, if learned.held_out.is_some() { "held-out " } else { "training " }))
                @if findings::has_authored_rules(learned) { " Before, " (format::format_percent(accuracies.before.correct)) " were correct." }
            }
        }
        h2 { "What changed" }
        ul {
            @for change in findings::describe_changes(learned) { li { (change) } }
            @match &learned.held_out {
                Some(accuracies) if findings::has_authored_rules(learned) => li { (score_format.format_gain(&accuracies.gain)) },
                Some(_) => {},
                None => li { "Nothing was held out, so expect new " (score_format.noun) " to score less than these." },
            }
        }
    }
}

fn render_table(heading: &str, rows: &[(String, Estimate)], score_format: ScoreFormat) -> Markup {
    html! {
        table {
            thead { tr { th { (heading) } @for name in format::RATE_HEADINGS { th { (name) } } th { (format::SCORE_HEADING) } } }
            @for (name, estimate) in rows {
                tr { th { (name) } @for rate in format::format_rates(estimate) { td { (rate) } } td { (score_format.format_score(estimate)) } }
            }
        }
    }
}

pub fn render_section(report: &Report) -> Markup {
    let (score_format, estimate) = (report.score_format, report.review.estimate);
    html! {
        h2 #scores { "Scores" }
        p { "The score is what a reply earns on average. Unless you have given other utilities, that is 1 if it is correct, a half if there is no answer, and 0 if it is wrong. With costs, it is the mean cost with a minus sign." }
        @if let Some(learned) = report.learned {
            @for split in findings::iter_splits(learned, score_format) { (render_table(&split.heading, &findings::list_compared_theories(learned, &split), score_format)) }
            p { "Method: " (learned.method) ", from " (learned.describe_training_data(score_format.noun)) ". Guarantee: " (learned.guarantee) "." }
            @if let Some(bins) = findings::get_calibration_bins(learned) {
                h3 { "How well the confidence held" }
                table {
                    thead { tr { th { "confidence" } th { "held-out answers" } th { "expected to be correct" } th { "were correct" } } }
                    @for bin in bins { tr { th { (format::format_bin_range(bin)) } td { (bin.samples) } td { (format_percent(bin.confidence)) } td { (format_percent(bin.correct)) } } }
                }
            }
        } @else {
            (render_table(&format!("{} {}", estimate.samples, score_format.noun), &Vec::from_iter([("order in force".to_owned(), estimate)].into_iter().chain(findings::get_baseline(report.review.class_metrics.as_ref()))), score_format))
        }
    }
}
