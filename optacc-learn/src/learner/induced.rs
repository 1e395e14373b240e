//! A complete theory text that includes the induced rules.

use std::fmt::{self, Display, Formatter, Write};

use optacc_compiler::hir::StatementKind;
use optacc_core::view::{
    self, Categories, Map, OrderedMap, OrderedSet, REVISION_SOURCE, Set, TheoryView, Type,
    write_priorities,
};
use optacc_grammar::Comment;
use optacc_runtime::sort_by_key;

use crate::induction::MAX_LABELS;
use crate::learned::Learned;
use crate::learned::authorship::format_source_checksums;
use crate::learned::provenance::{LEFT_OUT_PREFIX, WRITER_PREFIX};
use crate::metrics::Confidence;
use crate::revision::{GrowRules, STATISTICS_PREFIX, format_statistics};
use crate::{Error, ErrorKind, Learner, Result, Sample, Theory};

const FULL_THEORY_HEADING: &str = "// These rules were learned from ";
const ADDED_RULES_HEADING: &str = "// The rules below were learned from ";

/// The name of the record that is declared for a table.
const RECORD_NAME: &str = "Row";

/// The result of [`Learner::induce`]. It displays as the text of the whole theory, which needs no other file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Induced {
    /// The theory, ready to be asked.
    pub theory: Theory,
    /// The new rules, their order and their metrics.
    pub learned: Learned,
    text: String,
}

impl Display for Induced {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Learner<'_> {
    /// Learns new rules from the rows of a table, or from inputs, and gives the whole theory with them in it.
    ///
    /// The theory's own rules, facts and `prefer` are all kept, and its rules are reordered among the new ones.
    /// It may have no rules. If it has only a `decide`, it is given a record with the fields that the new rules read.
    ///
    /// ```
    /// use optacc::{Columns, Learner, Sample, Theory};
    ///
    /// let theory = Theory::parse("decide rate: text;")?;
    /// let columns = Columns::new(&theory, &["age", "rate"], "rate")?;
    /// let mut log = Vec::new();
    /// for age in (0..400).map(|n| n % 80) {
    ///     let rate = if age < 18 { "child" } else { "adult" };
    ///     let (query, _) = columns.row(vec![Some(age.into()), None])?;
    ///     log.push(Sample::labelled(query, rate));
    /// }
    /// let induced = Learner::new(&theory).induce(&log)?;
    /// assert_eq!(induced.learned.conditions(), 1);
    /// assert_eq!(induced.learned.held_out.map(|held_out| held_out.after.correct), Some(1.0));
    /// # Ok::<(), optacc::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Learner::learn`], or a label is numeric and has over 250 distinct values.
    pub fn induce(&mut self, log: &[Sample]) -> Result<Induced> {
        check_numeric_labels(log)?;
        let mut learned = self.revise(log, &[Box::new(GrowRules)])?;
        learned.categories.is_induced = true;
        let load = |text: &str| TheoryView(&self.theory).with_statements("induced", text);
        let earlier_source = self.earlier_result.as_ref().map(|(name, _)| name.as_str());
        let mut text = format_theory(&self.theory, &learned, earlier_source, None);
        let mut theory = load(&text)?;
        if theory.warnings().len() > self.theory.warnings().len() {
            // Two labels triggered the typo lint. Declaring the labels as a choice suppresses it.
            text = format_theory(&self.theory, &learned, earlier_source, Some(log));
            theory = load(&text)?;
        }
        learned.confidence = learned.confidence.with_checksum_of(&theory);
        _ = write!(text, "\n{}{}", learned.confidence, learned.categories);
        Ok(Induced { theory: load(&text)?, learned, text })
    }
}

/// Whether `theory` has only decisions, so that [`Learner::induce`] declares a record for it.
#[doc(hidden)]
pub fn needs_record(theory: &Theory) -> bool {
    let statements = &TheoryView(theory).hir().statements;
    !statements.is_empty()
        && statements
            .iter()
            .all(|statement| matches!(statement.kind, StatementKind::Decide(None, ..)))
}

/// Rejects a label that is a quantity, since each rule concludes one constant.
fn check_numeric_labels(log: &[Sample]) -> Result<()> {
    let mut values = Map::<&str, Set<_>>::default();
    for sample in log {
        let number = sample.answer().value().filter(|value| value.as_f64().is_some());
        let Some((label, number)) = view::get_label(sample.query()).zip(number) else { continue };
        let distinct = values.entry(label).or_default();
        if distinct.insert(number) && distinct.len() > MAX_LABELS {
            let message = format!(
                "the label `{label}` is numeric and has over {MAX_LABELS} distinct values, but rules are learned for classes; group its values into ranges, or declare it `text` if they are codes"
            );
            return Err(Error::new(ErrorKind::Data, message));
        }
    }
    Ok(())
}

/// The text of `theory` with what was `learned`. `earlier_source` is the name of the source that is an earlier result.
/// If a `log` is given, a label that is text is declared as a choice of the values that it has there.
fn format_theory(
    theory: &Theory,
    learned: &Learned,
    earlier_source: Option<&str>,
    log: Option<&[Sample]>,
) -> String {
    let view = TheoryView(theory);
    let (sources, statements) = (view.sources(), &view.hir().statements);
    let fields = OrderedMap::from_iter(
        learned.revisions.iter().flat_map(|revision| &revision.fields).cloned(),
    );
    let declares_record = needs_record(theory) && fields.keys().all(|path| !path.contains('.'));

    let mut text = String::new();
    if declares_record {
        let comments = view.comments().find_by_prefix("//").map(|(comment, _)| &comment.text);
        comments.filter(|line| !is_outdated(line)).for_each(|line| _ = writeln!(text, "{line}"));
        _ = writeln!(
            text,
            "{FULL_THEORY_HEADING}{}. The first that applies gives the answer.",
            learned.describe_training_data("labels")
        );
        _ = learned.provenance.write_comments(&mut text, &learned.left_out);
        write_declarations(&mut text, theory, &fields, log);
    } else {
        write_sources(&mut text, view, learned);
        text.push('\n');
        if !learned.revisions.is_empty() {
            _ = writeln!(
                text,
                "{ADDED_RULES_HEADING}{}.",
                learned.describe_training_data("labels")
            );
        }
        _ = learned.provenance.write_comments(&mut text, &learned.left_out);
    }

    let ranks = Map::from_iter(learned.order.iter().zip(0..));
    let mut revisions = Vec::from_iter(&learned.revisions);
    sort_by_key(&mut revisions, |revision| {
        revision.added.first().and_then(|(name, _)| ranks.get(name))
    });
    text.push('\n');
    revisions.into_iter().for_each(|revision| _ = revision.write_text(&mut text, &learned.rules));
    if !declares_record {
        text.push_str(if learned.revisions.is_empty() { "" } else { "\n" });
        let copied = statements
            .iter()
            .filter(|statement| !statement.is_priority())
            .map(|statement| {
                (sources.get_location(statement.span).file, sources.text(statement.span))
            })
            .filter(|(file, _)| file != REVISION_SOURCE && Some(file.as_str()) != earlier_source);
        text.push_str(&format_source_checksums(copied));
        _ = write_priorities(&mut text, &learned.order, &learned.disabled);
    }
    text
}

/// Whether `line` is a comment that describes an earlier run.
fn is_outdated(line: &str) -> bool {
    let prefixes = [FULL_THEORY_HEADING, ADDED_RULES_HEADING, WRITER_PREFIX, LEFT_OUT_PREFIX];
    prefixes.iter().any(|prefix| line.starts_with(prefix))
        || Confidence::is_comment(line)
        || Categories::is_comment(line)
}

/// Writes a record with the `fields`, each a name and a type, and the decisions of `theory` for that record.
fn write_declarations(
    text: &mut String,
    theory: &Theory,
    fields: &OrderedMap<String, String>,
    log: Option<&[Sample]>,
) {
    _ = writeln!(text, "record {RECORD_NAME} {{");
    fields.iter().for_each(|(name, field_type)| _ = writeln!(text, "    {name}: {field_type}?,"));
    text.push_str("}\n");
    for field in &TheoryView(theory).schema().decided {
        let samples = log
            .into_iter()
            .flatten()
            .filter(|sample| view::get_label(sample.query()) == Some(&field.name));
        let labels = OrderedSet::from_iter(
            samples.filter_map(|sample| sample.answer().value()).map(ToString::to_string),
        );
        let field_type = if field.value_type == Type::Text && labels.len() > 1 {
            Vec::from_iter(labels).join(" | ")
        } else {
            field.value_type.format_declaration(field.is_percent)
        };
        _ = writeln!(text, "decide {RECORD_NAME}.{}: {field_type};", field.name);
    }
}

/// Writes the sources of `view` without their priorities and outdated comments, and updates the statistics comment of each rule.
fn write_sources(text: &mut String, view: TheoryView, learned: &Learned) {
    let (sources, hir) = (view.sources(), view.hir());
    let metrics = Map::from_iter(learned.rules.iter().map(|rule| (rule.name.as_str(), rule)));
    let refresh_statistics = |(comment, _): (&Comment, _)| {
        let (name, _) = hir.find_statement(comment.span)?.as_default()?;
        let location = sources.get_location(comment.span);
        Some(((location.file, location.line), format_statistics(metrics.get(name)?)))
    };
    let statistics = Map::from_iter(
        view.comments().find_by_prefix(STATISTICS_PREFIX).filter_map(refresh_statistics),
    );
    let mut edited = sources.clone();
    hir.statements
        .iter()
        .filter(|statement| statement.is_priority())
        .for_each(|statement| edited.erase(statement.span));

    // The rules in the revision source were carried over, and are written with the new ones.
    for (source, original) in
        edited.iter().zip(sources.iter()).filter(|(source, _)| source.name() != REVISION_SOURCE)
    {
        let lines = source.text().lines().zip(original.text().lines()).zip(source.first_line()..);
        let retained_lines = lines.filter_map(|((line, original), line_number)| match line {
            _ if line.starts_with(STATISTICS_PREFIX) => {
                statistics.get(&(source.name().to_owned(), line_number)).map(String::as_str)
            }
            _ if is_outdated(line) || line != original && line.trim().is_empty() => None,
            _ => Some(line),
        });
        _ = writeln!(text, "{}", Vec::from_iter(retained_lines).join("\n").trim_end());
    }
}
