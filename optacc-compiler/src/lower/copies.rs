//! Defaults that the learner copied from others.
//!
//! A copy outranks or replaces its original, so editing, disabling or blocking the original would have no effect. The learned
//! file therefore records each original in a comment, and fails to load after such a change.

use optacc_grammar::{Comments, Span, SpannedDiagnostic, compute_checksum};
use optacc_runtime::{DiagnosticCode, Map, Set};

use crate::hir::{Statement, StatementKind};
use crate::program::{HypothesisId, Program};

const PREFIX: &str = "// Copied from `";
const DISABLED_SUFFIX: &str = " It was disabled.";

/// The start of a learned file's first line.
pub const LEARNED_HEADING: &str = "// Learned by `";

/// The comment that records the checksum of the `statement` of the default `name`. `is_disabled` is set if its author
/// has disabled it.
pub fn format_copy_note(name: &str, statement: &str, is_disabled: bool) -> String {
    let suffix = if is_disabled { DISABLED_SUFFIX } else { "" };
    format!(
        "{PREFIX}{name}`, whose checksum was {:08x}.{suffix}",
        compute_checksum(statement) as u32
    )
}

/// The span of each such comment, with the name of the original default.
pub fn find_copy_notes(comments: &Comments) -> impl Iterator<Item = (&str, Span)> {
    comments.find_by_prefix(PREFIX).filter_map(|(comment, rest)| {
        Some((rest.split_once("`, whose checksum was ")?.0, comment.span))
    })
}

/// The span of each name in a `disable` that the learner did not write. The learner's `disable` is the first after its
/// comments, and precedes its `order`.
fn find_disabled_by_author<'s>(
    statements: &'s [Statement],
    Program { sources, comments, .. }: &Program,
) -> Map<&'s str, Span> {
    let priorities = statements.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Disable(names) => Some((statement.span, &names[..])),
        StatementKind::Order(_) => Some((statement.span, &[][..])),
        _ => None,
    });
    let priorities = Vec::from_iter(priorities);
    let comments = comments.find_by_prefix(LEARNED_HEADING).chain(comments.find_by_prefix(PREFIX));
    let learned_spans =
        Set::from_iter(comments.map(|(comment, _)| comment.span).filter_map(|comment| {
            let &(span, _) =
                priorities.get(priorities.partition_point(|(span, _)| *span < comment))?;
            sources.is_same_source(span, comment).then_some(span)
        }));
    let names = priorities
        .iter()
        .filter(|(span, _)| !learned_spans.contains(span))
        .flat_map(|(_, names)| names.iter());
    names.map(|name| (name.text.as_str(), name.span)).collect()
}

/// Sets the `copies` and `disabled_by_author` of `program`. Returns an error for each copy that hides a change to its original.
/// `order` has the hypotheses that are enabled.
pub fn link_copies(
    statements: &[Statement],
    order: &[HypothesisId],
    program: &mut Program,
) -> Vec<SpannedDiagnostic> {
    let sources = &program.sources;
    let (notes, disabled) = (
        Vec::from_iter(find_copy_notes(&program.comments)),
        find_disabled_by_author(statements, program),
    );
    if notes.is_empty() && disabled.is_empty() {
        return Vec::new();
    }
    let ids = Map::from_iter(
        HypothesisId::enumerate(&program.hypotheses)
            .map(|(id, hypothesis)| (hypothesis.name.as_str(), id)),
    );
    let defaults =
        Vec::from_iter(statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Default(name, _, rule) => {
                Some((name.text.as_str(), statement.span, rule.formula.span))
            }
            _ => None,
        }));
    let by_name = Map::from_iter(
        defaults.iter().map(|&(name, statement, formula)| (name, (statement, formula))),
    );
    let preferred = Map::from_iter(
        statements
            .iter()
            .flat_map(|statement| match &statement.kind {
                StatementKind::Prefer(names) => &names[..],
                _ => &[],
            })
            .map(|name| (name.text.as_str(), name.span)),
    );

    let (mut errors, mut copies) = (Vec::new(), Vec::new());
    for (name, note) in notes {
        let copy = defaults.get(defaults.partition_point(|&(_, statement, _)| statement < note));
        let (Some(&(statement, formula)), Some(&(copy_name, _, copy_formula))) =
            (by_name.get(name), copy)
        else {
            continue;
        };
        let (Some(&original), Some(&copy)) = (ids.get(name), ids.get(copy_name)) else { continue };
        copies.push((original, copy));

        let text = sources.text(note).trim_end();
        // A copy with the same formula restores a rule that was disabled.
        let was_disabled = text.ends_with(DISABLED_SUFFIX)
            || compute_checksum(sources.text(formula))
                == compute_checksum(sources.text(copy_formula));
        let reference = program.find_reference(original).and_then(|span| span.to_span());
        let (change, span) = if text.trim_end_matches(DISABLED_SUFFIX)
            != format_copy_note(name, sources.text(statement), false)
        {
            ("edited", statement)
        } else if !order.contains(&copy) {
            continue;
        } else if let Some(&span) = disabled.get(name).filter(|_| !was_disabled) {
            ("disabled", span)
        } else if let Some(span) = reference.or(preferred.get(name).copied()) {
            ("referred to by another statement", span)
        } else {
            continue;
        };
        let message = format!(
            "`{name}` has been {change} since its copy `{copy_name}` was learned, and the copy would hide that change"
        );
        let help = "learn again starting from this file, instead of loading it as a part of the theory, or make the same change to the copy and remove this comment";
        errors.push(
            SpannedDiagnostic::error(DiagnosticCode::StaleLearnedFile, note, message, help)
                .with_label(span, "the change"),
        );
    }
    program.disabled_by_author =
        disabled.keys().filter_map(|name| ids.get(name).copied()).collect();
    optacc_runtime::sort_by(&mut program.disabled_by_author, Ord::cmp);
    program.copies = copies;
    errors
}
