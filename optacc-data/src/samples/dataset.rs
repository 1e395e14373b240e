//! A file of labelled data, read into memory.

use std::path::Path;

use optacc_core::{Result, Theory};
use optacc_learn::revise::needs_record;
use optacc_learn::{Learner, Sample, Utility};

use super::csv::InferredKinds;
use super::declarations::{check_letter_case, declare_columns, profile_columns};
use super::options::DatasetOptions;
use super::reader::{ColumnSelection, SampleReader};
use crate::Warning;

/// The samples of a file of CSV or JSON Lines, with everything else that a [`Learner`] needs.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The theory that the samples were read for, with any declarations that were inferred from the file.
    pub theory: Theory,
    /// One sample for each label of each row.
    pub samples: Vec<Sample>,
    /// The utility of [`DatasetOptions::utility`].
    pub utility: Utility,
    /// What the caller should check, in the order in which it was found.
    pub warnings: Vec<Warning>,
    columns: ColumnSelection,
}

impl Dataset {
    /// Reads samples for evaluating `theory` or for learning its order. The `path` `-` is standard input.
    ///
    /// # Errors
    ///
    /// A file cannot be read, lacks a column that the rules or the `options` name, has an invalid row, or has no
    /// labelled row.
    pub fn read(path: impl AsRef<Path>, theory: &Theory, options: &DatasetOptions) -> Result<Self> {
        Self::read_file(path.as_ref(), theory.clone(), options, false)
    }

    /// As [`Dataset::read`], but for [`Learner::induce`]. It also infers a type for each column that no rule reads,
    /// and declares each label that `theory`, which may be empty, does not conclude.
    ///
    /// # Errors
    ///
    /// As for [`Dataset::read`], or a label cannot be declared, or two of its values differ only by letter case.
    pub fn read_for_induction(
        path: impl AsRef<Path>,
        theory: &Theory,
        options: &DatasetOptions,
    ) -> Result<Self> {
        Self::read_file(path.as_ref(), theory.clone(), options, true)
    }

    /// A learner for [`Dataset::theory`], with the utility and the ignored and included columns of the options.
    pub fn make_learner<'a>(&self) -> Learner<'a> {
        self.columns.configure_learner(Learner::new(&self.theory).utility(self.utility.clone()))
    }

    fn read_file(
        path: &Path,
        mut theory: Theory,
        options: &DatasetOptions,
        infers_types: bool,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        let on_warning = &mut |warning| warnings.push(warning);
        let mut rows = options.open_rows(path, &theory, on_warning)?;
        let mut kinds = InferredKinds::default();
        if infers_types {
            kinds.profile = profile_columns(&mut rows, options)?;
            theory = declare_columns(theory, &rows, &kinds.profile, options)?;
            kinds.declares_record = needs_record(&theory);
        }
        let reader = SampleReader::new(rows, &theory, options, &kinds, on_warning)?;
        let (utility, columns) = (reader.build_utility(on_warning)?, reader.select_columns()?);
        let samples = reader.collect_samples(on_warning)?;
        if infers_types {
            check_letter_case(&theory, options, &samples)
                .map_err(|error| error.with_context(&path.display().to_string()))?;
        }
        Ok(Self { theory, samples, utility, warnings, columns })
    }
}
