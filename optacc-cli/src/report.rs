//! `--report` and `--mistakes`

use std::path::PathBuf;

use anyhow::Result;
use optacc_learn::Learned;
use optacc_report::Report;

use crate::arguments::{CommonOptions, DataOptions, LearningOptions, ReportOptions};
use crate::destination::Destination;

/// The destinations of `--report` and `--mistakes`, if given.
pub struct ReportOutputs {
    page: Option<Destination>,
    misclassifications: Option<Destination>,
}

impl ReportOutputs {
    /// Rejects a destination that is in `used_paths`, and adds each destination to it.
    pub fn new<'a>(reports: &'a ReportOptions, used_paths: &mut Vec<&'a PathBuf>) -> Result<Self> {
        let mut reserve_path = |path: &'a Option<PathBuf>| {
            path.as_ref().map(|path| Destination::reserve_path(path, used_paths)).transpose()
        };
        Ok(Self {
            page: reserve_path(&reports.report)?,
            misclassifications: reserve_path(&reports.mistakes)?,
        })
    }

    pub fn destinations(&self) -> impl Iterator<Item = &Destination> {
        self.page.iter().chain(&self.misclassifications)
    }

    pub fn are_requested(&self) -> bool {
        self.destinations().next().is_some()
    }

    pub fn write_report(&self, report: Report) -> Result<()> {
        let report = report.with_mistakes_option("--mistakes OUT.csv");
        self.page.iter().try_for_each(|destination| destination.write(&report.to_html()))?;
        self.misclassifications
            .iter()
            .try_for_each(|destination| destination.write(&report.mistakes_to_csv()))
    }
}

/// The arguments that a report lists. `learning` is `None` if the theory was only evaluated.
pub fn list_inputs(
    subcommand: &str,
    common: &CommonOptions,
    data: &DataOptions,
    learning: Option<(&LearningOptions, &Learned)>,
) -> Vec<(&'static str, String)> {
    let (learning, learned) = learning.unzip();
    let format_paths = |paths: &mut dyn Iterator<Item = &PathBuf>| {
        Vec::from_iter(paths.map(|path| path.display().to_string())).join(", ")
    };
    vec![
        ("Command", format!("optacc {}", subcommand)),
        ("Version", env!("CARGO_PKG_VERSION").to_owned()),
        ("Seed", learning.map(|learning| learning.seed.to_string()).unwrap_or_default()),
        ("Rules", format_paths(&mut common.files.iter())),
        ("Tables", format_paths(&mut common.tables.iter().map(|(_, path)| path))),
        ("Data", format_paths(&mut data.rows.iter().chain(&data.samples))),
        ("Tested on", format_paths(&mut learning.iter().flat_map(|options| &options.test))),
        ("Weights", data.weight.clone().unwrap_or_default()),
        ("Groups", data.group.clone().unwrap_or_default()),
        (
            "Columns left out",
            learned.map(|learned| learned.list_left_out().join(", ")).unwrap_or_default(),
        ),
        ("Utilities", format_paths(&mut data.costs.iter().chain(&data.broader))),
        ("Started from", format_paths(&mut learning.iter().flat_map(|options| &options.from))),
        ("Written to", format_paths(&mut learning.iter().map(|options| &options.output))),
    ]
}
