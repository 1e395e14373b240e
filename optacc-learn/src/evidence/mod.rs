//! Evidence: the learner's representation of a theory and its samples.
//!
//! The explanations of a query do not depend on the order. So each query is proved once, into a
//! replay record, and an order is scored by replaying those records.

mod case;
mod categories;
mod classes;
mod gather;
mod moves;
mod order;
mod ordered_theories;
mod outcome;
mod precedence;
mod sample;
mod storage;
mod unrecorded;
mod utility;

use optacc_core::view::{Categories, Deadline, OrderedMap, TheoryView};
use serde::{Deserialize, Serialize};

pub(crate) use case::{Case, ScoreTable};
pub(crate) use categories::CategoryCollector;
pub(crate) use classes::{Class, ClassTallies};
pub(crate) use gather::{GatheredCase, Gatherer};
pub(crate) use order::Order;
pub(crate) use outcome::{Outcome, evaluate_sample};
pub(crate) use precedence::Precedence;
pub use sample::Sample;
pub(crate) use sample::for_each_sample;
pub(crate) use unrecorded::UnrecordedCase;
pub use utility::Utility;

use crate::{Error, ErrorKind, Result, Theory};

/// The utility of some samples under every order of a theory's hypotheses.
/// [`Learner::gather`](crate::Learner::gather) creates it.
///
/// Equivalent samples are stored once, so its size grows with the number of distinct cases, not of samples.
#[derive(Clone, Debug)]
pub struct Evidence {
    /// In declaration order.
    pub(crate) hypothesis_names: Vec<String>,
    /// The minimum and maximum utility.
    pub(crate) utility_range: (f64, f64),
    /// The checksums of the rules and of the utility. Format version 1 has none.
    checksums: Option<(u64, u64)>,
    /// The tallies of each case, indexed by [`Partition`].
    cases: OrderedMap<Case, [Tally; 2]>,
    /// `None` if some sample's class is unknown. Not serialized.
    pub(crate) classes: Option<ClassTallies>,
    /// The values of the categorical fields. Not serialized.
    pub(crate) categories: Categories,
    /// Gathering was stopped before the end of the log.
    pub(crate) is_partial: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Partition {
    Training,
    HeldOut,
}

/// Totals over the samples that share one case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub weight: f64,
    /// The sum of the squared sample weights.
    pub squared_weight: f64,
    pub count: u64,
    pub limited_count: u64,
}

impl Tally {
    pub fn add(&mut self, other: &Tally) {
        self.weight += other.weight;
        self.squared_weight += other.squared_weight;
        self.count += other.count;
        self.limited_count += other.limited_count;
    }
}

impl Evidence {
    pub(crate) fn new(theory: &Theory, utility: &Utility) -> Result<Self> {
        Ok(Self {
            hypothesis_names: TheoryView(theory).list_names(),
            utility_range: utility.compute_range()?,
            checksums: Some((TheoryView(theory).compute_checksum(), utility.compute_checksum())),
            cases: OrderedMap::default(),
            classes: Some(ClassTallies::default()),
            categories: Categories::default(),
            is_partial: false,
        })
    }

    /// Adds `sample` to `partition`, and returns the index of its case.
    pub(crate) fn add_sample(
        &mut self,
        (case, is_limited): GatheredCase,
        sample: &Sample,
        partition: Partition,
    ) -> usize {
        let weight = sample.weight();
        let entry = self.cases.entry(case);
        let case_index = entry.index();
        let tally = Tally {
            weight,
            // The outcomes within a group may be fully correlated.
            squared_weight: weight * weight * f64::from(sample.group.1),
            count: 1,
            limited_count: u64::from(is_limited),
        };
        entry.or_default()[partition as usize].add(&tally);
        self.classes.take_if(|classes| !classes.add_sample(sample, case_index, partition, &tally));
        case_index
    }

    /// Returns the same evidence, in which unrecorded cases are proved only until `deadline` expires.
    pub(crate) fn with_deadline(&self, deadline: &Deadline) -> std::borrow::Cow<'_, Self> {
        if !self.has_unrecorded_cases() {
            return std::borrow::Cow::Borrowed(self);
        }
        let set_deadline = |(case, tallies): (&Case, &[Tally; 2])| match case {
            Case::Unrecorded(unrecorded) => (
                Case::Unrecorded(UnrecordedCase {
                    deadline: deadline.clone(),
                    ..unrecorded.clone()
                }),
                *tallies,
            ),
            _ => (case.clone(), *tallies),
        };
        std::borrow::Cow::Owned(Self {
            cases: self.cases.iter().map(set_deadline).collect(),
            hypothesis_names: self.hypothesis_names.clone(),
            classes: self.classes.clone(),
            categories: self.categories.clone(),
            ..*self
        })
    }

    pub(crate) fn get_case(&self, case_index: usize) -> &Case {
        self.cases
            .get_index(case_index)
            .map_or_else(|| unreachable!("cases are never removed"), |(case, _)| case)
    }

    /// Iterates over the cases that have a positive weight in `partition`.
    pub(crate) fn iter_cases(&self, partition: Partition) -> impl Iterator<Item = (&Case, &Tally)> {
        self.iter_indexed_cases(partition).map(|(_, case, tally)| (case, tally))
    }

    pub(crate) fn iter_indexed_cases(
        &self,
        partition: Partition,
    ) -> impl Iterator<Item = (usize, &Case, &Tally)> {
        let all_cases = self.cases.iter().enumerate().map(move |(case_index, (case, tallies))| {
            (case_index, case, &tallies[partition as usize])
        });
        all_cases.filter(|(_, _, tally)| tally.weight > 0.0)
    }

    pub(crate) fn sum_training_weight(&self) -> f64 {
        self.iter_cases(Partition::Training).map(|(_, tally)| tally.weight).sum()
    }

    /// Counts the samples of the cases that have a positive weight in `partition`.
    pub(crate) fn count_samples(&self, partition: Partition) -> u64 {
        self.iter_cases(partition).map(|(_, tally)| tally.count).sum()
    }

    /// The number of samples, held out or not.
    pub fn samples(&self) -> u64 {
        self.cases.values().flatten().map(|tally| tally.count).sum()
    }

    /// The number of distinct replay records among the samples.
    pub fn records(&self) -> usize {
        self.cases.len()
    }

    /// Returns an error if this evidence was gathered for other rules than those of `theory`.
    pub(crate) fn check_rules(&self, theory: &Theory) -> Result<()> {
        let checksums = self
            .checksums
            .map(|(_, utility_checksum)| (TheoryView(theory).compute_checksum(), utility_checksum));
        self.check_compatible(&Self {
            checksums,
            utility_range: self.utility_range,
            ..Self::new(theory, &Utility::default())?
        })
    }

    /// Returns an error if this evidence was gathered for other rules, or with another utility, than `expected`.
    pub(crate) fn check_compatible(&self, expected: &Self) -> Result<()> {
        let checksum_pairs = self.checksums.zip(expected.checksums);
        let cause = if self.hypothesis_names != expected.hypothesis_names {
            "for other hypotheses"
        } else if checksum_pairs.is_some_and(|(actual, expected)| actual.0 != expected.0) {
            "for rules that have since been edited"
        } else if self.utility_range != expected.utility_range
            || checksum_pairs.is_some_and(|(actual, expected)| actual.1 != expected.1)
        {
            "with another utility"
        } else {
            return Ok(());
        };
        Err(Error::new(
            ErrorKind::Data,
            format!("this evidence was gathered {cause}; gather it again"),
        ))
    }

    /// Iterates over the cases, held out or not, whose query raises an error under `order`.
    pub(crate) fn iter_failing_cases(
        &self,
        order: &Order,
    ) -> impl Iterator<Item = &UnrecordedCase> {
        self.cases.keys().filter_map(|case| match case {
            Case::Unrecorded(unrecorded) if unrecorded.raises_error(order) => Some(unrecorded),
            _ => None,
        })
    }

    /// Whether some sample has no replay record, and must be proved again under each order.
    pub(crate) fn has_unrecorded_cases(&self) -> bool {
        self.cases.keys().any(|case| case.record().is_none())
    }

    /// Adds the evidence of another shard.
    ///
    /// # Errors
    ///
    /// It was gathered for other rules, or with another utility.
    pub fn merge(&mut self, other: Evidence) -> Result<()> {
        other.check_compatible(self)?;
        self.checksums = self.checksums.or(other.checksums);
        let mut case_indices = Vec::new();
        for (case, other_tallies) in other.cases {
            let entry = self.cases.entry(case);
            case_indices.push(entry.index());
            entry
                .or_default()
                .iter_mut()
                .zip(&other_tallies)
                .for_each(|(tally, other_tally)| tally.add(other_tally));
        }
        self.classes = self
            .classes
            .take()
            .zip(other.classes)
            .and_then(|(classes, other_classes)| classes.merge(other_classes, &case_indices));
        // The values of a field are known only if both shards have them.
        self.categories.values.retain(|field, values| {
            other
                .categories
                .values
                .get(field)
                .map(|other_values| values.extend(other_values.iter().cloned()))
                .is_some()
        });
        Ok(())
    }
}

pub(crate) fn no_samples_error() -> Error {
    Error::new(
        ErrorKind::Data,
        "there are no samples to learn from; give at least one with a weight above 0 that is not held out",
    )
}

/// Returns the training cases, with weights normalized to sum to 1.
pub(crate) fn collect_training_cases(evidence: &Evidence) -> Result<Vec<(&Case, f64)>> {
    let total_weight = evidence.sum_training_weight();
    let cases = evidence
        .iter_cases(Partition::Training)
        .map(|(case, tally)| (case, tally.weight / total_weight));
    (total_weight > 0.0).then(|| cases.collect()).ok_or_else(no_samples_error)
}
