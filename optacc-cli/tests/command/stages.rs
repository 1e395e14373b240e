//! Theories whose decisions read other decisions.

use crate::directory::TestDirectory;

const STAGES: &str = "fact risk(o, a) & risk(o, b) => a = b, ship(o, a) & ship(o, b) => a = b;
default usual: risk(o, \"low\");
default large: total(o, t) & t > 900 => risk(o, \"high\");
default road: ship(o, \"road\");
default hold: risk(o, \"high\") => ship(o, \"hold\");
";

#[test]
fn check_prints_plans_and_fallback_statement() {
    let directory = TestDirectory::new();
    directory.write_file("stages.thy", STAGES).write_file("cases.thy", "fact Left(A) | Right(A);");
    let plans = directory.run_stdout("check stages.thy cases.thy --plan");
    let expected = "risk/2: decision\nship/2: decision; reads risk/2\nLeft/1: general, because the statement at cases.thy:1 has a choice";
    assert!(plans.starts_with(expected), "{plans}");
}

#[test]
fn stages_are_learned_from_last_label_or_multiple_labels() {
    let directory = TestDirectory::new();
    directory.write_file("stages.thy", STAGES);
    directory.write_file("last.csv", "total,ship\n950,hold\n10,road\n");
    directory.write_file("both.csv", "total,risk,ship\n950,high,hold\n10,low,road\n");
    let warnings = ["--label ship", "--label ship --label risk"].map(|labels| {
        directory.run_command(&format!("eval stages.thy --rows both.csv {labels}")).stderr
    });
    assert!(warnings[0].contains("add `--label risk`") && warnings[1].is_empty(), "{warnings:?}");
    for data_options in ["last.csv --label ship", "both.csv --label risk --label ship"] {
        let learned = directory
            .run_json(&format!("learn stages.thy -o out.thy --holdout 0 --rows {data_options}"));
        assert_eq!(
            (&learned["accuracy_before"], &learned["accuracy_after"]),
            (&0.5.into(), &1.0.into())
        );
        assert_eq!(
            directory.run_stdout("ask stages.thy out.thy --rows last.csv --label ship"),
            "row,answer,because\n1,hold,hold large\n2,road,road\n"
        );
    }
}
