//! A store with any number of values, in native code.

use std::hash::Hash;
use std::ops::Deref;

use super::List;
use crate::Set;

/// Up to this many values are searched without hashing.
const LINEAR_SEARCH_LIMIT: usize = 32;

/// Distinct values, in insertion order until they are sorted.
#[derive(Clone)]
pub struct ValueSet<T> {
    items: List<T>,
    /// All the items, if there are over `LINEAR_SEARCH_LIMIT`.
    index: Option<Box<Set<T>>>,
}

impl<T: Copy + Ord + Hash> ValueSet<T> {
    /// Whether it has `value`.
    #[inline]
    pub fn contains(&self, value: &T) -> bool {
        self.index.as_ref().map_or_else(
            || self.items.iter().any(|item| item == value),
            |index| index.contains(value),
        )
    }

    /// Adds `value`, unless it is already present.
    #[inline]
    pub fn insert(&mut self, value: T) {
        if !self.contains(&value) {
            self.items.push(value);
            if self.items.len() > LINEAR_SEARCH_LIMIT {
                self.index_items();
            }
        }
    }

    #[cold]
    fn index_items(&mut self) {
        let index = self.index.get_or_insert_default();
        index.extend(self.items[index.len()..].iter().copied());
    }

    /// Puts the values in ascending order.
    #[inline]
    pub fn sort(&mut self) {
        self.items.sort();
    }

    /// Maps each value with `convert`. Returns `None` if that fails for any.
    #[inline]
    pub fn try_map<U>(&self, convert: impl FnMut(T) -> Option<U>) -> Option<List<U>> {
        List::try_from_iter(self.items.iter().copied().map(convert))
    }
}

impl<T> Default for ValueSet<T> {
    #[inline]
    fn default() -> Self {
        Self { items: List::default(), index: None }
    }
}

impl<T> Deref for ValueSet<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_distinct_past_the_linear_search_limit() {
        let mut set = ValueSet::default();
        (0..300).for_each(|value| set.insert(value * 7 % 100));
        set.sort();
        (90..110).for_each(|value| set.insert(value));
        assert_eq!(set[..], Vec::from_iter(0..110));
        assert!(set.contains(&109) && !set.contains(&110));
    }
}
