//! The outcome of one answer to a sample.

use std::ops::ControlFlow;

use optacc_core::Columns;
use optacc_core::view::get_label;
use optacc_core::view::{MeasuredAnswer, TheoryView};
use serde::{Deserialize, Serialize};

use super::utility::MAX_STEP_CHARGE;
use super::{Sample, Utility};
use crate::{Answer, Result, Theory};

/// A utility value, stored as its bits so that it can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Score(u64);

impl From<f64> for Score {
    fn from(value: f64) -> Self {
        Self(value.to_bits())
    }
}

impl Score {
    #[inline]
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Outcome {
    pub score: Score,
    pub is_correct: bool,
    pub is_categorical: bool,
    /// The deadline expired before the sample could be proved again.
    #[serde(skip)]
    pub is_timed_out: bool,
    /// The query raises an error.
    #[serde(skip)]
    pub is_error: bool,
}

impl Outcome {
    /// The outcome of `answer`, which has the utility `score` when the correct answer is `correct`.
    pub fn new(score: f64, correct: &Answer, answer: &Answer) -> Self {
        Self {
            score: score.into(),
            is_correct: answer.agrees_with(correct),
            is_categorical: answer.is_categorical(),
            is_timed_out: false,
            is_error: false,
        }
    }

    /// The score minus that of `before`. If only `before` has an answer, `abstention_score` replaces the score.
    #[inline]
    pub fn gain_over(self, before: Self, abstention_score: Option<f64>) -> f64 {
        abstention_score
            .filter(|_| before.is_categorical && !self.is_categorical)
            .unwrap_or(self.score.get())
            - before.score.get()
    }
}

pub fn compute_outcome(
    utility: &Utility,
    sample: &Sample,
    answer: &Answer,
    charge: f64,
) -> Result<Outcome> {
    Ok(Outcome::new(utility.score(sample, answer)? - charge, sample.answer(), answer))
}

/// Whether the outcome of `sample` depends only on the value of one field of a row or an input.
pub fn is_field_sample(utility: &Utility, sample: &Sample) -> bool {
    utility.step_charge == 0.0
        && sample.answer_set().is_none()
        && get_label(sample.query()).is_some()
}

/// Returns the outcome of `sample` under the order in force, and whether its query reached a limit.
pub fn evaluate_sample(
    theory: &Theory,
    utility: &Utility,
    sample: &Sample,
) -> Result<(Outcome, bool)> {
    let MeasuredAnswer { answer, steps, variables } = if is_field_sample(utility, sample) {
        MeasuredAnswer {
            answer: theory.ask(sample.query())?,
            steps: 0,
            variables: [Columns::VARIABLE.into()].into_iter().collect(),
        }
    } else {
        TheoryView(theory).measure_query(sample.query())?
    };

    sample.validate(&variables)?;
    let charge = (steps as f64 * utility.step_charge).min(MAX_STEP_CHARGE);
    let Some(correct) = sample.answer_set() else {
        return Ok((
            compute_outcome(utility, sample, &answer, charge)?,
            matches!(answer, Answer::Limit(_)),
        ));
    };
    let mut answers = Vec::new();
    let incomplete_reason = theory.for_each_answer(sample.query(), |bindings| {
        answers.push(Answer::Yes(bindings.clone()));
        ControlFlow::Continue(())
    })?;
    let score = utility.score_set(correct, &answers);
    Ok((
        Outcome {
            score: (score - charge).into(),
            is_correct: score == utility.correct_score() && answers.len() == correct.len(),
            is_categorical: !answers.is_empty(),
            is_timed_out: false,
            is_error: false,
        },
        incomplete_reason.is_some(),
    ))
}
