//! Which statements of an earlier result the learner wrote, which came from theory files, and which a person added.

use std::fmt::{self, Display, Formatter, Write};
use std::path::Path;

use optacc_compiler::TypedTheory;
use optacc_compiler::hir::{Statement, StatementKind};
use optacc_core::view::{
    HypothesisId, LEARNED_HEADING, OrderedMap, Set, TheoryView, find_copy_notes,
};
use optacc_grammar::{Comments, Sources, SpannedDiagnostic, compute_checksum};
use optacc_runtime::DiagnosticCode;

use crate::{ErrorKind, Result, Theory, annotations};

const RULE_CHECKSUMS_PREFIX: &str = "// checksums: ";
const SOURCE_CHECKSUMS_PREFIX: &str = "// source checksums of ";
const CHECKSUMS_PER_LINE: usize = 10;

fn format_checksum(text: &str) -> String {
    format!("{:06x}", compute_checksum(text) & 0xff_ffff)
}

/// The checksum of what follows the name in the `statement` of a hypothesis.
fn format_rule_checksum(statement: &str) -> Option<String> {
    statement.split_once(':').map(|(_, body)| format_checksum(body))
}

/// A checksum of each hypothesis's statement, excluding its name. A learned file stores them to detect renamed rules.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RuleChecksums(pub OrderedMap<String, String>);

impl RuleChecksums {
    pub fn from_theory(theory: &Theory) -> Self {
        let view = TheoryView(theory);
        let rules = HypothesisId::all(view.hypothesis_count()).filter(|&rule| !view.is_hard(rule));
        let make_entry = |rule| {
            Some((
                view.get_name(rule).to_owned(),
                format_rule_checksum(view.sources().text(view.get_span(rule)?))?,
            ))
        };
        Self(rules.filter_map(make_entry).collect())
    }

    /// Reads the checksums from the comments of a learned file.
    pub fn from_comments(comments: &Comments) -> Self {
        let entries = annotations::read_entries(comments, RULE_CHECKSUMS_PREFIX)
            .filter_map(|(_, entry)| entry);
        Self(entries.map(|(name, checksum)| (name.to_owned(), checksum.to_owned())).collect())
    }
}

impl Display for RuleChecksums {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.0.is_empty() {
            writeln!(
                f,
                "// `learn --from` uses these checksums to know a rule that has been renamed."
            )?;
        }
        annotations::write_entries(f, RULE_CHECKSUMS_PREFIX, &self.0)
    }
}

/// The text of an earlier result, analysed on its own.
pub struct EarlierFile {
    pub name: String,
    pub sources: Sources,
    pub statements: Vec<Statement>,
    pub comments: Comments,
}

impl EarlierFile {
    /// Only syntax errors are reported, because the statements may depend on declarations in other files.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let sources = Sources::from_text(name, text);
        let TypedTheory { hir, comments, syntax_errors, .. } = TypedTheory::from_sources(&sources);
        if !syntax_errors.is_empty() {
            return Err(optacc_grammar::make_error(ErrorKind::Theory, &syntax_errors, &sources));
        }
        Ok(Self { name: name.to_owned(), sources, statements: hir.statements, comments })
    }

    /// The source text of `statement`, after the `//` comments directly above it.
    pub fn format_with_comments(&self, statement: &Statement) -> String {
        let mut text = String::new();
        for comment in self.comments.find_above(statement.span) {
            _ = writeln!(text, "{}", comment.text.trim_end());
        }
        text + self.sources.text(statement.span) + "\n"
    }
}

/// Returns an error for each statement that is not an `order`, a `disable` or an unedited learned default.
pub fn find_authored_statements(
    EarlierFile { statements, sources, comments, .. }: &EarlierFile,
) -> Vec<SpannedDiagnostic> {
    let is_learned_file = comments.find_by_prefix(LEARNED_HEADING).next().is_some()
        || find_copy_notes(comments).next().is_some();
    let RuleChecksums(checksums) = RuleChecksums::from_comments(comments);
    let is_learned = |statement: &Statement| match &statement.kind {
        // Format 1 has no checksums.
        StatementKind::Default(name, None, _) if is_learned_file => {
            checksums.is_empty()
                || checksums.get(name.text.as_str()).cloned()
                    == format_rule_checksum(sources.text(statement.span))
        }
        _ => statement.is_priority(),
    };
    let make_error = |statement: &Statement| {
        let help = "move it to a file of the theory, and start from a file that has only `order`, `disable` and learned rules";
        SpannedDiagnostic::error(
            DiagnosticCode::AuthoredStatement,
            statement.span,
            "the learner did not write this statement, so learning again from this file would lose it",
            help,
        )
    };
    statements.iter().filter(|statement| !is_learned(statement)).map(make_error).collect()
}

/// Formats the prefix of a comment about the theory file at `path`. It omits the directory, which depends on the
/// working directory.
fn format_source_prefix(path: &str) -> String {
    format!("{SOURCE_CHECKSUMS_PREFIX}{:?}: ", Path::new(path).file_name().unwrap_or_default())
}

/// Formats the comments that list the checksums of the copied `statements`, each given with the path of its file.
pub fn format_source_checksums<'s>(statements: impl Iterator<Item = (String, &'s str)>) -> String {
    let (mut by_file, mut text) = (OrderedMap::<_, Vec<_>>::default(), String::new());
    for (path, statement) in statements {
        by_file.entry(path).or_default().push(format_checksum(statement));
    }
    for (path, checksums) in by_file {
        let prefix = format_source_prefix(&path);
        checksums
            .chunks(CHECKSUMS_PER_LINE)
            .for_each(|line| _ = writeln!(text, "{prefix}{}", line.join(" ")));
    }
    text
}

/// Returns the statements of an earlier complete theory that the current `theory` neither has nor supersedes.
///
/// It supersedes those that were copied from its own files, which may have been edited, and any that it redeclares.
pub fn find_statements_to_keep<'s>(
    EarlierFile { statements, sources, comments, .. }: &'s EarlierFile,
    theory: &Theory,
) -> Vec<&'s Statement> {
    let (current_sources, schema) = (TheoryView(theory).sources(), TheoryView(theory).schema());
    let prefixes =
        Vec::from_iter(current_sources.iter().map(|source| format_source_prefix(source.name())));
    let lines = comments.find_by_prefix(SOURCE_CHECKSUMS_PREFIX).filter_map(|(comment, _)| {
        prefixes.iter().find_map(|prefix| comment.text.strip_prefix(prefix))
    });
    let copied_checksums = Set::from_iter(lines.flat_map(str::split_whitespace));
    let current_checksums = Set::from_iter(
        TheoryView(theory)
            .hir()
            .statements
            .iter()
            .map(|statement| compute_checksum(current_sources.text(statement.span))),
    );
    let is_superseded =
        |statement: &Statement| match (&statement.kind, sources.text(statement.span)) {
            (StatementKind::Record(name, _), _) if schema.records.contains(&name.text) => true,
            (StatementKind::Decide(_, name), _) if schema.find_decision(&name.text).is_some() => {
                true
            }
            (_, text) => {
                current_checksums.contains(&compute_checksum(text))
                    || copied_checksums.contains(format_checksum(text).as_str())
            }
        };
    statements
        .iter()
        .filter(|statement| !statement.is_priority() && !is_superseded(statement))
        .collect()
}
