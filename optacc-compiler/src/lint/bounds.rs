//! Bounds that were probably meant as clamps.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::DiagnosticCode;

use crate::lower::source_rule::{FieldBound, SourceRule};
use crate::program::{Priorities, Program};
use crate::term::Terms;

/// Warns of each bound that ranks above a default that computes the bounded decision. The bound discards a value that
/// is out of range, where `min` or `max` would clamp it.
pub fn check_bounds(
    rules: &[SourceRule],
    program: &Program,
    priorities: &Priorities,
    terms: &Terms,
    warnings: &mut Vec<SpannedDiagnostic>,
) {
    // A hard rule has the rank `None`, which is above every default. A disabled rule is skipped.
    let ranked_rules = rules.iter().filter_map(|rule| match rule.default {
        Some(default) => priorities.get_rank(default).map(|rank| (rule, Some(rank))),
        None => Some((rule, None)),
    });
    for (bounding_rule, bound_rank) in ranked_rules.clone() {
        for bound in &bounding_rule.bounds {
            let &FieldBound { field, is_upper, span } = bound;
            let mut lower_rules = ranked_rules.clone().filter(|&(rule, rank)| {
                rank > bound_rank && !rule.has_clamp[usize::from(is_upper)]
            });
            let computed_claim = lower_rules.find_map(|(rule, _)| {
                rule.conclusions.iter().find(|claim| {
                    claim.is_positive
                        && claim.atom.functor() == field
                        && program
                            .schema
                            .get_decided_value(claim.atom, terms)
                            .is_some_and(|value| !terms.is_ground(value))
                })
            });
            if let Some(claim) = computed_claim {
                let (name, function) =
                    (terms.get_name(field), if is_upper { "min" } else { "max" });
                let message = format!(
                    "this bound discards a computed value of `{name}` that is out of range, and does not clamp it"
                );
                let help = format!(
                    "to clamp the value, write `{function}(value, limit)` in the rule that computes it"
                );
                warnings.push(
                    SpannedDiagnostic::warning(
                        DiagnosticCode::IneffectiveRule,
                        span,
                        message,
                        help,
                    )
                    .with_label(claim.span, "the value is computed here"),
                );
            }
        }
    }
}
