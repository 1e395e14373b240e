//! Routes a query through the plans of its predicates: the Horn plan if the query is certain, then the decision
//! plan, then the general reasoner for whatever remains unresolved.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::{Plan, Priorities, Semantics};
use optacc_compiler::term::{Interner, Term};

use super::decision::{self, Decider, DecisionQuery, PlanAbort};
use super::general::{Ranking, Reasoner};
use super::horn::{self, FirstAnswer};
use super::reading::may_be_refuted;
use super::rounds::run_rounds;
use super::{ExplanationDetail, Rank, RawAnswer, Uncertainty, UsedHypotheses};
use crate::conflict::ReplayRecord;
use crate::vm::{AssumedHypotheses, Machine, TableBound};

/// The outcome of the plans that need no grounding.
enum RouteOutcome<T> {
    Resolved(T),
    /// The answer is not `Yes`, and only the general reasoner can distinguish `No` from `IDK`.
    Unproved,
    Unresolved,
}

/// Tries the Horn plan, whose answer is the same under every order, and then calls `decide`.
#[inline]
fn try_fast_plans<T>(
    machine: &mut Machine,
    query: &LoweredQuery,
    from_certain: impl FnOnce(RawAnswer) -> T,
    decide: impl FnOnce(&mut Machine, &DecisionQuery) -> Result<T, PlanAbort>,
) -> Result<RouteOutcome<T>, Uncertainty> {
    machine.set_assumed_hypotheses(AssumedHypotheses::All);
    let mut fallback = RouteOutcome::Unresolved;
    if query.is_certain(machine.program) {
        match horn::find_first_answer(machine, query)? {
            FirstAnswer::Answer(values) => {
                return Ok(RouteOutcome::Resolved(from_certain(RawAnswer::Yes(values))));
            }
            FirstAnswer::NoAnswer if !may_be_refuted(query, machine) => {
                return Ok(RouteOutcome::Resolved(from_certain(RawAnswer::Idk)));
            }
            FirstAnswer::NoAnswer => fallback = RouteOutcome::Unproved,
            FirstAnswer::Inconclusive => {}
        }
    }
    let Some(decision_query) = DecisionQuery::new(query, machine) else { return Ok(fallback) };
    Ok(PlanAbort::inconclusive_as_none(decide(machine, &decision_query))?
        .map_or(fallback, RouteOutcome::Resolved))
}

/// A decider for the candidates of a query with unbound subjects, if the plans of its predicates allow one.
fn create_candidate_decider<'r, 'a: 'r>(
    query: &LoweredQuery,
    machine: &Machine<'a>,
    priorities: &'r Priorities,
) -> Option<Decider<'r>> {
    let program = machine.program;
    let is_decided = |&(atom, is_positive): &(Term, bool)| {
        let predicate = program.get_predicate(atom.functor());
        (matches!(predicate.plan, Plan::Decision(..)) || is_positive && !predicate.is_uncertain)
            && !machine.given_hypotheses().invalidates_analysis(predicate)
    };
    let is_applicable = program.semantics == Semantics::Coherent
        && !query.variables.is_empty()
        && query.open_literals.iter().all(is_decided);
    is_applicable.then(|| Decider::new(program, priorities))
}

/// Returns the answer and the hypotheses that it uses.
pub fn answer_query(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
    detail: ExplanationDetail,
) -> Result<(RawAnswer, UsedHypotheses), Uncertainty> {
    match answer_unless_in_doubt(machine, priorities, query, detail) {
        Err(Uncertainty::Doubt(_)) => Ok((RawAnswer::Idk, UsedHypotheses::new())),
        result => result,
    }
}

/// Like [`answer_query`], but [`Uncertainty::Doubt`] is an error.
#[inline]
pub(super) fn answer_unless_in_doubt(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
    detail: ExplanationDetail,
) -> Result<(RawAnswer, UsedHypotheses), Uncertainty> {
    run_rounds(machine, query, |machine| {
        let decide = |machine: &mut Machine, decision_query: &DecisionQuery| {
            Decider::new(machine.program, priorities).answer_query(machine, decision_query, detail)
        };
        match try_fast_plans(machine, query, |answer| (answer, UsedHypotheses::new()), decide)? {
            RouteOutcome::Resolved(answer) => Ok(answer),
            RouteOutcome::Unproved => {
                Reasoner::new(machine, priorities, query).answer_unproved_query(detail)
            }
            RouteOutcome::Unresolved => {
                let decider = create_candidate_decider(query, machine, priorities);
                Reasoner::new(machine, priorities, query).with_decider(decider).answer_query(detail)
            }
        }
    })
}

/// Whether the ground `atoms`, already given to `machine`, are proved to contradict nothing.
/// The predicate of each atom must have a `consistency_check`.
pub fn check_decisions(machine: &mut Machine, priorities: &Priorities, atoms: &[Term]) -> bool {
    let mut decider = Decider::new(machine.program, priorities);
    atoms.iter().all(|&atom| {
        let subject = machine.terms.get_arguments(atom)[0];
        decider.check_new_fact(machine, atom.functor(), subject).is_ok()
    })
}

/// Builds the data that determines the answer under any order of the hypotheses enabled in `priorities`.
/// `None` if it would be too large or is uncertain. The query must then be proved separately under each order.
pub fn build_replay_record(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
) -> Option<ReplayRecord<RawAnswer>> {
    let result = run_rounds(machine, query, |machine| {
        match try_fast_plans(
            machine,
            query,
            ReplayRecord::from_constant,
            |machine, decision_query| {
                decision::build_replay_record(machine, priorities, decision_query)
            },
        )? {
            RouteOutcome::Resolved(replay_record) => Ok(Some(replay_record)),
            RouteOutcome::Unproved | RouteOutcome::Unresolved => {
                Reasoner::new(machine, priorities, query).build_replay_record()
            }
        }
    });
    // A decision that was read as a whole was settled under one order only.
    result.ok().flatten().filter(|_| !machine.has_read_settled_decisions())
}

/// For a table of first-match rules: the steps common to every order, and the extra steps for trying each
/// hypothesis's rule. `None` if the costs are not additive, as when rules share tables.
pub fn count_steps_by_rule(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
) -> Option<(u64, Vec<u64>)> {
    let start_steps = machine.step_count();
    let result = run_rounds(machine, query, |machine| {
        let count_steps = |machine: &mut Machine, decision_query: &DecisionQuery| {
            Decider::new(machine.program, priorities)
                .count_steps_by_rule(machine, decision_query)
                .map(Some)
        };
        Ok(match try_fast_plans(machine, query, |_| None, count_steps)? {
            RouteOutcome::Resolved(Some(rule_steps))
                if !machine.has_tables() && !machine.has_read_settled_decisions() =>
            {
                Some((
                    machine.step_count() - start_steps - rule_steps.iter().sum::<u64>(),
                    rule_steps,
                ))
            }
            _ => None,
        })
    });
    result.ok().flatten()
}

/// Calls `visit` on every distinct binding that has an admitted explanation, best first, until it returns false.
/// An error means that the enumeration is incomplete.
pub fn for_each_answer(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
    mut visit: impl FnMut(&Machine, &[Term]) -> bool,
) -> Result<(), Uncertainty> {
    match visit_answers(machine, priorities, query, &mut visit) {
        Err(Uncertainty::Doubt(_)) => Ok(()),
        result => result,
    }
}

/// Like [`for_each_answer`], but [`Uncertainty::Doubt`] is an error.
pub(super) fn visit_answers(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
    visit: &mut dyn FnMut(&Machine, &[Term]) -> bool,
) -> Result<(), Uncertainty> {
    let is_certain = query.is_certain(machine.program);
    if is_certain && horn::has_unique_answers(query, machine) {
        machine.set_budget_fraction(16);
        machine.restart_search(&machine.program.code, TableBound::INITIAL);
        return Ok(horn::for_each_path(machine, query, visit)?);
    }
    let mut emitted = Interner::new();
    run_rounds(machine, query, |machine| {
        machine.set_assumed_hypotheses(AssumedHypotheses::All);
        let mut should_continue = true;
        if is_certain {
            let is_complete = horn::for_each_answer(machine, query, |machine, values| {
                let is_new = emitted.intern(values).1;
                should_continue = !is_new || visit(machine, values);
                should_continue
                    && machine
                        .charge_resources(8, if is_new { 24 + 8 * values.len() } else { 0 })
                        .is_ok()
            })?;
            machine.charge_resources(0, 0)?;
            if is_complete || !should_continue {
                return Ok(());
            }
        }
        let decider = create_candidate_decider(query, machine, priorities);
        let Ranking { ranked, uncertainty } =
            Reasoner::new(machine, priorities, query).with_decider(decider).rank_all_answers()?;
        let is_safe_to_emit = |rank: &Rank| {
            uncertainty.as_ref().is_none_or(|(uncertain_rank, reason)| {
                rank <= uncertain_rank || *reason != Uncertainty::BoundReached
            })
        };
        for (values, _) in ranked.iter().take_while(|(_, rank)| is_safe_to_emit(rank)) {
            if emitted.intern(values).1 && !visit(machine, values) {
                return Ok(());
            }
        }
        uncertainty.map_or(Ok(()), |(_, reason)| Err(reason))
    })
}
