//! `induce` recovers the rules that generated a table, and writes them in readable form.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::directory::TestDirectory;

/// Generates orders as CSV in the German locale. The `Risk` and `Shipping` labels follow rules with no noise.
pub fn generate_orders(row_count: usize) -> String {
    let mut rng = Pcg64::seed_from_u64(7);
    let mut text =
        "Orders\nOrder ID;Total;Placed;Country;VIP;Coupon;Note;Risk;Shipping\n".to_owned();
    for id in 0..row_count {
        let (cents, month, day) =
            (rng.random_range(100..90_000), rng.random_range(1..=12), rng.random_range(1..=28));
        let country = ["DE", "de", "FR", "IT", "XX", "YY"][rng.random_range(0..6)];
        let (is_vip, coupon) =
            (rng.random_bool(0.2), ["", "", "FREE", "TEN"][rng.random_range(0..4)]);
        let words =
            ["please", "thanks", "gift", "door", "call", "morning", "wrap", "ring", "URGENT"];
        let note = [(); 3].map(|()| words[rng.random_range(0..words.len())]).join(" ");
        let is_risky = !is_vip && (cents > 60_000 || ["XX", "YY"].contains(&country) && month >= 7);
        let shipping = match () {
            () if is_risky => "Hold",
            () if note.contains("URGENT")
                || country.eq_ignore_ascii_case("de") && coupon.is_empty() =>
            {
                "Air"
            }
            () => "Ground",
        };
        let (risk, total) = (
            if is_risky { "High" } else { "Low" },
            format!("{},{:02} €", cents / 100, cents % 100),
        );
        text += &format!(
            "{};{total};{day:02}/{month:02}/2025;{country};{is_vip};{coupon};{note};{risk};{shipping}\n",
            1000 + id
        );
    }
    text
}

const STAGE_OPTIONS: &str = "--rows d.csv --label risk --label shipping";

#[test]
fn induce_recovers_rules_with_stages_amounts_dates_and_keywords() {
    let directory = TestDirectory::new();
    let summary = directory
        .write_file("d.csv", generate_orders(1500))
        .run_stdout(&format!("induce {STAGE_OPTIONS} --include placed -o o.thy"));
    assert!(summary.contains("like identifiers: Order ID (--include"), "{summary}");
    let theory = directory.read_file("o.thy");
    for expected in [
        " 600 ",
        r#"date("2025-07-01")"#,
        r#"lower(r.country) in ["xx", "yy"]"#,
        "r.vip ",
        "missing(r.coupon)",
        r#"contains(lower(r.note), "urgent")"#,
        ": r.risk ",
        "training rows, and was right on 100%.\ndefault ",
    ] {
        assert!(theory.contains(expected), "{expected} is not in {theory}");
    }
    let check_output = directory.run_stdout("check o.thy --plan");
    assert!(
        check_output.contains("record Row: procedure") && check_output.ends_with(", 0 warnings\n"),
        "{check_output}"
    );
    assert_eq!(directory.run_json(&format!("eval o.thy {STAGE_OPTIONS}"))["correct"], 1.0);
}

#[test]
fn induced_theory_is_independent_of_thread_count() {
    let directory = TestDirectory::new();
    directory.write_file("d.csv", generate_orders(300));
    let theories = [1, 3].map(|thread_count| {
        directory.run_stdout(&format!(
            "induce --rows d.csv --label shipping --ignore risk --threads {thread_count} -o o.thy"
        ));
        directory.read_file("o.thy")
    });
    assert_eq!(theories[0], theories[1]);
    assert!(!theories[0].contains("r.risk"), "{}", theories[0]);
}

#[test]
fn max_conditions_is_enforced_and_sizes_are_plotted() {
    let directory = TestDirectory::new();
    directory.write_file("d.csv", generate_orders(600));
    let learned = directory.run_json("induce --rows d.csv --label risk --ignore shipping --include placed --max-conditions 2 --plot p.svg -o o.thy");
    assert_eq!(learned["conditions"], 2);
    let sizes = learned["sizes"].as_array().unwrap();
    assert_eq!(
        (&sizes[0]["conditions"], &sizes[sizes.len() - 1]["training"]),
        (&0.into(), &1.0.into())
    );
    assert!(directory.read_file("p.svg").starts_with("<svg"));
}

#[test]
fn handwritten_rules_comments_and_preferences_are_preserved() {
    let directory = TestDirectory::new();
    let rules = "decide risk: Low | High;
/// Never ship there.
default embargo: o.country in [\"ZZ\"] => o.risk = High;
default big: o.total > 600 => o.risk = High;
default usual: o.risk = Low;
prefer embargo > big;
";
    directory
        .write_file("r.thy", format!("{rules}order usual, embargo, big;\n"))
        .write_file("d.csv", generate_orders(800));
    let learned = directory
        .run_json("induce r.thy --rows d.csv --label risk --ignore shipping --include placed --holdout 0 -o o.thy");
    assert!(directory.read_file("o.thy").starts_with(rules), "{}", directory.read_file("o.thy"));
    assert_eq!(
        (&learned["correct_after"], &learned["disabled"]),
        (&1.0.into(), &serde_json::json!([]))
    );
    let second_summary =
        directory.run_stdout("induce o.thy --rows d.csv --label risk --ignore shipping --include placed --holdout 0 -o p.thy");
    assert!(second_summary.contains("Nothing changed"), "{second_summary}");
    assert_eq!(directory.read_file("p.thy").matches("with the checksum").count(), 1);
}

#[test]
fn weights_and_costs_determine_rule_labels() {
    let directory = TestDirectory::new();
    let rows = format!(
        "{}{}{}",
        "a,1,well\n".repeat(160),
        "a,9,ill\n".repeat(40),
        "b,1,well\n".repeat(200)
    );
    directory
        .write_file("d.csv", format!("kind,w,y\n{rows}"))
        .write_file("c.csv", "correct,given,cost\nill,well,20\n")
        .write_file("n.csv", "kind\na\nb\n");
    let count_ill_answers = |options: &str| {
        directory
            .run_stdout(&format!("induce --rows d.csv --label y --holdout 0 -o o.thy {options}"));
        directory.run_stdout("ask o.thy --rows n.csv").matches(",ill,").count()
    };
    assert_eq!(
        ["--ignore w", "--weight w", "--ignore w --costs c.csv"].map(count_ill_answers),
        [0, 1, 1]
    );
}

#[test]
fn random_labels_induce_no_conditions() {
    let (directory, mut rng) = (TestDirectory::new(), Pcg64::seed_from_u64(1));
    let rows = (0..600).map(|_| {
        [100, 100, 5, 2].map(|bound| rng.random_range(0..bound).to_string()).join(",") + "\n"
    });
    directory.write_file("d.csv", format!("a,b,c,y\n{}", String::from_iter(rows)));
    assert_eq!(directory.run_json("induce --rows d.csv --label y -o o.thy")["conditions"], 0);
}

#[test]
fn unusual_labels_and_cells_produce_valid_theory_or_diagnostic() {
    let directory = TestDirectory::new();
    directory.write_file(
        "d.csv",
        format!("x,type,y\n{}", "1,\"a\"\";\",shipped\n2,b,shipper\n3,c,IDK\n".repeat(9)),
    );
    directory.run_stdout("induce --rows d.csv --label y --ignore x -o o.thy");
    assert!(directory.run_stdout("check o.thy").ends_with(", 0 warnings\n"));
    assert_eq!(directory.run_json("eval o.thy --rows d.csv --label y")["correct"], 1.0);

    directory
        .write_file("d.csv", "x,y\n1,yes\n2,Yes\n")
        .assert_fails("induce --rows d.csv --label y -o o.thy", "only by letter case");
    directory.assert_fails("induce --rows d.csv --label y --ignore z -o o.thy", "no column `z`");
    directory.write_file(
        "d.csv",
        format!("x,y\n?,a\n{}", String::from_iter((0..40).map(|n| format!("{n},{}\n", n / 20)))),
    );
    assert!(
        directory
            .run_command("induce --rows d.csv --label y -o o.thy")
            .stderr
            .contains("name it with --missing")
    );
}

#[test]
fn induce_uses_nested_record_fields() {
    let directory = TestDirectory::new();
    let generate_line = |n: u32| {
        format!(
            "{{\"customer\": {{\"age\": {}}}, \"rate\": \"{}\"}}\n",
            n % 70,
            if n % 70 < 18 { "Child" } else { "Adult" }
        )
    };
    directory.write_file("d.jsonl", String::from_iter((0..280).map(generate_line)));
    directory.write_file("r.thy", "record Customer { age: integer } record Order { customer: Customer } decide Order.rate: Child | Adult;");
    directory.run_stdout("induce r.thy --rows d.jsonl --label rate -o o.thy");
    assert!(
        directory.read_file("o.thy").contains("r.customer.age "),
        "{}",
        directory.read_file("o.thy")
    );
    assert_eq!(directory.run_json("eval o.thy --rows d.jsonl --label rate")["correct"], 1.0);
}

#[test]
fn induce_fits_rare_numerous_and_mixed_type_labels() {
    let directory = TestDirectory::new();
    let row_generators: [fn(u32) -> String; 4] = [
        |n| format!("{n}.5,{}\n", if n > 985 { "rare" } else { "usual" }),
        |n| format!("{n}.5,{}\n", if (500..512).contains(&n) { "rare" } else { "usual" }),
        |n| format!("p{0},K{0}\n", n % 100),
        |n| format!("{},{}\n", n % 3, ["true", "false", "unknown"][n as usize % 3]),
    ];
    for generate_row in row_generators {
        directory.write_file(
            "d.csv",
            format!("a,y\n{}", String::from_iter((0..1000).map(generate_row))),
        );
        assert_eq!(
            directory.run_json("induce --rows d.csv --label y --holdout 0 -o o.thy")["correct_after"],
            1.0,
            "{}",
            generate_row(0)
        );
    }
    directory.write_file(
        "d.csv",
        format!("a,y\n{}", String::from_iter((0..90).map(|n| format!("{},{}\n", n % 2, n % 30)))),
    );
    assert_eq!(
        directory.run_json("induce --rows d.csv --label y -o o.thy")["training"]["after"]["answered"],
        1.0
    );
}

#[test]
fn unused_rule_stays_above_new_fallback() {
    let directory = TestDirectory::new();
    directory.write_file(
        "r.thy",
        "decide y: A | B | C; default bad: r.v >= 0 => r.y = C; default rare: r.v < 0 => r.y = C;",
    );
    directory
        .write_file("d.csv", format!("v,y\n{}", "1,A\n2,B\n".repeat(30)))
        .write_file("n.csv", "v\n-1\n");
    directory.run_stdout("induce r.thy --rows d.csv --label y --holdout 0 -o o.thy");
    let order = directory.run_json("check o.thy")["order"].to_string();
    assert!(order.find("rare") < order.find("otherwise"), "{order}");
}
