//! Finds the inputs for which a decision has no value, one of each kind.
//!
//! A kind is a minimal set of results of the tests in the decision's rules that leaves it with no value.

use optacc_core::ErrorKind;
use optacc_runtime::{OrderedMap, OrderedSet};

use super::{Auditor, Gap};
use crate::Example;
use crate::probe::Probe;
use crate::symbolic::graph::{Bound, Lit, Node, NodeId, to_number};
use crate::symbolic::{
    Assignment, EncodedDecision, Inconclusive, Observation, Question, SearchResult,
};

/// The maximum number of kinds of gap that are listed for one decision.
pub const MAX_GAPS: usize = 10;
/// A kind that has more tests than this is not minimised.
const MAX_MINIMISED_TESTS: usize = 32;

impl Auditor<'_> {
    pub(super) fn find_gaps(&mut self, decision: &EncodedDecision) {
        let (theory, graph) = (self.rulebook.theory, &mut self.space.graph);
        let (probe, is_required) = (
            Probe::new(&decision.key, decision.kind, graph),
            self.rulebook.is_required(&decision.key.predicate),
        );
        // A concluded `IDK` is a gap only if the decision is `required`.
        let is_gap = graph.add_and(
            [!decision.term.has_value]
                .into_iter()
                .chain((!is_required).then_some(!decision.abstains)),
        );
        let mut conditions = vec![is_gap, graph.add_existence_test(decision.key.subject)];
        let find_gap = |example: &Example| {
            probe.find_outcome(theory, example).filter(|outcome| {
                outcome.value.is_none() && outcome.error_kind != Some(ErrorKind::Inconsistent)
            })
        };
        let initial_count = self.audit.gaps.len();
        // Two kinds may have the same example, so more are tried than are listed.
        while self.audit.gaps.len() < initial_count + MAX_GAPS && conditions.len() < 4 * MAX_GAPS {
            let goal = self.space.graph.add_and(conditions.iter().copied());
            match self
                .space
                .find_example(Question::new(goal, &mut |example| find_gap(example).is_some()))
            {
                SearchResult::Example(example, assignment) => {
                    let kind = self.find_gap_kind(decision, is_gap, assignment);
                    conditions.push(!kind);
                    let error = find_gap(&example)
                        .and_then(|outcome| outcome.error)
                        .filter(|message| !is_required || !message.contains("` is required, but"));
                    let gap = Gap { decision: probe.format_name(), is_required, error, example };
                    self.audit
                        .gaps
                        .extend((!self.audit.gaps[initial_count..].contains(&gap)).then_some(gap));
                }
                SearchResult::Unknown { is_settled_for_short_lists } => {
                    let qualifier =
                        if self.audit.gaps.len() > initial_count { " other" } else { "" };
                    let question = format!(
                        "whether every{qualifier} input gets a value for `{}`",
                        decision.key
                    );
                    let inconclusive = Inconclusive::new(question, decision.approximation.as_ref())
                        .with_list_bound(is_settled_for_short_lists);
                    return self
                        .audit
                        .unsure
                        .push(inconclusive.with_decision(decision.key.to_string()));
                }
                SearchResult::Impossible => return,
            }
        }
    }

    /// The test that an input is of the same kind as `assignment`, on which `is_gap` holds.
    fn find_gap_kind(
        &mut self,
        decision: &EncodedDecision,
        is_gap: Lit,
        assignment: Assignment,
    ) -> Lit {
        let notes = || decision.rules.iter().map(|ranked| &ranked.rule.notes);
        let observations =
            OrderedSet::from_iter(notes().flat_map(|notes| notes.observations.iter().copied()));
        let mut search = self.space.start_search(assignment.clone());
        let mut get_result =
            |literal: Lit| search.evaluate_literal(literal).map(|holds| literal.with_sign(holds));
        // The result of each test, and whether its operands have values.
        let results = observations.into_iter().filter_map(|Observation { holds, has_operands }| {
            Some((get_result(holds)?, get_result(has_operands)))
        });
        let results = OrderedMap::from_iter(results);
        let mut others = Vec::from_iter(
            decision
                .rules
                .iter()
                .flat_map(|ranked| [ranked.rule.applies, ranked.rule.is_uncertain])
                .filter_map(&mut get_result),
        );
        others.extend(get_result(decision.term.is_uncertain));

        let (graph, prover) = (&mut self.space.graph, &mut self.space.prover);
        let tests = Vec::from_iter(results.keys().copied());
        let implicant = prover
            .find_implying_subset(graph, &tests, is_gap)
            .or_else(|| prover.find_implying_subset(graph, &[tests, others].concat(), is_gap));
        let Some(mut implicant) = implicant else { return is_gap };
        for test in Vec::from_iter(
            implicant.iter().rev().copied().filter(|_| implicant.len() <= MAX_MINIMISED_TESTS),
        ) {
            let remaining =
                Vec::from_iter(implicant.iter().copied().filter(|&other| other != test));
            if remaining.len() < implicant.len() {
                implicant =
                    prover.find_implying_subset(graph, &remaining, is_gap).unwrap_or(implicant);
            }
        }
        implicant.extend(Vec::from_iter(implicant.iter().filter_map(|test| *results.get(test)?)));
        for &lookup in notes().flat_map(|notes| &notes.range_lookups) {
            implicant.extend(self.encode_hole(lookup, assignment.clone()));
        }
        self.space.graph.add_and(implicant)
    }

    /// If `lookup` finds no row on `assignment`, the test that its key is between the same two ends of ranges.
    fn encode_hole(&mut self, lookup: NodeId, assignment: Assignment) -> Option<Lit> {
        let Node::Lookup(table, keys) = self.space.graph.get_node(lookup).clone() else {
            return None;
        };
        let mut search = self.space.start_search(assignment);
        let values = keys.iter().map(|&key| search.find_value(key)).collect::<Option<Vec<_>>>()?;
        let (graph, key, position) =
            (&mut self.space.graph, *keys.last()?, Bound::inclusive(to_number(values.last()?)?));
        let table =
            Some(graph.get_table(table)).filter(|table| table.find_row(&values).is_none())?;
        let bounds = || {
            table
                .rows
                .iter()
                .filter(|row| values.starts_with(&row.keys))
                .flat_map(|row| row.range)
                .flatten()
        };
        let ends = [
            (bounds().filter(|&bound| bound <= position).max(), true),
            (bounds().filter(|&bound| bound > position).min(), false),
        ];
        let tests = Vec::from_iter(ends.into_iter().filter_map(|(bound, expected)| {
            Some(graph.add_threshold(key, bound?).with_sign(expected))
        }));
        Some(graph.add_and(tests))
    }
}
