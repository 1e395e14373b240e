//! The `optacc` command, as a library for its own `main` and fuzz targets. It may change in any release.

mod arguments;
mod commands;
mod destination;
mod input;
mod interrupt;
mod output;
mod pipe;
mod report;

use std::io::Write;

use clap::CommandFactory;

pub use arguments::Command;
pub use output::print_error;
use pipe::PipeWriter;
pub use pipe::UnreadRowsError;

impl Command {
    /// Writes the results to `out`, and flushes it. If it is a pipe that is closed early, the rest is discarded.
    ///
    /// # Errors
    ///
    /// Bad input, or a file that cannot be read or written.
    pub fn run(&self, out: &mut dyn Write) -> anyhow::Result<()> {
        let mut out = PipeWriter::new(out);
        let result = self.run_subcommand(&mut out);
        let flushed = out.flush();
        result.and_then(|()| Ok(flushed?))
    }

    fn run_subcommand(&self, out: &mut PipeWriter) -> anyhow::Result<()> {
        match self {
            Self::Check(arguments) => commands::check::run(arguments, out),
            Self::Ask(arguments) => commands::ask::run(arguments, out),
            Self::Test(arguments) => commands::test::run(arguments, out),
            Self::Audit(arguments) => commands::audit::run(arguments, out),
            Self::Diff(arguments) => commands::diff::run(arguments, out),
            Self::Eval(arguments) => commands::eval::run(arguments, out),
            Self::Learn(arguments) => commands::learn::run(arguments, out),
            Self::Induce(arguments) => commands::induce::run(arguments, out),
            Self::Simplify(arguments) => commands::simplify::run(arguments, out),
            Self::Repl(arguments) => commands::repl::run(arguments, out),
            Self::Completions { shell } => {
                // The generator panics if a write fails.
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Self::command(), "optacc", &mut script);
                Ok(out.write_all(&script)?)
            }
        }
    }
}
