//! A connected component of conflicting hypotheses, with its cases laid out for searching.

use std::ops::Range;

use optacc_core::view::{HypothesisId, OrderedMap};
use petgraph::unionfind::UnionFind;
use rand::RngExt;
use rand_pcg::Pcg64;

use super::{TOLERANCE, WeightedCases};
use crate::evidence::{Case, Order, Precedence, ScoreTable};

/// The index of a hypothesis within its group, in the authored order.
pub type Member = HypothesisId;

/// The approximate number of tables that [`ConflictGroup::subsample`] keeps.
const SAMPLED_TABLES: usize = 25_000;

#[derive(Default)]
pub struct ConflictGroup<'a> {
    pub members: Vec<HypothesisId>,
    /// The number of hypotheses in the whole theory.
    hypothesis_count: usize,
    pub precedence: Precedence,
    /// For cases with two rules: at index `a * len + b`, their total score if `a` ranks above `b`.
    pub pair_scores: Vec<f64>,
    /// For cases with more rules: each rule, and the score of its case if it ranks first.
    pub rules: Vec<(Member, f64)>,
    pub tables: Vec<Range<usize>>,
    /// For each member, the indices of the tables that contain it, with its score in each.
    pub tables_by_member: Vec<Vec<(u32, f64)>>,
    /// The cases that are not first-match, and the indices of those of each member.
    pub replayed_cases: Vec<(&'a Case, f64)>,
    pub replayed_by_member: Vec<Vec<usize>>,
    /// For each of those cases, the cost of evaluating every rank for one member.
    pub move_costs: Vec<u64>,
}

impl<'a> ConflictGroup<'a> {
    /// Partitions the hypotheses into independent groups. Cases whose score is the same under every order are omitted.
    pub fn split_cases(
        cases: &WeightedCases<'a>,
        order: &Order,
        precedence: &Precedence,
    ) -> Vec<Self> {
        let hypothesis_count = precedence.superiors.len();
        let list_involved = |case: &Case| -> Vec<HypothesisId> {
            match extract_table(case, order) {
                Some(rules) if rules.iter().all(|rule| rule.1 == rules[0].1) => Vec::new(),
                Some(rules) => rules.iter().map(|rule| rule.0).collect(),
                None => case
                    .list_hypotheses()
                    .into_iter()
                    .filter(|&hypothesis| order.contains(hypothesis))
                    .collect(),
            }
        };

        let cases: Vec<_> = cases
            .iter()
            .map(|&(case, weight)| (case, weight, list_involved(case)))
            .filter(|case| case.2.len() > 1)
            .collect();
        let mut components = UnionFind::<usize>::new(hypothesis_count);
        cases.iter().for_each(|(_, _, involved)| {
            involved
                .iter()
                .for_each(|&other| _ = components.union(involved[0].index(), other.index()))
        });
        for &inferior in order.sequence() {
            precedence.superiors[inferior]
                .iter()
                .for_each(|&superior| _ = components.union(superior.index(), inferior.index()));
        }

        let components = components.into_labeling();
        let mut groups: OrderedMap<usize, Self> = cases
            .iter()
            .map(|case| (components[case.2[0]], Self { hypothesis_count, ..Self::default() }))
            .collect();
        let mut member_indices = vec![Member::default(); hypothesis_count];
        for &hypothesis in order.sequence() {
            if let Some(group) = groups.get_mut(&components[hypothesis]) {
                member_indices[hypothesis] = Member::new(group.members.len());
                group.members.push(hypothesis);
            }
        }
        for group in groups.values_mut() {
            let list_superiors = |&member: &HypothesisId| {
                precedence.superiors[member]
                    .iter()
                    .filter(|&&other| order.contains(other))
                    .map(|&other| member_indices[other])
                    .collect()
            };
            let len = group.members.len();
            group.precedence = Precedence::new(group.members.iter().map(list_superiors).collect());
            (group.pair_scores, group.tables_by_member, group.replayed_by_member) =
                (vec![0.0; len * len], vec![Vec::new(); len], vec![Vec::new(); len]);
        }
        // Sums of multiples of `unit` are exact, so a climber's gains do not depend on its previous moves.
        let get_max_magnitude = |case: &Case| {
            let outcomes = case.record().into_iter().flat_map(|record| &record.outcomes);
            outcomes
                .fold(0.0, |max_magnitude, outcome| outcome.score.get().abs().max(max_magnitude))
        };
        let total_magnitude: f64 =
            cases.iter().map(|(case, weight, _)| weight * get_max_magnitude(case)).sum();
        let unit = (total_magnitude.max(1e-200).log2().ceil() - 51.0).exp2();
        for (case, weight, involved) in cases {
            let group = &mut groups[&components[involved[0]]];
            match extract_table(case, order) {
                Some(rules) => group.add_table(rules.into_iter().map(|(hypothesis, score)| {
                    (member_indices[hypothesis], (weight * score / unit).round() * unit)
                })),
                None => {
                    involved.iter().for_each(|&hypothesis| {
                        group.replayed_by_member[member_indices[hypothesis]]
                            .push(group.replayed_cases.len())
                    });
                    group.replayed_cases.push((case, weight));
                    let rank_count = case.list_hypotheses().len().min(group.members.len());
                    group.move_costs.push((case.estimate_cost() * rank_count) as u64);
                }
            }
        }
        groups.into_values().collect()
    }

    pub fn add_table(&mut self, rules: impl Iterator<Item = (Member, f64)>) {
        let (start, len) = (self.rules.len(), self.members.len());
        self.rules.extend(rules);
        if let [(a, a_score), (b, b_score)] = self.rules[start..] {
            self.pair_scores[a.index() * len + b.index()] += a_score;
            self.pair_scores[b.index() * len + a.index()] += b_score;
            return self.rules.truncate(start);
        }
        self.rules[start..].iter().for_each(|&(member, score)| {
            self.tables_by_member[member].push((self.tables.len() as u32, score))
        });
        self.tables.push(start..self.rules.len());
    }

    /// Whether the group has replayed cases, and all of them are staged.
    pub fn is_staged(&self) -> bool {
        !self.replayed_cases.is_empty()
            && self.replayed_cases.iter().all(|case| case.0.as_staged().is_some())
    }

    /// Maps each hypothesis of the theory to its member index, if it is in the group.
    pub fn map_member_indices(&self) -> Vec<Option<Member>> {
        let mut member_indices = vec![None; self.hypothesis_count];
        Member::enumerate(&self.members)
            .for_each(|(member, &hypothesis)| member_indices[hypothesis] = Some(member));
        member_indices
    }

    /// Returns a group with the same members and no cases.
    pub fn clone_without_cases(&self) -> Self {
        let len = self.members.len();
        Self {
            members: self.members.clone(),
            hypothesis_count: self.hypothesis_count,
            precedence: self.precedence.clone(),
            pair_scores: vec![0.0; len * len],
            tables_by_member: vec![Vec::new(); len],
            replayed_by_member: vec![Vec::new(); len],
            ..Self::default()
        }
    }

    /// Returns a random sample of the tables, if there are very many. A sampled table of low weight is scaled up.
    pub fn subsample(&self, rng: &mut Pcg64) -> Option<Self> {
        if self.tables.len() < 2 * SAMPLED_TABLES {
            return None;
        }
        let rules = |table: &Range<usize>| self.rules[table.clone()].iter().copied();
        let get_min_score = |table| rules(table).map(|rule| rule.1).fold(f64::MAX, f64::min);
        let get_score_range =
            |table| rules(table).map(|rule| rule.1).fold(f64::MIN, f64::max) - get_min_score(table);
        let min_range =
            self.tables.iter().map(get_score_range).sum::<f64>() / SAMPLED_TABLES as f64;
        let mut sampled = Self {
            pair_scores: self.pair_scores.clone(),
            replayed_cases: self.replayed_cases.clone(),
            replayed_by_member: self.replayed_by_member.clone(),
            move_costs: self.move_costs.clone(),
            ..self.clone_without_cases()
        };

        for table in &self.tables {
            // An integer, so that sums stay exact.
            let scale = (min_range / get_score_range(table)).round().max(1.0);
            if rng.random::<f64>() * scale < 1.0 {
                let min_score = get_min_score(table);
                sampled.add_table(
                    rules(table).map(|(member, score)| (member, scale * (score - min_score))),
                );
            }
        }
        Some(sampled)
    }

    /// A measure of the cost of searching the group.
    pub fn size(&self) -> usize {
        self.pair_scores.len()
            + self.rules.len()
            + 100 * self.replayed_by_member.iter().map(Vec::len).sum::<usize>()
    }

    /// Returns the authored order of the members.
    pub fn create_initial_order(&self) -> Order {
        Order::new(Member::all(self.members.len()), self.members.len())
    }

    /// Converts `member_order` to an order of the theory's hypotheses, with all non-members disabled.
    pub fn to_theory_order(&self, member_order: &Order) -> Order {
        Order::new(
            member_order.sequence().iter().map(|&member| self.members[member]),
            self.hypothesis_count,
        )
    }

    /// Returns `order` with its members permuted among their ranks to follow `member_order`.
    pub fn merge_into_order(&self, member_order: &Order, order: &Order) -> Order {
        let theory_order = self.to_theory_order(member_order);
        order.reorder_subset(&theory_order, &|hypothesis| theory_order.contains(hypothesis))
    }

    pub fn compute_score(&self, order: &Order) -> f64 {
        let (sequence, theory_order) = (order.sequence(), self.to_theory_order(order));
        let sum_pair_scores = |(rank, &member): (usize, &Member)| {
            let row = &self.pair_scores[member.index() * sequence.len()..][..sequence.len()];
            sequence[rank + 1..].iter().map(|&lower| row[lower]).sum::<f64>()
        };
        let winners = self.tables.iter().filter_map(|table| {
            self.rules[table.clone()].iter().min_by_key(|rule| order.rank(rule.0))
        });
        sequence.iter().enumerate().map(sum_pair_scores).sum::<f64>()
            + winners.map(|rule| rule.1).sum::<f64>()
            + self
                .replayed_cases
                .iter()
                .map(|(case, weight)| weight * case.compute_score(&theory_order))
                .sum::<f64>()
    }

    /// Whether `score` reaches the upper bound, at which every case has its maximum score.
    pub fn reaches_upper_bound(&self, score: f64) -> bool {
        let len = self.members.len();
        let pair_bounds = (0..len).flat_map(|a| {
            (0..a).map(move |b| self.pair_scores[a * len + b].max(self.pair_scores[b * len + a]))
        });
        let table_bounds = self.tables.iter().map(|table| {
            self.rules[table.clone()].iter().map(|rule| rule.1).fold(f64::MIN, f64::max)
        });
        let replayed_bounds =
            self.replayed_cases.iter().map(|(case, weight)| weight * case.get_max_score());
        score >= pair_bounds.chain(table_bounds).chain(replayed_bounds).sum::<f64>() - TOLERANCE
    }
}

/// Returns the rules in force with their scores, if the best-ranked of them alone determines the score of `case`.
fn extract_table(case: &Case, order: &Order) -> Option<ScoreTable> {
    if let Some(rules) = case.get_first_match_scores() {
        return Some(rules.filter(|rule| order.contains(rule.0)).collect());
    }
    let (staged, mut rules) = (case.as_staged()?, ScoreTable::new());
    match &staged.find_competitors(&|hypothesis| order.contains(hypothesis))[..] {
        [] => {}
        [competitors] if staged.has_exact_tables() => case.for_each_table(
            order,
            &|hypothesis| competitors.contains(&hypothesis),
            &mut |table| rules.extend_from_slice(table),
        ),
        _ => return None,
    }
    Some(rules)
}
