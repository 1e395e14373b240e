//! The source-level structure of a statement: its conditions and its conclusions.

use optacc_grammar::Span;
use optacc_runtime::{Function, Test};

use super::assertion::{Assertion, AssertionKind};
use crate::hir::Quantifier;
use crate::lower::formula::Formula;
use crate::program::HypothesisId;
use crate::term::{Functor, Goal, Term, Terms};

pub struct RuleLiteral {
    pub atom: Term,
    pub is_positive: bool,
    /// One of its arguments is computed, for example by arithmetic.
    pub is_computed: bool,
    /// It is an operand of `|`.
    pub is_disjunct: bool,
    /// It has a `_` that belongs to a negation, or is under an `exists`.
    pub is_quantified: bool,
    pub span: Span,
}

#[derive(Default)]
pub struct SourceRule {
    pub default: Option<HypothesisId>,
    pub span: Span,
    pub conditions: Vec<RuleLiteral>,
    pub conclusions: Vec<RuleLiteral>,
    /// The decisions that it reads as a whole.
    pub settled_reads: Vec<Functor>,
    /// The operands of each `=` and `!=`.
    pub equations: Vec<([Term; 2], Span)>,
    /// The conclusion contains a nested `=>`.
    pub has_nested_implication: bool,
    /// The ordering comparisons on a field in its conclusion, such as `o.fee <= 5`.
    pub bounds: Vec<FieldBound>,
    /// Whether it calls `max`, and whether it calls `min`. The index is [`FieldBound::is_upper`] for the bound that
    /// the call can satisfy.
    pub has_clamp: [bool; 2],
}

pub struct FieldBound {
    pub field: Functor,
    pub is_upper: bool,
    pub span: Span,
}

impl SourceRule {
    /// `None` for a ground fact.
    pub fn new(assertion: &Assertion, terms: &Terms) -> Option<Self> {
        let (default, mut formula) = match (assertion.kind, &assertion.formula) {
            (_, Formula::Atom(atom)) if terms.is_ground(atom.goal) => return None,
            (AssertionKind::Default(default), Formula::Implies(pair)) => (Some(default), &pair[1]),
            (_, formula) => (None, formula),
        };
        let mut rule = Self { default, span: assertion.span, ..Self::default() };
        while let Formula::Implies(pair) = formula {
            rule.add_formula(&pair[0], LiteralSide::Conditions, true, terms);
            formula = &pair[1];
        }
        rule.add_formula(formula, LiteralSide::Conclusions, true, terms);
        Some(rule)
    }

    fn add_formula(
        &mut self,
        formula: &Formula,
        side: LiteralSide,
        is_positive: bool,
        terms: &Terms,
    ) {
        match formula {
            Formula::Atom(atom) => {
                for field in atom
                    .iter_calls()
                    .filter(|&call| call != atom.goal && call.functor() != Functor::MEMBER)
                {
                    self.conditions.push(RuleLiteral {
                        atom: field,
                        is_positive: true,
                        is_computed: false,
                        is_disjunct: false,
                        is_quantified: false,
                        span: atom.span,
                    });
                }
                self.settled_reads.extend(
                    terms
                        .collect_settled_reads(&atom.computations)
                        .iter()
                        .map(|(read, _)| read.functor()),
                );
                for goal in atom.computations.iter().chain([&atom.goal]) {
                    match terms.decode_goal(*goal) {
                        Goal::Compute(Function::Max | Function::ListMax, ..) => {
                            self.has_clamp[0] = true
                        }
                        Goal::Compute(Function::Min | Function::ListMin, ..) => {
                            self.has_clamp[1] = true
                        }
                        _ => {}
                    }
                }
                match terms.decode_goal(atom.goal) {
                    Goal::Test(test, a, b, _)
                        if test.is_ordering() && side == LiteralSide::Conclusions =>
                    {
                        let is_less = matches!(test, Test::Less | Test::LessEqual) == is_positive;
                        self.bounds.extend(atom.iter_calls().filter_map(|call| {
                            let value = *terms
                                .get_arguments(call)
                                .get(1)
                                .filter(|&value| [a, b].contains(value))?;
                            Some(FieldBound {
                                field: call.functor(),
                                is_upper: is_less == (value == a),
                                span: atom.span,
                            })
                        }));
                    }
                    Goal::Call(call) if call.functor() != Functor::MEMBER => {
                        let literals = if side == LiteralSide::Conditions {
                            &mut self.conditions
                        } else {
                            &mut self.conclusions
                        };
                        literals.push(RuleLiteral {
                            atom: atom.goal,
                            is_positive,
                            is_computed: !atom.computations.is_empty(),
                            is_disjunct: false,
                            is_quantified: false,
                            span: atom.span,
                        });
                    }
                    Goal::Unify(a, b) | Goal::Test(Test::Differ, a, b, _) => {
                        self.equations.push(([a, b], atom.span))
                    }
                    _ => {}
                }
            }
            Formula::Not(part) => self.add_formula(part, side, !is_positive, terms),
            Formula::Implies(pair) if side == LiteralSide::Conclusions => {
                self.has_nested_implication = true;
                self.add_formula(&pair[0], LiteralSide::Conditions, true, terms);
                self.add_formula(&pair[1], side, is_positive, terms);
            }
            _ => {
                let first_index = self.conditions.len();
                formula
                    .parts()
                    .iter()
                    .for_each(|part| self.add_formula(part, side, is_positive, terms));
                for condition in &mut self.conditions[first_index..] {
                    condition.is_disjunct |= if is_positive {
                        matches!(formula, Formula::Or(_))
                    } else {
                        matches!(formula, Formula::And(_))
                    };
                    condition.is_quantified |=
                        matches!(formula, Formula::Quantified(Quantifier::Exists, ..));
                }
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum LiteralSide {
    Conditions,
    Conclusions,
}
