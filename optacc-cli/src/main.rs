//! The `optacc` command.

use std::process::ExitCode;

use clap::Parser;
use optacc_cli::{Command, UnreadRowsError, print_error};

/// The exit status that a shell reports for a process killed by `SIGPIPE`.
const BROKEN_PIPE_STATUS: u8 = 141;

fn main() -> ExitCode {
    let mut out = std::io::BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    match Command::parse().run(&mut out) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<UnreadRowsError>() => ExitCode::from(BROKEN_PIPE_STATUS),
        Err(error) => {
            print_error(&error);
            ExitCode::FAILURE
        }
    }
}
