//! Lowers the comprehensions `[T for v in list if F]` and `[T for x, y: F]`, and conditional terms.

use std::mem::{replace, take};

use optacc_grammar::Span;
use optacc_runtime::{DiagnosticCode, Function, Test};

use super::Scope;
use crate::clauses::clausify::negate_goal;
use crate::clauses::schedule::schedule_conditions;
use crate::hir::{Expr, Quantifier, VariableId};
use crate::lower::formula::{Atom, Formula};
use crate::term::{Comprehension, ComputedTerm, Goal, PackedSpan, Role, Term, Terms};

/// The maximum number of disjuncts in the disjunctive normal form of a condition.
const MAX_ALTERNATIVES: usize = 64;

impl Scope<'_, '_> {
    /// With a `source`, the first of `variables` iterates over it.
    pub(super) fn lower_comprehension(
        &mut self,
        variables: &[VariableId],
        source: Option<&Expr>,
        item: &Expr,
        condition: Option<&Expr>,
        span: Span,
    ) -> Term {
        let source = source.map(|source| self.with_settled_reads(|scope| scope.lower_list(source)));
        let (comprehension_id, list) = self.add_comprehension(span, |scope| {
            let (mut keys, (test, item)) = scope.with_bound_variables(variables, |scope| {
                let test = condition
                    .map_or(Formula::Boolean(true), |condition| scope.lower_condition(condition));
                (test, scope.lower_computed_term(item))
            });
            let iteration = source.map(|source| [keys.remove(0), source]);
            (
                test,
                Comprehension {
                    iteration,
                    keys: scope.terms.intern_list(&keys, Term::NIL),
                    ..make_conditional(item, None)
                },
            )
        });
        condition
            .into_iter()
            .for_each(|condition| self.sums.add_comprehension(list, comprehension_id, condition));
        source.into_iter().for_each(|source| self.sums.add_flow(source, list));
        list
    }

    pub(super) fn lower_conditional(
        &mut self,
        [value, condition, otherwise]: &[Expr; 3],
        span: Span,
    ) -> Term {
        if let Some(branch) = [value, otherwise].into_iter().find(|branch| branch.is_abstention()) {
            let help = "conclude `IDK` in a rule of its own, above this one";
            return self.report_error(
                DiagnosticCode::MisplacedExpression,
                branch.span,
                "a branch cannot be `IDK`",
                help,
            );
        }
        let lower_parts = |scope: &mut Self| {
            let test = scope.lower_condition(condition);
            (
                test,
                make_conditional(
                    scope.lower_computed_term(value),
                    Some(scope.lower_computed_term(otherwise)),
                ),
            )
        };
        self.add_comprehension(span, lower_parts).1
    }

    /// The goal that holds if `term` has no value.
    pub(super) fn lower_absence(&mut self, term: &Expr, span: Span) -> Term {
        let [has_value, is_missing] = [0, 1].map(Term::from_usize);
        let (_, result) = self.add_comprehension(span, |scope| {
            let ComputedTerm { term, goals: computations } = scope.lower_computed_term(term);
            let goal = scope.terms.intern_goal(Goal::Test(
                Test::Differ,
                term,
                Term::NO_VALUE,
                PackedSpan::NONE,
            ));
            let [item, otherwise] =
                [has_value, is_missing].map(|term| ComputedTerm { term, goals: Vec::new() });
            (
                Formula::Atom(Atom { goal, computations, is_definition: false, span }),
                make_conditional(item, Some(otherwise)),
            )
        });
        self.terms.intern_goal(Goal::Unify(result, is_missing))
    }

    fn lower_computed_term(&mut self, expr: &Expr) -> ComputedTerm {
        let (term, goals) = self.lower_lookup(expr);
        ComputedTerm { term, goals }
    }

    /// `lower_parts` returns the condition, and the comprehension without it and its inputs.
    /// Returns the index of the comprehension, and the variable that holds its value.
    fn add_comprehension(
        &mut self,
        span: Span,
        lower_parts: impl FnOnce(&mut Self) -> (Formula, Comprehension),
    ) -> (Term, Term) {
        let outer_state = (
            take(&mut self.computations),
            take(&mut self.fields),
            self.wildcards.take(),
            replace(&mut self.is_in_comprehension, true),
        );
        let first_local_index = self.variable_count;
        let (test, mut comprehension) = self.with_settled_reads(lower_parts);
        (self.computations, self.fields, self.wildcards, self.is_in_comprehension) = outer_state;

        let Some(alternatives) = expand_alternatives(&test, true, self.terms) else {
            let kind = if comprehension.otherwise.is_some() { "term" } else { "list" };
            let message = format!(
                "the condition of this {kind} has a `forall`, a `<=>`, a negated `exists` or too many alternatives"
            );
            let help =
                "give the condition a name with a rule for a closed predicate, and use that here";
            return (
                Term::NIL,
                self.report_error(DiagnosticCode::InvalidAggregate, span, message, help),
            );
        };
        comprehension.alternatives = alternatives;
        let is_input = |term: &Term| {
            term.index() < first_local_index
                || self.variables.iter().any(|variable| variable.is_free && variable.term == *term)
        };
        let mut inputs = self.terms.to_ordered_variables(&comprehension.collect_parts());
        inputs.retain(is_input);
        comprehension.inputs = self.terms.intern_list(&Vec::from_iter(inputs), Term::NIL);
        let bound_terms =
            [comprehension.inputs, comprehension.iteration.map_or(Term::NIL, |[member, _]| member)];
        for goals in &mut comprehension.alternatives {
            *goals = schedule_conditions(self.terms, goals, &bound_terms, |_| false);
        }
        let comprehension_id = self.terms.intern_comprehension(&comprehension);
        (
            comprehension_id,
            self.add_computation(Function::Collect, comprehension_id, comprehension.inputs, span),
        )
    }
}

fn make_conditional(item: ComputedTerm, otherwise: Option<ComputedTerm>) -> Comprehension {
    Comprehension {
        inputs: Term::NIL,
        iteration: None,
        keys: Term::NIL,
        alternatives: Vec::new(),
        item,
        otherwise,
    }
}

/// The disjunctive normal form of a `formula` over closed predicates, or of its negation if `is_positive` is false.
/// `None` if it cannot be expressed as lists of goals.
pub fn expand_alternatives(
    formula: &Formula,
    is_positive: bool,
    terms: &mut Terms,
) -> Option<Vec<Vec<Term>>> {
    let (parts, is_conjunction) = match formula {
        Formula::Boolean(value) => {
            return Some(Vec::from_iter((*value == is_positive).then(Vec::new)));
        }
        Formula::Atom(atom) => {
            let goal = if is_positive { atom.goal } else { negate_goal(terms, atom.goal) };
            return Some(vec![[&atom.computations[..], &[goal]].concat()]);
        }
        Formula::Not(part) => return expand_alternatives(part, !is_positive, terms),
        Formula::Quantified(Quantifier::Exists, _, body) if is_positive => {
            return expand_alternatives(body, true, terms);
        }
        Formula::Quantified(Quantifier::Exists, bound_variables, body) => {
            let Formula::Atom(atom) = &**body else { return None };
            let occurrence_count = terms
                .iter_variables(atom.goal)
                .filter(|variable| bound_variables.contains(variable))
                .count();
            let pattern = terms.substitute_variables(atom.goal, |part| {
                if bound_variables.contains(&part) { Term::WILDCARD } else { part }
            });
            let is_simple_call = atom.computations.is_empty()
                && atom.goal.functor().role() == Role::Call
                && occurrence_count == bound_variables.len();
            return is_simple_call.then(|| vec![vec![terms.intern_goal(Goal::Absent(pattern))]]);
        }
        Formula::Quantified(..) | Formula::Iff(_) => return None,
        Formula::And(parts) => {
            (Vec::from_iter(parts.iter().map(|part| (part, is_positive))), is_positive)
        }
        Formula::Or(parts) => {
            (Vec::from_iter(parts.iter().map(|part| (part, is_positive))), !is_positive)
        }
        Formula::Implies(pair) => {
            (vec![(&pair[0], !is_positive), (&pair[1], is_positive)], !is_positive)
        }
    };
    parts.into_iter().try_fold(
        Vec::from_iter(is_conjunction.then(Vec::new)),
        |accumulated: Vec<Vec<Term>>, (part, is_positive)| {
            let part_alternatives = expand_alternatives(part, is_positive, terms)?;
            let combined = match is_conjunction {
                true => accumulated
                    .iter()
                    .flat_map(|first| {
                        part_alternatives.iter().map(move |second| [&first[..], second].concat())
                    })
                    .collect(),
                false => [accumulated, part_alternatives].concat(),
            };
            (combined.len() <= MAX_ALTERNATIVES).then_some(combined)
        },
    )
}
