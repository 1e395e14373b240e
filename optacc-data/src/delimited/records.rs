//! Reads the records of delimited text, without interpreting their cells.

use std::io::Read;

use csv::StringRecord;
use optacc_core::{Remedy, Result};

use crate::cell::is_blank;
use crate::data_error;
use crate::stream::make_read_error;

pub struct RecordReader {
    pub name: String,
    pub reader: csv::Reader<Box<dyn Read + Send>>,
    /// Kept for their allocations.
    pub spare_records: Vec<StringRecord>,
}

impl RecordReader {
    #[inline]
    pub fn read_record(&mut self) -> Result<Option<StringRecord>> {
        let mut record = self.spare_records.pop().unwrap_or_default();
        let has_record =
            self.reader.read_record(&mut record).map_err(|error| match error.kind() {
                csv::ErrorKind::Utf8 { err, .. } => {
                    let line = self.reader.position().line() - 1;
                    let message = format!(
                        "{}:{line}: cell {} is not UTF-8; save the file as \"CSV UTF-8\"",
                        self.name,
                        err.field() + 1
                    );
                    data_error(message).with_remedy(Remedy::Encoding)
                }
                _ => make_read_error(&self.name, error),
            })?;
        // The position that the reader gives a record is that of any empty lines before it.
        record.set_position(Some(self.reader.position().clone()));
        Ok(has_record.then_some(record))
    }

    /// The next row of a table with `width` cells in its header. A line of separators alone is a row, but an empty
    /// line is not.
    #[inline]
    pub fn read_row(&mut self, width: usize) -> Result<Option<StringRecord>> {
        while let Some(mut record) = self.read_record()? {
            if record.iter().all(is_blank) {
                // In a table of one column, an empty cell is written as `""`.
                if record.len() == 1 && (width > 1 || !record[0].is_empty()) {
                    continue;
                }
                (record.len()..width).for_each(|_| record.push_field(""));
            }
            return Ok(Some(record));
        }
        Ok(None)
    }
}
