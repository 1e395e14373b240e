//! Reads the fields that no record describes, as facts.

use optacc_runtime::Type;

use super::content::{ContentView, ObjectView};
use super::{
    InputReader, JsonReader, ReadResult, parse_date, read_nested, reject, reject_misspelt_key,
};
use crate::{ColumnKind, ColumnType, Columns, Fact, Value};

impl InputReader<'_, '_> {
    /// The value of a `field` that no record describes. An object is the individual `path`, and the fields that the
    /// theory mentions are its facts.
    pub(super) fn read_untyped(
        &mut self,
        view: ContentView,
        field: &str,
        path: &str,
        depth: usize,
        facts: &mut Vec<Fact>,
    ) -> ReadResult<Value> {
        let (theory, file) = (self.theory, self.file);
        if let Some(value) = view.to_scalar() {
            return self.convert_untyped(field, value);
        }
        let is_numeric = |column_type: &ColumnType| column_type.kind() == ColumnKind::Number;
        if matches!(view, ContentView::Object(_))
            && self.get_column_type(field).is_some_and(is_numeric)
        {
            return reject(format!("{} is not a number; correct it", view.describe_value()));
        }
        let mut read_inner = |view, field, segment: std::fmt::Arguments, facts: &mut _| {
            read_nested(segment, depth, |depth| {
                self.read_untyped(view, field, &format!("{path}{segment}"), depth, facts)
            })
        };
        match view {
            ContentView::List(items) => {
                let items = items.iter().enumerate().map(|(index, item)| {
                    read_inner(ContentView::new(item), field, format_args!("[{index}]"), facts)
                });
                items.collect::<ReadResult<Vec<_>>>().map(Value::list)
            }
            ContentView::Object(object) => {
                for (key, view) in object.entries() {
                    if theory.data.pool.find_functor(key, 2).is_none() {
                        file.map_or(Ok(()), |file| check_unknown_key(file, key, object))?;
                    } else if !matches!(view, ContentView::Null) && !theory.is_label(key) {
                        let value = read_inner(view, key, format_args!(".{key}"), facts)?;
                        facts.push(Fact::new(key, [path.into(), value]));
                    }
                }
                Ok(path.into())
            }
            _ => reject(format!("{} is not a value; correct it", view.describe_value())),
        }
    }

    /// In a data file, reads a string as the rules use its `field`, since JSON has no dates and may quote a number.
    fn convert_untyped(&mut self, field: &str, mut value: Value) -> ReadResult<Value> {
        if let Some((text, column_type)) = value
            .as_str()
            .zip(self.get_column_type(field))
            .filter(|(text, column_type)| !column_type.has_text_constant(text))
        {
            let parse_temporal = || ColumnType::parse_temporal(text);
            let converted = match column_type.kind() {
                ColumnKind::Number => {
                    Value::number(text).or_else(parse_temporal).or(Some(value.clone()))
                }
                ColumnKind::Date => parse_date(text).or_else(parse_temporal),
                ColumnKind::Timestamp => Value::timestamp(text),
                ColumnKind::Plain => column_type.parse_as_key(text).or(Some(value.clone())),
                _ => Some(value.clone()),
            };
            let Some(converted) = converted else {
                return reject(format!(
                    "{text:?} is not a date or a timestamp; write it as in ISO 8601"
                ));
            };
            value = converted;
        }
        let is_boolean = self
            .get_column_type(field)
            .is_some_and(|column_type| column_type.kind() == ColumnKind::Boolean);
        if let Some(cause) = is_boolean.then(|| Type::Bool.find_type_error(&value)).flatten() {
            return reject(cause);
        }
        self.validate_value(field, &mut value).map(|()| value)
    }
}

/// Rejects a `key` that no rule reads, if it is another spelling of a field that `object` lacks.
fn check_unknown_key(file: &JsonReader, key: &str, object: ObjectView) -> ReadResult<()> {
    let is_normalised = key.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    let field = (!is_normalised).then(|| Columns::predicate_for(key));
    match field.filter(|field| {
        file.types.contains_key(field.as_str())
            && !file.is_label(field)
            && object.entries().all(|(other, _)| other != field)
    }) {
        Some(field) => reject_misspelt_key(&field, key),
        None => Ok(()),
    }
}
