//! The search for an approximate theory of some generic functions.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use super::calibrate::{Constants, fit_constants};
use super::evaluator::{Evaluator, SharedCache};
use super::lattice::{Lattice, Selection};
use super::{Approximation, Domain};
use crate::lattice_search::{
    Goal, Measurement, Outcome, SearchOptions, SearchSpace, Strategy, search_lattice,
};
use crate::{Error, ErrorKind, Result, parallel};

/// A situation in which something is to be chosen, and the choices that a teacher holds to be best.
#[derive(Clone, Debug, PartialEq)]
pub struct Example<S, C> {
    /// The situation.
    pub situation: S,
    /// Everything that could be chosen.
    pub choices: Vec<C>,
    /// Those of them that are good.
    pub good: Vec<C>,
}

/// The choices whose score is the least, to within rounding. A score that is not a number is the worst.
pub fn least<C>(choices: &[C], score: impl FnMut(&C) -> f64) -> Vec<&C> {
    let scores: Vec<f64> = choices
        .iter()
        .map(score)
        .map(|score| if score.is_nan() { f64::INFINITY } else { score })
        .collect();
    let min_score = scores.iter().copied().fold(f64::INFINITY, f64::min);
    choices
        .iter()
        .zip(scores)
        .filter(|&(_, score)| score == min_score || score <= min_score + 1e-9 * min_score.abs())
        .map(|(choice, _)| choice)
        .collect()
}

/// What a theory costs on one example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cost {
    /// Its function calls.
    #[default]
    Calls,
    /// The time that it takes, in seconds. The search then runs on one thread, and shares no work.
    Time,
}

type ExampleRunner<'a, D> = dyn Fn(&D, usize) -> (f64, Option<f64>) + Sync + 'a;

/// Searches the approximate theories of a [`Domain`] for one that is cheap and accurate enough on some examples.
#[must_use]
pub struct Pollyanna<'a, D> {
    example_count: usize,
    /// Runs the example at an index. Returns the error, and the user-defined cost if there is one.
    run_example: Box<ExampleRunner<'a, D>>,
    cost: Option<Cost>,
    strategy: Strategy,
    budget: u64,
    max_theories: usize,
    threads: usize,
    holdout: f64,
}

impl<D> fmt::Debug for Pollyanna<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pollyanna")
            .field("examples", &self.example_count)
            .field("strategy", &self.strategy)
            .finish_non_exhaustive()
    }
}

impl<'a, D: Domain> Pollyanna<'a, D> {
    /// For a theory that chooses by the least `score`. The error is the paper's false-good rate: the share
    /// of the choices that it holds best which the teacher does not.
    pub fn choosing<S: Sync, C: PartialEq + Sync>(
        examples: &'a [Example<S, C>],
        score: impl Fn(&D, &S, &C) -> f64 + Sync + 'a,
    ) -> Self {
        Self::new(examples, move |theory, Example { situation, choices, good }| {
            let best = least(choices, |choice| score(theory, situation, choice));
            best.iter().filter(|choice| !good.contains(choice)).count() as f64
                / best.len().max(1) as f64
        })
    }

    /// With your own measure of a theory's `error` on an example. It must depend on nothing else.
    pub fn new<E: Sync>(examples: &'a [E], error: impl Fn(&D, &E) -> f64 + Sync + 'a) -> Self {
        Self::with_runner(
            examples.len(),
            Some(Cost::Calls),
            Box::new(move |theory, index| (error(theory, &examples[index]), None)),
        )
    }

    /// With your own measures of both: `measure` gives the error, and then the cost, which is never negative.
    /// No work is shared, so that it sees all that a theory does.
    pub fn measuring<E: Sync>(
        examples: &'a [E],
        measure: impl Fn(&D, &E) -> (f64, f64) + Sync + 'a,
    ) -> Self {
        let run_example = move |theory: &D, index: usize| {
            let (error, cost) = measure(theory, &examples[index]);
            (error, Some(cost))
        };
        Self::with_runner(examples.len(), None, Box::new(run_example))
    }

    fn with_runner(
        example_count: usize,
        cost: Option<Cost>,
        run_example: Box<ExampleRunner<'a, D>>,
    ) -> Self {
        Self {
            example_count,
            run_example,
            cost,
            strategy: Strategy::default(),
            budget: 1_000_000,
            max_theories: 100_000,
            threads: 1,
            holdout: 0.0,
        }
    }

    /// The default is [`Cost::Calls`].
    pub fn cost(self, cost: Cost) -> Self {
        Self { cost: Some(cost), ..self }
    }

    /// The default is [`Strategy::CheapestFirst`].
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// A theory that makes more than `calls` calls on one example is abandoned. The default is a million.
    pub fn budget(self, calls: u64) -> Self {
        Self { budget: calls, ..self }
    }

    /// The search stops once it has tried this many theories. The default is 100,000.
    pub fn most_theories(self, most_theories: usize) -> Self {
        Self { max_theories: most_theories, ..self }
    }

    /// Holds out a random `fraction` of the examples from the search and the fitting of constants. The default is 0.
    /// They are used to measure the [`held_out_error`](crate::approximation::Point::held_out_error) of the front.
    pub fn holdout(self, fraction: f64) -> Self {
        Self { holdout: fraction, ..self }
    }

    /// The number of threads, which does not affect the result. With the default of 1, none is spawned.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Fits the constants, and searches from the simplest theory upwards. If no theory meets the goal,
    /// the outcome says so and has the nearest.
    ///
    /// # Errors
    ///
    /// There are no examples, the threshold is negative, or every theory runs over its budget.
    pub fn search(&self, goal: Goal) -> Result<Outcome<Approximation>> {
        goal.validate_threshold()?;
        let mut space = self.build_space()?;
        let outcome = search_lattice(
            &mut space,
            SearchOptions {
                goal,
                strategy: self.strategy,
                max_theories: self.max_theories,
                retries_pruned: true,
            },
        )?
        .ok_or_else(|| {
            Error::new(ErrorKind::Setting, "every theory exceeded its call budget: raise `budget`")
        })?;
        let held_out_error = |selection: &Selection| {
            Some(space.measure_selection(selection, &space.held_out, f64::INFINITY)?.1)
        };
        Ok(outcome.with_held_out_errors(held_out_error).map_theories(|selection| {
            Approximation::new(D::FUNCTIONS, &selection, &space.constants)
        }))
    }

    fn build_space(&self) -> Result<SelectionSpace<'_, 'a, D>> {
        if self.example_count == 0 {
            return Err(Error::new(ErrorKind::Data, "there are no examples; give at least one"));
        }
        if !(0.0..1.0).contains(&self.holdout) {
            return Err(crate::learner::invalid_holdout_error(self.holdout));
        }
        let mut training = Vec::from_iter(0..self.example_count);
        training.shuffle(&mut Pcg64::seed_from_u64(0));
        let held_out =
            training.split_off(
                ((1.0 - self.holdout) * self.example_count as f64).round().max(1.0) as usize
            );
        training.sort_unstable();
        let constants = fit_constants(D::FUNCTIONS, |evaluator| {
            let theory = D::from_evaluator(evaluator);
            let is_within_budget = |example| {
                theory.evaluator().start_example(self.budget, None);
                (self.run_example)(&theory, example);
                !theory.evaluator().is_over_budget()
            };
            training
                .iter()
                .copied()
                .all(is_within_budget)
                .then(|| theory.evaluator().take_observations())
        });
        let is_calibrated = |function: usize| constants[function].iter().any(Option::is_some);
        let lattice = Lattice::new(D::FUNCTIONS, |function, version| {
            !D::FUNCTIONS[function].is_fitted(version) || is_calibrated(function)
        });
        let shared_caches = (0..self.example_count)
            .map(|_| (self.cost == Some(Cost::Calls)).then(Arc::default))
            .collect();
        Ok(SelectionSpace { settings: self, lattice, constants, shared_caches, training, held_out })
    }
}

struct SelectionSpace<'s, 'a, D> {
    settings: &'s Pollyanna<'a, D>,
    lattice: Lattice,
    constants: Constants,
    /// By example.
    shared_caches: Vec<Option<Arc<SharedCache>>>,
    /// The indices of the examples that the search uses.
    training: Vec<usize>,
    held_out: Vec<usize>,
}

impl<D: Domain> SelectionSpace<'_, '_, D> {
    fn measure_selection(
        &self,
        selection: &Selection,
        examples: &[usize],
        cost_limit: f64,
    ) -> Option<Measurement> {
        let (settings, example_count) = (self.settings, examples.len() as f64);
        let evaluator = Evaluator::new(D::FUNCTIONS, selection, |function, version| {
            self.constants[function][version].clone()
        });
        let counts_calls = settings.cost == Some(Cost::Calls);
        let theory = D::from_evaluator(if counts_calls {
            evaluator.with_sharing(D::FUNCTIONS, selection)
        } else {
            evaluator
        });
        let (mut cost, mut error, max_total_cost) =
            (0.0, 0.0, cost_limit * example_count * (1.0 + 1e-9));
        for &example in examples {
            theory.evaluator().start_example(
                if counts_calls {
                    settings.budget.min((max_total_cost - cost) as u64)
                } else {
                    settings.budget
                },
                self.shared_caches[example].clone(),
            );
            let start_time = (settings.cost == Some(Cost::Time)).then(Instant::now);
            let (example_error, custom_cost) = (settings.run_example)(&theory, example);
            let seconds = start_time.map(|start_time| start_time.elapsed().as_secs_f64());
            cost +=
                seconds.or(custom_cost.filter(|_| !counts_calls)).unwrap_or(theory.calls() as f64);
            error += example_error;
            if theory.evaluator().is_over_budget()
                || cost > max_total_cost
                || !(cost + error).is_finite()
            {
                return None;
            }
        }
        (example_count > 0.0).then(|| (cost / example_count, error / example_count))
    }
}

impl<D: Domain> SearchSpace for SelectionSpace<'_, '_, D> {
    type Theory = Selection;

    fn generate_successors(&mut self, parent: Option<&Selection>) -> Result<Vec<Selection>> {
        Ok(parent.map_or_else(
            || self.lattice.generate_roots(),
            |parent| self.lattice.generate_refinements(parent),
        ))
    }

    fn measure_theories(
        &mut self,
        theories: &[Selection],
        cost_limit: f64,
    ) -> Result<Vec<Option<Measurement>>> {
        let threads =
            if self.settings.cost == Some(Cost::Time) { 1 } else { self.settings.threads };
        Ok(parallel::map(threads, theories, |selection| {
            self.measure_selection(selection, &self.training, cost_limit)
        }))
    }
}
