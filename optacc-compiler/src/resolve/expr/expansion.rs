//! Expands the uses of constants and functions. An argument is substituted for each use of its parameter.

use std::mem::{replace, take};

use optacc_grammar::syntax::{self, Definition, ExprKind as Syntax, MAX_DEPTH};
use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::DiagnosticCode;
use smol_str::SmolStr;

use super::{Context, Resolver};
use crate::hir::{Binding, Expr, ExprId, ExprKind, Reference};

/// The maximum number of subexpressions in one rule, once it has used a function.
const MAX_EXPANDED_SIZE: u32 = 100_000;
/// The maximum number of definitions that may be within each other.
const MAX_EXPANSION_DEPTH: usize = 32;

impl Resolver<'_> {
    /// Reports the errors in the body of `definition`. The definitions that it uses must have been checked.
    pub(in crate::resolve) fn check_definition(
        mut self,
        Definition { name, parameters, body }: &Definition,
    ) {
        self.bind_variables(parameters.as_deref().unwrap_or_default());
        self.expansion_depth = 1;
        self.collect_outer_names(body);
        let resolved = self.resolve_term(body);
        let (span, message, help) =
            match self.variables.iter().find(|variable| variable.binding == Binding::Free) {
                _ if self.has_errors => return,
                Some(variable) => {
                    let message =
                        format!("`{}` is not a parameter of `{}`", variable.name, name.text);
                    (
                        variable.span,
                        message,
                        "make it a parameter of a `function`, or correct its spelling",
                    )
                }
                None if resolved.is_wildcard()
                    || parameters.is_none()
                        && resolved.evaluate().is_none_or(|value| value.is_null()) =>
                {
                    let help = "write a term that can be evaluated with no input and no table";
                    (body.span, format!("`{}` has no value", name.text), help)
                }
                None => return,
            };
        self.report(SpannedDiagnostic::error(
            DiagnosticCode::InvalidDeclaration,
            span,
            message,
            help,
        ));
    }

    /// Whether `expr`, which is the word `name` or a call of it, refers to a parameter or a definition.
    pub(super) fn is_substituted(&self, name: &str, expr: &syntax::Expr) -> bool {
        if self.globals.definitions.is_empty() {
            return false;
        }
        let is_function =
            self.globals.definitions.get(name).map(|definition| definition.parameters.is_some());
        match expr.kind {
            Syntax::Apply(..) => is_function == Some(true),
            _ if self.find_bound_variable(name).is_some() => false,
            _ if self.find_argument(name).is_some() => true,
            _ => matches!(expr.kind, Syntax::Name(_)) && is_function == Some(false),
        }
    }

    pub(super) fn find_argument(&self, name: &str) -> Option<&Expr> {
        self.arguments.iter().find(|(parameter, _)| parameter == name).map(|(_, argument)| argument)
    }

    /// The argument or the expansion that `expr` stands for, given that it [is substituted](Self::is_substituted).
    pub(super) fn substitute(&mut self, name: &SmolStr, expr: &syntax::Expr) -> Expr {
        let kind = match (&expr.kind, self.find_argument(name)) {
            _ if self.expr_count > MAX_EXPANDED_SIZE
                || self.expansion_depth > MAX_EXPANSION_DEPTH =>
            {
                self.report_size_limit(expr.span)
            }
            (Syntax::Apply(_, arguments), _) => {
                return self.expand_definition(name, arguments, expr.span);
            }
            (_, None) => return self.expand_definition(name, &[], expr.span),
            (_, Some(argument)) => {
                let mut copy = argument.clone();
                self.renumber(&mut copy);
                return copy;
            }
        };
        self.make_expr(kind, expr.span, false)
    }

    fn expand_definition(
        &mut self,
        name: &SmolStr,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Expr {
        let definitions = self.globals.definitions;
        let Definition { parameters, body, .. } = &definitions[name];
        let arguments = self.resolve_all(arguments, Self::resolve_term);
        let names =
            Vec::from_iter(parameters.iter().flatten().map(|parameter| parameter.text.clone()));
        if names.len() != arguments.len() || arguments.iter().any(Expr::is_wildcard) {
            let message =
                format!("`{name}` needs a value for each of its {} parameters", names.len());
            let help = format!("call it as `{name}({})`", names.join(", "));
            let kind = self.report(SpannedDiagnostic::error(
                DiagnosticCode::UnknownFunction,
                span,
                message,
                help,
            ));
            return self.make_expr(kind, span, false);
        }
        let caller = (
            replace(&mut self.arguments, names.into_iter().zip(arguments).collect()),
            take(&mut self.scope),
            take(&mut self.outer_names),
            replace(&mut self.context, Context::Theory),
        );
        self.expansion_depth += 1;
        let mut expansion = self.resolve_term(body);
        self.expansion_depth -= 1;
        let arguments = take(&mut self.arguments).into_iter().map(|(_, argument)| argument);
        (self.arguments, self.scope, self.outer_names, self.context) = caller;

        self.is_expanded = true;
        if expansion.is_wildcard() {
            // The definition has an error, which has been reported.
            (expansion.kind, self.has_errors) = (ExprKind::Error, true);
        } else if expansion.compute_depth() > MAX_DEPTH {
            expansion.kind = self.report_size_limit(span);
        }
        if matches!(self.context, Context::Query(_)) {
            relocate(&mut expansion, span);
        }
        let reference = Reference {
            name: name.clone(),
            arguments: parameters.as_ref().map(|_| arguments.collect()),
        };
        Expr { span, reference: Some(reference.into()), ..expansion }
    }

    fn report_size_limit(&mut self, span: Span) -> ExprKind {
        if replace(&mut self.has_errors, true) {
            return ExprKind::Error;
        }
        let message = format!(
            "this expands to more than {MAX_EXPANDED_SIZE} terms, {MAX_DEPTH} levels or {MAX_EXPANSION_DEPTH} definitions within each other"
        );
        let help = "compute a part of it as a decision of its own";
        self.report(SpannedDiagnostic::error(DiagnosticCode::SizeLimit, span, message, help))
    }

    /// Gives each node of a copied `expr` an id of its own.
    fn renumber(&mut self, expr: &mut Expr) {
        expr.id = ExprId(self.expr_count);
        self.expr_count += 1;
        let arguments = expr
            .reference
            .iter_mut()
            .flat_map(|reference| reference.arguments.iter_mut().flatten());
        arguments.for_each(|argument| self.renumber(argument));
        expr.children_mut().for_each(|child| self.renumber(child));
    }
}

/// Moves every part of `expr` to `span`. The spans of a query are positions in its own text.
fn relocate(expr: &mut Expr, span: Span) {
    expr.span = span;
    match &mut expr.kind {
        ExprKind::Call(_, name, _) | ExprKind::Field(_, name) => name.span = span,
        ExprKind::Lookup(names, _) => names.iter_mut().for_each(|name| name.span = span),
        _ => {}
    }
    expr.children_mut().for_each(|child| relocate(child, span));
}
