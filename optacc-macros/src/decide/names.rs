//! Rust identifiers for the names in a theory.

use heck::ToUpperCamelCase;
use optacc_core::native::Type;
use optacc_core::native::{ColumnId, StoreId};
use proc_macro2::{Ident, Span};
use quote::format_ident;

/// The name of a field, raw if it is a keyword.
pub fn make_member_ident(name: &str, span: Span) -> Ident {
    let mut candidates = [name.to_owned(), format!("r#{name}"), format!("{name}_")].into_iter();
    // `syn` accepts `gen`, which Rust 2024 reserves. The raw forms of the others are not identifiers.
    let is_allowed = |candidate: &String| {
        !["gen", "r#self", "r#Self", "r#super", "r#crate"].contains(&candidate.as_str())
    };
    let mut member = candidates
        .find_map(|candidate| {
            Some(candidate)
                .filter(is_allowed)
                .and_then(|candidate| syn::parse_str::<Ident>(&candidate).ok())
        })
        .unwrap_or_else(|| Ident::new("field", span));
    member.set_span(span);
    member
}

/// The name of the enum for a field, such as `RiskLevel` for `risk_level`.
pub fn make_enum_ident(field: &str, span: Span) -> Ident {
    make_member_ident(&field.to_upper_camel_case(), span)
}

/// The variant for each constant of a choice, such as `OnHold` for `"on hold"`.
/// `None` unless they all give valid, distinct identifiers.
pub fn make_variant_idents<S: AsRef<str>>(constants: &[S], span: Span) -> Option<Vec<Ident>> {
    let mut variants = Vec::new();
    for constant in constants.iter().map(AsRef::as_ref) {
        let is_name = constant.starts_with(char::is_uppercase) && optacc_runtime::is_name(constant);
        let candidate = if is_name { constant.to_owned() } else { constant.to_upper_camel_case() };
        let is_new = candidate.starts_with(char::is_uppercase)
            && variants.iter().all(|existing| *existing != candidate);
        variants.push(is_new.then(|| make_member_ident(&candidate, span))?);
    }
    Some(variants)
}

/// The type of the items of a list, however deeply it nests, or else the type itself.
pub fn get_innermost_type(value_type: &Type) -> &Type {
    if let Type::List(item) = value_type { get_innermost_type(item) } else { value_type }
}

pub fn make_store_ident(id: StoreId) -> Ident {
    format_ident!("store{}", id.index())
}

pub fn make_column_ident(id: ColumnId) -> Ident {
    format_ident!("column{}", id.index())
}
