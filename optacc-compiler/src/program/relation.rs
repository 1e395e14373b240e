//! The ground facts of one predicate, indexed on demand.

use std::hash::{BuildHasher, Hasher};
use std::sync::OnceLock;

use hashbrown::HashTable;
use optacc_runtime::OrderedSet;
use serde::{Deserialize, Serialize};

use crate::term::{PackedSpan, Tag, Term, get_hasher, widen_hash};

/// Up to this many rows are searched without an index.
const LINEAR_SEARCH_LIMIT: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Relation {
    arity: usize,
    cells: Vec<Term>,
    spans: Vec<PackedSpan>,
    has_removed: bool,
    has_compounds: bool,
    #[serde(skip)]
    indexes: Indexes,
    /// The distinct terms of each column, computed on demand.
    #[serde(skip)]
    distinct_values: OnceLock<Box<[OnceLock<OrderedSet<Term>>]>>,
}

/// A linked list that readers on several threads can extend.
type Indexes = OnceLock<Box<RowIndex>>;

/// Groups the rows by their values in `columns`. Each group is a circular linked list.
#[derive(Clone, Debug)]
struct RowIndex {
    columns: u64,
    groups: HashTable<RowGroup>,
    next_row: Vec<u32>,
    next_index: Indexes,
}

#[derive(Clone, Copy, Debug)]
struct RowGroup {
    hash: u32,
    last_row: u32,
}

impl Relation {
    pub fn new(arity: usize) -> Self {
        Self { arity, ..Self::default() }
    }

    /// Includes removed rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// False if it has a removed row.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    #[inline]
    pub fn get_row(&self, row: usize) -> &[Term] {
        &self.cells[row * self.arity..][..self.arity]
    }

    #[inline]
    pub fn iter_rows(&self) -> impl Iterator<Item = &[Term]> {
        self.iter_entries().map(|(row, _)| row)
    }

    /// Each row that has not been removed, with its source span.
    #[inline]
    pub fn iter_entries(&self) -> impl Iterator<Item = (&[Term], PackedSpan)> {
        (0..self.len())
            .map(|row| (self.get_row(row), self.spans[row]))
            .filter(|entry| entry.1 != PackedSpan::REMOVED)
    }

    /// Only for a row that was added at run time. The row keeps its position, so that the indexes stay valid.
    pub fn set_removed(&mut self, row: usize, is_removed: bool) {
        self.has_removed = true;
        self.spans[row] = if is_removed { PackedSpan::REMOVED } else { PackedSpan::NONE };
    }

    #[inline]
    pub fn get_span(&self, row: usize) -> PackedSpan {
        self.spans[row]
    }

    #[inline]
    pub fn has_compounds(&self) -> bool {
        self.has_compounds
    }

    /// The distinct terms in `column`, in insertion order.
    pub fn iter_distinct_values(&self, column: usize) -> impl Iterator<Item = Term> {
        let columns = self.distinct_values.get_or_init(|| vec![OnceLock::new(); self.arity].into());
        let values = columns[column]
            .get_or_init(|| (0..self.len()).map(|row| self.get_row(row)[column]).collect());
        // Columns past the 64th have no index.
        let remaining_values = (self.has_removed && column >= 64).then(|| {
            let mut remaining_values = OrderedSet::default();
            self.iter_rows().for_each(|row| _ = remaining_values.insert(row[column]));
            remaining_values
        });
        let is_present = move |value: &Term| match &remaining_values {
            Some(remaining_values) => remaining_values.contains(value),
            None => !self.has_removed || self.iter_rows_with(column, *value).next().is_some(),
        };
        values.iter().copied().filter(is_present)
    }

    /// Empties the relation and keeps its memory.
    #[inline]
    pub fn reset(&mut self, arity: usize) {
        self.arity = arity;
        self.cells.clear();
        self.spans.clear();
        self.indexes.take();
        self.distinct_values.take();
        self.has_removed = false;
        self.has_compounds = false;
    }

    /// Reserves capacity for `row_count` more rows.
    pub fn reserve(&mut self, row_count: usize) {
        self.cells.reserve(row_count * self.arity);
        self.spans.reserve(row_count);
        if row_count <= LINEAR_SEARCH_LIMIT {
            return;
        }
        // Insertion looks up a row by all its columns, to detect duplicates.
        let all_columns = get_bound_columns(&vec![Term::NIL; self.arity]);
        if all_columns != 0 {
            self.get_index(all_columns);
        }
        let mut next = self.indexes.get_mut();
        while let Some(index) = next {
            if index.columns == all_columns {
                index.groups.reserve(row_count, |group| widen_hash(group.hash));
            }
            index.next_row.reserve(row_count);
            next = index.next_index.get_mut();
        }
    }

    /// Returns whether the row is new.
    #[inline]
    pub fn insert(&mut self, row: &[Term], span: PackedSpan) -> bool {
        if !self.is_empty() && self.find_row(row, None).is_some() {
            return false;
        }
        self.cells.extend_from_slice(row);
        self.spans.push(span);
        self.has_compounds |= row.iter().any(|cell| cell.has_tag(Tag::Compound));
        for (values, &cell) in self.distinct_values.get_mut().into_iter().flatten().zip(row) {
            values.get_mut().into_iter().for_each(|values| _ = values.insert(cell));
        }
        let mut next = self.indexes.get_mut();
        while let Some(index) = next {
            index.push(row);
            next = index.next_index.get_mut();
        }
        true
    }

    /// The first row that matches `pattern`, in which a variable matches anything. If `previous_match` is set, the
    /// search starts after that row.
    #[inline(always)]
    pub fn find_row(&self, pattern: &[Term], previous_match: Option<usize>) -> Option<usize> {
        let columns =
            if self.len() <= LINEAR_SEARCH_LIMIT { 0 } else { get_bound_columns(pattern) };
        if columns == 0 {
            return (previous_match.map_or(0, |row| row + 1)..self.len())
                .find(|&row| self.row_matches(row, pattern));
        }
        self.find_indexed(columns, pattern, previous_match)
    }

    /// The rows that have `key` in `column`, which must be less than 64.
    #[inline(always)]
    pub fn iter_rows_with(&self, column: usize, key: Term) -> impl Iterator<Item = &[Term]> {
        let index = (self.len() > LINEAR_SEARCH_LIMIT).then(|| self.get_index(1 << column));
        let mut next = index
            .map_or((!self.is_empty()).then_some(0), |index| index.find_first_row(hash_key([key])));
        let rows = std::iter::from_fn(move || {
            let row = next?;
            next = index.map_or((row + 1 < self.len()).then_some(row + 1), |index| {
                index.find_next_row(row)
            });
            Some(row)
        });
        rows.filter(move |&row| {
            self.cells[row * self.arity + column] == key && self.is_present(row)
        })
        .map(|row| self.get_row(row))
    }

    #[inline(always)]
    fn is_present(&self, row: usize) -> bool {
        !self.has_removed || self.spans[row] != PackedSpan::REMOVED
    }

    #[inline(always)]
    fn row_matches(&self, row: usize, pattern: &[Term]) -> bool {
        let cells = &self.cells[row * pattern.len()..][..pattern.len()];
        cells
            .iter()
            .zip(pattern)
            .all(|(cell, expected)| cell == expected || expected.has_tag(Tag::Variable))
            && self.is_present(row)
    }

    fn find_indexed(
        &self,
        columns: u64,
        pattern: &[Term],
        previous_match: Option<usize>,
    ) -> Option<usize> {
        let index = self.get_index(columns);
        let mut row = previous_match.map_or_else(
            || index.find_first_row(index.hash_row(pattern)),
            |row| index.find_next_row(row),
        )?;
        while !self.row_matches(row, pattern) {
            row = index.find_next_row(row)?;
        }
        Some(row)
    }

    #[inline(always)]
    fn get_index(&self, columns: u64) -> &RowIndex {
        let mut indexes = &self.indexes;
        loop {
            let index = indexes.get_or_init(|| self.build_index(columns));
            if index.columns == columns {
                return index;
            }
            indexes = &index.next_index;
        }
    }

    #[cold]
    fn build_index(&self, columns: u64) -> Box<RowIndex> {
        let (groups, next_row) =
            (HashTable::with_capacity(self.len()), Vec::with_capacity(self.len()));
        let mut index =
            Box::new(RowIndex { columns, groups, next_row, next_index: OnceLock::new() });
        (0..self.len()).for_each(|row| index.push(self.get_row(row)));
        index
    }
}

#[inline(always)]
fn hash_key(key: impl IntoIterator<Item = Term>) -> u32 {
    let mut hasher = get_hasher().build_hasher();
    key.into_iter().for_each(|cell| hasher.write_u64(cell.0));
    hasher.finish() as u32
}

/// Columns past the 64th are matched, but not indexed.
#[inline]
fn get_bound_columns(pattern: &[Term]) -> u64 {
    let columns = pattern.iter().zip(0..64).filter(|(cell, _)| !cell.has_tag(Tag::Variable));
    columns.fold(0, |columns, (_, column)| columns | 1 << column)
}

impl RowIndex {
    #[inline]
    fn hash_row(&self, row: &[Term]) -> u32 {
        let columns = std::iter::successors(Some(self.columns), |&remaining| {
            Some(remaining & (remaining - 1)).filter(|&remaining| remaining != 0)
        });
        hash_key(columns.map(|remaining| row[remaining.trailing_zeros() as usize]))
    }

    #[inline(always)]
    fn find_first_row(&self, hash: u32) -> Option<usize> {
        let group = self.groups.find(widen_hash(hash), |group| group.hash == hash)?;
        Some(self.next_row[group.last_row as usize] as usize)
    }

    #[inline(always)]
    fn find_next_row(&self, row: usize) -> Option<usize> {
        Some(self.next_row[row] as usize).filter(|&next| next > row)
    }

    /// Rows whose hashes collide share a group; [`Relation::find_row`] checks each row that it visits.
    #[inline]
    fn push(&mut self, row: &[Term]) {
        let (hash, last_row) = (self.hash_row(row), self.next_row.len() as u32);
        self.next_row.push(last_row);
        let group = self.groups.entry(
            widen_hash(hash),
            |group| group.hash == hash,
            |group| widen_hash(group.hash),
        );
        let previous_last = std::mem::replace(
            &mut group.or_insert(RowGroup { hash, last_row }).into_mut().last_row,
            last_row,
        );
        self.next_row.swap(previous_last as usize, last_row as usize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinct_values_omit_removed_rows_in_every_column() {
        let mut relation = Relation::new(66);
        for value in [1, 2] {
            relation.insert(&[Term::from_usize(value); 66], PackedSpan::NONE);
        }
        relation.set_removed(0, true);
        for column in [0, 63, 64, 65] {
            assert_eq!(
                Vec::from_iter(relation.iter_distinct_values(column)),
                [Term::from_usize(2)]
            );
        }
    }
}
