//! Finds the predicates that keep a quantifier over a list from being evaluated by iteration.

use optacc_runtime::{OrderedSet, Set};
use smol_str::SmolStr;

use crate::hir::{Claim, Expr, ExprKind, Hir, Schema, StatementKind};

/// The predicates in quantifiers that are neither declared nor definite, apart from the fields that only ground facts give.
pub fn list_open_predicates(hir: &Hir, schema: &Schema) -> Vec<SmolStr> {
    if schema.decided.is_empty() {
        return Vec::new();
    }
    let (mut concluded, mut quantified) = (Set::default(), Vec::new());
    for statement in &hir.statements {
        for rule in statement.rules().iter().filter(|rule| !rule.is_row()) {
            if !matches!(statement.kind, StatementKind::Fact(_)) || !rule.variables.is_empty() {
                collect_concluded_names(rule.conclusion(), &mut concluded);
            }
            let is_quantified = |expr: &&Expr| matches!(expr.kind, ExprKind::Quantified(..));
            quantified.extend(rule.formula.walk().filter(is_quantified));
        }
    }
    let (mut declared, definite) =
        (hir.collect_closed_names(schema), hir.find_definite_predicates(schema));
    declared.extend(schema.decided.iter().map(|field| field.name.as_str()));
    let mut open_predicates = OrderedSet::default();
    for formula in quantified {
        for expr in formula.walk() {
            let name = match (expr.as_atom(), expr.as_field()) {
                (Some((name, _)), _) if !definite.contains(name.text.as_str()) => name,
                (_, Some((_, name))) if concluded.contains(name.text.as_str()) => name,
                _ => continue,
            };
            if !declared.contains(name.text.as_str()) {
                open_predicates.insert(name.text.clone());
            }
        }
    }
    open_predicates.into_iter().collect()
}

fn collect_concluded_names<'h>(conclusion: &'h Expr, names: &mut Set<&'h str>) {
    use ExprKind::{And, Iff, Implies, Not, Or, Quantified};
    match &conclusion.kind {
        And(_) | Or(_) | Not(_) | Implies(_) | Iff(_) | Quantified(..) => {
            conclusion.children().for_each(|operand| collect_concluded_names(operand, names))
        }
        _ => names.extend(Claim::from_literal(conclusion).map(|claim| claim.predicate)),
    }
}
