//! Lints that need only one rule.

use optacc_grammar::{Sources, Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, Function, OrderedMap, Set, is_variable_letter};

use super::time_units::check_time_units;
use crate::hir::{Callee, Comparison, Expr, ExprKind, Rule, VariableId};

pub struct RuleLinter<'l> {
    pub rule: &'l Rule,
    pub sources: &'l Sources,
    pub diagnostics: &'l mut Vec<SpannedDiagnostic>,
}

impl RuleLinter<'_> {
    /// The lints that are accurate even if the rule has an error.
    pub fn check_terms(&mut self, foreign_names: &Set<&str>) {
        for expr in self.rule.formula.walk() {
            self.check_date_spelling(expr);
            self.check_unknown_function(expr, foreign_names);
            check_time_units(expr, self.rule, self.sources, self.diagnostics);
        }
    }

    /// The lints for a rule that has no error.
    pub fn check_variables_and_constants(&mut self) {
        self.check_singletons();
        for expr in self.rule.formula.walk() {
            self.check_leading_zeros(expr);
            self.check_capitalised_variable(expr);
            if let ExprKind::Implies(pair) = &expr.kind {
                let negations =
                    pair[0].walk().filter(|condition| matches!(condition.kind, ExprKind::Not(_)));
                negations.for_each(|negation| self.check_negated_variables(negation));
            }
        }
    }

    /// In `fact Edge(a, b);` the letters are meant as constants. The rule must be a fact.
    pub fn check_accidental_variables(&mut self) {
        let (mut literals, mut stack) = (Vec::new(), vec![&self.rule.formula]);
        while let Some(expr) = stack.pop() {
            match &expr.kind {
                ExprKind::And(operands) => stack.extend(operands),
                ExprKind::Not(operand) if !matches!(operand.kind, ExprKind::And(_)) => {
                    stack.push(operand)
                }
                ExprKind::Call(..) | ExprKind::Compare(..) | ExprKind::Boolean(_) => {
                    literals.push(expr)
                }
                _ => return,
            }
        }
        // A comprehension binds its own variables.
        for literal in
            literals.into_iter().filter(|literal| !literal.walk().any(Expr::has_conditions))
        {
            let mut uses = OrderedMap::<VariableId, (&Expr, usize)>::default();
            for (variable, expr) in
                literal.walk().filter_map(|expr| Some((expr.as_variable()?, expr)))
            {
                uses.entry(variable).or_insert((expr, 0)).1 += 1;
            }
            for (variable, (expr, use_count)) in uses {
                let letter = &self.rule.variable(variable).name;
                if use_count == 1 && expr.is_bare && is_variable_letter(letter) {
                    self.diagnostics.push(SpannedDiagnostic::error(
                        DiagnosticCode::AmbiguousWord,
                        expr.span,
                        format!("`{letter}` is a variable, so this fact would hold of everything"),
                        format!("write `?{letter}` or `_` to mean that, or `{}` or `\"{letter}\"` for a constant", letter.to_uppercase()),
                    ));
                }
            }
        }
    }

    fn warn(
        &mut self,
        code: DiagnosticCode,
        span: Span,
        message: String,
        help: &str,
        fix: Option<String>,
    ) {
        let warning = SpannedDiagnostic::warning(code, span, message, help);
        self.diagnostics.push(match fix {
            Some(replacement) => warning.with_fix(span, replacement),
            None => warning,
        });
    }

    /// `2024-01-31` is a subtraction.
    fn check_date_spelling(&mut self, expr: &Expr) {
        let ExprKind::Arithmetic(..) = expr.kind else { return };
        let text = self.sources.text(expr.span);
        let count_digits = |part: &str| {
            if part.bytes().all(|byte| byte.is_ascii_digit()) { part.len() } else { 0 }
        };
        for (separator, operation) in [('-', "subtraction"), ('/', "division")] {
            if let [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 4] =
                Vec::from_iter(text.splitn(4, separator).map(count_digits))[..]
            {
                let example = if text.find('-') == Some(4) { text } else { "2024-01-31" };
                let fix = optacc_runtime::Value::date(text).map(|date| date.to_string());
                let help = format!("for a date, write `date(\"{example}\")`");
                self.warn(
                    DiagnosticCode::AmbiguousNumber,
                    expr.span,
                    format!("`{text}` is {operation}, not a date"),
                    &help,
                    fix,
                );
            }
        }
    }

    /// `sqrt(n) > 3` orders a compound term, and `upper(t) != "A"` always holds.
    fn check_unknown_function(&mut self, expr: &Expr, foreign_names: &Set<&str>) {
        let (ExprKind::Compare(_, pair) | ExprKind::Arithmetic(_, pair)) = &expr.kind else {
            return;
        };
        let is_equality =
            matches!(expr.kind, ExprKind::Compare(Comparison::Equal | Comparison::NotEqual, _));
        for (operand, other) in [(&pair[0], &pair[1]), (&pair[1], &pair[0])] {
            if let ExprKind::Call(Callee::Constructor, name, _) = &operand.kind
                && !foreign_names.contains(name.text.as_str())
                && (!is_equality
                    || matches!(
                        other.kind,
                        ExprKind::Text(_) | ExprKind::Integer(_) | ExprKind::Decimal(..)
                    ) && !other.is_bare)
            {
                let message = format!(
                    "there is no built-in function `{}`, so this is a compound term",
                    name.text
                );
                let help = "compute the value with a rule, or declare the function `foreign`";
                self.warn(DiagnosticCode::UnknownFunction, name.span, message, help, None);
            }
        }
    }

    fn check_singletons(&mut self) {
        let is_connective = |expr: &Expr| {
            matches!(expr.kind, ExprKind::Implies(_) | ExprKind::Iff(_) | ExprKind::Or(_))
        };
        for (_, variable) in self.rule.free_variables() {
            if variable.use_count == 1
                && !variable.name.starts_with('_')
                && self.rule.formula.walk().any(is_connective)
            {
                let message =
                    format!("the variable `{}` is used only once in this rule", variable.name);
                let help = "correct its spelling, or write `_` if it may be anything";
                self.warn(DiagnosticCode::SingletonVariable, variable.span, message, help, None);
            }
        }
    }

    /// `zip(x, 01234)` tests for the number 1234, where a code is meant. A compound such as `Time(09, 05)` is exempt.
    pub fn check_leading_zeros(&mut self, expr: &Expr) {
        let values = match &expr.kind {
            ExprKind::Compare(Comparison::Equal | Comparison::NotEqual, pair) => &pair[..],
            ExprKind::Call(
                Callee::Predicate | Callee::ForeignPredicate | Callee::TextTest(_),
                _,
                arguments,
            ) if arguments.len() <= 2 => arguments,
            _ => return,
        };
        for value in values {
            if let ExprKind::Integer(number) = value.kind
                && let digits = self.sources.text(value.span)
                && matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..])
            {
                let message = format!(
                    "`{digits}` is the number {number}, so its leading zeros are not compared"
                );
                let help = format!("write \"{digits}\" for a code, or {number} for the number");
                self.warn(DiagnosticCode::AmbiguousNumber, value.span, message, &help, None);
            }
        }
    }

    /// In `age(p, X) & X > 5`, `X` would be a variable in Prolog, but here it is a constant.
    fn check_capitalised_variable(&mut self, expr: &Expr) {
        let operands = match &expr.kind {
            ExprKind::Compare(Comparison::Equal | Comparison::NotEqual, _) => return,
            ExprKind::Compare(_, pair) | ExprKind::Arithmetic(_, pair) => &pair[..],
            ExprKind::Call(
                Callee::TextTest(_) | Callee::Builtin(Function::Lower),
                _,
                arguments,
            ) => &arguments[..1],
            _ => return,
        };
        for operand in
            operands.iter().filter(|operand| operand.is_bare && operand.reference.is_none())
        {
            if let Some(name) = operand.as_text() {
                let message = format!(
                    "`{name}` is the text \"{name}\", since it starts with a capital letter"
                );
                self.warn(
                    DiagnosticCode::AmbiguousWord,
                    operand.span,
                    message,
                    &format!("write `?{name}` for a variable"),
                    None,
                );
            }
        }
    }

    /// As a condition, `!(age(p, a) & a > 5)` holds if some `a` is not such an age, which is always true.
    fn check_negated_variables(&mut self, negation: &Expr) {
        for (id, variable) in self.rule.free_variables() {
            let name = &variable.name;
            if variable.use_count > 1
                && !name.starts_with('_')
                && negation.variables().filter(|&used| used == id).count() == variable.use_count
            {
                let message = format!(
                    "`{name}` is used only inside this negation, so the condition holds if it fails for even one `{name}`"
                );
                let help =
                    format!("to say that there is no such value, write `!(exists {name}: …)`");
                self.warn(DiagnosticCode::SingletonVariable, variable.span, message, &help, None);
            }
        }
    }
}
