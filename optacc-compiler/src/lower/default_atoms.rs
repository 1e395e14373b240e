//! Infers the arguments of a default's hypothesis atom, where the default lists no parameters.

use optacc_runtime::Set;

use super::expr::Scope;
use super::formula::Formula;
use crate::hir::{Expr, ExprKind, Hir, StatementKind};
use crate::program::Schema;
use crate::term::Term;

/// The name and arity of each atom by which a statement may refer to a default that has a `_`.
pub struct DefaultAtoms<'s>(Set<(&'s str, usize)>);

impl<'s> DefaultAtoms<'s> {
    pub fn new(hir: &'s Hir, schema: &Schema) -> Self {
        // A default may have the name of a predicate or a field. Those atoms do not refer to the default.
        let (mut names, mut unrelated_atoms) = (Set::default(), Set::default());
        for statement in &hir.statements {
            if let StatementKind::Default(name, None, rule) = &statement.kind
                && rule.formula.walk().any(Expr::is_wildcard)
            {
                names.insert(name.text.as_str());
                unrelated_atoms.extend(
                    rule.formula
                        .walk()
                        .filter_map(Expr::name_and_arity)
                        .filter(|signature| signature.0 == name.text),
                );
            }
        }
        let mut used_signatures = Set::default();
        for expr in hir.rules().filter(|_| !names.is_empty()).flat_map(|rule| rule.formula.walk()) {
            let signatures = if matches!(expr.kind, ExprKind::Field(..)) {
                &mut unrelated_atoms
            } else {
                &mut used_signatures
            };
            signatures
                .extend(expr.name_and_arity().filter(|signature| names.contains(signature.0)));
        }
        let is_declared = |name: &str| schema.iter_fields().any(|field| field.name == name);
        used_signatures.retain(|&(name, arity)| {
            !(unrelated_atoms.contains(&(name, arity)) || arity == 2 && is_declared(name))
        });
        Self(used_signatures)
    }

    /// The free variables of `formula`, the body of the default `name`. Those that a `_` in its conditions stands for are
    /// left out if a statement uses the atom without them.
    pub fn infer_arguments(&self, name: &str, formula: &Formula, scope: &Scope) -> Vec<Term> {
        let mut variables = Vec::from_iter(formula.free_variables(scope.terms));
        variables.retain(|&variable| !scope.is_field_variable(variable));
        if self.0.is_empty() {
            return variables;
        }
        let claim_variables = formula.conclusion().free_variables(scope.terms);
        let mut without_wildcards = variables.clone();
        without_wildcards.retain(|variable| {
            claim_variables.contains(variable)
                || scope.variables.iter().any(|named| named.term == *variable)
        });
        if self.0.contains(&(name, without_wildcards.len())) {
            without_wildcards
        } else {
            variables
        }
    }
}
