//! Hill climbing that moves one hypothesis at a time, and maintains the gain of each move incrementally.

use optacc_core::view::Deadline;
use rand::RngExt;
use rand_pcg::Pcg64;

use super::TOLERANCE;
use super::group::{ConflictGroup, Member};
use crate::evidence::Order;

/// The two best-ranked rules of a table, each with its score.
#[derive(Clone, Copy, Default, PartialEq)]
struct Leaders {
    first: (Member, f64),
    second: (Member, f64),
}

pub struct Climber<'g, 'a> {
    group: &'g ConflictGroup<'a>,
    pub order: Order,
    /// At index `a * len + b`: the gain when `a` moves up past `b`, and when it moves down past `b`. A table
    /// contributes only where its winner changes, so these are updated with the order.
    up_gains: Vec<f64>,
    down_gains: Vec<f64>,
    leaders: Vec<Leaders>,
    gains: Vec<f64>,
    /// The moves since the last perturbation started.
    undo_log: Vec<(usize, usize)>,
    /// The number of steps taken, which is a deterministic substitute for elapsed time.
    pub work: u64,
}

impl<'g, 'a> Climber<'g, 'a> {
    pub fn new(group: &'g ConflictGroup<'a>, order: Order) -> Self {
        let len = group.members.len();
        let get_swap_gain = |index: usize| {
            group.pair_scores[index] - group.pair_scores[index % len * len + index / len]
        };
        let up_gains: Vec<f64> = (0..len * len).map(get_swap_gain).collect();
        let down_gains = up_gains.iter().map(|gain| -gain).collect();
        let mut climber = Self {
            group,
            order,
            up_gains,
            down_gains,
            leaders: Vec::new(),
            gains: vec![0.0; len + 1],
            undo_log: Vec::new(),
            work: 0,
        };
        for table in 0..group.tables.len() {
            climber.leaders.push(climber.find_leaders(table));
            climber.accumulate_table(table, 1.0);
        }
        climber
    }

    pub fn reset_order(&mut self, order: Order) {
        self.order = order;
        (0..self.leaders.len()).for_each(|table| self.set_leaders(table, self.find_leaders(table)));
        self.work += self.group.rules.len() as u64;
    }

    #[inline]
    fn find_leaders(&self, table: usize) -> Leaders {
        let rules = &self.group.rules[self.group.tables[table].clone()];
        let (mut first, mut second) = (u64::MAX, u64::MAX);
        for (rule, index) in rules.iter().zip(0..) {
            let key = u64::from(self.order.rank(rule.0)) << 32 | index;
            (first, second) = (first.min(key), second.min(first.max(key)));
        }
        Leaders { first: rules[first as u32 as usize], second: rules[second as u32 as usize] }
    }

    /// Adds the gains of `table` to the matrices, or subtracts them if `sign` is −1.
    #[inline]
    fn accumulate_table(&mut self, table: usize, sign: f64) {
        let (len, Leaders { first, second }) = (self.order.len(), self.leaders[table]);
        let rules = &self.group.rules[self.group.tables[table].clone()];
        for &(member, score) in rules {
            self.up_gains[member.index() * len + first.0.index()] += sign * (score - first.1);
        }
        self.down_gains[first.0.index() * len + second.0.index()] += sign * (second.1 - first.1);
        self.work += rules.len() as u64;
    }

    #[inline]
    fn set_leaders(&mut self, table: usize, new: Leaders) {
        let (old, len) = (self.leaders[table], self.order.len());
        if old.first.0 != new.first.0 {
            self.accumulate_table(table, -1.0);
            self.leaders[table] = new;
            self.accumulate_table(table, 1.0);
        } else if old.second.0 != new.second.0 {
            self.down_gains[old.first.0.index() * len + old.second.0.index()] -=
                old.second.1 - old.first.1;
            self.down_gains[new.first.0.index() * len + new.second.0.index()] +=
                new.second.1 - new.first.1;
            self.leaders[table] = new;
        }
    }

    fn move_member(&mut self, from: usize, to: usize) {
        let moved = self.order.sequence()[from];
        self.order.move_hypothesis(from, to);
        self.undo_log.push((from, to));
        let tables = &self.group.tables_by_member[moved];
        self.work += (from.abs_diff(to) + 2 * tables.len()) as u64;
        for &(table, score) in tables {
            let Leaders { first, second } = self.leaders[table as usize];
            let is_above = |other: (Member, f64)| to < self.order.rank(other.0) as usize;
            let new = if to > from && (second.0 == moved || first.0 == moved && !is_above(second)) {
                self.work += self.group.tables[table as usize].len() as u64;
                self.find_leaders(table as usize)
            } else if first.0 != moved && is_above(first) {
                Leaders { first: (moved, score), second: first }
            } else if first.0 != moved && is_above(second) {
                Leaders { first, second: (moved, score) }
            } else {
                continue;
            };
            self.set_leaders(table as usize, new);
        }
    }

    /// Calls `visit` with each allowed rank for the member at `from`, and its gain, nearest first in each direction.
    #[inline(always)]
    fn for_each_move(&mut self, from: usize, mut visit: impl FnMut(usize, f64)) {
        let (allowed_ranks, sequence) =
            (self.group.precedence.get_allowed_ranks(&self.order, from), self.order.sequence());
        let (moved, len) = (sequence[from].index(), sequence.len());
        let replayed_cases = &self.group.replayed_by_member[moved];
        if !replayed_cases.is_empty() {
            let theory_order = self.group.to_theory_order(&self.order);
            self.gains.fill(0.0);
            for &case_index in replayed_cases {
                let (case, weight) = self.group.replayed_cases[case_index];
                case.for_each_move_of(self.group.members[moved], &theory_order, &mut |to, gain| {
                    self.gains[to].iter_mut().for_each(|sum| *sum += weight * gain)
                });
                self.work += self.group.move_costs[case_index];
            }
        }
        let get_replayed_gain =
            |to: usize| if replayed_cases.is_empty() { 0.0 } else { self.gains[to] };
        let (up_gains, mut gain) = (&self.up_gains[moved * len..][..len], 0.0);
        for (to, &passed) in sequence[..from].iter().enumerate().skip(allowed_ranks.start).rev() {
            gain += up_gains[passed];
            visit(to, gain + get_replayed_gain(to));
        }
        let (down_gains, mut gain) = (&self.down_gains[moved * len..][..len], 0.0);
        for (to, &passed) in (from + 1..).zip(&sequence[from + 1..allowed_ranks.end]) {
            gain += down_gains[passed];
            visit(to, gain + get_replayed_gain(to));
        }
        self.work += len as u64;
    }

    /// Moves each member to its best rank until no move gains. Returns the total gain.
    pub fn climb_to_optimum(&mut self, deadline: &Deadline) -> f64 {
        let len = self.order.len();
        let (mut total_gain, mut idle_count, mut member) = (0.0, 0, 0);
        while idle_count < len
            && (member > 0 && self.group.replayed_cases.is_empty() || !deadline.is_expired())
        {
            let from = self.order.rank(Member::new(member)) as usize;
            let mut best = (from, TOLERANCE);
            self.for_each_move(from, |to, gain| {
                if gain > best.1 {
                    best = (to, gain);
                }
            });
            idle_count += 1;
            // An unrecorded case has a wrong score after the deadline.
            if best.0 != from && (self.group.replayed_cases.is_empty() || !deadline.is_expired()) {
                self.move_member(from, best.0);
                (total_gain, idle_count) = (total_gain + best.1, 1);
            }
            member = (member + 1) % len;
        }
        total_gain
    }

    pub fn into_local_optimum(mut self, deadline: &Deadline) -> Order {
        self.climb_to_optimum(deadline);
        self.order
    }

    /// Makes a few random moves and climbs again, and reverts if the score fell. Returns the gain.
    pub fn perturb_and_climb(&mut self, rng: &mut Pcg64, deadline: &Deadline) -> f64 {
        self.undo_log.clear();
        let mut total_gain = 0.0;
        for _ in 0..rng.random_range(2..=6) {
            let from = rng.random_range(0..self.order.len());
            let to = rng.random_range(self.group.precedence.get_allowed_ranks(&self.order, from));
            self.for_each_move(from, |rank, gain| {
                total_gain += if rank == to { gain } else { 0.0 }
            });
            self.move_member(from, to);
        }
        total_gain += self.climb_to_optimum(deadline);
        if total_gain >= -TOLERANCE {
            return total_gain;
        }
        std::mem::take(&mut self.undo_log)
            .into_iter()
            .rev()
            .for_each(|(from, to)| self.move_member(to, from));
        0.0
    }

    /// Applies every move that loses no score and restores more pairs to the authored order.
    pub fn minimize_changes(mut self, deadline: &Deadline) -> Order {
        // Tables are fast to score, and their scores do not depend on the deadline.
        let (start, is_slow) =
            (self.group.create_initial_order(), !self.group.replayed_cases.is_empty());
        let is_timed_out = || is_slow && deadline.is_expired();
        if self.group.compute_score(&start) >= self.group.compute_score(&self.order) - TOLERANCE
            && !is_timed_out()
        {
            return start;
        }
        let (len, mut idle_count) = (self.order.len(), 0);
        let mut is_lossless = vec![false; len];
        for moved in Member::all(len).cycle() {
            let from = self.order.rank(moved) as usize;
            is_lossless.fill(false);
            self.for_each_move(from, |to, gain| is_lossless[to] = gain >= -TOLERANCE);
            if is_timed_out() {
                break;
            }
            let count_restored_pairs = |sum: &mut i64, to: usize| {
                *sum += if (moved < self.order.sequence()[to]) == (to < from) { 1 } else { -1 };
                Some((*sum, to))
            };
            let moves = (0..from)
                .rev()
                .scan(0, count_restored_pairs)
                .chain((from + 1..len).scan(0, count_restored_pairs));
            idle_count += 1;
            if let Some((_, to)) =
                moves.filter(|&(restored_count, to)| restored_count > 0 && is_lossless[to]).max()
            {
                self.move_member(from, to);
                idle_count = 1;
            }
            if idle_count >= len {
                break;
            }
        }
        self.order
    }
}
