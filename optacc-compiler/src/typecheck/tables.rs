//! Checks the atoms and the lookups of typed tables.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, Type};

use super::Checker;
use crate::hir::{Expr, Name, Table};

impl Checker<'_> {
    pub(super) fn check_row(&mut self, table: &Table, name: &Name, cells: &[Expr]) {
        if cells.len() != table.columns.len() {
            let columns = Vec::from_iter(table.columns.iter().map(|column| column.name.as_str()));
            let message = format!(
                "the arity of the table `{}` is {}, but this atom's is {}",
                table.name,
                columns.len(),
                cells.len()
            );
            let help = format!("give one argument for each of `{}`", columns.join("`, `"));
            return self.errors.push(SpannedDiagnostic::error(
                DiagnosticCode::InvalidRow,
                name.span,
                message,
                help,
            ));
        }
        self.check_cells(table, &mut (0..cells.len()), cells);
    }

    /// A lookup with an unknown table or column is reported when it is lowered.
    pub(super) fn infer_lookup_type(
        &mut self,
        [name, column]: &[Name; 2],
        keys: &[Expr],
    ) -> Option<Type> {
        keys.iter().for_each(|key| _ = self.infer_type(key));
        let (_, table) = self.environment.schema.find_table(&name.text)?;
        if keys.len() == table.iter_lookup_columns().count() {
            self.check_cells(table, &mut table.iter_lookup_columns(), keys);
        }
        Some(table.columns[table.find_column(&column.text)?].value_type.clone())
    }

    fn check_cells(
        &mut self,
        table: &Table,
        indexes: &mut dyn Iterator<Item = usize>,
        cells: &[Expr],
    ) {
        for (column, cell) in indexes.map(|index| &table.columns[index]).zip(cells) {
            self.expect_type(
                cell,
                &column.value_type,
                &format!("`{}.{}`", table.name, column.name),
            );
        }
    }
}
