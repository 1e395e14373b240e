//! Formulas, with names resolved and terms interned.

use optacc_grammar::Span;
use optacc_runtime::OrderedSet;

use crate::hir::Quantifier;
use crate::term::{Functor, Goal, Role, Term, Terms};

#[derive(Clone, Debug)]
pub enum Formula {
    Boolean(bool),
    Atom(Atom),
    Not(Box<Formula>),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Implies(Box<[Formula; 2]>),
    Iff(Box<[Formula; 2]>),
    Quantified(Quantifier, Vec<Term>, Box<Formula>),
}

/// A call, a unification or a test.
#[derive(Clone, Debug)]
pub struct Atom {
    pub goal: Term,
    /// The goals that compute its arguments or read its fields, each into a separate variable, and that test that
    /// those have values. They are always conditions, whatever the atom's position and polarity.
    pub computations: Vec<Term>,
    /// The atom is the conclusion of a closed predicate's rule. Any other occurrence only tests the predicate.
    pub is_definition: bool,
    pub span: Span,
}

impl Atom {
    /// The computations that read fields, then `goal` if it is a call.
    pub fn iter_calls(&self) -> impl Iterator<Item = Term> + Clone {
        self.computations
            .iter()
            .copied()
            .chain([self.goal])
            .filter(|goal| goal.functor().role() == Role::Call)
    }

    /// Removes the computations up to the last one that can fail, and returns their conjunction as an atom.
    pub fn take_preconditions(&mut self) -> Option<Self> {
        let may_fail = |goal: &Term| !matches!(goal.functor().role(), Role::Compute(_));
        let last_fallible_index = self.computations.iter().rposition(may_fail)?;
        let mut computations = Vec::from_iter(self.computations.drain(..=last_fallible_index));
        Some(Self {
            goal: computations.pop()?,
            computations,
            is_definition: false,
            span: self.span,
        })
    }

    /// Whether it is a comparison, a text test or a membership.
    pub fn is_test(&self) -> bool {
        self.goal.functor().is_built_in()
    }

    /// The fields that are read for its arguments.
    pub fn iter_fields(&self) -> impl Iterator<Item = Functor> {
        self.computations
            .iter()
            .map(|goal| goal.functor())
            .filter(|&field| field.role() == Role::Call && field != Functor::MEMBER)
    }

    pub fn collect_variables(&self, terms: &Terms) -> Vec<Term> {
        let is_result = |variable| {
            self.computations.iter().any(|&goal| get_result_variable(goal, terms) == Some(variable))
        };

        let goals = self.computations.iter().chain([&self.goal]);
        goals
            .flat_map(|&goal| terms.iter_variables(goal))
            .filter(|&variable| !is_result(variable))
            .collect()
    }
}

/// The variable that `computation` binds.
pub fn get_result_variable(computation: Term, terms: &Terms) -> Option<Term> {
    match terms.decode_goal(computation) {
        Goal::Compute(_, _, _, result, _) => Some(result),
        Goal::Call(field) => Some(terms.get_arguments(field)[1]),
        _ => None,
    }
}

impl Formula {
    pub fn parts(&self) -> &[Formula] {
        match self {
            Self::Boolean(_) | Self::Atom(_) => &[],
            Self::Not(part) | Self::Quantified(_, _, part) => std::slice::from_ref(part),
            Self::And(parts) | Self::Or(parts) => parts,
            Self::Implies(pair) | Self::Iff(pair) => &**pair,
        }
    }

    pub fn parts_mut(&mut self) -> &mut [Formula] {
        match self {
            Self::Boolean(_) | Self::Atom(_) => &mut [],
            Self::Not(part) | Self::Quantified(_, _, part) => std::slice::from_mut(part),
            Self::And(parts) | Self::Or(parts) => parts,
            Self::Implies(pair) | Self::Iff(pair) => &mut **pair,
        }
    }

    /// Makes each literal that `is_selected` accepts fail if one of its operands has no value. Otherwise the clause of
    /// an asserted formula would hold vacuously in that case.
    pub fn require_values(
        &mut self,
        is_positive: bool,
        is_selected: &impl Fn(&Atom) -> bool,
        terms: &Terms,
    ) {
        match self {
            Self::Atom(atom) => {
                let Some(preconditions) =
                    is_selected(atom).then(|| atom.clone().take_preconditions()).flatten()
                else {
                    return;
                };
                let is_field = preconditions.goal.functor().role() == Role::Call;
                let value =
                    Vec::from_iter(is_field.then(|| terms.get_arguments(preconditions.goal)[1]));
                let has_values = Self::Quantified(
                    Quantifier::Exists,
                    value,
                    Box::new(Self::Atom(preconditions)),
                );
                *self = if is_positive {
                    Self::And(vec![self.clone(), has_values])
                } else {
                    Self::Or(vec![self.clone(), Self::Not(Box::new(has_values))])
                };
            }
            Self::Not(part) => part.require_values(!is_positive, is_selected, terms),
            Self::And(parts) | Self::Or(parts) => parts
                .iter_mut()
                .for_each(|part| part.require_values(is_positive, is_selected, terms)),
            Self::Implies(pair) if is_positive => pair[1].require_values(true, is_selected, terms),
            Self::Implies(_) | Self::Boolean(_) | Self::Iff(_) | Self::Quantified(..) => {}
        }
    }

    /// The consequent of the last top-level `=>`.
    pub fn conclusion(&self) -> &Self {
        if let Self::Implies(pair) = self { pair[1].conclusion() } else { self }
    }

    /// This formula and its subformulas, in pre-order.
    pub fn walk(&self) -> impl Iterator<Item = &Formula> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let formula = stack.pop()?;
            stack.extend(formula.parts().iter().rev());
            Some(formula)
        })
    }

    pub fn iter_atoms(&self) -> impl Iterator<Item = &Atom> {
        self.walk()
            .filter_map(|formula| if let Self::Atom(atom) = formula { Some(atom) } else { None })
    }

    /// Each quantifier binds distinct variables, so a variable that any quantifier binds is not free.
    pub fn free_variables(&self, terms: &Terms) -> OrderedSet<Term> {
        let mut variables: OrderedSet<Term> =
            self.iter_atoms().flat_map(|atom| atom.collect_variables(terms)).collect();
        let bound_variables = self.walk().flat_map(|formula| match formula {
            Self::Quantified(_, bound_variables, _) => bound_variables.as_slice(),
            _ => &[],
        });
        let bound_variables: OrderedSet<Term> = bound_variables.copied().collect();
        variables.retain(|variable| !bound_variables.contains(variable));
        variables
    }
}
