//! From the HIR to formulas over interned terms, in which fields, lists and built-ins are atoms.

pub mod answer;
pub(crate) mod assertion;
pub(crate) mod closed;
pub mod copies;
mod default_atoms;
pub(crate) mod expr;
mod fields;
pub(crate) mod formula;
mod lowered;
pub(crate) mod one_way;
pub(crate) mod priorities;
pub mod query;
pub mod rule_parts;
pub(crate) mod source_rule;
pub(crate) mod statements;
pub(crate) mod uses;
