//! A decision list: the first rule that covers a row decides it.

use std::ops::Range;
use std::sync::Arc;

use super::problem::{NO_RULE, SearchProblem, iter_block_rows};
use super::table::{CellTest, RowSet};

#[derive(Clone)]
pub struct Condition {
    pub column: usize,
    pub test: CellTest,
    pub rows: Arc<RowSet>,
}

#[derive(Clone)]
pub struct ListRule {
    pub answer: usize,
    /// Each tests a different column.
    pub conditions: Vec<Condition>,
    /// Whether this is an authored rule, possibly with added conditions. Such a rule is never removed from the list.
    pub is_authored: bool,
    /// The rows that it covers.
    pub rows: Arc<RowSet>,
    /// The rows that fail at most one of its conditions.
    pub near_rows: Arc<RowSet>,
    /// Its statistics when it was last optimised. It is not optimised again until they change.
    pub optimized_stats: Option<RuleStats>,
}

/// The statistics of one rule at its position in the list.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct RuleStats {
    /// The loss on the rows that it decides.
    pub loss: f64,
    /// The increase in the list's loss if the rule were removed.
    pub gain: f64,
    /// Its extra loss on the rows where the rules below it would do better.
    pub harm: f64,
    /// The number of rows that reach it, and fail at most one of its conditions.
    near_row_count: u32,
}

impl ListRule {
    pub fn new(problem: &SearchProblem, answer: usize, conditions: Vec<Condition>) -> Self {
        let mut rows =
            problem.answers[answer].scope.as_deref().unwrap_or(&problem.all_rows).clone();
        let mut near_rows = rows.clone();
        for condition in &conditions {
            near_rows.intersect_with(&condition.rows);
            near_rows.union_with(&rows);
            rows.intersect_with(&condition.rows);
        }
        let (rows, near_rows) = (rows.into(), near_rows.into());
        Self { answer, conditions, is_authored: false, rows, near_rows, optimized_stats: None }
    }

    /// The unmodified authored rule for `answer`.
    pub fn from_authored(problem: &SearchProblem, answer: usize) -> Self {
        Self { is_authored: true, ..Self::new(problem, answer, Vec::new()) }
    }

    pub fn with_conditions(&self, problem: &SearchProblem, conditions: Vec<Condition>) -> Self {
        Self { is_authored: self.is_authored, ..Self::new(problem, self.answer, conditions) }
    }

    /// Whether this is an authored rule with no added conditions.
    pub fn is_unmodified(&self) -> bool {
        self.is_authored && self.conditions.is_empty()
    }

    /// The description length of the rule, in bits. Authored text costs nothing.
    pub fn description_bits(&self, problem: &SearchProblem) -> f64 {
        let condition_bits = |condition: &Condition| {
            problem.table.columns[condition.column].description_bits(&condition.test)
        };
        // A catch-all rule is nearly free, so it is kept if it is ever correct.
        let base_bits = match self.conditions[..] {
            [] if self.is_authored => 0.0,
            [] => 0.01,
            _ => problem.rule_bits,
        };
        base_bits + self.conditions.iter().map(condition_bits).sum::<f64>()
    }

    pub fn count_conditions(&self, problem: &SearchProblem) -> usize {
        let condition_count = |condition: &Condition| {
            problem.table.columns[condition.column].count_conditions(&condition.test)
        };
        self.conditions.iter().map(condition_count).sum()
    }
}

#[derive(Clone, Default)]
pub struct RuleList(pub Vec<ListRule>);

impl RuleList {
    /// Removes the induced rule at `position`, or the conditions that were added to the authored rule there.
    pub fn revert_rule(&mut self, problem: &SearchProblem, position: usize) {
        if self.0[position].is_authored {
            self.0[position] = ListRule::from_authored(problem, self.0[position].answer);
        } else {
            self.0.remove(position);
        }
    }

    /// Replaces a copy of an authored rule that has no added condition with the authored rule itself.
    pub fn merge_unconditional_copies(mut self, problem: &SearchProblem) -> Self {
        for answer in
            (0..problem.answers.len()).filter(|&answer| problem.answers[answer].scope.is_some())
        {
            let Some(first) =
                self.0.iter().position(|rule| rule.answer == answer && rule.conditions.is_empty())
            else {
                continue;
            };
            let mut positions = 0..;
            self.0.retain(|rule| positions.next() <= Some(first) || rule.answer != answer);
            let same_answer_rules = self.0.iter_mut().filter(|rule| rule.answer == answer);
            same_answer_rules.for_each(|rule| rule.is_authored = rule.conditions.is_empty());
        }
        self
    }

    /// The number of induced conditions.
    pub fn count_conditions(&self, problem: &SearchProblem) -> usize {
        self.0.iter().map(|rule| rule.count_conditions(problem)).sum()
    }

    pub fn description_bits(&self, problem: &SearchProblem) -> f64 {
        self.0.iter().map(|rule| rule.description_bits(problem)).sum()
    }

    /// Partitions the rows of `block` in `mask` among the rules from position `start` on. `visit` receives the
    /// position, answer and row mask of each rule that decides some. Undecided rows come last, at position `len`.
    #[inline]
    fn partition_block(
        &self,
        start: usize,
        block: usize,
        mut mask: usize,
        mut visit: impl FnMut(usize, usize, usize),
    ) {
        for (position, rule) in self.0.iter().enumerate().skip(start) {
            if mask == 0 {
                return;
            }
            let decided_mask = mask & rule.rows.as_slice()[block];
            if decided_mask != 0 {
                visit(position, rule.answer, decided_mask);
                mask &= !decided_mask;
            }
        }
        if mask != 0 {
            visit(self.0.len(), NO_RULE, mask);
        }
    }

    /// Computes the statistics of the rule at `position`, and removes the rows that it decides from `undecided`.
    pub fn compute_rule_stats(
        &self,
        problem: &SearchProblem,
        position: usize,
        undecided: &mut RowSet,
    ) -> RuleStats {
        let (rule, mut stats) = (&self.0[position], RuleStats::default());
        let masks = rule.rows.as_slice().iter().zip(rule.near_rows.as_slice());
        for (block, (undecided_mask, (rows, near_mask))) in
            undecided.as_mut_slice().iter_mut().zip(masks).enumerate()
        {
            stats.near_row_count += (*undecided_mask & near_mask).count_ones();
            let decided = *undecided_mask & rows;
            if decided != 0 {
                *undecided_mask &= !decided;
                stats.loss += problem.block_loss(rule.answer, block, decided);
                self.partition_block(position + 1, block, decided, |_, next_answer, rows| {
                    let (gain, harm) = problem.block_gain(rule.answer, next_answer, block, rows);
                    stats.gain += gain;
                    stats.harm += harm;
                });
            }
        }
        stats
    }

    /// Returns the statistics of each rule, and the loss of the whole list.
    pub fn compute_all_stats(&self, problem: &SearchProblem) -> (Vec<RuleStats>, f64) {
        let mut undecided = problem.all_rows.clone();
        let rule_stats = Vec::from_iter(
            (0..self.0.len())
                .map(|position| self.compute_rule_stats(problem, position, &mut undecided)),
        );
        let undecided_blocks = undecided.as_slice().iter().enumerate();
        let loss = undecided_blocks.map(|(block, &rows)| problem.block_loss(NO_RULE, block, rows));
        let loss = loss.chain(rule_stats.iter().map(|stats| stats.loss)).sum();
        (rule_stats, loss)
    }

    /// Computes the statistics of the conditions added to the authored rule at `position`, as if they were a rule.
    pub fn compute_added_condition_stats(
        &self,
        problem: &SearchProblem,
        position: usize,
    ) -> RuleStats {
        let (rule, mut stats) = (&self.0[position], RuleStats::default());
        let mut excluded =
            self.filter_undecided(position, &ListRule::from_authored(problem, rule.answer).rows);
        excluded.difference_with(&rule.rows);
        self.for_each_gain(problem, position + 1, rule.answer, &excluded, |_, gain| {
            stats.gain -= gain;
            stats.harm += gain.max(0.0);
        });
        stats
    }

    /// Returns the subset of `rows` that no rule above `position` decides.
    pub fn filter_undecided(&self, position: usize, rows: &RowSet) -> RowSet {
        let mut rows = rows.clone();
        self.0[..position].iter().for_each(|higher_rule| rows.difference_with(&higher_rule.rows));
        rows
    }

    /// Calls `visit` with each of `rows` where `answer` may differ in loss from the rules from `position` on, and
    /// with the gain of `answer` on that row.
    #[inline]
    pub fn for_each_gain(
        &self,
        problem: &SearchProblem,
        position: usize,
        answer: usize,
        rows: &RowSet,
        mut visit: impl FnMut(usize, f64),
    ) {
        for (block, &mask) in rows.as_slice().iter().enumerate() {
            self.partition_block(position, block, mask, |_, other_answer, mask| {
                if !problem.has_equal_loss(answer, other_answer, block) {
                    for row in iter_block_rows(block, mask) {
                        visit(row, problem.loss(other_answer, row) - problem.loss(answer, row));
                    }
                }
            });
        }
    }

    /// Returns, by position, the gain from inserting `rule` there.
    pub fn compute_insertion_gains(&self, problem: &SearchProblem, rule: &ListRule) -> Vec<f64> {
        let mut gains = vec![0.0; self.0.len() + 1];
        for (block, &mask) in rule.rows.as_slice().iter().enumerate() {
            self.partition_block(0, block, mask, |position, other_answer, rows| {
                gains[position] += problem.block_gain(rule.answer, other_answer, block, rows).0;
            });
        }
        (1..gains.len()).rev().for_each(|position| gains[position - 1] += gains[position]);
        gains
    }

    /// Returns the positions at which `prefer` allows `rule` to be inserted.
    pub fn find_allowed_positions(&self, problem: &SearchProblem, rule: &ListRule) -> Range<usize> {
        let is_above = |higher: &ListRule, lower: &ListRule| {
            problem.answers[lower.answer].superiors.contains(&higher.answer)
        };
        let last_superior = self.0.iter().rposition(|other| is_above(other, rule));
        let first_inferior = self.0.iter().position(|other| is_above(rule, other));
        last_superior.map_or(0, |position| position + 1)..first_inferior.unwrap_or(self.0.len()) + 1
    }

    /// Returns the row at which the cumulative loss of the rows decided at `position` exceeds `loss_offset`.
    pub fn find_misclassified_row(
        &self,
        problem: &SearchProblem,
        position: usize,
        mut loss_offset: f64,
    ) -> Option<usize> {
        let (rows, answer) = self
            .0
            .get(position)
            .map_or((&problem.all_rows, NO_RULE), |rule| (&*rule.rows, rule.answer));
        for (block, &mask) in self.filter_undecided(position, rows).as_slice().iter().enumerate() {
            let loss = problem.block_loss(answer, block, mask);
            if loss > loss_offset {
                return iter_block_rows(block, mask).find(|&row| {
                    loss_offset -= problem.loss(answer, row);
                    loss_offset < 0.0
                });
            }
            loss_offset -= loss;
        }
        None
    }
}
