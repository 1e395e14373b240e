//! Finds typos in the rows of a table that rules join with a choice. Such a row matches nothing.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, Map, Type, Value, find_nearest};
use smol_str::SmolStr;

use crate::hir::{Expr, Hir, Schema, StatementKind};

/// A table may also serve other rules, so only a near miss of a choice is reported.
pub fn check_table_keys(hir: &Hir, schema: &Schema, warnings: &mut Vec<SpannedDiagnostic>) {
    // The choice that some rule passes, by predicate name, arity and argument index.
    let mut key_choices = Map::default();
    for rule in hir.rules().filter(|rule| !schema.is_empty() && !rule.is_row()) {
        for (name, arguments) in rule.formula.walk().filter_map(Expr::as_atom) {
            let is_field =
                arguments.len() == 2 && schema.iter_fields().any(|field| field.name == name.text);
            for (index, argument) in arguments
                .iter()
                .enumerate()
                .filter(|_| !is_field && schema.find_table(&name.text).is_none())
            {
                if let Some(Type::Choice(choices)) = rule.get_type(argument) {
                    key_choices.insert((&name.text, arguments.len(), index), choices);
                }
            }
        }
    }
    let facts = hir.statements.iter().filter(|statement| {
        !key_choices.is_empty() && matches!(statement.kind, StatementKind::Fact(_))
    });
    for (table, cells) in
        facts.flat_map(|statement| statement.rules()).filter_map(|rule| rule.formula.as_atom())
    {
        for (index, cell) in cells.iter().enumerate() {
            if let Some(text) = cell.as_text()
                && let Some(choices) = key_choices.get(&(&table.text, cells.len(), index))
                && !choices.contains(text)
                && let Some(nearest) = find_nearest(text, choices.iter().map(SmolStr::as_str))
            {
                let message = format!(
                    "`{text}` is not one of the values that the rules use as a key to `{}`, so this row is never found",
                    table.text
                );
                let warning = SpannedDiagnostic::warning(
                    DiagnosticCode::UnknownChoice,
                    cell.span,
                    message,
                    "",
                );
                warnings.push(warning.with_suggestion(Some(Value::from(nearest))));
            }
        }
    }
}
