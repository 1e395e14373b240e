//! The roles of the columns of labelled data, and how answers are scored.

use std::path::{Path, PathBuf};

use optacc_core::{Columns, Result, Theory};

use crate::{ReadOptions, RowReader, Warning};

/// How to read a [`Dataset`](crate::Dataset).
#[derive(Clone, Debug, Default)]
pub struct DatasetOptions {
    /// The columns that hold correct answers. If there is none, the file must have the columns `query` and `answer`.
    pub labels: Vec<String>,
    /// The column that holds each row's weight.
    pub weight_column: Option<String>,
    /// A column that groups rows. A group is held out as a whole, and counts as one sample in an interval.
    pub group_column: Option<String>,
    /// The columns that no new condition may use.
    pub ignored_columns: Vec<String>,
    /// The columns that new conditions may use even if they are dates, identifiers, weights or groups.
    pub included_columns: Vec<String>,
    /// How the file and its cells are decoded.
    pub read_options: ReadOptions,
    /// How answers are scored.
    pub utility: UtilityOptions,
}

/// The settings and the files that a `Utility` is built from.
#[derive(Clone, Debug)]
pub struct UtilityOptions {
    /// The score of `IDK`, or its cost if the table of payoffs has a column `cost`.
    pub idk: Option<f64>,
    /// A table with the columns `correct`, `given`, and `utility` or `cost`.
    pub payoffs_path: Option<PathBuf>,
    /// A table of two columns: an answer, and a less precise one that is still true.
    pub broader_path: Option<PathBuf>,
    /// The score of an answer that is one step broader than the correct one. The default is 0.75.
    pub broader_credit: f64,
    /// Whether a list scores the fraction of items that it has in common with the correct list.
    pub scores_overlap: bool,
    /// The cost of each proof step.
    pub step_charge: f64,
}

impl Default for UtilityOptions {
    fn default() -> Self {
        Self {
            idk: None,
            payoffs_path: None,
            broader_path: None,
            broader_credit: 0.75,
            scores_overlap: false,
            step_charge: 0.0,
        }
    }
}

impl DatasetOptions {
    /// The default options, with one label column.
    pub fn from_label(label: &str) -> Self {
        Self { labels: vec![label.to_owned()], ..Self::default() }
    }

    /// Whether `included_columns` has a name for the same predicate as `column`.
    fn is_included(&self, column: &str) -> bool {
        let predicate = Columns::predicate_for(column);
        self.included_columns.iter().any(|included| Columns::predicate_for(included) == predicate)
    }

    /// Opens a file that has the labels, or else the columns of samples.
    #[doc(hidden)]
    pub fn open_rows(
        &self,
        path: &Path,
        theory: &Theory,
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<RowReader> {
        let names =
            if self.labels.is_empty() { vec!["query", "answer"] } else { self.list_labels() };
        RowReader::open_for_theory(path, &self.read_options, theory, &names, on_warning)
    }

    pub(super) fn list_labels(&self) -> Vec<&str> {
        self.labels.iter().map(String::as_str).collect()
    }

    /// The ignored columns, followed by those of the group and the weight unless they are included.
    pub(super) fn iter_excluded_columns(&self) -> impl Iterator<Item = &String> {
        let metadata_columns = self.group_column.iter().chain(&self.weight_column);
        self.ignored_columns
            .iter()
            .chain(metadata_columns.filter(|column| !self.is_included(column)))
    }
}
