//! The public type for queries.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::Program;
use optacc_compiler::program::Schema;
use optacc_compiler::term::{Arguments, Functor, Term};
use optacc_grammar::{FlatArgument, scan_flat_atom};
use optacc_runtime::Value;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::prepared::make_query_error;
use super::{Columns, Fact, Input, Prepared};
use crate::vm::Machine;
use crate::{Error, ErrorKind, Result};

/// A query, optionally with facts that hold only for it.
///
/// Text converts to this, so `theory.ask("Flies(Tweety)")` needs no more. `query!`, [`Prepared::with`]
/// and [`Columns::row`] make one with Rust values in it.
///
/// ```
/// use optacc::{Fact, Query};
///
/// let theory = optacc::Theory::parse("default flies: Bird(x) => Flies(x); fact Bird(Polly);")?;
/// let query = Query::new("Flies(Tweety)").given(vec![Fact::new("Bird", ["Tweety"])]);
/// assert!(theory.ask(query)?.is_yes());
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Query<'q> {
    form: QueryForm<'q>,
    facts: Cow<'q, [Fact]>,
    pub(super) cancel_flag: Option<Arc<AtomicBool>>,
}

#[derive(Clone, Debug)]
pub(super) enum QueryForm<'q> {
    Text(Cow<'q, str>),
    Prepared(Cow<'q, Prepared>, SmallVec<[Value; 2]>),
    Row(Cow<'q, Columns>, Cow<'q, [Option<Value>]>),
    /// A subject and the requested field. An input with a record is kept in place of its facts, for a procedure.
    Field(SmolStr, SmolStr, Option<QueryInput<'q>>),
    /// A predicate and its arguments.
    Atom(SmolStr, Vec<AtomArgument>),
}

/// Unlike a `Cow`, it is covariant in `'q`.
#[derive(Clone, Debug)]
pub(super) enum QueryInput<'q> {
    Borrowed(&'q Input<'q>),
    Shared(Arc<Input<'static>>),
}

impl QueryInput<'_> {
    #[inline]
    fn get_input(&self) -> &Input<'_> {
        match self {
            Self::Borrowed(input) => input,
            Self::Shared(input) => input,
        }
    }

    fn into_owned(self) -> QueryInput<'static> {
        match self {
            Self::Borrowed(input) => QueryInput::Shared(Arc::new(input.to_static())),
            Self::Shared(input) => QueryInput::Shared(input),
        }
    }
}

/// An argument of a query that is built without text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AtomArgument {
    /// A constant.
    Value(Value),
    /// The name of a variable, without the `?`.
    Variable(SmolStr),
}

impl fmt::Display for AtomArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(f),
            Self::Variable(name) => write!(f, "?{name}"),
        }
    }
}

impl<'q> Query<'q> {
    /// Creates a query from its source `text`.
    #[inline]
    pub fn new(text: impl Into<Cow<'q, str>>) -> Self {
        Self::from_form(QueryForm::Text(text.into()))
    }

    #[inline(always)]
    pub(super) fn from_form(form: QueryForm<'q>) -> Self {
        Self { form, facts: Cow::Borrowed(&[]), cancel_flag: None }
    }

    pub(super) fn from_row(columns: &'q Columns, cells: Vec<Option<Value>>) -> Self {
        Self::from_form(QueryForm::Row(Cow::Borrowed(columns), cells.into()))
    }

    pub(crate) fn from_atom(predicate: &str, arguments: Vec<AtomArgument>) -> Self {
        Self::from_form(QueryForm::Atom(predicate.into(), arguments))
    }

    /// Adds `facts` for this query only. The theory is neither copied nor locked.
    #[must_use]
    pub fn given(mut self, facts: impl Into<Cow<'q, [Fact]>>) -> Self {
        if let QueryForm::Field(.., input) = &mut self.form
            && let Some(input) = input.take()
        {
            self.facts = input.get_input().get_facts().to_vec().into();
        }
        if self.facts.is_empty() {
            self.facts = facts.into();
        } else {
            self.facts.to_mut().extend(facts.into().into_owned());
        }
        self
    }

    /// Lets another thread cancel the search, by setting `flag`. The answer is then `IDK (limit)`.
    #[must_use]
    pub fn stop_when(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel_flag: Some(flag), ..self }
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Query<'static> {
        let form = match self.form {
            QueryForm::Text(text) => QueryForm::Text(text.into_owned().into()),
            QueryForm::Field(subject, field, input) => {
                QueryForm::Field(subject, field, input.map(QueryInput::into_owned))
            }
            QueryForm::Atom(predicate, arguments) => QueryForm::Atom(predicate, arguments),
            QueryForm::Prepared(prepared, values) => {
                QueryForm::Prepared(Cow::Owned(prepared.into_owned()), values)
            }
            QueryForm::Row(columns, cells) => {
                QueryForm::Row(Cow::Owned(columns.into_owned()), cells.into_owned().into())
            }
        };
        Query { form, facts: self.facts.into_owned().into(), cancel_flag: self.cancel_flag }
    }

    #[inline]
    pub(crate) fn has_facts(&self) -> bool {
        !self.facts.is_empty()
            || matches!(self.form, QueryForm::Row(..) | QueryForm::Field(.., Some(_)))
    }

    #[inline]
    pub(super) fn given_facts(&self) -> &[Fact] {
        self.as_input().map_or(&self.facts, |(input, _)| input.get_facts())
    }

    /// The input and the requested field, if this has an input with a record and no other facts.
    #[inline]
    pub(super) fn as_input(&self) -> Option<(&Input<'_>, &str)> {
        if let QueryForm::Field(_, field, Some(input)) = &self.form {
            Some((input.get_input(), field))
        } else {
            None
        }
    }

    /// The columns and the cells, if this is a row.
    pub(crate) fn as_row(&self) -> Option<(&Columns, &[Option<Value>])> {
        if let QueryForm::Row(columns, cells) = &self.form { Some((columns, cells)) } else { None }
    }

    /// The first column of a row that has a value which the theory was not learned from, with that value.
    #[doc(hidden)]
    #[inline]
    pub fn find_unseen_value(&self) -> Option<(&str, &Value)> {
        let (columns, cells) = self.as_row()?;
        columns.find_unseen_value(cells)
    }

    /// The name of the requested label, if this is a row or an input.
    pub(crate) fn label(&self) -> Option<&str> {
        match &self.form {
            QueryForm::Row(columns, _) => Some(columns.label()),
            QueryForm::Field(_, field, _) => Some(field),
            QueryForm::Text(_) | QueryForm::Prepared(..) | QueryForm::Atom(..) => None,
        }
    }

    /// The query for another field of the same row or input.
    pub(crate) fn for_field(&self, field: &str) -> Option<Query<'_>> {
        let subject = match &self.form {
            QueryForm::Row(..) => Columns::SUBJECT,
            QueryForm::Field(.., Some(input)) => return Some(input.get_input().query(field)),
            QueryForm::Field(subject, ..) => subject,
            QueryForm::Text(_) | QueryForm::Prepared(..) | QueryForm::Atom(..) => return None,
        };
        let cells =
            self.as_row().into_iter().flat_map(|(columns, cells)| columns.iter_names().zip(cells));
        let usable = cells.filter_map(|((_, name, is_usable), cell)| {
            Some((name, cell.clone().filter(|_| is_usable)?))
        });
        let facts =
            Vec::from_iter(usable.map(|(name, cell)| Fact::new(name, [subject.into(), cell])));
        Some(
            Query::from_form(QueryForm::Field(subject.into(), field.into(), None))
                .given(&self.facts[..])
                .given(facts),
        )
    }

    /// Yields each scalar field of an input, as the path to its owner, its name and its value. List items are skipped.
    pub(crate) fn iter_scalar_fields(&self) -> impl Iterator<Item = (&str, &str, &Value)> {
        self.given_facts().iter().filter_map(|fact| {
            let (QueryForm::Field(subject, ..), (name, [owner, value])) =
                (&self.form, fact.as_parts())
            else {
                return None;
            };
            let path = owner.as_str()?.strip_prefix(subject.as_str())?;
            let is_object = value.as_str().is_some_and(|text| text.starts_with(subject.as_str()));
            (value.is_scalar() && !is_object && !path.contains('[')).then_some((path, name, value))
        })
    }

    /// Calls `add` with each fact of the query.
    #[inline]
    pub(crate) fn for_each_fact(
        &self,
        program: &Arc<Program>,
        machine: &mut Machine,
        mut add: impl FnMut(&mut Machine, Functor, &[Term]),
    ) -> Result<()> {
        for fact in self.given_facts().iter() {
            let (predicate, arguments) = fact.intern(&mut machine.terms)?;
            add(machine, predicate, &arguments);
        }
        self.as_row()
            .map_or(Ok(()), |(columns, cells)| columns.for_each_fact(cells, program, machine, add))
    }

    /// Lowers the query into `lowered`, which is an output parameter because it is expensive to move.
    #[inline]
    pub(crate) fn lower(&self, lowered: &mut LoweredQuery, machine: &mut Machine) -> Result<()> {
        if let Some((input, field)) = self.as_input()
            && let Some(record) = input.record_name()
        {
            machine.program.schema.check_decision_owner(record, field)?;
        }
        let mut arguments = Arguments::new();
        let predicate = self.visit_flat_atom(&machine.program.schema, |argument| {
            arguments.push(match argument {
                FlatArgument::Text(text) => machine.terms.intern_text(text),
                FlatArgument::Integer(value) => machine.terms.intern_number(value.into()),
                FlatArgument::Variable(name) => lowered.intern_variable(name),
            })
        });
        if predicate
            .and_then(|name| {
                lowered.add_call(name, &arguments, machine.program, &mut machine.terms)
            })
            .is_none()
        {
            *lowered = self.lower_general(machine)?;
        }
        Ok(())
    }

    fn lower_general(&self, machine: &mut Machine) -> Result<LoweredQuery> {
        match &self.form {
            QueryForm::Row(columns, _) => {
                let message = format!(
                    "`{}` cannot be the label; name a predicate of the theory",
                    columns.label()
                );
                Err(Error::new(ErrorKind::Data, message))
            }
            QueryForm::Field(_, field, _) => {
                Err(Error::new(ErrorKind::Query, format!("`{field}` is a built-in, not a field")))
            }
            QueryForm::Atom(predicate, arguments) => {
                let (mut lowered, terms) = (LoweredQuery::default(), &mut machine.terms);
                let arguments = arguments.iter().map(|argument| match argument {
                    AtomArgument::Value(value) => terms.intern_value(value),
                    AtomArgument::Variable(name) => Some(lowered.intern_variable(name)),
                });
                let arguments = arguments.collect::<Option<Arguments>>();
                arguments
                    .and_then(|arguments| {
                        lowered.add_call(predicate, &arguments, machine.program, terms)
                    })
                    .ok_or_else(|| {
                        Error::new(
                            ErrorKind::Query,
                            format!("`{self}` is not an atom of the theory"),
                        )
                    })?;
                Ok(lowered)
            }
            QueryForm::Prepared(prepared, values) => prepared.lower(values, machine),
            QueryForm::Text(text) => {
                LoweredQuery::from_text(text, machine.program, &mut machine.terms)
                    .map_err(|diagnostics| make_query_error(&diagnostics, text))
            }
        }
    }

    /// If this is one atom of texts, integers and variables, calls `on_argument` with each argument and returns the
    /// predicate.
    #[inline]
    pub(super) fn visit_flat_atom<'s>(
        &'s self,
        schema: &Schema,
        mut on_argument: impl FnMut(FlatArgument<'s>),
    ) -> Option<&'s str> {
        // A word may be a `const`, and a variable must not match an empty cell. Only resolution handles those.
        let mut may_name_definition = false;
        let predicate = self.visit_arguments(|argument| {
            may_name_definition |= matches!(argument, FlatArgument::Text(text) if schema.defined_names.iter().any(|name| name == text));
            on_argument(argument)
        })?;
        let is_source_text = matches!(self.form, QueryForm::Text(_) | QueryForm::Prepared(..));
        let needs_resolution = || {
            may_name_definition
                || schema.defined_names.iter().any(|name| name == predicate)
                || schema.find_table(predicate).is_some()
        };
        (!is_source_text || !needs_resolution()).then_some(predicate)
    }

    #[inline]
    fn visit_arguments<'s>(
        &'s self,
        mut on_argument: impl FnMut(FlatArgument<'s>),
    ) -> Option<&'s str> {
        match &self.form {
            QueryForm::Text(text) => scan_flat_atom(text, on_argument),
            QueryForm::Field(subject, field, _) => {
                on_argument(FlatArgument::Text(subject));
                on_argument(FlatArgument::Variable(Columns::VARIABLE));
                Some(field)
            }
            QueryForm::Prepared(prepared, values) => prepared.visit_flat_atom(values, on_argument),
            QueryForm::Atom(predicate, arguments) => {
                for argument in arguments {
                    on_argument(match argument {
                        AtomArgument::Value(value) => FlatArgument::from_value(value)?,
                        AtomArgument::Variable(name) => FlatArgument::Variable(name),
                    });
                }
                Some(predicate)
            }
            QueryForm::Row(columns, _) => {
                on_argument(FlatArgument::Text(Columns::SUBJECT));
                on_argument(FlatArgument::Variable(Columns::VARIABLE));
                Some(columns.label())
            }
        }
    }
}

impl<'q> From<&'q str> for Query<'q> {
    #[inline]
    fn from(text: &'q str) -> Self {
        Self::new(text)
    }
}

impl<'q> From<&'q &str> for Query<'q> {
    fn from(text: &'q &str) -> Self {
        Self::new(*text)
    }
}

impl<'q> From<&'q String> for Query<'q> {
    fn from(text: &'q String) -> Self {
        Self::new(text)
    }
}

impl From<String> for Query<'_> {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl<'q> From<&'q Query<'_>> for Query<'q> {
    #[inline]
    fn from(query: &'q Query<'_>) -> Self {
        let form = match &query.form {
            QueryForm::Text(text) => QueryForm::Text(Cow::Borrowed(text)),
            QueryForm::Field(subject, field, input) => {
                QueryForm::Field(subject.clone(), field.clone(), input.clone())
            }
            QueryForm::Atom(predicate, arguments) => {
                QueryForm::Atom(predicate.clone(), arguments.clone())
            }
            QueryForm::Prepared(prepared, values) => {
                QueryForm::Prepared(Cow::Borrowed(prepared), values.clone())
            }
            QueryForm::Row(columns, cells) => {
                QueryForm::Row(Cow::Borrowed(columns), Cow::Borrowed(cells))
            }
        };
        Self { form, facts: Cow::Borrowed(&query.facts), cancel_flag: query.cancel_flag.clone() }
    }
}

/// Displays as the text of an equivalent query, without its facts.
impl fmt::Display for Query<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.form {
            QueryForm::Text(text) => f.write_str(text),
            QueryForm::Field(subject, field, _) => {
                write!(f, "{subject:?}.{field} = ?{}", Columns::VARIABLE)
            }
            QueryForm::Row(columns, _) => {
                write!(f, "{}({:?}, ?{})", columns.label(), Columns::SUBJECT, Columns::VARIABLE)
            }
            QueryForm::Prepared(prepared, values) => prepared.write_with_values(values, f),
            QueryForm::Atom(predicate, arguments) => {
                let arguments = Vec::from_iter(arguments.iter().map(ToString::to_string));
                write!(f, "{predicate}({})", arguments.join(", "))
            }
        }
    }
}

impl Input<'_> {
    /// The query for a field that the rules decide, with the facts. Its variable is `?v`.
    pub fn query(&self, field: &str) -> Query<'_> {
        let input = self.typed.is_some().then_some(QueryInput::Borrowed(self));
        let facts = if input.is_some() { &[] } else { self.get_facts() };
        let form = QueryForm::Field(self.format_subject(), field.into(), input);
        Query { form, facts: facts.into(), cancel_flag: None }
    }
}

impl Prepared {
    /// The query with a value for each parameter, in order. A value is always data, never syntax.
    #[inline]
    pub fn with<V: Into<Value>>(&self, values: impl IntoIterator<Item = V>) -> Query<'_> {
        let mut arguments = SmallVec::new();
        values.into_iter().for_each(|value| arguments.push(value.into()));
        Query::from_form(QueryForm::Prepared(Cow::Borrowed(self), arguments))
    }
}
