//! A cell is parsed exactly, or is an error.

use super::fixtures::{ASK, SIGN_RULES, ask_column, ask_condition, make_rules, set_up_directory};
use crate::directory::read_column;

#[test]
fn near_miss_is_an_error_in_every_format() {
    let cases = [
        ("record R { city: text }", r#"r.city in ["Zürich", "5411", "New York"]"#),
        ("", r#"r.city != "Zürich" & r.city != "5411" & r.city != "New York""#),
        (r#"closed Zone/1; fact Zone("Zürich"), Zone("5411"), Zone("New York");"#, "Zone(r.city)"),
        (
            "decide home: text; default copy: r.home = r.city;",
            r#"r.home in ["Zürich", "5411", "New York"]"#,
        ),
    ];
    for (declarations, condition) in cases {
        let rules = make_rules(declarations, condition);
        for format_rows in [
            |cell: &str| format!("city\n{cell}\n"),
            |cell: &str| format!("{{\"city\": \"{cell}\"}}\n"),
        ] {
            for cell in
                ["ZÜRICH", "zu\u{308}rich", "Zürich\u{200b}", "New\u{a0}York", "5411.0", "5411.00"]
            {
                set_up_directory(&rules, format_rows(cell))
                    .assert_fails(ASK, "differs from the rules'");
            }
            let ask_cell = |cell| ask_column(&set_up_directory(&rules, format_rows(cell)), "", "y");
            assert_eq!(ask_cell("Zu\u{308}rich"), ask_cell("Zürich"));
            ["Zurich", "New-York", "05411", "5411.000"]
                .into_iter()
                .for_each(|cell| assert_eq!(ask_cell(cell), ask_cell("Bern"), "{cell}"));
        }
    }
    set_up_directory(&make_rules("", r#""sale" in r.tags"#), "{\"tags\": [\"Sale\"]}\n")
        .assert_fails(ASK, "only by letter case");
    assert_eq!(ask_condition("", r#"lower(r.city) = "bern""#, "city\nBERN\n"), "Y");
    assert_eq!(
        ask_condition("", r#"contains(r.city, "u\u{308}")"#, "city\nZürich\nZu\u{308}rich\nBern\n"),
        "YYN"
    );
}

#[test]
fn column_compared_with_a_number_holds_numbers() {
    for condition in ["r.n != 0", "r.n = 5", "r.n in [1, 5]"] {
        for rows in ["n\n5\n-\n", "n\n2024-01-31\n", "{\"n\": \"-\"}\n"] {
            set_up_directory(&make_rules("", condition), rows).assert_fails(ASK, "is not a number");
        }
        assert_eq!(ask_condition("", condition, "{\"n\": \"5\"}\n"), "Y");
    }
}

#[test]
fn decimal_marks_must_agree_throughout_the_file() {
    let rows = format!("id;amount\n{}1;-2,5\n2;-2.5\n", "1;1\n".repeat(30_000));
    set_up_directory(SIGN_RULES, rows).assert_fails(ASK, "different decimal mark");
}

#[test]
fn time_of_day_needs_a_declared_unit() {
    let (rows, midnight_rows) = (
        "a,b\n2021-06-09 10:00,2021-07-01 10:00\n",
        "a,b\n2021-06-09 00:00:00,2021-07-01T00:00:00Z\n",
    );
    for condition in [
        "r.b - r.a <= 179",
        r#"r.a < r.b & r.b >= date("2021-01-01")"#,
        "weekday(r.a) < 9 & r.b - r.a < 30",
    ] {
        set_up_directory(&make_rules("", condition), rows).assert_fails(ASK, "has a time of day");
    }
    for condition in [
        "r.a < r.b",
        "weekday(r.a) = 3",
        "date(r.b) - date(r.a) = 22",
        "timestamp(r.b) - timestamp(r.a) = 1900800",
    ] {
        assert_eq!(ask_condition("", condition, rows), "Y", "{condition}");
    }
    for rows in [midnight_rows, "{\"a\": \"2021-06-09T00:00:00.000\", \"b\": \"2021-07-01\"}\n"] {
        assert_eq!(ask_condition("record R { a: date, b: date }", "r.b - r.a = 22", rows), "Y");
    }
}

#[test]
fn two_digit_years_need_the_date_order() {
    let directory = set_up_directory(
        &make_rules("", r#"r.day = date("2024-02-29")"#),
        "day\n20240229\n29/02/24\n",
    );
    directory.assert_fails(ASK, "--dates");
    let output = directory.run_command(&format!("{ASK} --dates dmy"));
    assert_eq!(read_column(&output.stdout, "y"), ["Y", "Y"]);
    assert_eq!(output.stderr.matches("1969 to 2068").count(), 1);
}

#[test]
fn percentages_require_percent_type() {
    let (declaration, condition) = ("record R { usage: percent }", "r.usage = 0.51");
    assert_eq!(ask_condition(declaration, condition, "usage\n51%\n0.51\n0.51%\n"), "YYN");
    assert_eq!(
        ask_condition(declaration, condition, "{\"usage\": \"51%\"}\n{\"usage\": 0.51}\n"),
        "YY"
    );
    for rows in ["usage\n51\n", "{\"usage\": 51}\n"] {
        set_up_directory(&make_rules(declaration, condition), rows).assert_fails(ASK, "has no `%`");
    }
    for declaration in ["", "record R { usage: decimal }"] {
        for rows in ["usage\n51%\n", "{\"usage\": \"51%\"}\n"] {
            set_up_directory(&make_rules(declaration, condition), rows)
                .assert_fails(ASK, "declare the field `percent`");
        }
    }
    assert_eq!(
        ask_condition(
            "record percent { n: integer } record R { p: percent }",
            "r.p.n = 1",
            "{\"p\": {\"n\": 1}}\n"
        ),
        "Y"
    );
}

#[test]
fn json_numbers_keep_every_digit() {
    let rules = "record R { total: decimal } decide R.copy: decimal; default d: r.copy = r.total;
        //? {\"total\": 12345678901234567.89} ==> {\"copy\": 12345678901234567.88}";
    let directory = set_up_directory(
        rules,
        "{\"id\": 89014103211118510721, \"total\": 12345678901234567.89}\n",
    );
    assert_eq!(ask_column(&directory, " --keep id", "id"), ["89014103211118510721"]);
    assert!(
        directory.run_stdout(&format!("{ASK} --json")).contains("\"copy\":12345678901234567.89,")
    );
    assert!(
        directory
            .run_stdout(&format!("{ASK} --json --label copy"))
            .contains("\"answer\":12345678901234567.89,")
    );
    assert!(
        directory
            .run_stdout("ask r.thy --json -q ?x=1/3")
            .contains("\"x\":0.3333333333333333333333333333333333}")
    );
    directory.assert_fails("test r.thy", "1 of 1 tests failed");
    for rows in
        ["{\"total\": 1, \"total\": 2}", "{\"total\": 1, \"more\": [{\"a\": 1, \"\\u0061\": 2}]}"]
    {
        set_up_directory(rules, rows).assert_fails(ASK, "is a duplicate");
    }
}

#[test]
fn invisible_characters_are_rejected_under_lower() {
    let condition = "lower(r.city) = \"new york\"";
    assert_eq!(ask_condition("", condition, "city\nNEW York\nSaint\u{a0}Paul\n"), "YN");
    set_up_directory(&make_rules("", condition), "city\nNew\u{a0}York\n")
        .assert_fails(ASK, "invisible");
}
