//! The metrics that `learn` and `eval` report are accurate.

use crate::directory::{TestDirectory, UNIQUE_LABEL_RULE};

const DATA_OPTIONS: &str = "--rows d.csv --label y";
const NEW_CUSTOMER_RULE: &str = "default fresh: orders(x, n) & n < 3 => y(x, Low);";
const RETURN_RATE_RULE: &str =
    "default returner: orders(x, n) & returns(x, r) & r / n > 0.5 => y(x, High);";

#[test]
fn learn_never_writes_order_with_evaluation_error() {
    let directory = TestDirectory::new();
    directory.write_file(
        "d.csv",
        format!("orders,returns,y\n{}{}0,0,Low\n", "2,2,High\n".repeat(30), "9,1,Low\n".repeat(30)),
    );
    for rules in [[NEW_CUSTOMER_RULE, RETURN_RATE_RULE], [RETURN_RATE_RULE, NEW_CUSTOMER_RULE]] {
        directory.write_file(
            "r.thy",
            format!("{UNIQUE_LABEL_RULE} {} default other: y(x, Low);", rules.join(" ")),
        );
        for options in [
            "--holdout 0",
            "--holdout 0.9",
            "--method sequential --epsilon 0.2",
            "--method optacc --epsilon 0.2",
            "--revise",
        ] {
            let output =
                directory.run_command(&format!("learn r.thy {DATA_OPTIONS} -o o.thy {options}"));
            assert!(
                output.status == 0
                    && (output.stderr.contains("`0 / 0` divides by zero")
                        || options != "--holdout 0"),
                "{}",
                output.stderr
            );
            assert_eq!(
                directory.run_json(&format!("eval r.thy o.thy {DATA_OPTIONS}"))["samples"],
                61,
                "{options}"
            );
        }
    }
    directory.write_file(
        "r.thy",
        format!(
            "{UNIQUE_LABEL_RULE} {RETURN_RATE_RULE} {NEW_CUSTOMER_RULE} prefer returner > fresh;"
        ),
    );
    directory.assert_fails(&format!("learn r.thy {DATA_OPTIONS} -o o.thy"), "divides by zero");
}

#[test]
fn summary_shows_percentages_and_distinguishes_rows_from_draws() {
    let directory = TestDirectory::new();
    directory
        .write_file("r.thy", format!("{UNIQUE_LABEL_RULE} default one: v(x, 1) => y(x, A);"))
        .write_file("d.csv", "v,y\n1,A\n1,B\n2,A\n2,B\n");
    assert!(
        directory
            .run_stdout(&format!("eval r.thy {DATA_OPTIONS}"))
            .starts_with("25.0% correct, 25.0% wrong and 50.0% unanswered, of 4 rows\nscore")
    );

    directory.write_file(
        "r.thy",
        format!(
            "{UNIQUE_LABEL_RULE} default one: v(x, 1) => y(x, A); default two: v(x, 1) => y(x, B);"
        ),
    );
    let summary = directory
        .run_stdout(&format!("learn r.thy {DATA_OPTIONS} --holdout 0 --method optacc -o o.thy"));
    assert!(summary.contains(" draws from 4 rows\n") && !summary.contains("accura"), "{summary}");
}

#[test]
fn majority_vote_excludes_catch_all_rule() {
    let directory = TestDirectory::new();
    directory
        .write_file(
            "r.thy",
            format!("{UNIQUE_LABEL_RULE} default one: v(x, 1) => y(x, A); default other: y(x, B);"),
        )
        .write_file("d.csv", "v,y\n1,A\n2,B\n");
    let learned = directory.run_json(&format!("learn r.thy {DATA_OPTIONS} --holdout 0 -o o.thy"));
    assert_eq!(learned["training"]["majority_vote"]["correct"], 1.0);
}

#[test]
fn revise_abstains_only_if_idk_utility_is_set() {
    let directory = TestDirectory::new();
    let rows = "1,A\n1,A\n1,B\n1,C\n1,D\n1,E\n2,A\n".repeat(100);
    directory
        .write_file("r.thy", format!("{UNIQUE_LABEL_RULE} default all: y(x, A);"))
        .write_file("d.csv", format!("v,y\n{rows}"));
    let get_answered_fraction = |options: &str| {
        directory
            .run_json(&format!("learn r.thy {DATA_OPTIONS} --revise --holdout 0 -o o.thy{options}"))
            ["training"]["after"]["answered"]
            .as_f64()
    };
    assert_eq!(get_answered_fraction(""), Some(1.0));
    assert!(get_answered_fraction(" --idk 0.5") < Some(0.2));
}

#[test]
fn revise_ignores_identifiers_and_detects_edit_of_copied_rule() {
    let directory = TestDirectory::new();
    let mut rows =
        Vec::from_iter((0..600).map(|n| (n / 2 > 100 && n % 2 == 0, n / 2, ["n", "y"][n % 2])));
    rows.sort();
    let rows = rows.iter().enumerate().map(|(index, (needs_review, amount, vip))| {
        format!(
            "{index},{},{amount},{vip},{}\n",
            1000 + index / 2,
            ["No", "Review"][usize::from(*needs_review)]
        )
    });
    let rules = format!(
        "{UNIQUE_LABEL_RULE}\ndefault big: amount(x, a) & a > 100 => y(x, Review);\ndefault other: y(x, No);"
    );
    directory
        .write_file("r.thy", &rules)
        .write_file("d.csv", format!("ticket,orderNo,amount,vip,y\n{}", String::from_iter(rows)));
    let summary = directory.run_stdout(&format!("learn r.thy {DATA_OPTIONS} --revise -o o.thy"));
    assert!(summary.contains("like identifiers: ticket, orderNo (--include"), "{summary}");
    assert!(directory.read_file("o.thy").contains("x.vip"));

    directory
        .write_file("r.thy", rules.replace("a > 100", "a>100 // A note.\n"))
        .run_stdout("check r.thy o.thy");
    directory
        .write_file("r.thy", rules.replace("100", "10"))
        .assert_fails("check r.thy o.thy", "`big` has been edited");
}

#[test]
fn revised_theory_matches_reported_score() {
    let directory = TestDirectory::new();
    directory.write_file(
        "r.thy",
        format!(
            "{UNIQUE_LABEL_RULE} default big: amount(x, a) & a > 500 => y(x, Review); default other: y(x, No);"
        ),
    );
    directory.write_file(
        "d.csv",
        format!("amount,code,y\n{}", "600,742,Review\n600,0742,No\n100,742,No\n".repeat(50)),
    );
    assert_eq!(
        directory.run_json(&format!("learn r.thy {DATA_OPTIONS} --revise --holdout 0 -o o.thy"))["correct_after"],
        1.0
    );
    assert_eq!(directory.run_json(&format!("eval r.thy o.thy {DATA_OPTIONS}"))["correct"], 1.0);
}
