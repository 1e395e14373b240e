//! Adds a second join order to a rule, for calls that bind a variable of its head.
//!
//! In `Tier(c, Gold) & Customer(x, c) => Gold(x)`, source order suits a call that enumerates every `x`. A call that
//! binds `x` should look up its customer first, and not scan all of `Tier`.

use optacc_runtime::{Set, Test};

use crate::program::{Program, Rule};
use crate::term::{Functor, Goal, PackedSpan, Term, Terms};

/// A rule with more conditions keeps its source order.
const MAX_REORDERED_CONDITIONS: usize = 64;

pub fn add_join_orders(program: &mut Program, terms: &mut Terms) {
    for rule in std::mem::take(&mut program.rules) {
        let Some((variable, reordered)) = reorder_lookups_first(&rule, program, terms) else {
            program.rules.push(rule);
            continue;
        };
        for (test, goals) in [(Test::Forwards, reordered), (Test::Backwards, rule.body)] {
            let guard = terms.intern_goal(Goal::Test(test, variable, Term::NIL, PackedSpan::NONE));
            program.rules.push(Rule {
                head: rule.head,
                body: [vec![guard], goals].concat(),
                span: rule.span,
            });
        }
    }
}

/// Defers each scan of ground facts until after the lookups that bind its variables. Returns the head variable that
/// the first lookup uses, and the reordered conditions. `None` if there is no such scan.
fn reorder_lookups_first(
    rule: &Rule,
    program: &Program,
    terms: &Terms,
) -> Option<(Term, Vec<Term>)> {
    let is_stored = |goal: Term| match terms.decode_goal(goal) {
        Goal::Call(atom) => program.is_stored(atom.functor(), terms),
        other => matches!(other, Goal::Rows(_)),
    };
    if rule.body.len() > MAX_REORDERED_CONDITIONS
        || rule.body.iter().filter(|&&goal| is_stored(goal)).count() < 2
    {
        return None;
    }
    let head_variables = terms.to_variable_set(&[rule.head]);
    let (mut goals, mut bound, mut key_variable) =
        (rule.body.clone(), head_variables.clone(), None);
    for index in 0..goals.len() {
        let is_scan = is_stored(goals[index])
            && !terms.is_ground(goals[index])
            && terms.find_bound(goals[index], &bound).is_none();
        let later_indices = Vec::from_iter(
            (index + 1..goals.len())
                .filter(|&other_index| is_scan && is_stored(goals[other_index])),
        );
        if let Some(lookup_index) =
            find_nearest_lookup(index, &later_indices, &goals, &bound, terms)
        {
            key_variable =
                key_variable.or_else(|| terms.find_bound(goals[lookup_index], &head_variables));
            goals[index..=lookup_index].rotate_right(1);
        }
        if !matches!(terms.decode_goal(goals[index]), Goal::Test(..))
            && goals[index].functor() != Functor::ABSENT
        {
            terms.insert_variables(&[goals[index]], &mut bound);
        }
    }
    Some((key_variable?, goals))
}

/// The index of a goal with a `bound` variable, among the `later_indices` that shared variables connect to the goal
/// at `scan_index`.
fn find_nearest_lookup(
    scan_index: usize,
    later_indices: &[usize],
    goals: &[Term],
    bound: &Set<Term>,
    terms: &Terms,
) -> Option<usize> {
    let (mut connected, mut visit_count) = (vec![scan_index], 0);
    while let Some(&current_index) = connected.get(visit_count) {
        visit_count += 1;
        let variables = terms.to_variable_set(&[goals[current_index]]);
        for &other_index in later_indices {
            let shares_variable = terms.find_bound(goals[other_index], &variables).is_some();
            if shares_variable && !connected.contains(&other_index) {
                if terms.find_bound(goals[other_index], bound).is_some() {
                    return Some(other_index);
                }
                connected.push(other_index);
            }
        }
    }
    None
}
