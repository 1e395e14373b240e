//! A fast path for the most common query: one atom of plain constants and variables.

use logos::Logos;
use optacc_runtime::{ABSTENTION, Value};

use crate::token::Token;

/// An argument of a flat atom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlatArgument<'s> {
    /// A capitalised name, or a string with no escape.
    Text(&'s str),
    /// Digits.
    Integer(i64),
    /// `?name`, without the `?`.
    Variable(&'s str),
}

impl<'s> FlatArgument<'s> {
    /// `None` unless `value` is a text or an integer.
    #[inline]
    pub fn from_value(value: &'s Value) -> Option<Self> {
        value.as_str().map(Self::Text).or_else(|| value.as_i64().map(Self::Integer))
    }
}

/// Calls `visit` with each argument of a flat atom, and returns its predicate. `None` if `text` may be anything else.
#[inline]
pub fn scan_flat_atom<'s>(
    text: &'s str,
    mut visit: impl FnMut(FlatArgument<'s>),
) -> Option<&'s str> {
    let starts_with =
        |word: &str, is_expected: fn(&u8) -> bool| word.as_bytes().first().is_some_and(is_expected);
    let mut tokens = Token::lexer(text);
    let (Token::Name(predicate), Token::Open) = (tokens.next()?.ok()?, tokens.next()?.ok()?) else {
        return None;
    };
    loop {
        visit(match tokens.next()?.ok()? {
            Token::Name(name)
                if starts_with(name, u8::is_ascii_uppercase) && name != ABSTENTION =>
            {
                FlatArgument::Text(name)
            }
            Token::Variable(name) if starts_with(name, u8::is_ascii_alphabetic) => {
                FlatArgument::Variable(name)
            }
            Token::Number(digits) => FlatArgument::Integer(digits.parse().ok()?),
            Token::Text(text) if !text.contains(['\\', '\r']) => {
                FlatArgument::Text(text.strip_prefix('"')?.strip_suffix('"')?)
            }
            _ => return None,
        });
        match tokens.next()?.ok()? {
            Token::Comma => {}
            Token::Close => {
                return (tokens.next().is_none() && predicate != "_").then_some(predicate);
            }
            _ => return None,
        }
    }
}
