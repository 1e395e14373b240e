//! A value test fails on a missing cell, so the search may choose one where only presence matters.

use super::search::{CellTest, Condition, EncodedCells, RuleList, ScoredList, SearchProblem};

/// Replaces each value test with a presence test, unless the values save more loss than their description costs.
pub fn prefer_presence_tests(problem: &SearchProblem, list: RuleList) -> RuleList {
    let mut best = ScoredList::new(problem, list);
    for rule_index in 0..best.list.0.len() {
        for condition_index in 0..best.list.0[rule_index].conditions.len() {
            let rule = &best.list.0[rule_index];
            let Condition { column: column_index, test, .. } = &rule.conditions[condition_index];
            let column = &problem.table.columns[*column_index];
            let tests_values = !matches!(test, CellTest::Missing | CellTest::Present)
                && !matches!(column.cells, EncodedCells::Word(_));
            if !tests_values
                || column.is_decided
                || column.select_rows(&CellTest::Missing).is_clear()
            {
                continue;
            }
            let mut conditions = rule.conditions.clone();
            conditions[condition_index] = Condition {
                column: *column_index,
                test: CellTest::Present,
                rows: column.select_rows(&CellTest::Present).into(),
            };
            let mut list = best.list.clone();
            list.0[rule_index] = rule.with_conditions(problem, conditions);
            let candidate = ScoredList::new(problem, list);
            if candidate.loss <= best.loss + best.bit_price() * column.description_bits(test) {
                best = candidate;
            }
        }
    }
    best.list
}
