//! The rows of a typed table, checked and indexed by their key.

use std::collections::BTreeMap;
use std::ops::Bound;

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, EvaluationError, Value, ValueRange};

use super::facts::Facts;
use crate::hir::{Schema, Table};
use crate::term::Terms;

/// The rows of a table that has a key. The key of an entry is the cells of the key's columns, followed by the lower
/// end of the range unless that is empty.
#[derive(Clone, Debug, Default)]
pub struct TableRows(BTreeMap<Vec<Value>, Vec<Value>>);

/// Why a row was rejected.
pub struct RowError {
    pub message: String,
    pub help: String,
}

impl TableRows {
    /// Indexes the rows of each table of `schema`. Also returns an error for each row that is left out.
    pub fn index_tables(
        schema: &Schema,
        facts: &Facts,
        terms: &Terms,
    ) -> (Vec<Self>, Vec<SpannedDiagnostic>) {
        let (mut tables, mut errors) = (vec![Self::default(); schema.tables.len()], Vec::new());
        for (predicate, relation) in facts.iter() {
            let Some((index, table)) = schema.find_table(terms.get_name(predicate)) else {
                continue;
            };
            for (row, span) in relation.iter_entries() {
                let row = Vec::from_iter(row.iter().map(|&cell| terms.to_value(cell)));
                if let Err(RowError { message, help }) = tables[index].insert(table, &row) {
                    errors.push(SpannedDiagnostic::error(
                        DiagnosticCode::InvalidRow,
                        span.to_span().unwrap_or_default(),
                        message,
                        help,
                    ));
                }
            }
        }
        (tables, errors)
    }

    /// Checks `row` against the declaration and the other rows, and adds it.
    pub fn insert(&mut self, table: &Table, row: &[Value]) -> Result<(), RowError> {
        check_cells(table, row)?;
        if !table.has_key() {
            return Ok(());
        }
        let key = make_key(table, row);
        let has_same_key = |(other_key, _): &(&Vec<Value>, _)| {
            other_key.starts_with(&key[..table.key_columns.len()])
        };
        let previous = self
            .0
            .range::<[Value], _>((Bound::Unbounded, Bound::Included(&key[..])))
            .next_back()
            .filter(has_same_key);
        let next = self
            .0
            .range::<[Value], _>((Bound::Excluded(&key[..]), Bound::Unbounded))
            .next()
            .filter(has_same_key);
        let reaches = |first: &[Value], second: &[Value]| match (
            get_range(table, first),
            get_range(table, second),
        ) {
            (Some(first), Some(ValueRange { low: Some(low), .. })) => first.contains(&low),
            _ => true,
        };
        let conflicting = previous
            .filter(|(_, other)| reaches(other, row))
            .or(next.filter(|(_, other)| reaches(row, other)));
        if let Some((_, other)) = conflicting {
            return Err(make_conflict_error(table, row, other));
        }
        self.0.insert(key, row.to_vec());
        Ok(())
    }

    /// Removes a `row` that has been inserted.
    pub fn remove(&mut self, table: &Table, row: &[Value]) {
        self.0.remove(&make_key(table, row));
    }

    /// The row for `keys`, which has a value for each of [`Table::iter_lookup_columns`].
    pub fn find_row(
        &self,
        table: &Table,
        keys: &[Value],
    ) -> Result<Option<&[Value]>, EvaluationError> {
        let (equal_keys, range_key) = keys.split_at(table.key_columns.len());
        if let Some((range, key)) = table.key_range.zip(range_key.first())
            && key.infer_type().map(|key_type| key_type.widest_type())
                != Some(table.columns[range.low].value_type.widest_type())
        {
            return Err(EvaluationError::TypeMismatch);
        }
        let previous =
            self.0.range::<[Value], _>((Bound::Unbounded, Bound::Included(keys))).next_back();
        let is_match = |(key, row): &(&Vec<Value>, &Vec<Value>)| {
            key.starts_with(equal_keys)
                && get_range(table, row).is_none_or(|range| range.contains(&range_key[0]))
        };
        Ok(previous.filter(is_match).map(|(_, row)| &row[..]))
    }
}

/// The error for two rows with the same key, or with ranges that overlap.
pub fn make_conflict_error(table: &Table, row: &[Value], other: &[Value]) -> RowError {
    let [row, other] = [row, other].map(|row| format_row(table, row));
    let (message, help) = match table.key_range {
        Some(range) => {
            let help = if range.includes_high {
                "correct one; `..=` includes the upper end, and `..` excludes it"
            } else {
                "correct one of them"
            };
            (format!("the ranges of `{row}` and `{other}` overlap"), help)
        }
        None => (
            format!("`{row}` has the same key as `{other}`"),
            "remove one, or add a column to the key",
        ),
    };
    RowError { message, help: help.to_owned() }
}

fn check_cells(table: &Table, row: &[Value]) -> Result<(), RowError> {
    let make_error = |problem: &str, help: &str| {
        Err(RowError {
            message: format!("in `{}`, {problem}", format_row(table, row)),
            help: help.to_owned(),
        })
    };
    if row.len() != table.columns.len() {
        return make_error(
            &format!("there are {} cells", row.len()),
            &format!("give one for each of the {} columns", table.columns.len()),
        );
    }
    for (column, cell) in table.columns.iter().zip(row) {
        if cell.is_null() && !column.is_optional {
            return make_error(
                &format!("`{}` is empty", column.name),
                "give it a value, or end its type with `?`",
            );
        } else if let Some(error) =
            column.find_value_error(cell, &column.value_type).filter(|_| !cell.is_null())
        {
            let (problem, help) = error.rsplit_once("; ").unwrap_or((&error, "correct it"));
            return make_error(&format!("column `{}`: {problem}", column.name), help);
        }
    }
    match get_range(table, row).filter(ValueRange::is_empty) {
        Some(range) => {
            make_error(&format!("the range `{range}` has no values"), "put the lower end first")
        }
        None => Ok(()),
    }
}

fn make_key(table: &Table, row: &[Value]) -> Vec<Value> {
    table
        .iter_lookup_columns()
        .map(|index| row[index].clone())
        .filter(|cell| !cell.is_null())
        .collect()
}

fn get_range(table: &Table, row: &[Value]) -> Option<ValueRange> {
    let range = table.key_range?;
    let [low, high] =
        [range.low, range.high].map(|index| Some(row[index].clone()).filter(|end| !end.is_null()));
    Some(ValueRange { low, high, includes_high: range.includes_high })
}

fn format_row(table: &Table, row: &[Value]) -> String {
    format!("{}({})", table.name, Vec::from_iter(row.iter().map(Value::to_string)).join(", "))
}
