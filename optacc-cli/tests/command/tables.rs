//! CSV files load as facts and as rows.

use crate::directory::{ROWS, TestDirectory};

#[test]
fn table_rows_load_as_facts() {
    let directory = TestDirectory::new();
    directory
        .write_file("quakers.csv", "name\nFox\n")
        .write_file("pairs.csv", "a,b\nA,B\n")
        .write_file("gap.csv", "a,b\nA,\n");
    assert_eq!(
        directory.run_stdout("ask nixon.thy --table Quaker=quakers.csv -q Pacifist(Fox)"),
        "Yes[]\n"
    );
    directory.assert_fails("check nixon.thy --table Quaker=pairs.csv", "the rules use `Quaker/1`");
    directory.assert_fails(
        "check nixon.thy --table Pair=gap.csv",
        "gap.csv:2: in the column `b`: the cell is empty",
    );
}

#[test]
fn table_parsing_is_independent_of_dialect_and_encoding() {
    let directory = TestDirectory::new();
    let expected = directory.run_stdout("ask loans.thy --rows rows.csv --label loan");
    let utf16: Vec<u8> = format!("\u{feff}{}", ROWS.replace(',', "\t").replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let variants = [
        ROWS.replace(',', ";").replace('.', ","),
        format!("\u{feff}{}", ROWS.replace('\n', "\r\n")),
        format!("Loans, by quarter\n\n{}", ROWS.replace("\n4", "\n \n\n4")),
        format!("sep=;\nLoans;;\n{}", ROWS.replace(',', ";")),
        ROWS.replace("net_income,status,loan", "\"Net\nIncome\", STATUS ,Loan")
            .replace(",in debt", ", in debt "),
        ROWS.lines().map(|line| format!(",{line},\n")).collect(),
    ];
    for bytes in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        directory.write_file("saved.csv", &bytes);
        assert_eq!(
            directory.run_stdout("ask loans.thy --rows saved.csv --label loan"),
            expected,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
        assert_eq!(
            directory.run_json("eval loans.thy --rows saved.csv --label loan")["accuracy"],
            0.625
        );
    }
}

#[test]
fn input_that_prevents_rule_from_firing_is_an_error() {
    let directory = TestDirectory::new();
    for (rows, expected) in [
        (ROWS.replace("status", "stauts"), "`status` matches no column"),
        (
            ROWS.replace("1.25,in debt", "1.25,In Debt"),
            "bad.csv:4: in the column `status`: \"In Debt\" differs",
        ),
        (ROWS.replace("clear,grant", "clear,Grant"), "bad.csv:3: in the column `loan`"),
        (
            ROWS.replace("3.5", "unknown"),
            "bad.csv:2: in the column `net_income`: \"unknown\" is not a number",
        ),
        (ROWS.replace("4,clear", "4,4,clear"), "bad.csv:3: this row has 4 cells"),
        ("net_income;status;loan\n1,250;clear;grant\n".to_owned(), "--decimal"),
    ] {
        directory
            .write_file("bad.csv", rows)
            .assert_fails("eval loans.thy --rows bad.csv --label loan", expected);
    }
    directory.write_file("bad.csv", ROWS.replace("3.5", "unknown"));
    assert_eq!(
        directory.run_json("eval loans.thy --rows bad.csv --label loan --missing unknown")["accuracy"],
        0.875
    );
    directory
        .write_file("more.thy", "default clean: !status(x, \"in debt\") => loan(x, \"grant\");");
    directory.assert_fails(
        "eval loans.thy more.thy --rows rows.csv --label loan",
        "add `closed status/2;`",
    );
}

#[test]
fn table_that_could_drop_rows_is_reported() {
    let directory = TestDirectory::new();
    directory.write_file("banned.thy", "closed E/2; fact !E(Ann, Bad) => Ok;");
    for (table, expected_message) in [
        ("a,b\nBob,\"x\nAnn,Bad\n", "the quote that opens on line 2"),
        ("a,b\nBob,\"x\nAnn,Bad\nCy,\"y\" z\n", "the quote that opens on line 2"),
        (",b\nAnn,Bad\nBob,Bad\n", "gives `E/1`"),
        ("a,\nAnn,Bad\nBob,Bad\n", "t.csv:2: `Ann`, `Bad` is read as the header"),
        ("Banned,May\n\na,b\nAnn,Bad\nBob,Bad\n", "t.csv:1: `Banned`, `May` is read as the header"),
        ("1,2\n2,3\n", "put a header line"),
        ("a,b\n1,Ann,Bad\n2,Bob,Bad\n", "t.csv:2: this row has 3 cells, but the header has 2"),
        ("a,b\nx,Ann,Bad\ny,Bob,Bad\n", "t.csv:2: this row has 3 cells"),
    ] {
        let output = directory
            .write_file("t.csv", table)
            .run_command("ask banned.thy --table E=t.csv -q Ok");
        assert!(output.stderr.contains(expected_message), "{table}: {}", output.stderr);
    }
    for table in [
        "a,b\nBob,\"x\n\"\"y\"\"\"\nAnn,Bad\n",
        "Banned\n\na,b\nAnn,Bad\nBob,x\n",
        "a,b\nAnn,Bad,\nBob,x,\nCy,y,\n",
        "a,b\n\nAnn,Bad\n\nBob,x\n\n",
    ] {
        let output = directory
            .write_file("t.csv", table)
            .run_command("ask banned.thy --table E=t.csv -q E(Ann,Bad)");
        assert_eq!((output.stdout.as_str(), output.stderr.as_str()), ("Yes[]\n", ""), "{table}");
    }
    let output = directory
        .write_file("t.csv", "query,answer,wieght\nPacifist(Penn),Yes,9\n")
        .run_command("eval nixon.thy --samples t.csv");
    assert!(output.status == 1 && output.stderr.contains("`wieght`"), "{}", output.stderr);
}

#[test]
fn row_error_reports_line_number_for_any_line_ending() {
    let directory = TestDirectory::new();
    let lines = [
        "net_income,status,loan",
        "1,\"all",
        "paid\",refuse",
        "",
        "",
        "much,\"all",
        "paid\",grant",
    ];
    for line_ending in ["\n", "\r\n", "\r"] {
        let output = directory
            .write_file("t.csv", lines.join(line_ending))
            .run_command("eval loans.thy --rows t.csv --label loan");
        assert!(output.stderr.contains("t.csv:6:"), "{line_ending:?}: {}", output.stderr);
    }
}

#[test]
fn empty_row_keeps_its_number_and_unlabelled_row_is_excluded() {
    let directory = TestDirectory::new();
    directory.write_file(
        "gaps.csv",
        "net_income,status,loan\n3,clear,grant\n,,\n\n,\n1,in debt,\n1,in debt,refuse\n",
    );
    let ask_output = directory.run_command("ask loans.thy --rows gaps.csv --label loan");
    assert_eq!(
        ask_output.stdout,
        "row,answer,because\n1,grant,earner\n2,,\n3,,\n4,refuse,debtor\n5,refuse,debtor\n"
    );
    assert!(
        ask_output.stderr.contains("2 of 5 rows have only empty cells"),
        "{}",
        ask_output.stderr
    );
    let eval_output = directory.run_command("eval loans.thy --rows gaps.csv --label loan");
    assert!(
        eval_output.stdout.contains("of 2 rows") && eval_output.stderr.ends_with("left out: 3\n"),
        "{}",
        eval_output.stderr
    );
    directory.write_file("gaps.csv", "net_income,status,loan\n3,clear,\n");
    directory.assert_fails(
        "eval loans.thy --rows gaps.csv --label loan",
        "no row of gaps.csv has a label",
    );
}

#[test]
fn keep_copies_column_verbatim() {
    let directory = TestDirectory::new();
    directory.write_file(
        "ids.csv",
        "\"Id, old\",net_income,status,row\n007,3.50,clear,1\n=A1,-1,in debt,2\n",
    );
    let ask_command = "ask loans.thy --rows ids.csv --label loan --keep";
    assert_eq!(
        directory.run_stdout(&format!("{ask_command} id_old --keep net_income")),
        "row,\"Id, old\",net_income,answer,because\n1,007,3.50,grant,earner\n2,'=A1,-1,refuse,debtor\n"
    );
    assert!(
        directory
            .run_stdout(&format!("{ask_command} id_old --json"))
            .contains(r#""Id, old":"=A1""#)
    );
    directory.assert_fails(&format!("{ask_command} id"), "has no column `id`");
    directory.assert_fails(&format!("{ask_command} row"), "cannot be kept");
}
