//! Writes the answer to one query, for `ask` and `repl`.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result};
use optacc_core::{Answer, ErrorKind, IncompleteReason, Query, Theory};
use optacc_report::json::{answer_to_json, explanation_to_json};

use crate::output::print_message;

/// The note that says why the answer to `query` may be incomplete.
pub fn format_limit_note(query: &str, reason: &IncompleteReason) -> String {
    format!("note: for `{query}`, {reason}")
}

/// Adds the location of the query to an error, if the query is from a `file`.
pub fn add_location(result: Result<()>, file: Option<&Path>, line: usize) -> Result<()> {
    match file {
        Some(path) => result.with_context(|| format!("{}:{line}", path.display())),
        None => result,
    }
}

/// Returns a warning if `query` seems to misspell a predicate. Other errors are reported when the query is run.
pub fn find_typo_warning(theory: &Theory, query: &str) -> Option<String> {
    let error = theory.check_spelling(query).err()?;
    (error.kind() == ErrorKind::Query && error.diagnostics().is_empty())
        .then(|| format!("warning: {error}"))
}

pub fn write_answer(
    query: &str,
    answer: &Answer,
    as_json: bool,
    out: &mut dyn Write,
) -> std::io::Result<()> {
    write_answer_with(query, answer, as_json, out, print_message)
}

/// As [`write_answer`], but passes the reason for an `IDK (limit)` to `on_message`.
pub fn write_answer_with(
    query: &str,
    answer: &Answer,
    as_json: bool,
    out: &mut dyn Write,
    on_message: impl FnOnce(String),
) -> std::io::Result<()> {
    if as_json {
        return writeln!(out, "{}", answer_to_json(query, answer));
    }
    if let Answer::Limit(reason) = answer {
        on_message(format_limit_note(query, reason));
    }
    writeln!(out, "{answer}")
}

/// Writes every binding, or `No` or `IDK` if there is none. A truncated list ends with `IDK (limit)`.
pub fn write_all_answers(
    theory: &Theory,
    query: &Query,
    as_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let (text, mut write_result) = (&query.to_string(), None);
    let reason = theory.for_each_answer(query, |bindings| {
        let line_result = if as_json {
            write_answer(text, &Answer::Yes(bindings.clone()), true, out)
        } else {
            writeln!(out, "{bindings}")
        };
        match write_result.insert(line_result) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        }
    })?;
    match (write_result.transpose()?, reason) {
        (_, Some(reason)) => write_answer(text, &Answer::Limit(reason), as_json, out)?,
        (None, None) => write_answer(text, &theory.ask(query)?, as_json, out)?,
        (Some(()), None) => {}
    }
    Ok(())
}

pub fn write_explanation(
    theory: &Theory,
    query: &Query,
    as_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let explanation = theory.explain(query)?;
    let skips_dependence =
        matches!(explanation.answer, Answer::Limit(_)) || theory.order().len() < 2;
    let dependence = (!skips_dependence).then(|| theory.dependence(query)).transpose()?;
    if as_json {
        let object = explanation_to_json(&query.to_string(), &explanation, dependence.as_ref());
        return Ok(writeln!(out, "{object}")?);
    }
    writeln!(out, "{explanation}")?;
    Ok(dependence.map_or(Ok(()), |dependence| writeln!(out, "  This {dependence}."))?)
}
