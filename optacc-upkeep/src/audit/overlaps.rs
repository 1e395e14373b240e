//! Finds the pairs of rules that can clash.

use std::rc::Rc;

use optacc_core::Theory;
use optacc_runtime::{Map, OrderedMap, Set};

use super::isolation::RuleIsolator;
use super::{Auditor, Overlap};
use crate::probe::Probe;
use crate::symbolic::graph::{FALSE, Lit, TRUE};
use crate::symbolic::{
    DecisionKind, EncodedDecision, Encoder, Inconclusive, Question, SearchResult,
};
use crate::{Example, Outcome};

/// The maximum number of pairs that are examined for one decision.
const MAX_PAIRS: usize = 20_000;
/// The examples of this many overlaps are simplified.
const MAX_SIMPLIFIED_OVERLAPS: usize = 200;
/// The maximum number of isolated theories that are kept. Each is linear in the number of rules.
const MAX_CACHED_THEORIES: usize = 512;

/// The indexes of two rules of a decision, the higher first, and the test that they clash.
type Clash = ([usize; 2], Lit);

/// Each pair of defaults that might clash, up to one more than [`MAX_PAIRS`].
pub fn list_clashes<'s>(
    decision: &EncodedDecision<'s>,
    encoder: &mut Encoder<'s, '_>,
) -> Vec<Clash> {
    let defaults = Vec::from_iter(
        decision
            .rules
            .iter()
            .map(|ranked| &*ranked.rule)
            .enumerate()
            .filter(|(_, rule)| rule.name.is_some()),
    );
    let mut clashes = Vec::new();
    for (position, &(first, higher)) in defaults.iter().enumerate() {
        for &(second, lower) in defaults[position + 1..]
            .iter()
            .filter(|(_, lower)| lower.region.intersects(&higher.region))
        {
            let clash = encoder.encode_rule_clash([higher, lower], &decision.key);
            clashes.extend((clash != FALSE).then_some(([first, second], clash)));
            if clashes.len() > MAX_PAIRS {
                return clashes;
            }
        }
    }
    clashes
}

impl<'s> Auditor<'s> {
    pub(super) fn find_overlaps<'d>(
        &mut self,
        decisions: impl Iterator<Item = (&'d Rc<EncodedDecision<'s>>, Vec<Clash>)>,
    ) where
        's: 'd,
    {
        let (mut found, mut unsettled) = (Set::default(), OrderedMap::default());
        for (decision, clashes) in decisions.filter(|(_, clashes)| !clashes.is_empty()) {
            if clashes.len() > MAX_PAIRS {
                let question = format!(
                    "which further rules for `{}` can clash, since too many may",
                    decision.key
                );
                self.audit.unsure.push(
                    Inconclusive::new(question, None).with_decision(decision.key.to_string()),
                );
            }
            let graph = &mut self.space.graph;
            // If a hard rule gives the value, no default does.
            let hard_rules = decision
                .rules
                .iter()
                .filter(|ranked| ranked.rule.name.is_none() && decision.kind != DecisionKind::List);
            let resolving = hard_rules.filter(|ranked| {
                ranked
                    .rule
                    .instances
                    .iter()
                    .flat_map(|instance| &instance.claims)
                    .all(|claim| claim.is_resolving())
            });
            let conditions = [
                !graph.add_or(resolving.map(|ranked| ranked.decides)),
                graph.add_existence_test(decision.key.subject),
            ];
            let (probe, isolator) = (
                Probe::new(&decision.key, decision.kind, graph),
                RuleIsolator::new(self.rulebook.theory, decision),
            );
            let mut checker = ClashChecker { probe, isolator, theories: Map::default() };
            for (indexes, clash) in clashes.into_iter().take(MAX_PAIRS) {
                let rules = indexes.map(|index| &decision.rules[index].rule);
                let names = rules.map(|rule| rule.name.unwrap_or_default());
                if found.contains(&names) {
                    continue;
                }
                let goal = self.space.graph.add_and([clash, conditions[0], conditions[1]]);
                let is_shown = self.audit.overlaps.len() < MAX_SIMPLIFIED_OVERLAPS;
                // Otherwise a higher rule or a bound might decide the example for the lower one.
                let preference = if is_shown { decision.rules[indexes[0]].decides } else { TRUE };
                match self.space.find_example(Question {
                    is_shown,
                    preference,
                    ..Question::new(goal, &mut |example| checker.check_clash(example, names))
                }) {
                    SearchResult::Example(example, _) => {
                        found.insert(names);
                        let has_fallback = rules.iter().any(|rule| rule.applies == TRUE);
                        self.audit.overlaps.push(Overlap {
                            rules: names.map(str::to_owned),
                            has_fallback,
                            example,
                        });
                    }
                    SearchResult::Impossible => {}
                    SearchResult::Unknown { is_settled_for_short_lists } => {
                        let approximation = rules
                            .iter()
                            .find_map(|rule| rule.notes.approximation.as_ref())
                            .or(decision.approximation.as_ref());
                        let question =
                            format!("whether `{}` and `{}` can clash", names[0], names[1]);
                        unsettled.insert(
                            names,
                            Inconclusive::new(question, approximation)
                                .with_list_bound(is_settled_for_short_lists),
                        );
                    }
                }
            }
        }
        self.audit.unsure.extend(
            unsettled
                .into_iter()
                .filter(|(names, _)| !found.contains(names))
                .map(|(_, inconclusive)| inconclusive),
        );
    }
}

/// Checks by running the theory that two rules clash on an example.
struct ClashChecker<'s> {
    probe: Probe,
    isolator: RuleIsolator<'s>,
    /// For each rule, the theory in which it is alone.
    theories: Map<&'s str, Theory>,
}

impl<'s> ClashChecker<'s> {
    /// The outcome if the rule `name` is alone, and gives the decision a value.
    fn find_isolated_outcome(&mut self, example: &Example, name: &'s str) -> Option<Outcome> {
        if self.theories.len() >= MAX_CACHED_THEORIES {
            self.theories.clear();
        }
        let theory =
            self.theories.entry(name).or_insert_with(|| self.isolator.isolate_rules(&[name]));
        self.probe.prove_outcome(theory, example).filter(|outcome| {
            outcome.value.is_some() && outcome.because.iter().any(|rule| rule == name)
        })
    }

    /// Two rules clash if one gives a value when it is alone, but not when it is below the other.
    fn check_clash(&mut self, example: &Example, names: [&'s str; 2]) -> bool {
        let outcomes = names.map(|name| self.find_isolated_outcome(example, name));
        if let [Some(higher), Some(lower)] = &outcomes
            && higher.value.as_ref().is_some_and(|value| value.is_scalar())
        {
            return higher.value != lower.value;
        }
        outcomes.iter().zip([[names[1], names[0]], names]).any(|(alone, order)| {
            let find_outcome =
                || self.probe.prove_outcome(&self.isolator.isolate_rules(&order), example);
            alone.as_ref().is_some_and(|alone| {
                find_outcome().is_some_and(|outcome| outcome.value != alone.value)
            })
        })
    }
}
