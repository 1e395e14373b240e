//! Finds the predicates whose new facts can be checked for consistency using only their subject.

use optacc_runtime::sort_by;

use super::layout::find_function_value_index;
use crate::program::{ConsistencyCheck, Plan, Program, StageId};
use crate::term::{Functor, Tag, Term, Terms};

/// The maximum number of certain rules between a fact and a decision.
const MAX_RULE_DEPTH: usize = 3;

pub fn add_consistency_checks(program: &mut Program, terms: &Terms) {
    for predicate in terms.iter_functors() {
        let info = program.get_predicate(predicate);
        if info.needs_consistency_check && !(info.is_closed && program.has_absence_constraints) {
            program.predicates[predicate.index()].consistency_check =
                build_check(predicate, MAX_RULE_DEPTH, program, terms);
        }
    }
}

/// `None` if a new fact of `predicate` may have effects beyond its first argument.
fn build_check(
    predicate: Functor,
    remaining_depth: usize,
    program: &Program,
    terms: &Terms,
) -> Option<ConsistencyCheck> {
    let (info, mut check) = (program.get_predicate(predicate), ConsistencyCheck::default());
    if predicate.arity() == 0 {
        return None;
    }
    for &(clause, atom) in &info.in_conditions {
        let (clause, subject) = (&program.clauses[clause], terms.get_arguments(atom)[0]);
        if !program.can_contradict_facts(clause) {
            continue;
        }
        let mut atoms = clause.conclusions.iter().copied().chain(clause.iter_calls());
        match clause.conclusions[..] {
            _ if !subject.has_tag(Tag::Variable) => return None,
            [] | [_]
                if let Some(stage) =
                    atoms.find_map(|atom| find_stage(subject, atom, program, terms)) =>
            {
                check.stages.push(stage)
            }
            [] if predicate.arity() == 2 && find_function_value_index(clause, terms) == Some(1) => {
                check.is_single_valued = true
            }
            [conclusion]
                if terms.get_arguments(conclusion).first() == Some(&subject)
                    && !program.get_predicate(conclusion.functor()).is_closed =>
            {
                let conclusion_check = build_check(
                    conclusion.functor(),
                    remaining_depth.checked_sub(1)?,
                    program,
                    terms,
                )?;
                check.stages.extend(
                    Some(conclusion_check.stages).filter(|_| !conclusion_check.is_single_valued)?,
                );
            }
            _ => return None,
        }
    }
    sort_by(&mut check.stages, Ord::cmp);
    check.stages.dedup();
    Some(check)
}

/// The stage of `atom`, if it is a decision whose subject is exactly `subject`.
fn find_stage(subject: Term, atom: Term, program: &Program, terms: &Terms) -> Option<StageId> {
    let Plan::Decision(stage, slot) = program.get_predicate(atom.functor()).plan else {
        return None;
    };
    (program.stages[stage].slots[slot].split_arguments(terms.get_arguments(atom)).0[..]
        == [subject])
    .then_some(stage)
}
