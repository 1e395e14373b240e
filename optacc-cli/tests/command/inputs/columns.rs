//! Columns and JSON keys are matched with the fields that the rules read.

use super::fixtures::{
    ASK, SIGN_RULES, STAGED_RULES, ask_column, ask_condition, make_rules, set_up_directory,
};
use crate::directory::read_column;

#[test]
fn column_that_rules_read_must_be_present() {
    let with_example_facts = make_rules("fact Example.amount = -1;", "r.amount < 0");
    let presence_rules = make_rules("", "!missing(r.amount)");
    for rules in [SIGN_RULES, &with_example_facts, &presence_rules] {
        let directory = set_up_directory(rules, "text,value\nA,-3.50\n");
        directory.assert_fails(ASK, "`amount` matches no column");
        directory.assert_fails(ASK, "--absent");
        assert_eq!(ask_column(&directory, " --absent amount", "because").len(), 1);
    }
    let list_rules = "record Row { tags: [text]?, unread: text? } decide Row.y: Y | N; default a: \"x\" in r.tags => r.y = Y; default b: r.y = N;";
    assert_eq!(ask_column(&set_up_directory(list_rules, "id\n1\n"), " --absent tags", "y"), ["N"]);
}

#[test]
fn json_key_that_rules_read_must_occur() {
    let untyped_rules = make_rules("", "r.amount < 0 | r.fee > 0");
    for rules in [SIGN_RULES, &untyped_rules] {
        set_up_directory(rules, "{\"value\": -1}\n")
            .assert_fails(ASK, "rows:1: this row has none of the keys");
        assert_eq!(
            ask_column(&set_up_directory(rules, "{}\n{\"amount\": null, \"id\": 1}\n"), "", "row")
                .len(),
            2
        );
    }
    assert_eq!(
        ask_column(&set_up_directory(&untyped_rules, "{\"fee\": 1}\n".repeat(99)), "", "y").len(),
        99
    );
    let directory = set_up_directory(&untyped_rules, "{\"fee\": 1, \"y\": \"Y\"}\n".repeat(100));
    directory.assert_fails(ASK, "the rules read `amount`, but none of the 100 rows");
    directory.assert_fails("eval r.thy --rows rows --label y", "none of the 100 rows");
    assert_eq!(ask_column(&directory, " --absent amount", "y").len(), 100);
}

#[test]
fn decision_column_is_never_an_input() {
    for rows in [
        "amount,Risk,ship\n500,Low,Hold\n",
        "{\"amount\": 500, \"risk\": \"Low\", \"ship\": \"Hold\"}\n",
    ] {
        let directory = set_up_directory(STAGED_RULES, rows);
        directory.write_file("new.thy", STAGED_RULES.replace("100", "1000"));
        assert_eq!(ask_column(&directory, " --label ship", "answer"), ["Hold"]);
        assert_eq!(directory.run_json("eval r.thy --rows rows --label ship")["correct"], 1.0);
        assert_eq!(
            read_column(
                &directory.run_stdout("diff --old r.thy --new new.thy --rows rows --label ship"),
                "new"
            ),
            ["Air"]
        );
    }
}

#[test]
fn label_is_read_only_by_commands_that_use_it() {
    for rows in [
        "amount,risk,ship\n500,pending,Hold\n",
        "{\"amount\": 500, \"risk\": 7, \"ship\": \"Hold\"}\n",
    ] {
        let directory = set_up_directory(STAGED_RULES, rows);
        assert_eq!(ask_column(&directory, "", "risk"), ["High"]);
        assert_eq!(directory.run_json("eval r.thy --rows rows --label ship")["correct"], 1.0);
        directory.assert_fails("eval r.thy --rows rows --label risk", "is not `Low | High`");
    }
}

#[test]
fn weight_column_is_still_an_input() {
    let directory = set_up_directory(STAGED_RULES, "amount,risk\n500,High\n5,Low\n");
    assert_eq!(
        directory.run_json("eval r.thy --rows rows --label risk --weight amount")["correct"],
        1.0
    );
}

#[test]
fn decision_with_only_negative_rules_is_accepted() {
    let rules = "decide tier: A | B; decide y: Y | N; default never: r.n > 1 => r.tier != A; default all: r.y = N;";
    for rows in ["n\n2\n", "{\"n\": 2}\n"] {
        let directory = set_up_directory(rules, rows);
        assert_eq!(
            [ask_column(&directory, "", "tier"), ask_column(&directory, "", "y")],
            [[""], ["N"]]
        );
    }
}

#[test]
fn exact_header_takes_precedence_and_duplicates_are_reported() {
    assert_eq!(
        ask_column(&set_up_directory(SIGN_RULES, "Amount,amount\n1,-1\n"), "", "sign"),
        ["Debit"]
    );
    assert_eq!(
        ask_column(
            &set_up_directory(SIGN_RULES, "amount,x_1_2,x_12\n1,a,b\n"),
            " --keep X_12",
            "x_12"
        ),
        ["b"]
    );
    assert_eq!(ask_condition("", "r.größe > 1", "Gro\u{308}ße\n2\n"), "Y");
    for header in ["amount,amount", "Amount,AMOUNT"] {
        set_up_directory(SIGN_RULES, format!("{header}\n1,2\n"))
            .assert_fails(ASK, "are duplicates");
    }
    let directory = set_up_directory(SIGN_RULES, "amount,note,note\n1,a,b\n");
    assert!(directory.run_command(ASK).stderr.contains("duplicate columns named `note`"));
    directory.assert_fails(&format!("{ASK} --keep note"), "are duplicates");
}

#[test]
fn untyped_json_rejects_misspelled_keys_and_objects_for_numbers() {
    let rules = make_rules("", "r.total > 100 & r.customer.country = \"DE\"");
    for (row, expected) in [
        (r#"{"Total": 200, "customer": {"country": "DE"}}"#, "there is a `Total`"),
        (r#"{"total": 200, "customer": {"Country": "DE"}}"#, "there is a `Country`"),
        (r#"{"total": {"net": 200}, "customer": {"country": "DE"}}"#, "is not a number"),
    ] {
        set_up_directory(&rules, row).assert_fails(ASK, expected);
    }
}

#[test]
fn records_may_share_a_field_name() {
    let declarations = "record R { code: text?, status: text?, item: Item } record Item { code: integer, status: text }";
    let row = "{\"code\": \"A-1\", \"status\": \"Gold\", \"item\": {\"code\": 7, \"status\": \"gold\"}}\n";
    let condition = "r.item.code > 5 & r.item.status = \"gold\"";
    assert_eq!(ask_condition(declarations, condition, row), "Y");
    let rows = "{\"item\": {\"code\": 7, \"status\": \"gold\"}}\n".repeat(100);
    assert_eq!(ask_condition(declarations, condition, &rows), "Y".repeat(100));
}
