//! `ask --rows` on rulebooks that compute.

use crate::directory::{TestDirectory, read_column};

const DECLARATIONS: &str = "record Seat { row_number: integer }
record Booking { guests: integer, seats: [Seat] }
decide Seat.zone: Front | Back; decide Booking.extras: [Meal | Bag]; decide Booking.base: integer; decide Booking.fare: decimal;
";

fn make_directory(rules: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_file("r.thy", format!("{DECLARATIONS}{rules}")).write_file(
        "d.jsonl",
        r#"{"guests": 0, "seats": [{"row_number": 2}, {"row_number": 15}, {"row_number": 30}]}"#,
    );
    directory
}

#[test]
fn inner_decision_has_a_column_with_an_entry_for_each_record() {
    let directory = make_directory(
        "default front: s.row_number < 5 => s.zone = Front; default back: s.row_number > 20 => s.zone = Back;",
    );
    let stdout = directory.run_stdout("ask r.thy --rows d.jsonl");
    assert_eq!(read_column(&stdout, "seats.zone"), ["Front; ; Back"]);
    assert_eq!(read_column(&stdout, "because"), ["front back"]);
    assert!(
        directory.run_stdout("ask r.thy --rows d.jsonl --why").contains("seats[2].zone is Back")
    );
}

#[test]
fn label_must_be_a_decision_of_the_input() {
    let directory = make_directory("default bag: Bag in b.extras; default meal: Meal in b.extras;");
    assert_eq!(
        read_column(&directory.run_stdout("ask r.thy --rows d.jsonl --label extras"), "answer"),
        ["Meal; Bag"]
    );
    directory.assert_fails("ask r.thy --rows d.jsonl --label extra", "write `extras`");
    directory.assert_fails("ask r.thy --rows d.jsonl --label zone", "is a decision about `Seat`");
}

#[test]
fn proof_is_written_only_on_request() {
    let directory = make_directory("default flat: b.fare = 9;");
    let has_proof = |option| {
        directory
            .run_stdout(&format!("ask r.thy --rows d.jsonl --label fare --json {option}"))
            .contains("\"explanation\":{")
    };
    assert!(has_proof("--proof") && !has_proof("--why"));
}

#[test]
fn account_has_hard_rules_and_only_conditions_that_are_unmet() {
    for (rules, expected) in [
        (
            "fact b.guests < 1 => b.fare = 7; default flat: b.fare = 9;",
            "fare is 7\n  by a hard rule (r.thy:4)",
        ),
        (
            "fact b.guests < 1 => b.base = 7; default taxed: b.fare = b.base + 1;",
            "base is 7\n  by a hard rule (r.thy:4)",
        ),
        (
            "default counted: b.base = b.guests; fact b.base < 1 => Empty(b); default free: Empty(b) => b.fare = 0;",
            "by counted",
        ),
        (
            "default shared: b.guests != 0 & 90 / b.guests > 1 => b.fare = 1;",
            "needs `b.guests != 0`\n",
        ),
    ] {
        let stdout =
            make_directory(rules).run_stdout("ask r.thy --rows d.jsonl --label fare --why");
        assert!(stdout.contains(expected), "{stdout}");
    }
}
