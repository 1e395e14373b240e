//! Encodes the terms whose value is not a list.

use optacc_compiler::hir::{Callee, Comparison, Expr, ExprKind, get_arithmetic_function};
use optacc_runtime::{Function, Type};

use super::{Encoder, Operand, Scope, Term};
use crate::symbolic::graph::{FALSE, Formula, InputId, Lit, Node, NodeId, TRUE};

/// Whether `expr` has a variable or a `_` that nothing gives a value.
pub fn is_open(expr: &Expr, scope: &Scope) -> bool {
    expr.is_wildcard()
        || expr.free_variables().any(|variable| scope.find_binding(variable).is_none())
}

impl<'s> Encoder<'s, '_> {
    /// `None` if `expr` is `IDK`, has an unbound variable, or may have several values.
    pub(super) fn encode_term(&mut self, expr: &'s Expr, scope: &Scope) -> Option<Term> {
        match &expr.kind {
            ExprKind::Variable(variable) => match scope.find_binding(*variable)? {
                Operand::Term(term) => Some(*term),
                Operand::List(_) => None,
            },
            ExprKind::Wildcard | ExprKind::Abstention => None,
            ExprKind::Field(owner, name) => {
                let owner = self.encode_term(owner, scope)?;
                self.encode_field(owner, &name.text, scope)
            }
            _ if let Some(value) = expr.evaluate() => {
                Some(Term::from_node(self.graph.add_constant(value)))
            }
            _ if is_open(expr, scope) => None,
            _ => {
                // A field outside a comprehension or a conditional gives a solution for each of its values.
                let has_single_value = |encoder: &mut Self, part| {
                    encoder.encode_list(part, scope).is_some()
                        || encoder.encode_term(part, scope).is_some()
                };
                self.encode_computation(expr, scope).or_else(|| {
                    let is_one_term = expr.has_conditions()
                        || expr.children().all(|part| has_single_value(self, part));
                    is_one_term.then(|| self.encode_opaque(&[expr], None, scope))
                })
            }
        }
    }

    pub(super) fn encode_terms(&mut self, exprs: &'s [Expr], scope: &Scope) -> Option<Vec<Term>> {
        exprs.iter().map(|expr| self.encode_term(expr, scope)).collect()
    }

    /// `None` unless the field is an input or a single-valued decision.
    pub(super) fn encode_field(&mut self, owner: Term, name: &str, scope: &Scope) -> Option<Term> {
        let input = self.graph.as_input(owner.node)?;
        let field = match &scope.candidate {
            Some((bounded, candidate)) if bounded == name => Term::from_node(*candidate),
            _ if self.rulebook.is_concluded(name) => self.read_value(name, input)?,
            // A field of anything but the input or a declared record may be looked up in a table.
            _ if !self.is_subject(input) && self.has_rows(name) => return None,
            _ => {
                let field = self.graph.add_field(input, name)?;
                Term {
                    has_value: self.graph.inputs[field].is_present,
                    ..Term::from_node(self.graph.inputs[field].node)
                }
            }
        };
        Some(self.add_operands(field, &[owner]))
    }

    /// Whether `input` is the input itself or a declared record, and so is certainly not a named individual.
    pub(super) fn is_subject(&self, input: InputId) -> bool {
        input == InputId::default() || self.graph.inputs[input].as_record().is_some()
    }

    /// `result`, which has a value only if the `operands` do.
    pub(super) fn add_operands(&mut self, result: Term, operands: &[Term]) -> Term {
        let has_operands = self.require_operands(TRUE, operands);
        let is_result_uncertain = self.graph.add_and([has_operands.holds, result.is_uncertain]);
        Term {
            node: result.node,
            has_value: self.graph.add_and([has_operands.holds, result.has_value]),
            is_uncertain: self.graph.add_or([has_operands.is_uncertain, is_result_uncertain]),
        }
    }

    /// `None` if `expr` is not modelled.
    fn encode_computation(&mut self, expr: &'s Expr, scope: &Scope) -> Option<Term> {
        let zero = Term::from_node(self.graph.add_constant(0));
        let (steps, operands) = match &expr.kind {
            ExprKind::Conditional(parts) => return self.encode_conditional(parts, scope),
            ExprKind::Lookup(names, keys) => {
                return self.encode_lookup(&names[0].text, &names[1].text, keys, scope);
            }
            ExprKind::Call(Callee::Builtin(function), _, arguments)
                if function.as_aggregate().is_some()
                    || *function == Function::Length && self.is_list(&arguments[0], scope) =>
            {
                return self.encode_aggregate(*function, &arguments[0], scope);
            }
            ExprKind::Call(Callee::Builtin(Function::Extract), _, arguments) => {
                self.note_approximation(expr.span);
                let mut operands = self.encode_terms(arguments, scope)?;
                operands[1..].iter_mut().for_each(|operand| self.allow_syntax_error(operand));
                self.graph.infer_input_type(operands[0].node, Some(Type::Text));
                let node = self.graph.add_node(
                    Node::Extract([0, 1, 2].map(|index| operands[index].node)),
                    Some(Type::Text),
                );
                let has_value = self.graph.add_formula(Formula::IsDefined(node));
                return Some(
                    self.add_operands(Term { node, has_value, is_uncertain: FALSE }, &operands),
                );
            }
            ExprKind::Call(Callee::Builtin(function), _, arguments) => {
                (function.list_steps(arguments.len()), self.encode_terms(arguments, scope)?)
            }
            ExprKind::Arithmetic(operator, pair) => {
                (vec![get_arithmetic_function(*operator)], self.encode_terms(&pair[..], scope)?)
            }
            ExprKind::Negative(operand) => {
                (vec![Function::Subtract], vec![zero, self.encode_term(operand, scope)?])
            }
            _ => return None,
        };
        let (mut result, mut others) = (operands[0], operands[1..].iter().copied());
        for function in steps {
            let operand = others.next().unwrap_or(zero);
            let is_linear = match function {
                Function::Multiply => [result, operand]
                    .iter()
                    .any(|factor| self.graph.as_constant(factor.node).is_some()),
                Function::Divide => self.graph.as_constant(operand.node).is_some(),
                _ => {
                    function.takes_numbers()
                        && !matches!(
                            function,
                            Function::Remainder | Function::Quotient | Function::Pow
                        )
                }
            };
            if !is_linear {
                self.note_approximation(expr.span);
            }
            result = self.encode_application(function, [result, operand]);
        }
        Some(result)
    }

    /// A pattern or a template that is not a constant may be invalid, which is an evaluation error.
    pub(super) fn allow_syntax_error(&mut self, pattern: &mut Term) {
        if self.graph.as_constant(pattern.node).is_none() {
            let is_invalid = self.graph.add_unknown((pattern.node, "is invalid"), Some(false));
            let has_error = self.graph.add_and([pattern.has_value, is_invalid]);
            pattern.is_uncertain = self.graph.add_or([pattern.is_uncertain, has_error]);
        }
    }

    fn encode_application(&mut self, function: Function, operands: [Term; 2]) -> Term {
        let [left, right] = operands.map(|operand| operand.node);
        let [left_type, right_type] = list_operand_types(function);
        self.graph.infer_input_type(left, left_type);
        self.graph.infer_input_type(right, right_type);
        let node = self.graph.add_application(function, left, right);
        let is_folded = self.graph.as_constant(node).is_some();
        let is_defined = self.graph.add_formula(Formula::IsDefined(node));
        let is_uncertain = match is_folded {
            true => FALSE,
            false
                if may_need_integer(
                    function,
                    [left, right].map(|node| self.graph.get_type(node)),
                ) =>
            {
                !is_defined
            }
            false => self.encode_error(function, [left, right], is_defined),
        };
        let has_value = if function.is_partial() && !is_folded { is_defined } else { TRUE };
        self.add_operands(Term { node, has_value, is_uncertain }, &operands)
    }

    /// Whether `function` has an evaluation error other than an overflow.
    fn encode_error(
        &mut self,
        function: Function,
        [left, right]: [NodeId; 2],
        is_defined: Lit,
    ) -> Lit {
        let is_text = self.graph.get_type(left) == Some(&Type::Text);
        let is_constant = self.graph.as_constant(right).is_some();
        let mut compare = |node, comparison, constant: i64| {
            let constant = self.graph.add_constant(constant);
            self.graph.add_comparison(comparison, node, constant)
        };
        let (errors, conditions) = match function {
            Function::Divide | Function::Remainder | Function::Quotient => {
                return compare(right, Comparison::Equal, 0);
            }
            Function::Pow => (
                vec![],
                vec![compare(left, Comparison::Equal, 0), compare(right, Comparison::Less, 0)],
            ),
            Function::StartOfMonth => (
                vec![compare(right, Comparison::Less, 1)],
                vec![compare(right, Comparison::Greater, 12)],
            ),
            Function::WithDay => (
                vec![compare(right, Comparison::Less, 1)],
                vec![compare(right, Comparison::Greater, 28), !is_defined],
            ),
            Function::InZone if !is_constant => return !is_defined,
            _ if is_text && (function.takes_date() || function.is_calendar_arithmetic()) => {
                return !is_defined;
            }
            _ => return FALSE,
        };
        let conditional_error = self.graph.add_and(conditions);
        self.graph.add_or(errors.into_iter().chain([conditional_error]))
    }

    fn encode_conditional(
        &mut self,
        [value, condition, otherwise]: &'s [Expr; 3],
        scope: &Scope,
    ) -> Option<Term> {
        let scope = scope.enter_settled();
        let condition = self.encode_existence(&[(condition, true)], &scope);
        let branches = [
            (condition.holds, self.encode_term(value, &scope)?),
            (!condition.holds, self.encode_term(otherwise, &scope)?),
        ];
        let [has_value, is_uncertain] =
            [|branch: Term| branch.has_value, |branch: Term| branch.is_uncertain].map(
                |get_literal| {
                    let cases = branches.map(|(guard, branch)| (guard, get_literal(branch)));
                    let selected =
                        cases.map(|(guard, literal)| self.graph.add_and([guard, literal]));
                    if cases[0].1 == cases[1].1 { cases[0].1 } else { self.graph.add_or(selected) }
                },
            );
        let node = self.graph.add_cases(branches.map(|(guard, branch)| (guard, branch.node)));
        Some(Term {
            node,
            has_value,
            is_uncertain: self.graph.add_or([is_uncertain, condition.is_uncertain]),
        })
    }
}

/// The types that examples give the operands of `function`, if they are undeclared fields.
fn list_operand_types(function: Function) -> [Option<Type>; 2] {
    match function {
        Function::YearsBetween => [Some(Type::Date), Some(Type::Date)],
        Function::AddMonths => [Some(Type::Date), Some(Type::Integer)],
        Function::InZone | Function::Hour | Function::Minute => {
            [Some(Type::Timestamp), Some(Type::Text)]
        }
        Function::StartOfMonth | Function::WithDay => [Some(Type::Integer), Some(Type::Integer)],
        _ if function.takes_text() => [Some(Type::Text), Some(Type::Text)],
        _ => [function.takes_date().then_some(Type::Date), None],
    }
}

/// Whether `function` has a decimal operand where it needs an integer.
fn may_need_integer(function: Function, operand_types: [Option<&Type>; 2]) -> bool {
    use Function::{Add, AddMonths, Pow, Round, StartOfMonth, Subtract, WithDay};
    matches!(
        (function, operand_types),
        (Pow | Round | AddMonths | StartOfMonth | WithDay, [_, Some(Type::Decimal)])
            | (StartOfMonth, [Some(Type::Decimal), _])
            | (
                Add | Subtract,
                [Some(Type::Date), Some(Type::Decimal)] | [Some(Type::Decimal), Some(Type::Date)]
            )
    )
}
