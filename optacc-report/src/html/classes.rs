//! Precision and recall for each answer.

use maud::{Markup, html};

use super::{Report, format_optional_percent};

const MAX_CLASSES: usize = 100;
const MAX_CONFUSIONS: usize = 4;

pub fn render_section(report: &Report) -> Markup {
    let (classes, noun) = (
        &report.held_out_review.as_ref().unwrap_or(&report.review).classes,
        report.score_format.noun,
    );
    let has_decisions = report.labels.len() > 1;
    html! {
        h2 #classes { "Each answer" }
        p {
            "These figures cover " @if report.has_held_out() { "the held-out " } @else { "all the " } (noun) ". "
            "Precision is how often the answer is correct when it is given. Recall is how often it is given when it is correct."
            @if classes.len() > MAX_CLASSES { " Only the first " (MAX_CLASSES) " of " (classes.len()) " are shown." }
        }
        table {
            thead { tr { th { "answer" } th { "correct for" } th { "given to" } th { "precision" } th { "recall" } th.words { "given instead of it" } } }
            @for class in classes.iter().take(MAX_CLASSES) {
                tr {
                    th { @if has_decisions { (class.decision) ": " } (class.label) }
                    td { (class.samples) }
                    td { (class.given) }
                    td { (format_optional_percent(class.precision)) }
                    td { (format_optional_percent(class.recall)) }
                    td.words {
                        @for (index, (label, count)) in class.taken_for.iter().take(MAX_CONFUSIONS).enumerate() { @if index > 0 { ", " } (label) " (" (count) ")" }
                        @if class.taken_for.len() > MAX_CONFUSIONS { " and others" }
                    }
                }
            }
        }
    }
}
