//! Interners: sets that assign each item an index, in insertion order.

use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

/// The process-wide hasher. It has one seed, so that a hash is valid in every layer of a pool.
#[inline]
pub fn get_hasher() -> &'static RandomState {
    static STATE: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    &STATE
}

/// Repeats a stored 32-bit hash in both halves, because the hash table uses both the high and the low bits.
#[inline]
pub fn widen_hash(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// The storage for the items of an [`InternTable`].
pub trait ItemStore {
    type Item: ?Sized + Eq + Hash;
    const EMPTY: Self;

    fn len(&self) -> usize;
    fn get(&self, index: usize) -> &Self::Item;
    fn push(&mut self, item: &Self::Item);
    fn clear(&mut self);
    fn memory_usage(&self) -> usize;
}

/// Slices, concatenated in one buffer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SliceStore<T> {
    items: Vec<T>,
    ends: Vec<usize>,
}

impl<T: Copy + Eq + Hash> ItemStore for SliceStore<T> {
    type Item = [T];
    const EMPTY: Self = Self { items: Vec::new(), ends: Vec::new() };

    #[inline]
    fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    fn get(&self, index: usize) -> &[T] {
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.items[start..self.ends[index]]
    }

    #[inline]
    fn push(&mut self, slice: &[T]) {
        self.items.extend_from_slice(slice);
        self.ends.push(self.items.len());
    }

    #[inline]
    fn clear(&mut self) {
        self.items.clear();
        self.ends.clear();
    }

    fn memory_usage(&self) -> usize {
        size_of_val(self.items.as_slice()) + size_of_val(self.ends.as_slice())
    }
}

/// Texts, in the representation that [`Value`](super::Value) uses, so that building an answer copies no bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextStore {
    pub texts: Vec<SmolStr>,
    total_length: usize,
}

impl ItemStore for TextStore {
    type Item = str;
    const EMPTY: Self = Self { texts: Vec::new(), total_length: 0 };

    #[inline]
    fn len(&self) -> usize {
        self.texts.len()
    }

    #[inline]
    fn get(&self, index: usize) -> &str {
        &self.texts[index]
    }

    #[inline]
    fn push(&mut self, text: &str) {
        self.total_length += text.len();
        self.texts.push(text.into());
    }

    #[inline]
    fn clear(&mut self) {
        self.texts.clear();
        self.total_length = 0;
    }

    fn memory_usage(&self) -> usize {
        size_of_val(self.texts.as_slice()) + self.total_length
    }
}

pub type Interner<T> = InternTable<SliceStore<T>>;
pub type TextInterner = InternTable<TextStore>;

#[derive(Clone, Debug)]
pub struct InternTable<S> {
    pub store: S,
    /// Each item's index and 32-bit hash, so that the table can grow without reading the items.
    table: HashTable<(u32, u32)>,
}

impl<S: ItemStore> Default for InternTable<S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S: ItemStore> InternTable<S> {
    pub const fn new() -> Self {
        Self { store: S::EMPTY, table: HashTable::new() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.store.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &S::Item {
        self.store.get(index)
    }

    pub fn iter(&self) -> impl Iterator<Item = &S::Item> {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline]
    pub fn clear(&mut self) {
        if self.len() > 0 {
            // Clearing takes time proportional to the capacity, so one large query must not slow down later ones.
            if self.table.capacity() > 64 + 16 * self.len() {
                self.table = HashTable::new();
            }
            self.store.clear();
            self.table.clear();
        }
    }

    pub fn memory_usage(&self) -> usize {
        self.store.memory_usage() + 9 * self.table.capacity()
    }

    /// Returns the index of `item`, and whether it is new.
    #[inline]
    pub fn intern(&mut self, item: &S::Item) -> (usize, bool) {
        self.intern_hashed(get_hasher().hash_one(item) as u32, item)
    }

    #[inline(always)]
    pub fn find(&self, item: &S::Item) -> Option<usize> {
        self.find_hashed(get_hasher().hash_one(item) as u32, item)
    }

    /// Interns `item` in this layer unless the layer `lower` has it. This layer's indices follow those of `lower`.
    #[inline]
    pub fn intern_layered(&mut self, lower: &Self, item: &S::Item) -> (usize, bool) {
        let hash = get_hasher().hash_one(item) as u32;
        if let Some(index) = lower.find_hashed(hash, item) {
            return (index, false);
        }
        let (index, is_new) = self.intern_hashed(hash, item);
        (lower.len() + index, is_new)
    }

    #[inline]
    pub fn get_layered<'a>(&'a self, lower: &'a Self, index: usize) -> &'a S::Item {
        index.checked_sub(lower.len()).map_or_else(|| lower.get(index), |index| self.get(index))
    }

    /// Appends the layer `upper`, and preserves every index.
    pub fn append_layer(&mut self, mut upper: Self) {
        let offset = self.len() as u32;
        upper.iter().for_each(|item| self.store.push(item));
        upper.table.iter_mut().for_each(|(index, _)| *index += offset);
        // The smaller table is moved into the larger.
        if self.table.len() < upper.table.len() {
            std::mem::swap(&mut self.table, &mut upper.table);
        }
        for entry in upper.table {
            self.table.insert_unique(widen_hash(entry.1), entry, |&(_, hash)| widen_hash(hash));
        }
    }

    #[inline]
    fn find_hashed(&self, hash: u32, item: &S::Item) -> Option<usize> {
        let is_match = |&(index, stored_hash): &(u32, u32)| {
            stored_hash == hash && self.get(index as usize) == item
        };
        self.table.find(widen_hash(hash), is_match).map(|&(index, _)| index as usize)
    }

    #[inline]
    fn intern_hashed(&mut self, hash: u32, item: &S::Item) -> (usize, bool) {
        if let Some(index) = self.find_hashed(hash, item) {
            return (index, false);
        }
        let index = self.len();
        self.store.push(item);
        self.table
            .insert_unique(widen_hash(hash), (index as u32, hash), |&(_, hash)| widen_hash(hash));
        (index, true)
    }
}

impl<S: Serialize> Serialize for InternTable<S> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        self.store.serialize(serializer)
    }
}

impl<'de, S: ItemStore + Deserialize<'de>> Deserialize<'de> for InternTable<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let store = S::deserialize(deserializer)?;
        let mut table = HashTable::with_capacity(store.len());
        for index in 0..store.len() {
            let hash = get_hasher().hash_one(store.get(index)) as u32;
            table.insert_unique(widen_hash(hash), (index as u32, hash), |&(_, hash)| {
                widen_hash(hash)
            });
        }
        Ok(Self { store, table })
    }
}
