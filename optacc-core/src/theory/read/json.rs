//! Parses JSON text without rounding its numbers, and rejects duplicate keys.

use std::borrow::Cow;
use std::fmt;

use optacc_runtime::Set;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_content::{Data, Number, Struct, Value as Content};
use serde_json::value::RawValue;

use super::{MAX_DEPTH, ReadResult, reject, reject_deep_nesting};
use crate::{Decimal, Error, ErrorKind, Result};

/// Up to this many keys are searched for duplicates without a hash set.
const LINEAR_SEARCH_LIMIT: usize = 24;

/// One JSON object, whose values are not parsed yet.
#[derive(Clone, Debug, Default)]
pub struct JsonObject<'j> {
    /// Each key, with the text of its value.
    pub entries: Vec<(Cow<'j, str>, &'j RawValue)>,
}

/// A string, which is borrowed unless it has an escape sequence.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct JsonString<'j>(#[serde(borrow)] pub Cow<'j, str>);

struct ObjectVisitor;

impl<'j> Visitor<'j> for ObjectVisitor {
    type Value = JsonObject<'j>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::with_capacity(16);
        while let Some((JsonString(key), value)) = map.next_entry()? {
            entries.push((key, value));
        }
        Ok(JsonObject { entries })
    }
}

impl<'j> Deserialize<'j> for JsonObject<'j> {
    fn deserialize<D: Deserializer<'j>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor)
    }
}

impl<'j> JsonObject<'j> {
    /// Splits `json` into its entries.
    ///
    /// # Errors
    ///
    /// The text is not one JSON object.
    pub fn parse(json: &'j str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 column ", ", at column ");
            Error::new(ErrorKind::Data, format!("{cause}; write one whole JSON object"))
        })
    }

    /// The text of the value of `key`.
    pub fn get(&self, key: &str) -> Option<&'j RawValue> {
        self.entries.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    pub(super) fn find_duplicate_key(&self) -> Option<&str> {
        let mut keys = self.entries.iter().map(|entry| &*entry.0).enumerate();
        let duplicate = if self.entries.len() <= LINEAR_SEARCH_LIMIT {
            keys.find(|&(index, key)| self.entries[..index].iter().any(|earlier| earlier.0 == key))
        } else {
            let mut seen = Set::default();
            keys.find(|&(_, key)| !seen.insert(key))
        };
        duplicate.map(|(_, key)| key)
    }

    /// Parses the values, which are `depth` levels inside the outermost object.
    pub(super) fn to_content(&self, depth: usize) -> ReadResult<Content<'j>> {
        if let Some(key) = self.find_duplicate_key() {
            return reject(format!("the key `{key}` is a duplicate; remove one of its values"));
        }
        let mut entries = Vec::with_capacity(self.entries.len());
        for (key, value) in &self.entries {
            entries.push((Content::String(key.clone()), parse_value(value, depth + 1)?));
        }
        Ok(Content::Map(entries))
    }
}

#[inline]
pub(super) fn parse_value(value: &RawValue, depth: usize) -> ReadResult<Content<'_>> {
    fn parse<'j, T: Deserialize<'j>>(json: &'j str) -> ReadResult<T> {
        serde_json::from_str(json).or_else(|error| reject(format!("{error}; write valid JSON")))
    }
    let json = value.get();
    Ok(match json.as_bytes() {
        [b'{' | b'[', ..] if depth >= MAX_DEPTH => {
            return reject_deep_nesting();
        }
        [b'{', ..] => parse::<JsonObject>(json)?.to_content(depth)?,
        [b'[', ..] => Content::Seq(
            parse::<Vec<&RawValue>>(json)?
                .into_iter()
                .map(|item| parse_value(item, depth + 1))
                .collect::<ReadResult<_>>()?,
        ),
        [b'"', text @ .., b'"'] if !text.contains(&b'\\') => {
            Content::String(json[1..=text.len()].into())
        }
        [b'"', ..] => Content::String(parse::<JsonString>(json)?.0),
        b"true" => Content::Bool(true),
        b"false" => Content::Bool(false),
        b"null" => Content::Unit,
        _ => json.parse().map_or_else(
            |_| make_exact_number(json),
            |integer| Content::Number(Number::I64(integer)),
        ),
    })
}

fn make_exact_number(digits: &str) -> Content<'_> {
    let data = Data::NewType { value: Content::String(digits.into()) };
    Content::Struct(Box::new(Struct { name: Decimal::SERDE_NAME.into(), data }))
}
