//! The structure of a theory's defaults: their conditions and conclusions.

mod conclusion;
mod rule_text;

pub(crate) use conclusion::Conclusion;
pub use rule_text::Rule;
pub(crate) use rule_text::{CandidateCondition, find_preferred};
