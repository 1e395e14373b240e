//! Cross-validation, test files, groups, the paired significance test and confidence.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::directory::TestDirectory;

const RULES: &str = "decide y: A | B;
default weak: r.v < 5 => r.y = B;
default strong: r.v < 2 => r.y = A;
default usual: r.y = A;
";
const LEARN: &str = "learn r.thy --rows d.csv --label y -o o.thy";

/// Generates rows whose label is A with probability 0.95 for `v` < 2, 0.3 for `v` in 2..5, and 0.8 otherwise.
fn generate_rows(row_count: usize, seed: u64) -> Vec<String> {
    let mut rng = Pcg64::seed_from_u64(seed);
    let generate_row = |id| {
        let v = rng.random_range(0..10);
        let is_a = rng.random_bool([0.95, 0.95, 0.3, 0.3, 0.3].get(v).copied().unwrap_or(0.8));
        format!("{id},{v},{}\n", if is_a { "A" } else { "B" })
    };
    (0..row_count).map(generate_row).collect()
}

fn set_up_directory(rows: &[String]) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_file("r.thy", RULES).write_file("d.csv", format!("id,v,y\n{}", rows.concat()));
    directory
}

#[test]
fn cross_validation_scores_each_row_once_and_reports_ranks() {
    let directory = set_up_directory(&generate_rows(503, 1));
    let learned = directory.run_json(&format!("{LEARN} --folds 5"));
    assert_eq!(
        ["training", "held_out"].map(|split| learned[split]["after"]["samples"].as_u64()),
        [Some(503); 2]
    );
    assert_eq!(
        learned["stability"][0],
        serde_json::json!({ "name": "strong", "place": 1, "places": [1, 1, 1, 1, 1] })
    );
    directory.assert_fails(&format!("{LEARN} --folds 1"), "from 2 to");
}

#[test]
fn test_file_is_used_only_for_evaluation() {
    let directory = set_up_directory(&generate_rows(300, 1));
    directory.write_file("t.csv", format!("y,v\n{}{}", "B,0\n".repeat(1000), "A,1\n".repeat(900)));
    let learned = directory.run_json(&format!("{LEARN} --test t.csv"));
    assert_eq!(
        (&learned["order"][0], &learned["training"]["after"]["samples"]),
        (&"strong".into(), &300.into())
    );
    let gain = &learned["held_out"]["gain"];
    assert_eq!((gain["better"].as_u64(), gain["worse"].as_u64()), (Some(900), Some(1000)));
    // McNemar's statistic is 99² / 1900.
    assert!((gain["p_value"].as_f64().unwrap() - 0.02313).abs() < 1e-4, "{gain}");
}

#[test]
fn duplicate_rows_are_reported_and_grouping_corrects_interval() {
    let unique_rows = generate_rows(100, 2);
    let (unique_directory, duplicated_directory) =
        (set_up_directory(&unique_rows), set_up_directory(&vec![unique_rows; 20].concat()));
    let eval_command = "eval r.thy --rows d.csv --label y";
    assert_eq!(unique_directory.run_command(eval_command).stderr, "");
    assert!(
        duplicated_directory
            .run_command(eval_command)
            .stderr
            .contains("95% of the rows of d.csv repeat")
    );
    let [expected, grouped] = [
        unique_directory.run_json(eval_command),
        duplicated_directory.run_json(&format!("{eval_command} --group id")),
    ]
    .map(|metrics| metrics["low"].as_f64().unwrap());
    assert!((expected - grouped).abs() < 1e-9);
    assert_eq!(
        duplicated_directory.run_json(&format!("{LEARN} --group id"))["held_out"]["after"]["samples"]
            .as_u64()
            .unwrap()
            % 20,
        0
    );
}

#[test]
fn confidence_is_calibrated_and_min_confidence_abstains() {
    let directory = set_up_directory(&generate_rows(5000, 3));
    directory.assert_fails(
        "ask r.thy --rows d.csv --confidence",
        "add one that `learn` or `induce` wrote",
    );
    for bin in directory.run_json(LEARN)["calibration"].as_array().unwrap() {
        assert!(
            (bin["confidence"].as_f64().unwrap() - bin["correct"].as_f64().unwrap()).abs() < 0.06,
            "{bin}"
        );
    }
    directory.write_file("n.csv", "v\n0\n3\n9\n");
    for label_option in ["", " --label y"] {
        let stdout = directory.run_stdout(&format!(
            "ask r.thy o.thy --rows n.csv --confidence --min-confidence 0.75{label_option}"
        ));
        let lines =
            Vec::from_iter(stdout.lines().skip(1).map(|line| line.rsplit_once(',').unwrap()));
        assert_eq!(
            Vec::from_iter(lines.iter().map(|line| line.0)),
            ["1,A,strong", "2,,weak", "3,A,usual"]
        );
        assert!(
            lines.iter().zip([0.95, 0.7, 0.8]).all(|(line, expected)| (line
                .1
                .parse::<f64>()
                .unwrap()
                - expected)
                .abs()
                < 0.04),
            "{stdout}"
        );
    }
    assert!(
        directory
            .run_stdout("ask r.thy o.thy -q X.y=?y --confidence")
            .starts_with("Yes[?y = A] (confidence 0.")
    );
    directory
        .write_file("r.thy", RULES.replace("< 2", "< 3"))
        .assert_fails("ask r.thy o.thy --rows n.csv --confidence", "have changed since");
}

#[test]
fn rules_without_observed_conflict_are_ordered_by_precision() {
    let directory = TestDirectory::new();
    let rules =
        "decide y: A | B; default unseen: r.u = 9 => r.y = B; default shaky: r.u = 1 => r.y = B;
        default sure: r.v = 1 => r.y = A; default usual: r.y = A;";
    directory.write_file("r.thy", rules).write_file(
        "d.csv",
        format!("u,v,y\n{}", "1,0,B\n1,0,B\n1,0,A\n0,1,A\n0,0,A\n".repeat(20)),
    );
    assert_eq!(
        directory.run_json(&format!("{LEARN} --holdout 0"))["order"],
        serde_json::json!(["unseen", "sure", "shaky", "usual"])
    );
}
