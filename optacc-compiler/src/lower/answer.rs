//! Converts the terms of a printed answer to values.

use crate::resolve::Globals;
use optacc_grammar::{SpannedDiagnostic, syntax};
use optacc_runtime::{DiagnosticCode, Value, with_stack};

use super::expr::{LoweringMode, Scope};
use crate::hir::{Expr, Schema};
use crate::resolve::{Context, Resolver};
use crate::term::Pool;

/// `_` or `_1` is a variable that the proof left unbound.
pub fn lower_answer_terms(terms: &[&syntax::Expr]) -> Result<Vec<Value>, SpannedDiagnostic> {
    with_stack(terms.iter().map(|term| term.nesting()).max().unwrap_or_default(), || {
        let mut errors = Vec::new();
        let rule = Resolver::new(Context::Answer, Globals::default(), &mut errors)
            .resolve_terms(terms.iter().copied());
        let (mut pool, schema, mut lowered) =
            (Pool::empty().as_terms(), Schema::default(), Vec::new());
        let mut scope = Scope::new(&mut pool, &rule, &schema, LoweringMode::Query);
        for expr in rule.formula.children() {
            let (term, goals) = scope.lower_lookup(expr);
            let is_query_variable = |part: &Expr| part.as_variable().is_some() && !part.is_bare;
            errors.append(&mut scope.diagnostics);
            if !goals.is_empty() || expr.walk().any(is_query_variable) {
                let help = "write a constant, a number, a list or a compound";
                errors.push(SpannedDiagnostic::error(
                    DiagnosticCode::InvalidQuery,
                    expr.span,
                    "this is not a value",
                    help,
                ));
            }
            lowered.push(term);
        }
        errors.into_iter().next().map_or_else(|| Ok(scope.terms.to_answer_values(&lowered)), Err)
    })
}
