//! JSON Lines: one object on each line.

use std::borrow::Cow;
use std::io::{BufRead, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};

use optacc_core::data::{JsonObject, JsonReader};
use optacc_core::{ColumnType, Error, Input, Remedy, Result, Theory, Value};

use crate::batch::fill_batch;
use crate::footer::{FooterHint, Lookahead};
use crate::stream::{DecodedStream, make_read_error};
use crate::{ReadOptions, data_error};

/// In a file with this many rows, a key that the rules read must occur at least once.
const MIN_ROWS_FOR_KEY_CHECK: usize = 100;
/// The approximate number of bytes in a batch.
const BATCH_SIZE: usize = 1 << 18;

/// Splits a file into its lines that are not empty.
pub struct JsonLinesReader {
    source: DecodedStream,
    line_count: u64,
    row_count: usize,
    lookahead: Lookahead<(u64, String)>,
    absent_keys: Vec<String>,
}

/// One line, not parsed yet.
pub struct JsonLine {
    /// Its number, counted from 1.
    pub number: u64,
    /// Its text.
    pub text: String,
    footer_hint: FooterHint,
}

impl JsonLinesReader {
    pub(crate) fn new(source: DecodedStream, options: &ReadOptions) -> Self {
        let lookahead = Lookahead::new(options.footer_row_count);
        Self {
            source,
            line_count: 0,
            row_count: 0,
            lookahead,
            absent_keys: options.absent_columns.clone(),
        }
    }

    /// The name of the file.
    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// The next line that is not empty.
    ///
    /// # Errors
    ///
    /// The file cannot be read, or the line is not UTF-8.
    pub fn next_line(&mut self) -> Result<Option<JsonLine>> {
        let DecodedStream { name, stream } = &mut self.source;
        let read_line = || {
            for text in stream.lines() {
                self.line_count += 1;
                let text = text.map_err(|error| match error.kind() {
                    ErrorKind::InvalidData => data_error(format!(
                        "{name}:{}: this line is not UTF-8; save the file as UTF-8",
                        self.line_count
                    ))
                    .with_remedy(Remedy::Encoding),
                    _ => make_read_error(name, error),
                })?;
                if !text.trim().is_empty() {
                    return Ok(Some((self.line_count, text)));
                }
            }
            Ok(None)
        };
        let line =
            self.lookahead.pop(read_line, |(_, text)| !text.trim_start().starts_with('{'))?;
        self.row_count += usize::from(line.is_some());
        Ok(line.map(|((number, text), footer_hint)| JsonLine { number, text, footer_hint }))
    }

    /// The next few lines. On an error, they are the lines that precede it.
    pub fn read_batch(&mut self) -> (Vec<JsonLine>, Result<()>) {
        let mut batch = Vec::new();
        let result =
            fill_batch(&mut batch, BATCH_SIZE, || self.next_line(), |line| line.text.len());
        (batch, result)
    }
}

/// Parses the lines of one file as inputs of one theory. Threads can share it.
pub struct JsonRowParser<'t> {
    name: String,
    reader: JsonReader<'t>,
    /// For each key that the rules read, whether some row has had it.
    is_key_seen: Vec<AtomicBool>,
}

/// One parsed line.
pub struct JsonRow<'j, 't> {
    /// The input for the theory.
    pub input: Input<'t>,
    /// The first field with a value that the theory was not learned from.
    pub unseen_value: Option<(String, Value)>,
    object: JsonObject<'j>,
}

impl<'t> JsonRowParser<'t> {
    /// A parser for deciding `fields`. Their keys are read as labels if `reads_labels` is set.
    ///
    /// # Errors
    ///
    /// A rule reads a table that has not been given.
    pub fn new(
        file: &JsonLinesReader,
        theory: &'t Theory,
        fields: &[&str],
        reads_labels: bool,
    ) -> Result<Self> {
        let reader = JsonReader::new(theory, fields, reads_labels, &file.absent_keys)?;
        let is_key_seen = reader.input_keys().iter().map(|_| AtomicBool::new(false)).collect();
        Ok(Self { name: file.name().to_owned(), reader, is_key_seen })
    }

    /// The type of the values of `field`.
    pub fn get_type(&self, field: &str) -> Option<&ColumnType> {
        self.reader.get_type(field)
    }

    /// The file and the number of `line`.
    pub fn format_location(&self, line: &JsonLine) -> String {
        format!("{}:{}", self.name, line.number)
    }

    /// Adds the location of `line` to an `error` about it.
    #[cold]
    pub fn locate_error(&self, line: &JsonLine, error: Error) -> Error {
        line.footer_hint.add_to(error.with_context(&self.format_location(line)))
    }

    /// Parses and checks one line.
    ///
    /// # Errors
    ///
    /// It is not a valid input, or it has keys and the rules read none of them.
    pub fn parse_line<'j>(&self, line: &'j JsonLine) -> Result<JsonRow<'j, 't>> {
        let parse = || {
            let object = JsonObject::parse(&line.text)?;
            let has_input_key = self.mark_seen_keys(&object);
            let (input, unseen_value) = self.reader.read(&object)?;
            if !has_input_key && !object.entries.is_empty() && !self.is_key_seen.is_empty() {
                let keys = self.reader.input_keys().join("`, `");
                let message = format!(
                    "this row has none of the keys that the rules read, which are `{keys}`; rename its keys, or give one of those as null"
                );
                return Err(data_error(message).with_remedy(Remedy::AbsentColumn));
            }
            Ok(JsonRow {
                input,
                unseen_value: unseen_value.map(|(field, value)| (field.into(), value)),
                object,
            })
        };
        parse().map_err(|error| self.locate_error(line, error))
    }

    /// Records which of the keys that the rules read are in `object`, and returns whether any is.
    #[inline]
    fn mark_seen_keys(&self, object: &JsonObject) -> bool {
        let mut has_input_key = false;
        for (key, is_seen) in self.reader.input_keys().iter().zip(&self.is_key_seen) {
            let was_seen = is_seen.load(Ordering::Relaxed);
            if !(has_input_key && was_seen) && object.get(key).is_some() {
                has_input_key = true;
                if !was_seen {
                    is_seen.store(true, Ordering::Relaxed);
                }
            }
        }
        has_input_key
    }

    /// Rejects a long `file` that lacks a key which the rules read. Call it once every line has been parsed.
    ///
    /// # Errors
    ///
    /// Such a key occurs in no row.
    pub fn check_keys(&self, file: &JsonLinesReader) -> Result<()> {
        let keys = self.reader.input_keys().iter().zip(&self.is_key_seen);
        let unseen = Vec::from_iter(
            keys.filter(|(_, is_seen)| !is_seen.load(Ordering::Relaxed))
                .map(|(key, _)| key.as_str()),
        );
        if file.row_count < MIN_ROWS_FOR_KEY_CHECK || unseen.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the rules read `{}`, but none of the {} rows of {} has that key; add or rename it",
            unseen.join("`, `"),
            file.row_count,
            self.name
        );
        Err(data_error(message).with_remedy(Remedy::AbsentColumn))
    }
}

impl JsonLine {
    /// As [`JsonRow::get_text`], for a line that is not a valid input. It is empty if there is no such value.
    pub fn find_text(&self, key: &str) -> Cow<'_, str> {
        JsonObject::parse(&self.text).and_then(|object| get_text(&object, key)).unwrap_or_default()
    }
}

impl<'j> JsonRow<'j, '_> {
    /// The value of a top-level `key` as it is written, but a string has no quotes and `null` is empty.
    ///
    /// # Errors
    ///
    /// The row has no such key.
    pub fn get_text(&self, key: &str) -> Result<Cow<'j, str>> {
        get_text(&self.object, key)
    }

    /// The number that is the value of a top-level `key`.
    ///
    /// # Errors
    ///
    /// The row has no such key, or its value is not a number.
    pub fn parse_float(&self, key: &str) -> Result<f64> {
        let number = self.object.get(key).and_then(|value| value.get().parse().ok());
        number.ok_or_else(|| data_error(format!("the value of `{key}` is not a number")))
    }
}

fn get_text<'j>(object: &JsonObject<'j>, key: &str) -> Result<Cow<'j, str>> {
    let json = object.get(key).ok_or_else(|| data_error(format!("there is no key `{key}`")))?.get();
    Ok(match json {
        "null" => "".into(),
        _ if json.starts_with('"') => serde_json::from_str::<String>(json)
            .map_err(|error| data_error(error.to_string()))?
            .into(),
        _ => json.into(),
    })
}
