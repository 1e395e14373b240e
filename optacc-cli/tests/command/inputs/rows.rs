//! Footers, blank rows, encodings and rows that fail.

use std::io::Write;
use std::process::Stdio;

use super::fixtures::{
    ASK, SIGN_RULES, STAGED_RULES, VAT_RULES, ask_column, make_rules, set_up_directory,
};
use crate::directory::read_column;

#[test]
fn footer_is_an_error_until_it_is_skipped() {
    for (footer, row_count) in
        [("Balance;100,00\n", 1), ("Total;n.a.;EUR\n", 1), ("Balance;1.5\n\nPrinted today\n", 2)]
    {
        let directory = set_up_directory(
            SIGN_RULES,
            format!("text;amount;currency\nA;-3,50;EUR\nB;-7,20;EUR\n{footer}"),
        );
        directory.assert_fails(ASK, "rows:4: ");
        directory.assert_fails(ASK, &format!("--skip-footer {row_count}"));
        assert_eq!(
            ask_column(&directory, &format!(" --skip-footer {row_count}"), "sign"),
            ["Debit"; 2]
        );
    }
    assert!(
        !set_up_directory(SIGN_RULES, "id,amount\n1\n2,5\n")
            .run_command(ASK)
            .stderr
            .contains("--skip-footer")
    );
    assert_eq!(
        ask_column(
            &set_up_directory(SIGN_RULES, "{\"amount\": -1}\n1 row\n"),
            " --skip-footer 1",
            "sign"
        ),
        ["Debit"]
    );

    let directory = set_up_directory(VAT_RULES, "country,net\nDE,100\nTotal\n");
    directory.write_file("vat.csv", "country,rate\nDE,0.19\n");
    assert_eq!(ask_column(&directory, " --skip-footer 1 --table Vat=vat.csv", "tax"), ["19"]);
}

#[test]
fn blank_row_is_skipped_if_a_field_is_required() {
    let directory = set_up_directory(STAGED_RULES, "amount,risk\n500,High\n,\n5,Low\n,\n");
    assert_eq!(ask_column(&directory, "", "row"), ["1", "3"]);
    assert_eq!(directory.run_json("eval r.thy --rows rows --label risk")["samples"], 2);
    assert_eq!(directory.run_json("test r.thy --rows rows")["passed"], 2);
    assert_eq!(directory.run_stdout("diff --old r.thy --new r.thy --rows rows").lines().count(), 1);
}

#[test]
fn separator_line_and_encoding_are_applied() {
    let directory = set_up_directory(SIGN_RULES, "sep=^\r\ntext^amount\r\nA;B^-3,50\r\nC^x\r\n");
    assert_eq!(read_column(&directory.run_command(ASK).stdout, "sign"), ["Debit"]);
    directory.assert_fails(ASK, "rows:4: ");
    for rows in [&b"city\nZ\xfcrich\n"[..], b"{\"city\": \"Z\xfcrich\"}\n"] {
        let directory = set_up_directory(&make_rules("", "r.city = \"Zürich\""), rows);
        directory.assert_fails(ASK, "--encoding");
        directory.assert_fails(&format!("{ASK} --encoding utf-8"), "not UTF-8");
        assert_eq!(ask_column(&directory, " --encoding latin1", "y"), ["Y"]);
    }
}

#[test]
fn keep_going_writes_failed_rows() {
    let directory = set_up_directory(SIGN_RULES, "id,amount\na,-1\nb,oops\nc\nd,2\n");
    let output = directory.run_command(&format!("{ASK} --keep-going --keep id"));
    assert_eq!((output.status, read_column(&output.stdout, "id").concat()), (1, "abcd".to_owned()));
    assert_eq!(read_column(&output.stdout, "sign"), ["Debit", "", "", "Other"]);
    assert_eq!(
        Vec::from_iter(
            read_column(&output.stdout, "error").iter().map(|error| error.get(..7).unwrap_or(""))
        ),
        ["", "rows:3:", "rows:4:", ""]
    );

    let output = set_up_directory(
        SIGN_RULES,
        "{\"id\": 1, \"amount\": \"x\"}\n{broken\n{\"id\": 3, \"amount\": 1}\n",
    )
    .run_command(&format!("{ASK} --keep-going --keep id --json"));
    let rows = Vec::from_iter(
        output.stdout.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()),
    );
    assert_eq!(
        (output.status, &rows[0]["id"], &rows[2]["sign"]),
        (1, &"1".into(), &"Other".into())
    );
    assert!(
        rows[0]["sign"].is_null() && rows[1]["error"].is_string() && rows[2]["error"].is_null()
    );
}

#[test]
fn row_that_reaches_a_limit_fails() {
    let rules = make_rules(
        "closed Count/1; fact Count(0); fact n > 0 & Count(n - 1) => Count(n);",
        "Count(r.n)",
    );
    let directory = set_up_directory(&rules, "n,y\n2,Y\n1000000,Y\n");
    for command_line in [
        ASK,
        "ask r.thy --rows rows --label y",
        "eval r.thy --rows rows --label y",
        "learn r.thy --rows rows --label y --holdout 0 -o o.thy",
    ] {
        let output = directory.run_command(&format!("{command_line} --max-steps 50000"));
        assert!(
            output.status == 1 && output.stderr.contains("limit"),
            "{command_line}: {}",
            output.stderr
        );
    }
}

#[test]
fn closed_pipe_keeps_the_exit_status() {
    let valid_rows = format!("amount\n{}", "1\n".repeat(100_000));
    let directory = set_up_directory(SIGN_RULES, &valid_rows);
    directory
        .write_file("bad.csv", format!("{valid_rows}oops\n"))
        .write_file("failing.thy", format!("default d: P;\n{}", "//? P ==> No\n".repeat(3000)));
    for (command_line, expected) in
        [(ASK, 0), ("ask r.thy --rows bad.csv", 1), ("test failing.thy --json", 1)]
    {
        let mut child = directory
            .build_command(command_line)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        assert_eq!(child.wait().unwrap().code(), Some(expected), "{command_line}");
    }

    let mut child = directory
        .build_command("ask r.thy --rows -")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    drop(child.stdout.take());
    stdin.write_all(b"amount\n").unwrap();
    let has_stopped_reading =
        (0..1000).any(|_| stdin.write_all("1\n".repeat(10_000).as_bytes()).is_err());
    drop(stdin);
    assert_eq!((child.wait().unwrap().code(), has_stopped_reading), (Some(141), true));
}
