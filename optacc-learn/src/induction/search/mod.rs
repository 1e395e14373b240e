//! Minimum description length search for a rule list. It works on integer-encoded rows only.
//!
//! An *authored* rule comes from the user's theory, and an *induced* rule from the search. A *copy* is an induced rule
//! with the answer of an authored one. The *price* is the loss that one bit of description must save.

mod chain;
mod histogram;
mod list;
mod mutator;
mod problem;
mod table;

use std::sync::{Mutex, PoisonError};

use optacc_core::view::Deadline;
use ordered_float::OrderedFloat;
use rand::SeedableRng;
use rand_pcg::Pcg64;

use crate::parallel;
use chain::Chain;
use mutator::RuleMutator;

pub use chain::ScoredList;
pub use list::{Condition, ListRule, RuleList};
pub use problem::{CandidateAnswer, SearchProblem};
pub use table::{BinnedTable, CellTest, Code, EncodedCells, MISSING, RowSet};

/// The number of chains is fixed, so that the result does not depend on the number of threads.
const CHAIN_COUNT: u64 = 2;
/// The chains run independently within an epoch, at a temperature that falls with each epoch. After every second
/// epoch of the later half, they all restart from the best list so far.
const EPOCH_COUNT: usize = 10;
/// The temperature of the first epoch, in bits.
const INITIAL_TEMPERATURE: f64 = 4.0;
/// A chain ends after `MAX_STEPS` steps, or after `BASE_WORK_LIMIT` work units if a table scan costs `BASE_TABLE_WORK`.
const MAX_STEPS: usize = 2000;
const BASE_WORK_LIMIT: f64 = 6e8;
const BASE_TABLE_WORK: f64 = 4e5;

#[derive(Clone, Copy)]
pub struct LocalSearch<'a> {
    pub problem: &'a SearchProblem,
    pub seed: u64,
    pub threads: usize,
    /// The factor by which the work limit is scaled.
    pub effort: f64,
    pub deadline: &'a Deadline,
    /// Called with the completed fraction of the work.
    pub progress: &'a (dyn Fn(f64) + Sync),
}

impl<'a> LocalSearch<'a> {
    fn create_chain(
        &self,
        chain_index: u64,
        start: &ScoredList,
        max_conditions: usize,
    ) -> Chain<'a> {
        let random =
            Pcg64::seed_from_u64(self.seed.wrapping_mul(CHAIN_COUNT).wrapping_add(chain_index));
        Chain::new(RuleMutator::new(self.problem, random), start.clone(), max_conditions)
    }

    /// Returns the list with the shortest description length found. `start` must be within `max_conditions`.
    pub fn optimize_list(&self, start: ScoredList, max_conditions: usize) -> ScoredList {
        // The work limit grows sublinearly with the table size and the number of authored rules.
        let table_work = (self.problem.all_rows.len() * self.problem.table.row_work()) as f64;
        let authored_count = start.list.0.iter().filter(|rule| rule.is_authored).count();
        let work_limit = self.effort
            * (1.0 + authored_count as f64 / 100.0).min(4.0)
            * BASE_WORK_LIMIT
            * (table_work / BASE_TABLE_WORK).max(1.0).powf(0.6);
        let compute_progress = |chain: &Chain| {
            let fractions = [
                chain.work_units() as f64 / work_limit,
                chain.step_count as f64 / MAX_STEPS as f64,
            ];
            fractions.into_iter().chain(self.deadline.elapsed_fraction()).fold(0.0, f64::max)
        };
        let mut chains: [Chain; CHAIN_COUNT as usize] =
            std::array::from_fn(|index| self.create_chain(index as u64, &start, max_conditions));
        let mut best = start;
        for epoch in 1..=EPOCH_COUNT {
            let epoch_end = epoch as f64 / EPOCH_COUNT as f64;
            // The first chain underprices rules for two epochs, and is then pruned at the full price.
            chains[0].is_eager = epoch <= 2 && max_conditions == usize::MAX;
            let locked_chains = chains.each_mut().map(Mutex::new);
            parallel::map(self.threads, &locked_chains, |chain| {
                let mut chain = chain.lock().unwrap_or_else(PoisonError::into_inner);
                while compute_progress(&chain) < epoch_end && !self.deadline.is_expired() {
                    chain.run_step(INITIAL_TEMPERATURE * (1.0 - epoch_end));
                }
            });
            let chain_bests = chains.iter().map(|chain| &chain.best);
            best = chain_bests
                .min_by_key(|best| OrderedFloat(best.description_length()))
                .unwrap_or(&best)
                .clone();
            if epoch == 2 {
                let eager_list = chains[0].current.clone();
                chains[0].current =
                    chains[0].prune_list(eager_list.list.clone(), eager_list.bit_price());
            }
            if epoch > EPOCH_COUNT / 2 && epoch % 2 == 0 {
                chains.iter_mut().for_each(|chain| chain.current = best.clone());
            }
            (self.progress)(epoch_end);
        }
        best
    }

    /// Prunes unprofitable rules and conditions, if that lowers the description length without adding conditions.
    pub fn prune_if_shorter(&self, list: RuleList) -> RuleList {
        let original = ScoredList::new(self.problem, list);
        let pruned = self
            .create_chain(0, &original, usize::MAX)
            .prune_list(original.list.clone(), original.bit_price());
        if pruned.condition_count <= original.condition_count
            && pruned.description_length() < original.description_length()
        {
            pruned.list
        } else {
            original.list
        }
    }

    /// Returns `best` and its successive prunings under a rising price per bit, down to a list with no conditions.
    pub fn build_pruning_path(&self, best: ScoredList) -> Vec<ScoredList> {
        let (mut chain, mut price) = (self.create_chain(0, &best, usize::MAX), best.bit_price());
        let mut lists = vec![best];
        while let Some(last) = lists.last().filter(|last| last.condition_count > 0) {
            price *= 1.2;
            let pruned = chain.prune_list(last.list.clone(), price);
            lists.extend((pruned.condition_count < last.condition_count).then_some(pruned));
        }
        lists
    }
}
