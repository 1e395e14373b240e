//! Queries on the variables of terms. They are not generic, so that each is compiled only once.

use optacc_runtime::{OrderedSet, Set};

use super::{Tag, Term, Terms};

impl Terms<'_> {
    pub(crate) fn contains_variable(&self, term: Term, variable: Term) -> bool {
        self.iter_variables(term).any(|other| other == variable)
    }

    /// The first variable of `term` that is not in `bound`.
    pub(crate) fn find_unbound(&self, term: Term, bound: &Set<Term>) -> Option<Term> {
        self.iter_variables(term).find(|variable| !bound.contains(variable))
    }

    /// The first variable of `term` that is in `bound`.
    pub(crate) fn find_bound(&self, term: Term, bound: &Set<Term>) -> Option<Term> {
        self.iter_variables(term).find(|variable| bound.contains(variable))
    }

    /// Adds the variables of `terms` to `variables`.
    pub(crate) fn insert_variables(&self, terms: &[Term], variables: &mut Set<Term>) {
        for &term in terms {
            for variable in self.iter_variables(term) {
                variables.insert(variable);
            }
        }
    }

    pub fn to_variable_set(&self, terms: &[Term]) -> Set<Term> {
        let mut variables = Set::default();
        self.insert_variables(terms, &mut variables);
        variables
    }

    /// The `arguments` that are themselves variables.
    pub(crate) fn select_variables(arguments: &[Term]) -> Set<Term> {
        arguments.iter().copied().filter(|term| term.has_tag(Tag::Variable)).collect()
    }

    /// The variables of `terms`, in order of first occurrence.
    pub(crate) fn to_ordered_variables(&self, terms: &[Term]) -> OrderedSet<Term> {
        let mut variables = OrderedSet::default();
        for &term in terms {
            for variable in self.iter_variables(term) {
                variables.insert(variable);
            }
        }
        variables
    }
}
