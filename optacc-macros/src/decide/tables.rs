//! Emits constants, and the tables of a procedure, as Rust.

use optacc_core::native::{ConstantTable, Datum, DatumRef, ScalarKind};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// Up to this many distinct keys are looked up with a `match`, and more with a binary search.
const MAX_MATCHED_KEYS: usize = 48;

pub fn emit_constant(datum: &Datum) -> TokenStream {
    match datum.to_ref() {
        Some(DatumRef::Integer(integer)) => quote!(#integer),
        Some(DatumRef::Text(text)) => quote!(#text),
        Some(DatumRef::Decimal(decimal)) => {
            let (units, scale) = decimal.to_bits();
            quote!(__root::Decimal::from_bits(#units, #scale))
        }
        Some(DatumRef::Group(_)) | None => quote!(()),
    }
}

/// The Rust type in which a procedure holds values of `kind`.
pub fn emit_rust_type(kind: ScalarKind, lifetime: &TokenStream) -> TokenStream {
    match kind {
        ScalarKind::Integer | ScalarKind::Date => quote!(i64),
        ScalarKind::Decimal | ScalarKind::Timestamp => quote!(__root::Decimal),
        ScalarKind::Text => quote!(&#lifetime str),
    }
}

/// Emits a function from the keys of `table` to the other cells of the matching rows.
pub fn emit_lookup_function(name: &Ident, table: &ConstantTable) -> TokenStream {
    let emit_tuple = |cells: &[Datum]| {
        let cells = cells.iter().map(emit_constant);
        quote!((#(#cells,)*))
    };
    let emit_types = |kinds: &[ScalarKind], lifetime| {
        Vec::from_iter(kinds.iter().map(|&kind| emit_rust_type(kind, &lifetime)))
    };
    let (key_kinds, value_kinds) = table.kinds.split_at(table.key_count);
    let (parameter_types, key_types, value_types) = (
        emit_types(key_kinds, quote!('_)),
        emit_types(key_kinds, quote!('static)),
        emit_types(value_kinds, quote!('static)),
    );
    let (row_count, keys) = (
        table.rows.len(),
        Vec::from_iter((0..table.key_count).map(|index| format_ident!("key{index}"))),
    );
    let rows = table.rows.iter().map(|row| emit_tuple(&row[table.key_count..]));
    let key_groups =
        Vec::from_iter(table.rows.chunk_by(|a, b| a[..table.key_count] == b[..table.key_count]));
    let lookup = if !table.has_range
        && key_groups.len() <= MAX_MATCHED_KEYS
        && !key_kinds.iter().any(|kind| matches!(kind, ScalarKind::Decimal | ScalarKind::Timestamp))
    {
        let mut end = 0;
        let arms = key_groups.iter().map(|group| {
            let (key, start) = (emit_tuple(&group[0][..table.key_count]), end);
            end += group.len();
            quote!(#key => &ROWS[#start..#end],)
        });
        quote!(match (#(#keys,)*) { #(#arms)* _ => &[] })
    } else {
        let sorted_keys = table.rows.iter().map(|row| emit_tuple(&row[..table.key_count]));
        let search = if table.has_range {
            let (indexes, equal_keys) = ((0..table.key_count - 1).map(syn::Index::from), &keys);
            quote!(__n::find_floor_row(&KEYS[..], &ROWS[..], (#(#keys,)*), |floor| true #(&& floor.#indexes == #equal_keys)*))
        } else {
            quote!(__n::find_rows(&KEYS[..], &ROWS[..], (#(#keys,)*)))
        };
        quote! {
            static KEYS: [(#(#key_types,)*); #row_count] = [#(#sorted_keys),*];
            #search
        }
    };
    quote! {
        #[inline]
        fn #name(#(#keys: #parameter_types),*) -> &'static [(#(#value_types,)*)] {
            static ROWS: [(#(#value_types,)*); #row_count] = [#(#rows),*];
            #lookup
        }
    }
}
