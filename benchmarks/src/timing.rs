//! Timing of closures and of external programs.

use std::fs::File;
use std::hint::black_box;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// A result, and the seconds that it took.
pub type Timed<T> = (T, f64);

pub fn time_once<T>(operation: impl FnOnce() -> Result<T>) -> Result<Timed<T>> {
    let start = Instant::now();
    Ok((operation()?, start.elapsed().as_secs_f64()))
}

/// Returns the fastest run, after at least three runs that take at least `min_total_seconds` in all.
fn find_fastest_run<T>(
    min_total_seconds: f64,
    mut run: impl FnMut() -> Result<Timed<T>>,
) -> Result<Timed<T>> {
    let mut fastest = run()?;
    let (mut run_count, mut total_seconds) = (1, fastest.1);
    while run_count < 3 || total_seconds < min_total_seconds {
        let next = run()?;
        run_count += 1;
        total_seconds += next.1;
        if next.1 < fastest.1 {
            fastest = next;
        }
    }
    Ok(fastest)
}

pub fn time_best_of_three<T>(mut operation: impl FnMut() -> Result<T>) -> Result<Timed<T>> {
    find_fastest_run(0.0, || time_once(&mut operation))
}

/// The nanoseconds that `operation` takes per item, in the fastest of several runs.
pub fn time_per_item<'i, T, R>(
    items: &'i [T],
    mut operation: impl FnMut(&'i T) -> optacc::Result<R>,
) -> Result<f64> {
    let (item_count, seconds) =
        find_fastest_run(0.5, || time_once(|| run_on_each(items, &mut operation)))?;
    Ok(1e9 * seconds / item_count as f64)
}

/// Runs `operation` on each item, and returns the item count.
pub fn run_on_each<'i, T, R>(
    items: &'i [T],
    mut operation: impl FnMut(&'i T) -> optacc::Result<R>,
) -> Result<usize> {
    for item in items {
        black_box(&operation(black_box(item))?);
    }
    Ok(items.len())
}

/// A temporary directory in which programs are run.
pub struct WorkDirectory(TempDir);

impl WorkDirectory {
    pub fn new() -> Result<Self> {
        Ok(Self(tempfile::tempdir()?))
    }

    pub fn join_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.join_path(name), text)?)
    }

    /// Runs `command`, and returns its standard output.
    pub fn time_command(&self, command: &mut Command) -> Result<Timed<String>> {
        command.current_dir(&self.0).stdout(File::create(self.join_path("output"))?);
        let (output, seconds) =
            time_once(|| command.output().with_context(|| format!("cannot run {command:?}")))?;
        ensure!(
            output.status.success(),
            "{command:?} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok((std::fs::read_to_string(self.join_path("output"))?, seconds))
    }

    /// The fastest of three runs.
    pub fn time_command_best_of_three(
        &self,
        mut build_command: impl FnMut() -> Result<Command>,
    ) -> Result<Timed<String>> {
        find_fastest_run(0.0, || self.time_command(&mut build_command()?))
    }
}

/// A command that runs the `optacc` executable in the same directory as this program.
pub fn build_optacc_command(arguments: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("optacc"));
    command.args(arguments.split_whitespace());
    Ok(command)
}
