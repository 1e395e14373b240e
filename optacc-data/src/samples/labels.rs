//! Detects conclusions that match no label in the data, and so can never be correct.

use std::collections::BTreeSet;

use optacc_core::Query;
use optacc_core::{Columns, Value};
use optacc_learn::Sample;
use optacc_runtime::find_nearest;

use crate::Warning;

/// The maximum number of labels that are stored for spelling suggestions.
const MAX_STORED_LABELS: usize = 1000;
const MAX_LISTED_CONCLUSIONS: usize = 8;

pub struct LabelTracker {
    predicate: String,
    unmatched: BTreeSet<Value>,
    observed: BTreeSet<Value>,
}

impl LabelTracker {
    pub fn new(columns: &Columns) -> Self {
        Self {
            predicate: columns.label().to_owned(),
            unmatched: columns.conclusions().iter().cloned().collect(),
            observed: BTreeSet::new(),
        }
    }

    #[inline]
    pub fn add_label(&mut self, label: &Value) {
        if !self.unmatched.is_empty() && !self.observed.contains(label) {
            self.unmatched.remove(label);
            self.observed.extend((self.observed.len() < MAX_STORED_LABELS).then(|| label.clone()));
        }
    }

    /// Returns one warning for all the unmatched conclusions, with the likely typos first.
    pub fn make_warning(&self, file: &str) -> Option<Warning> {
        let find_suggestion = |value: &Value| {
            find_nearest(value.as_str()?, self.observed.iter().filter_map(Value::as_str))
        };
        let mut unmatched = Vec::from_iter(
            self.unmatched
                .iter()
                .take(MAX_STORED_LABELS)
                .map(|value| (value.clone(), find_suggestion(value).map(str::to_owned))),
        );
        unmatched.sort_by_key(|(_, suggestion)| suggestion.is_none());
        unmatched.truncate(MAX_LISTED_CONCLUSIONS);
        (!unmatched.is_empty()).then(|| Warning::UnmatchedConclusions {
            file: file.to_owned(),
            label: self.predicate.clone(),
            conclusions: unmatched,
            total_count: self.unmatched.len(),
        })
    }
}

/// The sample whose correct answer is `label` or, if that is a list, any of its items.
pub fn make_sample(query: Query, label: &Value) -> Sample {
    match label.as_list() {
        Some(items) => Sample::with_answers(
            query,
            items.into_iter().map(|item| [("v", item)].into_iter().collect()),
        ),
        None => Sample::labelled(query, label.clone()),
    }
}
