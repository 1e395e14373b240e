//! The files of `--table` are validated.

use super::fixtures::{ASK, VAT_RULES, ask_column, make_rules, set_up_directory};

#[test]
fn near_miss_of_a_table_key_is_an_error() {
    let directory = set_up_directory(VAT_RULES, "country,net\nde,100\n");
    directory.write_file("vat.csv", "country,rate\nDE,0.19\n").assert_fails(
        &format!("{ASK} --table Vat=vat.csv"),
        "\"de\" differs from the rules' \"DE\"",
    );
    let directory =
        set_up_directory(&make_rules("closed Tier/2;", "Tier(r.name, Gold)"), "name\nAnn\n");
    directory
        .write_file("tier.csv", "name,tier\nAnn,gold\n")
        .assert_fails(&format!("{ASK} --table Tier=tier.csv"), "tier.csv:2");
}

#[test]
fn malformed_table_is_an_error() {
    let directory = set_up_directory(VAT_RULES, "country,net\nDE,100\n");
    for (table, expected) in [
        ("DE,0.19\nFR,0.20\n", "the header cell `0.19`"),
        ("DE;0,19\n", "the header cell `0,19`"),
        ("rate,country\n0.19,DE\n", "\"DE\" is not a number"),
    ] {
        directory
            .write_file("vat.csv", table)
            .assert_fails(&format!("{ASK} --table Vat=vat.csv"), expected);
    }
    directory
        .write_file("holidays.csv", "2024-01-01\n2024-12-25\n")
        .assert_fails("check r.thy --table Holiday=holidays.csv", "the header cell");
    assert_eq!(
        ask_column(
            directory.write_file("vat.csv", "country,rate\n"),
            " --table Vat=vat.csv",
            "tax"
        ),
        ["0"]
    );
    directory.assert_fails(ASK, "`Vat` matches no column, table");
    directory
        .write_file("rows", "{\"country\": \"DE\", \"net\": 100}\n")
        .assert_fails(ASK, "`Vat` matches no column, table");
    set_up_directory(&make_rules("closed Blocked/1;", "!Blocked(r.name)"), "name\nAnn\n")
        .assert_fails(ASK, "`Blocked` matches no column, table");
}

#[test]
fn duplicate_row_is_an_error_only_if_it_affects_an_aggregate() {
    let command_line = format!("{ASK} --table Payment=t.csv");
    for (condition, is_rejected) in [
        ("sum([a for a: Payment(r.name, a)]) = 40", true),
        ("len([a for a: Copied(r.name, a)]) = 3", true),
        ("max([a for a: Payment(r.name, a)]) = 20", false),
        ("Payment(r.name, 10)", false),
    ] {
        let directory = set_up_directory(
            &make_rules(
                "closed Payment/2, Copied/2; fact Payment(n, a) => Copied(n, a);",
                condition,
            ),
            "name\nAnn\n",
        );
        let output = directory
            .write_file("t.csv", "name,amount\nAnn,10\nAnn,20\nAnn,10\n")
            .run_command(&command_line);
        assert_eq!(
            (output.status == 1, output.stderr.contains("t.csv: row 3 of the table")),
            (is_rejected, is_rejected),
            "{condition}: {}",
            output.stderr
        );
    }
}

#[test]
fn json_strings_join_with_table_keys() {
    let rows = ["5411", "0742", "742", "2024-12-25"].map(|key| format!("{{\"key\": \"{key}\"}}\n"));
    let directory =
        set_up_directory(&make_rules("closed Blocked/1;", "Blocked(r.key)"), rows.concat());
    directory.write_file("keys.csv", "key\n5411\n0742\n2024-12-25\n");
    assert_eq!(ask_column(&directory, " --table Blocked=keys.csv", "y"), ["Y", "Y", "N", "Y"]);
}

#[test]
fn swapped_table_columns_are_rejected() {
    for condition in
        ["Limit(r.who, l) & r.amount > l", "sum([a for a: Limit(r.who, a)]) < r.amount"]
    {
        let directory =
            set_up_directory(&make_rules("closed Limit/2;", condition), "who,amount\nAnn,9\n");
        directory.write_file("t.csv", "who,limit\nAnn,5\n");
        assert_eq!(ask_column(&directory, " --table Limit=t.csv", "y"), ["Y"]);
        directory
            .write_file("t.csv", "limit,who\n5,Ann\n")
            .assert_fails(&format!("{ASK} --table Limit=t.csv"), "is not a number");
    }
}

#[test]
fn duplicate_amount_check_follows_derived_predicates() {
    let declarations = "closed Pay/3, Amounts/1, Net/2; fact Pay(i, w, a) => Net(w, a);";
    let directory = set_up_directory(
        &make_rules(declarations, "sum([a for a: Net(r.who, a)]) > 5"),
        "who\nAnn\n",
    );
    directory.write_file("t.csv", "item,who,amount\nx,Ann,5\nx,Ann,5\n");
    directory.assert_fails(&format!("{ASK} --table Pay=t.csv"), "is repeated");

    let declarations = "closed Pay/2, Amounts/1; fact Pay(1, 5), Pay(2, 5); fact l = [a for a: Pay(_, a)] => Amounts(l);";
    directory.write_file("r.thy", make_rules(declarations, "Amounts(l) & sum(l) > r.amount"));
    directory.assert_fails("check r.thy", "would count equal amounts once");
    directory
        .write_file("r.thy", make_rules(declarations, "Amounts(l) & r.amount in l"))
        .run_stdout("check r.thy");
}
