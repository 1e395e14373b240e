//! Uses a SAT solver to propose sets of instances, when there are too many sets to enumerate.
//!
//! A proposal is consistent, and has a model in which all cases of the goal are false. It may still not refute them,
//! so each proposal is tested. A failed one is excluded, together with all that fail for the same reason.

use optacc_runtime::Set;

use super::Reasoner;
use super::refutation::CnfProblem;
use super::region::{LocalProblem, Region, Support, UncertaintyMode};
use super::sat::{Literal, SatSolver};
use super::search::{Admission, AdmissionResult, Interrupt};
use crate::conflict::InstanceId;
use crate::vm::{Limit, Machine};

pub struct Proposals {
    /// The clauses that a proposal must satisfy.
    pub problem: CnfProblem,
    /// For each instance of the region, the atom that is true if the instance is proposed.
    pub atoms: Vec<Literal>,
    /// Has the clauses of `problem`, and possibly temporary clauses that restrict the models further.
    pub solver: Option<SatSolver>,
}

impl Proposals {
    pub fn add_clause(&mut self, clause: Vec<Literal>) {
        self.solver.iter_mut().for_each(|solver| solver.add_clause(&clause));
        self.problem.add_clause(clause);
    }

    /// Excludes every set that contains none of the instances at `indices`.
    pub fn require_any(&mut self, indices: &[usize]) {
        self.add_clause(indices.iter().map(|&index| self.atoms[index]).collect());
    }

    /// Excludes every set that contains all instances of `set`.
    pub fn forbid_supersets(&mut self, set: &[InstanceId], region: &Region) {
        let set = Set::from_iter(set);
        let members =
            region.instances.iter().zip(&self.atoms).filter(|(entry, _)| set.contains(&entry.0));
        self.add_clause(members.map(|(_, &atom)| !atom).collect());
    }

    /// Excludes the sets that `result` rejects.
    pub fn apply_rejection(&mut self, result: &AdmissionResult, region: &Region) {
        match result {
            AdmissionResult::Admitted(_) => {}
            AdmissionResult::RejectedTogether(set) => self.forbid_supersets(set, region),
            AdmissionResult::RejectedEach(set) => {
                set.iter().for_each(|&instance| self.forbid_supersets(&[instance], region))
            }
        }
    }

    /// The instance indices of a proposal that lexicographically minimises the true atoms in each of `cost_groups`.
    /// The solver is left restricted to the proposals of equal cost.
    pub fn find_cheapest(
        &mut self,
        cost_groups: &[Vec<Literal>],
        machine: &mut Machine,
    ) -> Result<Option<Vec<usize>>, Limit> {
        if let Some(solver) = &mut self.solver
            && solver.find_core(&[], machine)?.is_none()
        {
            return Ok(Some(self.read_model()));
        }
        machine.charge_resources(2000 + 20 * self.problem.len(), 0)?;
        let (mut solver, mut is_satisfiable) = (self.problem.to_solver(), true);
        for atoms in cost_groups {
            is_satisfiable = is_satisfiable && solver.restrict_to_min_cost(atoms, machine)?;
        }
        is_satisfiable &= !cost_groups.is_empty() || solver.find_core(&[], machine)?.is_none();
        self.solver = is_satisfiable.then_some(solver);
        Ok(is_satisfiable.then(|| self.read_model()))
    }

    /// Those of `indices` that unit propagation finds compatible with the earlier ones, in the region's order.
    pub fn select_compatible(
        &mut self,
        indices: &[usize],
        machine: &mut Machine,
    ) -> Result<Vec<usize>, Limit> {
        let atoms = Vec::from_iter(indices.iter().map(|&index| self.atoms[index]));
        let compatible = indices
            .iter()
            .zip(self.problem.select_compatible(&atoms, machine)?)
            .filter(|pair| pair.1);
        let mut set = Vec::from_iter(compatible.map(|pair| *pair.0));
        set.sort_unstable();
        set.dedup();
        Ok(set)
    }

    /// The indices of the instances in the solver's last model.
    fn read_model(&self) -> Vec<usize> {
        let is_proposed = |index: &usize| {
            self.solver.as_ref().is_some_and(|solver| solver.is_true(self.atoms[*index]))
        };
        (0..self.atoms.len()).filter(is_proposed).collect()
    }
}

impl Reasoner<'_, '_> {
    /// The clauses that a proposal among the `usable` instances must satisfy, and each instance's atom.
    pub(super) fn build_proposal_clauses(
        &mut self,
        region: &Region,
        usable: &[usize],
        mode: UncertaintyMode,
    ) -> Result<(LocalProblem, Vec<Literal>), Limit> {
        let (mut local, usable_set) = (LocalProblem::default(), Set::from_iter(usable));
        let atoms = Vec::from_iter(region.instances.iter().map(|_| local.problem.new_atom()));
        let reachable =
            self.find_reachable_from_instances(&region.get_instance_ids(usable), &|_, _| false)?;
        // Consistency is confirmed only if it also holds with the uncertain clauses.
        for &clause in reachable.clauses.keys() {
            if mode == UncertaintyMode::Strict || self.ground.origins[clause].uncertainty.is_none()
            {
                local.add_clause(self.ground.clause(clause), None);
            }
        }
        for &literal in reachable.literals.iter().filter(|_| mode == UncertaintyMode::Strict) {
            self.ground.nodes[literal.index()]
                .incompleteness
                .iter()
                .for_each(|_| local.add_clause(&[!literal], None));
        }
        for (index, (&(instance, _), &atom)) in region.instances.iter().zip(&atoms).enumerate() {
            let assumed = [self.ground.instances[instance].literal];
            local.add_clause(&assumed[..usize::from(usable_set.contains(&index))], Some(atom));
        }
        for case in &region.cases {
            let negated_case =
                optacc_runtime::OrderedSet::from_iter(case.iter().map(|&literal| !literal));
            local.add_clause(&Vec::from_iter(negated_case), None);
        }
        self.machine.charge_resources(20 * local.problem.len(), 0)?;
        Ok((local, atoms))
    }

    /// Like [`Reasoner::search_explanation`]. Each proposal is made maximal, so it is likeliest to refute the goal.
    pub(super) fn search_by_proposals(
        &mut self,
        region: &mut Region,
        usable: &[usize],
        admission: Admission,
        mode: UncertaintyMode,
    ) -> Result<Option<Support>, Interrupt> {
        let (local, atoms) = self.build_proposal_clauses(region, usable, mode)?;
        let mut proposals =
            Proposals { solver: Some(local.problem.to_solver()), problem: local.problem, atoms };
        while let Some(solver) = &mut proposals.solver
            && solver.find_core(&[], self.machine)?.is_none()
        {
            let set = proposals
                .select_compatible(&[&proposals.read_model(), usable].concat(), self.machine)?;
            let Some((core, uncertainty)) = region.find_core(&set, mode, self.machine)? else {
                proposals.require_any(&region.find_correction_set(
                    &set,
                    usable,
                    mode,
                    self.machine,
                )?);
                continue;
            };
            let instances = region.get_instance_ids(&core);
            match self.check_admission(&instances, admission, mode)? {
                AdmissionResult::Admitted(admission_uncertainty) => {
                    return Ok(Some(Support {
                        instances,
                        uncertainty: uncertainty.max(admission_uncertainty),
                    }));
                }
                rejection => proposals.apply_rejection(&rejection, region),
            }
        }
        Ok(None)
    }
}
