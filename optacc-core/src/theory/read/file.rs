//! Reads the objects of a data file, with the same checks as the cells of a table.

use optacc_compiler::program::Field;
use optacc_compiler::term::FunctorKind;
use optacc_runtime::Map;
use optacc_runtime::trace::make_unknown_field_error;
use smol_str::SmolStr;

use super::{Input, InputReader, JsonObject, Value};
use crate::theory::columns::{RequiredInputs, TypeInference};
use crate::{ColumnType, Result, Theory};

/// Reads JSON objects as inputs of one theory.
#[derive(Debug)]
pub struct JsonReader<'t> {
    theory: &'t Theory,
    /// By the name of the field.
    pub(super) types: Map<SmolStr, ColumnType>,
    /// The keys that are read as labels. Any other decided key is ignored.
    pub(super) labels: Vec<String>,
    input_keys: Vec<String>,
    /// The fields of the outermost record that no rule reads, though one reads a nested field of the same name.
    unread_fields: Vec<&'t Field>,
}

impl<'t> JsonReader<'t> {
    /// A reader for deciding `fields`. Their keys are read as labels if `reads_labels` is set. The `absent` keys are
    /// known to be missing.
    ///
    /// # Errors
    ///
    /// A rule reads a closed predicate that has no facts, rules or table and is not a field.
    pub fn new(
        theory: &'t Theory,
        fields: &[&str],
        reads_labels: bool,
        absent: &[String],
    ) -> Result<Self> {
        let (schema, terms) = (&theory.program.schema, theory.data.pool.as_terms());
        let inference = TypeInference::new(theory, &terms)?;
        let record = schema.get_root_index()?.map(|index| &schema.records[index]);
        if let Some(unknown) = fields.iter().find(|field| {
            !reads_labels
                && theory.data.pool.find_functor(field, 2).is_none()
                && schema.find_decision(field).is_none()
        }) {
            return Err(make_unknown_field_error(
                unknown,
                schema.decided.iter().map(|field| field.name.as_str()),
            ));
        }
        let predicates = fields.iter().filter_map(|field| theory.data.pool.find_functor(field, 2));
        let inputs = RequiredInputs::new(theory, &terms, inference.flow(), record, predicates);
        inputs.check_tables(absent)?;

        let mut types = Map::default();
        for predicate in terms.iter_functors().filter(|&functor| {
            functor.arity() == 2 && terms.get_kind(functor) == FunctorKind::Named
        }) {
            let name = terms.get_name(predicate);
            if fields.contains(&name) {
                types.insert(name.into(), inference.infer_label_type(predicate));
            } else if !theory.is_label(name) && !theory.tables.contains(&predicate) {
                types.insert(name.into(), inference.infer_field_type(predicate));
            }
        }
        let mut input_keys = inputs.list_row_fields();
        input_keys.retain(|key| !absent.contains(key));
        let labels =
            fields.iter().filter(|_| reads_labels).map(|&field| field.to_owned()).collect();
        let is_unread = |field: &&Field| {
            theory
                .data
                .pool
                .find_functor(&field.name, 2)
                .is_some_and(|predicate| inputs.is_read_only_when_nested(predicate))
        };
        let input_fields = record.map_or(&[][..], |record| schema.get_input_fields(record));
        let unread_fields = input_fields.iter().filter(is_unread).collect();
        Ok(Self { theory, types, labels, input_keys, unread_fields })
    }

    pub(super) fn is_label(&self, key: &str) -> bool {
        self.theory.is_label(key)
    }

    /// Whether the values of `field` are to be checked against the type for its name.
    #[inline]
    pub(super) fn is_validated(&self, field: &Field) -> bool {
        !self.unread_fields.iter().any(|&unread| std::ptr::eq(unread, field))
    }

    /// The top-level keys that the rules read, apart from the absent ones.
    pub fn input_keys(&self) -> &[String] {
        &self.input_keys
    }

    /// The type of the values of a field.
    pub fn get_type(&self, field: &str) -> Option<&ColumnType> {
        self.types.get(field)
    }

    /// The input, and its first field with a value that the theory was not learned from.
    ///
    /// # Errors
    ///
    /// As for [`Theory::input`], or a value would be rejected in a table.
    pub fn read(&self, object: &JsonObject) -> Result<(Input<'t>, Option<(SmolStr, Value)>)> {
        let mut reader = InputReader { theory: self.theory, file: Some(self), unseen_value: None };
        let input = reader.read_object(object)?;
        Ok((input, reader.unseen_value))
    }
}
