//! `optacc learn`

use std::io::Write;

use anyhow::Result;
use optacc_data::{InferredKinds, profile_columns};
use optacc_learn::{Carried, revise};

use super::learning::LearningRun;
use crate::arguments::LearnArguments;
use crate::input;
use crate::output::print_warning;

pub fn run(arguments: &LearnArguments, out: &mut dyn Write) -> Result<()> {
    let LearnArguments { common, data, learning, .. } = arguments;
    let options = learning.make_dataset_options(common, data);
    let mut run = LearningRun::new(
        if arguments.revise { "learn --revise" } else { "learn" },
        common,
        data,
        learning,
        &options,
    )?;
    let theory = run.load_initial_theory(input::load_theory(common)?, Carried::new)?;
    let mut reader = options.open_rows(data.path()?, &theory, &mut print_warning)?;
    let profile =
        if arguments.revise { profile_columns(&mut reader, &options)? } else { Default::default() };
    let kinds = InferredKinds { profile, declares_record: false };
    let sample_reader = input::make_sample_reader(reader, &theory, &options, &kinds)?;
    let mut learner = run.build_learner(&theory, &sample_reader)?;
    let transformations =
        revise::standard(&Vec::from_iter(arguments.candidate.iter().map(String::as_str)))?;
    let learned =
        run.run_learner(&theory, (sample_reader, &kinds), &mut learner, |learner, samples| {
            if arguments.revise {
                learner.revise(&Vec::from_iter(samples), &transformations)
            } else {
                learner.learn(samples)
            }
        })?;

    let build_learned_theory = || {
        let mut learned_theory = theory.clone();
        learned.apply(&mut learned_theory).map(|()| learned_theory)
    };
    run.write_results(
        (&learned.to_string(), "; load it after the theory."),
        &learned,
        &build_learned_theory,
        out,
    )
}
