//! `--table` for a predicate that is declared with `table`.

use crate::directory::{TestDirectory, read_column};

const BAND_RULES: &str = "record Case { age: integer }
decide Case.factor: decimal;
table Band { low_age: integer, high_age: integer?, factor: decimal } key low_age..=high_age;
default banded: c.factor = Band[c.age].factor;
";
const ASK_COMMAND: &str = "ask r.thy --table Band=t.csv --rows c.csv";

fn make_directory(table: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory
        .write_file("r.thy", BAND_RULES)
        .write_file("c.csv", "age\n10\n20\n90\n")
        .write_file("t.csv", table);
    directory
}

#[test]
fn columns_are_matched_by_name_and_an_empty_cell_is_null() {
    let directory = make_directory("Factor,note,High Age,low_age\n1.8,young,24,17\n1.1,,,25\n");
    assert_eq!(read_column(&directory.run_stdout(ASK_COMMAND), "factor"), ["", "1.8", "1.1"]);
}

#[test]
fn cells_are_parsed_by_declared_type_even_if_no_rule_reads_them() {
    let directory = TestDirectory::new();
    directory
        .write_file("r.thy", r#"table Code { code: text, since: date, is_open: bool, share: percent, mode: Air | Sea } key code;
            //? Code["007"].since = date("2024-01-31") & Code["007"].share = 0.51 ==> Yes[]
            //? Code("007", _, true, _, Sea) ==> Yes[]"#)
        .write_file("t.csv", "mode,share,is_open,since,code\nSea,51%,yes,31/01/2024,007\n");
    assert_eq!(directory.run_stdout("test r.thy --table Code=t.csv"), "2 passed, 0 failed\n");
}

#[test]
fn missing_or_duplicate_column_is_an_error() {
    make_directory("low_age,to,factor\n17,24,1.8\n").assert_fails(
        ASK_COMMAND,
        "t.csv has no column `high_age`, which the table `Band` declares; add that column, or rename one of `low_age`, `to`, `factor`",
    );
    make_directory("low_age,high_age,Factor,FACTOR\n17,24,1.8,2\n")
        .assert_fails(ASK_COMMAND, "are duplicates");
}

#[test]
fn row_errors_name_the_file_and_the_line() {
    for (row, expected_message) in [
        ("25,30,high", "t.csv:4: in the column `factor`: \"high\" is not"),
        ("25.5,30,1", "t.csv:4: in the column `low_age`: 25.5 is not"),
        (
            "25,30,",
            "t.csv:4: in the column `factor`: the cell is empty, but that column is required",
        ),
        ("24,,1", "t.csv:4: the ranges of `Band(24, null, 1)` and `Band(17, 24, 1.8)` overlap"),
        ("40,30,1", "t.csv:4: in `Band(40, 30, 1)`, the range `40..=30` has no values"),
    ] {
        make_directory(&format!("low_age,high_age,factor\n17,24,1.8\n\n{row}\n"))
            .assert_fails(ASK_COMMAND, expected_message);
    }
}

#[test]
fn duplicate_key_is_reported_against_facts_and_rows() {
    let directory = TestDirectory::new();
    directory
        .write_file("r.thy", "table Rate { code: text, fee: integer } key code; fact Rate(A, 1);");
    for (rows, expected_message) in [
        ("B,2\nA,3\n", "t.csv:3: `Rate(A, 3)` has the same key as `Rate(A, 1)`"),
        ("B,2\nC,3\nB,4\n", "t.csv:4: `Rate(B, 4)` has the same key as `Rate(B, 2)`"),
    ] {
        directory
            .write_file("t.csv", format!("code,fee\n{rows}"))
            .assert_fails("check r.thy --table Rate=t.csv", expected_message);
    }
}

#[test]
fn table_name_in_another_letter_case_is_an_error() {
    make_directory("low_age,high_age,factor\n17,24,1.8\n")
        .assert_fails("check r.thy --table band=t.csv", "the theory declares `Band`");
}
