//! Ground facts, by predicate.

use serde::{Deserialize, Serialize};

use super::Relation;
use crate::term::{Functor, PackedSpan, Term};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// Indexed by functor: one more than the functor's index in `predicates`, or 0 if it is absent.
    slots: Vec<u32>,
    predicates: Vec<Functor>,
    /// One for each predicate, then any that [`Facts::clear`] has left for reuse.
    relations: Vec<Relation>,
    filter: u64,
}

impl Facts {
    #[inline]
    pub fn get_relation(&self, predicate: Functor) -> Option<&Relation> {
        let slot = *self.slots.get(predicate.index())?;
        self.relations.get((slot as usize).wrapping_sub(1))
    }

    /// The predicates that have had a fact, in insertion order.
    #[inline]
    pub fn predicates(&self) -> &[Functor] {
        &self.predicates
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Functor, &Relation)> {
        self.predicates.iter().copied().zip(&self.relations)
    }

    /// The [`Functor::filter_bit`] of every predicate that has a fact.
    #[inline]
    pub fn filter(&self) -> u64 {
        self.filter
    }

    /// Returns whether the fact is new.
    #[inline]
    pub fn insert(&mut self, predicate: Functor, row: &[Term], span: PackedSpan) -> bool {
        if self.slots.len() <= predicate.index() {
            self.slots.resize(predicate.index() + 1, 0);
        }
        let slot = &mut self.slots[predicate.index()];
        if *slot == 0 {
            match self.relations.get_mut(self.predicates.len()) {
                Some(unused_relation) => unused_relation.reset(predicate.arity()),
                None => self.relations.push(Relation::new(predicate.arity())),
            }
            self.predicates.push(predicate);
            self.filter |= predicate.filter_bit();
            *slot = self.predicates.len() as u32;
        }
        self.relations[*slot as usize - 1].insert(row, span)
    }

    /// Reserves capacity for `row_count` more facts of `predicate`, which must already have a fact.
    pub fn reserve(&mut self, predicate: Functor, row_count: usize) {
        self.relations[self.slots[predicate.index()] as usize - 1].reserve(row_count);
    }

    pub fn set_removed(&mut self, predicate: Functor, row: usize, is_removed: bool) {
        self.relations[self.slots[predicate.index()] as usize - 1].set_removed(row, is_removed);
    }

    /// Includes removed rows.
    pub fn row_count(&self) -> usize {
        self.iter().map(|(_, relation)| relation.len()).sum()
    }

    /// Removes and returns the relations for which `should_extract(predicate, row_count)` is true.
    pub(crate) fn extract_relations(
        &mut self,
        should_extract: impl Fn(Functor, usize) -> bool,
    ) -> Vec<(Functor, Relation)> {
        let Self { predicates, relations, slots, .. } = std::mem::take(self);
        self.slots = vec![0; slots.len()];
        let mut extracted = Vec::new();
        for (predicate, relation) in predicates.into_iter().zip(relations) {
            if should_extract(predicate, relation.len()) {
                extracted.push((predicate, relation));
                continue;
            }
            self.predicates.push(predicate);
            self.relations.push(relation);
            self.slots[predicate.index()] = self.predicates.len() as u32;
            self.filter |= predicate.filter_bit();
        }
        extracted
    }

    #[inline]
    pub fn clear(&mut self) {
        for predicate in self.predicates.drain(..) {
            self.slots[predicate.index()] = 0;
        }
        self.filter = 0;
    }

    pub fn memory_usage(&self) -> usize {
        self.iter().map(|(predicate, relation)| relation.len() * (8 * predicate.arity() + 48)).sum()
    }
}
