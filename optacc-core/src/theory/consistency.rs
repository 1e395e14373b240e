//! Consistency checks: at load, on insertion, and for the facts of one query.

use std::sync::Arc;

use optacc_compiler::term::{Arguments, Functor, Term};
use optacc_grammar::{Span, SpannedDiagnostic, make_error};
use optacc_runtime::{DiagnosticCode, EvaluationError};

use super::{Fact, IncompleteReason, Theory};
use crate::solver::{self, Consistency, Inconsistency, Uncertainty};
use crate::vm::{Machine, MachineContext};
use crate::{Error, ErrorKind, Result};

/// Above this many new facts that could violate a denial, checking the whole theory is no slower.
const MAX_INCREMENTAL_FACTS: usize = 64;
/// An error quotes at most this many of the conflicting statements.
const MAX_QUOTED_STATEMENTS: usize = 12;

/// A callback that receives a ground fact.
type FactSink<'f> = &'f mut dyn FnMut(&mut Machine, Functor, &[Term]);

impl Theory {
    /// Checks that the theory is consistent with `facts`. The result is as for [`Theory::overlay_facts`].
    pub(super) fn check_additions(&self, facts: &[Fact]) -> Result<Option<SpannedDiagnostic>> {
        Machine::with_context(self.make_context(), |machine| {
            self.overlay_facts(machine, |machine, add| {
                facts.iter().try_for_each(|fact| {
                    fact.intern(&mut machine.terms)
                        .map(|(predicate, row)| add(machine, predicate, &row))
                })
            })
        })
    }

    pub(super) fn mark_consistent(&mut self) {
        if self.consistency.get() != Some(&Ok(())) {
            self.consistency = Arc::new(Ok(()).into());
        }
    }

    /// Adds the facts from `emit_facts` to `machine` only, and checks consistency. Returns a warning if the check is
    /// inconclusive.
    #[inline]
    pub(super) fn overlay_facts(
        &self,
        machine: &mut Machine,
        emit_facts: impl FnOnce(&mut Machine, FactSink) -> Result<()>,
    ) -> Result<Option<SpannedDiagnostic>> {
        let mut checked_atoms = Vec::new();
        let mut needs_full_check = self.ensure_consistent().is_err();
        emit_facts(machine, &mut |machine, predicate, row| {
            let info = machine.program.get_predicate(predicate);
            needs_full_check |= info.needs_consistency_check
                && info.is_closed
                && self.program.has_absence_constraints
                || machine.given_hypotheses().is_relevant_to(info);
            if info.needs_consistency_check {
                checked_atoms.push(machine.terms.intern_compound(predicate, row));
            } else {
                machine.add_query_fact(predicate, row);
            }
        })?;
        let is_local = checked_atoms
            .iter()
            .all(|atom| self.program.get_predicate(atom.functor()).consistency_check.is_some());
        let mut is_safe = !needs_full_check
            && (is_local
                || checked_atoms.len() <= MAX_INCREMENTAL_FACTS
                    && solver::check_added_facts(machine, &self.priorities, &checked_atoms));
        for &atom in &checked_atoms {
            let row = Arguments::from_slice(machine.terms.get_arguments(atom));
            machine.add_query_fact(atom.functor(), &row);
        }
        if is_safe && is_local && !checked_atoms.is_empty() {
            is_safe = solver::check_decisions(machine, &self.priorities, &checked_atoms);
        }

        if is_safe {
            Ok(None)
        } else {
            self.check_consistency(machine)
                .map_err(|diagnostic| self.make_inconsistency_error(diagnostic))
        }
    }

    #[inline]
    pub(super) fn ensure_consistent(&self) -> Result<()> {
        self.consistency.get_or_init(|| self.run_deferred_check()).clone()
    }

    #[cold]
    fn run_deferred_check(&self) -> Result<()> {
        // The result is cached, so the deadline must not interrupt the check.
        let context = MachineContext { deadline: None, ..self.make_context() };
        Machine::with_context(context, |machine| self.check_consistency(machine))
            .map(drop)
            .map_err(|diagnostic| self.make_inconsistency_error(diagnostic))
    }

    pub(super) fn make_inconsistency_error(&self, diagnostic: SpannedDiagnostic) -> Error {
        make_error(ErrorKind::Inconsistent, &[diagnostic], &self.program.sources)
    }

    /// Checks the whole theory. Returns a warning if the check is inconclusive.
    #[cold]
    pub(super) fn check_consistency(
        &self,
        machine: &mut Machine,
    ) -> Result<Option<SpannedDiagnostic>, SpannedDiagnostic> {
        let iter_denials =
            || self.program.clauses.iter().filter(|clause| clause.conclusions.is_empty());
        let find_first_denial =
            || iter_denials().find_map(|clause| clause.span.to_span()).unwrap_or_default();
        match solver::check_theory(machine, &self.priorities) {
            Consistency::Consistent => Ok(None),
            // A foreign function that is not defined yet defers the check.
            Consistency::Unknown(Uncertainty::EvaluationError(goal))
                if machine.find_evaluation_error(goal)
                    == Some(EvaluationError::ForeignUndefined) =>
            {
                Ok(None)
            }
            Consistency::Unknown(cause) => {
                let explanation = match IncompleteReason::new(cause, machine) {
                    Ok(reason) => reason.to_string(),
                    Err(error) => error.diagnostics().first().map_or_else(
                        || error.to_string(),
                        |first| format!("at {}, {}", first.location, first.message),
                    ),
                };
                let help = "answers will assume that the facts are consistent; to finish the test, raise the limits, or give each variable a condition that supplies its values";
                Ok(Some(SpannedDiagnostic::warning(
                    DiagnosticCode::Inconsistent,
                    find_first_denial(),
                    format!("the facts could not be shown consistent: {explanation}"),
                    help,
                )))
            }
            Consistency::Inconsistent(Inconsistency { spans: packed_spans, facts }) => {
                let mut spans: Vec<Span> =
                    packed_spans.iter().filter_map(|packed_span| packed_span.to_span()).collect();
                let facts: Vec<String> = facts
                    .iter()
                    .take(MAX_QUOTED_STATEMENTS)
                    .map(|&fact| machine.terms.format_literal(fact, true))
                    .collect();
                let added_note = if facts.is_empty() {
                    String::new()
                } else {
                    format!(" once `{}` is added", facts.join("`, `"))
                };
                let last = spans.pop().unwrap_or_else(find_first_denial);
                let omitted = spans
                    .len()
                    .checked_sub(MAX_QUOTED_STATEMENTS + 1)
                    .map_or(String::new(), |omitted| {
                        format!(" ({} more are involved)", omitted + 1)
                    });
                let help = format!("remove one of these{omitted}, or make it a `default`");
                let diagnostic = SpannedDiagnostic::error(
                    DiagnosticCode::Inconsistent,
                    last,
                    format!("the facts are inconsistent{added_note}"),
                    help,
                );
                Err(spans
                    .into_iter()
                    .take(MAX_QUOTED_STATEMENTS)
                    .fold(diagnostic, |diagnostic, span| {
                        diagnostic.with_label(span, "this is involved")
                    }))
            }
        }
    }
}
