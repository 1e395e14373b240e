//! The samples of each correct answer, from which the metrics by class are computed.

use optacc_core::view::{self, OrderedMap, OrderedSet};
use smol_str::SmolStr;

use super::{Partition, Sample, Tally};
use crate::Answer;

/// A log with more distinct correct answers than this has no metrics by class.
const MAX_CLASSES: usize = 10_000;

/// A decision, and a correct answer to it.
pub type Class = (SmolStr, Answer);

/// The tally of each pair of a class and a case.
#[derive(Clone, Debug, Default)]
pub(crate) struct ClassTallies {
    pub classes: OrderedSet<Class>,
    /// Keyed by class index and case index, and then indexed by [`Partition`].
    pub tallies: OrderedMap<(usize, usize), [Tally; 2]>,
}

impl ClassTallies {
    /// `None` if there are too many classes.
    #[inline]
    fn get_tallies(&mut self, class: Class, case_index: usize) -> Option<&mut [Tally; 2]> {
        let (class_index, _) = self.classes.insert_full(class);
        (class_index < MAX_CLASSES)
            .then(|| self.tallies.entry((class_index, case_index)).or_default())
    }

    /// Returns false if class metrics are impossible: `sample` has an answer set, or there are too many classes.
    #[inline]
    pub fn add_sample(
        &mut self,
        sample: &Sample,
        case_index: usize,
        partition: Partition,
        tally: &Tally,
    ) -> bool {
        let class =
            (view::get_label(sample.query()).unwrap_or_default().into(), sample.answer().clone());
        sample.answer_set().is_none()
            && self
                .get_tallies(class, case_index)
                .map(|tallies| tallies[partition as usize].add(tally))
                .is_some()
    }

    /// `case_indices` maps each case index of `other` to the corresponding index in `self`.
    pub fn merge(mut self, other: Self, case_indices: &[usize]) -> Option<Self> {
        for ((class_index, case_index), other_tallies) in other.tallies {
            let tallies =
                self.get_tallies(other.classes[class_index].clone(), case_indices[case_index])?;
            tallies
                .iter_mut()
                .zip(&other_tallies)
                .for_each(|(tally, other_tally)| tally.add(other_tally));
        }
        Some(self)
    }
}
