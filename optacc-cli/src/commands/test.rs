//! `optacc test`

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use optacc_core::Theory;
use optacc_data::{CsvSource, JsonSource, RowReader, RowSource, RowSubject};
use optacc_report::upkeep::tests_to_json;
use optacc_upkeep::Tests;

use super::rows::{self, RowPipeline};
use crate::arguments::TestArguments;
use crate::input;
use crate::output::print_warning;

pub fn run(arguments: &TestArguments, out: &mut dyn Write) -> Result<()> {
    let theory = input::load_theory(&arguments.common)?;
    if arguments.rows.is_empty() {
        input::print_theory_warnings(&theory);
    }
    let mut tests = Tests::in_comments(&theory)?;
    for path in &arguments.rows {
        let previous_count = count_tests(&tests);
        run_file(&theory, path, arguments, &mut tests)?;
        if count_tests(&tests) == previous_count {
            bail!(
                "no row of {} has a value to test; give each case the answers that it should get, named as the decisions are",
                path.display()
            );
        }
    }

    if arguments.common.json {
        writeln!(out, "{}", tests_to_json(&tests))?;
    } else {
        write!(out, "{tests}")?;
        if count_tests(&tests) == 0 {
            writeln!(
                out,
                "There are no tests. Add comments such as `//? Flies(Tweety) ==> Yes[]`, or give cases with --rows."
            )?;
        }
    }
    if !tests.failures().is_empty() {
        bail!("{} of {} tests failed", tests.failures().len(), count_tests(&tests));
    }
    Ok(())
}

fn count_tests(tests: &Tests) -> u64 {
    tests.passed() + tests.failures().len() as u64
}

fn run_file(
    theory: &Theory,
    path: &Path,
    arguments: &TestArguments,
    tests: &mut Tests,
) -> Result<()> {
    let fields = rows::resolve_fields(&arguments.label, &[theory])?;
    let tests_inner_decisions = arguments.label.is_empty();
    match input::open_rows(path, &arguments.common, theory, &fields)? {
        RowReader::Csv(mut reader) => run_rows(
            &CsvSource::new(&reader, theory, &fields, true, &[], &mut print_warning)?,
            &mut reader,
            &fields,
            tests_inner_decisions,
            tests,
        ),
        RowReader::JsonLines(mut reader) => run_rows(
            &JsonSource::new(&reader, theory, &fields, true, &[], &mut print_warning)?,
            &mut reader,
            &fields,
            tests_inner_decisions,
            tests,
        ),
    }
}

fn run_rows<S: RowSource>(
    source: &S,
    reader: &mut S::Reader,
    fields: &[&str],
    tests_inner_decisions: bool,
    tests: &mut Tests,
) -> Result<()> {
    let mut run_row = |batch: &S::Batch, index| {
        source.with_row(batch, index, |row| {
            for (index, field) in fields.iter().enumerate() {
                if let Some(label) = row.subject.get_label(fields, index) {
                    tests.run_case(
                        &(row.format_location)(),
                        field,
                        row.subject.make_query(fields, index),
                        Some(label),
                    );
                }
            }
            match (row.subject, row.json_text) {
                (RowSubject::Object(input), Some(json_text)) if tests_inner_decisions => {
                    tests.run_inner_labels(&(row.format_location)(), input, json_text)
                }
                _ => Ok(()),
            }
        })
    };
    RowPipeline::sequential().run(
        &[source],
        reader,
        |_, _, indices| indices,
        |batch, indices| {
            Ok(indices
                .filter(|&index| !source.is_skipped(batch, index))
                .try_for_each(|index| run_row(batch, index))?)
        },
    )?;
    Ok(())
}
