//! The predicates, fields, patterns and function symbols that the statements use, with their spans.

use optacc_grammar::Span;
use optacc_runtime::{OrderedMap, Set};

use super::expr::Scope;
use super::formula::Formula;
use crate::term::{Functor, Term, Terms};

#[derive(Default)]
pub struct SymbolUses {
    /// The span of each predicate's first use, and its use count.
    pub predicates: OrderedMap<Functor, (Span, usize)>,
    /// The predicates that are written with field syntax.
    pub fields: Set<Functor>,
    pub patterns: Vec<Term>,
    /// The span at which each function symbol is first applied to a variable.
    pub functions: OrderedMap<Functor, Span>,
    pub has_order: bool,
    /// The span of each predicate's first use as a condition, keyed by the predicate and whether it is negated.
    pub conditions: OrderedMap<(Functor, bool), Span>,
}

impl SymbolUses {
    /// Records the uses in a `formula` that `scope` has lowered.
    pub fn record_formula(&mut self, formula: &Formula, scope: &Scope) {
        self.fields.extend(&scope.field_predicates);
        self.patterns.extend(&scope.patterns);
        for &(function, span) in &scope.functions {
            self.functions.entry(function).or_insert(span);
        }
        self.visit_formula(formula, None, scope.terms);
    }

    /// `is_negated` is `None` outside conditions.
    fn visit_formula(&mut self, formula: &Formula, is_negated: Option<bool>, terms: &Terms) {
        match formula {
            Formula::Atom(atom) => {
                let settled_reads = terms
                    .collect_settled_reads(&atom.computations)
                    .into_iter()
                    .map(|(read, _)| read);
                let nested_atoms = atom
                    .computations
                    .iter()
                    .flat_map(|&goal| terms.iter_nested_atoms(goal))
                    .chain(settled_reads);
                for call in atom
                    .iter_calls()
                    .chain(nested_atoms)
                    .filter(|call| call.functor() != Functor::MEMBER)
                {
                    self.predicates.entry(call.functor()).or_insert((atom.span, 0)).1 += 1;
                    if let Some(is_negated) =
                        if call == atom.goal { is_negated } else { Some(false) }
                    {
                        self.conditions.entry((call.functor(), is_negated)).or_insert(atom.span);
                    }
                }
            }
            Formula::Not(part) => {
                self.visit_formula(part, is_negated.map(|is_negated| !is_negated), terms)
            }
            Formula::Implies(pair) => {
                self.visit_formula(
                    &pair[0],
                    Some(is_negated.is_some_and(|is_negated| !is_negated)),
                    terms,
                );
                self.visit_formula(&pair[1], is_negated, terms);
            }
            _ => {
                formula.parts().iter().for_each(|part| self.visit_formula(part, is_negated, terms))
            }
        }
    }
}
