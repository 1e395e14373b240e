//! `test`, for decisions about inner records and for undecided fields.

use crate::directory::{CommandOutput, TestDirectory};

pub const DRIVER_RULES: &str = "record Claim { amount: decimal }
record Driver { points: integer, claims: [Claim] }
record Quote { limit: integer, drivers: [Driver], owner: Driver? }
decide Claim.payout: decimal;
decide Driver.status: Good | Bad required;
decide Driver.marks: [High | Odd];
decide Quote.outcome: Accept | Decline;
default halved: c.amount > 0 => c.payout = c.amount / 2;
default bad: d in q.drivers & d.points > q.limit => d.status = Bad;
default good: d.points >= 0 => d.status = Good;
default high: d.points > 5 => High in d.marks;
default odd: d.points % 2 = 1 => Odd in d.marks;
default decline: d in q.drivers & d.status = Bad => q.outcome = Decline;
default accept: q.outcome = Accept;
";
const INPUT: &str = r#"{"limit": 6, "drivers": [{"points": 7, "claims": []}, {"points": 0, "claims": [{"amount": 5}, {"amount": 0}]}]}"#;

fn run_test(rules: &str, input: &str, expected: &str) -> CommandOutput {
    TestDirectory::new()
        .write_file("r.thy", format!("{rules}//? {input} ==> {expected}"))
        .run_command("test r.thy")
}

#[test]
fn inner_decisions_are_tested_in_the_shape_of_the_input() {
    let expected = r#"{"drivers": [{"status": "Bad", "marks": ["Odd", "High"]}, {"marks": [], "claims": [{"payout": 2.50}, {"payout": null}]}], "owner": null, "outcome": "Decline"}"#;
    let output = run_test(DRIVER_RULES, INPUT, expected);
    assert_eq!(
        output.stdout, "6 passed, 0 failed\nRules that no test exercises: good, accept\n",
        "{}",
        output.stderr
    );
}

#[test]
fn failure_names_the_path_of_the_inner_decision() {
    let output = run_test(DRIVER_RULES, INPUT, r#"{"drivers": [{}, {"status": "Bad"}]}"#);
    let expected =
        "r.thy:15: `drivers[1].status` should give Bad, but gives Good (good)\n0 passed, 1 failed";
    assert!(output.status == 1 && output.stdout.starts_with(expected), "{}", output.stdout);
}

#[test]
fn expected_decisions_of_the_wrong_shape_are_errors() {
    for (expected, expected_message) in [
        (r#"{"status": "Bad"}"#, "`status` is a decision of `Driver`, but the input is a `Quote`"),
        (r#"{"status": null}"#, "`status` is a decision of `Driver`"),
        (
            r#"{"drivers": [{"outcome": "Accept"}, {}]}"#,
            "the rules do not decide `outcome` for `Driver`",
        ),
        (r#"{"drivers": [{"status": "Bad"}]}"#, "`drivers` has length 2 in the input, but 1"),
        (r#"{"drivers": {"status": "Bad"}}"#, "`drivers` is a list"),
        (r#"{"drivers": ["Bad", "Good"]}"#, "`drivers[0]` is a record"),
        (r#"{"drivers": [{"status": "Awful"}, {}]}"#, "in `drivers[0].status`"),
        (r#"{"owner": {"status": "Bad"}}"#, "the input has no `owner`"),
        (r#"{"drivers": [{}, {}]}"#, "it has no expected decision"),
    ] {
        let output = run_test(DRIVER_RULES, INPUT, expected);
        assert!(
            output.status == 1 && output.stderr.contains(expected_message),
            "{expected}: {}",
            output.stderr
        );
    }
}

#[test]
fn undecided_field_fails_a_test_that_expects_no_value() {
    let rules =
        "record Case { n: integer } decide Case.rate: integer; decide Case.fee: integer required;
        closed Rate/2; fact Rate(1, 5), Rate(1, 6); default listed: Rate(c.n, v) => c.rate = v;\n";
    let negative_points = r#"{"limit": 6, "drivers": [{"points": -1, "claims": []}]}"#;
    for (rules, input, expected, expected_message) in [
        (rules, r#"{"n": 1}"#, r#"{"rate": null}"#, "`rate` is in doubt, because `listed`"),
        (rules, r#"{"n": 2}"#, r#"{"fee": null}"#, "`fee` is required"),
        (
            DRIVER_RULES,
            negative_points,
            r#"{"drivers": [{"status": null}]}"#,
            "`drivers[0].status` is required",
        ),
    ] {
        let output = run_test(rules, input, expected);
        assert!(
            output.status == 1 && output.stdout.contains(expected_message),
            "{expected}: {}{}",
            output.stdout,
            output.stderr
        );
    }
    assert_eq!(run_test(rules, r#"{"n": 2}"#, r#"{"rate": null}"#).status, 0);
}

#[test]
fn rows_test_the_inner_decisions_that_they_have_values_for() {
    let directory = TestDirectory::new();
    let row = r#"{"limit": 6, "drivers": [{"points": 7, "status": "Good", "marks": null, "claims": [{"amount": 8, "payout": 4}]}]}"#;
    directory.write_file("r.thy", DRIVER_RULES).write_file("c.jsonl", row);
    let output = directory.run_command("test r.thy --rows c.jsonl");
    let expected =
        "c.jsonl:1: `drivers[0].status` should give Good, but gives Bad (bad)\n1 passed, 1 failed";
    assert!(output.stdout.starts_with(expected), "{}{}", output.stdout, output.stderr);
    directory
        .write_file("c.jsonl", row.replace("Good", "Awful"))
        .assert_fails("test r.thy --rows c.jsonl", "c.jsonl:1: in `drivers[0].status`");
}

#[test]
fn rows_are_tested_and_compared_if_every_decision_is_inner() {
    let rules = "record Driver { points: integer } record Quote { limit: integer, drivers: [Driver] }
        decide Driver.status: Good | Bad;
        default bad: d in q.drivers & d.points > q.limit => d.status = Bad; default good: d.status = Good;";
    let directory = TestDirectory::new();
    directory
        .write_file("a.thy", rules)
        .write_file("b.thy", rules.replace("> q.limit", "< q.limit"))
        .write_file("c.jsonl", r#"{"limit": 6, "drivers": [{"points": 7, "status": "Bad"}]}"#);
    assert!(directory.run_stdout("test a.thy --rows c.jsonl").starts_with("1 passed, 0 failed"));
    let output = directory.run_stdout("diff --old a.thy --new b.thy --rows c.jsonl");
    assert!(output.contains("1,drivers[0].status,Bad,Good"), "{output}");
    assert_eq!(directory.run_json("ask a.thy --rows c.jsonl")["drivers"][0]["status"], "Bad");
}
