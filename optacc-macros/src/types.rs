//! Inspection of Rust types.

use syn::Type;

/// The type within any parentheses, and within the invisible groups that `macro_rules!` puts around a `$t:ty`.
pub fn strip_groups(mut rust_type: &Type) -> &Type {
    loop {
        rust_type = match rust_type {
            Type::Group(group) => &group.elem,
            Type::Paren(group) => &group.elem,
            _ => return rust_type,
        };
    }
}
