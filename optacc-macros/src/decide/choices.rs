//! Emits the code for a choice whose Rust type is known only by name: an enum, or an alias of an enum or text type.

use optacc_core::native::{Field, Type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{GenericArgument, PathArguments};

use super::names;
use crate::types::strip_groups;

/// The generic types that are neither an `Option` nor a list.
const POINTERS: [&str; 4] = ["Arc", "Box", "Cow", "Rc"];

/// The Rust type of one value of a choice.
#[derive(Clone)]
pub struct ChoiceType {
    pub rust_type: TokenStream,
    pub variants: Vec<Ident>,
    constants: Vec<String>,
    /// The module that gives text types an associated constant for each variant.
    module: Ident,
    span: Span,
}

impl ChoiceType {
    /// `None` if the constants of `field` cannot be variants. `key` is unique among the choices of one derive.
    pub fn new(field: &Field, rust_type: TokenStream, key: &str, span: Span) -> Option<Self> {
        let Type::Choice(constants) = names::get_innermost_type(&field.value_type) else {
            return None;
        };
        Some(Self {
            rust_type,
            variants: names::make_variant_idents(constants, span)?,
            constants: constants.iter().map(ToString::to_string).collect(),
            module: format_ident!("__choice_{key}"),
            span,
        })
    }

    /// The items that the code from the other methods needs if the type is a text type.
    pub fn emit_text_support(&self) -> TokenStream {
        let Self { variants, constants, module, .. } = self;
        quote! {
            #[allow(non_upper_case_globals)]
            mod #module {
                #[derive(PartialEq, Eq)]
                pub enum Constant { #(#variants,)* }
                pub trait TextConstants { #(const #variants: Constant = Constant::#variants;)* }
                impl<T: ::core::convert::AsRef<str> + ?::core::marker::Sized> TextConstants for T {}
            }

            impl<__T: ::core::convert::AsRef<str> + ?::core::marker::Sized> __n::ReadChoice<__T> for #module::Constant {
                #[inline(always)]
                fn read(self, value: &__T) -> ::core::result::Result<&Self, &str> {
                    match value.as_ref() {
                        #(#constants => ::core::result::Result::Ok(&Self::#variants),)*
                        text => ::core::result::Result::Err(text),
                    }
                }
            }

            impl<__T: ::core::convert::From<&'static str>> __n::IntoChoice<__T> for #module::Constant {
                #[inline(always)]
                fn into_choice(self) -> __T {
                    __T::from(match self { #(Self::#variants => #constants,)* })
                }
            }
        }
    }

    /// The index of the constant that `reference` points to.
    /// For a text outside the choice, `on_error` runs with that text in `__text`.
    pub fn emit_read(&self, reference: &TokenStream, on_error: &TokenStream) -> TokenStream {
        let Self { rust_type, variants, module, span, .. } = self;
        let (indices, first) = (0..variants.len() as i64, &variants[0]);
        let constant = quote! {
            match __n::ReadChoice::<#rust_type>::read(<#rust_type>::#first, #reference) {
                ::core::result::Result::Ok(constant) => constant,
                ::core::result::Result::Err(__text) => #on_error,
            }
        };
        quote_spanned!(*span=> ({
            use #module::TextConstants as _;
            match *(#constant) { #(<#rust_type>::#variants => #indices,)* }
        }))
    }

    /// The value for each constant.
    pub fn emit_values(&self) -> Vec<TokenStream> {
        let Self { rust_type, variants, module, .. } = self;
        let emit_value = |variant| {
            quote!({
                use #module::TextConstants as _;
                __n::IntoChoice::<#rust_type>::into_choice(<#rust_type>::#variant)
            })
        };
        variants.iter().map(emit_value).collect()
    }
}

/// The innermost type in `declared_type`, and the number of `Option`s and lists around it.
/// `None` if it is a known text type.
pub fn find_innermost_type(declared_type: &syn::Type) -> Option<(&syn::Type, usize)> {
    let (inner, is_container) = match strip_groups(declared_type) {
        syn::Type::Reference(outer) => (&*outer.elem, false),
        syn::Type::Slice(outer) => (&*outer.elem, true),
        syn::Type::Array(outer) => (&*outer.elem, true),
        path_type @ syn::Type::Path(path) => {
            let last = path.path.segments.last()?;
            let name = last.ident.to_string();
            let arguments = if let PathArguments::AngleBracketed(list) = &last.arguments {
                Some(&list.args)
            } else {
                None
            };
            let mut type_arguments = arguments.into_iter().flatten().filter_map(|argument| {
                if let GenericArgument::Type(inner) = argument { Some(inner) } else { None }
            });
            let Some(inner) = type_arguments.next() else {
                let is_text = name == "str" || name.ends_with("String") || name.ends_with("Str");
                return (!is_text).then_some((path_type, 0));
            };
            (inner, !POINTERS.contains(&name.as_str()))
        }
        _ => return None,
    };
    find_innermost_type(inner)
        .map(|(innermost, depth)| (innermost, depth + usize::from(is_container)))
}

/// The type of one value of the choice `field`, which the struct declares as `declared_type`. Each `Option` or
/// list that an alias hides is removed by an associated type. `None` if it is a known text type.
pub fn find_value_type(
    field: &Field,
    declared_type: &syn::Type,
    marker: &TokenStream,
) -> Option<TokenStream> {
    let (innermost, depth) = find_innermost_type(declared_type)?;
    let lists = std::iter::successors(Some(&field.value_type), |list| {
        if let Type::List(item) = list { Some(item) } else { None }
    })
    .skip(1);
    let option = field.is_optional.then(|| (quote!(__n::IsOptional<#marker>), quote!(Value)));
    let aliased_containers =
        option.into_iter().chain(lists.map(|_| (quote!(__n::IsList), quote!(Item)))).skip(depth);
    Some(aliased_containers.fold(
        quote!(#innermost),
        |outer, (container, inner)| quote!(<#outer as #container>::#inner),
    ))
}
