//! `approximable!`: generates approximate versions of functions.

mod emit;
mod parse;
mod versions;

use proc_macro2::TokenStream;

pub fn expand_approximable(
    crate_path: &crate::CratePath,
    input: TokenStream,
) -> syn::Result<TokenStream> {
    let domain: parse::Domain = syn::parse2(input)?;
    let versions = domain
        .functions
        .iter()
        .map(|function| versions::generate_versions(function, &domain.functions))
        .collect::<syn::Result<Vec<_>>>()?;
    Ok(emit::emit_domain(crate_path, &domain, &versions))
}
