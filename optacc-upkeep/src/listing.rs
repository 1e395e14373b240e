//! Truncation of long lists in reports.

use std::fmt::{self, Formatter};

use crate::Inconclusive;

/// The maximum number of entries of one list that are displayed.
pub const MAX_DISPLAYED: usize = 20;

/// Writes the number of omitted entries of a list that has `total_count` entries, if any were omitted.
pub fn write_omitted_count(f: &mut Formatter<'_>, total_count: usize) -> fmt::Result {
    if total_count > MAX_DISPLAYED {
        writeln!(f, "  and {} more", total_count - MAX_DISPLAYED)
    } else {
        Ok(())
    }
}

pub fn write_inconclusive(f: &mut Formatter<'_>, questions: &[Inconclusive]) -> fmt::Result {
    if !questions.is_empty() {
        writeln!(f, "\nQuestions that are not settled: {}", questions.len())?;
    }
    questions.iter().take(MAX_DISPLAYED).try_for_each(|question| writeln!(f, "  {question}"))?;
    write_omitted_count(f, questions.len())
}
