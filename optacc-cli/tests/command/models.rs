//! Costs, summaries, and the contents of learned files.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::directory::{TestDirectory, read_column};

const INDUCE: &str = "induce --rows d.csv --label churn -o r.thy";
const THRESHOLD_RULES: &str =
    "decide q: A | B;\ndefault big: r.amount > 100 => r.q = A;\ndefault other: r.q = B;\n";

/// Generated rows, in which young customers on the monthly plan mostly churn.
fn generate_churn_log(row_count: usize) -> String {
    let mut rng = Pcg64::seed_from_u64(1);
    let generate_row = |index| {
        let (plan, age) = (
            ["Month-to-month", "One year", "Two year"][rng.random_range(0..3)],
            rng.random_range(18..80),
        );
        let has_churned =
            rng.random_bool(if plan == "Month-to-month" && age < 50 { 0.9 } else { 0.03 });
        format!("CUST-{index:05},{plan},{age},{}\n", if has_churned { "Yes" } else { "No" })
    };
    format!("customer,plan,age,churn\n{}", String::from_iter((0..row_count).map(generate_row)))
}

fn set_up_directory(rows: impl AsRef<[u8]>) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_file("d.csv", rows);
    directory
}

/// Creates `r.thy` with the rule `big`, and `o.thy` with a revised copy of it that excludes VIPs.
fn set_up_revision() -> TestDirectory {
    let rows = (0..300).flat_map(|amount| {
        [true, false].map(|is_vip| {
            format!("{amount},{is_vip},{}\n", if amount > 100 && !is_vip { "A" } else { "B" })
        })
    });
    let directory = set_up_directory(format!("amount,vip,q\n{}", String::from_iter(rows)));
    directory
        .write_file("r.thy", THRESHOLD_RULES)
        .run_stdout("learn r.thy --rows d.csv --label q --revise -o o.thy");
    assert!(directory.read_file("o.thy").contains("// Copied from `big`"));
    directory
}

#[test]
fn abstention_cost_equals_maximum_misclassification_cost() {
    let directory = set_up_directory("id,y\n1,a\n2,a\n3,a\n4,b\n");
    directory.write_file("c.csv", "correct,given,cost\nb,a,5\n");
    let evaluate_conclusion = |conclusion: &str, options: &str| {
        directory.write_file("r.thy", format!("decide y: text; default d: r.y = {conclusion};"));
        directory.run_json(&format!("eval r.thy --rows d.csv --label y --costs c.csv{options}"))
    };
    let scores =
        [("\"a\"", ""), ("\"b\"", ""), ("IDK", ""), ("IDK", " --idk -0.5"), ("IDK", " --idk 0.5")]
            .map(|(conclusion, options)| {
                evaluate_conclusion(conclusion, options)["accuracy"].clone()
            });
    assert_eq!(scores, [-1.25, -0.75, -2.0, -0.5, -0.5]);
    let result = evaluate_conclusion("\"a\"", "");
    assert!(result["high"].as_f64() <= Some(0.0) && result["low"].as_f64() >= Some(-5.0));
    assert_eq!(
        (&result["baseline"]["answers"][0], &result["baseline"]["estimate"]["accuracy"]),
        (&"b".into(), &(-0.75).into())
    );
}

#[test]
fn simplify_under_costs_keeps_useful_rules() {
    let directory = set_up_directory(format!("amount,q\n{}", "200,A\n50,B\n".repeat(10)));
    directory
        .write_file("r.thy", THRESHOLD_RULES)
        .write_file("c.csv", "correct,given,cost\nA,B,5\n");
    let result = directory
        .run_json("simplify r.thy --rows d.csv --label q --costs c.csv --max-error 0.1 -o s.thy");
    assert_eq!(
        (&result["met"], &result["error"], result["order"].as_array().unwrap().len()),
        (&true.into(), &0.0.into(), 2)
    );
}

#[test]
fn cost_interval_follows_the_observed_costs() {
    let directory =
        set_up_directory(format!("amount,q\n{}", "200,A\n200,B\n50,B\n50,B\n".repeat(500)));
    directory
        .write_file("r.thy", THRESHOLD_RULES)
        .write_file("c.csv", "correct,given,cost\nA,B,50\n");
    let result = directory.run_json("eval r.thy --rows d.csv --label q --costs c.csv");
    let width = result["high"].as_f64().unwrap() - result["low"].as_f64().unwrap();
    let normal_width = 2.0 * 1.96 * (0.25 * 0.75 / 2000.0_f64).sqrt();
    assert!((width / normal_width - 1.0).abs() < 0.05, "{width}");
}

#[test]
fn gain_interval_stays_within_100_points() {
    let directory = set_up_directory(format!("amount,q\n{}", "200,B\n".repeat(15)));
    let gain = &directory
        .write_file("r.thy", THRESHOLD_RULES)
        .run_json("learn r.thy --rows d.csv --label q -o o.thy")["held_out"]["gain"];
    assert_eq!((&gain["mean"], &gain["high"]), (&1.0.into(), &1.0.into()));
}

#[test]
fn summaries_show_baseline_and_recall() {
    let directory =
        set_up_directory(format!("amount,q\n{}", "200,A\n50,A\n50,B\n50,B\n50,B\n".repeat(4)));
    directory.write_file("r.thy", THRESHOLD_RULES);
    for command_line in [
        "eval r.thy",
        "learn r.thy --holdout 0 -o o.thy",
        "learn r.thy --folds 2 -o o.thy",
        "simplify r.thy --max-error 0.2 -o s.thy",
    ] {
        let summary = directory.run_stdout(&format!("{command_line} --rows d.csv --label q"));
        assert!(
            summary.contains("always B")
                && summary.contains("Recall: B 100.0% of 12, A 50.0% of 8"),
            "{command_line}: {summary}"
        );
    }
}

#[test]
fn report_shows_provenance_and_only_read_columns() {
    let directory = set_up_directory(generate_churn_log(600));
    directory.run_stdout(&format!("{INDUCE} --seed 7 --report r.html --mistakes m.csv"));
    let (report, theory) = (directory.read_file("r.html"), directory.read_file("r.thy"));
    assert!(report.contains("plan: ") && !report.contains("CUST-") && !theory.contains("CUST-"));
    assert!(directory.read_file("m.csv").contains("CUST-"));
    for text in [&report, &theory] {
        assert!(
            ["optacc induce", env!("CARGO_PKG_VERSION"), "(identifier)"]
                .iter()
                .all(|expected| text.contains(expected)),
            "{text}"
        );
    }
    assert!(report.contains("Seed: <code>7<") && theory.contains("seed 7"));
}

#[test]
fn advice_follows_costs_and_ignores_held_out_rows() {
    let directory =
        set_up_directory(format!("amount,q\n{}", "200,A\n200,B\n200,B\n200,B\n".repeat(30)));
    directory
        .write_file("r.thy", format!("{THRESHOLD_RULES}prefer big > other;"))
        .write_file("c.csv", "correct,given,cost\nA,B,10\n");
    let get_advice = |command_line: &str| {
        directory.run_stdout(&format!("{command_line} --rows d.csv --label q --report r.html"));
        directory
            .read_file("r.html")
            .split("What to fix")
            .nth(1)
            .unwrap()
            .split("<nav>")
            .next()
            .unwrap()
            .to_owned()
    };
    assert!(get_advice("eval r.thy").contains("overrules"));
    assert!(!get_advice("eval r.thy --costs c.csv").contains("overrules"));
    let [first, second] = ["50,A\n", "200,B\n"].map(|row| {
        directory.write_file("t.csv", format!("amount,q\n{}", row.repeat(40)));
        get_advice("learn r.thy --test t.csv -o o.thy")
    });
    assert_eq!(first, second);
}

#[test]
fn statistics_reflect_latest_run() {
    let directory = set_up_directory(generate_churn_log(1000));
    directory.run_stdout(INDUCE);
    directory
        .write_file("d.csv", generate_churn_log(100))
        .run_stdout(&format!("{INDUCE} --from r.thy --holdout 0 --weight age"));
    let theory = directory.read_file("r.thy");
    let statistics = Vec::from_iter(
        theory.lines().filter_map(|line| line.strip_prefix("/// This rule decided ")),
    );
    assert_eq!(
        statistics
            .iter()
            .map(|line| line.split(' ').next().unwrap().parse::<u32>().unwrap_or(0))
            .sum::<u32>(),
        100,
        "{theory}"
    );
    assert!(statistics.iter().any(|line| line.contains("(weighted)")));
    assert_eq!(theory.matches("// Written by").count(), 1);
    directory.run_stdout("ask r.thy --rows d.csv --confidence");
}

#[test]
fn learn_from_rejects_handwritten_statements() {
    let directory = set_up_revision();
    let (command_line, learned) =
        ("learn r.thy --from o.thy --rows d.csv --label q -o o.thy", directory.read_file("o.thy"));
    directory.assert_fails(&format!("{command_line} --ignore vip"), "reads `vip`");
    for text in [
        THRESHOLD_RULES.to_owned(),
        format!("{learned}default mine: r.q = A;"),
        format!("{learned}prefer big > other;"),
        learned.replace("> 100 &", "> 150 &"),
    ] {
        directory
            .write_file("o.thy", &text)
            .assert_fails(command_line, "the learner did not write this statement");
        assert_eq!(directory.read_file("o.thy"), text);
    }
}

#[test]
fn induce_from_keeps_added_rules_and_follows_theory_files() {
    let directory = set_up_directory(generate_churn_log(600));
    let base = "decide churn: text;\ndefault old: r.age > 78 => r.churn = \"No\";\ndefault removed: r.age > 200 => r.churn = \"Yes\";\n";
    directory
        .write_file("base.thy", base)
        .run_stdout("induce base.thy --rows d.csv --label churn -o r.thy");
    let added_rule = "/// Added by hand.\ndefault mine: r.age < 0 => r.churn = \"No\";";
    directory.write_file("r.thy", format!("{}{added_rule}\n", directory.read_file("r.thy")));
    directory
        .write_file("base.thy", base.replace("78", "77").split("default removed").next().unwrap());
    for _ in 0..2 {
        directory.run_stdout("induce base.thy --from r.thy --rows d.csv --label churn -o r.thy");
        let theory = directory.read_file("r.thy");
        assert!(
            theory.contains(added_rule)
                && theory.contains("> 77")
                && theory.contains("r.plan")
                && !theory.contains("removed"),
            "{theory}"
        );
    }
    directory.assert_fails(&format!("{INDUCE} --from r.thy --ignore plan"), "reads `plan`");
}

#[test]
fn disabled_or_blocked_rule_does_not_load_with_its_copy() {
    let directory = set_up_revision();
    directory.write_file("new.csv", "amount,vip\n200,false\n");
    let learned = directory.read_file("o.thy");
    for change in ["disable big;", "constraint r.amount > 150 => !big(r);"] {
        directory
            .write_file("o.thy", &learned)
            .write_file("r.thy", THRESHOLD_RULES)
            .write_file("later.thy", change);
        directory.assert_fails("check r.thy o.thy later.thy", "`big` has been");
        directory
            .write_file("r.thy", format!("{THRESHOLD_RULES}{change}"))
            .assert_fails("check r.thy o.thy", "`big` has been");
        directory.run_stdout("learn r.thy --from o.thy --rows d.csv --label q -o o.thy");
        assert_eq!(
            read_column(&directory.run_stdout("ask r.thy o.thy --rows new.csv"), "q"),
            ["B"]
        );
    }
    directory
        .write_file("r.thy", THRESHOLD_RULES)
        .write_file("o.thy", &learned)
        .run_stdout("learn r.thy o.thy --rows d.csv --label q -o next.thy");
    directory.run_stdout("check r.thy o.thy next.thy");
}

#[test]
fn labels_keep_their_source_text() {
    let directory = set_up_directory(format!("v,code\n{}", "a,345.10\nb,345.1\n".repeat(50)));
    directory.run_stdout("induce --rows d.csv --label code -o r.thy");
    assert_eq!(
        read_column(&directory.run_stdout("ask r.thy --rows d.csv"), "code")[..2],
        ["345.10", "345.1"]
    );
    directory.write_file(
        "d.csv",
        format!("v,charge\n{}", String::from_iter((0..251).map(|n| format!("{n},{n}.5\n")))),
    );
    directory.assert_fails(
        "induce --rows d.csv --label charge -o r.thy",
        "the label `charge` is numeric",
    );
}

#[test]
fn temporal_columns_get_thresholds_only_if_included() {
    for column in ["seen", "Year"] {
        let format_cell = |n: u32| {
            if column == "seen" { format!("{}-01-15", 1800 + n) } else { (1800 + n).to_string() }
        };
        let rows = (0..200).map(|n| {
            format!("{},{},{}\n", format_cell(n), n % 7, if n < 120 { "No" } else { "Yes" })
        });
        let directory =
            set_up_directory(format!("{column},other,churn\n{}", String::from_iter(rows)));
        assert!(directory.run_stdout(INDUCE).contains(&format!("will lie beyond: {column}")));
        assert!(!directory.read_file("r.thy").contains("=>"));
        for options in ["--from r.thy ", ""] {
            directory.run_stdout(&format!("{INDUCE} {options}--include {column}"));
            assert_eq!(
                directory.run_json("eval r.thy --rows d.csv --label churn")["correct"],
                1.0,
                "{}",
                directory.read_file("r.thy")
            );
        }
    }
}

#[test]
fn induce_declares_percentages() {
    let rows =
        (0..300).map(|n| format!("{}%,{}\n", n % 100, if n % 100 >= 70 { "Yes" } else { "No" }));
    let directory = set_up_directory(format!("usage,churn\n{}", String::from_iter(rows)));
    directory.write_file("new.csv", "usage\n85.5%\n0.15\n").run_stdout(INDUCE);
    assert!(directory.read_file("r.thy").contains("usage: percent?"));
    assert_eq!(
        read_column(&directory.run_stdout("ask r.thy --rows new.csv"), "churn"),
        ["Yes", "No"]
    );
}

#[test]
fn presence_test_replaces_equally_accurate_threshold() {
    let rows = (0..400).map(|n| match n % 2 {
        0 => format!("{n},,No\n"),
        _ => format!("{n},{},{}\n", n % 101, if n == 101 { "No" } else { "Yes" }),
    });
    let directory = set_up_directory(format!("id,score,churn\n{}", String::from_iter(rows)));
    directory.run_stdout(&format!("{INDUCE} --holdout 0"));
    let theory = directory.read_file("r.thy");
    assert!(
        theory.contains("missing(r.score)") && theory.matches("r.score").count() == 1,
        "{theory}"
    );
}

#[test]
fn unreached_condition_limit_changes_nothing() {
    let directory = set_up_directory(generate_churn_log(600));
    let condition_count = directory.run_json(INDUCE)["conditions"].clone();
    let unlimited_theory = directory.read_file("r.thy");
    directory.run_stdout(&format!("{INDUCE} --max-conditions {condition_count}"));
    assert_eq!(directory.read_file("r.thy"), unlimited_theory);
}

#[test]
fn unseen_values_are_counted_and_get_no_confidence() {
    let directory = set_up_directory(generate_churn_log(600));
    directory.run_stdout(INDUCE);
    let json_rows = "{\"plan\": \"One year\", \"age\": 30}\n{\"plan\": \"Weekly\", \"age\": 30}\n";
    for rows in ["plan,age\nOne year,30\nWeekly,30\n", json_rows] {
        let output =
            directory.write_file("new", rows).run_command("ask r.thy --rows new --confidence");
        assert!(
            output.status == 0
                && output.stderr.contains("1 of 2 rows")
                && output.stderr.contains("Weekly"),
            "{}",
            output.stderr
        );
        assert_eq!(
            Vec::from_iter(read_column(&output.stdout, "confidence").iter().map(String::is_empty)),
            [false, true]
        );
        assert_eq!(
            read_column(
                &directory.run_stdout("ask r.thy --rows new --min-confidence 0.5"),
                "churn"
            ),
            ["No", ""]
        );
        for recoded in ["Month to month", "Two_year", "oneyear"] {
            directory
                .write_file("new", rows.replace("Weekly", recoded))
                .assert_fails("ask r.thy --rows new", "only in the separators");
        }
    }

    directory.write_file("mine.thy", "decide churn: text; default a: r.plan = \"Month-to-month\" => r.churn = \"Yes\"; default b: r.churn = \"No\";");
    directory
        .write_file("new", "plan\nMonth to month\n")
        .run_stdout("learn mine.thy --rows d.csv --label churn -o o.thy");
    let output = directory.run_command("ask mine.thy o.thy --rows new");
    assert!(output.status == 0 && output.stderr.contains("1 of 1 rows"), "{}", output.stderr);
}

#[test]
fn rows_with_the_same_concatenation_are_not_duplicates() {
    let rows = (111..200).flat_map(|n| {
        [format!("{},{},B\n", n / 100, &n.to_string()[1..]), format!("{},{},B\n", n / 10, n % 10)]
    });
    let directory = set_up_directory(format!("amount,other,q\n{}", String::from_iter(rows)));
    assert!(
        !directory
            .write_file("r.thy", THRESHOLD_RULES)
            .run_command("eval r.thy --rows d.csv --label q")
            .stderr
            .contains("repeat")
    );
}

#[test]
fn abstention_cost_is_below_one_only_if_all_misclassification_costs_are() {
    let directory = set_up_directory("id,y\n1,a\n2,b\n");
    directory.write_file("c.csv", "correct,given,cost\na,b,0.25\nb,a,0.5\n");
    for (other_label, expected) in [("b", -0.375), ("c", -1.0)] {
        directory.write_file(
            "r.thy",
            format!("decide y: text; default d: r.id > 5 => r.y = \"{other_label}\";"),
        );
        assert_eq!(
            directory.run_json("eval r.thy --rows d.csv --label y --costs c.csv")["accuracy"],
            expected
        );
    }
    directory.write_file("c.csv", "correct,given,cost\na,b,5\na,b,7\n");
    directory.assert_fails(
        "eval r.thy --rows d.csv --label y --costs c.csv",
        "line 2 has the same two answers",
    );
}

#[test]
fn induce_from_keeps_the_rules_of_files_that_are_not_given() {
    let directory = set_up_directory(generate_churn_log(600));
    directory
        .write_file("types.thy", "decide churn: text;\n")
        .write_file("extra.thy", "default mine: r.age < 0 => r.churn = \"No\";\n");
    directory.run_stdout("induce types.thy extra.thy --rows d.csv --label churn -o r.thy");
    directory.run_stdout("induce types.thy --from r.thy --rows d.csv --label churn -o r.thy");
    assert!(directory.read_file("r.thy").contains("default mine:"));
}

#[test]
fn induce_from_keeps_confidence_and_accepts_an_outdated_order() {
    let directory = set_up_directory(generate_churn_log(600));
    let read_confidence =
        || read_column(&directory.run_stdout("ask r.thy --rows d.csv --confidence"), "confidence");
    directory.run_stdout(INDUCE);
    let expected = read_confidence();
    directory.run_stdout(&format!("{INDUCE} --from r.thy"));
    assert_eq!(read_confidence(), expected);

    let added_rule = "default mine: r.age < 0 => r.churn = \"No\";";
    directory.write_file("r.thy", format!("{}{added_rule}\n", directory.read_file("r.thy")));
    directory.run_stdout(&format!("{INDUCE} --from r.thy"));
    assert!(directory.read_file("r.thy").contains(added_rule));
    directory.run_stdout("check r.thy");
}

#[test]
fn seen_values_survive_simplifying_and_are_never_near_misses() {
    let directory = set_up_directory(generate_churn_log(600));
    directory.run_stdout(INDUCE);
    directory.run_stdout("simplify r.thy --rows d.csv --label churn --max-error 0.1 -o s.thy");
    directory
        .write_file("new.csv", "plan,age\nMonth to month,20\n")
        .assert_fails("ask s.thy --rows new.csv", "separators");

    directory
        .write_file("d.csv", format!("x,churn\n{}", "5411,Yes\n5411.0,No\nX,No\n".repeat(20)))
        .run_stdout(INDUCE);
    assert_eq!(directory.run_json("eval r.thy --rows d.csv --label churn")["accuracy"], 1.0);
}

#[test]
fn disable_after_learned_order_is_treated_as_handwritten() {
    let directory = set_up_directory(format!("amount,q\n{}", "200,A\n50,B\n".repeat(10)));
    directory
        .write_file("r.thy", THRESHOLD_RULES)
        .run_stdout("learn r.thy --rows d.csv --label q -o o.thy");
    directory.write_file("o.thy", format!("{}disable big;\n", directory.read_file("o.thy")));
    directory.run_stdout("learn r.thy o.thy --rows d.csv --label q --revise -o next.thy");
    assert!(!directory.read_file("next.thy").contains("Copied from `big`"));
}

#[test]
fn simplify_writes_no_file_at_a_limit() {
    let directory = set_up_directory(format!("amount,q\n{}", "20000,A\n50,B\n".repeat(3)));
    directory.write_file(
        "r.thy",
        "decide q: A | B; fact Far(0); fact x > 0 & Far(x - 1) => Far(x);
         default big: r.amount > 100 & Far(r.amount) => r.q = A; default rest: r.q = B;",
    );
    directory.write_file("s.thy", "unchanged").assert_fails(
        "simplify r.thy --rows d.csv --label q --max-error 0.1 --max-steps 100 -o s.thy",
        "reached a limit for 3 of the rows",
    );
    assert_eq!(directory.read_file("s.thy"), "unchanged");
}
