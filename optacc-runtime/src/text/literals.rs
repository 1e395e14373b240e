//! Extracts the literals that a text must contain for a search to succeed.
//!
//! `(Chrome|Edge)/\d+ Mobile` requires `chrome/` or `edge/`, and it requires ` mobile`. The literals ignore case.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind};
use smol_str::{SmolStr, format_smolstr};

use super::pattern::with_parsed_hir;
use crate::unicode::{is_in_class, parse_class};
use crate::{Test, sort_by};

/// Alternative literals, of which at least one must occur.
pub type LiteralSet = Vec<SmolStr>;

/// A conjunction of literal sets. If it is empty, any text might match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RequiredLiterals(Vec<LiteralSet>);

/// A literal of this many bytes rarely occurs by chance.
const SELECTIVE_LENGTH: usize = 5;
/// A shorter literal occurs so often that it is used only if the search has no longer one.
const MIN_USEFUL_LENGTH: usize = 3;
/// The number of literal sets that are kept from each branch of an alternation.
const MAX_SETS_PER_BRANCH: usize = 2;
/// A longer literal is truncated to this many characters.
const MAX_LITERAL_LENGTH: usize = 24;
/// A character class is expanded if it has at most this many characters.
const MAX_CLASS_SIZE: usize = 12;
/// Expanding a pattern multiplies its literals. It stops at this count, or at the next one while they are short.
const MAX_LITERALS: usize = 8;
const MAX_SHORT_LITERALS: usize = 100;
/// The maximum number of times that a repetition is expanded.
const MAX_REPETITIONS: u32 = 3;

static DIGITS: LazyLock<ClassUnicode> = LazyLock::new(|| parse_class(r"\d"));

/// Maps `character` to its lower case, or to `0` if it is a non-ASCII digit.
pub(super) fn normalize_char(character: char) -> char {
    if character.is_ascii() {
        return character.to_ascii_lowercase();
    }
    if is_in_class(character, &DIGITS) {
        return '0';
    }
    character.to_uppercase().flat_map(char::to_lowercase).next().unwrap_or(character)
}

fn normalize_literal(text: &str) -> SmolStr {
    text.chars().map(normalize_char).collect()
}

fn get_min_length(set: &LiteralSet) -> usize {
    set.iter().map(SmolStr::len).min().unwrap_or(usize::MAX)
}

impl RequiredLiterals {
    /// The literals of a test that succeeds if it finds `needle`.
    pub fn from_test(test: Test, needle: &str) -> Self {
        match test {
            Test::Matches => Self::from_pattern(needle),
            Test::Contains | Test::StartsWith | Test::EndsWith => {
                Self::from_set(vec![normalize_literal(needle)])
            }
            _ => Self::default(),
        }
    }

    /// The literals of a regular expression. An invalid `pattern` has none.
    fn from_pattern(pattern: &str) -> Self {
        with_parsed_hir(pattern, |hir| Self::from_hir(make_empty_literal_set(), hir))
            .unwrap_or_default()
    }

    /// The literals of a conjunction of searches.
    pub fn from_conjunction(operands: impl IntoIterator<Item = Self>) -> Self {
        let mut sets = Vec::new();
        for mut operand in operands {
            sets.append(&mut operand.0);
        }
        Self::from_sets(sets)
    }

    fn from_sets(mut sets: Vec<LiteralSet>) -> Self {
        sort_by(&mut sets, |a, b| get_min_length(b).cmp(&get_min_length(a)).then_with(|| a.cmp(b)));
        sets.dedup();
        Self(sets)
    }

    /// The literals of a disjunction of searches.
    pub fn from_disjunction(operands: impl IntoIterator<Item = Self>) -> Self {
        Self::merge_branches(&Vec::from_iter(operands))
    }

    fn merge_branches(branches: &[Self]) -> Self {
        let merge_sets = |index: usize| {
            let mut merged = LiteralSet::new();
            for branch in branches {
                merged.extend_from_slice(branch.0.get(index).or(branch.0.first())?);
            }
            Some(Self::from_set(merged))
        };
        Self::from_conjunction((0..MAX_SETS_PER_BRANCH).filter_map(merge_sets))
    }

    /// The most selective sets come first.
    pub fn iter_sets(&self) -> impl Iterator<Item = &LiteralSet> {
        let min_length = self.0.first().map_or(0, get_min_length).min(MIN_USEFUL_LENGTH);
        self.0.iter().filter(move |set| get_min_length(set) >= min_length)
    }

    fn from_set(set: LiteralSet) -> Self {
        let mut set = LiteralSet::from_iter(
            set.iter().map(|text| text.chars().take(MAX_LITERAL_LENGTH).collect()),
        );
        sort_by(&mut set, Ord::cmp);
        set.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
        Self(Vec::from_iter(Some(set).filter(|set| get_min_length(set) > 0)))
    }

    /// The literals of the subpattern `hir`, where it directly follows one of the texts in `prefixes`.
    fn from_hir(prefixes: LiteralSet, hir: &Hir) -> Self {
        let mut extractor = LiteralExtractor { prefixes, extracted: Vec::new() };
        extractor.visit_hir(hir);
        extractor.flush_prefixes();
        Self::from_conjunction(extractor.extracted)
    }
}

/// Traverses a pattern from left to right.
struct LiteralExtractor {
    /// Every text that the current run of consecutive subpatterns can match.
    prefixes: LiteralSet,
    extracted: Vec<RequiredLiterals>,
}

impl LiteralExtractor {
    fn visit_hir(&mut self, hir: &Hir) {
        match hir.kind() {
            HirKind::Capture(capture) => self.visit_hir(&capture.sub),
            HirKind::Concat(children) => children.iter().for_each(|hir| self.visit_hir(hir)),
            _ if let Some(texts) = expand_hir(hir)
                && (self.can_append(&texts)
                    || get_min_length(&texts) >= SELECTIVE_LENGTH
                    || !matches!(hir.kind(), HirKind::Alternation(_))) =>
            {
                if !self.can_append(&texts) {
                    self.flush_prefixes();
                }
                self.prefixes = concat_product(&self.prefixes, &texts);
            }
            HirKind::Repetition(repetition) if repetition.min > 0 => {
                // Visiting a compound subpattern several times would take exponential time.
                let is_simple = repetition.sub.kind().subs().is_empty();
                let count = if is_simple { repetition.min.min(MAX_REPETITIONS) } else { 1 };
                (0..count).for_each(|_| self.visit_hir(&repetition.sub));
                self.flush_prefixes();
            }
            HirKind::Alternation(children) => {
                // Short prefixes are not selective alone, so they are prepended to each alternative.
                let is_prepended = get_min_length(&self.prefixes) < SELECTIVE_LENGTH
                    && self.prefixes.len() <= MAX_LITERALS;
                let prefixes =
                    if is_prepended { self.prefixes.clone() } else { make_empty_literal_set() };
                self.flush_prefixes();
                self.extracted.push(RequiredLiterals::from_disjunction(
                    children.iter().map(|hir| RequiredLiterals::from_hir(prefixes.clone(), hir)),
                ));
            }
            _ => self.flush_prefixes(),
        }
    }

    fn can_append(&self, texts: &LiteralSet) -> bool {
        let max_count = if get_min_length(&self.prefixes) < SELECTIVE_LENGTH {
            MAX_SHORT_LITERALS
        } else {
            MAX_LITERALS.max(self.prefixes.len())
        };
        self.prefixes.len() * texts.len() <= max_count
    }

    fn flush_prefixes(&mut self) {
        let prefixes = std::mem::replace(&mut self.prefixes, make_empty_literal_set());
        self.extracted.push(RequiredLiterals::from_set(prefixes));
    }
}

/// The set that contains only the empty string.
fn make_empty_literal_set() -> LiteralSet {
    vec![SmolStr::default()]
}

fn concat_product(prefixes: &LiteralSet, suffixes: &LiteralSet) -> LiteralSet {
    // Text beyond `MAX_LITERAL_LENGTH` characters would be truncated anyway.
    let concat = |prefix: &SmolStr, suffix: &SmolStr| {
        if prefix.len() >= 4 * MAX_LITERAL_LENGTH {
            prefix.clone()
        } else {
            format_smolstr!("{prefix}{suffix}")
        }
    };
    let mut texts = LiteralSet::with_capacity(prefixes.len() * suffixes.len());
    for prefix in prefixes {
        for suffix in suffixes {
            texts.push(concat(prefix, suffix));
        }
    }
    texts
}

/// Every text that `hir` can match, or `None` if there are too many.
fn expand_hir(hir: &Hir) -> Option<LiteralSet> {
    let mut texts = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => make_empty_literal_set(),
        HirKind::Literal(literal) => vec![normalize_literal(str::from_utf8(&literal.0).ok()?)],
        HirKind::Class(Class::Unicode(class)) if *class == *DIGITS => {
            ('0'..='9').map(|digit| SmolStr::from_iter([digit])).collect()
        }
        HirKind::Class(Class::Unicode(class)) => {
            let mut texts = LiteralSet::new();
            for range in class.ranges() {
                for character in range.start()..=range.end() {
                    if texts.len() == MAX_CLASS_SIZE {
                        return None;
                    }
                    texts.push(SmolStr::from_iter([normalize_char(character)]));
                }
            }
            texts
        }
        HirKind::Class(Class::Bytes(_)) => return None,
        HirKind::Capture(capture) => expand_hir(&capture.sub)?,
        HirKind::Repetition(repetition) => {
            let max_count = repetition.max.filter(|&max_count| max_count <= MAX_REPETITIONS)?;
            let (single_match, mut power) =
                (expand_hir(&repetition.sub)?, make_empty_literal_set());
            let mut texts = if repetition.min == 0 { make_empty_literal_set() } else { Vec::new() };
            for count in 1..=max_count {
                power = Some(concat_product(&power, &single_match))
                    .filter(|power| power.len() <= MAX_LITERALS)?;
                texts.extend(power.iter().filter(|_| count >= repetition.min).cloned());
            }
            texts
        }
        HirKind::Concat(children) => {
            children.iter().try_fold(make_empty_literal_set(), |prefixes, hir| {
                Some(concat_product(&prefixes, &expand_hir(hir)?))
                    .filter(|texts| texts.len() <= MAX_LITERALS)
            })?
        }
        HirKind::Alternation(children) => {
            children.iter().map(expand_hir).collect::<Option<Vec<_>>>()?.concat()
        }
    };
    sort_by(&mut texts, Ord::cmp);
    texts.dedup();
    (texts.len() <= MAX_SHORT_LITERALS).then_some(texts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pattern_requires_its_literals() {
        let cases: [(&str, &[&[&str]]); 4] = [
            (r"(Chrome|Edge)/\w+ Mobile", &[&[" mobile"], &["chrome/", "edge/"]]),
            ("gr[ae]y", &[&["gray", "grey"]]),
            (r"abc|\w+", &[]),
            ("(unclosed", &[]),
        ];
        for (pattern, expected) in cases {
            assert_eq!(RequiredLiterals::from_pattern(pattern).0, expected, "{pattern}");
        }
    }
}
