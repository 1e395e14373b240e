//! The type of a column is inferred from how the rules use it.

use crate::directory::{TestDirectory, UNIQUE_LABEL_RULE, read_column};

const ASK: &str = "ask r.thy --rows d.csv --label y";

fn set_up_directory(statements: &str, condition: &str, rows: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    let rules = format!(
        "{UNIQUE_LABEL_RULE} {statements} default rule: {condition} => y(x, Y); default otherwise: y(x, N);"
    );
    directory.write_file("r.thy", rules).write_file("d.csv", rows);
    directory
}

fn ask_answers(directory: &TestDirectory, options: &str) -> String {
    read_column(&directory.run_stdout(&format!("{ASK}{options}")), "answer").concat()
}

#[track_caller]
fn evaluate_condition(condition: &str, rows: &str) -> String {
    ask_answers(&set_up_directory("", condition, rows), "")
}

#[test]
fn codes_keep_their_source_text() {
    assert_eq!(
        evaluate_condition(
            r#"phone(x, p) & starts_with(p, "+44")"#,
            "phone\n+447700900123\n447700900123\n"
        ),
        "YN"
    );
    assert_eq!(evaluate_condition(r#"version(x, "1.10")"#, "version\n1.10\n1.1\n"), "YN");
    assert_eq!(evaluate_condition(r#"land(x, "NA")"#, "land\nNA\nDE\n"), "YN");
    assert_eq!(
        evaluate_condition(
            r#"(size(x, "XL") | size(x, 42) | size(x, "1.10"))"#,
            "size\nXL\n42\n1.10\n1.1\n42E0\n"
        ),
        "YYYNN"
    );
}

#[test]
fn joined_columns_are_parsed_with_same_type() {
    let codes = "code\n12E3\n12000\n120E2\n";
    let directory = set_up_directory("", "code(x, c) & Blocked(c)", codes);
    assert_eq!(
        ask_answers(directory.write_file("b.csv", "code\n12E3\n"), " --table Blocked=b.csv"),
        "YNN"
    );
    assert_eq!(
        ask_answers(
            &set_up_directory(r#"fact Blocked("12000");"#, "code(x, c) & Blocked(c)", codes),
            ""
        ),
        "NYN"
    );
    assert_eq!(
        ask_answers(
            &set_up_directory("fact Blocked(12000), Blocked(A);", "code(x, c) & Blocked(c)", codes),
            ""
        ),
        "NYN"
    );

    let search_directory = set_up_directory(
        "",
        r#"zip(x, z) & starts_with(z, "1") & Limit(z, l) & total(x, t) & t > l"#,
        "zip,total\n10115,£7\n10115,£5\n",
    );
    assert_eq!(
        ask_answers(
            search_directory.write_file("l.csv", "zip,limit\n10115,£6.00\n"),
            " --table Limit=l.csv"
        ),
        "YN"
    );
}

#[test]
fn column_type_is_inferred_from_later_stage() {
    let stage = "default copy: amount(x, a) => due(x, a);";
    assert_eq!(
        ask_answers(
            &set_up_directory(stage, "due(x, d) & d > 1000", "amount\n\"£1,204.50\"\n£15\n"),
            ""
        ),
        "YN"
    );
}

#[test]
fn amounts_parse_in_accounting_formats() {
    let rows = "amount\n\"-£1,204.50\"\n£15.99\n\"(£2,067.00)\"\nNA\n#N/A\n-1e4\n";
    assert_eq!(evaluate_condition("amount(x, a) & a < -1000", rows), "YNYNNY");
    assert_eq!(
        evaluate_condition(
            "amount(x, a) & a = -1500.25",
            "id;amount\n1;-1.500,25\n2;-1 500,25 €\n3;3,10\n"
        ),
        "YYN"
    );
    set_up_directory("", "amount(x, a) & a > 1", "amount\n£5\n$5\n")
        .assert_fails(ASK, "d.csv:3: in the column `amount`: $5 is in $, but another cell is in £");
    set_up_directory("", "amount(x, a) & a > 1", "amount\n5\nfive\n")
        .assert_fails(ASK, "\"five\" is not a number");
}

#[test]
fn text_built_in_receives_source_text_of_number() {
    let condition = r#"price(x, p) & p > 1 & ends_with(p, ".00")"#;
    assert_eq!(evaluate_condition(condition, "price\n5.00\n5\n0.00\n£7.00\n"), "YNNY");
}

#[test]
fn each_column_has_its_own_decimal_mark() {
    assert_eq!(
        evaluate_condition("a(x, m) & b(x, n) & m < 2 & n > 2", "a;b\n1,234;1,234\n0,5;0.5\n"),
        "YN"
    );
    let ambiguous_directory =
        set_up_directory("", "v(x, n) & n < 100", "tags\tv\n1,2\t1.234\n3,4\t12.500\n");
    ambiguous_directory.assert_fails(ASK, "--decimal");
    assert_eq!(ask_answers(&ambiguous_directory, " --decimal point"), "YY");
}

#[test]
fn booleans_parse_in_all_supported_forms() {
    assert_eq!(
        evaluate_condition(r#"vip(x, "true")"#, "vip\nTrue\nFALSE\nyes\n0\n1\nNaN\n"),
        "YNYNYN"
    );
    set_up_directory("", r#"vip(x, "true")"#, "vip\nja\n")
        .assert_fails(ASK, "is not true, yes or 1");
}

#[test]
fn space_before_opening_quote_is_accepted() {
    let rows = format!("v, \"w\"\n1, \"a, b\"\n{}3,  \"a, b\"\n", "2, a b\n".repeat(40_000));
    assert_eq!(evaluate_condition(r#"w(x, "a, b")"#, &rows), format!("Y{}Y", "N".repeat(40_000)));
    assert_eq!(evaluate_condition(r#"w(x, "a b")"#, &rows), format!("N{}N", "Y".repeat(40_000)));
}

#[test]
fn empty_cell_is_missing_and_idk_text_is_data() {
    assert_eq!(
        ask_answers(&set_up_directory("closed age/2;", "!age(x, _)", "id,age\n1,30\n2,\n"), ""),
        "NY"
    );
    let directory = TestDirectory::new();
    directory
        .write_file("r.thy", "default echo: said(x, s) => y(x, s);")
        .write_file("d.csv", "said,y\nIDK,IDK\nHi,hi\n");
    assert_eq!(directory.run_stdout(ASK), "row,answer,because\n1,IDK,echo\n2,Hi,echo\n");
    assert_eq!(directory.run_json("eval r.thy --rows d.csv --label y")["correct"], 0.5);
}

#[test]
fn cost_labels_are_parsed_like_row_labels() {
    let directory = TestDirectory::new();
    directory
        .write_file("r.thy", r#"default all: y(x, "1.10");"#)
        .write_file("d.csv", "v,y\n1,1.20\n")
        .write_file("c.csv", "correct,given,cost\n1.20,1.10,3\n");
    assert_eq!(
        directory.run_json("eval r.thy --rows d.csv --label y --costs c.csv")["accuracy"],
        -3.0
    );
}

#[test]
fn typo_lint_skips_column_names_and_reports_unmatched_conclusions() {
    let directory = TestDirectory::new();
    directory
        .write_file("r.thy", "default rate: data(x, v) & Rate(v) => date(x, v); fact Rate(A);")
        .write_file("d.csv", "data,date\nA,A\n");
    assert!(directory.run_command("check r.thy").stderr.contains("no fact or rule gives `data`"));
    assert_eq!(directory.run_command("eval r.thy --rows d.csv --label date").stderr, "");

    directory
        .write_file(
            "r.thy",
            format!(r#"{UNIQUE_LABEL_RULE} default d: v(x, 1) => y(x, "Utilites"); default e: y(x, "no");"#),
        )
        .write_file("d.csv", "v,y\n1,Utilities\n2,no\n");
    assert!(
        directory
            .run_command("eval r.thy --rows d.csv --label y")
            .stderr
            .ends_with("never right: Utilites (the data has Utilities)\n")
    );
}

#[test]
fn copied_column_does_not_inherit_type_of_other_columns() {
    let directory = TestDirectory::new();
    directory.write_file(
        "r.thy",
        format!(
            "{UNIQUE_LABEL_RULE} default big: a(x, v) & v > 10 => y(x, v); default copy: b(x, v) => y(x, v);"
        ),
    );
    directory.write_file("d.csv", "a,b,y\n£11,007,11\n1,007,007\n1,12E3,12E3\n1,NA,NA\n");
    assert_eq!(ask_answers(&directory, ""), "1100712E3NA");
    assert_eq!(directory.run_json("eval r.thy --rows d.csv --label y")["correct"], 1.0);
}

#[test]
fn cell_equal_to_label_name_is_not_a_header() {
    assert_eq!(evaluate_condition("amount(x, a) & a > 15", "type,amount\nSale,10\nY,20\n"), "NY");
}

#[test]
fn explicit_decimal_mark_is_not_overridden() {
    set_up_directory("", "a(x, v) & v > 100", "a\n1.200\n\"1,50\"\n")
        .assert_fails(&format!("{ASK} --decimal point"), "a different decimal mark");
}
