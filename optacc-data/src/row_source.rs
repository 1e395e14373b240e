//! The rows of a table, or the objects of JSON Lines, as queries.

use std::borrow::Cow;

use optacc_core::{Answer, Columns, Decisions, Input, Query, Result, Theory, Value};

use crate::{
    CsvBatch, CsvReader, JsonLine, JsonLinesReader, JsonRowParser, Warning, list_theory_warnings,
};

/// One parsed row, ready to be queried.
pub struct InputRow<'a> {
    /// What its queries are about.
    pub subject: RowSubject<'a>,
    /// The text of each column that is copied.
    pub copied_cells: &'a [Cow<'a, str>],
    /// The text of the object, if the row is JSON.
    pub json_text: Option<&'a str>,
    /// Whether every cell is empty.
    pub is_blank: bool,
    /// The first field with a value that the theory was not learned from.
    pub unseen_value: Option<(&'a str, &'a Value)>,
    /// Returns its file and line.
    pub format_location: &'a dyn Fn() -> String,
}

/// The subject of a row's queries.
#[derive(Clone, Copy)]
pub enum RowSubject<'a> {
    /// For each requested field: its query, and the row's label for it.
    Cells(&'a [(Query<'a>, Option<Answer>)]),
    /// An object of JSON Lines.
    Object(&'a Input<'a>),
}

impl<'a> RowSubject<'a> {
    /// Returns the query for `fields[index]`.
    #[inline]
    pub fn make_query(self, fields: &[&str], index: usize) -> Query<'a> {
        match self {
            Self::Cells(queries) => (&queries[index].0).into(),
            Self::Object(input) => input.query(fields[index]),
        }
    }

    /// Returns the row's label for `fields[index]`.
    pub fn get_label(self, fields: &[&str], index: usize) -> Option<&'a Value> {
        match self {
            Self::Cells(queries) => queries[index].1.as_ref()?.value(),
            Self::Object(input) => input.label(fields[index]),
        }
    }

    /// Makes every requested decision for the row.
    pub fn decide(self, theory: &Theory) -> Result<Decisions<'_>> {
        match self {
            Self::Cells(queries) => {
                theory.decide_row(queries.iter().map(|(query, _)| query.into()))
            }
            Self::Object(input) => theory.decide(input),
        }
    }
}

/// Turns the batches of one format into rows for one theory.
pub trait RowSource: Sync {
    /// The open file.
    type Reader: Send;
    /// Rows that are read together.
    type Batch: Send + Sync;

    /// Reads the next batch, reusing the memory of `reusable_batch`. On an error, the batch has the rows before it.
    fn read_batch(
        reader: &mut Self::Reader,
        reusable_batch: Option<Self::Batch>,
    ) -> (Self::Batch, Result<()>);
    /// The number of rows in `batch`.
    fn count_rows(batch: &Self::Batch) -> usize;
    /// Whether the row at `index` is skipped, because it is blank and the record has required fields.
    fn is_skipped(&self, _batch: &Self::Batch, _index: usize) -> bool {
        false
    }
    /// Calls `process` with the row at `index`, and adds the row's location to any error.
    fn with_row<R>(
        &self,
        batch: &Self::Batch,
        index: usize,
        process: impl FnOnce(&InputRow) -> Result<R>,
    ) -> Result<R>;
    /// Returns the copied cells of a row, as far as they can be read even if the row is invalid.
    fn read_copied_cells<'b>(&self, batch: &'b Self::Batch, index: usize) -> Vec<Cow<'b, str>>;
    /// Runs the checks that need the whole file, and returns the remaining warnings.
    fn finish(&self, reader: &mut Self::Reader) -> Result<Vec<Warning>>;
}

/// The rows of a table.
pub struct CsvSource {
    /// One for each requested field.
    columns: Vec<Columns>,
    /// The indices of the columns that are copied.
    copied_indices: Vec<usize>,
    skips_blank_rows: bool,
}

impl CsvSource {
    /// The columns named after the `fields` are read only if `reads_labels` is set.
    pub fn new(
        reader: &CsvReader,
        theory: &Theory,
        fields: &[&str],
        reads_labels: bool,
        copied_names: &[String],
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<Self> {
        let (columns, mut copied_indices) =
            (reader.match_columns(theory, fields, reads_labels, on_warning)?, Vec::new());
        for name in copied_names {
            let index = reader.require_column(name)?;
            copied_indices.extend((!copied_indices.contains(&index)).then_some(index));
        }
        let column_count = reader.headers().len();
        let skips_blank_rows = column_count > 1
            && columns.iter().any(|columns| columns.row(vec![None; column_count]).is_err());
        Ok(Self { columns, copied_indices, skips_blank_rows })
    }

    /// The headers of the columns that are copied.
    pub fn list_copied_headers(&self, reader: &CsvReader) -> Vec<String> {
        self.copied_indices.iter().map(|&index| reader.headers()[index].clone()).collect()
    }
}

impl RowSource for CsvSource {
    type Reader = CsvReader;
    type Batch = CsvBatch;

    fn read_batch(
        reader: &mut CsvReader,
        reusable_batch: Option<CsvBatch>,
    ) -> (CsvBatch, Result<()>) {
        reader.read_batch(reusable_batch)
    }

    fn count_rows(batch: &CsvBatch) -> usize {
        batch.row_count()
    }

    #[inline]
    fn is_skipped(&self, batch: &CsvBatch, index: usize) -> bool {
        self.skips_blank_rows && batch.get_row(index).is_blank()
    }

    #[inline]
    fn with_row<R>(
        &self,
        batch: &CsvBatch,
        index: usize,
        process: impl FnOnce(&InputRow) -> Result<R>,
    ) -> Result<R> {
        let (row, copied_cells) = (batch.get_row(index), self.read_copied_cells(batch, index));
        row.check_width()?;
        let process_queries = |queries: &[(Query, Option<Answer>)]| {
            let unseen_value = queries.first().and_then(|(query, _)| query.find_unseen_value());
            let subject = RowSubject::Cells(queries);
            process(&InputRow {
                json_text: None,
                subject,
                copied_cells: &copied_cells,
                is_blank: row.is_blank(),
                unseen_value,
                format_location: &|| row.format_location(),
            })
            .map_err(|error| row.locate_error(error))
        };
        match &self.columns[..] {
            [columns] => process_queries(&[row.make_query(columns, false)?]),
            column_sets => process_queries(
                &column_sets
                    .iter()
                    .map(|columns| row.make_query(columns, false))
                    .collect::<Result<Vec<_>>>()?,
            ),
        }
    }

    #[inline]
    fn read_copied_cells<'b>(&self, batch: &'b CsvBatch, index: usize) -> Vec<Cow<'b, str>> {
        self.copied_indices
            .iter()
            .map(|&column| batch.get_row(index).get_text(column).into())
            .collect()
    }

    fn finish(&self, reader: &mut CsvReader) -> Result<Vec<Warning>> {
        Ok(reader.take_warnings())
    }
}

/// The objects of JSON Lines.
pub struct JsonSource<'a> {
    parser: JsonRowParser<'a>,
    /// The keys that are copied.
    copied_keys: &'a [String],
}

impl<'a> JsonSource<'a> {
    /// As [`CsvSource::new`].
    pub fn new(
        reader: &JsonLinesReader,
        theory: &'a Theory,
        fields: &[&str],
        reads_labels: bool,
        copied_keys: &'a [String],
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<Self> {
        let parser = JsonRowParser::new(reader, theory, fields, reads_labels)?;
        list_theory_warnings(theory, &[]).into_iter().for_each(on_warning);
        Ok(Self { parser, copied_keys })
    }
}

impl RowSource for JsonSource<'_> {
    type Reader = JsonLinesReader;
    type Batch = Vec<JsonLine>;

    fn read_batch(
        reader: &mut JsonLinesReader,
        _: Option<Vec<JsonLine>>,
    ) -> (Vec<JsonLine>, Result<()>) {
        reader.read_batch()
    }

    fn count_rows(batch: &Vec<JsonLine>) -> usize {
        batch.len()
    }

    fn with_row<R>(
        &self,
        batch: &Vec<JsonLine>,
        index: usize,
        process: impl FnOnce(&InputRow) -> Result<R>,
    ) -> Result<R> {
        let line = &batch[index];
        let row = self.parser.parse_line(line)?;
        let result = self
            .copied_keys
            .iter()
            .map(|key| row.get_text(key))
            .collect::<Result<Vec<_>>>()
            .and_then(|copied_cells| {
                process(&InputRow {
                    subject: RowSubject::Object(&row.input),
                    copied_cells: &copied_cells,
                    json_text: Some(&line.text),
                    is_blank: false,
                    unseen_value: row
                        .unseen_value
                        .as_ref()
                        .map(|(field, value)| (field.as_str(), value)),
                    format_location: &|| self.parser.format_location(line),
                })
            });
        result.map_err(|error| self.parser.locate_error(line, error))
    }

    fn read_copied_cells<'b>(&self, batch: &'b Vec<JsonLine>, index: usize) -> Vec<Cow<'b, str>> {
        self.copied_keys.iter().map(|key| batch[index].find_text(key)).collect()
    }

    fn finish(&self, reader: &mut JsonLinesReader) -> Result<Vec<Warning>> {
        self.parser.check_keys(reader).map(|()| Vec::new())
    }
}
