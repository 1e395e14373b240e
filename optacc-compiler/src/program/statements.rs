//! The source statements behind a decision, as traces show them.

use std::sync::Arc;

use optacc_runtime::trace::RuleSource;
use optacc_runtime::{Citation, OrderedSet, sort_by_key};

use super::{HypothesisId, Priorities, Program};
use crate::term::{Functor, PackedSpan};

/// The maximum number of rules that are examined for one decision.
pub const MAX_EXAMINED_RULES: usize = 100;

impl Program {
    pub fn cite_statement(&self, packed_span: PackedSpan) -> Option<Citation> {
        let span = packed_span.to_span()?;
        let location = self.sources.get_location(span);
        Some(Citation::new(self.sources.text(span).to_owned(), location.file, location.line))
    }

    /// The hypothesis that the statement at `span` declares.
    pub fn find_hypothesis(&self, span: PackedSpan) -> Option<HypothesisId> {
        self.hypotheses
            .binary_search_by_key(&span, |hypothesis| hypothesis.span)
            .ok()
            .map(HypothesisId::new)
    }

    /// `None` if `span` is not in the source.
    pub fn describe_rule(&self, span: PackedSpan) -> Option<Arc<RuleSource>> {
        let hypothesis = self.find_hypothesis(span).map(|id| &self.hypotheses[id]);
        Some(Arc::new(RuleSource {
            name: hypothesis
                .filter(|hypothesis| !hypothesis.is_hard)
                .map(|hypothesis| hypothesis.name.to_string()),
            reason: self.comments.find_doc(span.to_span()?).map(String::from),
            rule: self.cite_statement(span)?,
        }))
    }

    /// The span of each statement that concludes `predicate`. A span may be repeated.
    pub fn iter_concluding_spans(&self, predicate: Functor) -> impl Iterator<Item = PackedSpan> {
        let spans = self
            .get_predicate(predicate)
            .in_conclusions
            .iter()
            .map(|&(clause, _)| self.clauses[clause].span);
        spans.filter(|&span| span != PackedSpan::NONE)
    }

    /// The span of each enabled statement that concludes `predicate`, best first.
    pub fn list_concluding_rules(
        &self,
        predicate: Functor,
        priorities: &Priorities,
    ) -> Vec<PackedSpan> {
        let mut spans =
            Vec::from_iter(OrderedSet::from_iter(self.iter_concluding_spans(predicate)));
        let get_rank =
            |span| self.find_hypothesis(span).map(|hypothesis| priorities.get_rank(hypothesis));
        spans.retain(|&span| get_rank(span) != Some(None));
        sort_by_key(&mut spans, |&span| get_rank(span));
        spans
    }
}
