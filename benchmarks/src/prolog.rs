//! Runs GNU Prolog and SWI-Prolog. `gplc` and `swipl` must be on `PATH`.

use std::fs::File;
use std::process::Command;

use anyhow::Result;

use crate::timing::{Timed, WorkDirectory};

/// Writes the `answer/2` of each term of the input.
const MAIN: &str = "
main :- repeat, read(T), ( T == end_of_file -> ! ; once(answer(T, A)), write(A), nl, fail ).
:- initialization((main, halt)).
";

const MEMORY_LIMITS: [(&str, &str); 2] = [("GLOBALSZ", "500000"), ("MAX_ATOM", "200000")];

#[derive(Clone, Copy)]
pub enum Prolog {
    /// Compiled to native code.
    Gnu,
    Swi,
}

impl Prolog {
    pub fn time_program(
        self,
        directory: &WorkDirectory,
        program: &str,
        input: &str,
    ) -> Result<Timed<String>> {
        directory.write_file("peer.pl", &format!("{program}{MAIN}"))?;
        directory.write_file("input", input)?;
        if let Self::Gnu = self {
            directory.time_command(Command::new("gplc").envs(MEMORY_LIMITS).args([
                "--no-top-level",
                "--fast-math",
                "peer.pl",
            ]))?;
        }
        let (output, seconds) = directory.time_command_best_of_three(|| {
            let mut command = Command::new(match self {
                Self::Gnu => directory.join_path("peer"),
                Self::Swi => "swipl".into(),
            });
            command
                .args(["-O", "peer.pl"])
                .envs(MEMORY_LIMITS)
                .stdin(File::open(directory.join_path("input"))?);
            Ok(command)
        })?;
        Ok((output.replace("|: ", ""), seconds))
    }

    /// Like [`Self::time_program`], minus the time that `program` takes on empty input.
    pub fn time_without_startup(
        self,
        directory: &WorkDirectory,
        program: &str,
        input: &str,
    ) -> Result<Timed<String>> {
        let (output, seconds) = self.time_program(directory, program, input)?;
        Ok((output, seconds - self.time_program(directory, program, "")?.1))
    }
}
