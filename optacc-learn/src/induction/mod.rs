//! Rule induction from the columns of a table, or the fields of an input.
//!
//! `task` encodes the samples of one label as integers, `search` finds a short rule list for them, and `render`
//! writes that list as defaults. The authored rules are in the list too, so induced rules are ranked among them.

mod features;
mod identifier;
mod presence;
mod render;
mod search;
mod sizes;
mod task;
mod threshold;
mod upstream;
mod words;

use std::sync::Arc;

use optacc_core::view::{self, Deadline, HypothesisId, TheoryView, sort_by_key};

use crate::rules::Conclusion;
use crate::{Result, Sample, Theory, Utility};
use render::RenderedRule;
use search::{LocalSearch, RuleList, ScoredList};
use task::InductionTask;

pub use features::{Cause, LeftOut, format_field_path};
pub use render::InducedRule;
pub use task::{LabelSamples, MAX_LABELS};

/// The maximum number of theory sizes that are compared.
const MAX_SIZES: usize = 24;

/// The changes that the search may make, besides reordering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AllowedMoves {
    /// Create rules that conclude a label.
    pub can_add_rules: bool,
    /// Add conditions to authored rules, or to copies of them.
    pub can_add_conditions: bool,
    /// Create rules that conclude `IDK`, if the utility gives that a score.
    pub can_add_abstentions: bool,
}

/// The learner's settings for rule induction.
#[derive(Clone, Default)]
pub struct InductionSettings {
    pub ignored: Vec<String>,
    /// The columns that must not be excluded.
    pub included: Vec<String>,
    pub max_conditions: Option<usize>,
    pub compares_sizes: bool,
    pub progress: Option<Arc<dyn Fn(f64) + Send + Sync>>,
}

/// The parameters of one search, for one label.
pub struct RuleInducer<'a> {
    pub theory: &'a Theory,
    /// The samples that are not learned from.
    pub held_out: &'a [&'a Sample],
    pub utility: &'a Utility,
    pub settings: &'a InductionSettings,
    pub moves: AllowedMoves,
    pub seed: u64,
    pub threads: usize,
    pub deadline: &'a Deadline,
}

/// New defaults, and their order together with all the other hypotheses that stay in force.
pub struct Draft {
    pub rules: Vec<InducedRule>,
    pub order: Vec<String>,
}

pub struct InductionResult {
    pub chosen: Draft,
    /// The best draft of each size, smallest first, if `compares_sizes` is set.
    pub sizes: Vec<Draft>,
    pub left_out: Vec<LeftOut>,
}

impl RuleInducer<'_> {
    /// # Errors
    ///
    /// A custom utility gave a value outside its range.
    pub fn induce_rules(&self, examples: &LabelSamples) -> Result<InductionResult> {
        let task = InductionTask::new(self, examples)?;
        let max_conditions = self.settings.max_conditions.unwrap_or(usize::MAX);
        // With a condition limit there may be a second search, which reports the second half of the progress.
        let first_fraction = if max_conditions == usize::MAX { 1.0 } else { 0.5 };
        let report_progress =
            |fraction: f64| self.settings.progress.iter().for_each(|progress| progress(fraction));
        let (report_first_search, deadline) = (
            |fraction: f64| report_progress(first_fraction * fraction),
            self.deadline.with_time_fraction(first_fraction),
        );
        let search = LocalSearch {
            problem: &task.problem,
            seed: self.seed,
            threads: self.threads,
            effort: 1.0,
            deadline: &deadline,
            progress: &report_first_search,
        };
        let best = search
            .optimize_list(ScoredList::new(&task.problem, task.initial_list.clone()), usize::MAX);

        // Exact thresholds can make a rule redundant.
        let finalise = |list| {
            search.prune_if_shorter(presence::prefer_presence_tests(
                &task.problem,
                render::refine_thresholds(&task, list),
            ))
        };
        let (mut chosen, mut sizes) = (finalise(best.list.clone()), Vec::new());
        let is_over_limit = chosen.count_conditions(&task.problem) > max_conditions;
        if (is_over_limit || self.settings.compares_sizes)
            && let Some(outcome) = sizes::compare_sizes(
                &LocalSearch {
                    deadline: self.deadline,
                    effort: first_fraction,
                    progress: &|_| {},
                    ..search
                },
                best,
                max_conditions,
            )?
        {
            if is_over_limit {
                chosen = finalise(outcome.chosen.theory);
            }
            let front = outcome.front.into_iter().filter(|_| self.settings.compares_sizes);
            sizes = Vec::from_iter(front.map(|point| point.theory));
        }
        report_progress(1.0);
        let stride = sizes.len().div_ceil(MAX_SIZES).max(1);
        Ok(InductionResult {
            chosen: build_draft(&task, chosen),
            sizes: sizes
                .into_iter()
                .rev()
                .step_by(stride)
                .rev()
                .map(|list| build_draft(&task, list))
                .collect(),
            left_out: task.left_out,
        })
    }
}

/// Merges `list` into the theory's order. Its authored rules fill the positions that they held, each preceded by the
/// induced rules directly above it.
fn build_draft(task: &InductionTask, list: RuleList) -> Draft {
    let view = TheoryView(task.theory);
    let listed_hypotheses =
        view::Set::from_iter(task.answer_sources.iter().filter_map(|source| match source {
            task::AnswerSource::Authored(hypothesis, _) => Some(*hypothesis),
            _ => None,
        }));
    let (mut rendered_rules, mut draft) = (
        render::render_rules(task, list.merge_unconditional_copies(&task.problem)).into_iter(),
        Draft { rules: Vec::new(), order: Vec::new() },
    );
    let mut fill_position = |draft: &mut Draft| {
        for rule in rendered_rules.by_ref() {
            match rule {
                RenderedRule::Unmodified(hypothesis) => {
                    return draft.order.extend(view.list_visible_names(&[hypothesis]));
                }
                RenderedRule::Induced(rule) => {
                    let replaces = rule.replaces_original;
                    draft.order.push(rule.name.clone());
                    draft.rules.push(*rule);
                    if replaces {
                        return;
                    }
                }
            }
        }
    };
    for hypothesis in view.order() {
        if listed_hypotheses.contains(hypothesis) {
            fill_position(&mut draft);
        } else {
            draft.order.extend(view.list_visible_names(&[*hypothesis]));
        }
    }
    fill_position(&mut draft);

    // There is no evidence against a rule that covers no sample, so it must not rank below an induced catch-all rule.
    let catch_all = draft.rules.iter().find(|rule| rule.conditions.1 == 0);
    if let Some(catch_all) =
        catch_all.and_then(|catch_all| draft.order.iter().position(|name| *name == catch_all.name))
    {
        let conclusions = Conclusion::list_all(task.theory);
        let is_unlisted = |&&rule: &&HypothesisId| {
            !listed_hypotheses.contains(&rule)
                && conclusions[rule]
                    .as_ref()
                    .is_some_and(|conclusion| conclusion.predicate == task.label)
        };
        let unlisted_names = view::Set::from_iter(
            view.order().iter().filter(is_unlisted).map(|&rule| view.get_name(rule)),
        );
        sort_by_key(&mut draft.order[catch_all..], |name| !unlisted_names.contains(name.as_str()));
    }
    draft
}

/// Returns the distinct labels that the queries of `samples` ask for.
pub fn collect_labels<'s>(samples: &[&'s Sample]) -> Vec<&'s str> {
    let labels = samples.iter().filter_map(|sample| view::get_label(sample.query()));
    Vec::from_iter(view::OrderedSet::from_iter(labels))
}
