//! Holdout selection and cross-validation.

use optacc_core::view::Map;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::Learner;
use crate::learned::{Learned, Stability};
use crate::ordering::Guarantee;
use crate::{Error, ErrorKind, Result, Sample};

pub(super) const MAX_FOLDS: usize = 100;

/// The samples that one run holds out.
#[derive(Clone, Copy)]
pub(super) enum Holdout {
    Fraction(f64),
    /// The fold index and the fold count.
    Fold(usize, usize),
}

impl Learner<'_> {
    /// Whether each sample of a log, or each [group](Sample::group) of them, in turn is held out.
    pub fn held_out(&self) -> impl Iterator<Item = bool> + use<> {
        let (mut rng, holdout) = (Pcg64::seed_from_u64(!self.seed), self.holdout);
        let mut pending_folds = Vec::new();
        std::iter::repeat_with(move || match holdout {
            Holdout::Fraction(fraction) => rng.random::<f64>() < fraction,
            // Folds are assigned in shuffled rounds, so that their sizes are equal.
            Holdout::Fold(fold, fold_count) => {
                if pending_folds.is_empty() {
                    pending_folds.extend(0..fold_count);
                    pending_folds.shuffle(&mut rng);
                }
                pending_folds.pop() == Some(fold)
            }
        })
    }

    /// Returns a predicate that says whether a sample is held out. Call it on each sample of a log in order.
    pub fn holding_out(&self) -> impl FnMut(&Sample) -> bool + use<> {
        let (mut draws, mut is_held_out) = (self.held_out(), false);
        move |sample| {
            if sample.group.0 == 0 {
                is_held_out = draws.next() == Some(true);
            }
            is_held_out || sample.is_held_out
        }
    }

    /// Returns the result of `run` on the whole `log`. If `fold_count` is set, it is measured by cross-validation.
    pub(super) fn cross_validate(
        &mut self,
        log: &[&Sample],
        run: &dyn Fn(&mut Learner) -> Result<Learned>,
    ) -> Result<Learned> {
        let Some(fold_count) = self.fold_count else { return run(self) };
        self.validate_settings()?;
        let group_count = log.iter().filter(|&sample| sample.group.0 == 0).count();
        if log.iter().any(|sample| sample.is_held_out) {
            return Err(Error::new(
                ErrorKind::Setting,
                "some samples are marked as held out, and folds is also set; use only one of the two",
            ));
        } else if group_count < fold_count {
            return Err(Error::new(
                ErrorKind::Setting,
                format!(
                    "{fold_count} folds need at least as many samples or groups, but there are {group_count}; ask for fewer folds"
                ),
            ));
        }

        let (deadline, theory, progress) =
            (self.create_deadline(), self.theory.clone(), self.induction.progress.clone());
        let mut run_once = |completed_runs: usize, holdout: Holdout| {
            let mut learner = self.for_theory(
                &theory,
                deadline
                    .with_time_fraction(1.0 / (fold_count + 1 - completed_runs) as f64)
                    .remaining_time(),
            );
            (learner.fold_count, learner.holdout) = (None, holdout);
            learner.induction.progress = progress.clone().map(|progress| {
                std::sync::Arc::new(move |fraction: f64| {
                    progress((completed_runs as f64 + fraction) / (fold_count + 1) as f64)
                }) as _
            });
            if completed_runs > 0 {
                (learner.observer, learner.induction.compares_sizes) = (None, false);
            }
            run(&mut learner)
        };
        let (mut learned, mut fold_results) = (run_once(0, Holdout::Fraction(0.0))?, Vec::new());
        for fold in 0..fold_count {
            let result = (!deadline.is_cancelled())
                .then(|| run_once(fold + 1, Holdout::Fold(fold, fold_count)))
                .transpose()?;
            match result.filter(|result| result.read_all && !deadline.is_cancelled()) {
                Some(result) => fold_results.push(result),
                None => return Ok(Learned { guarantee: Guarantee::Stopped, ..learned }),
            }
        }

        let fold_positions = Vec::from_iter(
            fold_results.iter().map(|fold| Map::from_iter(fold.order.iter().zip(1..))),
        );
        let make_stability = |(name, position): (&String, usize)| Stability {
            name: name.clone(),
            place: position,
            places: fold_positions.iter().map(|positions| positions.get(name).copied()).collect(),
        };
        learned.stability = learned.order.iter().zip(1..).map(make_stability).collect();
        let (cases, classes): (Vec<_>, Vec<_>) =
            fold_results.into_iter().map(|fold| fold.held_out_results).unzip();
        learned.set_held_out_metrics(
            cases.concat(),
            classes.concat(),
            self.utility.compute_range()?,
        );
        Ok(Learned { folds: Some(fold_count), ..learned })
    }
}
