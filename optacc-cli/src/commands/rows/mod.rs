//! Batch processing of a file of rows. One batch is read while the previous one is processed.

pub mod answer;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use optacc_core::Theory;
use optacc_core::view::TheoryView;
use optacc_data::RowSource;
use optacc_learn::parallel;

use crate::arguments::resolve_thread_count;
use crate::output::{print_message, print_warning};
use crate::pipe::{PipeWriter, UnreadRowsError};

/// The number of rows in one job.
const JOB_SIZE: usize = 64;

/// Returns the requested `labels`, or else every field that all the `theories` decide.
/// Fails if there is none, unless inner records have decisions.
pub fn resolve_fields<'a>(labels: &'a [String], theories: &[&'a Theory]) -> Result<Vec<&'a str>> {
    let decided = theories
        .iter()
        .filter(|_| labels.is_empty())
        .map(|theory| theory.decided_fields())
        .collect::<optacc_core::Result<Vec<_>>>()?;
    let mut fields = Vec::from_iter(labels.iter().map(String::as_str));
    for (theory_index, theory_fields) in decided.iter().enumerate() {
        for &field in theory_fields {
            if !decided.iter().all(|other_fields| other_fields.contains(&field)) {
                print_message(format_args!(
                    "note: only one version decides `{field}`, so it is not compared"
                ));
            } else if theory_index == 0 {
                fields.push(field);
            }
        }
    }
    if fields.is_empty() && !theories.iter().any(|theory| TheoryView(theory).has_inner_decisions())
    {
        bail!("the theory has no `decide`; add one, or name the predicate to ask for with --label");
    }
    Ok(fields)
}

/// Rejects a column of `--keep` whose name the output already uses.
pub fn check_copied_names(
    copied_names: &[String],
    is_reserved: &dyn Fn(&str) -> bool,
) -> Result<()> {
    if let Some(name) = copied_names.iter().find(|name| is_reserved(name)) {
        bail!("the output already has a column `{name}`, so that column cannot be kept; rename it");
    }
    Ok(())
}

/// Processes the rows of one file on several threads.
pub struct RowPipeline {
    thread_count: usize,
    /// Reading ends once this is set.
    is_stopped: Arc<AtomicBool>,
}

impl RowPipeline {
    /// A regular file at `path` is read to its end even if `out` is closed, so that every failure is reported.
    /// A stream is not, since it may be endless.
    pub fn new(path: &Path, thread_count: Option<NonZeroUsize>, out: &PipeWriter) -> Self {
        let is_stream = path == "-" || !path.is_file();
        Self {
            thread_count: resolve_thread_count(thread_count),
            is_stopped: if is_stream { out.closed_flag() } else { Arc::default() },
        }
    }

    /// One thread, which reads the whole file.
    pub fn sequential() -> Self {
        Self { thread_count: 1, is_stopped: Arc::default() }
    }

    /// `run_job` is given a batch, the number of that batch's first row in the file, and the indices of its own rows.
    /// `consume` gets each result in the order of the file. Returns the number of rows.
    pub fn run<S: RowSource, R: Send>(
        &self,
        sources: &[&S],
        reader: &mut S::Reader,
        run_job: impl Fn(&S::Batch, usize, Range<usize>) -> R + Sync,
        mut consume: impl FnMut(&S::Batch, R) -> Result<()>,
    ) -> Result<usize> {
        let (mut row_count, mut read_result, mut has_unread_rows) = (0, Ok(()), false);
        let read_batch = |reusable_batch: Option<(usize, S::Batch)>| {
            (read_result.is_ok() && !has_unread_rows).then_some(())?;
            let batch;
            (batch, read_result) = S::read_batch(reader, reusable_batch.map(|(_, batch)| batch));
            let (first_number, batch_size) = (row_count + 1, S::count_rows(&batch));
            row_count += batch_size;
            has_unread_rows = batch_size > 0 && self.is_stopped.load(Ordering::Relaxed);
            (batch_size > 0 && !has_unread_rows)
                .then(|| ((first_number, batch), batch_size.div_ceil(JOB_SIZE)))
        };
        let run_numbered_job = |(first_number, batch): &(usize, S::Batch), job_index: usize| {
            run_job(
                batch,
                *first_number,
                job_index * JOB_SIZE..S::count_rows(batch).min((job_index + 1) * JOB_SIZE),
            )
        };
        parallel::run_pipeline(
            self.thread_count,
            read_batch,
            run_numbered_job,
            |(_, batch), results| results.into_iter().try_for_each(|result| consume(batch, result)),
        )?;
        read_result?;
        if has_unread_rows {
            bail!(UnreadRowsError);
        }
        for source in sources {
            source.finish(reader)?.into_iter().for_each(print_warning);
        }
        Ok(row_count)
    }
}
