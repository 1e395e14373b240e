//! Emits the code that falls back on an input with a field outside its declared range.

use optacc_runtime::procedure::{Condition, FieldPosition, Op};
use optacc_runtime::{Test, Type, ValueRange};

use super::records::PathStep;
use super::scope::TypedExpr;
use super::values::convert_to_common_type;
use super::{BuildResult, Builder};

impl Builder<'_, '_> {
    /// Checks each field within `value`.
    pub(super) fn emit_range_checks(&mut self, value: TypedExpr) -> BuildResult {
        let schema = self.schema;
        let record = match &value.value_type {
            Type::Record(record) if schema.has_ranges(record) => record,
            Type::List(_) => {
                return self.emit_path_loop(
                    value,
                    &[PathStep::Items],
                    &mut Self::emit_range_checks,
                );
            }
            _ => return Ok(()),
        };
        let fields = schema
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, field)| field.record.as_ref() == Some(record));
        for (record_index, (schema_index, field)) in fields.enumerate() {
            self.emit_try(|builder| {
                let member = builder
                    .emit_field(value.expr.clone(), FieldPosition { schema_index, record_index });
                match &field.range {
                    Some(range) => builder.emit_range_check(&member, range),
                    None => builder.emit_range_checks(member),
                }
            })?;
        }
        Ok(())
    }

    fn emit_range_check(&mut self, value: &TypedExpr, range: &ValueRange) -> BuildResult {
        let above = if range.includes_high { Test::Greater } else { Test::GreaterEqual };
        for (end, violation) in [(&range.low, Test::Less), (&range.high, above)] {
            let Some(end) = end else { continue };
            let Some(operands) =
                TypedExpr::from_value(end).and_then(|end| convert_to_common_type(value, &end))
            else {
                return self.reject("has a range whose ends are of another type");
            };
            self.ops.push(Op::Try(vec![
                Op::Require(Condition::Compare(violation, operands), true),
                self.make_range_error(value, range),
            ]));
        }
        Ok(())
    }
}
