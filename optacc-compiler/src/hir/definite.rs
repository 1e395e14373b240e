//! Finds the open predicates that are provable exactly where they would hold if they were closed.

use optacc_runtime::Set;

use super::{Expr, ExprKind, Hir, Rule, Schema, StatementKind};

impl Hir {
    /// The names of the tables, the declared inputs and the predicates that are declared `closed`.
    pub(crate) fn collect_closed_names<'h>(&'h self, schema: &'h Schema) -> Set<&'h str> {
        let mut names = Set::from_iter(schema.inputs.iter().map(|field| field.name.as_str()));
        names.extend(schema.tables.iter().map(|table| table.name.as_str()));
        for statement in &self.statements {
            if let StatementKind::Closed(predicates) = &statement.kind {
                names.extend(predicates.iter().map(|predicate| predicate.name.text.as_str()));
            }
        }
        names
    }

    /// The open predicates that only non-recursive facts conclude, each as its sole conclusion, from closed and other
    /// definite predicates. It is empty unless the theory has declared decisions and a quantifier.
    pub(crate) fn find_definite_predicates<'h>(&'h self, schema: &'h Schema) -> Set<&'h str> {
        let is_quantified = |expr: &Expr| matches!(expr.kind, ExprKind::Quantified(..));
        if schema.decided.is_empty()
            || !self.rules().any(|rule| rule.formula.walk().any(is_quantified))
        {
            return Set::default();
        }
        let closed = self.collect_closed_names(schema);
        let mut excluded = Set::from_iter(schema.decided.iter().map(|field| field.name.as_str()));
        let mut definitions = Vec::<(&str, &Rule)>::new();
        for statement in &self.statements {
            excluded.extend(statement.as_default().map(|(name, _)| name));
            for rule in statement.rules() {
                match (&statement.kind, rule.conclusion().as_atom()) {
                    (StatementKind::Fact(_), Some((name, _))) => {
                        definitions.extend(
                            (!closed.contains(name.text.as_str()))
                                .then_some((name.text.as_str(), rule)),
                        );
                        for condition in rule.conditions() {
                            collect_positive_predicates(condition, false, &mut excluded);
                        }
                    }
                    _ => collect_positive_predicates(&rule.formula, true, &mut excluded),
                }
            }
        }
        let mut definite = Set::default();
        loop {
            let is_known = |expr: &Expr| {
                let name =
                    expr.as_atom().map(|atom| atom.0).or(expr.as_field().map(|field| field.1));
                name.is_none_or(|name| {
                    closed.contains(name.text.as_str()) || definite.contains(name.text.as_str())
                })
            };
            let mut unresolved = excluded.clone();
            for &(name, rule) in &definitions {
                let mut conditions = rule.conditions().into_iter();
                let mut arguments = rule.conclusion().children();
                if !conditions.all(|condition| condition.walk().all(is_known))
                    || !arguments.all(|argument| argument.walk().all(is_known))
                {
                    unresolved.insert(name);
                }
            }
            let previous_count = definite.len();
            definite.extend(
                definitions.iter().map(|&(name, _)| name).filter(|name| !unresolved.contains(name)),
            );
            if definite.len() == previous_count {
                return definite;
            }
        }
    }
}

/// Adds to `names` each predicate that asserting `formula`, or its negation if `is_positive` is false, could make true.
fn collect_positive_predicates<'h>(formula: &'h Expr, is_positive: bool, names: &mut Set<&'h str>) {
    match &formula.kind {
        ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Quantified(..) => formula
            .children()
            .for_each(|operand| collect_positive_predicates(operand, is_positive, names)),
        ExprKind::Not(operand) => collect_positive_predicates(operand, !is_positive, names),
        ExprKind::Implies(pair) => {
            collect_positive_predicates(&pair[0], !is_positive, names);
            collect_positive_predicates(&pair[1], is_positive, names);
        }
        _ if is_positive || matches!(formula.kind, ExprKind::Iff(_)) => {
            names.extend(formula.walk().filter_map(Expr::name_and_arity).map(|(name, _)| name))
        }
        _ => {}
    }
}
