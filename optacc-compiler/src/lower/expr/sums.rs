//! Rejects the `sum` of a comprehension whose condition has a `_` in a positive atom. Rows that differ only in that
//! argument give one item, so equal amounts would count once. A decided list is a set, so its `sum` is rejected too.

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, Set};

use crate::hir::{Expr, ExprKind};
use crate::term::{Tag, Term};

/// The data flow of the lists in one statement or query.
#[derive(Default)]
pub struct SumChecker {
    /// For each comprehension that has such a `_`: its variable, its number, and the span of the `_`.
    deduplicated_lists: Vec<(Term, Term, Span)>,
    /// Pairs of variables, where the second equals the first or is a list derived from it.
    flows: Vec<(Term, Term)>,
    operands: Vec<Term>,
    /// The terms that equal a decided list, each with the span of that list.
    decided_lists: Vec<(Term, Span)>,
}

impl SumChecker {
    /// Records that the variable `list` holds the comprehension with this `number` and `condition`.
    pub fn add_comprehension(&mut self, list: Term, number: Term, condition: &Expr) {
        self.deduplicated_lists
            .extend(find_positive_wildcard(condition, true).map(|span| (list, number, span)));
    }

    pub fn add_decided_list(&mut self, list: Term, span: Span) {
        self.decided_lists.push((list, span));
    }

    pub fn add_flow(&mut self, from: Term, to: Term) {
        self.flows.extend(
            (from.has_tag(Tag::Variable) && to.has_tag(Tag::Variable)).then_some((from, to)),
        );
    }

    /// Records that `list` is the operand of a `sum`.
    pub fn add_operand(&mut self, list: Term) {
        self.operands.push(list);
    }

    pub fn iter_errors(&self) -> impl Iterator<Item = SpannedDiagnostic> {
        let summed_lists =
            self.decided_lists.iter().filter(|(list, _)| self.operands.contains(list));
        self.deduplicated_lists
            .iter()
            .filter(|(list, ..)| self.is_summed(*list))
            .map(|&(.., span)| make_wildcard_error(span))
            .chain(summed_lists.map(|&(_, span)| make_decided_list_error(span)))
    }

    /// The number of each comprehension that has such a `_`, and the span of the `_`. Another statement may sum its list.
    pub fn iter_deduplicated_lists(&self) -> impl Iterator<Item = (Term, Span)> {
        self.deduplicated_lists.iter().map(|&(_, number, span)| (number, span))
    }

    fn is_summed(&self, list: Term) -> bool {
        let (mut stack, mut visited) = (vec![list], Set::from_iter([list]));
        while let Some(variable) = stack.pop() {
            stack.extend(
                self.flows
                    .iter()
                    .filter(|flow| flow.0 == variable && visited.insert(flow.1))
                    .map(|flow| flow.1),
            );
        }
        self.operands.iter().any(|operand| visited.contains(operand))
    }
}

fn make_decided_list_error(span: Span) -> SpannedDiagnostic {
    SpannedDiagnostic::error(
        DiagnosticCode::InvalidAggregate,
        span,
        "a decided list is a set, so `sum` or `product` would count equal amounts once",
        "decide a list of reasons, and keep their amounts in a table, as in `sum([Points[r].points for r in o.reasons])`",
    )
}

pub fn make_wildcard_error(span: Span) -> SpannedDiagnostic {
    SpannedDiagnostic::error(
        DiagnosticCode::InvalidAggregate,
        span,
        "rows that differ only in this `_` give one item, so `sum` or `product` would count equal amounts once",
        "name it and list it after `for`, as in `[a for p, a: Payment(p, a)]`; to count them once, bind it with `exists`",
    )
}

/// The first `_` in a positive atom of `expr`, outside any nested comprehension.
fn find_positive_wildcard(expr: &Expr, is_positive: bool) -> Option<Span> {
    match &expr.kind {
        ExprKind::Wildcard => is_positive.then_some(expr.span),
        ExprKind::Not(part) => find_positive_wildcard(part, !is_positive),
        ExprKind::Implies(pair) => find_positive_wildcard(&pair[0], !is_positive)
            .or_else(|| find_positive_wildcard(&pair[1], is_positive)),
        _ if expr.has_conditions() => None,
        _ => expr.children().find_map(|part| find_positive_wildcard(part, is_positive)),
    }
}
