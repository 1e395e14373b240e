//! Reading the files that the options name: theories, tables and labelled data.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use optacc_core::{Limits, Loader, Theory};
use optacc_data::{
    DatasetOptions, InferredKinds, RowReader, SampleReader, list_theory_warnings, load_table,
    read_text,
};
use optacc_grammar::syntax::StatementKind;
use optacc_grammar::{Sources, SyntaxTree};
use optacc_learn::Sample;

use crate::arguments::{CommonOptions, DataOptions};
use crate::output::print_warning;

/// Opens a file of rows for `theory`. Its header should have the columns that the rules read, and the `required_names`.
pub fn open_rows(
    path: &Path,
    common: &CommonOptions,
    theory: &Theory,
    required_names: &[&str],
) -> Result<RowReader> {
    let options = common.make_row_options();
    Ok(RowReader::open_for_theory(path, &options, theory, required_names, &mut print_warning)?)
}

/// As [`SampleReader::new`], but an error that is caused by the arguments names them.
pub fn make_sample_reader<'a>(
    rows: RowReader,
    theory: &'a Theory,
    options: &'a DatasetOptions,
    kinds: &InferredKinds,
) -> Result<SampleReader<'a>> {
    match &rows {
        RowReader::JsonLines(reader) if options.labels.is_empty() => {
            bail!("{} is JSON Lines; give it with --rows and --label", reader.name())
        }
        RowReader::Csv(reader) if let Some(label) = reader.find_repeated_name(&options.labels) => {
            bail!("--label {label} is given twice; remove one")
        }
        _ => Ok(SampleReader::new(rows, theory, options, kinds, &mut print_warning)?),
    }
}

/// Opens the labelled data at `path`.
pub fn open_samples<'a>(
    path: &Path,
    theory: &'a Theory,
    options: &'a DatasetOptions,
    kinds: &InferredKinds,
) -> Result<SampleReader<'a>> {
    make_sample_reader(options.open_rows(path, theory, &mut print_warning)?, theory, options, kinds)
}

/// Reads the samples of `--test`, if it was given, and marks each as held out.
pub fn read_test_samples(
    path: Option<&Path>,
    theory: &Theory,
    options: &DatasetOptions,
    kinds: &InferredKinds,
) -> Result<Vec<Sample>> {
    let Some(path) = path else { return Ok(Vec::new()) };
    let samples =
        open_samples(path, theory, options, kinds)?.collect_samples(&mut print_warning)?;
    Ok(samples.into_iter().map(Sample::held_out).collect())
}

/// Loads the theory. The caller must call [`print_theory_warnings`], unless a reader of rows reports them.
pub fn load_theory(common: &CommonOptions) -> Result<Theory> {
    load_theory_files(&common.files, common)
}

/// As [`load_theory`], but from `files` instead of `common.files`.
pub fn load_theory_files<'a>(
    files: impl IntoIterator<Item = &'a PathBuf>,
    common: &CommonOptions,
) -> Result<Theory> {
    let sources = files.into_iter().map(|path| Ok((path.display().to_string(), read_text(path)?)));
    load_sources(&sources.collect::<Result<Vec<_>>>()?, common)
}

/// The theory at `path` without its `order`, which may be out of date. `Carried` restores what is still valid.
pub fn load_earlier_theory(path: &Path, common: &CommonOptions) -> Result<Theory> {
    let name = path.display().to_string();
    let mut sources = Sources::from_text(&name, &read_text(path)?);
    for statement in SyntaxTree::parse(&sources).statements {
        if matches!(statement.kind, StatementKind::Order(_)) {
            sources.erase(statement.span);
        }
    }
    load_sources(&[(name, sources.iter().map(|source| source.text()).collect())], common)
}

/// The theory of the `sources`, each a name and a text, with the tables of `common`.
fn load_sources(sources: &[(String, String)], common: &CommonOptions) -> Result<Theory> {
    let defaults = Limits::default();
    let mut loader = Loader::new().limits(Limits {
        steps: common.max_steps.unwrap_or(defaults.steps),
        memory: common
            .max_memory
            .map_or(defaults.memory, |mebibytes| mebibytes.saturating_mul(1 << 20)),
        timeout: common.timeout,
    });
    for (name, text) in sources {
        loader = loader.source(name, text);
    }
    let mut loading = loader.compile()?;
    for (predicate, path) in &common.tables {
        let warnings;
        (loading, warnings) = load_table(loading, predicate, path, &common.make_table_options())?;
        warnings.into_iter().for_each(print_warning);
    }
    Ok(loading.finish()?)
}

pub fn print_theory_warnings(theory: &Theory) {
    list_theory_warnings(theory, &[]).into_iter().for_each(print_warning);
}

/// Every file that [`load_theory`] reads.
pub fn iter_theory_paths(common: &CommonOptions) -> impl Iterator<Item = &PathBuf> {
    common.files.iter().chain(common.tables.iter().map(|(_, path)| path))
}

/// Every file that a command with labelled data reads.
pub fn iter_input_paths<'a>(
    common: &'a CommonOptions,
    data: &'a DataOptions,
) -> impl Iterator<Item = &'a PathBuf> {
    iter_theory_paths(common)
        .chain([&data.samples, &data.rows, &data.costs, &data.broader].into_iter().flatten())
}
