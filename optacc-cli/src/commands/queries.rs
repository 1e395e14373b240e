//! `optacc ask` for plain queries, which are answered on several threads and printed in order.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use optacc_core::Theory;
use optacc_learn::parallel;

use super::answer_output::{add_location, find_typo_warning, write_answer_with};
use crate::arguments::{AskArguments, resolve_thread_count};
use crate::output::print_message;

/// More queries than this are split into one job per thread, since the queries of a job share resolved stages.
/// Fewer are split into `JOBS_PER_THREAD` jobs per thread, to balance the load.
const SMALL_INPUT_LIMIT: usize = 1024;
const JOBS_PER_THREAD: usize = 8;
const MAX_JOB_SIZE: usize = 1 << 18;

/// Each query is paired with its line number, if it is from a `file`.
pub fn answer_in_parallel(
    theory: &Theory,
    queries: &[(&str, usize)],
    file: Option<&Path>,
    arguments: &AskArguments,
    out: &mut dyn Write,
) -> Result<()> {
    let thread_count = resolve_thread_count(arguments.threads).min(queries.len()).max(1);
    let jobs_per_batch = if queries.len() > SMALL_INPUT_LIMIT {
        thread_count
    } else {
        JOBS_PER_THREAD * thread_count
    };
    let jobs = Vec::from_iter(
        queries.chunks(queries.len().div_ceil(jobs_per_batch).clamp(1, MAX_JOB_SIZE)),
    );
    let mut batches = jobs.chunks(jobs_per_batch).map(|batch| (batch, batch.len()));

    // A job returns its output and its messages up to its first error.
    let run_job = |batch: &&[&[(&str, usize)]], job_index: usize| {
        let (mut text, mut messages) = (Vec::new(), Vec::new());
        let answers = theory.ask_each(batch[job_index].iter().map(|&(query, _)| query));
        let result =
            batch[job_index].iter().zip(answers).try_for_each(|(&(query, line), answer)| {
                messages.extend(find_typo_warning(theory, query));
                let write_output = || {
                    Ok(write_answer_with(
                        query,
                        &answer?,
                        arguments.common.json,
                        &mut text,
                        |message| messages.push(message),
                    )?)
                };
                add_location(write_output(), file, line)
            });
        (text, messages, result)
    };
    parallel::run_pipeline(
        thread_count,
        |_| batches.next(),
        run_job,
        |_, jobs| {
            jobs.into_iter().try_for_each(|(text, messages, result)| {
                messages.into_iter().for_each(print_message);
                out.write_all(&text)?;
                result
            })
        },
    )
}
