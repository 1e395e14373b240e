//! The misclassifications, with the values of their rows.

use std::collections::BTreeMap;

use maud::{Markup, html};
use optacc_core::view::{Set, TheoryView};
use optacc_core::{Answer, Columns, Value};
use optacc_data::{escape_formula, format_cell};
use optacc_learn::Misclassification;

use super::{Report, render_rule_link};
use crate::format::format_count;

/// The page shows at most this many groups of misclassifications, examples in each group, and values in each row.
const MAX_GROUPS: usize = 12;
const MAX_EXAMPLES: usize = 3;
const MAX_VALUES: usize = 20;
/// A value with more characters than this is truncated on the page.
const MAX_VALUE_LENGTH: usize = 160;

pub fn render_section(report: &Report) -> Markup {
    let misclassifications = report.list_misclassifications();
    let read_fields = Set::from_iter(
        TheoryView(report.theory)
            .list_read_fields()
            .iter()
            .map(|field| Columns::predicate_for(field)),
    );
    let mut groups = BTreeMap::<_, Vec<&Misclassification>>::new();
    for &misclassification in &misclassifications {
        groups
            .entry((
                misclassification.because.first(),
                misclassification.given.label(),
                misclassification.correct.label(),
            ))
            .or_default()
            .push(misclassification);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, members)| std::cmp::Reverse(members.len()));
    html! {
        h2 #mistakes { "Mistakes" }
        @if misclassifications.is_empty() { p { "There are none." } } @else {
            p {
                "In all there " (if misclassifications.len() == 1 { "is " } else { "are " }) (format_count(misclassifications.len(), "mistake", "mistakes")) ". "
                "Here are a few of " (if groups.len() > MAX_GROUPS { "the commonest kinds" } else { "each kind" }) ", with the columns that the rules read. Those that the deciding rules mention are in bold. "
                @if let Some(option) = report.mistakes_option { code { (option) } " writes them all." }
            }
        }
        @for ((rule, predicted, correct), members) in groups.iter().take(MAX_GROUPS) {
            h3 {
                @if !members[0].given.is_categorical() { "No answer" } @else if let Some(rule) = rule { (render_rule_link(rule)) " gives " (predicted) } @else { "The facts give " (predicted) }
                " where " (correct) " is correct: " (format_count(members.len(), "time", "times"))
            }
            ul.rows { @for misclassification in members.iter().take(MAX_EXAMPLES) { li { (render_row(misclassification, report, &read_fields)) } } }
        }
    }
}

/// Returns the name in `read_fields` that matches `header`, which is a column name or a path in an input.
fn get_field_name(header: &str, read_fields: &Set<String>) -> Option<String> {
    let names = [header, header.rsplit('.').next().unwrap_or(header)].map(Columns::predicate_for);
    names.into_iter().find(|name| read_fields.contains(name))
}

/// Only the values of the `read_fields` are shown, since a page is shared more widely than its data.
fn render_row(
    misclassification: &Misclassification,
    report: &Report,
    read_fields: &Set<String>,
) -> Markup {
    let texts = report
        .review
        .rules
        .iter()
        .filter(|rule| misclassification.because.contains(&rule.figures.name))
        .map(|rule| rule.text.to_lowercase());
    let texts = String::from_iter(texts);
    let is_mentioned = |name: &str| {
        texts
            .split(|character: char| !character.is_alphanumeric() && character != '_')
            .any(|word| word == name)
    };
    let mut values =
        Vec::from_iter(misclassification.values.iter().filter_map(|(header, value)| {
            Some((!is_mentioned(&get_field_name(header, read_fields)?), header, value))
        }));
    values.sort_by_key(|&(is_unmentioned, ..)| is_unmentioned);
    let format_value = |value: &Value| {
        let text = value
            .as_str()
            .map(str::to_owned)
            .or_else(|| value.as_iso())
            .unwrap_or_else(|| value.to_string());
        if text.chars().count() > MAX_VALUE_LENGTH {
            text.chars().take(MAX_VALUE_LENGTH).chain(['…']).collect()
        } else {
            text
        }
    };
    let is_test = report.is_from_test_file(misclassification);
    html! {
        @if let Some(line) = misclassification.line { span.line { "line " (line) @if is_test { " of the tests" } } " " }
        @if values.is_empty() { code { (misclassification.asked) } }
        @for (is_unmentioned, header, value) in values.iter().take(MAX_VALUES) { span.read[!is_unmentioned] { (header) ": " (format_value(value)) } " " }
        @if values.len() > MAX_VALUES { span { "and " (values.len() - MAX_VALUES) " more" } }
    }
}

pub fn format_csv(report: &Report) -> String {
    let misclassifications = report.list_misclassifications();
    let mut fixed_headers = vec!["line", "asked", "correct", "given", "because"];
    fixed_headers.extend(report.has_held_out().then_some("held_out"));
    let (mut headers, mut column_indices) = (Vec::new(), BTreeMap::new());
    for (header, _) in
        misclassifications.iter().flat_map(|misclassification| &misclassification.values)
    {
        column_indices.entry(header).or_insert_with(|| {
            headers.push(if fixed_headers.contains(&header.as_str()) {
                format!("{header} (input)")
            } else {
                escape_formula(header).into()
            });
            headers.len() - 1
        });
    }
    let format_answer = |answer: &Answer| match answer.value() {
        Some(value) => format_cell(value),
        None if answer.is_categorical() => answer.label(),
        None => String::new(),
    };
    // Every record has the same length and is written to memory, so no write can fail.
    let mut csv = csv::Writer::from_writer(Vec::new());
    _ = csv.write_record(fixed_headers.iter().copied().chain(headers.iter().map(String::as_str)));
    for misclassification in misclassifications {
        let line = misclassification.line.map_or(String::new(), |line| line.to_string());
        let fixed_cells = [
            line,
            escape_formula(&misclassification.asked).into(),
            format_answer(&misclassification.correct),
            format_answer(&misclassification.given),
            misclassification.because.join(" "),
            misclassification.is_held_out.to_string(),
        ];
        let mut cells = vec![String::new(); headers.len()];
        misclassification
            .values
            .iter()
            .for_each(|(header, value)| cells[column_indices[header]] = format_cell(value));
        _ = csv.write_record(fixed_cells.into_iter().take(fixed_headers.len()).chain(cells));
    }
    String::from_utf8(csv.into_inner().unwrap_or_default()).unwrap_or_default()
}
