//! The value of a decided list.

use std::fmt;
use std::ops::Deref;

use smallvec::SmallVec;

/// The items of a decided list, in the order of their choice or else ascending. It dereferences to a slice, and allocates
/// only above eight items.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct List<T>(SmallVec<[T; 8]>);

impl<T> List<T> {
    #[doc(hidden)]
    #[inline]
    pub fn push(&mut self, item: T) {
        self.0.push(item);
    }

    /// `None` if one of `items` is.
    #[inline(always)]
    pub(crate) fn try_from_iter(items: impl Iterator<Item = Option<T>>) -> Option<Self> {
        let mut list = Self::default();
        for item in items {
            list.push(item?);
        }
        Some(list)
    }

    #[inline]
    pub(super) fn sort(&mut self)
    where
        T: Ord,
    {
        self.0.sort_unstable();
    }
}

impl<T> Default for List<T> {
    #[inline]
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> IntoIterator for List<T> {
    type Item = T;
    type IntoIter = smallvec::IntoIter<[T; 8]>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'l, T> IntoIterator for &'l List<T> {
    type Item = &'l T;
    type IntoIter = std::slice::Iter<'l, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: PartialEq<U>, U, const N: usize> PartialEq<[U; N]> for List<T> {
    fn eq(&self, other: &[U; N]) -> bool {
        self[..] == other[..]
    }
}

impl<T: PartialEq<U>, U> PartialEq<Vec<U>> for List<T> {
    fn eq(&self, other: &Vec<U>) -> bool {
        self[..] == other[..]
    }
}

impl<T: fmt::Debug> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}

#[cfg(feature = "serde")]
impl<T: serde::Serialize> serde::Serialize for List<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}
