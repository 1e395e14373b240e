//! Lowers literals: atoms, comparisons and field syntax.

use crate::term::Role;
use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::text::Pattern;
use optacc_runtime::{DiagnosticCode, Function, Test, Type};

use super::{ClosedRequirement, RuleSide, Scope};
use crate::hir::{Callee, Comparison, Expr, ExprKind, Name, Quantifier};
use crate::lower::formula::{Atom, Formula};
use crate::term::{Arguments, Functor, Goal, Tag, Term};

impl Scope<'_, '_> {
    /// Returns the atom, and whether `expr` asserts it (`true`) or negates it. `None` after an error.
    #[inline]
    pub fn lower_literal(&mut self, expr: &Expr) -> Option<(Atom, bool)> {
        let (goal, is_asserted, span) = match &expr.kind {
            ExprKind::Call(callee, name, arguments) => {
                (self.lower_call(*callee, name, arguments)?, true, name.span)
            }
            ExprKind::Field(subject, name) if self.reads_tested_fields => {
                let (value, boolean) =
                    (self.lower_field_value(subject, name), self.terms.intern_text("true"));
                (self.terms.intern_goal(Goal::Unify(value, boolean)), true, name.span)
            }
            // Under a negation, `x.vip` lowers to "not `vip(x, "false")`", so that `!x.vip` reduces to that atom.
            ExprKind::Field(subject, name) => {
                let boolean = self.terms.intern_text(&self.is_positive.to_string());
                (self.lower_field_atom(subject, name, |_| boolean)?, self.is_positive, name.span)
            }
            ExprKind::Compare(comparison, pair)
                if let Some((subject, name, value)) = self.as_assignment(*comparison, pair) =>
            {
                (
                    self.lower_field_atom(subject, name, |scope| scope.lower_term(value))?,
                    *comparison == Comparison::Equal,
                    name.span,
                )
            }
            ExprKind::Compare(comparison, pair) => {
                (self.lower_comparison(*comparison, pair, expr.span), true, expr.span)
            }
            ExprKind::In(pair) => (self.lower_membership(pair)?, true, expr.span),
            _ => return None,
        };
        if self.side == RuleSide::Conclusion && is_asserted == self.is_positive {
            self.restrict_to_choice(goal);
        }
        Some((self.make_atom(goal, span), is_asserted))
    }

    fn make_atom(&mut self, goal: Term, span: Span) -> Atom {
        Atom {
            goal,
            computations: std::mem::take(&mut self.computations),
            is_definition: false,
            span,
        }
    }

    /// The subject, name and value of `x.f = T`, if it lowers to the atom `f(x, T)`. A condition that tests for
    /// inequality must read the field instead.
    fn as_assignment<'e>(
        &self,
        comparison: Comparison,
        [a, b]: &'e [Expr; 2],
    ) -> Option<(&'e Expr, &'e Name, &'e Expr)> {
        let asserts_equality = match comparison {
            Comparison::Equal => self.is_positive,
            Comparison::NotEqual => !self.is_positive,
            _ => return None,
        };
        match (&a.kind, &b.kind) {
            _ if self.reads_tested_fields
                || !asserts_equality && self.side == RuleSide::Condition =>
            {
                None
            }
            (ExprKind::Field(subject, name), _) => Some((&**subject, name, b)),
            (_, ExprKind::Field(subject, name)) => Some((&**subject, name, a)),
            _ => None,
        }
        .filter(|(_, name, _)| !self.is_decided_list(name))
    }

    fn lower_comparison(&mut self, comparison: Comparison, pair: &[Expr; 2], span: Span) -> Term {
        let (a, b, packed_span) =
            (self.lower_term(&pair[0]), self.lower_term(&pair[1]), self.pack_span(span));
        if comparison == Comparison::Equal {
            self.check_list_equation(pair, [a, b], span);
            self.sums.add_flow(a, b);
            self.sums.add_flow(b, a);
        }
        self.terms.intern_goal(match comparison {
            Comparison::Equal => Goal::Unify(a, b),
            Comparison::NotEqual => Goal::Test(Test::Differ, a, b, packed_span),
            Comparison::Less => Goal::Test(Test::Less, a, b, packed_span),
            Comparison::LessEqual => Goal::Test(Test::LessEqual, a, b, packed_span),
            Comparison::Greater => Goal::Test(Test::Greater, a, b, packed_span),
            Comparison::GreaterEqual => Goal::Test(Test::GreaterEqual, a, b, packed_span),
        })
    }

    fn lower_membership(&mut self, [item, list]: &[Expr; 2]) -> Option<Term> {
        match &list.kind {
            ExprKind::Field(subject, name) if self.tests_settled_items(name) => {
                Some(self.lower_settled_test(subject, name, |scope| scope.lower_term(item)))
            }
            ExprKind::Field(subject, name) if self.is_decided_list(name) => {
                self.lower_field_atom(subject, name, |scope| scope.lower_term(item))
            }
            _ => {
                let arguments = [self.lower_term(item), self.lower_list(list)];
                Some(self.terms.intern_compound(Functor::MEMBER, &arguments))
            }
        }
    }

    /// Lowers the conclusion `x.f in [A, B]` on a decided choice, or its negation, to a denial of each excluded value.
    pub(super) fn lower_choice_restriction(&mut self, [item, list]: &[Expr; 2]) -> Option<Formula> {
        let (ExprKind::Field(subject, name), ExprKind::List(listed_values, None)) =
            (&item.kind, &list.kind)
        else {
            return None;
        };
        let Type::Choice(choices) = &self.schema.find_decision(&name.text)?.value_type else {
            return None;
        };
        let listed_values =
            listed_values.iter().map(|value| value.as_text().filter(|text| choices.contains(text)));
        let listed_values = listed_values
            .collect::<Option<Vec<_>>>()
            .filter(|_| self.side == RuleSide::Conclusion)?;
        let (subject, field) = (self.lower_term(subject), self.intern_field(name)?);
        let (template_atom, is_positive) = (self.make_atom(subject, name.span), self.is_positive);
        let excluded = choices
            .iter()
            .filter(|choice| listed_values.contains(choice) != is_positive)
            .map(|choice| {
                let value = self.terms.intern_text(choice);
                Formula::Atom(Atom {
                    goal: self.terms.intern_compound(field, &[subject, value]),
                    ..template_atom.clone()
                })
            });
        let disjunction = Formula::Or(excluded.collect());
        Some(if is_positive { Formula::Not(Box::new(disjunction)) } else { disjunction })
    }

    /// Lowers a term whose value must be a list.
    pub(super) fn lower_list(&mut self, expr: &Expr) -> Term {
        let list = self.lower_term(expr);
        if matches!(expr.kind, ExprKind::List(..)) {
            list
        } else {
            let items = self.add_computation(Function::Items, list, Term::from_usize(0), expr.span);
            self.sums.add_flow(list, items);
            items
        }
    }

    pub(super) fn is_decided_list(&self, name: &Name) -> bool {
        self.schema
            .find_decision(&name.text)
            .is_some_and(|field| matches!(field.value_type, Type::List(_)))
    }

    /// Adds a membership condition, so that a rule does not apply if it would conclude a value outside the choice.
    fn restrict_to_choice(&mut self, goal: Term) {
        let (&[_, value], Role::Call) = (self.terms.get_arguments(goal), goal.functor().role())
        else {
            return;
        };
        if let Some(Type::Choice(choices)) = self
            .schema
            .find_decision(self.terms.get_name(goal.functor()))
            .map(|field| field.value_type.item_type())
            && value.has_tag(Tag::Variable)
        {
            let choices =
                Vec::from_iter(choices.iter().map(|choice| self.terms.intern_text(choice)));
            let choices = self.terms.intern_list(&choices, Term::NIL);
            self.computations.push(self.terms.intern_compound(Functor::MEMBER, &[value, choices]));
        }
    }

    fn intern_field(&mut self, name: &Name) -> Option<Functor> {
        let field = self.intern_functor(&name.text, name.span, 2)?;
        self.field_predicates.push(field);
        self.closed_requirements.extend(self.is_in_comprehension.then_some((
            field,
            name.span,
            ClosedRequirement::Field,
        )));
        Some(field)
    }

    fn lower_field_atom(
        &mut self,
        subject: &Expr,
        name: &Name,
        lower_value: impl FnOnce(&mut Self) -> Term,
    ) -> Option<Term> {
        if self.find_settled_decision(name).is_some() {
            return Some(self.lower_settled_test(subject, name, lower_value));
        }
        let (arguments, field) =
            ([self.lower_term(subject), lower_value(self)], self.intern_field(name)?);
        Some(self.terms.intern_compound(field, &arguments))
    }

    /// Lowers `subject.name` to the variable that holds its value.
    pub(super) fn lower_field_value(&mut self, subject: &Expr, name: &Name) -> Term {
        if self.is_decided_list(name) || self.find_settled_decision(name).is_some() {
            return self.lower_settled_value(subject, name);
        }
        let (subject, Some(field)) = (self.lower_term(subject), self.intern_field(name)) else {
            return Term::NIL;
        };
        let cached = self
            .fields
            .iter()
            .find(|entry| (entry.0, entry.1) == (subject, field))
            .map(|entry| entry.2);
        let value = cached.unwrap_or_else(|| self.create_variable());
        self.fields.extend(cached.is_none().then_some((subject, field, value)));
        self.computations.push(self.terms.intern_compound(field, &[subject, value]));
        value
    }

    /// `None` unless `expr` is `missing(x.f)`, which also holds if an intermediate field has no value.
    pub fn lower_missing(&mut self, expr: &Expr) -> Option<Formula> {
        let ExprKind::Call(Callee::Missing, _, arguments) = &expr.kind else { return None };
        let term = arguments.first()?;
        let is_nested_path =
            |subject: &Expr| subject.as_field().is_some() && self.is_in_comprehension;
        let Some((subject, name)) = term
            .as_field()
            .filter(|(subject, _)| !self.is_decision_path(term) && !is_nested_path(subject))
        else {
            let goal = self.lower_absence(term, expr.span);
            return Some(Formula::Atom(self.make_atom(goal, expr.span)));
        };
        let (outer_fields, value) = (std::mem::take(&mut self.fields), self.create_variable());
        let goal = self.lower_field_atom(subject, name, |_| value)?;
        self.fields = outer_fields;
        let atom = self.make_atom(goal, name.span);
        self.closed_requirements.extend(
            atom.iter_calls().map(|call| (call.functor(), name.span, ClosedRequirement::Missing)),
        );
        Some(Formula::Not(Box::new(Formula::Quantified(
            Quantifier::Exists,
            vec![value],
            Box::new(Formula::Atom(atom)),
        ))))
    }

    #[inline]
    fn lower_call(&mut self, callee: Callee, name: &Name, arguments: &[Expr]) -> Option<Term> {
        let span = name.span;
        if let [subject, value] = arguments
            && callee == Callee::Predicate
            && (self.find_settled_decision(name).is_some() || self.tests_settled_items(name))
        {
            return Some(self.lower_settled_test(subject, name, |scope| scope.lower_term(value)));
        }
        let values: Arguments = match self.schema.find_table(&name.text) {
            Some((_, table)) => self.lower_cells(table, arguments),
            None => arguments.iter().map(|argument| self.lower_term(argument)).collect(),
        };
        if let (&[a, b], Callee::TextTest(test)) = (&values[..], callee) {
            if test == Test::Matches {
                self.check_pattern(b, arguments[1].span);
            }
            let packed_span = self.pack_span(span.to(arguments[1].span));
            return Some(self.terms.intern_goal(Goal::Test(test, a, b, packed_span)));
        }
        let functor = self.intern_functor(&name.text, span, values.len())?;
        let call = self.terms.intern_compound(functor, &values);
        if callee != Callee::ForeignPredicate {
            self.closed_requirements.extend(self.is_in_comprehension.then_some((
                functor,
                span,
                ClosedRequirement::Atom,
            )));
            return Some(call);
        }
        let (result, true_value) = (
            self.add_computation(Function::Foreign, call, Term::from_usize(0), span),
            self.terms.intern_text("true"),
        );
        Some(self.terms.intern_goal(Goal::Unify(result, true_value)))
    }

    /// Returns the parsed `pattern`, if it is a string literal and valid.
    pub(super) fn check_pattern(&mut self, pattern: Term, span: Span) -> Option<Pattern> {
        self.patterns.extend(pattern.has_tag(Tag::Text).then_some(pattern));
        let parsed = Pattern::new(self.terms.as_text(pattern)?);
        if let Err(cause) = &parsed {
            let help = "correct it, or use `contains` to look for plain text";
            self.diagnostics.push(SpannedDiagnostic::error(
                DiagnosticCode::InvalidLiteral,
                span,
                format!("invalid regular expression: {cause}"),
                help,
            ));
        }
        parsed.ok()
    }
}
