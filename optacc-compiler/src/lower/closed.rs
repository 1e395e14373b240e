//! Finds and validates the rules that define closed predicates.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, OrderedSet};

use super::assertion::AssertionKind;
use super::formula::{Atom, Formula};
use super::lowered::LoweredStatements;
use crate::hir::Quantifier;
use crate::term::{Functor, Terms};

pub fn mark_definitions(
    lowered: &mut LoweredStatements,
    terms: &Terms,
    diagnostics: &mut Vec<SpannedDiagnostic>,
) {
    let closed = &lowered.closed;

    for assertion in &mut lowered.assertions {
        let mut stack = vec![&mut assertion.formula];
        while let Some(formula) = stack.pop() {
            match formula {
                Formula::And(parts) => stack.extend(parts),
                Formula::Quantified(Quantifier::Forall, _, body) => stack.push(body),
                rule if assertion.kind != AssertionKind::Constraint => {
                    diagnostics.extend(mark_definition(rule, assertion.kind, closed, terms));
                }
                _ => {}
            }
        }
    }
    for hypothesis in
        lowered.hypotheses.iter().filter(|hypothesis| closed.contains(&hypothesis.atom.functor()))
    {
        let name = terms.get_name(hypothesis.atom.functor());
        let message = format!("`{name}` is closed, so it cannot be a hypothesis");
        let help = format!("remove `{name}` from `closed`");
        diagnostics.push(SpannedDiagnostic::error(
            DiagnosticCode::NotClosed,
            hypothesis.span.to_span().unwrap_or_default(),
            message,
            help,
        ));
    }
}

fn mark_definition(
    rule: &mut Formula,
    kind: AssertionKind,
    closed: &OrderedSet<Functor>,
    terms: &Terms,
) -> Option<SpannedDiagnostic> {
    let mut calls = rule.iter_atoms().flat_map(|atom| {
        let settled_reads =
            terms.collect_settled_reads(&atom.computations).into_iter().map(|(read, _)| read);
        atom.iter_calls().chain(settled_reads).map(|call| (atom.span, call.functor()))
    });
    let first_open_call = calls
        .find(|(_, predicate)| !closed.contains(predicate))
        .map(|(span, predicate)| (span, terms.get_name(predicate), predicate.arity()));
    drop(calls);

    let conclusion = find_sole_conclusion(rule).filter(|atom| {
        atom.goal.functor() != Functor::MEMBER && closed.contains(&atom.goal.functor())
    })?;
    conclusion.is_definition = true;
    let name = terms.get_name(conclusion.goal.functor());
    if matches!(kind, AssertionKind::Default(_)) {
        let message = format!("`{name}` is closed, so a default cannot conclude it");
        return Some(SpannedDiagnostic::error(
            DiagnosticCode::NotClosed,
            conclusion.span,
            message,
            format!("make this a `fact`, or remove `{name}` from `closed`"),
        ));
    }
    let (span, condition, arity) = first_open_call?;
    let message =
        format!("`{name}` is closed, so its rules cannot depend on `{condition}`, which is not");
    Some(SpannedDiagnostic::error(
        DiagnosticCode::NotClosed,
        span,
        message,
        format!("add `closed {condition}/{arity};`, or remove `{name}` from `closed`"),
    ))
}

fn find_sole_conclusion(formula: &mut Formula) -> Option<&mut Atom> {
    match formula {
        Formula::Atom(atom) => Some(atom),
        Formula::Implies(pair) => find_sole_conclusion(&mut pair[1]),
        Formula::Quantified(Quantifier::Forall, _, body) => find_sole_conclusion(body),
        _ => None,
    }
}
