//! The conclusion of a rule, as claims and bounds about one subject.

use optacc_compiler::hir::{Callee, Claim, ClaimValue, Expr, ExprKind, Schema};
use optacc_core::Value;

pub struct Conclusion<'s> {
    /// A variable, or a path of fields from one.
    pub subject: &'s Expr,
    /// Each conjunct, with the predicate that it is about.
    pub parts: Vec<(&'s str, ConclusionPart<'s>)>,
}

pub enum ConclusionPart<'s> {
    Claim(Claim<'s>),
    /// A test that the value of the decision must pass, such as `o.fee <= 5`.
    Bound(&'s Expr),
}

impl<'s> Conclusion<'s> {
    /// `None` unless each conjunct of `conclusion` is a claim or a bound, and they have the same subject.
    pub fn new(conclusion: &'s Expr, schema: &Schema) -> Option<Self> {
        let (mut first_subject, mut parts) = (None, Vec::new());
        for conjunct in conclusion.conjuncts() {
            let (subject, predicate, part) = match Claim::from_literal(conjunct)
                .filter(|claim| !is_restriction(claim, schema))
            {
                Some(Claim { value: ClaimValue::Terms([_, _, ..]), .. }) => return None,
                Some(claim) => (claim.subject?, claim.predicate, ConclusionPart::Claim(claim)),
                None => {
                    let (subject, predicate) = find_bounded_decision(conjunct, schema)?;
                    (subject, predicate, ConclusionPart::Bound(conjunct))
                }
            };
            is_same_path(first_subject.get_or_insert(subject), subject).then_some(())?;
            parts.push((predicate, part));
        }
        Some(Self { subject: first_subject?, parts })
    }
}

impl ConclusionPart<'_> {
    /// The item that it claims, or `Some(None)` if its predicate has no item. `None` if the item is computed.
    pub fn find_constant_item(&self) -> Option<Option<Value>> {
        match self {
            Self::Claim(Claim { value: ClaimValue::Terms([]), .. }) => Some(None),
            Self::Claim(Claim { value: ClaimValue::Boolean(boolean), .. }) => {
                Some(Some((*boolean).into()))
            }
            Self::Claim(claim) => claim.term()?.evaluate().map(Some),
            Self::Bound(_) => None,
        }
    }
}

/// Whether `claim` only restricts a decision, as `o.ship in o.allowed` and `o.risk != IDK` do.
fn is_restriction(claim: &Claim, schema: &Schema) -> bool {
    let Some(value) = claim.term() else { return false };
    let is_input = schema.inputs.iter().any(|input| input.name == claim.predicate);
    let reads_decision = value.referenced_names().any(|name| schema.find_decision(name).is_some());
    !claim.is_positive && value.is_abstention()
        || reads_decision
            && schema.find_decision(claim.predicate).is_none()
            && (is_input || claim.is_membership || !claim.is_positive)
}

/// The owner and the name of the only decision in `test`, if that has a single value and `test` is built-in.
fn find_bounded_decision<'s>(test: &'s Expr, schema: &Schema) -> Option<(&'s Expr, &'s str)> {
    let is_excluded = |part: &Expr| {
        part.is_abstention()
            || part.has_conditions()
            || matches!(
                part.kind,
                ExprKind::Call(Callee::Predicate | Callee::ForeignPredicate | Callee::Missing, ..)
                    | ExprKind::Quantified(..)
                    | ExprKind::Implies(_)
                    | ExprKind::Iff(_)
                    | ExprKind::Or(_)
            )
    };
    let mut decisions = test
        .walk()
        .filter_map(Expr::as_field)
        .filter_map(|(owner, name)| Some((owner, &name.text, schema.find_decision(&name.text)?)));
    let (owner, name, field) = decisions.next()?;
    let is_sole = decisions.all(|other| other.1 == name && is_same_path(owner, other.0));
    (is_sole && !field.is_list() && !test.walk().any(is_excluded)).then_some((owner, name.as_str()))
}

/// Whether both are the same variable, or the same path of fields from it.
fn is_same_path(left: &Expr, right: &Expr) -> bool {
    match left.as_field().zip(right.as_field()) {
        Some((left, right)) => left.1.text == right.1.text && is_same_path(left.0, right.0),
        None => left.as_variable().is_some() && left.as_variable() == right.as_variable(),
    }
}
