//! `optacc ask`

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Result, bail};
use optacc_core::{Answer, Query, Theory};
use optacc_data::read_text;
use optacc_report::ConfidenceFilter;
use optacc_report::json::{abduction_to_json, answer_to_json};

use super::answer_output::{
    add_location, find_typo_warning, format_limit_note, write_all_answers, write_answer,
    write_explanation,
};
use crate::arguments::AskArguments;
use crate::input;
use crate::output::print_message;
use crate::pipe::PipeWriter;

pub fn run(arguments: &AskArguments, out: &mut PipeWriter) -> Result<()> {
    let theory = input::load_theory(&arguments.common)?;
    if let Some(path) = &arguments.rows {
        return super::rows::answer::run(&theory, path, arguments, out);
    }

    input::print_theory_warnings(&theory);
    let inline_queries = Vec::from_iter(arguments.query.iter().map(|query| (query.as_str(), 0)));
    answer_queries(&theory, &inline_queries, None, arguments, out)?;
    if let Some(path) = &arguments.queries {
        let text = read_text(path)?;
        let lines = text.lines().map(str::trim).zip(1..);
        let queries = lines.filter(|(query, _)| !query.is_empty() && !query.starts_with("//"));
        answer_queries(&theory, &Vec::from_iter(queries), Some(path), arguments, out)?;
    }
    Ok(())
}

/// Each query is paired with its line number, if it is from a `file`.
fn answer_queries(
    theory: &Theory,
    queries: &[(&str, usize)],
    file: Option<&Path>,
    arguments: &AskArguments,
    out: &mut dyn Write,
) -> Result<()> {
    let as_json = arguments.common.json;
    let confidence_filter = arguments.make_confidence_filter(theory)?;
    if !(arguments.all || arguments.why || arguments.abduce || confidence_filter.is_some()) {
        return super::queries::answer_in_parallel(theory, queries, file, arguments, out);
    }
    queries.iter().try_for_each(|&(query, line)| {
        find_typo_warning(theory, query).into_iter().for_each(print_message);
        let write_result = if arguments.all {
            write_all_answers(theory, &Query::new(query), as_json, out)
        } else if let Some(confidence_filter) = &confidence_filter {
            write_answer_with_confidence(theory, query, confidence_filter, arguments, out)
        } else if arguments.why {
            write_explanation(theory, &Query::new(query), as_json, out)
        } else {
            write_abduction(theory, query, arguments.first, as_json, out)
        };
        add_location(write_result, file, line)
    })
}

fn write_answer_with_confidence(
    theory: &Theory,
    query: &str,
    confidence_filter: &ConfidenceFilter,
    arguments: &AskArguments,
    out: &mut dyn Write,
) -> Result<()> {
    if arguments.why {
        bail!("a query cannot have both --why and its confidence; ask once with each");
    }
    let (answer, because) = theory.ask_because(query)?;
    let confidence = confidence_filter.get_confidence(&because).filter(|_| answer.is_categorical());
    let answer = if confidence_filter.is_withheld(&because, false) { Answer::Idk } else { answer };
    match confidence {
        _ if arguments.confidence && arguments.common.json => {
            writeln!(out, "{}", answer_to_json(query, &answer).insert("confidence", &confidence))?;
        }
        Some(confidence) if arguments.confidence => {
            writeln!(out, "{answer} (confidence {confidence})")?
        }
        _ => write_answer(query, &answer, arguments.common.json, out)?,
    }
    Ok(())
}

fn write_abduction(
    theory: &Theory,
    query: &str,
    max_explanations: Option<NonZeroUsize>,
    as_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let abduction =
        theory.abduce_first(query, max_explanations.map_or(usize::MAX, NonZeroUsize::get))?;
    if !as_json {
        if let Some(reason) = &abduction.doubt {
            print_message(format_limit_note(query, reason));
        }
        return Ok(writeln!(out, "{abduction}")?);
    }
    Ok(writeln!(out, "{}", abduction_to_json(query, &abduction))?)
}
