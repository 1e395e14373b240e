//! Assumptions that a reader made, which the user should check.

use std::fmt;

use optacc_core::{Columns, Diagnostic, Theory, Value};

/// An assumption that a reader made, or a likely error in its input. It displays as a sentence with no prefix,
/// except that [`Warning::Theory`] displays as its diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Warning {
    /// Another line could be the header.
    UncertainHeader { location: String, headers: Vec<String> },
    /// Two columns have one name.
    DuplicateHeader { file: String, header: String },
    /// A table has only a header.
    EmptyTable { file: String },
    /// A column has dates with two-digit years.
    TwoDigitYears { file: String, header: String },
    /// A column of numbers is read as text because of a few other cells.
    NonNumericCell { header: String, cell: String },
    /// A column of percentages is read as text because no record can declare it.
    UndeclaredPercentages { header: String },
    /// A warning about the theory, which the columns of the file do not resolve.
    Theory(Diagnostic),
    /// A column is given as a fact, although rules conclude its predicate.
    ConcludedColumn { header: String },
    /// Some rows have no label, and are skipped.
    UnlabelledRows { file: String, row_count: u64 },
    /// An estimated `percentage` of the rows repeat an earlier row.
    DuplicateRows { file: String, percentage: u8 },
    /// Rules conclude values that no row has as its `label`. Each is paired with a similar label, if a row has one.
    UnmatchedConclusions {
        file: String,
        label: String,
        conclusions: Vec<(Value, Option<String>)>,
        total_count: usize,
    },
    /// A table of payoffs has a `label` that is unknown, but close to a known one.
    MisspeltLabel { location: String, label: String, suggestion: String },
}

/// The warnings of `theory`, except those that one of the `column_sets` resolves.
pub fn list_theory_warnings(theory: &Theory, column_sets: &[Columns]) -> Vec<Warning> {
    let is_unresolved = |warning: &&Diagnostic| {
        !column_sets.iter().any(|columns| columns.resolves_warning(warning))
    };
    theory.warnings().iter().filter(is_unresolved).cloned().map(Warning::Theory).collect()
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UncertainHeader { location, headers } => write!(
                f,
                "{location}: `{}` is read as the header; if it is not, name every column, and remove any title",
                headers.join("`, `")
            ),
            Self::DuplicateHeader { file, header } => write!(
                f,
                "{file} has duplicate columns named `{header}`, so neither can be read; rename one"
            ),
            Self::EmptyTable { file } => {
                write!(f, "{file} has no rows; its first line is read as the header")
            }
            Self::TwoDigitYears { file, header } => write!(
                f,
                "the two-digit years in the column `{header}` of {file} are read as 1969 to 2068"
            ),
            Self::NonNumericCell { header, cell } => write!(
                f,
                "the column `{header}` has numbers, but it also has {cell:?}, so it is read as text and no threshold is tried"
            ),
            Self::UndeclaredPercentages { header } => write!(
                f,
                "the column `{header}` has percentages, which are read as text; to have thresholds tried, declare it `percent` in a record"
            ),
            Self::Theory(diagnostic) => diagnostic.fmt(f),
            Self::ConcludedColumn { header } => write!(
                f,
                "the column `{header}` is given as a fact, which overrules the rules that conclude it"
            ),
            Self::UnlabelledRows { file, row_count } => {
                write!(f, "rows of {file} that have no label, and are left out: {row_count}")
            }
            Self::DuplicateRows { file, percentage } => write!(
                f,
                "{percentage}% of the rows of {file} repeat an earlier row. If they are copies, rather than separate cases that look alike, then the intervals are too narrow and held-out scores are too high. Remove the copies, or name a column that identifies each case"
            ),
            Self::UnmatchedConclusions { file, label, conclusions, total_count } => {
                let entries = conclusions.iter().map(|(value, suggestion)| match suggestion {
                    Some(suggestion) => {
                        format!("{value} (the data has {})", Value::from(suggestion.as_str()))
                    }
                    None => value.to_string(),
                });
                let omitted_count = total_count.saturating_sub(conclusions.len());
                let omitted = (omitted_count > 0).then(|| format!("and {omitted_count} more"));
                write!(
                    f,
                    "no row of {file} has these conclusions as its `{label}`, so their rules are never right: {}",
                    Vec::from_iter(entries.chain(omitted)).join(", ")
                )
            }
            Self::MisspeltLabel { location, label, suggestion } => write!(
                f,
                "{location}: no rule gives `{label}`; if you mean `{suggestion}`, correct it"
            ),
        }
    }
}
