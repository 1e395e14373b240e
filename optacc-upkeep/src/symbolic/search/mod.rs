//! Searches for an input that satisfies a formula of the graph.
//!
//! A search starts from a typical input. It follows the formula down to a test that fails, and then follows that test's
//! term down to a field, which it changes. Where that is not enough, it mutates the input at random.

mod assignment;
mod constraint;
mod evaluate;
mod inversion;
mod mutation;
mod repair;
mod texts;
mod typical;

use std::cell::RefCell;

use optacc_runtime::text::Pattern;
use optacc_runtime::{Map, Set, Value};
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::graph::{Graph, Lit, NodeId};
use constraint::Constraint;
use evaluate::Evaluation;

pub use assignment::Assignment;
pub use mutation::Vocabulary;
pub use texts::generate_matching_texts;

/// What one search keeps for the next, so that its cost does not depend on the size of the graph.
pub struct SearchState {
    /// The number of changes to the input so far. A cached result is valid only for the version that it was made for.
    version: u64,
    truths: Vec<(u64, Option<bool>)>,
    values: Vec<(u64, Evaluation)>,
    patterns: RefCell<Map<Value, Option<Pattern>>>,
    rng: Pcg64,
}

pub struct Search<'g> {
    graph: &'g Graph,
    state: &'g mut SearchState,
    assignment: Assignment,
    /// Arithmetic is not solved by making a field negative or a list long, which few real inputs are.
    pub prefers_ordinary_values: bool,
    /// What the current repair has required of each term, and the literals that it has made hold.
    constraints: Map<NodeId, Vec<Constraint>>,
    enforced: Set<Lit>,
    trail: Vec<repair::Change>,
    remaining_steps: usize,
    /// The depth of the recursion.
    depth: usize,
}

impl SearchState {
    pub fn new() -> Self {
        Self {
            version: 0,
            truths: Vec::new(),
            values: Vec::new(),
            patterns: RefCell::default(),
            rng: Pcg64::seed_from_u64(0),
        }
    }
}

impl<'g> Search<'g> {
    pub fn new(graph: &'g Graph, state: &'g mut SearchState, assignment: Assignment) -> Self {
        state.version += 1;
        state.truths.resize(graph.formulas().len(), (0, None));
        state.values.resize(graph.nodes().len(), (0, Evaluation::Unknown));
        let (constraints, enforced, trail) = Default::default();
        Self {
            graph,
            state,
            assignment,
            prefers_ordinary_values: false,
            constraints,
            enforced,
            trail,
            remaining_steps: 0,
            depth: 0,
        }
    }

    pub fn assignment(&self) -> &Assignment {
        &self.assignment
    }

    pub fn set_assignment(&mut self, assignment: Assignment) {
        self.assignment = assignment;
        self.state.version += 1;
    }

    /// Calls `task` one level deeper. `None` at the limit.
    fn descend<R>(&mut self, task: impl FnOnce(&mut Self) -> R) -> Option<R> {
        (self.depth < super::graph::MAX_RECURSION_DEPTH).then(|| {
            self.depth += 1;
            let result = task(self);
            self.depth -= 1;
            result
        })
    }
}
