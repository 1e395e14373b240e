//! The lattice search on a logic theory: approximations drop hypotheses or conditions.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};

use optacc_core::view::{
    Categories, Deadline, HypothesisId, Map, OrderedSet, TheoryView, sort_by, write_priorities,
};

use crate::evidence::{
    Evidence, Order, Partition, Precedence, collect_training_cases, for_each_sample,
    no_samples_error,
};
use crate::lattice_search::{
    Goal, Measurement, Outcome, Point, SearchOptions, SearchSpace, Strategy, Thoroughness,
    search_lattice,
};
use crate::ordering::fit;
use crate::ordering::trial::Trial;
use crate::rules::Rule;
use crate::{Learner, Result, Sample, Theory, Utility, parallel};

/// A cheaper theory. It displays as its whole text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Simplified {
    /// The remaining hypotheses, best first.
    pub order: Vec<String>,
    /// The name of each hypothesis that lost a condition, with that condition.
    pub shortened: Vec<(String, String)>,
    #[cfg_attr(feature = "serde", serde(skip))]
    text: String,
}

impl Simplified {
    /// The simplified theory, with the tables, inserted facts and limits of the `original`.
    ///
    /// # Errors
    ///
    /// The original is not the theory that was simplified, and its facts contradict this one.
    pub fn load(&self, original: &Theory) -> Result<Theory> {
        TheoryView(original).with_statements("simplified", &self.text)
    }
}

impl fmt::Display for Simplified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Looks for a cheaper form of a logic theory, by dropping hypotheses and conditions and learning the
/// order again. Cost is mean proof steps, and error is 1 − accuracy. Facts, constraints and `prefer` are all kept.
#[derive(Clone, Debug)]
#[must_use]
pub struct Simplifier {
    theory: Theory,
    utility: Utility,
    threads: usize,
    max_theories: usize,
    holdout: f64,
}

/// Only this many of a theory's refinements, the most accurate, are measured.
const MAX_REFINEMENTS: usize = 6;
/// During the search, cost is measured on about this many samples.
const COST_SAMPLE_SIZE: usize = 1000;

impl Simplifier {
    /// A simplifier with the default of each setting.
    pub fn new(theory: &Theory) -> Self {
        Self {
            theory: theory.clone(),
            utility: Utility::default(),
            threads: 1,
            max_theories: 600,
            holdout: 0.0,
        }
    }

    /// The score of each answer. The error is 1 minus the mean score, or under [`Utility::costs`] the mean cost.
    pub fn utility(self, utility: Utility) -> Self {
        Self { utility, ..self }
    }

    /// The probability that a sample is held out from the search, to measure [`Point::held_out_error`] on.
    /// The default is 0.
    /// A sample that is [marked as held out](Sample::held_out) always is.
    pub fn holdout(self, fraction: f64) -> Self {
        Self { holdout: fraction, ..self }
    }

    /// The number of threads. With the default of 1, none is spawned.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// The search stops once it has measured this many theories. The default is 600.
    pub fn most_theories(self, most_theories: usize) -> Self {
        Self { max_theories: most_theories, ..self }
    }

    /// Searches from no hypotheses upwards, most accurate first. The theories on the front, and the
    /// theory as it stands, are then measured on the whole log.
    ///
    /// # Errors
    ///
    /// The threshold is negative, or the log is empty or has a bad sample.
    pub fn simplify(&self, log: &[Sample], goal: Goal) -> Result<Outcome<Simplified>> {
        goal.validate_threshold()?;
        let (rules, mut allocate_name) =
            (Rule::list_all(&self.theory), TheoryView(&self.theory).make_name_generator());
        let (mut variants, mut defaults) = (Vec::new(), Vec::new());
        for rule in rules.iter().filter(|rule| rule.is_enabled) {
            for (condition, formula) in rule.iter_condition_removals() {
                defaults.push((allocate_name(&rule.name), formula.clone()));
                variants.push(RuleVariant { rule, condition, formula });
            }
        }
        let theory = TheoryView(&self.theory).with_defaults(&defaults)?;
        let learner = Learner::new(&theory)
            .holdout(self.holdout)
            .threads(self.threads)
            .utility(self.utility.clone());
        let (evidence, mut is_held_out) = (learner.gather(log)?, learner.holding_out());
        let log = &Vec::from_iter(log.iter().filter(|sample| !is_held_out(sample)));
        let full_order = Order::new(
            Order::from_theory(&self.theory).sequence().iter().copied(),
            TheoryView(&theory).hypothesis_count(),
        );
        let trial = Trial::new(&evidence, full_order.clone(), Precedence::from_theory(&theory));
        let mut space = SubsetSpace {
            simplifier: self,
            additions: collect_additions(
                &evidence,
                &full_order,
                TheoryView(&self.theory).hypothesis_count(),
            ),
            theory,
            variants,
            evidence: &evidence,
            trial,
            log,
        };

        let search_outcome = search_lattice(
            &mut space,
            SearchOptions {
                goal,
                strategy: Strategy::MostAccurateFirst,
                max_theories: self.max_theories,
                retries_pruned: false,
            },
        )?;
        let relearned = fit::find_local_optimum(
            &collect_training_cases(&evidence)?,
            &full_order,
            &space.trial.precedence,
            &Deadline::default(),
        );
        // The search has no outcome if a sample raises an error when no hypothesis is in force.
        let (mut finalists, mut measured, mut is_monotone) = (Vec::new(), Vec::new(), true);
        if let Some(mut outcome) = search_outcome {
            outcome.front.push(outcome.chosen);
            finalists.extend(outcome.front.into_iter().map(|point| point.theory.0));
            (measured, is_monotone) = (outcome.measured, outcome.is_monotone);
        }
        finalists.push(relearned);
        finalists.retain(|order| evidence.iter_failing_cases(order).next().is_none());
        finalists.push(full_order);
        let mut points = Vec::<Point<Order>>::new();
        for order in finalists {
            if points.iter().all(|point| point.theory != order) {
                let (cost, error) = space.measure_order(&order, 1, self.threads)?;
                points.push(Point { theory: order, cost, error, held_out_error: None });
            }
        }
        let outcome = Outcome::from_points(points, goal).ok_or_else(no_samples_error)?;
        let outcome = Outcome {
            measured: [measured, outcome.measured].concat(),
            thoroughness: Thoroughness::Partial,
            is_monotone,
            ..outcome
        };
        let held_out_error = |order: &Order| {
            Some(
                self.utility.correct_score()
                    - evidence.estimate_score(Partition::HeldOut, order)?.accuracy,
            )
        };
        Ok(outcome
            .with_held_out_errors(held_out_error)
            .map_theories(|order| space.build_simplified(&order, &rules)))
    }
}

/// A default with one condition left out. Variants are numbered after the theory's own hypotheses.
struct RuleVariant<'a> {
    rule: &'a Rule,
    condition: &'a str,
    formula: String,
}

/// An order, and its sorted hypotheses. Equality and hashing ignore the order.
#[derive(Clone)]
struct HypothesisSubset(Order, Vec<HypothesisId>);

impl HypothesisSubset {
    fn new(order: Order) -> Self {
        let mut members = order.sequence().to_vec();
        sort_by(&mut members, HypothesisId::cmp);
        Self(order, members)
    }
}

impl PartialEq for HypothesisSubset {
    fn eq(&self, other: &Self) -> bool {
        self.1 == other.1
    }
}

impl Eq for HypothesisSubset {}

impl Hash for HypothesisSubset {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.1.hash(state);
    }
}

/// Returns the sets that a refinement may add: any one hypothesis, or all those of one explanation, since a part of
/// a chain of rules has no effect alone.
fn collect_additions(
    evidence: &Evidence,
    full_order: &Order,
    authored_count: usize,
) -> Vec<Vec<HypothesisId>> {
    let is_usable = |hypothesis: &HypothesisId| {
        full_order.contains(*hypothesis) || hypothesis.index() >= authored_count
    };
    let mut additions = OrderedSet::default();
    let mut is_listed = vec![false; evidence.hypothesis_names.len()];
    for (case, _) in evidence.iter_cases(Partition::Training) {
        for hypothesis in case.list_hypotheses().into_iter().filter(is_usable) {
            if !std::mem::replace(&mut is_listed[hypothesis], true) {
                additions.insert(vec![hypothesis]);
            }
        }
        let Some(record) = case.record() else { continue };
        for argument in record.conflict.collect_arguments() {
            if argument.iter().all(is_usable) {
                additions.insert(argument);
            }
        }
    }
    additions.into_iter().collect()
}

struct SubsetSpace<'a> {
    simplifier: &'a Simplifier,
    /// The theory, extended with every variant.
    theory: Theory,
    variants: Vec<RuleVariant<'a>>,
    additions: Vec<Vec<HypothesisId>>,
    evidence: &'a Evidence,
    trial: Trial<'a>,
    log: &'a [&'a Sample],
}

impl SubsetSpace<'_> {
    fn get_variant(&self, hypothesis: HypothesisId) -> Option<&RuleVariant<'_>> {
        self.variants.get(
            hypothesis
                .index()
                .checked_sub(TheoryView(&self.simplifier.theory).hypothesis_count())?,
        )
    }

    /// Returns the authored hypothesis that `hypothesis` is a variant of, or else `hypothesis` itself.
    fn get_original(&self, hypothesis: HypothesisId) -> HypothesisId {
        self.get_variant(hypothesis).map_or(hypothesis, |variant| variant.rule.hypothesis)
    }

    /// The error on the whole log, and the cost on every `stride`th sample.
    fn measure_order(&self, order: &Order, stride: usize, threads: usize) -> Result<Measurement> {
        let theory = order.apply_to(&self.theory)?;
        let (mut steps, mut weight) = (0.0, 0.0);
        let mut samples =
            self.log.iter().copied().filter(|sample| sample.weight() > 0.0).step_by(stride);
        for_each_sample(
            &mut samples,
            threads,
            &|sample| Ok(TheoryView(&theory).measure_query(sample.query())?.steps),
            &mut |sample, step_count| {
                (steps, weight) =
                    (steps + sample.weight() * step_count as f64, weight + sample.weight());
            },
        )?;
        Ok((
            steps / weight,
            self.simplifier.utility.correct_score()
                - self
                    .evidence
                    .estimate_score(Partition::Training, order)
                    .ok_or_else(no_samples_error)?
                    .accuracy,
        ))
    }

    /// Writes the theory for `order`. An unused default that nothing else mentions is omitted, and any other unused
    /// hypothesis is disabled.
    fn build_simplified(&self, order: &Order, rules: &[Rule]) -> Simplified {
        let theory = &self.simplifier.theory;
        let retained: Map<&str, Option<&RuleVariant>> = order
            .sequence()
            .iter()
            .map(|&hypothesis| {
                (
                    TheoryView(theory).get_name(self.get_original(hypothesis)),
                    self.get_variant(hypothesis),
                )
            })
            .collect();
        let is_removed =
            |name: &str| !retained.contains_key(name) && rules.iter().any(|rule| rule.name == name);
        let mut text =
            format!("// Simplified from {} hypotheses to {}.\n", theory.order().len(), order.len());
        let view = TheoryView(theory);
        for statement in view.hir().statements.iter().filter(|statement| !statement.is_priority()) {
            let name = statement.as_default().map(|(name, _)| name);
            if name.is_some_and(is_removed) {
                continue;
            }
            _ = match name.and_then(|name| *retained.get(name)?) {
                Some(RuleVariant { rule, formula, .. }) => {
                    writeln!(text, "default {}: {formula};", rule.name)
                }
                None => writeln!(text, "{}", view.sources().text(statement.span)),
            };
        }
        let disabled: Vec<&str> = theory
            .hypotheses()
            .into_iter()
            .filter(|name| !retained.contains_key(name) && !is_removed(name))
            .collect();

        let names = TheoryView(theory).list_visible_names(&Vec::from_iter(
            order.sequence().iter().map(|&hypothesis| self.get_original(hypothesis)),
        ));

        _ = write_priorities(&mut text, &names, &disabled);
        _ = write!(
            text,
            "{}",
            Categories::read(view.comments(), view.sources()).unwrap_or_default()
        );
        let shortened = order
            .sequence()
            .iter()
            .filter_map(|&hypothesis| self.get_variant(hypothesis))
            .map(|variant| (variant.rule.name.clone(), variant.condition.to_owned()));
        Simplified { order: names, shortened: shortened.collect(), text }
    }
}

impl SearchSpace for SubsetSpace<'_> {
    type Theory = HypothesisSubset;

    fn generate_successors(
        &mut self,
        parent: Option<&HypothesisSubset>,
    ) -> Result<Vec<HypothesisSubset>> {
        let Some(HypothesisSubset(order, members)) = parent else {
            let hard = HypothesisId::all(TheoryView(&self.theory).hypothesis_count())
                .filter(|&rule| TheoryView(&self.theory).is_hard(rule));
            return Ok(vec![HypothesisSubset::new(self.trial.order.with_sequence(hard))]);
        };
        self.trial.set_order(order.clone());
        let mut changes: Vec<(Vec<HypothesisId>, Vec<HypothesisId>)> = Vec::new();
        for addition in &self.additions {
            let added: Vec<HypothesisId> = addition
                .iter()
                .copied()
                .filter(|&hypothesis| !order.contains(hypothesis))
                .collect();
            let is_same_rule = |member: HypothesisId| {
                added.iter().any(|&added_hypothesis| {
                    added_hypothesis != member
                        && self.get_original(added_hypothesis) == self.get_original(member)
                })
            };
            let replaced: Vec<HypothesisId> =
                members.iter().copied().filter(|&member| is_same_rule(member)).collect();
            // At most one form of each rule is allowed. The only replacement is of a variant by its original.
            let restores_original = matches!((&replaced[..], &added[..]), (&[_], &[hypothesis]) if self.get_variant(hypothesis).is_none());
            if !added.is_empty()
                && !added.iter().any(|&added_hypothesis| is_same_rule(added_hypothesis))
                && (replaced.is_empty() || restores_original)
            {
                changes.push((replaced, added));
            }
        }
        let (trial, threads) = (&self.trial, self.simplifier.threads);
        let mut attempts = parallel::map(threads, &changes, |(dropped, added)| {
            trial.evaluate_change(dropped, added)
        });
        attempts.retain(|attempt| attempt.gain > 1e-9 && !attempt.has_new_error);
        sort_by(&mut attempts, |a, b| b.gain.total_cmp(&a.gain));
        attempts.truncate(MAX_REFINEMENTS);
        let cases = collect_training_cases(self.evidence)?;
        Ok(parallel::map(threads, &attempts, |attempt| {
            HypothesisSubset::new(fit::find_local_optimum(
                &cases,
                &attempt.order,
                &trial.precedence,
                &Deadline::default(),
            ))
        }))
    }

    fn measure_theories(
        &mut self,
        theories: &[HypothesisSubset],
        _: f64,
    ) -> Result<Vec<Option<Measurement>>> {
        let stride = self.log.len().div_ceil(COST_SAMPLE_SIZE).max(1);
        parallel::map(self.simplifier.threads, theories, |subset| {
            let is_error_free = self.evidence.iter_failing_cases(&subset.0).next().is_none();
            is_error_free.then(|| self.measure_order(&subset.0, stride, 1)).transpose()
        })
        .into_iter()
        .collect()
    }
}
