//! The search of a lattice of theories (§7 of the paper). It sees only costs and errors.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;

use optacc_core::view::{OrderedMap, sort_by_key};
use ordered_float::OrderedFloat;

use crate::chart::Chart;
use crate::{Error, ErrorKind, Result};

/// The objective and the constraint of a search.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// The least cost, with an error of at most this.
    MaxError(f64),
    /// The least error, with a cost of at most this.
    MaxCost(f64),
}

/// Which theory is refined next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// The cheapest.
    #[default]
    CheapestFirst,
    /// The one with the least error.
    MostAccurateFirst,
}

/// How much of the lattice a search covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Thoroughness {
    /// Every theory was tried, at least until it cost too much.
    Exhaustive,
    /// Refinements of theories that cost too much were skipped. No refinement was seen to lower the cost.
    Pruned,
    /// The search stopped at its limit on the number of theories, or tried only promising refinements.
    Partial,
}

/// A theory, with its means over the examples.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Point<T> {
    /// The theory.
    pub theory: T,
    /// Its cost.
    pub cost: f64,
    /// Its error.
    pub error: f64,
    /// Its error on the held-out examples. `None` if there are none, or it exceeded its budget on one.
    pub held_out_error: Option<f64>,
}

/// What a search found.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Outcome<T> {
    /// The best theory that meets the goal, or else the one that comes nearest.
    pub chosen: Point<T>,
    /// Whether it meets the goal.
    pub is_met: bool,
    /// The theories measured that no other beats on both cost and error, cheapest first.
    pub front: Vec<Point<T>>,
    /// The cost and the error of every theory that was measured to the end.
    pub measured: Vec<(f64, f64)>,
    /// The number of theories whose measurement was aborted as too costly.
    pub abandoned: usize,
    /// How much of the lattice was covered.
    pub thoroughness: Thoroughness,
    /// Whether each refinement that was seen cost at least as much as its parent.
    pub is_monotone: bool,
}

/// Cost, then error.
pub type Measurement = (f64, f64);

/// A lattice of theories that can be measured.
pub trait SearchSpace {
    type Theory: Clone + Eq + Hash;

    /// The simplest theories if there is no `parent`, and otherwise its refinements.
    fn generate_successors(&mut self, parent: Option<&Self::Theory>) -> Result<Vec<Self::Theory>>;

    /// Returns `None` for a theory that exceeds its budget, or is found to cost more than `cost_limit`.
    fn measure_theories(
        &mut self,
        theories: &[Self::Theory],
        cost_limit: f64,
    ) -> Result<Vec<Option<Measurement>>>;
}

#[derive(Clone, Copy)]
pub struct SearchOptions {
    pub goal: Goal,
    pub strategy: Strategy,
    pub max_theories: usize,
    /// Whether pruned theories are tried anyway, if cost is not monotone or few theories have been tried.
    pub retries_pruned: bool,
}

/// With `retries_pruned`, pruned theories are always retried while fewer than this many theories have been tried.
const RETRY_THRESHOLD: usize = 1000;
/// Costs or errors that differ by less than this are treated as equal.
const TOLERANCE: f64 = 1e-12;

impl Goal {
    pub(crate) fn validate_threshold(self) -> Result<()> {
        let (Self::MaxError(limit) | Self::MaxCost(limit)) = self;
        let build_error = || {
            Error::new(ErrorKind::Setting, format!("the threshold must be at least 0, got {limit}"))
        };
        (limit >= 0.0).then_some(()).ok_or_else(build_error)
    }

    pub(crate) fn is_met(self, (cost, error): Measurement) -> bool {
        match self {
            Self::MaxError(threshold) => error <= threshold + TOLERANCE,
            Self::MaxCost(threshold) => cost <= threshold + TOLERANCE,
        }
    }

    /// Better theories sort first: those that meet the goal, and then those nearest to it.
    fn sort_key(self, (cost, error): Measurement) -> (bool, OrderedFloat<f64>, OrderedFloat<f64>) {
        let is_met = self.is_met((cost, error));
        if matches!(self, Self::MaxError(_)) == is_met {
            (!is_met, OrderedFloat(cost), OrderedFloat(error))
        } else {
            (!is_met, OrderedFloat(error), OrderedFloat(cost))
        }
    }
}

/// The measurement of a theory, or else a lower bound on its cost.
type MeasurementResult = std::result::Result<Measurement, f64>;

/// Returns `None` if `space` could measure no theory.
pub fn search_lattice<S: SearchSpace>(
    space: &mut S,
    options: SearchOptions,
) -> Result<Option<Outcome<S::Theory>>> {
    options.goal.validate_threshold()?;
    let mut results = OrderedMap::<S::Theory, MeasurementResult>::default();
    let (mut queue, mut pruned) = (BinaryHeap::new(), Vec::new());
    let (mut best, mut is_monotone): (Option<Measurement>, _) = (None, true);
    let mut parent: Option<usize> = None;
    let thoroughness = loop {
        let compute_cost_limit = |best: Option<Measurement>| match (options.goal, best) {
            (Goal::MaxError(_), Some(best)) if options.goal.is_met(best) => best.0,
            (Goal::MaxCost(max_cost), Some(best)) => max_cost.max(best.0),
            _ => f64::INFINITY,
        };
        let parent_entry =
            parent.and_then(|parent| results.get_index(parent)).map(|(theory, result)| {
                (
                    theory.clone(),
                    result.map_or_else(|lower_bound| lower_bound, |measurement| measurement.0),
                )
            });
        let children =
            space.generate_successors(parent_entry.as_ref().map(|parent_entry| &parent_entry.0))?;
        let mut new_theories = Vec::new();
        for child in &children {
            // The placeholder is replaced by a measurement below.
            if !results.contains_key(child) {
                results.insert_full(child.clone(), Err(0.0));
                new_theories.push(child.clone());
            }
        }
        let limit = compute_cost_limit(best);
        for (measurement, theory) in
            space.measure_theories(&new_theories, limit)?.into_iter().zip(new_theories)
        {
            if let Some(measurement) = measurement
                && best.is_none_or(|best| {
                    options.goal.sort_key(measurement) < options.goal.sort_key(best)
                })
            {
                best = Some(measurement);
            }
            let (cost, error) = measurement.unwrap_or((f64::INFINITY, f64::INFINITY));
            let priority = if options.strategy == Strategy::CheapestFirst {
                (OrderedFloat(cost), OrderedFloat(error))
            } else {
                (OrderedFloat(error), OrderedFloat(cost))
            };
            queue
                .push(Reverse((priority, results.insert_full(theory, measurement.ok_or(limit)).0)));
        }
        is_monotone &= parent_entry.is_none_or(|(_, parent_cost)| {
            children.iter().all(|child| {
                results[child].is_err() || results[child].is_ok_and(|(cost, _)| cost >= parent_cost)
            })
        });

        // Pruning: if cost rises with refinement, no refinement of a theory over the limit can be the best.
        parent =
            std::iter::from_fn(|| queue.pop()).map(|Reverse((_, index))| index).find(|&index| {
                let is_within_limit =
                    results[index].is_ok_and(|(cost, _)| cost <= compute_cost_limit(best));
                pruned.extend((!is_within_limit).then_some(index));
                is_within_limit
            });
        if parent.is_none()
            && options.retries_pruned
            && (!is_monotone || results.len() < RETRY_THRESHOLD)
        {
            parent = pruned.pop();
        }
        match parent {
            None if pruned.is_empty() => break Thoroughness::Exhaustive,
            None => break Thoroughness::Pruned,
            Some(_) if results.len() >= options.max_theories => break Thoroughness::Partial,
            Some(_) => {}
        }
    };

    let tried_count = results.len();
    let points: Vec<_> = results
        .into_iter()
        .filter_map(|(theory, result)| {
            result.ok().map(|(cost, error)| Point { theory, cost, error, held_out_error: None })
        })
        .collect();
    Ok(Outcome::from_points(points, options.goal).map(|outcome| Outcome {
        abandoned: tried_count - outcome.measured.len(),
        thoroughness,
        is_monotone,
        ..outcome
    }))
}

impl<T: Clone> Outcome<T> {
    /// `None` if there are no points.
    pub(crate) fn from_points(mut points: Vec<Point<T>>, goal: Goal) -> Option<Self> {
        let measured = points.iter().map(|point| (point.cost, point.error)).collect();
        let chosen =
            points.iter().min_by_key(|point| goal.sort_key((point.cost, point.error)))?.clone();
        sort_by_key(&mut points, |point| (OrderedFloat(point.cost), OrderedFloat(point.error)));
        let mut min_error = f64::INFINITY;
        points.retain(|point| {
            let is_better = point.error < min_error - TOLERANCE;
            min_error = min_error.min(point.error);
            is_better
        });
        let is_met = goal.is_met((chosen.cost, chosen.error));
        Some(Self {
            chosen,
            is_met,
            front: points,
            measured,
            abandoned: 0,
            thoroughness: Thoroughness::Partial,
            is_monotone: true,
        })
    }
}

impl<T> Outcome<T> {
    /// Sets `held_out_error` on `chosen` and on each point of `front`.
    pub(crate) fn with_held_out_errors(mut self, mut error: impl FnMut(&T) -> Option<f64>) -> Self {
        self.front
            .iter_mut()
            .chain([&mut self.chosen])
            .for_each(|point| point.held_out_error = error(&point.theory));
        self
    }

    pub(crate) fn map_theories<U>(self, convert: impl Fn(T) -> U) -> Outcome<U> {
        let convert_point = |Point { theory, cost, error, held_out_error }| Point {
            theory: convert(theory),
            cost,
            error,
            held_out_error,
        };
        let Self { chosen, is_met, front, measured, abandoned, thoroughness, is_monotone } = self;
        Outcome {
            chosen: convert_point(chosen),
            front: front.into_iter().map(convert_point).collect(),
            is_met,
            measured,
            abandoned,
            thoroughness,
            is_monotone,
        }
    }

    /// Cost against error, as in Figure 5 of the paper: a dot for each theory, and a ring on each of the front.
    pub fn to_svg(&self, title: &str, cost_label: &str, error_label: &str) -> String {
        let front: Vec<Measurement> =
            self.front.iter().map(|point| (point.cost, point.error)).collect();
        let chosen = Some((self.chosen.cost, self.chosen.error));
        Chart {
            title,
            x_label: cost_label,
            y_label: error_label,
            dots: &self.measured,
            steps: &front,
            chosen,
        }
        .to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct UnmeasurableSpace;

    impl SearchSpace for UnmeasurableSpace {
        type Theory = ();

        fn generate_successors(&mut self, _: Option<&()>) -> Result<Vec<()>> {
            Ok(vec![()])
        }

        fn measure_theories(
            &mut self,
            theories: &[()],
            _: f64,
        ) -> Result<Vec<Option<Measurement>>> {
            Ok(vec![None; theories.len()])
        }
    }

    #[test]
    fn search_without_measurements_has_no_outcome_and_no_error() {
        let options = SearchOptions {
            goal: Goal::MaxError(0.1),
            strategy: Strategy::CheapestFirst,
            max_theories: 10,
            retries_pruned: false,
        };
        assert!(matches!(search_lattice(&mut UnmeasurableSpace, options), Ok(None)));
    }
}
