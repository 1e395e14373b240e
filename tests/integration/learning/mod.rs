//! The learner, and its guarantees.

mod fixtures;
mod guarantees;
mod ordering;
mod revision;
mod scoring;
mod stages;
mod storage;
