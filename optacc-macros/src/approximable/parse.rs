//! Parses the functions, and the `expect!` or `probability!` form that each may end in.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Attribute, BinOp, Error, Expr, FnArg, Ident, ItemFn, LitStr, Pat, Result, ReturnType, Stmt,
    Token, Type, Visibility,
};

use crate::embed::is_punct;

use crate::types::strip_groups;

pub struct Domain {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub functions: Vec<Function>,
}

#[derive(Clone)]
pub struct Function {
    /// The attributes that the macro does not consume, such as doc comments.
    pub attributes: Vec<Attribute>,
    pub name: Ident,
    pub parameters: Vec<Parameter>,
    pub result: Type,
    /// No version of it is generated.
    pub is_exact: bool,
    /// The exact definition, then any hand-written versions.
    pub definitions: Vec<Definition>,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: Ident,
    pub parameter_type: Type,
    /// The parameter has `#[given]`: the function's result is conditional on this state.
    pub is_given: bool,
}

#[derive(Clone)]
pub struct Definition {
    pub assumes: Vec<LitStr>,
    /// The body, without the final form.
    pub statements: Vec<Stmt>,
    pub form: Option<Form>,
    /// The functions whose product this is, if the form's factors are independent.
    pub factors: Vec<Ident>,
}

/// `expect!(pattern in range, given state, weight w => value)`, or the same with `probability!`.
#[derive(Clone)]
pub struct Form {
    pub is_probability: bool,
    pub pattern: Pat,
    pub range: Expr,
    pub given: Option<Ident>,
    pub weight: Option<Expr>,
    pub value: Expr,
}

impl Parameter {
    pub fn is_state(&self) -> bool {
        matches!(self.parameter_type, Type::Reference(_))
    }
}

impl Function {
    pub fn is_number(&self) -> bool {
        matches!(&self.result, Type::Path(path) if path.path.is_ident("f64"))
    }
}

impl Parse for Domain {
    fn parse(input: ParseStream) -> Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        input.parse::<Token![struct]>().map_err(|error| {
            Error::new(
                error.span(),
                "start with `struct Name;`, to name the type that has the functions",
            )
        })?;
        let (name, _): (Ident, Token![;]) = (input.parse()?, input.parse()?);
        let mut functions: Vec<Function> = Vec::new();
        while !input.is_empty() {
            let function = Function::from_item(input.parse()?)?;
            let (assumes, span) = (&function.definitions[0].assumes, function.name.span());
            match functions.iter_mut().find(|existing| existing.name == function.name) {
                None if assumes.is_empty() => functions.push(function),
                None => {
                    return Err(Error::new(
                        span,
                        "write the exact definition first, with no `#[assumes]`",
                    ));
                }
                Some(_) if assumes.is_empty() => {
                    return Err(Error::new(
                        span,
                        "a further version must say what it assumes: add `#[assumes(\"…\")]`",
                    ));
                }
                Some(existing) if existing.format_signature() != function.format_signature() => {
                    return Err(Error::new(
                        span,
                        "every version of a function must have the same parameters and result",
                    ));
                }
                Some(existing) => existing.definitions.extend(function.definitions),
            }
        }
        if functions.is_empty() {
            return Err(Error::new(name.span(), "write at least one function after this"));
        }
        lift_factors(&mut functions)?;
        Ok(Self { attributes, visibility, name, functions })
    }
}

impl Function {
    fn format_signature(&self) -> String {
        let (parameters, result) = (self.emit_typed_parameters(), &self.result);
        quote!(#parameters -> #result).to_string()
    }

    pub fn emit_typed_parameters(&self) -> TokenStream {
        let parameters = self
            .parameters
            .iter()
            .map(|Parameter { name, parameter_type, .. }| quote!(#name: #parameter_type));
        quote!(#(#parameters),*)
    }

    fn from_item(item: ItemFn) -> Result<Self> {
        let signature = &item.sig;
        let ReturnType::Type(_, result) = &signature.output else {
            return Err(Error::new(
                signature.ident.span(),
                "an approximable function must return a value",
            ));
        };
        if !signature.generics.params.is_empty() || signature.asyncness.is_some() {
            return Err(Error::new(
                signature.ident.span(),
                "an approximable function cannot be generic or async",
            ));
        }
        let (mut attributes, mut is_exact, mut assumes, mut factors) =
            (Vec::new(), false, Vec::new(), Vec::new());
        for attribute in item.attrs {
            if attribute.path().is_ident("exact") {
                is_exact = true;
            } else if attribute.path().is_ident("assumes") {
                assumes.extend(
                    attribute.parse_args_with(
                        Punctuated::<LitStr, Token![,]>::parse_separated_nonempty,
                    )?,
                );
            } else if attribute.path().is_ident("factors") {
                factors.extend(
                    attribute.parse_args_with(
                        Punctuated::<Ident, Token![,]>::parse_separated_nonempty,
                    )?,
                );
            } else {
                attributes.push(attribute);
            }
        }
        let parameters =
            signature.inputs.iter().map(Parameter::from_argument).collect::<Result<Vec<_>>>()?;
        let mut statements = item.block.stmts;
        let form = Form::take_from_statements(&mut statements)?;
        reject_nested_forms(quote!(#(#statements)*))?;
        let function = Self {
            attributes,
            name: signature.ident.clone(),
            parameters,
            result: strip_groups(result).clone(),
            is_exact,
            definitions: Vec::new(),
        };
        if let Some(form) = &form {
            reject_nested_forms(form.to_tokens(true))?;
            if !function.is_number() {
                return Err(Error::new(
                    result.span(),
                    "a function that ends in `expect!` or `probability!` must return `f64`",
                ));
            }
            if let Some(given) = form.given.as_ref().filter(|&given| {
                !function
                    .parameters
                    .iter()
                    .any(|parameter| parameter.name == *given && parameter.is_state())
            }) {
                return Err(Error::new(
                    given.span(),
                    "`given` must name a parameter that is passed by reference",
                ));
            }
        }
        Ok(Self {
            definitions: vec![Definition { assumes, statements, form, factors }],
            ..function
        })
    }
}

impl Parameter {
    fn from_argument(argument: &FnArg) -> Result<Self> {
        let make_error = || Error::new(argument.span(), "write a parameter as `name: Type`");
        let FnArg::Typed(typed) = argument else { return Err(make_error()) };
        let Pat::Ident(pattern @ syn::PatIdent { mutability: None, by_ref: None, .. }) =
            &*typed.pat
        else {
            return Err(make_error());
        };
        let parameter = Self {
            name: pattern.ident.clone(),
            parameter_type: strip_groups(&typed.ty).clone(),
            is_given: !typed.attrs.is_empty(),
        };
        match typed
            .attrs
            .iter()
            .find(|attribute| !attribute.path().is_ident("given") || !parameter.is_state())
        {
            Some(attribute) => Err(Error::new_spanned(
                attribute,
                "the only attribute here is `#[given]`, on a parameter that is passed by reference",
            )),
            None if matches!(&parameter.parameter_type, Type::Reference(reference) if reference.mutability.is_some()) => {
                Err(Error::new(
                    parameter.parameter_type.span(),
                    "an approximable function must be pure, so it cannot take `&mut`",
                ))
            }
            None => Ok(parameter),
        }
    }
}

impl Form {
    /// Removes the form that `statements` end in, if they do.
    fn take_from_statements(statements: &mut Vec<Stmt>) -> Result<Option<Self>> {
        let call = match statements.last() {
            Some(Stmt::Expr(Expr::Macro(call), None)) => &call.mac,
            Some(Stmt::Macro(call)) if call.semi_token.is_none() => &call.mac,
            _ => return Ok(None),
        };
        let is_probability = call.path.is_ident("probability");
        if !is_probability && !call.path.is_ident("expect") {
            return Ok(None);
        }
        let form = call.parse_body_with(|input: ParseStream| {
            let (pattern, _, range) =
                (Pat::parse_single(input)?, input.parse::<Token![in]>()?, input.parse()?);
            let (mut given, mut weight) = (None, None);
            while input.parse::<Option<Token![,]>>()?.is_some() {
                match input.parse::<Ident>()? {
                    keyword if keyword == "given" && given.is_none() => {
                        given = Some(input.parse()?)
                    }
                    keyword if keyword == "weight" && weight.is_none() => {
                        weight = Some(input.parse()?)
                    }
                    keyword => {
                        return Err(Error::new(
                            keyword.span(),
                            "expected `given` or `weight`, each at most once",
                        ));
                    }
                }
            }
            input.parse::<Token![=>]>()?;
            Ok(Self { is_probability, pattern, range, given, weight, value: input.parse()? })
        })?;
        statements.pop();
        Ok(Some(form))
    }

    pub fn to_tokens(&self, with_weight: bool) -> TokenStream {
        let (range, weight, value) =
            (&self.range, self.weight.as_ref().filter(|_| with_weight), &self.value);
        quote!(#range; #weight; #value)
    }

    /// The operands of a value that is a product, or in a probability a conjunction.
    pub fn split_factors(&self) -> Vec<&Expr> {
        split_operands(&self.value, |operator| {
            if self.is_probability {
                matches!(operator, BinOp::And(_))
            } else {
                matches!(operator, BinOp::Mul(_))
            }
        })
    }
}

/// The operands of a `chain` of one binary operator, or else the expression alone.
pub fn split_operands(mut chain: &Expr, is_chain_operator: impl Fn(&BinOp) -> bool) -> Vec<&Expr> {
    let mut operands = Vec::new();
    while let Expr::Binary(binary) = chain
        && is_chain_operator(&binary.op)
    {
        operands.insert(0, &*binary.right);
        chain = &binary.left;
    }
    operands.insert(0, chain);
    operands
}

/// Calls `callback` with every identifier that is not a method, a field or part of a path, and the token after it.
pub fn for_each_name(tokens: TokenStream, callback: &mut impl FnMut(&Ident, Option<&TokenTree>)) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let is_preceded_by = |symbol, distance: usize| {
            is_punct(
                index.checked_sub(distance).map(|previous_index| &tokens[previous_index]),
                symbol,
            )
        };
        match token {
            TokenTree::Ident(name)
                if (!is_preceded_by('.', 1) || is_preceded_by('.', 2))
                    && !(is_preceded_by(':', 1) && is_preceded_by(':', 2)) =>
            {
                callback(name, tokens.get(index + 1))
            }
            TokenTree::Group(group) => for_each_name(group.stream(), callback),
            _ => {}
        }
    }
}

pub fn is_argument_list(token: Option<&TokenTree>) -> bool {
    matches!(token, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis)
}

fn reject_nested_forms(tokens: TokenStream) -> Result<()> {
    let mut nested_form_span = None;
    for_each_name(tokens, &mut |name, next| {
        if (name == "expect" || name == "probability") && is_punct(next, '!') {
            nested_form_span.get_or_insert(name.span());
        }
    });
    nested_form_span.map_or(Ok(()), |span| {
        Err(Error::new(
            span,
            "this form must be the whole result of a function: give it one of its own",
        ))
    })
}

/// Extracts each factor of an expectation into its own function, unless a function of that name exists.
fn lift_factors(functions: &mut Vec<Function>) -> Result<()> {
    for (function_index, function) in functions.clone().into_iter().enumerate() {
        for (definition_index, definition) in function.definitions.iter().enumerate() {
            let factors = definition
                .form
                .as_ref()
                .filter(|_| !function.is_exact)
                .map(Form::split_factors)
                .filter(|factors| factors.len() > 1)
                .unwrap_or_default();
            if let Some(first_factor) =
                definition.factors.first().filter(|_| definition.factors.len() != factors.len())
            {
                return Err(Error::new(
                    first_factor.span(),
                    format!(
                        "`#[factors]` names each factor of the form's value, and this one has {}",
                        factors.len()
                    ),
                ));
            }
            let mut names = definition.factors.clone();
            for (factor_index, factor) in factors.into_iter().enumerate() {
                if names.len() == factor_index {
                    let stem = if definition_index == 0 {
                        function.name.clone()
                    } else {
                        format_ident!("{}_{definition_index}", function.name)
                    };
                    names.push(format_ident!("{stem}_factor_{}", factor_index + 1));
                }
                let form =
                    definition.form.clone().map(|form| Form { value: factor.clone(), ..form });
                let doc = format!(
                    "The mean of `{}`, as in `{}`.",
                    factor.to_token_stream(),
                    function.name
                );
                let lifted = Function {
                    attributes: vec![
                        syn::parse_quote!(#[doc = #doc]),
                        syn::parse_quote!(#[allow(unused_variables)]),
                    ],
                    name: names[factor_index].clone(),
                    definitions: vec![Definition {
                        assumes: Vec::new(),
                        statements: definition.statements.clone(),
                        form,
                        factors: Vec::new(),
                    }],
                    ..function.clone()
                };
                match functions.iter().find(|existing| existing.name == lifted.name) {
                    Some(existing)
                        if existing.parameters.len() != lifted.parameters.len()
                            || !existing.is_number() =>
                    {
                        return Err(Error::new(
                            lifted.name.span(),
                            format!(
                                "a factor must take the parameters of `{}`, and return `f64`",
                                function.name
                            ),
                        ));
                    }
                    Some(_) => {}
                    None => functions.push(lifted),
                }
            }
            functions[function_index].definitions[definition_index].factors = names;
        }
    }
    Ok(())
}
