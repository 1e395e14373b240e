//! Partitions a theory's clauses into the claims of hypotheses and the rest, and finds the predicates that they affect.

use optacc_runtime::{OrderedSet, Set};

use crate::program::{
    Clause, ClauseId, ClauseKind, DefaultReading, FallbackKind, FallbackReason, Hypothesis,
    HypothesisId, OneWay, Program,
};
use crate::term::{Functor, Goal, PackedSpan, Role, Term, Terms};

/// An atom, and whether it is positive.
pub type Literal = (Term, bool);

/// The claims of a hypothesis, and the conditions under which it applies.
pub struct HypothesisRule {
    pub hypothesis: HypothesisId,
    pub alternatives: Vec<Alternative>,
    /// The goals that compute the terms of its claims.
    pub computations: Vec<Term>,
    pub claims: Vec<Literal>,
    pub span: PackedSpan,
}

/// One disjunct of a hypothesis's conditions.
#[derive(Clone, Default)]
pub struct Alternative {
    pub conditions: Vec<Term>,
    /// The open atoms that must be false.
    pub negated: Vec<Term>,
}

pub struct ClauseAnalysis {
    /// The predicates that are uncertain, or whose negation a hypothesis reads or claims.
    pub slots: OrderedSet<Functor>,
    /// The predicates of hypotheses that only name their rules.
    pub rule_names: Set<Functor>,
    pub hypothesis_rules: Vec<HypothesisRule>,
    /// The other clauses that mention a slot.
    pub clauses: Vec<ClauseId>,
    pub fallback_reasons: Vec<(Functor, FallbackReason)>,
}

pub fn is_refutable(program: &Program, atom: Term) -> bool {
    program.get_predicate(atom.functor()).is_refutable(DefaultReading::OneWay)
}

/// Whether a clause is one of those that a one-way default is split into.
fn is_one_way(clause: &Clause, program: &Program) -> bool {
    clause.collect_atoms().iter().any(|&atom| is_one_way_auxiliary(atom, program))
}

fn is_one_way_auxiliary(atom: Term, program: &Program) -> bool {
    let predicate = program.get_predicate(atom.functor());
    predicate.is_condition || predicate.claimed_by.is_some()
}

fn is_computation(goal: &Term) -> bool {
    matches!(goal.functor().role(), Role::Compute(_))
}

impl ClauseAnalysis {
    pub fn new(program: &Program, terms: &Terms) -> Self {
        let mut analysis = Self {
            slots: find_slots(program),
            rule_names: Set::default(),
            hypothesis_rules: Vec::new(),
            clauses: Vec::new(),
            fallback_reasons: Vec::new(),
        };
        // The clauses that have become part of a `HypothesisRule`.
        let mut absorbed = Set::default();
        for (id, hypothesis) in HypothesisId::enumerate(&program.hypotheses) {
            let mut rule = HypothesisRule {
                hypothesis: id,
                alternatives: vec![Alternative::default()],
                computations: Vec::new(),
                claims: Vec::new(),
                span: hypothesis.span,
            };
            let predicate = program.get_predicate(hypothesis.atom.functor());
            let is_referenced_elsewhere = if let Some(one_way) = hypothesis.one_way {
                analysis.analyse_one_way(&mut rule, one_way, hypothesis.atom, program, terms);
                predicate.in_conditions.len() > 1
            } else if let Some(clauses) = analysis.find_guarded_clauses(hypothesis, program, terms)
            {
                absorbed.extend(clauses.iter().map(|guarded| guarded.clause));
                add_guarded_clauses(&mut rule, &clauses, program);
                clauses.len() < predicate.in_conditions.len()
            } else {
                rule.claims.push((hypothesis.atom, hypothesis.is_positive));
                analysis.hypothesis_rules.push(rule);
                continue;
            };
            analysis.rule_names.insert(hypothesis.atom.functor());
            let name_atom = hypothesis
                .one_way
                .map_or_else(|| find_first_use(predicate, &absorbed), |_| Some(hypothesis.atom));
            rule.claims
                .extend(name_atom.filter(|_| is_referenced_elsewhere).map(|atom| (atom, true)));
            analysis.hypothesis_rules.push(rule);
        }
        let is_remaining = |&(id, clause): &(ClauseId, &Clause)| {
            !absorbed.contains(&id)
                && !is_one_way(clause, program)
                && clause.collect_atoms().iter().any(|&atom| analysis.is_slot(atom))
        };
        analysis.clauses =
            ClauseId::enumerate(&program.clauses).filter(is_remaining).map(|(id, _)| id).collect();
        analysis
    }

    pub fn is_slot(&self, atom: Term) -> bool {
        atom.functor().role() == Role::Call && self.slots.contains(&atom.functor())
    }

    /// Recovers the claims and alternatives of a one-way default from the clauses of its two auxiliary predicates.
    fn analyse_one_way(
        &mut self,
        rule: &mut HypothesisRule,
        one_way: OneWay,
        name_atom: Term,
        program: &Program,
        terms: &Terms,
    ) {
        let [condition, claim] =
            [one_way.condition, one_way.claim].map(|atom| program.get_predicate(atom.functor()));
        let has_only_implication = matches!(claim.in_conclusions[..], [(clause_id, _)] if program.clauses[clause_id].kind == ClauseKind::Implication);
        let mut fallback_kind = (!has_only_implication).then_some(FallbackKind::Implication);
        let mut mentioned = vec![name_atom];
        for clause in claim.in_conditions.iter().map(|&(id, _)| &program.clauses[id]) {
            let other_conditions =
                clause.conditions.iter().copied().filter(|&goal| goal != one_way.claim);
            let (computations, tests): (Vec<Term>, Vec<Term>) =
                other_conditions.partition(is_computation);
            mentioned.extend_from_slice(&tests);
            mentioned.extend_from_slice(&clause.conclusions);
            rule.computations.extend(computations);
            match (&tests[..], &clause.conclusions[..]) {
                _ if clause.kind == ClauseKind::Naming => {}
                ([], &[atom]) => rule.claims.push((atom, true)),
                (&[atom], []) if self.is_slot(atom) => rule.claims.push((atom, false)),
                ([], [_, _, ..]) => {
                    fallback_kind = fallback_kind.or(Some(FallbackKind::Disjunction))
                }
                _ => fallback_kind = fallback_kind.or(Some(FallbackKind::CompoundClaim)),
            }
        }
        rule.alternatives.clear();
        for clause in condition.in_conclusions.iter().map(|&(id, _)| &program.clauses[id]) {
            let mut negated = clause.conclusions.clone();
            negated.retain(|&atom| atom != one_way.condition);
            // With a local variable, one instance would have a negated condition for each value of that variable.
            let is_computed = |variable| {
                clause.conditions.iter().any(|&goal| matches!(terms.decode_goal(goal), Goal::Compute(_, _, _, result, _) if result == variable))
            };
            let is_local = |variable: Term| {
                !terms.get_arguments(one_way.condition).contains(&variable)
                    && !is_computed(variable)
            };
            if terms.to_ordered_variables(&negated).into_iter().any(is_local) {
                fallback_kind = fallback_kind.or(Some(FallbackKind::ConditionsByCases));
            }
            rule.alternatives.push(Alternative { conditions: clause.conditions.clone(), negated });
        }
        if let Some(kind) = fallback_kind {
            mentioned.retain(|&atom| self.is_slot(atom));
            self.fallback_reasons.extend(
                mentioned
                    .iter()
                    .map(|atom| (atom.functor(), FallbackReason { span: rule.span, kind })),
            );
            rule.alternatives.clear();
        }
    }

    /// The clauses of a hypothesis whose other conditions are all certain, and which otherwise occurs only in denials
    /// that block it. It can be treated as a one-way default, since no decision can observe its contrapositive.
    fn find_guarded_clauses(
        &self,
        hypothesis: &Hypothesis,
        program: &Program,
        terms: &Terms,
    ) -> Option<Vec<GuardedClause>> {
        let predicate = program.get_predicate(hypothesis.atom.functor());
        let parameters = Terms::select_variables(terms.get_arguments(hypothesis.atom));
        let is_general =
            hypothesis.is_positive && parameters.len() == hypothesis.atom.functor().arity();
        if !is_general || !predicate.is_only_assumed() || predicate.hypotheses.len() > 1 {
            return None;
        }
        let mut clauses = Vec::new();
        for &(id, atom) in &predicate.in_conditions {
            let clause = &program.clauses[id];
            let other_conditions = Vec::from_iter(
                clause.iter_calls().filter(|&other| other != atom && self.is_slot(other)),
            );
            let claim = match (&other_conditions[..], &clause.conclusions[..]) {
                _ if is_one_way(clause, program) => return None,
                ([], []) => continue,
                ([], &[concluded]) => (concluded, true),
                (&[denied], []) => (denied, false),
                _ => return None,
            };
            let mut determined = terms.to_variable_set(&[atom]);
            for &goal in &clause.conditions {
                if let Goal::Compute(_, a, b, result, _) = terms.decode_goal(goal)
                    && terms.find_unbound(a, &determined).is_none()
                    && terms.find_unbound(b, &determined).is_none()
                {
                    determined.insert(result);
                }
            }
            let is_supported = clause.kind == ClauseKind::Fact
                && program.get_predicate(claim.0.functor()).hypotheses.is_empty()
                && terms.find_unbound(claim.0, &determined).is_none();
            is_supported.then(|| clauses.push(GuardedClause { clause: id, atom, claim }))?;
        }
        let first = *clauses.first()?;
        let is_claim_part = |guarded: &GuardedClause| {
            program.clauses[guarded.clause].span == program.clauses[first.clause].span
                && guarded.iter_conditions(program).all(|goal| is_computation(&goal))
        };
        let is_single_rule = clauses.iter().all(|guarded| guarded.atom == first.atom)
            && (clauses.iter().all(|guarded| guarded.claim == first.claim)
                || clauses.iter().all(is_claim_part));
        is_single_rule.then_some(clauses)
    }
}

/// A clause in which a hypothesis's `atom` is the only uncertain condition.
#[derive(Clone, Copy)]
struct GuardedClause {
    clause: ClauseId,
    atom: Term,
    claim: Literal,
}

impl GuardedClause {
    fn iter_conditions(self, program: &Program) -> impl Iterator<Item = Term> {
        let conditions = program.clauses[self.clause].conditions.iter().copied();
        conditions.filter(move |&goal| goal != self.atom && (goal, false) != self.claim)
    }
}

/// The `clauses` are alternatives for one claim, or else the parts of a claim that has no conditions.
fn add_guarded_clauses(rule: &mut HypothesisRule, clauses: &[GuardedClause], program: &Program) {
    rule.claims =
        OrderedSet::from_iter(clauses.iter().map(|guarded| guarded.claim)).into_iter().collect();
    if rule.claims.len() == 1 {
        let make_alternative = |guarded: &GuardedClause| Alternative {
            conditions: guarded.iter_conditions(program).collect(),
            negated: Vec::new(),
        };
        rule.alternatives = clauses.iter().map(make_alternative).collect();
    } else {
        for guarded in clauses {
            rule.computations.extend(guarded.iter_conditions(program));
        }
    }
}

/// A hypothesis's atom as it occurs in the `absorbed` clauses.
fn find_first_use(predicate: &crate::program::Predicate, absorbed: &Set<ClauseId>) -> Option<Term> {
    predicate
        .in_conditions
        .iter()
        .find(|occurrence| absorbed.contains(&occurrence.0))
        .map(|occurrence| occurrence.1)
}

/// Computes [`ClauseAnalysis::slots`].
fn find_slots(program: &Program) -> OrderedSet<Functor> {
    let is_open = |atom: Term| {
        !is_one_way_auxiliary(atom, program) && !program.get_predicate(atom.functor()).is_closed
    };
    let add_open = |slots: &mut OrderedSet<Functor>, atoms: &[Term]| {
        for &atom in atoms {
            if is_open(atom) {
                slots.insert(atom.functor());
            }
        }
    };
    let condition_predicates =
        Set::from_iter(program.conditions.iter().map(|condition| condition.predicate));
    let mut slots: OrderedSet<Functor> =
        program.hypotheses.iter().map(|hypothesis| hypothesis.atom.functor()).collect();
    for clause in &program.clauses {
        let get_predicate = |atom: Term| program.get_predicate(atom.functor());
        if clause.iter_calls().any(|atom| get_predicate(atom).claimed_by.is_some()) {
            add_open(&mut slots, &clause.collect_atoms());
        } else if clause.conclusions.len() > 1 || clause.kind == ClauseKind::Constraint {
            add_open(&mut slots, &clause.conclusions);
        } else if clause.conclusions.is_empty()
            && clause.iter_calls().any(|atom| get_predicate(atom).is_only_assumed())
        {
            // The clause does not record which atom the source denied, but that atom was not written as a condition.
            for atom in clause.iter_calls() {
                if !condition_predicates.contains(&atom.functor()) {
                    add_open(&mut slots, &[atom]);
                }
            }
        }
    }
    let mut visit_count = 0;
    while let Some(&slot) = slots.get_index(visit_count) {
        visit_count += 1;
        let predicate = program.get_predicate(slot);
        for clause in predicate.in_conditions.iter().map(|&(id, _)| &program.clauses[id]) {
            if predicate.is_uncertain || can_conflict(clause, program) {
                add_open(&mut slots, &clause.conclusions);
            }
        }
    }
    slots
}

/// Whether `clause` can take part in a contradiction, so that its predicates must be resolved together.
pub fn can_conflict(clause: &Clause, program: &Program) -> bool {
    clause.conclusions.iter().all(|&atom| is_refutable(program, atom))
}
