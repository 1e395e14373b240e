//! The layout of a term's cell.

use serde::{Deserialize, Serialize};

/// A term. Two ground terms outside the machine's heap are equal if and only if their cells are equal.
///
/// The low three bits are the tag. A compound stores its [`Functor`] in the rest of the low
/// half, so that one comparison tests both, and the index of its arguments in the high half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Term(pub u64);

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// An integer of up to 61 bits.
    Integer,
    /// A variable on the heap. It points to itself until it is bound.
    Reference,
    /// A compound whose arguments are on the heap.
    Structure,
    /// Interned text.
    Text,
    /// An interned decimal, date or timestamp, or an integer too large for the cell.
    Number,
    /// An interned compound.
    Compound,
    /// A numbered variable of a clause, or of a term copied off the heap.
    Variable,
    /// The empty list, `IDK`, the wildcard, the no-value marker or an [`Individual`].
    Special,
}

/// A name with an arity: a predicate or a function symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Functor(pub u32);

/// An individual that the reasoner generates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Individual {
    /// An individual that the theory does not name, but for which a hypothesis may be assumed.
    New(usize),
    /// The arbitrary individual ("any x") in the proof of a `No`.
    Any(usize),
}

impl Functor {
    pub const MAX_ARITY: usize = optacc_runtime::MAX_ARITY;
    pub const MAX_COUNT: usize = 1 << 19;

    #[inline]
    pub const fn new(index: usize, arity: usize) -> Self {
        Self((index << 10 | arity) as u32)
    }

    #[inline]
    pub(crate) fn try_new(index: usize, arity: usize) -> Option<Self> {
        (arity <= Self::MAX_ARITY && index < Self::MAX_COUNT).then(|| Self::new(index, arity))
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        (self.0 >> 10) as usize
    }

    /// The number of its arguments.
    #[inline(always)]
    pub const fn arity(self) -> usize {
        self.0 as usize & Self::MAX_ARITY
    }

    /// This functor's bit in a 64-bit filter.
    #[inline(always)]
    pub const fn filter_bit(self) -> u64 {
        1 << (self.index() % 64)
    }
}

impl Term {
    pub const NIL: Term = Term::from_tag(Tag::Special, 0);
    /// The bare word `IDK`. No text is equal to it, so input data cannot cause an abstention.
    pub const ABSTENTION: Term = Term::from_tag(Tag::Special, 1);
    /// Matches any value in the atom of an absence test, as `_` does in `!Edge(x, _)`.
    pub const WILDCARD: Term = Term::from_tag(Tag::Special, 2);
    /// An empty cell, or the result of a partial function that has no value. The test that follows it then fails.
    pub const NO_VALUE: Term = Term::from_tag(Tag::Special, 3);
    const FIRST_INDIVIDUAL: usize = 4;

    #[inline(always)]
    pub const fn from_tag(tag: Tag, index: usize) -> Self {
        Self((index as u64) << 3 | tag as u64)
    }

    #[inline(always)]
    pub const fn with_functor(tag: Tag, functor: Functor, arguments_index: usize) -> Self {
        Self((arguments_index as u64) << 32 | (functor.0 as u64) << 3 | tag as u64)
    }

    /// A count or an index, as an integer.
    #[inline(always)]
    pub const fn from_usize(count: usize) -> Self {
        Self::from_tag(Tag::Integer, count)
    }

    #[inline]
    pub const fn from_variable_index(index: usize) -> Self {
        Self::from_tag(Tag::Variable, index)
    }

    #[inline]
    pub const fn from_individual(individual: Individual) -> Self {
        match individual {
            Individual::New(index) => {
                Self::from_tag(Tag::Special, Self::FIRST_INDIVIDUAL + 2 * index)
            }
            Individual::Any(index) => {
                Self::from_tag(Tag::Special, Self::FIRST_INDIVIDUAL + 2 * index + 1)
            }
        }
    }

    #[inline(always)]
    pub fn from_small_integer(value: i64) -> Option<Self> {
        value.checked_mul(8).map(|cell| Self(cell as u64))
    }

    #[inline(always)]
    pub const fn has_tag(self, tag: Tag) -> bool {
        self.0 & 7 == tag as u64
    }

    #[inline(always)]
    pub const fn tag(self) -> Tag {
        match self.0 & 7 {
            0 => Tag::Integer,
            1 => Tag::Reference,
            2 => Tag::Structure,
            3 => Tag::Text,
            4 => Tag::Number,
            5 => Tag::Compound,
            6 => Tag::Variable,
            _ => Tag::Special,
        }
    }

    /// The address of a reference, or the index of a variable or of an interned constant.
    #[inline(always)]
    pub const fn index(self) -> usize {
        (self.0 >> 3) as usize
    }

    #[inline(always)]
    pub const fn to_integer(self) -> i64 {
        self.0 as i64 >> 3
    }

    /// Adds `addend`. `None` unless this term and the sum are both small integers.
    #[inline]
    pub fn checked_add(self, addend: i64) -> Option<Self> {
        self.to_integer()
            .checked_add(addend)
            .filter(|_| self.has_tag(Tag::Integer))
            .and_then(Self::from_small_integer)
    }

    /// The functor of a structure or a compound.
    #[inline(always)]
    pub const fn functor(self) -> Functor {
        Functor(self.0 as u32 >> 3)
    }

    /// The index of the arguments of a structure (on the heap) or of a compound (in the pool).
    #[inline(always)]
    pub const fn arguments_index(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline]
    pub(crate) fn has_functor(self, functor: Functor) -> bool {
        self.has_tag(Tag::Compound) && self.functor() == functor
    }

    #[inline]
    pub fn as_individual(self) -> Option<Individual> {
        let index = self
            .index()
            .checked_sub(Self::FIRST_INDIVIDUAL)
            .filter(|_| self.has_tag(Tag::Special))?;
        Some(if index % 2 == 0 { Individual::New(index / 2) } else { Individual::Any(index / 2) })
    }

    /// The key for clause selection: the whole cell of a constant, or only the functor of a compound.
    #[inline(always)]
    pub const fn selection_key(self) -> u64 {
        if self.has_tag(Tag::Structure) || self.has_tag(Tag::Compound) {
            Self::with_functor(Tag::Structure, self.functor(), 0).0
        } else {
            self.0
        }
    }
}
