//! Delimited text, read a row at a time.

mod dialect;
mod headers;
mod lines;
mod records;
mod row;

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use csv::StringRecord;
use optacc_core::Result;
use optacc_core::data::find_header;

pub use dialect::HeaderHint;
pub use row::CsvRow;

use crate::batch::fill_batch;
use crate::cell::CellParser;
use crate::footer::{FooterHint, Lookahead};
use crate::stream::{DecodedStream, make_read_error};
use crate::{DecimalMark, ReadOptions, Warning, data_error};
use dialect::{FileSample, RecordShape, configure_reader, take_declared_separator};
use lines::LineNormalizer;
use records::RecordReader;
use row::CsvLayout;

/// The dialect and the notation of each column are inferred from this many bytes.
const SAMPLE_SIZE: u64 = 1 << 16;
/// The approximate number of bytes in a [`CsvBatch`].
const BATCH_SIZE: usize = 1 << 17;

/// A table with a header, whose separator is inferred.
pub struct CsvReader {
    records: RecordReader,
    layout: Arc<CsvLayout>,
    lookahead: Lookahead<StringRecord>,
    /// The row that was returned last.
    current: (StringRecord, FooterHint),
    warnings: Vec<Warning>,
}

/// Rows that have been read together, so that threads can share them.
pub struct CsvBatch {
    layout: Arc<CsvLayout>,
    rows: Vec<(StringRecord, FooterHint)>,
}

impl CsvReader {
    /// Opens a file, or standard input if `path` is `-`, and reads its header.
    ///
    /// # Errors
    ///
    /// It cannot be read, or is empty.
    pub fn open(path: &Path, options: &ReadOptions, hint: &HeaderHint) -> Result<Self> {
        Self::new(DecodedStream::open(path, options.encoding)?, options, hint)
    }

    pub(crate) fn new(
        DecodedStream { name, mut stream }: DecodedStream,
        options: &ReadOptions,
        hint: &HeaderHint,
    ) -> Result<Self> {
        let mut start = Vec::new();
        (&mut stream)
            .take(SAMPLE_SIZE)
            .read_to_end(&mut start)
            .map_err(|error| make_read_error(&name, error))?;
        let is_whole_file = (start.len() as u64) < SAMPLE_SIZE;
        let declared_separator = take_declared_separator(&mut start);
        let sample = match start
            .iter()
            .rposition(|byte| b"\r\n".contains(byte))
            .filter(|_| !is_whole_file)
        {
            Some(line_end) => FileSample { bytes: &start[..line_end], footer_row_count: 0 },
            None => FileSample {
                bytes: &start,
                footer_row_count: options.footer_row_count.unwrap_or(0),
            },
        };
        let dialect = sample.infer_dialect(declared_separator, hint);

        let bytes = LineNormalizer::new(
            Cursor::new(start).chain(stream).chain(&b"\n"[..]),
            dialect.separator,
        );
        let reader = configure_reader(dialect.separator)
            .from_reader(Box::new(bytes) as Box<dyn Read + Send>);
        let mut records = RecordReader { name: name.clone(), reader, spare_records: Vec::new() };
        let mut header = StringRecord::new();
        for _ in 0..=dialect.header_index {
            header = records.read_record()?.unwrap_or_default();
        }
        let named_headers =
            header.iter().map(str::trim).enumerate().filter(|(_, header)| !header.is_empty());
        let (mut positions, mut headers): (Vec<_>, Vec<_>) =
            named_headers.map(|(position, header)| (position, header.to_owned())).unzip();
        if headers.is_empty() {
            return Err(data_error(format!(
                "{name} is empty; it needs a header line, and rows under it"
            )));
        }
        let mut warnings = Vec::new();
        if dialect.is_header_uncertain {
            warnings.push(Warning::UncertainHeader {
                location: format!("{name}:{}", row::find_line(&header)),
                headers: headers.clone(),
            });
        }
        for absent in &options.absent_columns {
            if find_header(&headers, absent) == Ok(None) {
                positions.push(usize::MAX);
                headers.push(absent.clone());
            }
        }

        let default_mark = (dialect.separator == b',').then_some(DecimalMark::Point);
        let shape = RecordShape::new(&header);
        let regular_rows = Vec::from_iter(
            dialect.first_rows.iter().filter(|row| !RecordShape::new(row).is_ragged_for(shape)),
        );
        let make_parser = |&position: &usize| {
            CellParser::new(
                regular_rows.iter().filter_map(move |row| row.get(position)),
                options,
                default_mark,
            )
        };
        let layout = CsvLayout {
            name,
            headers,
            parsers: positions.iter().map(make_parser).collect(),
            positions,
            shape,
            width: header.len(),
            missing_values: options.missing_values.clone(),
        };
        Ok(Self {
            records,
            layout: Arc::new(layout),
            lookahead: Lookahead::new(options.footer_row_count),
            current: Default::default(),
            warnings,
        })
    }

    /// The name of the file.
    pub fn name(&self) -> &str {
        &self.layout.name
    }

    /// The headers that are not empty, followed by those of the absent columns.
    pub fn headers(&self) -> &[String] {
        &self.layout.headers
    }

    pub(crate) fn get_parser(&self, index: usize) -> &CellParser {
        &self.layout.parsers[index]
    }

    /// The warnings that have arisen since the last call.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        let columns = self.layout.headers.iter().zip(&self.layout.parsers);
        let with_short_years = columns.filter(|(_, parser)| parser.take_two_digit_years());
        self.warnings.extend(with_short_years.map(|(header, _)| Warning::TwoDigitYears {
            file: self.layout.name.clone(),
            header: header.clone(),
        }));
        std::mem::take(&mut self.warnings)
    }

    /// Reads all the remaining rows into memory, where [`CsvReader::buffered_rows`] can see them.
    ///
    /// # Errors
    ///
    /// The file cannot be read, or a row is ragged.
    pub fn buffer_all(&mut self) -> Result<()> {
        self.lookahead.fill_all(|| self.records.read_row(self.layout.width))?;
        self.buffered_rows().try_for_each(|row| row.check_width())
    }

    /// The rows that have been read into memory and not yet returned.
    pub fn buffered_rows(&self) -> impl Iterator<Item = CsvRow<'_>> {
        let layout = &*self.layout;
        let rows = self.lookahead.iter(move |record| layout.is_irregular(record));
        rows.map(move |(record, footer_hint)| CsvRow { layout, record, footer_hint })
    }

    #[inline]
    fn pop_row(&mut self) -> Result<Option<(StringRecord, FooterHint)>> {
        self.lookahead.pop(
            || self.records.read_row(self.layout.width),
            |record| self.layout.is_irregular(record),
        )
    }

    #[inline]
    fn advance_row(&mut self) -> Result<bool> {
        let Some(next) = self.pop_row()? else { return Ok(false) };
        let (previous, _) = std::mem::replace(&mut self.current, next);
        self.records
            .spare_records
            .extend(self.records.spare_records.is_empty().then_some(previous));
        self.get_current_row().check_width().map(|()| true)
    }

    #[inline]
    fn get_current_row(&self) -> CsvRow<'_> {
        CsvRow { layout: &self.layout, record: &self.current.0, footer_hint: self.current.1 }
    }

    /// The next row.
    ///
    /// # Errors
    ///
    /// The file cannot be read, or the row is ragged.
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<CsvRow<'_>>> {
        Ok(self.advance_row()?.then(|| self.get_current_row()))
    }

    /// The next row that is not blank.
    ///
    /// # Errors
    ///
    /// As for [`CsvReader::next_row`].
    pub fn next_filled_row(&mut self) -> Result<Option<CsvRow<'_>>> {
        while self.advance_row()? {
            if !self.get_current_row().is_blank() {
                return Ok(Some(self.get_current_row()));
            }
        }
        Ok(None)
    }

    /// The next few rows, in the memory of a `spare` batch if there is one. On an error, they are the rows that
    /// precede it.
    pub fn read_batch(&mut self, spare: Option<CsvBatch>) -> (CsvBatch, Result<()>) {
        let mut batch =
            spare.unwrap_or_else(|| CsvBatch { layout: self.layout.clone(), rows: Vec::new() });
        self.records.spare_records.extend(batch.rows.drain(..).map(|(record, _)| record));
        let result = fill_batch(
            &mut batch.rows,
            BATCH_SIZE,
            || self.pop_row(),
            |(record, _)| record.as_slice().len() + record.len(),
        );
        (batch, result)
    }
}

impl CsvBatch {
    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// The row at `index`. It may be ragged, which [`CsvRow::check_width`] detects.
    #[inline]
    pub fn get_row(&self, index: usize) -> CsvRow<'_> {
        let (record, footer_hint) = &self.rows[index];
        CsvRow { layout: &self.layout, record, footer_hint: *footer_hint }
    }
}
