//! Assumption generation: the four schemata of Figure 2, applied to a function's definitions.

use quote::{ToTokens, quote};
use syn::{BinOp, Error, Expr, Result, Stmt};

use super::parse::{Definition, Function, for_each_name, is_argument_list, split_operands};

/// With more arguments than this, invariance is tried for each argument alone and for all, instead of every subset.
const MAX_SUBSET_ARGUMENTS: usize = 3;

#[derive(Default)]
pub struct Versions {
    /// The key and description of each assumption, indexed by bit. Invariance in each by-value argument comes first.
    pub assumptions: Vec<(String, String)>,
    pub argument_count: usize,
    pub versions: Vec<Version>,
    /// For each definition, the assumption bits that its body tests.
    pub assumption_bits: Vec<AssumptionBits>,
    /// The bit for replacing the `#[given]` parameters with their defaults.
    pub abstracted: u64,
}

#[derive(Clone)]
pub struct Version {
    pub implied: u64,
    pub stated: u64,
    /// `None` for a table of constants.
    pub definition: Option<usize>,
    pub calls: Vec<usize>,
    /// The name of a `Shape`.
    pub shape: &'static str,
}

/// The assumption bit for each schema, or 0 if the schema does not apply.
#[derive(Clone, Copy, Default)]
pub struct AssumptionBits {
    pub independent: u64,
    pub equal: u64,
    pub abstracted: u64,
}

impl Versions {
    /// The bit of an assumption, which is added if it is new.
    fn intern_assumption(&mut self, key: String, description: String) -> u64 {
        let index = self
            .assumptions
            .iter()
            .position(|existing| existing.0 == key)
            .unwrap_or(self.assumptions.len());
        self.assumptions.extend((index == self.assumptions.len()).then_some((key, description)));
        1_u64.checked_shl(index as u32).unwrap_or(0)
    }

    fn intern_assumption_if(
        &mut self,
        applies: bool,
        key: &str,
        description: impl FnOnce() -> String,
    ) -> u64 {
        if applies { self.intern_assumption(key.to_owned(), description()) } else { 0 }
    }
}

fn iter_subsets(bits: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(0), move |&subset: &u64| {
        Some(subset.wrapping_sub(bits) & bits).filter(|&next| next != 0)
    })
}

pub fn generate_versions(function: &Function, all_functions: &[Function]) -> Result<Versions> {
    let (name, is_approximable, mut result) =
        (&function.name, !function.is_exact, Versions::default());
    let join_names = |names: Vec<&syn::Ident>| {
        names.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ")
    };
    let join_parameter_names = |predicate: fn(&super::parse::Parameter) -> bool| {
        join_names(
            function
                .parameters
                .iter()
                .filter(|parameter| predicate(parameter))
                .map(|parameter| &parameter.name)
                .collect(),
        )
    };

    let mut argument_bits = 0;
    for parameter in
        function.parameters.iter().filter(|parameter| is_approximable && !parameter.is_state())
    {
        argument_bits |= result.intern_assumption(
            format!("invariant in {}", parameter.name),
            format!("{name} does not depend on {}", parameter.name),
        );
    }
    result.argument_count = result.assumptions.len();
    let (states, given) = (
        join_parameter_names(|parameter| parameter.is_state()),
        join_parameter_names(|parameter| parameter.is_given),
    );
    let state_bit = result.intern_assumption_if(
        is_approximable && function.is_number() && !states.is_empty(),
        "invariant in state",
        || format!("{name} does not depend on {states}"),
    );
    result.abstracted =
        result.intern_assumption_if(is_approximable && !given.is_empty(), "abstracted", || {
            format!("{name} can ignore what {given} reveals")
        });
    let invariances: Vec<u64> = match result.argument_count {
        0..=MAX_SUBSET_ARGUMENTS => iter_subsets(argument_bits).collect(),
        count => [0, argument_bits]
            .into_iter()
            .chain((0..count.min(64)).map(|index| 1 << index))
            .collect(),
    };

    let mut computed = Vec::new();
    for (definition_index, definition) in function.definitions.iter().enumerate() {
        let declared_bits = definition.assumes.iter().fold(0, |bits, description| {
            bits | result.intern_assumption(description.value(), description.value())
        });
        if computed.iter().any(|existing: &Version| existing.stated == declared_bits) {
            return Err(Error::new(
                definition.assumes[0].span(),
                "another version makes exactly the same assumptions",
            ));
        }
        let mut assumption_bits = AssumptionBits::default();
        if let Some(form) = definition.form.as_ref().filter(|_| is_approximable) {
            let outcome = form.pattern.to_token_stream();
            let factors = join_names(definition.factors.iter().collect());
            assumption_bits.independent = result.intern_assumption_if(
                !factors.is_empty(),
                &format!("independent {factors}"),
                || format!("in {name}, {factors} are independent"),
            );
            assumption_bits.equal = result.intern_assumption_if(
                form.weight.is_some(),
                &format!("equal {outcome}"),
                || format!("in {name}, every {outcome} is equally likely"),
            );
            if let Some(given) = &form.given {
                assumption_bits.abstracted = result.intern_assumption(
                    format!("abstracted {outcome}"),
                    format!("in {name}, the odds of each {outcome} do not depend on {given}"),
                );
            }
        }
        for bits in
            iter_subsets(assumption_bits.equal | assumption_bits.abstracted | result.abstracted)
                .map(|generated| declared_bits | generated)
        {
            let (calls, shape) = analyze_calls(
                definition,
                function,
                all_functions,
                bits & assumption_bits.equal == 0,
            );
            computed.push(Version {
                implied: bits,
                stated: bits,
                definition: Some(definition_index),
                calls,
                shape,
            });
        }
        if assumption_bits.independent != 0 {
            let calls = definition
                .factors
                .iter()
                .filter_map(|factor| {
                    all_functions.iter().position(|existing| existing.name == *factor)
                })
                .collect();
            let bits = declared_bits | assumption_bits.independent;
            computed.push(Version {
                implied: bits,
                stated: bits,
                definition: Some(definition_index),
                calls,
                shape: "Product",
            });
        }
        result.assumption_bits.push(assumption_bits);
    }
    if result.assumptions.len() > 60 {
        return Err(Error::new(
            name.span(),
            "this function has more than 60 possible assumptions: group its arguments, or mark it `#[exact]`",
        ));
    }

    // A table runs no body, so it implies every assumption that any body makes.
    let body_bits = ((1 << result.assumptions.len()) - 1) & !argument_bits;
    for invariant in invariances {
        let is_all_tabled = function.is_number() && state_bit == 0 && invariant != 0;
        if !is_all_tabled {
            result.versions.extend(computed.iter().map(|version| Version {
                implied: version.implied | invariant,
                stated: version.stated | invariant,
                ..version.clone()
            }));
        }
        if is_all_tabled || state_bit != 0 {
            result.versions.push(Version {
                implied: body_bits | invariant,
                stated: state_bit | invariant,
                definition: None,
                calls: Vec::new(),
                shape: "Other",
            });
        }
    }
    Ok(result)
}

/// The indexes of the functions that `definition` calls, and the name of the `Shape` that combines them.
pub fn analyze_calls(
    definition: &Definition,
    function: &Function,
    all_functions: &[Function],
    with_weight: bool,
) -> (Vec<usize>, &'static str) {
    let find_function_index = |name: &syn::Ident| {
        all_functions.iter().position(|existing| {
            existing.name == *name
                && function.parameters.iter().all(|parameter| parameter.name != *name)
        })
    };
    let (statements, form) =
        (&definition.statements, definition.form.as_ref().map(|form| form.to_tokens(with_weight)));
    let mut calls = Vec::new();
    for_each_name(quote!(#(#statements)* #form), &mut |name, next| {
        calls.extend(
            find_function_index(name)
                .filter(|callee| is_argument_list(next) && !calls.contains(callee)),
        )
    });

    let is_call = |operand: &Expr| matches!(operand, Expr::Call(call) if matches!(&*call.func, Expr::Path(path) if path.path.get_ident().and_then(find_function_index).is_some()));
    let is_chain = |is_chain_operator: fn(&BinOp) -> bool| match (&statements[..], &definition.form)
    {
        ([Stmt::Expr(chain, None)], None) => {
            let operands = split_operands(chain, is_chain_operator);
            operands.len() == calls.len() && operands.into_iter().all(is_call)
        }
        _ => false,
    };
    let shape = if is_chain(|operator| matches!(operator, BinOp::Add(_))) {
        "Sum"
    } else if is_chain(|operator| matches!(operator, BinOp::Mul(_))) {
        "Product"
    } else {
        "Other"
    };
    (calls, shape)
}
