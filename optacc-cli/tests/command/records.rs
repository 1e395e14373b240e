//! Records and decisions, over JSON Lines and tables.

use serde_json::{Value, json};

use crate::directory::TestDirectory;

const SHOP_RULES: &str = "record Item { hazardous: bool, quantity: integer, price: decimal }
record Order { placed: date, signed_up: date, coupon: text?, items: [Item] }
decide Order.risk: Low | High;
decide Order.shipping: Air | Ground;
decide Order.flags: [Hazard | Bulk];
decide Order.held: bool;
default fast: o.shipping = Air;
default careful: o.risk = High => o.shipping = Ground;
fact Hazard in o.flags => o.shipping = Ground & o.held;
default hazard: i in o.items & i.hazardous => Hazard in o.flags;
default bulk: sum([i.quantity for i in o.items]) > 2 => Bulk in o.flags;
/// New customers who spend a lot are checked.
default newcomer: sum([i.quantity * i.price for i in o.items]) > 100.10 & o.placed - o.signed_up < 30 & missing(o.coupon) => o.risk = High;
default usual: o.risk = Low;
";

fn make_order_line(price: f64, extra_fields: Value) -> String {
    let items = json!([{ "hazardous": price > 500.0, "quantity": 1, "price": price }, { "hazardous": false, "quantity": 2, "price": "0.05" }]);
    let mut order = json!({ "placed": "2024-03-01", "signed_up": "2024-02-01", "items": items });
    order.as_object_mut().unwrap().extend(extra_fields.as_object().unwrap().clone());
    format!("{order}\n")
}

fn set_up_shop(lines: &[String]) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_file("r.thy", SHOP_RULES).write_file("d.jsonl", lines.concat());
    directory
}

#[test]
fn ask_writes_every_decision_for_each_line() {
    let directory = set_up_shop(&[
        make_order_line(100.01, json!({ "id": "007" })),
        "\n".into(),
        make_order_line(600.0, json!({ "id": 8, "coupon": "A", "risk": "High" })),
    ]);
    assert_eq!(
        directory.run_stdout("ask r.thy --rows d.jsonl --keep id"),
        "row,id,risk,shipping,flags,held,because\n1,007,High,Air,Bulk,,newcomer fast bulk\n2,8,Low,Ground,Hazard; Bulk,true,usual fact@9 hazard bulk\n"
    );
    let last_row = directory
        .run_stdout("ask r.thy --rows d.jsonl --json")
        .lines()
        .last()
        .map(|line| line.parse::<Value>().unwrap())
        .unwrap();
    assert_eq!(
        [&last_row["flags"], &last_row["held"], &last_row["because"]["risk"]],
        [&json!(["Hazard", "Bulk"]), &json!(true), &json!(["usual"])]
    );
}

#[test]
fn record_mismatch_error_reports_line() {
    let valid_line = make_order_line(1.0, json!({}));
    for (invalid_line, expected) in [
        (
            valid_line.replace("placed", "plaecd"),
            "d.jsonl:2: in `order`, `placed` is missing, but there is a `plaecd`",
        ),
        (make_order_line(1.0, json!({ "cupon": "A" })), "there is a `cupon`"),
        (
            valid_line.replace("ity\":2", "ity\":2.5"),
            "in `order.items[1].quantity`, 2.5 is not `integer`",
        ),
        (valid_line.replace("2024-03-01", "2024-02-30"), "in `order.placed`"),
        (make_order_line(1.0, json!({ "items": {} })), "an object is not `[Item]`"),
        (
            "{\"placed\":\n".to_owned(),
            "d.jsonl:2: EOF while parsing a value, at column 10; write one whole JSON object",
        ),
    ] {
        set_up_shop(&[valid_line.clone(), invalid_line])
            .assert_fails("ask r.thy --rows d.jsonl", expected);
    }
    set_up_shop(&[make_order_line(1.0, json!({ "risk": "Hihg" }))])
        .assert_fails("test r.thy --rows d.jsonl", "Hihg is not `Low | High`");
}

#[test]
fn order_learned_from_json_lines_excludes_hard_rules() {
    let lines = [(200.0, "Ground"), (50.0, "Air"), (600.0, "Ground")].map(|(price, shipping)| {
        make_order_line(price, json!({ "shipping": shipping })).repeat(20)
    });
    let (directory, data_options) = (set_up_shop(&lines), "--rows d.jsonl --label shipping");
    for options in ["--method fit", "--method sequential", "--revise"] {
        let learned = directory.run_json(&format!("learn r.thy {data_options} -o o.thy {options}"));
        assert!(
            !directory.read_file("o.thy").contains('@')
                && !learned["order"].to_string().contains('@')
        );
        assert_eq!(
            directory.run_json(&format!("eval r.thy o.thy {data_options}"))["correct"],
            1.0,
            "{options}"
        );
    }
    directory.run_stdout(&format!("simplify r.thy {data_options} --max-error 0 -o s.thy"));
    assert_eq!(directory.run_json(&format!("eval s.thy {data_options}"))["correct"], 1.0);
}

#[test]
fn table_is_parsed_with_record_field_types() {
    let directory = TestDirectory::new();
    let rules =
        "record Bill { zip: text, paid: date, plan: Free | Pro, seats: integer?, note: text? }
        decide Bill.due: date; decide Bill.late: bool;
        default net: b.plan = Pro => b.due = b.paid + 30;
        default overdue: b.due > date(\"2024-03-01\") => b.late;";
    let rows = "Zip;Paid;Plan;Seats;late\n01234;31/01/2024;Pro;NA;no\n7;01/02/2024;Pro;3;no\n8;02/02/2024;Free;;\n";
    directory.write_file("r.thy", rules).write_file("d.csv", rows);
    assert_eq!(
        directory.run_stdout("ask r.thy --rows d.csv"),
        "row,due,late,because\n1,2024-03-01,,net\n2,2024-03-02,true,net overdue\n3,,,\n"
    );
    for (original, replacement, expected) in [
        ("31/01", "03/01", "--dates"),
        ("02/02/2024", "02/13/2024", "in the opposite order"),
        ("Free", "Gold", "Gold is not `Free | Pro`"),
        (";3;", ";3,5;", "3.5 is not `integer`"),
        ("\n7;", "\n;", "the column `Zip` is empty"),
        ("Zip", "Code", "`Bill` needs `zip: text`"),
    ] {
        directory
            .write_file("d.csv", rows.replace(original, replacement))
            .assert_fails("ask r.thy --rows d.csv", expected);
    }
    directory.write_file("d.csv", rows.replace("31/01", "03/01"));
    assert!(
        directory.run_stdout("ask r.thy --rows d.csv --dates mdy").contains("\n1,2024-03-31,true")
    );
}

#[test]
fn lookup_table_is_parsed_with_joined_field_types() {
    let directory = TestDirectory::new();
    let rules = "record Order { zip: text, placed: date, rush: bool } decide Order.fee: decimal;
        default zoned: Zone(o.zip, o.placed, o.rush, f) => o.fee = f;
        default free: o.fee = 0;";
    directory
        .write_file("r.thy", rules)
        .write_file("z.csv", "zip,day,rush,fee\n10115,2024-12-25,yes,\"$1,200.50\"\n")
        .write_file("d.csv", "zip,placed,rush\n10115,2024-12-25,true\n10115,2024-12-25,false\n");
    assert_eq!(
        directory.run_stdout("ask r.thy --table Zone=z.csv --rows d.csv"),
        "row,fee,because\n1,1200.5,zoned\n2,0,free\n"
    );
}

#[test]
fn decision_values_are_type_checked() {
    let directory = TestDirectory::new();
    let declarations = "record Order { total: decimal } decide Order.points: integer; decide Order.flags: [Bulk | Rush];";
    for (rule, expected) in
        [("o.points = o.total / 2", "may have a fraction"), ("o.flags = [Bulk]", "at a time")]
    {
        directory
            .write_file("r.thy", format!("{declarations} default d: {rule};"))
            .assert_fails("check r.thy", expected);
    }
    directory
        .write_file(
            "r.thy",
            format!("{declarations} default points: o.points = round(o.total / 2, 0);"),
        )
        .write_file("d.csv", "total\n5\n");
    assert_eq!(
        directory.run_stdout("ask r.thy --rows d.csv"),
        "row,points,flags,because\n1,3,,points\n"
    );
    // A decision that has no rules yet has no value.
    directory.write_file("r.thy", declarations);
    assert_eq!(directory.run_stdout("ask r.thy --rows d.csv"), "row,points,flags,because\n1,,,\n");
}

#[test]
fn account_shows_reasons_values_and_rejected_alternatives() {
    let directory =
        set_up_shop(&[make_order_line(600.0, json!({})), make_order_line(5.0, json!({}))]);
    let stdout = directory.run_stdout("ask r.thy --rows d.jsonl --why");
    for expected in [
        "risk is High\n  by newcomer (r.thy:13): New customers who spend a lot are checked.\n    items[0].quantity is 1\n    items[0].price is 600\n    items[1].quantity is 2\n    items[1].price is 0.05\n    sum([i.quantity * i.price for i in o.items]) is 600.1\n    placed is 2024-03-01\n    signed_up is 2024-02-01\n    coupon is missing\n  not Low: usual",
        "items[0].hazardous is true\n",
        "shipping is Ground\n  by a hard rule (r.thy:9)",
        "not High: newcomer (r.thy:13) needs `sum([i.quantity * i.price for i in o.items]) > 100.10`\n    sum([i.quantity * i.price for i in o.items]) is 5.1\n",
        "not Ground: a hard rule (r.thy:9) needs `Hazard in o.flags`",
    ] {
        assert!(stdout.contains(expected), "{expected} is not in {stdout}");
    }
    assert!(!stdout.contains("this "), "{stdout}");
}
