//! The metrics of each rule, and the conflicts between rules.

use std::collections::HashMap;

use maud::{Markup, html};

use super::{Report, format_optional_percent, format_percent, render_rule_link};
use crate::findings;

const MAX_CONFLICTS: usize = 30;

pub fn render_conflicts(report: &Report) -> Markup {
    let rules = report.review.rules.iter().map(|rule| &rule.figures);
    let mut conflicts = Vec::from_iter(
        rules.flat_map(|rule| rule.duels.iter().map(move |conflict| (&rule.name, conflict))),
    );
    conflicts.sort_by_key(|(_, conflict)| std::cmp::Reverse(conflict.samples));
    let noun = report.format_reviewed_noun();
    html! {
        h2 #clashes { "Clashes" }
        @if conflicts.is_empty() { p { "No rule overrules another on these " (noun) "." } } @else {
            p {
                "In each of these pairs the winner decided, and the loser would have given another answer. A pair is marked if the loser's answers would have scored higher."
                @if conflicts.len() > MAX_CONFLICTS { " These are the commonest " (MAX_CONFLICTS) " of " (conflicts.len()) "." }
            }
            table {
                thead { tr { th { "winner" } th.words { "loser" } th { (noun) } th { "winner right" } th { "loser right" } } }
                @for (winner, conflict) in conflicts.iter().take(MAX_CONFLICTS) {
                    tr.doubtful[conflict.loser_gain > 1e-12] {
                        th { (render_rule_link(winner)) }
                        td.words { (render_rule_link(&conflict.loser)) }
                        td { (conflict.samples) }
                        td { (format_percent(conflict.winner_right)) }
                        td { (format_percent(conflict.loser_right)) }
                    }
                }
            }
        }
    }
}

pub fn render_section(report: &Report) -> Markup {
    let (rules, score_format, learned) =
        (&report.review.rules, report.score_format, report.learned);
    let mut annotations = HashMap::<&str, Vec<String>>::new();
    if let Some(learned) = learned {
        let added = learned
            .revisions
            .iter()
            .filter(|revision| findings::has_authored_rules(learned) && !revision.is_carried())
            .flat_map(|revision| &revision.added);
        let added = added.map(|(name, _)| (name, "new".to_owned()));
        let moved = learned.moved.iter().map(|rule| (&rule.name, format!("was at {}", rule.from)));
        let unstable = learned.stability.iter().filter_map(|rule| {
            Some((&rule.name, format!("in the folds: {}", findings::format_rank_variation(rule)?)))
        });
        added
            .chain(moved)
            .chain(unstable)
            .for_each(|(name, annotation)| annotations.entry(name).or_default().push(annotation));
    }
    let hard_count = rules.iter().filter(|rule| rule.is_hard).count();
    html! {
        h2 #rules { "Every rule, best first" }
        p {
            "These figures cover all " (report.review.estimate.samples) " " (report.format_reviewed_noun()) ". " @if rules.iter().any(|rule| rule.figures.is_weighted) { "The shares are weighted. " } "A rule decides where it applies and no higher rule overrules it. "
            "The last column is how the score would move" @if score_format.is_fraction { ", in points," } " if that rule alone were removed."
        }
        table.rules {
            thead { tr { th { "place" } th.words { "rule" } th { "applies to" } th { "decides" } th { "right where it decides" } th { "if removed" } } }
            @for (index, rule) in rules.iter().enumerate() {
                @let metrics = &rule.figures;
                tr id={ "rule-" (metrics.name) } .idle[metrics.decides == 0.0] {
                    td { @if rule.is_hard { "hard" } @else { (index + 1 - hard_count) } }
                    td.words {
                        code { (rule.text) }
                        @if let Some(reason) = &rule.reason { .reason { (reason) } }
                        @if let Some(annotations) = annotations.get(metrics.name.as_str()) { .remark { (annotations.join("; ")) } }
                    }
                    td { (metrics.applied) }
                    td { (metrics.decided) }
                    td { (format_optional_percent(metrics.right)) }
                    td { @if metrics.decides > 0.0 { (score_format.format_precise_delta(-metrics.worth)) } @else { "–" } }
                }
            }
        }
        @if let Some(learned) = learned.filter(|learned| !learned.disabled.is_empty()) { p { "Disabled: " (learned.disabled.join(", ")) "." } }
    }
}
