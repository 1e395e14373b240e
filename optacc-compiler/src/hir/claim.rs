//! A literal as a statement about a subject, whichever of the equivalent spellings it has.

use std::slice::from_ref;

use optacc_grammar::syntax::Comparison;

use super::expr::{Expr, ExprKind};

#[derive(Clone, Copy, Debug)]
pub struct Claim<'h> {
    pub predicate: &'h str,
    /// The owner of the field, or the first argument of the atom. `None` for a proposition.
    pub subject: Option<&'h Expr>,
    pub value: ClaimValue<'h>,
    /// False if it rules the value out.
    pub is_positive: bool,
    /// It is written as `value in subject.predicate`.
    pub is_membership: bool,
    /// It is written with a field, and not as an atom.
    pub is_field: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum ClaimValue<'h> {
    /// The value in `o.risk = High` or `High in o.flags`, or the arguments of an atom after the first.
    Terms(&'h [Expr]),
    /// `o.vip` or `!o.vip`. Both are positive claims.
    Boolean(bool),
}

impl<'h> Claim<'h> {
    /// `None` if `literal` is a compound formula, a built-in test, or a comparison that has no field as an operand.
    pub fn from_literal(literal: &'h Expr) -> Option<Self> {
        match &literal.kind {
            ExprKind::Field(..) => Self::from_field(literal, ClaimValue::Boolean(true)),
            ExprKind::Not(operand) if operand.as_field().is_some() => {
                Self::from_field(operand, ClaimValue::Boolean(false))
            }
            ExprKind::Not(operand) if !matches!(operand.kind, ExprKind::Not(_)) => {
                let claim = Self::from_literal(operand).filter(|claim| claim.is_positive)?;
                Some(Self { is_positive: false, ..claim })
            }
            ExprKind::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual), pair) => {
                let [left, right] = &**pair;
                let claim = Self::from_field(left, ClaimValue::Terms(from_ref(right)))
                    .or_else(|| Self::from_field(right, ClaimValue::Terms(from_ref(left))))?;
                Some(Self { is_positive: *comparison == Comparison::Equal, ..claim })
            }
            ExprKind::In(pair) => {
                let claim = Self::from_field(&pair[1], ClaimValue::Terms(&pair[..1]))?;
                Some(Self { is_membership: true, ..claim })
            }
            _ => literal.as_atom().map(|(name, arguments)| Self {
                predicate: &name.text,
                subject: arguments.first(),
                value: ClaimValue::Terms(arguments.get(1..).unwrap_or_default()),
                is_positive: true,
                is_membership: false,
                is_field: false,
            }),
        }
    }

    fn from_field(field: &'h Expr, value: ClaimValue<'h>) -> Option<Self> {
        let (owner, name) = field.as_field()?;
        Some(Self {
            predicate: &name.text,
            subject: Some(owner),
            value,
            is_positive: true,
            is_membership: false,
            is_field: true,
        })
    }

    /// The value, if it is exactly one term.
    pub fn term(&self) -> Option<&'h Expr> {
        if let ClaimValue::Terms([term]) = self.value { Some(term) } else { None }
    }
}
