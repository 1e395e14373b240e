//! Detailed evaluation of a theory on labelled samples: by rule, by class and by misclassified sample.

use optacc_core::view::{self, HypothesisId, OrderedMap, TheoryView, sort_by, sort_by_key};

use super::Learner;
use crate::evidence::{Order, Partition, for_each_sample, no_samples_error};
use crate::induction::format_field_path;
use crate::metrics::{ClassMetrics, Estimate, RuleMetrics};
use crate::{Answer, Result, Sample, Utility, Value};

/// The result of [`Learner::review`].
///
/// ```
/// use optacc::{Learner, Sample, Theory};
///
/// let theory = Theory::parse("default dove: Pacifist(x); default hawk: Republican(x) => !Pacifist(x); fact Republican(Nixon);")?;
/// let log = [Sample::new("Pacifist(Nixon)", false), Sample::new("Pacifist(Penn)", true)];
/// let review = Learner::new(&theory).review(&log)?;
/// assert_eq!(review.rules[0].figures.right, Some(0.5));
/// assert_eq!(review.mistakes[0].because, ["dove"]);
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Review {
    /// The score on all the samples.
    pub estimate: Estimate,
    /// The baseline and the recall of each class on all the samples, as [`Learned::training_classes`](crate::Learned::training_classes) describes.
    pub class_metrics: Option<ClassMetrics>,
    /// Each rule in force, best first. The hard rules between decisions come before the others.
    pub rules: Vec<ReviewedRule>,
    /// Each answer that is correct or predicted for some sample, the most frequent first.
    pub classes: Vec<Class>,
    /// Each sample whose answer is not correct, in the order of the log.
    pub mistakes: Vec<Misclassification>,
}

/// A rule's source text, with its metrics.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ReviewedRule {
    /// Its statement.
    pub text: String,
    /// The `///` comment above that.
    pub reason: Option<String>,
    /// It is a fact or a constraint, which no order can move.
    pub is_hard: bool,
    /// Its metrics.
    pub figures: RuleMetrics,
}

/// How well one answer is predicted. Fractions are by weight.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Class {
    /// The decision that the answer belongs to. It is empty for samples that are not rows or inputs.
    pub decision: String,
    /// The answer's [`Answer::label`].
    pub label: String,
    /// The number of samples for which it is correct.
    pub samples: u64,
    /// The number of samples for which it is predicted.
    pub given: u64,
    /// The fraction of those for which it is correct. `None` if it is never predicted.
    pub precision: Option<f64>,
    /// The fraction of the samples for which it is correct that get it. `None` if there are none.
    pub recall: Option<f64>,
    /// Each other answer that its samples get, with their count, the most frequent first.
    pub taken_for: Vec<(String, u64)>,
}

/// A sample whose answer is wrong, or is `IDK`.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Misclassification {
    /// The line that was given to [`Sample::at_line`].
    pub line: Option<u64>,
    /// Whether the learner holds the sample out.
    pub is_held_out: bool,
    /// The decision that is asked for, or else the query.
    pub asked: String,
    /// The correct answer.
    pub correct: Answer,
    /// The theory's answer.
    pub given: Answer,
    /// The score of `correct` minus that of `given`, times the sample's weight.
    pub loss: f64,
    /// The deciding rule, and then those behind its conditions.
    pub because: Vec<String>,
    /// The cells of its row, or the fields of its input that hold one value.
    pub values: Vec<(String, Value)>,
}

/// The total weights of the samples for which a class is correct, for which it is predicted, and for which it is both.
type ClassWeights = [f64; 3];

impl Learner<'_> {
    /// Reviews the order in force on `log`. `classes` is computed on the held-out samples, if there are any,
    /// and everything else on all samples.
    ///
    /// # Errors
    ///
    /// As for [`Learner::gather`], or no sample has any weight.
    pub fn review(&self, log: &[Sample]) -> Result<Review> {
        let (view, order) = (TheoryView(&self.theory), Order::from_theory(&self.theory));
        let evidence = self.gather_evidence(
            &self.theory,
            &mut log.iter(),
            &self.create_deadline(),
            &mut |_| false,
            &mut |_, _| {},
        )?;
        if evidence.is_partial {
            return Err(super::stopped_error());
        }
        let mut metrics = evidence.compute_rule_metrics(&order);
        let review_rule = |&rule: &HypothesisId| ReviewedRule {
            text: view.get_span(rule).map_or("", |span| view.sources().text(span)).to_owned(),
            reason: view
                .find_rule(rule)
                .and_then(|(rule, _)| rule.doc.as_deref())
                .map(String::from),
            is_hard: view.is_hard(rule),
            figures: std::mem::take(&mut metrics[rule]),
        };
        let rules = order.sequence().iter().map(review_rule).collect();

        let has_held_out = {
            let mut should_hold_out = self.holding_out();
            log.iter().any(|sample| should_hold_out(sample) && sample.weight() > 0.0)
        };
        let (mut classes, mut misclassifications, mut should_hold_out) =
            (OrderedMap::default(), Vec::new(), self.holding_out());
        let (theory, utility, default_utility) = (&self.theory, &self.utility, Utility::default());
        let evaluate = |sample: &Sample| {
            let (predicted, because) = theory.ask_because(sample.query())?;
            let is_correct = match sample.answer_set() {
                Some(_) => {
                    crate::evidence::evaluate_sample(theory, &default_utility, sample)?.0.is_correct
                }
                None => predicted.agrees_with(sample.answer()),
            };
            let loss = match sample.answer_set() {
                _ if is_correct => 0.0,
                Some(_) => {
                    utility.correct_score()
                        - crate::evidence::evaluate_sample(theory, utility, sample)?.0.score.get()
                }
                None => {
                    utility.score(sample, sample.answer())? - utility.score(sample, &predicted)?
                }
            };
            Ok((predicted, because, is_correct, sample.weight() * loss))
        };
        for_each_sample(&mut log.iter(), self.thread_count, &evaluate, &mut |sample,
                                                                             (
            predicted,
            because,
            is_correct,
            loss,
        )| {
            let is_held_out = should_hold_out(sample);
            if sample.weight() > 0.0 && is_held_out == has_held_out && sample.answer_set().is_none()
            {
                update_class_counts(&mut classes, sample, &predicted, is_correct);
            }
            if sample.weight() > 0.0 && !is_correct {
                misclassifications.push(Misclassification::new(
                    sample,
                    predicted,
                    &because,
                    is_held_out,
                    loss,
                ));
            }
        })?;

        let finalize_class =
            |(mut class, [correct, predicted, true_positive]): (Class, ClassWeights)| {
                sort_by_key(&mut class.taken_for, |&(_, count)| std::cmp::Reverse(count));
                Class {
                    precision: (predicted > 0.0).then(|| true_positive / predicted),
                    recall: (correct > 0.0).then(|| true_positive / correct),
                    ..class
                }
            };
        let mut classes = Vec::from_iter(classes.into_values().map(finalize_class));
        sort_by(&mut classes, |a, b| a.decision.cmp(&b.decision).then(b.samples.cmp(&a.samples)));
        Ok(Review {
            estimate: evidence
                .estimate_score(Partition::Training, &order)
                .ok_or_else(no_samples_error)?,
            class_metrics: ClassMetrics::new(
                &evidence.evaluate_classes(Partition::Training, &order, &self.utility),
                evidence.utility_range,
            ),
            rules,
            classes,
            mistakes: misclassifications,
        })
    }
}

fn update_class_counts(
    classes: &mut OrderedMap<[String; 2], (Class, ClassWeights)>,
    sample: &Sample,
    predicted: &Answer,
    is_correct: bool,
) {
    let decision = view::get_label(sample.query()).unwrap_or_default();
    let mut update = |answer: &Answer, apply: &dyn Fn(&mut Class, &mut ClassWeights)| {
        let init_class = |[decision, label]: &[String; 2]| {
            (
                Class { decision: decision.clone(), label: label.clone(), ..Class::default() },
                [0.0; 3],
            )
        };
        let (class, weights) =
            classes.entry([decision.to_owned(), answer.label()]).or_insert_with_key(init_class);
        apply(class, weights);
    };
    update(sample.answer(), &|class, [correct, _, true_positive]| {
        (class.samples, *correct) = (class.samples + 1, *correct + sample.weight());
        if is_correct {
            *true_positive += sample.weight();
        } else if let Some((_, count)) =
            class.taken_for.iter_mut().find(|(label, _)| *label == predicted.label())
        {
            *count += 1;
        } else {
            class.taken_for.push((predicted.label(), 1));
        }
    });
    if predicted.is_categorical() {
        update(predicted, &|class, [_, weight, _]| {
            (class.given, *weight) = (class.given + 1, *weight + sample.weight())
        });
    }
}

impl Misclassification {
    fn new(
        sample: &Sample,
        predicted: Answer,
        because: &[&str],
        is_held_out: bool,
        loss: f64,
    ) -> Self {
        let query = sample.query();
        let mut values = Vec::new();
        if let Some((columns, cells)) = view::get_row(query) {
            for ((header, ..), cell) in view::iter_column_names(columns).zip(cells) {
                if let Some(value) = cell {
                    values.push((header.to_owned(), value.clone()));
                }
            }
        }
        for (owner, name, value) in view::iter_scalar_fields(query) {
            values.push((format_field_path(owner, name), value.clone()));
        }
        Self {
            line: sample.line(),
            is_held_out,
            asked: view::get_label(query).map_or_else(|| query.to_string(), str::to_owned),
            correct: sample.answer().clone(),
            given: predicted,
            loss,
            because: because.iter().map(|&rule| rule.to_owned()).collect(),
            values,
        }
    }
}
