//! The rules as instructions, and the entry points of each predicate.

use serde::{Deserialize, Serialize};

use super::{Instruction, Label};
use crate::term::Functor;

/// The rules of a theory, ready to run.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Code {
    /// Indexed by label. Omits the instructions that the macro has compiled to Rust.
    #[serde(skip)]
    pub instructions: Vec<Instruction>,

    pub risk: SearchRisk,
    /// Indexed by functor.
    pub entries: Vec<PredicateEntry>,
}

/// How depth-first search through some rules can perform worse than tabling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SearchRisk {
    #[default]
    None,
    /// It may not terminate.
    Diverging,
    /// It may also prove the same goal exponentially often, as naive Fibonacci does.
    Exponential,
}

/// How a predicate is called.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PredicateEntry {
    pub is_tabled: bool,
    /// The rules, compiled once for each set of arguments that callers guarantee to be *fresh*:
    /// unbound, and unreachable from the other arguments. Binding a fresh argument needs no occurs check.
    pub versions: Vec<(u64, Label)>,
}

impl PredicateEntry {
    /// The version that uses the most arguments in `fresh_mask`. `None` if there are no rules.
    #[inline]
    pub fn select_version(&self, fresh_mask: u64) -> Option<Label> {
        let usable =
            self.versions.iter().filter(|(required_mask, _)| required_mask & !fresh_mask == 0);
        usable.max_by_key(|(required_mask, _)| required_mask.count_ones()).map(|&(_, label)| label)
    }
}

impl Code {
    #[inline]
    pub fn get_entry(&self, predicate: Functor) -> &PredicateEntry {
        static NO_RULES: PredicateEntry = PredicateEntry { is_tabled: false, versions: Vec::new() };
        self.entries.get(predicate.index()).unwrap_or(&NO_RULES)
    }
}
