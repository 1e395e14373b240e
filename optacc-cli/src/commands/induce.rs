//! `optacc induce`

use std::io::Write;

use anyhow::{Result, bail};
use optacc_data::{InferredKinds, check_letter_case, declare_columns, profile_columns};
use optacc_learn::Carried;
use optacc_learn::revise::needs_record;

use super::learning::LearningRun;
use crate::arguments::InduceArguments;
use crate::input;
use crate::output::print_warning;

pub fn run(
    InduceArguments { common, data, learning }: &InduceArguments,
    out: &mut dyn Write,
) -> Result<()> {
    if data.rows.is_none() {
        bail!("new rules are induced from the columns of a table; give it with --rows and --label");
    }
    let options = learning.make_dataset_options(common, data);
    let mut run = LearningRun::new("induce", common, data, learning, &options)?;
    // If no theory file is given, the earlier result is the theory to extend.
    let theory = match learning.from.as_ref().filter(|_| common.files.is_empty()) {
        Some(path) => input::load_earlier_theory(path, common)?,
        None => input::load_theory(common)?,
    };
    let mut reader = options.open_rows(data.path()?, &theory, &mut print_warning)?;
    let profile = profile_columns(&mut reader, &options)?;
    let theory = declare_columns(theory, &reader, &profile, &options)?;
    let theory = run.load_initial_theory(theory, Carried::from_theory)?;
    let kinds = InferredKinds { profile, declares_record: needs_record(&theory) };
    let sample_reader = input::make_sample_reader(reader, &theory, &options, &kinds)?;
    let mut learner = run.build_learner(&theory, &sample_reader)?;
    let induced =
        run.run_learner(&theory, (sample_reader, &kinds), &mut learner, |learner, samples| {
            let samples = Vec::from_iter(samples);
            check_letter_case(&theory, &options, &samples)?;
            learner.induce(&samples)
        })?;

    run.write_results(
        (&induced.to_string(), ", which is the whole theory."),
        &induced.learned,
        &|| Ok(induced.theory.clone()),
        out,
    )
}
