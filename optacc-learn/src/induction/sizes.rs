//! Rule lists of every size, as a space for POLLYANNA's search. The cost of a list is its number of conditions.

use super::search::{LocalSearch, RuleList, ScoredList};
use crate::Result;
use crate::lattice_search::{
    Goal, Measurement, Outcome, SearchOptions, SearchSpace, Strategy, search_lattice,
};

/// The number of lists within `max_conditions` that are refined, most accurate first.
const REFINED_LIST_COUNT: usize = 2;

struct RuleListSpace<'a> {
    search: &'a LocalSearch<'a>,
    max_conditions: usize,
    /// Every list generated so far. `SearchSpace::Theory` is an index into this.
    lists: Vec<ScoredList>,
}

impl SearchSpace for RuleListSpace<'_> {
    type Theory = usize;

    fn generate_successors(&mut self, parent: Option<&usize>) -> Result<Vec<usize>> {
        let Some(&parent) = parent else { return Ok((0..self.lists.len()).collect()) };
        let search = LocalSearch {
            seed: self.search.seed.wrapping_add(self.lists.len() as u64),
            effort: self.search.effort / REFINED_LIST_COUNT as f64,
            ..*self.search
        };
        self.lists.push(search.optimize_list(self.lists[parent].clone(), self.max_conditions));
        Ok(vec![self.lists.len() - 1])
    }

    fn measure_theories(&mut self, theories: &[usize], _: f64) -> Result<Vec<Option<Measurement>>> {
        Ok(theories
            .iter()
            .map(|&index| Some((self.lists[index].condition_count as f64, self.lists[index].loss)))
            .collect())
    }
}

/// Prunes `best` repeatedly, and refines the lists that are within `max_conditions`.
pub fn compare_sizes(
    local_search: &LocalSearch,
    best: ScoredList,
    max_conditions: usize,
) -> Result<Option<Outcome<RuleList>>> {
    let max_conditions = max_conditions.min(best.condition_count);
    let lists = local_search.build_pruning_path(best);
    let options = SearchOptions {
        goal: Goal::MaxCost(max_conditions as f64),
        strategy: Strategy::MostAccurateFirst,
        max_theories: lists.len()
            + if lists[0].condition_count > max_conditions { REFINED_LIST_COUNT } else { 0 },
        retries_pruned: false,
    };
    let mut space = RuleListSpace { search: local_search, max_conditions, lists };
    let outcome = search_lattice(&mut space, options)?;
    Ok(outcome.map(|outcome| outcome.map_theories(|index| space.lists[index].list.clone())))
}
