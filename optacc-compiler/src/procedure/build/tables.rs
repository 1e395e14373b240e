//! Builds constant tables from input-independent data: ground facts, long lists, and recursive rules.

use super::notes::make_note;
use super::tasks::{Outcome, Outputs, RowSource, Task};
use crate::hir::KeyRange;
use crate::term::FunctorKind;
use optacc_runtime::ReadKind;
use optacc_runtime::procedure::{ConstantTable, Datum, Expr, LoopSource, TableId};
use optacc_runtime::procedure::{NoteValue, ScalarKind, Template};
use optacc_runtime::{Type, sort_by_key};
use smol_str::format_smolstr;

use super::scope::{Binding, Scope, ScopedTerm, TypedExpr};
use super::{BuildResult, Builder};
use crate::program::SolutionSource;
use crate::term::Term;

/// The maximum number of rows that a recursive rule may derive.
const MAX_DERIVED_ROWS: usize = 200_000;

/// Which rows and columns of a source make up a constant table. A row with an empty key or output is left out.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TableSpec {
    source: RowSource,
    /// For each column, a constant that selects rows, or else a variable of its own.
    pattern: Vec<Term>,
    /// The index and the type of each key column.
    pub keys: Vec<(usize, Type)>,
    /// The index of each output column, and its type unless that is inferred from its cells.
    pub outputs: Vec<(usize, Option<Type>)>,
    /// The columns that must be empty.
    pub empty_columns: Vec<usize>,
    /// As [`ConstantTable::has_range`].
    pub has_range: bool,
    /// A range of integers or dates, whose last key and last output become its least and its greatest integer.
    pub discrete_range: Option<KeyRange>,
    /// The rows with one key are distinct, and in ascending order.
    is_distinct: bool,
    /// The last output is the text of the whole row, for a trace.
    pub has_row_text: bool,
}

impl TableSpec {
    pub fn new(source: RowSource, column_count: usize) -> Self {
        let pattern = (0..column_count).map(Term::from_variable_index).collect();
        Self {
            source,
            pattern,
            keys: Vec::new(),
            outputs: Vec::new(),
            empty_columns: Vec::new(),
            has_range: false,
            discrete_range: None,
            is_distinct: false,
            has_row_text: false,
        }
    }
}

/// A table, and the types of its output columns.
pub type BuiltTable = (TableId, Vec<Type>);

impl<'p> Builder<'_, 'p> {
    pub(super) fn emit_lookup(
        &mut self,
        row_source: RowSource,
        arguments: &[ScopedTerm],
        outputs: Outputs,
        scope: &mut Scope,
    ) -> BuildResult<Outcome<'p>> {
        let (mut spec, mut keys) = (TableSpec::new(row_source, arguments.len()), Vec::new());
        for (index, &argument) in arguments.iter().enumerate() {
            match scope.resolve_term(argument) {
                Binding::Unbound(_) => {
                    let is_output = match outputs {
                        Outputs::AllExcept(is_ignored) => !is_ignored(index),
                        Outputs::Distinct(variables) => {
                            variables.iter().any(|variable| variable.term == argument.term)
                        }
                    };
                    spec.outputs.extend(is_output.then_some((index, None)));
                }
                Binding::Term(constant) if self.source.terms().is_ground(constant.term) => {
                    spec.pattern[index] = constant.term
                }
                Binding::Value(value)
                    if value.is_record() && !matches!(row_source, RowSource::Rules(_)) =>
                {
                    return Ok(Outcome::Fails);
                }
                _ => {
                    let TypedExpr { expr, value_type } = self.resolve_value(argument, scope)?;
                    keys.push(expr);
                    spec.keys.push((index, value_type));
                }
            }
        }
        if let Outputs::Distinct(variables) = outputs {
            spec.is_distinct = true;
            sort_by_key(&mut spec.outputs, |&(index, _)| {
                variables.iter().position(|variable| variable.term == arguments[index].term)
            });
        }
        spec.has_row_text = self.is_traced
            && matches!(row_source, RowSource::Facts(predicate) if self.source.terms().get_kind(predicate) == FunctorKind::Named);
        let Some((table, types)) = self.get_or_build_table(&spec)? else {
            return Ok(Outcome::Fails);
        };
        let (mut locals, mut tasks) = (Vec::new(), Vec::new());
        for (&(index, _), value_type) in spec.outputs.iter().zip(types) {
            let local = *locals.push_mut(self.allocate_local());
            tasks.push(Task::Unify(
                arguments[index],
                scope.allocate_bound(TypedExpr { expr: Expr::Local(local), value_type }),
            ));
        }
        if spec.has_row_text {
            let name = Template::default()
                .with_argument(Expr::Local(*locals.push_mut(self.allocate_local())), None);
            tasks.insert(
                0,
                Task::Trace(make_note(
                    name,
                    ReadKind::Row,
                    Type::Bool,
                    NoteValue::Expr(Expr::from_integer(1)),
                )),
            );
        }
        Ok(Outcome::Loops(locals, LoopSource::Rows(table, keys), tasks))
    }

    /// `None` if the table would have no rows.
    pub(super) fn get_or_build_table(
        &mut self,
        spec: &TableSpec,
    ) -> BuildResult<Option<BuiltTable>> {
        if !self.tables.contains_key(spec) {
            let built_table = self.build_table(spec)?;
            self.tables.insert(spec.clone(), built_table);
        }
        Ok(self.tables[spec].clone())
    }

    /// The rows that match the constant columns. Fails if the machine cannot enumerate them all.
    fn enumerate_rows(
        &mut self,
        TableSpec { source: row_source, pattern, .. }: &TableSpec,
    ) -> BuildResult<Vec<Vec<Term>>> {
        let (source, max_rows) = match *row_source {
            RowSource::Facts(predicate) => (SolutionSource::Rows(predicate), usize::MAX),
            RowSource::Rules(predicate) => (SolutionSource::Rules(predicate), MAX_DERIVED_ROWS),
            RowSource::List(list) => {
                let terms = self.source.terms();
                return Ok(terms
                    .iter_items(list)
                    .filter(|&item| terms.matches_pattern(pattern[0], item))
                    .map(|item| vec![item])
                    .collect());
            }
        };
        match self.source.collect_solutions(source, pattern, max_rows) {
            Some(rows) => Ok(rows),
            None => self.reject("calls a predicate whose solutions cannot all be enumerated"),
        }
    }

    fn build_table(&mut self, spec: &TableSpec) -> BuildResult<Option<BuiltTable>> {
        let mut solutions = self.enumerate_rows(spec)?;
        solutions.retain(|row| {
            spec.empty_columns.iter().all(|&index| row[index] == Term::NO_VALUE)
                && spec
                    .outputs
                    .iter()
                    .take(if spec.discrete_range.is_some() { 1 } else { usize::MAX })
                    .all(|&(index, _)| row[index] != Term::NO_VALUE)
        });
        let (terms, mut types, key_count) =
            (self.source.terms(), spec.keys.clone(), spec.keys.len());
        for (index, declared_type) in spec.outputs.iter().cloned() {
            if let Some(declared_type) = declared_type {
                types.push((index, declared_type));
                continue;
            }
            let mut cell_types = solutions
                .iter()
                .map(|row| TypedExpr::from_constant(row[index], terms).map(|cell| cell.value_type));
            let Some(first) = cell_types.next() else { return Ok(None) };
            let common_type = cell_types.fold(first, |accumulator, value_type| {
                match accumulator.zip(value_type)? {
                    (a, b) if a == b => Some(a),
                    (a, b) => Some(a.widest_type()).filter(|widest| *widest == b.widest_type()),
                }
            });
            let Some(value_type) = common_type else {
                return self.reject(
                    "reads a column that holds lists, compounds or values of different types",
                );
            };
            types.push((index, value_type));
        }
        // A row whose key does not have the key type can match no input, so it is dropped.
        let convert_row = |row: &Vec<Term>| {
            let cells = types.iter().enumerate().map(|(position, (index, value_type))| {
                let cell = Datum::from_value(&terms.to_value(row[*index]), value_type);
                let is_empty = row[*index] == Term::NO_VALUE;
                match (spec.discrete_range, cell) {
                    (Some(_), _) if is_empty && position + 1 == key_count => {
                        Some(Datum::Integer(i64::MIN))
                    }
                    (Some(_), _) if is_empty && position + 1 == types.len() => {
                        Some(Datum::Integer(i64::MAX))
                    }
                    (Some(range), Some(Datum::Integer(high)))
                        if !range.includes_high && position + 1 == types.len() =>
                    {
                        high.checked_sub(1).map(Datum::Integer)
                    }
                    (_, cell) => cell,
                }
            });
            let text = match spec.source {
                RowSource::Facts(predicate) if spec.has_row_text => {
                    let cells =
                        Vec::from_iter(row.iter().map(|&cell| terms.to_value(cell).to_string()));
                    Some(Datum::Text(format_smolstr!(
                        "{}({})",
                        terms.get_name(predicate),
                        cells.join(", ")
                    )))
                }
                _ => None,
            };
            cells.chain(text.map(Some)).collect()
        };
        let mut rows: Vec<Vec<Datum>> = solutions.iter().filter_map(convert_row).collect();
        let sorted_count = if spec.is_distinct { types.len() } else { key_count };
        rows.sort_by(|a, b| {
            ConstantTable::compare_keys(a, b[..sorted_count].iter().filter_map(Datum::to_ref))
        });
        rows.dedup_by(|a, b| a[..types.len()] == b[..types.len()]);
        if rows.is_empty() {
            return Ok(None);
        }
        self.procedure.tables.push(ConstantTable {
            kinds: types
                .iter()
                .filter_map(|(_, value_type)| value_type.kind())
                .chain(spec.has_row_text.then_some(ScalarKind::Text))
                .collect(),
            key_count,
            has_range: spec.has_range,
            rows,
        });
        Ok(Some((
            TableId::new(self.procedure.tables.len() - 1),
            types.drain(key_count..).map(|(_, value_type)| value_type).collect(),
        )))
    }
}
