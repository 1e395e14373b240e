//! Builds the goal to refute for each possible answer: `Yes` with some binding, or `No`.

use super::uncomputed::mark_uncomputed;
use optacc_compiler::term::{Goal, Individual, Tag, Term};
use optacc_runtime::OrderedMap;

use super::domain::Solution;
use super::region::{Purpose, UncertaintyMode};
use super::sat::Literal;
use super::search::Admission;
use super::{Reasoner, Uncertainty};
use crate::solver::Rank;
use crate::vm::Limit;

/// A binding that might answer the query.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The value of each variable of the query, followed by each of its atoms that remains to be proved.
    pub terms: Vec<Term>,
    pub uncertainty: Option<Uncertainty>,
}

/// The cases in which the query could be true. The answer `No` must refute them all.
pub struct NoGoal {
    pub cases: Vec<Vec<Literal>>,
    pub uncertainty: Option<Uncertainty>,
}

impl Reasoner<'_, '_> {
    /// The literals of the query that the machine alone cannot prove.
    fn iter_unproved_literals(&self) -> impl Iterator<Item = (Term, bool)> + use<'_> {
        self.query.open_literals.iter().copied().filter(|&(atom, is_positive)| {
            !is_positive || self.machine.program.get_predicate(atom.functor()).is_uncertain
        })
    }

    /// The values of the query's named variables.
    pub(super) fn get_output_values(&self, candidate: &Candidate) -> Vec<Term> {
        self.query.outputs.iter().map(|(_, variable)| candidate.terms[variable.index()]).collect()
    }

    /// The candidates, in an order that does not depend on priorities, and why there may be others.
    pub(super) fn find_candidates(
        &mut self,
    ) -> Result<(Vec<Candidate>, Option<Uncertainty>), Limit> {
        let (query, first_atom) = (self.query, self.query.variables.len());
        let unproved_literals: Vec<(Term, bool)> = self.iter_unproved_literals().collect();
        let mut template = query.variables.to_vec();
        template.extend(unproved_literals.iter().map(|literal| literal.0));
        let (mut solutions, mut incompleteness) =
            self.collect_solutions(&query.goals, &template)?;
        for index in (0..unproved_literals.len()).filter(|&index| !unproved_literals[index].1) {
            for solution in std::mem::take(&mut solutions) {
                incompleteness = incompleteness.max(self.bind_negated_atom(
                    solution,
                    first_atom + index,
                    &mut solutions,
                )?);
            }
        }
        let mut instances = Vec::new();
        let is_named = |term: Term| !matches!(term.as_individual(), Some(Individual::Any(_)));
        for solution in solutions {
            incompleteness = incompleteness.max(self.instantiate_solution(
                solution,
                first_atom,
                &is_named,
                &[],
                &mut instances,
            )?);
        }

        let mut candidates = OrderedMap::<Vec<Term>, Option<Uncertainty>>::default();
        for (terms, uncertainty) in instances {
            if query.outputs.iter().all(|(_, variable)| {
                !self.machine.terms.get_metadata(terms[variable.index()]).has_unnamed
            }) {
                candidates
                    .entry(terms)
                    .and_modify(|previous| *previous = uncertainty.min(*previous))
                    .or_insert(uncertainty);
            }
        }
        Ok((
            candidates
                .into_iter()
                .map(|(terms, uncertainty)| Candidate { terms, uncertainty })
                .collect(),
            incompleteness,
        ))
    }

    /// Binds the variables of the negated atom at `index`. An atom is false only if a negative hypothesis matches it,
    /// or if it would trigger some rule. That rule's other conditions usually bind its variables.
    fn bind_negated_atom(
        &mut self,
        solution: Solution,
        index: usize,
        results: &mut Vec<Solution>,
    ) -> Result<Option<Uncertainty>, Limit> {
        let (program, atom) = (self.machine.program, solution.terms[index]);
        if self.machine.terms.is_ground(atom) {
            results.push(solution);
            return Ok(None);
        }
        let predicate = program.get_predicate(atom.functor());
        let negative_hypotheses = predicate
            .hypotheses
            .iter()
            .map(|&id| &program.hypotheses[id])
            .filter(|hypothesis| !hypothesis.is_positive);
        let rules = predicate
            .in_conditions
            .iter()
            .map(|&(clause, pattern)| (pattern, &program.clauses[clause].conditions[..]));
        let variable_offset =
            self.machine.terms.count_variables(solution.terms.iter().chain(&solution.residue));
        let mut incompleteness = None;
        for (pattern, conditions) in
            negative_hypotheses.map(|hypothesis| (hypothesis.atom, &[][..])).chain(rules)
        {
            let mut rename = |term| {
                self.machine.terms.substitute_variables(term, |variable| {
                    Term::from_variable_index(variable.index() + variable_offset)
                })
            };
            let pattern = rename(pattern);
            let others: Vec<Term> = conditions
                .iter()
                .filter(|goal| goal.functor() != atom.functor())
                .map(|&goal| rename(goal))
                .collect();
            let mut goals = vec![self.machine.terms.intern_goal(Goal::Unify(pattern, atom))];
            goals.extend(others);
            let template: Vec<Term> = [&solution.terms[..], &solution.residue].concat();
            let (solutions, truncation) = self.collect_solutions(&goals, &template)?;
            incompleteness = incompleteness.max(truncation);
            // The rule's own undecided built-ins are dropped here, and evaluated again when the candidate is assessed.
            for Solution { mut terms, .. } in solutions {
                let residue = terms.split_off(solution.terms.len());
                results.extend(if residue.is_empty() {
                    vec![Solution { terms, residue }]
                } else {
                    self.collect_solutions(&residue, &terms)?.0
                });
            }
        }
        Ok(incompleteness)
    }

    /// The cases in which `candidate` could be false.
    pub(super) fn negate_candidate(&mut self, candidate: &Candidate) -> Vec<Vec<Literal>> {
        let signs: Vec<bool> = self.iter_unproved_literals().map(|literal| literal.1).collect();
        let atoms = candidate.terms[self.query.variables.len()..].iter().copied().zip(signs);
        let mut atoms = Vec::from_iter(atoms);

        if candidate.uncertainty.is_some_and(Uncertainty::is_failure) {
            for (atom, _) in atoms.iter_mut().filter(|(_, is_positive)| *is_positive) {
                *atom = mark_uncomputed(*atom, &mut self.machine.terms);
            }
        }
        let ground_atoms: Vec<_> =
            atoms.into_iter().filter(|&(atom, _)| self.machine.terms.is_ground(atom)).collect();
        ground_atoms
            .into_iter()
            .map(|(atom, is_positive)| vec![self.intern_atom(atom).with_sign(!is_positive)])
            .collect()
    }

    /// Returns `Some(Some(rank))` if `candidate` holds, `Some(None)` if it does not, and `None` if the decision plans
    /// are inconclusive.
    pub(super) fn rank_by_decision_plan(
        &mut self,
        candidate: &Candidate,
    ) -> Result<Option<Option<Rank>>, Limit> {
        let signs = Vec::from_iter(self.iter_unproved_literals().map(|literal| literal.1));
        let atoms = candidate.terms[self.query.variables.len()..].iter().copied();
        match &mut self.decider {
            Some(decider) if candidate.uncertainty.is_none() => {
                decider.rank_literals(self.machine, atoms.zip(signs))
            }
            _ => Ok(None),
        }
    }

    /// `None` if some case is not refuted by any admitted explanation whose ranks are all at most `max_rank`.
    pub(super) fn build_no_goal(
        &mut self,
        admission: Admission,
        max_rank: u32,
    ) -> Result<Option<NoGoal>, Limit> {
        let query = self.query;
        if self.is_provably_consistent()? {
            return Ok(None);
        }
        if !query.variables.is_empty() {
            self.machine.start_tracking_arbitrary();
        }
        let (solutions, uncertainty) = self.collect_solutions(
            &query.collect_tests(),
            &query.iter_open_atoms().collect::<Vec<_>>(),
        )?;
        let mut no_goal = NoGoal { cases: Vec::new(), uncertainty };
        let mut has_assumed_comparison = false;
        if let [single] = &solutions[..] {
            single
                .residue
                .iter()
                .for_each(|&goal| has_assumed_comparison |= self.assume_comparison(goal));
        }
        for solution in solutions {
            if let Some(error) =
                self.machine.classify_residue(&solution.residue).filter(|cause| cause.is_failure())
            {
                no_goal.uncertainty = no_goal.uncertainty.max(Some(error));
                continue;
            }
            let to_arbitrary_individual =
                |variable: Term| Term::from_individual(Individual::Any(variable.index()));
            let generic_atoms: Vec<Term> = solution
                .terms
                .iter()
                .map(|&atom| self.machine.terms.substitute_variables(atom, to_arbitrary_individual))
                .collect();
            if !self.add_case(&generic_atoms, admission, max_rank, &mut no_goal)? {
                return Ok(None);
            }
            // That refutation treated the arbitrary individual as distinct from all others, so each is a case too.
            // A comparison that was decided by an assumed ordering did not treat it as distinct from any.
            let needs_cases = !has_assumed_comparison
                || !self.machine.get_distinct_from_arbitrary().is_empty()
                || self.has_query_sort(|sort| sort.is_looked_up);
            if generic_atoms != solution.terms
                && needs_cases
                && self.has_query_sort(|sort| sort.is_compared)
            {
                let mut instances = Vec::new();

                // A new individual is a further case only if a hypothesis can be assumed of it.
                let allows_new_individual = self.has_query_sort(|sort| sort.is_assumed);
                let is_case = |term: Term| {
                    allows_new_individual
                        || !matches!(term.as_individual(), Some(Individual::New(_)))
                };
                let distinct_terms = self.machine.get_distinct_from_arbitrary();
                let incompleteness = self.instantiate_solution(
                    solution,
                    0,
                    &is_case,
                    &distinct_terms,
                    &mut instances,
                )?;
                // A term that was not enumerated was compared with nothing, unless a closed table may contain it.
                if incompleteness.is_some() && self.has_query_sort(|sort| sort.is_looked_up) {
                    no_goal.uncertainty = no_goal.uncertainty.max(incompleteness);
                }
                for (atoms, _) in instances {
                    let atoms: Vec<Term> = atoms
                        .iter()
                        .map(|&atom| {
                            self.machine.terms.substitute_variables(atom, to_arbitrary_individual)
                        })
                        .collect();
                    if atoms != generic_atoms
                        && !self.add_case(&atoms, admission, max_rank, &mut no_goal)?
                    {
                        return Ok(None);
                    }
                }
            }
        }
        Ok(Some(no_goal))
    }

    /// `No` must be proved only for individuals that satisfy the query's own comparisons, so this assumes `goal`.
    /// Returns whether `goal` compares a variable with a number.
    fn assume_comparison(&mut self, goal: Term) -> bool {
        let (variable, test, other) = match self.machine.terms.decode_goal(goal) {
            Goal::Test(test, a, b, _) if test.is_ordering() && a.has_tag(Tag::Variable) => {
                (a, test, b)
            }
            Goal::Test(test, a, b, _) if test.is_ordering() && b.has_tag(Tag::Variable) => {
                (b, test.swap_operands(), a)
            }
            _ => return false,
        };
        let (individual, number) = (
            Term::from_individual(Individual::Any(variable.index())),
            self.machine.terms.as_number(other),
        );
        number.map(|number| self.machine.assume_ordering((individual, test, number))).is_some()
    }

    /// Returns whether the case might be refuted.
    fn add_case(
        &mut self,
        atoms: &[Term],
        admission: Admission,
        max_rank: u32,
        no_goal: &mut NoGoal,
    ) -> Result<bool, Limit> {
        let query = self.query;
        let case: Vec<Literal> = atoms
            .iter()
            .zip(&query.open_literals)
            .map(|(&atom, literal)| self.intern_atom(atom).with_sign(literal.1))
            .collect();
        let mut region =
            self.build_region(std::slice::from_ref(&case), Purpose::Answer, &|_, rank| {
                rank <= max_rank
            })?;
        no_goal.cases.push(case);
        let all_indices = region.all_indices();
        Ok(self
            .find_explanation(&mut region, all_indices, admission, UncertaintyMode::Optimistic)?
            .is_some())
    }
}
