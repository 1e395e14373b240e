//! Finds columns by name, and matches them to the predicates of a theory.

use foldhash::HashSet;
use optacc_core::data::find_header;
use optacc_core::{Columns, Result, Theory};

use super::CsvReader;
use crate::{Warning, data_error, list_theory_warnings};

impl CsvReader {
    /// A warning for each header that occurs more than once.
    fn find_duplicate_headers(&self) -> Vec<Warning> {
        let (mut seen, mut reported) = (HashSet::default(), HashSet::default());
        let duplicates =
            self.headers().iter().filter(|&header| !seen.insert(header) && reported.insert(header));
        duplicates
            .map(|header| Warning::DuplicateHeader {
                file: self.name().to_owned(),
                header: header.clone(),
            })
            .collect()
    }

    /// The index of the header that is `name`, or else that differs from it only in letter case and punctuation.
    ///
    /// # Errors
    ///
    /// Several headers match equally well.
    pub fn find_column(&self, name: &str) -> Result<Option<usize>> {
        find_header(self.headers(), name).map_err(|error| error.with_context(self.name()))
    }

    /// As [`CsvReader::find_column`].
    ///
    /// # Errors
    ///
    /// No header matches, or several do.
    pub fn require_column(&self, name: &str) -> Result<usize> {
        let make_error = || {
            data_error(format!(
                "{} has no column `{name}`; its columns are `{}`",
                self.name(),
                self.headers().join("`, `")
            ))
        };
        self.find_column(name)?.ok_or_else(make_error)
    }

    /// The first of `names` that refers to the same column as an earlier one. Names of no column are skipped.
    pub fn find_repeated_name<'n>(&self, names: &'n [String]) -> Option<&'n String> {
        let mut indices = HashSet::default();
        names.iter().find(
            |name| matches!(self.find_column(name), Ok(Some(index)) if !indices.insert(index)),
        )
    }

    /// Matches the headers to the predicates of `theory`, once for each of the `labels`. No label is given as a fact,
    /// and none is read unless `reads_labels` is set.
    pub(crate) fn match_columns(
        &self,
        theory: &Theory,
        labels: &[&str],
        reads_labels: bool,
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<Vec<Columns>> {
        let names =
            Vec::from_iter(self.headers().iter().map(|header| Columns::predicate_for(header)));
        let label_names = Vec::from_iter(labels.iter().map(|label| Columns::predicate_for(label)));
        let mut column_sets = Vec::new();
        for (label, label_name) in labels.iter().zip(&label_names) {
            let visible_headers = self.headers().iter().zip(&names).map(|(header, name)| {
                let is_hidden = label_names.contains(name) && !(reads_labels && name == label_name);
                if is_hidden { "" } else { header }
            });
            let columns = Columns::new(theory, &Vec::from_iter(visible_headers), label);
            column_sets.push(columns.map_err(|error| {
                error.with_context(&format!(
                    "{}, whose columns are `{}`",
                    self.name(),
                    self.headers().join("`, `")
                ))
            })?);
        }
        let mut warnings = list_theory_warnings(theory, &column_sets);
        warnings.extend(self.find_duplicate_headers());
        for header in column_sets.iter().take(1).flat_map(Columns::iter_concluded_headers) {
            warnings.push(Warning::ConcludedColumn { header: header.to_string() });
        }
        warnings.into_iter().for_each(on_warning);
        Ok(column_sets)
    }
}
