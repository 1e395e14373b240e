//! What `table` declares.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::field::Field;

/// A closed predicate with named, typed columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub name: SmolStr,
    pub columns: Vec<Field>,
    /// The indexes of the key's columns, other than those of its range.
    pub key_columns: Vec<usize>,
    pub key_range: Option<KeyRange>,
}

/// The range at the end of a key, as the indexes of two columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeyRange {
    pub low: usize,
    pub high: usize,
    pub includes_high: bool,
}

impl Table {
    pub fn find_column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// For each argument of a lookup, the index of its column. That of a range is its lower end.
    pub fn iter_lookup_columns(&self) -> impl Iterator<Item = usize> {
        self.key_columns.iter().copied().chain(self.key_range.map(|range| range.low))
    }

    pub fn has_key(&self) -> bool {
        self.iter_lookup_columns().next().is_some()
    }

    pub fn has_optional_columns(&self) -> bool {
        self.columns.iter().any(|column| column.is_optional)
    }
}
