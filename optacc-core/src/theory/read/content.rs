//! A view of serde's data model that has only the kinds of value that a record can hold.

use std::borrow::Cow;

use serde_content::{Data, Number, Value as Content};

use crate::{Decimal, Value};

#[derive(Clone, Copy)]
pub enum ContentView<'c> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// The text of a number, with every digit.
    Digits(&'c str),
    Text(&'c str),
    List(&'c [Content<'c>]),
    Object(ObjectView<'c>),
    /// A number or a character that is converted through its text, or a value that no record can hold.
    Other(&'c Content<'c>),
}

#[derive(Clone, Copy)]
pub enum ObjectView<'c> {
    Struct(&'c [(Cow<'static, str>, Content<'c>)]),
    Map(&'c [(Content<'c>, Content<'c>)]),
}

/// If any crate turns on the `arbitrary_precision` of `serde_json`, a number is an object with just this key.
const ARBITRARY_PRECISION_KEY: &str = "$serde_json::private::Number";

/// The text of `content`, if it is a number that was serialised with every digit.
#[inline]
pub fn find_exact_digits<'c>(content: &'c Content) -> Option<&'c str> {
    let Content::Struct(newtype) = content else { return None };
    match &newtype.data {
        Data::NewType { value: Content::String(digits) } if newtype.name == Decimal::SERDE_NAME => {
            Some(digits)
        }
        _ => None,
    }
}

impl<'c> ContentView<'c> {
    #[inline]
    pub fn new(mut content: &'c Content<'c>) -> Self {
        loop {
            content = match content {
                Content::Unit | Content::Option(None) => return Self::Null,
                Content::Bool(boolean) => return Self::Boolean(*boolean),
                Content::String(text) => return Self::Text(text),
                Content::Number(number) => {
                    return Self::from_number(*number).unwrap_or(Self::Other(content));
                }
                Content::Seq(items) | Content::Tuple(items) => return Self::List(items),
                Content::Map(entries) => return Self::Object(ObjectView::Map(entries)),
                Content::Option(Some(inner)) => inner,
                _ if let Some(digits) = find_exact_digits(content) => return Self::Digits(digits),
                Content::Struct(structure) => match &structure.data {
                    Data::Unit => return Self::Null,
                    Data::NewType { value } => value,
                    Data::Tuple { values } => return Self::List(values),
                    Data::Struct { fields } => return Self::Object(ObjectView::Struct(fields)),
                },
                Content::Enum(enum_value) if matches!(enum_value.data, Data::Unit) => {
                    return Self::Text(&enum_value.variant);
                }
                _ => return Self::Other(content),
            }
        }
    }

    #[inline]
    fn from_number(number: Number) -> Option<Self> {
        Some(Self::Integer(match number {
            Number::F64(float) => return Some(Self::Float(float)),
            Number::I8(integer) => integer.into(),
            Number::U8(integer) => integer.into(),
            Number::I16(integer) => integer.into(),
            Number::U16(integer) => integer.into(),
            Number::I32(integer) => integer.into(),
            Number::U32(integer) => integer.into(),
            Number::I64(integer) => integer,
            Number::U64(integer) => integer.try_into().ok()?,
            _ => return None,
        }))
    }

    /// Returns `None` unless this is a Boolean, a finite number or a text.
    pub fn to_scalar(self) -> Option<Value> {
        match self {
            Self::Boolean(boolean) => Some(boolean.into()),
            Self::Integer(integer) => Some(integer.into()),
            Self::Float(float) => Value::decimal(float),
            Self::Digits(digits) => Value::number(digits),
            Self::Text(text) => Some(text.into()),
            Self::Other(Content::Char(character)) => Some(character.to_string().into()),
            Self::Other(Content::Number(_)) => Value::number(&self.describe_value()),
            Self::Object(object) => match object.entries().next()? {
                (ARBITRARY_PRECISION_KEY, Self::Text(digits)) => Value::number(digits),
                _ => None,
            },
            _ => None,
        }
    }

    /// Describes the value for an error message.
    pub fn describe_value(self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Boolean(boolean) => boolean.to_string(),
            Self::Integer(integer) => integer.to_string(),
            Self::Float(float) => float.to_string(),
            Self::Digits(digits) => digits.to_owned(),
            Self::Text(text) => format!("{text:?}"),
            Self::List(_) => "a list".to_owned(),
            Self::Object(_) => "an object".to_owned(),
            Self::Other(Content::Number(Number::F32(float))) => float.to_string(),
            Self::Other(Content::Enum(enum_value)) => {
                format!("`{}` with its data", enum_value.variant)
            }
            Self::Other(Content::Number(Number::U64(integer))) => integer.to_string(),
            Self::Other(Content::Number(Number::I128(integer))) => integer.to_string(),
            Self::Other(Content::Number(Number::U128(integer))) => integer.to_string(),
            Self::Other(Content::Char(character)) => format!("{:?}", character.to_string()),
            Self::Other(Content::Bytes(bytes)) => format!("{bytes:?}").replace(' ', ""),
            Self::Other(_) => "a value of an unsupported type".to_owned(),
        }
    }
}

impl<'c> ObjectView<'c> {
    /// Yields the entries whose keys are text.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (&'c str, ContentView<'c>)> + Clone {
        let (fields, pairs) = match self {
            Self::Struct(fields) => (fields, &[][..]),
            Self::Map(pairs) => (&[][..], pairs),
        };
        let text_entries = pairs.iter().filter_map(|(key, value)| {
            if let ContentView::Text(key) = ContentView::new(key) {
                Some((key, value))
            } else {
                None
            }
        });
        fields
            .iter()
            .map(|(key, value)| (&**key, value))
            .chain(text_entries)
            .map(|(key, value)| (key, ContentView::new(value)))
    }
}
