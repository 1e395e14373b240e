//! Lowers terms. Each subterm that is computed or looked up becomes a goal and a result variable.

use crate::resolve::make_ambiguous_word_error;
use optacc_grammar::Span;
use optacc_runtime::EvaluationError;
use optacc_runtime::text::{Pattern, TemplatePart, parse_template};
use optacc_runtime::{DiagnosticCode, Function, Scalar, Test};

use super::Scope;
use crate::hir::{Callee, Expr, ExprKind, Name, get_arithmetic_function};
use crate::term::{Arguments, Goal, PackedSpan, Term};

impl Scope<'_, '_> {
    /// After an error, returns an arbitrary term.
    pub fn lower_term(&mut self, expr: &Expr) -> Term {
        match &expr.kind {
            ExprKind::Wildcard => {
                let variable = self.create_variable();
                self.wildcards.iter_mut().for_each(|wildcards| wildcards.push(variable));
                variable
            }
            ExprKind::Variable(variable) => self.lower_variable(*variable),
            ExprKind::Abstention => Term::ABSTENTION,
            ExprKind::Null => {
                self.diagnostics.push(make_ambiguous_word_error("null", expr.span));
                Term::NIL
            }
            ExprKind::Lookup(names, keys) => self.lower_table_lookup(names, keys, expr.span),
            ExprKind::Conditional(parts) => self.lower_conditional(parts, expr.span),
            ExprKind::Text(text) => self.terms.intern_text(text),
            ExprKind::Integer(integer) => self.terms.intern_number((*integer).into()),
            ExprKind::Decimal(number, _) => self.terms.intern_number(*number),
            ExprKind::Negative(operand) => {
                let operand = self.lower_term(operand);
                self.add_computation(Function::Subtract, Term::from_usize(0), operand, expr.span)
            }
            ExprKind::Arithmetic(operator, pair) => {
                let (a, b) = (self.lower_term(&pair[0]), self.lower_term(&pair[1]));
                self.add_computation(get_arithmetic_function(*operator), a, b, expr.span)
            }
            ExprKind::Call(callee, name, arguments) => {
                self.lower_application(*callee, name, arguments, expr.span)
            }
            ExprKind::List(items, tail) => {
                let items: Vec<Term> = items.iter().map(|item| self.lower_term(item)).collect();
                let tail = tail.as_ref().map_or(Term::NIL, |tail| self.lower_term(tail));
                self.terms.intern_list(&items, tail)
            }
            ExprKind::Boolean(value) => self.terms.intern_text(&value.to_string()),
            ExprKind::Field(subject, name) => self.lower_field_value(subject, name),
            ExprKind::ForMembers(_, parts) => self.lower_comprehension(
                expr.binders(),
                Some(&parts[1]),
                &parts[0],
                parts.get(2),
                expr.span,
            ),
            ExprKind::ForBindings(variables, pair) => {
                self.lower_comprehension(variables, None, &pair[0], Some(&pair[1]), expr.span)
            }
            _ => Term::NIL,
        }
    }

    fn lower_application(
        &mut self,
        callee: Callee,
        name: &Name,
        arguments: &[Expr],
        span: Span,
    ) -> Term {
        let values: Arguments =
            arguments.iter().map(|argument| self.lower_term(argument)).collect();
        let Some(functor) = self.intern_functor(&name.text, name.span, values.len()) else {
            return Term::NIL;
        };
        if let Callee::Builtin(function) = callee {
            return self.lower_built_in(function, &values, arguments, span);
        }
        let compound = self.terms.intern_compound(functor, &values);
        if callee == Callee::ForeignFunction {
            return self.add_computation(Function::Foreign, compound, Term::from_usize(0), span);
        }
        self.functions.extend((!self.terms.is_ground(compound)).then_some((functor, name.span)));
        compound
    }

    fn lower_built_in(
        &mut self,
        function: Function,
        values: &[Term],
        arguments: &[Expr],
        span: Span,
    ) -> Term {
        match *values {
            [text, pattern, template] if function == Function::Extract => {
                let parsed = self.check_pattern(pattern, arguments[1].span);
                self.check_template(template, parsed.as_ref(), arguments[2].span);
                let packed_arguments = self.terms.intern_list(&[pattern, template], Term::NIL);
                self.add_computation(function, text, packed_arguments, span)
            }
            [text]
                if function.takes_date()
                    && let Some(Err(error)) = self.terms.as_text(text).map(|text| {
                        Scalar::Text(text.into()).apply_function(function, Scalar::Number(0.into()))
                    }) =>
            {
                self.report_error(
                    DiagnosticCode::InvalidLiteral,
                    arguments[0].span,
                    "this is not a date",
                    error.get_message_and_fix().1,
                )
            }
            _ => {
                if function.is_accumulation() {
                    self.sums.add_operand(values[0]);
                    if arguments[0].as_field().is_some_and(|(_, name)| self.is_decided_list(name)) {
                        self.sums.add_decided_list(values[0], arguments[0].span);
                    }
                }
                let (mut result, mut operands) = (values[0], values[1..].iter().copied());
                for step in function.list_steps(values.len()) {
                    let operand = operands.next().unwrap_or(Term::from_usize(0));
                    if let Some(error) = self.find_calendar_error(step, result, operand) {
                        let (problem, help) = error.get_message_and_fix();
                        return self.report_error(
                            DiagnosticCode::InvalidLiteral,
                            span,
                            format!("this {problem}"),
                            help,
                        );
                    }
                    result = self.add_computation(step, result, operand, span);
                }
                result
            }
        }
    }

    /// The error in a time zone or a date that is written out, which no condition could avoid.
    fn find_calendar_error(&self, function: Function, a: Term, b: Term) -> Option<EvaluationError> {
        let first = match function {
            Function::InZone => Scalar::Text("2000-01-01".into()),
            Function::StartOfMonth | Function::WithDay => self.terms.as_scalar(a)?,
            _ => return None,
        };
        first.apply_function(function, self.terms.as_scalar(b)?).err()
    }

    /// Reports the first error in `template`, if it is a string literal. Its groups are checked if `pattern` is known.
    fn check_template(&mut self, template: Term, pattern: Option<&Pattern>, span: Span) {
        let describe_error = |part| match part {
            TemplatePart::UnescapedDollar => Some((
                "this template has a `$` that is not part of `${…}` or `$$`".to_owned(),
                "write `${1}` or `${name}` for a group, or `$$` for a dollar sign",
            )),
            TemplatePart::Group(group)
                if pattern.is_some_and(|pattern| pattern.find_group(group).is_none()) =>
            {
                Some((
                    format!(
                        "the template refers to the group `${{{group}}}`, which the pattern does not define"
                    ),
                    "correct the template, or add the group to the pattern; `${0}` is the whole match",
                ))
            }
            _ => None,
        };
        let error = self
            .terms
            .as_text(template)
            .and_then(|template| parse_template(template).find_map(describe_error));
        if let Some((message, help)) = error {
            self.report_error(DiagnosticCode::InvalidLiteral, span, message, help);
        }
    }

    /// Folds constant operands. An evaluation error is deferred to run time, where another condition may fail first.
    pub(super) fn add_computation(
        &mut self,
        function: Function,
        a: Term,
        b: Term,
        span: Span,
    ) -> Term {
        let is_scalar =
            function.takes_numbers() || function.takes_date() || function.is_calendar_arithmetic();
        let scalars = self.terms.as_scalar(a).zip(self.terms.as_scalar(b)).filter(|_| is_scalar);
        if let Some(Ok(value)) =
            scalars.map(|(a, b)| a.apply_function(function, b).map(Scalar::into_owned))
        {
            return self.terms.intern_scalar(&value);
        }
        let (result, packed_span) = (self.create_variable(), self.pack_span(span));
        self.computations.push(self.terms.intern_goal(Goal::Compute(
            function,
            a,
            b,
            result,
            packed_span,
        )));
        if function.is_partial() {
            self.computations.push(self.terms.intern_goal(Goal::Test(
                Test::Differ,
                result,
                Term::NO_VALUE,
                PackedSpan::NONE,
            )));
        }
        result
    }
}
