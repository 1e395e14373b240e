//! `optacc diff`

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use optacc_core::Theory;
use optacc_data::{CsvSource, InputRow, JsonSource, JsonWriter, RowReader, RowSource, RowSubject};
use optacc_report::upkeep::{
    CHANGE_COLUMNS, change_to_csv_record, change_to_json, changes_to_json, difference_to_json,
    make_change_header,
};
use optacc_upkeep::{Change, Changes, Difference, Example};

use super::rows::{self, RowPipeline};
use crate::arguments::DiffArguments;
use crate::input;
use crate::output::{print_message, print_warning};
use crate::pipe::PipeWriter;

pub fn run(arguments: &DiffArguments, out: &mut PipeWriter) -> Result<()> {
    let DiffArguments { common, label, .. } = arguments;
    let load = |files: &[_], version: &str| {
        input::load_theory_files(common.files.iter().chain(files), common)
            .with_context(|| format!("the {version} version"))
    };
    let (old, new) = (load(&arguments.old, "old")?, load(&arguments.new, "new")?);
    let labels = Vec::from_iter(label.iter().map(String::as_str));
    let compare_all_inputs = |seeds: &[Example]| Difference::from_seeds(&old, &new, &labels, seeds);
    let is_equivalent = match &arguments.rows {
        Some(path) => {
            let RowSummary { counts, json_rows, seeds } =
                compare_rows([&old, &new], path, arguments, out)?;
            let difference = compare_all_inputs(&seeds)?;
            if common.json {
                writeln!(out, "{}", changes_to_json(&counts, &json_rows, &difference))?;
            } else {
                out.flush()?;
                print_message(format!("{counts}\nOn every input:\n{difference}").trim_end());
            }
            counts.changed == 0 && difference.is_equivalent()
        }
        None => {
            input::print_theory_warnings(&new);
            let difference = compare_all_inputs(&[])?;
            if common.json {
                writeln!(out, "{}", difference_to_json(&difference))?
            } else {
                write!(out, "{difference}")?
            }
            difference.is_equivalent()
        }
    };
    ensure!(!arguments.exit_code || is_equivalent, "the two versions are not proved equivalent");
    Ok(())
}

/// The first rows are seeds of the search on every input, and so are the first that change, up to this many of each.
const MAX_SEEDS: usize = 100;

#[derive(Default)]
struct RowSummary {
    counts: Changes,
    json_rows: Vec<JsonWriter>,
    seeds: Vec<Example>,
}

fn compare_rows(
    theories: [&Theory; 2],
    path: &Path,
    arguments: &DiffArguments,
    out: &mut PipeWriter,
) -> Result<RowSummary> {
    rows::check_copied_names(&arguments.keep, &|name| CHANGE_COLUMNS.contains(&name))?;
    let fields = rows::resolve_fields(&arguments.label, &theories)?;
    let comparer = RowComparer {
        theories,
        fields: &fields,
        arguments,
        pipeline: RowPipeline::new(path, arguments.threads, out),
    };
    // Only the new version reads the correct answers, which may have values that the old one lacks.
    let versions = [(theories[0], false), (theories[1], true)];
    match input::open_rows(path, &arguments.common, theories[1], &fields)? {
        RowReader::Csv(mut reader) => {
            let [old, new] = versions.map(|(theory, reads_labels)| {
                CsvSource::new(
                    &reader,
                    theory,
                    &fields,
                    reads_labels,
                    &arguments.keep,
                    &mut print_warning,
                )
            });
            let (old, new) = (old.context("the old version")?, new.context("the new version")?);
            let copied_names = new.list_copied_headers(&reader);
            comparer.write_comparison([&old, &new], &mut reader, &copied_names, out)
        }
        RowReader::JsonLines(mut reader) => {
            let [old, new] = versions.map(|(theory, reads_labels)| {
                JsonSource::new(
                    &reader,
                    theory,
                    &fields,
                    reads_labels,
                    &arguments.keep,
                    &mut print_warning,
                )
            });
            let (old, new) = (old.context("the old version")?, new.context("the new version")?);
            comparer.write_comparison([&old, &new], &mut reader, &arguments.keep, out)
        }
    }
}

struct RowComparer<'a> {
    theories: [&'a Theory; 2],
    fields: &'a [&'a str],
    arguments: &'a DiffArguments,
    pipeline: RowPipeline,
}

/// The number of a row, its copied cells if it has changes, those changes, and the row itself if it may be a seed.
type RowComparison = (usize, Vec<String>, Vec<Change>, Option<Example>);

impl RowComparer<'_> {
    fn write_comparison<S: RowSource>(
        &self,
        [old, new]: [&S; 2],
        reader: &mut S::Reader,
        copied_names: &[String],
        out: &mut dyn Write,
    ) -> Result<RowSummary> {
        let run_job = |batch: &S::Batch,
                       first_number: usize,
                       indices: Range<usize>|
         -> optacc_core::Result<Vec<RowComparison>> {
            let mut changed_count = 0;
            let compare_row = |index| {
                // An error of the new version already has the row's location, so it is passed through as a value.
                let changes = old.with_row(batch, index, |old| {
                    Ok(new.with_row(batch, index, |new| self.find_changes([old, new])))
                })??;
                let copied_cells = if changes.is_empty() {
                    Vec::new()
                } else {
                    new.read_copied_cells(batch, index).into_iter().map(String::from).collect()
                };
                let is_seed = first_number + index <= MAX_SEEDS
                    || !changes.is_empty() && changed_count < MAX_SEEDS;
                changed_count += usize::from(!changes.is_empty());
                let seed = if is_seed {
                    new.with_row(batch, index, |row| Ok(self.make_seed(row)))?
                } else {
                    None
                };
                Ok((first_number + index, copied_cells, changes, seed))
            };
            indices
                .filter(|&index| !old.is_skipped(batch, index) && !new.is_skipped(batch, index))
                .map(compare_row)
                .collect()
        };

        let mut summary = RowSummary::default();
        let RowSummary { counts, json_rows, seeds } = &mut summary;
        let as_json = self.arguments.common.json;
        let mut csv = csv::Writer::from_writer(&mut *out);
        if !as_json {
            csv.write_record(make_change_header(copied_names))?;
        }
        self.pipeline.run(&[old, new], reader, run_job, |_, comparisons| {
            for (row, cells, changes, seed) in comparisons? {
                seeds.extend(seed.filter(|_| seeds.len() < 2 * MAX_SEEDS));
                counts.add_case(&changes);
                for change in &changes {
                    if as_json {
                        json_rows.push(change_to_json(
                            row,
                            copied_names.iter().zip(&cells),
                            change,
                        ));
                    } else {
                        csv.write_record(change_to_csv_record(row, &cells, change))?;
                    }
                }
            }
            Ok(())
        })?;
        csv.flush()?;
        Ok(summary)
    }

    fn make_seed(&self, row: &InputRow) -> Option<Example> {
        match row.json_text {
            Some(json_text) => Example::from_json(json_text).ok(),
            None => Example::from_row(&row.subject.make_query(self.fields, 0)),
        }
    }

    fn find_changes(&self, rows: [&InputRow; 2]) -> optacc_core::Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (index, field) in self.fields.iter().enumerate() {
            let queries = [0, 1].map(|side| {
                (self.theories[side], rows[side].subject.make_query(self.fields, index))
            });
            changes.extend(Change::of(
                field,
                queries,
                rows[1].subject.get_label(self.fields, index),
            )?);
        }
        // A CSV row cannot hold an inner record.
        if self.arguments.label.is_empty()
            && let [RowSubject::Object(old), RowSubject::Object(new)] = rows.map(|row| row.subject)
        {
            let [old_theory, new_theory] = self.theories;
            changes.extend(Change::list_inner_changes([(old_theory, old), (new_theory, new)])?);
        }
        Ok(changes)
    }
}
