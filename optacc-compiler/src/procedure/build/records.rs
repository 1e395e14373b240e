//! The records within the input. Each group of stages is resolved once for all the records at a path, and its stores
//! are saved in columns. A read restores the stores of one record, so lists take linear time.

use optacc_runtime::procedure::{ColumnId, Expr, FieldPosition, LocalId, LoopSource, Op, StoreId};
use optacc_runtime::{Function, OrderedMap, Type};

use super::claims::ClaimStores;
use super::scope::TypedExpr;
use super::stages::RuleSelection;
use super::{BuildResult, Builder};
use crate::term::Functor;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PathStep {
    Field(FieldPosition),
    /// Each item of a list.
    Items,
}

/// The steps from the input to some values within it.
pub type RecordPath = Vec<PathStep>;

/// For each predicate, the columns of the stores that [`ClaimStores::list_fact_stores`] gives.
pub type SavedInstance = OrderedMap<Functor, [Option<ColumnId>; 3]>;

impl Builder<'_, '_> {
    /// The path of a record, or of a list, that is a part of the input.
    pub(super) fn find_path(&self, value: &Expr) -> Option<RecordPath> {
        let (outer, step) = match value {
            Expr::Input => return Some(Vec::new()),
            Expr::Field(owner, position) => (&**owner, PathStep::Field(*position)),
            Expr::Local(item) => (&self.iterated_lists.get(item)?.0, PathStep::Items),
            _ => return None,
        };
        Some([self.find_path(outer)?, vec![step]].concat())
    }

    /// The stores that `predicate` has for `record`, which is at `path`, once the stages of `group` are resolved.
    pub(super) fn restore_claim_stores(
        &mut self,
        group: usize,
        predicate: Functor,
        record: &Expr,
        path: RecordPath,
    ) -> BuildResult<Option<ClaimStores>> {
        let key = (path, group);
        if !self.saved_instances.contains_key(&key) {
            self.saved_instances.insert(key.clone(), None);
            let saved = self.emit_saved_instance(group, &key.0)?;
            self.saved_instances.insert(key.clone(), Some(saved));
        }
        let Some(saved) = &self.saved_instances[&key] else {
            return self.reject("is in a cycle of decisions that read each other");
        };
        let Some(columns) = saved.get(&predicate).copied() else { return Ok(None) };
        let ordinal = self.emit_ordinal(record)?;
        let stores = columns.map(|column| Some(self.emit_restore(column?, ordinal.clone())));
        let value_type = stores
            .iter()
            .flatten()
            .next()
            .map(|&store| self.procedure.stores[store].value_type.clone());
        Ok(value_type.map(|value_type| ClaimStores::from_facts(value_type, stores)))
    }

    fn emit_saved_instance(
        &mut self,
        group: usize,
        path: &[PathStep],
    ) -> BuildResult<SavedInstance> {
        let mut saved = SavedInstance::default();
        self.emit_for_path(path, &mut |builder, record| {
            let instance = builder.emit_instance(group, vec![record], RuleSelection::AllRules)?;
            for index in 0..builder.stage_instances[instance].claim_stores.len() {
                let Some((&predicate, stores)) =
                    builder.stage_instances[instance].claim_stores.get_index(index)
                else {
                    break;
                };
                let stores = stores.list_fact_stores();
                saved.insert(predicate, stores.map(|store| Some(builder.emit_save(store?))));
            }
            Ok(())
        })?;
        Ok(saved)
    }

    pub(super) fn emit_save(&mut self, store: StoreId) -> ColumnId {
        // A store that has just been restored for each record in turn has the values of its column.
        if let Some(&Op::Restore(restored, column, _)) = self.ops.last()
            && restored == store
        {
            return column;
        }
        let column = ColumnId::new(self.procedure.columns.len());
        self.procedure.columns.push(self.procedure.stores[store].clone());
        self.ops.push(Op::Save(column, store));
        column
    }

    fn emit_restore(&mut self, column: ColumnId, ordinal: Expr) -> StoreId {
        let declaration = self.procedure.columns[column].clone();
        let store = self.allocate_store(declaration.value_type, declaration.is_multi_valued);
        self.ops.push(Op::Restore(store, column, ordinal));
        store
    }

    /// The index of `value` among all the values at its path.
    fn emit_ordinal(&mut self, value: &Expr) -> BuildResult<Expr> {
        let (outer, index) = match value {
            _ if value.is_invariant() => return Ok(Expr::from_integer(0)),
            Expr::Field(owner, position)
                if !self.schema.inputs[position.schema_index].is_optional =>
            {
                return self.emit_ordinal(owner);
            }
            Expr::Field(owner, _) => ((**owner).clone(), Expr::from_integer(0)),
            Expr::Local(item) if let Some((list, index)) = self.iterated_lists.get(item) => {
                (list.clone(), Expr::Local(*index))
            }
            _ => return self.reject("reads a decision about a record that is not in the input"),
        };
        if outer.is_invariant() {
            return Ok(index);
        }
        let (column, outer_ordinal) = (
            self.get_or_emit_offsets(self.find_path(value).unwrap_or_default())?,
            self.emit_ordinal(&outer)?,
        );
        let offset = Expr::Stored(self.emit_restore(column, outer_ordinal));
        self.make_sum(offset, index)
    }

    /// The column that has, for each value that encloses those at `path`, the ordinal of the first within it.
    fn get_or_emit_offsets(&mut self, path: RecordPath) -> BuildResult<ColumnId> {
        if let Some(&column) = self.offset_columns.get(&path) {
            return Ok(column);
        }
        let (count, mut column) = (self.allocate_store(Type::Integer, false), ColumnId::new(0));
        self.procedure.body.extend([Op::InitStore(count), Op::Set(count, Expr::from_integer(0))]);
        let (outer_path, last_step) = path.split_at(path.len() - 1);
        self.emit_for_path(outer_path, &mut |builder, outer| {
            column = builder.emit_save(count);
            builder.emit_path_loop(outer, last_step, &mut |builder, _| {
                let incremented = builder.make_sum(Expr::Stored(count), Expr::from_integer(1))?;
                builder.ops.push(Op::Set(count, incremented));
                Ok(())
            })
        })?;
        self.offset_columns.insert(path, column);
        Ok(column)
    }

    fn make_sum(&self, a: Expr, b: Expr) -> BuildResult<Expr> {
        Ok(self
            .make_application(
                Function::Add,
                TypedExpr::from_integer_expr(a),
                TypedExpr::from_integer_expr(b),
            )?
            .expr)
    }

    /// Emits top-level code that runs the code of `emit` for each value at `path`. `emit` is called once.
    pub(super) fn emit_for_path(
        &mut self,
        path: &[PathStep],
        emit: &mut dyn FnMut(&mut Self, TypedExpr) -> BuildResult,
    ) -> BuildResult {
        self.emit_top_level(|builder| builder.emit_path_loop(builder.input.clone(), path, emit))
    }

    /// Emits the rest of the current block, which runs the code of `emit` for each value at `path` within `outer`.
    pub(super) fn emit_path_loop(
        &mut self,
        outer: TypedExpr,
        path: &[PathStep],
        emit: &mut dyn FnMut(&mut Self, TypedExpr) -> BuildResult,
    ) -> BuildResult {
        match path {
            [] => emit(self, outer),
            [PathStep::Field(position), rest @ ..] => {
                let value = self.emit_field(outer.expr, *position);
                self.emit_path_loop(value, rest, emit)
            }
            [PathStep::Items, rest @ ..] => {
                let (locals, item) = self.allocate_iteration(&outer);
                let block = self.build_block(|builder| builder.emit_path_loop(item, rest, emit))?;
                self.ops.extend(
                    block.map(|block| Op::For(locals, LoopSource::Items(outer.expr), block)),
                );
                Ok(())
            }
        }
    }

    /// The value of a field of `record`. The code fails here if it is missing.
    pub(super) fn emit_field(&mut self, record: Expr, position: FieldPosition) -> TypedExpr {
        let field = &self.schema.inputs[position.schema_index];
        let value = TypedExpr {
            expr: Expr::Field(record.into(), position),
            value_type: field.value_type.clone(),
        };
        if field.is_optional {
            self.emit_require_value(value.expr.clone());
        }
        value
    }

    /// The locals of a loop over `list`, and its item.
    pub(super) fn allocate_iteration(&mut self, list: &TypedExpr) -> (Vec<LocalId>, TypedExpr) {
        let [item, index] = [(); 2].map(|()| self.allocate_local());
        self.iterated_lists.insert(item, (list.expr.clone(), index));
        (
            vec![item, index],
            TypedExpr { expr: Expr::Local(item), value_type: list.value_type.item_type().clone() },
        )
    }

    /// The record whose field `name` holds the record `inner`, alone or as an item of a list.
    pub(super) fn find_container(&self, inner: &Expr, name: &str) -> Option<TypedExpr> {
        let holder =
            if let Expr::Local(item) = inner { &self.iterated_lists.get(item)?.0 } else { inner };
        let Expr::Field(owner, position) = holder else { return None };
        let field =
            Some(&self.schema.inputs[position.schema_index]).filter(|field| field.name == name)?;
        Some(TypedExpr { expr: (**owner).clone(), value_type: Type::Record(field.record.clone()?) })
    }
}
