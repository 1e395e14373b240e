//! The results of tests, audits and comparisons, as JSON objects and CSV records.

use optacc_core::Value;
use optacc_data::{JsonWriter, escape_formula, format_list_cell};
use optacc_upkeep::{Audit, Change, Changes, Difference, Outcome, Tests};

/// The columns of a change, apart from the copied ones.
pub const CHANGE_COLUMNS: [&str; 8] =
    ["row", "decision", "old", "new", "old_because", "new_because", "correct", "verdict"];

/// The number of tests that passed, the failures, and the rules that no test exercises.
pub fn tests_to_json(tests: &Tests) -> JsonWriter {
    let mut object = JsonWriter::default();
    object
        .insert("passed", &tests.passed())
        .insert("failures", tests.failures())
        .insert("unexercised", &tests.unexercised());
    object
}

/// The findings of `audit`, with their examples in parallel arrays.
pub fn audit_to_json(audit: &Audit) -> JsonWriter {
    let mut object = JsonWriter::default();
    object
        .insert("decisions", &audit.decisions)
        .insert("dead", &Vec::from_iter(audit.dead.iter().map(|dead| &dead.rule)))
        .insert(
            "dead_examples",
            &Vec::from_iter(
                audit.dead.iter().map(|dead| dead.overruled.as_ref().map(|(example, _)| example)),
            ),
        )
        .insert("gaps", &Vec::from_iter(audit.gaps.iter().map(|gap| &gap.example)))
        .insert("gap_decisions", &Vec::from_iter(audit.gaps.iter().map(|gap| &gap.decision)))
        .insert("gap_errors", &Vec::from_iter(audit.gaps.iter().map(|gap| &gap.error)))
        .insert("overlaps", &Vec::from_iter(audit.overlaps.iter().map(|overlap| &overlap.rules)))
        .insert(
            "overlap_examples",
            &Vec::from_iter(audit.overlaps.iter().map(|overlap| &overlap.example)),
        )
        .insert("unsure", &audit.unsure);
    object
}

/// The inputs on which two versions of a theory differ.
pub fn difference_to_json(difference: &Difference) -> JsonWriter {
    let mut object = JsonWriter::default();
    insert_difference(&mut object, difference);
    object
}

fn insert_difference(object: &mut JsonWriter, difference: &Difference) {
    object
        .insert("equivalent", &difference.is_equivalent())
        .insert(
            "examples",
            &Vec::from_iter(difference.witnesses.iter().map(|witness| &witness.example)),
        )
        .insert("changes", &difference.witnesses)
        .insert("table_rows", &difference.table_rows)
        .insert("unsure", &difference.unsure);
}

/// The `counts` of a comparison on rows, with the result of [`change_to_json`] for each change, and the
/// `difference` on every input.
pub fn changes_to_json(
    counts: &Changes,
    rows: &[JsonWriter],
    difference: &Difference,
) -> JsonWriter {
    let mut object = JsonWriter::from_fields(counts);
    object.insert("rows", rows);
    insert_difference(&mut object, difference);
    object
}

/// The header for the records of [`change_to_csv_record`].
pub fn make_change_header(copied_names: &[String]) -> Vec<String> {
    let mut header = Vec::from(CHANGE_COLUMNS.map(str::to_owned));
    header.splice(1..1, copied_names.iter().map(|name| escape_formula(name).into_owned()));
    header
}

/// Returns the rules behind `outcome`, or its error message.
fn format_reasons(outcome: &Outcome) -> Vec<String> {
    match &outcome.error {
        Some(message) => vec![format!("error: {message}")],
        None => outcome.because.clone(),
    }
}

/// One `change` in the row numbered `row`.
pub fn change_to_csv_record(row: usize, copied_cells: &[String], change: &Change) -> Vec<String> {
    let format_cell =
        |value: &Option<Value>| value.as_ref().map(format_list_cell).unwrap_or_default();
    let format_rules = |outcome: &Outcome| format_reasons(outcome).join(" ");
    let Change { decision, old, new, correct, .. } = change;
    let verdict = change.verdict().map_or(String::new(), |verdict| verdict.to_string());
    let change_cells = [
        escape_formula(decision).into(),
        format_cell(&old.value),
        format_cell(&new.value),
        format_rules(old),
        format_rules(new),
        format_cell(correct),
        verdict,
    ];
    std::iter::once(row.to_string())
        .chain(copied_cells.iter().map(|text| escape_formula(text).into()))
        .chain(change_cells)
        .collect()
}

/// As [`change_to_csv_record`]. Each of the `copied_cells` is a name and a text.
pub fn change_to_json<'a>(
    row: usize,
    copied_cells: impl Iterator<Item = (&'a String, &'a String)>,
    change: &Change,
) -> JsonWriter {
    let Change { decision, old, new, correct, .. } = change;
    let mut object = JsonWriter::default();
    object
        .insert("row", &row)
        .insert("decision", decision)
        .insert("old", &old.value)
        .insert("new", &new.value)
        .insert("old_because", &format_reasons(old))
        .insert("new_because", &format_reasons(new))
        .insert("correct", correct)
        .insert("verdict", &change.verdict());
    copied_cells.for_each(|(name, text)| _ = object.insert(name, text));
    object
}
