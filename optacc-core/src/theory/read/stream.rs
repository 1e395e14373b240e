//! Reads a JSON record in one pass, with no intermediate tree.
//!
//! It stops at any error, without a message. The tree reader then finds that error, and its path.

use std::fmt;

use optacc_compiler::program::Field;
use optacc_runtime::Type;
use optacc_runtime::procedure::Datum;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::content::ContentView;
use super::json::{JsonObject, JsonString, parse_value};
use super::{InputReader, MAX_DEPTH, find_field};

/// Reads a value of `field`, whose `value_type` is that of the field or of its items. `null` is a missing value.
struct ValueSeed<'s, 't, 'f> {
    reader: &'s mut InputReader<'t, 'f>,
    field: &'t Field,
    value_type: &'t Type,
    depth: usize,
}

/// Reads a record, and keeps the entries that are not its fields.
pub struct RecordVisitor<'s, 't, 'f> {
    pub reader: &'s mut InputReader<'t, 'f>,
    pub record: &'t str,
    pub depth: usize,
}

fn reject_input<T, E: Error>() -> Result<T, E> {
    Err(E::custom("the input is invalid"))
}

impl<'j> Visitor<'j> for RecordVisitor<'_, '_, '_> {
    type Value = (Datum<'static>, JsonObject<'j>);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let Self { reader, record, depth } = self;
        let fields = reader.theory.program.schema.get_input_fields(record);
        let (mut members, mut next_index) = (Vec::with_capacity(fields.len()), 0);
        members.resize_with(fields.len(), || Datum::Missing);
        let (mut others, mut null_indexes) =
            (JsonObject::default(), smallvec::SmallVec::<[usize; 8]>::new());
        while let Some(JsonString(key)) = map.next_key()? {
            let Some(index) = find_field(fields, &key, &mut next_index) else {
                let value: &RawValue = map.next_value()?;
                if value.get().starts_with(['{', '[', '"']) {
                    parse_value(value, depth + 1).or_else(|_| reject_input())?;
                }
                others.entries.push((key, value));
                continue;
            };
            if !matches!(members[index], Datum::Missing) || null_indexes.contains(&index) {
                return reject_input();
            }
            let field = &fields[index];
            members[index] = map.next_value_seed(ValueSeed {
                reader,
                field,
                value_type: &field.value_type,
                depth: depth + 1,
            })?;
            if matches!(members[index], Datum::Missing) {
                null_indexes.push(index);
            }
        }
        for (index, field) in
            fields.iter().enumerate().filter(|&(index, _)| matches!(members[index], Datum::Missing))
        {
            let other_keys = others
                .entries
                .iter()
                .map(|entry| &*entry.0)
                .filter(|_| !null_indexes.contains(&index));
            reader.check_absence(field, other_keys).or_else(|_| reject_input())?;
        }
        if others.find_duplicate_key().is_some() {
            reject_input()
        } else {
            Ok((Datum::Group(members), others))
        }
    }
}

impl<'j> DeserializeSeed<'j> for ValueSeed<'_, '_, '_> {
    type Value = Datum<'static>;

    #[inline]
    fn deserialize<D: Deserializer<'j>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        match self.value_type {
            // A float would round the digits, so a number that may not be an integer is read as its source text.
            Type::Decimal => {
                let text = <&RawValue>::deserialize(deserializer)?;
                match text.get().as_bytes() {
                    [b'-' | b'0'..=b'9', ..] => self.read_view(ContentView::Digits(text.get())),
                    _ => {
                        let content = parse_value(text, self.depth).or_else(|_| reject_input())?;
                        self.read_view(ContentView::new(&content))
                    }
                }
            }
            _ if self.depth >= MAX_DEPTH => reject_input(),
            _ => deserializer.deserialize_any(self),
        }
    }
}

impl ValueSeed<'_, '_, '_> {
    #[inline]
    fn read_view<E: Error>(self, view: ContentView) -> Result<Datum<'static>, E> {
        match view {
            ContentView::Null => Ok(Datum::Missing),
            _ => self
                .reader
                .read_datum(view, self.field, self.value_type, self.depth)
                .or_else(|_| reject_input()),
        }
    }
}

impl<'j> Visitor<'j> for ValueSeed<'_, '_, '_> {
    type Value = Datum<'static>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.value_type)
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Datum::Missing)
    }

    fn visit_bool<E: Error>(self, boolean: bool) -> Result<Self::Value, E> {
        self.read_view(ContentView::Boolean(boolean))
    }

    fn visit_i64<E: Error>(self, integer: i64) -> Result<Self::Value, E> {
        self.read_view(ContentView::Integer(integer))
    }

    fn visit_u64<E: Error>(self, integer: u64) -> Result<Self::Value, E> {
        self.visit_i64(integer.try_into().or_else(|_| reject_input())?)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        self.read_view(ContentView::Text(text))
    }

    fn visit_seq<A: SeqAccess<'j>>(self, mut sequence: A) -> Result<Self::Value, A::Error> {
        let Self { reader, field, value_type: Type::List(item_type), depth } = self else {
            return reject_input();
        };
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(ValueSeed {
            reader,
            field,
            value_type: item_type,
            depth: depth + 1,
        })? {
            if matches!(item, Datum::Missing) {
                return reject_input();
            }
            items.push(item);
        }
        Ok(Datum::Group(items))
    }

    fn visit_map<A: MapAccess<'j>>(self, map: A) -> Result<Self::Value, A::Error> {
        let Self { reader, value_type: Type::Record(record), depth, .. } = self else {
            return reject_input();
        };
        Ok(RecordVisitor { reader, record, depth }.visit_map(map)?.0)
    }
}
