//! Determines whether an answer depends on the priority order.

use optacc_compiler::program::HypothesisId;

use crate::conflict::{Conflict, DISABLED, Ranks, StagedConflict, for_each_permutation};
use crate::{Answer, Query, Result, Theory, solver};

/// Whether an answer is the same under every order of the enabled hypotheses that `prefer` allows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Dependence {
    /// The answer is the same under every order.
    Stable,
    /// Up to 16 other answers, each with an order that gives it.
    Varies(Vec<(Answer, Vec<String>)>),
    /// No other answer was found, but not every order could be tried.
    Unknown,
}

/// Every order of up to this many hypotheses is tried.
const MAX_PERMUTED_HYPOTHESES: usize = 8;
const MAX_CHOICES: usize = 50_000;
const MAX_LISTED_ANSWERS: usize = 16;

impl Theory {
    /// Whether the answer to `query` would be the same under every order that `prefer` allows.
    ///
    /// # Errors
    ///
    /// As for [`Theory::ask`].
    pub fn dependence<'q>(&self, query: impl Into<Query<'q>>) -> Result<Dependence> {
        let query = query.into();
        let (current_answer, current_order) = (self.ask(&query)?, &self.priorities.order);
        // Every answer in the replay record would differ from this one, even the answer of the current order.
        if matches!(current_answer, Answer::Limit(_)) {
            return Ok(Dependence::Unknown);
        }
        let record = self.with_query(&query, |machine, query| {
            Ok(solver::build_replay_record(machine, &self.priorities, query).map(|record| {
                record.map(|raw_answer| Answer::new(&raw_answer, query, &machine.terms))
            }))
        })?;
        let Some(record) = record else { return Ok(Dependence::Unknown) };

        let involved: Vec<HypothesisId> = record.conflict.collect_hypotheses();
        let preferences = &self.program.preferences;
        let complete_order = |prefix: &[HypothesisId]| {
            preferences.complete_order(prefix.iter().chain(current_order).copied())
        };
        let mut others: Vec<(Answer, Vec<String>)> = Vec::new();
        let mut ranks = vec![DISABLED; self.program.hypotheses.len()];
        let mut try_prefix = |prefix: &[HypothesisId]| {
            if others.len() == MAX_LISTED_ANSWERS {
                return;
            }
            let promoted = preferences.complete_order(prefix.iter().copied());
            for &hypothesis in &involved {
                if let Some(current_rank) = self.priorities.get_rank(hypothesis) {
                    ranks[hypothesis] = promoted
                        .get_index_of(&hypothesis)
                        .map_or(promoted.len() as u32 + current_rank, |index| index as u32);
                }
            }
            let answer = record.resolve_outcome(Ranks::new(&ranks));
            if *answer != current_answer && others.iter().all(|other| other.0 != *answer) {
                let order = complete_order(prefix)
                    .into_iter()
                    .filter(|&hypothesis| self.priorities.get_rank(hypothesis).is_some());
                others.push((
                    answer.clone(),
                    self.get_visible_names(order).into_iter().map(str::to_owned).collect(),
                ));
            }
        };
        let is_exhaustive = match &record.conflict {
            Conflict::FirstMatch(_) => {
                involved.iter().for_each(|&hypothesis| try_prefix(&[hypothesis]));
                true
            }
            _ if involved.len() <= MAX_PERMUTED_HYPOTHESES => {
                for_each_permutation(&involved, &mut try_prefix);
                true
            }
            // Only the best rule of each stage matters, so each choice of those is tried.
            Conflict::Staged(staged) if let Some(choices) = enumerate_level_winners(staged) => {
                choices.iter().for_each(|prefix| try_prefix(prefix));
                choices.len() == 1
                    || involved.iter().all(|&hypothesis| {
                        preferences
                            .get_superiors(hypothesis)
                            .into_iter()
                            .all(|above| self.is_hard(above))
                    })
            }
            conflict => {
                involved.iter().for_each(|&hypothesis| try_prefix(&[hypothesis]));
                conflict.collect_arguments().iter().for_each(|argument| try_prefix(argument));
                matches!(conflict, Conflict::ArgumentGraph(graph) if graph.conflicts.is_empty() && record.outcomes.len() <= 2)
            }
        };

        Ok(match (others.is_empty(), is_exhaustive) {
            (false, _) => Dependence::Varies(others),
            (true, true) => Dependence::Stable,
            (true, false) => Dependence::Unknown,
        })
    }
}

/// Every combination of one rule from each level that has a conflict.
/// `None` if there are more than [`MAX_CHOICES`], or if rules other than the best of a level matter.
fn enumerate_level_winners(staged: &StagedConflict) -> Option<Vec<Vec<HypothesisId>>> {
    let mut choices = vec![Vec::new()];
    for competitors in staged.find_competitors(&|_| true) {
        if !staged.has_exact_tables() || choices.len() * competitors.len() > MAX_CHOICES {
            return None;
        }
        for prefix in std::mem::take(&mut choices) {
            choices.extend(
                competitors.iter().map(|&competitor| [&prefix[..], &[competitor]].concat()),
            );
        }
    }
    Some(choices)
}
