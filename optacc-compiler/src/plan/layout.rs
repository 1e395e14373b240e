//! Groups predicates into stages, and splits the arguments of each into subject and value.

use crate::term::FunctorKind;
use crate::term::{PackedSpan, Tag};
use optacc_runtime::{Map, OrderedSet, Set, Test};
use petgraph::unionfind::UnionFind;

use super::clause_analysis::{ClauseAnalysis, can_conflict};
use crate::program::{
    Clause, ClauseId, ClauseKind, Program, Slot, SlotConstraints, SlotId, Stage, StageId, Strength,
    Values,
};
use crate::term::{Functor, Goal, Term, Terms};

pub struct StageLayout {
    /// The stages, with their slots and exclusivity constraints but no rules yet.
    pub stages: Vec<Stage>,
    pub slot_ids: Map<Functor, (StageId, SlotId)>,
    /// The clauses that state only that a slot is exclusive.
    pub exclusions: Set<ClauseId>,
    /// For each slot of the analysis, the label of its connected component under the facts.
    component_labels: Vec<usize>,
}

/// The stage and slot of an atom, with its subject and value.
pub struct AtomLocation {
    pub stage: StageId,
    pub slot: SlotId,
    pub subject: Values,
    pub value: Term,
}

pub fn get_strength(clause: &Clause) -> Strength {
    if clause.kind == ClauseKind::Constraint { Strength::Constraint } else { Strength::Fact }
}

impl StageLayout {
    pub fn new(analysis: &ClauseAnalysis, program: &Program, terms: &Terms) -> Self {
        let (mut stage_sets, mut component_sets) =
            (UnionFind::new(analysis.slots.len()), UnionFind::new(analysis.slots.len()));
        let (mut exclusive, mut exclusions) =
            (Map::<Functor, (usize, Strength)>::default(), Set::default());
        let mut conflicting_atoms = Map::<Functor, Vec<Term>>::default();
        // The atom of a bound has the subject, and perhaps the variable that the bound compares with.
        let mut bounds = Set::default();
        for &(atom, _) in analysis.hypothesis_rules.iter().flat_map(|rule| &rule.claims) {
            conflicting_atoms.entry(atom.functor()).or_default().push(atom);
        }
        for &id in &analysis.clauses {
            let clause = &program.clauses[id];
            let mut atoms = clause.collect_atoms();
            atoms.retain(|&atom| analysis.is_slot(atom));
            if clause.is_value_bound {
                bounds.extend(atoms.iter().map(|atom| atom.functor()).filter(|&predicate| {
                    predicate.arity() == 2 && terms.get_kind(predicate) == FunctorKind::Auxiliary
                }));
            }
            if let Some(index) = find_function_value_index(clause, terms) {
                let entry =
                    exclusive.entry(atoms[0].functor()).or_insert((index, get_strength(clause)));
                if entry.0 == index {
                    entry.1 = entry.1.max(get_strength(clause));
                    exclusions.insert(id);
                    continue;
                }
            }
            let slots = Vec::from_iter(
                atoms.iter().filter_map(|atom| analysis.slots.get_index_of(&atom.functor())),
            );
            slots.windows(2).for_each(|pair| _ = component_sets.union(pair[0], pair[1]));
            if can_conflict(clause, program) && atoms.len() > 1 {
                slots.windows(2).for_each(|pair| _ = stage_sets.union(pair[0], pair[1]));
                atoms.iter().for_each(|&atom| {
                    conflicting_atoms.entry(atom.functor()).or_default().push(atom)
                });
            }
        }

        let (mut roots, mut stages, mut slot_ids) =
            (OrderedSet::default(), Vec::<Stage>::new(), Map::default());
        for (slot_index, &predicate) in analysis.slots.iter().enumerate() {
            let stage = StageId::new(roots.insert_full(stage_sets.find_mut(slot_index)).0);
            stages.resize_with(roots.len(), Stage::default);
            let exclusion = exclusive.get(&predicate);
            let find_constant = || {
                if bounds.contains(&predicate) || is_iterated_list(predicate, program, terms) {
                    Some(1)
                } else {
                    find_constant_argument(conflicting_atoms.get(&predicate)?, terms)
                }
            };
            slot_ids.insert(predicate, (stage, SlotId::new(stages[stage].slots.len())));
            stages[stage].slots.push(Slot {
                predicate,
                value_position: exclusion.map(|&(position, _)| position).or_else(find_constant),
            });
            stages[stage].constraints.push(SlotConstraints {
                exclusive: exclusion.map(|&(_, strength)| strength),
                implications: Vec::new(),
            });
        }
        Self { stages, slot_ids, exclusions, component_labels: component_sets.into_labeling() }
    }

    /// The atom's predicate must be a slot.
    pub fn locate_atom(&self, atom: Term, terms: &Terms) -> AtomLocation {
        let (stage, slot) = self.slot_ids[&atom.functor()];
        let (subject, value) =
            self.stages[stage].slots[slot].split_arguments(terms.get_arguments(atom));
        AtomLocation { stage, slot, subject, value }
    }

    /// Atoms in different components cannot affect each other through facts.
    pub fn get_component(&self, atom: Term, analysis: &ClauseAnalysis) -> Option<usize> {
        Some(self.component_labels[analysis.slots.get_index_of(&atom.functor())?])
    }
}

/// If `clause` is `P(x, a) & P(x, b) => a = b`, the index of the value argument.
pub fn find_function_value_index(clause: &Clause, terms: &Terms) -> Option<usize> {
    let (&[first, second], [], 3) = (
        &Vec::from_iter(clause.iter_calls())[..],
        &clause.conclusions[..],
        clause.conditions.len(),
    ) else {
        return None;
    };
    let iter_pairs = || {
        terms.get_arguments(first).iter().copied().zip(terms.get_arguments(second).iter().copied())
    };
    let (index, (a, b)) = iter_pairs().enumerate().find(|(_, (a, b))| a != b)?;
    let mut arguments = vec![a, b];
    for (left, right) in iter_pairs() {
        if left == right {
            arguments.push(left);
        }
    }
    let variables = Terms::select_variables(&arguments);
    let is_inequality = |&goal: &Term| matches!(terms.decode_goal(goal), Goal::Test(Test::Differ, x, y, _) if [(x, y), (y, x)].contains(&(a, b)));
    let is_function = first.functor() == second.functor()
        && variables.len() == first.functor().arity() + 1
        && clause.conditions.iter().any(is_inequality);
    is_function.then_some(index)
}

/// Whether `predicate` is a decided list, and some rule has a variable that only the items of such lists can bind.
/// All the items are then resolved together. Otherwise each is resolved only if it is asked for.
fn is_iterated_list(predicate: Functor, program: &Program, terms: &Terms) -> bool {
    let is_decided_list = |predicate: Functor| {
        predicate.arity() == 2
            && program
                .schema
                .find_decision(terms.get_name(predicate))
                .is_some_and(|field| field.is_list())
    };
    let is_iteration = |&(clause, atom): &(ClauseId, Term)| {
        let item = terms.get_arguments(atom)[1];
        let binds_item = |&goal: &Term| match terms.decode_goal(goal) {
            Goal::Compute(.., result, _) => result == item,
            Goal::Call(other) if other.functor() == Functor::MEMBER => false,
            Goal::Call(other) => {
                !is_decided_list(other.functor()) && terms.contains_variable(other, item)
            }
            _ => false,
        };
        let clause = &program.clauses[clause];
        item.has_tag(Tag::Variable)
            && clause.span != PackedSpan::NONE
            && !clause.conclusions.is_empty()
            && !clause.conditions.iter().any(binds_item)
    };
    is_decided_list(predicate)
        && program.get_predicate(predicate).in_conditions.iter().any(is_iteration)
}

/// The index of the last argument, other than the first, that is ground in all `atoms`, which have one predicate.
fn find_constant_argument(atoms: &[Term], terms: &Terms) -> Option<usize> {
    let is_constant = |&index: &usize| {
        atoms.iter().all(|&atom| terms.is_ground(terms.get_arguments(atom)[index]))
    };
    (1..atoms.first()?.functor().arity()).rfind(is_constant)
}
