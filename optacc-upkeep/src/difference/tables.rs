//! Compares the tables of two versions, row by row.

use std::fmt::{self, Display, Formatter};

use optacc_core::view::TheoryView;
use optacc_core::{Theory, Value};
use optacc_runtime::{Map, OrderedMap, OrderedSet, Set};
use serde::Serialize;

/// A row of a table that differs between two versions. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RowChange {
    /// The name of the table, or of a predicate that has ground facts.
    pub table: String,
    /// Its cells in the old version. `None` if it was added.
    pub old: Option<Vec<Value>>,
    /// Its cells in the new version. `None` if it was removed.
    pub new: Option<Vec<Value>>,
}

/// The rows of one table that only the old version has, and those that only the new one has.
type RowVersions<'r> = [Vec<&'r [Value]>; 2];

pub fn list_row_changes(theories: [&Theory; 2]) -> Vec<RowChange> {
    let [old_rows, new_rows] =
        theories.map(|theory| OrderedSet::from_iter(TheoryView(theory).iter_ground_facts()));
    let mut tables = OrderedMap::<&str, RowVersions>::default();
    for (version, rows) in
        [old_rows.difference(&new_rows), new_rows.difference(&old_rows)].into_iter().enumerate()
    {
        rows.for_each(|(name, cells)| tables.entry(name).or_default()[version].push(cells));
    }
    let mut changes = Vec::new();
    for (name, mut rows) in tables {
        // A removed row and an added one are one change if they have the same key. With no declared key, they must
        // differ in one cell.
        let keys: Vec<Vec<usize>> = match TheoryView(theories[1]).schema().find_table(name) {
            Some((_, table)) if table.has_key() => vec![table.iter_lookup_columns().collect()],
            _ => {
                let columns = 0..rows[0].first().map_or(0, |cells| cells.len());
                let list_others =
                    |omitted| Vec::from_iter(columns.clone().filter(|&column| column != omitted));
                columns.clone().rev().map(list_others).filter(|key| !key.is_empty()).collect()
            }
        };
        let mut add_change = |old: Option<&[Value]>, new: Option<&[Value]>| {
            changes.push(RowChange {
                table: name.to_owned(),
                old: old.map(Vec::from),
                new: new.map(Vec::from),
            })
        };
        for key in keys {
            take_matching_rows(&mut rows, &key)
                .into_iter()
                .for_each(|(old, new)| add_change(Some(old), Some(new)));
        }
        rows[0].iter().for_each(|&old| add_change(Some(old), None));
        rows[1].iter().for_each(|&new| add_change(None, Some(new)));
    }
    changes
}

/// Removes and returns the pairs of an old row and a new one that agree in the columns `key`.
fn take_matching_rows<'r>(
    [old_rows, new_rows]: &mut RowVersions<'r>,
    key: &[usize],
) -> Vec<(&'r [Value], &'r [Value])> {
    let get_key = |cells: &'r [Value]| Vec::from_iter(key.iter().map(|&column| cells.get(column)));
    let mut by_key = Map::from_iter(new_rows.iter().map(|&cells| (get_key(cells), cells)));
    let mut pairs = Vec::new();
    old_rows
        .retain(|&old| by_key.remove(&get_key(old)).map(|new| pairs.push((old, new))).is_none());
    let matched = Set::from_iter(pairs.iter().map(|pair| pair.1));
    new_rows.retain(|new| !matched.contains(new));
    pairs
}

impl Display for RowChange {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let format_row = |cells: &Vec<Value>| {
            format!(
                "{}({})",
                self.table,
                Vec::from_iter(cells.iter().map(Value::to_string)).join(", ")
            )
        };
        match (self.old.as_ref().map(format_row), self.new.as_ref().map(format_row)) {
            (Some(old), Some(new)) => write!(f, "{old} becomes {new}"),
            (Some(old), None) => write!(f, "{old} is removed"),
            (None, new) => write!(f, "{} is added", new.unwrap_or_default()),
        }
    }
}
