//! Emits the type, its table of versions, and a method for each function.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::parse::{Definition, Domain, Form, Function};
use super::versions::{AssumptionBits, Versions, analyze_calls};
use crate::CratePath;

fn emit_library_path(crate_path: &CratePath) -> TokenStream {
    quote!(#crate_path::approximate::generated)
}

/// A hygienic identifier, which the user's code cannot refer to.
fn make_hygienic_ident(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

pub fn emit_domain(
    crate_path: &CratePath,
    parsed_domain: &Domain,
    versions: &[Versions],
) -> TokenStream {
    let (Domain { attributes, visibility, name, functions }, library) =
        (parsed_domain, emit_library_path(crate_path));
    let tables = functions
        .iter()
        .zip(versions)
        .map(|(function, versions)| emit_version_table(crate_path, function, versions));
    let methods = versions.iter().enumerate().map(|(function_index, versions)| {
        emit_method(crate_path, parsed_domain, function_index, versions)
    });
    quote! {
        #(#attributes)*
        #[derive(Clone)]
        #visibility struct #name(#library::Evaluator);

        impl #crate_path::approximate::Domain for #name {
            const FUNCTIONS: &'static [#library::Function] = &[#(#tables),*];

            fn from_evaluator(evaluator: #library::Evaluator) -> Self {
                Self(evaluator)
            }

            fn evaluator(&self) -> &#library::Evaluator {
                &self.0
            }
        }

        #[allow(dead_code)]
        impl #name {
            #(#methods)*
        }
    }
}

fn emit_version_table(
    crate_path: &CratePath,
    function: &Function,
    versions: &Versions,
) -> TokenStream {
    let (name, argument_count, library) =
        (function.name.to_string(), versions.argument_count, emit_library_path(crate_path));
    let assumptions = versions.assumptions.iter().map(
        |(key, description)| quote!(#library::Assumption { key: #key, description: #description }),
    );
    let versions = versions.versions.iter().map(|version| {
        let (implied, stated, calls, shape) = (version.implied, version.stated, &version.calls, format_ident!("{}", version.shape));
        let body = version.definition.map(|definition_index| definition_index as u32).map_or(quote!(Table), |definition_index| quote!(Written(#definition_index)));
        quote!(#library::Version { implied: #implied, stated: #stated, body: #library::Body::#body, callees: &[#(#calls),*], shape: #library::Shape::#shape })
    });
    quote!(#library::Function { name: #name, argument_count: #argument_count, assumptions: &[#(#assumptions),*], versions: &[#(#versions),*] })
}

fn emit_arguments(function: &Function) -> TokenStream {
    let names = function.parameters.iter().map(|parameter| &parameter.name);
    quote!(#(#names),*)
}

fn emit_method(
    crate_path: &CratePath,
    domain: &Domain,
    function_index: usize,
    versions: &Versions,
) -> TokenStream {
    let (function, visibility, library) =
        (&domain.functions[function_index], &domain.visibility, emit_library_path(crate_path));
    let Function { attributes, name, result, .. } = function;
    let [body, assumed, run] = ["body", "assumed", "run"].map(make_hygienic_ident);
    let by_value = || {
        function.parameters.iter().filter(|parameter| !function.is_exact && !parameter.is_state())
    };
    let codes = by_value().map(|parameter| {
        let name = &parameter.name;
        quote_spanned!(parameter.parameter_type.span()=> #crate_path::approximate::Argument::encode(#name))
    });
    let codes = quote!(&[#(#codes),*]);
    let argument_overrides = by_value()
        .map(|parameter| &parameter.name)
        .enumerate()
        .map(|(index, name)| quote!(let #name = self.0.resolve_argument(#function_index, #index, #name);));
    let abstracted = function
        .parameters
        .iter()
        .filter(|parameter| parameter.is_given && !function.is_exact)
        .map(|parameter| {
            emit_state_selection(&parameter.name, &parameter.name, versions.abstracted)
        });
    let arms = function.definitions.iter().zip(&versions.assumption_bits).zip(0_u32..).map(
        |((written_definition, &switches), index)| {
            let code = emit_definition(written_definition, switches, function, &domain.functions);
            quote!(#library::Body::Written(#index) => { #code })
        },
    );

    let states = function
        .parameters
        .iter()
        .filter(|parameter| parameter.is_state())
        .map(|parameter| &parameter.name);
    let states = quote_spanned!(name.span()=> (#(#states,)*));
    let (table, call) = match (function.is_exact, function.is_number()) {
        (true, _) => (None, quote!(#run())),
        (false, true) => (
            Some(
                quote!(if #body == #library::Body::Table { return self.0.get_constant(#function_index, #codes); }),
            ),
            quote!(self.0.evaluate_numeric(#function_index, #codes, #states, #run)),
        ),
        (false, false) => (None, quote!(self.0.record_call(#function_index, #codes, 0.0); #run())),
    };
    let (parameters, default_result) = (
        function.emit_typed_parameters(),
        quote_spanned!(result.span()=> <#result as ::core::default::Default>::default()),
    );
    quote! {
        #(#attributes)*
        #[inline]
        #visibility fn #name(&self, #parameters) -> #result {
            if !self.0.charge_call() {
                return #default_result;
            }
            let (#body, #assumed) = self.0.get_version(#function_index);
            #table
            #(#argument_overrides)*
            let #run = || -> #result {
                let _ = #assumed;
                #(#abstracted)*
                match #body {
                    #(#arms)*
                    _ => #default_result,
                }
            };
            #call
        }
    }
}

/// Binds `name` to `state` or, under the assumption `bit`, to the default (uninformative) state.
fn emit_state_selection(name: &Ident, state: &Ident, bit: u64) -> TokenStream {
    let [assumed, default_state] = ["assumed", "blank"].map(make_hygienic_ident);
    let default = quote_spanned!(state.span()=> ::core::default::Default::default());
    quote! {
        let #default_state;
        let #name = if #assumed & #bit != 0 { #default_state = #default; &#default_state } else { #state };
    }
}

fn emit_definition(
    definition: &Definition,
    switches: AssumptionBits,
    function: &Function,
    all_functions: &[Function],
) -> TokenStream {
    // Each generic function that the body calls is a closure of the same name.
    let callees =
        analyze_calls(definition, function, all_functions, true).0.into_iter().map(|callee| {
            let (name, parameters, arguments) = (
                &all_functions[callee].name,
                all_functions[callee].emit_typed_parameters(),
                emit_arguments(&all_functions[callee]),
            );
            quote!(#[allow(unused_variables)] let #name = |#parameters| self.#name(#arguments);)
        });
    let independent = (switches.independent != 0).then(|| {
        let (assumed, bit, arguments) =
            (make_hygienic_ident("assumed"), switches.independent, emit_arguments(function));
        let factors = definition.factors.iter().map(|factor| quote!(self.#factor(#arguments)));
        let product = factors.reduce(|product, factor| quote!(#product * #factor));
        quote!(if #assumed & #bit != 0 { return #product; })
    });
    let (statements, form) = (
        &definition.statements,
        definition.form.as_ref().map(|form| emit_weighted_mean(form, switches)),
    );
    quote!(#independent #(#callees)* #(#statements)* #form)
}

/// Emits the weighted mean over the range, which is 0 if the total weight is 0.
fn emit_weighted_mean(form: &Form, switches: AssumptionBits) -> TokenStream {
    let Form { pattern, range, value, .. } = form;
    let [assumed, selected_state, sum, total, weight, outcome] =
        ["assumed", "known", "sum", "total", "weight", "outcome"].map(make_hygienic_ident);
    let state = form.given.as_ref().filter(|_| switches.abstracted != 0);
    let (state_selection, rebind) = (
        state.map(|given| emit_state_selection(&selected_state, given, switches.abstracted)),
        state.map(|given| quote!(#[allow(unused_variables)] let #given = #selected_state;)),
    );
    let weight_expr = match (&form.weight, switches.equal) {
        (None, _) => quote!(1.0),
        (Some(declared_weight), 0) => quote!({ #rebind #declared_weight }),
        (Some(declared_weight), equal) => {
            quote!(if #assumed & #equal != 0 { 1.0 } else { #rebind #declared_weight })
        }
    };
    let value = if form.is_probability {
        quote!(let #outcome: bool = #value; let #outcome = f64::from(u8::from(#outcome));)
    } else {
        quote!(let #outcome: f64 = #value;)
    };
    quote! {
        #state_selection
        let (mut #sum, mut #total) = (0.0_f64, 0.0_f64);
        let #outcome = { #rebind #range };
        for #pattern in #outcome {
            if !self.0.charge_call() {
                break;
            }
            let #weight: f64 = #weight_expr;
            if #weight > 0.0 {
                #value
                (#sum, #total) = (#sum + #weight * #outcome, #total + #weight);
            }
        }
        if #total > 0.0 { #sum / #total } else { 0.0 }
    }
}
