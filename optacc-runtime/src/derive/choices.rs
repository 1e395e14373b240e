//! Reads and writes a choice whose Rust type the derive cannot resolve, because it may be an alias.
//!
//! The derive writes each constant as `<T>::Gold`. That is a variant if `T` is an enum. If `T` is text, it is an
//! associated constant that the derive supplies. The type of the constant then selects an implementation here.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

/// A constant of a choice that an input holds as a `T`.
pub trait ReadChoice<T: ?Sized>: Sized {
    /// The constant that `value` stands for, or the text if it is outside the choice. `self` only selects the
    /// implementation.
    fn read(self, value: &T) -> Result<&Self, &str>;
}

impl<T> ReadChoice<T> for T {
    #[inline(always)]
    fn read(self, value: &T) -> Result<&T, &str> {
        Ok(value)
    }
}

/// A constant of a choice that a decision holds as a `T`.
pub trait IntoChoice<T> {
    /// The constant as a `T`.
    fn into_choice(self) -> T;
}

impl<T> IntoChoice<T> for T {
    #[inline(always)]
    fn into_choice(self) -> T {
        self
    }
}

/// Names the item type of a list that is written as an alias.
#[diagnostic::on_unimplemented(
    message = "the derive cannot name the item type of `{Self}`",
    note = "Give the type of the choice with `#[optacc(types(field = Type))]`."
)]
pub trait IsList {
    /// The type of each item.
    type Item;
}

macro_rules! impl_list_for_collections {
    ($($type:ty),*) => {$(
        impl<T> IsList for $type {
            type Item = T;
        }
    )*};
}

impl_list_for_collections!([T], Vec<T>, VecDeque<T>, BTreeSet<T>);

impl<T, S> IsList for HashSet<T, S> {
    type Item = T;
}

impl<T, const N: usize> IsList for [T; N] {
    type Item = T;
}

macro_rules! impl_list_for_pointers {
    ($($type:ty),*) => {$(
        impl<T: IsList + ?Sized> IsList for $type {
            type Item = T::Item;
        }
    )*};
}

impl_list_for_pointers!(&T, Box<T>, Rc<T>, Arc<T>);
