//! The built-in transformations.

use optacc_core::view::{HypothesisId, Map, TheoryView, sort_by, sort_by_key};

use super::{Context, Revision, Transformation, describe_copy, is_significant};
use crate::induction::AllowedMoves;
use crate::rules::{CandidateCondition, Rule};
use crate::{Answer, Result};

/// The maximum number of pre-filtered revisions that a transformation proposes.
const MAX_PROPOSALS: usize = 60;

/// Drops a hypothesis, or a set that together gives a wrong answer, or restores a disabled default.
#[derive(Clone, Copy, Debug, Default)]
pub struct DropOrRestore;

/// Adds a condition to a default, or adds a copy of the default with that condition.
#[derive(Clone, Debug, Default)]
pub struct AddCondition {
    candidates: Vec<CandidateCondition>,
}

impl AddCondition {
    /// `candidates` are conditions to try on every default, such as `Vip(x)`. The first variable of each
    /// stands for the default's subject, unless the default has one of that name. For rows, tests on
    /// the columns are tried as well.
    ///
    /// # Errors
    ///
    /// A candidate is not a formula.
    pub fn new<S: AsRef<str>>(candidates: &[S]) -> Result<Self> {
        Ok(Self {
            candidates: candidates
                .iter()
                .map(|text| CandidateCondition::parse(text.as_ref()))
                .collect::<Result<_>>()?,
        })
    }
}

/// Removes a condition from a default.
#[derive(Clone, Copy, Debug, Default)]
pub struct RemoveCondition;

/// Adds a default that concludes `IDK`, where the answers score less than abstention would. It does so only if the
/// [`Utility`](crate::Utility) sets a score for `IDK`.
#[derive(Clone, Copy, Debug, Default)]
pub struct AddSilence;

/// Writes new rules from the columns of a table, or the fields of an input, wherever they belong among the others.
#[derive(Clone, Copy, Debug, Default)]
pub struct GrowRules;

impl Transformation for GrowRules {
    fn propose(&self, _: &Context) -> Vec<Revision> {
        Vec::new()
    }

    fn enable_moves(&self, moves: &mut AllowedMoves) {
        moves.can_add_rules = true;
    }
}

impl Transformation for DropOrRestore {
    fn propose(&self, context: &Context) -> Vec<Revision> {
        let view = TheoryView(context.theory);
        let mut error_weights = Map::<Vec<HypothesisId>, f64>::default();
        for result in context.evaluate_samples() {
            let mut wrong_hypotheses: Vec<HypothesisId> = result
                .votes
                .iter()
                .filter(|vote| vote.1 <= result.score && !view.is_hard(vote.0))
                .map(|vote| vote.0)
                .collect();
            wrong_hypotheses.dedup();
            if !result.outcome.is_correct && (2..=4).contains(&wrong_hypotheses.len()) {
                *error_weights.entry(wrong_hypotheses).or_default() += result.weight;
            }
        }
        let mut sets = Vec::from_iter(error_weights);
        sort_by(&mut sets, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let drop_all = |names: &[&str]| {
            let revision = Revision::new(format!("drop {}", names.join(", ")));
            names.iter().fold(revision, |revision, name| revision.dropping(name))
        };
        let mut revisions = Vec::new();
        for name in context.theory.order() {
            revisions.push(drop_all(&[name]));
        }
        for (set, _) in sets.iter().take(MAX_PROPOSALS) {
            revisions.push(drop_all(&Vec::from_iter(set.iter().map(|&rule| view.get_name(rule)))));
        }
        for rule in context.rules().iter().filter(|rule| !rule.is_enabled) {
            revisions.push(
                Revision::new(format!("restore {}", rule.name))
                    .adding(&rule.name, Rule::formula(&rule.conditions, &rule.conclusion)),
            );
        }
        revisions
    }
}

impl Transformation for AddCondition {
    fn propose(&self, context: &Context) -> Vec<Revision> {
        let mut revisions = Vec::new();
        for rule in context.rules().iter().filter(|rule| rule.is_enabled) {
            for candidate in &self.candidates {
                let Some(condition) = candidate
                    .format_for_rule(rule)
                    .filter(|condition| !rule.conditions.contains(condition))
                else {
                    continue;
                };
                let conditions = [&rule.conditions[..], std::slice::from_ref(&condition)].concat();
                let add_copy = |replaces_original| {
                    Revision::new(describe_copy(&rule.name, &condition, replaces_original))
                        .adding(&rule.name, Rule::formula(&conditions, &rule.conclusion))
                };
                revisions.push(add_copy(true).dropping(&rule.name));
                revisions.push(add_copy(false));
            }
        }
        revisions
    }

    fn enable_moves(&self, moves: &mut AllowedMoves) {
        moves.can_add_conditions = true;
    }
}

impl Transformation for RemoveCondition {
    fn propose(&self, context: &Context) -> Vec<Revision> {
        let mut revisions = Vec::new();
        for rule in context.rules().iter().filter(|rule| rule.is_enabled) {
            for (condition, formula) in rule.iter_condition_removals() {
                let description = format!("{}, without {condition}", rule.name);
                revisions.push(Revision::new(description).adding(&rule.name, formula));
            }
        }
        revisions
    }
}

impl Transformation for AddSilence {
    fn propose(&self, context: &Context) -> Vec<Revision> {
        if context.abstention_score.is_some() {
            return Vec::new();
        }
        let mut pair_gains = Map::<(HypothesisId, HypothesisId), (f64, f64)>::default();
        for result in context.evaluate_samples() {
            let gain = result.weight
                * (context.utility.score(result.sample, &Answer::Idk).unwrap_or(result.score)
                    - result.score);
            // Only the four highest-ranked hypotheses are paired, to bound the number of pairs.
            let mut ranked: Vec<HypothesisId> = result.votes.iter().map(|vote| vote.0).collect();
            sort_by_key(&mut ranked, |&hypothesis| context.order.rank(hypothesis));
            ranked.dedup();
            for &second in ranked.iter().take(4) {
                let sums = pair_gains.entry((ranked[0], second)).or_default();
                *sums = (sums.0 + gain, sums.1 + gain * gain);
            }
        }
        let find_rule = |hypothesis: HypothesisId| {
            context
                .rules()
                .iter()
                .find(|rule| rule.hypothesis == hypothesis && rule.abstention.is_some())
        };
        let mut revisions = Vec::new();
        pair_gains.retain(|_, (gain, sum_of_squares)| is_significant(*gain, *sum_of_squares));
        let mut pairs = Vec::from_iter(pair_gains);
        sort_by(&mut pairs, |a, b| b.1.0.total_cmp(&a.1.0).then(a.0.cmp(&b.0)));
        for &((first, second), _) in pairs.iter().take(MAX_PROPOSALS) {
            let (Some(first), Some(second)) = (find_rule(first), find_rule(second)) else {
                continue;
            };
            let (Some(subject), Some(abstention)) = (&first.subject, &first.abstention) else {
                continue;
            };
            let mut conditions = first.conditions.clone();
            let names = if second.name == first.name {
                format!("{} applies", first.name)
            } else {
                for condition in &second.portable_conditions {
                    conditions.push(condition.replace("?_0", subject));
                }
                format!("{} and {} apply", first.name, second.name)
            };
            let formula = Rule::formula(&conditions, abstention);
            revisions.push(
                Revision::new(format!("no answer where {names}"))
                    .adding("unsure", formula)
                    .copying(&first.name)
                    .copying(&second.name),
            );
        }
        revisions
    }

    fn enable_moves(&self, moves: &mut AllowedMoves) {
        moves.can_add_abstentions = true;
    }
}
