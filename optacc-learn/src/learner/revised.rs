//! A theory with revisions applied.

use optacc_core::view::{Deadline, HypothesisId, TheoryView};

use super::Learner;
use crate::evidence::{Evidence, Order, Partition, Precedence};
use crate::revision::Applied;
use crate::sorting::sort_and_dedup;
use crate::{Result, Sample, Theory};

/// The revised theory, with its evidence.
#[derive(Clone)]
pub(super) struct RevisedTheory {
    pub theory: Theory,
    /// The revisions that were applied to the authored theory.
    pub applied: Vec<Applied>,
    pub evidence: Evidence,
    /// The case index of each training sample.
    pub cases: Vec<usize>,
}

impl RevisedTheory {
    pub fn count_conditions(&self) -> usize {
        self.applied.iter().filter_map(|revision| revision.induced_condition_count).sum()
    }

    /// Whether every rule in force was induced, and so is already at its best position.
    pub fn is_fully_induced(&self) -> bool {
        let induced_count = self
            .applied
            .iter()
            .filter(|revision| revision.induced_condition_count.is_some())
            .count();
        induced_count > 0 && induced_count == TheoryView(&self.theory).order().len()
    }
}

impl Learner<'_> {
    /// Removes the new defaults that are not in `order`, because a later revision replaced them.
    pub(super) fn remove_superseded(&self, applied: &mut Vec<Applied>, order: &[String]) {
        let authored = self.theory.hypotheses();
        applied
            .iter_mut()
            .for_each(|revision| revision.added.retain(|(name, _)| order.contains(name)));
        applied.retain(|revision| {
            !revision.added.is_empty()
                || revision.dropped.iter().any(|name| authored.contains(&name.as_str()))
        });
    }

    /// The score of an answer that a revision turns into `IDK`: the minimum, or `None` if the utility sets a score for
    /// `IDK`. The paper's ½ would drop every rule that is correct less than half the time.
    pub(super) fn get_abstention_score(&self) -> Result<Option<f64>> {
        Ok((!self.utility.has_abstention_score()).then_some(self.utility.compute_range()?.0))
    }

    /// Returns the sorted checksum comments for a copy of the defaults `names`, which are authored or are copies.
    pub(super) fn collect_copy_notes(&self, names: &[String], applied: &[Applied]) -> Vec<String> {
        let (original, mut notes) = (TheoryView(&self.theory), Vec::new());
        for name in names {
            let adds_name =
                |revision: &&Applied| revision.added.iter().any(|added| added.0 == *name);
            if let Some(revision) = applied.iter().find(adds_name) {
                notes.extend_from_slice(&revision.copy_notes);
            } else if let Some(note) = HypothesisId::all(original.hypothesis_count())
                .find(|&default| original.get_name(default) == name)
                .and_then(|default| original.format_copy_note(default))
            {
                notes.push(note);
            }
        }
        sort_and_dedup(notes)
    }

    /// Returns the authored theory with the defaults of `revisions`, and `order` in force as far as `prefer` allows.
    pub(super) fn with_revisions<S: AsRef<str>>(
        &self,
        revisions: &[Applied],
        order: &[S],
    ) -> Result<Theory> {
        let theory = TheoryView(&self.theory)
            .with_defaults(revisions.iter().flat_map(|revision| &revision.added))?;
        let order = Order::new(
            TheoryView(&theory).resolve_names(order)?,
            TheoryView(&theory).hypothesis_count(),
        );
        Precedence::from_theory(&theory).repair_order(&order).apply_to(&theory)
    }

    /// As [`Learner::with_revisions`], and also gathers the evidence for `log`.
    pub(super) fn build_revised_theory<S: AsRef<str>>(
        &self,
        applied: Vec<Applied>,
        order: &[S],
        log: &[Sample],
        deadline: &Deadline,
    ) -> Result<RevisedTheory> {
        let theory = self.with_revisions(&applied, order)?;
        let mut cases = Vec::new();
        let evidence = self.gather_evidence(
            &theory,
            &mut log.iter(),
            deadline,
            &mut self.holding_out(),
            &mut |case, part| cases.extend((part == Partition::Training).then_some(case)),
        )?;
        Ok(RevisedTheory { theory, applied, evidence, cases })
    }
}
