//! Infers the kinds of columns from their cells. This is for the columns that no rule reads yet, but that a new rule
//! may.

use std::collections::BTreeSet;

use foldhash::HashMap;
use optacc_core::data::find_header;
use optacc_core::{ColumnKind, ColumnType};

use crate::cell::{CellParser, is_missing_value};
use crate::{CsvReader, Warning};

/// A text column causes a warning if it has fewer than `MAX_NON_NUMBERS` distinct cells that are not numbers, and
/// either this many distinct numbers, or this many numbers for each other cell.
const MIN_NUMBERS: usize = 10;
const MAX_NON_NUMBERS: usize = 4;

/// The kind of each column of a table.
#[derive(Clone, Default)]
pub struct TableProfile {
    headers: Vec<String>,
    columns: Vec<ColumnProfile>,
    /// By header, so that a wide table is not searched for each column.
    indices: HashMap<String, usize>,
}

#[derive(Clone)]
struct ColumnProfile {
    /// The kinds that every cell so far has the form of, apart from text.
    kinds: Vec<ColumnKind>,
    has_fraction: bool,
    has_time: bool,
    /// The first few distinct cells that are numbers, and those that are not.
    numbers: BTreeSet<String>,
    non_numbers: BTreeSet<String>,
    value_count: usize,
    number_count: usize,
}

impl ColumnProfile {
    fn new() -> Self {
        Self {
            kinds: vec![
                ColumnKind::Number,
                ColumnKind::Percent,
                ColumnKind::Boolean,
                ColumnKind::Date,
            ],
            has_fraction: false,
            has_time: false,
            numbers: BTreeSet::new(),
            non_numbers: BTreeSet::new(),
            value_count: 0,
            number_count: 0,
        }
    }

    #[inline]
    fn add_cell(&mut self, cell: Option<&str>, parser: &CellParser) {
        let is_final = self.kinds.is_empty() && self.non_numbers.len() == MAX_NON_NUMBERS;
        let Some(cell) = cell.filter(|cell| !is_final && !is_missing_value(cell)) else { return };
        self.value_count += 1;
        if self.kinds.is_empty() && self.non_numbers.contains(cell) {
            return;
        }
        let is_number = parser.has_form(cell, ColumnKind::Number);
        self.kinds.retain(|&kind| match kind {
            ColumnKind::Number => is_number,
            ColumnKind::Percent if is_number => true,
            _ => parser.has_form(cell, kind),
        });
        self.number_count += usize::from(is_number);
        self.has_time |= cell.contains(':');
        self.has_fraction |= cell.parse::<i64>().is_err();
        let (examples, max_count) = if is_number {
            (&mut self.numbers, MIN_NUMBERS)
        } else {
            (&mut self.non_numbers, MAX_NON_NUMBERS)
        };
        if examples.len() < max_count && !examples.contains(cell) {
            examples.insert(cell.to_owned());
        }
    }

    fn kind(&self) -> ColumnKind {
        match self.kinds.first().filter(|_| self.value_count > 0) {
            Some(ColumnKind::Date) if self.has_time => ColumnKind::Timestamp,
            kind => kind.copied().unwrap_or(ColumnKind::Text),
        }
    }
}

impl TableProfile {
    /// Profiles the [buffered rows](CsvReader::buffer_all) of `reader`, apart from the columns at `ignored_indices`.
    pub fn new(reader: &CsvReader, ignored_indices: &[usize]) -> Self {
        let indices = Vec::from_iter(
            (0..reader.headers().len()).filter(|index| !ignored_indices.contains(index)),
        );
        let mut columns = vec![ColumnProfile::new(); indices.len()];
        for row in reader.buffered_rows() {
            for (&index, column) in indices.iter().zip(&mut columns) {
                column.add_cell(row.get_filled_text(index), reader.get_parser(index));
            }
        }
        let headers = Vec::from_iter(indices.iter().map(|&index| reader.headers()[index].clone()));
        Self { indices: headers.iter().cloned().zip(0..).collect(), headers, columns }
    }

    fn find_column(&self, header: &str) -> Option<&ColumnProfile> {
        let index = self
            .indices
            .get(header)
            .copied()
            .or_else(|| find_header(&self.headers, header).ok()?)?;
        Some(&self.columns[index])
    }

    /// `None` for a column that was not profiled.
    pub fn get_kind(&self, header: &str) -> Option<ColumnKind> {
        self.find_column(header).map(ColumnProfile::kind)
    }

    /// The type that a record would declare for a column.
    pub fn get_type_name(&self, header: &str) -> Option<&'static str> {
        self.get_kind(header).map(format_kind)
    }

    /// A warning if a column of numbers has to be read as text, because of a few cells such as `?`.
    pub fn find_non_numeric_cell(&self, header: &str) -> Option<Warning> {
        let column = self.find_column(header).filter(|column| {
            column.kind() == ColumnKind::Text && column.non_numbers.len() < MAX_NON_NUMBERS
        })?;
        let is_mostly_numeric = column.numbers.len() == MIN_NUMBERS
            || column.number_count >= MIN_NUMBERS * (column.value_count - column.number_count);
        let cell = column.non_numbers.first().filter(|_| is_mostly_numeric)?;
        Some(Warning::NonNumericCell { header: header.to_owned(), cell: cell.clone() })
    }
}

fn format_kind(kind: ColumnKind) -> &'static str {
    match kind {
        ColumnKind::Number => "decimal",
        ColumnKind::Percent => "percent",
        ColumnKind::Boolean => "bool",
        ColumnKind::Date => "date",
        ColumnKind::Timestamp => "timestamp",
        _ => "text",
    }
}

/// The type that a `decide` would declare for the column at `index` in the [buffered rows](CsvReader::buffer_all) of
/// `reader`.
///
/// A column that has one number in two notations, such as `345.1` and `345.10`, holds codes and so is text.
pub fn infer_label_type(reader: &CsvReader, index: usize) -> &'static str {
    let (parser, mut profile) = (reader.get_parser(index), ColumnProfile::new());
    let cells = || reader.buffered_rows().filter_map(|row| row.get_filled_text(index));
    cells().for_each(|cell| profile.add_cell(Some(cell), parser));

    let (column_type, mut text_by_value) =
        (ColumnType::from_kind(profile.kind()), HashMap::default());
    let mut is_second_notation = |cell| {
        parser
            .parse(cell, &column_type)
            .ok()
            .flatten()
            .is_some_and(|value| *text_by_value.entry(value).or_insert(cell) != cell)
    };
    match profile.kind() {
        ColumnKind::Number | ColumnKind::Percent if cells().any(&mut is_second_notation) => "text",
        ColumnKind::Number if !profile.has_fraction => "integer",
        kind => format_kind(kind),
    }
}
