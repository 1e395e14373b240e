//! The command line.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgGroup, Args, Parser, ValueEnum};
use optacc_core::Theory;
use optacc_data::{DatasetOptions, Encoding, ReadOptions, UtilityOptions};
use optacc_report::ConfidenceFilter;

/// Rules that conflict: check them, query them, and learn their priorities from examples.
#[derive(Parser)]
#[command(name = "optacc", version)]
pub enum Command {
    /// Parse and lint a theory, and test that its facts are consistent
    Check(CheckArguments),
    /// Answer queries, or answer each row of a table
    Ask(AskArguments),
    /// Run the tests in a theory's comments, and list the rules that no test exercises
    Test(TestArguments),
    /// Find rules that can never decide, inputs that get no answer, and rules that can conflict
    Audit(AuditArguments),
    /// Show what a change to the rules does, on past rows or on every input
    Diff(DiffArguments),
    /// Measure how often the order in force gives a correct answer, a wrong answer or no answer
    Eval(EvalArguments),
    /// Learn the order from labelled data, and write it as statements to load after the theory
    Learn(LearnArguments),
    /// Learn the rules themselves from a labelled table, and write a whole theory
    Induce(InduceArguments),
    /// Write a cheaper theory, with fewer hypotheses and conditions, that is accurate enough
    Simplify(SimplifyArguments),
    /// Ask, explain, add and reorder interactively
    Repl(CommonOptions),
    /// Write a script that completes this command's options in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct CommonOptions {
    /// Theory files, which read as one in the order given
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Load a fact of PRED for each row, with columns by position under a header line
    #[arg(long = "table", value_name = "PRED=CSV", value_parser = parse_table_argument, help_heading = "Tables")]
    pub tables: Vec<(String, PathBuf)>,
    /// An additional marker for a missing value, such as ?
    #[arg(long, value_name = "WORD", allow_hyphen_values = true, help_heading = "Tables")]
    pub missing: Vec<String>,
    /// The decimal mark of every column, for when it cannot be inferred
    #[arg(long, value_name = "MARK", help_heading = "Tables")]
    pub decimal: Option<DecimalMark>,
    /// Whether the day or the month comes first in a date such as 01/02/2024
    #[arg(long, value_name = "ORDER", help_heading = "Tables")]
    pub dates: Option<DateOrder>,
    /// The character encoding of every table and file of rows, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "LABEL", value_parser = parse_encoding, help_heading = "Tables")]
    pub encoding: Option<&'static Encoding>,
    /// A column that the rules read and the rows lack, to be taken as empty; may be repeated
    #[arg(long, value_name = "COL", help_heading = "Tables")]
    pub absent: Vec<String>,
    /// Drop the last N rows of --rows, --samples and --test
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Tables")]
    pub skip_footer: usize,
    /// The maximum number of proof steps for one query [default: 400000000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_steps: Option<u64>,
    /// The maximum working memory for one query, in MiB [default: 400]
    #[arg(long, value_name = "MIB", help_heading = "Limits")]
    pub max_memory: Option<usize>,
    /// The time limit for one query
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = "Limits")]
    pub timeout: Option<Duration>,
    /// Write JSON
    #[arg(long)]
    pub json: bool,
}

impl CommonOptions {
    /// The read options for a table that is part of the theory.
    pub fn make_table_options(&self) -> ReadOptions {
        ReadOptions {
            missing_values: self.missing.clone(),
            decimal_mark: self.decimal.map(|mark| match mark {
                DecimalMark::Point => optacc_data::DecimalMark::Point,
                DecimalMark::Comma => optacc_data::DecimalMark::Comma,
            }),
            date_order: self.dates.map(|order| match order {
                DateOrder::Dmy => optacc_data::DateOrder::DayFirst,
                DateOrder::Mdy => optacc_data::DateOrder::MonthFirst,
            }),
            encoding: self.encoding,
            ..ReadOptions::default()
        }
    }

    /// The read options for a file of rows or samples.
    pub fn make_row_options(&self) -> ReadOptions {
        ReadOptions {
            absent_columns: self.absent.clone(),
            footer_row_count: Some(self.skip_footer),
            ..self.make_table_options()
        }
    }
}

#[derive(Args)]
pub struct CheckArguments {
    #[command(flatten)]
    pub common: CommonOptions,
    /// Show the plan of each predicate and, if it is slow, the statement that causes that
    #[arg(long)]
    pub plan: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Args)]
#[command(group(ArgGroup::new("asked").required(true).multiple(true).args(["query", "queries", "rows"])))]
pub struct AskArguments {
    #[command(flatten)]
    pub common: CommonOptions,
    /// A query, such as 'Flies(?x)'; may be repeated
    #[arg(short, long, allow_hyphen_values = true, help_heading = "Queries")]
    pub query: Vec<String>,
    /// A file with one query a line; - is standard input
    #[arg(long, value_name = "FILE", help_heading = "Queries")]
    pub queries: Option<PathBuf>,
    /// Print every binding, one a line, best first
    #[arg(long, help_heading = "Queries")]
    pub all: bool,
    /// Add the proof and the defeated competitors, or for IDK the near misses; for rows, the reasons and the values read
    #[arg(long, conflicts_with = "all", help_heading = "Queries")]
    pub why: bool,
    /// Print every minimal set of assumptions that explains the query, for diagnosis
    #[arg(long, conflicts_with_all = ["all", "why"], help_heading = "Queries")]
    pub abduce: bool,
    /// With --abduce, stop after the N best explanations
    #[arg(long, value_name = "N", requires = "abduce", help_heading = "Queries")]
    pub first: Option<std::num::NonZeroUsize>,
    /// Answer for each row of CSV or JSON Lines, and write CSV; - is standard input
    #[arg(long, value_name = "CSV", conflicts_with_all = ["query", "queries", "all", "abduce"], help_heading = "Rows")]
    pub rows: Option<PathBuf>,
    /// The predicate to ask each row for [default: every field that is decided]
    #[arg(long, value_name = "COL", requires = "rows", help_heading = "Rows")]
    pub label: Option<String>,
    /// Add the proof of each row's answer for --label
    #[arg(long, requires = "label", help_heading = "Rows")]
    pub proof: bool,
    /// A column to copy to the output verbatim; may be repeated
    #[arg(long, value_name = "COL", requires = "rows", help_heading = "Rows")]
    pub keep: Vec<String>,
    /// Write a failed row with no answers and a column `error`, and continue; the exit status is still 1
    #[arg(long, requires = "rows", help_heading = "Rows")]
    pub keep_going: bool,
    /// Add the probability that each answer is correct, from the statistics in a learned file
    #[arg(long, conflicts_with_all = ["all", "abduce"], help_heading = "Confidence")]
    pub confidence: bool,
    /// Give no answer where that probability is below P
    #[arg(long, value_name = "P", value_parser = parse_probability, conflicts_with_all = ["all", "abduce"], help_heading = "Confidence")]
    pub min_confidence: Option<f64>,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

impl AskArguments {
    /// `None` if neither `--confidence` nor `--min-confidence` was given.
    pub fn make_confidence_filter(
        &self,
        theory: &Theory,
    ) -> optacc_core::Result<Option<ConfidenceFilter>> {
        let is_requested = self.confidence || self.min_confidence.is_some();
        is_requested
            .then(|| ConfidenceFilter::new(theory, self.min_confidence.unwrap_or(0.0)))
            .transpose()
    }
}

/// The labelled data, and the utility that scores answers.
#[derive(Args)]
#[command(group(ArgGroup::new("labelled").required(true).args(["samples", "rows"])))]
pub struct DataOptions {
    /// A table with the columns query, answer and optionally weight; - is standard input
    #[arg(long, value_name = "CSV", help_heading = "Data")]
    pub samples: Option<PathBuf>,
    /// CSV or JSON Lines, with one individual a row; - is standard input
    #[arg(long, value_name = "CSV", requires = "label", help_heading = "Data")]
    pub rows: Option<PathBuf>,
    /// The column of --rows that holds the correct answer; may be repeated
    #[arg(
        long,
        value_name = "COL",
        requires = "rows",
        conflicts_with = "samples",
        help_heading = "Data"
    )]
    pub label: Vec<String>,
    /// The column that holds each row's weight
    #[arg(long, value_name = "COL", help_heading = "Data")]
    pub weight: Option<String>,
    /// A column, such as the customer, that groups rows: a group is held out as a whole, and counts as one in an interval
    #[arg(long, value_name = "COL", help_heading = "Data")]
    pub group: Option<String>,
    /// The score of IDK, where a correct answer scores 1 and a wrong one 0 [default: 0.5]; with a cost column, its cost [default: the highest cost of a wrong answer]
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true, help_heading = "Utility")]
    pub idk: Option<f64>,

    /// A table with the columns correct, given, and utility or cost
    #[arg(long, value_name = "CSV", help_heading = "Utility")]
    pub costs: Option<PathBuf>,
    /// A table of two columns: an answer, and a less precise one that is still true
    #[arg(long, value_name = "CSV", help_heading = "Utility")]
    pub broader: Option<PathBuf>,
    /// The score of an answer that is one step broader than the correct one
    #[arg(
        long,
        value_name = "VALUE",
        default_value_t = UtilityOptions::default().broader_credit,
        requires = "broader",
        help_heading = "Utility"
    )]
    pub broader_credit: f64,
    /// Score a list by the fraction of items that it has in common with the correct list
    #[arg(long, help_heading = "Utility")]
    pub overlap: bool,
    /// What each proof step costs, up to 1 for a query
    #[arg(long, value_name = "VALUE", default_value_t = 0.0, help_heading = "Utility")]
    pub step_charge: f64,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

impl DataOptions {
    /// The library's form of these options, with no column ignored or included.
    pub fn make_dataset_options(&self, common: &CommonOptions) -> DatasetOptions {
        DatasetOptions {
            labels: self.label.clone(),
            weight_column: self.weight.clone(),
            group_column: self.group.clone(),
            read_options: common.make_row_options(),
            utility: UtilityOptions {
                idk: self.idk,
                payoffs_path: self.costs.clone(),
                broader_path: self.broader.clone(),
                broader_credit: self.broader_credit,
                scores_overlap: self.overlap,
                step_charge: self.step_charge,
            },
            ..DatasetOptions::default()
        }
    }

    /// Fails if any of the `--rows` reached a limit. `limited_count` is the number of samples that did.
    pub fn check_limits(&self, limited_count: u64) -> anyhow::Result<()> {
        anyhow::ensure!(
            limited_count == 0 || self.rows.is_none(),
            "the search reached a limit for {limited_count} of the rows, which were scored as IDK; raise it with --max-steps, --max-memory or --timeout"
        );
        Ok(())
    }

    /// The file of `--rows` or of `--samples`.
    pub fn path(&self) -> anyhow::Result<&Path> {
        anyhow::Context::context(
            self.rows.as_deref().or(self.samples.as_deref()),
            "give --samples or --rows",
        )
    }
}

/// Returns `requested`, or else the number of cores.
pub fn resolve_thread_count(requested: Option<NonZeroUsize>) -> usize {
    requested.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

#[derive(Args)]
pub struct EvalArguments {
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    pub data: DataOptions,
    #[command(flatten)]
    pub reports: ReportOptions,
}

#[derive(Args)]
pub struct ReportOptions {
    /// Also write an HTML report with suggested fixes and the metrics of each rule
    #[arg(long, value_name = "OUT.html")]
    pub report: Option<PathBuf>,
    /// Also write every misclassified row, with its values
    #[arg(long, value_name = "OUT.csv")]
    pub mistakes: Option<PathBuf>,
}

#[derive(Args)]
pub struct TestArguments {
    #[command(flatten)]
    pub common: CommonOptions,
    /// Further cases, as CSV or JSON Lines, each with the answers that it should get; may be repeated
    #[arg(long, value_name = "CSV")]
    pub rows: Vec<PathBuf>,
    /// A column of those that holds an answer; may be repeated [default: every field that is decided]
    #[arg(long, value_name = "COL", requires = "rows")]
    pub label: Vec<String>,
}

#[derive(Args)]
pub struct AuditArguments {
    #[command(flatten)]
    pub common: CommonOptions,
    /// Exit with status 1 if there is a finding of one of these kinds; a gap in a `required` decision always does
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    pub deny: Vec<FindingKind>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum FindingKind {
    /// A rule that can never decide
    Dead,
    /// An input that gets no answer
    Gaps,
    /// Two rules that can clash, neither of which is a fallback rule
    Overlaps,
    /// A question that is not settled
    Unsure,
}

#[derive(Args)]
#[command(mut_arg("files", |files| files.required(false).help("Theory files that both versions start with")))]
pub struct DiffArguments {
    #[command(flatten)]
    pub common: CommonOptions,
    /// The files of the old version
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    pub old: Vec<PathBuf>,
    /// The files of the new version
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    pub new: Vec<PathBuf>,
    /// List the changes to these rows of CSV or JSON Lines, and search from them for others; - is standard input
    #[arg(long, value_name = "CSV")]
    pub rows: Option<PathBuf>,
    /// A decision to compare; a column of that name holds the correct answers; may be repeated [default: every decision]
    #[arg(long, value_name = "COL")]
    pub label: Vec<String>,
    /// A column to copy to the output verbatim; may be repeated
    #[arg(long, value_name = "COL", requires = "rows")]
    pub keep: Vec<String>,
    /// Exit with status 1 unless the two versions are proved equivalent
    #[arg(long)]
    pub exit_code: bool,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Args)]
#[command(mut_arg("max_conditions", |max_conditions| max_conditions.requires("revise")), mut_arg("plot", |plot| plot.requires("revise")), mut_arg("include", |include| include.requires("revise")))]
pub struct LearnArguments {
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    pub data: DataOptions,
    #[command(flatten)]
    pub learning: LearningOptions,
    /// Also change the rules: write new ones, drop others, add and remove conditions, and with --idk conclude IDK
    #[arg(long, help_heading = "New rules")]
    pub revise: bool,
    /// A condition for --revise to try on each default, such as 'Vip(x)'; may be repeated
    #[arg(long, value_name = "CONDITION", requires = "revise", help_heading = "New rules")]
    pub candidate: Vec<String>,
}

#[derive(Args)]
#[command(mut_arg("files", |files| files.required(false).help("Theory files whose rules are to be kept, if there are any")))]
pub struct InduceArguments {
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    pub data: DataOptions,
    #[command(flatten)]
    pub learning: LearningOptions,
}

/// The options of both `learn` and `induce`.
#[derive(Args)]
pub struct LearningOptions {
    /// Where to write what is learned
    #[arg(short, long, value_name = "OUT.thy")]
    pub output: PathBuf,
    /// Start from an earlier result, though rules have since been added, removed or renamed; -o may name the same file
    #[arg(long, value_name = "OLD.thy", help_heading = "Learning")]
    pub from: Option<PathBuf>,
    /// The learning method
    #[arg(long, default_value = "fit", help_heading = "Learning")]
    pub method: Method,
    /// The loss of score that a certificate allows
    #[arg(long, default_value_t = 0.02, allow_negative_numbers = true, help_heading = "Learning")]
    pub epsilon: f64,
    /// The probability that a certificate is wrong
    #[arg(long, default_value_t = 0.05, allow_negative_numbers = true, help_heading = "Learning")]
    pub delta: f64,
    /// The random seed for the holdout split, the sampling and the search
    #[arg(long, default_value_t = 0, help_heading = "Learning")]
    pub seed: u64,
    /// The fraction of the data to hold out for measuring the result; 0 learns from all of it
    #[arg(
        long,
        value_name = "FRACTION",
        default_value_t = 0.2,
        allow_negative_numbers = true,
        help_heading = "Measuring"
    )]
    pub holdout: f64,
    /// Learn from all the data, and measure on this file instead
    #[arg(long, value_name = "CSV", conflicts_with = "folds", help_heading = "Measuring")]
    pub test: Option<PathBuf>,
    /// Learn from all the data, and measure by cross-validation with N folds instead
    #[arg(long, value_name = "N", help_heading = "Measuring")]
    pub folds: Option<usize>,
    /// The total time limit for reading and searching; without it the search stops by itself
    #[arg(long, value_name = "N", value_parser = parse_seconds, help_heading = "Learning")]
    pub seconds: Option<Duration>,
    /// A column to exclude from new conditions; may be repeated
    #[arg(long, value_name = "COL", help_heading = "New rules")]
    pub ignore: Vec<String>,
    /// A column to allow thresholds on, even if it is a date, a year or looks like an identifier; may be repeated
    #[arg(long, value_name = "COL", help_heading = "New rules")]
    pub include: Vec<String>,
    /// Write at most N new conditions, where a list counts once for each value
    #[arg(long, value_name = "N", help_heading = "New rules")]
    pub max_conditions: Option<usize>,
    /// Plot the score against the number of new conditions
    #[arg(long, value_name = "OUT.svg", help_heading = "New rules")]
    pub plot: Option<PathBuf>,
    #[command(flatten, next_help_heading = None)]
    pub reports: ReportOptions,
}

impl LearningOptions {
    /// As [`DataOptions::make_dataset_options`], with `--ignore` and `--include`.
    pub fn make_dataset_options(
        &self,
        common: &CommonOptions,
        data: &DataOptions,
    ) -> DatasetOptions {
        DatasetOptions {
            ignored_columns: self.ignore.clone(),
            included_columns: self.include.clone(),
            ..data.make_dataset_options(common)
        }
    }
}

#[derive(Args)]
#[command(group(ArgGroup::new("goal").required(true).args(["max_error", "max_cost"])))]
pub struct SimplifyArguments {
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    pub data: DataOptions,
    /// Where to write the whole simplified theory
    #[arg(short, long, value_name = "OUT.thy")]
    pub output: PathBuf,
    /// Find the fewest proof steps with 1 - score, or with a cost column the mean cost, at most E
    #[arg(long, value_name = "E", allow_negative_numbers = true, help_heading = "Goal")]
    pub max_error: Option<f64>,
    /// Find the least error with at most C proof steps for a query, on average
    #[arg(long, value_name = "C", allow_negative_numbers = true, help_heading = "Goal")]
    pub max_cost: Option<f64>,
    /// The fraction of the data to hold out from the search, and to measure each theory on afterwards
    #[arg(
        long,
        value_name = "FRACTION",
        default_value_t = 0.0,
        allow_negative_numbers = true,
        help_heading = "Measuring"
    )]
    pub holdout: f64,
    /// Measure each theory on this file too
    #[arg(long, value_name = "CSV", help_heading = "Measuring")]
    pub test: Option<PathBuf>,
    /// Plot cost against error for the theories tried
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Method {
    /// The order that scores highest on the data
    Fit,
    /// The paper's Figure 1: a certified local optimum
    Optacc,
    /// The same certificate from far fewer samples
    Sequential,
    /// Within epsilon of the best of all orders, if the conflicts are few enough
    Global,
}

impl From<Method> for optacc_learn::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Fit => Self::Fit,
            Method::Optacc => Self::Optacc,
            Method::Sequential => Self::Sequential,
            Method::Global => Self::Global,
        }
    }
}

fn parse_table_argument(text: &str) -> Result<(String, PathBuf), String> {
    let parts =
        text.split_once('=').filter(|(predicate, path)| !predicate.is_empty() && !path.is_empty());
    parts
        .map(|(predicate, path)| (predicate.to_owned(), path.into()))
        .ok_or_else(|| "expected PRED=CSV, such as Edge=edges.csv".to_owned())
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        "give a label from the WHATWG Encoding Standard, such as windows-1252 or shift_jis"
            .to_owned()
    })
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    let duration =
        text.parse().ok().and_then(|duration| Duration::try_from_secs_f64(duration).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| "give a number of seconds above 0".to_owned())
}

fn parse_probability(text: &str) -> Result<f64, String> {
    let probability = text.parse().ok().filter(|probability| (0.0..=1.0).contains(probability));
    probability.ok_or_else(|| "give a number from 0 to 1, such as 0.9".to_owned())
}
