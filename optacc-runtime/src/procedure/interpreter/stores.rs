//! The values of stores, and the rules that inserted them.

use bumpalo::collections::Vec as ArenaVec;
use smallvec::SmallVec;

use super::{Exit, Runner};
use crate::procedure::datum::DatumRef;
use crate::procedure::ir::{ColumnId, Expr, Provenance, StoreId};

/// Up to this many values of a store are searched without hashing.
const LINEAR_SEARCH_LIMIT: usize = 32;

/// A value in a store.
#[derive(Clone, Copy)]
pub struct StoreEntry<'a> {
    pub item: DatumRef<'a>,
    /// The index of the firing that inserted the value. It is out of range if there is none.
    pub(super) firing: u32,
}

/// The contents of a store.
#[derive(Clone, Copy)]
pub(super) enum Slot<'a> {
    Empty,
    One(StoreEntry<'a>),
    /// The index of its list of entries.
    Many(u32),
    /// The index of the evaluation error that it depends on.
    Unknown(u32),
}

/// One application of a rule that inserted a value.
pub(super) struct Firing<'a> {
    pub provenance: &'a Provenance,
    /// The indexes of the firings that its conditions read.
    pub premises: &'a [u32],
}

impl<'a> StoreEntry<'a> {
    /// An entry that no rule inserted.
    #[inline(always)]
    pub fn new(item: DatumRef<'a>) -> Self {
        Self { item, firing: u32::MAX }
    }
}

impl<'a, const IS_TRACED: bool> Runner<'a, IS_TRACED> {
    #[inline(always)]
    pub(super) fn get_slot_entries<'s>(&'s self, slot: &'s Slot<'a>) -> &'s [StoreEntry<'a>] {
        match slot {
            Slot::One(entry) => std::slice::from_ref(entry),
            Slot::Many(list) => &self.lists[*list as usize],
            Slot::Empty | Slot::Unknown(_) => &[],
        }
    }

    #[inline(always)]
    pub fn get_entries(&self, store: StoreId) -> &[StoreEntry<'a>] {
        self.get_slot_entries(&self.stores[store])
    }

    pub(super) fn get_known_entries(&self, store: StoreId) -> Option<&[StoreEntry<'a>]> {
        (!matches!(self.stores[store], Slot::Unknown(_))).then(|| self.get_entries(store))
    }

    /// The entries that were saved in `column` for the record with this `ordinal`.
    #[inline]
    pub fn get_saved_entries(&self, column: ColumnId, ordinal: usize) -> &[StoreEntry<'a>] {
        self.columns[column].get(ordinal).map_or(&[], |slot| self.get_slot_entries(slot))
    }

    /// Like [`Runner::get_entries`], for an operation.
    #[inline(always)]
    pub(super) fn read_entries(&mut self, store: StoreId) -> Result<&[StoreEntry<'a>], Exit> {
        if IS_TRACED && let Slot::Unknown(error) = self.stores[store] {
            self.recorder.pending.error = error;
            return Err(Exit::Unknown);
        }
        Ok(self.get_entries(store))
    }

    #[inline(always)]
    pub(super) fn init_store(&mut self, store: StoreId, slot: Slot<'a>) {
        self.stores[store] = slot;
        if IS_TRACED {
            self.recorder.store_depths[store] = self.recorder.pending.depth;
            self.recorder.tentative_stores.discard(store);
        }
    }

    pub(super) fn copy_store(&mut self, target: StoreId, source: StoreId) {
        let mut slot = self.stores[source];
        if let Slot::Many(list) = &mut slot {
            self.lists.push(self.lists[*list as usize].clone());
            *list = self.lists.len() as u32 - 1;
            self.index_entries(*list);
        }
        self.init_store(target, slot);
    }

    #[inline(always)]
    pub(super) fn is_write_pending(&self, store: StoreId) -> bool {
        IS_TRACED && self.is_pending_since(self.recorder.store_depths[store])
    }

    /// Fails unless it is certain that a write to `store` takes place.
    #[inline(always)]
    fn check_write(&mut self, store: StoreId) -> Result<(), Exit> {
        if self.is_write_pending(store) {
            return Err(Exit::Unknown);
        }
        self.read_entries(store).map(drop)
    }

    #[inline(always)]
    pub(super) fn set_value(&mut self, store: StoreId, expr: &'a Expr) -> Result<(), Exit> {
        let entry = StoreEntry::new(self.evaluate_expr(expr)?);
        if IS_TRACED {
            self.check_write(store)?;
        }
        self.stores[store] = Slot::One(entry);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn insert_value(
        &mut self,
        store: StoreId,
        expr: &'a Expr,
        provenance: &'a Provenance,
    ) -> Result<(), Exit> {
        let item = self.evaluate_expr(expr)?;
        if IS_TRACED
            && (matches!(self.stores[store], Slot::Unknown(_)) || self.is_write_pending(store))
        {
            return self.insert_tentatively(store, item, provenance);
        }
        if !matches!(self.stores[store], Slot::Empty) && self.find_entry(store, item)?.is_some() {
            return Ok(());
        }
        self.add_entry(store, item, provenance)
    }

    #[inline(always)]
    pub(super) fn add_entry(
        &mut self,
        store: StoreId,
        item: DatumRef<'a>,
        provenance: &'a Provenance,
    ) -> Result<(), Exit> {
        let entry = StoreEntry { item, firing: self.firings.len() as u32 };
        if self.records_firings {
            self.add_firing(provenance, item)?;
        }
        match self.stores[store] {
            Slot::One(first) => {
                let mut entries = ArenaVec::with_capacity_in(4, self.arena.memory());
                entries.extend_from_slice_copy(&[first, entry]);
                self.stores[store] = Slot::Many(self.lists.len() as u32);
                self.lists.push(entries);
            }
            Slot::Many(list) => {
                let entries = &mut self.lists[list as usize];
                if entries.len() >= LINEAR_SEARCH_LIMIT {
                    self.value_indexes.get_or_insert_default().insert((list, item), entries.len());
                }
                entries.push(entry);
            }
            Slot::Empty | Slot::Unknown(_) => self.stores[store] = Slot::One(entry),
        }
        Ok(())
    }

    #[inline(always)]
    fn add_firing(&mut self, provenance: &'a Provenance, item: DatumRef<'a>) -> Result<(), Exit> {
        let mut premises = ArenaVec::new_in(self.arena.memory());
        for (store, value) in &provenance.reads {
            let value = self.evaluate_expr(value)?;
            premises.extend(self.find_entry(*store, value)?.map(|entry| entry.firing));
        }
        if IS_TRACED {
            self.record_firing(provenance, item);
        }
        self.firings.push(Firing { provenance, premises: premises.into_bump_slice() });
        Ok(())
    }

    #[inline]
    pub(super) fn sort_store(&mut self, store: StoreId) {
        if let Slot::Many(list) = self.stores[store] {
            sort_entries(&mut self.lists[list as usize]);
            self.index_entries(list);
        }
    }

    fn index_entries(&mut self, list: u32) {
        for (index, entry) in self.lists[list as usize].iter().enumerate().skip(LINEAR_SEARCH_LIMIT)
        {
            self.value_indexes.get_or_insert_default().insert((list, entry.item), index);
        }
    }

    pub(super) fn find_entry(
        &mut self,
        store: StoreId,
        item: DatumRef<'a>,
    ) -> Result<Option<StoreEntry<'a>>, Exit> {
        let searched_count = self.read_entries(store)?.len().min(LINEAR_SEARCH_LIMIT);
        self.charge_steps(searched_count)?;
        let entries = self.get_entries(store);
        // An index from before the list was sorted may be stale.
        let find_hashed = || {
            let Slot::Many(list) = self.stores[store] else { return None };
            entries
                .get(*self.value_indexes.as_ref()?.get(&(list, item))?)
                .filter(|entry| entry.item == item)
        };
        Ok(entries[..searched_count]
            .iter()
            .find(|entry| entry.item == item)
            .or_else(find_hashed)
            .copied())
    }

    /// For each of `entries`, calls `callback` with the index of the hypothesis that inserted it and then, breadth first,
    /// with those that its conditions depend on. A hypothesis may be repeated.
    #[inline]
    pub fn for_each_hypothesis(&self, entries: &[StoreEntry], mut callback: impl FnMut(usize)) {
        let mut visited = SmallVec::<[u32; 8]>::new();
        for entry in entries {
            let (mut firing, mut next) = (Some(entry.firing), visited.len());
            while let Some(Firing { provenance, premises }) =
                firing.and_then(|firing| self.firings.get(firing as usize))
            {
                provenance
                    .hypothesis
                    .into_iter()
                    .for_each(|hypothesis| callback(hypothesis as usize));
                for &premise in *premises {
                    if !visited.contains(&premise) {
                        visited.push(premise);
                    }
                }
                firing = visited.get(next).copied();
                next += 1;
            }
        }
    }
}

fn sort_entries(entries: &mut [StoreEntry]) {
    entries.sort_unstable_by(|a, b| a.item.compare(b.item));
}
