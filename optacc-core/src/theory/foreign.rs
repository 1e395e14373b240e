//! Rust functions that a theory calls.

use std::sync::Arc;

use optacc_runtime::ForeignError;

use super::Theory;
use crate::{Error, ErrorKind, FromValue, Result, Value};

/// What a Rust function may return to a theory: anything that converts to a [`Value`], or a `Result` of that.
/// A predicate returns a `bool`.
pub trait Returned<Marker> {
    #[doc(hidden)]
    fn into_value(self) -> Result<Value, ForeignError>;
}

impl<T: Into<Value>> Returned<Value> for T {
    fn into_value(self) -> Result<Value, ForeignError> {
        Ok(self.into())
    }
}

impl<T: Into<Value>, E: Into<Box<dyn std::error::Error + Send + Sync>>> Returned<Error>
    for Result<T, E>
{
    fn into_value(self) -> Result<Value, ForeignError> {
        self.map(Into::into).map_err(|error| error.into().into())
    }
}

/// A function or a closure of up to six arguments, each [`FromValue`], whose result is [`Returned`].
pub trait Foreign<Signature>: Send + Sync + 'static {
    #[doc(hidden)]
    const ARITY: usize;

    #[doc(hidden)]
    fn call(&self, arguments: &[Value]) -> Result<Value, ForeignError>;
}

macro_rules! foreign {
    ($($arity:literal: ($($type:ident $index:literal),*))*) => {$(
        impl<Function, R, Marker, $($type: FromValue),*> Foreign<(Marker, R, $($type),*)> for Function
        where
            Function: Fn($($type),*) -> R + Send + Sync + 'static,
            R: Returned<Marker>,
        {
            const ARITY: usize = $arity;

            fn call(&self, _arguments: &[Value]) -> Result<Value, ForeignError> {
                self($(_arguments[$index].to::<$type>().map_err(|error| Arc::new(error) as ForeignError)?),*).into_value()
            }
        }
    )*};
}

foreign! {
    0: ()
    1: (A 0)
    2: (A 0, B 1)
    3: (A 0, B 1, C 2)
    4: (A 0, B 1, C 2, D 3)
    5: (A 0, B 1, C 2, D 3, E 4)
    6: (A 0, B 1, C 2, D 3, E 4, F 5)
}

impl Theory {
    /// Registers the Rust function for a `name` that the theory declares `foreign`.
    ///
    /// It is a built-in: it runs once its arguments are bound, at most once per argument list in a query, and should
    /// be deterministic. Its error becomes the [`source`](std::error::Error::source) of the query's error.
    ///
    /// # Errors
    ///
    /// The theory declares no such name with the function's number of arguments.
    pub fn define<Signature, F: Foreign<Signature>>(
        &mut self,
        name: &str,
        function: F,
    ) -> Result<()> {
        let is_declared = self
            .data
            .pool
            .find_functor(name, F::ARITY)
            .is_some_and(|functor| self.program.foreign.contains(&functor));
        if !is_declared {
            return Err(Error::new(
                ErrorKind::Setting,
                format!(
                    "the theory does not declare `{name}` as `foreign` with this number of arguments; add `foreign {name}/{};`",
                    F::ARITY
                ),
            ));
        }
        let functions = Arc::make_mut(self.functions.get_or_insert_default());
        functions.insert(
            (name.into(), F::ARITY),
            Arc::new(move |arguments: &[Value]| function.call(arguments)),
        );
        self.consistency = Arc::default();
        self.invalidate_procedures();
        Ok(())
    }
}
