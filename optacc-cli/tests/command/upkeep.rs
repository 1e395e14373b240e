//! `test`, `audit`, `diff`, `learn --from` and the report.

use serde_json::json;

use crate::directory::TestDirectory;

const AGE_RULES: &str = "record Case { age: integer, member: bool }
decide Case.rate: Child | Adult | Senior;
default child: c.age < 18 => c.rate = Child;
default infant: c.age < 2 & c.member => c.rate = Adult;
default adult: c.age >= 18 & c.age < 65 => c.rate = Adult;
default senior: c.age > 65 => c.rate = Senior;
";
const SHOP_RULES: &str = include_str!("../../../examples/orders/rules.thy");

#[test]
fn list_cell_is_read_as_it_is_written() {
    let directory = TestDirectory::new();
    directory
        .write_file(
            "r.thy",
            "record Case { age: integer } decide Case.tags: [Minor | Infant];
            default minor: c.age < 18 => Minor in c.tags; default infant: c.age < 2 => Infant in c.tags;",
        )
        .write_file("d.csv", "age,tags\n1,Minor; Infant\n9,Minor\n9,Minor; Infant\n");
    let output = directory.run_command("test r.thy --rows d.csv");
    assert!(output.stdout.contains("2 passed, 1 failed"), "{}", output.stdout);
}

#[test]
fn tests_in_comments_and_in_files_pass_or_fail() {
    let directory = TestDirectory::new();
    let tests = r#"//? {"age": 65, "member": true} ==> {"rate": null}
        fact Ann.age = 3; //? Ann.rate = ?r & "==>" != "" ==> No or Yes[?r = Child]
        /* //? Ann.rate = ?r ==> No */"#;
    directory.write_file("r.thy", format!("{AGE_RULES}{tests}"));
    assert_eq!(
        directory.run_stdout("test r.thy"),
        "2 passed, 0 failed\nRules that no test exercises: infant, adult, senior\n"
    );

    directory.write_file("c.csv", "age,member,rate\n30,no,Adult\n70,no,\n1,yes,Adult\n");
    let output = directory.run_command("test r.thy --rows c.csv");
    assert!(
        output.status == 1
            && output.stdout.starts_with(
                "c.csv:4: `rate` should give Adult, but gives Child (child)\n3 passed, 1 failed"
            ),
        "{}",
        output.stdout
    );
    for invalid_test in [
        "Ann.rate = ?r",
        "Ann.rate = ==> No",
        "P ==> Maybe",
        r#"{"age": 1} ==> {"rate": null}"#,
        r#"{"age": 1, "member": true} ==> {"rat": "Child"}"#,
    ] {
        directory
            .write_file("r.thy", format!("{AGE_RULES}//? {invalid_test}"))
            .assert_fails("test r.thy", "r.thy:7:1");
    }
}

#[test]
fn audit_finds_dead_rules_gaps_and_overlaps() {
    let directory = TestDirectory::new();
    let audit = directory.write_file("r.thy", AGE_RULES).run_json("audit r.thy");
    assert_eq!(
        [&audit["dead"], &audit["overlaps"], &audit["unsure"]],
        [&json!(["infant"]), &json!([["child", "infant"]]), &json!([])]
    );
    assert_eq!(
        Vec::from_iter(audit["gaps"].as_array().unwrap().iter().map(|gap| &gap["age"])),
        [65]
    );
}

#[test]
fn rule_may_share_name_with_its_decision() {
    let audit = TestDirectory::new()
        .write_file("r.thy", "decide fee: integer; default fee: c.fee = 5;")
        .run_json("audit r.thy");
    assert_eq!([&audit["gaps"], &audit["unsure"]], [&json!([]); 2]);
}

#[test]
fn audit_analyzes_stages_tables_dates_and_missing_values() {
    let directory = TestDirectory::new();
    let extra_rules = r#"default held: o.shipping = Hold & o.risk = Low => o.fee = 1;
        default never: o.placed > date("2025-01-01") & o.placed < date("2025-01-02") => o.risk = High;
        default unrated: o.country = "DE" & o.shipping = Air & missing(o.coupon) => o.fee = 2;"#;
    let audit =
        directory.write_file("r.thy", format!("{SHOP_RULES}{extra_rules}")).run_json("audit r.thy");
    assert_eq!(
        [&audit["dead"], &audit["unsure"]],
        [&json!(["never", "held", "unrated"]), &json!([])]
    );
    // An order with `shipping = Hold` has no fee, and each gap example is valid input for `ask`.
    let gaps = audit["gaps"].as_array().unwrap();
    let stdout = directory
        .write_file("g.jsonl", String::from_iter(gaps.iter().map(|gap| format!("{gap}\n"))))
        .run_stdout("ask r.thy --rows g.jsonl");
    assert!(
        !gaps.is_empty() && stdout.lines().skip(1).all(|line| line.contains(",High,Hold,,")),
        "{stdout}"
    );
}

#[test]
fn audit_reports_inconclusive_checks() {
    let directory = TestDirectory::new();
    let rules = r#"record T { text: text } decide T.queue: A | B | C;
        default wide: matches(t.text, "ab+") => t.queue = A;
        default narrow: matches(t.text, "abb") => t.queue = B;
        default rest: t.queue = C;"#;
    let audit = directory.write_file("r.thy", rules).run_json("audit r.thy");
    assert_eq!(audit["dead"], json!([]));
    assert_eq!(
        audit["unsure"],
        json!([{ "question": "whether `narrow` can ever decide", "decision": null, "cause": "matches(t.text, \"abb\")", "place": "r.thy:3:25" }])
    );
}

#[test]
fn diff_lists_changed_rows_or_proves_equivalence() {
    let directory = TestDirectory::new();
    directory
        .write_file("a.thy", AGE_RULES)
        .write_file("b.thy", AGE_RULES.replace("18", "16"))
        .write_file("c.thy", AGE_RULES.replace("< 18", "<= 17") + "disable infant;");
    directory.write_file(
        "d.csv",
        "id,age,member,rate\nx,10,true,Child\n=y,17,true,Adult\nz,16,false,Child\n",
    );
    let output = directory.run_command("diff --old a.thy --new b.thy --rows d.csv --keep id");
    let expected = "row,id,decision,old,new,old_because,new_because,correct,verdict
2,'=y,rate,Child,Adult,child,adult,Adult,fixed
3,z,rate,Child,Adult,child,adult,Child,broken
";
    assert_eq!(output.stdout, expected);
    assert!(
        output.stderr.starts_with("Rows that change: 2 of 3. Answers fixed: 1. Broken: 1."),
        "{}",
        output.stderr
    );

    let diff = directory.run_json("diff --old a.thy --new b.thy");
    assert!(
        diff["examples"].as_array().is_some_and(|examples| examples.len() == 1
            && [16, 17].contains(&examples[0]["age"].as_i64().unwrap())),
        "{diff}"
    );
    assert_eq!(directory.run_json("diff --old a.thy --new c.thy")["equivalent"], true);

    directory
        .write_file("a.thy", SHOP_RULES)
        .write_file("b.thy", SHOP_RULES.replace("12.50", "13"));
    let changes = &directory.run_json("diff --old a.thy --new b.thy")["changes"];
    assert_eq!(
        (
            changes.as_array().unwrap().len(),
            &changes[0]["new"]["value"],
            &changes[0]["example"]["country"]
        ),
        (1, &json!(13), &json!("FR"))
    );
}

#[test]
fn learn_from_preserves_order_across_added_removed_and_renamed_rules() {
    let directory = TestDirectory::new();
    let make_rules = |middle_rules: &str| {
        format!(
            "decide y: A | B | C;\ndefault one: r.v >= 1 => r.y = A;\n{middle_rules}\ndefault usual: r.y = C;"
        )
    };
    directory.write_file(
        "r.thy",
        make_rules("default two: r.v >= 2 => r.y = B; default old: r.v = 9 => r.y = C;"),
    );
    directory.write_file("d.csv", format!("v,y\n{}", "0,C\n1,A\n2,B\n3,B\n".repeat(10)));
    let learn_command = "learn r.thy --rows d.csv --label y --holdout 0 -o o.thy";
    directory.run_stdout(learn_command);

    directory.write_file(
        "r.thy",
        make_rules("default several: r.v >= 2 => r.y = B; default three: r.v = 3 => r.y = C;"),
    );
    directory
        .assert_fails("learn r.thy o.thy --rows d.csv --label y -o p.thy", "`optacc learn --from`");
    let relearned = directory.run_json(&format!("{learn_command} --from o.thy"));
    assert_eq!(
        relearned["carried"],
        json!({ "added": ["three"], "removed": ["old"], "renamed": [["two", "several"]] })
    );
    assert_eq!(
        [&relearned["order"], &relearned["moved"], &relearned["correct_before"]],
        [&json!(["several", "one", "three", "usual"]), &json!([]), &json!(1.0)]
    );

    // A margin of one row moves no rule, and a significant margin moves one.
    for (rows, expected_move_count) in [
        ("3,B\n".repeat(20) + &"3,C\n".repeat(21), 0),
        ("3,B\n".repeat(2) + &"3,C\n".repeat(21), 1),
    ] {
        directory.write_file("d.csv", format!("v,y\n{rows}"));
        assert_eq!(
            directory.run_json(&format!("{learn_command} --from o.thy"))["moved"]
                .as_array()
                .unwrap()
                .len(),
            expected_move_count
        );
    }
}

#[test]
fn learn_from_preserves_revised_rule_until_original_is_edited() {
    let directory = TestDirectory::new();
    let rules =
        "decide y: A | B;\ndefault big: r.u + r.v > 10 => r.y = A;\ndefault usual: r.y = B;";
    let generate_row = |n: u32| {
        format!(
            "{},{},{},{}\n",
            n % 11,
            n % 10,
            n % 3,
            if n % 11 + n % 10 > 10 && !n.is_multiple_of(3) { "A" } else { "B" }
        )
    };
    directory
        .write_file("r.thy", rules)
        .write_file("d.csv", format!("u,v,w,y\n{}", String::from_iter((0..660).map(generate_row))));
    let learn_command = "learn r.thy --rows d.csv --label y --holdout 0 -o o.thy";
    directory.run_stdout(&format!("{learn_command} --revise"));
    assert_eq!(directory.run_json(&format!("{learn_command} --from o.thy"))["correct_after"], 1.0);
    assert_eq!(directory.run_json("eval r.thy o.thy --rows d.csv --label y")["correct"], 1.0);

    directory.write_file("o.thy", "// Copied from `big`, whose checksum was 00000000.\ndefault big_1: r.w > 0 => r.y = A;\ndisable big;\norder big_1, usual;");
    let copied_source = directory.read_file("o.thy");
    assert_eq!(
        directory.run_json(&format!("{learn_command} --from o.thy"))["order"],
        json!(["big", "usual"])
    );
    directory
        .write_file("o.thy", copied_source)
        .write_file("r.thy", rules.replace("big:", "bigs:"));
    assert_eq!(
        directory.run_json(&format!("{learn_command} --from o.thy"))["order"],
        json!(["bigs", "usual"])
    );
}

#[test]
fn report_attributes_misclassifications_to_deciding_rule() {
    let directory = TestDirectory::new();
    let rules = "decide y: A | B; default sure: r.v = 1 => r.y = A;\n/// It is <b>wide</b>.\ndefault wide: r.v >= 1 => r.y = A; default usual: r.y = B;";
    directory.write_file("r.thy", rules).write_file(
        "d.csv",
        format!("v,note,y\n{}{}", "1,,A\n".repeat(90), "2,=x<y,B\n".repeat(10)),
    );
    directory.run_stdout("eval r.thy --rows d.csv --label y --report r.html --mistakes m.csv");
    let report = directory.read_file("r.html");
    for expected in [
        "<code>wide</code></a> makes 10 of the 10 mistakes. It is right on 0.0% of the 10 rows that it decides.",
        "<code>wide</code></a> would move the score by +10.00 points.",
        "It is &lt;b&gt;wide",
        "v: 2",
        "<code>d.csv</code>",
    ] {
        assert!(report.contains(expected), "{expected} is not in {report}");
    }
    assert_eq!(
        directory.read_file("m.csv").lines().take(2).collect::<Vec<_>>(),
        ["line,asked,correct,given,because,v,note", "92,y,B,A,wide,2,'=x<y"]
    );
}

#[test]
fn simplify_reports_held_out_error() {
    let directory = TestDirectory::new();
    directory.write_file(
        "r.thy",
        "decide y: A | B; default one: r.v = 1 => r.y = A; default usual: r.y = B;",
    );
    directory
        .write_file("d.csv", "v,y\n1,A\n2,B\n")
        .write_file("t.csv", "v,y\n1,A\n1,B\n1,A\n2,B\n");
    let result = directory
        .run_json("simplify r.thy --rows d.csv --label y --test t.csv --max-error 0 -o s.thy");
    assert_eq!([&result["error"], &result["held_out_error"]], [0.0, 0.25]);
}

#[test]
fn audit_and_diff_report_no_false_dead_rules_or_equivalences() {
    let directory = TestDirectory::new();
    let make_theory = |rules: &str| format!("decide r: A | B; {rules} default z: c.r = B;");
    for rules in [
        r#"record C { d: date } default a: c.d + 30 < date("2024-01-01") => c.r = A;"#,
        "record C { t: G | S } fact c.r = A => c.t != G; default a: c.r = A;",
        "decide k: H | M; default i: c.x = 1 => c.k = IDK; default h: c.k = H; default a: c.k = IDK => c.r = A;",
        "fact T(1, A), T(1, B); default n: c.y = 1 => c.r != B; default a: T(c.x, v) => c.r = v;",
        "default k: c.x = 1 => Flagged(c); default a: Flagged(c) | !Flagged(c) => c.r = A;",
        "record C { xs: [integer] } default a: i in c.xs & k in c.xs & n = len([j for j in c.xs if j > i]) & m = len([j for j in c.xs if j > k]) & n > m => c.r = A;",
        "default a: c.x != true & c.x != false => c.r = A;",
        r#"default a: c.t > timestamp("2024-01-01T23:59:59Z") & c.t < timestamp("2024-01-02T00:00:00Z") => c.r = A;"#,
    ] {
        assert_eq!(
            directory.write_file("r.thy", make_theory(rules)).run_json("audit r.thy")["dead"],
            json!([]),
            "{rules}"
        );
    }
    let tied_rules = "decide k: H | M | N; default t: T(c.x, v) => c.k = v; default a: c.k = H => c.r = A; fact T(1, M), T(1, H);";
    for (rules, old, new) in [
        ("fact Promo; default a: Promo => c.r = A;", "fact Promo", "fact Other"),
        ("decide f: [integer]; fact c.x > 1 => c.x in c.f;", "> 1", "> 5"),
        (tied_rules, "T(1, H)", "T(1, N)"),
        (
            "default a: x = c.p & (exists x: x in c.l & x > 3) => c.r = A;",
            "x in c.l & x",
            "c.p in c.l & c.p",
        ),
    ] {
        directory
            .write_file("a.thy", make_theory(rules))
            .write_file("b.thy", make_theory(&rules.replace(old, new)));
        assert_eq!(
            directory.run_json("diff --old a.thy --new b.thy")["equivalent"],
            false,
            "{rules}"
        );
        assert_eq!(
            directory.run_json("diff --old a.thy --new a.thy")["equivalent"],
            true,
            "{rules}"
        );
    }
}
