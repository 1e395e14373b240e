//! Random theories, and an independent reference implementation of their semantics.

pub mod formula;
pub mod models;
pub mod proofs;
pub mod sets;
