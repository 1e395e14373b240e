//! Finds the explanations of other answers, and why each was defeated.

use optacc_compiler::lower::query::LoweredQuery;
use optacc_compiler::program::HypothesisId;
use optacc_compiler::program::{Priorities, Semantics};
use optacc_compiler::term::PackedSpan;
use optacc_compiler::term::Term;
use optacc_runtime::Set;
use optacc_runtime::sort_by;

use super::candidates::Candidate;
use super::proof::AssumedInstance;
use super::region::{Cases, Purpose, UncertaintyMode};
use super::search::{Admission, Interrupt, SetConsistency};
use super::{RawAnswer, Reasoner, Uncertainty};
use crate::conflict::{InstanceId, SearchTarget, Status, TruthValue, resolve_status};
use crate::solver::reading::may_be_refuted;
use crate::solver::rounds::run_rounds;
use crate::vm::{AssumedHypotheses, Limit, Machine};

pub struct RawCompetitor {
    pub answer: RawAnswer,
    pub assumed: Vec<AssumedInstance>,
    pub defeat_reason: RawDefeatReason,
}

pub enum RawDefeatReason {
    /// The explanation is inconsistent with these statements.
    Blocked(Vec<PackedSpan>),
    Overruled(Vec<AssumedInstance>),
    Tied(Vec<AssumedInstance>),
    /// Its conditions depend on claims that tied, or on the conflict that it takes part in.
    UncertainConditions,
    /// It conflicts with these instances of higher priority, whose own conditions are uncertain.
    Contested(Vec<AssumedInstance>),
    Outranked,
    /// The semantics allows one instance only.
    TooManyInstances,
}

/// How another answer relates to the selected one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AnswerRelation {
    /// One is `Yes` and the other `No`.
    Opposed,
    /// Both are `Yes`, so both may be true.
    Compatible,
}

/// The maximum number of answers examined, and of explanations examined for each.
const MAX_COMPETITORS: usize = 16;
/// The approximate maximum number of steps spent on ranking candidates, if there are more than that.
const MAX_RANKING_STEPS: u64 = 20_000_000;

/// The competitors of `answer`, whose explanation is `winner`, best first, and whether better ones may be missing.
pub fn find_competitors(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
    answer: &RawAnswer,
    winner: &[AssumedInstance],
) -> Result<(Vec<RawCompetitor>, bool), Uncertainty> {
    // A `Yes` that cannot be refuted has no competitor, and its query may have infinitely many other answers.
    if matches!(answer, RawAnswer::Yes(_)) && !may_be_refuted(query, machine) {
        return Ok((Vec::new(), false));
    }
    run_rounds(machine, query, |machine| {
        machine.set_assumed_hypotheses(AssumedHypotheses::All);
        let mut reasoner = Reasoner::new(machine, priorities, query);
        let winner: Vec<InstanceId> =
            winner.iter().filter_map(|&assumed| reasoner.find_instance(assumed)).collect();
        let mut answers = Vec::new();
        let (candidates, is_truncated) = reasoner.find_best_candidates()?;
        for candidate in &candidates {
            answers.push((
                RawAnswer::Yes(reasoner.get_output_values(candidate).into()),
                reasoner.negate_candidate(candidate),
            ));
        }
        // With variables, `No` would be "explained" by any two values that exclude each other.
        let admission =
            if query.variables.is_empty() { Admission::Any } else { Admission::Consistent };
        answers.extend(
            reasoner
                .build_no_goal(admission, u32::MAX)?
                .filter(|_| query.variables.is_empty() || !matches!(answer, RawAnswer::Yes(_)))
                .map(|no_goal| (RawAnswer::No, no_goal.cases)),
        );

        let mut competitors = Vec::new();
        for (other, cases) in answers.into_iter().filter(|(other, _)| other != answer) {
            let relation = if other == RawAnswer::No || *answer == RawAnswer::No {
                AnswerRelation::Opposed
            } else {
                AnswerRelation::Compatible
            };
            for (instances, defeat_reason) in
                reasoner.find_defeated_explanations(&cases, &winner, relation)?
            {
                competitors.push((
                    reasoner.compute_rank(&instances),
                    RawCompetitor {
                        answer: other.clone(),
                        assumed: reasoner.build_assumed_instances(&instances),
                        defeat_reason,
                    },
                ));
            }
        }
        sort_by(&mut competitors, |a, b| a.0.cmp(&b.0));
        Ok((competitors.into_iter().map(|(_, competitor)| competitor).collect(), is_truncated))
    })
}

/// A value that a rule gives, and that is neither accepted nor defeated.
pub struct DoubtfulClaim {
    pub value: Term,
    pub hypothesis: HypothesisId,
    /// It conflicts with another instance of the same rule.
    pub is_tied: bool,
}

/// The doubtful values of the one variable of `query`, other than the `accepted` ones.
pub fn find_doubtful_claims(
    machine: &mut Machine,
    priorities: &Priorities,
    query: &LoweredQuery,
    accepted: &[Term],
) -> Result<Vec<DoubtfulClaim>, Uncertainty> {
    if machine.program.semantics != Semantics::Coherent {
        return Ok(Vec::new());
    }
    run_rounds(machine, query, |machine| {
        machine.set_assumed_hypotheses(AssumedHypotheses::All);
        let (mut reasoner, mut claims) = (Reasoner::new(machine, priorities, query), Vec::new());
        let accepted = Set::from_iter(accepted);
        let (candidates, incompleteness) = reasoner.find_candidates()?;
        for candidate in candidates {
            let value = reasoner.get_output_values(&candidate)[0];
            if accepted.contains(&value) {
                continue;
            }
            let cases = reasoner.negate_candidate(&candidate);
            for (instances, reason) in
                reasoner.find_defeated_explanations(&cases, &[], AnswerRelation::Compatible)?
            {
                let is_tied = matches!(reason, RawDefeatReason::Tied(_));
                if is_tied
                    || matches!(
                        reason,
                        RawDefeatReason::UncertainConditions | RawDefeatReason::Contested(_)
                    )
                {
                    let hypotheses = instances
                        .iter()
                        .map(|&instance| reasoner.ground.instances[instance].hypothesis);
                    claims.extend(hypotheses.map(|hypothesis| DoubtfulClaim {
                        value,
                        hypothesis,
                        is_tied,
                    }));
                }
            }
        }
        // A doubtful claim may be beyond this round's bound, as when its instance has a list as an argument.
        let node_incompleteness = reasoner.ground.nodes.iter().map(|node| node.incompleteness);
        let is_truncated = node_incompleteness
            .chain([incompleteness])
            .any(|cause| cause == Some(Uncertainty::BoundReached));
        if claims.is_empty() && is_truncated { Err(Uncertainty::BoundReached) } else { Ok(claims) }
    })
}

impl Reasoner<'_, '_> {
    /// At most [`MAX_COMPETITORS`] candidates with the best rank bounds, and whether some were left unranked.
    fn find_best_candidates(&mut self) -> Result<(Vec<Candidate>, bool), Limit> {
        let candidates = self.find_candidates()?.0;
        if candidates.len() <= MAX_COMPETITORS {
            return Ok((candidates, false));
        }
        let step_limit = self.machine.step_count() + MAX_RANKING_STEPS;
        let (mut ranked, mut is_truncated) = (Vec::new(), false);
        for candidate in candidates {
            is_truncated = self.machine.step_count() > step_limit;
            if is_truncated {
                break;
            }
            if let Some(rank_bound) = self.find_rank_bound(&candidate)? {
                ranked.push((rank_bound, candidate));
            }
        }
        sort_by(&mut ranked, |a, b| a.0.cmp(&b.0));
        ranked.truncate(MAX_COMPETITORS);
        Ok((ranked.into_iter().map(|(_, candidate)| candidate).collect(), is_truncated))
    }

    fn find_instance(
        &mut self,
        AssumedInstance { hypothesis, atom, .. }: AssumedInstance,
    ) -> Option<InstanceId> {
        let literal = self
            .intern_atom(atom)
            .with_sign(self.machine.program.hypotheses[hypothesis].is_positive);
        let mut instances = self.ground.nodes[literal.index()].instances.iter().copied();
        instances.find(|&instance| self.ground.instances[instance].hypothesis == hypothesis)
    }

    /// Finds some explanations of an answer that was not selected.
    fn find_defeated_explanations(
        &mut self,
        cases: &Cases,
        winner: &[InstanceId],
        relation: AnswerRelation,
    ) -> Result<Vec<(Vec<InstanceId>, RawDefeatReason)>, Limit> {
        let mut region = self.build_region(cases, Purpose::Answer, &|_, _| true)?;
        let (mut usable, mut defeated) = (region.all_indices(), Vec::new());
        while defeated.len() < MAX_COMPETITORS
            && let Some((core, _)) =
                region.find_core(&usable, UncertaintyMode::Strict, self.machine)?
        {
            let core = region.minimise_core(core, UncertaintyMode::Strict, self.machine)?;
            let instances = region.get_instance_ids(&core);
            if let Some(inapplicable) =
                self.find_first_without_status(&instances, Status::PossiblyApplies)?
            {
                usable.retain(|&index| region.instances[index].0 != inapplicable);
                continue;
            }
            let Some((defeated_instance, defeat_reason)) =
                self.find_defeat_reason(&instances, winner, relation)?
            else {
                break;
            };
            usable.retain(|&index| region.instances[index].0 != defeated_instance);
            // Mutually inconsistent instances refute anything, so they are not reported as a competitor.
            if !matches!(defeat_reason, RawDefeatReason::Blocked(_))
                || instances.len() == 1
                || relation == AnswerRelation::Compatible
            {
                defeated.push((instances, defeat_reason));
            }
        }
        Ok(defeated)
    }

    /// Why an explanation was defeated, and the instance responsible. `None` if it is a compatible answer.
    fn find_defeat_reason(
        &mut self,
        instances: &[InstanceId],
        winner: &[InstanceId],
        relation: AnswerRelation,
    ) -> Result<Option<(InstanceId, RawDefeatReason)>, Limit> {
        let (Some(&worst), semantics) = (instances.last(), self.machine.program.semantics) else {
            return Ok(None);
        };
        if let SetConsistency::Inconsistent(set) =
            self.check_consistency(instances, UncertaintyMode::Strict)?
        {
            return Ok(Some((
                set.last().copied().unwrap_or(worst),
                RawDefeatReason::Blocked(self.find_conflicting_statements(&set)?),
            )));
        }
        if semantics == Semantics::Single && instances.len() > 1 {
            return Ok(Some((worst, RawDefeatReason::TooManyInstances)));
        }
        if semantics == Semantics::Coherent
            && let Some(defeat_reason) = self.find_coherent_defeat(instances)?
        {
            return Ok(Some(defeat_reason));
        }

        let is_opposed = relation == AnswerRelation::Opposed
            || matches!(
                self.check_consistency(&[instances, winner].concat(), UncertaintyMode::Strict)?,
                SetConsistency::Inconsistent(_)
            );
        Ok(is_opposed.then_some((worst, RawDefeatReason::Outranked)))
    }

    fn find_first_without_status(
        &mut self,
        instances: &[InstanceId],
        status: Status,
    ) -> Result<Option<InstanceId>, Limit> {
        self.mark_unopposed(instances)?;
        for &instance in instances {
            if resolve_status(self, instance, status)? == TruthValue::No {
                return Ok(Some(instance));
            }
        }
        Ok(None)
    }

    /// One of the instances that the coherent semantics does not accept, and why.
    fn find_coherent_defeat(
        &mut self,
        instances: &[InstanceId],
    ) -> Result<Option<(InstanceId, RawDefeatReason)>, Limit> {
        if let Some(defeated_instance) =
            self.find_first_without_status(instances, Status::PossiblyUndefeated)?
        {
            let attackers = self.find_attackers(
                defeated_instance,
                SearchTarget::Overrule,
                Status::DefinitelyUndefeated,
                instances,
            )?;
            return Ok(Some((defeated_instance, RawDefeatReason::Overruled(attackers))));
        }
        if let Some(defeated_instance) =
            self.find_first_without_status(instances, Status::DefinitelyApplies)?
        {
            return Ok(Some((defeated_instance, RawDefeatReason::UncertainConditions)));
        }
        let Some(defeated_instance) =
            self.find_first_without_status(instances, Status::Accepted)?
        else {
            return Ok(None);
        };
        let attackers = self.find_attackers(
            defeated_instance,
            SearchTarget::Contest,
            Status::PossiblyUndefeated,
            instances,
        )?;
        let has_same_hypothesis = |other: &AssumedInstance| {
            other.hypothesis == self.ground.instances[defeated_instance].hypothesis
        };
        let is_tie = attackers.is_empty() || attackers.iter().any(has_same_hypothesis);
        Ok(Some((
            defeated_instance,
            if is_tie {
                RawDefeatReason::Tied(attackers)
            } else {
                RawDefeatReason::Contested(attackers)
            },
        )))
    }

    /// A set that conflicts with `defeated_instance`, minus the `excluded` instances.
    fn find_attackers(
        &mut self,
        defeated_instance: InstanceId,
        goal: SearchTarget,
        required_status: Status,
        excluded: &[InstanceId],
    ) -> Result<Vec<AssumedInstance>, Limit> {
        loop {
            match self.find_argument(defeated_instance, goal, required_status) {
                Ok(support) => {
                    let mut attackers = support.unwrap_or_default().instances;
                    attackers.retain(|other| !excluded.contains(other));
                    return Ok(self.build_assumed_instances(&attackers));
                }
                Err(Interrupt::NeedsStatus(unknown)) => {
                    _ = self.find_first_without_status(&unknown, required_status)?
                }
                Err(Interrupt::Limit(limit)) => return Err(limit),
            }
        }
    }

    fn find_conflicting_statements(
        &mut self,
        set: &[InstanceId],
    ) -> Result<Vec<PackedSpan>, Limit> {
        let literals: Vec<_> =
            set.iter().map(|&instance| self.ground.instances[instance].literal).collect();
        let reachable =
            self.find_reachable(literals.clone(), &[], Purpose::Consistency, &|instance, _| {
                set.contains(&instance)
            })?;
        let needed = self
            .find_unsatisfiable_clauses(&self.get_confirmed_clauses(&reachable), &|local| {
                literals.iter().for_each(|&literal| local.add_clause(&[literal], None))
            })?;
        let hypothesis_spans: Vec<PackedSpan> = set
            .iter()
            .map(|&instance| {
                self.machine.program.hypotheses[self.ground.instances[instance].hypothesis].span
            })
            .collect();
        let mut spans =
            Vec::from_iter(needed.iter().map(|&clause| self.ground.origins[clause].span));
        spans.retain(|span| *span != PackedSpan::NONE && !hypothesis_spans.contains(span));
        sort_by(&mut spans, PackedSpan::cmp);
        spans.dedup();
        Ok(spans)
    }
}
