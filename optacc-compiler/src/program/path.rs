//! A transitive closure whose edges are all ground facts, represented as an automaton that traverses them.

use serde::{Deserialize, Serialize};

use crate::term::{Functor, Term};

/// The state of a traversal in the path expression `T* B S*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PathState {
    Start,
    BeforeBase,
    /// The closure holds between the start node and this node.
    Reached,
}

/// A transition between two states, along one fact.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transition {
    pub from: PathState,
    pub to: PathState,
    pub relation: Functor,
    /// The columns in which the fact must have a given term.
    pub fixed_columns: Vec<(usize, Term)>,
    /// The columns of the source node and of the target node.
    pub source_column: usize,
    pub target_column: usize,
}

/// The transitions from the first argument to the second, and those from the second to the first.
pub type PathAutomata = [Vec<Transition>; 2];
