//! Lookups in rule indexes and tables.

use std::sync::OnceLock;

use super::datum::{Datum, DatumRef};
use crate::text::TextIndex;

pub const MAX_BUCKETS: usize = 256;
/// Up to this many bucket boundaries are searched linearly.
const LINEAR_SEARCH_LIMIT: usize = 8;

/// How a value is mapped to an integer key. Only `Integer` is lossless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum KeyFunction {
    Integer,
    Hundredths,
    Length,
    /// The length and the first byte.
    LengthAndFirstByte,
    Hash,
}

/// How keys are grouped into buckets.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Buckets {
    /// One bucket per key in this inclusive range. Keys outside it are clamped.
    Dense(i64, i64),
    /// Each boundary starts a bucket, and one more bucket precedes the first.
    Sparse(Vec<i64>),
}

impl KeyFunction {
    /// The key of `datum`, or `None` if it is missing. This is faster than converting it to a [`DatumRef`] first.
    #[inline(always)]
    pub fn compute_datum_key(self, datum: &Datum) -> Option<i64> {
        match datum {
            Datum::Integer(integer) => Some(*integer),
            Datum::Text(text) => Some(self.compute_key(DatumRef::Text(text))),
            Datum::Borrowed(text) => Some(self.compute_key(DatumRef::Text(text))),
            other => other.to_ref().map(|value| self.compute_key(value)),
        }
    }

    /// The key of `value`, which must be of the kind that this function expects.
    #[inline(always)]
    pub fn compute_key(self, value: DatumRef) -> i64 {
        match (self, value) {
            (_, DatumRef::Integer(integer)) => integer,
            (_, DatumRef::Decimal(decimal)) => decimal.to_hundredths(),
            (Self::Length, DatumRef::Text(text)) => text.len() as i64,
            (Self::LengthAndFirstByte, DatumRef::Text(text)) => {
                ((usize::from(text.bytes().next().unwrap_or(0)) + 5 * text.len()) % 64) as i64
            }
            // FNV-1a, because the hash must be the same in the macro and in the generated program.
            (_, DatumRef::Text(text)) => {
                let hash = text.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
                    (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
                });
                (hash.wrapping_mul(0x9e37_79b9) >> 25).into()
            }
            (_, DatumRef::Group(_)) => 0,
        }
    }
}

/// The bucket of `key`, for [`Buckets::Dense`].
#[inline(always)]
pub fn find_dense_bucket(key: i64, first: i64, last: i64) -> usize {
    key.max(first).min(last).wrapping_sub(first) as usize
}

/// The bucket of `key`, for [`Buckets::Sparse`].
#[inline(always)]
pub fn find_sparse_bucket(key: i64, boundaries: &[i64]) -> usize {
    if boundaries.len() <= LINEAR_SEARCH_LIMIT {
        boundaries.iter().map(|&boundary| usize::from(boundary <= key)).sum()
    } else {
        boundaries.partition_point(|&boundary| boundary <= key)
    }
}

impl Buckets {
    #[inline(always)]
    pub fn find_bucket(&self, key: i64) -> usize {
        match self {
            Self::Dense(first, last) => find_dense_bucket(key, *first, *last),
            Self::Sparse(boundaries) => find_sparse_bucket(key, boundaries),
        }
    }

    /// Buckets that start at each of the sorted `boundaries`, subsampled if there are more than `MAX_BUCKETS`.
    pub fn new(boundaries: &[i64]) -> Self {
        match *boundaries {
            [first, .., last] if last.abs_diff(first) < MAX_BUCKETS as u64 && first > i64::MIN => {
                Self::Dense(first - 1, last)
            }
            _ => Self::Sparse(
                boundaries.iter().copied().step_by(1 + boundaries.len() / MAX_BUCKETS).collect(),
            ),
        }
    }
}

/// The serialized index of a text field, in a program's static data. It is deserialized at first use.
pub struct PackedTextIndex {
    bytes: &'static [u8],
    index: OnceLock<Option<TextIndex>>,
}

impl PackedTextIndex {
    /// `bytes` must be a [`TextIndex`] that postcard serialized.
    pub const fn new(bytes: &'static [u8]) -> Self {
        Self { bytes, index: OnceLock::new() }
    }

    /// Clears the bits in `rules` of the rules that `text` cannot satisfy.
    pub fn filter_rules(&self, text: &str, rules: &mut [u64]) {
        if let Some(index) = self.index.get_or_init(|| postcard::from_bytes(self.bytes).ok()) {
            index.filter_rules(text, rules);
        }
    }
}

/// Returns the `rows` whose entries in the sorted `keys` equal `key`.
#[inline]
pub fn find_rows<'t, K: Ord, R>(keys: &[K], rows: &'t [R], key: K) -> &'t [R] {
    let first = keys.partition_point(|other| *other < key);
    &rows[first..first + keys[first..].iter().take_while(|other| **other == key).count()]
}

/// The row with the last of the sorted `keys` that is not above `key`, if `is_match` accepts that one.
#[inline]
pub fn find_floor_row<'t, K: Ord, R>(
    keys: &[K],
    rows: &'t [R],
    key: K,
    is_match: impl FnOnce(&K) -> bool,
) -> &'t [R] {
    let end = keys.partition_point(|other| *other <= key);
    if keys[..end].last().is_some_and(is_match) { &rows[end - 1..end] } else { &[] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_buckets_clamp_keys() {
        let buckets = Buckets::new(&[10, 12]);
        assert_eq!(
            [i64::MIN, 9, 10, 11, 12, i64::MAX].map(|key| buckets.find_bucket(key)),
            [0, 0, 1, 2, 3, 3]
        );
    }

    #[test]
    fn sparse_buckets_start_at_their_boundaries() {
        for count in [LINEAR_SEARCH_LIMIT, LINEAR_SEARCH_LIMIT + 1] {
            let buckets =
                Buckets::new(&Vec::from_iter((0..count as i64).map(|index| 1000 * index)));
            assert_eq!(
                [-1, 0, 999, 1000, i64::MAX].map(|key| buckets.find_bucket(key)),
                [0, 1, 1, 2, count]
            );
        }
    }

    #[test]
    fn find_rows_returns_every_row_with_the_key() {
        let (keys, rows) = ([1, 3, 3, 5], ['a', 'b', 'c', 'd']);
        assert_eq!(find_rows(&keys, &rows, 3), ['b', 'c']);
        assert!(find_rows(&keys, &rows, 4).is_empty());
        assert!(find_rows(&keys, &rows, 6).is_empty());
    }
}
