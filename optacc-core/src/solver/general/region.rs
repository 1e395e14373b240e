//! The part of the ground theory that could take part in refuting a goal.
//!
//! The facts are consistent, so every clause of a minimal refutation is connected to the goal by a
//! path that enters each clause through one literal and leaves through another.

use optacc_runtime::{OrderedMap, OrderedSet};

use super::refutation::CnfProblem;
use super::sat::Literal;
use super::{Reasoner, Uncertainty};
use crate::conflict::InstanceId;
use crate::vm::{Limit, Machine};

/// A goal to refute, in disjunctive normal form: each case is a conjunction of literals.
pub type Cases = [Vec<Literal>];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Deriving an answer. Constraints are ignored.
    Answer,
    Consistency,
}

/// Whether a refutation may use uncertain clauses (`Optimistic`) or not (`Strict`).
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UncertaintyMode {
    Strict,
    Optimistic,
}

/// Instances that refute a goal, and the uncertainty of that refutation.
#[derive(Clone, Debug, Default)]
pub struct Support {
    pub instances: Vec<InstanceId>,
    pub uncertainty: Option<Uncertainty>,
}

/// An unsatisfiable core: indices into [`Region::instances`], and the uncertainty of the refutation.
pub type Core = (Vec<usize>, Option<Uncertainty>);

/// The literals, clauses and instances that a traversal reaches from its root literals.
#[derive(Clone, Default)]
pub struct ReachableSet {
    pub literals: OrderedSet<Literal>,
    /// Each clause, with the literal through which it was entered if there has been only one.
    pub clauses: OrderedMap<usize, Option<Literal>>,
    instances: Vec<InstanceId>,
}

/// A propositional problem over a renumbered subset of the ground atoms.
#[derive(Default)]
pub struct LocalProblem {
    pub problem: CnfProblem,
    atoms: OrderedMap<usize, Literal>,
}

impl LocalProblem {
    /// The ground literal for `local`. Valid only if the problem has no switch atoms.
    pub fn to_ground_literal(&self, local: Literal) -> Option<Literal> {
        Some(Literal::new(*self.atoms.get_index(local.atom())?.0).with_sign(local.is_positive()))
    }

    pub fn intern_literal(&mut self, ground: Literal) -> Literal {
        let atom = *self.atoms.entry(ground.atom()).or_insert_with(|| self.problem.new_atom());
        atom.with_sign(ground.is_positive())
    }

    /// Adds `clause`. With a `switch`, the clause is active only while that literal is assumed.
    pub fn add_clause(&mut self, clause: &[Literal], switch: Option<Literal>) {
        let clause: smallvec::SmallVec<[Literal; 8]> =
            clause.iter().map(|&literal| self.intern_literal(literal)).collect();
        self.problem.add_clause(clause.into_iter().chain(switch.map(|switch| !switch)));
    }

    pub fn add_cases(&mut self, cases: &Cases) {
        if let [single] = cases {
            return single.iter().for_each(|&literal| self.add_clause(&[literal], None));
        }
        let mut choices = OrderedSet::default();
        for case in cases {
            if let [literal] = case[..] {
                choices.insert(self.intern_literal(literal));
            } else {
                let switch = self.problem.new_atom();
                case.iter().for_each(|&literal| self.add_clause(&[literal], Some(switch)));
                choices.insert(switch);
            }
        }
        self.problem.add_clause(choices);
    }
}

pub struct Region {
    local: LocalProblem,
    pub cases: Vec<Vec<Literal>>,
    /// Best first, each with the literal that it assumes.
    pub instances: Vec<(InstanceId, Literal)>,
    /// For each kind of uncertainty, in ascending order, the literal that activates its clauses.
    uncertainty_switches: Vec<(Uncertainty, Literal)>,
    /// The goal's clause, if it has just one.
    goal: Option<usize>,
}

impl Region {
    /// A subset of `assumed` that refutes the goal, if there is one. Both are indices into [`Region::instances`].
    pub fn find_core(
        &mut self,
        assumed: &[usize],
        mode: UncertaintyMode,
        machine: &mut Machine,
    ) -> Result<Option<Core>, Limit> {
        let uncertainty_switches =
            if mode == UncertaintyMode::Optimistic { &self.uncertainty_switches[..] } else { &[] };
        let assumptions: Vec<_> = assumed
            .iter()
            .map(|&index| self.instances[index].1)
            .chain(uncertainty_switches.iter().map(|switch| switch.1))
            .collect();
        let Some(core) = self.local.problem.find_core(&assumptions, machine)? else {
            return Ok(None);
        };
        let uncertainty = core
            .iter()
            .filter_map(|&index| Some(uncertainty_switches[index.checked_sub(assumed.len())?].0))
            .max();
        Ok(Some((
            core.iter().filter_map(|&index| assumed.get(index).copied()).collect(),
            uncertainty,
        )))
    }

    /// The literals that activate the uncertain clauses, if `mode` allows those.
    fn list_switches(&self, mode: UncertaintyMode) -> Vec<Literal> {
        match mode {
            UncertaintyMode::Strict => Vec::new(),
            UncertaintyMode::Optimistic => {
                self.uncertainty_switches.iter().map(|switch| switch.1).collect()
            }
        }
    }

    /// Removes from `core` every instance that the refutation does not need.
    pub fn minimise_core(
        &mut self,
        core: Vec<usize>,
        mode: UncertaintyMode,
        machine: &mut Machine,
    ) -> Result<Vec<usize>, Limit> {
        let uncertainty_switches = self.list_switches(mode);
        self.local.problem.minimise_core(
            core,
            &|index| self.instances[index].1,
            &uncertainty_switches,
            machine,
        )
    }

    /// Given a `set` that does not refute the goal, returns a few other `usable` instances such that every refuting
    /// set contains one of them.
    pub fn find_correction_set(
        &mut self,
        set: &[usize],
        usable: &[usize],
        mode: UncertaintyMode,
        machine: &mut Machine,
    ) -> Result<Vec<usize>, Limit> {
        let indices = Vec::from_iter(OrderedSet::from_iter([set, usable].concat()));
        let mut assumptions = self.list_switches(mode);
        assumptions.extend(indices.iter().map(|&index| self.instances[index].1));
        let is_kept = self.local.problem.select_compatible(&assumptions, machine)?;
        let is_kept = &is_kept[assumptions.len() - indices.len()..];
        let select_indices = |expected| {
            Vec::from_iter(
                indices.iter().zip(is_kept).filter(|pair| *pair.1 == expected).map(|pair| *pair.0),
            )
        };
        let (mut indices, mut correction_set) = (select_indices(true), select_indices(false));
        // Unit propagation misses the conflicts that require case analysis.
        while let Some((core, _)) = self.find_core(&indices, mode, machine)?
            && let Some(&last) = core.last()
        {
            indices.retain(|&index| index != last);
            correction_set.push(last);
        }
        Ok(correction_set)
    }

    /// Some instances that every consistent explanation contains. In a minimal refutation each literal is resolved with
    /// its negation, so if only one clause or instance contains that negation, it is in the refutation too.
    pub fn find_necessary_instances(&self) -> Vec<usize> {
        let problem = &self.local.problem;
        let mut instances_by_literal = OrderedMap::<Literal, Vec<usize>>::default();
        self.instances.iter().enumerate().for_each(|(index, instance)| {
            instances_by_literal.entry(instance.1).or_default().push(index)
        });
        let (mut clauses, mut necessary, mut next_index) =
            (OrderedSet::from_iter(self.goal), Vec::new(), 0);
        while let Some(&clause) = clauses.get_index(next_index) {
            next_index += 1;
            for &literal in problem.clause(clause) {
                match (
                    problem.occurrences(!literal),
                    instances_by_literal.get(&!literal).map(Vec::as_slice),
                ) {
                    (&[single], None) => _ = clauses.insert(single as usize),
                    ([], Some(&[single])) => necessary.push(single),
                    _ => {}
                }
            }
        }
        necessary
    }

    pub fn all_indices(&self) -> Vec<usize> {
        (0..self.instances.len()).collect()
    }

    pub fn get_instance_ids(&self, indices: &[usize]) -> Vec<InstanceId> {
        indices.iter().map(|&index| self.instances[index].0).collect()
    }
}

impl Reasoner<'_, '_> {
    /// 0 is the best. `None` if the instance's hypothesis is disabled.
    pub(super) fn get_instance_rank(&self, instance: InstanceId) -> Option<u32> {
        self.priorities.get_rank(self.ground.instances[instance].hypothesis)
    }

    /// The region of `cases`. `is_allowed_instance` takes an instance and its rank, and selects those to include.
    pub(super) fn build_region(
        &mut self,
        cases: &Cases,
        purpose: Purpose,
        is_allowed_instance: &dyn Fn(InstanceId, u32) -> bool,
    ) -> Result<Region, Limit> {
        let reachable = self.find_reachable(cases.concat(), &[], purpose, is_allowed_instance)?;
        Ok(self.build_region_from_reachable(reachable, cases))
    }

    /// The region in which `set`, together with instances that pass `is_allowed_instance`, might be inconsistent.
    pub(super) fn build_consistency_region(
        &mut self,
        set: &[InstanceId],
        is_allowed_instance: &dyn Fn(InstanceId, u32) -> bool,
    ) -> Result<Region, Limit> {
        let reachable = self.find_reachable_from_instances(set, is_allowed_instance)?;
        Ok(self.build_region_from_reachable(reachable, &[Vec::new()]))
    }

    pub(super) fn find_reachable_from_instances(
        &mut self,
        set: &[InstanceId],
        is_allowed_instance: &dyn Fn(InstanceId, u32) -> bool,
    ) -> Result<ReachableSet, Limit> {
        let members: optacc_runtime::Set<InstanceId> = set.iter().copied().collect();
        let roots = set.iter().map(|&instance| self.ground.instances[instance].literal).collect();
        let mut reachable =
            self.find_reachable(roots, &[], Purpose::Consistency, &|other, rank| {
                members.contains(&other) || is_allowed_instance(other, rank)
            })?;
        reachable.instances.extend(set);
        Ok(reachable)
    }

    pub(super) fn build_region_from_reachable(
        &self,
        mut reachable: ReachableSet,
        cases: &Cases,
    ) -> Region {
        let mut local = LocalProblem::default();
        let mut uncertainty_switches = Vec::<(Uncertainty, Literal)>::new();
        let mut add_clause = |clause: &[Literal], uncertainty: Option<Uncertainty>| {
            let switch = uncertainty.map(|reason| {
                let index = uncertainty_switches.partition_point(|switch| switch.0 < reason);
                if uncertainty_switches.get(index).is_none_or(|switch| switch.0 != reason) {
                    uncertainty_switches.insert(index, (reason, local.problem.new_atom()));
                }
                uncertainty_switches[index].1
            });
            local.add_clause(clause, switch);
        };
        reachable.clauses.keys().for_each(|&clause| {
            add_clause(self.ground.clause(clause), self.ground.origins[clause].uncertainty)
        });
        // In the worst case, the clauses that an incomplete expansion missed refute the literal.
        for &literal in &reachable.literals {
            if let Some(incompleteness) = self.ground.nodes[literal.index()].incompleteness {
                add_clause(&[!literal], Some(incompleteness));
            }
        }
        let goal_index = local.problem.len();
        local.add_cases(cases);
        let goal = (local.problem.len() == goal_index + 1).then_some(goal_index);
        reachable
            .instances
            .sort_unstable_by_key(|&instance| (self.get_instance_rank(instance), instance));
        reachable.instances.dedup();
        let instances = reachable
            .instances
            .iter()
            .map(|&instance| {
                (instance, local.intern_literal(self.ground.instances[instance].literal))
            })
            .collect();
        Region { local, cases: cases.to_vec(), instances, uncertainty_switches, goal }
    }

    /// Traverses the ground theory from `roots`, which are literals that may be true, and from whole `clauses`.
    pub(super) fn find_reachable(
        &mut self,
        roots: Vec<Literal>,
        clauses: &[usize],
        purpose: Purpose,
        is_allowed_instance: &dyn Fn(InstanceId, u32) -> bool,
    ) -> Result<ReachableSet, Limit> {
        loop {
            let expansion_count = self.ground.expansion_count;
            let mut reachable = ReachableSet {
                literals: roots.iter().copied().collect(),
                ..ReachableSet::default()
            };
            for &clause in clauses {
                reachable.clauses.insert(clause, None);
                reachable.literals.extend(self.ground.clause(clause));
            }
            self.traverse_clauses(&mut reachable, purpose, is_allowed_instance)?;
            // An atom assumed during the traversal can add clauses to literals that were already visited.
            if self.ground.expansion_count == expansion_count || !self.machine.has_assumed_atoms() {
                return Ok(reachable);
            }
        }
    }

    /// Whether no active clause can derive an atom of `predicate`.
    fn is_only_assumed(&self, predicate: optacc_compiler::term::Functor) -> bool {
        let program = self.machine.program;
        let definition = program.get_predicate(predicate);
        (definition.is_only_assumed() || definition.claimed_by.is_some())
            && !definition
                .in_conclusions
                .iter()
                .any(|&(clause, atom)| self.can_derive(&program.clauses[clause], atom))
    }

    fn traverse_clauses(
        &mut self,
        reachable: &mut ReachableSet,
        purpose: Purpose,
        is_allowed_instance: &dyn Fn(InstanceId, u32) -> bool,
    ) -> Result<(), Limit> {
        let mut next_index = 0;
        while let Some(&literal) = reachable.literals.get_index(next_index) {
            next_index += 1;
            self.expand_literal(literal)?;
            let is_allowed = |&instance: &InstanceId| {
                self.get_instance_rank(instance)
                    .is_some_and(|rank| is_allowed_instance(instance, rank))
            };
            let opposite = &self.ground.nodes[(!literal).index()];
            reachable.instances.extend(opposite.instances.iter().copied().filter(is_allowed));
            for clause in opposite.clauses.iter().map(|&clause| clause as usize) {
                if let Some(entry) = reachable.clauses.get_mut(&clause) {
                    reachable.literals.extend(entry.take());
                    continue;
                }
                let is_never_assumed = |&other: &Literal| {
                    let predicate = self.ground.atom(other).functor();
                    !other.is_positive()
                        && self.is_only_assumed(predicate)
                        && !self.ground.nodes[(!other).index()].instances.iter().any(is_allowed)
                        && !reachable.literals.contains(&!other)
                        && !self.machine.has_rows(predicate)
                };
                let literals = self.ground.clause(clause);
                if (purpose == Purpose::Consistency || !self.ground.origins[clause].is_constraint)
                    && !literals.iter().any(is_never_assumed)
                {
                    reachable.clauses.insert(clause, Some(!literal));
                    reachable.literals.extend(literals.iter().filter(|&&other| other != !literal));
                }
            }
            self.machine.charge_resources(20 + 20 * opposite.clauses.len(), 0)?;
        }
        Ok(())
    }
}
