//! Resolves the names of one formula, and checks that terms and formulas are in valid positions.

mod expansion;
mod joins;

use optacc_grammar::syntax::{self, ExprKind as Syntax};
use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::Set;
use optacc_runtime::{
    ABSTENTION, DiagnosticCode, Function, Nesting, Number, Test, is_variable_letter,
};
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::sync::LazyLock;

use crate::hir::{
    Binding, Callee, Comparison, Definitions, Expr, ExprId, ExprKind, Name, Rule, Variable,
    VariableId,
};

/// Where a formula is written, which determines the words that are variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context<'c> {
    /// A single lower-case letter is a variable.
    Theory,
    /// Like `Theory`, for a condition whose free variables the rest of its rule may bind.
    Condition,
    /// A free variable needs its `?`. The variables with these names are parameters.
    Query(&'c [SmolStr]),
    /// A word such as `_1` is a variable.
    Answer,
}

/// The names that a theory gives a meaning to in every formula.
#[derive(Clone, Copy)]
pub struct Globals<'g> {
    /// Whether a name and an arity are declared `foreign`.
    pub is_foreign: &'g (dyn Fn(&str, usize) -> bool + Sync),
    pub definitions: &'g Definitions,
}

impl Default for Globals<'_> {
    fn default() -> Self {
        static NO_DEFINITIONS: LazyLock<Definitions> = LazyLock::new(Definitions::default);
        Self { is_foreign: &|_, _| false, definitions: &NO_DEFINITIONS }
    }
}

pub struct Resolver<'r> {
    context: Context<'r>,
    globals: Globals<'r>,
    diagnostics: &'r mut Vec<SpannedDiagnostic>,
    has_errors: bool,
    expr_count: u32,
    variables: Vec<Variable>,
    /// The bound variables that are in scope, innermost last.
    scope: SmallVec<[VariableId; 4]>,
    is_in_comprehension: bool,
    /// The parameters of the function whose body is being resolved, with their arguments.
    arguments: Vec<(SmolStr, Expr)>,
    /// The number of definitions whose bodies are being resolved.
    expansion_depth: usize,
    /// Whether the rule uses a definition.
    is_expanded: bool,
    /// The words that the rule uses outside every comprehension, if it has one.
    outer_names: Set<SmolStr>,
    /// For each variable, whether it is used outside every comprehension.
    is_used_outside: SmallVec<[bool; 8]>,
}

impl<'r> Resolver<'r> {
    pub fn new(
        context: Context<'r>,
        globals: Globals<'r>,
        diagnostics: &'r mut Vec<SpannedDiagnostic>,
    ) -> Self {
        Self {
            context,
            globals,
            arguments: Vec::new(),
            expansion_depth: 0,
            is_expanded: false,
            outer_names: Set::default(),
            diagnostics,
            has_errors: false,
            expr_count: 0,
            variables: Vec::new(),
            scope: SmallVec::new(),
            is_in_comprehension: false,
            is_used_outside: SmallVec::new(),
        }
    }

    pub fn resolve_rule(
        mut self,
        formula: &syntax::Expr,
        span: Span,
        doc: Option<Box<str>>,
    ) -> Rule {
        self.collect_outer_names(formula);
        let resolved = self.resolve_formula(formula);
        let nesting = if self.is_expanded { resolved.nesting() } else { formula.nesting() };
        Rule { doc, nesting, ..self.finish_rule(resolved, span) }
    }

    /// A rule whose formula is the list of `terms`, so that they share their variables.
    pub fn resolve_terms<'s>(mut self, terms: impl Iterator<Item = &'s syntax::Expr>) -> Rule {
        let items = terms.map(|term| self.resolve_term(term)).collect();
        let list = self.make_expr(ExprKind::List(items, None), Span::default(), false);
        self.finish_rule(list, Span::default())
    }

    /// Resolves a parameter of a default.
    pub fn resolve_parameter(&mut self, parameter: &syntax::Expr) -> Expr {
        self.collect_outer_names(parameter);
        let resolved = self.resolve_term(parameter);
        if !matches!(
            resolved.kind,
            ExprKind::Variable(_) | ExprKind::Wildcard | ExprKind::Abstention | ExprKind::Error
        ) {
            self.report(SpannedDiagnostic::error(
                DiagnosticCode::InvalidHypothesis,
                parameter.span,
                "a default's parameters are variables",
                "put only variables in the brackets, as in `default d(x): …`, or leave the brackets out",
            ));
        }
        resolved
    }

    fn finish_rule(mut self, formula: Expr, span: Span) -> Rule {
        for (variable, is_used_outside) in self.variables.iter().zip(&self.is_used_outside) {
            if variable.binding == Binding::Free
                && !is_used_outside
                && self.context != Context::Condition
            {
                self.has_errors = true;
                self.diagnostics.push(SpannedDiagnostic::error(
                    DiagnosticCode::UnboundVariable,
                    variable.span,
                    format!("`{}` is used only inside a list or a conditional term, where nothing gives it a value", variable.name),
                    "list its name after `for` to get an item for each of its values, or bind it with `exists`",
                ));
            }
        }
        let Self { variables, has_errors, expr_count, .. } = self;
        Rule {
            formula,
            variables,
            span,
            doc: None,
            has_errors,
            nesting: Nesting::Shallow,
            expr_count,
            types: Vec::new(),
        }
    }

    fn resolve_formula(&mut self, expr: &syntax::Expr) -> Expr {
        let kind = match &expr.kind {
            Syntax::Boolean(boolean) => ExprKind::Boolean(*boolean),
            Syntax::Name(name)
            | Syntax::Variable(name)
            | Syntax::Apply(Name { text: name, .. }, _)
                if self.is_substituted(name, expr) =>
            {
                return self.resolve_test(expr);
            }
            Syntax::Lookup(..) => return self.resolve_test(expr),
            Syntax::Name(text) if text != "_" => {
                self.resolve_atom(&Name { text: text.clone(), span: expr.span }, &[])
            }
            Syntax::Apply(name, arguments) => self.resolve_atom(name, arguments),
            Syntax::Field(..) => return self.resolve_term(expr),
            Syntax::Compare(comparison, pair) => {
                ExprKind::Compare(*comparison, self.resolve_pair(pair, Self::resolve_term))
            }
            Syntax::In(pair) => ExprKind::In(self.resolve_pair(pair, Self::resolve_term)),
            Syntax::Not(operand) => ExprKind::Not(Box::new(self.resolve_formula(operand))),
            Syntax::And(operands) => {
                ExprKind::And(self.resolve_all(operands, Self::resolve_formula))
            }
            Syntax::Or(operands) => ExprKind::Or(self.resolve_all(operands, Self::resolve_formula)),
            Syntax::Implies(pair) => {
                ExprKind::Implies(self.resolve_pair(pair, Self::resolve_formula))
            }
            Syntax::Iff(pair) => ExprKind::Iff(self.resolve_pair(pair, Self::resolve_formula)),
            Syntax::Quantified(quantifier, names, body) => {
                let variables = self.bind_variables(names);
                let body = self.resolve_formula(body);
                self.scope.truncate(self.scope.len() - names.len());
                ExprKind::Quantified(*quantifier, variables, Box::new(body))
            }
            _ => self.report(SpannedDiagnostic::error(
                DiagnosticCode::MisplacedExpression,
                expr.span,
                "expected a formula, found a term",
                "make it the argument of a predicate, or compare it with another term",
            )),
        };
        self.make_expr(kind, expr.span, matches!(expr.kind, Syntax::Name(_)))
    }

    /// Resolves a term that stands as a formula, which tests that it is `true`.
    fn resolve_test(&mut self, expr: &syntax::Expr) -> Expr {
        let term = self.resolve_term(expr);
        if matches!(term.kind, ExprKind::Boolean(_) | ExprKind::Field(..) | ExprKind::Error) {
            return term;
        }
        let pair = [term, self.make_expr(ExprKind::Boolean(true), expr.span, false)];
        self.make_expr(ExprKind::Compare(Comparison::Equal, Box::new(pair)), expr.span, false)
    }

    fn resolve_atom(&mut self, name: &Name, arguments: &[syntax::Expr]) -> ExprKind {
        let arguments = self.resolve_all(arguments, Self::resolve_term);
        let callee = match &arguments[..] {
            [term]
                if name.text == "missing"
                    && (self.expansion_depth > 0
                        || term.reference.is_some()
                        || matches!(term.kind, ExprKind::Field(..) | ExprKind::Lookup(..))) =>
            {
                Callee::Missing
            }
            [_, _] if let Some(test) = Test::find_text_test(&name.text) => Callee::TextTest(test),
            _ if (self.globals.is_foreign)(&name.text, arguments.len()) => Callee::ForeignPredicate,
            _ => Callee::Predicate,
        };
        ExprKind::Call(callee, name.clone(), arguments)
    }

    fn resolve_term(&mut self, expr: &syntax::Expr) -> Expr {
        let kind = match &expr.kind {
            Syntax::Name(name)
            | Syntax::Variable(name)
            | Syntax::Apply(Name { text: name, .. }, _)
                if self.is_substituted(name, expr) =>
            {
                return self.substitute(name, expr);
            }
            Syntax::Lookup(names, keys) => {
                ExprKind::Lookup(names.clone(), self.resolve_all(keys, Self::resolve_term))
            }
            Syntax::Conditional(parts) => self.resolve_conditional(parts),
            Syntax::Name(name) => self.resolve_word(name, expr.span),
            Syntax::Variable(name) => self.resolve_variable(name, expr.span),
            Syntax::Text(text) => ExprKind::Text(text.clone()),
            Syntax::Boolean(boolean) => ExprKind::Boolean(*boolean),
            Syntax::Integer(magnitude) => self.resolve_integer(i128::from(*magnitude), expr.span),
            Syntax::Decimal(digits) => match Number::parse(digits) {
                Some(number) => ExprKind::Decimal(number, digits.clone()),
                None => self.report_overflow(expr.span, "decimals are below 1e309"),
            },
            Syntax::Negative(operand) => match operand.kind {
                Syntax::Integer(magnitude) => {
                    self.resolve_integer(-i128::from(magnitude), expr.span)
                }
                _ => ExprKind::Negative(Box::new(self.resolve_term(operand))),
            },
            Syntax::Arithmetic(operator, pair) => {
                ExprKind::Arithmetic(*operator, self.resolve_pair(pair, Self::resolve_term))
            }
            Syntax::Apply(name, arguments) => {
                let callee = if (self.globals.is_foreign)(&name.text, arguments.len()) {
                    Callee::ForeignFunction
                } else {
                    Function::from_name(&name.text, arguments.len())
                        .map_or(Callee::Constructor, Callee::Builtin)
                };
                ExprKind::Call(
                    callee,
                    name.clone(),
                    self.resolve_all(arguments, Self::resolve_term),
                )
            }
            Syntax::List(items, tail) => ExprKind::List(
                self.resolve_all(items, Self::resolve_term),
                tail.as_ref().map(|tail| Box::new(self.resolve_term(tail))),
            ),
            Syntax::Field(owner, name) => {
                ExprKind::Field(Box::new(self.resolve_term(owner)), name.clone())
            }
            Syntax::ForMembers(name, children) => {
                let list = self.resolve_term(&children[1]);
                let names = self.list_binders(Some(name), children.get(2));
                let (variables, item, condition) =
                    self.resolve_comprehension(&names, &children[0], children.get(2));
                ExprKind::ForMembers(variables, [item, list].into_iter().chain(condition).collect())
            }
            Syntax::ForBindings(names, pair) => {
                match self.resolve_comprehension(names, &pair[0], Some(&pair[1])) {
                    (variables, item, Some(condition)) => {
                        ExprKind::ForBindings(variables, Box::new([item, condition]))
                    }
                    _ => ExprKind::Error,
                }
            }
            _ => self.report(SpannedDiagnostic::error(
                DiagnosticCode::MisplacedExpression,
                expr.span,
                "expected a term, found a formula",
                "join it to the other conditions with `&`",
            )),
        };
        self.make_expr(kind, expr.span, matches!(expr.kind, Syntax::Name(_)))
    }

    fn resolve_comprehension(
        &mut self,
        names: &[Name],
        item: &syntax::Expr,
        condition: Option<&syntax::Expr>,
    ) -> (Vec<VariableId>, Expr, Option<Expr>) {
        let was_in_comprehension = std::mem::replace(&mut self.is_in_comprehension, true);
        let variables = self.bind_variables(names);
        let condition = condition.map(|condition| self.resolve_formula(condition));
        let item = self.resolve_term(item);
        self.scope.truncate(self.scope.len() - names.len());
        self.is_in_comprehension = was_in_comprehension;
        (variables, item, condition)
    }

    /// A variable that only `condition` uses is existentially quantified.
    fn resolve_conditional(
        &mut self,
        [value, condition, otherwise]: &[syntax::Expr; 3],
    ) -> ExprKind {
        let was_in_comprehension = std::mem::replace(&mut self.is_in_comprehension, true);
        let (value, names) = (self.resolve_term(value), self.list_binders(None, Some(condition)));
        let variables = self.bind_variables(&names);
        let mut test = self.resolve_formula(condition);
        self.scope.truncate(self.scope.len() - names.len());
        self.is_in_comprehension = was_in_comprehension;
        if !variables.is_empty() {
            let kind = ExprKind::Quantified(syntax::Quantifier::Exists, variables, Box::new(test));
            test = self.make_expr(kind, condition.span, false);
        }
        ExprKind::Conditional(Box::new([value, test, self.resolve_term(otherwise)]))
    }

    fn resolve_all(
        &mut self,
        exprs: &[syntax::Expr],
        resolve: fn(&mut Self, &syntax::Expr) -> Expr,
    ) -> Vec<Expr> {
        exprs.iter().map(|expr| resolve(self, expr)).collect()
    }

    fn resolve_pair(
        &mut self,
        pair: &[syntax::Expr; 2],
        resolve: fn(&mut Self, &syntax::Expr) -> Expr,
    ) -> Box<[Expr; 2]> {
        Box::new([resolve(self, &pair[0]), resolve(self, &pair[1])])
    }

    /// Resolves a bare word in the position of a term.
    fn resolve_word(&mut self, word: &SmolStr, span: Span) -> ExprKind {
        let is_variable = match self.context {
            Context::Theory | Context::Condition => is_variable_letter(word),
            Context::Query(_) => false,
            Context::Answer => {
                word.strip_prefix('_').is_some_and(|number| number.parse::<u32>().is_ok())
            }
        };
        if word == "_" {
            ExprKind::Wildcard
        } else if is_variable || self.find_bound_variable(word).is_some() {
            self.resolve_variable(word, span)
        } else if word == ABSTENTION {
            ExprKind::Abstention
        } else if word == "null" {
            ExprKind::Null
        } else if word.starts_with(char::is_uppercase) {
            ExprKind::Text(word.clone())
        } else {
            self.report(make_ambiguous_word_error(word, span))
        }
    }

    fn find_bound_variable(&self, name: &str) -> Option<VariableId> {
        self.scope.iter().copied().rfind(|id| self.variables[id.index()].name == name)
    }

    fn resolve_variable(&mut self, name: &SmolStr, span: Span) -> ExprKind {
        let is_match =
            |variable: &Variable| variable.binding != Binding::Bound && variable.name == *name;
        let existing = self
            .find_bound_variable(name)
            .or_else(|| Some(VariableId(self.variables.iter().position(is_match)? as u32)));
        let id = existing.unwrap_or_else(|| {
            let parameter_index = match self.context {
                Context::Query(parameters) => {
                    parameters.iter().position(|parameter| parameter == name)
                }
                _ => None,
            };
            self.declare_variable(
                name,
                span,
                parameter_index.map_or(Binding::Free, Binding::Parameter),
            )
        });
        self.variables[id.index()].use_count += 1;
        self.is_used_outside[id.index()] |= !self.is_in_comprehension;
        ExprKind::Variable(id)
    }

    /// Declares a variable for each of `names`, and pushes it on `scope`.
    fn bind_variables(&mut self, names: &[Name]) -> Vec<VariableId> {
        let variables = Vec::from_iter(
            names.iter().map(|name| self.declare_variable(&name.text, name.span, Binding::Bound)),
        );
        self.scope.extend_from_slice(&variables);
        variables
    }

    fn declare_variable(&mut self, name: &SmolStr, span: Span, binding: Binding) -> VariableId {
        self.variables.push(Variable { name: name.clone(), binding, span, use_count: 0 });
        self.is_used_outside.push(false);
        VariableId(self.variables.len() as u32 - 1)
    }

    fn resolve_integer(&mut self, value: i128, span: Span) -> ExprKind {
        i64::try_from(value)
            .map_or_else(|_| self.report_overflow(span, "integers have 64 bits"), ExprKind::Integer)
    }

    fn report_overflow(&mut self, span: Span, limit: &str) -> ExprKind {
        self.report(SpannedDiagnostic::error(
            DiagnosticCode::InvalidLiteral,
            span,
            "this number is too large",
            format!("{limit}; if this one is an identifier, quote it"),
        ))
    }

    #[cold]
    fn report(&mut self, error: SpannedDiagnostic) -> ExprKind {
        self.has_errors = true;
        self.diagnostics.push(error);
        ExprKind::Error
    }

    fn make_expr(&mut self, kind: ExprKind, span: Span, is_bare: bool) -> Expr {
        self.expr_count += 1;
        Expr { id: ExprId(self.expr_count - 1), kind, span, is_bare, reference: None }
    }
}

pub fn make_ambiguous_word_error(word: &str, span: Span) -> SpannedDiagnostic {
    let mut letters = word.chars();
    let capitalised: String =
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    let alternative =
        if capitalised == word { String::new() } else { format!("`{capitalised}` or ") };
    let help = if matches!(word, "null" | "nil" | "none" | "undefined") {
        format!(
            "to test that a field has no value, write `missing(x.field)`; for the text, write `\"{word}\"`"
        )
    } else {
        format!("write `?{word}` for a variable, or {alternative}`\"{word}\"` for a constant")
    };
    SpannedDiagnostic::error(
        DiagnosticCode::AmbiguousWord,
        span,
        format!("`{word}` is neither a variable nor a constant"),
        help,
    )
}
