//! The public type for ground facts.

use std::fmt;

use optacc_compiler::program::Facts;
use optacc_compiler::term::{Arguments, Functor, PackedSpan, Terms};
use optacc_runtime::{Value, is_functor};
use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::{Error, ErrorKind, Result};

/// A ground fact, to be added at run time. It displays as an atom.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    predicate: SmolStr,
    arguments: SmallVec<[Value; 2]>,
}

pub(super) const INVALID_VALUE_MESSAGE: &str =
    "has a free variable, or a number that is not finite; give it a value";

impl Fact {
    /// The fact `predicate(arguments…)`. For arguments of several types, use `fact!`.
    pub fn new<V: Into<Value>>(predicate: &str, arguments: impl IntoIterator<Item = V>) -> Self {
        Self {
            predicate: predicate.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
        }
    }

    #[inline]
    pub(super) fn as_parts(&self) -> (&str, &[Value]) {
        (&self.predicate, &self.arguments)
    }

    /// The name and the arity of its predicate.
    #[inline]
    pub(super) fn signature(&self) -> (&str, usize) {
        (&self.predicate, self.arguments.len())
    }

    #[inline]
    pub(crate) fn intern(&self, terms: &mut Terms) -> Result<(Functor, Arguments)> {
        let mut row = Arguments::new();
        let predicate = intern_predicate(&self.predicate, self.arguments.len(), terms)?;
        intern_arguments(&self.predicate, &self.arguments, terms, &mut row)
            .map(|()| (predicate, row))
    }
}

#[cold]
fn make_fact_error(predicate: &str, reason: &str) -> Error {
    Error::new(ErrorKind::Data, format!("a fact for {predicate:?} {reason}"))
}

#[inline]
fn intern_predicate(name: &str, arity: usize, terms: &mut Terms) -> Result<Functor> {
    if !is_functor(name) {
        return Err(make_fact_error(name, "has a predicate name that is not a valid identifier"));
    }
    let predicate = terms.intern_functor(name, arity);
    predicate.ok_or_else(|| {
        make_fact_error(name, "has too many arguments, or the theory has too many predicates")
    })
}

/// Inserts a fact of the predicate `name` for each of `rows`.
pub(super) fn insert_rows<'v>(
    (name, arity): (&str, usize),
    rows: impl ExactSizeIterator<Item = &'v [Value]>,
    facts: &mut Facts,
    terms: &mut Terms,
) -> Result<()> {
    let (predicate, row_count, mut row) =
        (intern_predicate(name, arity, terms)?, rows.len(), Arguments::new());
    for (index, values) in rows.enumerate() {
        intern_arguments(name, values, terms, &mut row)?;
        facts.insert(predicate, &row, PackedSpan::NONE);
        if index == 0 {
            facts.reserve(predicate, row_count - 1);
        }
    }
    Ok(())
}

/// Replaces `row` with the terms of `values`.
#[inline]
fn intern_arguments(
    predicate: &str,
    values: &[Value],
    terms: &mut Terms,
    row: &mut Arguments,
) -> Result<()> {
    row.clear();
    for value in values {
        row.push(
            terms
                .intern_value(value)
                .ok_or_else(|| make_fact_error(predicate, INVALID_VALUE_MESSAGE))?,
        );
    }
    Ok(())
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.predicate)?;
        self.arguments.iter().enumerate().try_for_each(|(index, value)| {
            write!(f, "{}{value}", if index == 0 { "(" } else { ", " })
        })?;
        f.write_str(if self.arguments.is_empty() { "" } else { ")" })
    }
}
