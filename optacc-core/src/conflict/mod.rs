//! Conflict resolution: how an order determines which hypotheses win. This module does no proving.
//!
//! A [`ReplayRecord`] determines one query's answer under every order, so that an order can be scored by replaying it.

mod accepted;
mod argument_graph;
mod ranks;
mod staged;
mod status;
mod stored;

use optacc_compiler::program::HypothesisId;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

pub(crate) use accepted::{AcceptedClaims, ConstraintProvider};
pub use argument_graph::ArgumentGraph;
pub use ranks::{DISABLED, Ranks};
pub use staged::StagedConflict;
pub(crate) use staged::{Level, LevelRule, StagedLiteral, iter_set_bits};
pub(crate) use status::{
    ArgumentOracle, InstanceId, SearchResult, SearchTarget, Status, StatusTable, TruthValue,
    resolve_status,
};

/// The possible answers of a query, and how an order selects one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ReplayRecord<T> {
    /// The first is the outcome when no hypothesis gives an answer.
    pub outcomes: SmallVec<[T; 3]>,
    /// Selects one of `outcomes`.
    pub conflict: Conflict,
}

/// How an order selects an outcome. Outcomes are identified by index.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "stored::StoredConflict", into = "stored::StoredConflict")]
pub enum Conflict {
    /// The highest-ranked of these hypotheses gives its outcome.
    FirstMatch(Vec<(HypothesisId, u32)>),
    /// The highest-ranked explanation that is accepted gives its outcome.
    ArgumentGraph(Box<ArgumentGraph>),
    /// Decisions are resolved in dependency order.
    Staged(Box<StagedConflict>),
}

impl<T> ReplayRecord<T> {
    /// The replay record of a query that has the same outcome under every order.
    pub fn from_constant(outcome: T) -> Self {
        Self { outcomes: smallvec![outcome], conflict: Conflict::FirstMatch(Vec::new()) }
    }

    /// The index of `outcome`, which is added if it is new.
    pub fn intern_outcome(outcomes: &mut SmallVec<[T; 3]>, outcome: T) -> u32
    where
        T: PartialEq,
    {
        let position = outcomes.iter().skip(1).position(|position| *position == outcome);
        if position.is_none() {
            outcomes.push(outcome);
        }
        position.map_or(outcomes.len() - 1, |index| index + 1) as u32
    }

    /// Converts each outcome with `convert`.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> ReplayRecord<U> {
        ReplayRecord {
            outcomes: self.outcomes.into_iter().map(convert).collect(),
            conflict: self.conflict,
        }
    }

    /// The outcome under `ranks`.
    #[inline]
    pub fn resolve_outcome(&self, ranks: Ranks) -> &T {
        &self.outcomes[self.conflict.resolve_outcome(ranks) as usize]
    }
}

impl Conflict {
    /// Sorts the rules in order of declaration.
    pub fn sort_rules(&mut self) {
        if let Self::FirstMatch(rules) = self {
            rules.sort_unstable();
        }
    }

    /// Whether every index is in range for `hypothesis_count` and `outcome_count`.
    pub fn is_valid(&self, hypothesis_count: usize, outcome_count: usize) -> bool {
        match self {
            Self::FirstMatch(rules) => {
                rules.is_sorted_by(|a, b| a.0 < b.0)
                    && rules.iter().all(|rule| {
                        rule.0.index() < hypothesis_count && (rule.1 as usize) < outcome_count
                    })
            }
            Self::ArgumentGraph(graph) => graph.is_valid(hypothesis_count, outcome_count),
            Self::Staged(staged) => staged.is_valid(hypothesis_count, outcome_count),
        }
    }

    /// The hypotheses whose ranks matter, each once, in order of declaration.
    pub fn collect_hypotheses(&self) -> Vec<HypothesisId> {
        sort_and_dedup(match self {
            Self::FirstMatch(rules) => rules.iter().map(|rule| rule.0).collect(),
            Self::ArgumentGraph(graph) => graph.instances.clone(),
            Self::Staged(staged) => staged.collect_hypotheses(),
        })
    }

    /// The hypotheses that are relevant under an order: they give an answer, or support or block one that does.
    pub fn find_relevant_hypotheses(&self, ranks: Ranks) -> Vec<HypothesisId> {
        if let Self::Staged(staged) = self {
            sort_and_dedup(staged.find_applicable_hypotheses(ranks))
        } else {
            self.collect_hypotheses()
        }
    }

    /// Each hypothesis that supports an answer under an order, with that outcome, in order of declaration.
    pub fn collect_votes(&self, ranks: Ranks) -> Vec<(HypothesisId, u32)> {
        match self {
            Self::FirstMatch(rules) => rules.clone(),
            Self::ArgumentGraph(graph) => sort_and_dedup(graph.collect_votes()),
            Self::Staged(staged) => sort_and_dedup(staged.collect_votes(ranks)),
        }
    }

    /// Sets of hypotheses that only have an effect together, such as the rules of a chain.
    pub fn collect_arguments(&self) -> Vec<Vec<HypothesisId>> {
        let arguments = match self {
            Self::FirstMatch(_) => Vec::new(),
            Self::ArgumentGraph(graph) => graph.collect_arguments(),
            Self::Staged(staged) => staged.collect_arguments(),
        };
        arguments.into_iter().map(sort_and_dedup).collect()
    }

    /// An estimate of the number of elementary steps that [`Conflict::resolve_outcome`] takes.
    pub fn estimate_cost(&self) -> usize {
        match self {
            Self::FirstMatch(rules) => rules.len(),
            Self::ArgumentGraph(graph) => graph.estimate_cost(),
            Self::Staged(staged) => staged.estimate_cost(),
        }
    }

    /// The index of the outcome under an order.
    #[inline]
    pub fn resolve_outcome(&self, ranks: Ranks) -> u32 {
        match self {
            Self::FirstMatch(rules) => find_best_rule(rules, ranks).map_or(0, |rule| rule.1),
            Self::ArgumentGraph(graph) => graph.resolve_outcome(ranks),
            Self::Staged(staged) => staged.resolve_outcome(ranks),
        }
    }

    /// The hypotheses that the outcome depends on under an order, in order of declaration.
    pub fn find_winners(&self, ranks: Ranks) -> Vec<HypothesisId> {
        sort_and_dedup(match self {
            Self::FirstMatch(rules) => {
                Vec::from_iter(find_best_rule(rules, ranks).map(|rule| rule.0))
            }
            Self::ArgumentGraph(graph) => graph.find_winners(ranks),
            Self::Staged(staged) if staged.resolve_outcome(ranks) == 0 => Vec::new(),
            Self::Staged(staged) => staged.find_winners(ranks),
        })
    }
}

#[inline]
fn find_best_rule(rules: &[(HypothesisId, u32)], ranks: Ranks) -> Option<(HypothesisId, u32)> {
    let (rank, index) = rules.iter().map(|rule| ranks.get(rule.0)).zip(0..).min()?;
    (rank != DISABLED).then(|| rules[index])
}

fn sort_and_dedup<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

/// Calls `visit` with every permutation of `items`, starting with the given one.
pub fn for_each_permutation<T: Copy>(items: &[T], mut visit: impl FnMut(&[T])) {
    let (mut items, mut swaps, mut index) = (items.to_vec(), vec![0; items.len()], 1);
    visit(&items);
    // Heap's algorithm.
    while index < items.len() {
        if swaps[index] < index {
            items.swap(if index % 2 == 0 { 0 } else { swaps[index] }, index);
            visit(&items);
            (swaps[index], index) = (swaps[index] + 1, 1);
        } else {
            (swaps[index], index) = (0, index + 1);
        }
    }
}
