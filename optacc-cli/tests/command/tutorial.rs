//! The commands in the manual print the documented output.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

/// Returns the contents of each fenced code block in `page` that is tagged `language`.
fn find_code_blocks<'p>(page: &'p str, language: &'p str) -> impl Iterator<Item = &'p str> {
    page.split("```").filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn read_normalized(path: &Path) -> String {
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

fn run_commands(page: &str, directory: &Path) {
    for step in find_code_blocks(page, "console").flat_map(|block| block.split("$ optacc ").skip(1))
    {
        let (arguments, expected) = step.split_once('\n').unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_optacc"))
            .args(arguments.split_whitespace())
            .current_dir(directory)
            .output()
            .unwrap();
        assert!(output.status.success(), "{arguments}: {output:?}");
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected, "{arguments}");
    }
}

#[test]
fn tutorial_commands_print_documented_output() {
    let root = Path::new(ROOT);
    let example_directory = root.join("examples/triage");
    let page = read_normalized(&root.join("docs/tutorial.md"));

    let directory = TempDir::new().unwrap();
    for name in ["rules.thy", "tickets.csv"] {
        fs::copy(example_directory.join(name), directory.path().join(name)).unwrap();
    }
    fs::write(directory.path().join("new.csv"), find_code_blocks(&page, "csv").next().unwrap())
        .unwrap();

    run_commands(&page, directory.path());
    assert_eq!(
        read_normalized(&directory.path().join("order.thy")),
        read_normalized(&example_directory.join("order.thy"))
    );

    let rules = read_normalized(&example_directory.join("rules.thy"));
    for line in find_code_blocks(&page, "thy").flat_map(str::lines) {
        assert!(rules.contains(line), "rules.thy lacks `{line}`");
    }
}

#[test]
fn upkeep_page_commands_print_documented_output() {
    let (page, directory) =
        (read_normalized(&Path::new(ROOT).join("docs/upkeep.md")), TempDir::new().unwrap());
    let [rules, rows] =
        ["thy", "csv"].map(|language| find_code_blocks(&page, language).next().unwrap());
    for (name, text) in
        [("rates.thy", rules), ("new.thy", &rules.replace("18", "16")), ("past.csv", rows)]
    {
        fs::write(directory.path().join(name), text).unwrap();
    }
    run_commands(&page, directory.path());
}

/// `docs/induction.md` shows part of `induced.thy`, and compiles it with the derive.
#[test]
fn induced_example_matches_induce_output() {
    let (example_directory, directory) =
        (Path::new(ROOT).join("examples/triage"), TempDir::new().unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_optacc"));
    command
        .args(["induce", "--label", "queue", "-o", "o.thy", "--rows"])
        .arg(example_directory.join("tickets.csv"));
    assert!(command.current_dir(&directory).output().unwrap().status.success());
    let induced_source = read_normalized(&directory.path().join("o.thy"));
    assert_eq!(induced_source, read_normalized(&example_directory.join("induced.thy")));

    let page = read_normalized(&Path::new(ROOT).join("docs/induction.md"));
    let mut documented_lines = find_code_blocks(&page, "thy")
        .flat_map(str::lines)
        .filter(|line| !line.starts_with("record"));
    assert_eq!(documented_lines.find(|line| !induced_source.contains(line)), None);
}
