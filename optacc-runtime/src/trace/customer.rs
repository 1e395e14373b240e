//! The part of a trace that can be shown to a customer.

use std::fmt::{self, Display, Formatter};

use super::{ReadKind, Trace, write_heading, write_reads};
use crate::{Error, ErrorKind, Map, OrderedSet, Result, Value, find_nearest};
use std::sync::Arc;

/// Why a field has its value, with nothing about the rules but their `///` comments: no names, files, source text,
/// table rows or rules that did not fire. It displays as indented text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct CustomerAccount {
    /// The path to the field.
    pub field: String,
    /// Its value, or each of them if it is a decided list.
    pub values: Vec<Value>,
    /// One for each application of a rule that has a comment, and that the value depends on.
    pub reasons: Vec<Reason>,
}

/// One rule in a [`CustomerAccount`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Reason {
    /// The `///` comment above the rule.
    pub text: String,
    /// The inputs and decisions that it read. `None` is a missing value.
    pub read: Vec<(String, Option<Value>)>,
}

impl Trace {
    /// The reasons for the decision at the path `field`, and for the decisions that it depends on.
    ///
    /// # Errors
    ///
    /// The trace has no such decision.
    pub fn for_customer(&self, field: &str) -> Result<CustomerAccount> {
        let indexes = Map::from_iter(
            self.decisions.iter().enumerate().map(|(index, decision)| (decision.field(), index)),
        );
        let Some(&first) = indexes.get(field) else {
            return Err(make_unknown_field_error(
                field,
                self.decisions.iter().map(|decision| decision.field()),
            ));
        };
        // Only the first application of an inner record's rule lists the items of an aggregate over the container.
        let mut first_applications = Map::default();
        for rule in self
            .decisions
            .iter()
            .flat_map(|decision| decision.fired())
            .filter(|rule| !rule.subject.is_empty())
        {
            first_applications.entry(Arc::as_ptr(&rule.source)).or_insert(rule);
        }
        let (mut queue, mut next, mut reasons) = (OrderedSet::from_iter([first]), 0, Vec::new());
        while let Some(&index) = queue.get_index(next) {
            for rule in self.decisions[index].fired() {
                let fields = rule.read().iter().filter(|read| read.kind == ReadKind::Field);
                queue.extend(fields.clone().filter_map(|read| indexes.get(read.name()).copied()));
                if rule.read().iter().any(|read| read.kind == ReadKind::Term)
                    && let Some(first) = first_applications.remove(&Arc::as_ptr(&rule.source))
                {
                    let decided_reads = first
                        .read()
                        .iter()
                        .filter_map(|read| Some((read.name(), *indexes.get(read.name())?)));
                    if decided_reads.clone().any(|(name, _)| {
                        name.contains('[') && !name.starts_with(first.subject.as_str())
                    }) {
                        queue.extend(decided_reads.map(|(_, index)| index));
                    }
                }
                let read = fields.map(|read| (read.name().to_owned(), read.value.clone()));
                reasons.extend(
                    rule.reason()
                        .map(|text| Reason { text: text.to_owned(), read: read.collect() }),
                );
            }
            next += 1;
        }
        Ok(CustomerAccount {
            field: field.to_owned(),
            values: self.decisions[first].values().to_vec(),
            reasons,
        })
    }
}

/// The error for a `field` that is not among the `decided` ones.
#[doc(hidden)]
pub fn make_unknown_field_error<'n>(
    field: &str,
    decided: impl IntoIterator<Item = &'n str>,
) -> Error {
    let help = find_nearest(field, decided)
        .map_or(String::new(), |suggestion| format!("; write `{suggestion}`"));
    Error::new(ErrorKind::Query, format!("no field `{field}` is decided{help}"))
}

impl Display for CustomerAccount {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_heading(f, &self.field, &self.values)?;
        self.reasons.iter().try_for_each(|reason| {
            write!(f, "\n  {}", reason.text)?;
            write_reads(f, &reason.read)
        })
    }
}
