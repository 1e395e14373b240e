//! Labelled data, as a stream of samples.

use std::collections::{HashMap, HashSet};

use optacc_core::{ColumnType, Result, Theory, Value};
use optacc_learn::{Learner, Sample, Utility};

use super::csv::{CsvSampleSource, InferredKinds};
use super::duplicates::DuplicateCounter;
use super::json::read_json_samples;
use super::options::DatasetOptions;
use super::utility::{PayoffReader, format_label};
use crate::{JsonLinesReader, JsonRowParser, RowReader, Warning, data_error, list_theory_warnings};

/// Reads the samples of one file, for one theory.
pub struct SampleReader<'a> {
    source: SampleSource<'a>,
    options: &'a DatasetOptions,
    duplicates: DuplicateCounter,
}

enum SampleSource<'a> {
    Csv(Box<CsvSampleSource<'a>>),
    JsonLines(Box<JsonLinesReader>, JsonRowParser<'a>),
}

/// The headers that a learner ignores and includes, as they are written in the file.
#[derive(Clone, Debug, Default)]
pub struct ColumnSelection {
    ignored: Vec<String>,
    included: Vec<String>,
}

impl ColumnSelection {
    /// Passes the headers to [`Learner::ignore`] and [`Learner::include`].
    pub fn configure_learner<'l>(&self, learner: Learner<'l>) -> Learner<'l> {
        let learner = self.ignored.iter().fold(learner, |learner, header| learner.ignore(header));
        self.included.iter().fold(learner, |learner, header| learner.include(header))
    }
}

impl<'a> SampleReader<'a> {
    /// Matches the columns of `reader` to `theory`. It fails if one that the rules or the `options` need is absent.
    pub fn new(
        reader: RowReader,
        theory: &'a Theory,
        options: &'a DatasetOptions,
        kinds: &InferredKinds,
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<Self> {
        let source = match reader {
            RowReader::Csv(reader) => SampleSource::Csv(Box::new(CsvSampleSource::new(
                *reader, theory, options, kinds, on_warning,
            )?)),
            RowReader::JsonLines(reader) if options.labels.is_empty() => {
                return Err(data_error(format!(
                    "{} is JSON Lines; name the key that holds the label",
                    reader.name()
                )));
            }
            RowReader::JsonLines(reader) => {
                let parser = JsonRowParser::new(&reader, theory, &options.list_labels(), true)?;
                list_theory_warnings(theory, &[]).into_iter().for_each(on_warning);
                SampleSource::JsonLines(reader, parser)
            }
        };
        Ok(Self { source, options, duplicates: DuplicateCounter::default() })
    }

    /// Resolves the names of the columns that new conditions may not use, and of those that are included.
    pub fn select_columns(&self) -> Result<ColumnSelection> {
        let find_header = |name: &String| {
            let SampleSource::Csv(table) = &self.source else { return Ok(name.clone()) };
            Ok(table
                .reader
                .find_column(name)?
                .map_or(name, |index| &table.reader.headers()[index])
                .clone())
        };
        Ok(ColumnSelection {
            ignored: self
                .options
                .iter_excluded_columns()
                .map(find_header)
                .collect::<Result<_>>()?,
            included: self
                .options
                .included_columns
                .iter()
                .map(find_header)
                .collect::<Result<_>>()?,
        })
    }

    /// Builds the utility of the options. The answers in its tables are parsed with the types of the labels.
    pub fn build_utility(&self, on_warning: &mut dyn FnMut(Warning)) -> Result<Utility> {
        let reader = PayoffReader { options: self.options, label_types: self.list_label_types() };
        reader.build_utility(&|| self.list_known_labels(), on_warning)
    }

    /// Adds the samples of the next row, and returns its group name, which is empty if it has none. Returns `None` at
    /// the end of the file.
    fn read_next_row(
        &mut self,
        samples: &mut Vec<Sample>,
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<Option<String>> {
        match &mut self.source {
            SampleSource::Csv(table) => {
                let Some(row) = table.reader.next_row()? else {
                    table.reader.take_warnings().into_iter().for_each(on_warning);
                    return Ok(None);
                };
                table.layout.read_samples(&row, table.weight_index, samples)?;
                samples.iter().take(1).for_each(|_| self.duplicates.add_row(row));
                Ok(Some(
                    table
                        .group_index
                        .and_then(|index| row.get_filled_text(index))
                        .unwrap_or_default()
                        .to_owned(),
                ))
            }
            SampleSource::JsonLines(reader, parser) => {
                let Some(line) = reader.next_line()? else {
                    return parser.check_keys(reader).map(|()| None);
                };
                self.duplicates.add_row(&line.text);
                let row = parser.parse_line(&line)?;
                let group =
                    read_json_samples(&row, line.number, self.options, samples).and_then(|()| {
                        self.options.group_column.as_ref().map(|key| row.get_text(key)).transpose()
                    });
                Ok(Some(
                    group
                        .map_err(|error| parser.locate_error(&line, error))?
                        .unwrap_or_default()
                        .into_owned(),
                ))
            }
        }
    }

    /// Adds the samples of the next labelled row. With a group column, adds all the remaining samples, ordered by group.
    /// Returns the number of unlabelled rows that were skipped.
    pub(super) fn refill_buffer(
        &mut self,
        samples: &mut Vec<Sample>,
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<u64> {
        let (mut unlabelled_count, mut groups, mut group_indices) =
            (0, Vec::<Vec<Sample>>::new(), HashMap::new());
        while let Some(name) = self.read_next_row(samples, on_warning)? {
            if samples.is_empty() {
                unlabelled_count += 1;
            } else if self.options.group_column.is_none() {
                break;
            } else {
                let group_index = if name.is_empty() {
                    groups.len()
                } else {
                    *group_indices.entry(name).or_insert(groups.len())
                };
                groups.resize_with(groups.len().max(group_index + 1), Vec::new);
                groups[group_index].append(samples);
            }
        }
        for mut group in groups {
            Sample::group(&mut group);
            samples.append(&mut group);
        }
        Ok(unlabelled_count)
    }

    pub(super) fn file_name(&self) -> &str {
        match &self.source {
            SampleSource::Csv(table) => table.reader.name(),
            SampleSource::JsonLines(reader, _) => reader.name(),
        }
    }

    /// For each label, a warning about the conclusions that no row read so far has.
    pub(super) fn list_label_warnings(&self) -> Vec<Warning> {
        let SampleSource::Csv(table) = &self.source else { return Vec::new() };
        table
            .label_columns()
            .iter()
            .filter_map(|label| label.tracker.make_warning(self.file_name()))
            .collect()
    }

    /// A warning if many of the rows read so far are duplicates, and no column groups them.
    pub(super) fn find_duplicate_rows(&self) -> Option<Warning> {
        self.duplicates
            .make_warning(self.file_name())
            .filter(|_| self.options.group_column.is_none())
    }

    /// The type of each label column, according to the rules.
    fn list_label_types(&self) -> Vec<&ColumnType> {
        match &self.source {
            SampleSource::Csv(table) => table
                .label_columns()
                .iter()
                .filter_map(|label| label.columns.types().nth(label.index))
                .collect(),
            SampleSource::JsonLines(_, parser) => {
                self.options.labels.iter().filter_map(|label| parser.get_type(label)).collect()
            }
        }
    }

    /// The labels that the rules can conclude and those of the buffered rows, formatted by [`format_label`].
    fn list_known_labels(&self) -> HashSet<String> {
        let mut values = HashSet::new();
        values.extend(
            self.list_label_types().into_iter().flat_map(ColumnType::iter_texts).map(Value::from),
        );
        if let SampleSource::Csv(table) = &self.source {
            for (label, label_type) in table.label_columns().iter().zip(self.list_label_types()) {
                let cells = table
                    .reader
                    .buffered_rows()
                    .filter_map(|row| row.parse_cell(label.index, label_type).ok()?);
                values.extend(cells.map(|value| label_type.normalise(value)));
            }
        }
        values.into_iter().map(format_label).collect()
    }
}
