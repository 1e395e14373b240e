//! Terms. Each is one 64-bit cell; data that does not fit in the cell is interned in a [`Pool`].

mod cell;
mod comprehension;
mod format;
mod goal;
mod interner;
mod pool;
mod value;
mod variables;

pub use cell::{Functor, Individual, Tag, Term};
pub use comprehension::{Comprehension, ComputedTerm};
pub use goal::{Goal, PackedSpan, Role};
pub use interner::{Interner, TextInterner, get_hasher, widen_hash};
pub use pool::{FunctorKind, Pool, Terms};

/// The arguments of a term. Up to 8 are stored inline.
pub type Arguments = smallvec::SmallVec<[Term; 8]>;
