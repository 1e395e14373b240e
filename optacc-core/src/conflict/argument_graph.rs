//! A query of any kind, reduced to the sets of instances that explain, support and contradict.

use std::convert::Infallible;

use optacc_compiler::program::HypothesisId;
use optacc_runtime::OrderedSet;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    ArgumentOracle, DISABLED, InstanceId, Ranks, SearchResult, SearchTarget, Status, StatusTable,
    TruthValue, resolve_status,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ArgumentGraph {
    /// The hypothesis of each instance.
    pub(crate) instances: Vec<HypothesisId>,
    /// The minimal consistent explanations, each with its outcome. Among equally ranked ones the first wins.
    pub(crate) explanations: Vec<(Vec<InstanceId>, u32)>,
    /// The minimal inconsistent sets that can contest them. Only the coherent semantics has any.
    pub(crate) conflicts: Vec<Vec<InstanceId>>,
    /// The instances whose conditions need other instances, sorted, each with the minimal consistent sets that
    /// satisfy those conditions.
    pub(crate) supports: Vec<(InstanceId, Vec<Vec<InstanceId>>)>,
}

/// The state of replaying one order on an [`ArgumentGraph`].
struct Replay<'r> {
    graph: &'r ArgumentGraph,
    /// Indexed by instance.
    ranks: SmallVec<[u32; 16]>,
    statuses: StatusTable<Infallible>,
}

impl Replay<'_> {
    /// The sets that satisfy `target` for `instance` if their other members have the required status.
    fn iter_candidate_sets(
        &self,
        instance: InstanceId,
        target: SearchTarget,
    ) -> impl Iterator<Item = impl Iterator<Item = InstanceId> + Clone> {
        let is_support = target == SearchTarget::Support;
        let sets = if is_support {
            self.graph.get_supports(instance).unwrap_or_default()
        } else {
            &self.graph.conflicts
        };
        let sets = sets.iter().filter(move |set| is_support || set.contains(&instance));
        let candidate_sets = sets.map(move |set| {
            set.iter().copied().filter(move |&member| is_support || member != instance)
        });
        let is_allowed = move |member: InstanceId| {
            self.ranks[member.index()] != DISABLED
                && target.allows_rank(self.ranks[member.index()], self.ranks[instance.index()])
        };
        candidate_sets.filter(move |set| set.clone().all(is_allowed))
    }

    fn is_accepted(&mut self, instance: InstanceId) -> bool {
        let is_unconstrained = self.graph.conflicts.is_empty() && self.graph.supports.is_empty();
        self.ranks[instance.index()] != DISABLED
            && (is_unconstrained
                || resolve_status(self, instance, Status::Accepted) == Ok(TruthValue::Yes))
    }

    /// The index of the highest-ranked explanation that is accepted.
    fn find_winner(&mut self) -> Option<usize> {
        let ranked = self.graph.explanations.iter().enumerate().map(|(index, (set, _))| {
            let mut ranks: SmallVec<[u32; 4]> =
                set.iter().map(|member| self.ranks[member.index()]).collect();
            ranks.sort_unstable_by(|a, b| b.cmp(a));
            ranks.dedup();
            (ranks, index)
        });
        let (mut ranked, graph) = (SmallVec::<[_; 8]>::from_iter(ranked), self.graph);
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, index)| index).find(|&index| {
            graph.explanations[index].0.iter().all(|&member| self.is_accepted(member))
        })
    }
}

impl ArgumentOracle for Replay<'_> {
    type IncompleteReason = Infallible;
    type Error = Infallible;

    fn statuses(&mut self) -> &mut StatusTable<Infallible> {
        &mut self.statuses
    }

    fn is_conditional(&self, instance: InstanceId) -> bool {
        self.graph.get_supports(instance).is_some()
    }

    fn find_set(
        &mut self,
        instance: InstanceId,
        target: SearchTarget,
        member_status: Status,
    ) -> Result<SearchResult<Infallible>, Infallible> {
        let mut result = SearchResult::Known(TruthValue::No);
        let get_truth = |member| self.statuses.get(member, member_status);
        for set in self
            .iter_candidate_sets(instance, target)
            .filter(|set| set.clone().all(|member| get_truth(member) != Some(TruthValue::No)))
        {
            let unknown: SmallVec<_> = set.filter(|&member| get_truth(member).is_none()).collect();
            if unknown.is_empty() {
                return Ok(SearchResult::Known(TruthValue::Yes));
            }
            result = SearchResult::DependsOn(unknown);
        }
        Ok(result)
    }

    fn find_neighbours(
        &mut self,
        instance: InstanceId,
        target: SearchTarget,
    ) -> Result<Vec<InstanceId>, Infallible> {
        Ok(self.iter_candidate_sets(instance, target).flatten().collect())
    }
}

impl ArgumentGraph {
    fn get_supports(&self, instance: InstanceId) -> Option<&[Vec<InstanceId>]> {
        let index = self.supports.binary_search_by_key(&instance, |support| support.0).ok()?;
        Some(&self.supports[index].1)
    }

    fn start_replay(&self, ranks: Ranks) -> Replay<'_> {
        Replay {
            graph: self,
            ranks: self.instances.iter().map(|&hypothesis| ranks.get(hypothesis)).collect(),
            statuses: StatusTable::default(),
        }
    }

    /// Computing each status of each instance may scan all the sets.
    pub(super) fn estimate_cost(&self) -> usize {
        let supports = self.supports.iter().flat_map(|support| &support.1);
        let member_count: usize = self.conflicts.iter().chain(supports).map(Vec::len).sum();
        20 * (self.explanations.len() + self.instances.len() * member_count)
    }

    pub(super) fn resolve_outcome(&self, ranks: Ranks) -> u32 {
        self.start_replay(ranks).find_winner().map_or(0, |index| self.explanations[index].1)
    }

    /// The hypotheses of the winning explanation, and then those that support their conditions.
    pub(super) fn find_winners(&self, ranks: Ranks) -> Vec<HypothesisId> {
        let mut replay = self.start_replay(ranks);
        let Some(winner) = replay.find_winner() else { return Vec::new() };
        self.collect_with_supports(winner, |member| replay.is_accepted(member))
    }

    /// The hypotheses of each explanation, with those of one way to satisfy their conditions.
    pub(super) fn collect_arguments(&self) -> Vec<Vec<HypothesisId>> {
        (0..self.explanations.len())
            .map(|index| self.collect_with_supports(index, |_| true))
            .collect()
    }

    fn collect_with_supports(
        &self,
        explanation: usize,
        mut is_usable: impl FnMut(InstanceId) -> bool,
    ) -> Vec<HypothesisId> {
        let (mut used, mut next) =
            (OrderedSet::from_iter(self.explanations[explanation].0.iter().copied()), 0);
        while let Some(&instance) = used.get_index(next) {
            next += 1;
            let mut sets = self.get_supports(instance).into_iter().flatten();
            used.extend(
                sets.find(|set| set.iter().all(|&member| is_usable(member))).into_iter().flatten(),
            );
        }
        used.into_iter().map(|instance| self.instances[instance]).collect()
    }

    pub(super) fn collect_votes(&self) -> Vec<(HypothesisId, u32)> {
        let get_votes = |(set, outcome): &(Vec<InstanceId>, u32)| {
            Vec::from_iter(set.iter().map(|&instance| (self.instances[instance], *outcome)))
        };
        self.explanations.iter().flat_map(get_votes).collect()
    }

    pub(super) fn is_valid(&self, hypothesis_count: usize, outcome_count: usize) -> bool {
        let explanation_sets = self.explanations.iter().map(|(set, _)| set);
        let sets = explanation_sets
            .chain(&self.conflicts)
            .chain(self.supports.iter().flat_map(|support| &support.1));
        sets.flatten().all(|member| member.index() < self.instances.len())
            && self.supports.is_sorted_by(|a, b| a.0 < b.0)
            && self.instances.iter().all(|hypothesis| hypothesis.index() < hypothesis_count)
            && self.explanations.iter().all(|&(_, outcome)| (outcome as usize) < outcome_count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_valid_requires_sorted_supports() {
        let build_graph = |supported: [usize; 2]| ArgumentGraph {
            instances: HypothesisId::all(3).collect(),
            explanations: vec![(vec![InstanceId::new(0)], 1)],
            conflicts: Vec::new(),
            supports: supported
                .map(|index| (InstanceId::new(index), vec![vec![InstanceId::new(2)]]))
                .to_vec(),
        };
        assert!(build_graph([0, 1]).is_valid(3, 2));
        assert!(!build_graph([1, 0]).is_valid(3, 2));
        assert!(!build_graph([1, 1]).is_valid(3, 2));
    }
}
