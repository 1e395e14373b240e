//! Ctrl-C stops a search or a query, and not the process.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::directory::TestDirectory;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const TIMEOUT: Duration = Duration::from_secs(120);

/// Starts `command_line`, writes `input` to its standard input, and closes that.
fn spawn_with_input(directory: &TestDirectory, command_line: &str, input: &str) -> Child {
    let mut command = directory.build_command(command_line);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child
}

fn send_interrupt(child: &Child) {
    assert!(
        Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success()
    );
}

/// Waits until `child` has used one second of CPU time. Unlike elapsed time, that does not depend on the machine's load.
fn wait_for_cpu_second(child: &mut Child) {
    let start = Instant::now();
    while start.elapsed() < TIMEOUT {
        assert_eq!(child.try_wait().unwrap(), None, "the command exited before the interrupt");
        // `ps` prints `00:00:01` on Linux, and `0:01.25` on macOS.
        let output = Command::new("ps")
            .args(["-o", "time=", "-p", &child.id().to_string()])
            .output()
            .unwrap();
        let mut whole_seconds = output.stdout.iter().take_while(|&&byte| byte != b'.');
        if whole_seconds.any(|byte| matches!(byte, b'1'..=b'9')) {
            return;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    child.kill().unwrap();
    panic!("the command used less than one second of CPU time in {TIMEOUT:?}");
}

#[test]
fn interrupted_search_writes_uncertified_order() {
    let directory = TestDirectory::new();
    let mut child = spawn_with_input(
        &directory,
        "learn nixon.thy --samples - --method sequential --epsilon 0.000000001 --holdout 0 -o out.thy",
        "query,answer\nPacifist(Nixon),Yes\nPacifist(Nixon),No\n",
    );
    // The search prints nothing, and would run for hours. The steps before it take milliseconds of CPU time.
    wait_for_cpu_second(&mut child);
    send_interrupt(&child);
    let output = child.wait_with_output().unwrap();
    // The summary has metrics only if the interrupt came after the samples were gathered.
    assert!(output.status.success() && output.stdout.starts_with(b"2 training rows"), "{output:?}");
    assert!(directory.read_file("out.thy").contains("not certified: the run was stopped"));
    assert!(directory.run_stdout("check nixon.thy out.thy").starts_with("ok: 2 hypotheses"));
}

#[test]
fn repl_interrupt_cancels_only_current_query() {
    let directory = TestDirectory::new();
    directory.write_file(
        "slow.thy",
        "fact Fine, Tree(0); fact n > 0 & Tree(n - 1) & Tree(n - 1) => Tree(n);",
    );
    let mut repl = spawn_with_input(
        &directory,
        "repl slow.thy --max-steps 1000000000000 --timeout 60 --json",
        "Fine\nTree(60) & Tre(0)\nFine\n",
    );
    // The warning about `Tre` is printed after the REPL has cleared its interrupt flag for that query.
    let mut warning = String::new();
    BufReader::new(repl.stderr.as_mut().unwrap()).read_line(&mut warning).unwrap();
    assert!(warning.contains("`Tre/1`"), "{warning}");
    send_interrupt(&repl);

    let output = repl.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let answers = Vec::from_iter(
        output
            .stdout
            .lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap()),
    );
    assert_eq!(
        Vec::from_iter(answers.iter().map(|answer| &answer["answer"])),
        ["Yes[]", "IDK (limit)", "Yes[]"]
    );
    assert_eq!(answers[1]["reason"], "the search was cancelled");
}
