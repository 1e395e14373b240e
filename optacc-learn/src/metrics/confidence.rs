//! The probability that an answer is correct, estimated from the rule that concluded it.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use optacc_core::view::{HypothesisId, Set, TheoryView};
use optacc_grammar::{Span, SpannedDiagnostic, compute_checksum, make_error};
use optacc_runtime::DiagnosticCode;

use super::Precision;
use crate::evidence::{Evidence, Order, Partition};
use crate::rules::Conclusion;
use crate::{Error, ErrorKind, Result, Theory, annotations};

const HEADING: &str = "// The confidence in each rule's answers follows. It holds for rules and an order with the checksum ";
const LINE_PREFIX: &str = "// confidence: ";

/// The weight, in samples, of the prior: the theory's overall accuracy. It keeps a rule with few samples from
/// getting an extreme confidence.
const PRIOR_WEIGHT: f64 = 2.0;
/// Selection bias: a rule chosen for its few errors makes about this times √(conditions × errors) more on new samples.
const SELECTION_BIAS_FACTOR: f64 = 1.1;
/// Choosing a rule's rank causes about as much selection bias as choosing this fraction of a condition.
const RANK_CHOICE_WEIGHT: f64 = 0.2;

/// For each rule, the probability that its answers are correct. It displays as comments for a learned file.
///
/// ```
/// use optacc::{Confidence, Learner, Sample, Theory};
///
/// let rules = "default dove: Pacifist; default hawk: !Pacifist;";
/// let log = (0..100).map(|n| Sample::new("Pacifist", n % 5 == 0));
/// let learned = Learner::new(&Theory::parse(rules)?).holdout(0.0).learn(log)?;
///
/// let theory = Theory::parse(&format!("{rules}\n{learned}"))?;
/// let (_, because) = theory.ask_because("Pacifist")?;
/// let confidence = Confidence::read(&theory)?.of(&because);
/// assert!(confidence.is_some_and(|confidence| (0.75..0.8).contains(&confidence)));
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(transparent))]
pub struct Confidence {
    rules: BTreeMap<String, f64>,
    /// The checksum of the rules and the order for which the probabilities are valid.
    #[cfg_attr(feature = "serde", serde(skip))]
    checksum: u32,
}

impl Confidence {
    /// Reads the probabilities from a learned file among the sources of `theory`.
    ///
    /// # Errors
    ///
    /// There are none, or the rules or their order have changed since they were learned.
    pub fn read(theory: &Theory) -> Result<Self> {
        let (sources, comments) = (TheoryView(theory).sources(), TheoryView(theory).comments());
        let make_error = |span: Span, message: &str| {
            make_error(
                ErrorKind::Theory,
                &[SpannedDiagnostic::error(
                    DiagnosticCode::StaleLearnedFile,
                    span,
                    message,
                    "learn again, starting from this file",
                )],
                sources,
            )
        };
        let heading = comments.find_by_prefix(HEADING).last().map(|(comment, _)| comment.span).ok_or_else(|| {
            Error::new(ErrorKind::Theory, "no file of this theory has confidence values; add one that `learn` or `induce` wrote")
        })?;
        let mut confidence = Self::default().with_checksum_of(theory);
        if sources.text(heading).trim_end() != confidence.format_heading() {
            return Err(make_error(
                heading,
                "the rules or their order have changed since these confidence values were learned",
            ));
        }
        for (line, entry) in annotations::read_entries(comments, LINE_PREFIX)
            .filter(|(line, _)| line.start > heading.start)
        {
            let probability = entry
                .and_then(|(name, probability)| Some((name.to_owned(), probability.parse().ok()?)));
            let probability =
                probability.filter(|(_, probability)| (0.0..=1.0).contains(probability));
            confidence.rules.extend([probability.ok_or_else(|| {
                make_error(line, "this is not a list of rules, each with a probability")
            })?]);
        }
        Ok(confidence)
    }

    /// The confidence in an answer, given the rules behind it as [`Theory::ask_because`] or `Decision::because` names them.
    /// `None` if a fact or a hard rule gave the answer, or if no label was learned from for that decision.
    pub fn of<S: AsRef<str>>(&self, because: &[S]) -> Option<f64> {
        self.rules.get(because.first()?.as_ref()).copied()
    }

    /// `get_condition_count` returns the number of conditions of an induced rule, and `None` for an authored one.
    pub(crate) fn estimate_from_evidence(
        evidence: &Evidence,
        theory: &Theory,
        order: &Order,
        get_condition_count: impl Fn(&str) -> Option<usize>,
    ) -> Self {
        let view = TheoryView(theory);
        let (mut decider_precisions, mut overall) =
            (vec![Precision::default(); view.hypothesis_count()], Precision::default());
        for (case, tally) in evidence.iter_cases(Partition::Training) {
            let outcome = case.compute_outcome(order.ranks());
            let deciders =
                if outcome.is_categorical { case.find_deciders(order) } else { continue };
            deciders.iter().for_each(|&rule| {
                decider_precisions[rule].add(tally, f64::from(outcome.is_correct))
            });
            overall.add(tally, f64::from(outcome.is_correct));
        }
        // A rule that decided no sample still gets the prior, if others that conclude the same predicate did.
        let conclusions = Conclusion::list_all(theory);
        let get_predicate =
            |rule: HypothesisId| conclusions[rule].as_ref().map(|conclusion| &conclusion.predicate);
        let rules = || order.sequence().iter().copied();
        let labelled_predicates = Set::from_iter(
            rules()
                .filter(|&rule| decider_precisions[rule].effective_count() > 0.0)
                .filter_map(get_predicate),
        );
        let has_probability = |&rule: &HypothesisId| {
            decider_precisions[rule].effective_count() > 0.0
                || get_predicate(rule)
                    .is_some_and(|concluded| labelled_predicates.contains(concluded))
        };

        let precisions = evidence.compute_precisions(order);
        let prior = (overall.effective_count() * overall.correct_fraction() + 0.5)
            / (overall.effective_count() + 1.0);
        let estimate_probability = |rule: HypothesisId| {
            let (sample_count, name) =
                (decider_precisions[rule].effective_count(), view.get_name(rule));
            let choice_count = get_condition_count(name)
                .map_or(RANK_CHOICE_WEIGHT, |condition_count| condition_count.max(1) as f64);
            let error_count = sample_count * (1.0 - decider_precisions[rule].correct_fraction());
            let selection_bias = SELECTION_BIAS_FACTOR
                * (choice_count * (error_count.min(sample_count - error_count) + 0.1)).sqrt();
            let correct_count = (sample_count - error_count - selection_bias)
                .max((sample_count - error_count) / 2.0);
            // A rule that applied but was always overruled gets no more than its own smoothed precision.
            let prior = precisions[rule]
                .filter(|_| sample_count == 0.0)
                .map_or(prior, |precision| precision.estimate_smoothed().0.min(prior));
            let probability =
                (correct_count + PRIOR_WEIGHT * prior) / (sample_count + PRIOR_WEIGHT);
            (name.to_owned(), (probability * 1000.0).round().clamp(1.0, 999.0) / 1000.0)
        };
        let theory = TheoryView(theory).with_unchecked_order(order.sequence().to_vec());
        Self {
            rules: rules()
                .filter(|&rule| !view.is_hard(rule))
                .filter(has_probability)
                .map(estimate_probability)
                .collect(),
            checksum: 0,
        }
        .with_checksum_of(&theory)
    }

    /// Returns the same probabilities, with the checksum of `theory`, which must have the same rules in the same order.
    pub(crate) fn with_checksum_of(self, theory: &Theory) -> Self {
        let combined_checksum = TheoryView(theory)
            .compute_checksum()
            .wrapping_add(compute_checksum(&theory.order().join(" ")));
        Self { checksum: combined_checksum as u32, ..self }
    }

    fn format_heading(&self) -> String {
        format!("{HEADING}{:08x}.", self.checksum)
    }

    /// Whether `line` is one of the comments that store the probabilities.
    pub(crate) fn is_comment(line: &str) -> bool {
        line.starts_with(HEADING) || line.starts_with(LINE_PREFIX)
    }
}

impl Display for Confidence {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.rules.is_empty() {
            writeln!(f, "{}", self.format_heading())?;
        }
        annotations::write_entries(
            f,
            LINE_PREFIX,
            self.rules.iter().map(|(name, probability)| (name, format!("{probability:.3}"))),
        )
    }
}
