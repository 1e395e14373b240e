//! Emits the operations that record what a rule reads. They emit nothing in a fast procedure.

use optacc_runtime::procedure::{
    Block, Condition, Expr, FieldPosition, Note, NoteValue, Op, Site, SourceId, StoreId, Template,
    TraceOp,
};
use optacc_runtime::{ReadKind, Type};
use smol_str::format_smolstr;

use super::scope::TypedExpr;
use super::{BuildResult, Builder, has_op};
use crate::hir::Field;
use crate::term::PackedSpan;

pub fn make_trace_op(op: TraceOp) -> Op {
    Op::Trace(Box::new(op))
}

pub fn make_note(name: Template, kind: ReadKind, value_type: Type, value: NoteValue) -> Op {
    make_trace_op(TraceOp::Note(Note { name, kind, value_type, value }))
}

impl Builder<'_, '_> {
    pub(super) fn emit_trace_op(&mut self, op: TraceOp) {
        self.ops.extend(self.is_traced.then(|| make_trace_op(op)));
    }

    /// The index of the statement at `span`. `None` if it is not in the source, or the procedure is not traced.
    pub(super) fn intern_rule(&mut self, span: PackedSpan) -> Option<SourceId> {
        if self.is_traced && !self.rule_ids.contains_key(&span) {
            self.procedure.rules.push(self.program.describe_rule(span)?);
            self.rule_ids.insert(span, SourceId::new(self.procedure.rules.len() - 1));
        }
        self.rule_ids.get(&span).copied()
    }

    /// The path to a part of the input, such as `drivers[1].claims`.
    pub(super) fn make_path(&self, value: &Expr) -> Template {
        match value {
            Expr::Field(owner, position) => {
                self.make_path(owner).with_field(&self.schema.inputs[position.schema_index].name)
            }
            Expr::Local(item) if let Some((list, index)) = self.iterated_lists.get(item) => self
                .make_path(list)
                .with_text("[")
                .with_argument(Expr::Local(*index), None)
                .with_text("]"),
            _ => Template::default(),
        }
    }

    /// The path to `subject` if it is a record, and otherwise its value.
    pub(super) fn make_subject_path(&self, subject: &[TypedExpr]) -> Template {
        match subject {
            [record] if record.is_record() => self.make_path(&record.expr),
            [value] => Template::default()
                .with_argument(value.expr.clone(), Some(value.value_type.clone()))
                .with_text(" "),
            _ => Template::default(),
        }
    }

    /// Notes a field of `record`. One that holds records is noted only if it is missing.
    pub(super) fn note_field(&mut self, record: &Expr, position: FieldPosition) {
        let (field, value) = (
            &self.schema.inputs[position.schema_index],
            Expr::Field(record.clone().into(), position),
        );
        if !self.is_traced {
            return;
        }
        let (name, value_type) = (self.make_path(&value), field.value_type.clone());
        if field.get_inner_record().is_none() {
            self.ops.push(make_note(name, ReadKind::Field, value_type, NoteValue::Expr(value)));
        } else if field.is_optional {
            let is_present =
                Condition::Any(vec![Op::Let(self.allocate_local(), value), Op::Succeed]);
            self.ops.push(Op::Try(vec![
                Op::Require(is_present, false),
                make_note(name, ReadKind::Field, value_type, NoteValue::Missing),
            ]));
        }
    }

    /// Notes the decision `field` about `subject`. If it `is_whole`, the rule depends on all the values of `store`.
    pub(super) fn note_decision(
        &mut self,
        field: &Field,
        subject: &TypedExpr,
        store: Option<StoreId>,
        is_whole: bool,
    ) {
        if self.is_traced {
            let value = store.map_or(
                NoteValue::Missing,
                if is_whole { NoteValue::WholeStore } else { NoteValue::Store },
            );
            let name =
                self.make_subject_path(std::slice::from_ref(subject)).with_field(&field.name);
            self.ops.push(make_note(name, ReadKind::Field, field.value_type.clone(), value));
        }
    }

    /// Runs `emit`, which emits the code for the term at `span`, and notes its value or that it has none.
    pub(super) fn note_term(
        &mut self,
        span: PackedSpan,
        emit: impl FnOnce(&mut Self) -> BuildResult<Option<TypedExpr>>,
    ) -> BuildResult<Option<TypedExpr>> {
        let Some(source_span) = span.to_span().filter(|_| self.is_traced) else {
            return emit(self);
        };
        let text =
            Vec::from_iter(self.program.sources.text(source_span).split_whitespace()).join(" ");
        let (name, (mut block, value)) =
            (Template::default().with_text(&text), self.capture_block(emit)?);
        let Some(TypedExpr { expr, value_type }) = value else {
            self.ops.push(make_note(name, ReadKind::Term, Type::Integer, NoteValue::Missing));
            return Ok(None);
        };
        let store = self.allocate_store(value_type.clone(), false);
        // A shared aggregate's own store has the notes of its items.
        let noted = if let Expr::Stored(shared) = expr {
            NoteValue::WholeStore(shared)
        } else {
            NoteValue::Store(store)
        };
        block.push(Op::Set(store, expr));
        self.ops.extend([
            Op::InitStore(store),
            Op::Try(block),
            make_note(name, ReadKind::Term, value_type, noted),
        ]);
        Ok(Some(self.emit_stored_value(store)))
    }

    /// Makes `span` the location of any evaluation error in the code that follows.
    pub(super) fn emit_site(&mut self, span: PackedSpan) {
        if let Some(span) = span.to_span().filter(|_| self.is_traced) {
            let location = self.program.sources.get_location(span);
            self.emit_trace_op(TraceOp::Locate(Site {
                span: [span.start, span.end],
                location: format_smolstr!("{}:{}", location.file, location.line),
            }));
        }
    }

    /// Keeps the notes of one instance of a rule, whose code is `block`, out of those of the next.
    pub(super) fn isolate_notes(&self, block: Block) -> Block {
        let is_claim =
            |op: &Op| matches!(op, Op::Insert(.., provenance) if provenance.source.is_some());
        if self.is_traced && has_op(&block, is_claim) {
            vec![make_trace_op(TraceOp::Branch(block))]
        } else {
            block
        }
    }
}
