//! Converts formulas to clauses, in size linear in the formula: where distribution would grow exponentially, a
//! subformula is replaced by an auxiliary predicate.

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::{Map, OrderedSet, Set, Test};

use crate::hir::Quantifier;
use crate::limits::make_functor_limit_error;
use crate::lower::assertion::{Assertion, AssertionKind};
use crate::lower::formula::{Atom, Formula};
use crate::program::{Clause, ClauseKind, Facts};
use crate::term::{Functor, FunctorKind, Goal, PackedSpan, Role, Term, Terms};

/// A disjunction is distributed only while that produces at most this many clauses.
const MAX_DISTRIBUTED_CLAUSES: usize = 16;

type Literal = (Atom, bool);
/// A conjunction of disjunctions.
type Cnf = Vec<Vec<Literal>>;

/// Ground atoms are inserted into `facts`, and duplicates are appended to `repeated_facts`. New auxiliary predicates
/// that are closed are added to `closed`.
pub fn clausify_assertions(
    assertions: Vec<Assertion>,
    closed: &mut OrderedSet<Functor>,
    definite_predicates: &Set<&str>,
    terms: &mut Terms,
    facts: &mut Facts,
    repeated_facts: &mut Vec<(Term, Span)>,
) -> Result<Vec<Clause>, SpannedDiagnostic> {
    let mut clauses = Vec::new();
    for Assertion { mut formula, kind, span, .. } in assertions {
        let mut clausifier = Clausifier {
            terms,
            closed,
            definite_predicates,
            span,
            skolem_terms: Map::default(),
            definitions: Vec::new(),
        };
        clausifier.abbreviate_nested_equivalences(&mut formula)?;
        let mut cnf = clausifier.convert_to_cnf(&formula, true)?;
        cnf.append(&mut clausifier.definitions);
        for literals in cnf {
            let kind = match kind {
                AssertionKind::Constraint
                    if !literals.iter().any(|(atom, _)| atom.is_definition) =>
                {
                    ClauseKind::Constraint
                }
                AssertionKind::Naming => ClauseKind::Naming,
                AssertionKind::Implication => ClauseKind::Implication,
                _ => ClauseKind::Fact,
            };
            let (conditions, conclusions) = clausifier.split_literals(literals);
            // The rules of an auxiliary predicate remain clauses, because the planner reads only clauses.
            let is_row = |atom: Term| {
                kind == ClauseKind::Fact
                    && clausifier.terms.is_ground(atom)
                    && (clausifier.terms.get_kind(atom.functor()) == FunctorKind::Named
                        || clausifier.closed.contains(&atom.functor()))
            };
            match (&conditions[..], &conclusions[..]) {
                ([], &[atom]) if is_row(atom) => {
                    let is_new = facts.insert(
                        atom.functor(),
                        clausifier.terms.get_arguments(atom),
                        PackedSpan::new(span),
                    );
                    repeated_facts.extend((!is_new).then_some((atom, span)));
                }
                _ => clauses.push(Clause {
                    kind,
                    ..Clause::new(conditions, conclusions, PackedSpan::new(span))
                }),
            }
        }
    }
    clauses
        .retain(|clause| !clause.conclusions.iter().any(|atom| clause.conditions.contains(atom)));
    Ok(clauses)
}

struct Clausifier<'t, 'p> {
    terms: &'t mut Terms<'p>,
    closed: &'t mut OrderedSet<Functor>,
    /// The open predicates that a quantifier over a list may test as if they were closed.
    definite_predicates: &'t Set<&'t str>,
    span: Span,
    /// The Skolem term of each existential variable in scope.
    skolem_terms: Map<Term, Term>,
    /// The clauses that define auxiliary predicates.
    definitions: Cnf,
}

impl Clausifier<'_, '_> {
    /// The clauses of `formula`, or of its negation if `is_positive` is false.
    fn convert_to_cnf(
        &mut self,
        formula: &Formula,
        is_positive: bool,
    ) -> Result<Cnf, SpannedDiagnostic> {
        let (parts, is_conjunction): (Vec<_>, _) = match formula {
            Formula::Boolean(value) => {
                return Ok(if *value == is_positive { vec![] } else { vec![vec![]] });
            }
            Formula::Atom(atom) => return Ok(vec![vec![(self.skolemise_atom(atom), is_positive)]]),
            Formula::Not(part) => return self.convert_to_cnf(part, !is_positive),
            Formula::Quantified(quantifier, _, body)
                if (*quantifier == Quantifier::Forall) == is_positive =>
            {
                return self.convert_to_cnf(body, is_positive);
            }
            Formula::Quantified(_, bound_variables, body) => {
                return self.convert_existential(formula, bound_variables, body, is_positive);
            }
            Formula::Iff(pair) => {
                let mut cnf =
                    self.combine_parts(vec![(&pair[0], false), (&pair[1], is_positive)], false)?;
                cnf.extend(
                    self.combine_parts(vec![(&pair[1], !is_positive), (&pair[0], true)], false)?,
                );
                return Ok(cnf);
            }
            Formula::And(parts) => {
                (parts.iter().map(|part| (part, is_positive)).collect(), is_positive)
            }
            Formula::Or(parts) => {
                (parts.iter().map(|part| (part, is_positive)).collect(), !is_positive)
            }
            Formula::Implies(pair) => {
                (vec![(&pair[0], !is_positive), (&pair[1], is_positive)], !is_positive)
            }
        };
        self.combine_parts(parts, is_conjunction)
    }

    fn combine_parts(
        &mut self,
        parts: Vec<(&Formula, bool)>,
        is_conjunction: bool,
    ) -> Result<Cnf, SpannedDiagnostic> {
        let mut combined: Cnf = if is_conjunction { vec![] } else { vec![vec![]] };
        for (part, is_positive) in parts {
            let mut part = self.convert_to_cnf(part, is_positive)?;
            if is_conjunction {
                combined.append(&mut part);
                continue;
            }
            let count_copied_literals = |clauses: &Cnf, copy_count: usize| {
                copy_count.saturating_sub(1) * clauses.iter().map(Vec::len).sum::<usize>()
            };
            if combined.len() > 1
                && part.len() > 1
                && combined.len() * part.len() > MAX_DISTRIBUTED_CLAUSES
                || part.len() > 1
                    && count_copied_literals(&combined, part.len()) > MAX_DISTRIBUTED_CLAUSES.pow(2)
            {
                part = self.abbreviate_cnf(part)?;
            }
            if combined.len() > MAX_DISTRIBUTED_CLAUSES
                && count_copied_literals(&part, combined.len()) > MAX_DISTRIBUTED_CLAUSES.pow(2)
            {
                combined = self.abbreviate_cnf(combined)?;
            }
            if let [single_clause] = &part[..] {
                combined.iter_mut().for_each(|clause| clause.extend_from_slice(single_clause));
            } else {
                for left in std::mem::take(&mut combined) {
                    for right in &part {
                        combined.push([&left[..], right].concat());
                    }
                }
            }
        }
        Ok(combined)
    }

    /// Defines one auxiliary literal that implies `cnf`. Its sign is chosen so that Horn clauses stay Horn.
    fn abbreviate_cnf(&mut self, cnf: Cnf) -> Result<Cnf, SpannedDiagnostic> {
        let (mut is_closed, mut has_open_conclusion) = (true, false);
        let mut variables = OrderedSet::<Term>::default();
        for clause in &cnf {
            for (atom, is_positive) in clause {
                is_closed &= !self.calls_open_predicate(atom);
                has_open_conclusion |= *is_positive && self.is_open(atom);
                variables.extend(atom.collect_variables(self.terms));
            }
        }
        let auxiliary = self.create_auxiliary(&variables, is_closed)?;
        for mut clause in cnf {
            clause.insert(
                0,
                (Atom { is_definition: is_closed, ..auxiliary.clone() }, !has_open_conclusion),
            );
            self.definitions.push(clause);
        }
        Ok(vec![vec![(auxiliary, has_open_conclusion)]])
    }

    fn convert_existential(
        &mut self,
        quantified: &Formula,
        bound_variables: &[Term],
        body: &Formula,
        is_positive: bool,
    ) -> Result<Cnf, SpannedDiagnostic> {
        let closed_formula = match self.is_closed(body)
            || self.is_pattern_test(body, bound_variables)
            || bound_variables.is_empty() && is_multiple_value_test(body)
        {
            true => Some(quantified.clone()),
            false => self.close_list_quantifier(quantified, bound_variables),
        };
        if let Some(formula) = closed_formula {
            let auxiliary = self.define_closed_auxiliary(&formula, is_positive)?;
            return Ok(vec![vec![(self.skolemise_atom(&auxiliary), true)]]);
        }
        let free_variables = quantified.free_variables(self.terms);
        let outer_terms = Vec::from_iter(
            free_variables
                .iter()
                .map(|variable| *self.skolem_terms.get(variable).unwrap_or(variable)),
        );
        let arguments = Vec::from_iter(self.terms.to_ordered_variables(&outer_terms));
        for &variable in bound_variables {
            let function = self
                .terms
                .new_functor(arguments.len(), FunctorKind::Skolem)
                .ok_or_else(|| make_functor_limit_error(self.span))?;
            self.skolem_terms.insert(variable, self.terms.intern_compound(function, &arguments));
        }
        let cnf = self.convert_to_cnf(body, is_positive);
        bound_variables.iter().for_each(|variable| _ = self.skolem_terms.remove(variable));
        cnf
    }

    /// The closed equivalent of `quantified`, if it ranges over a list and all its open predicates are definite.
    fn close_list_quantifier(
        &mut self,
        quantified: &Formula,
        bound_variables: &[Term],
    ) -> Option<Formula> {
        let is_range = |atom: &Atom| {
            atom.goal.functor() == Functor::MEMBER
                && bound_variables.contains(&self.terms.get_arguments(atom.goal)[0])
        };
        let mut formula = quantified.iter_atoms().any(is_range).then(|| quantified.clone())?;
        self.replace_definite_atoms(&mut formula);
        self.is_closed(&formula).then_some(formula)
    }

    /// Replaces each atom of a definite predicate with the negation of its absence, which is not an open call.
    fn replace_definite_atoms(&mut self, formula: &mut Formula) {
        let Formula::Atom(atom) = formula else {
            return formula
                .parts_mut()
                .iter_mut()
                .for_each(|part| self.replace_definite_atoms(part));
        };
        if self.is_open(atom)
            && self.definite_predicates.contains(self.terms.get_name(atom.goal.functor()))
        {
            let goal = self.terms.intern_goal(Goal::Absent(atom.goal));
            *formula = Formula::Not(Box::new(Formula::Atom(Atom { goal, ..atom.clone() })));
        }
    }

    /// Defines a closed auxiliary atom that is equivalent to `formula`, or to its negation if `is_positive` is false.
    fn define_closed_auxiliary(
        &mut self,
        formula: &Formula,
        is_positive: bool,
    ) -> Result<Atom, SpannedDiagnostic> {
        let auxiliary = self.create_auxiliary(&formula.free_variables(self.terms), true)?;
        let skolem_terms = std::mem::take(&mut self.skolem_terms);
        for mut clause in self.convert_to_cnf(formula, !is_positive)? {
            clause.push((Atom { is_definition: true, ..auxiliary.clone() }, true));
            self.definitions.push(clause);
        }
        self.skolem_terms = skolem_terms;
        Ok(auxiliary)
    }

    /// Each side of an equivalence is converted twice, so a nested equivalence is first replaced by an auxiliary atom.
    /// One between two literals is kept, since the auxiliary's definition would be grounded for every pair of
    /// individuals. Returns whether `formula` still contains an equivalence.
    fn abbreviate_nested_equivalences(
        &mut self,
        formula: &mut Formula,
    ) -> Result<bool, SpannedDiagnostic> {
        let is_equivalence = matches!(formula, Formula::Iff(_));
        let mut has_equivalence = is_equivalence;
        for part in formula.parts_mut() {
            let is_nested = self.abbreviate_nested_equivalences(part)?;
            has_equivalence |= is_nested;
            if is_nested && is_equivalence && self.is_closed(part) {
                *part = Formula::Atom(self.define_closed_auxiliary(part, true)?);
            } else if is_nested && is_equivalence && !is_between_literals(part) {
                let auxiliary =
                    Formula::Atom(self.create_auxiliary(&part.free_variables(self.terms), false)?);
                let definition =
                    Formula::Iff(Box::new([auxiliary.clone(), std::mem::replace(part, auxiliary)]));
                let mut cnf = self.convert_to_cnf(&definition, true)?;
                self.definitions.append(&mut cnf);
            }
        }
        Ok(has_equivalence)
    }

    fn create_auxiliary(
        &mut self,
        variables: &OrderedSet<Term>,
        is_closed: bool,
    ) -> Result<Atom, SpannedDiagnostic> {
        let predicate = self
            .terms
            .new_functor(variables.len(), FunctorKind::Auxiliary)
            .ok_or_else(|| make_functor_limit_error(self.span))?;
        if is_closed {
            self.closed.insert(predicate);
        }
        let goal =
            self.terms.intern_compound(predicate, &Vec::from_iter(variables.iter().copied()));
        Ok(Atom { goal, computations: Vec::new(), is_definition: false, span: self.span })
    }

    fn is_open(&self, atom: &Atom) -> bool {
        atom.goal.functor().role() == Role::Call && !self.closed.contains(&atom.goal.functor())
    }

    fn calls_open_predicate(&self, atom: &Atom) -> bool {
        atom.iter_calls().any(|call| !self.closed.contains(&call.functor()))
    }

    /// Whether `formula` calls at least one predicate, and only closed ones.
    fn is_closed(&self, formula: &Formula) -> bool {
        formula.iter_atoms().all(|atom| !self.calls_open_predicate(atom))
            && formula.iter_atoms().any(|atom| atom.iter_calls().next().is_some())
    }

    /// Whether `formula` only tests the shape of a term, as `l = [h | t]` does if `h` and `t` are `bound_variables`.
    fn is_pattern_test(&self, formula: &Formula, bound_variables: &[Term]) -> bool {
        matches!(formula, Formula::Atom(atom) if atom.computations.is_empty() && atom.goal.functor() == Functor::UNIFY
        && self.terms.get_arguments(atom.goal).iter().all(|side| !bound_variables.contains(side)))
    }

    fn skolemise_atom(&mut self, atom: &Atom) -> Atom {
        let mut atom = atom.clone();
        if !self.skolem_terms.is_empty() {
            for goal in atom.computations.iter_mut().chain([&mut atom.goal]) {
                *goal = self.terms.substitute_variables(*goal, |variable| {
                    *self.skolem_terms.get(&variable).unwrap_or(&variable)
                });
            }
        }
        atom
    }

    /// Splits a disjunction of `literals` into the conditions and the conclusions of a clause.
    fn split_literals(&mut self, literals: Vec<Literal>) -> (Vec<Term>, Vec<Term>) {
        let (mut conditions, mut conclusions, mut conclusion_computations) =
            (OrderedSet::default(), OrderedSet::default(), Vec::new());
        for (atom, is_positive) in literals {
            if is_positive && (atom.is_definition || self.is_open(&atom)) {
                conclusion_computations.extend(atom.computations);
                conclusions.insert(atom.goal);
            } else {
                conditions.extend(atom.computations);
                conditions.insert(if is_positive {
                    negate_goal(self.terms, atom.goal)
                } else {
                    atom.goal
                });
            }
        }
        conditions.extend(conclusion_computations);
        (conditions.into_iter().collect(), conclusions.into_iter().collect())
    }
}

/// Whether `formula` tests that several computed terms have values. Negating its last test alone would not negate it.
fn is_multiple_value_test(formula: &Formula) -> bool {
    matches!(formula, Formula::Atom(atom) if atom.iter_calls().next().is_none()
        && atom.computations.iter().any(|goal| matches!(goal.functor().role(), Role::Test(_))))
}

/// Whether a formula is an equivalence of two literals, or the negation of one.
fn is_between_literals(formula: &Formula) -> bool {
    let is_literal = |side: &Formula| matches!(strip_negation(side), Formula::Atom(_));
    matches!(strip_negation(formula), Formula::Iff(pair) if pair.iter().all(is_literal))
}

fn strip_negation(formula: &Formula) -> &Formula {
    if let Formula::Not(part) = formula { part } else { formula }
}

/// The negation of `goal`, which is a built-in or an atom of a closed predicate.
pub fn negate_goal(terms: &mut Terms, goal: Term) -> Term {
    let opposite = match terms.decode_goal(goal) {
        Goal::Unify(a, b) => Goal::Test(Test::Differ, a, b, PackedSpan::NONE),
        Goal::Test(test, a, b, span) => {
            test.negate().map_or(Goal::Unify(a, b), |test| Goal::Test(test, a, b, span))
        }
        Goal::Absent(atom) => return atom,
        _ => Goal::Absent(goal),
    };
    terms.intern_goal(opposite)
}
