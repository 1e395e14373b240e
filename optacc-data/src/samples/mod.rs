//! Labelled data, as samples and a utility for the learner.

mod csv;
mod dataset;
mod declarations;
mod duplicates;
mod json;
mod labels;
mod options;
mod reader;
mod stream;
mod utility;

pub use self::csv::InferredKinds;
pub use dataset::Dataset;
pub use declarations::{check_letter_case, declare_columns, profile_columns};
pub use options::{DatasetOptions, UtilityOptions};
pub use reader::{ColumnSelection, SampleReader};
