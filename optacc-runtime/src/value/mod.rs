//! The public representation of terms, independent of any theory.

mod arithmetic;
mod convert;
mod decimal;
mod folding;
mod interop;
mod number;
mod scalar;
mod temporal;
mod unrounded;

use std::fmt;
use std::sync::Arc;

use smol_str::SmolStr;

pub use arithmetic::EvaluationError;
pub use convert::FromValue;
pub use decimal::Decimal;
pub use folding::fold_text;
pub use interop::{Days, Seconds};
pub use number::{Number, OrderKey};
pub use scalar::Scalar;
pub use temporal::Temporal;

use crate::builtin::Function;
use crate::names::{ABSTENTION, is_functor, is_name};

/// The maximum number of arguments of a predicate or a function symbol.
pub const MAX_ARITY: usize = (1 << 10) - 1;

/// A term: text, a number, a date, a timestamp, a list or a compound. It displays in the language's syntax.
///
/// A value is always data. The text `"?x"` is that text, never a variable.
///
/// ```
/// use optacc::Value;
///
/// assert_eq!(Value::number("19.90"), Value::decimal(19.9));
/// assert_eq!(Value::list(["Gold".into(), 3.into()]).to_string(), "[Gold, 3]");
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(Representation);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Representation {
    Number(Number),
    Temporal(Temporal),
    Text(SmolStr),
    /// Any other term, flattened in prefix order so that no operation needs recursion.
    Tree(Arc<[Node]>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node {
    /// A free variable. Nodes with the same number are the same variable; the number 0 marks a single occurrence.
    Free(u32),
    Abstention,
    Number(Number),
    Temporal(Temporal),
    Text(SmolStr),
    Nil,
    Cons,
    Apply(SmolStr, u16),
    /// An unnamed individual in a proof.
    Unnamed(SmolStr),
    /// An empty cell of a table.
    Null,
}

impl Node {
    pub fn arity(&self) -> usize {
        match self {
            Node::Cons => 2,
            Node::Apply(_, arity) => usize::from(*arity),
            _ => 0,
        }
    }
}

impl Value {
    /// The maximum number of significant digits in a decimal.
    pub const DIGITS: usize = Number::DIGITS as usize;

    /// The decimal that `value` prints as, so that `0.1` is exactly a tenth. `None` if `value` is infinite or NaN.
    pub fn decimal(value: f64) -> Option<Self> {
        Number::from_f64(value).map(|number| Self(Representation::Number(number)))
    }

    /// Parses a number such as `-19.99` or `1e300` exactly, without converting it to an `f64`.
    /// `None` if `text` is not a number, or the number is too large.
    #[inline]
    pub fn number(text: &str) -> Option<Self> {
        Number::parse(text).map(|number| Self(Representation::Number(number)))
    }

    /// Parses a date such as `2024-02-29`. `None` if `text` is not a date in that format.
    pub fn date(text: &str) -> Option<Self> {
        Temporal::parse_date(text).map(|date| Self(Representation::Temporal(date)))
    }

    /// Parses a timestamp such as `2024-02-29T10:00:00Z`. It may have another offset; with no offset it is in UTC.
    /// A time zone annotation such as `[Europe/Paris]` is applied. `None` if the zone is unknown, contradicts the
    /// offset, or does not map the local time to exactly one instant.
    pub fn timestamp(text: &str) -> Option<Self> {
        Temporal::parse_timestamp(text).map(|instant| Self(Representation::Temporal(instant)))
    }

    /// The ISO 8601 text, if this is a date or a timestamp.
    pub fn as_iso(&self) -> Option<String> {
        self.as_temporal().map(Temporal::to_iso)
    }

    #[doc(hidden)]
    pub fn as_temporal(&self) -> Option<Temporal> {
        if let Representation::Temporal(temporal) = self.0 { Some(temporal) } else { None }
    }

    /// An empty cell, for an optional column of a `table`. It is an error in any other fact.
    pub fn null() -> Self {
        Self::from_nodes(&[Node::Null])
    }

    /// Whether this is [an empty cell](Value::null).
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self.tree_nodes(), [Node::Null])
    }

    /// A list.
    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        let mut nodes = Vec::new();
        for item in items {
            nodes.push(Node::Cons);
            item.append_to(&mut nodes);
        }
        nodes.push(Node::Nil);
        Self(Representation::Tree(nodes.into()))
    }

    /// The compound `name(arguments…)`. `None` if `name` is not an identifier or is a built-in function, or if there
    /// are more than 1,023 arguments.
    pub fn compound(name: &str, arguments: impl IntoIterator<Item = Value>) -> Option<Self> {
        let arguments = Vec::from_iter(arguments);
        let is_valid = is_functor(name)
            && arguments.len() <= MAX_ARITY
            && Function::from_name(name, arguments.len()).is_none();
        let mut nodes = vec![Node::Apply(name.into(), arguments.len() as u16)];
        arguments.into_iter().for_each(|argument| argument.append_to(&mut nodes));
        is_valid.then(|| Self(Representation::Tree(nodes.into())))
    }

    #[inline]
    #[doc(hidden)]
    pub fn from_text(text: SmolStr) -> Self {
        Self(Representation::Text(text))
    }

    #[inline]
    #[doc(hidden)]
    pub fn from_number(number: Number) -> Self {
        Self(Representation::Number(number))
    }

    #[doc(hidden)]
    pub fn from_temporal(temporal: Temporal) -> Self {
        Self(Representation::Temporal(temporal))
    }

    #[doc(hidden)]
    pub fn new_free_variable() -> Self {
        Self::from_nodes(&[Node::Free(0)])
    }

    #[doc(hidden)]
    pub fn from_nodes(nodes: &[Node]) -> Self {
        Self(match nodes {
            [Node::Number(number)] => Representation::Number(*number),
            [Node::Temporal(temporal)] => Representation::Temporal(*temporal),
            [Node::Text(text)] => Representation::Text(text.clone()),
            _ => Representation::Tree(nodes.into()),
        })
    }

    fn append_to(self, nodes: &mut Vec<Node>) {
        match self.0 {
            Representation::Number(number) => nodes.push(Node::Number(number)),
            Representation::Temporal(temporal) => nodes.push(Node::Temporal(temporal)),
            Representation::Text(text) => nodes.push(Node::Text(text)),
            Representation::Tree(tree) => nodes.extend_from_slice(&tree),
        }
    }

    /// Empty for a scalar.
    #[inline]
    fn tree_nodes(&self) -> &[Node] {
        if let Representation::Tree(nodes) = &self.0 { nodes } else { &[] }
    }

    /// The text, if this is a name or a string.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Representation::Text(text) = &self.0 { Some(text) } else { None }
    }

    /// The integer, if this is one.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_integer()
    }

    /// The nearest `f64`, if this is a number. To get every digit of a decimal, display it.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        self.as_number().map(Number::to_f64)
    }

    #[inline]
    #[doc(hidden)]
    pub fn as_number(&self) -> Option<Number> {
        if let Representation::Number(number) = self.0 { Some(number) } else { None }
    }

    #[inline]
    #[doc(hidden)]
    pub fn representation(&self) -> &Representation {
        &self.0
    }

    /// `None` unless this is a text, a number, a date or a timestamp.
    #[doc(hidden)]
    pub fn as_scalar(&self) -> Option<Scalar<'_>> {
        match &self.0 {
            Representation::Number(number) => Some(Scalar::Number(*number)),
            Representation::Temporal(temporal) => Some(Scalar::Temporal(*temporal)),
            Representation::Text(text) => Some(Scalar::Text(text.as_str().into())),
            Representation::Tree(_) => None,
        }
    }

    /// Applies a function of two scalars. One that takes one argument ignores `other`. `None` on an evaluation error.
    #[doc(hidden)]
    pub fn apply(&self, function: Function, other: &Self) -> Option<Self> {
        Some(self.as_scalar()?.apply_function(function, other.as_scalar()?).ok()?.into())
    }

    /// The items, if this is a list with no open tail.
    pub fn as_list(&self) -> Option<Vec<Value>> {
        let (mut items, mut rest) = (Vec::new(), self.tree_nodes());
        while let [Node::Cons, tail @ ..] = rest {
            rest = tail;
            items.push(take_value(&mut rest));
        }
        (rest == [Node::Nil]).then_some(items)
    }

    /// The name and the arguments, if this is a compound such as `Do(Load, S0)`.
    pub fn as_compound(&self) -> Option<(&str, Vec<Value>)> {
        let (Node::Apply(name, arity), mut rest) = self.tree_nodes().split_first()? else {
            return None;
        };
        Some((name, (0..*arity).map(|_| take_value(&mut rest)).collect()))
    }

    #[inline]
    #[doc(hidden)]
    pub fn has_free_variable(&self) -> bool {
        self.tree_nodes().iter().any(|node| matches!(node, Node::Free(_)))
    }

    /// Whether it is a text, a number, a date or a timestamp.
    #[inline]
    #[doc(hidden)]
    pub fn is_scalar(&self) -> bool {
        self.tree_nodes().is_empty()
    }

    #[inline]
    #[doc(hidden)]
    pub fn is_abstention(&self) -> bool {
        matches!(self.tree_nodes(), [Node::Abstention])
    }

    /// Whether the proof left this variable free. It prints as `_`, or as `_1` if it occurs again in its answer.
    pub fn is_free(&self) -> bool {
        matches!(self.tree_nodes(), [Node::Free(_)])
    }
}

fn take_value(nodes: &mut &[Node]) -> Value {
    let (mut length, mut pending_count) = (0, 1);
    while pending_count > 0 {
        pending_count = pending_count + nodes[length].arity() - 1;
        length += 1;
    }
    let (value, rest) = nodes.split_at(length);
    *nodes = rest;
    Value::from_nodes(value)
}

impl From<Scalar<'_>> for Value {
    #[inline]
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Number(number) => Self::from_number(number),
            Scalar::Temporal(temporal) => Self::from_temporal(temporal),
            Scalar::Text(text) => (*text).into(),
        }
    }
}

impl From<&str> for Value {
    #[inline]
    fn from(text: &str) -> Self {
        Self(Representation::Text(text.into()))
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(value: i64) -> Self {
        Self(Representation::Number(value.into()))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// The position of the next node in the enclosing term.
        enum Position {
            Arguments { remaining: u16 },
            Item,
            Rest,
            Tail,
        }
        let nodes = match &self.0 {
            Representation::Number(number) => return number.fmt(f),
            Representation::Temporal(temporal) => return temporal.fmt(f),
            Representation::Text(text) => return write_text(text, f),
            Representation::Tree(nodes) => nodes,
        };
        let mut stack: Vec<Position> = Vec::new();
        for node in nodes.iter() {
            if let Some(position @ Position::Rest) = stack.last_mut() {
                *position = Position::Tail;
                match node {
                    Node::Cons => {
                        *position = Position::Item;
                        f.write_str(", ")?;
                        continue;
                    }
                    Node::Nil => {}
                    _ => f.write_str(" | ")?,
                }
            }
            match node {
                Node::Free(0) => f.write_str("_")?,
                Node::Free(number) => write!(f, "_{number}")?,
                Node::Abstention => f.write_str(ABSTENTION)?,
                Node::Null => f.write_str("null")?,
                Node::Unnamed(label) => f.write_str(label)?,
                Node::Number(number) => number.fmt(f)?,
                Node::Temporal(temporal) => temporal.fmt(f)?,
                Node::Text(text) => write_text(text, f)?,
                Node::Nil if matches!(stack.last(), Some(Position::Tail)) => {}
                Node::Nil => f.write_str("[]")?,
                Node::Apply(name, 0) => write!(f, "{name}()")?,
                Node::Apply(name, arity) => {
                    write!(f, "{name}(")?;
                    stack.push(Position::Arguments { remaining: *arity });
                    continue;
                }
                Node::Cons => {
                    f.write_str("[")?;
                    stack.push(Position::Item);
                    continue;
                }
            }
            while let Some(position) = stack.pop() {
                match position {
                    Position::Arguments { remaining: 1 } => f.write_str(")")?,
                    Position::Tail | Position::Rest => f.write_str("]")?,
                    Position::Arguments { remaining } => {
                        f.write_str(", ")?;
                        stack.push(Position::Arguments { remaining: remaining - 1 });
                        break;
                    }
                    Position::Item => {
                        stack.push(Position::Rest);
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Serialises text and integers as themselves, any other number as a [`Decimal`](super::Decimal), a free variable as
/// none, and a list or a compound as its displayed text.
#[cfg(feature = "serde")]
impl serde::Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Representation::Number(number) if let Some(integer) = number.as_integer() => {
                serializer.serialize_i64(integer)
            }
            Representation::Number(number) => {
                super::Decimal::from_number(*number).serialize(serializer)
            }
            Representation::Temporal(temporal) => serializer.serialize_str(&temporal.to_iso()),
            Representation::Text(text) => serializer.serialize_str(text),
            Representation::Tree(_) if self.is_free() || self.is_null() => {
                serializer.serialize_none()
            }
            Representation::Tree(_) => serializer.collect_str(self),
        }
    }
}

#[inline]
fn write_text(text: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let is_bare = text.starts_with(char::is_uppercase) && is_name(text) && text != ABSTENTION;
    if is_bare { f.write_str(text) } else { write!(f, "{text:?}") }
}

impl Function {
    /// Formats its application to `a` and `b` in the language's syntax.
    pub fn format_call(self, a: &Value, b: &Value) -> String {
        let name = self.spelling();
        match self {
            Self::StartOfMonth => format!("date({a}, {b}, …)"),
            Self::WithDay => {
                let [year, month] = [Self::Year, Self::Month]
                    .map(|part| a.apply(part, &0.into()).unwrap_or_else(Value::new_free_variable));
                format!("date({year}, {month}, {b})")
            }
            Self::Round | Self::InZone => format!("{name}({a}, {b})"),
            Self::Items => format!("in {a}"),
            _ if self.accepts_arity(1) || self == Self::Extract => format!("{name}({a})"),
            _ if self.accepts_arity(2) => format!("{name}({a}, {b})"),
            _ => format!("{a} {name} {b}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_value_displays_and_destructures() {
        let items = vec![Value::from("Gold"), "a b".into(), Value::list([])];
        let arguments = vec![Value::list(items.clone()), 3.into()];
        let compound = Value::compound("Pair", arguments.clone()).unwrap();
        assert_eq!(compound.to_string(), r#"Pair([Gold, "a b", []], 3)"#);
        assert_eq!(arguments[0].as_list(), Some(items));
        assert_eq!(compound.as_compound(), Some(("Pair", arguments)));
        assert_eq!(compound.as_list(), None);
    }

    #[test]
    fn abstention_text_is_quoted() {
        assert_eq!(Value::from("IDK").to_string(), r#""IDK""#);
    }
}
