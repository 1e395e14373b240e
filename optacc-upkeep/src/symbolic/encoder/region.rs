//! A quick test that two rules never apply to the same input.

use std::collections::BTreeMap;

use optacc_runtime::OrderKey;

use crate::symbolic::graph::{Formula, Graph, Lit, NodeId};

/// The position of a [`Bound`](crate::symbolic::graph::Bound), in a form that is fast to compare.
type Position = (OrderKey, bool);

/// A range for each of some terms, outside which a formula is false. A text is represented by its node.
#[derive(Default)]
pub struct Region(Vec<((NodeId, bool), [Position; 2])>);

impl Region {
    pub fn new(graph: &Graph, formula: Lit) -> Self {
        const UNBOUNDED: [Position; 2] = [(OrderKey::MIN, false), (OrderKey::MAX, true)];
        let mut ranges = BTreeMap::new();
        for conjunct in graph.list_conjuncts(formula) {
            let (key, [low, high]) = match *graph.get_formula(conjunct) {
                Formula::AtLeast(node, bound) => {
                    let position = (bound.number.to_order_key(), bound.is_strict);
                    (
                        (node, false),
                        if conjunct.is_positive() {
                            [position, UNBOUNDED[1]]
                        } else {
                            [UNBOUNDED[0], position]
                        },
                    )
                }
                Formula::Equal(node, text)
                    if conjunct.is_positive() && graph.as_constant(text).is_some() =>
                {
                    let key = optacc_runtime::Number::from(text.index() as i64).to_order_key();
                    ((node, true), [(key, false), (key, true)])
                }
                _ => continue,
            };
            let range = ranges.entry(key).or_insert(UNBOUNDED);
            *range = [range[0].max(low), range[1].min(high)];
        }
        Self(ranges.into_iter().collect())
    }

    /// False only if no input is in both.
    pub fn intersects(&self, other: &Self) -> bool {
        let (mut left, mut right) = (&self.0[..], &other.0[..]);
        while let (
            [(left_key, left_range), left_rest @ ..],
            [(right_key, right_range), right_rest @ ..],
        ) = (left, right)
        {
            if left_key == right_key
                && (left_range[0] >= right_range[1] || right_range[0] >= left_range[1])
            {
                return false;
            }
            (left, right) =
                if left_key < right_key { (left_rest, right) } else { (left, right_rest) };
        }
        true
    }
}
