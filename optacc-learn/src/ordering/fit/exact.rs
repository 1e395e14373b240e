//! Exact optimization of a small group.

use optacc_core::view::{Deadline, for_each_permutation};

use super::TOLERANCE;
use super::group::{ConflictGroup, Member};
use crate::evidence::Order;

/// The maximum member count for dynamic programming over subsets.
const MAX_SUBSET_MEMBERS: usize = 18;
/// The maximum [cost](crate::evidence::Case::estimate_cost) of enumerating every order.
/// A table or a member costs `TABLE_COST`.
const MAX_ENUMERATION_COST: f64 = 4e9;
const TABLE_COST: usize = 200;

/// Returns `None` if `group` is too large, or `deadline` expires.
pub fn solve_group(group: &ConflictGroup, deadline: &Deadline) -> Option<Order> {
    let len = group.members.len();
    if group.replayed_cases.is_empty() {
        return (len <= MAX_SUBSET_MEMBERS).then(|| solve_by_subsets(group));
    }
    let cost_per_order =
        group.replayed_cases.iter().map(|case| case.0.estimate_cost()).sum::<usize>()
            + TABLE_COST * (group.tables.len() + len);

    let order_count: f64 = (2..=len).map(|factor| factor as f64).product();
    (len <= 3 || order_count * cost_per_order as f64 <= MAX_ENUMERATION_COST)
        .then(|| solve_by_enumeration(group, deadline))
        .filter(|_| !deadline.is_expired())
}

fn solve_by_enumeration(group: &ConflictGroup, deadline: &Deadline) -> Order {
    let start = group.create_initial_order();
    let mut best = (f64::NEG_INFINITY, start.clone());
    for_each_permutation(start.sequence(), |sequence| {
        let order = start.with_sequence(sequence.iter().copied());
        let score = if group.precedence.is_satisfied_by(&order) && !deadline.is_expired() {
            group.compute_score(&order)
        } else {
            f64::NEG_INFINITY
        };
        if score > best.0 + TOLERANCE {
            best = (score, order);
        }
    });
    best.1
}

/// With first-match cases, a member's score depends only on the set of members below it.
fn solve_by_subsets(group: &ConflictGroup) -> Order {
    let len = group.members.len();
    let subset_count = 1_usize << len;
    // At index `set * len + member`: the member's score if it ranks first in the set.
    let mut scores = vec![0.0; subset_count * len];
    for (index, &pair) in group.pair_scores.iter().enumerate() {
        scores[(1 << (index / len) | 1 << (index % len)) * len + index / len] += pair;
    }
    for rules in group.tables.iter().map(|table| &group.rules[table.clone()]) {
        let set = rules.iter().fold(0, |set, rule| set | 1 << rule.0.index());
        rules.iter().for_each(|&(member, score)| scores[set * len + member.index()] += score);
    }
    for bit in 0..len {
        for halves in scores.chunks_mut(len << (bit + 1)) {
            let (without, with) = halves.split_at_mut(len << bit);
            with.iter_mut().zip(without).for_each(|(sum, part)| *sum += *part);
        }
    }

    let superior_masks: Vec<usize> = group
        .precedence
        .superiors
        .iter()
        .map(|superiors| superiors.iter().fold(0, |set, superior| set | 1 << superior.index()))
        .collect();
    let mut best = vec![(0.0, 0); subset_count];
    for set in 1..subset_count {
        best[set] = (f64::NEG_INFINITY, 0);
        for member in
            (0..len).filter(|&member| set >> member & 1 == 1 && superior_masks[member] & set == 0)
        {
            let score = scores[set * len + member] + best[set ^ 1 << member].0;
            if score > best[set].0 + TOLERANCE {
                best[set] = (score, member);
            }
        }
    }
    let remaining_sets =
        std::iter::successors(Some(subset_count - 1), |&set| Some(set ^ 1 << best[set].1))
            .take(len);
    Order::new(remaining_sets.map(|set| Member::new(best[set].1)), len)
}
