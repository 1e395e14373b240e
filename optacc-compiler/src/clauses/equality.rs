//! Equality for Skolem terms: individuals that are only known to exist.
//!
//! A Skolem term differs syntactically from a constant, but may denote the same individual. So wherever one can
//! reach `!=` or a closed table, the clause gains the alternative conclusion that the two are `Same`, and `Same`
//! gets the axioms of equality.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{Map, OrderedSet, Test};

use crate::limits::make_functor_limit_error;
use crate::program::{Clause, Facts, Program, SortId, Sorts};
use crate::term::{Functor, FunctorKind, Goal, PackedSpan, Term, Terms};

pub fn add_axioms(
    program: &mut Program,
    closed: &OrderedSet<Functor>,
    facts: &Facts,
    terms: &mut Terms,
) -> Result<(), SpannedDiagnostic> {
    let functors: Vec<Functor> = terms.iter_functors().collect();
    if !functors.iter().any(|&functor| terms.get_kind(functor) == FunctorKind::Skolem) {
        return Ok(());
    }
    let mut create_auxiliary = |arity| {
        terms
            .new_functor(arity, FunctorKind::Auxiliary)
            .ok_or_else(|| make_functor_limit_error(Default::default()))
    };
    let (same, listed, alias, occurs) =
        (create_auxiliary(2)?, create_auxiliary(1)?, create_auxiliary(2)?, create_auxiliary(1)?);
    (program.equality_predicate, program.membership_predicate) = (Some(same), Some(listed));
    let sorts = Sorts::new(terms, &program.clauses, &program.hypotheses, &[], &[facts]);
    let mut skolem_cache = Map::<SortId, bool>::default();
    let mut may_be_skolem = |terms: &Terms, sort: Option<SortId>| {
        sort.is_some_and(|sort| {
            *skolem_cache.entry(sort).or_insert_with(|| sorts.may_contain_skolem(terms, sort))
        })
    };

    let mut axioms = AxiomBuilder { clauses: Vec::new(), same, terms };
    let (mut tables, mut is_needed) = (OrderedSet::default(), false);
    for (clause_index, mut clause) in std::mem::take(&mut program.clauses).into_iter().enumerate() {
        let mut absences = Vec::new();
        let defines_closed = clause.conclusions.iter().any(|atom| closed.contains(&atom.functor()));
        for (index, goal) in clause.conditions.clone().into_iter().enumerate() {
            let terms = &mut *axioms.terms;
            if !terms.has_skolem(goal)
                && !terms.iter_variables(goal).any(|variable| {
                    may_be_skolem(terms, sorts.get_variable_sort(clause_index, variable))
                })
            {
                continue;
            }
            match terms.decode_goal(goal) {
                Goal::Test(Test::Differ, a, b, span) if defines_closed => {
                    clause.conditions[index] =
                        terms.intern_goal(Goal::Test(Test::Distinct, a, b, span));
                    continue;
                }
                _ if defines_closed => continue,
                Goal::Test(Test::Differ, a, b, _) => {
                    clause.conclusions.push(terms.intern_compound(same, &[a, b]))
                }
                Goal::Absent(atom) => absences.push((goal, atom)),
                Goal::Call(atom) if !closed.contains(&atom.functor()) => continue,
                _ if terms.has_skolem(goal) => axioms.add_aliases(alias, &mut clause, index),
                _ => continue,
            }
            is_needed = true;
        }
        // Case split: the atom has no Skolem term and is absent, or it has one and may equal a row of the table.
        let mut cases = vec![clause];
        for (goal, atom) in absences.into_iter().take(MAX_ABSENCE_SPLITS) {
            tables.insert(atom.functor());
            let [named, unnamed] =
                [Test::Named, Test::Unnamed].map(|test| axioms.make_test(test, atom, atom));
            let listed_atom = axioms.terms.intern_compound(listed, &[atom]);
            for index in 0..cases.len() {
                let mut unnamed_case = cases[index].clone();
                unnamed_case
                    .conditions
                    .iter_mut()
                    .filter(|condition| **condition == goal)
                    .for_each(|condition| *condition = unnamed);
                unnamed_case.conclusions.push(listed_atom);
                cases[index].conditions.push(named);
                cases.push(unnamed_case);
            }
        }
        program.clauses.append(&mut cases);
    }
    if !is_needed {
        return Ok(());
    }

    axioms.add_equivalence(alias);
    let mut predicates = OrderedSet::<Functor>::from_iter(facts.predicates().to_vec());
    for clause in &program.clauses {
        for atom in clause.conditions.iter().chain(&clause.conclusions) {
            predicates.insert(atom.functor());
        }
    }
    for functor in functors.into_iter().chain([Functor::CONS]) {
        for index in 0..functor.arity() {
            let has_skolems = may_be_skolem(axioms.terms, sorts.get_argument_sort(functor, index));
            let is_predicate = predicates.contains(&functor) && !closed.contains(&functor);
            if has_skolems && is_predicate {
                axioms.add_congruence(functor, index, occurs);
            } else if has_skolems && !predicates.contains(&functor) && !closed.contains(&functor) {
                axioms.add_substitution(functor, index, occurs);
            }
            if tables.contains(&functor)
                || has_skolems
                    && !is_predicate
                    && axioms.terms.get_kind(functor) == FunctorKind::Named
            {
                axioms.add_injectivity(functor, index);
            }
        }
    }
    tables.into_iter().for_each(|table| axioms.add_table_membership(listed, table));
    program.clauses.append(&mut axioms.clauses);
    Ok(())
}

/// Each absence test doubles the clause. Any more are left to the machine, which reports the clause as uncertain.
const MAX_ABSENCE_SPLITS: usize = 4;

struct AxiomBuilder<'t, 'p> {
    clauses: Vec<Clause>,
    same: Functor,
    terms: &'t mut Terms<'p>,
}

impl AxiomBuilder<'_, '_> {
    fn add_clause(&mut self, conditions: &[Term], conclusions: &[Term]) {
        let (conditions, conclusions) = (conditions.to_vec(), conclusions.to_vec());
        self.clauses.push(Clause::new(conditions, conclusions, PackedSpan::NONE));
    }

    fn make_same(&mut self, a: Term, b: Term) -> Term {
        self.terms.intern_compound(self.same, &[a, b])
    }

    fn make_test(&mut self, test: Test, a: Term, b: Term) -> Term {
        self.terms.intern_goal(Goal::Test(test, a, b, PackedSpan::NONE))
    }

    /// Applies `functor` to consecutive variables, starting at `first_index`.
    fn apply_to_variables(&mut self, functor: Functor, first_index: usize) -> Term {
        self.terms.intern_compound(
            functor,
            &Vec::from_iter(
                (first_index..first_index + functor.arity()).map(Term::from_variable_index),
            ),
        )
    }

    /// Makes each Skolem term in the condition at `index` match any term that is equal to it.
    fn add_aliases(&mut self, alias: Functor, clause: &mut Clause, index: usize) {
        let goal = clause.conditions[index];
        let mut arguments = self.terms.get_arguments(goal).to_vec();
        for argument in arguments
            .iter_mut()
            .filter(|argument| self.terms.has_skolem(**argument))
            .collect::<Vec<_>>()
        {
            let variable = Term::from_variable_index(
                self.terms.count_variables(clause.conditions.iter().chain(&clause.conclusions)),
            );
            clause.conditions.push(
                self.terms
                    .intern_compound(alias, &[std::mem::replace(argument, variable), variable]),
            );
        }
        clause.conditions[index] = self.terms.intern_compound(goal.functor(), &arguments);
    }

    fn add_equivalence(&mut self, alias: Functor) {
        let [x, y, z] = [0, 1, 2].map(Term::from_variable_index);
        let [xy, yx, yz, xz] = [(x, y), (y, x), (y, z), (x, z)].map(|(a, b)| self.make_same(a, b));
        let (apart, differ) =
            (self.make_test(Test::Apart, x, y), self.make_test(Test::Differ, x, z));
        self.add_clause(&[xy, apart], &[]);
        self.add_clause(&[xy], &[yx]);
        let [reflexive_alias, equal_alias] =
            [x, y].map(|other| self.terms.intern_compound(alias, &[x, other]));
        self.add_clause(&[], &[reflexive_alias]);
        self.add_clause(&[xy], &[equal_alias]);
        self.add_clause(&[xy, yz, differ], &[xz]);
    }

    fn add_congruence(&mut self, predicate: Functor, index: usize, occurs: Functor) {
        let (old, new) =
            (Term::from_variable_index(index), Term::from_variable_index(predicate.arity()));
        let (original, same) = (self.apply_to_variables(predicate, 0), self.make_same(old, new));
        let substituted =
            self.terms.substitute_variables(
                original,
                |variable| if variable == old { new } else { variable },
            );
        let occurrence = self.terms.intern_compound(occurs, &[old]);
        self.add_clause(&[same, original], &[substituted]);
        self.add_clause(&[original], &[occurrence]);
    }

    /// Equal arguments give equal terms. To keep those finite, one of the terms must occur in some atom.
    fn add_substitution(&mut self, function: Functor, index: usize, occurs: Functor) {
        let [old, new, compound] =
            [index, function.arity(), function.arity() + 1].map(Term::from_variable_index);
        let original = self.apply_to_variables(function, 0);
        let substituted =
            self.terms.substitute_variables(
                original,
                |variable| if variable == old { new } else { variable },
            );
        let [outer, inner] =
            [compound, old].map(|term| self.terms.intern_compound(occurs, &[term]));
        let (original_unification, same_arguments, same_terms) = (
            self.terms.intern_goal(Goal::Unify(compound, original)),
            self.make_same(old, new),
            self.make_same(original, substituted),
        );
        self.add_clause(&[outer, original_unification], &[inner]);
        self.add_clause(&[outer, original_unification, same_arguments], &[same_terms]);
    }

    fn add_injectivity(&mut self, function: Functor, index: usize) {
        let (a, b) = (
            self.apply_to_variables(function, 0),
            self.apply_to_variables(function, function.arity()),
        );
        let (argument_a, argument_b) =
            (Term::from_variable_index(index), Term::from_variable_index(function.arity() + index));
        // Calling `Same(F(x), F(y))` directly would next call `Same(F(F(x)), F(F(y)))`, and not terminate.
        let [left, right] =
            [0, 1].map(|side| Term::from_variable_index(2 * function.arity() + side));
        let [unification_a, unification_b] = [(left, a), (right, b)]
            .map(|(side, term)| self.terms.intern_goal(Goal::Unify(side, term)));
        let (same_terms, differ, same_arguments) = (
            self.make_same(left, right),
            self.make_test(Test::Differ, argument_a, argument_b),
            self.make_same(argument_a, argument_b),
        );
        self.add_clause(&[same_terms, unification_a, unification_b, differ], &[same_arguments]);
    }

    /// A `listed` atom equals *some* row of `table`. The grounder joins this clause's instances for one
    /// atom into a single disjunction.
    fn add_table_membership(&mut self, listed: Functor, table: Functor) {
        let (atom, row) =
            (self.apply_to_variables(table, 0), self.apply_to_variables(table, table.arity()));
        let (is_listed, same) =
            (self.terms.intern_compound(listed, &[atom]), self.make_same(atom, row));
        self.add_clause(&[is_listed, row], &[same]);
    }
}
