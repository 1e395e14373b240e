//! The constant evaluator.

use optacc_grammar::syntax::Arithmetic;
use optacc_grammar::syntax::Comparison;
use optacc_runtime::text::Pattern;
use optacc_runtime::{Function, Value};

use super::expr::{Callee, Expr, ExprKind};

/// `extract` is not evaluated if its result would be longer than this, because nested templates multiply the length.
const MAX_EXTRACT_BYTES: usize = 1 << 20;

pub fn get_arithmetic_function(operator: Arithmetic) -> Function {
    match operator {
        Arithmetic::Add => Function::Add,
        Arithmetic::Subtract => Function::Subtract,
        Arithmetic::Multiply => Function::Multiply,
        Arithmetic::Divide => Function::Divide,
        Arithmetic::Remainder => Function::Remainder,
        Arithmetic::Quotient => Function::Quotient,
    }
}

impl Expr {
    /// The value of a term that has no variable, field, comprehension or foreign function.
    /// `None` for any other expression, and if evaluation fails or gives no value.
    pub fn evaluate(&self) -> Option<Value> {
        match &self.kind {
            ExprKind::Text(text) => Some(Value::from_text(text.clone())),
            ExprKind::Integer(integer) => Some((*integer).into()),
            ExprKind::Decimal(number, _) => Some(Value::from_number(*number)),
            ExprKind::Boolean(boolean) => Some((*boolean).into()),
            ExprKind::Null => Some(Value::null()),
            ExprKind::Conditional(parts) => {
                parts[if parts[1].evaluate_condition()? { 0 } else { 2 }].evaluate()
            }
            ExprKind::Negative(operand) => {
                Value::from(0).apply(Function::Subtract, &operand.evaluate()?)
            }
            ExprKind::Arithmetic(operator, pair) => {
                pair[0].evaluate()?.apply(get_arithmetic_function(*operator), &pair[1].evaluate()?)
            }
            ExprKind::List(items, tail) => {
                let mut items = evaluate_all(items)?;
                if let Some(tail) = tail {
                    items.extend(tail.evaluate()?.as_list()?);
                }
                Some(Value::list(items))
            }
            ExprKind::Call(Callee::Constructor, name, arguments) => {
                Value::compound(&name.text, evaluate_all(arguments)?)
            }
            ExprKind::Call(Callee::Builtin(function), _, arguments) => {
                apply_builtin(*function, evaluate_all(arguments)?)
            }
            _ => None,
        }
    }

    /// Like [`Expr::evaluate`], for a formula.
    fn evaluate_condition(&self) -> Option<bool> {
        let evaluate_operands = |operands: &[Expr]| {
            operands.iter().map(Expr::evaluate_condition).collect::<Option<Vec<_>>>()
        };
        Some(match &self.kind {
            ExprKind::Boolean(boolean) => *boolean,
            ExprKind::Not(operand) => !operand.evaluate_condition()?,
            ExprKind::And(operands) => !evaluate_operands(operands)?.contains(&false),
            ExprKind::Or(operands) => evaluate_operands(operands)?.contains(&true),
            ExprKind::In(pair) => pair[1].evaluate()?.as_list()?.contains(&pair[0].evaluate()?),
            ExprKind::Compare(comparison, pair) => {
                let (left, right) = (pair[0].evaluate()?, pair[1].evaluate()?);
                let compare = || left.as_scalar()?.compare(&right.as_scalar()?).ok();
                match comparison {
                    Comparison::Equal => left == right,
                    Comparison::NotEqual => left != right,
                    Comparison::Less => compare()?.is_lt(),
                    Comparison::LessEqual => compare()?.is_le(),
                    Comparison::Greater => compare()?.is_gt(),
                    Comparison::GreaterEqual => compare()?.is_ge(),
                }
            }
            _ => return None,
        })
    }
}

fn evaluate_all(terms: &[Expr]) -> Option<Vec<Value>> {
    terms.iter().map(Expr::evaluate).collect()
}

fn apply_builtin(function: Function, arguments: Vec<Value>) -> Option<Value> {
    match (function, &arguments[..]) {
        (Function::Length, [list]) if let Some(items) = list.as_list() => {
            Some((items.len() as i64).into())
        }
        (_, [list]) if let Some((combine, identity)) = function.as_aggregate() => {
            let mut items = identity.map(Value::from).into_iter().chain(list.as_list()?);
            let first = items.next().filter(Value::is_scalar)?;
            items.try_fold(first, |result, item| result.apply(combine, &item))
        }
        (Function::Extract, [text, pattern, template]) => {
            let [text, pattern, template] =
                [text.as_scalar()?, pattern.as_scalar()?, template.as_scalar()?]
                    .map(|scalar| scalar.into_text());
            let pattern = Pattern::new(&pattern).ok()?;
            Some(
                pattern
                    .extract_with_template(&text, &template, |length| length <= MAX_EXTRACT_BYTES)
                    .ok()??
                    .as_ref()
                    .into(),
            )
        }
        _ => {
            let (steps, mut operands) =
                (function.list_steps(arguments.len()), arguments.into_iter());
            let first = operands.next()?;
            steps.into_iter().try_fold(first, |result, step| {
                result.apply(step, &operands.next().unwrap_or(0.into()))
            })
        }
    }
}
