//! Resolves the `key` of each table to its columns.

use optacc_grammar::SpannedDiagnostic;
use optacc_grammar::syntax::{Key, Name, Statement, StatementKind};
use optacc_runtime::{DiagnosticCode, Type, find_nearest};

use crate::hir::{KeyRange, Schema, Table};

/// `schema` has one table for each `table` statement.
pub fn resolve_keys(
    statements: &[Statement],
    schema: &mut Schema,
    diagnostics: &mut Vec<SpannedDiagnostic>,
) {
    let keys = statements.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Table(_, _, key) => Some(key),
        _ => None,
    });
    for (table, key) in schema.tables.iter_mut().zip(keys) {
        diagnostics.extend(key.as_ref().and_then(|key| resolve_key(key, table).err()));
    }
}

fn resolve_key(key: &Key, table: &mut Table) -> Result<(), SpannedDiagnostic> {
    let make_error = |name: &Name, problem: &str, help: &str| {
        let message = format!("the column `{}` {problem}", name.text);
        Err(SpannedDiagnostic::error(DiagnosticCode::InvalidDeclaration, name.span, message, help))
    };
    let equality_count = key.columns.len() - usize::from(key.range.is_some());
    let mut indexes = Vec::new();
    for name in key.columns.iter().chain(key.range.as_ref().map(|(_, high)| high)) {
        let index = resolve_column(table, name)?;
        if indexes.contains(&index) {
            return make_error(name, "is in this key twice", "remove one");
        } else if indexes.len() < equality_count && table.columns[index].is_optional {
            return make_error(
                name,
                "is optional, so it cannot be a key",
                "remove its `?`; only the ends of a range may be empty",
            );
        }
        indexes.push(index);
    }
    let ends = indexes.split_off(equality_count);
    if let (Some((includes_high, name)), &[low, high]) = (&key.range, &ends[..]) {
        let [low_type, high_type] = [low, high].map(|index| &table.columns[index].value_type);
        if low_type.choices().is_some()
            || low_type.widest_type() != high_type.widest_type()
            || *high_type == Type::Bool
        {
            let help = "make both ends numbers, dates, timestamps or texts";
            return make_error(
                name,
                &format!(
                    "is `{high_type}`, so it cannot end a range that starts with `{low_type}`"
                ),
                help,
            );
        }
        table.key_range = Some(KeyRange { low, high, includes_high: *includes_high });
    }
    table.key_columns = indexes;
    Ok(())
}

/// The index of the column `name`.
pub fn resolve_column(table: &Table, name: &Name) -> Result<usize, SpannedDiagnostic> {
    table.find_column(&name.text).ok_or_else(|| {
        let names = Vec::from_iter(table.columns.iter().map(|column| column.name.as_str()));
        let message = format!("`{}` has no column `{}`", table.name, name.text);
        let help = format!("write one of `{}`", names.join("`, `"));
        SpannedDiagnostic::error(DiagnosticCode::UnknownField, name.span, message, help)
            .with_suggestion(find_nearest(&name.text, names))
    })
}
