//! Support for `derive(Decide)`, at build time and at run time.

mod build;
mod compatibility;
mod computed;
mod interface;

use optacc_runtime::trace::make_unknown_field_error;

use super::{Input, Query, Theory};
use crate::{Account, Result, Trace};

pub use interface::Interface;

/// A struct that a theory makes decisions for. `#[derive(Decide)]` implements it, along with the methods `decide` and
/// `trace`, which need no import.
///
/// The page on records in the manual has an example, and the types that a field may have.
pub trait Decide {
    /// A struct with a field for each `decide`.
    type Decisions<'a>
    where
        Self: 'a;

    #[doc(hidden)]
    fn __interface() -> &'static Interface;

    /// The struct as an input whose ranges have not been checked. A procedure checks them itself.
    #[doc(hidden)]
    fn __unchecked_input(&self) -> Result<Input<'_>>;

    /// Every decision, under a theory that was loaded or reordered at run time.
    ///
    /// # Errors
    ///
    /// As for [`Decide::check_theory`], [`Decide::input`] and [`Theory::decide`], or a value does not fit its Rust type.
    fn decide_with<'a>(&'a self, theory: &'a Theory) -> Result<Self::Decisions<'a>>;

    /// The theory that was compiled into the program. Clone it to give it another order, or tables.
    fn theory() -> &'static Theory {
        Self::__interface().get_theory()
    }

    /// Checks that [`Decide::decide_with`] can use `theory` for every input.
    ///
    /// # Errors
    ///
    /// Its facts are inconsistent, its records differ from those that the program was built with, or it changes one of
    /// the program's decisions: that is absent, has another type or a new variant, is no longer `required`, has lost
    /// all its rules, or is a computed text where the program borrows one.
    fn check_theory(theory: &Theory) -> Result<()> {
        Self::__interface().with_output_map(theory, |_| Ok(()))
    }

    /// The struct, as input for [`Theory::decide`].
    ///
    /// # Errors
    ///
    /// A float is not finite, a number or a date is out of range, or a text is not in its choice.
    fn input(&self) -> Result<Input<'_>> {
        let input = self.__unchecked_input()?;
        Self::__interface().check_ranges(&input).map(|()| input)
    }

    /// The query for one decided field, with the struct as its facts. It can be explained, or used in a sample.
    ///
    /// # Errors
    ///
    /// As for [`Decide::input`], or no such field is decided.
    fn query(&self, field: &str) -> Result<Query<'static>> {
        let input = self.input()?;
        check_field(Self::theory(), &input, field).map(|()| input.query(field).into_owned())
    }

    /// Explains the value of a decided field, as [`Theory::account`] does.
    ///
    /// # Errors
    ///
    /// As for [`Decide::query`] and [`Theory::account`].
    fn account(&self, field: &str) -> Result<Account> {
        self.account_with(Self::theory(), field)
    }

    /// As [`Decide::account`], under a theory that was loaded or reordered at run time.
    ///
    /// # Errors
    ///
    /// As for [`Decide::check_theory`] and [`Decide::account`].
    fn account_with(&self, theory: &Theory, field: &str) -> Result<Account> {
        let input = Self::check_theory(theory).and_then(|()| self.input())?;
        check_field(theory, &input, field).and_then(|()| theory.account(input.query(field)))
    }

    /// Every decision with the rules that fired and the values that they read, under a theory that was loaded or
    /// reordered at run time.
    ///
    /// # Errors
    ///
    /// As for [`Decide::decide_with`].
    fn trace_with(&self, theory: &Theory) -> Result<Trace> {
        theory.trace(&Self::check_theory(theory).and_then(|()| self.__unchecked_input())?)
    }
}

/// Fails unless `theory` decides `field` about the record of `input`.
fn check_field(theory: &Theory, input: &Input, field: &str) -> Result<()> {
    let (schema, record) =
        (&theory.program.schema, input.record_name().map_or("", |record| record.as_str()));
    match schema.find_decision(field) {
        Some(_) => schema.check_decision_owner(record, field),
        None => Err(make_unknown_field_error(
            field,
            schema.iter_decided_fields(record).map(|field| field.name.as_str()),
        )),
    }
}
