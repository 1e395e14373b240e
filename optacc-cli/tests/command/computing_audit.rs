//! The soundness of `audit` for settled reads, typed tables, conditionals, ranges and inner records.

use serde_json::{Value, json};

use crate::computing_tests::DRIVER_RULES;
use crate::directory::TestDirectory;

/// `rate` is in doubt if `n` is 1.
pub const TIE_RULES: &str = "decide Case.rate: integer; closed Rate/2; fact Rate(1, 5), Rate(1, 6);
    default listed: Rate(c.n, v) => c.rate = v;";

fn audit_rules(rules: &str) -> Value {
    let declarations =
        "record Case { n: integer, m: integer?, code: text } decide Case.result: A | B;";
    audit_source(&format!("{declarations} {rules}"))
}

fn audit_source(source: &str) -> Value {
    let output = TestDirectory::new().write_file("r.thy", source).run_command("audit r.thy --json");
    serde_json::from_str(&output.stdout)
        .unwrap_or_else(|error| panic!("{error}: {}", output.stderr))
}

fn list_gaps<'a>(audit: &'a Value, decision: &str) -> Vec<&'a Value> {
    let gaps =
        audit["gaps"].as_array().unwrap().iter().zip(audit["gap_decisions"].as_array().unwrap());
    gaps.filter(|(_, name)| *name == decision).map(|(example, _)| example).collect()
}

#[test]
fn rule_that_can_decide_is_not_dead() {
    let band_table = "table Band { key_value: integer, low: integer?, high: integer } key key_value; fact Band(1, null, 5), Band(2, 3, 4);";
    for rules in [
        "decide Case.flags: [F | G]; default flagged: c.n > 0 => F in c.flags; default a: !(F in c.flags) => c.result = A;",
        "default a: missing(c.m) & (c.m if c.n > 0 else 7) = 7 => c.result = A;",
        "default a: Band[c.n].high >= 0 | Band[c.n].high < 0 => c.result = A;",
        "default a: Band[c.n].high = 4 & Band[c.n].low = 3 => c.result = A;",
        "default a: Band(c.n, _, 5) => c.result = A;",
        "default a: number(c.code) > 40 => c.result = A;",
    ] {
        let audit = audit_rules(&format!("{band_table} {rules} default b: c.result = B;"));
        assert_eq!(audit["dead"], json!([]), "{rules}");
    }
}

#[test]
fn variable_does_not_match_an_empty_cell() {
    let audit = audit_rules(
        "table Band { id: integer, low: integer? } key id; fact Band(1, null), Band(2, 3);
        default a: c.n = 1 & Band(c.n, v) => c.result = A; default b: c.result = B;",
    );
    assert_eq!(audit["dead"], json!(["a"]));
}

#[test]
fn absence_from_a_decided_list_is_exact() {
    let audit = audit_rules(
        "decide Case.flags: [F | G]; default flagged: c.n > 0 => F in c.flags;
        default a: !(F in c.flags) => c.result = A; default b: c.n <= 0 => c.result = B; default rest: c.result = B;",
    );
    assert_eq!(
        [&audit["dead"], &audit["gaps"], &audit["unsure"]],
        [&json!(["b"]), &json!([]), &json!([])]
    );
}

#[test]
fn doubt_in_a_settled_read_is_a_gap_or_not_settled() {
    let flag_rules = "decide Case.flags: [F | G]; default flagged: c.rate = 5 => F in c.flags;";
    for condition in [
        "missing(c.rate)",
        "!(G in c.flags)",
        "len(c.flags) = 0",
        "(1 if missing(c.rate) else 2) = 1",
    ] {
        let audit = audit_rules(&format!(
            "{TIE_RULES} {flag_rules} default a: {condition} => c.result = A; default b: c.result = B;"
        ));
        let is_open =
            audit["unsure"].as_array().unwrap().iter().any(|entry| entry["decision"] == "result");
        let is_shown = list_gaps(&audit, "result").iter().any(|gap| gap["n"] == 1);
        assert!(is_shown || is_open, "{condition}: {audit}");
    }
}

#[test]
fn negated_table_atom_does_not_hold_for_a_missing_argument() {
    let audit = audit_rules(
        "table Blocked { id: integer }; fact Blocked(1);
        default a: Blocked(c.m) => c.result = A; default b: !Blocked(c.m) => c.result = B;",
    );
    let gaps = list_gaps(&audit, "result");
    assert!(gaps.len() == 1 && gaps[0].get("m").is_none(), "{audit}");
}

#[test]
fn concluded_idk_is_a_gap_only_if_the_decision_is_required() {
    for (modifier, expected_gaps) in [("required", json!([{"n": 3}])), ("", json!([]))] {
        let audit = audit_source(&format!(
            "record Case {{ n: integer }} decide Case.result: A | B {modifier};
            default unknown: c.n = 3 => c.result = IDK; default b: c.result = B;"
        ));
        assert_eq!([&audit["gaps"], &audit["unsure"]], [&expected_gaps, &json!([])]);
    }
}

#[test]
fn proofs_and_examples_respect_ranges() {
    let source = r#"record Item { size: integer in 500..600 }
        record Case { age: integer in 17..=120, share: decimal in 0.25..0.5, due: date in date("2030-01-01").., items: [Item] }
        decide Case.result: A | B;
        default infant: c.age < 17 => c.result = A;
        default large: c.share >= 0.5 => c.result = A;
        default bulky: sum([i.size for i in c.items]) > 0 => c.result = A;
        default adult: c.age >= 17 & c.age < 500 & c.share > 0.3 => c.result = B;"#;
    let directory = TestDirectory::new();
    let audit = directory.write_file("r.thy", source).run_json("audit r.thy");
    assert_eq!(
        [&audit["dead"], &audit["overlaps"]],
        [&json!(["infant", "large"]), &json!([["bulky", "adult"]])]
    );
    assert!(!list_gaps(&audit, "result").is_empty(), "{audit}");
    let examples = ["gaps", "overlap_examples"].map(|key| audit[key].as_array().unwrap());
    let lines =
        String::from_iter(examples.into_iter().flatten().map(|example| format!("{example}\n")));
    let output = directory.write_file("e.jsonl", lines).run_command("ask r.thy --rows e.jsonl");
    assert_eq!(output.status, 0, "{}", output.stderr);
}

#[test]
fn inner_decisions_are_analysed() {
    let audit =
        audit_source(&format!("{DRIVER_RULES} default late: d.points > 9 => d.status = Bad;"));
    assert_eq!([&audit["dead"], &audit["unsure"]], [&json!(["late"]), &json!([])]);
    assert_eq!(list_gaps(&audit, "drivers[0].status")[0]["drivers"][0]["points"], -1);
}

#[test]
fn gap_behind_an_aggregate_has_a_short_example() {
    let audit = audit_source("record Item { size: integer in 1..=99 } record Case { items: [Item] }
        decide Case.largest: integer; decide Case.result: A | B;
        default largest: c.largest = max([i.size for i in c.items]);
        default small: c.largest < 40 | len(c.items) = 0 => c.result = A; default big: c.largest > 40 => c.result = B;");
    assert_eq!(list_gaps(&audit, "result"), [&json!({"items": [{"size": 40}]})]);
    assert_eq!(audit["unsure"], json!([]));
}

#[test]
fn example_is_found_beyond_the_bound_on_lists() {
    let audit = audit_source("record Case { sizes: [integer] } decide Case.result: A | B;
        default many: len([s for s in c.sizes if s > 3]) > 7 => c.result = A; default rest: c.result = B;");
    assert_eq!([&audit["dead"], &audit["unsure"]], [&json!([]); 2]);
}

#[test]
fn decimal_beyond_the_integers_is_reachable() {
    let audit = audit_source("record Case { d: decimal, n: integer } decide Case.result: A | B;
        default huge: c.d > 9223372036854775807 => c.result = A; default never: c.n > 9223372036854775807 => c.result = A;");
    assert_eq!(audit["dead"], json!(["never"]));
}

#[test]
fn text_that_spells_a_boolean_stays_text() {
    let audit = audit_rules(r#"default a: c.code != "false" => c.result = A;"#);
    assert_eq!(list_gaps(&audit, "result")[0]["code"], "false");
}

#[test]
fn exit_status_depends_on_the_denied_findings() {
    let source = "record Case { n: integer } decide Case.result: A | B;
        default low: c.n < 5 => c.result = A; default lower: c.n < 2 => c.result = A;";
    let directory = TestDirectory::new();
    directory
        .write_file("r.thy", source)
        .write_file("required.thy", source.replace("A | B", "A | B required"));
    for (arguments, expected_status) in [
        ("r.thy", 0),
        ("r.thy --deny overlaps,unsure", 0),
        ("r.thy --deny dead", 1),
        ("r.thy --deny gaps", 1),
        ("required.thy", 1),
        ("r.thy --deny all", 2),
    ] {
        assert_eq!(
            directory.run_command(&format!("audit {arguments}")).status,
            expected_status,
            "{arguments}"
        );
    }
}

#[test]
fn evaluation_error_is_a_gap_or_not_settled() {
    for rule in [
        "c.result = pow(2, c.share)",
        "c.result = round(c.share, c.share)",
        "c.result = year(add_months(c.start, c.share))",
        r#"matches("a", c.code) => c.result = 1"#,
        r#"c.result = len(extract("a", "(a)", c.code))"#,
        "[pow(c.share, -1)] = c.shares => c.result = 1",
    ] {
        let audit = audit_source(&format!(
            "record Case {{ share: decimal, shares: [decimal], start: date, code: text }}
            decide Case.result: decimal; default a: {rule}; default b: c.result = 2;"
        ));
        let mut questions = audit["unsure"].as_array().unwrap().iter();
        assert!(
            !list_gaps(&audit, "result").is_empty()
                || questions.any(|entry| entry["decision"] == "result"),
            "{rule}: {audit}"
        );
    }
}

#[test]
fn rounded_quotient_is_not_taken_to_be_exact() {
    let audit = audit_rules(
        "default low: c.n < 100 => c.result = A; default high: c.n / 3 * 3 >= 100 => c.result = B; default rest: c.result = A;",
    );
    assert_eq!(audit["dead"], json!([]));
    let audit = audit_rules(
        "default low: c.n < 1200 => c.result = A; default high: c.n / 12 >= 100 => c.result = B; default rest: c.result = A;",
    );
    assert_eq!(audit["dead"], json!(["rest"]));
}
