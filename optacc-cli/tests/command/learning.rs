//! `learn`, `eval` and `simplify`, and their reports.

use serde_json::Value;

use crate::directory::{ROWS, TestDirectory};

#[test]
fn learned_order_has_same_accuracy_in_eval() {
    let directory = TestDirectory::new();
    for method in ["fit", "optacc", "sequential", "global"] {
        let learned = directory.run_json(&format!(
            "learn loans.thy --rows rows.csv --label loan -o out.thy --holdout 0 --method {method}"
        ));
        assert_eq!(
            (&learned["accuracy_before"], &learned["accuracy_after"]),
            (&0.625.into(), &0.875.into())
        );
        assert!(directory.read_file("out.thy").ends_with("order debtor, earner;\n"));
    }
    assert_eq!(
        directory.run_json("eval loans.thy out.thy --rows rows.csv --label loan")["accuracy"],
        0.875
    );
    assert_eq!(
        directory.run_stdout("ask loans.thy out.thy --rows rows.csv --label loan"),
        "row,answer,because\n1,refuse,debtor\n2,grant,earner\n3,refuse,debtor\n4,,\n"
    );
}

#[test]
fn eval_applies_sample_weights_and_utilities() {
    let directory = TestDirectory::new();
    directory.write_file("log.csv", "Query,Answer,Weight\nPacifist(Nixon),no,3\nPacifist(?x),Yes[?x = Penn] or Yes[?x = Nixon],1\nPacifist(Ford),No,4\n");
    directory.write_file("costs.csv", "correct,given,cost\nNo,Yes,3\n");
    let evaluate_accuracy = |options: &str| {
        directory.run_json(&format!("eval nixon.thy --samples log.csv{options}"))["accuracy"]
            .clone()
    };
    assert_eq!(
        ["", " --idk 0", " --costs costs.csv"].map(evaluate_accuracy),
        [0.375, 0.125, -2.625]
    );
    directory.write_file("log.csv", "query,answer\nPacifist(Nixon),IDK\n").assert_fails(
        "eval nixon.thy --samples log.csv",
        "log.csv: line 2: `Pacifist(Nixon)` has no categorical",
    );
    directory
        .write_file("log.csv", "query,answer\n")
        .assert_fails("learn nixon.thy --samples log.csv -o out.thy", "no rows");
    directory
        .write_file("log.csv", "query,answer,weight\nPacifist(Nixon),No,heavy\n")
        .assert_fails(
            "learn nixon.thy --samples log.csv -o out.thy",
            "log.csv:2: in the column `weight`",
        );
    directory
        .write_file("log.csv", "")
        .assert_fails("learn nixon.thy --samples log.csv -o out.thy", "log.csv is empty");
}

#[test]
fn report_has_every_section_and_escapes_html() {
    let directory = TestDirectory::new();
    directory.write_file("odd.csv", format!("{ROWS}9,clear,<script>\n"));
    let output = directory.run_command(
        "learn loans.thy --rows odd.csv --label loan --holdout 0 -o o.thy --report r.html",
    );
    assert_eq!((output.status, output.stderr.as_str()), (0, ""));
    let report = directory.read_file("r.html");
    let conflict_row = r#"<code>earner</code></a></td><td>1</td><td>100.0%</td><td>0.0%</td>"#;
    for expected in [
        "majority vote",
        "debtor (from 2 to 1)",
        "line 6",
        "where &lt;script&gt; is correct",
        conflict_row,
    ] {
        assert!(report.contains(expected), "{expected} is not in {report}");
    }
    assert!(!report.contains("<script"));
    assert_eq!(
        directory
            .run_command("learn loans.thy --rows rows.csv --label loan -o new --report new")
            .status,
        1
    );
}

#[test]
fn simplify_writes_standalone_theory() {
    let directory = TestDirectory::new();
    let output = directory.run_command(
        "simplify loans.thy --rows rows.csv --label loan --max-error 0.25 -o s.thy --plot s.svg",
    );
    assert_eq!(output.status, 0, "{}", output.stderr);
    assert!(
        directory.read_file("s.thy").matches("default").count() < 2
            && directory.read_file("s.svg").contains("<svg")
    );
    let metrics: Value = serde_json::from_str(
        &directory.run_command("eval s.thy --rows rows.csv --label loan --json").stdout,
    )
    .unwrap();
    assert!(metrics["accuracy"].as_f64() >= Some(0.75));
}

#[test]
fn revised_theory_escapes_cell_text() {
    let directory = TestDirectory::new();
    let cell = "\"x\"\") => false; */\nfact false; // \\\"";
    let rows: String =
        (0..60).map(|row| format!("1,{cell},grant\n1,other{row},refuse\n")).collect();
    directory.write_file("odd.csv", format!("n,note,loan\n{rows}")).write_file(
        "odd.thy",
        "fact loan(x, a) & loan(x, b) => a = b;
        default all: n(x, 1) => loan(x, \"grant\"); default rest: n(x, _) => loan(x, \"refuse\");
        default noted: note(x, v) & v = \"rare\" => loan(x, \"refuse\");",
    );
    directory
        .run_stdout("learn odd.thy --rows odd.csv --label loan --revise --holdout 0 -o out.thy");
    assert!(
        directory.read_file("out.thy").contains("fact false"),
        "{}",
        directory.read_file("out.thy")
    );
    assert!(
        directory
            .run_stdout("eval odd.thy out.thy --rows odd.csv --label loan")
            .contains("100.0% correct")
    );
}
