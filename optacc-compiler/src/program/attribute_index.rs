//! Maps the attributes of a subject to buckets of a [`RuleIndex`] over the rules of a [`Stage`](super::Stage).

use optacc_runtime::text::TextIndex;
use optacc_runtime::{OrderKey, RuleIndex, RuleSet};
use serde::{Deserialize, Serialize};

use crate::term::{Functor, Term, Terms, TextInterner};

/// The index of a stage's rules on one predicate, `attribute(subject)` or `attribute(subject, value)`, that only ground
/// facts define.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttributeIndex {
    pub attribute: Functor,
    /// The position of the attribute's first argument in the stage's subject.
    pub subject_position: usize,
    /// The texts that rules mention.
    pub texts: TextInterner,
    /// The numbers that rules compare with, sorted.
    pub thresholds: Vec<OrderKey>,
    /// Its buckets are `ABSENT`, `OTHER`, one for each text, and then the numbers below the first threshold, at it,
    /// between it and the next, and so on.
    pub rules: RuleIndex,
    /// The index of the rules' text searches in the value.
    pub text_index: Option<TextIndex>,
    /// Finds the index of a text in `texts`, if a macro has generated code for that.
    #[serde(skip)]
    pub finder: Option<TextFinder>,
}

/// A macro-generated function that finds a text among those of one [`AttributeIndex`].
pub type TextFinder = fn(&str) -> Option<usize>;

/// The value of one subject's attribute, according to the facts.
#[derive(Clone, Copy, PartialEq)]
pub enum AttributeValue<'a> {
    Absent,
    Text(&'a str),
    Number(OrderKey),
    /// A compound, or the attribute takes no value.
    Other,
    /// Several values, or an individual that has no name.
    Ambiguous,
}

impl<'a> AttributeValue<'a> {
    #[inline(always)]
    pub fn from_term(value: Term, terms: &'a Terms) -> Self {
        terms.as_text(value).map_or_else(|| Self::from_non_text(value, terms), Self::Text)
    }

    #[inline]
    pub fn from_non_text(value: Term, terms: &Terms) -> Self {
        match terms.as_number(value) {
            Some(number) => Self::Number(number.to_order_key()),
            None if terms.get_metadata(value).has_unnamed => Self::Ambiguous,
            None => Self::Other,
        }
    }

    /// `rows` are the subject's facts.
    #[inline(always)]
    pub fn from_rows<'r>(
        mut rows: impl Iterator<Item = &'r [Term]>,
        read_value: impl FnOnce(Term) -> Self,
    ) -> Self {
        match rows.next() {
            None => Self::Absent,
            Some(&[_, value]) if rows.next().is_none() => read_value(value),
            Some([_]) => Self::Other,
            Some(_) => Self::Ambiguous,
        }
    }
}

impl AttributeIndex {
    /// The bucket of a subject that has no such fact.
    pub(crate) const ABSENT: usize = 0;
    /// The bucket of a value that is not a number, and that no rule mentions.
    pub(crate) const OTHER: usize = 1;
    pub(crate) const FIRST_TEXT: usize = 2;

    /// Removes from `rules` those that cannot apply. Returns whether the remaining rules are known to satisfy their
    /// conditions on this attribute.
    #[inline(always)]
    pub fn filter_rules(&self, rules: &mut RuleSet, value: AttributeValue) -> bool {
        let bucket = match value {
            AttributeValue::Ambiguous => return false,
            AttributeValue::Absent => Self::ABSENT,
            AttributeValue::Other => Self::OTHER,
            AttributeValue::Text(text) => {
                if let Some(text_index) = &self.text_index {
                    text_index.filter_rules(text, rules.words_mut());
                }
                let position = self.finder.map_or_else(|| self.texts.find(text), |find| find(text));
                position.map_or(Self::OTHER, |position| Self::FIRST_TEXT + position)
            }
            AttributeValue::Number(number) => {
                let lower_count = self.thresholds.partition_point(|&threshold| threshold < number);
                let is_threshold = self.thresholds.get(lower_count) == Some(&number);
                Self::FIRST_TEXT + self.texts.len() + 2 * lower_count + usize::from(is_threshold)
            }
        };
        self.rules.filter_rules(bucket, rules);
        // Ordering a value that is not a number is an evaluation error, which the machine must report.
        self.thresholds.is_empty()
            || matches!(value, AttributeValue::Absent | AttributeValue::Number(_))
    }
}
