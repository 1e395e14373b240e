//! The error for the limits on functors.

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::DiagnosticCode;

use crate::term::Functor;

/// The error for a predicate with too many arguments, or a theory with too many functors.
pub fn make_functor_limit_error(span: Span) -> SpannedDiagnostic {
    SpannedDiagnostic::error(
        DiagnosticCode::SizeLimit,
        span,
        format!(
            "this needs more than {} arguments, or more than {} predicates and function symbols in all",
            Functor::MAX_ARITY,
            Functor::MAX_COUNT - Functor::RESERVED
        ),
        "split it into several rules, or put some arguments in a list",
    )
}
