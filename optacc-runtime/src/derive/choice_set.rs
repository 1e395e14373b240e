//! A store of the constants of one choice, in native code.

use super::List;

/// A set of indexes below [`ChoiceSet::CAPACITY`]. It iterates in ascending order.
#[derive(Clone, Copy, Default)]
pub struct ChoiceSet(u64);

impl ChoiceSet {
    /// The maximum number of constants in the choice.
    pub const CAPACITY: usize = u64::BITS as usize;

    /// Whether it has `index`.
    #[inline(always)]
    pub fn contains(self, index: &i64) -> bool {
        self.0 >> index & 1 == 1
    }

    /// Adds `index`.
    #[inline(always)]
    pub fn insert(&mut self, index: i64) {
        self.0 |= 1 << index;
    }

    /// The indexes that it has now.
    #[inline(always)]
    pub fn iter(mut self) -> impl ExactSizeIterator<Item = i64> {
        (0..self.0.count_ones()).map(move |_| {
            let index = self.0.trailing_zeros();
            self.0 &= self.0 - 1;
            index.into()
        })
    }

    /// Maps each index with `convert`. Returns `None` if that fails for any.
    #[inline(always)]
    pub fn try_map<U>(self, convert: impl FnMut(i64) -> Option<U>) -> Option<List<U>> {
        List::try_from_iter(self.iter().map(convert))
    }
}
