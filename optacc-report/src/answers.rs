//! The output for each row: the answer for one label, or else every decision.

use std::borrow::Cow;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use optacc_core::Columns;
use optacc_core::view::TheoryView;
use optacc_core::{Account, Answer, Decision, Error, ErrorKind, Result, Theory};
use optacc_core::{Decisions, Explanation};
use optacc_data::{InputRow, JsonWriter, escape_formula, format_cell, format_list_cell};
use optacc_data::{RowSubject, format_cells};

use crate::confidence::ConfidenceFilter;

/// The JSON keys and CSV columns of the output, other than those of the decisions.
const RESERVED_NAMES: [&str; 6] = ["row", "answer", "because", "why", "reply", "explanation"];

/// The format and the optional columns of the output.
#[derive(Clone, Copy)]
pub struct AnswerOptions {
    /// Whether the output is JSON Lines, rather than CSV.
    pub as_json: bool,
    /// Whether the only field is asked as a query, in the column `answer`. Otherwise each decision has a column.
    pub has_label: bool,
    /// Whether there is a column `confidence`.
    pub has_confidence: bool,
    /// Whether there is a column `why`.
    pub has_accounts: bool,
    /// Whether there is a column `explanation`, with the proof of the answer for the label.
    pub has_proofs: bool,
    /// Whether there is a column `error`.
    pub has_errors: bool,
}

impl AnswerOptions {
    /// Whether the output for `fields` uses `name`, so that no copied column can.
    pub fn is_reserved(self, name: &str, fields: &[&str]) -> bool {
        RESERVED_NAMES.contains(&name)
            || self.is_optional_column(name)
            || !self.has_label && fields.contains(&name)
    }

    /// The first of the `fields` whose column would have the name of another column.
    pub fn find_conflicting_field<'f>(self, fields: &[&'f str]) -> Option<&'f str> {
        let is_conflicting = |field: &&str| {
            ["row", "because", "why"].contains(field) || self.is_optional_column(field)
        };
        fields.iter().copied().find(is_conflicting).filter(|_| !self.has_label)
    }

    fn is_optional_column(self, name: &str) -> bool {
        self.has_confidence && name == "confidence" || self.has_errors && name == "error"
    }
}

/// Answers rows and formats the answers. Threads can share it, each with its own [`RowWriter`].
pub struct AnswerFormatter<'a> {
    theory: &'a Theory,
    fields: &'a [&'a str],
    /// The path to each decision about inner records, such as `drivers.status`, that has a column.
    inner_columns: Vec<String>,
    /// The names of the columns that are copied.
    copied_names: Vec<String>,
    confidence_filter: Option<ConfidenceFilter>,
    options: AnswerOptions,
    /// Once this is set, rows are only checked for errors, so they need no account.
    is_output_closed: Arc<AtomicBool>,
}

/// The output of some rows. It is written to memory, which cannot fail.
pub struct RowWriter<'a> {
    formatter: &'a AnswerFormatter<'a>,
    csv: csv::Writer<Vec<u8>>,
    json: Vec<u8>,
}

/// The parts of a row's output, other than its answers and their rules.
struct RowMetadata<'a> {
    row_number: usize,
    copied_cells: &'a [Cow<'a, str>],
    confidence: Option<f64>,
    accounts: &'a [Account],
    explanation: Option<Explanation>,
    error: Option<&'a str>,
}

impl<'a> AnswerFormatter<'a> {
    /// A formatter for the `fields` of `theory`. Accounts are omitted once `is_output_closed` is set.
    pub fn new(
        theory: &'a Theory,
        fields: &'a [&'a str],
        copied_names: Vec<String>,
        confidence_filter: Option<ConfidenceFilter>,
        options: AnswerOptions,
        is_output_closed: Arc<AtomicBool>,
    ) -> Self {
        Self {
            theory,
            fields,
            inner_columns: Vec::new(),
            copied_names,
            confidence_filter,
            options,
            is_output_closed,
        }
    }

    /// Adds the decisions about inner records, which only JSON Lines can hold.
    ///
    /// # Errors
    ///
    /// As for [`Theory::decided_fields`].
    pub fn with_inner_columns(mut self) -> Result<Self> {
        if !self.options.has_label {
            self.inner_columns = TheoryView(self.theory).schema().list_inner_decision_paths()?;
        }
        Ok(self)
    }

    /// The confidence in the answer that the rules `because` gave to `row`.
    fn get_confidence(&self, row: &InputRow, because: &[&str]) -> Option<f64> {
        self.confidence_filter
            .as_ref()?
            .get_confidence(because)
            .filter(|_| row.unseen_value.is_none())
    }

    fn is_withheld(&self, row: &InputRow, because: &[&str]) -> bool {
        self.confidence_filter.as_ref().is_some_and(|confidence_filter| {
            confidence_filter.is_withheld(because, row.unseen_value.is_some())
        })
    }

    /// The names of the columns that hold answers.
    fn iter_answer_names(&self) -> impl Iterator<Item = &str> {
        let fields = if self.options.has_label { &["answer"] } else { self.fields };
        fields.iter().copied().chain(self.inner_columns.iter().map(String::as_str))
    }

    /// An empty buffer for the output of some rows.
    pub fn make_writer(&self) -> RowWriter<'_> {
        RowWriter { formatter: self, csv: csv::Writer::from_writer(Vec::new()), json: Vec::new() }
    }

    /// The header line, which is empty for JSON.
    pub fn format_header(&self) -> Vec<u8> {
        let (
            mut writer,
            AnswerOptions { has_confidence, has_accounts, has_proofs, has_errors, .. },
        ) = (self.make_writer(), self.options);
        let optional = [
            (has_confidence, "confidence"),
            (has_accounts, "why"),
            (has_proofs, "explanation"),
            (has_errors, "error"),
        ]
        .into_iter()
        .filter_map(|(is_set, name)| is_set.then_some(name));
        let copied_headers =
            Vec::from_iter(self.copied_names.iter().map(|name| escape_formula(name)));
        let names = ["row"]
            .into_iter()
            .chain(copied_headers.iter().map(|name| &**name))
            .chain(self.iter_answer_names());
        _ = writer.csv.write_record(names.chain(["because"]).chain(optional));
        writer.finish()
    }
}

/// The decision at `path`, such as `drivers.status`, about each record that has it.
fn list_inner_decisions<'d, 't>(decisions: &'d Decisions<'t>, path: &str) -> Vec<&'d Decision<'t>> {
    let Some((name, rest)) = path.split_once('.') else {
        return decisions.iter().filter(|decision| decision.field() == path).collect();
    };
    let records =
        decisions.inner().filter(|inner| inner.0 == name).flat_map(|(_, inner)| inner.records());
    records.flat_map(|record| list_inner_decisions(record, rest)).collect()
}

impl<'t> RowWriter<'t> {
    /// Returns the output.
    pub fn finish(self) -> Vec<u8> {
        if self.formatter.options.as_json {
            self.json
        } else {
            self.csv.into_inner().unwrap_or_default()
        }
    }

    /// Writes nothing if the row fails or reaches a limit.
    #[inline]
    pub fn write_row(&mut self, row_number: usize, row: &InputRow) -> Result<()> {
        let options = self.formatter.options;
        let accounts = if options.has_accounts && self.is_output_open() {
            self.list_accounts(row)?
        } else {
            Vec::new()
        };
        let metadata = RowMetadata {
            row_number,
            copied_cells: row.copied_cells,
            confidence: None,
            accounts: &accounts,
            explanation: None,
            error: None,
        };
        if options.has_label {
            self.write_answer(row, metadata)
        } else {
            self.write_decisions(row, metadata)
        }
    }

    fn is_output_open(&self) -> bool {
        !self.formatter.is_output_closed.load(Ordering::Relaxed)
    }

    fn list_accounts(&self, row: &InputRow) -> Result<Vec<Account>> {
        let AnswerFormatter { theory, fields, options, .. } = *self.formatter;
        match row.subject {
            RowSubject::Object(input) if !options.has_label => theory.list_accounts(input),
            subject => (0..fields.len())
                .map(|index| theory.account(subject.make_query(fields, index)))
                .collect(),
        }
    }

    /// Writes a row that has no answers, because of `error`.
    pub fn write_failure(&mut self, row_number: usize, copied_cells: &[Cow<str>], error: &Error) {
        let cause = error.diagnostics().first().map_or_else(
            || error.to_string(),
            |diagnostic| format!("{}: {}", diagnostic.location, diagnostic.message),
        );
        let (metadata, names) = (
            RowMetadata {
                row_number,
                copied_cells,
                confidence: None,
                accounts: &[],
                explanation: None,
                error: Some(&cause),
            },
            self.formatter.iter_answer_names(),
        );
        if self.formatter.options.as_json {
            let mut object = JsonWriter::default();
            object.insert("row", &row_number);
            let keys =
                names.map(|name| name.split_once('.').map_or(name, |(outermost, _)| outermost));
            keys.chain(["because"]).for_each(|key| _ = object.insert(key, &()));
            self.write_json(object, &metadata);
        } else {
            self.write_csv(names.map(|_| None), "", &metadata);
        }
    }

    #[inline]
    fn write_answer(&mut self, row: &InputRow, mut metadata: RowMetadata) -> Result<()> {
        let AnswerFormatter { theory, fields, options, .. } = *self.formatter;
        let query = row.subject.make_query(fields, 0);
        let is_list = TheoryView(theory)
            .schema()
            .find_decision(fields[0])
            .is_some_and(|field| field.is_list());
        let decide = || TheoryView(theory).decide_declared(fields[0], &query);
        let (answer, because) = match is_list.then(decide).transpose()?.flatten() {
            Some(list) => (
                list.value()
                    .map_or(Answer::Idk, |items| [(Columns::VARIABLE, items.clone())].into()),
                list.because().to_vec(),
            ),
            None => theory.ask_because(&query)?,
        };
        if let Answer::Limit(reason) = answer {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("`{}` is not known: {reason}", fields[0]),
            ));
        }
        if !answer.is_categorical() {
            decide()?;
        }
        if options.has_proofs && self.is_output_open() {
            metadata.explanation = Some(theory.explain(&query)?);
        }
        metadata.confidence =
            self.formatter.get_confidence(row, &because).filter(|_| answer.is_categorical());
        let answer = if self.formatter.is_withheld(row, &because) { Answer::Idk } else { answer };
        if options.as_json {
            let mut object = JsonWriter::default();
            object
                .insert("row", &metadata.row_number)
                .insert("answer", &answer.value())
                .insert("because", &because)
                .insert("reply", &answer.to_string());

            self.write_json(object, &metadata);
        } else {
            self.write_csv(
                [answer.value().map(if is_list { format_list_cell } else { format_cell })],
                &because.join(" "),
                &metadata,
            );
        }
        Ok(())
    }

    fn write_decisions(&mut self, row: &InputRow, mut metadata: RowMetadata) -> Result<()> {
        let formatter = self.formatter;
        let decisions = row.subject.decide(formatter.theory)?;
        // The row is correct only if all its decisions are, so its confidence is the minimum of theirs.
        let answered = decisions.iter().filter(|decision| decision.value().is_some());
        metadata.confidence = answered
            .filter_map(|decision| formatter.get_confidence(row, decision.because()))
            .reduce(f64::min);
        let is_withheld = |decision: &Decision| formatter.is_withheld(row, decision.because());
        if formatter.options.as_json {
            let (mut object, mut because) = (JsonWriter::default(), JsonWriter::default());
            object.insert("row", &metadata.row_number).extend(JsonWriter::from_fields(&decisions));
            for decision in decisions.iter() {
                because.insert(decision.field(), decision.because());
                if is_withheld(decision) {
                    object.insert(decision.field(), &());
                }
            }
            if decisions.inner().len() > 0 {
                for (path, decision) in
                    decisions.list_with_paths().iter().filter(|(path, _)| path.contains('.'))
                {
                    because.insert(path, decision.because());
                }
            }
            object.insert("because", &because);
            self.write_json(object, &metadata);
        } else {
            let mut because: Vec<&str> = Vec::new();
            let mut add_rules = |decision: &Decision<'t>| {
                decision
                    .because()
                    .iter()
                    .for_each(|rule| because.extend((!because.contains(rule)).then_some(rule)));
            };
            decisions.iter().for_each(&mut add_rules);
            let format_inner_cell = |path: &String| {
                let inner_decisions = list_inner_decisions(&decisions, path);
                inner_decisions.iter().copied().for_each(&mut add_rules);
                Some(format_cells(inner_decisions.iter().map(|decision| decision.value())))
            };
            let inner_cells = Vec::from_iter(formatter.inner_columns.iter().map(format_inner_cell));
            let answers = decisions.iter().map(|decision| {
                decision.value().filter(|_| !is_withheld(decision)).map(format_list_cell)
            });
            self.write_csv(answers.chain(inner_cells), &because.join(" "), &metadata);
        }
        Ok(())
    }

    #[inline]
    fn write_csv(
        &mut self,
        answers: impl IntoIterator<Item = Option<String>>,
        because: &str,
        metadata: &RowMetadata,
    ) {
        let (options, mut write_cell) =
            (self.formatter.options, |cell: &str| _ = self.csv.write_field(cell));
        write_cell(itoa::Buffer::new().format(metadata.row_number));
        metadata.copied_cells.iter().for_each(|text| write_cell(&escape_formula(text)));
        answers.into_iter().for_each(|answer| write_cell(&answer.unwrap_or_default()));
        write_cell(because);
        if options.has_confidence {
            write_cell(
                &metadata.confidence.map_or(String::new(), |confidence| confidence.to_string()),
            );
        }
        if options.has_accounts {
            write_cell(
                &Vec::from_iter(metadata.accounts.iter().map(ToString::to_string)).join("\n"),
            );
        }
        if options.has_proofs {
            write_cell(&escape_formula(
                &metadata.explanation.as_ref().map_or(String::new(), ToString::to_string),
            ));
        }
        _ = self.csv.write_record(
            options
                .has_errors
                .then(|| escape_formula(metadata.error.unwrap_or_default()).into_owned()),
        );
    }

    fn write_json(&mut self, mut object: JsonWriter, metadata: &RowMetadata) {
        let options = self.formatter.options;
        self.formatter
            .copied_names
            .iter()
            .zip(metadata.copied_cells)
            .for_each(|(name, text)| _ = object.insert(name, text));
        if options.has_confidence {
            object.insert("confidence", &metadata.confidence);
        }
        match metadata.accounts.first() {
            Some(account) if options.has_label => _ = object.insert("why", account),
            _ if options.has_accounts && !options.has_label => {
                _ = object.insert("why", metadata.accounts)
            }
            _ => {}
        }
        if options.has_proofs {
            object.insert("explanation", &metadata.explanation);
        }
        if options.has_errors {
            object.insert("error", &metadata.error);
        }
        _ = writeln!(self.json, "{object}");
    }
}
