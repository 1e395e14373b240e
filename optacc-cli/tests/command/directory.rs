//! A temporary working directory in which tests run the command.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const NIXON: &str = "default dove: Quaker(x) => Pacifist(x);
default hawk: Republican(x) => !Pacifist(x);
fact Quaker(Nixon), Republican(Nixon), Quaker(Penn);
";
pub const LOANS: &str = "fact loan(x, a) & loan(x, b) => a = b;
default earner: net_income(x, i) & i >= 2.5 => loan(x, \"grant\");
default debtor: status(x, \"in debt\") => loan(x, \"refuse\");
";
pub const UNIQUE_LABEL_RULE: &str = "fact y(x, a) & y(x, b) => a = b;";
pub const ROWS: &str = "net_income,status,loan\n3.5,in debt,refuse\n4,clear,grant\n1.25,in debt,refuse\n,clear,refuse\n";

pub struct TestDirectory(pub TempDir);

pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl TestDirectory {
    pub fn new() -> Self {
        let directory = Self(TempDir::new().unwrap());
        directory
            .write_file("nixon.thy", NIXON)
            .write_file("loans.thy", LOANS)
            .write_file("rows.csv", ROWS);
        directory
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn build_command(&self, command_line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_optacc"));
        command.args(command_line.split(' ')).current_dir(&self.0);
        command
    }

    pub fn run_command(&self, command_line: &str) -> CommandOutput {
        let output = self.build_command(command_line).output().unwrap();
        let decode_utf8 = |bytes| String::from_utf8(bytes).unwrap();
        CommandOutput {
            status: output.status.code().unwrap(),
            stdout: decode_utf8(output.stdout),
            stderr: decode_utf8(output.stderr),
        }
    }

    #[track_caller]
    pub fn run_stdout(&self, command_line: &str) -> String {
        let output = self.run_command(command_line);
        assert_eq!(output.status, 0, "{command_line}: {}", output.stderr);
        output.stdout
    }

    #[track_caller]
    pub fn run_json(&self, command_line: &str) -> Value {
        serde_json::from_str(&self.run_stdout(&format!("{command_line} --json"))).unwrap()
    }

    #[track_caller]
    pub fn assert_fails(&self, command_line: &str, expected_message: &str) {
        let output = self.run_command(command_line);
        assert!(
            output.status == 1 && output.stderr.contains(expected_message),
            "{command_line} gave {}: {}",
            output.status,
            output.stderr
        );
    }
}

/// The cells of the column `name` in the CSV text `output`.
#[track_caller]
pub fn read_column(output: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(output.as_bytes());
    let index = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
    reader.records().map(|record| record.unwrap()[index].to_owned()).collect()
}
