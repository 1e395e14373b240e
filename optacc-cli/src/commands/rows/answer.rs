//! `optacc ask --rows`

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail};
use optacc_core::Theory;

use optacc_data::{CsvSource, JsonSource, RowReader, RowSource};
use optacc_report::{AnswerFormatter, AnswerOptions};

use super::{RowPipeline, check_copied_names, resolve_fields};
use crate::arguments::AskArguments;
use crate::input;
use crate::output::{print_error, print_message, print_warning};
use crate::pipe::PipeWriter;

/// Counts of the rows that need a note or a warning.
#[derive(Default)]
struct RowCounts {
    blank_count: usize,
    skipped_count: usize,
    failure_count: usize,
    first_failure: Option<optacc_core::Error>,
    unseen_count: usize,
    /// The first value that the theory was not learned from, with its field and location.
    first_unseen: Option<String>,
}

impl RowCounts {
    fn merge_counts(&mut self, other: Self) {
        self.blank_count += other.blank_count;
        self.skipped_count += other.skipped_count;
        self.failure_count += other.failure_count;
        self.unseen_count += other.unseen_count;
        self.first_failure = self.first_failure.take().or(other.first_failure);
        self.first_unseen = self.first_unseen.take().or(other.first_unseen);
    }

    fn print_summary(self, row_count: usize) -> Result<()> {
        let Self { blank_count, skipped_count, failure_count, unseen_count, .. } = self;
        if blank_count > 0 {
            print_message(format_args!(
                "note: {blank_count} of {row_count} rows have only empty cells, and were answered like the rest"
            ));
        }
        if skipped_count > 0 {
            print_message(format_args!(
                "note: {skipped_count} of {row_count} rows have only empty cells, and were left out"
            ));
        }
        if let Some(first) = self.first_unseen {
            print_message(format_args!(
                "warning: {unseen_count} of {row_count} rows have a value that was not seen in learning, so their answers have no confidence; the first is {first}"
            ));
        }
        let Some(first) = self.first_failure else { return Ok(()) };
        print_error(&first.into());
        bail!(
            "{failure_count} of {row_count} rows failed, and have no answers; the column `error` gives each cause"
        )
    }
}

pub fn run(
    theory: &Theory,
    path: &Path,
    arguments: &AskArguments,
    out: &mut PipeWriter,
) -> Result<()> {
    let fields = resolve_fields(arguments.label.as_slice(), &[theory])?;
    let pipeline = RowPipeline::new(path, arguments.threads, out);
    let options = AnswerOptions {
        as_json: arguments.common.json,
        has_label: arguments.label.is_some(),
        has_confidence: arguments.confidence,
        has_accounts: arguments.why,
        has_proofs: arguments.proof,
        has_errors: arguments.keep_going,
    };
    let is_output_closed = out.closed_flag();
    let make_formatter = |copied_names: Vec<String>| {
        check_copied_names(&copied_names, &|name| options.is_reserved(name, &fields))?;
        if let Some(field) = options.find_conflicting_field(&fields) {
            bail!(
                "the output already has a column `{field}`; rename that decision, or ask for it with --label"
            );
        }
        let confidence_filter = arguments.make_confidence_filter(theory)?;
        Ok(AnswerFormatter::new(
            theory,
            &fields,
            copied_names,
            confidence_filter,
            options,
            is_output_closed,
        ))
    };
    let AskArguments { common, keep, keep_going, .. } = arguments;
    let required_names = Vec::from_iter(keep.iter().map(String::as_str));
    match input::open_rows(path, common, theory, &required_names)? {
        RowReader::Csv(_) if fields.is_empty() => bail!(
            "the theory decides only about inner records, which CSV cannot hold; give the rows as JSON Lines"
        ),
        RowReader::Csv(mut reader) => {
            let source = CsvSource::new(&reader, theory, &fields, false, keep, &mut print_warning)?;
            let formatter = make_formatter(source.list_copied_headers(&reader))?;
            answer_rows(&pipeline, &source, &mut reader, &formatter, *keep_going, out)
        }
        RowReader::JsonLines(mut reader) => {
            let source =
                JsonSource::new(&reader, theory, &fields, false, keep, &mut print_warning)?;
            let formatter = make_formatter(keep.clone())?.with_inner_columns()?;
            answer_rows(&pipeline, &source, &mut reader, &formatter, *keep_going, out)
        }
    }
}

fn answer_rows<S: RowSource>(
    pipeline: &RowPipeline,
    source: &S,
    reader: &mut S::Reader,
    formatter: &AnswerFormatter,
    keep_going: bool,
    out: &mut dyn Write,
) -> Result<()> {
    out.write_all(&formatter.format_header())?;
    // Without `--keep-going`, a job returns its output up to its first error.
    let run_job = |batch: &S::Batch, first_number: usize, mut indices: Range<usize>| {
        let (mut writer, mut counts) = (formatter.make_writer(), RowCounts::default());
        let result = indices.try_for_each(|index| {
            if source.is_skipped(batch, index) {
                counts.skipped_count += 1;
                return Ok(());
            }
            let result = source.with_row(batch, index, |row| {
                writer.write_row(first_number + index, row)?;
                counts.blank_count += usize::from(row.is_blank);
                if let Some((field, value)) = row.unseen_value {
                    counts.unseen_count += 1;
                    counts.first_unseen.get_or_insert_with(|| {
                        format!(
                            "{:?} for `{field}`, at {}",
                            value.as_str().unwrap_or_default(),
                            (row.format_location)()
                        )
                    });
                }
                Ok(())
            });
            match result {
                Err(error) if keep_going => {
                    writer.write_failure(
                        first_number + index,
                        &source.read_copied_cells(batch, index),
                        &error,
                    );
                    counts.failure_count += 1;
                    counts.first_failure.get_or_insert(error);
                    Ok(())
                }
                result => result,
            }
        });
        (writer.finish(), counts, result)
    };
    let mut counts = RowCounts::default();
    let row_count = pipeline.run(&[source], reader, run_job, |_, (text, job_counts, result)| {
        out.write_all(&text)?;
        counts.merge_counts(job_counts);
        Ok(result?)
    })?;
    counts.print_summary(row_count)
}
