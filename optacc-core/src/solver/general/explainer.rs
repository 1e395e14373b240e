//! Finds the explanations of a goal, cheapest first.
//!
//! Here a [proposal](super::proposals) must also *support* the goal: each literal to refute is contradicted by an
//! instance, or by a clause whose other literals are refuted in turn. Every explanation has such support, and other
//! sets have it only through cyclic derivations. So the cheapest proposal is usually an explanation.

use optacc_runtime::{Map, Set, sort_by};

use super::Reasoner;
use super::proposals::Proposals;
use super::region::{Cases, LocalProblem, Purpose, ReachableSet, Region, Support, UncertaintyMode};
use super::sat::Literal;
use super::search::{Admission, SetConsistency};
use crate::conflict::InstanceId;
use crate::vm::Limit;

/// After this many proposals the search is likely to reach a limit, so it first finds a fallback explanation.
const FALLBACK_PROPOSAL_THRESHOLD: usize = 64;

pub type Cost = Vec<Option<u32>>;

pub struct Explainer {
    region: Region,
    /// Its solver is restricted to the models with the same cost as the last proposal.
    proposals: Proposals,
    /// The proposal atoms, grouped by rank, worst first.
    atoms_by_rank: Vec<Vec<Literal>>,
    /// The atom that allows uncertain clauses to give support.
    uncertainty_switch: Literal,
    mode: UncertaintyMode,
    /// The cheapest explanation seen while searching for the next one. It is reported if a limit is reached.
    pub fallback: Option<Vec<InstanceId>>,
}

impl Explainer {
    /// Excludes uncertain explanations from now on.
    pub fn switch_to_strict_mode(&mut self) {
        self.mode = UncertaintyMode::Strict;
        self.proposals.add_clause(vec![!self.uncertainty_switch]);
    }

    /// Frees the memory that is not needed between explanations.
    pub fn release_solver(&mut self) {
        self.proposals.solver = None;
    }
}

impl Reasoner<'_, '_> {
    /// Prepares the search for explanations of a goal whose `cases` are one literal each.
    pub(super) fn create_explainer(&mut self, cases: &Cases) -> Result<Explainer, Limit> {
        let goal = cases.concat();
        let reachable = self.find_reachable(goal.clone(), &[], Purpose::Answer, &|_, _| true)?;
        let region = self.build_region_from_reachable(reachable.clone(), cases);
        let (mut local, atoms) = self.build_proposal_clauses(
            &region,
            &region.all_indices(),
            UncertaintyMode::Optimistic,
        )?;
        let instances = region.get_instance_ids(&region.all_indices());
        let proposal_atoms = instances.iter().copied().zip(atoms.iter().copied()).collect();
        let uncertainty_switch = self.add_supports(&mut local, &reachable, &goal, proposal_atoms);
        self.machine.charge_resources(20 * local.problem.len(), 1024 + 64 * local.problem.len())?;

        let (mut remaining_atoms, same_rank) = (
            atoms.iter().copied(),
            instances.chunk_by(|&a, &b| self.get_instance_rank(a) == self.get_instance_rank(b)),
        );
        let mut atoms_by_rank = Vec::from_iter(
            same_rank.map(|same_rank| remaining_atoms.by_ref().take(same_rank.len()).collect()),
        );
        atoms_by_rank.reverse();
        let proposals = Proposals { problem: local.problem, atoms, solver: None };
        Ok(Explainer {
            region,
            proposals,
            atoms_by_rank,
            uncertainty_switch,
            mode: UncertaintyMode::Optimistic,
            fallback: None,
        })
    }

    /// Adds clauses that require support for each literal of `goal`.
    /// Returns the atom that allows uncertain clauses to give support.
    fn add_supports(
        &self,
        local: &mut LocalProblem,
        reachable: &ReachableSet,
        goal: &[Literal],
        proposal_atoms: Map<InstanceId, Literal>,
    ) -> Literal {
        let uncertainty_switch = local.problem.new_atom();
        let refuted = Map::from_iter(
            reachable.literals.iter().map(|&literal| (literal, local.problem.new_atom())),
        );
        let mut premises = Vec::<Literal>::new();
        let goal_literals = Set::from_iter(goal.iter().copied());
        // If no clause is used in two directions, there is no case analysis, so whatever is supported is also true.
        let is_direct = reachable.clauses.values().all(Option::is_some)
            && !goal.iter().any(|&literal| reachable.literals.contains(&!literal));
        for &literal in
            reachable.literals.iter().filter(|&&literal| !goal_literals.contains(&!literal))
        {
            let negation_node = &self.ground.nodes[(!literal).index()];
            let mut alternatives = vec![!refuted[&literal]];
            alternatives.extend(
                negation_node.instances.iter().filter_map(|instance| proposal_atoms.get(instance)),
            );
            alternatives.extend(
                self.ground.nodes[literal.index()].incompleteness.map(|_| uncertainty_switch),
            );
            let clauses = negation_node.clauses.iter().map(|&clause| clause as usize);
            for clause in clauses.filter(|clause| reachable.clauses.contains_key(clause)) {
                let others = self.ground.clause(clause).iter().filter(|&&other| other != !literal);
                premises.clear();
                premises.extend(others.filter_map(|other| refuted.get(other).copied()));
                premises
                    .extend(self.ground.origins[clause].uncertainty.map(|_| uncertainty_switch));
                alternatives.push(if let [single] = premises[..] {
                    single
                } else {
                    let alternative = local.problem.new_atom();
                    premises
                        .iter()
                        .for_each(|&premise| local.problem.add_clause([!alternative, premise]));
                    alternative
                });
            }
            local.problem.add_clause(alternatives);
            if is_direct {
                local.add_clause(&[!literal], Some(refuted[&literal]));
            }
        }
        goal.iter().for_each(|literal| local.problem.add_clause([refuted[literal]]));
        uncertainty_switch
    }

    /// The cheapest explanation that is not a superset of an earlier one. Cost compares the number of instances of the
    /// worst hypothesis, then of the next worst, and so on. The result is minimal, because a subset would be cheaper.
    pub(super) fn next_explanation(
        &mut self,
        explainer: &mut Explainer,
    ) -> Result<Option<Support>, Limit> {
        let mut proposal_count = 0;
        while let Some(set) =
            explainer.proposals.find_cheapest(&explainer.atoms_by_rank, self.machine)?
        {
            proposal_count += 1;
            if proposal_count == FALLBACK_PROPOSAL_THRESHOLD && explainer.fallback.is_none() {
                explainer.fallback = self.find_any_explanation(&mut explainer.region)?;
            }
            let (region, proposals, mode) =
                (&mut explainer.region, &mut explainer.proposals, explainer.mode);
            let Some((_, mut uncertainty)) = region.find_core(&set, mode, self.machine)? else {
                self.learn_from_failure(explainer, set)?;
                continue;
            };
            if uncertainty.is_some()
                && region.find_core(&set, UncertaintyMode::Strict, self.machine)?.is_some()
            {
                uncertainty = None;
            }
            let instances = region.get_instance_ids(&set);
            match self.check_consistency(&instances, UncertaintyMode::Optimistic)? {
                // An uncertain explanation may be a subset of a confirmed one, so its supersets are not forbidden.
                SetConsistency::Consistent(consistency_uncertainty) if uncertainty.is_some() => {
                    return Ok(Some(Support {
                        instances,
                        uncertainty: uncertainty.max(consistency_uncertainty),
                    }));
                }
                SetConsistency::Consistent(uncertainty) => {
                    proposals.forbid_supersets(&instances, region);
                    explainer.fallback = None;
                    return Ok(Some(Support { instances, uncertainty }));
                }
                SetConsistency::Inconsistent(inconsistent) => {
                    proposals.forbid_supersets(&inconsistent, region)
                }
            }
        }
        Ok(None)
    }

    /// Finds a minimal confirmed explanation, regardless of cost.
    fn find_any_explanation(
        &mut self,
        region: &mut Region,
    ) -> Result<Option<Vec<InstanceId>>, Limit> {
        let Some(support) = self.find_explanation(
            region,
            region.all_indices(),
            Admission::Consistent,
            UncertaintyMode::Strict,
        )?
        else {
            return Ok(None);
        };
        let core = region
            .all_indices()
            .into_iter()
            .filter(|&index| support.instances.contains(&region.instances[index].0))
            .collect();
        let core = region.minimise_core(core, UncertaintyMode::Strict, self.machine)?;
        Ok(Some(region.get_instance_ids(&core)))
    }

    /// The rank of each instance, worst first. The lesser of two costs is the better.
    pub(super) fn compute_cost(&self, instances: &[InstanceId]) -> Cost {
        let mut cost =
            Cost::from_iter(instances.iter().map(|&instance| self.get_instance_rank(instance)));
        sort_by(&mut cost, |a, b| b.cmp(a));
        cost
    }

    /// Extends `set`, which does not refute the goal, until it does, and adds a clause for each correction set found.
    /// Finding a cheapest proposal is slow, so each failed proposal is used to learn several clauses.
    fn learn_from_failure(
        &mut self,
        explainer: &mut Explainer,
        mut set: Vec<usize>,
    ) -> Result<(), Limit> {
        let Explainer { region, proposals, mode, fallback, .. } = explainer;
        let core = loop {
            let correction_set =
                region.find_correction_set(&set, &region.all_indices(), *mode, self.machine)?;
            proposals.require_any(&correction_set);
            let get_rank = |index: &usize| self.get_instance_rank(region.instances[*index].0);
            let best_rank = correction_set.iter().map(get_rank).min();
            let (previous_len, added) = (
                set.len(),
                correction_set.iter().filter(|index| Some(get_rank(index)) == best_rank),
            );
            set.extend(added);
            set = proposals.select_compatible(&set, self.machine)?;
            if set.len() <= previous_len {
                return Ok(());
            }
            if let Some((core, _)) = region.find_core(&set, *mode, self.machine)? {
                break core;
            }
        };
        let instances = region.get_instance_ids(&core);
        if fallback
            .as_ref()
            .is_none_or(|fallback| self.compute_cost(&instances) < self.compute_cost(fallback))
            && region.find_core(&core, UncertaintyMode::Strict, self.machine)?.is_some()
            && matches!(
                self.check_consistency(&instances, UncertaintyMode::Optimistic)?,
                SetConsistency::Consistent(None)
            )
        {
            let core = region.minimise_core(core, UncertaintyMode::Strict, self.machine)?;
            *fallback = Some(region.get_instance_ids(&core));
        }
        Ok(())
    }
}
