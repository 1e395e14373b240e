//! One row of delimited text, and the values of its cells.

use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use csv::StringRecord;
use optacc_core::{Answer, ColumnKind, ColumnType, Columns, Error, Query, Result, Value};

use super::dialect::RecordShape;
use crate::cell::{CellParser, is_blank};
use crate::data_error;
use crate::footer::FooterHint;

/// What all the rows of a file share.
pub struct CsvLayout {
    pub name: String,
    pub headers: Vec<String>,
    /// For each header, the position of its cell in a record. An absent column's is out of range.
    pub positions: Vec<usize>,
    /// For each header.
    pub parsers: Vec<CellParser>,
    /// The shape of the header line.
    pub shape: RecordShape,
    /// The number of cells in the header line.
    pub width: usize,
    pub missing_values: Vec<String>,
}

impl CsvLayout {
    /// Whether `record` is ragged or blank.
    pub fn is_irregular(&self, record: &StringRecord) -> bool {
        RecordShape::new(record).is_ragged_for(self.shape) || record.iter().all(is_blank)
    }
}

/// The line on which `record` starts.
pub fn find_line(record: &StringRecord) -> u64 {
    let next_line = record.position().map_or(0, csv::Position::line);
    next_line
        .saturating_sub(1 + memchr::memchr_iter(b'\n', record.as_slice().as_bytes()).count() as u64)
}

/// One row of a [`CsvReader`](super::CsvReader). A column is identified by the index of its header.
#[derive(Clone, Copy)]
pub struct CsvRow<'a> {
    pub(super) layout: &'a CsvLayout,
    pub(super) record: &'a StringRecord,
    pub(super) footer_hint: FooterHint,
}

/// Rows with the same cells have the same hash.
impl Hash for CsvRow<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.record.as_slice().hash(state);
        self.record.iter().for_each(|cell| state.write_usize(cell.len()));
    }
}

impl<'a> CsvRow<'a> {
    /// The line on which it starts.
    pub fn find_start_line(&self) -> u64 {
        find_line(self.record)
    }

    /// Its file and line.
    pub fn format_location(&self) -> String {
        format!("{}:{}", self.layout.name, self.find_start_line())
    }

    /// Whether every cell is empty.
    #[inline]
    pub fn is_blank(&self) -> bool {
        self.record.iter().all(is_blank)
    }

    /// Adds the row's location to an `error` about it.
    #[cold]
    pub fn locate_error(&self, error: Error) -> Error {
        self.footer_hint.add_to(error.with_context(&self.format_location()))
    }

    /// Like [`CsvRow::locate_error`], for an `error` about the cell at `index`.
    #[cold]
    pub fn locate_cell_error(&self, index: usize, error: Error) -> Error {
        self.locate_error(
            error.with_context(&format!("in the column `{}`", self.layout.headers[index])),
        )
    }

    /// Rejects a row that has too few or too many cells.
    ///
    /// # Errors
    ///
    /// The row is ragged.
    #[inline]
    pub fn check_width(&self) -> Result<()> {
        let (cell_count, width) = (self.record.len(), self.layout.width);
        if cell_count == width || !RecordShape::new(self.record).is_ragged_for(self.layout.shape) {
            return Ok(());
        }
        let help = if cell_count < width {
            "add the missing ones"
        } else {
            "name every column, and quote any cell that holds the separator"
        };
        let noun = if cell_count == 1 { "cell" } else { "cells" };
        Err(self.locate_error(data_error(format!(
            "this row has {cell_count} {noun}, but the header has {width}; {help}"
        ))))
    }

    /// The text of a cell, without the space around it.
    #[inline]
    pub fn get_text(&self, index: usize) -> &'a str {
        self.record.get(self.layout.positions[index]).map_or("", str::trim)
    }

    /// The text of a cell, unless it is empty.
    #[inline(always)]
    pub fn get_filled_text(&self, index: usize) -> Option<&'a str> {
        Some(self.get_text(index)).filter(|text| {
            !text.is_empty() && !self.layout.missing_values.iter().any(|missing| missing == text)
        })
    }

    /// The value of a cell, or `None` if it is empty.
    ///
    /// # Errors
    ///
    /// The cell is ambiguous, contradicts the notation of its column, or is not a date or a Boolean where one is
    /// needed.
    #[inline(always)]
    pub fn parse_cell(&self, index: usize, column_type: &ColumnType) -> Result<Option<Value>> {
        let Some(text) = self.get_filled_text(index) else { return Ok(None) };
        self.layout.parsers[index]
            .parse(text, column_type)
            .map_err(|error| self.locate_cell_error(index, error))
    }

    /// The list in a cell whose items are separated by `;`.
    #[cold]
    fn parse_items(&self, index: usize, item_type: &ColumnType) -> Result<Value> {
        let texts = self.get_text(index).split(';').map(str::trim).filter(|text| !text.is_empty());
        let items =
            texts.filter_map(|text| self.layout.parsers[index].parse(text, item_type).transpose());
        items
            .collect::<Result<Vec<_>>>()
            .map(Value::list)
            .map_err(|error| self.locate_cell_error(index, error))
    }

    /// A weight or a cost, or `None` if the cell is empty.
    ///
    /// # Errors
    ///
    /// The cell is not a number.
    pub fn parse_float(&self, index: usize) -> Result<Option<f64>> {
        static NUMBER: LazyLock<ColumnType> =
            LazyLock::new(|| ColumnType::from_kind(ColumnKind::Number));
        let Some(text) = self.get_filled_text(index) else { return Ok(None) };
        let number = self.parse_cell(index, &NUMBER)?.and_then(|value| value.as_f64());
        number.map(Some).ok_or_else(|| {
            self.locate_cell_error(index, data_error(format!("{text:?} is not a number")))
        })
    }

    /// The row's query, and its label if `columns` has one. The cells that no rule reads are in the query only if
    /// `keeps_unused` is set.
    ///
    /// # Errors
    ///
    /// As for [`CsvRow::parse_cell`] and [`Columns::row`].
    #[inline]
    pub fn make_query<'c>(
        &self,
        columns: &'c Columns,
        keeps_unused: bool,
    ) -> Result<(Query<'c>, Option<Answer>)> {
        let mut cells = Vec::with_capacity(self.layout.positions.len());
        for (index, column_type) in columns.types().enumerate() {
            let is_read = keeps_unused || column_type.kind() != ColumnKind::Unused;
            cells.push(
                if columns.find_list_label() == Some(index) && self.get_text(index).contains(';') {
                    Some(self.parse_items(index, column_type)?)
                } else if is_read {
                    self.parse_cell(index, column_type)?
                } else {
                    None
                },
            );
        }
        columns
            .row_with_source_text(cells, |index| Some(self.get_text(index)))
            .map_err(|error| self.locate_error(error))
    }
}
