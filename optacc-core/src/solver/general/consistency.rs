//! Checks whether the facts and constraints are consistent.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::Priorities;
use optacc_compiler::term::{FunctorKind, PackedSpan, Term};
use optacc_runtime::sort_by;

use super::refutation::Reason;
use super::region::{LocalProblem, Purpose, ReachableSet, UncertaintyMode};
use super::{Reasoner, Uncertainty};
use crate::solver::rounds::run_rounds;
use crate::vm::{AssumedHypotheses, Limit, Machine};

pub enum Consistency {
    Consistent,

    Inconsistent(Inconsistency),
    Unknown(Uncertainty),
}

pub struct Inconsistency {
    pub spans: Vec<PackedSpan>,
    /// The facts added at run time that take part in the inconsistency.
    pub facts: Vec<Term>,
}

/// An unsatisfiable core is minimised only if it has at most this many ground clauses.
const MAX_CORE_TO_MINIMISE: usize = 256;

/// Checks the whole theory. Only a denial can be violated, so the search starts from the denials.
pub fn check_theory(machine: &mut Machine, priorities: &Priorities) -> Consistency {
    let query = LoweredQuery::default();
    let mut run = |span_filter: Option<&[PackedSpan]>| {
        run_rounds(machine, &query, |machine| {
            machine.set_assumed_hypotheses(AssumedHypotheses::None);
            let mut reasoner = Reasoner::new(machine, priorities, &query);
            reasoner.ground.keeps_certain = span_filter.is_some();
            reasoner.find_inconsistency(span_filter)
        })
    };
    match run(None) {
        Ok(None) => Consistency::Consistent,
        Err(reason) => Consistency::Unknown(reason),
        // A second run, which also grounds the proofs of certain conditions, identifies the facts involved.
        Ok(Some(brief)) => {
            Consistency::Inconsistent(run(Some(&brief.spans)).ok().flatten().unwrap_or(brief))
        }
    }
}

/// Whether a consistent theory provably stays consistent with `atoms`, which are ground atoms of open predicates.
pub fn check_added_facts(machine: &mut Machine, priorities: &Priorities, atoms: &[Term]) -> bool {
    let query = LoweredQuery {
        open_literals: atoms.iter().map(|&atom| (atom, true)).collect(),
        ..LoweredQuery::default()
    };
    let is_safe = run_rounds(machine, &query, |machine| {
        machine.set_assumed_hypotheses(AssumedHypotheses::None);
        let mut reasoner = Reasoner::new(machine, priorities, &query);
        let case = atoms.iter().map(|&atom| reasoner.intern_atom(atom)).collect();
        let mut region = reasoner.build_region(&[case], Purpose::Consistency, &|_, _| false)?;
        Ok(region.find_core(&[], UncertaintyMode::Optimistic, reasoner.machine)?.is_none())
    });
    is_safe == Ok(true)
}

impl Reasoner<'_, '_> {
    fn find_inconsistency(
        &mut self,
        span_filter: Option<&[PackedSpan]>,
    ) -> Result<Option<Inconsistency>, Uncertainty> {
        let (mut denials, mut incompleteness) = (Vec::new(), None);
        for clause in &self.machine.program.clauses {
            let is_selected = span_filter.is_none_or(|spans| {
                clause.span == PackedSpan::NONE || spans.contains(&clause.span)
            });
            let needs_hypothesis = |&goal: &Term| {
                let predicate = self.machine.program.get_predicate(goal.functor());
                predicate.needs_hypothesis
                    && !self.machine.given_hypotheses().invalidates_analysis(predicate)
            };
            if is_selected
                && (clause.conclusions.is_empty() || self.is_choice(clause))
                && !clause.conditions.iter().any(needs_hypothesis)
            {
                incompleteness =
                    incompleteness.max(self.ground_clause(clause, None, &mut denials)?);
            }
        }
        let reachable =
            self.find_reachable(Vec::new(), &denials, Purpose::Consistency, &|_, _| false)?;
        let clauses = self.get_confirmed_clauses(&reachable);
        let mut region = self.build_region_from_reachable(reachable, &[Vec::new()]);
        let Some((_, uncertainty)) =
            region.find_core(&[], UncertaintyMode::Optimistic, self.machine)?
        else {
            return incompleteness.map_or(Ok(None), Err);
        };
        if let Some(reason) = uncertainty
            && region.find_core(&[], UncertaintyMode::Strict, self.machine)?.is_none()
        {
            return Err(incompleteness.map_or(reason, |incompleteness| incompleteness.max(reason)));
        }
        let (mut spans, mut facts) = (Vec::new(), Vec::new());
        for clause in self.find_unsatisfiable_clauses(&clauses, &|_| {})? {
            match (self.ground.origins[clause].span, self.ground.clause(clause)) {
                (PackedSpan::NONE, &[fact])
                    if self.machine.terms.get_kind(self.ground.atom(fact).functor())
                        == FunctorKind::Named =>
                {
                    facts.push(self.ground.atom(fact))
                }
                (PackedSpan::NONE, _) => {}
                (span, _) => spans.push(span),
            }
        }
        sort_by(&mut spans, PackedSpan::cmp);
        spans.dedup();
        Ok(Some(Inconsistency { spans, facts }))
    }

    pub(super) fn get_confirmed_clauses(&self, reachable: &ReachableSet) -> Vec<usize> {
        reachable
            .clauses
            .keys()
            .copied()
            .filter(|&clause| self.ground.origins[clause].uncertainty.is_none())
            .collect()
    }

    /// A small subset of `clauses` that is inconsistent with the clauses that `add_assumptions` adds.
    /// Empty if there is none.
    pub(super) fn find_unsatisfiable_clauses(
        &mut self,
        clauses: &[usize],
        add_assumptions: &dyn Fn(&mut LocalProblem),
    ) -> Result<Vec<usize>, Limit> {
        let mut unswitched = LocalProblem::default();
        clauses.iter().for_each(|&clause| unswitched.add_clause(self.ground.clause(clause), None));
        add_assumptions(&mut unswitched);
        if let Some(conflict) = unswitched.problem.propagate_assumptions(&[]) {
            let mut needed = Vec::new();
            for reason in unswitched.problem.trace_reasons(conflict) {
                if let Reason::Clause(index) = reason {
                    needed.extend(clauses.get(index as usize).copied());
                }
            }
            return Ok(needed);
        }

        let mut local = LocalProblem::default();
        let switches: Vec<_> = clauses.iter().map(|_| local.problem.new_atom()).collect();
        clauses.iter().zip(&switches).for_each(|(&clause, &switch)| {
            local.add_clause(self.ground.clause(clause), Some(switch))
        });
        add_assumptions(&mut local);
        let mut core = local.problem.find_core(&switches, self.machine)?.unwrap_or_default();
        if core.len() <= MAX_CORE_TO_MINIMISE {
            core =
                local.problem.minimise_core(core, &|index| switches[index], &[], self.machine)?;
        }
        Ok(core.into_iter().map(|index| clauses[index]).collect())
    }
}
