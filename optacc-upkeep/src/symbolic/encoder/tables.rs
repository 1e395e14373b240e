//! Encodes lookups, and the atoms of the predicates that depend neither on the input nor on the order.

use std::ops::ControlFlow;
use std::rc::Rc;

use optacc_compiler::hir::{Comparison, Expr};
use optacc_core::Value;
use optacc_core::view::{AtomArgument, TheoryView, make_atom_query};
use optacc_runtime::{Map, OrderedMap, Type};

use super::conditions::{MAX_SOLUTIONS, Solution};
use super::terms::is_open;
use super::{Encoder, Observation, Scope, Term, Truth};
use crate::symbolic::graph::{Bound, FALSE, LookupRow, NodeId, TRUE, TableId, to_number};

/// A table with more rows than this is not modelled.
const MAX_TABLE_ROWS: usize = 50_000;

type Rows = Rc<[Vec<Value>]>;
type TypedTable = (TableId, Option<Type>);

/// How an atom uses a column.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ColumnUse {
    Key,
    Output,
    Ignored,
}

#[derive(Default)]
pub struct TableCache {
    /// By name and arity.
    rows: Map<(String, usize), Option<Rows>>,
    /// By the name of a typed table, and the index of a column.
    columns: Map<(String, usize), TypedTable>,
    /// A table for each output of an atom, if its keys determine them. With no output, it has one table.
    functions: Map<(String, Vec<ColumnUse>), Option<Vec<TypedTable>>>,
}

impl<'s> Encoder<'s, '_> {
    /// `None` unless the predicate is a table of up to [`MAX_TABLE_ROWS`] rows.
    fn get_rows(&mut self, name: &str, arity: usize) -> Option<Rows> {
        let rulebook = self.rulebook;
        let is_table = !rulebook.is_concluded(name)
            && !rulebook.foreign.contains(name)
            && !rulebook.abstaining_tables.contains(name)
            && !rulebook.order_dependent.contains(name);
        let query_rows = || {
            let variables =
                (0..arity).map(|index| AtomArgument::Variable(format!("v{index}").into()));
            let mut rows = Vec::new();
            let incomplete_reason = rulebook.theory.for_each_answer(
                make_atom_query(name, variables.collect()),
                |bindings| {
                    rows.push(Vec::from_iter(bindings.iter().map(|(_, value)| value.clone())));
                    if rows.len() > MAX_TABLE_ROWS {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    }
                },
            );
            (matches!(incomplete_reason, Ok(None)) && rows.len() <= MAX_TABLE_ROWS)
                .then(|| rows.into())
        };
        is_table.then(|| {
            self.tables.rows.entry((name.to_owned(), arity)).or_insert_with(query_rows).clone()
        })?
    }

    pub(super) fn has_rows(&mut self, name: &str) -> bool {
        self.get_rows(name, 2).is_none_or(|rows| !rows.is_empty())
    }

    /// Like [`Encoder::get_rows`], but `None` for an empty table too, since that may be filled at run time.
    fn get_filled_rows(&mut self, name: &str, arity: usize) -> Option<Rows> {
        self.get_rows(name, arity).filter(|rows| !rows.is_empty())
    }

    /// `Table[keys].column`
    pub(super) fn encode_lookup(
        &mut self,
        name: &str,
        column: &str,
        keys: &'s [Expr],
        scope: &Scope,
    ) -> Option<Term> {
        let (_, table) = TheoryView(self.rulebook.theory).schema().find_table(name)?;
        let (column, rows) =
            (table.find_column(column)?, self.get_filled_rows(name, table.columns.len())?);
        let make_row = |row: &Vec<Value>| LookupRow {
            keys: table.key_columns.iter().map(|&index| row[index].clone()).collect(),
            range: table.key_range.map_or([None; 2], |range| {
                let high = to_number(&row[range.high])
                    .map(|number| Bound { number, is_strict: range.includes_high });
                [to_number(&row[range.low]).map(Bound::inclusive), high]
            }),
            value: row[column].clone(),
        };
        let range_type = table.key_range.map(|range| table.columns[range.low].value_type.clone());
        matches!(
            range_type,
            None | Some(Type::Integer | Type::Decimal | Type::Date | Type::Timestamp)
        )
        .then_some(())?;
        let add_table = || {
            self.graph
                .add_table(rows.iter().filter(|row| !row[column].is_null()).map(make_row).collect())
        };
        let typed_table =
            self.tables.columns.entry((name.to_owned(), column)).or_insert_with(add_table).clone();
        let keys = self.encode_terms(keys, scope)?;
        let (node, has_value) =
            self.graph.add_lookup(typed_table, keys.iter().map(|key| key.node).collect());
        if let Some(range_key) = keys.last().filter(|_| range_type.is_some()) {
            self.graph.infer_input_type(range_key.node, range_type);
            self.notes.range_lookups.extend((!scope.is_nested).then_some(node));
        }
        let has_operands = self.require_operands(TRUE, &keys).holds;
        self.observe(Observation { holds: has_value, has_operands }, scope);
        Some(self.add_operands(Term { node, has_value, is_uncertain: FALSE }, &keys))
    }

    /// If `atom` is about a table, its solutions, and the test that its other arguments have values.
    pub(super) fn solve_table_atom(
        &mut self,
        atom: &'s Expr,
        scope: &Scope,
    ) -> Option<(Vec<Solution>, Truth)> {
        let (name, arguments) = atom.as_atom().filter(|_| !atom.is_bare)?;
        let rows = self.get_filled_rows(&name.text, arguments.len())?;
        let (mut uses, mut keys, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for argument in arguments {
            uses.push(match argument.as_variable() {
                _ if argument.is_wildcard() => ColumnUse::Ignored,
                Some(variable) if is_open(argument, scope) => {
                    outputs.push(variable);
                    ColumnUse::Output
                }
                _ => {
                    keys.push(self.encode_term(argument, scope)?);
                    ColumnUse::Key
                }
            });
        }
        let key_nodes = Vec::from_iter(keys.iter().map(|key| key.node));
        // Facts about the input itself come with the input, and are in no table.
        if key_nodes
            .iter()
            .any(|&key| self.graph.as_input(key).is_some_and(|input| self.is_subject(input)))
        {
            return None;
        }
        let has_keys = self.require_operands(TRUE, &keys);
        let mut matches: Vec<(_, Vec<NodeId>)> = Vec::new();
        if let Some(tables) = self.get_function_tables(&name.text, &rows, &uses) {
            let (cells, has_rows): (_, Vec<_>) = tables
                .into_iter()
                .map(|table| self.graph.add_lookup(table, key_nodes.clone()))
                .unzip();
            self.observe(Observation { holds: has_rows[0], has_operands: has_keys.holds }, scope);
            matches.push((has_rows[0], cells));
        } else if self.notes.solution_count + rows.len() <= MAX_SOLUTIONS {
            for [row_keys, cells] in project_rows(&rows, &uses) {
                let [row_keys, cells] = [row_keys, cells].map(|values| {
                    Vec::from_iter(values.into_iter().map(|value| self.graph.add_constant(value)))
                });
                let tests =
                    Vec::from_iter(key_nodes.iter().zip(row_keys).map(|(&key, cell)| {
                        self.graph.add_comparison(Comparison::Equal, key, cell)
                    }));
                matches.push((self.graph.add_and(tests), cells));
            }
        } else {
            return None;
        }
        let make_solution = |(is_match, cells): (_, Vec<NodeId>)| {
            let (mut scope, mut tests) = (scope.clone(), vec![is_match, has_keys.holds]);
            for (index, (&variable, &cell)) in outputs.iter().zip(&cells).enumerate() {
                let earlier = outputs[..index].iter().position(|&other| other == variable);
                tests.extend(earlier.map(|earlier| self.graph.add_equality(cells[earlier], cell)));
                scope.bind_node(variable, cell);
            }
            Solution {
                truth: Truth { holds: self.graph.add_and(tests), ..has_keys },
                scope,
                generic_items: Vec::new(),
            }
        };
        Some((
            matches.into_iter().filter(|row| row.0 != FALSE).map(make_solution).collect(),
            has_keys,
        ))
    }

    fn get_function_tables(
        &mut self,
        name: &str,
        rows: &Rows,
        uses: &[ColumnUse],
    ) -> Option<Vec<TypedTable>> {
        let build_tables = || {
            let mut by_keys = OrderedMap::default();
            for [keys, cells] in project_rows(rows, uses) {
                (*by_keys.entry(keys).or_insert_with(|| cells.clone()) == cells).then_some(())?;
            }
            let build_table = |column: usize| {
                let make_row = |(keys, cells): (&Vec<Value>, &Vec<Value>)| LookupRow {
                    keys: keys.clone(),
                    range: [None; 2],
                    value: cells.get(column).cloned().unwrap_or(true.into()),
                };
                self.graph.add_table(by_keys.iter().map(make_row).collect())
            };
            Some(
                (0..uses.iter().filter(|&&column| column == ColumnUse::Output).count().max(1))
                    .map(build_table)
                    .collect(),
            )
        };
        self.tables
            .functions
            .entry((name.to_owned(), uses.to_vec()))
            .or_insert_with(build_tables)
            .clone()
    }
}

/// The keys and the outputs of each row. Only `_` matches an empty cell.
fn project_rows(rows: &[Vec<Value>], uses: &[ColumnUse]) -> impl Iterator<Item = [Vec<Value>; 2]> {
    let project_row = move |row: &Vec<Value>| {
        [ColumnUse::Key, ColumnUse::Output].map(|selected| {
            row.iter()
                .zip(uses)
                .filter(|cell| *cell.1 == selected)
                .map(|cell| cell.0.clone())
                .collect()
        })
    };
    rows.iter()
        .map(project_row)
        .filter(|cells: &[Vec<Value>; 2]| !cells.iter().flatten().any(Value::is_null))
}
