//! The macros of `optacc`, which is the crate to depend on.

mod approximable;
mod attribute_indexes;
mod attributes;
mod decide;
mod derive;
mod deterministic;
mod embed;
mod emit;
mod expand;
mod layout;
mod splice;
mod types;

use proc_macro::TokenStream;

/// The path by which generated code names the `optacc` crate.
type CratePath = proc_macro2::TokenStream;

/// Splits off the crate path that `optacc`'s documented wrapper macros put before the user's input.
fn split_crate_path(input: TokenStream) -> (CratePath, proc_macro2::TokenStream) {
    let mut tokens = proc_macro2::TokenStream::from(input).into_iter();
    (tokens.next().into_iter().collect(), tokens.collect())
}

#[doc(hidden)]
#[proc_macro]
pub fn theory(input: TokenStream) -> TokenStream {
    let (crate_path, input) = split_crate_path(input);
    expand::expand_theory(&crate_path, Ok(expand::TheorySource::from_tokens(input))).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn include_theory(input: TokenStream) -> TokenStream {
    let (crate_path, input) = split_crate_path(input);
    expand::expand_theory(&crate_path, expand::TheorySource::from_files(input)).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn embed(input: TokenStream) -> TokenStream {
    let (crate_path, input) = split_crate_path(input);
    embed::rewrite_theory_blocks(&crate_path, input).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn approximable(input: TokenStream) -> TokenStream {
    let (crate_path, input) = split_crate_path(input);
    approximable::expand_approximable(&crate_path, input)
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

#[doc(hidden)]
#[proc_macro]
pub fn query(input: TokenStream) -> TokenStream {
    let (crate_path, input) = split_crate_path(input);
    splice::expand_query(&crate_path, input).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn fact(input: TokenStream) -> TokenStream {
    let (crate_path, input) = split_crate_path(input);
    splice::expand_fact(&crate_path, input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Implements `ToFacts` for a struct with named fields, each of which converts to a `Value`.
///
/// In `facts`, an `Option` gives a fact only if it is `Some`, and a `Vec` gives one for each item. In
/// `row`, `None` is `[]` and a `Vec` is a list. A field can have `#[optacc(skip)]` or `#[optacc(rename = "name")]`.
/// If `optacc` is reached only through another crate, give its path on the struct: `#[optacc(crate = "other::optacc")]`.
#[proc_macro_derive(ToFacts, attributes(optacc))]
pub fn to_facts(input: TokenStream) -> TokenStream {
    derive::expand_to_facts(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Compiles a theory for a struct, which then has the methods `decide` and `trace`, and the trait `Decide`.
///
/// `#[optacc(theory("rules.thy", "order.thy"))]` names the files, relative to the crate's `Cargo.toml`, and
/// `#[optacc(theory { … })]` holds the statements itself. The theory must have a record with the struct's name.
/// For `Order`, `decide` gives an `OrderDecisions`, which has a field for each `decide` in the theory.
///
/// | attribute | on | meaning |
/// |---|---|---|
/// | `record = "Name"` | the struct | The record has another name than the struct. |
/// | `types(fee = f64, tier = Level)` | the struct | The Rust type of a decided field, or of a choice in a nested struct. |
/// | `crate = "other::optacc"` | the struct | `optacc` is reached only through another crate. |
/// | `rename = "name"` | a field | The record has another name for it. |
#[proc_macro_derive(Decide, attributes(optacc))]
pub fn decide(input: TokenStream) -> TokenStream {
    decide::expand_decide(input.into(), true).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Compiles a theory for a struct, which then has the methods `decide` and `trace`.
///
/// This is the derive without the feature `engine`. It takes the same attributes, and rejects a theory that needs the
/// prover. See the page on records in the manual.
#[proc_macro_derive(DecideWithoutEngine, attributes(optacc))]
pub fn decide_without_engine(input: TokenStream) -> TokenStream {
    decide::expand_decide(input.into(), false).unwrap_or_else(syn::Error::into_compile_error).into()
}
