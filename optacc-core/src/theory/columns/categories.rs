//! The values that the learner saw in categorical columns. A learned file keeps them in comments.

use std::fmt::{self, Write};

use optacc_grammar::syntax::ExprKind;
use optacc_grammar::{Comments, Sources, SpannedDiagnostic, make_error, parse_query};
use optacc_runtime::{DiagnosticCode, Map, OrderedMap, OrderedSet, Set};
use smol_str::SmolStr;

use super::text::{TextForm, fold_text};
use crate::{ErrorKind, Result};

const LEARNED_PREFIX: &str = "// values seen in `";
const INDUCED_PREFIX: &str = "// values induced from `";
const SEPARATOR: &str = "`: ";
const VALUES_PER_LINE: usize = 8;

/// The values that were seen in each categorical field, by the name of the field.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Categories {
    /// The values of each field.
    pub values: OrderedMap<SmolStr, OrderedSet<SmolStr>>,
    /// They are the values that rules were induced from.
    pub is_induced: bool,
}

impl Categories {
    /// Reads the `comments` of `sources`.
    ///
    /// # Errors
    ///
    /// Such a comment is malformed.
    pub fn read(comments: &Comments, sources: &Sources) -> Result<Self> {
        let mut categories = Self::default();
        for prefix in [LEARNED_PREFIX, INDUCED_PREFIX] {
            for (comment, rest) in comments.find_by_prefix(prefix) {
                let (field, values) = parse_line(rest).ok_or_else(|| {
                    let error = SpannedDiagnostic::error(
                        DiagnosticCode::InvalidComment,
                        comment.span,
                        "this comment is not a field followed by a list of strings",
                        "correct it, or remove it",
                    );
                    make_error(ErrorKind::Theory, &[error], sources)
                })?;
                categories.values.entry(field.into()).or_default().extend(values);
                categories.is_induced |= prefix == INDUCED_PREFIX;
            }
        }
        Ok(categories)
    }

    /// Whether `line` is one of the comments that [`Categories`] displays as.
    pub fn is_comment(line: &str) -> bool {
        line.starts_with(LEARNED_PREFIX) || line.starts_with(INDUCED_PREFIX)
    }
}

fn parse_line(line: &str) -> Option<(&str, Vec<SmolStr>)> {
    let (field, list) = line.split_once(SEPARATOR)?;
    let ExprKind::List(items, None) = parse_query(list).ok()?.kind else { return None };
    let texts = items
        .into_iter()
        .map(|item| if let ExprKind::Text(text) = item.kind { Some(text) } else { None });
    Some((field, texts.collect::<Option<_>>()?))
}

impl fmt::Display for Categories {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.is_induced { INDUCED_PREFIX } else { LEARNED_PREFIX };
        for (field, values) in &self.values {
            let mut values = Vec::from_iter(values);
            optacc_runtime::sort_by(&mut values, Ord::cmp);
            for line in values.chunks(VALUES_PER_LINE) {
                write!(f, "{prefix}{field}{SEPARATOR}{line:?}")?;
                f.write_char('\n')?;
            }
        }
        Ok(())
    }
}

/// An index of the values that were seen in one field.
#[derive(Debug, Default)]
pub struct SeenValues {
    texts: Set<SmolStr>,
    /// The [`fold_text`] of each text.
    folded: Set<SmolStr>,
    /// Each text by its [`join_words`], if rules were induced from it.
    by_words: Map<String, SmolStr>,
    /// The rules apply `lower` or a similar function before they test the field.
    ignores_case: bool,
}

impl SeenValues {
    pub fn new(
        values: &OrderedSet<SmolStr>,
        is_induced: bool,
        ignores_case: bool,
        form: TextForm,
    ) -> Self {
        let texts = Vec::from_iter(
            values
                .iter()
                .map(|text| form.convert(text).map_or_else(|| text.clone(), SmolStr::from)),
        );
        let induced = texts.iter().filter(|_| is_induced);
        Self {
            by_words: induced.map(|text| (join_words(&fold_text(text)), text.clone())).collect(),
            folded: texts.iter().map(|text| fold_text(text)).collect(),
            texts: texts.into_iter().collect(),
            ignores_case,
        }
    }

    #[inline]
    pub fn contains(&self, text: &str) -> bool {
        self.texts.contains(text) || self.ignores_case && self.folded.contains(&fold_text(text))
    }

    pub fn contains_exactly(&self, text: &str) -> bool {
        self.texts.contains(text)
    }

    /// The error message if `text` is new, and differs from a seen value only in the separators between its words.
    #[inline]
    pub fn describe_near_miss(&self, text: &str) -> Option<String> {
        if self.by_words.is_empty() || self.texts.contains(text) {
            return None;
        }
        let folded = Some(fold_text(text)).filter(|folded| !self.folded.contains(folded))?;
        let seen = self.by_words.get(&join_words(&folded))?;
        Some(format!(
            "{text:?} differs from {seen:?}, which the rules were learned from, only in the separators between its words; change it to that, or learn the rules again"
        ))
    }
}

/// `text` without the spaces, `_` and `-` between its words. One space is kept between two numbers.
fn join_words(text: &str) -> String {
    let is_separator = |character| matches!(character, ' ' | '_' | '-');
    let inner = text.trim_matches(is_separator);
    let start = text.len() - text.trim_start_matches(is_separator).len();
    let mut joined = text[..start].to_owned();
    for word in inner.split(is_separator).filter(|word| !word.is_empty()) {
        if joined.ends_with(char::is_numeric) && word.starts_with(char::is_numeric) {
            joined.push(' ');
        }
        joined.push_str(word);
    }
    joined + &text[start + inner.len()..]
}
