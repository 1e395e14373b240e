//! Theorist's `explain`: the minimal consistent sets of instances from which an observation follows, best first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::{DefaultReading, Priorities};
use optacc_compiler::term::Term;
use optacc_runtime::{Map, OrderedSet, Set};

use super::explainer::{Cost, Explainer};
use super::proof::AssumedInstance;
use super::{Reasoner, Uncertainty};
use crate::conflict::InstanceId;
use crate::solver::rounds::{estimate_size_bound, run_rounds_with_extra_size};
use crate::vm::{AssumedHypotheses, Limit, Machine};

/// Up to `max_count` confirmed explanations, and why there may be others that are as good. `convert` takes the values
/// of the query's variables and the assumed instances. Results that are `None` or duplicates are not counted.
pub fn abduce<T: Eq + Hash>(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
    max_count: usize,
    convert: impl Fn(&Machine, &[Term], &[AssumedInstance]) -> Option<T>,
) -> (Vec<T>, Option<Uncertainty>) {
    let mut best = OrderedSet::default();
    // The whole region of an observation is needed, so smaller rounds would be wasted.
    let extra_size = estimate_size_bound(machine);
    let result = run_rounds_with_extra_size(extra_size, machine, query, |machine| {
        machine.set_assumed_hypotheses(AssumedHypotheses::All);
        let mut reasoner =
            Reasoner::with_reading(DefaultReading::Classical, machine, priorities, query);
        let (mut explanations, mut seen) = (OrderedSet::default(), SeenExplanations::default());
        let result = reasoner.explain_candidates(&mut |reasoner, values, instances| {
            if explanations.len() < max_count
                && (query.variables.len() == query.outputs.len()
                    || seen.insert_if_minimal(values, instances))
            {
                let assumed = reasoner.build_assumed_instances(instances);
                explanations.extend(convert(reasoner.machine, values, &assumed));
            }
            explanations.len() < max_count
        });
        if explanations.len() >= best.len() || result.is_ok() {
            best = explanations;
        }
        result
    });
    (best.into_iter().collect(), result.err())
}

/// Takes the reasoner, the output values and the instances of an explanation. Returns whether to continue.
type ExplanationVisitor<'v, R> = &'v mut dyn FnMut(&mut R, &[Term], &[InstanceId]) -> bool;

/// The searches of all the candidates.
#[derive(Default)]
struct CandidateSearches {
    /// Indexed by candidate, as is `output_values`.
    explainers: Vec<Explainer>,
    output_values: Vec<Vec<Term>>,
    /// The next explanation of each candidate that has one, after its cost and candidate index.
    queue: BinaryHeap<Reverse<(Cost, usize, Vec<InstanceId>)>>,
    uncertainty: Option<Uncertainty>,
}

impl Reasoner<'_, '_> {
    /// Calls `visit` on each explanation, cheapest first, until it returns false.
    fn explain_candidates(&mut self, visit: ExplanationVisitor<Self>) -> Result<(), Uncertainty> {
        let mut searches = CandidateSearches::default();
        if let Err(limit) = self.merge_searches(&mut searches, visit) {
            for (index, explainer) in searches.explainers.iter_mut().enumerate() {
                if let Some(fallback) = explainer.fallback.take() {
                    searches.queue.push(Reverse((self.compute_cost(&fallback), index, fallback)));
                }
            }
            while let Some(Reverse((_, index, instances))) = searches.queue.pop() {
                visit(self, &searches.output_values[index], &instances);
            }
            return Err(limit.into());
        }
        searches.uncertainty.map_or(Ok(()), Err)
    }

    fn merge_searches(
        &mut self,
        searches: &mut CandidateSearches,
        visit: ExplanationVisitor<Self>,
    ) -> Result<(), Limit> {
        let candidates;
        (candidates, searches.uncertainty) = self.find_candidates()?;
        for candidate in &candidates {
            let cases = self.negate_candidate(candidate);
            let mut explainer = self.create_explainer(&cases)?;
            if candidate.uncertainty.is_some() {
                searches.uncertainty = searches
                    .uncertainty
                    .max(self.next_explanation(&mut explainer)?.and(candidate.uncertainty));
                continue;
            }
            searches.explainers.last_mut().into_iter().for_each(Explainer::release_solver);
            searches.explainers.push(explainer);
            searches.output_values.push(self.get_output_values(candidate));
            self.advance_search(searches, searches.output_values.len() - 1)?;
        }
        while let Some(Reverse((_, index, instances))) = searches.queue.pop()
            && visit(self, &searches.output_values[index], &instances)
        {
            self.advance_search(searches, index)?;
            if searches.queue.peek().is_none_or(|Reverse(next)| next.1 != index) {
                searches.explainers[index].release_solver();
            }
        }
        Ok(())
    }

    /// Queues the next confirmed explanation of the candidate at `index`.
    fn advance_search(
        &mut self,
        searches: &mut CandidateSearches,
        index: usize,
    ) -> Result<(), Limit> {
        // If the round's bound leaves every consistency check inconclusive, it is better to start the next round.
        let mut remaining_attempts = self.machine.table_bound().size.ilog2();
        while remaining_attempts > 0
            && let Some(support) = self.next_explanation(&mut searches.explainers[index])?
        {
            if support.uncertainty.is_none() {
                self.machine.charge_resources(0, 256 * support.instances.len())?;
                searches.queue.push(Reverse((
                    self.compute_cost(&support.instances),
                    index,
                    support.instances,
                )));
                break;
            }
            searches.uncertainty = searches.uncertainty.max(support.uncertainty);
            searches.explainers[index].switch_to_strict_mode();
            remaining_attempts -= u32::from(support.uncertainty == Some(Uncertainty::BoundReached));
        }
        Ok(())
    }
}

/// The explanations found so far. Candidates that differ only in a `_` can yield duplicates or supersets of them.
#[derive(Default)]
struct SeenExplanations {
    /// Each set is indexed by its output values, and by the member that had the fewest sets at insertion.
    sets: Map<Vec<Term>, SetsByMember>,
}

type SetsByMember = Map<Option<InstanceId>, Vec<Vec<InstanceId>>>;

impl SeenExplanations {
    /// Returns false, and inserts nothing, if `set` is a superset of a stored set.
    fn insert_if_minimal(&mut self, values: &[Term], set: &[InstanceId]) -> bool {
        let (sets_by_member, members) =
            (self.sets.entry(values.to_vec()).or_default(), Set::from_iter(set));
        let keys = set.iter().copied().map(Some);
        let is_subset =
            |other: &Vec<InstanceId>| other.iter().all(|member| members.contains(member));
        let has_subset =
            |key| sets_by_member.get(&key).is_some_and(|sets| sets.iter().any(is_subset));
        if has_subset(None) || keys.clone().any(has_subset) {
            return false;
        }
        let rarest = keys.min_by_key(|key| sets_by_member.get(key).map_or(0, Vec::len)).flatten();
        sets_by_member.entry(rarest).or_default().push(set.to_vec());
        true
    }
}
