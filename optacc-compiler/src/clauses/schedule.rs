//! Orders the conditions of a rule.

use std::borrow::Cow;

use optacc_runtime::{Function, Map, OrderedSet, Set, Test};

use crate::program::{Clause, Program};
use crate::term::{Functor, Goal, Role, Tag, Term, Terms};

/// Keeps source order, but moves each built-in after the conditions that bind its inputs,
/// and hypotheses, which bind nothing, to the end. The variables of `head` count as bound; if one
/// is unbound at run time, the machine delays the built-in.
pub(crate) fn schedule_conditions(
    terms: &Terms,
    conditions: &[Term],
    head: &[Term],
    is_assumed: impl Fn(Functor) -> bool,
) -> Vec<Term> {
    order_conditions(terms, conditions, head, &is_assumed)
}

/// The body of [`schedule_conditions`], compiled once for all callers.
fn order_conditions(
    terms: &Terms,
    conditions: &[Term],
    head: &[Term],
    is_assumed: &dyn Fn(Functor) -> bool,
) -> Vec<Term> {
    let conditions = &*hoist_aggregates(terms, conditions);
    let mut bound = terms.to_variable_set(head);
    let mut scheduled = Vec::with_capacity(conditions.len());
    let mut is_scheduled = vec![false; conditions.len()];
    // The indices of the conditions that are blocked on each variable.
    let mut blocked = Map::<Term, Vec<usize>>::default();
    for next_index in 0..conditions.len() {
        let mut ready = std::collections::BinaryHeap::from([std::cmp::Reverse(next_index)]);
        while let Some(std::cmp::Reverse(index)) = ready.pop() {
            let find_unbound = |term| terms.find_unbound(term, &bound);
            let blocking_variable = match terms.decode_goal(conditions[index]) {
                Goal::Call(atom) if is_assumed(atom.functor()) => continue,
                Goal::Call(atom) if atom.functor() == Functor::MEMBER => {
                    find_unbound(terms.get_arguments(atom)[1])
                }
                Goal::Call(_) | Goal::Rows(_) => None,
                Goal::Absent(atom) => find_unbound(atom),
                Goal::Test(_, a, b, _) | Goal::Compute(_, a, b, _, _) => {
                    find_unbound(a).or_else(|| find_unbound(b))
                }
                // A unification can always run, but `t = n + 1` is kept next to its computation.
                Goal::Unify(a, b) => [a, b]
                    .into_iter()
                    .find(|&side| is_pending_result(terms, conditions, &is_scheduled, side, index)),
            };
            if let Some(variable) = blocking_variable {
                blocked.entry(variable).or_default().push(index);
                continue;
            }
            is_scheduled[index] = true;
            scheduled.push(conditions[index]);
            for variable in terms.iter_variables(conditions[index]) {
                bound.insert(variable);
                for index in blocked.remove(&variable).unwrap_or_default() {
                    ready.push(std::cmp::Reverse(index));
                }
            }
        }
    }
    for (index, &goal) in conditions.iter().enumerate() {
        if !is_scheduled[index] {
            scheduled.push(goal);
        }
    }
    scheduled
}

/// Moves list aggregates before an `in` whose item they do not read, so that they are not recomputed for each item.
fn hoist_aggregates<'c>(terms: &Terms, conditions: &'c [Term]) -> Cow<'c, [Term]> {
    let iterates_over_list = |goal: Term| {
        goal.functor() == Functor::MEMBER && terms.get_arguments(goal)[1].has_tag(Tag::Variable)
    };
    if !conditions.iter().copied().any(iterates_over_list) {
        return conditions.into();
    }
    let (mut ordered, mut bound) = (OrderedSet::default(), Set::default());
    for (index, &goal) in conditions.iter().enumerate() {
        for &later_goal in conditions[index..].iter().take_while(|_| iterates_over_list(goal)) {
            let operands = match terms.decode_goal(later_goal) {
                Goal::Compute(
                    Function::Items
                    | Function::Collect
                    | Function::Length
                    | Function::Settled
                    | Function::Lookup
                    | Function::Sum
                    | Function::Product
                    | Function::ListMin
                    | Function::ListMax,
                    a,
                    b,
                    ..,
                )
                | Goal::Test(Test::Differ, a, b @ Term::NO_VALUE, _) => [a, b],
                _ => continue,
            };
            if operands.iter().all(|&operand| terms.find_unbound(operand, &bound).is_none()) {
                ordered.insert(later_goal);
                terms.insert_variables(&[later_goal], &mut bound);
            }
        }
        ordered.insert(goal);
        terms.insert_variables(&[goal], &mut bound);
    }
    ordered.into_iter().collect()
}

/// Whether `side` is the result of an unscheduled computation directly before the condition at `index`.
fn is_pending_result(
    terms: &Terms,
    conditions: &[Term],
    is_scheduled: &[bool],
    side: Term,
    index: usize,
) -> bool {
    let computations = (0..index).rev().map_while(|earlier_index| {
        match terms.decode_goal(conditions[earlier_index]) {
            Goal::Compute(_, _, _, result, _) => Some((result, is_scheduled[earlier_index])),
            _ => None,
        }
    });
    computations.into_iter().any(|(result, is_scheduled)| result == side && !is_scheduled)
}

/// [`get_join_order`] reorders only clauses with at most this many conditions and conclusions.
const MAX_REORDERED_LITERALS: usize = 16;

/// The conditions of `clause` other than `matched_atom`, ordered so that each call follows one that binds its
/// arguments.
pub fn get_join_order<'c>(
    clause: &'c Clause,
    matched_atom: Option<Term>,
    program: &Program,
    terms: &Terms,
) -> Cow<'c, [Term]> {
    let collect_other_conditions = |matched_atom| {
        Vec::from_iter(clause.conditions.iter().copied().filter(|&goal| Some(goal) != matched_atom))
    };
    if clause.conditions.len() + clause.conclusions.len() > MAX_REORDERED_LITERALS {
        return collect_other_conditions(matched_atom).into();
    }
    let orders = clause.join_orders.get_or_init(|| {
        let make_order =
            |atom| (atom, order_joins(collect_other_conditions(atom), atom, program, terms));
        let mut orders = vec![make_order(None)];
        for atom in clause.collect_atoms() {
            orders.push(make_order(Some(atom)));
        }
        orders
    });
    orders
        .iter()
        .find(|order| order.0 == matched_atom)
        .map_or_else(|| collect_other_conditions(matched_atom).into(), |order| order.1[..].into())
}

/// Orders calls with a bound argument before those with none, and fact tables before rules.
fn order_joins(
    mut goals: Vec<Term>,
    matched_atom: Option<Term>,
    program: &Program,
    terms: &Terms,
) -> Vec<Term> {
    let mut bound = terms.to_variable_set(matched_atom.as_slice());
    for ordered_count in 0..goals.len() {
        let get_cost = |&index: &usize| {
            let (predicate, arguments) =
                (program.get_predicate(goals[index].functor()), terms.get_arguments(goals[index]));
            let is_bound = |&argument: &Term| terms.find_unbound(argument, &bound).is_none();
            let is_scan = !arguments.is_empty() && !arguments.iter().any(is_bound);
            match goals[index].functor().role() {
                Role::Call if predicate.is_only_assumed() => 6,
                Role::Call
                    if goals[index].functor() == Functor::MEMBER && !is_bound(&arguments[1]) =>
                {
                    8
                }
                Role::Call
                    if predicate.is_generative
                        && index > ordered_count
                        && !arguments.iter().all(is_bound) =>
                {
                    5
                }
                Role::Call => {
                    1 + 2 * usize::from(is_scan) + usize::from(!predicate.in_conclusions.is_empty())
                }
                _ if index == ordered_count => 0,
                _ => 7,
            }
        };
        let cheapest_index =
            (ordered_count..goals.len()).min_by_key(get_cost).unwrap_or(ordered_count);
        goals[ordered_count..=cheapest_index].rotate_right(1);
        terms.insert_variables(&[goals[ordered_count]], &mut bound);
    }
    goals
}
