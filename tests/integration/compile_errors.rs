//! The errors that rustc displays for the programs in `tests/ui`.
//!
//! rustc checks each program against the library that Cargo has already built, so nothing is compiled again.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

const PROGRAM_DIRECTORY: &str = "tests/ui";

/// Returns the build of `optacc` that this program links: the last one that was written before the program.
fn find_library() -> PathBuf {
    let get_modified_time = |path: &Path| path.metadata().unwrap().modified().unwrap();
    let program = env::current_exe().unwrap();
    fs::read_dir(program.parent().unwrap())
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| {
            let name = path.file_name().unwrap().to_string_lossy();
            name.starts_with("liboptacc-")
                && name.ends_with(".rlib")
                && get_modified_time(path) <= get_modified_time(&program)
        })
        .max_by_key(|path| get_modified_time(path))
        .expect("no `liboptacc-*.rlib` is in the directory of the test program")
}

/// Type-checks `program`, asserts that it is rejected, and returns rustc's messages.
fn compile_invalid_program(program: &str, library: &Path) -> String {
    let output_directory = TempDir::new().unwrap();
    let output = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()))
        .args([
            "--edition=2024",
            "--emit=metadata",
            "--color=never",
            "--diagnostic-width=140",
            "--allow=dead_code",
        ])
        .arg(format!("--out-dir={}", output_directory.path().display()))
        .arg(format!("-Ldependency={}", library.parent().unwrap().display()))
        .arg(format!("--extern=optacc={}", library.display()))
        .arg(program)
        .output()
        .unwrap();
    assert!(!output.status.success(), "{program} compiles");
    String::from_utf8(output.stderr).unwrap()
}

/// Removes rustc's closing summary, and its excerpts of the library's source, which change with unrelated edits.
fn normalize_messages(messages: &str) -> String {
    let mut is_library_excerpt = false;
    let lines =
        messages.lines().take_while(|line| !line.starts_with("error: aborting")).filter(|line| {
            if let Some(location) = line.trim_start().strip_prefix("--> ") {
                is_library_excerpt = !location.starts_with(PROGRAM_DIRECTORY);
            } else if !line.starts_with(|first: char| first == ' ' || first.is_ascii_digit()) {
                is_library_excerpt = false;
            }
            !is_library_excerpt
        });
    Vec::from_iter(lines).join("\n").trim_end().to_owned()
}

#[test]
fn macro_errors_span_the_invalid_token() {
    let library = find_library();
    for entry in fs::read_dir(PROGRAM_DIRECTORY).unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().display().to_string();
        let messages = compile_invalid_program(&format!("{PROGRAM_DIRECTORY}/{name}.rs"), &library);
        insta::assert_snapshot!(name, normalize_messages(&messages));
    }
}
