//! The difference between two orders.

use optacc_core::view::Map;

/// A rule that has a new position in the order. Positions are 1-based.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Moved {
    /// Its name.
    pub name: String,
    /// Its previous position.
    pub from: usize,
    /// Its new position.
    pub to: usize,
}

impl Moved {
    /// Returns the rules that are in both orders, but not in their longest common subsequence.
    pub(crate) fn find_between(before: &[String], after: &[String]) -> Vec<Self> {
        let old_positions = Map::from_iter(before.iter().zip(1..));
        let make_move = |(name, to): (&String, usize)| {
            Some(Self { name: name.clone(), from: *old_positions.get(name)?, to })
        };
        let mut rules = Vec::from_iter(after.iter().zip(1..).filter_map(make_move));
        // `tails[n]` ends the best increasing subsequence of length n + 1.
        // `predecessors` links each rule to the previous one.
        let (mut tails, mut predecessors) = (Vec::<usize>::new(), Vec::new());
        for (index, rule) in rules.iter().enumerate() {
            let length = tails.partition_point(|&tail| rules[tail].from < rule.from);
            predecessors.push(length.checked_sub(1).map(|shorter_length| tails[shorter_length]));
            tails.splice(length..tails.len().min(length + 1), [index]);
        }
        std::iter::successors(tails.last().copied(), |&index| predecessors[index])
            .for_each(|index| _ = rules.remove(index));
        rules
    }
}
