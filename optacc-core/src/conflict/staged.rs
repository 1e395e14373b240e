//! A query about decisions, reduced to the rules whose certain conditions hold. Any order can be replayed on it.

use optacc_compiler::program::{Claim, HypothesisId, SlotConstraints, SlotId, Strength};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{AcceptedClaims, DISABLED, Ranks};

/// A bit set of indices in [`StagedConflict::literals`].
pub type LiteralMask = u64;

/// The rule instances that are relevant to one query, grouped in levels.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StagedConflict {
    /// The constraints on the slots of every subject involved. The slots are renumbered.
    pub(crate) constraints: Vec<SlotConstraints>,
    pub(crate) literals: Vec<Claim>,
    /// In dependency order: each level follows those that it reads.
    pub(crate) levels: Vec<Level>,
    pub(crate) query_literals: Vec<StagedLiteral>,
}

/// Rules that are resolved together.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Level {
    pub instances: Vec<LevelRule>,
    /// The literals of its slots.
    pub literals: LiteralMask,
    /// Any two of its hypotheses make the same claims or conflict, so only the best applicable one matters.
    pub is_first_match: bool,
}

/// An instance of a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LevelRule {
    /// `None` for a hard rule.
    pub hypothesis: Option<HypothesisId>,
    pub strength: Strength,
    pub reads: LiteralMask,
    pub claims: LiteralMask,
}

/// One literal of the query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StagedLiteral {
    Ground(Claim),
    /// Which of these literals, all of one slot, is accepted first.
    Choice(SlotId, LiteralMask),
}

/// The result of resolving every level under one order.
struct Resolution {
    accepted: AcceptedClaims,
    true_literals: LiteralMask,
}

/// Each applicable rule of a level, and the outcome if it ranked first in that level.
pub type OutcomeTable = SmallVec<[(HypothesisId, u32); 16]>;

type TableVisitor<'a> = dyn FnMut(&[(HypothesisId, u32)]) + 'a;

pub fn iter_set_bits(mut mask: LiteralMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(index)
    })
}

impl StagedConflict {
    /// The outcomes are `IDK`, `No`, and then a `Yes` for each choice of values, with the last varying fastest.
    pub(crate) const FIRST_YES: u32 = 2;

    fn iter_instances(&self) -> impl Iterator<Item = &LevelRule> {
        self.levels.iter().flat_map(|level| &level.instances)
    }

    pub(super) fn collect_hypotheses(&self) -> Vec<HypothesisId> {
        self.iter_instances().filter_map(|instance| instance.hypothesis).collect()
    }

    pub(super) fn estimate_cost(&self) -> usize {
        20 * self.literals.len() + self.iter_instances().count()
    }

    fn resolve_levels(&self, ranks: Ranks) -> Resolution {
        let (mut accepted, mut true_literals, mut constraints, mut level_offset) =
            (AcceptedClaims::default(), 0, &self.constraints[..], 0);
        for level in &self.levels {
            let mut accept_instance = |index: u32| {
                let instance = level.instances[index as usize];
                let claims = SmallVec::<[Claim; 2]>::from_iter(
                    iter_set_bits(instance.claims).map(|index| self.literals[index]),
                );
                let Ok(_) = accepted.try_accept(
                    &claims,
                    instance.strength,
                    level_offset + index,
                    &mut constraints,
                );
            };
            let (mut ranked, mut best) = (SmallVec::<[u64; 32]>::new(), u64::MAX);
            for (instance, index) in level
                .instances
                .iter()
                .zip(0..)
                .filter(|(instance, _)| instance.reads & !true_literals == 0)
            {
                match instance.hypothesis.map(|hypothesis| ranks.get(hypothesis)) {
                    None => accept_instance(index),
                    Some(DISABLED) => {}
                    Some(rank) if level.is_first_match => {
                        best = best.min(u64::from(rank) << 32 | u64::from(index))
                    }
                    Some(rank) => ranked.push(u64::from(rank) << 32 | u64::from(index)),
                }
            }
            ranked.extend((best != u64::MAX).then_some(best));
            ranked.sort_unstable();
            ranked.iter().for_each(|&key| accept_instance(key as u32));
            for index in iter_set_bits(level.literals) {
                let Claim { slot, value, is_positive } = self.literals[index];
                true_literals |= u64::from(
                    accepted.evaluate_claim(slot, value, &mut constraints) == Ok(Some(is_positive)),
                ) << index;
            }
            level_offset += level.instances.len() as u32;
        }
        Resolution { accepted, true_literals }
    }

    #[inline]
    fn get_outcome(&self, resolution: &mut Resolution) -> u32 {
        let mut choice = Some(0);
        for &query_literal in &self.query_literals {
            match query_literal {
                StagedLiteral::Ground(Claim { slot, value, is_positive }) => {
                    match resolution.accepted.evaluate_claim(
                        slot,
                        value,
                        &mut &self.constraints[..],
                    ) {
                        Ok(Some(is_true)) if is_true != is_positive => return 1,
                        Ok(Some(_)) => {}
                        Ok(None) => choice = None,
                    }
                }
                StagedLiteral::Choice(slot, options) => {
                    let value = resolution.accepted.iter_values(slot).next();
                    let index = iter_set_bits(options)
                        .position(|index| Some(self.literals[index].value) == value);
                    choice = choice
                        .zip(index)
                        .map(|(choice, position)| choice * options.count_ones() + position as u32);
                }
            }
        }
        choice.map_or(0, |choice| Self::FIRST_YES + choice)
    }

    pub(super) fn resolve_outcome(&self, ranks: Ranks) -> u32 {
        self.get_outcome(&mut self.resolve_levels(ranks))
    }

    /// The hypotheses that give the outcome, and then those that support their conditions.
    pub(super) fn find_winners(&self, ranks: Ranks) -> Vec<HypothesisId> {
        let (resolution, instances) =
            (self.resolve_levels(ranks), Vec::from_iter(self.iter_instances()));
        let mut pending = Vec::from_iter(self.query_literals.iter().filter_map(|&query_literal| {
            match query_literal {
                StagedLiteral::Ground(claim) => Some((claim.slot, claim.value)),
                StagedLiteral::Choice(slot, _) => {
                    Some((slot, resolution.accepted.iter_values(slot).next()?))
                }
            }
        }));
        let mut used = optacc_runtime::OrderedSet::default();
        while let Some((slot, value)) = pending.pop() {
            // A claim that an implication derived is attributed to every rule that its level accepted.
            let level = self.levels.iter().find(|level| {
                iter_set_bits(level.literals).any(|index| self.literals[index].slot == slot)
            });
            let is_in_level = |&source: &u32| {
                level.is_some_and(|level| instances[source as usize].claims & level.literals != 0)
            };
            let direct_source =
                resolution.accepted.find_source(slot, value, &self.constraints[slot]);
            for source in direct_source.into_iter().chain(
                resolution
                    .accepted
                    .iter_sources(0)
                    .filter(|source| direct_source.is_none() && is_in_level(source)),
            ) {
                if used.insert(source as usize) {
                    pending.extend(
                        iter_set_bits(instances[source as usize].reads)
                            .map(|index| (self.literals[index].slot, self.literals[index].value)),
                    );
                }
            }
        }
        used.into_iter().filter_map(|index| instances[index].hypothesis).collect()
    }

    /// The hypotheses that apply under an order.
    pub(super) fn find_applicable_hypotheses(&self, ranks: Ranks) -> Vec<HypothesisId> {
        let true_literals = self.resolve_levels(ranks).true_literals;
        self.iter_instances()
            .filter(|instance| instance.reads & !true_literals == 0)
            .filter_map(|instance| instance.hypothesis)
            .collect()
    }

    /// Each applicable hypothesis that makes a claim about a queried slot, with the outcome if it ranked first.
    pub(super) fn collect_votes(&self, ranks: Ranks) -> Vec<(HypothesisId, u32)> {
        let is_queried = |slot: SlotId| {
            self.query_literals.iter().any(|&query_literal| matches!(query_literal, StagedLiteral::Ground(Claim { slot: queried_slot, .. }) | StagedLiteral::Choice(queried_slot, _) if queried_slot == slot))
        };
        let has_queried_claim = |instance: &LevelRule| {
            iter_set_bits(instance.claims).any(|index| is_queried(self.literals[index].slot))
        };
        let mut votes = Vec::new();
        self.for_each_level(ranks, has_queried_claim, |table| votes.extend_from_slice(table));
        votes.retain(|vote| vote.1 != 0);
        votes
    }

    /// Calls `visit` with the outcome table of each level, for the enabled hypotheses that satisfy `is_selected`.
    /// `ranks` must have no move, since each entry of a table is computed by moving one hypothesis.
    pub fn for_each_table(
        &self,
        ranks: Ranks,
        is_selected: &dyn Fn(HypothesisId) -> bool,
        visit: &mut TableVisitor,
    ) {
        let is_included = |hypothesis| ranks.get(hypothesis) != DISABLED && is_selected(hypothesis);
        self.for_each_level(ranks, |instance| instance.hypothesis.is_some_and(is_included), visit)
    }

    fn for_each_level(
        &self,
        ranks: Ranks,
        is_selected: impl Fn(&LevelRule) -> bool,
        mut visit: impl FnMut(&[(HypothesisId, u32)]),
    ) {
        let mut true_literals = None;
        for level in &self.levels {
            // In a first-match level, rules with the same claims have the same outcome.
            let (mut table, mut cache) =
                (OutcomeTable::new(), SmallVec::<[(LiteralMask, u32); 4]>::new());
            for instance in level.instances.iter().filter(|instance| is_selected(instance)) {
                let is_applicable = instance.reads == 0
                    || instance.reads
                        & !*true_literals
                            .get_or_insert_with(|| self.resolve_levels(ranks).true_literals)
                        == 0;
                let Some(promoted) = instance.hypothesis.filter(|&hypothesis| {
                    is_applicable && table.last().is_none_or(|last| last.0 != hypothesis)
                }) else {
                    continue;
                };
                let cached_outcome =
                    cache.iter().find(|entry| entry.0 == instance.claims).map(|entry| entry.1);
                let outcome = cached_outcome
                    .unwrap_or_else(|| self.resolve_outcome(ranks.with_move(promoted, 0)));
                cache.extend(cached_outcome.is_none().then_some((instance.claims, outcome)));
                table.push((promoted, outcome));
            }
            if !table.is_empty() {
                visit(&table);
            }
        }
    }

    /// Whether its outcome tables give the exact effect of moving any one hypothesis.
    pub fn has_exact_tables(&self) -> bool {
        let mut occurrences = SmallVec::<[(HypothesisId, usize); 64]>::new();
        for (index, level) in self.levels.iter().enumerate() {
            occurrences.extend(
                level.instances.iter().filter_map(|instance| Some((instance.hypothesis?, index))),
            );
        }
        occurrences.sort_unstable();
        self.levels.iter().all(|level| level.is_first_match)
            && occurrences.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1 == pair[1].1)
    }

    /// For each level in which the order can matter, its hypotheses that satisfy `is_enabled`.
    pub fn find_competitors(
        &self,
        is_enabled: &dyn Fn(HypothesisId) -> bool,
    ) -> Vec<Vec<HypothesisId>> {
        let find_in_level = |level: &Level| {
            let iter_enabled = || {
                level
                    .instances
                    .iter()
                    .filter(|instance| instance.hypothesis.is_some_and(is_enabled))
            };
            let first_claims = iter_enabled().next()?.claims;
            let mut competitors =
                Vec::from_iter(iter_enabled().filter_map(|instance| instance.hypothesis));
            competitors.dedup();
            (competitors.len() > 1
                && iter_enabled().any(|instance| instance.claims != first_claims))
            .then_some(competitors)
        };
        self.levels.iter().filter_map(find_in_level).collect()
    }

    /// For each rule, its hypothesis and the hypotheses of one way to satisfy its conditions.
    pub(super) fn collect_arguments(&self) -> Vec<Vec<HypothesisId>> {
        let build_argument = |root: &LevelRule| {
            let (mut used, mut required_literals) = (Vec::from_iter(root.hypothesis), root.reads);
            for instance in self.levels.iter().rev().flat_map(|level| &level.instances) {
                if instance.claims & required_literals != 0 {
                    used.extend(instance.hypothesis);
                    required_literals = required_literals & !instance.claims | instance.reads;
                }
            }
            used
        };
        self.iter_instances().filter(|instance| instance.reads != 0).map(build_argument).collect()
    }

    pub(super) fn is_valid(&self, hypothesis_count: usize, outcome_count: usize) -> bool {
        let is_valid_slot = |slot: SlotId| slot.index() < self.constraints.len();
        let is_valid_mask =
            |mask: LiteralMask| iter_set_bits(mask).all(|index| index < self.literals.len());
        let mut implications =
            self.constraints.iter().flat_map(|constraints| &constraints.implications);
        let choice_count =
            self.query_literals.iter().try_fold(1_u32, |choice_count, &query_literal| {
                match query_literal {
                    StagedLiteral::Ground(claim) => {
                        is_valid_slot(claim.slot).then_some(choice_count)
                    }
                    StagedLiteral::Choice(slot, options) => choice_count
                        .checked_mul(options.count_ones())
                        .filter(|_| is_valid_slot(slot) && is_valid_mask(options)),
                }
            });
        choice_count
            .and_then(|choice_count| choice_count.checked_add(Self::FIRST_YES))
            .is_some_and(|count| count as usize == outcome_count)
            && self.literals.iter().all(|literal| is_valid_slot(literal.slot))
            && self.levels.iter().all(|level| is_valid_mask(level.literals))
            && self.iter_instances().all(|instance| {
                is_valid_mask(instance.reads | instance.claims)
                    && instance
                        .hypothesis
                        .is_none_or(|hypothesis| hypothesis.index() < hypothesis_count)
            })
            && implications.all(|implication| {
                implication.conditions.iter().chain(&implication.conclusion).all(|atom| {
                    is_valid_slot(atom.0) && !atom.1.has_tag(optacc_compiler::term::Tag::Variable)
                })
            })
    }
}
