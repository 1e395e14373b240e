//! Grounds the variables that no condition binds.

use std::rc::Rc;

use optacc_compiler::program::SortProperties;
use optacc_compiler::term::{Functor, Goal, Individual, Tag, Term};
use optacc_runtime::{Map, OrderedMap, OrderedSet};

use super::sorts::{JoinedSort, QuerySorts};
use super::{Reasoner, Uncertainty};
use crate::vm::Limit;

/// The candidate terms of each sort, computed lazily.
#[derive(Default)]
pub struct Domains<'a> {
    sorts: Option<Rc<QuerySorts<'a>>>,
    cache: Map<Option<JoinedSort>, Domain>,
}

#[derive(Clone)]
struct Domain {
    terms: Rc<[Term]>,
    /// Why `terms` may be incomplete.
    incompleteness: Option<Uncertainty>,
}

/// Some terms that share variables, and the built-ins on them that are still undecided.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Solution {
    pub terms: Vec<Term>,
    pub residue: Vec<Term>,
}

/// Hypotheses are tried on at most this many new individuals, unless one clause has more variables.
const MAX_NEW_INDIVIDUALS: usize = 8;
/// The steps charged for trying one term of a domain.
const STEPS_PER_TERM: usize = 50;

impl<'a> Reasoner<'_, 'a> {
    /// Every distinct solution of `goals`, and whether a table was truncated.
    pub(super) fn collect_solutions(
        &mut self,
        goals: &[Term],
        template: &[Term],
    ) -> Result<(Vec<Solution>, Option<Uncertainty>), Limit> {
        let mark = self.machine.mark_truncations();
        let mut solutions = OrderedSet::default();
        self.machine.start_goals(goals, template);
        while self.machine.next_solution()? {
            let (terms, residue) =
                (self.machine.solution().to_vec(), self.machine.residue().to_vec());
            let is_new = solutions.insert(Solution { terms, residue });
            self.machine.charge_resources(
                STEPS_PER_TERM,
                if is_new { 96 + 8 * template.len() } else { 0 },
            )?;
        }
        Ok((
            solutions.into_iter().collect(),
            self.machine.is_truncated_since(mark).then_some(Uncertainty::BoundReached),
        ))
    }

    /// Binds the variables of the atoms `solution.terms[first_atom..]` and of the residue to every term that passes
    /// `is_allowed`, from their sort or from `extra_terms`. Only the result of a failed built-in stays a variable.
    /// Returns why there may be other instances.
    pub(super) fn instantiate_solution(
        &mut self,
        solution: Solution,
        first_atom: usize,
        is_allowed: &dyn Fn(Term) -> bool,
        extra_terms: &[Term],
        instances: &mut Vec<(Vec<Term>, Option<Uncertainty>)>,
    ) -> Result<Option<Uncertainty>, Limit> {
        let mut incompleteness = None;
        let mut stack = vec![(solution, false)];
        while let Some((solution, is_enumerated)) = stack.pop() {
            // An evaluation error on a term that came from enumeration is not an error in the theory.
            let uncertainty = match self.machine.classify_residue(&solution.residue) {
                Some(Uncertainty::EvaluationError(goal)) if is_enumerated => {
                    Some(Uncertainty::Undecided(goal))
                }
                uncertainty => uncertainty,
            };
            let unbound = self
                .find_unbound_variable(&solution, first_atom)
                .filter(|_| !uncertainty.is_some_and(Uncertainty::is_failure));
            let Some((variable, sort)) = unbound else {
                instances.push((solution.terms, uncertainty));
                continue;
            };
            let domain = self.get_domain(sort)?;
            incompleteness = incompleteness.max(domain.incompleteness);
            // A new individual already bound to another variable is tried last, so the most general answer comes first.
            let is_used =
                |term: &Term| term.as_individual().is_some() && solution.terms.contains(term);
            let mut values = extra_terms.to_vec();
            values.retain(|term| !domain.terms.contains(term));
            for expected in [true, false] {
                values.extend(domain.terms.iter().rev().filter(|term| is_used(term) == expected));
            }
            for value in values.into_iter().filter(|&value| is_allowed(value)) {
                self.machine.charge_resources(
                    STEPS_PER_TERM * (1 + solution.terms.len()),
                    64 + 8 * solution.terms.len(),
                )?;
                let bind = |term: &Term| {
                    self.machine.terms.substitute_variables(*term, |other| {
                        if other == variable { value } else { other }
                    })
                };
                let mut terms: Vec<Term> =
                    solution.terms.iter().chain(&solution.residue).map(bind).collect();
                let residue = terms.split_off(solution.terms.len());
                if residue.is_empty() {
                    stack.push((Solution { terms, residue }, true));
                } else {
                    let (solutions, truncation) = self.collect_solutions(&residue, &terms)?;
                    incompleteness = incompleteness.max(truncation);
                    stack.extend(solutions.into_iter().map(|solution| (solution, true)));
                }
            }
        }
        Ok(incompleteness)
    }

    /// A variable that no pending computation will bind, and its sort.
    fn find_unbound_variable(
        &mut self,
        solution: &Solution,
        first_atom: usize,
    ) -> Option<(Term, Option<JoinedSort>)> {
        let terms = &self.machine.terms;
        let is_result = |variable| {
            solution.residue.iter().any(|&goal| matches!(terms.decode_goal(goal), Goal::Compute(_, a, b, result, _) if result == variable && a != result && b != result))
        };
        for &root in solution.terms[first_atom..].iter().chain(&solution.residue) {
            let unbound =
                terms.iter_subterms(root, |part| !terms.is_ground(part)).find_map(|compound| {
                    let arguments = terms.get_arguments(compound);
                    let index = arguments
                        .iter()
                        .position(|&part| part.has_tag(Tag::Variable) && !is_result(part))?;
                    Some((arguments[index], compound.functor(), index))
                });
            if let Some((variable, functor, index)) = unbound {
                return Some((variable, self.get_sorts().get_argument_sort(functor, index)));
            }
        }
        None
    }

    fn get_sorts(&mut self) -> Rc<QuerySorts<'a>> {
        self.domains
            .sorts
            .get_or_insert_with(|| QuerySorts::new(self.machine, self.query).into())
            .clone()
    }

    /// Whether a variable of the query ranges over a sort whose traits satisfy `predicate`.
    pub(super) fn has_query_sort(&mut self, predicate: fn(SortProperties) -> bool) -> bool {
        let sorts = self.get_sorts();
        let mut variable_sorts =
            self.query.variables.iter().filter_map(|&variable| sorts.get_variable_sort(variable));
        variable_sorts.any(|sort| predicate(sorts.get_traits(&sort)))
    }

    fn get_domain(&mut self, id: Option<JoinedSort>) -> Result<Domain, Limit> {
        if let Some(domain) = self.domains.cache.get(&id) {
            return Ok(domain.clone());
        }
        let domain = match &id {
            Some(id) => self.build_herbrand_domain(id.clone())?,
            // The variable occurs only in built-ins, which are most easily satisfied by new, distinct individuals.
            None => Domain {
                terms: (0..4).map(|n| Term::from_individual(Individual::New(n))).collect(),
                incompleteness: None,
            },
        };
        self.domains.cache.insert(id, domain.clone());
        Ok(domain)
    }

    /// Lists new individuals, then the sort's constants, then the terms built from its functions, in order of depth.
    fn build_herbrand_domain(&mut self, id: JoinedSort) -> Result<Domain, Limit> {
        let sorts = self.get_sorts();
        let query_variable_sorts = Vec::from_iter(
            self.query.variables.iter().map(|&variable| sorts.get_variable_sort(variable)),
        );
        let mut members =
            OrderedMap::<JoinedSort, OrderedSet<Term>>::from_iter([(id, OrderedSet::default())]);
        // Each uncertain condition of a rule may need a hypothesis about a different individual.
        let max_conditions =
            self.machine.program.max_uncertain_conditions.clamp(2, MAX_NEW_INDIVIDUALS);
        let (mut constructors, mut incompleteness) = (Vec::new(), None);
        let mut next_index = 0;
        while let Some((id, terms)) = members.get_index_mut(next_index) {
            next_index += 1;
            let id = id.clone();
            let (parts, constants) =
                (sorts.iter_components(&id), sorts.collect_constants(&id, self.machine)?);
            let is_same_sort = |other: &Option<JoinedSort>| other.as_ref() == Some(&id);
            let (first_variable, variable_count) = (
                query_variable_sorts.iter().position(is_same_sort),
                query_variable_sorts.iter().filter(|other| is_same_sort(other)).count(),
            );
            let width = parts.clone().map(|part| part.max_variable_count).max().unwrap_or(0);
            let new_count = if sorts.get_traits(&id).is_assumed {
                width.max(max_conditions)
            } else if sorts.get_traits(&id).is_compared {
                width.max(2)
            } else {
                variable_count.max(usize::from(constants.is_empty()))
            };
            // Variables of different sorts get different individuals, or the answer would state that they are equal.
            let get_individual_index =
                |n: usize| n * query_variable_sorts.len().max(1) + first_variable.unwrap_or(0);
            for n in 0..new_count {
                terms.insert(Term::from_individual(Individual::New(get_individual_index(n))));
            }
            for index in (0..query_variable_sorts.len()).filter(|_| variable_count > 0) {
                terms.insert(Term::from_individual(Individual::Any(index)));
            }
            terms.extend(constants);
            incompleteness = incompleteness.max(
                parts.clone().any(|part| part.is_computed).then_some(Uncertainty::NotEnumerable),
            );
            let mut functions = OrderedSet::<Functor>::default();
            parts.for_each(|part| functions.extend(&part.functions));
            for function in functions {
                let argument_sorts = (0..function.arity())
                    .filter_map(|index| sorts.get_argument_sort(function, index));

                let argument_sorts = argument_sorts.map(|argument_sort| {
                    let entry = members.entry(argument_sort);
                    let index = entry.index();
                    entry.or_default();
                    index
                });
                constructors.push((next_index - 1, function, argument_sorts.collect::<Vec<_>>()));
            }
        }

        let bound = self.machine.table_bound();
        let mut remaining_terms = bound.size / 16;
        'deeper: for depth in 0.. {
            let sizes: Vec<usize> = members.values().map(OrderedSet::len).collect();
            for (sort, function, argument_sorts) in &constructors {
                let combination_count =
                    argument_sorts.iter().fold(1_usize, |combination_count, &argument_sort| {
                        combination_count.saturating_mul(sizes[argument_sort])
                    });
                for mut combination in 0..combination_count {
                    let pick_argument = |&argument_sort: &usize| {
                        let index = combination % sizes[argument_sort];
                        combination /= sizes[argument_sort];
                        members[argument_sort][index]
                    };
                    let arguments: Vec<Term> = argument_sorts.iter().map(pick_argument).collect();
                    self.machine.charge_resources(STEPS_PER_TERM, 16)?;
                    let term = self.machine.terms.intern_compound(*function, &arguments);
                    if members[*sort].contains(&term) {
                        continue;
                    }
                    if depth + 1 >= bound.depth || remaining_terms == 0 {
                        incompleteness = Some(Uncertainty::BoundReached);
                        break 'deeper;
                    }
                    members[*sort].insert(term);
                    remaining_terms -= 1;
                }
            }
            if members.values().map(OrderedSet::len).eq(sizes) {
                break;
            }
        }
        Ok(Domain { terms: members[0].iter().copied().collect(), incompleteness })
    }
}
