//! Finds the rules that can never decide.

use std::rc::Rc;

use optacc_runtime::{Map, OrderedMap, Set};

use super::isolation::RuleIsolator;
use super::{Auditor, Dead};
use crate::Example;
use crate::probe::Probe;
use crate::symbolic::graph::Lit;
use crate::symbolic::{
    DecisionKey, DecisionKind, EncodedClaim, EncodedDecision, EncodedRule, Inconclusive, Question,
    SearchResult, UnanalyzedRule,
};

/// One decision that a rule takes part in, that rule, and whether it decides.
type RuleUse<'d, 's> = (&'d EncodedDecision<'s>, &'d EncodedRule<'s>, Lit);

/// Whether an answer names `rule` if that decides it. One that only forbids values is named in no answer.
fn is_named_in_answer(decision: &EncodedDecision, rule: &EncodedRule, is_declared: bool) -> bool {
    let mut claims =
        rule.instances.iter().flat_map(|instance| rule.decisions.iter().zip(&instance.claims));
    claims.any(|(key, claim)| {
        *key == decision.key
            && (matches!(claim, EncodedClaim::Value(_)) || is_declared && claim.is_resolving())
    })
}

impl<'s> Auditor<'s> {
    pub(super) fn find_dead_rules(
        &mut self,
        decisions: &[Rc<EncodedDecision<'s>>],
        unanalyzed: &[UnanalyzedRule],
    ) {
        let (mut uses, mut isolators) =
            (OrderedMap::<&str, Vec<RuleUse>>::default(), Map::default());
        for decision in decisions {
            for ranked in &decision.rules {
                ranked.rule.name.into_iter().for_each(|name| {
                    uses.entry(name).or_default().push((decision, &ranked.rule, ranked.decides))
                });
            }
        }
        let unanalyzed = Set::from_iter(unanalyzed.iter().map(|rule| rule.name));
        'rules: for (name, uses) in uses.into_iter().filter(|(name, _)| !unanalyzed.contains(name))
        {
            let mut inconclusive = None;
            for &(decision, rule, decides) in &uses {
                match self.find_deciding_example(name, (decision, rule, decides)) {
                    SearchResult::Example(..) => continue 'rules,
                    SearchResult::Impossible => {}
                    SearchResult::Unknown { is_settled_for_short_lists } => {
                        let approximation =
                            rule.notes.approximation.as_ref().or(decision.approximation.as_ref());
                        inconclusive = Some(
                            Inconclusive::new(
                                format!("whether `{name}` can ever decide"),
                                approximation,
                            )
                            .with_list_bound(is_settled_for_short_lists),
                        );
                    }
                }
            }
            match inconclusive {
                Some(inconclusive) => self.audit.unsure.push(inconclusive),
                None => {
                    let dead = self.describe_dead_rule(name, &uses, &mut isolators);
                    self.audit.dead.push(dead);
                }
            }
        }
    }

    fn find_deciding_example(
        &mut self,
        name: &str,
        (decision, rule, decides): RuleUse,
    ) -> SearchResult {
        let (theory, graph) = (self.rulebook.theory, &mut self.space.graph);
        let (probe, has_subject) = (
            Probe::new(&decision.key, decision.kind, graph),
            graph.add_existence_test(decision.key.subject),
        );
        let goal = graph.add_and([has_subject, decides]);
        let mut is_decider = |example: &Example| {
            probe.find_outcome(theory, example).is_some_and(|outcome| {
                outcome
                    .because
                    .iter()
                    .take(if decision.kind == DecisionKind::List { usize::MAX } else { 1 })
                    .any(|rule| rule == name)
            })
        };
        // With no value, a `required` decision is an error, which names no rule either.
        let reports_abstention = self.rulebook.get_declared_type(&decision.key.predicate).is_some()
            && !self.rulebook.is_required(&decision.key.predicate);
        let question = if is_named_in_answer(decision, rule, reports_abstention) {
            Question::new(goal, &mut is_decider)
        } else {
            Question::new_unchecked(goal)
        };
        self.space.find_example(Question { is_shown: false, ..question })
    }

    fn describe_dead_rule(
        &mut self,
        name: &str,
        uses: &[RuleUse<'_, 's>],
        isolators: &mut Map<DecisionKey, RuleIsolator<'s>>,
    ) -> Dead {
        let (theory, mut never_applies) = (self.rulebook.theory, true);
        for &(decision, rule, _) in uses {
            let graph = &mut self.space.graph;
            let (probe, has_subject) = (
                Probe::new(&decision.key, decision.kind, graph),
                graph.add_existence_test(decision.key.subject),
            );
            let goal = graph.add_and([has_subject, rule.applies]);
            let isolated = isolators
                .entry(decision.key.clone())
                .or_insert_with(|| RuleIsolator::new(theory, decision))
                .isolate_rules(&[name]);
            let find_winner =
                |example: &Example| probe.find_outcome(theory, example)?.because.into_iter().next();
            let is_checkable = is_named_in_answer(decision, rule, false);
            let mut is_overruled = |example: &Example| {
                let applies = || {
                    probe
                        .prove_outcome(&isolated, example)
                        .is_some_and(|outcome| outcome.because.iter().any(|rule| rule == name))
                };
                find_winner(example).is_some() && (!is_checkable || applies())
            };
            match self.space.find_example(Question {
                mutation_count: 0,
                ..Question::new(goal, &mut is_overruled)
            }) {
                SearchResult::Example(example, _) => {
                    return Dead {
                        rule: name.to_owned(),
                        overruled: find_winner(&example).map(|winner| (example, winner)),
                        never_applies: false,
                    };
                }
                result => never_applies &= matches!(result, SearchResult::Impossible),
            }
        }
        Dead { rule: name.to_owned(), overruled: None, never_applies }
    }
}
