//! The comments in a learned file that record how it was produced.

use std::fmt::{self, Write};

use crate::induction::LeftOut;

pub const WRITER_PREFIX: &str = "// Written by `";
pub const LEFT_OUT_PREFIX: &str = "// Columns left out: ";

/// The settings that a result records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provenance {
    pub command: String,
    pub seed: u64,
    pub ignored_columns: Vec<String>,
}

impl Provenance {
    /// Lists each column that was ignored or is in `left_out`, with the reason.
    pub fn list_left_out(&self, left_out: &[LeftOut]) -> Vec<String> {
        let ignored = self.ignored_columns.iter().map(|column| format!("{column:?} (ignored)"));
        ignored
            .chain(
                left_out
                    .iter()
                    .map(|LeftOut { column, cause }| format!("{column:?} ({})", cause.name())),
            )
            .collect()
    }

    pub fn write_comments(&self, out: &mut impl Write, left_out: &[LeftOut]) -> fmt::Result {
        let command = self.command.replace(char::is_control, " ");
        writeln!(
            out,
            "{WRITER_PREFIX}{command}`, version {}, with the seed {}.",
            env!("CARGO_PKG_VERSION"),
            self.seed
        )?;
        let columns = self.list_left_out(left_out);
        if columns.is_empty() {
            Ok(())
        } else {
            writeln!(out, "{LEFT_OUT_PREFIX}{}.", columns.join(", "))
        }
    }
}
