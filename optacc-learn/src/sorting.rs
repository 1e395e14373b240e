//! Sorted vectors, which compile to far less code than a `BTreeSet` or a `BTreeMap` of each element type.

use optacc_core::view::sort_by;

pub fn sort_and_dedup<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    sort_by(&mut items, T::cmp);
    items.dedup();
    items
}
