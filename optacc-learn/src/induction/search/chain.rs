//! One run of iterated local search: perturb the list, repair it, and accept the result unless it is much worse.

use ordered_float::OrderedFloat;
use rand::RngExt;
use rand::seq::IteratorRandom;

use super::list::{ListRule, RuleList, RuleStats};
use super::mutator::{RuleMutator, TOLERANCE};
use super::problem::SearchProblem;

/// On N rows, a loss of L costs `LOSS_WEIGHT` N^`ROW_EXPONENT` (L + 1)^`LOSS_EXPONENT` / `LOSS_EXPONENT` bits.
/// These values were tuned on thirty public tables.
const LOSS_WEIGHT: f64 = 2.6;
const ROW_EXPONENT: f64 = 0.17;
const LOSS_EXPONENT: f64 = 0.72;
/// N is capped at this value, or a large table would produce too many rules to read.
const MAX_EFFECTIVE_ROWS: f64 = 10_000.0;
/// The best of the 2^b rules of b bits gains about this factor times √(b h) on noise, where h is its `harm`.
const NOISE_GAIN_FACTOR: f64 = 1.25;
const MAX_REPAIR_ROUNDS: usize = 30;

/// A rule list with its metrics.
#[derive(Clone)]
pub struct ScoredList {
    pub list: RuleList,
    pub loss: f64,
    pub bits: f64,
    pub condition_count: usize,
    loss_weight: f64,
}

impl ScoredList {
    pub fn new(problem: &SearchProblem, list: RuleList) -> Self {
        let loss = list.compute_all_stats(problem).1;
        Self::with_loss(problem, list, loss)
    }

    fn with_loss(problem: &SearchProblem, list: RuleList, loss: f64) -> Self {
        let loss_weight =
            LOSS_WEIGHT * problem.total_weight.clamp(100.0, MAX_EFFECTIVE_ROWS).powf(ROW_EXPONENT);
        Self {
            loss,
            loss_weight,
            bits: list.description_bits(problem),
            condition_count: list.count_conditions(problem),
            list,
        }
    }

    /// The objective to minimise, in bits: the description length of the rules plus a penalty for their loss.
    ///
    /// The more errors remain, the more of them a condition can remove by chance, so the penalty is sublinear.
    pub fn description_length(&self) -> f64 {
        self.bits + self.loss_weight * (self.loss + 1.0).powf(LOSS_EXPONENT) / LOSS_EXPONENT
    }

    /// The loss that one more bit of description must save for `description_length` to fall.
    pub fn bit_price(&self) -> f64 {
        (self.loss + 1.0).powf(1.0 - LOSS_EXPONENT) / self.loss_weight
    }
}

pub struct Chain<'p> {
    mutator: RuleMutator<'p>,
    pub current: ScoredList,
    /// The list with the shortest description length so far that is within `max_conditions`.
    pub best: ScoredList,
    max_conditions: usize,
    /// A multiplier on the price of a bit. It rises while `current` exceeds `max_conditions`, and decays otherwise.
    price_multiplier: f64,
    /// Whether rules are accepted at under half their price. If each of many labels needs a rule, no rule is
    /// profitable until most are present.
    pub is_eager: bool,
    pub step_count: usize,
}

impl<'p> Chain<'p> {
    /// `start` must be within `max_conditions`.
    pub fn new(mutator: RuleMutator<'p>, start: ScoredList, max_conditions: usize) -> Self {
        Self {
            mutator,
            current: start.clone(),
            best: start,
            max_conditions,
            price_multiplier: 1.0,
            is_eager: false,
            step_count: 0,
        }
    }

    pub fn work_units(&self) -> usize {
        self.mutator.work_units
    }

    /// Runs one iteration. A list that is longer by `temperature` bits is accepted with probability 1/e.
    pub fn run_step(&mut self, temperature: f64) {
        self.step_count += 1;
        let price_multiplier = self.price_multiplier * if self.is_eager { 0.4 } else { 1.0 };
        // Some rules are profitable only together. A random discount admits them one at a time.
        let discount = self.mutator.rng.random_range(0.3..2.0_f64).min(1.0);
        self.mutator.price = self.current.bit_price() * price_multiplier * discount;
        let mut list = self.current.list.clone();
        self.perturb_list(&mut list);
        let candidate = self.repair_list(list, 1);

        let penalized_length = |scored: &ScoredList| {
            scored.description_length() + (price_multiplier - 1.0) * scored.bits
        };
        let acceptance_margin = -temperature * self.mutator.rng.random::<f64>().ln();
        if candidate.condition_count <= self.max_conditions
            && candidate.description_length() < self.best.description_length() - TOLERANCE
        {
            self.best = candidate.clone();
        }
        if penalized_length(&candidate) < penalized_length(&self.current) + acceptance_margin {
            self.current = candidate;
        }
        let is_over_limit = self.current.condition_count > self.max_conditions;
        self.price_multiplier =
            (self.price_multiplier * if is_over_limit { 1.04 } else { 0.98 }).max(1.0);
    }

    /// Prunes `list` so that each bit of it saves at least `price` in loss.
    pub fn prune_list(&mut self, mut list: RuleList, price: f64) -> ScoredList {
        self.mutator.price = price;
        list.0.iter_mut().for_each(|rule| rule.optimized_stats = None);
        self.repair_list(list, 0)
    }

    /// Makes a random change, which may increase the description length.
    fn perturb_list(&mut self, list: &mut RuleList) {
        let problem = self.mutator.problem;
        let random = &mut self.mutator.rng;
        let induced_positions =
            (0..list.0.len()).filter(|&position| !list.0[position].conditions.is_empty());
        let (target, move_choice) = (induced_positions.choose(random), random.random::<f64>());
        match target {
            Some(position) if move_choice < 0.3 => list.revert_rule(problem, position),
            Some(position) if move_choice < 0.55 => {
                let mut conditions = list.0[position].conditions.clone();
                conditions.swap_remove(random.random_range(0..conditions.len()));
                list.0[position] = list.0[position].with_conditions(problem, conditions);
                // Try an exception to the rule first, before the repair can restore the removed condition.
                let loss = list
                    .compute_rule_stats(
                        problem,
                        position,
                        &mut list.filter_undecided(position, &problem.all_rows),
                    )
                    .loss;
                self.try_corrective_rule(list, position, loss);
            }
            _ if (0.55..0.65).contains(&move_choice) && !list.0.is_empty() => {
                let rule = list.0.remove(random.random_range(0..list.0.len()));
                self.mutator.insert_at_best_position(list, rule, None);
            }
            _ => self.insert_competitor(list),
        }
    }

    /// Inserts a rule that takes rows from the rules below it, even correctly decided ones. That can make their
    /// conditions redundant.
    fn insert_competitor(&mut self, list: &mut RuleList) {
        let (problem, random) = (self.mutator.problem, &mut self.mutator.rng);
        let seed_row = random.random_range(0..problem.all_rows.len());
        let deciding_position = list.0.iter().position(|rule| rule.rows.contains(seed_row));
        let position = random.random_range(0..=deciding_position.unwrap_or(list.0.len()));
        let bonus = random.random_range(0.0..1.0_f64).powi(2);
        let Some(rule) = self.create_unconditional_rule(seed_row) else { return };
        let rule = self.mutator.specialize_rule(list, position, rule, seed_row, bonus);
        let allowed_positions = list.find_allowed_positions(problem, &rule);
        let position = position.clamp(allowed_positions.start, allowed_positions.end - 1);
        list.0.insert(position, rule);
        let rule_stats = list.compute_all_stats(problem).0;
        for (lower_position, &stats) in rule_stats.iter().enumerate().skip(position + 1) {
            if list.0[lower_position].optimized_stats != Some(stats)
                && !list.0[lower_position].conditions.is_empty()
            {
                self.mutator.optimize_rule(list, lower_position);
            }
        }
    }

    /// Creates a rule with no conditions, whose answer has a low loss on `seed_row`.
    fn create_unconditional_rule(&mut self, seed_row: usize) -> Option<ListRule> {
        let (problem, random) = (self.mutator.problem, &mut self.mutator.rng);
        // Ties in loss go to a copy of an authored rule if `prefers_copy`, and otherwise to a label.
        let (prefers_copy, prefers_abstention) =
            (random.random_bool(0.25), random.random_bool(0.3));
        let inducible_answers = problem.answers.iter().enumerate().filter(|(_, answer)| {
            answer.is_inducible
                && answer.scope.as_ref().is_none_or(|scope| scope.contains(seed_row))
        });
        let ranked = inducible_answers.map(|(answer_index, answer)| {
            let loss = if prefers_abstention && answer.is_abstention {
                -1.0
            } else {
                problem.loss(answer_index, seed_row)
            };
            (
                OrderedFloat(loss),
                answer.scope.is_some() != prefers_copy,
                random.random::<u32>(),
                answer_index,
            )
        });
        let (.., answer) = ranked.min()?;
        Some(ListRule::new(problem, answer, Vec::new()))
    }

    /// Tries a new rule for a row that the rule at `position`, whose loss is `loss`, misclassifies. Returns whether
    /// the new rule was kept.
    fn try_corrective_rule(&mut self, list: &mut RuleList, position: usize, loss: f64) -> bool {
        let problem = self.mutator.problem;
        let loss_offset = loss * self.mutator.rng.random::<f64>();
        let Some(seed_row) = list.find_misclassified_row(problem, position, loss_offset) else {
            return false;
        };
        let Some(mut rule) = self.create_unconditional_rule(seed_row) else { return false };
        let mut start_position = position;
        match self.mutator.rng.random_range(0..4) {
            // An exception starts from the conditions of the rule that misclassifies the row.
            0 if position < list.0.len() => {
                rule = rule.with_conditions(problem, list.0[position].conditions.clone())
            }
            1 => start_position = self.mutator.rng.random_range(0..=position),
            _ => {}
        }
        let rule = self.mutator.specialize_rule(list, start_position, rule, seed_row, 0.0);
        let (position, gain) = self.mutator.insert_at_best_position(list, rule, None);
        if gain > 0.0 {
            self.mutator.optimize_rule(list, position);
        }
        let stats = list.compute_rule_stats(
            problem,
            position,
            &mut list.filter_undecided(position, &problem.all_rows),
        );
        let is_kept = self.compute_profit(&list.0[position], stats) > TOLERANCE;
        if !is_kept {
            list.0.remove(position);
        }
        is_kept
    }

    /// Optimises `list` until no rule improves and `max_failures` new rules have been rejected.
    fn repair_list(&mut self, mut list: RuleList, max_failures: usize) -> ScoredList {
        let problem = self.mutator.problem;
        let (mut failure_count, mut round_count) = (0, 0);
        loop {
            let (rule_stats, loss) = list.compute_all_stats(problem);
            self.mutator.charge_passes(&list, 2);
            round_count += 1;
            if self.drop_least_profitable(&mut list, &rule_stats)
                || round_count < MAX_REPAIR_ROUNDS
                    && self.optimize_changed_rules(&mut list, &rule_stats)
            {
                continue;
            }
            loop {
                if failure_count == max_failures
                    || loss <= TOLERANCE
                    || round_count >= MAX_REPAIR_ROUNDS
                {
                    return ScoredList::with_loss(problem, list, loss);
                }
                // Samples a rule, or the uncovered rows, with probability proportional to its loss.
                let mut loss_offset = loss * self.mutator.rng.random::<f64>();
                let position = rule_stats.iter().position(|stats| {
                    loss_offset -= stats.loss;
                    loss_offset < 0.0
                });
                let uncovered_loss = loss - rule_stats.iter().map(|stats| stats.loss).sum::<f64>();
                let (position, loss) = position
                    .map_or((rule_stats.len(), uncovered_loss), |position| {
                        (position, rule_stats[position].loss)
                    });
                if self.try_corrective_rule(&mut list, position, loss) {
                    break;
                }
                failure_count += 1;
            }
        }
    }

    /// Removes the induced rule with the most negative profit. Returns false if there is none.
    fn drop_least_profitable(&self, list: &mut RuleList, rule_stats: &[RuleStats]) -> bool {
        let profit = |position: usize| self.compute_profit(&list.0[position], rule_stats[position]);
        let least_profitable = (0..list.0.len())
            .filter(|&position| !list.0[position].is_authored && profit(position) < -TOLERANCE)
            .min_by(|&a, &b| profit(a).total_cmp(&profit(b)));
        least_profitable.inspect(|&position| _ = list.0.remove(position)).is_some()
    }

    /// The gain of `rule` minus the greater of its description cost and the gain expected from noise at its length.
    fn compute_profit(&self, rule: &ListRule, stats: RuleStats) -> f64 {
        let bits = rule.description_bits(self.mutator.problem);
        stats.gain
            - (NOISE_GAIN_FACTOR * (bits.max(2.0) * stats.harm).sqrt())
                .max(self.mutator.price * bits)
    }

    /// Optimises each rule whose statistics have changed. Returns whether any rule changed or moved.
    fn optimize_changed_rules(&mut self, list: &mut RuleList, rule_stats: &[RuleStats]) -> bool {
        let mut is_changed = false;
        for (position, &stats) in rule_stats.iter().enumerate() {
            // Most rules of a long rulebook decide nothing, and optimising them at each step would waste work.
            let is_unused =
                list.0[position].is_unmodified() && stats.loss == 0.0 && stats.gain == 0.0;
            if list.0[position].optimized_stats.replace(stats) == Some(stats) || is_unused {
                continue;
            }
            let (problem, old_rule) = (self.mutator.problem, list.0[position].clone());
            self.mutator.optimize_rule(list, position);
            let rule = &list.0[position];
            if rule.is_authored
                && !rule.is_unmodified()
                && self.compute_profit(rule, list.compute_added_condition_stats(problem, position))
                    < 0.0
            {
                list.revert_rule(problem, position);
                list.0[position].optimized_stats = Some(stats);
            }
            let rule = &list.0[position];
            is_changed |= rule.answer != old_rule.answer || rule.rows != old_rule.rows;
            let rule = list.0.remove(position);
            if self.mutator.insert_at_best_position(list, rule, Some(position)).0 != position {
                return true;
            }
        }
        is_changed
    }
}
