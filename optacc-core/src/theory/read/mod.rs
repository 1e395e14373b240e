//! Reads JSON, or any value that serialises, as an [`Input`].

mod content;
mod file;
mod json;
mod stream;
mod untyped;

use std::borrow::Cow;
use std::sync::OnceLock;

use optacc_compiler::program::Field;
use optacc_runtime::procedure::Datum;
use optacc_runtime::{Temporal, Type};
use serde::Serialize;
use serde::de::Deserializer;
use serde::de::value::{BorrowedStrDeserializer, MapDeserializer};
use serde_content::Value as Content;
use smol_str::SmolStr;

use self::stream::RecordVisitor;
use super::input::format_input_name;
use super::{ColumnType, Input, Theory};
use crate::{Decimal, Error, ErrorKind, Result, Value};
use content::{ContentView, ObjectView};

pub use content::find_exact_digits;
pub use file::JsonReader;
pub use json::JsonObject;

/// The nesting limit of `serde_json`.
const MAX_DEPTH: usize = 128;

struct ReadError {
    /// The path to the invalid value from the one being read, such as `.items[0]`.
    path: String,
    cause: String,
}

type ReadResult<T> = Result<T, Box<ReadError>>;

#[cold]
fn reject<T>(cause: impl ToString) -> ReadResult<T> {
    Err(Box::new(ReadError { path: String::new(), cause: cause.to_string() }))
}

fn reject_deep_nesting<T>() -> ReadResult<T> {
    reject(format!("the input nests more than {MAX_DEPTH} deep; flatten it"))
}

fn reject_misspelt_key(field: &str, key: &str) -> ReadResult<()> {
    reject(format!(
        "`{field}` is missing, but there is a `{key}`; rename that, or give `{field}` too"
    ))
}

/// Reads the value at the path `segment` inside a value at `depth`.
#[inline]
fn read_nested<T>(
    segment: std::fmt::Arguments,
    depth: usize,
    read: impl FnOnce(usize) -> ReadResult<T>,
) -> ReadResult<T> {
    let value = if depth < MAX_DEPTH { read(depth + 1) } else { reject_deep_nesting() };
    value.map_err(|mut error| {
        error.path.insert_str(0, &segment.to_string());
        error
    })
}

impl Theory {
    /// Reads a struct, a map or a `serde_json::Value`, and checks it against the record that the theory decides for.
    /// If the theory declares no record, any object is accepted.
    ///
    /// A date or a timestamp is a string as in ISO 8601. A decimal may be a string too, which keeps digits that an
    /// `f64` would lose.
    /// A key that the record lacks is ignored, unless it looks like a misspelling of a field that has no value.
    ///
    /// # Errors
    ///
    /// A required field is missing or has a wrong type, or the theory decides for several records of which none holds
    /// the others.
    pub fn input(&self, data: &impl Serialize) -> Result<Input<'_>> {
        let content = serde_content::Serializer::new().human_readable().serialize(data);
        let content = content.map_err(|error| {
            Error::new(ErrorKind::Data, format!("the input cannot be read: {error}"))
        })?;
        InputReader::new(self).read_input(Ok(content))
    }

    /// As [`Theory::input`], for the text of one JSON object. Its numbers keep every digit.
    ///
    /// # Errors
    ///
    /// As for [`Theory::input`], or the text is not JSON or has a duplicate key.
    pub fn input_of_json(&self, json: &str) -> Result<Input<'_>> {
        let mut deserializer = serde_json::Deserializer::from_str(json);
        match InputReader::new(self)
            .stream_input(&mut deserializer)
            .filter(|_| deserializer.end().is_ok())
        {
            Some(input) => Ok(input),
            None => InputReader::new(self).read_input(JsonObject::parse(json)?.to_content(0)),
        }
    }

    /// As [`Theory::input_of_json`].
    #[doc(hidden)]
    pub fn input_from_object(&self, object: &JsonObject) -> Result<Input<'_>> {
        InputReader::new(self).read_object(object)
    }
}

struct InputReader<'t, 'f> {
    theory: &'t Theory,
    /// Set if the input is a row of a data file.
    file: Option<&'f JsonReader<'t>>,
    /// The first field with a value that the theory was not learned from.
    unseen_value: Option<(SmolStr, Value)>,
}

impl<'t, 'f> InputReader<'t, 'f> {
    fn new(theory: &'t Theory) -> Self {
        Self { theory, file: None, unseen_value: None }
    }

    fn read_object(&mut self, object: &JsonObject) -> Result<Input<'t>> {
        let entries =
            object.entries.iter().map(|(key, value)| (BorrowedStrDeserializer::new(key), *value));
        let input = self.stream_input(MapDeserializer::<_, serde_json::Error>::new(entries));
        input.map_or_else(|| self.read_input(object.to_content(0)), Ok)
    }

    /// `None` if the input has an error, or the theory has no record.
    fn stream_input<'j>(&mut self, deserializer: impl Deserializer<'j>) -> Option<Input<'t>> {
        let schema = &self.theory.program.schema;
        let index = schema.get_root_index().ok()??;
        let (datum, mut others) = deserializer
            .deserialize_map(RecordVisitor {
                reader: self,
                record: &schema.records[index],
                depth: 0,
            })
            .ok()?;
        let mut input = self.make_input(Some((index, datum)));
        others.entries.retain(|entry| self.is_requested_label(&entry.0));
        for (key, value) in &others.entries {
            self.add_label(&mut input, key, ContentView::new(&json::parse_value(value, 1).ok()?))
                .ok()?;
        }
        Some(input)
    }

    fn make_input(&self, typed: Option<(usize, Datum<'t>)>) -> Input<'t> {
        Input {
            program: Cow::Borrowed(&self.theory.program),
            typed,
            facts: OnceLock::new(),
            labels: Vec::new(),
        }
    }

    fn is_requested_label(&self, key: &str) -> bool {
        self.file.is_none_or(|file| file.labels.iter().any(|label| label == key))
            && self.theory.is_label(key)
    }

    fn add_label(&mut self, input: &mut Input, key: &str, view: ContentView) -> ReadResult<()> {
        if !matches!(view, ContentView::Null) {
            let label =
                read_nested(format_args!(".{key}"), 0, |depth| self.read_label(key, view, depth))?;
            input.labels.push((key.into(), label));
        }
        Ok(())
    }

    fn read_input(&mut self, content: ReadResult<Content>) -> Result<Input<'t>> {
        let schema = &self.theory.program.schema;
        let record = schema.get_root_index()?;
        content.and_then(|content| self.read_root(ContentView::new(&content), record)).map_err(
            |error| {
                let name = format_input_name(record.map(|index| &schema.records[index]));
                Error::new(ErrorKind::Data, format!("in `{name}{}`, {}", error.path, error.cause))
            },
        )
    }

    fn read_root(&mut self, view: ContentView, record: Option<usize>) -> ReadResult<Input<'t>> {
        let schema = &self.theory.program.schema;
        let mut input = self.make_input(None);
        let mut other_entries = Vec::new();
        if let Some(index) = record {
            let datum = self.read_record(view, &schema.records[index], 0, |key, view| {
                other_entries.push((key, view))
            })?;
            input.typed = Some((index, datum));
        } else {
            let mut facts = Vec::new();
            other_entries.extend(expect_object(view, "a record")?.entries());
            self.read_untyped(
                view,
                "",
                &format!("this {}", format_input_name(None)),
                0,
                &mut facts,
            )?;
            input.facts = facts.into();
        }
        for (key, view) in other_entries {
            if self.is_requested_label(key) {
                self.add_label(&mut input, key, view)?;
            }
        }
        Ok(input)
    }

    fn read_label(&mut self, key: &str, view: ContentView, depth: usize) -> ReadResult<Value> {
        let Some(field) = self.theory.program.schema.find_decision(key) else {
            return self.read_untyped(view, key, key, depth, &mut Vec::new());
        };
        match (&field.value_type, view) {
            (Type::List(item_type), ContentView::List(items)) => {
                let items = items
                    .iter()
                    .map(|item| self.read_scalar(ContentView::new(item), field, item_type));
                items.collect::<ReadResult<Vec<_>>>().map(Value::list)
            }
            (value_type, _) => self.read_scalar(view, field, value_type),
        }
    }

    /// Calls `on_other_entry` with each entry that is not a field of the record.
    fn read_record<'c>(
        &mut self,
        view: ContentView<'c>,
        record: &str,
        depth: usize,
        mut on_other_entry: impl FnMut(&'c str, ContentView<'c>),
    ) -> ReadResult<Datum<'static>> {
        let (object, fields) =
            (expect_object(view, record)?, self.theory.program.schema.get_input_fields(record));
        let (mut members, mut next_index) = (vec![Datum::Missing; fields.len()], 0);
        for (key, view) in object.entries() {
            let Some(index) = find_field(fields, key, &mut next_index) else {
                on_other_entry(key, view);
                continue;
            };

            if !matches!(view, ContentView::Null) {
                let field = &fields[index];
                members[index] = read_nested(format_args!(".{key}"), depth, |depth| {
                    self.read_datum(view, field, &field.value_type, depth)
                })?;
            }
        }
        for (field, _) in
            fields.iter().zip(&members).filter(|(_, member)| matches!(member, Datum::Missing))
        {
            self.check_absence(field, object.entries().map(|entry| entry.0))?;
        }
        Ok(Datum::Group(members))
    }

    /// `keys` are those of the object in which `field` has no value.
    fn check_absence<'k>(
        &self,
        field: &Field,
        keys: impl Iterator<Item = &'k str> + Clone,
    ) -> ReadResult<()> {
        let (schema, name) = (&self.theory.program.schema, field.name.as_str());
        let is_unknown = |key: &&str| {
            schema.inputs.iter().chain(&schema.decided).all(|declared| declared.name != *key)
        };
        let similar_key = keys
            .clone()
            .all(|key| key != name)
            .then(|| optacc_runtime::find_nearest(name, keys.filter(is_unknown)));
        match similar_key.flatten() {
            Some(key) => reject_misspelt_key(name, key),
            None if field.is_optional => Ok(()),
            None => {
                reject(format!("`{name}` is missing; give it a value, or end its type with `?`"))
            }
        }
    }

    /// `value_type` is the type of `field`, or of its items.
    #[inline]
    fn read_datum(
        &mut self,
        view: ContentView,
        field: &Field,
        value_type: &Type,
        depth: usize,
    ) -> ReadResult<Datum<'static>> {
        Ok(match (view, value_type) {
            (ContentView::Text(text), Type::Text) if self.file.is_none() => {
                Datum::Text(text.into())
            }
            (ContentView::Integer(integer), Type::Integer)
                if field.range.as_ref().is_none_or(|range| range.contains(&integer.into())) =>
            {
                Datum::Integer(integer)
            }
            (ContentView::Text(text), Type::Date)
                if field.range.is_none()
                    && let Some(Temporal::Date(date)) = Temporal::parse_date(text) =>
            {
                Datum::Integer(Temporal::to_epoch_days(date))
            }
            (ContentView::Digits(digits), Type::Decimal)
                if !field.is_percent
                    && let Ok(decimal) =
                        digits.parse::<i64>().map(Decimal::from).or_else(|_| digits.parse())
                    && field.range.as_ref().is_none_or(|range| range.contains(&decimal.into())) =>
            {
                Datum::Decimal(decimal)
            }
            (ContentView::Boolean(boolean), Type::Bool) => Datum::Integer(boolean.into()),
            (ContentView::Text(text), Type::Choice(constants))
                if self.file.is_none()
                    && let Some(index) = constants.iter().position(|constant| constant == text) =>
            {
                Datum::Integer(index as i64)
            }
            (ContentView::Float(float), Type::Decimal)
                if field.range.is_none()
                    && let Some(decimal) = Decimal::from_f64(float) =>
            {
                Datum::Decimal(decimal)
            }
            (_, Type::Record(record)) => self.read_record(view, record, depth, |_, _| {})?,
            (ContentView::List(items), Type::List(item_type)) => {
                let read_item = |(index, item)| {
                    read_nested(format_args!("[{index}]"), depth, |depth| {
                        self.read_datum(ContentView::new(item), field, item_type, depth)
                    })
                };
                Datum::Group(items.iter().enumerate().map(read_item).collect::<ReadResult<_>>()?)
            }
            _ => Datum::from_value(&self.read_scalar(view, field, value_type)?, value_type)
                .unwrap_or(Datum::Missing),
        })
    }

    /// A value of `field`, whose `value_type` is not a record or a list.
    #[inline]
    fn read_scalar(
        &mut self,
        view: ContentView,
        field: &Field,
        value_type: &Type,
    ) -> ReadResult<Value> {
        let percentage = match view {
            ContentView::Text(text) if field.is_percent => {
                text.strip_suffix('%').and_then(|number| Value::number(number.trim_end()))
            }
            _ => None,
        };
        let value = match (view, value_type) {
            (_, Type::List(_)) => None,
            (ContentView::Boolean(_), _) if *value_type != Type::Bool => None,
            (ContentView::Text(text), Type::Decimal) => {
                percentage.clone().or_else(|| Value::number(text)).or_else(|| view.to_scalar())
            }
            (ContentView::Text(text), Type::Date) => parse_date(text).or_else(|| view.to_scalar()),
            (ContentView::Text(text), Type::Timestamp) => {
                Value::timestamp(text).or_else(|| view.to_scalar())
            }
            _ => view.to_scalar(),
        };
        let Some(mut value) = value else {
            return reject(format!("{} is not `{value_type}`; correct it", view.describe_value()));
        };
        if percentage.is_some() || field.is_percent && self.file.is_some() {
            value = ColumnType::convert_percentage(value, percentage.is_some()).or_else(reject)?;
        }
        if value.as_str().is_some()
            && *value_type != Type::Bool
            && self.file.is_some_and(|file| file.is_validated(field))
        {
            self.validate_value(&field.name, &mut value)?;
        }
        field.find_value_error(&value, value_type).map_or(Ok(value), reject)
    }

    fn get_column_type(&self, field: &str) -> Option<&'f ColumnType> {
        self.file?.types.get(field)
    }

    #[inline]
    fn validate_value(&mut self, field: &str, value: &mut Value) -> ReadResult<()> {
        let Some(column_type) = self.get_column_type(field) else { return Ok(()) };
        column_type.validate(value).or_else(reject)?;
        if self.unseen_value.is_none() && column_type.is_unseen(value) {
            self.unseen_value = Some((field.into(), value.clone()));
        }
        Ok(())
    }
}

/// The index of the field `key`. The search starts at `next_index`, since keys usually come in the order declared.
#[inline]
fn find_field(fields: &[Field], key: &str, next_index: &mut usize) -> Option<usize> {
    let index = (*next_index..fields.len())
        .chain(0..*next_index)
        .find(|&index| fields[index].name == key)?;
    *next_index = index + 1;
    Some(index)
}

fn expect_object<'c>(view: ContentView<'c>, record: &str) -> ReadResult<ObjectView<'c>> {
    match view {
        ContentView::Object(object) => Ok(object),
        _ => reject(format!(
            "{} is not `{record}`; give an object with its fields",
            view.describe_value()
        )),
    }
}

/// A date, which may be written with the time midnight in UTC.
fn parse_date(text: &str) -> Option<Value> {
    Value::date(text).or_else(|| {
        let timestamp = Temporal::parse_timestamp(text)?;
        let date = Temporal::Date(timestamp.to_date().ok()?);
        (date.to_timestamp().ok()? == timestamp).then(|| Value::from_temporal(date))
    })
}
