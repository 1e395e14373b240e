//! What both the text summary and the HTML report say about a result.

use optacc_learn::{
    Accuracies, CalibrationBin, ClassMetrics, Estimate, Learned, RuleMetrics, Stability,
};

use crate::format::{ScoreFormat, format_count, format_name_list};

const MAX_BASELINE_NAME_LENGTH: usize = 40;
/// A calibration table of fewer held-out answers than this would show only noise.
const MIN_CALIBRATION_ANSWERS: u64 = 50;

/// The results on the training samples, or on the held-out ones.
pub struct SplitResults<'a> {
    pub heading: String,
    pub accuracies: &'a Accuracies,
    pub classes: Option<&'a ClassMetrics>,
}

/// Iterates over the data splits that have metrics.
pub fn iter_splits(
    learned: &Learned,
    score_format: ScoreFormat,
) -> impl Iterator<Item = SplitResults<'_>> {
    let folds = learned.folds.map_or(String::new(), |folds| format!(", in {folds} folds"));
    let splits = [
        ("training", &learned.training, &learned.training_classes, String::new()),
        ("held-out", &learned.held_out, &learned.held_out_classes, folds),
    ];
    splits.into_iter().filter_map(move |(name, accuracies, classes, folds)| {
        let accuracies = accuracies.as_ref()?;
        Some(SplitResults {
            heading: format!("{} {name} {}{folds}", accuracies.after.samples, score_format.noun),
            accuracies,
            classes: classes.as_ref(),
        })
    })
}

/// The name and the score of the baseline that always gives one answer.
pub fn get_baseline(classes: Option<&ClassMetrics>) -> Option<(String, Estimate)> {
    let baseline = classes?.baseline.as_ref()?;
    let name = format!("always {}", baseline.answers.join(", ")).replace(char::is_control, " ");
    Some((
        if name.chars().count() <= MAX_BASELINE_NAME_LENGTH {
            name
        } else {
            "always the best answer".to_owned()
        },
        baseline.estimate,
    ))
}

/// Whether the theory has any rule that was not learned.
pub fn has_authored_rules(learned: &Learned) -> bool {
    let added_count: usize = learned
        .revisions
        .iter()
        .filter(|revision| !revision.is_carried())
        .map(|revision| revision.added.len())
        .sum();
    learned.order.len() + learned.disabled.len() > added_count
}

/// Returns the name and the estimate of each theory in the score table.
pub fn list_compared_theories(learned: &Learned, split: &SplitResults) -> Vec<(String, Estimate)> {
    let Accuracies { before, after, declared, by_precision, majority_vote, .. } = *split.accuracies;
    let mut compared =
        vec![(if learned.revisions.is_empty() { "learned order" } else { "learned rules" }, after)];
    if has_authored_rules(learned) {
        compared.push(("order before", before));
        compared.extend((declared != before).then_some(("declared order", declared)));
        compared.extend([("sorted by precision", by_precision), ("majority vote", majority_vote)]);
    }
    compared
        .into_iter()
        .map(|(name, estimate)| (name.to_owned(), estimate))
        .chain(get_baseline(split.classes))
        .collect()
}

/// Returns a sentence for each kind of change, or one that says that nothing changed.
pub fn describe_changes(learned: &Learned) -> Vec<String> {
    let (new_rules, others): (Vec<_>, Vec<_>) = learned
        .revisions
        .iter()
        .filter(|revision| !revision.is_carried())
        .partition(|revision| revision.is_new_rule());
    let mut changes = Vec::new();
    if !new_rules.is_empty() {
        let names = format_name_list(
            new_rules.iter().flat_map(|revision| &revision.added).map(|(name, _)| name),
        );
        let conditions = if others.is_empty() {
            format!(", with {}", format_count(learned.conditions(), "condition", "conditions"))
        } else {
            String::new()
        };
        changes.push(format!(
            "Added {}{conditions}: {names}.",
            format_count(new_rules.len(), "rule", "rules")
        ));
    }
    changes.extend(others.iter().take(8).map(|revision| {
        format!("Revised: {}.", revision.description.replace(char::is_control, " "))
    }));
    changes.extend(
        (others.len() > 8)
            .then(|| format!("The learned file lists {} more revisions.", others.len() - 8)),
    );
    if !learned.moved.is_empty() {
        let moves = learned.moved.iter().map(|rule| {
            if rule.from == rule.to {
                rule.name.clone()
            } else {
                format!("{} (from {} to {})", rule.name, rule.from, rule.to)
            }
        });
        changes.push(format!(
            "Moved {}: {}.",
            format_count(learned.moved.len(), "rule", "rules"),
            format_name_list(moves)
        ));
    }
    if changes.is_empty() {
        changes.push(
            "Nothing changed: learning left the rules and their order as it found them.".to_owned(),
        );
    }
    changes
}

/// Describes the ranks of a rule in the folds, if any differs from its rank in the result.
pub fn format_rank_variation(
    Stability { place: rank, places: fold_ranks, .. }: &Stability,
) -> Option<String> {
    let present_ranks = Vec::from_iter(fold_ranks.iter().flatten());
    let range = match (present_ranks.iter().min(), present_ranks.iter().max()) {
        _ if fold_ranks.iter().all(|fold_rank| *fold_rank == Some(*rank)) => return None,
        (Some(min_rank), Some(max_rank)) if min_rank < max_rank => {
            format!("places {min_rank} to {max_rank}")
        }
        (Some(only_rank), _) => format!("place {only_rank}"),
        _ => return Some("in no fold".to_owned()),
    };
    Some(if present_ranks.len() < fold_ranks.len() {
        format!("{range}, in {} of {} folds", present_ranks.len(), fold_ranks.len())
    } else {
        range
    })
}

/// `None` if there are too few answers to show.
pub fn get_calibration_bins(learned: &Learned) -> Option<&[CalibrationBin]> {
    let answer_count: u64 = learned.calibration.iter().map(|bin| bin.samples).sum();
    (answer_count >= MIN_CALIBRATION_ANSWERS).then_some(&learned.calibration)
}

/// The number of samples that reached a limit. With folds, every sample is both trained on and held out.
pub fn count_limited(learned: &Learned) -> u64 {
    let held_out = learned.held_out.filter(|_| learned.folds.is_none());
    learned.training.iter().chain(&held_out).map(|split| split.after.limited).sum()
}

/// Whether `rule` has no part in the answer to any sample.
pub fn is_never_applied(rule: &RuleMetrics) -> bool {
    !rule.is_undercounted && rule.applies == 0.0
}

/// Whether `rule` applies to some samples, but decides none.
pub fn is_always_overruled(rule: &RuleMetrics) -> bool {
    rule.coverage > 0.0 && rule.decides == 0.0
}
