//! `#[derive(ToFacts)]`

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::DeriveInput;
use syn::spanned::Spanned;

use crate::attributes::AnnotatedStruct;

pub fn expand_to_facts(input: TokenStream) -> syn::Result<TokenStream> {
    let input: DeriveInput = syn::parse2(input)?;
    let (AnnotatedStruct { crate_path, fields, .. }, name) =
        (AnnotatedStruct::new(&input, "ToFacts")?, &input.ident);
    let (mut facts, mut cells) = (Vec::new(), Vec::new());
    for (predicate, field) in fields {
        let member = &field.ident;

        let convert = quote_spanned!(field.ty.span()=> |value| #crate_path::__native::value(::core::clone::Clone::clone(value)));
        let wrapped = quote!(#crate_path::__native::FactField(&self.#member));
        let values = quote!(#wrapped.iter_values().map(#convert));
        facts.push(quote!(facts.extend(#values.map(|value| #crate_path::Fact::new(#predicate, [subject.clone(), value])));));
        cells.push(quote!(#wrapped.make_cell(#values)));
    }
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let import = quote!(#[allow(unused_imports)] use #crate_path::__native::SingleValueField as _;);
    Ok(quote! {
        impl #parameters #crate_path::ToFacts for #name #arguments #bounds {
            fn facts(&self, subject: impl ::core::convert::Into<#crate_path::Value>) -> ::std::vec::Vec<#crate_path::Fact> {
                #import
                let (subject, mut facts): (#crate_path::Value, _) = (subject.into(), ::std::vec::Vec::new());
                #(#facts)*
                facts
            }

            fn row(&self, predicate: &str) -> #crate_path::Fact {
                #import
                #crate_path::Fact::new::<#crate_path::Value>(predicate, [#(#cells),*])
            }
        }
    })
}
