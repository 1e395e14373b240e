//! Each macro forwards `$crate`, so that its expansion finds this crate under any name, and through a re-export.

/// Compiles a theory to Rust, and evaluates to a `Theory`.
///
/// The statements go in braces, or in angle brackets inside parentheses. An error in the theory is a compile
/// error on the offending token.
#[macro_export]
#[cfg(feature = "engine")]
macro_rules! theory {
    ($($input:tt)*) => { $crate::__macros::theory! { $crate $($input)* } };
}

/// Compiles theory files to Rust, and evaluates to a `Theory`.
///
/// Paths are relative to the crate's `Cargo.toml`. Several files, such as rules and their learned
/// order, read as one. The crate is rebuilt when one changes.
#[macro_export]
#[cfg(feature = "engine")]
macro_rules! include_theory {
    ($($input:tt)*) => { $crate::__macros::include_theory! { $crate $($input)* } };
}

/// Wraps statements or items, within which `theory!< … >` works.
///
/// Rust's parser accepts only `()`, `[]` or `{}` after a macro's name, so that syntax needs a wrapper.
#[macro_export]
#[cfg(feature = "engine")]
macro_rules! embed {
    ($($input:tt)*) => { $crate::__macros::embed! { $crate $($input)* } };
}

/// Declares a type whose methods are generic functions: each has versions under simplifying assumptions,
/// and a call goes to the version that the theory selects. `approximate::Pollyanna` searches them.
///
/// The input is `struct Name;` and then functions with ordinary bodies. The first function is the
/// entry point. See the page on approximation in the manual.
#[macro_export]
#[cfg(feature = "learn")]
macro_rules! approximable {
    ($($input:tt)*) => { $crate::__macros::approximable! { $crate $($input)* } };
}

/// A query with Rust values in it, each in braces: `query!(Age({name}, ?years) & ?years > {limit})`.
///
/// It is checked at build time, and parsed once. A value is always data, never syntax.
#[macro_export]
#[cfg(feature = "engine")]
macro_rules! query {
    ($($input:tt)*) => { $crate::__macros::query! { $crate $($input)* } };
}

/// A `Fact` whose arguments are Rust expressions of any types that convert to a `Value`: `fact!(Age(name, 42))`.
#[macro_export]
#[cfg(feature = "engine")]
macro_rules! fact {
    ($($input:tt)*) => { $crate::__macros::fact! { $crate $($input)* } };
}

/// Expands to the items only if the feature `serde` is enabled, which a derive macro cannot detect.
#[doc(hidden)]
#[macro_export]
#[cfg(feature = "serde")]
macro_rules! __with_serde {
    ($($items:tt)*) => { $($items)* };
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(feature = "serde"))]
macro_rules! __with_serde {
    ($($items:tt)*) => {};
}
