//! A self-contained HTML page, and a CSV of every misclassification. `maud` escapes all text.

mod advice;
mod classes;
mod misclassifications;
mod rules;
mod scores;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use optacc_core::{Result, Theory};
use optacc_data::DatasetOptions;
use optacc_learn::{Learned, Learner, Misclassification, Review, Sample};

use crate::format::ScoreFormat;

/// A review of a theory on labelled data: its scores, what to fix, its misclassifications and the metrics of each rule.
#[must_use]
pub struct Report<'a> {
    theory: &'a Theory,
    /// `None` if the theory was only evaluated.
    learned: Option<&'a Learned>,
    /// The review of the samples that are not held out. All advice is based on it.
    review: Review,
    held_out_review: Option<Review>,
    labels: Vec<String>,
    score_format: ScoreFormat,
    inputs: Vec<(&'a str, String)>,
    has_test_file: bool,
    mistakes_option: Option<&'a str>,
}

impl<'a> Report<'a> {
    /// A report on `theory`, from its `review` on data that was read with `options`.
    pub fn from_review(theory: &'a Theory, review: Review, options: &DatasetOptions) -> Self {
        Self {
            theory,
            learned: None,
            review,
            held_out_review: None,
            labels: options.labels.clone(),
            score_format: ScoreFormat::new(options),
            inputs: Vec::new(),
            has_test_file: false,
            mistakes_option: None,
        }
    }

    /// A report on what was `learned` from `samples`. `theory` is the theory after learning, and `reviewer` is a new
    /// learner for it, with the seed, the holdout and the utility of the learner that was used.
    ///
    /// # Errors
    ///
    /// As for [`Learner::review`].
    pub fn from_learned(
        theory: &'a Theory,
        learned: &'a Learned,
        reviewer: Learner,
        samples: Vec<Sample>,
        options: &DatasetOptions,
    ) -> Result<Self> {
        let (held_out, training): (Vec<_>, Vec<_>) =
            samples.into_iter().partition(reviewer.holding_out());
        let held_out = Vec::from_iter(held_out.into_iter().map(Sample::held_out));
        let reviewer = reviewer.holdout(0.0);
        let report = Self::from_review(theory, reviewer.review(&training)?, options);
        let has_held_out = held_out.iter().any(|sample| sample.weight() > 0.0);
        let held_out_review = has_held_out.then(|| reviewer.review(&held_out)).transpose()?;
        Ok(Self { learned: Some(learned), held_out_review, ..report })
    }

    /// Lists `inputs` under the title, each as a name and a value. Those with an empty value are omitted.
    pub fn with_inputs(self, inputs: Vec<(&'a str, String)>) -> Self {
        Self { inputs, ..self }
    }

    /// Sets whether the held-out samples come from a separate file, which their line numbers then refer to.
    pub fn with_test_file(self, has_test_file: bool) -> Self {
        Self { has_test_file, ..self }
    }

    /// Names the front end's option that writes [`Report::mistakes_to_csv`].
    #[doc(hidden)]
    pub fn with_mistakes_option(self, option: &'a str) -> Self {
        Self { mistakes_option: Some(option), ..self }
    }

    /// The report as one self-contained page.
    pub fn to_html(&self) -> String {
        self.render_page().into_string()
    }

    /// Every misclassified row, with its values.
    pub fn mistakes_to_csv(&self) -> String {
        misclassifications::format_csv(self)
    }

    /// Whether some reviewed samples were held out from learning. With folds, the result is learned from them all.
    fn has_held_out(&self) -> bool {
        self.held_out_review.is_some()
    }

    /// The plural noun for the samples of `review`.
    fn format_reviewed_noun(&self) -> String {
        format!("{}{}", if self.has_held_out() { "training " } else { "" }, self.score_format.noun)
    }

    /// Whether `misclassification` is on a row of a separate test file.
    fn is_from_test_file(&self, misclassification: &Misclassification) -> bool {
        misclassification.is_held_out && self.has_test_file
    }

    /// Returns every misclassification, held out or not, in file order.
    fn list_misclassifications(&self) -> Vec<&Misclassification> {
        let mut misclassifications = Vec::from_iter(
            [&self.review]
                .into_iter()
                .chain(&self.held_out_review)
                .flat_map(|review| &review.mistakes),
        );
        misclassifications.sort_by_key(|misclassification| {
            (self.is_from_test_file(misclassification), misclassification.line)
        });
        misclassifications
    }

    fn render_page(&self) -> Markup {
        let target =
            if self.labels.is_empty() { "the samples".to_owned() } else { self.labels.join(", ") };
        let title = format!(
            "{} for {target}",
            if self.learned.is_some() { "What was learned" } else { "How the rules do" }
        );
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width";
                    title { (title) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (title) }
                    (self.render_inputs())
                    (scores::render_headline(self))
                    (advice::render_section(self))
                    nav { "Below: " a href="#scores" { "scores" } ", " a href="#classes" { "answers" } ", " a href="#mistakes" { "mistakes" } ", "
                        a href="#clashes" { "clashes" } " and " a href="#rules" { "every rule" } "." }
                    (scores::render_section(self))
                    (classes::render_section(self))
                    (misclassifications::render_section(self))
                    (rules::render_conflicts(self))
                    (rules::render_section(self))
                }
            }
        }
    }

    fn render_inputs(&self) -> Markup {
        html! { p.inputs { @for (name, text) in self.inputs.iter().filter(|(_, text)| !text.is_empty()) { span { (name) ": " code { (text) } } " " } } }
    }
}

/// Formats `fraction` as a percentage, which is 0% or 100% only if that is exact.
fn format_percent(fraction: f64) -> String {
    match crate::format::format_percent(fraction).as_str() {
        "0.0%" if fraction > 1e-12 => "<0.1%".to_owned(),
        "100.0%" if fraction < 1.0 - 1e-12 => ">99.9%".to_owned(),
        text => text.to_owned(),
    }
}

fn format_optional_percent(fraction: Option<f64>) -> String {
    fraction.map_or_else(|| "–".to_owned(), format_percent)
}

/// Renders a rule's name as a link to its text.
fn render_rule_link(name: &str) -> Markup {
    html! { a href={ "#rule-" (name) } { code { (name) } } }
}
