//! Helpers that several test modules share.

pub mod answers;
pub mod orders;
pub mod seeds;
