//! The ground instances of the clauses relevant to a query, found one literal at a time.
//!
//! To *expand* a literal is to find the instances that contain its negation, and so could be violated if it is
//! true. Only instances whose conditions might hold are needed, and the machine finds those.

use optacc_compiler::clauses::schedule::get_join_order;
use optacc_compiler::plan::find_function_value_index;
use optacc_compiler::program::{Clause, ClauseKind, DefaultReading, HypothesisId, Semantics};
use optacc_compiler::term::{Functor, Goal, Individual, Interner, PackedSpan, Role, Term, Terms};
use optacc_runtime::{Map, OrderedSet};
use smallvec::SmallVec;

use super::domain::Solution;
use super::sat::Literal;
use super::uncomputed::{generalise_uncomputed, mark_uncomputed};
use super::{Reasoner, Uncertainty};
use crate::conflict::InstanceId;
use crate::vm::Limit;

#[derive(Clone, Copy)]
pub struct HypothesisInstance {
    pub hypothesis: HypothesisId,
    pub literal: Literal,
    /// For a one-way default, the atom that is true if its conditions hold.
    pub condition: Option<Term>,
}

#[derive(Clone, Copy)]
pub struct ClauseOrigin {
    pub span: PackedSpan,
    pub is_constraint: bool,
    pub uncertainty: Option<Uncertainty>,
}

#[derive(Default)]
pub struct LiteralNode {
    /// The clauses that contain this literal.
    pub clauses: SmallVec<[u32; 4]>,
    /// The instances that assume it.
    pub instances: SmallVec<[InstanceId; 2]>,
    /// Why the expansion of this literal may have missed a clause.
    pub incompleteness: Option<Uncertainty>,
    pub is_expanded: bool,
}

#[derive(Default)]
pub struct GroundTheory {
    pub atoms: OrderedSet<Term>,
    /// Indexed by literal.
    pub nodes: Vec<LiteralNode>,
    /// Each clause's literals, preceded by a tag literal that marks constraints and uncertain clauses.
    clauses: Interner<Literal>,
    pub origins: Vec<ClauseOrigin>,
    pub instances: Vec<HypothesisInstance>,
    pub expansion_count: usize,
    /// Whether certain atoms and the rules that derive them are grounded too, so that a proof can show them.
    pub keeps_certain: bool,
    /// With `keeps_certain`, the built-ins and absence tests that each clause depends on.
    pub tests: Map<usize, Vec<Term>>,
    /// The query has literals of both signs, so one can contradict another through any rule.
    pub follows_every_rule: bool,
    /// Selects which clauses of one-way defaults are active.
    pub clause_reading: DefaultReading,
}

/// The steps charged for trying or adding one clause.
const STEPS_PER_CLAUSE: usize = 60;
/// A round may ground this many clauses per atom of its size bound.
const CLAUSES_PER_ATOM: usize = 400;
impl GroundTheory {
    pub fn clause(&self, clause: usize) -> &[Literal] {
        &self.clauses.get(clause)[1..]
    }

    pub fn atom(&self, literal: Literal) -> Term {
        self.atoms[literal.atom()]
    }
}

impl Reasoner<'_, '_> {
    /// Returns the positive literal of a ground `atom`. For a new atom, also creates its hypothesis instances.
    pub(super) fn intern_atom(&mut self, atom: Term) -> Literal {
        let (atom_index, is_new) = self.ground.atoms.insert_full(atom);
        let (program, literal) = (self.machine.program, Literal::new(atom_index));
        if !is_new {
            return literal;
        }
        self.ground.nodes.extend([LiteralNode::default(), LiteralNode::default()]);
        let predicate = program.get_predicate(atom.functor());
        for &hypothesis in predicate.hypotheses.iter().chain(&predicate.claimed_by) {
            let (declaration, terms) = (&program.hypotheses[hypothesis], &mut self.machine.terms);
            let one_way = declaration.one_way.filter(|_| self.reading == DefaultReading::OneWay);
            // A hypothesis cannot be assumed of an individual that has no name.
            if terms
                .matches_pattern(one_way.map_or(declaration.atom, |one_way| one_way.claim), atom)
                && !terms.get_metadata(atom).has_unnamed
            {
                let arguments =
                    optacc_compiler::term::Arguments::from_slice(terms.get_arguments(atom));
                let condition = one_way
                    .map(|one_way| terms.intern_compound(one_way.condition.functor(), &arguments));
                let literal = literal.with_sign(declaration.is_positive);
                self.ground.nodes[literal.index()]
                    .instances
                    .push(InstanceId::new(self.ground.instances.len()));
                self.ground.instances.push(HypothesisInstance { hypothesis, literal, condition });
            }
        }
        literal
    }

    /// Whether assuming more atoms of the predicate can lead to a contradiction.
    fn is_refutable(&self, predicate: Functor) -> bool {
        self.machine.program.get_predicate(predicate).is_refutable(self.ground.clause_reading)
    }

    /// Whether `clause` can be used to derive its conclusion `atom`.
    pub(super) fn can_derive(&self, clause: &Clause, atom: Term) -> bool {
        let is_irrefutable_alternative = |other: &Term| {
            *other != atom
                && self.machine.program.get_predicate(other.functor()).is_condition
                && !self.is_refutable(other.functor())
        };
        clause.is_active(self.ground.clause_reading)
            && (clause.kind != ClauseKind::Naming || self.reading == DefaultReading::OneWay)
            && !clause.conclusions.iter().any(is_irrefutable_alternative)
    }

    /// Returns the index of the clause, or `None` if it is a tautology.
    fn add_clause(
        &mut self,
        mut literals: Vec<Literal>,
        origin: ClauseOrigin,
    ) -> Result<Option<usize>, Limit> {
        literals.sort_unstable();
        literals.dedup();
        if literals.windows(2).any(|pair| pair[0] == !pair[1]) {
            return Ok(None);
        }
        literals.insert(
            0,
            Literal::new(usize::from(origin.is_constraint)).with_sign(origin.uncertainty.is_some()),
        );
        let (clause_index, is_new) = self.ground.clauses.intern(&literals);
        if is_new {
            self.ground.origins.push(origin);
            literals[1..].iter().for_each(|literal| {
                self.ground.nodes[literal.index()].clauses.push(clause_index as u32)
            });
        }
        self.machine.charge_resources(
            STEPS_PER_CLAUSE,
            if is_new { 160 + 48 * literals.len() } else { 0 },
        )?;
        Ok(Some(clause_index))
    }

    pub(super) fn expand_literal(&mut self, literal: Literal) -> Result<(), Limit> {
        if std::mem::replace(&mut self.ground.nodes[literal.index()].is_expanded, true) {
            return Ok(());
        }
        self.ground.expansion_count += 1;
        self.machine.charge_resources(STEPS_PER_CLAUSE, 256)?;
        let (atom, bound) = (self.ground.atom(literal), self.machine.table_bound());
        let is_too_deep =
            self.machine.terms.get_metadata(atom).depth > bound.depth.saturating_add(1);
        let has_too_many_expansions =
            self.machine.program.has_arithmetic && self.ground.expansion_count > bound.size;
        // A region can be finite but too large to ground, while a small part of it already answers the query.
        let max_clauses = bound
            .size
            .saturating_mul(CLAUSES_PER_ATOM)
            .saturating_add(8 * self.machine.fact_count());
        let has_too_many_clauses = self.ground.origins.len() > max_clauses;
        let truncation = (is_too_deep || has_too_many_expansions || has_too_many_clauses)
            .then_some(Uncertainty::BoundReached);
        let incompleteness = if literal.is_positive() {
            self.expand_positive(atom, truncation)?
        } else {
            self.expand_negative(atom, truncation)?
        };
        self.ground.nodes[literal.index()].incompleteness = incompleteness;
        Ok(())
    }

    /// Grounds the clauses that have `atom` as a condition. `truncation` is set if `atom` exceeds the round's bound.
    fn expand_positive(
        &mut self,
        atom: Term,
        truncation: Option<Uncertainty>,
    ) -> Result<Option<Uncertainty>, Limit> {
        let program = self.machine.program;
        let predicate = program.get_predicate(atom.functor());
        let follows_all = self.ground.follows_every_rule;
        if !follows_all && !self.is_refutable(atom.functor()) {
            return Ok(None);
        }
        if truncation.is_some() {
            return Ok(truncation);
        }
        if self.prove_atom(atom)? != Some(None) {
            self.machine.assume_atom(atom);
        } else if !predicate.is_uncertain && !self.ground.keeps_certain {
            return Ok(None);
        }
        let mut incompleteness = None;
        for &(clause_index, condition) in &predicate.in_conditions {
            let clause = &program.clauses[clause_index];
            let can_fail = follows_all
                || clause.conclusions.iter().all(|atom| self.is_refutable(atom.functor()));
            if can_fail && clause.is_active(self.ground.clause_reading) {
                incompleteness = incompleteness.max(self.ground_clause(
                    clause,
                    Some((condition, atom)),
                    &mut Vec::new(),
                )?);
            }
        }
        Ok(incompleteness)
    }

    /// Grounds the facts and clauses that conclude `atom`.
    fn expand_negative(
        &mut self,
        atom: Term,
        truncation: Option<Uncertainty>,
    ) -> Result<Option<Uncertainty>, Limit> {
        let program = self.machine.program;
        let predicate = program.get_predicate(atom.functor());
        let unit_clause = vec![self.intern_atom(atom)];
        if let Some(span) = self.machine.find_fact_span(atom) {
            self.add_clause(
                unit_clause,
                ClauseOrigin { span, is_constraint: false, uncertainty: None },
            )?;
            return Ok(None);
        }
        if !predicate.is_uncertain && !self.ground.keeps_certain {
            if let Some(uncertainty) = self.prove_atom(atom)? {
                self.add_clause(
                    unit_clause,
                    ClauseOrigin { span: PackedSpan::NONE, is_constraint: false, uncertainty },
                )?;
            }
            return Ok(None);
        }
        if truncation.is_some()
            && predicate
                .in_conclusions
                .iter()
                .any(|&(clause, pattern)| self.can_derive(&program.clauses[clause], pattern))
        {
            return Ok(truncation);
        }
        let mut incompleteness = None;
        for &(clause_index, conclusion) in &predicate.in_conclusions {
            let clause = &program.clauses[clause_index];
            if self.can_derive(clause, conclusion) {
                incompleteness = incompleteness.max(self.ground_clause(
                    clause,
                    Some((conclusion, atom)),
                    &mut Vec::new(),
                )?);
            }
        }
        Ok(incompleteness)
    }

    /// Returns `None` if the machine cannot prove the ground `atom`, and otherwise the uncertainty of the proof.
    pub(super) fn prove_atom(&mut self, atom: Term) -> Result<Option<Option<Uncertainty>>, Limit> {
        let mark = self.machine.mark_truncations();
        let mut residues = OrderedSet::default();
        let general_goal = generalise_uncomputed(atom, |_| 0, &mut self.machine.terms);
        self.machine.start_goals(&[general_goal.unwrap_or(atom)], general_goal.as_slice());
        while self.machine.next_solution()? {
            if let Some(&proved) =
                self.machine.solution().first().filter(|_| general_goal.is_some())
                && mark_uncomputed(proved, &mut self.machine.terms) != atom
            {
                continue;
            }
            if self.machine.residue().is_empty() {
                return Ok(Some(None));
            }
            residues.insert(self.machine.residue().to_vec());
            self.machine.charge_resources(STEPS_PER_CLAUSE, 64)?;
        }
        // A built-in on an unbound variable may hold for some individual.
        let mut uncertainty =
            self.machine.is_truncated_since(mark).then_some(Uncertainty::BoundReached);
        for residue in residues {
            let mut instances = Vec::new();
            uncertainty = uncertainty.max(self.instantiate_solution(
                Solution { terms: Vec::new(), residue },
                0,
                &|_| true,
                &[],
                &mut instances,
            )?);
            if instances.iter().any(|instance| instance.1.is_none()) {
                return Ok(Some(None));
            }
            uncertainty =
                instances.into_iter().map(|instance| instance.1).fold(uncertainty, Option::max);
        }
        Ok(uncertainty.map(Some))
    }

    /// Adds the instances of `clause` and appends their indices to `clause_indices`. `binding`, if present, fixes one
    /// atom of the clause to a ground atom. Returns why there may be other instances.
    pub(super) fn ground_clause(
        &mut self,
        clause: &Clause,
        binding: Option<(Term, Term)>,
        clause_indices: &mut Vec<usize>,
    ) -> Result<Option<Uncertainty>, Limit> {
        self.machine.charge_resources(1, 0)?;
        let general_binding = binding
            .filter(|(pattern, _)| clause.conclusions.contains(pattern))
            .and_then(|(pattern, atom)| {
                let count_variables = |terms: &Terms| {
                    terms.count_variables(clause.conditions.iter().chain(&clause.conclusions))
                };
                Some((
                    pattern,
                    generalise_uncomputed(atom, count_variables, &mut self.machine.terms)?,
                ))
            });
        if general_binding.is_none()
            && binding
                .is_some_and(|(pattern, atom)| !self.machine.terms.matches_pattern(pattern, atom))
        {
            return Ok(None);
        }
        if self.is_choice(clause) {
            return self.ground_choice(clause, binding, clause_indices);
        }
        let program = self.machine.program;
        let is_bound_goal = |goal: Term| binding.is_some_and(|(pattern, _)| pattern == goal);
        let is_clause_literal = |&goal: &Term| {
            let is_uncertain = program.get_predicate(goal.functor()).is_uncertain
                || self.machine.has_assumed_atoms_for(goal.functor());
            goal.functor().role() == Role::Call
                && (self.ground.keeps_certain || is_uncertain || is_bound_goal(goal))
        };
        let is_proof_test = |goal: &Term| {
            self.ground.keeps_certain
                && matches!(goal.functor().role(), Role::Absent | Role::Test(_))
        };
        let mut template: Vec<Term> =
            clause.conditions.iter().copied().filter(is_proof_test).collect();
        let test_count = template.len();
        template.extend(clause.conditions.iter().copied().filter(is_clause_literal));
        let conditions_end = template.len();
        template.extend(&clause.conclusions);
        let goals = self.build_goals(clause, general_binding.or(binding));
        self.machine.charge_resources(STEPS_PER_CLAUSE, 0)?;
        let (solutions, mut incompleteness) = self.collect_solutions(&goals, &template)?;

        for Solution { terms, residue } in solutions {
            let is_retained = |&(index, term): &(usize, Term)| {
                !(test_count..conditions_end).contains(&index) || !self.is_certain(term)
            };
            let mut atoms: Vec<Term> =
                terms.into_iter().enumerate().filter(is_retained).map(|(_, term)| term).collect();
            let conditions_end = atoms.len() - clause.conclusions.len();
            let marked_end = match general_binding {
                Some(_) => atoms.len(),
                None if self
                    .machine
                    .classify_residue(&residue)
                    .is_some_and(Uncertainty::is_failure) =>
                {
                    conditions_end
                }
                None => test_count,
            };
            for atom in &mut atoms[test_count..marked_end] {
                *atom = mark_uncomputed(*atom, &mut self.machine.terms);
            }
            if general_binding
                .and(binding)
                .is_some_and(|(_, atom)| !atoms[conditions_end..].contains(&atom))
            {
                continue;
            }
            let mut instances = Vec::new();
            incompleteness = incompleteness.max(self.instantiate_solution(
                Solution { terms: atoms, residue },
                test_count,
                &|_| true,
                &[],
                &mut instances,
            )?);
            for (atoms, uncertainty) in instances {
                if clause.is_value_bound && self.is_vacuous_bound(&atoms, uncertainty) {
                    continue;
                }
                // Omitting a conclusion that could not be computed strengthens the clause, as an uncertain clause requires.
                let ground_atoms: Vec<_> = atoms
                    .iter()
                    .copied()
                    .enumerate()
                    .skip(test_count)
                    .filter(|&(_, atom)| self.machine.terms.is_ground(atom))
                    .collect();
                let literals = ground_atoms
                    .into_iter()
                    .map(|(index, atom)| self.intern_atom(atom).with_sign(index >= conditions_end))
                    .collect();
                let clause_index = self.add_clause(
                    literals,
                    ClauseOrigin {
                        span: clause.span,
                        is_constraint: clause.kind == ClauseKind::Constraint
                            || self.excludes_abstention(clause, &atoms[test_count..]),
                        uncertainty,
                    },
                )?;
                if let Some(clause_index) = clause_index.filter(|_| test_count > 0) {
                    self.ground
                        .tests
                        .entry(clause_index)
                        .or_insert_with(|| atoms[..test_count].to_vec());
                }
                clause_indices.extend(clause_index);
            }
        }
        Ok(incompleteness)
    }

    /// Whether an instance of a bound is about an arbitrary value of its decision, and so forbids no value that a rule
    /// gives. It is kept only if it can refute the query's own comparison, as `o.fee <= 5` refutes `O1.fee > 9`.
    fn is_vacuous_bound(&self, atoms: &[Term], uncertainty: Option<Uncertainty>) -> bool {
        let (schema, terms) = (&self.machine.program.schema, &self.machine.terms);
        let mut values = atoms.iter().filter_map(|&atom| schema.get_decided_value(atom, terms));
        values.any(|value| matches!(value.as_individual(), Some(Individual::Any(_))))
            && (uncertainty.is_some() || self.query.collect_tests().is_empty())
    }

    /// Whether an instance of `clause` says that a concluded `IDK` excludes another value. Under the coherent semantics
    /// that is only a constraint, so `IDK` overrules the other values without refuting them.
    fn excludes_abstention(&self, clause: &Clause, atoms: &[Term]) -> bool {
        let (program, terms) = (self.machine.program, &self.machine.terms);
        let abstains = |index: usize| {
            atoms
                .iter()
                .any(|&atom| terms.get_arguments(atom).get(index) == Some(&Term::ABSTENTION))
        };
        !program.abstaining_arguments.is_empty()
            && program.semantics == Semantics::Coherent
            && find_function_value_index(clause, terms).is_some_and(abstains)
    }

    /// Whether a condition that the machine has proved holds without any assumption.
    fn is_certain(&self, atom: Term) -> bool {
        !self.ground.keeps_certain
            && !self.machine.is_assumed(atom)
            && !self.machine.program.get_predicate(atom.functor()).is_uncertain
    }

    /// The goals that find the instances of `clause`. `binding` is as for [`Self::ground_clause`].
    fn build_goals(&mut self, clause: &Clause, binding: Option<(Term, Term)>) -> Vec<Term> {
        let (program, terms) = (self.machine.program, &mut self.machine.terms);
        let order = get_join_order(clause, binding.map(|binding| binding.0), program, terms);
        // If `t + 1` is known, so is `t`, and no other values need be tried for it.
        let mut goals = Vec::new();
        for offset in
            Vec::from_iter(clause.conditions.iter().filter_map(|&goal| terms.match_offset(goal)))
        {
            let result = binding.and_then(|(pattern, atom)| {
                let index = terms
                    .get_arguments(pattern)
                    .iter()
                    .position(|&argument| argument == offset.result)?;
                Some(terms.get_arguments(atom)[index])
            });
            let input = result.and_then(|result| result.checked_add(-offset.delta));
            goals.extend(input.map(|input| terms.intern_goal(Goal::Unify(offset.input, input))));
        }
        goals.extend(self.build_runnable_goals(&order, binding));
        goals
    }

    /// Goals that apply `binding` and then run `conditions`, which also match assumed atoms.
    fn build_runnable_goals(
        &mut self,
        conditions: &[Term],
        binding: Option<(Term, Term)>,
    ) -> Vec<Term> {
        let mut goals = Vec::from_iter(
            binding
                .map(|(pattern, atom)| self.machine.terms.intern_goal(Goal::Unify(pattern, atom))),
        );

        for &goal in conditions {
            let is_assumed = self.machine.has_assumed_atoms_for(goal.functor());
            goals.push(if is_assumed {
                self.machine.terms.intern_compound(Functor::POSSIBLE, &[goal])
            } else {
                goal
            });
        }
        goals
    }

    /// Whether `clause` states that a listed atom equals some row of its table.
    pub(super) fn is_choice(&self, clause: &Clause) -> bool {
        clause
            .conditions
            .first()
            .is_some_and(|goal| Some(goal.functor()) == self.machine.program.membership_predicate)
    }

    fn ground_choice(
        &mut self,
        clause: &Clause,
        binding: Option<(Term, Term)>,
        clause_indices: &mut Vec<usize>,
    ) -> Result<Option<Uncertainty>, Limit> {
        let listed = clause.conditions[0];
        let goals = self.build_runnable_goals(
            &[listed][..usize::from(binding.is_none_or(|binding| binding.0 != listed))],
            binding,
        );
        let (atoms, mut incompleteness) = self.collect_solutions(&goals, &[listed])?;
        let mut instances = Vec::new();
        for atom in atoms {
            incompleteness = incompleteness.max(self.instantiate_solution(
                atom,
                0,
                &|_| true,
                &[],
                &mut instances,
            )?);
        }
        for (atoms, mut uncertainty) in instances {
            let goals = self.build_goals(clause, Some((listed, atoms[0])));
            let (rows, truncation) = self.collect_solutions(&goals, &clause.conclusions)?;
            let mut literals = vec![!self.intern_atom(atoms[0])];
            for row in rows {
                if self.machine.terms.is_ground(row.terms[0]) {
                    literals.push(self.intern_atom(row.terms[0]));
                } else {
                    uncertainty = Some(Uncertainty::NotEnumerable);
                }
            }
            clause_indices.extend(self.add_clause(
                literals,
                ClauseOrigin {
                    span: clause.span,
                    is_constraint: false,
                    uncertainty: uncertainty.max(truncation),
                },
            )?);
        }
        Ok(incompleteness)
    }
}
