//! Text from a file: its Unicode normalisation, and near misses of the texts that a theory knows.

use std::sync::{LazyLock, OnceLock};

use caseless::Caseless;
use optacc_runtime::{Map, OrderedSet, Value};
use regex_syntax::hir::{Class, HirKind};
use smol_str::{SmolStr, StrExt};
use unicode_normalization::{UnicodeNormalization, is_nfc, is_nfd};

/// The normalisation form that text from a file is converted to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TextForm {
    #[default]
    Composed,
    /// For a theory whose own texts are in NFD. Two texts are equal in NFD exactly if they are equal in NFC.
    Decomposed,
}

impl TextForm {
    /// The form that all the `texts` of a theory are in. If there is none, the error is a text that is not in NFC.
    pub fn from_texts<'t>(texts: impl Iterator<Item = &'t str>) -> Result<Self, &'t str> {
        let texts = Vec::from_iter(texts.filter(|text| !text.is_ascii()));
        match texts.iter().find(|text| !is_nfc(text)) {
            None => Ok(Self::Composed),
            Some(_) if texts.iter().all(|text| is_nfd(text)) => Ok(Self::Decomposed),
            Some(text) => Err(text),
        }
    }

    /// `None` if `text` is already in this form.
    #[inline]
    pub fn convert(self, text: &str) -> Option<String> {
        if text.is_ascii() { None } else { self.convert_unicode(text) }
    }

    fn convert_unicode(self, text: &str) -> Option<String> {
        match self {
            Self::Composed => (!is_nfc(text)).then(|| text.nfc().collect()),
            Self::Decomposed => (!is_nfd(text)).then(|| text.nfd().collect()),
        }
    }
}

/// The texts that one column is tested against.
#[derive(Debug, Default)]
pub struct TextConstants {
    texts: OrderedSet<SmolStr>,
    /// Each text, by its [`fold_text`]. Like `by_number`, it is built when a cell first needs it, since a table may be
    /// large.
    by_folded: OnceLock<Map<SmolStr, SmolStr>>,
    /// The texts that parse as numbers and have no leading zeros, by their values.
    by_number: OnceLock<Map<Value, SmolStr>>,
    /// It is also tested against numbers.
    pub has_numbers: bool,
    /// It is also tested against dates or timestamps.
    pub has_temporals: bool,
}

impl<'t> FromIterator<&'t str> for TextConstants {
    fn from_iter<I: IntoIterator<Item = &'t str>>(texts: I) -> Self {
        Self { texts: texts.into_iter().map(SmolStr::from).collect(), ..Self::default() }
    }
}

/// Parses `text` as a number, unless a leading zero makes it a code.
pub fn parse_unpadded_number(text: &str) -> Option<Value> {
    Value::number(text).filter(|_| !matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]))
}

impl TextConstants {
    /// The first constant with the same [`fold_text`] as `text`.
    #[inline]
    fn find_similar(&self, text: &str) -> Option<&SmolStr> {
        let build_index =
            || self.texts.iter().rev().map(|text| (fold_text(text), text.clone())).collect();
        self.by_folded.get_or_init(build_index).get(&fold_text(text))
    }

    pub fn iter_texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(SmolStr::as_str)
    }

    /// The error message if invisible characters keep `text` from equalling a constant, even after `lower` and `trim`.
    #[inline]
    pub fn describe_invisible_difference(&self, text: &str) -> Option<String> {
        let is_hidden = |character: char| {
            !matches!(character, ' '..='~')
                && (character.is_whitespace() || is_invisible(character))
        };
        if self.is_empty() || !text.trim().contains(is_hidden) {
            return None;
        }
        let constant = self.find_similar(text).filter(|constant| !constant.contains(is_hidden))?;
        Some(format!(
            "{text:?} differs from the rules' {constant:?} only by invisible characters or letter case; remove the invisible characters"
        ))
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    #[inline]
    pub fn contains(&self, text: &str) -> bool {
        self.texts.contains(text)
    }

    /// Returns the text constant that parses as `number`.
    #[inline]
    pub fn find_by_number(&self, number: &Value) -> Option<&str> {
        let build_index = || {
            self.texts
                .iter()
                .filter_map(|text| Some((parse_unpadded_number(text)?, text.clone())))
                .collect()
        };
        self.by_number.get_or_init(build_index).get(number).map(SmolStr::as_str)
    }

    /// The error message if `text`, which is not a constant, is a near miss of one.
    #[inline]
    pub fn describe_near_miss(&self, text: &str) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let digits = text.strip_suffix(".0").or_else(|| text.strip_suffix(".00"));
        if let Some(digits) = digits.filter(|digits| {
            digits.bytes().all(|byte| byte.is_ascii_digit()) && self.contains(digits)
        }) {
            return Some(format!(
                "{text:?} differs from the rules' {digits:?} only by a fraction of zero; export that column as text or as integers"
            ));
        }
        let constant = self.find_similar(text)?;
        Some(match constant.chars().default_case_fold().eq(text.chars().default_case_fold()) {
            true => format!(
                "{text:?} differs from the rules' {constant:?} only by letter case; change one, or compare with `lower`"
            ),
            false => format!(
                "{text:?} differs from the rules' {constant:?} only by invisible characters or letter case; change one"
            ),
        })
    }
}

/// `text` with its letter case folded, with no invisible characters, and with U+0020 for any other space.
#[inline]
pub fn fold_text(text: &str) -> SmolStr {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.trim_ascii().to_ascii_lowercase_smolstr();
    }
    fold_unicode(text)
}

fn fold_unicode(text: &str) -> SmolStr {
    let spaced =
        text.chars().map(|character| if character.is_whitespace() { ' ' } else { character });
    let visible = spaced.filter(|&character| !is_invisible(character));
    String::from_iter(visible.nfd().default_case_fold().nfc()).trim().into()
}

fn is_invisible(character: char) -> bool {
    static RANGES: LazyLock<Vec<(char, char)>> = LazyLock::new(|| {
        match regex_syntax::parse(r"[\p{Default_Ignorable_Code_Point}\p{Control}]")
            .map(|hir| hir.into_kind())
        {
            Ok(HirKind::Class(Class::Unicode(class))) => {
                class.iter().map(|range| (range.start(), range.end())).collect()
            }
            _ => Vec::new(),
        }
    });
    RANGES
        .get(RANGES.partition_point(|&(_, end)| end < character))
        .is_some_and(|&(start, _)| start <= character)
}
