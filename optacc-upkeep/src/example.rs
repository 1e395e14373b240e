//! A generated input that demonstrates a finding.

use std::fmt::{self, Display, Formatter};

use optacc_core::view::{AtomArgument, OrderedMap, get_row, iter_column_names, make_atom_query};
use optacc_core::{Error, ErrorKind, Fact, Query, Result, Value};
use serde::{Serialize, Serializer};
use serde_json::Value as Json;

/// The name of the subject in queries about an example.
const SUBJECT: &str = "this input";

/// A generated input that demonstrates a finding. It displays and serialises as a JSON object, which
/// `optacc ask --rows` can read. A field that it does not have is missing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Example(pub(crate) OrderedMap<String, ExampleValue>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ExampleValue {
    Value(Value),
    /// The value of a field that is declared as `text`. It is a JSON string even if it is `true` or `false`.
    Text(Value),
    List(Vec<ExampleValue>),
    Object(Example),
}

impl Example {
    /// The value of a field, or of one within it such as `customer.tier`. `None` if it is missing, or is a list or a record.
    pub fn get(&self, path: &str) -> Option<&Value> {
        let (name, rest) =
            path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
        match (self.0.get(name)?, rest) {
            (ExampleValue::Value(value) | ExampleValue::Text(value), None) => Some(value),
            (ExampleValue::Object(inner), Some(rest)) => inner.get(rest),
            _ => None,
        }
    }

    /// Reads the text of one JSON object, as a seed for [`Difference::from_seeds`](crate::Difference::from_seeds).
    ///
    /// # Errors
    ///
    /// The text is not one JSON object.
    pub fn from_json(json_text: &str) -> Result<Self> {
        let parsed = serde_json::from_str(json_text).map_err(|error| {
            Error::new(ErrorKind::Data, format!("{error}; write one whole JSON object"))
        });
        parsed.map(|object| Self::from_object(&object))
    }

    fn from_object(object: &serde_json::Map<String, Json>) -> Self {
        Self(
            object
                .iter()
                .filter_map(|(name, value)| Some((name.clone(), ExampleValue::from_json(value)?)))
                .collect(),
        )
    }

    /// The cells of a query that [`Columns::row`](optacc_core::Columns::row) made. `None` for any other query.
    pub fn from_row(query: &Query) -> Option<Self> {
        let (columns, cells) = get_row(query)?;
        let entries = iter_column_names(columns).zip(cells).filter_map(|((_, name, _), cell)| {
            Some((name.to_owned(), ExampleValue::Value(cell.clone()?)))
        });
        Some(Self(entries.collect()))
    }

    /// The query for a decision about this input. Its variable is `?v`.
    pub fn query(&self, decision: &str) -> Query<'static> {
        self.build_query(decision, "", Some(AtomArgument::Variable("v".into())))
    }

    /// The query for `predicate` about the record at `path`, which is empty for the input itself.
    pub(crate) fn build_query(
        &self,
        predicate: &str,
        path: &str,
        argument: Option<AtomArgument>,
    ) -> Query<'static> {
        let mut facts = Vec::new();
        self.add_facts(SUBJECT, &mut facts);
        let subject = AtomArgument::Value(if path.is_empty() {
            SUBJECT.into()
        } else {
            format!("{SUBJECT}.{path}").into()
        });
        make_atom_query(predicate, [subject].into_iter().chain(argument).collect()).given(facts)
    }

    /// Adds a fact for each field of the individual `owner`, and for those within it.
    fn add_facts(&self, owner: &str, facts: &mut Vec<Fact>) {
        for (name, item) in &self.0 {
            let value = item.to_fact_value(&format_args!("{owner}.{name}"), facts);
            facts.push(Fact::new(name, [owner.into(), value]));
        }
    }
}

impl ExampleValue {
    /// `None` for `null`.
    fn from_json(json: &Json) -> Option<Self> {
        Some(match json {
            Json::Null => return None,
            Json::Bool(boolean) => Self::Value((*boolean).into()),
            Json::Number(number) => Self::Value(Value::number(&number.to_string())?),
            Json::String(text) => Self::Value(text.as_str().into()),
            Json::Array(items) => Self::List(items.iter().filter_map(Self::from_json).collect()),
            Json::Object(object) => Self::Object(Example::from_object(object)),
        })
    }

    fn to_fact_value(&self, path: &dyn Display, facts: &mut Vec<Fact>) -> Value {
        match self {
            Self::Value(value) | Self::Text(value) => value.clone(),
            Self::List(items) => {
                let values = items.iter().enumerate().map(|(index, item)| {
                    item.to_fact_value(&format_args!("{path}[{index}]"), facts)
                });
                Value::list(Vec::from_iter(values))
            }
            Self::Object(fields) => {
                let name = path.to_string();
                fields.add_facts(&name, facts);
                name.into()
            }
        }
    }
}

impl Serialize for Example {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(&self.0)
    }
}

impl Serialize for ExampleValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(value)
                if let Some(boolean) = value.as_str().and_then(|text| text.parse().ok()) =>
            {
                serializer.serialize_bool(boolean)
            }
            Self::Text(value) => value.as_str().serialize(serializer),
            Self::Value(value) => value.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Object(fields) => fields.serialize(serializer),
        }
    }
}

impl Display for Example {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
