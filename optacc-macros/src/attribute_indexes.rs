//! Compiles the text lookup of each attribute index to Rust. An index with few texts becomes a `match`:
//!
//! ```text
//! Some(|text| match text { "DE" => Some(0), "FR" => Some(1), _ => None })
//! ```

use proc_macro2::TokenStream;
use quote::quote;

/// A `match` compares the texts of the right length sequentially, so above this count a hash table is faster.
const MAX_MATCHED_TEXTS: usize = 32;

/// Emits a slice with an optional lookup function for each attribute index, given the texts of each.
pub fn emit_text_finders(texts_by_index: &[Vec<String>]) -> TokenStream {
    let finders = texts_by_index.iter().map(|texts| {
        if texts.is_empty() || texts.len() > MAX_MATCHED_TEXTS {
            return quote!(None);
        }
        let positions = 0..texts.len();
        quote!(Some(|text| match text { #(#texts => Some(#positions),)* _ => None }))
    });
    quote!(&[#(#finders),*])
}
