//! Insertions that may or may not have taken place, because they follow a test with an evaluation error.
//!
//! They make a store unknown. If other rules certainly insert the same values, the error no longer matters.

use std::mem::replace;

use crate::Map;
use smallvec::SmallVec;

use super::stores::Slot;
use super::{Exit, Runner};
use crate::procedure::datum::DatumRef;
use crate::procedure::ir::{Provenance, StoreId};

/// A store with more tentative values than this stays unknown.
const MAX_TENTATIVE_ITEMS: usize = 32;

struct TentativeStore<'a> {
    /// The values that it certainly has.
    known: Slot<'a>,
    items: SmallVec<[DatumRef<'a>; 1]>,
}

/// It allocates only after an evaluation error.
#[derive(Default)]
pub(super) struct TentativeStores<'a>(Option<Box<Map<StoreId, TentativeStore<'a>>>>);

impl TentativeStores<'_> {
    /// Discards the tentative values of `store`, which has been overwritten.
    #[inline]
    pub fn discard(&mut self, store: StoreId) {
        self.0.iter_mut().for_each(|stores| _ = stores.remove(&store));
    }
}

impl<'a, const IS_TRACED: bool> Runner<'a, IS_TRACED> {
    /// Inserts `item` into a `store` that is unknown, or after a test that is.
    #[cold]
    pub(super) fn insert_tentatively(
        &mut self,
        store: StoreId,
        item: DatumRef<'a>,
        provenance: &'a Provenance,
    ) -> Result<(), Exit> {
        let (mut tentative, error) = match (
            self.stores[store],
            self.recorder.tentative_stores.0.get_or_insert_default().remove(&store),
        ) {
            (Slot::Unknown(error), Some(tentative)) => (tentative, error),
            (Slot::Unknown(_), None) => return self.read_entries(store).map(drop),
            (known, _) => {
                (TentativeStore { known, items: SmallVec::new() }, self.recorder.pending.error)
            }
        };
        let has_other_value = !matches!(tentative.known, Slot::Empty)
            || tentative.items.iter().any(|&other| other != item);
        if has_other_value && !self.procedure.stores[store].is_multi_valued
            || tentative.items.len() > MAX_TENTATIVE_ITEMS
        {
            self.recorder.pending.error = error;
            return Err(Exit::Unknown);
        }
        self.stores[store] = tentative.known;
        tentative.items.retain(|other| *other != item);
        if self.find_entry(store, item)?.is_none() {
            if self.is_write_pending(store) {
                tentative.items.push(item)
            } else {
                self.add_entry(store, item, provenance)?
            }
        }
        if !tentative.items.is_empty() {
            tentative.known = replace(&mut self.stores[store], Slot::Unknown(error));
            self.recorder.tentative_stores.0.get_or_insert_default().insert(store, tentative);
        }
        Ok(())
    }

    /// The only value that a single-valued `store` may have, if it is unknown whether it has one.
    pub(super) fn find_tentative_item(&self, store: StoreId) -> Option<DatumRef<'a>> {
        let is_unknown = IS_TRACED && matches!(self.stores[store], Slot::Unknown(_));
        is_unknown.then(|| {
            self.recorder.tentative_stores.0.as_ref()?.get(&store)?.items.first().copied()
        })?
    }
}
