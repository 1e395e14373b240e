//! Detects typos in the predicates of queries and facts.

use optacc_compiler::term::{Functor, Terms};
use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, find_nearest};

use super::{Query, Theory};
use crate::{Error, ErrorKind, Result};

impl Theory {
    /// Checks for a typo in the predicates of a query, and of the facts [given](Query::given) with it. Such a query is
    /// valid, but no rule can answer it or read those facts.
    ///
    /// # Errors
    ///
    /// The query is invalid, or names an unknown predicate that differs from a known one only by one or two letters,
    /// or by its arity.
    pub fn check_spelling<'q>(&self, query: impl Into<Query<'q>>) -> Result<()> {
        let query = query.into();
        // Most queries are one atom of a predicate that some rule mentions, which can be checked without a machine.
        let mut arity = 0;
        let predicate = query
            .visit_flat_atom(&self.program.schema, |_| arity += 1)
            .and_then(|name| self.data.pool.find_functor(name, arity));
        if !query.has_facts()
            && predicate
                .is_some_and(|predicate| self.program.get_predicate(predicate).is_mentioned())
        {
            return self.ensure_consistent();
        }
        self.with_query(&query, |machine, lowered| {
            let facts = query
                .given_facts()
                .iter()
                .map(|fact| fact.intern(&mut machine.terms).map(|(predicate, _)| predicate));
            let fact_predicates = facts.collect::<Result<Vec<Functor>>>()?;
            let query_predicates = Vec::from_iter(lowered.iter_open_atoms().map(|atom| atom.functor()));
            let is_known = |predicate| {
                self.program.get_predicate(predicate).is_mentioned()
                    || self.data.facts.get_relation(predicate).is_some()
            };
            for (predicates, others, verb) in
                [(&query_predicates, &fact_predicates, "asks for"), (&fact_predicates, &query_predicates, "is given")]
            {
                let is_known = |predicate| is_known(predicate) || others.contains(&predicate);
                if let Some((unknown, suggestion)) = predicates
                    .iter()
                    .find_map(|&unknown| Some((unknown, find_similar_predicate(unknown, is_known, &machine.terms)?)))
                {
                    let [unknown, suggestion] =
                        [unknown, suggestion].map(|predicate| format_signature(predicate, &machine.terms));
                    let message = format!(
                        "`{query}` {verb} `{unknown}`, which the theory lacks; it has `{suggestion}`"
                    );
                    return Err(Error::new(ErrorKind::Query, message));
                }
            }
            Ok(())
        })
    }

    /// Yields a warning for each predicate with facts, from `start_index` on, that no rule mentions but that resembles
    /// one that a rule reads.
    pub(super) fn find_misspelt_facts(
        &self,
        start_index: usize,
    ) -> impl Iterator<Item = SpannedDiagnostic> {
        self.data.facts.predicates()[start_index..].iter().filter_map(|&unknown| {
            let terms = self.data.pool.as_terms();
            let suggestion = find_similar_predicate(unknown, |predicate| self.program.get_predicate(predicate).is_mentioned(), &terms)?;
            let condition = self.program.conditions.iter().find(|condition| condition.predicate == suggestion)?;
            let [unknown, suggestion] = [unknown, suggestion].map(|predicate| format_signature(predicate, &terms));
            let message = format!("facts are given for `{unknown}`, which no rule mentions, but this rule reads `{suggestion}`");
            Some(SpannedDiagnostic::warning(DiagnosticCode::UnknownPredicate, condition.span.to_span()?, message, "make the name and the number of arguments agree"))
        })
    }
}

/// Returns the known predicate whose name equals or resembles that of `unknown`.
fn find_similar_predicate(
    unknown: Functor,
    is_known: impl Fn(Functor) -> bool,
    terms: &Terms,
) -> Option<Functor> {
    if is_known(unknown) {
        return None;
    }
    let iter_known = || terms.iter_functors().filter(|&predicate| is_known(predicate));
    let find_by_name =
        |name: &str| iter_known().find(|&predicate| terms.get_name(predicate) == name);
    find_by_name(terms.get_name(unknown)).or_else(|| {
        find_by_name(find_nearest(
            terms.get_name(unknown),
            iter_known().map(|predicate| terms.get_name(predicate)),
        )?)
    })
}

/// Formats `predicate` as `name/arity`.
pub(super) fn format_signature(predicate: Functor, terms: &Terms) -> String {
    format!("{}/{}", terms.get_name(predicate), predicate.arity())
}
