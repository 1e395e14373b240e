//! Finds the rules that came closest to answering a query, and the unsatisfied conditions of each.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::{Clause, ClauseKind, HypothesisId, Priorities};
use optacc_compiler::term::{Goal, PackedSpan, Role, Term};
use optacc_runtime::{Map, sort_by_key};

use super::Uncertainty;
use crate::solver::rounds::run_rounds;
use crate::solver::{self, ExplanationDetail, RawAnswer};
use crate::vm::{AssumedHypotheses, Limit, Machine};

pub struct RawNearMiss {
    pub span: PackedSpan,
    /// Each goal, with the truth value that the rule requires.
    pub unsatisfied: Vec<(Term, bool)>,
    satisfied_count: usize,
}

const MAX_NEAR_MISSES: usize = 5;

pub fn find_near_misses(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
) -> Result<Vec<RawNearMiss>, Uncertainty> {
    let mut misses = find_candidate_rules(machine, priorities, query)?;
    // The machine finds only what might hold, so each literal is queried to confirm that it is unsatisfied.
    let mut truth_cache = Map::<(Term, bool), bool>::default();
    for miss in &mut misses {
        for &(goal, is_positive) in &miss.unsatisfied {
            let needs_query = goal.functor().role() == Role::Call
                && machine.terms.is_ground(goal)
                && !machine.program.get_predicate(goal.functor()).is_only_assumed();
            if needs_query && !truth_cache.contains_key(&(goal, is_positive)) {
                let literal = LoweredQuery::from_literal(
                    goal,
                    is_positive,
                    machine.program,
                    &mut machine.terms,
                );
                let is_proved = match solver::answer_query(
                    machine,
                    priorities,
                    &literal,
                    ExplanationDetail::Any,
                ) {
                    Ok((answer, _)) => matches!(answer, RawAnswer::Yes(_)),
                    Err(limit @ Uncertainty::Limit(_)) => return Err(limit),
                    // A condition that depends on a failed or undecided built-in is unproved, but no limit was reached.
                    Err(_) => false,
                };
                truth_cache.insert((goal, is_positive), is_proved);
            }
        }
        miss.unsatisfied.retain(|literal| truth_cache.get(literal) != Some(&true));
    }
    misses.retain(|miss| !miss.unsatisfied.is_empty());
    sort_by_key(&mut misses, |miss| {
        (miss.unsatisfied.len(), std::cmp::Reverse(miss.satisfied_count))
    });
    misses.truncate(MAX_NEAR_MISSES);
    Ok(misses)
}

/// The rules that could answer `query`, each with the conditions that may be unsatisfied.
fn find_candidate_rules(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
) -> Result<Vec<RawNearMiss>, Uncertainty> {
    run_rounds(machine, query, |machine| {
        let program = machine.program;
        machine.set_assumed_hypotheses(AssumedHypotheses::Some(
            HypothesisId::all(program.hypotheses.len())
                .map(|hypothesis| priorities.get_rank(hypothesis).is_some())
                .collect(),
        ));
        let mut misses: Vec<RawNearMiss> = Vec::new();
        for atom in query.iter_open_atoms() {
            let predicate = program.get_predicate(atom.functor());
            let denials = predicate.in_conditions.iter().filter(|&&(clause, _)| {
                let clause = &program.clauses[clause];
                clause.conclusions.is_empty()
                    && clause.kind != ClauseKind::Constraint
                    && clause
                        .conditions
                        .iter()
                        .filter(|goal| goal.functor() == atom.functor())
                        .count()
                        == 1
            });
            for &(clause, pattern) in predicate.in_conclusions.iter().chain(denials) {
                for rule in program.to_source_clauses(&program.clauses[clause]) {
                    if rule.conditions.contains(&pattern) || rule.conclusions.contains(&pattern) {
                        misses.extend(match_rule(machine, &rule, pattern, atom)?);
                    }
                }
            }
        }
        Ok(misses)
    })
}

/// Unifies `pattern` with `atom`, then greedily keeps each condition that is satisfiable with those already kept.
fn match_rule(
    machine: &mut Machine,
    clause: &Clause,
    pattern: Term,
    atom: Term,
) -> Result<Option<RawNearMiss>, Limit> {
    let program = machine.program;
    let template = [&clause.conditions[..], &clause.conclusions].concat();
    let variable_offset = machine.terms.count_variables(&template);
    let atom = machine.terms.substitute_variables(atom, |variable| {
        Term::from_variable_index(variable.index() + variable_offset)
    });
    let solve = |machine: &mut Machine, goals: &[Term]| {
        machine.start_goals(goals, &template);
        Ok::<_, Limit>(machine.next_solution()?.then(|| machine.solution().to_vec()))
    };
    let mut satisfied = vec![machine.terms.intern_goal(Goal::Unify(pattern, atom))];
    let Some(mut instance) =
        solve(machine, &satisfied)?.filter(|_| clause.span != PackedSpan::NONE)
    else {
        return Ok(None);
    };
    let (mut failed, mut uncertain) = (Vec::new(), Vec::new());
    for (index, &goal) in clause.conditions.iter().enumerate().filter(|&(_, &goal)| goal != pattern)
    {
        satisfied.push(goal);
        let predicate = program.get_predicate(goal.functor());
        match solve(machine, &satisfied)? {
            Some(solution) => {
                instance = solution;
                uncertain.extend(
                    (goal.functor().role() == Role::Call
                        && predicate.is_uncertain
                        && !predicate.is_only_assumed())
                    .then_some(index),
                );
            }
            None => failed.extend(satisfied.pop().map(|_| index)),
        }
    }
    // Every other conclusion must be false. One that has a negative hypothesis is treated as false.
    let has_negative_hypothesis = |atom: &Term| {
        program
            .get_predicate(atom.functor())
            .hypotheses
            .iter()
            .any(|&hypothesis| !program.hypotheses[hypothesis].is_positive)
    };
    let other_conclusions = clause
        .conclusions
        .iter()
        .enumerate()
        .filter(|&(_, other)| *other != pattern && !has_negative_hypothesis(other));
    let mut unsatisfied: Vec<(Term, bool)> =
        failed.iter().map(|&index| (instance[index], true)).collect();
    unsatisfied.extend(
        other_conclusions.map(|(index, _)| (instance[clause.conditions.len() + index], false)),
    );
    let has_unnamed_instance = |&&atom: &&Term| {
        program.get_predicate(atom.functor()).is_only_assumed()
            && machine.terms.get_metadata(atom).has_unnamed
    };
    unsatisfied.extend(
        instance[..clause.conditions.len()]
            .iter()
            .filter(has_unnamed_instance)
            .map(|&atom| (atom, true)),
    );
    let is_reportable =
        |literal: &(Term, bool)| unsatisfied.is_empty() || machine.terms.is_ground(literal.0);
    unsatisfied.extend(Vec::from_iter(
        uncertain.iter().map(|&index| (instance[index], true)).filter(is_reportable),
    ));
    Ok((!unsatisfied.is_empty()).then_some(RawNearMiss {
        span: clause.span,
        unsatisfied,
        satisfied_count: satisfied.len(),
    }))
}
