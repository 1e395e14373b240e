//! Orders rules that depend on each other's conclusions, one stage at a time.
//!
//! While the other stages keep their order, each case is a table of first-match rules for this stage: a rule's
//! score is the one that the later stages produce from its claim. So the search for tables applies here too.
//! If more than the first match matters, the tables are only a heuristic, and every change is scored in full.

use optacc_core::view::{Deadline, OrderedMap};
use petgraph::unionfind::UnionFind;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::climber::Climber;
use super::group::{ConflictGroup, Member};
use super::{SearchOptions, TOLERANCE, memetic};
use crate::evidence::Order;
use crate::parallel;

/// Random restarts run on about `SAMPLED_CASES` cases, `RESTARTS_PER_ROUND` at a time.
const SAMPLED_CASES: usize = 4000;
const RESTARTS_PER_ROUND: usize = 6;
/// Without a time limit, they end after `MAX_ROUNDS` rounds, or after `MAX_IDLE_ROUNDS` with no gain.
const MAX_ROUNDS: usize = 12;
const MAX_IDLE_ROUNDS: usize = 3;
/// The maximum number of passes over the stages in one climb.
const MAX_PASSES: usize = 12;
/// Single moves are scored in full only if trying them all takes at most about this many replays.
const MAX_REPLAYS: usize = 1_000_000;

/// An order of a group, and its score.
type ScoredOrder = (Order, f64);

struct StageSearch<'g, 'a> {
    group: &'g ConflictGroup<'a>,
    /// Indexed by hypothesis.
    member_indices: Vec<Option<Member>>,
    /// For each stage, whether each member is in it.
    stages: Vec<Vec<bool>>,
}

/// Calls `report` with each new best order, and stops if it returns true.
pub fn search_group(
    group: &ConflictGroup,
    options: SearchOptions,
    deadline: &Deadline,
    mut report: impl FnMut(&Order, f64) -> bool,
) -> Order {
    let full_search = StageSearch::new(group);
    let mut best = full_search.climb_stages(group.create_initial_order(), deadline);
    let mut should_stop = |best: &ScoredOrder| {
        report(&best.0, best.1) || group.reaches_upper_bound(best.1) || deadline.is_expired()
    };
    if should_stop(&best) {
        return best.0;
    }
    if full_search.stages.len() > 1 {
        let candidate = StageSearch {
            group: &full_search.subsample(),
            member_indices: full_search.member_indices.clone(),
            stages: full_search.stages.clone(),
        }
        .search_with_restarts(&best.0, options, &deadline.with_time_fraction(0.5));
        best = choose_better(best, full_search.climb_stages(candidate, deadline));
    }
    for (stage_index, stage) in full_search.stages.iter().enumerate() {
        if should_stop(&best) {
            return best.0;
        }
        let (stage_count, tables) =
            (full_search.stages.len() as f64, full_search.build_stage_tables(stage, &best.0));
        let deadline = deadline.with_time_fraction(0.8 / (stage_count - stage_index as f64));
        let candidate = memetic::evolve_population(
            &tables,
            best.0.clone(),
            options,
            memetic::MAX_WORK / stage_count.powi(2),
            &deadline,
            &mut |_, _| false,
        );
        best =
            choose_better(best.clone(), full_search.reorder_and_score(&candidate, stage, &best.0));
    }
    full_search.refine_order(full_search.climb_stages(best.0, deadline).0, deadline)
}

/// Returns the local optimum that improving one stage at a time reaches from the authored order.
pub fn climb_group(group: &ConflictGroup, deadline: &Deadline) -> Order {
    let search = StageSearch::new(group);
    search.refine_order(search.climb_stages(group.create_initial_order(), deadline).0, deadline)
}

/// Returns an order with the same score as `order` that is closer to the authored order.
pub fn minimize_changes(group: &ConflictGroup, order: Order) -> Order {
    let (search, score) = (StageSearch::new(group), group.compute_score(&order));
    // Each stage takes the ranks that it had in the authored order, so that stages are not interleaved.
    let separated = search.stages.iter().fold(group.create_initial_order(), |separated, stage| {
        reorder_stage(&order, stage, &separated)
    });
    let separated = group.precedence.repair_order(&separated);
    let start =
        if group.compute_score(&separated) >= score - TOLERANCE { separated } else { order };
    search.stages.iter().fold(start, |order, stage| {
        let tables = search.build_stage_tables(stage, &order);
        let (candidate, candidate_score) = search.reorder_and_score(
            &Climber::new(&tables, order.clone()).minimize_changes(&Deadline::default()),
            stage,
            &order,
        );
        if candidate_score >= score - TOLERANCE { candidate } else { order }
    })
}

fn choose_better(old: ScoredOrder, new: ScoredOrder) -> ScoredOrder {
    if new.1 > old.1 + TOLERANCE { new } else { old }
}

/// Returns `order` with the members of `stage` permuted among their ranks to follow `reference`.
fn reorder_stage(reference: &Order, stage: &[bool], order: &Order) -> Order {
    order.reorder_subset(reference, &|member| stage[member])
}

impl<'g, 'a> StageSearch<'g, 'a> {
    /// Members are in the same stage if they compete in some case.
    fn new(group: &'g ConflictGroup<'a>) -> Self {
        let (member_indices, len) = (group.map_member_indices(), group.members.len());
        let (mut components, mut is_competitor) = (UnionFind::<usize>::new(len), vec![false; len]);
        let mut join = |competitors: &mut dyn Iterator<Item = Member>| {
            competitors.reduce(|first, other| {
                components.union(first.index(), other.index());
                (is_competitor[first], is_competitor[other]) = (true, true);
                first
            });
        };
        for staged in group.replayed_cases.iter().filter_map(|case| case.0.as_staged()) {
            for competitors in
                staged.find_competitors(&|hypothesis| member_indices[hypothesis].is_some())
            {
                join(
                    &mut competitors
                        .into_iter()
                        .filter_map(|hypothesis| member_indices[hypothesis]),
                );
            }
        }
        group
            .tables
            .iter()
            .for_each(|table| join(&mut group.rules[table.clone()].iter().map(|rule| rule.0)));
        for index in (0..len * len).filter(|&index| group.pair_scores[index] != 0.0) {
            join(&mut [index / len, index % len].into_iter().map(Member::new));
        }
        let mut stages = OrderedMap::<usize, Vec<bool>>::default();
        for member in (0..len).filter(|&member| is_competitor[member]) {
            stages.entry(components.find_mut(member)).or_insert_with(|| vec![false; len])[member] =
                true;
        }
        Self { group, member_indices, stages: stages.into_values().collect() }
    }

    /// Returns the group with every `stride`-th case, whose weight is multiplied by `stride`.
    fn subsample(&self) -> ConflictGroup<'a> {
        let (group, mut sampled) = (self.group, self.group.clone_without_cases());
        let stride = (group.replayed_cases.len() + group.tables.len()).div_ceil(SAMPLED_CASES);
        sampled.pair_scores.clone_from(&group.pair_scores);
        sampled.replayed_cases.extend(
            group
                .replayed_cases
                .iter()
                .step_by(stride)
                .map(|&(case, weight)| (case, weight * stride as f64)),
        );
        for table in group.tables.iter().step_by(stride) {
            sampled.add_table(
                group.rules[table.clone()]
                    .iter()
                    .map(|&(member, score)| (member, score * stride as f64)),
            );
        }
        sampled
    }

    /// Returns the group reduced to tables for `stage`, while the other stages keep their `order`.
    fn build_stage_tables(&self, stage: &[bool], order: &Order) -> ConflictGroup<'a> {
        let (group, mut tables, theory_order) =
            (self.group, self.group.clone_without_cases(), self.group.to_theory_order(order));
        let len = group.members.len();
        for row in
            (0..len).filter(|&member| stage[member]).map(|member| member * len..(member + 1) * len)
        {
            tables.pair_scores[row.clone()].copy_from_slice(&group.pair_scores[row]);
        }
        for rules in group
            .tables
            .iter()
            .map(|table| &group.rules[table.clone()])
            .filter(|rules| stage[rules[0].0])
        {
            tables.add_table(rules.iter().copied());
        }
        for &(case, weight) in &group.replayed_cases {
            case.for_each_table(
                &theory_order,
                &|hypothesis| self.member_indices[hypothesis].is_some_and(|member| stage[member]),
                &mut |rules| {
                    if rules.iter().any(|rule| rule.1 != rules[0].1) {
                        tables.add_table(rules.iter().filter_map(|&(hypothesis, score)| {
                            Some((self.member_indices[hypothesis]?, weight * score))
                        }));
                    }
                },
            );
        }
        tables
    }

    /// Returns `order` with `stage` ordered as in `reference`, as far as `prefer` allows, and its score.
    fn reorder_and_score(&self, reference: &Order, stage: &[bool], order: &Order) -> ScoredOrder {
        let reordered = self.group.precedence.repair_order(&reorder_stage(reference, stage, order));
        let score = self.group.compute_score(&reordered);
        (reordered, score)
    }

    /// Improves each stage in turn until none gains.
    fn climb_stages(&self, start: Order, deadline: &Deadline) -> ScoredOrder {
        let (mut best, mut idle_count) = ((start.clone(), self.group.compute_score(&start)), 0);
        for stage in self
            .stages
            .iter()
            .cycle()
            .take(MAX_PASSES * self.stages.len())
            .take_while(|_| !deadline.is_expired())
        {
            let (previous_score, candidate) = (
                best.1,
                Climber::new(&self.build_stage_tables(stage, &best.0), best.0.clone())
                    .into_local_optimum(deadline),
            );
            if candidate != best.0 {
                best =
                    choose_better(best.clone(), self.reorder_and_score(&candidate, stage, &best.0));
            }
            idle_count = if best.1 > previous_score { 0 } else { idle_count + 1 };
            if idle_count == self.stages.len() {
                break;
            }
        }
        best
    }

    /// Returns the best order that climbing finds from copies of `start` with some stages shuffled.
    fn search_with_restarts(
        &self,
        start: &Order,
        options: SearchOptions,
        deadline: &Deadline,
    ) -> Order {
        let (mut rng, mut best, mut idle_count) = (
            Pcg64::seed_from_u64(options.seed),
            (start.clone(), self.group.compute_score(start)),
            0,
        );
        for round in (0..).take_while(|_| !deadline.is_expired()) {
            if deadline.remaining_time().is_none()
                && (round == MAX_ROUNDS || idle_count == MAX_IDLE_ROUNDS)
            {
                break;
            }
            let mut create_shuffled_order = || {
                let mut sequence = best.0.sequence().to_vec();
                sequence.shuffle(&mut rng);
                let (reference, required_stage) =
                    (best.0.with_sequence(sequence), rng.random_range(0..self.stages.len()));
                let shuffled_stages = self
                    .stages
                    .iter()
                    .enumerate()
                    .filter(|&(index, _)| index == required_stage || rng.random_bool(0.5));
                self.group.precedence.repair_order(
                    &shuffled_stages.fold(best.0.clone(), |order, (_, stage)| {
                        reorder_stage(&reference, stage, &order)
                    }),
                )
            };
            let (starts, previous_score) =
                (Vec::from_iter((0..RESTARTS_PER_ROUND).map(|_| create_shuffled_order())), best.1);
            best = parallel::map(options.thread_count, &starts, |start| {
                self.climb_stages(start.clone(), deadline)
            })
            .into_iter()
            .fold(best, choose_better);
            idle_count = if best.1 > previous_score { 0 } else { idle_count + 1 };
        }
        best.0
    }

    /// Climbs with full scoring, if the tables are inexact and that takes at most `MAX_REPLAYS` replays.
    fn refine_order(&self, order: Order, deadline: &Deadline) -> Order {
        let replayed_cases = || self.group.replayed_cases.iter().map(|case| case.0);
        let is_exact = replayed_cases()
            .all(|case| case.as_staged().is_some_and(|staged| staged.has_exact_tables()));
        if is_exact
            || replayed_cases().map(|case| case.list_hypotheses().len().pow(2)).sum::<usize>()
                > MAX_REPLAYS
        {
            return order;
        }
        Climber::new(self.group, order).into_local_optimum(deadline)
    }
}
