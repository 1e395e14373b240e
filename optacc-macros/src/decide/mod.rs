//! `#[derive(Decide)]`

mod backend;
mod choices;
mod inputs;
mod names;
mod output_field;
mod outputs;
mod procedure;
mod tables;

use self::backend::Backend;
use optacc_core::native::{BuiltTheory, Schema};
use optacc_runtime::find_nearest;
use proc_macro2::{Delimiter, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{DeriveInput, Error};

use crate::attributes::{AnnotatedStruct, is_path_to_field};
use crate::expand::{self, TheorySource};
use inputs::InputReaders;
use outputs::OutputStructs;

/// Without `has_engine`, the code uses only the runtime crate.
pub fn expand_decide(input: TokenStream, has_engine: bool) -> syn::Result<TokenStream> {
    let input: DeriveInput = syn::parse2(input)?;
    let annotated = AnnotatedStruct::new(&input, "Decide")?;
    let help = "name the theory with `#[optacc(theory(\"rules.thy\"))]`; the structs and enums within this one need no derive";
    let theory = annotated.theory.as_ref().ok_or_else(|| Error::new(input.ident.span(), help))?;
    let theory_source = match theory.delimiter() {
        Delimiter::Brace => Ok(TheorySource::from_tokens(theory.stream())),
        _ => TheorySource::from_files(theory.stream()),
    };
    Ok(match theory_source.and_then(|source| Ok((source.compile_theory()?, source))) {
        Ok(((built, statements), source)) => {
            emit_items(&input, &annotated, &built, &source, has_engine)
                .map(|items| quote!(#items const _: () = { #statements };))
                .unwrap_or_else(|errors| {
                    emit_stub(&input, errors.into_iter().map(Error::into_compile_error))
                })
        }
        Err(messages) => emit_stub(&input, messages.into_iter().map(expand::emit_error)),
    })
}

/// Emits the `errors` with stub methods. The first error is their result type, which prevents follow-on errors.
fn emit_stub(input: &DeriveInput, mut errors: impl Iterator<Item = TokenStream>) -> TokenStream {
    let (name, first_error) = (&input.ident, errors.next());
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    quote! {
        #[allow(warnings)]
        const _: () = {
            pub type __Failed = [(); #first_error];
            impl #parameters #name #arguments #bounds {
                pub fn decide(&self) -> __Failed { loop {} }
                pub fn decide_with(&self, _: __Failed) -> __Failed { loop {} }
                pub fn trace(&self) -> __Failed { loop {} }
                pub fn trace_with(&self, _: __Failed) -> __Failed { loop {} }
                pub fn check_theory(_: __Failed) -> __Failed { loop {} }
                pub fn account_with(&self, _: __Failed, _: &str) -> __Failed { loop {} }
                pub fn account(&self, _: &str) -> __Failed { loop {} }
                pub fn query(&self, _: &str) -> __Failed { loop {} }
                pub fn theory() -> __Failed { loop {} }
            }
        };
        #(#errors)*
    }
}

fn emit_items(
    input: &DeriveInput,
    annotated: &AnnotatedStruct,
    built: &BuiltTheory,
    source: &TheorySource,
    has_engine: bool,
) -> syn::Result<TokenStream> {
    let (schema, crate_path, name, visibility) =
        (built.schema(), &annotated.crate_path, &input.ident, &input.vis);
    let record = find_record_index(input, annotated, schema)?;
    check_types(annotated, schema)?;
    let inputs = InputReaders::new(input, annotated, schema, record)?;
    let outputs = OutputStructs::new(input, annotated, built, record);
    let (types, decisions) = (outputs.emit_definitions(), outputs.emit_type(&quote!('__a)));
    let (markers, datum, conversion, serialize) = (
        inputs.emit_markers(),
        inputs.emit_datum(),
        outputs.emit_from_results(&inputs),
        outputs.emit_serialize(),
    );
    let text_support = inputs
        .readers
        .values()
        .chain(outputs.iter_readers())
        .filter_map(|reader| Some(reader.choice.as_ref()?.emit_text_support()));
    let procedure_body = built
        .build_procedure(record)
        .and_then(|built_procedure| procedure::emit_body(&built_procedure, &inputs, &outputs));
    let cold_attribute = procedure_body.as_ref().map(|_| quote!(#[cold]));
    let procedure_body = procedure_body.unwrap_or_else(|| quote!(None));
    let Backend { items, decide, trace } = if has_engine {
        Backend::with_engine(input, built, record, &outputs)
    } else {
        Backend::without_engine(built, record, &outputs).map_err(|diagnostic| {
            let (message, span, _) = source.map_diagnostic(&diagnostic);
            Error::new(span, message)
        })?
    };
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        #types

        #[allow(unused, unreachable_code, non_camel_case_types, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        const _: () = {
            use ::core::option::Option::{self as __Option, None, Some};
            use #crate_path as __root;
            use #crate_path::__native as __n;

            #markers
            #(#text_support)*
            #items

            impl #parameters #name #arguments #bounds {
                /// Every decision that the rules make about this.
                ///
                /// # Errors
                ///
                /// A value that the rules read is out of range, a built-in that a decision depends on has an
                /// evaluation error, a decision is in doubt or is `required` and has no value, or this contradicts a
                /// hard rule.
                #[inline]
                #visibility fn decide<'__a>(&'__a self) -> __root::Result<#decisions> {
                    match self.__decide_directly() {
                        Some(decisions) => ::core::result::Result::Ok(decisions),
                        None => self.__decide_by_interpreting(),
                    }
                }

                /// Every decision, with the rules that fired and the values that they read.
                ///
                /// # Errors
                ///
                /// As for `decide`.
                #visibility fn trace(&self) -> __root::Result<__root::Trace> {
                    #trace
                }

                #[inline]
                fn __decide_directly<'__a>(&'__a self) -> __Option<#decisions> {
                    #procedure_body
                }

                #cold_attribute
                #[inline(never)]
                fn __decide_by_interpreting<'__a>(&'__a self) -> __root::Result<#decisions> {
                    #decide
                }

                #[inline]
                fn __to_datum(&self) -> __root::Result<__n::Datum<'_>> {
                    ::core::result::Result::Ok(#datum)
                }

                #[inline]
                fn __convert_results<'__a>(&'__a self, results: &mut __n::Results<'_, '__a>) -> __Option<#decisions> {
                    Some(#conversion)
                }
            }

            #crate_path::__with_serde! { #serialize }
        };
    })
}

/// The schema index of the record that corresponds to the struct.
fn find_record_index(
    input: &DeriveInput,
    annotated: &AnnotatedStruct,
    schema: &Schema,
) -> syn::Result<usize> {
    let (name, span) = annotated.record.as_ref().map_or_else(
        || (input.ident.unraw().to_string(), input.ident.span()),
        |name| (name.value(), name.span()),
    );
    let Some(record) = schema.records.iter().position(|record| *record == name) else {
        let names = schema.records.iter().map(|record| record.as_str());
        let help = find_nearest(&name, names.clone()).or_else(|| names.clone().next_back());
        let help = help.map_or(String::new(), |other| {
            format!(", or name another with `#[optacc(record = \"{other}\")]`")
        });
        return Err(Error::new(
            span,
            format!("the theory has no `record {name}`\nhelp: declare it{help}"),
        ));
    };
    if let Some(container) = schema.find_required_container(&name) {
        let message = format!(
            "a rule for `{name}` reads the `{container}` that contains it, so it cannot be decided alone\nhelp: derive `Decide` for `{container}`"
        );
        return Err(Error::new(span, message));
    }
    if !schema.has_decisions(&name) {
        return Err(Error::new(
            span,
            format!(
                "the theory has no decided field for `{name}`\nhelp: add a line such as `decide {name}.risk: Low | High;`"
            ),
        ));
    }
    Ok(record)
}

/// Rejects a name in `types(…)` that would have no effect.
fn check_types(annotated: &AnnotatedStruct, schema: &Schema) -> syn::Result<()> {
    let choices = schema.inputs.iter().filter(|field| {
        matches!(names::get_innermost_type(&field.value_type), optacc_core::native::Type::Choice(_))
    });
    let fields = schema.decided.iter().chain(choices);
    let Some((path, _)) = annotated
        .types
        .iter()
        .find(|(path, _)| !fields.clone().any(|field| is_path_to_field(path, field)))
    else {
        return Ok(());
    };
    let name = quote!(#path).to_string().replace(' ', "");
    let help = find_nearest(&name, fields.map(|field| field.name.as_str()))
        .map_or("remove it".to_owned(), |suggestion| format!("write `{suggestion}`"));
    Err(Error::new_spanned(
        path,
        format!("`{name}` is neither a decided field nor a choice\nhelp: {help}"),
    ))
}
