//! The local search moves on one rule: adding conditions, optimising them, and choosing its position.

use std::sync::Arc;

use foldhash::HashMap;
use rand::RngExt;
use rand::seq::IteratorRandom;
use rand_pcg::Pcg64;

use super::histogram::{Histogram, ScoredTest};
use super::list::{Condition, ListRule, RuleList};
use super::problem::SearchProblem;
use super::table::{CellTest, RowSet};

/// A new rule is built from a sample of about this many rows with positive gain, and as many with negative gain.
const ROW_SAMPLE_SIZE: usize = 600;
const MAX_INITIAL_CONDITIONS: usize = 8;
/// The maximum number of consecutive changes to one rule.
const MAX_CHANGES: usize = 30;
/// The size limit of `RuleMutator::row_cache`.
const MAX_CACHE_BYTES: usize = 1 << 26;
/// Two losses that differ by less than this are treated as equal.
pub const TOLERANCE: f64 = 1e-6;

pub struct RuleMutator<'p> {
    pub problem: &'p SearchProblem,
    pub rng: Pcg64,
    /// The loss that one bit of description must save.
    pub price: f64,
    /// The work units spent so far. The search is limited by these instead of time, so that it is deterministic.
    pub work_units: usize,
    row_cache: HashMap<(usize, CellTest), Arc<RowSet>>,
}

impl<'p> RuleMutator<'p> {
    pub fn new(problem: &'p SearchProblem, rng: Pcg64) -> Self {
        Self { problem, rng, price: 1.0, work_units: 0, row_cache: HashMap::default() }
    }

    pub fn build_condition(&mut self, column: usize, test: CellTest) -> Condition {
        let problem = self.problem;
        if self.row_cache.len() * (problem.all_rows.len() / 8 + 100) > MAX_CACHE_BYTES {
            self.row_cache.clear();
        }
        let rows = self.row_cache.entry((column, test.clone())).or_insert_with(|| {
            self.work_units += problem.all_rows.len();
            problem.table.columns[column].select_rows(&test).into()
        });
        Condition { column, test, rows: rows.clone() }
    }

    /// Adds the cost of `pass_count` scans over the rows of every rule to `work_units`.
    pub fn charge_passes(&mut self, list: &RuleList, pass_count: usize) {
        self.work_units +=
            2 * pass_count * (list.0.len() + 8) * (self.problem.block_indices().len() + 4);
    }

    /// Greedily adds conditions to `rule` to raise its gain at `position`, favouring those that cover `seed_row`.
    /// Each row that it gets right adds `bonus` to the gain, which lets it take rows from the rules below.
    pub fn specialize_rule(
        &mut self,
        list: &RuleList,
        position: usize,
        rule: ListRule,
        seed_row: usize,
        bonus: f64,
    ) -> ListRule {
        let (problem, table) = (self.problem, &self.problem.table);
        let reached_rows = list.filter_undecided(position, &rule.rows);
        let (mut gaining_rows, mut losing_rows) = (Vec::new(), Vec::new());
        list.for_each_gain(problem, position, rule.answer, &reached_rows, |row, gain| {
            if gain > 0.0 {
                gaining_rows.push((row, gain));
            } else if gain < 0.0 {
                losing_rows.push((row, gain));
            }
        });
        if bonus > 0.0 {
            let correct_rows =
                reached_rows.ones().filter(|&row| problem.loss(rule.answer, row) == 0.0);
            gaining_rows.extend(correct_rows.map(|row| (row, bonus * problem.weight(row))));
        }
        self.charge_passes(list, 1);

        let (mut conditions, sum_magnitudes) =
            (rule.conditions.clone(), |rows: &[(usize, f64)]| {
                rows.iter().map(|&(_, gain)| gain.abs()).sum::<f64>()
            });
        // These two are random for each rule, so that one misclassified row can lead to different rules.
        let harm_exponent = self.rng.random_range(0.3..1.0);
        let seed_weight = self.rng.random_range(-1.0..1.0_f64).max(0.0);
        let (mut bits, mut best) = (0.0, (f64::NEG_INFINITY, conditions.clone()));
        for step in 0..=MAX_INITIAL_CONDITIONS {
            let (benefit, harm) = (sum_magnitudes(&gaining_rows), sum_magnitudes(&losing_rows));
            if benefit - harm - self.price * bits > best.0 {
                best = (benefit - harm - self.price * bits, conditions.clone());
            }
            if harm == 0.0
                || benefit - self.price * bits <= best.0
                || step == MAX_INITIAL_CONDITIONS
            {
                break;
            }
            // Scale down negative gains while they dominate. Otherwise the best test would be one that no row passes.
            let harm_scale = (benefit / harm).powf(harm_exponent).min(1.0);
            let mut histogram = Histogram::new(table);
            for (rows, scale) in [(&gaining_rows, 1.0), (&losing_rows, harm_scale)] {
                let stride = rows.len().div_ceil(ROW_SAMPLE_SIZE).max(1);
                for &(row, gain) in
                    rows.iter().skip(self.rng.random_range(0..stride)).step_by(stride)
                {
                    histogram.add_row(table, row, gain * scale * stride as f64);
                }
                self.work_units +=
                    rows.len() / stride * table.row_work() + 4 * rows.len() + 2 * table.bin_count;
            }
            histogram.add_row(table, seed_row, benefit * seed_weight);
            let min_gain = histogram.total;
            let Some(ScoredTest { column, test, .. }) = histogram.find_best_test(
                table,
                self.price * harm_scale.sqrt() / 2.0,
                min_gain,
                |column_index| conditions.iter().all(|condition| condition.column != column_index),
            ) else {
                break;
            };
            for rows in [&mut gaining_rows, &mut losing_rows] {
                rows.retain(|&(row, _)| table.columns[column].matches_row(&test, row));
            }
            bits += table.columns[column].description_bits(&test);
            conditions.push(self.build_condition(column, test));
        }
        rule.with_conditions(problem, best.1)
    }

    /// Optimises the conditions and the label of the rule at `position`, until no change helps.
    pub fn optimize_rule(&mut self, list: &mut RuleList, position: usize) {
        _ = (0..MAX_CHANGES)
            .all(|_| self.refine_conditions(list, position) || self.relabel_rule(list, position));
    }

    /// Adds, removes or replaces the one condition of the rule at `position` that gains most. Returns false if no
    /// change helps.
    fn refine_conditions(&mut self, list: &mut RuleList, position: usize) -> bool {
        let (problem, table, rule) = (self.problem, &self.problem.table, &list.0[position]);
        if !problem.answers[rule.answer].is_inducible {
            return false;
        }
        // Histogram i is for the rows that fail only condition i. The last is for the rows that fail none.
        let condition_count = rule.conditions.len();
        let mut histograms = vec![Histogram::new(table); condition_count + 1];
        let (reached_rows, mut row_count) = (list.filter_undecided(position, &rule.near_rows), 0);
        list.for_each_gain(problem, position + 1, rule.answer, &reached_rows, |row, gain| {
            let failed_index =
                rule.conditions.iter().position(|condition| !condition.rows.contains(row));
            histograms[failed_index.unwrap_or(condition_count)].add_row(table, row, gain);
            row_count += 1;
        });
        self.charge_passes(list, 1);
        self.work_units +=
            row_count * (table.row_work() + 4) + 4 * (condition_count + 1) * table.bin_count;

        let Some((covered_histogram, near_histograms)) = histograms.split_last_mut() else {
            return false;
        };
        near_histograms.iter_mut().for_each(|histogram| histogram.add_histogram(covered_histogram));
        let (current_gain, mut best) = (covered_histogram.total, (TOLERANCE, None));
        for (condition_index, histogram) in histograms.iter_mut().enumerate() {
            // The cost saved by removing the old condition. A first condition instead adds the cost of a rule.
            let freed_cost = match rule.conditions.get(condition_index) {
                Some(old_condition) => {
                    self.price
                        * table.columns[old_condition.column].description_bits(&old_condition.test)
                }
                None if condition_count == 0 => -self.price * problem.rule_bits,
                None => 0.0,
            };
            let baseline = current_gain - freed_cost;
            if condition_index < condition_count && histogram.total - baseline > best.0 {
                best = (histogram.total - baseline, Some((condition_index, None)));
            }
            let is_eligible = |column| {
                rule.conditions.iter().enumerate().all(|(index, condition)| {
                    index == condition_index || condition.column != column
                })
            };
            if let Some(scored_test) =
                histogram.find_best_test(table, self.price, baseline + best.0, is_eligible)
            {
                best =
                    (scored_test.net_gain - baseline, Some((condition_index, Some(scored_test))));
            }
        }
        let Some((condition_index, scored_test)) = best.1 else { return false };
        let mut conditions = rule.conditions.clone();
        let new_condition = scored_test
            .map(|scored_test| self.build_condition(scored_test.column, scored_test.test));
        conditions.splice(condition_index..condition_count.min(condition_index + 1), new_condition);
        list.0[position] = rule.with_conditions(problem, conditions);
        true
    }

    /// Gives the rule at `position` the label with the lowest loss on its rows. Returns false if it is unchanged.
    fn relabel_rule(&mut self, list: &mut RuleList, position: usize) -> bool {
        let (problem, rule) = (self.problem, &list.0[position]);
        let is_label = |&answer: &usize| {
            problem.answers[answer].is_inducible && problem.answers[answer].scope.is_none()
        };
        if !is_label(&rule.answer) {
            return false;
        }
        let decided_rows = list.filter_undecided(position, &rule.rows);
        let blocks = decided_rows.as_slice().iter().copied().enumerate();
        let blocks = Vec::from_iter(blocks.filter(|&(_, rows)| rows != 0));
        let loss = |answer: usize| -> f64 {
            blocks.iter().map(|&(block, rows)| problem.block_loss(answer, block, rows)).sum()
        };
        let mut best = (loss(rule.answer) - TOLERANCE, rule.answer);
        for answer in (0..problem.answers.len()).filter(is_label) {
            if best.0 > 0.0 {
                self.work_units += 4 * blocks.len();
                best = std::cmp::min_by(best, (loss(answer), answer), |a, b| a.0.total_cmp(&b.0));
            }
        }
        std::mem::replace(&mut list.0[position].answer, best.1) != best.1
    }

    /// Inserts `rule` where it gains most, and returns that position and gain. A tie goes to `preferred_position`,
    /// or else to a random position.
    pub fn insert_at_best_position(
        &mut self,
        list: &mut RuleList,
        rule: ListRule,
        preferred_position: Option<usize>,
    ) -> (usize, f64) {
        let (gains, allowed_positions) = (
            list.compute_insertion_gains(self.problem, &rule),
            list.find_allowed_positions(self.problem, &rule),
        );
        self.charge_passes(list, 1);
        let max_gain = allowed_positions
            .clone()
            .map(|position| gains[position])
            .fold(f64::NEG_INFINITY, f64::max);
        let is_best = |position: &usize| {
            allowed_positions.contains(position) && gains[*position] >= max_gain - TOLERANCE
        };
        let position = preferred_position
            .filter(is_best)
            .or_else(|| allowed_positions.clone().filter(is_best).choose(&mut self.rng));
        let position = position.unwrap_or(allowed_positions.start);
        list.0.insert(position, rule);
        (position, max_gain)
    }
}
