//! `optacc eval`

use std::io::Write;

use anyhow::{Context, Result};
use optacc_learn::Learner;
use optacc_report::json::evaluation_to_json;
use optacc_report::{Report, format_evaluation};

use crate::arguments::{EvalArguments, resolve_thread_count};
use crate::destination::Destination;
use crate::input;
use crate::output::print_warning;
use crate::report::{ReportOutputs, list_inputs};

pub fn run(
    EvalArguments { common, data, reports }: &EvalArguments,
    out: &mut dyn Write,
) -> Result<()> {
    let outputs =
        ReportOutputs::new(reports, &mut Vec::from_iter(input::iter_input_paths(common, data)))?;
    let out = &mut Destination::select_summary_writer(outputs.destinations(), out);
    let theory = input::load_theory(common)?;
    let options = data.make_dataset_options(common);
    let sample_reader = input::open_samples(data.path()?, &theory, &options, &Default::default())?;
    let learner = Learner::new(&theory)
        .holdout(0.0)
        .utility(sample_reader.build_utility(&mut print_warning)?)
        .threads(resolve_thread_count(data.threads));
    let (estimate, classes) = if outputs.are_requested() {
        let review =
            sample_reader.stream_samples(&Default::default(), &mut print_warning, |samples| {
                learner.review(&Vec::from_iter(samples))
            })?;
        let scores = (review.estimate, review.class_metrics.clone());
        let inputs = list_inputs("eval", common, data, None);
        outputs.write_report(Report::from_review(&theory, review, &options).with_inputs(inputs))?;
        scores
    } else {
        sample_reader
            .stream_samples(&Default::default(), &mut print_warning, |samples| {
                learner.evaluate_by_class(samples)
            })?
            .context("every weight is 0; give at least one row a positive weight")?
    };
    if common.json {
        writeln!(out, "{}", evaluation_to_json(&estimate, classes.as_ref()))?;
    } else {
        write!(out, "{}", format_evaluation(&estimate, classes.as_ref(), &options))?;
    }
    data.check_limits(estimate.limited)
}
