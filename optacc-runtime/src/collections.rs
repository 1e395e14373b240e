//! The collection types that every crate of optacc uses, and a sort that compiles quickly.

use std::cmp::Ordering;

/// A hash map with a fast hasher. No result may depend on its iteration order.
pub type Map<K, V> = foldhash::HashMap<K, V>;
/// A hash set with the same hasher.
pub type Set<T> = foldhash::HashSet<T>;
/// A set that keeps the order of insertion.
pub type OrderedSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;
/// A map that keeps the order of insertion.
pub type OrderedMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;

/// A stable sort for code that is not hot. All callers share one instantiation of the standard sort, which is slow to compile.
pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    if items.len() < 2 {
        return;
    }
    let swaps =
        find_sorting_swaps(items.len(), &|left, right| compare(&items[left], &items[right]));
    for (index, other) in swaps.into_iter().enumerate() {
        items.swap(index, other);
    }
}

/// Like [`sort_by`], with a key that is computed for each comparison.
pub fn sort_by_key<T, K: Ord>(items: &mut [T], get_key: impl Fn(&T) -> K) {
    sort_by(items, |left, right| get_key(left).cmp(&get_key(right)));
}

/// For each index in turn, the index to swap it with so that `count` items end up sorted. Empty if they already are.
fn find_sorting_swaps(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    if (1..count).all(|index| compare(index - 1, index).is_le()) {
        return Vec::new();
    }
    let mut sorted = Vec::from_iter(0..count);
    sorted.sort_by(|&left, &right| compare(left, right));
    // Where each original item is now, and which one is at each position.
    let (mut positions, mut occupants) = (Vec::from_iter(0..count), Vec::from_iter(0..count));
    for (index, item) in sorted.iter_mut().enumerate() {
        let (position, displaced) = (positions[*item], occupants[index]);
        (positions[displaced], occupants[position], *item) = (position, displaced, position);
    }
    sorted
}

#[cfg(test)]
mod tests {
    #[test]
    fn shared_sort_matches_standard_stable_sort() {
        for count in 0..60_usize {
            let mut items = Vec::from_iter((0..count).map(|index| (index * index * 31 % 7, index)));
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            super::sort_by_key(&mut items, |item| item.0);
            assert_eq!(items, expected);
        }
    }
}
