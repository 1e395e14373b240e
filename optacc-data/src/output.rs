//! Values as cells of CSV and as JSON.

use std::borrow::Cow;
use std::fmt;

use optacc_core::Value;
use optacc_core::data::find_exact_digits;
use serde::{Serialize, Serializer};
use serde_content::{Data, Value as Content};
use serde_json::value::RawValue;

use crate::cell::is_currency_symbol;

/// `text` with a leading apostrophe if a spreadsheet would run it as a formula. An amount or a telephone number is
/// unchanged.
#[inline]
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    let is_numeric = |character: char| {
        character.is_ascii_digit()
            || is_currency_symbol(character)
            || "+-−()%.,;:/'’ \u{a0}\u{2009}\u{202f}".contains(character)
    };
    let starts_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
    if starts_formula && !text.chars().all(is_numeric) && Value::number(text).is_none() {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

fn format_scalar(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.as_iso().unwrap_or_else(|| value.to_string()), str::to_owned)
}

fn escape_owned(text: String) -> String {
    if let Cow::Owned(escaped) = escape_formula(&text) { escaped } else { text }
}

/// `value` as a cell of CSV.
pub fn format_cell(value: &Value) -> String {
    escape_owned(format_scalar(value))
}

/// Like [`format_cell`], but joins the items of a list with `; `.
pub fn format_list_cell(value: &Value) -> String {
    value.as_list().map_or_else(
        || format_cell(value),
        |items| escape_owned(Vec::from_iter(items.iter().map(format_scalar)).join("; ")),
    )
}

/// One cell with the `values` of several records, joined with `; `. A missing value is empty, and a list is in brackets.
pub fn format_cells<'v>(values: impl Iterator<Item = Option<&'v Value>>) -> String {
    let format_value = |value: &Value| match value.as_list() {
        Some(items) => format!("[{}]", Vec::from_iter(items.iter().map(format_scalar)).join(", ")),
        None => format_scalar(value),
    };
    escape_owned(
        Vec::from_iter(values.map(|value| value.map(format_value).unwrap_or_default())).join("; "),
    )
}

/// Builds one JSON object, in which every decimal is a number with all its digits. It displays as JSON.
#[derive(Clone, Debug, Default)]
pub struct JsonWriter {
    entries: Vec<(Content<'static>, Content<'static>)>,
}

fn to_content(value: &(impl Serialize + ?Sized)) -> Content<'static> {
    serde_content::Serializer::new().human_readable().serialize(value).unwrap_or(Content::Unit)
}

impl JsonWriter {
    /// An object with the fields of `value`, which serialises as a struct or a map. `None` has no fields.
    pub fn from_fields(value: &impl Serialize) -> Self {
        Self::from_content(to_content(value))
    }

    fn from_content(content: Content<'static>) -> Self {
        let entries = match content {
            Content::Option(Some(inner)) => return Self::from_content(*inner),
            Content::Map(entries) => entries,
            Content::Struct(content) => match content.data {
                Data::Struct { fields } => {
                    fields.into_iter().map(|(key, value)| (Content::String(key), value)).collect()
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        Self { entries }
    }

    /// Sets the value of `key`.
    pub fn insert(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> &mut Self {
        self.insert_content(Content::String(key.to_owned().into()), to_content(value))
    }

    fn insert_content(&mut self, key: Content<'static>, value: Content<'static>) -> &mut Self {
        match self.entries.iter_mut().find(|entry| entry.0 == key) {
            Some(entry) => entry.1 = value,
            None => self.entries.push((key, value)),
        }
        self
    }

    /// Inserts the entries of `other`. A key that is already present keeps its position.
    pub fn extend(&mut self, other: Self) -> &mut Self {
        for (key, value) in other.entries {
            self.insert_content(key, value);
        }
        self
    }
}

impl Serialize for JsonWriter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.entries.iter().map(|(key, value)| (key, value)))
    }
}

impl fmt::Display for JsonWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut json = Vec::with_capacity(256);
        let entries = self.entries.iter().map(|(key, value)| (key, ExactNumbers(value)));
        serde_json::Serializer::new(&mut json).collect_map(entries).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&json).map_err(|_| fmt::Error)?)
    }
}

/// Serialises to JSON as its content does, except that a decimal which is held as text becomes a number.
struct ExactNumbers<'a>(&'a Content<'a>);

impl Serialize for ExactNumbers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            _ if let Some(digits) = find_exact_digits(self.0) => {
                serde_json::from_str::<&RawValue>(digits)
                    .map_err(serde::ser::Error::custom)?
                    .serialize(serializer)
            }
            Content::Seq(items) | Content::Tuple(items) => {
                serializer.collect_seq(items.iter().map(ExactNumbers))
            }
            Content::Map(entries) => serializer
                .collect_map(entries.iter().map(|(key, value)| (key, ExactNumbers(value)))),
            Content::Option(Some(inner)) => ExactNumbers(inner).serialize(serializer),
            Content::Struct(content) => ExactData(&content.data).serialize(serializer),
            Content::Enum(content) if content.data != Data::Unit => {
                serializer.collect_map([(&content.variant, ExactData(&content.data))])
            }
            other => other.serialize(serializer),
        }
    }
}

/// Like [`ExactNumbers`], for the fields of a struct or of an enum variant.
struct ExactData<'a>(&'a Data<'a>);

impl Serialize for ExactData<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Data::Unit => serializer.serialize_unit(),
            Data::NewType { value } => ExactNumbers(value).serialize(serializer),
            Data::Tuple { values } => serializer.collect_seq(values.iter().map(ExactNumbers)),
            Data::Struct { fields } => {
                serializer.collect_map(fields.iter().map(|(key, value)| (key, ExactNumbers(value))))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_only_formulas() {
        for text in [
            "-1,204.50",
            "+447700900123",
            "+1 (555) 010-0100",
            "-£5",
            "-2 345,56 €",
            "-1e5",
            "-",
            "a=b",
        ] {
            assert_eq!(escape_formula(text), text);
        }
        for text in ["=1+1", "+A1", "-1+cmd|' /C calc'!A0", "@SUM(1)", " =1", "\t1"] {
            assert_eq!(escape_formula(text), format!("'{text}"));
        }
    }

    #[test]
    fn list_is_escaped_once() {
        let format = |items: [&str; 2]| format_list_cell(&Value::list(items.map(Value::from)));
        assert_eq!(
            [format(["=a", "=b"]), format(["a", "=b"]), format(["-1", "=b"])],
            ["'=a; =b", "a; =b", "'-1; =b"]
        );
    }

    #[test]
    fn json_numbers_keep_every_digit() {
        let (number, text) =
            (Value::number("12345678901234567.89"), Value::from("12345678901234567.89"));
        let mut inner = JsonWriter::default();
        inner.insert("number", &number).insert("text", &text);
        let expected =
            r#"{"rows":[{"number":12345678901234567.89,"text":"12345678901234567.89"}]}"#;
        assert_eq!(JsonWriter::default().insert("rows", &[inner]).to_string(), expected);
    }
}
