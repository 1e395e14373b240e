//! `query!` and `fact!`: Rust values in terms.

use optacc_core::native::check_query;
use optacc_grammar::Sources;
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Expr, Token, parenthesized};

use crate::CratePath;
use crate::expand::{emit_errors, map_token_diagnostic};
use crate::layout::TokenText;

pub fn expand_query(crate_path: &CratePath, input: TokenStream) -> TokenStream {
    let mut spliced_values = Vec::new();
    let layout = TokenText::new(replace_splices(crate_path, input, &mut spliced_values));
    let text = layout.text.as_str();
    let names = Vec::from_iter((0..spliced_values.len()).map(format_parameter_name));
    if let Err(diagnostics) = check_query(text, &names) {
        let sources = Sources::from_verbatim_text("query", text);
        return emit_errors(
            diagnostics
                .iter()
                .map(|diagnostic| map_token_diagnostic(diagnostic, &layout, &sources)),
            quote!(#crate_path::Query::new("")),
        );
    }
    let (text, count) = (text.trim_start(), spliced_values.len());
    quote!({
        let values: [#crate_path::Value; #count] = [#(#spliced_values),*];
        {
            static PREPARED: ::std::sync::LazyLock<#crate_path::Prepared> =
                ::std::sync::LazyLock::new(|| #crate_path::Prepared::new(#text, &[#(#names),*]).expect("the query was checked at build time"));
            PREPARED.with(values)
        }
    })
}

fn format_parameter_name(index: usize) -> String {
    format!("optacc_value{index}")
}

/// Replaces each expression in braces with a variable.
fn replace_splices(
    crate_path: &CratePath,
    input: TokenStream,
    spliced_values: &mut Vec<TokenStream>,
) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let (name, value) = (
                Ident::new(&format_parameter_name(spliced_values.len()), group.span()),
                group.stream(),
            );
            spliced_values
                .push(quote_spanned!(group.span()=> #crate_path::__native::value(#value)));
            quote_spanned!(group.span()=> ?#name)
        }
        TokenTree::Group(group) => {
            let mut rewritten = Group::new(
                group.delimiter(),
                replace_splices(crate_path, group.stream(), spliced_values),
            );
            rewritten.set_span(group.span());
            quote!(#rewritten)
        }
        other => other.into(),
    };
    input.into_iter().map(replace).collect()
}

pub fn expand_fact(crate_path: &CratePath, input: TokenStream) -> syn::Result<TokenStream> {
    let parse_fact =
        |input: ParseStream| {
            let (name, mut values) = (Ident::parse_any(input)?.unraw().to_string(), Vec::new());
            if !input.is_empty() {
                let arguments;
                parenthesized!(arguments in input);
                let arguments =
                    arguments.parse_terminated(<Expr as syn::parse::Parse>::parse, Token![,])?;
                values.extend(arguments.iter().map(
                    |value| quote_spanned!(value.span()=> #crate_path::__native::value(#value)),
                ));
            }
            Ok(quote!(#crate_path::Fact::new::<#crate_path::Value>(#name, [#(#values),*])))
        };
    parse_fact.parse2(input)
}
