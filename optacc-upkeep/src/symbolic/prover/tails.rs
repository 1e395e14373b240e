//! Proofs that hold for lists of any length.
//!
//! If some item of a tail passes a filter, that item passes or fails every other filter. Where it cannot fail all those
//! that a model finds no item for, that model is refuted.

use optacc_runtime::OrderedSet;

use super::Prover;
use crate::symbolic::graph::{Graph, Lit, TRUE};

/// A proof is abandoned after this many models have been refuted.
const MAX_REFUTED_MODELS: usize = 60;

impl Prover {
    /// Like [`Prover::check_satisfiable`], but also relates the searches of each tail to each other.
    pub fn check_with_tails(&mut self, graph: &mut Graph, assumptions: &[Lit]) -> Option<bool> {
        for _ in 0..MAX_REFUTED_MODELS {
            let result = self.check_satisfiable(graph, assumptions);
            if result != Some(true) {
                return result;
            } else if !self.refute_model(graph) {
                break;
            }
        }
        self.check_satisfiable(graph, assumptions)
    }

    /// Adds the lemmas that the most recent model violates, and returns whether there are any.
    fn refute_model(&mut self, graph: &mut Graph) -> bool {
        let searches = Vec::from_iter(
            self.atoms.tail_searches.iter().map(|&search| (search, self.is_true(search.2))),
        );
        let generic_items = OrderedSet::from_iter(searches.iter().map(|(search, _)| search.0));
        let tail_tests =
            Vec::from_iter(generic_items.into_iter().map(|item| (item, graph.add_tail_test(item))));
        let tails =
            Vec::from_iter(tail_tests.into_iter().filter(|&(_, has_tail)| self.is_true(has_tail)));
        let mut is_refuted = false;
        for (generic_item, has_tail) in tails {
            let select = |expected: bool| {
                let selected = searches.iter().filter(move |(search, is_found)| {
                    search.0 == generic_item && *is_found == expected
                });
                selected.map(|&((_, filter, is_found), _)| (filter, is_found))
            };
            let failed_filters = Vec::from_iter(select(false).map(|(filter, _)| !filter));
            for (filter, is_found) in select(true).chain([(TRUE, TRUE)]) {
                if let Some(needed) = self.find_implying_subset(graph, &failed_filters, !filter) {
                    let alternatives = select(false)
                        .filter(|(filter, _)| needed.contains(&!*filter))
                        .map(|(_, is_found)| is_found);
                    self.add_clause([!has_tail, !is_found].into_iter().chain(alternatives));
                    is_refuted = true;
                }
            }
        }
        is_refuted
    }
}
