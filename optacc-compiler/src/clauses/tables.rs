//! Checks that the rows of each typed table are distinct ground facts.

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::DiagnosticCode;

use crate::program::{Program, RowError, make_conflict_error};
use crate::term::{Term, Terms};

pub fn check_table_sources(
    program: &Program,
    repeated_facts: &[(Term, Span)],
    terms: &Terms,
) -> Vec<SpannedDiagnostic> {
    let find_table =
        |atom: Term| Some(program.schema.find_table(terms.get_name(atom.functor()))?.1);
    let mut errors = Vec::new();
    for clause in program.clauses.iter().filter(|_| !program.schema.tables.is_empty()) {
        if let Some((table, span)) =
            clause.conclusions.iter().find_map(|&atom| find_table(atom)).zip(clause.span.to_span())
        {
            let message = format!(
                "`{}` is a table, so each of its rows is a fact with no variables and no conditions",
                table.name
            );
            let help =
                "write the values, or replace the `table` with `closed` to define it by rules";
            errors.push(SpannedDiagnostic::error(DiagnosticCode::InvalidRow, span, message, help));
        }
    }
    for &(atom, span) in repeated_facts {
        if let Some(table) = find_table(atom).filter(|table| table.has_key()) {
            let row =
                Vec::from_iter(terms.get_arguments(atom).iter().map(|&cell| terms.to_value(cell)));
            let RowError { message, help } = make_conflict_error(table, &row, &row);
            errors.push(SpannedDiagnostic::error(DiagnosticCode::InvalidRow, span, message, help));
        }
    }
    errors
}
