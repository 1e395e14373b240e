//! The code shared by `learn` and `induce`: configuring the learner, reading its samples, and writing its result.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use optacc_core::{Columns, Theory};
use optacc_data::{DatasetOptions, InferredKinds, SampleReader, read_text};
use optacc_learn::{Carried, Guarantee, Learned, Learner, Sample, Utility};
use optacc_report::{Report, Summary, count_limited, render_size_chart};

use crate::arguments::{CommonOptions, DataOptions, LearningOptions, resolve_thread_count};
use crate::destination::Destination;
use crate::output::{print_message, print_warning, set_progress, start_spinner};
use crate::report::{ReportOutputs, list_inputs};
use crate::{input, interrupt};

/// One run of either command.
pub struct LearningRun<'a> {
    /// The subcommand, as a learned file names it.
    name: &'static str,
    common: &'a CommonOptions,
    data: &'a DataOptions,
    learning: &'a LearningOptions,
    options: &'a DatasetOptions,
    output: Destination,
    reports: ReportOutputs,
    plot: Option<Destination>,
    progress_bar: ProgressBar,
    is_interrupted: Arc<AtomicBool>,
    carried: Option<Carried>,
    utility: Utility,
    /// Every sample, if there is to be a report.
    report_samples: Vec<Sample>,
}

impl<'a> LearningRun<'a> {
    /// Checks that every output is writable, before any work is done.
    pub fn new(
        name: &'static str,
        common: &'a CommonOptions,
        data: &'a DataOptions,
        learning: &'a LearningOptions,
        options: &'a DatasetOptions,
    ) -> Result<Self> {
        if learning.plot.is_some() && data.label.len() > 1 {
            bail!("--plot draws the rules of one label; give one --label, or leave out --plot");
        }
        let is_ignored = |column: &str| {
            learning
                .ignore
                .iter()
                .any(|ignored| Columns::predicate_for(ignored) == Columns::predicate_for(column))
        };
        if let Some(column) = learning.include.iter().find(|column| is_ignored(column)) {
            bail!("`{column}` is given to both --include and --ignore; remove one");
        }
        let mut used_paths =
            Vec::from_iter(input::iter_input_paths(common, data).chain(&learning.test));
        let output = Destination::reserve_path(&learning.output, &mut used_paths)?;
        used_paths.extend(&learning.from);
        Ok(Self {
            name,
            common,
            data,
            learning,
            options,
            output,
            reports: ReportOutputs::new(&learning.reports, &mut used_paths)?,
            plot: learning
                .plot
                .as_ref()
                .map(|path| Destination::reserve_path(path, &mut used_paths))
                .transpose()?,
            progress_bar: start_spinner("Reading"),
            is_interrupted: Arc::default(),
            carried: None,
            utility: Utility::default(),
            report_samples: Vec::new(),
        })
    }

    /// Returns the theory to start from. With `--from`, it has the order and the rules of the earlier result.
    pub fn load_initial_theory(
        &mut self,
        theory: Theory,
        carry: fn(&Theory, &str, &str) -> optacc_core::Result<Carried>,
    ) -> Result<Theory> {
        let Some(path) = &self.learning.from else { return Ok(theory) };
        let carried = carry(&theory, &path.display().to_string(), &read_text(path)?)?;
        for column in &self.learning.ignore {
            if let Some(rule) = carried.find_reader(column) {
                bail!(
                    "the rule `{rule}` in {} reads `{column}`, so --ignore cannot leave that column out; remove the rule, or learn without --from",
                    path.display()
                );
            }
        }
        Ok(self.carried.insert(carried).theory.clone())
    }

    /// The subcommand, with the options that name columns. Paths are left out, since they do not affect the result.
    fn format_command(&self) -> String {
        let (data, learning) = (self.data, self.learning);
        let options = [
            ("label", &data.label[..]),
            ("weight", data.weight.as_slice()),
            ("group", data.group.as_slice()),
            ("include", &learning.include),
        ];
        let arguments = options.into_iter().flat_map(|(option, columns)| {
            columns.iter().map(move |column| format!(" --{option} {column}"))
        });
        format!("optacc {}{}", self.name, String::from_iter(arguments))
    }

    /// Applies the settings that the learner and the review of its result must share.
    fn apply_shared_settings<'l>(&self, learner: Learner<'l>) -> Learner<'l> {
        let LearningOptions { seed, holdout, test, folds, .. } = self.learning;
        let holdout = if test.is_some() || folds.is_some() { 0.0 } else { *holdout };
        learner
            .seed(*seed)
            .holdout(holdout)
            .threads(resolve_thread_count(self.data.threads))
            .utility(self.utility.clone())
    }

    pub fn build_learner(
        &mut self,
        theory: &Theory,
        sample_reader: &SampleReader,
    ) -> Result<Learner<'static>> {
        let (learning, progress_bar) = (self.learning, self.progress_bar.clone());
        self.utility = sample_reader.build_utility(&mut print_warning)?;
        let mut learner = self
            .apply_shared_settings(
                self.carried.as_ref().map_or_else(|| Learner::new(theory), Learner::continuing),
            )
            .command(self.format_command())
            .method(learning.method.into())
            .epsilon(learning.epsilon)
            .delta(learning.delta)
            .on_progress(move |fraction| set_progress(&progress_bar, fraction))
            .stop_when(self.is_interrupted.clone());
        learner = sample_reader.select_columns()?.configure_learner(learner);
        learner = learning.seconds.into_iter().fold(learner, Learner::time_limit);
        learner = learning.folds.into_iter().fold(learner, Learner::folds);
        learner = learning.max_conditions.into_iter().fold(learner, Learner::max_conditions);
        Ok(if self.plot.is_some() { learner.compare_sizes() } else { learner })
    }

    /// Passes the training samples and then those of `--test` to `learn`. From here on, Ctrl-C stops the learner
    /// instead of the process.
    pub fn run_learner<R>(
        &mut self,
        theory: &Theory,
        (sample_reader, kinds): (SampleReader, &InferredKinds),
        learner: &mut Learner,
        learn: impl FnOnce(&mut Learner, &mut dyn Iterator<Item = Sample>) -> optacc_core::Result<R>,
    ) -> Result<R> {
        let test_samples =
            input::read_test_samples(self.learning.test.as_deref(), theory, self.options, kinds)?;
        self.progress_bar.set_message("Learning; Ctrl-C keeps the best so far");
        interrupt::install_handler(self.is_interrupted.clone());
        let record_sample = |sample: &Sample| {
            self.report_samples.extend(self.reports.are_requested().then(|| sample.clone()))
        };
        Ok(sample_reader.stream_samples(&self.is_interrupted, &mut print_warning, |samples| {
            learn(learner, &mut samples.chain(test_samples).inspect(record_sample))
        })?)
    }

    /// Writes the result's `text`, every other output, and the summary, which ends with `advice`. `build_theory`
    /// returns the learned theory.
    pub fn write_results(
        self,
        (text, advice): (&str, &str),
        learned: &Learned,
        build_theory: &dyn Fn() -> optacc_core::Result<Theory>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let Self { common, data, learning, options, .. } = self;
        self.output.write(text)?;
        if self.reports.are_requested() && learned.training.is_some() {
            self.progress_bar.set_message("Writing the report");
            let theory = build_theory()?;
            let reviewer = self.apply_shared_settings(Learner::new(&theory));
            let report =
                Report::from_learned(&theory, learned, reviewer, self.report_samples, options)?
                    .with_inputs(list_inputs(self.name, common, data, Some((learning, learned))))
                    .with_test_file(learning.test.is_some());
            self.reports.write_report(report)?;
        }
        self.plot
            .iter()
            .try_for_each(|destination| destination.write(&render_size_chart(learned)))?;
        self.progress_bar.finish_and_clear();
        if let Some(error) = &learned.avoided_error {
            let error = error.trim_start_matches("error: ");
            print_message(format_args!(
                "warning: orders that raise this error were skipped, though they may score higher: {error}\n"
            ));
        }
        let out = &mut Destination::select_summary_writer(
            self.reports.destinations().chain(&self.plot).chain([&self.output]),
            out,
        );
        let summary = Summary::new(learned, options).with_carried(self.carried.as_ref());
        if common.json {
            writeln!(out, "{}", summary.to_json())?;
        } else {
            write!(out, "{}", summary.with_include_hint(" (--include brings one back)"))?;
            writeln!(out, "Wrote {}{advice}", learning.output.display())?;
        }
        // Stopping a run also interrupts proofs, which does not count as a row reaching a limit.
        data.check_limits(if learned.guarantee == Guarantee::Stopped {
            0
        } else {
            count_limited(learned)
        })
    }
}
