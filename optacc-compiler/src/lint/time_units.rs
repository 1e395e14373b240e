//! Lints for timestamp arithmetic, whose unit is the second, whereas that of date arithmetic is the day.

use optacc_grammar::{Sources, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, Function, Type};

use crate::hir::{Arithmetic, Callee, Expr, ExprKind, Rule};

/// A literal of at least this magnitude is assumed to be meant as seconds.
const MIN_INTENDED_SECONDS: f64 = 1000.0;

/// Checks `expr`, which is a subexpression of `rule`, but not its operands.
pub fn check_time_units(
    expr: &Expr,
    rule: &Rule,
    sources: &Sources,
    warnings: &mut Vec<SpannedDiagnostic>,
) {
    let (ExprKind::Arithmetic(_, pair) | ExprKind::Compare(_, pair)) = &expr.kind else { return };
    for (index, count, other) in [(1, &pair[1], &pair[0]), (0, &pair[0], &pair[1])] {
        let is_offset = || {
            let is_plain = count.as_variable().is_some() || count.as_field().is_some();
            rule.get_type(other) == Some(Type::Timestamp)
                && (is_small_literal(count)
                    || is_plain && rule.get_type(count) == Some(Type::Integer))
        };
        let context = match (&expr.kind, index) {
            (ExprKind::Arithmetic(Arithmetic::Add, _), _)
            | (ExprKind::Arithmetic(Arithmetic::Subtract, _), 1)
                if is_offset() =>
            {
                "an integer that is added to a timestamp or subtracted from one"
            }
            (ExprKind::Compare(..), _)
                if is_small_literal(count) && is_timestamp_difference(other, rule) =>
            {
                "a difference of timestamps"
            }
            _ => continue,
        };
        let text = sources.text(count.span);
        warnings.push(SpannedDiagnostic::warning(
            DiagnosticCode::AmbiguousNumber,
            count.span,
            format!("`{text}` means seconds here, because {context} is in seconds"),
            format!("write `{text} * 86400` for days, `{text} * 3600` for hours, or `{text} * 1` for seconds"),
        ));
    }
}

/// `term` is compared with a number, so one operand of type `timestamp` is enough.
fn is_timestamp_difference(term: &Expr, rule: &Rule) -> bool {
    match &term.kind {
        ExprKind::Arithmetic(Arithmetic::Subtract, pair) => {
            pair.iter().any(|operand| rule.get_type(operand) == Some(Type::Timestamp))
        }
        ExprKind::Call(Callee::Builtin(Function::Abs), _, arguments) => {
            is_timestamp_difference(&arguments[0], rule)
        }
        _ => false,
    }
}

/// Zero does not count, since it is the same in every unit.
fn is_small_literal(term: &Expr) -> bool {
    let magnitude = match &term.kind {
        ExprKind::Integer(integer) => integer.unsigned_abs() as f64,
        ExprKind::Decimal(number, _) => number.to_f64(),
        ExprKind::Negative(operand) => return is_small_literal(operand),
        _ => return false,
    };
    0.0 < magnitude && magnitude < MIN_INTENDED_SECONDS
}
