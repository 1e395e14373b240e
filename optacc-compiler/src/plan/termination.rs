//! Termination of recursion over time: evaluating `On(t)` evaluates `On(t - 1)`, which needs a base case.

use super::draft::{DecisionRead, RuleDraft, StageDraft};
use crate::program::{Rule, Stage, StageId, Termination, TimeArgument};
use crate::term::{FunctorKind, Goal, PackedSpan, Role, Term, Terms};

/// Determines whether reads terminate in a strongly connected `component` of stages. The rules must be flattened.
/// `None` if the theory runs out of functors.
pub fn analyse_termination(
    component: &[StageId],
    stages: &[Stage],
    drafts: &mut [StageDraft],
    terms: &mut Terms,
) -> Option<Termination> {
    let mut rules = Vec::<&RuleDraft>::new();
    for &stage in component {
        rules.extend(&drafts[stage].rules);
    }
    let is_recursive_read = |read: &DecisionRead| component.contains(&read.stage);
    let is_recursive = |rule: &RuleDraft| rule.reads.iter().any(is_recursive_read);
    let creates_terms =
        |goal: &Term| matches!(goal.functor().role(), Role::Compute(_) | Role::Unify);
    if !rules.iter().any(|rule| is_recursive(rule) && rule.goals.iter().any(creates_terms)) {
        return Some(Termination::Finite);
    }
    let is_monotonic = |&(position, direction): &(usize, i8)| {
        let is_earlier = |rule, read: &DecisionRead| {
            get_delay(rule, read, position, terms)
                .is_some_and(|delay| delay * i64::from(direction) >= 0)
        };
        rules.iter().all(|rule| {
            !is_recursive(rule)
                || rule.reads.iter().any(|read| is_recursive_read(read) && is_earlier(rule, read))
        })
    };
    let subject_arity = rules.iter().map(|rule| rule.local_part.subject.len()).min().unwrap_or(0);
    let time_argument = (0..subject_arity)
        .rev()
        .find_map(|position| [(position, 1), (position, -1)].into_iter().find(is_monotonic));
    // An implication can refute an atom at any time, with no base case.
    let Some((position, direction)) = time_argument
        .filter(|_| component.iter().all(|&stage| drafts[stage].implications.is_empty()))
    else {
        return Some(Termination::Unbounded);
    };

    let base_times = terms.new_functor(1, FunctorKind::Auxiliary)?;
    let mut auxiliary_rules = Vec::new();
    for rule in rules.iter().filter(|rule| !is_recursive(rule)) {
        let head = terms.intern_compound(base_times, &[rule.local_part.subject[position]]);
        auxiliary_rules.push(Rule { head, body: rule.goals.clone(), span: rule.span });
    }
    for slot in component.iter().flat_map(|&stage| &stages[stage].slots) {
        let variables = Vec::from_iter((0..slot.predicate.arity()).map(Term::from_variable_index));
        let (head, atom) = (
            terms.intern_compound(base_times, &[slot.split_arguments(&variables).0[position]]),
            terms.intern_compound(slot.predicate, &variables),
        );
        auxiliary_rules.push(Rule {
            head,
            body: vec![terms.intern_goal(Goal::Rows(atom))],
            span: PackedSpan::NONE,
        });
    }
    drafts[component[0]].auxiliary_rules.append(&mut auxiliary_rules);
    Some(Termination::Timed(TimeArgument { position, direction, start_predicate: base_times }))
}

/// The time of `rule` minus the time of `read`, where the time is at `position` in the subject.
fn get_delay(rule: &RuleDraft, read: &DecisionRead, position: usize, terms: &Terms) -> Option<i64> {
    let (rule_time, read_time) = (rule.local_part.subject[position], read.subject[position]);
    let mut offsets = rule.goals.iter().filter_map(|&goal| terms.match_offset(goal));
    (rule_time == read_time).then_some(0).or_else(|| {
        offsets.find_map(|offset| match (offset.input, offset.result) {
            pair if pair == (read_time, rule_time) => Some(offset.delta),
            pair if pair == (rule_time, read_time) => Some(-offset.delta),
            _ => None,
        })
    })
}
