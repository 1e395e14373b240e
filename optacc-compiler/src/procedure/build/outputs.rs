//! Emits the code for each decision about the input and the records within it.

use optacc_runtime::Type;
use optacc_runtime::procedure::{FieldPosition, InnerOutput, Output, Report, TraceOp};

use super::records::{PathStep, RecordPath};
use super::{BuildResult, Builder};
use crate::hir::Field;

/// An input field that holds records with decisions.
struct InnerField {
    position: FieldPosition,
    record: String,
    /// The path to those records.
    path: RecordPath,
    list_depth: usize,
}

fn make_output<S>(field: &Field, [source, abstention]: [Option<S>; 2]) -> Output<S> {
    Output {
        name: field.name.clone(),
        item_type: field.value_type.item_type().clone(),
        is_required: field.is_required,
        source,
        abstention,
    }
}

impl Builder<'_, '_> {
    pub(super) fn emit_outputs(&mut self, record: &str) -> BuildResult {
        for field in self.schema.iter_decided_fields(record) {
            let stores = self.emit_decision(field, self.input.clone())?;
            self.procedure.body.append(&mut self.ops);
            self.procedure.outputs.push(make_output(field, stores));
        }
        self.procedure.inner_outputs = self.emit_inner_outputs(record, &[])?;
        Ok(())
    }

    /// The fields of `record`, which is at `path`, that hold records with decisions.
    fn list_inner_fields(&self, record: &str, path: &[PathStep]) -> BuildResult<Vec<InnerField>> {
        let make_inner_field = |(record_index, field): (usize, &Field)| {
            let schema_index = self
                .schema
                .inputs
                .iter()
                .position(|input| std::ptr::eq(input, field))
                .unwrap_or_default();
            let position = FieldPosition { schema_index, record_index };
            if path.contains(&PathStep::Field(position)) {
                return self
                    .reject("has decisions about a record that holds others of its own type");
            }
            let (mut inner_path, mut value_type) =
                ([path, &[PathStep::Field(position)]].concat(), &field.value_type);
            while let Type::List(item_type) = value_type {
                inner_path.push(PathStep::Items);
                value_type = item_type;
            }
            Ok(InnerField {
                position,
                record: value_type.to_string(),
                list_depth: inner_path.len() - path.len() - 1,
                path: inner_path,
            })
        };
        self.schema.list_decided_inputs(record).into_iter().map(make_inner_field).collect()
    }

    fn emit_inner_outputs(
        &mut self,
        record: &str,
        path: &[PathStep],
    ) -> BuildResult<Vec<InnerOutput>> {
        let mut inner_outputs = Vec::new();
        for InnerField { position, record, path, list_depth } in
            self.list_inner_fields(record, path)?
        {
            let mut outputs = Vec::new();
            for field in self.schema.iter_own_decisions(&record) {
                self.emit_for_path(&path, &mut |builder, subject| {
                    let stores = builder.emit_decision(field, subject)?;
                    outputs.push(make_output(
                        field,
                        stores.map(|store| Some(builder.emit_save(store?))),
                    ));
                    Ok(())
                })?;
            }
            let inner = self.emit_inner_outputs(&record, &path)?;
            inner_outputs.push(InnerOutput {
                index: self.procedure.inner_output_count,
                field: position,
                list_depth,
                outputs,
                inner,
            });
            self.procedure.inner_output_count += 1;
        }
        Ok(inner_outputs)
    }

    /// Inner records are reported first, so that an error names its cause and not a decision that reads it.
    pub(super) fn emit_reports(&mut self, record: &str, path: &[PathStep]) -> BuildResult {
        for inner in self.list_inner_fields(record, path)? {
            self.emit_reports(&inner.record, &inner.path)?;
        }
        let is_decided_here = |field: &&Field| field.record.is_some() || path.is_empty();
        let fields =
            Vec::from_iter(self.schema.iter_decided_fields(record).filter(is_decided_here));
        self.emit_for_path(path, &mut |builder, subject| {
            for field in &fields {
                let [store, abstention] = builder.emit_decision(field, subject.clone())?;
                let (examinations, is_abridged) = builder.build_examinations(field, &subject);
                let (name, value_type) = (
                    builder.make_path(&subject.expr).with_field(&field.name),
                    field.value_type.clone(),
                );
                builder.emit_trace_op(TraceOp::Report(Report {
                    name,
                    value_type,
                    is_required: field.is_required,
                    store,
                    abstention,
                    examinations,
                    is_abridged,
                }));
            }
            Ok(())
        })
    }
}
