//! The tests of a rulebook: its `//?` comments, and cases whose answers are known.

use std::fmt::{self, Display, Formatter};

use optacc_core::data::JsonObject;
use optacc_core::view::{Field, OrderedSet, TheoryView};
use optacc_core::{Answer, Error, ErrorKind, Input, Query, Result, Theory, Value};
use optacc_grammar::{Span, SpannedDiagnostic, make_error};
use optacc_runtime::DiagnosticCode;
use serde::Serialize;

use crate::Outcome;
use crate::expectation::{Expectation, collect_inner_labels, parse_expectations};
use crate::inner::{check_own_decision, find_decided_input, flatten_inner_decisions};
use crate::listing::{MAX_DISPLAYED, write_omitted_count};
use crate::outcome::is_same_answer;

const PREFIX: &str = "//?";
const ARROW: &str = "==>";

/// Runs the tests of a theory, and stores their results. It displays as a report.
///
/// ```
/// use optacc::{Theory, upkeep::Tests};
///
/// let theory = Theory::parse(r#"decide rate: Child | Adult;
///     default child: c.age < 18 => c.rate = Child;
///     default adult: c.rate = Adult;
///     //? Ann.rate = ?r ==> Yes[?r = Adult]
///     //? {"age": 40} ==> {"rate": "Adult"}"#)?;
/// let tests = Tests::in_comments(&theory)?;
/// assert_eq!((tests.passed(), tests.failures().len()), (2, 0));
/// assert_eq!(tests.unexercised(), ["child"]);
/// # Ok::<(), optacc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tests<'t> {
    theory: &'t Theory,
    passed_count: u64,
    failures: Vec<Failure>,
    /// The rules in force that no answer has depended on so far.
    unexercised: OrderedSet<&'t str>,
}

/// A test that failed. It displays as a line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The source location of the test.
    pub place: String,
    /// The query, or the decision.
    pub asked: String,
    /// The expected answer.
    pub wanted: String,
    /// The actual answer, with the deciding rule, or else the error that the query raised.
    pub given: String,
}

impl Display for Failure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: `{}` should give {}, but gives {}",
            self.place, self.asked, self.wanted, self.given
        )
    }
}

impl<'t> Tests<'t> {
    /// Runs every `//? QUERY ==> REPLY` and `//? {INPUT} ==> {DECISIONS}` comment in the theory's files.
    ///
    /// # Errors
    ///
    /// Every comment that is not a test of one of those forms, or whose query or input is invalid.
    pub fn in_comments(theory: &'t Theory) -> Result<Self> {
        let mut tests = Self {
            theory,
            passed_count: 0,
            failures: Vec::new(),
            unexercised: theory.order().into_iter().collect(),
        };
        let sources = TheoryView(theory).sources();
        let diagnostics = Vec::from_iter(
            TheoryView(theory)
                .comments()
                .iter()
                .filter(|comment| comment.text.starts_with(PREFIX))
                .filter_map(|comment| tests.run_comment(comment.span).err()),
        );
        if diagnostics.is_empty() {
            Ok(tests)
        } else {
            Err(make_error(ErrorKind::Theory, &diagnostics, sources))
        }
    }

    fn run_comment(&mut self, span: Span) -> Result<(), SpannedDiagnostic> {
        let sources = TheoryView(self.theory).sources();
        let make_diagnostic = |cause: &dyn Display| {
            SpannedDiagnostic::error(
                DiagnosticCode::InvalidComment,
                span,
                format!("this test cannot be run: {cause}"),
                "write `//? QUERY ==> REPLY`, or `//? {\"age\": 17} ==> {\"rate\": \"Child\"}`",
            )
        };
        let diagnose_error = |error: Error| {
            error.diagnostics().first().map_or_else(
                || make_diagnostic(&error),
                |first| make_diagnostic(&format_args!("{}; {}", first.message, first.help)),
            )
        };
        let (text, location) = (&sources.text(span)[PREFIX.len()..], sources.get_location(span));
        let location = format!("{}:{}", location.file, location.line);
        // The arrow may also occur in a string, so take the first one that follows an even number of quotes.
        let is_outside_string = |&(offset, _): &(usize, _)| {
            text[..offset]
                .replace("\\\\", "")
                .replace("\\\"", "")
                .matches('"')
                .count()
                .is_multiple_of(2)
        };
        let (offset, _) = text
            .match_indices(ARROW)
            .find(is_outside_string)
            .ok_or_else(|| make_diagnostic(&"it has no `==>`"))?;
        let (subject, expected) = (text[..offset].trim(), text[offset + ARROW.len()..].trim());
        if subject.starts_with('{') {
            self.run_record(&location, subject, expected).map_err(diagnose_error)
        } else {
            self.run_query(&location, subject, expected).map_err(diagnose_error)
        }
    }

    fn run_query(&mut self, location: &str, query: &str, expected: &str) -> Result<()> {
        let is_expected = |answer: &Answer, expected_text: &str| -> Result<bool> {
            Ok(expected_text == answer.to_string()
                || expected_text != "IDK (limit)"
                    && expected_text
                        .parse::<Answer>()
                        .map(|parsed| parsed == *answer || parsed.agrees_with(answer))?)
        };
        let (answer, because) = match self.theory.ask_because(query) {
            Err(error) if error.kind() == ErrorKind::BuiltIn => {
                self.record_error(location, query, expected.to_owned(), &error);
                return Ok(());
            }
            result => result?,
        };
        let is_passed = is_expected(&answer, expected).or_else(|_| {
            expected.split(" or ").try_fold(false, |is_passed, expected_text| {
                is_expected(&answer, expected_text.trim()).map(|is_match| is_passed || is_match)
            })
        })?;
        let rule = because.first().map_or(String::new(), |rule| format!(" ({rule})"));
        self.record_result(is_passed, &because, || Failure {
            place: location.to_owned(),
            asked: query.to_owned(),
            wanted: expected.to_owned(),
            given: format!("{answer}{rule}"),
        });
        Ok(())
    }

    fn run_record(&mut self, location: &str, input: &str, expected: &str) -> Result<()> {
        let parse = |text| {
            JsonObject::parse(text)
                .map_err(|error| error.with_context(&format!("`{text}` is not a JSON object")))
        };
        let (mut merged, expected) = (parse(input)?, parse(expected)?);
        let theory = self.theory;
        let record = TheoryView(theory).find_input_record()?;
        let (mut own_fields, mut inner_entries) = (Vec::new(), Vec::new());
        for (name, value) in &expected.entries {
            if let Some(field) = record.and_then(|record| find_decided_input(theory, record, name))
            {
                inner_entries.push((field, *value));
            } else {
                check_own_decision(theory, name)?;
                own_fields.push((name.clone(), *value));
            }
        }
        // The expected values become the labels of the input, which checks their types.
        merged.entries.retain(|(key, _)| own_fields.iter().all(|(name, _)| name != key));
        merged.entries.extend(own_fields.iter().cloned());
        let input = theory.input_from_object(&merged)?;
        let mut expectations = Vec::new();
        for (Field { name, value_type, .. }, value) in inner_entries {
            expectations.extend(parse_expectations(
                theory,
                value_type,
                name,
                merged.get(name),
                value,
            )?);
        }
        if own_fields.is_empty() && expectations.is_empty() {
            return Err(Error::new(ErrorKind::Data, "it has no expected decision"));
        }
        for (field, _) in &own_fields {
            if !TheoryView(theory).is_label(field) {
                return Err(Error::new(
                    ErrorKind::Data,
                    format!("the rules do not decide `{field}`"),
                ));
            }
            self.run_case(location, field, input.query(field), input.label(field));
        }
        if !expectations.is_empty() {
            self.run_inner_cases(location, &input, &expectations);
        }
        Ok(())
    }

    /// Tests each decision about an inner record that has a value in `json_text`, from which `input` was read.
    /// `location` identifies the case in a failure.
    ///
    /// # Errors
    ///
    /// `json_text` is not a JSON object, or such a value is not of its decision's type.
    pub fn run_inner_labels(
        &mut self,
        location: &str,
        input: &Input,
        json_text: &str,
    ) -> Result<()> {
        let Some(record) = TheoryView(self.theory).find_input_record()? else { return Ok(()) };
        let (object, mut expectations) = (JsonObject::parse(json_text)?, Vec::new());
        collect_inner_labels(self.theory, record, "", &object, &mut expectations)?;
        if !expectations.is_empty() {
            self.run_inner_cases(location, input, &expectations);
        }
        Ok(())
    }

    fn run_inner_cases(&mut self, location: &str, input: &Input, expectations: &[Expectation]) {
        let result = self.theory.decide(input);
        let decisions = result.as_ref().map(flatten_inner_decisions);
        for (path, expected) in expectations {
            let outcome = decisions.as_ref().map_err(|&error| error.clone()).map(|decisions| {
                decisions.get(path).copied().map(Outcome::from_decision).unwrap_or_default()
            });
            self.record_outcome(location, path, expected.as_ref(), outcome);
        }
    }

    /// Tests that `query` for `decision` gives the `expected` value, or no value if that is `None`.
    /// It fails if `decision` is in doubt, or is `required` and has no value.
    /// `location` identifies the case in a failure.
    pub fn run_case(
        &mut self,
        location: &str,
        decision: &str,
        query: Query,
        expected: Option<&Value>,
    ) {
        let outcome = Outcome::decide_field(self.theory, decision, &query);
        self.record_outcome(location, decision, expected, outcome);
    }

    fn record_outcome(
        &mut self,
        location: &str,
        decision: &str,
        expected: Option<&Value>,
        outcome: Result<Outcome>,
    ) {
        let format_expected = || Outcome::new(expected.cloned(), &[]).to_string();
        let outcome = outcome.and_then(|outcome| match outcome.error {
            Some(message) => Err(Error::new(ErrorKind::Undecided, message)),
            None => Ok(outcome),
        });
        match outcome {
            Ok(actual) => {
                let because = Vec::from_iter(actual.because.iter().map(String::as_str));
                self.record_result(
                    is_same_answer(actual.value.as_ref(), expected),
                    &because,
                    || Failure {
                        place: location.to_owned(),
                        asked: decision.to_owned(),
                        wanted: format_expected(),
                        given: actual.to_string(),
                    },
                )
            }
            Err(error) => self.record_error(location, decision, format_expected(), &error),
        }
    }

    fn record_error(&mut self, location: &str, subject: &str, expected: String, error: &Error) {
        let cause = error
            .diagnostics()
            .first()
            .map_or_else(|| error.to_string(), |first| first.message.clone());
        self.failures.push(Failure {
            place: location.to_owned(),
            asked: subject.to_owned(),
            wanted: expected,
            given: format!("an error: {cause}"),
        });
    }

    fn record_result(
        &mut self,
        is_passed: bool,
        because: &[&str],
        make_failure: impl FnOnce() -> Failure,
    ) {
        because.iter().for_each(|&rule| _ = self.unexercised.shift_remove(rule));
        self.passed_count += u64::from(is_passed);
        self.failures.extend((!is_passed).then(make_failure));
    }

    /// The number of tests that passed. A case counts once for each decision that it tests.
    pub fn passed(&self) -> u64 {
        self.passed_count
    }

    /// The tests that failed, in the order run.
    pub fn failures(&self) -> &[Failure] {
        &self.failures
    }

    /// The rules in force that no test's answer depends on, best first.
    pub fn unexercised(&self) -> Vec<&'t str> {
        self.unexercised.iter().copied().collect()
    }
}

impl Display for Tests<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.failures
            .iter()
            .take(MAX_DISPLAYED)
            .try_for_each(|failure| writeln!(f, "{failure}"))?;
        write_omitted_count(f, self.failures.len())?;
        writeln!(f, "{} passed, {} failed", self.passed_count, self.failures.len())?;
        if self.unexercised.is_empty() {
            Ok(())
        } else {
            writeln!(f, "Rules that no test exercises: {}", self.unexercised().join(", "))
        }
    }
}
