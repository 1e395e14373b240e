//! Lowers the rows, the atoms and the lookups of typed tables.

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, Function, Test, find_nearest};

use super::{RuleSide, Scope};
use crate::hir::{Binding, Expr, Name, Schema, Table};
use crate::lower::formula::{Atom, Formula};
use crate::resolve::resolve_column;
use crate::term::{Arguments, Goal, PackedSpan, Term};

impl Scope<'_, '_> {
    /// The arguments of an atom of `table`. A constant is evaluated, so that a row is a ground fact.
    pub(super) fn lower_cells(&mut self, table: &Table, cells: &[Expr]) -> Arguments {
        let mut lower_cell = |(index, cell): (usize, &Expr)| match cell.evaluate() {
            Some(value)
                if value.is_null()
                    && self.side == RuleSide::Conclusion
                    && let Some(column) =
                        table.columns.get(index).filter(|column| !column.is_optional) =>
            {
                let message = format!(
                    "`{}.{}` is not optional, so it cannot be `null`",
                    table.name, column.name
                );
                self.report_error(
                    DiagnosticCode::InvalidRow,
                    cell.span,
                    message,
                    "give it a value, or end its type with `?`",
                )
            }
            Some(value)
                if self.side == RuleSide::Conclusion
                    && let Some(term) = self.terms.intern_value(&value) =>
            {
                term
            }
            _ => self.lower_term(cell),
        };
        cells.iter().enumerate().map(&mut lower_cell).collect()
    }

    /// The goals that keep each variable of `atom`, which is the lowered `expr`, from matching an empty cell.
    pub fn make_cell_guards(&mut self, atom: &Atom, expr: &Expr) -> Vec<Term> {
        let Some(((_, table), cells)) = expr
            .as_atom()
            .and_then(|(name, cells)| Some((self.schema.find_table(&name.text)?, cells)))
        else {
            return Vec::new();
        };
        // In a negated condition, another condition has given a free variable its value.
        let is_bound_elsewhere = self.side == RuleSide::Condition && !self.is_positive;
        let mut guards = Vec::new();
        for (index, (column, cell)) in table.columns.iter().zip(cells).enumerate() {
            let variable = cell.as_variable().filter(|_| column.is_optional);
            if variable.is_some_and(|variable| {
                !is_bound_elsewhere || self.rule.variable(variable).binding == Binding::Bound
            }) {
                let term = self.terms.get_arguments(atom.goal)[index];
                guards.push(self.terms.intern_goal(Goal::Test(
                    Test::Differ,
                    term,
                    Term::NO_VALUE,
                    PackedSpan::NONE,
                )));
            }
        }
        guards
    }

    pub(super) fn guard_empty_cells(&mut self, atom: Atom, expr: &Expr) -> Formula {
        let (guards, span) = (self.make_cell_guards(&atom, expr), atom.span);
        if guards.is_empty() {
            return Formula::Atom(atom);
        }
        let guards = guards.into_iter().map(|goal| Atom {
            goal,
            computations: Vec::new(),
            is_definition: false,
            span,
        });
        Formula::And([atom].into_iter().chain(guards).map(Formula::Atom).collect())
    }

    /// Lowers `Table[keys].column`.
    pub(super) fn lower_table_lookup(
        &mut self,
        names: &[Name; 2],
        keys: &[Expr],
        span: Span,
    ) -> Term {
        let keys = Vec::from_iter(keys.iter().map(|key| self.lower_term(key)));
        let schema = self.schema;
        let (table, column) = match resolve_lookup(schema, names, keys.len()) {
            Ok(resolved) => resolved,
            // A query may be checked before its theory is known.
            Err(_) if self.is_theory_unknown => {
                let keys = self.terms.intern_list(&keys, Term::NIL);
                return self.add_computation(Function::Items, keys, Term::from_usize(0), span);
            }
            Err(error) => {
                self.diagnostics.push(error);
                return Term::NIL;
            }
        };
        let mut cells = vec![Term::WILDCARD; table.columns.len()];
        table.iter_lookup_columns().zip(keys).for_each(|(index, key)| cells[index] = key);
        let Some(predicate) = self.intern_functor(&table.name, span, cells.len()) else {
            return Term::NIL;
        };
        let row = self.terms.intern_compound(predicate, &cells);
        self.add_computation(Function::Lookup, row, Term::from_usize(column), span)
    }
}

/// The table and the index of the column.
fn resolve_lookup<'s>(
    schema: &'s Schema,
    [name, column]: &[Name; 2],
    key_count: usize,
) -> Result<(&'s Table, usize), SpannedDiagnostic> {
    let make_error = |code, message: String, help: &str| {
        SpannedDiagnostic::error(code, name.span, message, help)
    };
    let Some((_, table)) = schema.find_table(&name.text) else {
        let help = format!(
            "declare it, as in `table {} {{ name: text, {}: decimal }} key name;`",
            name.text, column.text
        );
        let error = make_error(
            DiagnosticCode::UnknownPredicate,
            format!("there is no table `{}`", name.text),
            &help,
        );
        return Err(error.with_suggestion(find_nearest(
            &name.text,
            schema.tables.iter().map(|table| table.name.as_str()),
        )));
    };
    let key_names =
        Vec::from_iter(table.iter_lookup_columns().map(|index| table.columns[index].name.as_str()));
    if key_names.is_empty() {
        let message = format!("`{}` has no key, so it cannot be looked up", name.text);
        return Err(make_error(
            DiagnosticCode::InvalidDeclaration,
            message,
            "end its declaration with `key` and its key columns",
        ));
    } else if key_names.len() != key_count {
        let message = format!(
            "a lookup in `{}` takes {} keys, but this has {key_count}",
            name.text,
            key_names.len()
        );
        let help =
            format!("give one for each of `{}`; a range takes one value", key_names.join("`, `"));
        return Err(make_error(DiagnosticCode::TypeMismatch, message, &help));
    }
    Ok((table, resolve_column(table, column)?))
}
