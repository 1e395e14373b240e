//! Lints for hypotheses that are unused, or that rank lower than intended.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, OrderedSet};

use crate::program::{HypothesisId, Priorities, Program};
use crate::term::{Functor, Terms};

pub fn check_hypotheses(
    program: &Program,
    priorities: &Priorities,
    terms: &Terms,
    warnings: &mut Vec<SpannedDiagnostic>,
) {
    for hypothesis in &program.hypotheses {
        let predicate = program.get_predicate(hypothesis.atom.functor());
        if predicate.in_conditions.is_empty() && predicate.in_conclusions.is_empty() {
            let message = format!("no rule uses the hypothesis `{}`", hypothesis.name);
            let help = format!(
                "make `{}` a condition of a rule, or remove it",
                terms.get_name(hypothesis.atom.functor())
            );
            warnings.push(SpannedDiagnostic::warning(
                DiagnosticCode::IneffectiveRule,
                hypothesis.span.to_span().unwrap_or_default(),
                message,
                help,
            ));
        }
    }
    for &competitor in &priorities.order {
        for preferred in program.preferences.get_superiors(competitor) {
            warnings.extend(check_weakest_dependency(preferred, competitor, program, priorities));
        }
    }
}

/// An argument ranks as its lowest hypothesis, excluding those that support the conditions of a one-way default.
fn check_weakest_dependency(
    preferred: HypothesisId,
    competitor: HypothesisId,
    program: &Program,
    priorities: &Priorities,
) -> Option<SpannedDiagnostic> {
    if program.hypotheses[preferred].one_way.is_some() {
        return None;
    }
    let iter_clauses = |hypothesis: HypothesisId| {
        let occurrences = &program
            .get_predicate(program.hypotheses[hypothesis].assumed_atom().functor())
            .in_conditions;
        occurrences.iter().map(|&(clause, _)| &program.clauses[clause])
    };

    // A predicate that the competitor's rules conclude or deny is the subject of the conflict, not a condition.
    let is_disputed = |predicate: &Functor| {
        iter_clauses(competitor).any(|clause| match &clause.conclusions[..] {
            [] => {
                clause.iter_calls().any(|atom| atom.functor() == *predicate)
                    && iter_clauses(preferred).any(|preferred_clause| {
                        preferred_clause.conclusions.iter().any(|atom| atom.functor() == *predicate)
                    })
            }
            conclusions => conclusions.iter().any(|atom| atom.functor() == *predicate),
        })
    };
    let mut reached = OrderedSet::default();
    for clause in iter_clauses(preferred) {
        for predicate in clause.collect_called_predicates() {
            if !is_disputed(&predicate) {
                reached.insert(predicate);
            }
        }
    }
    let mut visit_count = 0;
    while let Some(&functor) = reached.get_index(visit_count) {
        visit_count += 1;
        let predicate = program.get_predicate(functor);
        if let Some(&weakest) = predicate.hypotheses.iter().find(|&&other| {
            other != preferred && priorities.get_rank(other) > priorities.get_rank(competitor)
        }) {
            let [preferred, competitor, weakest] =
                [preferred, competitor, weakest].map(|hypothesis| &program.hypotheses[hypothesis]);
            let message = format!(
                "`{}` is preferred to `{}`, but depends on `{}`, which ranks below `{1}`",
                preferred.name, competitor.name, weakest.name
            );
            let help = format!(
                "a conclusion ranks only as high as the lowest rule that it depends on; add `prefer {} > {};`",
                weakest.name, competitor.name
            );
            return Some(
                SpannedDiagnostic::warning(
                    DiagnosticCode::IneffectiveRule,
                    preferred.span.to_span()?,
                    message,
                    help,
                )
                .with_label(weakest.span.to_span()?, "the lower-ranked dependency"),
            );
        }
        if predicate.is_uncertain && !predicate.is_condition {
            for &(clause, _) in &predicate.in_conclusions {
                reached.extend(program.clauses[clause].collect_called_predicates());
            }
        }
    }
    None
}
