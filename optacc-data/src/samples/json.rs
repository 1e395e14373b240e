//! The samples of one object of JSON Lines.

use super::labels::make_sample;
use optacc_core::Result;
use optacc_learn::Sample;

use super::DatasetOptions;
use crate::JsonRow;

/// Adds a sample for each label of `options` that `row` has.
pub fn read_json_samples(
    row: &JsonRow,
    line: u64,
    options: &DatasetOptions,
    samples: &mut Vec<Sample>,
) -> Result<()> {
    let (input, weight) =
        (&row.input, options.weight_column.as_ref().map_or(Ok(1.0), |key| row.parse_float(key))?);
    for (field, label) in
        options.labels.iter().filter_map(|field| Some((field, input.label(field)?)))
    {
        samples.push(make_sample(input.query(field), label).weighted(weight).at_line(line));
    }
    Sample::group(samples);
    Ok(())
}
