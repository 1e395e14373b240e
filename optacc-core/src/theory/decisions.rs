//! The decisions about one input.

use optacc_compiler::program::Field;
use optacc_runtime::trace::make_unknown_field_error;
use optacc_runtime::{FromValue, Type, Value};
use smallvec::SmallVec;

use crate::Result;

/// The result for one decided field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision<'t> {
    pub(super) field: &'t Field,
    pub(super) value: Option<Value>,
    pub(super) because: SmallVec<[&'t str; 4]>,
}

impl<'t> Decision<'t> {
    /// Sets the value of the field, or the items of a decided list.
    #[inline(always)]
    pub(super) fn set_values(&mut self, values: impl Iterator<Item = Value>) {
        if matches!(self.field.value_type, Type::List(_)) {
            self.value = Some(Value::list(values));
        } else {
            values.for_each(|value| self.value = Some(value));
        }
    }

    /// Its value, or each item if it is a decided list.
    pub(crate) fn list_values(&self) -> Vec<Value> {
        match &self.value {
            Some(list) if self.field.is_list() => list.as_list().unwrap_or_default(),
            value => Vec::from_iter(value.clone()),
        }
    }

    /// The name of the field.
    pub fn field(&self) -> &'t str {
        &self.field.name
    }

    /// The value of the field, or `None` if no rule gives it one. For a decided list, the value is a list, in the
    /// order of its choice or else ascending.
    pub fn value(&self) -> Option<&Value> {
        self.value.as_ref()
    }

    /// The rule that decided the field, followed by the rules that support its conditions. For a list, these are given
    /// for each item in turn.
    pub fn because(&self) -> &[&'t str] {
        &self.because
    }
}

/// A [`Decision`] for each `decide`, in the order written. It serialises as a map from fields to values.
///
/// ```
/// let theory = optacc::Theory::parse("decide rate: Child | Adult; default child: c.age < 18 => c.rate = Child;")?;
/// let decisions = theory.decide(&theory.input_of_json(r#"{"age": 12}"#)?)?;
/// assert_eq!(decisions.get_as::<String>("rate")?.as_deref(), Some("Child"));
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decisions<'t> {
    pub(super) own: Vec<Decision<'t>>,
    pub(super) inner: Vec<(&'t str, InnerDecisions<'t>)>,
}

/// The decisions about what one field of an input holds, in the shape of that field.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(untagged))]
pub enum InnerDecisions<'t> {
    /// The field is missing.
    Missing,
    /// The field is a record.
    Record(Decisions<'t>),
    /// The field is a list. There is one entry for each item.
    List(Vec<InnerDecisions<'t>>),
}

impl<'t> InnerDecisions<'t> {
    /// The decisions about each record in the field, in the order of the input.
    pub fn records(&self) -> Vec<&Decisions<'t>> {
        match self {
            Self::Missing => Vec::new(),
            Self::Record(decisions) => vec![decisions],
            Self::List(items) => items.iter().flat_map(Self::records).collect(),
        }
    }

    fn collect_with_paths<'d>(
        &'d self,
        path: &str,
        decisions: &mut Vec<(String, &'d Decision<'t>)>,
    ) {
        match self {
            Self::Missing => {}
            Self::Record(record) => record.collect_with_paths(path, decisions),
            Self::List(items) => {
                items.iter().enumerate().for_each(|(index, item)| {
                    item.collect_with_paths(&format!("{path}[{index}]"), decisions)
                });
            }
        }
    }
}

impl<'t> Decisions<'t> {
    /// Each decision.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Decision<'t>> {
        self.own.iter()
    }

    /// Each field of the input that holds records with decisions, by name.
    pub fn inner(&self) -> impl ExactSizeIterator<Item = (&'t str, &InnerDecisions<'t>)> {
        self.inner.iter().map(|(name, decisions)| (*name, decisions))
    }

    /// Each decision about an inner record and then each about the input, after its path, such as
    /// `drivers[1].status`.
    pub fn list_with_paths(&self) -> Vec<(String, &Decision<'t>)> {
        let mut decisions = Vec::new();
        self.collect_with_paths("", &mut decisions);
        decisions
    }

    fn collect_with_paths<'d>(
        &'d self,
        path: &str,
        decisions: &mut Vec<(String, &'d Decision<'t>)>,
    ) {
        let join = |name: &str| format!("{path}{}{name}", if path.is_empty() { "" } else { "." });
        for (name, inner) in &self.inner {
            inner.collect_with_paths(&join(name), decisions);
        }
        decisions.extend(self.own.iter().map(|decision| (join(decision.field()), decision)));
    }

    /// The value of a field as a Rust type, or `None` if it has none.
    ///
    /// # Errors
    ///
    /// `field` is not a decided field, or its value cannot be converted to `T`.
    pub fn get_as<T: FromValue>(&self, field: &str) -> Result<Option<T>> {
        let decision = self.iter().find(|decision| decision.field() == field);
        let decision = decision
            .ok_or_else(|| make_unknown_field_error(field, self.iter().map(Decision::field)))?;
        decision.value.as_ref().map(Value::to).transpose()
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Decisions<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;

        let mut map = serializer.serialize_map(Some(self.own.len() + self.inner.len()))?;
        for Decision { field, value, .. } in &self.own {
            map.serialize_entry(
                field.name.as_str(),
                &value.as_ref().map(|value| TypedValue(value, field.value_type.item_type())),
            )?;
        }
        self.inner.iter().try_for_each(|(name, decisions)| map.serialize_entry(name, decisions))?;
        map.end()
    }
}

/// A value and its declared type. It serialises as the Rust type of a `bool` or `decimal` decision does.
#[cfg(feature = "serde")]
struct TypedValue<'v>(&'v Value, &'v Type);

#[cfg(feature = "serde")]
impl serde::Serialize for TypedValue<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0.as_list(), bool::from_value(self.0).filter(|_| *self.1 == Type::Bool)) {
            (Some(items), _) => {
                serializer.collect_seq(items.iter().map(|item| TypedValue(item, self.1)))
            }
            (_, Some(boolean)) => serializer.serialize_bool(boolean),
            _ if let (Type::Decimal, Some(decimal)) =
                (self.1, crate::Decimal::from_value(self.0)) =>
            {
                decimal.serialize(serializer)
            }
            _ => self.0.serialize(serializer),
        }
    }
}
