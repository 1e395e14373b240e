//! Converts the row of a table to the input of a procedure, as if its columns were the fields of a record.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use optacc_runtime::Type;
use optacc_runtime::procedure::Datum;

use super::procedures::{CachedRecord, RecordProcedures, RowRecord, TableEntry};
use super::{Columns, Theory};
use crate::Value;

/// A table gets a fast procedure only after this many row queries, in addition to those that amortise building it.
const MIN_ROWS: usize = 32;

impl Theory {
    /// The record for `columns`, and the `cells` as its input. `None` if only the prover can read them, or a fast
    /// procedure is not yet worth building.
    #[inline]
    pub(super) fn convert_row<'c>(
        &self,
        columns: &Columns,
        cells: &'c [Option<Value>],
        is_traced: bool,
    ) -> Option<(CachedRecord<'_>, Datum<'c>)> {
        let RowRecord { schema, fields, procedures } = self.get_row_record(columns, is_traced)?;
        let mut members = Vec::with_capacity(fields.len());
        for (index, value_type) in fields {
            members.push(match &cells[*index] {
                None => Datum::Missing,
                // The prover treats this text as the row's own individual.
                Some(cell) if cell.as_str() == Some(Columns::SUBJECT) => return None,
                Some(cell) if *value_type == Type::Text => Datum::Borrowed(cell.as_str()?),
                Some(cell) => Datum::from_value(cell, value_type)?,
            });
        }
        Some((CachedRecord { schema, index: 0, procedures }, Datum::Group(members)))
    }

    #[inline]
    fn get_row_record(&self, columns: &Columns, is_traced: bool) -> Option<&RowRecord> {
        let make_entry = || TableEntry {
            columns: columns.clone(),
            proved_row_count: AtomicUsize::new(0),
            record: OnceLock::new(),
        };
        let mut entries = self
            .procedures
            .by_columns
            .get_or_init(Box::default)
            .iter()
            .map(|slot| slot.get_or_init(make_entry));
        let entry = entries.find(|entry| entry.columns.ptr_eq(columns))?;
        if !is_traced
            && entry.record.get().is_none()
            && entry.proved_row_count.fetch_add(1, Ordering::Relaxed)
                < MIN_ROWS + self.estimate_build_cost()
        {
            return None;
        }
        entry.record.get_or_init(|| self.build_row_record(columns)).as_ref()
    }

    #[cold]
    fn build_row_record(&self, columns: &Columns) -> Option<RowRecord> {
        self.data.pool.find_text(Columns::SUBJECT).is_none().then_some(())?;
        let label = self.program.schema.find_decision(columns.label())?;
        let (indices, inputs): (Vec<_>, Vec<_>) =
            columns.to_fields(&self.program)?.into_iter().unzip();
        let fields =
            indices.into_iter().zip(inputs.iter().map(|field| field.value_type.clone())).collect();
        Some(RowRecord {
            schema: self.program.schema.to_row_schema(inputs, &label.name),
            fields,
            procedures: RecordProcedures::default(),
        })
    }
}
