//! Emits the code for `Table[keys].column`, as a binary search.

use super::notes::make_note;
use super::tasks::RowSource;
use crate::hir::Field;
use optacc_runtime::ReadKind;
use optacc_runtime::procedure::{Condition, Expr, LoopSource, Op, StoreId};
use optacc_runtime::procedure::{NoteValue, Template};
use optacc_runtime::{Test, Type};

use super::scope::{Scope, ScopedTerm, TypedExpr};
use super::tables::TableSpec;
use super::{BuildResult, Builder};
use crate::hir::KeyRange;

impl Builder<'_, '_> {
    /// The cell in `column` of the row that has the keys in the atom `row`. `None` if there is never such a cell.
    pub(super) fn emit_cell_lookup(
        &mut self,
        row: ScopedTerm,
        column: usize,
        scope: &Scope,
    ) -> BuildResult<Option<TypedExpr>> {
        let (program, terms, predicate) = (self.program, self.source.terms(), row.term.functor());
        let Some((_, table)) = program.schema.find_table(terms.get_name(predicate)) else {
            return Ok(None);
        };
        let cells = row.with_terms(terms.get_arguments(row.term));
        let value_type = table.columns[column].value_type.clone();
        let (mut spec, mut keys) =
            (TableSpec::new(RowSource::Facts(predicate), cells.len()), Vec::new());
        spec.outputs.push((column, Some(value_type.clone())));
        spec.has_row_text = self.is_traced;
        for &index in &table.key_columns {
            let key = self.resolve_value(cells[index], scope)?;
            spec.keys.push((index, key.value_type));
            keys.push(key.expr);
        }
        let store = self.allocate_store(value_type.clone(), false);
        self.ops.push(Op::InitStore(store));
        let target = (store, &table.columns[column]);
        match table.key_range {
            None => self.emit_search(&spec, keys, None, target)?,
            Some(range) => {
                let key = self.resolve_value(cells[range.low], scope)?.with_choice_as_text();
                let [low_type, high_type] =
                    [range.low, range.high].map(|index| &table.columns[index].value_type);
                if key.value_type.widest_type() != low_type.widest_type() {
                    return self.reject("compares values of different types");
                }
                let key = if [low_type, high_type].contains(&&Type::Decimal) {
                    key.with_type(Type::Decimal)
                } else {
                    key
                };
                self.emit_range_searches(&spec, &keys, range, &key, target)?;
            }
        }
        if self.is_traced {
            let mut name = Template::default().with_text(&table.name);
            for (position, index) in table.iter_lookup_columns().enumerate() {
                let key = self.resolve_value(cells[index], scope)?;
                name = name
                    .with_text(if position == 0 { "[" } else { ", " })
                    .with_argument(key.expr, Some(key.value_type));
            }
            let note = make_note(
                name.with_text("]").with_field(&table.columns[column].name),
                ReadKind::Row,
                value_type.clone(),
                NoteValue::Missing,
            );
            self.ops.push(Op::Try(vec![Op::Require(Condition::IsSet(store), false), note]));
        }
        Ok(Some(self.emit_stored_value(store)))
    }

    /// The rows are split by which ends of their range are empty, so that no table has an empty cell.
    fn emit_range_searches(
        &mut self,
        spec: &TableSpec,
        keys: &[Expr],
        range: KeyRange,
        key: &TypedExpr,
        target: (StoreId, &Field),
    ) -> BuildResult {
        // Every empty end of a range of integers or dates is replaced by the extreme integer, so one search is enough.
        let is_discrete = matches!(key.value_type, Type::Integer | Type::Date);
        let splits = [[true, true], [true, false], [false, true], [false, false]];
        for [has_low, has_high] in
            splits.into_iter().take(if is_discrete { 1 } else { splits.len() })
        {
            let (mut spec, mut keys) = (spec.clone(), keys.to_vec());
            spec.has_range = has_low;
            spec.discrete_range = is_discrete.then_some(range);
            if has_low {
                spec.keys.push((range.low, key.value_type.clone()));
                keys.push(key.expr.clone());
            } else {
                spec.empty_columns.push(range.low);
            }
            if has_high {
                spec.outputs.push((range.high, Some(key.value_type.clone())));
            } else {
                spec.empty_columns.push(range.high);
            }
            let test =
                if range.includes_high || is_discrete { Test::LessEqual } else { Test::Less };
            self.emit_search(&spec, keys, has_high.then(|| (test, key.expr.clone())), target)?;
        }
        Ok(())
    }

    /// Sets `store` to the first output of the row with `keys`. `upper_test` compares a value with the second output.
    fn emit_search(
        &mut self,
        spec: &TableSpec,
        keys: Vec<Expr>,
        upper_test: Option<(Test, Expr)>,
        (store, column): (StoreId, &Field),
    ) -> BuildResult {
        let Some((table, types)) = self.get_or_build_table(spec)? else { return Ok(()) };
        let mut locals = Vec::from_iter(types.iter().map(|_| self.allocate_local()));
        let mut block = Vec::from_iter(upper_test.map(|(test, key)| {
            Op::Require(Condition::Compare(test, [key, Expr::Local(locals[1])]), true)
        }));
        block.push(Op::Set(store, Expr::Local(locals[0])));
        if spec.has_row_text {
            let row = Template::default()
                .with_argument(Expr::Local(*locals.push_mut(self.allocate_local())), None);
            block.push(make_note(
                row.with_text(".").with_text(&column.name),
                ReadKind::Row,
                column.value_type.clone(),
                NoteValue::Store(store),
            ));
        }
        self.ops.push(Op::For(locals, LoopSource::Rows(table, keys), block));
        Ok(())
    }
}
