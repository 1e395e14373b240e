//! The readers and writers of data files behind `optacc`. Nothing here prints: errors and warnings are values.
//!
//! Depend on `optacc` with the feature `data`. What it does not re-export may change in any release.

mod batch;
mod cell;
mod delimited;
mod footer;
mod json_lines;
mod options;
mod output;
mod profile;
mod row_reader;
mod row_source;
#[cfg(feature = "learn")]
mod samples;
mod stream;
mod table;
mod warning;

pub use delimited::{CsvBatch, CsvReader, CsvRow, HeaderHint};
pub use json_lines::{JsonLine, JsonLinesReader, JsonRow, JsonRowParser};
pub use options::{DateOrder, DecimalMark, Encoding, ReadOptions};
pub use output::{JsonWriter, escape_formula, format_cell, format_cells, format_list_cell};
pub use profile::{TableProfile, infer_label_type};
pub use row_reader::RowReader;
pub use row_source::{CsvSource, InputRow, JsonSource, RowSource, RowSubject};
#[cfg(feature = "learn")]
pub use samples::{
    ColumnSelection, Dataset, DatasetOptions, InferredKinds, SampleReader, UtilityOptions,
    check_letter_case, declare_columns, profile_columns,
};
pub use stream::read_text;
pub use table::load_table;
pub use warning::{Warning, list_theory_warnings};

use optacc_core::{Error, ErrorKind};

fn data_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Data, message)
}
