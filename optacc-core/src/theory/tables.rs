//! Checks the facts that are added at run time, and keeps the index of each typed table in step with them.

use std::sync::Arc;

use optacc_compiler::clauses::aggregates::describe_repeated_row;
use optacc_compiler::program::RowError;
use optacc_compiler::term::{Arguments, Functor};
use optacc_runtime::{OrderedSet, Set, Value};

use super::{Fact, Theory};
use crate::{Error, ErrorKind, Result};

impl Theory {
    /// Rejects a fact that [`Theory::find_invalid_row`] finds.
    #[inline]
    pub(super) fn check_new_facts(&self, facts: &[Fact]) -> Result<()> {
        self.find_invalid_row(facts.iter().map(Fact::as_parts))
            .map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Like [`Theory::check_new_facts`], and also rejects a row of a typed table.
    #[inline]
    pub(super) fn check_query_facts(&self, facts: &[Fact]) -> Result<()> {
        match self.find_table_fact(facts) {
            Some(row) => Err(Error::new(
                ErrorKind::Data,
                format!(
                    "`{row}` is a row of a `table`, so it cannot be given with a query; insert it"
                ),
            )),
            None => self.check_new_facts(facts),
        }
    }

    #[inline]
    pub(super) fn find_table_fact<'f>(&self, facts: &'f [Fact]) -> Option<&'f Fact> {
        let schema = &self.program.schema;
        facts
            .iter()
            .take_while(|_| !schema.tables.is_empty())
            .find(|fact| schema.find_table(fact.signature().0).is_some())
    }

    /// Finds the first of `rows` that has a `null` outside a typed table, or that is repeated in a predicate that a
    /// rule counts or sums over. Returns its index and its error. Each row is a predicate name and its arguments.
    #[inline]
    pub(super) fn find_invalid_row<'v>(
        &self,
        rows: impl Iterator<Item = (&'v str, &'v [Value])> + Clone,
    ) -> Option<(usize, Error)> {
        let has_stray_null = |(name, values): (&str, &[Value])| {
            values.iter().any(Value::is_null) && self.program.schema.find_table(name).is_none()
        };
        if let Some(index) = rows.clone().position(has_stray_null) {
            let message = "a fact has a `null`; omit the fact, or declare its predicate with `table` and an optional column";
            return Some((index, Error::new(ErrorKind::Data, message)));
        }
        self.find_repeated_row(rows)
    }

    #[inline]
    fn find_repeated_row<'v>(
        &self,
        rows: impl Iterator<Item = (&'v str, &'v [Value])>,
    ) -> Option<(usize, Error)> {
        if self.program.aggregated.is_empty() {
            return None;
        }
        let (mut terms, mut atoms) = (self.data.pool.as_terms(), Set::default());
        let mut is_repeated = |name, values: &[Value]| {
            let predicate = self
                .data
                .pool
                .find_functor(name, values.len())
                .filter(|predicate| self.program.aggregated.contains(predicate))?;
            let row = values
                .iter()
                .map(|value| terms.intern_value(value))
                .collect::<Option<Arguments>>()?;
            let atom = terms.intern_compound(predicate, &row);
            let is_stored = self
                .data
                .facts
                .get_relation(predicate)
                .is_some_and(|relation| relation.find_row(&row, None).is_some());
            let is_concluded = self
                .program
                .get_predicate(predicate)
                .in_conclusions
                .iter()
                .any(|&(_, head)| head == atom);
            Some(!atoms.insert(atom) || is_stored || is_concluded)
        };
        let (index, (name, values)) = rows
            .enumerate()
            .find(|&(_, (name, values))| is_repeated(name, values) == Some(true))?;
        let (message, help) = describe_repeated_row(Fact::new(name, values.iter().cloned()));
        Some((index, Error::new(ErrorKind::Data, format!("{message}; {help}"))))
    }

    /// Checks each of `rows` that is of a typed table, and adds it to the index. The error has the index of the first
    /// invalid row, and those before it stay in the index.
    pub(super) fn index_rows(
        &mut self,
        rows: &mut dyn Iterator<Item = (&str, &[Value])>,
    ) -> Result<(), (usize, Error)> {
        for (index, (name, row)) in
            rows.enumerate().take_while(|_| !self.program.schema.tables.is_empty())
        {
            if let Some((table_index, table)) = self.program.schema.find_table(name) {
                let result =
                    Arc::make_mut(&mut self.data).table_rows[table_index].insert(table, row);
                result.map_err(|RowError { message, help }| {
                    (index, Error::new(ErrorKind::Data, format!("{message}; {help}")))
                })?;
            }
        }
        Ok(())
    }

    /// Replaces `removed` by `added` in the index, atomically. Facts of other predicates are ignored.
    pub(super) fn replace_table_rows(&mut self, removed: &[Fact], added: &[Fact]) -> Result<()> {
        for (name, row) in removed.iter().map(Fact::as_parts) {
            if let Some((table_index, table)) = self.program.schema.find_table(name) {
                Arc::make_mut(&mut self.data).table_rows[table_index].remove(table, row);
            }
        }
        match self.index_rows(&mut added.iter().map(Fact::as_parts)) {
            Err((added_count, error)) => {
                self.replace_table_rows(&added[..added_count], removed).and(Err(error))
            }
            Ok(()) => Ok(()),
        }
    }

    /// Those of the stored `rows` that are of a typed table, without repeats. Each is a predicate and a row index.
    pub(super) fn list_table_rows(&self, rows: &[(Functor, usize)]) -> Vec<Fact> {
        let (terms, mut facts) = (self.data.pool.as_terms(), OrderedSet::default());
        for &(predicate, index) in rows {
            let name = terms.get_name(predicate);
            if let Some(relation) =
                self.program.schema.find_table(name).and(self.data.facts.get_relation(predicate))
            {
                facts.insert(Fact::new(
                    name,
                    relation.get_row(index).iter().map(|&cell| terms.to_value(cell)),
                ));
            }
        }
        facts.into_iter().collect()
    }
}
