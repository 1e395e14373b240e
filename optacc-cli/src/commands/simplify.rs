//! `optacc simplify`

use std::io::Write;

use anyhow::Result;
use optacc_learn::Learner;
use optacc_learn::approximation::{Goal, Simplifier};
use optacc_report::json::simplification_to_json;
use optacc_report::{format_class_metrics, format_front};

use crate::arguments::{SimplifyArguments, resolve_thread_count};
use crate::destination::Destination;
use crate::input;
use crate::output::{print_message, print_warning};

pub fn run(arguments: &SimplifyArguments, out: &mut dyn Write) -> Result<()> {
    let SimplifyArguments { common, data, output, .. } = arguments;
    let mut used_paths =
        Vec::from_iter(input::iter_input_paths(common, data).chain(&arguments.test));
    let destination = Destination::reserve_path(output, &mut used_paths)?;
    let plot = arguments
        .plot
        .as_ref()
        .map(|path| Destination::reserve_path(path, &mut used_paths))
        .transpose()?;
    let out = &mut Destination::select_summary_writer(plot.iter().chain([&destination]), out);
    let goal = arguments
        .max_error
        .map_or_else(|| Goal::MaxCost(arguments.max_cost.unwrap_or_default()), Goal::MaxError);

    let theory = input::load_theory(common)?;
    let options = data.make_dataset_options(common);
    let sample_reader = input::open_samples(data.path()?, &theory, &options, &Default::default())?;
    let utility = sample_reader.build_utility(&mut print_warning)?;
    let simplifier = Simplifier::new(&theory)
        .utility(utility.clone())
        .holdout(arguments.holdout)
        .threads(resolve_thread_count(data.threads));
    let mut samples = sample_reader.collect_samples(&mut print_warning)?;
    let log_size = samples.len();
    samples.extend(input::read_test_samples(
        arguments.test.as_deref(),
        &theory,
        &options,
        &Default::default(),
    )?);
    let outcome = simplifier.simplify(&samples, goal)?;
    let chosen = &outcome.chosen;
    let make_learner = |theory| {
        Learner::new(theory).utility(utility.clone()).threads(resolve_thread_count(data.threads))
    };
    let limited_count =
        make_learner(&theory).evaluate(&samples)?.map_or(0, |estimate| estimate.limited);
    // The limits are checked before any output is written, so that a failed run leaves no file.
    data.check_limits(limited_count)?;
    let simplified = chosen.theory.load(&theory)?;
    let classes = make_learner(&simplified)
        .evaluate_by_class(&samples[..log_size])?
        .and_then(|(_, classes)| classes);
    destination.write(&format!(
        "// Written by `optacc simplify`, version {}.\n{}",
        env!("CARGO_PKG_VERSION"),
        chosen.theory
    ))?;
    plot.map_or(Ok(()), |plot| {
        plot.write(&outcome.to_svg(
            "Simpler theories",
            "proof steps for each query",
            if utility.has_costs() { "mean cost" } else { "1 - score" },
        ))
    })?;

    if !outcome.is_met {
        print_message("warning: no theory was found within that threshold, so this is the nearest");
    }
    if common.json {
        return Ok(writeln!(out, "{}", simplification_to_json(&outcome, classes.as_ref()))?);
    }
    write!(out, "{}", format_front(&outcome))?;
    if chosen.held_out_error.is_none() {
        writeln!(
            out,
            "\nThese errors are for the data that was searched on. To measure on other data too, give --holdout or --test."
        )?;
    }
    if let Some(classes) = &classes {
        writeln!(out, "\nFor the chosen theory, on all of {}:", data.path()?.display())?;
        write!(out, "{}", format_class_metrics(classes, &options))?;
    }
    let (retained_count, shortened_count) =
        (chosen.theory.order.len(), chosen.theory.shortened.len());
    writeln!(
        out,
        "Wrote {}, with {retained_count} of the {} hypotheses, {shortened_count} of them with a condition dropped.",
        output.display(),
        theory.order().len()
    )?;
    Ok(())
}
