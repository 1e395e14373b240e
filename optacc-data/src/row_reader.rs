//! Detects the format of a file of rows.

use std::io::BufRead;
use std::path::Path;

use optacc_core::{Columns, Result, Theory};

use crate::stream::{DecodedStream, make_read_error};
use crate::{CsvReader, HeaderHint, JsonLinesReader, ReadOptions, Warning, data_error};

/// An open file of rows.
pub enum RowReader {
    /// Delimited text.
    Csv(Box<CsvReader>),
    /// One JSON object on each line.
    JsonLines(Box<JsonLinesReader>),
}

impl RowReader {
    /// Opens a file, or standard input if `path` is `-`. It is JSON Lines if it starts with `{`.
    fn open(path: &Path, options: &ReadOptions, hint: &HeaderHint) -> Result<Self> {
        let mut source = DecodedStream::open(path, options.encoding)?;
        let start =
            source.stream.fill_buf().map_err(|error| make_read_error(&source.name, error))?;
        match Vec::from_iter(start.iter().filter(|byte| !byte.is_ascii_whitespace()).take(2))[..] {
            [b'{', ..] => Ok(Self::JsonLines(Box::new(JsonLinesReader::new(source, options)))),
            [b'[', b'{'] => Err(data_error(format!(
                "{} is one JSON array; write each object on a line of its own, with no brackets or commas around them",
                source.name
            ))),
            _ => Ok(Self::Csv(Box::new(CsvReader::new(source, options, hint)?))),
        }
    }

    /// Opens a file of rows for `theory`. Its header should have the columns that the rules read, and the
    /// `required_names`.
    ///
    /// # Errors
    ///
    /// It cannot be read, is empty, or is one JSON array.
    pub fn open_for_theory(
        path: &Path,
        options: &ReadOptions,
        theory: &Theory,
        required_names: &[&str],
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<Self> {
        let mut names = Columns::list_required_predicates(theory);
        names.extend(required_names.iter().map(|&name| name.to_owned()));
        let mut reader = Self::open(path, options, &HeaderHint { names, ..HeaderHint::default() })?;
        if let Self::Csv(reader) = &mut reader {
            reader.take_warnings().into_iter().for_each(on_warning);
        }
        Ok(reader)
    }
}
