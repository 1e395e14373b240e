//! The search for explanations: sets of instances that refute a goal and that the semantics admits.

use optacc_compiler::program::Semantics;
use optacc_runtime::Set;

use super::region::{Region, Support, UncertaintyMode};
use super::{Reasoner, Uncertainty};
use crate::conflict::{InstanceId, Status, TruthValue, resolve_status};
use crate::solver::{Rank, normalise_rank};
use crate::vm::Limit;

/// Each inconsistent set multiplies the branches. After this many splits, the search switches to a SAT solver.
const MAX_SPLITS: usize = 4;

/// Which sets of instances are acceptable as explanations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Any,
    Consistent,
    /// Consistent, and each instance has this status. The search is interrupted if a status is not yet known.
    WithStatus(Status),
    Accepted,
    /// Consistent, with at most one instance.
    Single,
}

impl From<Semantics> for Admission {
    fn from(semantics: Semantics) -> Self {
        match semantics {
            Semantics::Coherent => Self::Accepted,
            Semantics::Single => Self::Single,
            Semantics::Lexicographic => Self::Consistent,
        }
    }
}

pub enum AdmissionResult {
    Admitted(Option<Uncertainty>),
    /// None of these can be used.
    RejectedEach(Vec<InstanceId>),
    /// These cannot all be used.
    RejectedTogether(Vec<InstanceId>),
}

pub enum SetConsistency {
    Consistent(Option<Uncertainty>),
    /// This subset of the instances is inconsistent.
    Inconsistent(Vec<InstanceId>),
}

pub enum Interrupt {
    Limit(Limit),
    /// The search cannot continue until the status of these instances is known.
    NeedsStatus(Vec<InstanceId>),
}

impl From<Limit> for Interrupt {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// A branch of the search: the instances that may be used, and those whose exclusion earlier branches covered.
#[derive(Default)]
struct Branch {
    usable: Vec<usize>,
    retained: Set<InstanceId>,
    /// If non-empty, this entry represents one branch per choice, in which that choice is the first to be excluded.
    choices: Vec<InstanceId>,
}

/// The branches still to be searched, depth first.
struct Branches(Vec<Branch>);

impl Branches {
    fn new(usable: Vec<usize>) -> Self {
        Self(vec![Branch { usable, ..Branch::default() }])
    }

    fn next_branch(&mut self, region: &Region) -> Option<Branch> {
        let last = self.0.last_mut()?;
        let Some(member) = last.choices.pop() else { return self.0.pop() };
        let usable = last
            .usable
            .iter()
            .copied()
            .filter(|&index| region.instances[index].0 != member)
            .collect();
        let branch = Branch { usable, retained: last.retained.clone(), choices: Vec::new() };
        last.retained.insert(member);
        if last.choices.is_empty() {
            self.0.pop();
        }
        Some(branch)
    }

    /// Adds a branch for excluding each member of `set`. The worst-ranked member is tried first.
    fn split_branch(&mut self, mut branch: Branch, mut set: Vec<InstanceId>) {
        set.retain(|member| !branch.retained.contains(member));
        branch.choices = set;
        self.0.extend(Some(branch).filter(|branch| !branch.choices.is_empty()));
    }
}

impl Reasoner<'_, '_> {
    pub(super) fn compute_rank(&self, instances: &[InstanceId]) -> Rank {
        normalise_rank(
            instances.iter().filter_map(|&instance| self.get_instance_rank(instance)).collect(),
        )
    }

    /// Finds any explanation among the `usable` instances of `region`.
    pub(super) fn search_explanation(
        &mut self,
        region: &mut Region,
        usable: Vec<usize>,
        admission: Admission,
        mode: UncertaintyMode,
    ) -> Result<Option<Support>, Interrupt> {
        let (mut branches, mut splits) = (Branches::new(usable.clone()), 0..MAX_SPLITS);
        while let Some(mut branch) = branches.next_branch(region) {
            let Some((core, uncertainty)) = region.find_core(&branch.usable, mode, self.machine)?
            else {
                continue;
            };
            if admission == Admission::Single && core.len() > 1 {
                let (better, worse) = branch.usable.split_at(branch.usable.len() / 2);
                branches.0.extend(
                    [worse, better]
                        .map(|half| Branch { usable: half.to_vec(), ..Branch::default() }),
                );
                continue;
            }
            let instances = region.get_instance_ids(&core);
            match self.check_admission(&instances, admission, mode)? {
                AdmissionResult::Admitted(admission_uncertainty) => {
                    return Ok(Some(Support {
                        instances,
                        uncertainty: uncertainty.max(admission_uncertainty),
                    }));
                }
                AdmissionResult::RejectedTogether(_)
                    if admission != Admission::Single && splits.next().is_none() =>
                {
                    return self.search_by_proposals(region, &usable, admission, mode);
                }
                AdmissionResult::RejectedTogether(set) => branches.split_branch(branch, set),
                AdmissionResult::RejectedEach(set) => {
                    let set: Set<InstanceId> = set.into_iter().collect();
                    branch.usable.retain(|&index| !set.contains(&region.instances[index].0));
                    branches.0.push(branch);
                }
            }
        }
        Ok(None)
    }

    /// Like [`Reasoner::search_explanation`], for the values of `admission` that never interrupt the search.
    pub(super) fn find_explanation(
        &mut self,
        region: &mut Region,
        usable: Vec<usize>,
        admission: Admission,
        mode: UncertaintyMode,
    ) -> Result<Option<Support>, Limit> {
        self.search_explanation(region, usable, admission, mode).map_err(
            |interrupt| match interrupt {
                Interrupt::Limit(limit) => limit,
                Interrupt::NeedsStatus(_) => {
                    unreachable!("only `Admission::WithStatus` returns `Interrupt::NeedsStatus`")
                }
            },
        )
    }

    /// Finds the best-ranked explanation, by trying to exclude each hypothesis in turn, worst first.
    pub(super) fn find_best_explanation(
        &mut self,
        region: &mut Region,
        admission: Admission,
        mode: UncertaintyMode,
    ) -> Result<Option<(Rank, Support)>, Limit> {
        let Some(mut support) =
            self.find_explanation(region, region.all_indices(), admission, mode)?
        else {
            return Ok(None);
        };
        let (mut rank, mut needed_count) = (self.compute_rank(&support.instances), 0);
        let ranks: Vec<u32> = region
            .instances
            .iter()
            .map(|&(instance, _)| self.get_instance_rank(instance).unwrap_or(u32::MAX))
            .collect();
        let necessary_ranks: Set<u32> = if rank.len() > 2 {
            region.find_necessary_instances().into_iter().map(|index| ranks[index]).collect()
        } else {
            Set::default()
        };
        while let Some(&worst) = rank.get(needed_count) {
            if necessary_ranks.contains(&worst) {
                needed_count += 1;
                continue;
            }
            let is_needed = |other: u32| {
                rank[..needed_count].binary_search_by(|needed_rank| other.cmp(needed_rank)).is_ok()
            };
            let usable = (0..ranks.len())
                .filter(|&index| ranks[index] < worst || is_needed(ranks[index]))
                .collect();
            match self.find_explanation(region, usable, admission, mode)? {
                Some(better) => (rank, support) = (self.compute_rank(&better.instances), better),
                None => needed_count += 1,
            }
        }
        Ok(Some((rank, support)))
    }

    /// Every minimal consistent explanation, or `None` if finding them takes more than `max_tests` tests.
    pub(super) fn find_minimal_explanations(
        &mut self,
        region: &mut Region,
        max_tests: usize,
    ) -> Result<Option<Vec<Support>>, Limit> {
        let mut explanations: Vec<Support> = Vec::new();
        let mut branches = Branches::new(region.all_indices());
        for _ in 0..max_tests {
            let Some(branch) = branches.next_branch(region) else { return Ok(Some(explanations)) };
            let Some((core, _)) =
                region.find_core(&branch.usable, UncertaintyMode::Optimistic, self.machine)?
            else {
                continue;
            };
            let core = region.minimise_core(core, UncertaintyMode::Optimistic, self.machine)?;
            let mut instances = region.get_instance_ids(&core);
            self.machine.charge_resources(explanations.len(), 8 * instances.len())?;
            if !explanations.iter().any(|existing| existing.instances == instances) {
                match self.check_consistency(&instances, UncertaintyMode::Optimistic)? {
                    SetConsistency::Consistent(mut uncertainty) => {
                        if region.find_core(&core, UncertaintyMode::Strict, self.machine)?.is_none()
                        {
                            uncertainty = uncertainty.max(
                                region
                                    .find_core(&core, UncertaintyMode::Optimistic, self.machine)?
                                    .and_then(|core| core.1),
                            );
                        }
                        explanations.push(Support { instances: instances.clone(), uncertainty });
                    }
                    SetConsistency::Inconsistent(set) => instances = set,
                }
            }
            branches.split_branch(branch, instances);
        }
        Ok(None)
    }

    pub(super) fn check_admission(
        &mut self,
        instances: &[InstanceId],
        admission: Admission,
        mode: UncertaintyMode,
    ) -> Result<AdmissionResult, Interrupt> {
        let status = match admission {
            Admission::Any => return Ok(AdmissionResult::Admitted(None)),
            Admission::Consistent | Admission::Single => {
                return Ok(self.admit_if_consistent(instances, None, mode)?);
            }
            Admission::WithStatus(status) => status,
            Admission::Accepted => Status::Accepted,
        };
        let (mut uncertainty, mut rejected, mut unknown) = (None, Vec::new(), Vec::new());
        for &instance in instances {
            match self.status_cache.statuses.get(instance, status) {
                None => unknown.push(instance),
                Some(TruthValue::Yes) => {}
                Some(TruthValue::Inconclusive(reason)) if mode == UncertaintyMode::Optimistic => {
                    uncertainty = uncertainty.max(Some(reason))
                }
                Some(_) => rejected.push(instance),
            }
        }
        if !rejected.is_empty() {
            return Ok(AdmissionResult::RejectedEach(rejected));
        }
        if !unknown.is_empty() && admission != Admission::Accepted {
            return Err(Interrupt::NeedsStatus(unknown));
        }
        if !unknown.is_empty() {
            self.mark_unopposed(&unknown)?;
            for instance in unknown {
                if resolve_status(self, instance, status)? == TruthValue::No {
                    break;
                }
            }
            return self.check_admission(instances, admission, mode);
        }
        // Accepted instances are jointly consistent, and an undefeated instance is consistent on its own.
        if status == Status::Accepted || instances.len() <= 1 {
            return Ok(AdmissionResult::Admitted(uncertainty));
        }
        Ok(self.admit_if_consistent(instances, uncertainty, mode)?)
    }

    fn admit_if_consistent(
        &mut self,
        instances: &[InstanceId],
        uncertainty: Option<Uncertainty>,
        mode: UncertaintyMode,
    ) -> Result<AdmissionResult, Limit> {
        Ok(match self.check_consistency(instances, mode)? {
            SetConsistency::Consistent(consistency_uncertainty) => {
                AdmissionResult::Admitted(uncertainty.max(consistency_uncertainty))
            }
            SetConsistency::Inconsistent(set) => AdmissionResult::RejectedTogether(set),
        })
    }

    /// A truncated check passes only in [`UncertaintyMode::Optimistic`], and the result is then uncertain.
    pub(super) fn check_consistency(
        &mut self,
        instances: &[InstanceId],
        mode: UncertaintyMode,
    ) -> Result<SetConsistency, Limit> {
        if instances.is_empty() {
            return Ok(SetConsistency::Consistent(None));
        }
        let mut region = self.build_consistency_region(instances, &|_, _| false)?;
        let all_indices = region.all_indices();
        let Some((mut core, uncertainty)) =
            region.find_core(&all_indices, UncertaintyMode::Optimistic, self.machine)?
        else {
            return Ok(SetConsistency::Consistent(None));
        };
        if uncertainty.is_some() && mode == UncertaintyMode::Optimistic {
            match region.find_core(&all_indices, UncertaintyMode::Strict, self.machine)? {
                Some((strict_core, _)) => core = strict_core,
                None => return Ok(SetConsistency::Consistent(uncertainty)),
            }
        }
        Ok(SetConsistency::Inconsistent(region.get_instance_ids(&core)))
    }
}
