//! Emits what a derived struct runs when native code is not enough: for a trace, or for an error.

use optacc_core::native::BuiltTheory;
use optacc_grammar::SpannedDiagnostic;
use proc_macro2::{Literal, TokenStream};
use quote::quote;
use syn::DeriveInput;

use super::outputs::OutputStructs;

pub struct Backend {
    pub items: TokenStream,
    /// The body of the method that `decide` falls back to.
    pub decide: TokenStream,
    /// The body of `trace`.
    pub trace: TokenStream,
}

impl Backend {
    /// Embeds the theory, and implements the trait `Decide`.
    pub fn with_engine(
        input: &DeriveInput,
        built: &BuiltTheory,
        record_index: usize,
        outputs: &OutputStructs,
    ) -> Self {
        let (name, (parameters, arguments, bounds)) =
            (&input.ident, input.generics.split_for_impl());
        let has_ranges = built.schema().has_ranges(&built.schema().records[record_index]);
        let bytes = Literal::byte_string(&built.serialize_image(&built.instructions));
        let (decisions, borrowed_fields) =
            (outputs.emit_type(&quote!('__a)), outputs.iter_borrowed_fields());
        let items = quote! {
            static __INTERFACE: __n::Interface = __n::Interface::new(
                __n::Image::new_interpreted(#bytes), #record_index, #has_ranges, &[#(#borrowed_fields),*],
            );

            impl #parameters __root::Decide for #name #arguments #bounds {
                type Decisions<'__a> = #decisions where Self: '__a;

                #[inline]
                fn __interface() -> &'static __n::Interface {
                    &__INTERFACE
                }

                fn __unchecked_input(&self) -> __root::Result<__root::Input<'_>> {
                    ::core::result::Result::Ok(__INTERFACE.make_input(self.__to_datum()?))
                }

                fn decide_with<'__a>(&'__a self, theory: &'__a __root::Theory) -> __root::Result<#decisions> {
                    let input = __root::Decide::__unchecked_input(self)?;
                    __INTERFACE.decide(theory, &input, &|results| self.__convert_results(results))
                }
            }
        };
        Self {
            items,
            decide: quote!(__root::Decide::decide_with(self, __INTERFACE.get_theory())),
            trace: quote!(__root::Decide::trace_with(self, __INTERFACE.get_theory())),
        }
    }

    /// Embeds the traced procedure. Fails if some input would need the prover.
    pub fn without_engine(
        built: &BuiltTheory,
        record_index: usize,
        outputs: &OutputStructs,
    ) -> Result<Self, SpannedDiagnostic> {
        let borrows_text = outputs.iter_borrowed_fields().next().is_some();
        let bytes =
            Literal::byte_string(&built.serialize_traced_procedure(record_index, borrows_text)?);
        Ok(Self {
            items: quote!(static __PROCEDURE: __n::EmbeddedProcedure = __n::EmbeddedProcedure::new(#bytes);),
            decide: quote!(
                __PROCEDURE.decide(&self.__to_datum()?, |results| self.__convert_results(results))
            ),
            trace: quote!(__PROCEDURE.trace(&self.__to_datum()?)),
        })
    }
}
