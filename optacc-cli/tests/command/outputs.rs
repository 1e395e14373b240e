//! Output files are written safely.

use std::fs;
use std::process::Command;

use crate::directory::{LOANS, ROWS, TestDirectory};

#[test]
fn files_are_not_overwritten_and_csv_formulas_are_escaped() {
    let directory = TestDirectory::new();
    directory.assert_fails(
        "learn loans.thy --rows rows.csv --label loan -o ./loans.thy",
        "would be overwritten",
    );
    directory.write_file("out.thy", "kept").assert_fails(
        "learn loans.thy --rows rows.csv --label loan -o out.thy --epsilon 2",
        "epsilon must be in (0, 1), got 2",
    );
    assert_eq!(
        (directory.read_file("loans.thy").as_str(), directory.read_file("out.thy").as_str()),
        (LOANS, "kept")
    );
    directory
        .write_file("echo.thy", "default echo: note(x, n) => said(x, n);")
        .write_file("notes.csv", "note\n=1+1\n-5\n");
    assert_eq!(
        directory.run_stdout("ask echo.thy --rows notes.csv --label said"),
        "row,answer,because\n1,'=1+1,echo\n2,-5,echo\n"
    );
}

#[test]
fn output_path_aliases_are_detected() {
    let directory = TestDirectory::new();
    fs::create_dir(directory.0.path().join("d")).unwrap();
    assert_eq!(
        directory
            .run_command("learn loans.thy --rows rows.csv --label loan -o y --report d/../y")
            .status,
        1
    );
    let rows = fs::File::open(directory.0.path().join("rows.csv")).unwrap();
    let output = directory
        .build_command("learn loans.thy --rows - --label loan -o rows.csv")
        .stdin(rows)
        .output()
        .unwrap();
    assert_eq!((output.status.code(), directory.read_file("rows.csv")), (Some(1), ROWS.to_owned()));
}

#[cfg(unix)]
#[test]
fn output_replaces_only_writable_regular_files() {
    let directory = TestDirectory::new();
    let run_shell = |script: &str| {
        let script = format!(
            r#"learn() {{ timeout 20 "$0" learn loans.thy --label loan --holdout 0 "$@"; }}; {script}"#
        );
        let output = Command::new("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_optacc")])
            .current_dir(&directory.0)
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
    };
    run_shell("learn --rows rows.csv -o plain.thy");
    let learned = directory.read_file("plain.thy");

    for redirection in ["/dev/stdout >> log", "/dev/fd/3 3>> log", "log >> log"] {
        directory.write_file("log", "earlier\n");
        run_shell(&format!("learn --rows rows.csv -o {redirection}"));
        assert_eq!(directory.read_file("log"), format!("earlier\n{learned}"), "{redirection}");
    }
    for (script, file) in [
        ("learn --rows rows.csv -o /dev/stdout | cat > piped.thy", "piped.thy"),
        ("mkfifo in; cat rows.csv > in & learn --rows in -o log", "log"),
        ("mkfifo out; cat out > got.thy & learn --rows rows.csv -o out; wait", "got.thy"),
        ("ln -s new.thy link; learn --rows rows.csv -o link; test -L link", "new.thy"),
    ] {
        run_shell(script);
        assert_eq!(directory.read_file(file), learned, "{script}");
    }
    run_shell("chmod a-w plain.thy; ln -s circle circle");
    directory
        .assert_fails("learn loans.thy --rows rows.csv --label loan -o plain.thy", "read-only");
    directory
        .assert_fails("learn loans.thy --rows rows.csv --label loan -o circle", "leads to no file");
}
