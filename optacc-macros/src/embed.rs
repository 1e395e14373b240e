//! Rewrites `theory!< … >` as a call that Rust can parse.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

use crate::CratePath;

pub fn is_punct(token: Option<&TokenTree>, symbol: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == symbol)
}

pub fn rewrite_theory_blocks(crate_path: &CratePath, input: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = input.into_iter().collect();
    let mut output: Vec<TokenTree> = Vec::new();
    let mut index = 0;
    while let Some(token) = tokens.get(index) {
        index += 1;
        match token {
            TokenTree::Ident(name)
                if name == "theory"
                    && is_punct(tokens.get(index), '!')
                    && is_punct(tokens.get(index + 1), '<') =>
            {
                let body = &tokens[index + 2..];
                // The theory ends at a `>` where a statement would start.
                let is_closing_bracket = |&end: &usize| {
                    is_punct(body.get(end), '>') && (end == 0 || is_punct(body.get(end - 1), ';'))
                };
                let Some(end) = (0..body.len()).find(is_closing_bracket) else {
                    return quote_spanned!(name.span()=> ::core::compile_error!("this theory is never closed; end its last statement with `;` and then write `>`"););
                };
                if !(is_punct(output.last(), ':') && is_punct(output.iter().nth_back(1), ':')) {
                    output.extend(quote!(#crate_path::));
                }
                let body = &body[..end];
                output.extend(quote!(#name!(#(#body)*)));
                index += end + 3;
            }
            TokenTree::Group(group) => {
                let mut rewritten = Group::new(
                    group.delimiter(),
                    rewrite_theory_blocks(crate_path, group.stream()),
                );
                rewritten.set_span(group.span());
                output.push(rewritten.into());
            }
            _ => output.push(token.clone()),
        }
    }
    output.into_iter().collect()
}
