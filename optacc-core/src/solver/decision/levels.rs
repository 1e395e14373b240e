//! Sorts the rule instances of a replay record into levels, each after the levels that it reads.

use optacc_compiler::program::{Claim, SlotConstraints, SlotId};
use optacc_compiler::term::{Arguments, Term};
use petgraph::unionfind::UnionFind;
use smallvec::{SmallVec, smallvec};

use super::replay::{RecordBuilder, RuleInstance};
use super::{DecisionQuery, PlanAbort};
use crate::conflict::{
    Conflict, Level, LevelRule, ReplayRecord, StagedConflict, StagedLiteral, iter_set_bits,
};
use crate::solver::RawAnswer;

/// The maximum number of outcomes in a replay record.
const MAX_OUTCOMES: usize = 1024;

/// The index of `item` in `items`, to which it is appended if it is new.
fn find_or_append<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|existing| *existing == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

/// Numbers literals in order of appearance.
#[derive(Default)]
struct LiteralNumbering(Vec<Claim>);

impl LiteralNumbering {
    /// The bit set of the numbers of `claims`. Inconclusive beyond 64 distinct literals.
    fn intern_as_bit_set(&mut self, claims: &[Claim]) -> Result<u64, PlanAbort> {
        claims.iter().try_fold(0, |bits, claim| {
            let index = find_or_append(&mut self.0, *claim);
            Ok(bits | 1_u64.checked_shl(index as u32).ok_or(PlanAbort::Inconclusive)?)
        })
    }
}

impl RecordBuilder<'_> {
    /// Builds the replay record of `query`. `query_claims` holds its literals, with the record's slot numbers.
    pub fn into_staged_record(
        mut self,
        query: &DecisionQuery,
        query_claims: &[Claim],
    ) -> Result<ReplayRecord<RawAnswer>, PlanAbort> {
        let instance_levels = self.assign_levels()?;
        let get_level = |slot: SlotId| instance_levels[self.get_stage_instance(slot)];
        let level_count = instance_levels.iter().max().map_or(0, |last| last + 1);
        let mut levels =
            vec![Level { instances: Vec::new(), literals: 0, is_first_match: true }; level_count];
        let mut literals = LiteralNumbering::default();
        for RuleInstance { stage_instance, hypothesis, strength, reads, claims } in &self.instances
        {
            let level_rule = LevelRule {
                hypothesis: *hypothesis,
                strength: *strength,
                reads: literals.intern_as_bit_set(reads)?,
                claims: literals.intern_as_bit_set(claims)?,
            };
            let level_rules = &mut levels[instance_levels[*stage_instance]].instances;
            if !level_rules
                .iter()
                .rev()
                .take_while(|other| other.hypothesis == level_rule.hypothesis)
                .any(|other| *other == level_rule)
            {
                level_rules.push(level_rule);
            }
        }

        let (mut outcomes, mut query_literals) = (vec![Arguments::new()], Vec::new());
        for (literal, &claim) in query.0.iter().zip(query_claims) {
            if !literal.has_variable_value() {
                query_literals.push(StagedLiteral::Ground(claim));
                literals.intern_as_bit_set(&[claim])?;
                continue;
            }
            let options = Vec::from_iter(
                self.collect_distinct_values(claim.slot)
                    .into_iter()
                    .map(|value| Claim { value, ..claim }),
            );
            let is_ranked_by_order = self.constraints[claim.slot].exclusive.is_some()
                || options.len() <= 1
                || self.has_one_value_per_hypothesis(claim.slot);
            if !is_ranked_by_order || outcomes.len() * options.len() > MAX_OUTCOMES {
                return Err(PlanAbort::Inconclusive);
            }
            let options = literals.intern_as_bit_set(&options)?;
            for prefix in std::mem::take(&mut outcomes) {
                for index in iter_set_bits(options) {
                    let mut outcome = prefix.clone();
                    if literal.is_output {
                        outcome.push(literals.0[index].value);
                    }
                    outcomes.push(outcome);
                }
            }
            query_literals.push(StagedLiteral::Choice(claim.slot, options));
        }
        for (index, literal) in literals.0.iter().enumerate() {
            levels[get_level(literal.slot)].literals |= 1 << index;
        }
        for level in &mut levels {
            level.is_first_match = is_first_match(level, &literals.0, &self.constraints);
            level.instances.shrink_to_fit();
        }

        // Terms differ between queries, so values are renumbered to make equivalent records equal.
        // `IDK` keeps its term.
        let mut values = Vec::with_capacity(16);
        let mut renumber = |slot: SlotId, value: &mut Term| {
            if *value == Term::ABSTENTION {
                return;
            }
            *value = Term::from_usize(find_or_append(&mut values, (slot, *value)));
        };
        literals.0.iter_mut().for_each(|claim| renumber(claim.slot, &mut claim.value));
        for literal in &mut query_literals {
            if let StagedLiteral::Ground(claim) = literal {
                renumber(claim.slot, &mut claim.value);
            }
        }
        for constraints in &mut self.constraints {
            for implication in &mut constraints.implications {
                for (slot, value) in
                    implication.conditions.iter_mut().chain(&mut implication.conclusion)
                {
                    renumber(*slot, value);
                }
            }
        }
        let mut answers: SmallVec<[RawAnswer; 3]> = smallvec![RawAnswer::Idk, RawAnswer::No];
        answers.extend(outcomes.into_iter().map(RawAnswer::Yes));
        let staged = StagedConflict {
            constraints: self.constraints,
            literals: literals.0,
            levels,
            query_literals,
        };
        Ok(ReplayRecord { outcomes: answers, conflict: Conflict::Staged(Box::new(staged)) })
    }

    /// Whether each hypothesis gives the multi-valued `slot` at most one value, so that values arrive in rank order.
    fn has_one_value_per_hypothesis(&self, slot: SlotId) -> bool {
        let mut claimed_values = Vec::new();
        for instance in &self.instances {
            let values =
                instance.claims.iter().filter(|claim| claim.slot == slot && claim.is_positive);
            claimed_values.extend(values.map(|claim| (instance.hypothesis, claim.value)));
        }
        claimed_values.dedup();
        let mut conclusions = self
            .constraints
            .iter()
            .flat_map(|constraints| &constraints.implications)
            .filter_map(|implication| implication.conclusion);
        conclusions.all(|atom| atom.0 != slot)
            && claimed_values.iter().all(|entry| entry.0.is_some())
            && claimed_values.windows(2).all(|pair| pair[0].0 != pair[1].0)
    }

    /// Returns the level of each stage instance. Stage instances that share a claim get the same level.
    fn assign_levels(&self) -> Result<Vec<usize>, PlanAbort> {
        let (instance_count, mut shared) =
            (self.stage_instance_count(), UnionFind::<usize>::new(self.stage_instance_count()));
        let mut reads = Vec::new();
        for instance in &self.instances {
            let owner = instance.stage_instance.index();
            instance.claims.iter().for_each(|claim| {
                _ = shared.union(owner, self.get_stage_instance(claim.slot).index())
            });
            for read in &instance.reads {
                find_or_append(&mut reads, (owner, self.get_stage_instance(read.slot).index()));
            }
        }
        let (components, mut depths) = (shared.into_labeling(), vec![0; instance_count]);
        while let Some(&(reader, dependency)) = reads.iter().find(|&&(reader, dependency)| {
            depths[components[reader]] <= depths[components[dependency]]
        }) {
            depths[components[reader]] = depths[components[dependency]] + 1;
            if depths[components[reader]] > instance_count {
                return Err(PlanAbort::Inconclusive);
            }
        }
        // The key orders components by depth, then by index.
        let keys =
            Vec::from_iter(components.iter().map(|&group| depths[group] * instance_count + group));
        let mut order = keys.clone();
        order.sort_unstable();
        order.dedup();
        Ok(keys.iter().map(|key| order.partition_point(|other| other < key)).collect())
    }
}

/// Whether any two hypothesis instances in `level` make the same claims or conflict.
fn is_first_match(level: &Level, literals: &[Claim], constraints: &[SlotConstraints]) -> bool {
    let conflicts = |a: Claim, b: Claim| {
        a.slot == b.slot
            && if a.value == b.value {
                a.is_positive != b.is_positive
            } else {
                a.is_positive && b.is_positive && constraints[a.slot].exclusive.is_some()
            }
    };
    let mut claim_sets = SmallVec::<[u64; 8]>::new();
    for item in level.instances.iter().filter(|item| item.hypothesis.is_some()) {
        let conflicts_with = |&other: &u64| {
            iter_set_bits(other)
                .any(|a| iter_set_bits(item.claims).any(|b| conflicts(literals[a], literals[b])))
        };
        if !claim_sets.contains(&item.claims) {
            if !claim_sets.iter().all(conflicts_with) {
                return false;
            }
            claim_sets.push(item.claims);
        }
    }
    true
}
