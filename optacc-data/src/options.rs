//! Options for the properties of a file that cannot always be inferred.

pub use encoding_rs::Encoding;

/// The character between the integer part of a number and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1.5`
    Point,
    /// `1,5`
    Comma,
}

/// The order of day and month in a date such as `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// The day comes first.
    DayFirst,
    /// The month comes first.
    MonthFirst,
}

/// How to read one file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Additional strings that represent an empty cell.
    pub missing_values: Vec<String>,
    /// `None` to infer it for each column.
    pub decimal_mark: Option<DecimalMark>,
    /// `None` to infer it for each column. Two-digit years are read only if it is given.
    pub date_order: Option<DateOrder>,
    /// `None` for UTF-8. A byte-order mark takes precedence.
    pub encoding: Option<&'static Encoding>,
    /// Columns that are read as empty if the file lacks them.
    pub absent_columns: Vec<String>,
    /// The number of rows to drop from the end. `None` if that cannot be set for this file, so that no error suggests
    /// it.
    pub footer_row_count: Option<usize>,
}
