//! Detects duplicate rows. A confidence interval assumes that rows are independent, which duplicates are not.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::Warning;

/// Above this many distinct rows, the sampling rate is halved.
const MAX_TRACKED_ROWS: usize = 1 << 14;
/// Duplicates are reported only if they reach both this count and `MIN_DUPLICATE_FRACTION` of the rows.
const MIN_DUPLICATE_COUNT: u64 = 20;
const MIN_DUPLICATE_FRACTION: f64 = 0.1;

/// Counts only the rows whose hash has at least `min_leading_zeros` leading zeros, so memory use is bounded.
#[derive(Default)]
pub struct DuplicateCounter {
    counts: HashMap<u64, u64>,
    min_leading_zeros: u32,
}

impl DuplicateCounter {
    #[inline]
    pub fn add_row(&mut self, row: impl Hash) {
        let hash = FixedState::default().hash_one(row);
        if hash.leading_zeros() >= self.min_leading_zeros {
            *self.counts.entry(hash).or_default() += 1;
            if self.counts.len() > MAX_TRACKED_ROWS {
                self.min_leading_zeros += 1;
                self.counts.retain(|hash, _| hash.leading_zeros() >= self.min_leading_zeros);
            }
        }
    }

    pub fn make_warning(&self, file: &str) -> Option<Warning> {
        let (row_count, distinct_count) =
            (self.counts.values().sum::<u64>(), self.counts.len() as u64);
        let duplicate_fraction = (row_count - distinct_count) as f64 / row_count as f64;
        (row_count - distinct_count >= MIN_DUPLICATE_COUNT
            && duplicate_fraction >= MIN_DUPLICATE_FRACTION)
            .then(|| Warning::DuplicateRows {
                file: file.to_owned(),
                percentage: (100.0 * duplicate_fraction) as u8,
            })
    }
}
