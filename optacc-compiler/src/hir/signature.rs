//! The result types of operators and built-in functions.

use optacc_grammar::syntax::Arithmetic;
use optacc_runtime::{Function, Type};

use super::expr::{Expr, ExprKind};

pub fn is_numeric(value_type: &Type) -> bool {
    matches!(value_type, Type::Integer | Type::Decimal)
}

/// Whether a value of one type could equal a value of the other.
pub fn is_comparable(left: &Type, right: &Type) -> bool {
    match (left, right) {
        (Type::Integer | Type::Decimal, Type::Integer | Type::Decimal)
        | (Type::Text, Type::Choice(_))
        | (Type::Choice(_), Type::Text) => true,
        (Type::Choice(left), Type::Choice(right)) => {
            left.iter().any(|choice| right.contains(choice))
        }
        (Type::List(left), Type::List(right)) => is_comparable(left, right),
        _ => left == right,
    }
}

/// `None` if the operator is not defined for these operand types.
pub fn infer_arithmetic_type(operator: Arithmetic, left: &Type, right: &Type) -> Option<Type> {
    use Arithmetic::{Add, Divide, Quotient, Subtract};
    use Type::{Date, Decimal, Integer, Timestamp};
    Some(match (operator, left, right) {
        (Subtract, Date, Date) => Integer,
        (Subtract, Timestamp, Timestamp) | (Divide, Integer, Integer) => Decimal,
        (Add | Subtract, temporal @ (Date | Timestamp), Integer)
        | (Add, Integer, temporal @ (Date | Timestamp)) => temporal.clone(),
        (Quotient, Integer | Decimal, Integer | Decimal) | (_, Integer, Integer) => Integer,
        (_, Integer | Decimal, Integer | Decimal) => Decimal,
        _ => return None,
    })
}

/// The type of a call of `function` on `arguments`, which have the `types`. `None` if it depends on a type that is unknown or invalid.
pub fn infer_builtin_type(
    function: Function,
    arguments: &[Expr],
    types: &[Option<Type>],
) -> Option<Type> {
    let first = types.first()?.clone();
    match (function, arguments.get(1).map(|second| &second.kind)) {
        (Function::Length | Function::Floor | Function::Ceil | Function::YearsBetween, _)
        | (Function::Round, None | Some(ExprKind::Integer(0))) => Some(Type::Integer),
        (Function::Number, _) => Some(Type::Decimal),
        (Function::AddMonths, _) => {
            first.filter(|start| matches!(start, Type::Date | Type::Timestamp))
        }
        (Function::Min | Function::Max, _) => {
            let (first, second) = first.zip(types.get(1)?.clone())?;
            Some(if first == Type::Integer { second } else { first })
        }
        _ if function.as_aggregate().is_some() => match first? {
            Type::List(item) if !function.is_accumulation() || is_numeric(&item) => Some(*item),
            _ => None,
        },
        (Function::Date, _) => Some(Type::Date),
        (Function::Timestamp, _) => Some(Type::Timestamp),
        _ if function.takes_date() => Some(Type::Integer),
        _ if function.takes_text() => Some(Type::Text),
        // A negative power of an integer is a fraction.
        (Function::Pow, exponent) if !matches!(exponent, Some(ExprKind::Integer(0..))) => {
            Some(Type::Decimal)
        }
        _ => first.filter(is_numeric),
    }
}
