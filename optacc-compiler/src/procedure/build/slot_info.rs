//! The builder's view of one predicate (slot) of a stage.

use optacc_runtime::Type;

use super::Builder;
use super::scope::ScopedTerm;
use crate::program::{Slot, SlotConstraints, SlotId, StageId, Strength};
use crate::term::{Functor, Term};

/// A predicate that rules make claims about.
#[derive(Clone, Copy)]
pub struct SlotInfo<'p> {
    pub stage: StageId,
    pub id: SlotId,
    pub slot: Slot,
    pub constraints: &'p SlotConstraints,
    /// The type in its `decide` declaration, if it has one.
    pub declared_type: Option<&'p Type>,
}

impl SlotInfo<'_> {
    pub fn predicate(self) -> Functor {
        self.slot.predicate
    }

    /// Whether this is a decided list with computed items. The plan treats each item as part of the subject, whereas
    /// a procedure treats it as the value.
    pub fn is_computed_list(self) -> bool {
        self.slot.value_position.is_none() && self.declared_type.is_some()
    }

    /// The number of arguments that the plan takes as its subject.
    pub fn planned_subject_length(self) -> usize {
        self.predicate().arity() - usize::from(self.slot.value_position.is_some())
    }

    pub fn subject_length(self) -> usize {
        self.planned_subject_length() - usize::from(self.is_computed_list())
    }

    /// Whether claims of two different values conflict.
    pub fn is_exclusive(self) -> bool {
        self.constraints.exclusive.is_some()
    }

    /// Whether its first value determines it completely.
    pub fn is_single_valued(self) -> bool {
        self.constraints.exclusive == Some(Strength::Fact)
            || self.subject_length() == self.predicate().arity()
    }

    /// Splits a planned claim into its subject and, if it has one, its value.
    pub fn split_claim(
        self,
        subject: &[Term],
        value: Term,
        rule: ScopedTerm,
    ) -> (Vec<ScopedTerm>, Option<ScopedTerm>) {
        let mut subject = rule.with_terms(subject);
        let value = if self.is_computed_list() {
            subject.pop()
        } else {
            self.slot.value_position.map(|_| rule.with_term(value))
        };
        (subject, value)
    }
}

impl<'p> Builder<'_, 'p> {
    pub(super) fn get_slot_info(&self, stage: StageId, id: SlotId) -> SlotInfo<'p> {
        let (slot, constraints) =
            (self.program.stages[stage].slots[id], &self.program.stages[stage].constraints[id]);
        let field = self.program.schema.find_decision(self.source.terms().get_name(slot.predicate));
        SlotInfo {
            stage,
            id,
            slot,
            constraints,
            declared_type: field
                .filter(|_| slot.predicate.arity() == 2)
                .map(|field| &field.value_type),
        }
    }

    pub(super) fn collect_slot_infos(&self, stages: &[StageId]) -> Vec<SlotInfo<'p>> {
        let mut slot_infos = Vec::new();
        for &stage in stages {
            for id in SlotId::all(self.program.stages[stage].slots.len()) {
                slot_infos.push(self.get_slot_info(stage, id));
            }
        }
        slot_infos
    }
}
