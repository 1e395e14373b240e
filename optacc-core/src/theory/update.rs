//! Adding and removing facts at run time.

use std::sync::Arc;

use optacc_compiler::program::{ClauseKind, Facts};
use optacc_compiler::term::{Functor, Terms};
use optacc_runtime::Value;

use super::fact::insert_rows;
use super::{Fact, Theory, TheoryData};
use crate::{Error, ErrorKind, Result};

/// Splits `facts` into consecutive runs that have the same predicate.
fn group_by_predicate(facts: &[Fact]) -> impl Iterator<Item = &[Fact]> {
    facts.chunk_by(|a, b| a.signature() == b.signature())
}

impl Theory {
    /// Adds ground facts atomically: on an error, none is added.
    ///
    /// # Errors
    ///
    /// As for [`Theory::update`].
    pub fn insert(&mut self, facts: impl IntoIterator<Item = Fact>) -> Result<()> {
        self.update([], facts)
    }

    /// Removes facts that were added at run time, atomically: on an error, none is removed.
    ///
    /// # Errors
    ///
    /// As for [`Theory::update`].
    pub fn remove(&mut self, facts: impl IntoIterator<Item = Fact>) -> Result<()> {
        self.update(facts, [])
    }

    /// Removes some facts and adds others, atomically. Removing an absent fact has no effect.
    /// Clones of the theory are not affected, so the first change after cloning copies the facts.
    ///
    /// # Errors
    ///
    /// The result would be inconsistent, a fact is malformed or is repeated in a table that a rule counts or sums over,
    /// or one to be removed is written in the theory's source. The theory is then unchanged.
    pub fn update(
        &mut self,
        removed: impl IntoIterator<Item = Fact>,
        added: impl IntoIterator<Item = Fact>,
    ) -> Result<()> {
        let (rows, added) = (self.find_removable_rows(removed)?, Vec::from_iter(added));
        let removed_rows = self.list_table_rows(&rows);
        self.replace_table_rows(&removed_rows, &added)?;
        let previous_consistency = self.consistency.clone();
        let can_violate_denial = |&(predicate, _): &(Functor, usize)| {
            self.program.get_predicate(predicate).is_closed
                && self.program.get_predicate(predicate).needs_consistency_check
        };
        if rows.iter().any(can_violate_denial) {
            self.consistency = Arc::default();
        }
        self.set_removed(&rows, true);
        // A foreign function can panic during the test.
        let check_result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            self.check_new_facts(&added)?;
            if self.are_trivially_consistent(&added) {
                Ok(None)
            } else {
                self.check_additions(&added)
            }
        }));
        let inconclusive_warning = match check_result {
            Ok(Ok(inconclusive_warning)) => inconclusive_warning,
            failure => {
                self.set_removed(&rows, false);
                self.replace_table_rows(&added, &removed_rows)?;
                self.consistency = previous_consistency;
                return failure.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(drop);
            }
        };
        let predicate_count = self.data.facts.predicates().len();
        self.insert_unchecked(&added)?;
        self.mark_consistent();
        for diagnostic in
            Vec::from_iter(self.find_misspelt_facts(predicate_count).chain(inconclusive_warning))
        {
            let warning = diagnostic.locate(&self.program.sources);
            if !self.warnings.contains(&warning) {
                self.warnings = self.warnings.iter().cloned().chain([warning]).collect();
            }
        }

        self.compact_if_needed(rows.len())
    }

    /// Returns the predicate and the row index of each of `facts` that is stored. A fact in the source is an error.
    fn find_removable_rows(
        &self,
        facts: impl IntoIterator<Item = Fact>,
    ) -> Result<Vec<(Functor, usize)>> {
        let (mut terms, mut rows) = (self.data.pool.as_terms(), Vec::new());
        for fact in facts {
            let (predicate, row) = fact.intern(&mut terms)?;
            let stored_row = self.data.facts.get_relation(predicate).and_then(|relation| {
                relation.find_row(&row, None).map(|index| (index, relation.get_span(index)))
            });
            let atom = terms.intern_compound(predicate, &row);
            let clauses = self
                .program
                .get_predicate(predicate)
                .in_conclusions
                .iter()
                .filter(|occurrence| occurrence.1 == atom)
                .map(|&(clause, _)| &self.program.clauses[clause]);
            let unit_clauses = clauses.filter(|clause| {
                clause.conditions.is_empty()
                    && clause.conclusions.len() == 1
                    && clause.kind == ClauseKind::Fact
            });
            if let Some(location) = unit_clauses
                .map(|clause| clause.span)
                .chain(stored_row.map(|stored_row| stored_row.1))
                .find_map(|packed_span| {
                    Some(self.program.sources.get_location(packed_span.to_span()?))
                })
            {
                let message = format!(
                    "`{fact}` is written at {}:{}, so it cannot be removed; insert it at run time instead",
                    location.file, location.line
                );
                return Err(Error::new(ErrorKind::Data, message));
            }
            rows.extend(stored_row.map(|(index, _)| (predicate, index)));
        }
        Ok(rows)
    }

    fn set_removed(&mut self, rows: &[(Functor, usize)], is_removed: bool) {
        self.invalidate_procedures();
        rows.iter().for_each(|&(predicate, row)| {
            Arc::make_mut(&mut self.data).facts.set_removed(predicate, row, is_removed)
        });
    }

    /// On an error, the theory is left with terms missing and must be dropped.
    pub(super) fn insert_unchecked(&mut self, facts: &[Fact]) -> Result<()> {
        if facts.is_empty() {
            return Ok(());
        }
        self.extend_data(|stored_facts, terms| {
            group_by_predicate(facts).try_for_each(|run| {
                insert_rows(
                    run[0].signature(),
                    run.iter().map(|fact| fact.as_parts().1),
                    stored_facts,
                    terms,
                )
            })
        })
    }

    /// Whether the predicates of `facts` alone show that they are well formed and contradict nothing.
    fn are_trivially_consistent(&self, facts: &[Fact]) -> bool {
        let is_trivially_consistent = |run: &[Fact]| {
            let (name, arity) = run[0].signature();
            let info = self
                .data
                .pool
                .find_functor(name, arity)
                .map(|predicate| self.program.get_predicate(predicate));
            info.is_some_and(|info| {
                !info.needs_consistency_check && !self.data.given_hypotheses.is_relevant_to(info)
            }) && run.iter().flat_map(|fact| fact.as_parts().1).all(Value::is_scalar)
        };
        group_by_predicate(facts).all(is_trivially_consistent) && self.ensure_consistent().is_ok()
    }

    /// Calls `add` to insert facts, and moves their new terms into the pool.
    pub(super) fn extend_data(
        &mut self,
        add: impl FnOnce(&mut Facts, &mut Terms) -> Result<()>,
    ) -> Result<()> {
        self.invalidate_procedures();
        let initial = self.data.initial.clone().unwrap_or_else(|| self.data.clone());
        let data = Arc::make_mut(&mut self.data);
        let (mut terms, predicate_count) = (data.pool.as_terms(), data.facts.predicates().len());
        add(&mut data.facts, &mut terms)?;
        for &predicate in &data.facts.predicates()[predicate_count..] {
            data.given_hypotheses.record_fact(self.program.get_predicate(predicate));
        }

        let new_terms = terms.local;
        data.pool.append_layer(new_terms);
        data.initial = Some(initial);
        Ok(())
    }

    /// Once most rows are marked as removed, rebuilds the data from its initial snapshot, which frees their terms.
    fn compact_if_needed(&mut self, newly_removed_count: usize) -> Result<()> {
        if newly_removed_count == 0 {
            return Ok(());
        }
        let TheoryData { removed_count, facts, initial, .. } = Arc::make_mut(&mut self.data);
        *removed_count += newly_removed_count;
        if let Some(initial) =
            initial.clone().filter(|_| 2 * *removed_count > 16 + facts.row_count())
        {
            let live_facts: Vec<Fact> = self.iter_inserted_facts().collect();
            let table_rows = std::mem::take(&mut Arc::make_mut(&mut self.data).table_rows);
            self.data = initial;
            self.insert_unchecked(&live_facts)?;
            Arc::make_mut(&mut self.data).table_rows = table_rows;
        }
        Ok(())
    }
}
