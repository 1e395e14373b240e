//! The "What to fix" section. A finding is included only if the metrics support it.

use std::collections::HashMap;

use maud::{Markup, html};
use optacc_learn::{PairwiseConflict, RuleMetrics};

use super::{Report, format_percent, render_rule_link};
use crate::findings::{is_always_overruled, is_never_applied};
use crate::format::format_count;

/// The maximum number of findings of one kind, and of rule names in one finding.
const MAX_FINDINGS: usize = 3;
const MAX_NAMES: usize = 8;

/// Returns up to `MAX_FINDINGS` items with the greatest positive `key`.
fn select_top<T>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> f64) -> Vec<T> {
    let mut items = Vec::from_iter(items.filter(|item| key(item) > 1e-9));
    items.sort_by(|a, b| key(b).total_cmp(&key(a)));
    items.truncate(MAX_FINDINGS);
    items
}

fn render_rule_links(rules: &[&RuleMetrics]) -> Markup {
    html! {
        @for (index, rule) in rules.iter().take(MAX_NAMES).enumerate() { @if index > 0 { ", " } (render_rule_link(&rule.name)) }
        @if rules.len() > MAX_NAMES { " and " (rules.len() - MAX_NAMES) " more" }
    }
}

pub fn render_section(report: &Report) -> Markup {
    let (review, score_format) = (&report.review, report.score_format);
    let (noun, sample_count) = (report.format_reviewed_noun(), review.estimate.samples);
    let rules = || review.rules.iter().map(|rule| &rule.figures);
    let soft_rules = || review.rules.iter().filter(|rule| !rule.is_hard).map(|rule| &rule.figures);
    let mut findings = Vec::new();

    // Abstention scores ½, so a rule that is wrong more often than right would look harmful even with no competitor.
    let harmful = soft_rules()
        .filter(|rule| !rule.duels.is_empty() && -rule.worth * sample_count as f64 >= 2.0);
    findings.extend(select_top(harmful, |rule| -rule.worth).into_iter().map(|rule| html! {
        "Removing " (render_rule_link(&rule.name)) " would move the score by " (score_format.format_delta_with_unit(-rule.worth)) "."
    }));
    let get_loser_gain = |(_, conflict): &(_, &PairwiseConflict)| conflict.loser_gain;
    let is_significant = |(_, conflict): &(_, &PairwiseConflict)| {
        conflict.loser_gain >= 2.0 * conflict.standard_error - 1e-12
    };
    let conflicts = soft_rules().flat_map(|rule| {
        select_top(
            rule.duels.iter().map(|conflict| (rule, conflict)).filter(is_significant),
            get_loser_gain,
        )
        .into_iter()
        .take(1)
    });
    findings.extend(select_top(conflicts, get_loser_gain).into_iter().map(|(rule, conflict)| html! {
        (render_rule_link(&rule.name)) " overrules " (render_rule_link(&conflict.loser)) " on " (conflict.samples) " " (noun) ", where it is right on "
        (format_percent(conflict.winner_right)) " and the loser on " (format_percent(conflict.loser_right)) ". The loser's answers would move the score by " (score_format.format_delta_with_unit(conflict.loser_gain)) "."
    }));

    // The count and loss of the misclassifications by deciding rule, and their loss by correct label.
    let (mut by_rule, mut by_label) =
        (HashMap::<&str, (usize, f64)>::new(), HashMap::<String, f64>::new());
    for misclassification in &review.mistakes {
        *by_label.entry(misclassification.correct.label()).or_default() += misclassification.loss;
        if let Some(rule) =
            misclassification.because.first().filter(|_| misclassification.given.is_categorical())
        {
            let (count, loss) = by_rule.entry(rule).or_default();
            (*count, *loss) = (*count + 1, *loss + misclassification.loss);
        }
    }
    let total_loss: f64 =
        review.mistakes.iter().map(|misclassification| misclassification.loss.max(0.0)).sum();
    let get_error_totals =
        |rule: &RuleMetrics| by_rule.get(rule.name.as_str()).copied().unwrap_or_default();
    findings.extend(select_top(rules(), |rule| get_error_totals(rule).1).into_iter().map(|rule| html! {
        (render_rule_link(&rule.name)) " makes " (get_error_totals(rule).0) " of the " (format_count(review.mistakes.len(), "mistake", "mistakes"))
        @if !score_format.is_fraction || rule.is_weighted { ", and " (format_percent(get_error_totals(rule).1 / total_loss)) " of their cost" } ". It is right on "
        (format_percent(rule.right.unwrap_or_default())) @if rule.is_weighted { " (weighted)" } " of the " (rule.decided) " " (noun) " that it decides."
    }));

    let unanswered_count = review
        .mistakes
        .iter()
        .filter(|misclassification| !misclassification.given.is_categorical())
        .count();
    findings.extend((unanswered_count > 0).then(
        || html! { "There is no answer for " (unanswered_count) " of the " (sample_count) " " (noun) "." },
    ));
    let never_predicted = review.classes.iter().filter(|class| class.given == 0);
    findings.extend(select_top(never_predicted, |class| by_label.get(&class.label).copied().unwrap_or_default()).into_iter().map(|class| html! {
        b { (class.label) } " is the correct answer for " (class.samples) " " (noun) ", and is given to none."
    }));
    let overruled = Vec::from_iter(soft_rules().filter(|rule| is_always_overruled(rule)));
    findings.extend((!overruled.is_empty()).then(|| html! { "These rules apply to some " (noun) " but decide none: " (render_rule_links(&overruled)) "." }));
    let never_applied = Vec::from_iter(soft_rules().filter(|rule| is_never_applied(rule)));
    findings.extend((!never_applied.is_empty()).then(|| html! { "These rules have no part in the reply to any of the " (noun) ": " (render_rule_links(&never_applied)) "." }));

    html! {
        h2 { "What to fix" }
        @if findings.is_empty() { p { "The figures point to nothing." } } @else {
            @if report.has_held_out() { p { "These figures cover the " (sample_count) " " (noun) ", so acting on them leaves the held-out ones untouched." } }
            ul { @for finding in findings { li { (finding) } } }
        }
    }
}
