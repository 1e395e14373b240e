//! Settles one declared decision about one subject: finds all its values, or finds that it is in doubt.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::Priorities;
use optacc_compiler::term::Term;

use super::decision::{Decider, DecisionQuery, PlanAbort};
use super::general::{self, DoubtfulClaim};
use super::rounds::{Uncertainty, run_rounds};
use super::{ExplanationDetail, RawAnswer, UsedHypotheses, route};
use crate::vm::{AssumedHypotheses, DelayReason, Machine};

/// The value of the decision whose `atom` is `field(subject, _)`, as the machine reads it.
pub fn read_decision(
    machine: &mut Machine,
    priorities: &Priorities,
    atom: Term,
) -> Result<Term, DelayReason> {
    match settle_decision(machine, priorities, atom, ExplanationDetail::Any) {
        Ok((values, _)) if is_list(machine, atom) => {
            Ok(machine.terms.intern_list(&values, Term::NIL))
        }
        Ok((values, _)) => Ok(values.first().copied().unwrap_or(Term::NO_VALUE)),
        Err(Uncertainty::Doubt(doubtful)) => Err(DelayReason::Doubt(doubtful)),
        Err(Uncertainty::EvaluationError(goal)) => Err(DelayReason::ErrorIn(goal)),
        Err(cause) => {
            if let Uncertainty::Limit(limit) = cause {
                machine.stop_at_limit(limit);
            }
            Err(DelayReason::Undecided)
        }
    }
}

/// The value or the sorted items of the decision whose `atom` is `field(subject, _)`, and the hypotheses behind them.
pub fn settle_decision(
    machine: &mut Machine,
    priorities: &Priorities,
    atom: Term,
    detail: ExplanationDetail,
) -> Result<(Vec<Term>, UsedHypotheses), Uncertainty> {
    let query = make_query(machine, atom);
    let (mut values, mut used) = (Vec::new(), UsedHypotheses::new());
    let is_list = is_list(machine, atom);
    if is_list {
        route::visit_answers(machine, priorities, &query, &mut |_, item| {
            values.extend_from_slice(item);
            true
        })?;
    } else if let (RawAnswer::Yes(value), rules) =
        route::answer_unless_in_doubt(machine, priorities, &query, detail)?
    {
        (values, used) = (value.to_vec(), rules);
    }
    if (is_list || values.is_empty())
        && !is_resolved_by_plan(machine, priorities, &query)?
        && !general::find_doubtful_claims(machine, priorities, &query, &values)?.is_empty()
    {
        return Err(Uncertainty::Doubt(atom));
    }
    values.retain(|&value| value != Term::ABSTENTION);
    if is_list {
        sort_items(machine, atom, &mut values);
    }
    for &item in values.iter().filter(|_| is_list && detail == ExplanationDetail::Best) {
        let subject = machine.terms.get_arguments(atom)[0];
        let item_atom = machine.terms.intern_compound(atom.functor(), &[subject, item]);
        let item_query =
            LoweredQuery::from_literal(item_atom, true, machine.program, &mut machine.terms);
        for rule in route::answer_query(machine, priorities, &item_query, detail)?.1 {
            used.extend((!used.contains(&rule)).then_some(rule));
        }
    }
    Ok((values, used))
}

/// The claims about the decision whose `atom` is `field(subject, _)` that are neither accepted nor defeated.
pub fn find_doubtful_claims(
    machine: &mut Machine,
    priorities: &Priorities,
    atom: Term,
) -> Result<Vec<DoubtfulClaim>, Uncertainty> {
    let query = make_query(machine, atom);
    general::find_doubtful_claims(machine, priorities, &query, &[])
}

fn make_query(machine: &mut Machine, atom: Term) -> LoweredQuery {
    let subject = machine.terms.get_arguments(atom)[0];
    LoweredQuery::from_field(atom.functor(), subject, machine.program, &mut machine.terms)
}

fn is_list(machine: &Machine, atom: Term) -> bool {
    machine
        .program
        .schema
        .find_decision(machine.terms.get_name(atom.functor()))
        .is_some_and(|field| field.is_list())
}

fn sort_items(machine: &Machine, atom: Term, items: &mut [Term]) {
    if let Some(field) =
        machine.program.schema.find_decision(machine.terms.get_name(atom.functor()))
    {
        optacc_runtime::sort_by_key(items, |&item| {
            field.make_sort_key(machine.terms.to_value(item))
        });
    }
}

/// Whether a plan resolves every rule for `query`. A plan is inconclusive at a tie or a cycle.
fn is_resolved_by_plan(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
) -> Result<bool, Uncertainty> {
    if query.is_certain(machine.program) {
        return Ok(true);
    }
    run_rounds(machine, query, |machine| {
        machine.set_assumed_hypotheses(AssumedHypotheses::All);
        let Some(decision_query) = DecisionQuery::new(query, machine) else { return Ok(false) };
        let result =
            Decider::new(machine.program, priorities).try_all_rules(machine, &decision_query);
        Ok(PlanAbort::inconclusive_as_none(result)?.is_some())
    })
}
