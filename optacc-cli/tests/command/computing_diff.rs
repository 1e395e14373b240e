//! The soundness of `diff` for settled reads, typed tables, definitions, ranges and inner records.

use optacc_core::Theory;
use optacc_upkeep::{Change, Changes};
use serde_json::{Value, json};

use crate::computing_audit::TIE_RULES;
use crate::computing_tests::DRIVER_RULES;
use crate::directory::{TestDirectory, read_column};

const DECLARATIONS: &str = "record Case { n: integer in 0..=50 } decide Case.result: integer;";

/// Compares `source` with the version in which `old_text` is replaced by `new_text`.
fn diff_edit(source: &str, old_text: &str, new_text: &str) -> Value {
    assert!(source.contains(old_text), "{old_text}");
    TestDirectory::new()
        .write_file("a.thy", source)
        .write_file("b.thy", source.replace(old_text, new_text))
        .run_json("diff --old a.thy --new b.thy")
}

#[test]
fn edit_that_changes_an_answer_is_not_equivalent() {
    let lookup = "table Band { low: integer, high: integer, x: integer, y: integer } key low..high;
        fact Band(0, 9, 1, 2); default looked_up: c.result = Band[c.n].x;";
    let flags = "decide Case.flags: [F | G]; const LIMIT = 5;
        default denied: c.n > 9 => !(F in c.flags); default flagged: c.n > LIMIT => F in c.flags;
        fact c.n >= 0 => c.result = len(c.flags);";
    let function = "function scale(value) = value * 2; default scaled: c.result = (scale(c.n) if c.n > 3 else 0);";
    for (rules, old_text, new_text) in [
        (lookup, "].x", "].y"),
        (lookup, "9, 1, 2", "9, 3, 2"),
        (lookup, "low..high", "low..=high"),
        (lookup, "x: integer, y", "y: integer, x"),
        (flags, "LIMIT = 5", "LIMIT = 6"),
        (flags, "const", "order flagged, denied; const"),
        (function, "* 2", "* 3"),
        (function, "else 0", "else 1"),
    ] {
        let diff = diff_edit(&format!("{DECLARATIONS} {rules}"), old_text, new_text);
        let is_reported = |key: &str| {
            diff[key].as_array().unwrap().iter().any(|entry| entry["decision"] == "result")
        };
        assert!(is_reported("changes") || is_reported("unsure"), "{new_text}: {diff}");
    }
}

#[test]
fn edit_outside_a_range_is_equivalent() {
    let source = format!("{DECLARATIONS} default low: c.n < 60 => c.result = 1;");
    assert_eq!(diff_edit(&source, "< 60", "< 70")["equivalent"], true);
}

#[test]
fn example_is_within_the_ranges_of_both_versions() {
    let source = "record Case { n: integer in 20..=50 } decide Case.result: integer; default a: c.result = 1;";
    let diff = diff_edit(
        source,
        "20..=50 } decide Case.result: integer;",
        "0..=50 } decide Case.result: integer; default b: c.result = 2;",
    );
    assert_eq!(diff["examples"], json!([{"n": 20}]));
}

#[test]
fn error_differs_from_no_answer() {
    let source = format!("{DECLARATIONS} {TIE_RULES}");
    for (old_text, new_text, expected_message) in [
        ("result: integer", "result: integer required", "`result` is required"),
        (
            "Rate(1, 5), Rate(1, 6)",
            "Rate(1, 5), Rate(1, 6), Rate(2, 5), Rate(2, 6)",
            "`rate` is in doubt",
        ),
    ] {
        let diff = diff_edit(&source, old_text, new_text);
        let message = diff["changes"][0]["new"]["error"].as_str().unwrap_or_default();
        assert!(message.contains(expected_message), "{diff}");
    }
}

#[test]
fn changed_rows_include_those_that_become_undecided() {
    let source = format!("{DECLARATIONS} {TIE_RULES} default large: c.n > 5 => c.result = 1;");
    let output = TestDirectory::new()
        .write_file("a.thy", &source)
        .write_file("b.thy", source.replace("result: integer", "result: integer required"))
        .write_file("c.csv", "n\n1\n9\n")
        .run_command("diff --old a.thy --new b.thy --rows c.csv");
    assert_eq!(read_column(&output.stdout, "decision"), ["result"], "{}", output.stderr);
    assert!(
        read_column(&output.stdout, "new_because")[0].starts_with("error: `result` is required"),
        "{}",
        output.stdout
    );
    assert!(
        output.stderr.contains("from no answer to an error (`result` is required"),
        "{}",
        output.stderr
    );
}

#[test]
fn inner_decision_changes_only_if_its_dependencies_do() {
    for (old_text, new_text, expected_decisions) in [
        ("d.points > 5", "d.points > 6", vec!["High in drivers[0].marks", "High in owner.marks"]),
        ("d.points >= 0", "d.points >= 1", vec!["drivers[0].status", "owner.status"]),
        (
            "default halved",
            "order good, bad, halved, high, odd, decline, accept; default halved",
            vec!["drivers[0].status", "outcome"],
        ),
        (
            "decimal;\ndecide Driver",
            "decimal required;\ndecide Driver",
            vec!["drivers[0].claims[0].payout", "owner.claims[0].payout"],
        ),
        ("default halved", "const UNUSED = 1; default halved", vec![]),
    ] {
        let diff = diff_edit(DRIVER_RULES, old_text, new_text);
        let entries =
            ["unsure", "changes"].into_iter().flat_map(|key| diff[key].as_array().unwrap());
        let mut decisions =
            Vec::from_iter(entries.map(|entry| entry["decision"].as_str().unwrap()));
        decisions.dedup();
        assert_eq!(decisions, expected_decisions, "{new_text}: {diff}");
    }
}

#[test]
fn inner_changes_are_listed_by_path() {
    let old = Theory::parse(DRIVER_RULES).unwrap();
    let new =
        Theory::parse(&DRIVER_RULES.replace("> q.limit", ">= q.limit").replace(">= 0", "> 0"))
            .unwrap();
    let list_changes = |points: [i64; 3]| {
        let case = json!({"limit": 6, "drivers": points.map(|points| json!({"points": points, "claims": []}))});
        let inputs = [old.input(&case).unwrap(), new.input(&case).unwrap()];
        Change::list_inner_changes([(&old, &inputs[0]), (&new, &inputs[1])]).unwrap()
    };
    let changes = list_changes([6, 1, 6]);
    assert_eq!(
        Vec::from_iter(changes.iter().map(|change| &change.decision)),
        ["drivers[0].status", "drivers[2].status"]
    );
    let mut counts = Changes::default();
    counts.add_case(&changes);
    assert!(
        counts
            .to_string()
            .contains("2 like this: drivers[0].status goes from Good (good) to Bad (bad)"),
        "{counts}"
    );

    let changes = list_changes([1, 0, 1]);
    assert!(
        !changes.is_empty() && changes.iter().all(|change| change.new.error.is_some()),
        "{changes:?}"
    );
}

#[test]
fn changed_rows_include_inner_decisions() {
    let directory = TestDirectory::new();
    directory
        .write_file("a.thy", DRIVER_RULES)
        .write_file("b.thy", DRIVER_RULES.replace("amount / 2", "amount / 4"))
        .write_file(
            "c.jsonl",
            r#"{"limit": 6, "drivers": [{"points": 1, "claims": [{"amount": 0}, {"amount": 8}]}]}"#,
        );
    let command_line = "diff --old a.thy --new b.thy --rows c.jsonl";
    let output = directory.run_stdout(command_line);
    assert_eq!(
        ["decision", "old", "new"].map(|name| read_column(&output, name)),
        [["drivers[0].claims[1].payout"], ["4"], ["2"]]
    );
    let output = directory.run_stdout(&format!("{command_line} --label outcome"));
    assert!(read_column(&output, "decision").is_empty(), "{output}");
}

#[test]
fn unanalyzed_list_is_not_equivalent_if_a_definition_changes() {
    let source = "record Case { n: integer } decide Case.sizes: [integer];
        const STEP = 1; function scale(value) = value * 2;
        default sized: scale(c.n) + STEP in c.sizes;";
    for (old_text, new_text) in [("STEP = 1", "STEP = 3"), ("* 2", "* 3")] {
        assert_eq!(diff_edit(source, old_text, new_text)["equivalent"], false, "{new_text}");
    }
}

#[test]
fn reordered_choice_of_a_decided_list_is_not_equivalent() {
    let source = "record Case { n: integer } decide Case.flags: [G | F];
        default first: F in c.flags; default second: G in c.flags;";
    for (new_type, expected) in [("[F | G]", false), ("[text]", false), ("[G | H | F]", true)] {
        assert_eq!(diff_edit(source, "[G | F]", new_type)["equivalent"], expected, "{new_type}");
    }
}

#[test]
fn changed_table_row_is_listed_with_an_example() {
    let rules = "closed Rate/3; fact Rate(1, 5, 0), Rate(2, 6, 0); default rated: Rate(c.n, v, _) => c.result = v;";
    let diff = diff_edit(&format!("{DECLARATIONS} {rules}"), "2, 6", "2, 7");
    assert_eq!(diff["table_rows"], json!([{"table": "Rate", "old": [2, 6, 0], "new": [2, 7, 0]}]));
    assert_eq!(diff["examples"], json!([{"n": 2}]));
}

#[test]
fn exit_code_requires_a_proof_of_equivalence() {
    let source = format!("{DECLARATIONS} default low: c.n < 9 => c.result = 1;");
    for (condition, option, expected_status) in
        [("<= 8", "--exit-code", 0), ("<= 9", "--exit-code", 1), ("<= 9", "", 0)]
    {
        let output = TestDirectory::new()
            .write_file("a.thy", &source)
            .write_file("b.thy", source.replace("< 9", condition))
            .run_command(format!("diff --old a.thy --new b.thy {option}").trim_end());
        assert_eq!(output.status, expected_status, "{condition} {option}");
    }
}

#[test]
fn indirect_change_is_not_equivalent() {
    let typed = "record Case { n: integer } decide Case.result: decimal; default a: c.result =";
    let untyped = "decide result: integer; decide other: integer; default rest: c.other = 1;";
    for (source, old_text, new_text) in [
        (format!("{typed} (100 if c.n > 0 else 300) / 3;"), "100", "600"),
        (format!("{typed} c.n / 3 * 3;"), " / 3 * 3", ""),
        (format!("{typed} round(c.n / 12 * 0.06, 2);"), "/ 12 * 0.06", "* 0.06 / 12"),
        (
            format!("{typed} 2; fact c.n > 5 => Big(c);"),
            "Big(c);",
            "Big(c); fact c.n > 7 => !Big(c);",
        ),
        (
            format!(r#"{untyped} default a: !vip(c, "true") & c.n > 0 => c.result = 1;"#),
            "default a",
            "default b: missing(c.vip) => c.other = 1; default a",
        ),
        (
            format!(
                "{untyped} fact c.n > 0 => score(c, 1); fact c.n > 0 => score(c, 9);
            default a: !(c.score > 5) => c.result = 1; default b: c.score > 5 => c.result = 2;"
            ),
            "default a",
            "order b, a, rest; default a",
        ),
    ] {
        assert_eq!(diff_edit(&source, old_text, new_text)["equivalent"], false, "{source}");
    }
}
