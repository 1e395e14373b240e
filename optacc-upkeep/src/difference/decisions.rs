//! Compares each decision of two versions, and finds an example of each kind of change.

use std::rc::Rc;

use optacc_core::view::TheoryView;
use optacc_core::{Columns, Result, Theory};
use optacc_runtime::{OrderedMap, Set};

use super::{Difference, Witness};
use crate::probe::Probe;
use crate::symbolic::graph::{FALSE, Graph, Lit, TRUE};
use crate::symbolic::{
    Assignment, DecisionKey, DecisionKind, EncodedDecision, EncodedRule, Encoder, Inconclusive,
    InputSpace, Question, Rulebook, SearchResult, UnanalyzedRule,
};
use crate::{Example, Outcome};

/// The maximum number of kinds of change that are listed for one decision.
const MAX_CHANGE_KINDS: usize = 100;
/// The number of mutations that are tried for the first example of any change.
const FIRST_EXAMPLE_MUTATIONS: usize = 3000;

/// The number of the most recent examples that are tried for the next decision.
const MAX_CANDIDATES: usize = 4;

/// One decision in each version, or `None` where a version lacks it.
type DecisionVersions<'s> = [Option<Rc<EncodedDecision<'s>>>; 2];

/// A decision that may differ between the versions.
struct Comparison<'s> {
    key: DecisionKey,
    kind: DecisionKind,
    versions: DecisionVersions<'s>,
    is_changed: Lit,
}

impl Difference {
    pub(super) fn compare_decisions(
        &mut self,
        rulebooks: &[Rulebook; 2],
        is_requested: &dyn Fn(&str) -> bool,
        seeds: &[Example],
    ) -> Result<()> {
        let theories = rulebooks.each_ref().map(|rulebook| rulebook.theory);
        let mut space = InputSpace::new(&[theories[1], theories[0]])?;
        let mut encoder = Encoder::new(&rulebooks[0], &mut space.graph, &mut space.prover, None);
        let (old_decisions, old_unanalyzed) = encoder.encode_all();
        let reference = encoder.into_decisions();
        let mut encoder = Encoder::new(
            &rulebooks[1],
            &mut space.graph,
            &mut space.prover,
            Some((&rulebooks[0], &reference)),
        );
        let (new_decisions, new_unanalyzed) = encoder.encode_all();

        // A list is compared as a whole if either version computes its items.
        let computed_lists = Set::from_iter(
            old_decisions
                .iter()
                .chain(&new_decisions)
                .filter(|decision| decision.kind == DecisionKind::List)
                .map(|decision| &decision.key.predicate),
        );
        let mut decisions = OrderedMap::<DecisionKey, DecisionVersions>::default();
        for (version, version_decisions) in [&old_decisions, &new_decisions].into_iter().enumerate()
        {
            for decision in
                version_decisions.iter().filter(|decision| is_requested(&decision.key.predicate))
            {
                let item = decision
                    .key
                    .item
                    .clone()
                    .filter(|_| !computed_lists.contains(&decision.key.predicate));
                decisions.entry(DecisionKey { item, ..decision.key.clone() }).or_default()
                    [version] = Some(decision.clone());
            }
        }
        let is_unchanged = |name: &str| {
            rulebooks[0].fingerprints.compute_fingerprint(name)
                == rulebooks[1].fingerprints.compute_fingerprint(name)
        };
        let is_same_text = || theories[0].to_string() == theories[1].to_string();
        for (rulebook, unanalyzed) in rulebooks
            .iter()
            .zip([old_unanalyzed, new_unanalyzed])
            .filter(|(_, unanalyzed)| !unanalyzed.is_empty() && !is_same_text())
        {
            for UnanalyzedRule { name, span, predicate } in
                unanalyzed.into_iter().filter(|rule| !rule.predicate.is_some_and(is_unchanged))
            {
                let inconclusive = Inconclusive::new(
                    format!("whether `{name}` does the same in both"),
                    Some(&rulebook.describe_approximation(span)),
                );
                let is_new =
                    self.unsure.iter().all(|existing| existing.question != inconclusive.question);
                self.unsure.extend(is_new.then_some(Inconclusive {
                    decision: predicate.map(str::to_owned),
                    ..inconclusive
                }));
            }
        }
        if decisions.is_empty() && self.unsure.is_empty() && !is_same_text() {
            self.unsure.push(Inconclusive::new(
                "whether they agree, since neither has a decision to compare".to_owned(),
                None,
            ));
        }

        let mut comparisons = Vec::new();
        for (key, versions) in
            decisions.into_iter().filter(|(key, _)| !is_unchanged(&key.predicate))
        {
            let kind = if computed_lists.contains(&key.predicate) {
                DecisionKind::List
            } else {
                versions
                    .iter()
                    .flatten()
                    .next()
                    .map_or(DecisionKind::Value, |decision| decision.kind)
            };
            let changes = [
                encode_value_change(&key, &versions, &mut encoder),
                encode_error_change(&versions, rulebooks, encoder.graph()),
            ];
            let conditions =
                [encoder.graph().add_or(changes), encoder.graph().add_existence_test(key.subject)];
            comparisons.push(Comparison {
                is_changed: encoder.graph().add_and(conditions),
                key,
                kind,
                versions,
            });
        }
        comparisons.retain(|comparison| comparison.is_changed != FALSE);
        if comparisons.is_empty() {
            return Ok(());
        }
        let with_values =
            new_decisions.iter().filter(|decision| decision.kind == DecisionKind::Value);
        space.prepare_searches(
            &Vec::from_iter(with_values.map(|decision| decision.term.has_value)),
            seeds,
        );
        // An example is most useful if `ask` accepts it, so no other decision should be an error.
        let errors = Vec::from_iter(
            old_decisions
                .iter()
                .map(|decision| encode_error(decision, &rulebooks[0], &mut space.graph)),
        );
        let has_no_error = !space.graph.add_or(errors);
        // A change to one decision often changes those that read it, on the same input.
        let mut candidates = Vec::new();
        for comparison in &comparisons {
            let inputs =
                self.find_witnesses(comparison, theories, has_no_error, &candidates, &mut space);
            candidates.splice(..0, inputs);
            candidates.truncate(MAX_CANDIDATES);
        }
        Ok(())
    }

    /// Searches for a witness of each kind of change, where a kind is a pair of deciding rules. Returns their inputs.
    fn find_witnesses(
        &mut self,
        comparison: &Comparison,
        theories: [&Theory; 2],
        preference: Lit,
        candidates: &[Assignment],
        space: &mut InputSpace,
    ) -> Vec<Assignment> {
        let mut inputs = Vec::new();
        let may_differ = |example: &Example| may_have_different_results(theories, example);
        let Comparison { key, kind, versions, is_changed } = comparison;
        let probe = Probe::new(key, *kind, &space.graph);
        let find_outcomes = |example: &Example| {
            let find_outcome = |theory: &Theory| match Columns::can_label(theory, &key.predicate)
                || TheoryView(theory).collect_used_names().contains(&key.predicate)
            {
                true => probe.find_outcome(theory, example),
                false => Some(Outcome::default()),
            };
            Some([find_outcome(theories[0])?, find_outcome(theories[1])?])
                .filter(|[old, new]| !old.agrees_with(new))
        };
        let get_deciders = |outcomes: &[Outcome; 2]| {
            outcomes.each_ref().map(|outcome| {
                outcome.because.first().cloned().filter(|_| *kind != DecisionKind::List)
            })
        };
        let (mut conditions, mut known_kinds) = (vec![*is_changed], Set::default());
        let is_settled_for_short_lists = loop {
            let goal = space.graph.add_and(conditions.iter().copied());
            let mut is_new_kind = |example: &Example| {
                find_outcomes(example)
                    .is_some_and(|outcomes| !known_kinds.contains(&get_deciders(&outcomes)))
            };
            let question = Question {
                preference,
                candidates,
                filter: Some(&may_differ),
                ..Question::new(goal, &mut is_new_kind)
            };
            let mutation_count = if self.witnesses.is_empty() {
                FIRST_EXAMPLE_MUTATIONS
            } else {
                question.mutation_count
            };
            let (example, assignment) =
                match space.find_example(Question { mutation_count, ..question }) {
                    SearchResult::Example(example, assignment)
                        if known_kinds.len() < MAX_CHANGE_KINDS =>
                    {
                        (example, assignment)
                    }
                    SearchResult::Example(..) => break false,
                    SearchResult::Impossible => return inputs,
                    SearchResult::Unknown { is_settled_for_short_lists } => {
                        break is_settled_for_short_lists;
                    }
                };
            let Some(outcomes) = find_outcomes(&example) else { break false };
            known_kinds.insert(get_deciders(&outcomes));
            let [old, new] = outcomes;
            let mut tests = Vec::new();
            for (decision, outcome) in
                versions.iter().zip([&old, &new]).filter(|_| *kind != DecisionKind::List)
            {
                tests.extend(
                    decision
                        .as_ref()
                        .map(|decision| encode_decider(decision, outcome, &mut space.graph)),
                );
            }
            let is_same_kind = space.graph.add_and(tests);
            // The graph may name another rule than the theory does, as it does for a hard rule that reads a decision.
            let is_recognised =
                space.start_search(assignment.clone()).evaluate_literal(is_same_kind)
                    != Some(false);
            conditions.push(if is_recognised { !is_same_kind } else { FALSE });
            inputs.push(assignment);
            self.witnesses.push(Witness { decision: probe.format_name(), old, new, example });
        };
        let question = format!(
            "whether `{key}` changes {}",
            if known_kinds.is_empty() { "at all" } else { "in other ways too" }
        );
        let approximation =
            versions.iter().flatten().find_map(|decision| decision.approximation.as_ref());
        self.unsure.push(
            Inconclusive::new(question, approximation)
                .with_list_bound(is_settled_for_short_lists)
                .with_decision(key.to_string()),
        );
        inputs
    }
}

/// `false` if the procedures of both versions give `example` the same values, or both give an error.
fn may_have_different_results(theories: [&Theory; 2], example: &Example) -> bool {
    let decide = |theory: &Theory| {
        let decisions = theory.decide(&theory.input(example).ok()?).ok()?;
        let entries = decisions.list_with_paths().into_iter();
        Some(Vec::from_iter(entries.map(|(path, decision)| (path, decision.value().cloned()))))
    };
    theories.iter().any(|theory| TheoryView(theory).schema().records.is_empty())
        || decide(theories[0]) != decide(theories[1])
}

/// The test that `decision` is decided by the first rule behind `outcome`, or by no default if that is not one of its own.
fn encode_decider(decision: &EncodedDecision, outcome: &Outcome, graph: &mut Graph) -> Lit {
    let is_resolving = |rule: &EncodedRule| {
        rule.name.is_some()
            && rule
                .instances
                .iter()
                .flat_map(|instance| &instance.claims)
                .any(|claim| claim.is_resolving())
    };
    let defaults = decision.rules.iter().filter(|ranked| is_resolving(&ranked.rule));
    match defaults
        .clone()
        .find(|ranked| ranked.rule.name == outcome.because.first().map(String::as_str))
    {
        Some(ranked) => ranked.decides,
        None if outcome.error.is_some() => !decision.term.has_value,
        None => !graph.add_or(defaults.map(|ranked| ranked.decides)),
    }
}

/// The test that deciding `decision` is an error.
fn encode_error(decision: &EncodedDecision, rulebook: &Rulebook, graph: &mut Graph) -> Lit {
    let is_missing = if rulebook.is_required(&decision.key.predicate) {
        !decision.term.has_value
    } else {
        FALSE
    };
    let causes = [
        graph.add_or([decision.term.is_uncertain, decision.is_contradicted, is_missing]),
        graph.add_existence_test(decision.key.subject),
    ];
    graph.add_and(causes)
}

fn encode_error_change(
    versions: &DecisionVersions,
    rulebooks: &[Rulebook; 2],
    graph: &mut Graph,
) -> Lit {
    let [old, new] = [0, 1].map(|version| {
        versions[version]
            .as_ref()
            .map_or(FALSE, |decision| encode_error(decision, &rulebooks[version], graph))
    });
    graph.add_xor(old, new)
}

fn encode_value_change<'s>(
    key: &DecisionKey,
    versions: &DecisionVersions<'s>,
    encoder: &mut Encoder<'s, '_>,
) -> Lit {
    let kinds = Vec::from_iter(versions.iter().flatten().map(|decision| decision.kind));
    match (versions, &kinds[..]) {
        // Where the two are not comparable, the search tries any input.
        (_, [old, new]) if old != new => encoder.graph().add_unknown(key, None),
        (_, [DecisionKind::List, ..]) => {
            let [old, new] = versions
                .each_ref()
                .map(|decision| decision.as_ref().map_or(&[][..], |decision| &decision.items));
            let changes =
                [encoder.encode_extra_item(old, new), encoder.encode_extra_item(new, old)];
            encoder.graph().add_or(changes)
        }
        // For an item of a list, a denial is the same as absence.
        _ if key.item.is_some() => {
            let [old, new] = versions.each_ref().map(|decision| {
                decision
                    .as_ref()
                    .map_or(FALSE, |decision| decision.encode_flag_test(true, encoder.graph()))
            });
            encoder.graph().add_xor(old, new)
        }
        ([Some(old), Some(new)], _) => old.encode_value_change(new, encoder.graph()),
        _ => versions.iter().flatten().next().map_or(TRUE, |decision| decision.term.has_value),
    }
}
