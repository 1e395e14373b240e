//! Matches the conditions of an implication against the claims of a stage instance.

use smallvec::SmallVec;

use super::{Implication, SlotId};
use crate::term::{Tag, Term};

impl Implication {
    /// Calls `visit` with every match of the conditions, as indices in `0..atom_count` of the atoms from `get_atom`.
    pub fn for_each_match<E>(
        &self,
        atom_count: usize,
        get_atom: &impl Fn(usize) -> Option<(SlotId, Term)>,
        mut visit: impl FnMut(&[usize]) -> Result<(), E>,
    ) -> Result<(), E> {
        let find_atom = |(slot, expected): (SlotId, Term), start: usize| {
            let is_match = |atom: (SlotId, Term)| {
                atom.0 == slot && (atom.1 == expected || expected.has_tag(Tag::Variable))
            };
            (start..atom_count).find(|&index| get_atom(index).is_some_and(is_match))
        };
        let first_matches = self.conditions.iter().map(|&condition| find_atom(condition, 0));
        let Some(first_matches) = first_matches.collect::<Option<SmallVec<[usize; 4]>>>() else {
            return Ok(());
        };
        let mut indices = first_matches.clone();
        loop {
            visit(&indices)?;
            let find_next_match = |condition_index: usize| {
                Some((
                    condition_index,
                    find_atom(self.conditions[condition_index], indices[condition_index] + 1)?,
                ))
            };
            let Some((condition_index, atom_index)) =
                (0..indices.len()).rev().find_map(find_next_match)
            else {
                return Ok(());
            };
            indices[condition_index] = atom_index;
            indices[condition_index + 1..].copy_from_slice(&first_matches[condition_index + 1..]);
        }
    }
}
