//! The samples of one row of a table.

use optacc_core::{Answer, ColumnKind, Columns, Result, Theory};
use optacc_learn::Sample;
use optacc_runtime::find_nearest;

use super::DatasetOptions;
use super::labels::{LabelTracker, make_sample};
use crate::{CsvReader, CsvRow, TableProfile, Warning, data_error, list_theory_warnings};

/// The inferred kinds of the columns that no rule reads yet, but that an induced rule may.
#[derive(Default)]
pub struct InferredKinds {
    /// The kind of each column.
    pub profile: TableProfile,
    /// Whether the result will have a record, which can declare a column `percent`.
    pub declares_record: bool,
}

pub struct CsvSampleSource<'a> {
    pub reader: CsvReader,
    pub layout: SampleLayout<'a>,
    pub weight_index: Option<usize>,
    pub group_index: Option<usize>,
}

pub enum SampleLayout<'a> {
    Samples { theory: &'a Theory, query_index: usize, answer_index: usize },
    Rows(Vec<LabelColumn>),
}

pub struct LabelColumn {
    pub index: usize,
    /// The columns, with the other labels hidden.
    pub columns: Columns,
    pub tracker: LabelTracker,
}

impl<'a> CsvSampleSource<'a> {
    pub fn new(
        reader: CsvReader,
        theory: &'a Theory,
        options: &DatasetOptions,
        kinds: &InferredKinds,
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<Self> {
        let require_column = |name: &Option<String>| {
            name.as_deref().map(|name| reader.require_column(name)).transpose()
        };
        let mut weight_index = require_column(&options.weight_column)?;
        let group_index = require_column(&options.group_column)?;
        if !options.labels.is_empty() {
            let layout = SampleLayout::Rows(match_labels(
                &reader,
                theory,
                &options.labels,
                kinds,
                on_warning,
            )?);
            return Ok(Self { reader, layout, weight_index, group_index });
        }
        list_theory_warnings(theory, &[]).into_iter().for_each(on_warning);
        let layout = SampleLayout::Samples {
            theory,
            query_index: reader.require_column("query")?,
            answer_index: reader.require_column("answer")?,
        };
        weight_index = weight_index.or(reader.find_column("weight")?);
        if weight_index.is_none()
            && let Some(similar) =
                find_nearest("weight", reader.headers().iter().map(String::as_str))
        {
            return Err(data_error(format!(
                "{} has a column `{similar}`, which would be ignored; name it `weight`, or give it an unrelated name",
                reader.name()
            )));
        }
        Ok(Self { reader, layout, weight_index, group_index })
    }

    /// Empty if the file has the columns `query` and `answer` instead.
    pub fn label_columns(&self) -> &[LabelColumn] {
        match &self.layout {
            SampleLayout::Rows(labels) => labels,
            SampleLayout::Samples { .. } => &[],
        }
    }
}

fn match_labels(
    reader: &CsvReader,
    theory: &Theory,
    labels: &[String],
    kinds: &InferredKinds,
    on_warning: &mut dyn FnMut(Warning),
) -> Result<Vec<LabelColumn>> {
    let indices =
        labels.iter().map(|label| reader.require_column(label)).collect::<Result<Vec<_>>>()?;
    if let Some(label) = reader.find_repeated_name(labels) {
        return Err(data_error(format!("the label `{label}` is given twice; remove one")));
    }
    let headers = Vec::from_iter(indices.iter().map(|&index| reader.headers()[index].as_str()));
    let all_columns = reader.match_columns(theory, &headers, true, on_warning)?;

    let mut inferred = Vec::new();
    for (index, (header, column_type)) in
        reader.headers().iter().zip(all_columns[0].types()).enumerate()
    {
        let is_unread = column_type.kind() == ColumnKind::Unused && !indices.contains(&index);
        let Some(mut kind) = kinds.profile.get_kind(header).filter(|_| is_unread) else { continue };
        if kind == ColumnKind::Percent && !kinds.declares_record {
            on_warning(Warning::UndeclaredPercentages { header: header.clone() });
            kind = ColumnKind::Text;
        }
        kinds.profile.find_non_numeric_cell(header).into_iter().for_each(&mut *on_warning);
        inferred.push((index, kind));
    }
    let make_label = |(index, columns): (usize, Columns)| {
        let columns = inferred
            .iter()
            .fold(columns, |columns, &(index, kind)| columns.with_inferred_kind(index, kind));
        LabelColumn { index, tracker: LabelTracker::new(&columns), columns }
    };
    Ok(indices.into_iter().zip(all_columns).map(make_label).collect())
}

impl SampleLayout<'_> {
    #[inline]
    pub fn read_samples(
        &mut self,
        row: &CsvRow,
        weight_index: Option<usize>,
        samples: &mut Vec<Sample>,
    ) -> Result<()> {
        let weight =
            weight_index.map(|index| row.parse_float(index)).transpose()?.flatten().unwrap_or(1.0);
        let mut push_sample =
            |sample: Sample| samples.push(sample.weighted(weight).at_line(row.find_start_line()));
        match self {
            _ if row.is_blank() => {}
            Self::Rows(labels) => {
                for LabelColumn { columns, tracker, .. } in labels {
                    let (query, answer) = row.make_query(columns, true)?;
                    if let Some(label) = answer.as_ref().and_then(Answer::value) {
                        match label.as_list() {
                            Some(items) => items.iter().for_each(|item| tracker.add_label(item)),
                            None => tracker.add_label(label),
                        }
                        push_sample(make_sample(query, label));
                    }
                }
                Sample::group(samples);
            }
            Self::Samples { theory, query_index, answer_index } => {
                let query = row.get_text(*query_index);
                let sample = theory
                    .check_spelling(query)
                    .and_then(|()| parse_sample(query, row.get_text(*answer_index)));
                push_sample(sample.map_err(|error| row.locate_error(error))?);
            }
        }
        Ok(())
    }
}

/// Parses a sample whose `answer` is one answer, or several joined by `or`.
fn parse_sample(query: &str, answer: &str) -> Result<Sample> {
    if answer.is_empty() {
        let message =
            format!("`{query}` has no answer; give it `Yes`, `Yes[…]` or `No`, or remove the row");
        return Err(data_error(message));
    }
    let parse_error = match answer.parse::<Answer>() {
        Ok(answer) => return Ok(Sample::new(query, answer)),
        Err(parse_error) => parse_error,
    };
    let parse_bindings = |part: &str| {
        if let Ok(Answer::Yes(bindings)) = part.parse() { Some(bindings) } else { None }
    };
    let answer_set: Option<Vec<_>> =
        answer.replace("] or Yes[", "]\0Yes[").split('\0').map(parse_bindings).collect();
    Ok(Sample::with_answers(query, answer_set.ok_or(parse_error)?))
}
