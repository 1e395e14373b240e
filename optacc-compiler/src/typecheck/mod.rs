//! Infers the type of each term, and checks it against the records and decisions.
//!
//! A variable takes its type from a `decide` that it is used with, or from the field or list that it comes from.
//! A term of unknown type passes every check.

mod fields;
mod links;
mod operators;
mod tables;

pub use links::check_links;

use optacc_grammar::{Sources, Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, Function, Set, Type, Value, find_nearest};

use crate::hir::{
    Callee, Comparison, Expr, ExprKind, Hir, Rule, Schema, StatementKind, is_comparable,
};

/// What the checker needs to know of the whole theory.
struct Environment<'h> {
    schema: &'h Schema,
    sources: &'h Sources,
    foreign_names: Set<&'h str>,
    /// The predicates that some statement may conclude or declare. Such a name is not a typo for a field.
    defined_names: Set<&'h str>,
}

/// The state of one pass over one rule.
struct Checker<'c> {
    environment: &'c Environment<'c>,
    variable_types: Vec<Option<Type>>,
    /// Indexed by `ExprId`. The outer `None` means that this pass has not visited the expression.
    expr_types: Vec<Option<Option<Type>>>,
    errors: Vec<SpannedDiagnostic>,
}

/// Stores the types in each rule of `hir`. A theory with no declarations has no type errors.
pub fn check_types(hir: &mut Hir, schema: &Schema, sources: &Sources) -> Vec<SpannedDiagnostic> {
    let (environment, mut errors) = (Environment::new(hir, schema, sources), Vec::new());
    let mut types =
        Vec::from_iter(hir.rules().map(|rule| environment.check_rule(rule, &mut errors)))
            .into_iter();
    for rule in hir.statements.iter_mut().flat_map(|statement| statement.rules_mut()) {
        rule.types = types.next().unwrap_or_default();
    }
    errors
}

impl<'h> Environment<'h> {
    fn new(hir: &'h Hir, schema: &'h Schema, sources: &'h Sources) -> Self {
        let (foreign_names, mut defined_names) = (hir.foreign_names(), Set::default());
        for statement in hir.statements.iter().filter(|_| !schema.is_empty()) {
            match &statement.kind {
                StatementKind::Default(name, ..) => _ = defined_names.insert(name.text.as_str()),
                StatementKind::Closed(predicates) => defined_names
                    .extend(predicates.iter().map(|predicate| predicate.name.text.as_str())),
                _ => {}
            }
            for expr in statement.rules().iter().flat_map(|rule| rule.conclusion().walk()) {
                if let ExprKind::Call(_, name, _) = &expr.kind {
                    defined_names.insert(&name.text);
                }
            }
        }
        defined_names.extend(&foreign_names);
        Self { schema, sources, foreign_names, defined_names }
    }

    fn check_rule(&self, rule: &Rule, errors: &mut Vec<SpannedDiagnostic>) -> Vec<Option<Type>> {
        if self.schema.is_empty() && rule.is_row() {
            return Vec::new();
        }
        let mut checker = Checker {
            environment: self,
            variable_types: vec![None; rule.variables.len()],
            expr_types: Vec::new(),
            errors: Vec::new(),
        };
        // A variable may be used before the expression that gives it a type, so repeat until no more become known.
        let mut previous_count = None;
        loop {
            let typed_count = checker.variable_types.iter().flatten().count();
            if previous_count.replace(typed_count) == Some(typed_count) {
                break;
            }
            checker.errors.clear();
            checker.expr_types = vec![None; rule.expr_count as usize];
            checker.check_formula(&rule.formula);
            checker.check_conclusion(rule.conclusion());
        }
        for error in checker.errors.into_iter().filter(|_| !self.schema.is_empty()) {
            let is_in_definition = !(rule.span.start..rule.span.end).contains(&error.span.start);
            errors.push(if is_in_definition {
                error.with_label(rule.span, "when it is used here")
            } else {
                error
            });
        }
        checker.expr_types.into_iter().map(Option::flatten).collect()
    }
}

impl<'c> Checker<'c> {
    fn get_text(&self, expr: &Expr) -> &'c str {
        self.environment.sources.text(expr.span)
    }

    fn report_mismatch(&mut self, span: Span, message: String, help: &str) {
        self.errors.push(SpannedDiagnostic::error(
            DiagnosticCode::TypeMismatch,
            span,
            message,
            help,
        ));
    }

    fn check_formula(&mut self, formula: &Expr) {
        match &formula.kind {
            ExprKind::Field(..) => self.expect_type(formula, &Type::Bool, "a test"),
            ExprKind::Compare(comparison, pair) => {
                let is_ordering = !matches!(comparison, Comparison::Equal | Comparison::NotEqual);
                if let Some(
                    unordered @ (Type::Choice(_) | Type::Bool | Type::Record(_) | Type::List(_)),
                ) = self.check_comparison(&pair[0], &pair[1]).filter(|_| is_ordering)
                {
                    self.report_mismatch(
                        formula.span,
                        format!("values of `{unordered}` have no order"),
                        "test for the values that you mean, with `=` or `in`",
                    );
                }
            }
            ExprKind::In(pair) => self.check_membership(&pair[0], &pair[1]),
            ExprKind::Call(Callee::TextTest(_), name, arguments) => {
                for argument in arguments {
                    self.expect_text(argument, &name.text);
                }
            }
            ExprKind::Call(Callee::Predicate, name, cells)
                if let Some((_, table)) = self.environment.schema.find_table(&name.text) =>
            {
                self.check_row(table, name, cells)
            }
            ExprKind::Call(_, name, arguments) => self.check_atom(name, arguments),
            _ => formula.children().for_each(|child| self.check_formula(child)),
        }
    }

    fn check_membership(&mut self, item: &Expr, list: &Expr) {
        if let ExprKind::List(members, None) = &list.kind {
            return members.iter().for_each(|member| _ = self.check_comparison(item, member));
        }
        match self.infer_item_type(list) {
            Some(item_type) => {
                self.expect_type(item, &item_type, &format!("an item of `{}`", self.get_text(list)))
            }
            None => _ = self.infer_type(item),
        }
    }

    /// An integer can be compared with a decimal, but an integer decision cannot be given one.
    fn check_conclusion(&mut self, conclusion: &Expr) {
        match &conclusion.kind {
            ExprKind::Implies(pair) => self.check_conclusion(&pair[1]),
            ExprKind::And(operands) => {
                operands.iter().for_each(|operand| self.check_conclusion(operand))
            }
            ExprKind::Compare(Comparison::Equal, pair)
                if let Some((_, name)) = pair[0].as_field()
                    && self.errors.is_empty()
                    && self
                        .environment
                        .schema
                        .find_decision(&name.text)
                        .is_some_and(|field| field.value_type == Type::Integer)
                    && self.infer_type(&pair[1]) == Some(Type::Decimal) =>
            {
                self.report_mismatch(
                    pair[1].span,
                    format!(
                        "`{}` may have a fraction, but `{}` is `integer`",
                        self.get_text(&pair[1]),
                        name.text
                    ),
                    "put it in `floor(…)` or `round(…, 0)`, or declare the decision `decimal`",
                );
            }
            ExprKind::Compare(Comparison::Equal, pair) if self.errors.is_empty() => {
                _ = self.check_range(pair)
            }
            _ => {}
        }
    }

    /// Reports a constant that is outside the range of the input `field`, in every record that has that field.
    fn check_range(&mut self, [field, constant]: &[Expr; 2]) -> Option<()> {
        let ((_, name), mut error) = (field.as_field()?, None);
        for input in self.environment.schema.inputs.iter().filter(|input| input.name == name.text) {
            error = Some(input.range.as_ref()?.find_range_error(&constant.evaluate()?)?);
        }
        let (problem, help) = error.as_ref()?.rsplit_once("; ")?;
        self.report_mismatch(constant.span, format!("in `{}`, {problem}", name.text), help);
        Some(())
    }

    /// Checks that two terms can be compared, and returns their type.
    fn check_comparison(&mut self, left: &Expr, right: &Expr) -> Option<Type> {
        let is_literal =
            |term: &Expr| term.literal_type().is_some() || matches!(term.kind, ExprKind::List(..));
        let (first, second) = if is_literal(left) { (right, left) } else { (left, right) };
        // A literal does not determine a variable's type: `Low` may be a text or a choice.
        let (common_type, typed, other) = match self.infer_type(first) {
            Some(first_type) => (first_type, first, second),
            None if is_literal(second) => return None,
            None => (self.infer_type(second)?, second, first),
        };
        self.expect_type(other, &common_type, &format!("`{}`", self.get_text(typed)));
        Some(common_type)
    }

    /// `description` names the term or field that has the type `expected`.
    fn expect_type(&mut self, term: &Expr, expected: &Type, description: &str) {
        if let Some(variable) = term.as_variable() {
            self.variable_types[variable.index()].get_or_insert_with(|| expected.clone());
        }
        let (source_text, mut replacement) = (self.get_text(term), None);
        let help = match (&term.kind, expected) {
            (ExprKind::Text(text), Type::Choice(choices)) if !choices.contains(text) => {
                let error = SpannedDiagnostic::error(
                    DiagnosticCode::UnknownChoice,
                    term.span,
                    format!("`{source_text}` is not a value of {description}"),
                    format!("write one of `{expected}`"),
                );
                let nearest = find_nearest(text, choices.iter().map(|choice| choice.as_str()));
                return self.errors.push(error.with_suggestion(nearest.map(Value::from)));
            }
            (ExprKind::Text(_), Type::Text | Type::Choice(_) | Type::Record(_)) => return,
            (ExprKind::Text(text), Type::Bool) if matches!(text.as_str(), "true" | "false") => {
                return;
            }
            (ExprKind::Text(text), Type::Date | Type::Timestamp) => {
                format!("write `{}`", replacement.insert(format!("{expected}({text:?})")))
            }
            (ExprKind::Conditional(parts), _) => {
                self.infer_type(term);
                return [&parts[0], &parts[2]]
                    .into_iter()
                    .for_each(|branch| self.expect_type(branch, expected, description));
            }
            (ExprKind::List(items, None), Type::List(item_type)) => {
                let description = format!("an item of {description}");
                return items
                    .iter()
                    .for_each(|item| self.expect_type(item, item_type, &description));
            }
            (ExprKind::List(..), _) => {
                "to accept any of several values, write `in` before the list".to_owned()
            }
            (ExprKind::Integer(_) | ExprKind::Decimal(..), Type::Text) => {
                format!("write {}", replacement.insert(format!("\"{source_text}\"")))
            }
            (ExprKind::Call(Callee::Constructor, name, arguments), _)
                if !self.environment.foreign_names.contains(name.text.as_str()) =>
            {
                let error = SpannedDiagnostic::error(
                    DiagnosticCode::UnknownFunction,
                    name.span,
                    format!(
                        "there is no function `{}` of {} arguments",
                        name.text,
                        arguments.len()
                    ),
                    "check its name and its number of arguments, or declare it `foreign`",
                );
                return self
                    .errors
                    .push(error.with_suggestion(find_nearest(&name.text, Function::iter_names())));
            }
            (_, Type::List(_)) => "to test for one item, use `in`".to_owned(),
            _ => "correct one of them".to_owned(),
        };
        if let Some(actual) =
            self.infer_type(term).filter(|actual| !is_comparable(actual, expected))
        {
            let message =
                format!("`{source_text}` is `{actual}`, but {description} is `{expected}`");
            let error =
                SpannedDiagnostic::error(DiagnosticCode::TypeMismatch, term.span, message, help);
            self.errors.push(match replacement {
                Some(replacement) => error.with_fix(term.span, replacement),
                None => error,
            });
        }
    }

    /// Each term but a variable is visited once in a pass, so nested comprehensions take linear time.
    fn infer_type(&mut self, term: &Expr) -> Option<Type> {
        let index = term.id.0 as usize;
        if let Some(known) = self.expr_types[index].clone().filter(|_| term.as_variable().is_none())
        {
            return known;
        }
        let make_list = |item_type| Type::List(Box::new(item_type));
        let inferred = match &term.kind {
            ExprKind::Variable(variable) => self.variable_types[variable.index()].clone(),
            ExprKind::Field(owner, name) => self.infer_field_type(owner, name),
            ExprKind::Negative(operand) => self.expect_number(operand),
            ExprKind::Arithmetic(operator, pair) => self.infer_arithmetic(*operator, pair, term),
            ExprKind::Call(Callee::Builtin(function), name, arguments) => {
                self.infer_builtin(*function, name, arguments)
            }
            ExprKind::Call(..) => {
                term.children().for_each(|argument| _ = self.infer_type(argument));
                None
            }
            ExprKind::List(..) => {
                let types = Vec::from_iter(term.children().map(|item| self.infer_type(item)));
                types.into_iter().next().flatten().map(make_list)
            }
            ExprKind::Lookup(names, keys) => self.infer_lookup_type(names, keys),
            ExprKind::Conditional(parts) => self.infer_conditional_type(parts),
            ExprKind::ForMembers(variables, children) => {
                if let Some(member_type) = self.infer_item_type(&children[1]) {
                    self.variable_types[variables[0].index()] = Some(member_type);
                }
                children[2..].iter().for_each(|condition| self.check_formula(condition));
                self.infer_type(&children[0]).map(make_list)
            }
            ExprKind::ForBindings(_, pair) => {
                self.check_formula(&pair[1]);
                self.infer_type(&pair[0]).map(make_list)
            }
            _ => term.literal_type(),
        };
        self.expr_types[index] = Some(inferred.clone());
        inferred
    }
}
