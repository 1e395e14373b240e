//! One copy of the theory for each order that is tried, so that all the samples share its procedure.

use std::sync::RwLock;

use optacc_compiler::program::HypothesisId;
use optacc_core::Theory;
use optacc_core::view::{Deadline, TheoryView};
use optacc_runtime::Map;

/// The cache is cleared when the sum of its theories' procedure costs reaches this.
const MAX_CACHED_COST: usize = 1 << 12;
/// The cost of a theory with few rules and facts.
const BASE_COST: usize = 4;

pub struct OrderedTheories {
    theory: Theory,
    by_order: RwLock<Map<Vec<HypothesisId>, Theory>>,
}

impl OrderedTheories {
    pub fn new(theory: &Theory) -> Self {
        Self { theory: theory.clone(), by_order: RwLock::default() }
    }

    /// The theory with `order` in force, whose queries are cancelled once `deadline` expires.
    pub fn get_theory(&self, order: &[HypothesisId], deadline: &Deadline) -> Theory {
        if let Ok(by_order) = self.by_order.read()
            && let Some(theory) = by_order.get(order)
        {
            return TheoryView(theory).with_deadline(deadline);
        }
        let mut theory = TheoryView(&self.theory).with_unchecked_order(order.to_vec());
        if let Ok(mut by_order) = self.by_order.write() {
            if by_order.len() * (BASE_COST + TheoryView(&theory).estimate_procedure_cost())
                >= MAX_CACHED_COST
            {
                by_order.clear();
            }
            theory = by_order.entry(order.to_vec()).or_insert(theory).clone();
        }
        TheoryView(&theory).with_deadline(deadline)
    }
}
