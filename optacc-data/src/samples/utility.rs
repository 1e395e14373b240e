//! Builds a `Utility` from tables of payoffs and of broader answers.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use optacc_core::{Answer, ColumnType, Result, Value};
use optacc_learn::Utility;
use optacc_runtime::find_nearest;

use super::options::DatasetOptions;
use crate::{CsvReader, CsvRow, HeaderHint, ReadOptions, Warning, data_error};

/// Reads the tables of `options.utility`, whose answers are parsed with the `label_types`.
pub struct PayoffReader<'a> {
    pub options: &'a DatasetOptions,
    pub label_types: Vec<&'a ColumnType>,
}

impl PayoffReader<'_> {
    /// `list_known_labels` is called only if there is a table of payoffs.
    pub fn build_utility(
        &self,
        list_known_labels: &dyn Fn() -> HashSet<String>,
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<Utility> {
        let options = &self.options.utility;
        let (utility, idk) = match &options.payoffs_path {
            Some(path) => self.read_payoffs(path, &list_known_labels(), on_warning)?,
            None => (Utility::default(), options.idk),
        };
        let mut utility =
            idk.into_iter().fold(utility.step_charge(options.step_charge), Utility::idk);
        if options.scores_overlap {
            utility = utility.overlap();
        }
        if let Some(path) = &options.broader_path {
            utility =
                utility.broader(self.read_broader_pairs(path, on_warning)?, options.broader_credit);
        }
        Ok(utility)
    }

    fn open_table(&self, path: &Path, hint: &HeaderHint) -> Result<CsvReader> {
        // Absent columns and footers apply only to the file of rows.
        let options = ReadOptions {
            absent_columns: Vec::new(),
            footer_row_count: None,
            ..self.options.read_options.clone()
        };
        CsvReader::open(path, &options, hint)
    }

    /// Returns the utility of the table at `path`, and the score of `IDK` on that table's scale.
    fn read_payoffs(
        &self,
        path: &Path,
        known_labels: &HashSet<String>,
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<(Utility, Option<f64>)> {
        let names = ["correct", "given", "cost", "utility"].map(str::to_owned).into();
        let mut reader = self.open_table(path, &HeaderHint { names, ..HeaderHint::default() })?;
        let label_indices = [reader.require_column("correct")?, reader.require_column("given")?];
        let cost_index = reader.find_column("cost")?;
        let (mut utility, idk) = match cost_index {
            // `IDK` cannot score more than a correct answer, so `idk` is a cost whichever its sign.
            Some(_) => (
                Utility::costs().labels(known_labels),
                self.options.utility.idk.map(|cost| 0.0 - cost.abs()),
            ),
            None => (Utility::default(), self.options.utility.idk),
        };
        let amount_index = cost_index.map_or_else(|| reader.require_column("utility"), Ok)?;
        let mut amounts = HashMap::new();
        while let Some(row) = reader.next_filled_row()? {
            let amount = row.parse_float(amount_index)?.ok_or_else(|| {
                data_error(format!(
                    "{}: the cost or utility is empty; give it a number",
                    row.format_location()
                ))
            })?;
            for [correct, predicted] in read_label_pairs(&row, label_indices, &self.label_types)? {
                let pair = [correct.to_lowercase(), predicted.to_lowercase()];
                if let Some((previous_amount, line)) =
                    amounts.insert(pair, (amount, row.find_start_line()))
                    && previous_amount != amount
                {
                    return Err(data_error(format!(
                        "{}: line {line} has the same two answers, with {previous_amount} and not {amount}; remove one of the rows",
                        row.format_location()
                    )));
                }
                for label in [&correct, &predicted] {
                    find_typo(label, known_labels, &row).into_iter().for_each(&mut *on_warning);
                }
                let payoff = if cost_index.is_some() { 0.0 - amount } else { amount };
                utility = utility.payoff(&correct, &predicted, payoff);
            }
        }
        reader.take_warnings().into_iter().for_each(on_warning);
        Ok((utility, idk))
    }

    fn read_broader_pairs(
        &self,
        path: &Path,
        on_warning: &mut dyn FnMut(Warning),
    ) -> Result<Vec<(String, String)>> {
        let mut reader =
            self.open_table(path, &HeaderHint { column_counts: vec![2], ..HeaderHint::default() })?;
        if reader.headers().len() != 2 {
            return Err(data_error(format!(
                "{} must have two columns: an answer, and a broader one",
                reader.name()
            )));
        }
        let mut pairs = Vec::new();
        while let Some(row) = reader.next_filled_row()? {
            pairs.extend(
                read_label_pairs(&row, [0, 1], &self.label_types)?
                    .into_iter()
                    .map(<(String, String)>::from),
            );
        }
        reader.take_warnings().into_iter().for_each(on_warning);
        Ok(pairs)
    }
}

/// Formats `value` as [`Answer::label`] does.
pub fn format_label(value: Value) -> String {
    Answer::from([("label", value)]).label()
}

fn find_typo(label: &str, known_labels: &HashSet<String>, row: &CsvRow) -> Option<Warning> {
    if known_labels.iter().any(|known_label| known_label.eq_ignore_ascii_case(label)) {
        return None;
    }
    let suggestion = find_nearest(label, known_labels.iter().map(String::as_str))?.to_owned();
    Some(Warning::MisspeltLabel {
        location: row.format_location(),
        label: label.to_owned(),
        suggestion,
    })
}

/// Formats two cells as [`Answer::label`] does, once for each of `types` that they parse as. In the second cell,
/// `IDK` or an empty text means no answer.
fn read_label_pairs(
    row: &CsvRow,
    indices: [usize; 2],
    types: &[&ColumnType],
) -> Result<Vec<[String; 2]>> {
    let parse_label = |index: usize, label_type: &ColumnType| -> Result<String> {
        let value = if index == indices[1] && row.get_text(index).eq_ignore_ascii_case("IDK") {
            None
        } else {
            row.parse_cell(index, label_type)?.map(|value| label_type.normalise(value))
        };
        Ok(value.map_or_else(|| Answer::Idk.label(), format_label))
    };
    let parse_pair = |label_type: &ColumnType| -> Result<[String; 2]> {
        Ok([parse_label(indices[0], label_type)?, parse_label(indices[1], label_type)?])
    };
    let pairs = Vec::from_iter(types.iter().filter_map(|label_type| parse_pair(label_type).ok()));
    if pairs.is_empty() {
        Ok(vec![parse_pair(types.first().copied().unwrap_or(&ColumnType::default()))?])
    } else {
        Ok(pairs)
    }
}
