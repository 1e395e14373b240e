//! `ask`, `check`, `repl` and `completions`.

use std::fs;

use crate::directory::{NIXON, TestDirectory};

#[test]
fn ask_prints_one_answer_per_line() {
    let directory = TestDirectory::new();
    directory
        .write_file("order.thy", "\u{feff}order hawk,\r\ndove;\r\n")
        .write_file("queries", "Pacifist(Penn)\n\nPacifist(Ford)\n");
    assert_eq!(
        directory.run_stdout("ask nixon.thy order.thy -q Pacifist(Nixon) --queries queries"),
        "No\nYes[]\nIDK\n"
    );
    assert_eq!(
        directory.run_stdout("ask nixon.thy --all -q Pacifist(?x) -q Republican(Penn)"),
        "Yes[?x = Nixon]\nYes[?x = Penn]\nIDK\n"
    );
    assert_eq!(
        directory.run_stdout("ask nixon.thy -q Pacifist(?x) --max-steps 1"),
        "IDK (limit)\n"
    );
    assert_eq!(
        directory.run_stdout("ask nixon.thy --abduce -q !Pacifist(?x)"),
        "Yes[?x = Nixon] assuming {hawk(Nixon)}\n"
    );
    assert_eq!(
        directory.run_stdout("ask nixon.thy --abduce --first 1 -q Pacifist(?x)").lines().count(),
        1
    );
    assert_eq!(directory.run_json("ask nixon.thy -q Republican(?x)")["bindings"]["x"], "Nixon");
    let output_json = directory.run_json("ask nixon.thy -q Pacifist(Nixon) --why");
    assert_eq!(output_json["explanation"]["proof"][2]["rules"][0]["line"], 1);
    assert_eq!(
        output_json["explanation"]["rivals"][0]["fate"]["overruled"][0]["instance"],
        "dove(Nixon)"
    );
    assert_eq!(output_json["dependence"]["varies"][0][0]["reply"], "No");
}

#[test]
fn exit_status_distinguishes_input_errors_from_usage_errors() {
    let directory = TestDirectory::new();
    assert_eq!(directory.run_stdout("check nixon.thy"), "ok: 2 hypotheses, 0 warnings\n");
    directory
        .write_file("bad.thy", "\nfact Quaker(penn);")
        .assert_fails("check nixon.thy bad.thy", "bad.thy:2:13");
    directory
        .write_file("queries", "Quaker(Penn)\nQuaker(")
        .assert_fails("ask nixon.thy --queries queries", "queries:2");
    directory.assert_fails("check absent.thy", "cannot open absent.thy");
    assert_eq!(
        ["ask nixon.thy", "eval nixon.thy --rows rows.csv", "check"]
            .map(|command_line| directory.run_command(command_line).status),
        [2; 3]
    );
}

#[test]
fn query_typo_is_reported() {
    let directory = TestDirectory::new();
    for (query, suggestion) in
        [("Pasifist(Penn)", "`Pacifist/1`"), ("\"Quaker(Penn, 1)\"", "`Quaker/1`")]
    {
        directory.write_file("log.csv", format!("query,answer\nUnrelated(Penn),No\n{query},Yes\n"));
        let output = directory.run_command("eval nixon.thy --samples log.csv");
        assert!(
            output.status == 1
                && output.stderr.contains("log.csv:3")
                && output.stderr.contains(suggestion),
            "{}",
            output.stderr
        );
    }
    let output = directory.run_command("ask nixon.thy -q Pasifist(Penn)");
    assert!(
        output.stdout == "IDK\n" && output.stderr.contains("`Pacifist/1`"),
        "{}",
        output.stderr
    );
}

#[test]
fn repl_continues_after_error_and_preserves_order() {
    let directory = TestDirectory::new();
    directory.write_file(
        "typed",
        ":order hawk\n:add fact !Quaker(Penn)\n:nonsense\n:add default last: Pacifist(x)\n:order\n\
         Pacifist(Nixon)\n:disable last\n:why-not Pacifist(Ford)\n:save nixon.thy\n:save new.thy\n",
    );
    let input_file = fs::File::open(directory.0.path().join("typed")).unwrap();
    let output = directory.build_command("repl nixon.thy").stdin(input_file).output().unwrap();
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(
        stdout.starts_with("hawk, dove\nhawk, dove, last\nNo\nIDK\n")
            && stdout.contains("Quaker(Ford)"),
        "{stdout}"
    );
    assert_eq!(stderr.lines().filter(|line| line.starts_with("error")).count(), 3, "{stderr}");
    assert_eq!(
        (
            directory.read_file("nixon.thy").as_str(),
            directory.run_command("ask new.thy -q Pacifist(Nixon)").stdout.as_str()
        ),
        (NIXON, "No\n")
    );
}

#[test]
fn completions_include_options() {
    assert!(TestDirectory::new().run_command("completions bash").stdout.contains("--holdout"));
}

#[test]
fn default_named_like_column_is_rejected() {
    let directory = TestDirectory::new();
    let self_referencing_rule =
        "default status: status(x, s) & s != \"clear\" => loan(x, \"refuse\");";
    let colliding_rule = "default status: net_income(x, i) => loan(x, i);";
    for (theory, expected_message) in [
        (self_referencing_rule, "also the name of this default"),
        (colliding_rule, "both a column and a hypothesis"),
    ] {
        let output = directory
            .write_file("more.thy", theory)
            .run_command("ask loans.thy more.thy --rows rows.csv --label loan");
        assert!(
            output.status == 1 && output.stderr.contains(expected_message),
            "{}",
            output.stderr
        );
    }
}
