//! One field of a struct of decisions: its Rust type, its enum, and the conversion of its values.

use optacc_core::native::{BuiltTheory, Type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::choices::{ChoiceType, find_innermost_type};
use super::inputs::FieldReader;
use super::names;
use crate::CratePath;
use crate::attributes::AnnotatedStruct;
use crate::types::strip_groups;

/// A generated enum with one of these names would shadow the prelude, so it is prefixed with the struct's name.
#[rustfmt::skip]
const PRELUDE: &[&str] = &[
    "AsMut", "AsRef", "AsyncFn", "AsyncFnMut", "AsyncFnOnce", "Box", "Clone", "Copy", "Default",
    "DoubleEndedIterator", "Drop", "Eq", "Err", "ExactSizeIterator", "Extend", "Fn", "FnMut",
    "FnOnce", "From", "FromIterator", "Future", "Into", "IntoFuture", "IntoIterator", "Iterator",
    "None", "Ok", "Option", "Ord", "PartialEq", "PartialOrd", "Result", "Send", "Sized", "Some",
    "String", "Sync", "ToOwned", "ToString", "TryFrom", "TryInto", "Unpin", "Vec",
];

/// How one decided value is represented in Rust.
enum Representation {
    /// As a variant of the reader's enum.
    Variant,
    Borrowed,
    /// Converted to this type.
    Converted(TokenStream),
}

pub struct OutputField<'s> {
    pub reader: FieldReader<'s>,
    representation: Representation,
    /// The name of the enum that is generated for it, if the user specifies no type.
    generated_enum: Option<Ident>,
}

/// Whether `rust_type` is `str` or a reference to it.
fn is_string_slice(rust_type: &syn::Type) -> bool {
    match strip_groups(rust_type) {
        syn::Type::Reference(reference) => is_string_slice(&reference.elem),
        other => matches!(other, syn::Type::Path(path) if path.path.is_ident("str")),
    }
}

impl<'s> OutputField<'s> {
    pub fn new(
        index: usize,
        input_ident: &Ident,
        annotated: &AnnotatedStruct,
        built: &'s BuiltTheory,
    ) -> Self {
        let (field, crate_path) = (&built.schema().decided[index], &annotated.crate_path);
        let specified_type = annotated.find_rust_type(field);
        let span = specified_type.map_or(input_ident.span(), Spanned::span);
        let mut reader = FieldReader {
            field,
            member: names::make_member_ident(&field.name, Span::call_site()),
            span,
            choice: None,
        };
        let mut generated_enum = None;
        let representation = match (field.value_type.item_type(), specified_type) {
            (Type::Choice(constants), _)
                if names::make_variant_idents(constants, span).is_some()
                    && specified_type.is_none_or(|specified_type| {
                        find_innermost_type(specified_type).is_some()
                    }) =>
            {
                let name = names::make_enum_ident(&field.name, span);
                let is_reserved =
                    name == *input_ident || PRELUDE.iter().any(|reserved| name == reserved);
                generated_enum = specified_type.is_none().then(|| {
                    if is_reserved { format_ident!("{}{}", input_ident, name) } else { name }
                });
                reader.choice = ChoiceType::new(
                    field,
                    quote!(#specified_type #generated_enum),
                    &format!("output{index}"),
                    span,
                );
                Representation::Variant
            }
            (_, Some(specified_type)) if is_string_slice(specified_type) => {
                Representation::Borrowed
            }
            (_, Some(specified_type)) => Representation::Converted(quote!(#specified_type)),
            (Type::Text, None) if built.may_compute(&field.name) => {
                Representation::Converted(quote!(::std::string::String))
            }
            (Type::Bool, None) => Representation::Converted(quote!(bool)),
            (Type::Integer, None) => Representation::Converted(quote!(i64)),
            (Type::Decimal, None) => Representation::Converted(quote!(#crate_path::Decimal)),
            (Type::Date, None) => Representation::Converted(quote!(#crate_path::Date)),
            (Type::Timestamp, None) => Representation::Converted(quote!(#crate_path::Timestamp)),
            _ => Representation::Borrowed,
        };
        Self { reader, representation, generated_enum }
    }

    fn is_list(&self) -> bool {
        matches!(self.reader.field.value_type, Type::List(_))
    }

    pub fn is_borrowed(&self) -> bool {
        matches!(
            (&self.representation, self.reader.field.value_type.item_type()),
            (Representation::Borrowed, Type::Text)
        )
    }

    pub fn emit_rust_type(&self, crate_path: &CratePath) -> TokenStream {
        let item = match (&self.representation, &self.reader.choice) {
            (Representation::Converted(value_type), _)
            | (_, Some(ChoiceType { rust_type: value_type, .. })) => value_type.clone(),
            _ if self.is_borrowed() => quote!(&'a str),
            _ => quote!(&'static str),
        };
        if self.is_list() {
            quote!(#crate_path::List<#item>)
        } else if self.reader.field.is_required {
            item
        } else {
            quote!(::core::option::Option<#item>)
        }
    }

    /// Emits the conversion of the variable `value` from a procedure's representation. It uses `?` if that fails.
    fn emit_conversion(&self) -> TokenStream {
        let value = match self.reader.field.value_type.item_type() {
            Type::Choice(constants) => {
                let results = match &self.reader.choice {
                    Some(choice) => choice.emit_values(),
                    None => Vec::from_iter(
                        constants
                            .iter()
                            .map(|constant| constant.as_str())
                            .map(|constant| quote!(#constant)),
                    ),
                };
                let (indices, last) = (0..results.len() as i64 - 1, results.last());
                quote!(match value { #(#indices => #results,)* _ => #last })
            }
            Type::Bool => quote!(value != 0),
            Type::Date => quote!(__n::Days(value)),
            Type::Timestamp => quote!(__n::Seconds::from_decimal(value)?),
            _ => quote!(value),
        };
        match &self.representation {
            Representation::Converted(value_type) => {
                quote_spanned!(self.reader.span=> <#value_type as ::core::convert::TryFrom<_>>::try_from(#value).ok()?)
            }
            Representation::Variant | Representation::Borrowed => value,
        }
    }

    /// Emits the field's value, from the expression `store`. It returns `None` if the value is invalid.
    pub fn emit_from_store(&self, store: Option<TokenStream>) -> TokenStream {
        let (conversion, is_required) = (self.emit_conversion(), self.reader.field.is_required);
        match store {
            None if is_required => quote!(return None),
            None => quote!(::core::default::Default::default()),
            Some(store) if self.is_list() => quote!(#store.try_map(|value| Some(#conversion))?),
            Some(store) if is_required => quote!({ let value = #store?; #conversion }),
            Some(store) => quote!(match #store { Some(value) => Some(#conversion), None => None }),
        }
    }

    /// Emits the field's value, as the next decision in the variable `results`. It returns `None` if the value is invalid.
    pub fn emit_from_results(&self) -> TokenStream {
        let value = match self.reader.field.value_type.item_type() {
            _ if self.is_borrowed() => quote!(results.borrow_text(item.as_text()?)),
            Type::Text => quote!(item.as_text()),
            Type::Decimal | Type::Timestamp => quote!(item.as_decimal()),
            _ => quote!(item.as_integer()),
        };
        let conversion = self.emit_conversion();
        let convert = quote!(|item, results| { let value = #value?; Some(#conversion) });
        if self.is_list() {
            quote!(results.take_list(#convert)?)
        } else if self.reader.field.is_required {
            quote!(results.take_value(#convert)??)
        } else {
            quote!(results.take_value(#convert)?)
        }
    }

    pub fn emit_enum(&self, crate_path: &CratePath) -> Option<TokenStream> {
        let (name, ChoiceType { variants, .. }) =
            self.generated_enum.as_ref().zip(self.reader.choice.as_ref())?;
        let constants = Vec::from_iter(
            self.reader
                .field
                .value_type
                .item_type()
                .choices()?
                .iter()
                .map(|constant| constant.as_str()),
        );
        let doc = format!("A value of the decided field `{}`.", self.reader.field.name);
        Some(quote! {
            #[doc = #doc]
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum #name { #(#[doc = #constants] #variants,)* }

            impl #name {
                /// The constant as it is written in the theory.
                pub const fn as_str(self) -> &'static str {
                    match self { #(Self::#variants => #constants,)* }
                }
            }

            impl ::core::fmt::Display for #name {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    f.pad(self.as_str())
                }
            }

            impl ::core::convert::From<#name> for #crate_path::Value {
                fn from(value: #name) -> Self {
                    value.as_str().into()
                }
            }

            #crate_path::__with_serde! {
                impl #crate_path::__native::serde::Serialize for #name {
                    fn serialize<S: #crate_path::__native::serde::Serializer>(&self, serializer: S) -> ::core::result::Result<S::Ok, S::Error> {
                        serializer.serialize_str(self.as_str())
                    }
                }
            }
        })
    }
}
