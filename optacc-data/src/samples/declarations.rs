//! Prepares a table for induction: infers the types of its columns, and declares those that the theory lacks.

use std::collections::HashMap;

use optacc_core::view::TheoryView;
use optacc_core::{Columns, Result, Theory};
use optacc_learn::Sample;
use optacc_runtime::is_functor;

use super::options::DatasetOptions;
use crate::{RowReader, TableProfile, data_error, infer_label_type};

/// Reads a CSV table into memory, and infers the kinds of its columns. JSON values are already typed.
pub fn profile_columns(reader: &mut RowReader, options: &DatasetOptions) -> Result<TableProfile> {
    let RowReader::Csv(reader) = reader else { return Ok(TableProfile::default()) };
    options
        .included_columns
        .iter()
        .try_for_each(|column| reader.require_column(column).map(drop))?;
    let ignored_indices = options
        .iter_excluded_columns()
        .map(|column| reader.require_column(column))
        .collect::<Result<Vec<_>>>()?;
    reader.buffer_all()?;
    Ok(TableProfile::new(reader, &ignored_indices))
}

/// Adds declarations to `theory` for the included columns and the labels that it lacks.
pub fn declare_columns(
    theory: Theory,
    reader: &RowReader,
    profile: &TableProfile,
    options: &DatasetOptions,
) -> Result<Theory> {
    let theory = declare_included_columns(theory, &options.included_columns, profile)?;
    declare_labels(theory, &options.labels, reader)
}

/// Adds a field to the theory's record for each of the `included` columns that it lacks.
fn declare_included_columns(
    mut theory: Theory,
    included: &[String],
    profile: &TableProfile,
) -> Result<Theory> {
    for column in included {
        let (view, name) = (TheoryView(&theory), Columns::predicate_for(column));
        let Some((record, type_name)) =
            view.find_input_record()?.zip(profile.get_type_name(column))
        else {
            continue;
        };
        let is_declared = view
            .schema()
            .inputs
            .iter()
            .chain(&view.schema().decided)
            .any(|field| Columns::predicate_for(&field.name) == name);
        if is_functor(&name) && !is_declared {
            theory = view.with_field(record, &format!("{name}: {type_name}?"))?;
        }
    }
    Ok(theory)
}

/// Adds a `decide` for each of the `labels` that the theory does not conclude yet.
fn declare_labels(mut theory: Theory, labels: &[String], reader: &RowReader) -> Result<Theory> {
    for label in
        labels.iter().filter(|label| !Columns::can_label(&theory, label)).collect::<Vec<_>>()
    {
        let RowReader::Csv(reader) = reader else {
            return Err(data_error(format!(
                "JSON Lines are read by a record; give a theory file that declares one, and that has a `decide` for `{label}`"
            )));
        };
        let index = reader.require_column(label)?;
        let header = &reader.headers()[index];
        let name = Columns::predicate_for(header);
        if !is_functor(&name) {
            return Err(data_error(format!(
                "a rule cannot use `{header}` as a name; rename that column to start with a letter"
            )));
        }
        theory = theory.extended(
            "the label",
            &format!("decide {name}: {};", infer_label_type(reader, index)),
        )?;
    }
    Ok(theory)
}

/// Rejects labels that differ only by letter case, since a theory that concludes one would reject rows with the other.
/// It checks only a single label, for a `theory` that has no hypotheses yet.
pub fn check_letter_case(
    theory: &Theory,
    options: &DatasetOptions,
    samples: &[Sample],
) -> Result<()> {
    if !theory.hypotheses().is_empty() || options.labels.len() != 1 {
        return Ok(());
    }
    let (mut distinct_labels, mut label_by_lowercase) =
        (foldhash::HashSet::default(), HashMap::new());
    for sample in samples {
        let Some(label) = sample
            .answer()
            .value()
            .and_then(|label| label.as_str())
            .filter(|&label| distinct_labels.insert(label))
        else {
            continue;
        };
        if let Some(other) = label_by_lowercase.insert(label.to_lowercase(), label) {
            let message = format!(
                "the labels {other:?} and {label:?} differ only by letter case; spell them alike, or give them names that differ more"
            );
            return Err(data_error(message)
                .with_context(&format!("line {}", sample.line().unwrap_or_default())));
        }
    }
    Ok(())
}
