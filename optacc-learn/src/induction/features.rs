//! Encodes the columns of a table, or the fields of an input, as features that an induced rule can test.

use std::fmt::{self, Display, Formatter};

use optacc_core::view::{
    self, Map, OrderedMap, OrderedSet, Set, TheoryView, Type, sort_by, sort_by_key,
};
use optacc_core::{ColumnKind, Columns};

use super::identifier::{MIN_IDENTIFIERS, is_identifier};
use super::search::{Code, EncodedCells, MISSING};
use super::upstream::UpstreamDecision;
use super::{InductionSettings, words};
use crate::{Error, ErrorKind, Result, Sample, Theory, Value};

/// Only the most frequent texts of a column, up to this many, can appear in a rule.
const MAX_CATEGORIES: usize = 250;

/// A column that was excluded from rule induction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct LeftOut {
    /// Its header, or the path to the field.
    pub column: String,
    /// Why it was excluded.
    pub cause: Cause,
}

/// Why a column was excluded from rule induction. It displays as the end of a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Cause {
    /// It appears to be a row identifier.
    Identifier,
    /// Its header is not a name that a rule can use.
    Unnameable,
    /// The theory declares a record, which has no such field.
    Undeclared,
    /// Some rule concludes it.
    Concluded,
    /// It has values of several types, such as numbers and texts.
    Mixed,
    /// It holds dates, timestamps or years, so future rows will be beyond any threshold. A rule may still test whether
    /// it is missing.
    Temporal,
    /// Another header maps to the same name.
    Duplicate,
}

impl Cause {
    /// The cause in a word or two.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Identifier => "identifier",
            Self::Unnameable => "invalid name",
            Self::Undeclared => "not in the record",
            Self::Concluded => "concluded by rules",
            Self::Mixed => "mixed types",
            Self::Temporal => "date or year",
            Self::Duplicate => "duplicate",
        }
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Identifier => "they look like identifiers",
            Self::Unnameable => "their headers are not names, or are the names of rules",
            Self::Undeclared => "the record does not declare them",
            Self::Concluded => "rules conclude them",
            Self::Mixed => "they mix numbers or dates with other values",
            Self::Temporal => "they hold dates or years, which new rows will lie beyond",
            Self::Duplicate => "their headers are duplicates of others",
        })
    }
}

/// Maps the codes of one `BinnedColumn` back to source text.
pub struct Feature {
    /// The path from the subject, such as `customer.tier`.
    pub path: String,
    /// The type that a record would declare for it.
    pub value_type: Type,
    /// Whether that type is declared as `percent`.
    pub is_percent: bool,
    pub encoding: Encoding,
    /// Whether it is an upstream decision instead of an input.
    pub is_decided: bool,
}

pub enum Encoding {
    /// The value of each code, starting at code 1.
    Values(Vec<Value>),
    /// As `Values` but in lower case, for texts that a rule must compare case-insensitively.
    LowercaseValues(Vec<Value>),
    Word(String),
}

#[derive(Default)]
pub struct Features {
    pub features: Vec<Feature>,
    pub cells: Vec<EncodedCells>,
    pub left_out: Vec<LeftOut>,
}

/// The values of one column in the samples.
#[derive(Default)]
struct RawColumn<'s> {
    header: String,
    kind: ColumnKind,
    exclusion_cause: Option<Cause>,
    is_decided: bool,
    /// Whether two of its texts differ only by letter case.
    has_mixed_case: bool,
    distinct: OrderedSet<&'s Value>,
    /// By sample: the 1-based index of its value in `distinct`.
    codes: Vec<Code>,
}

impl<'s> RawColumn<'s> {
    #[inline]
    fn push_value(&mut self, row: usize, value: &'s Value) {
        self.codes.resize(row, MISSING);
        self.codes.push(self.distinct.insert_full(value).0 as Code + 1);
    }

    fn values(&self) -> impl Iterator<Item = &'s Value> {
        self.codes
            .iter()
            .filter_map(|&code| self.distinct.get_index((code as usize).checked_sub(1)?).copied())
    }

    /// Returns the codes of the samples at `rows`, translated by `new_codes`, which has one for each distinct value.
    fn recode_rows(&self, rows: &[usize], new_codes: &[Code]) -> Vec<Code> {
        let get_value_index = |row: usize| self.codes.get(row).and_then(|code| code.checked_sub(1));
        rows.iter()
            .map(|&row| {
                get_value_index(row).map_or(MISSING, |old_code| new_codes[old_code as usize])
            })
            .collect()
    }
}

impl Features {
    /// `samples` are all for one label, in log order. `cells` will cover the samples at `rows`, in that order.
    /// The `held_out` samples are used only to detect texts that differ by letter case.
    pub fn new(
        theory: &Theory,
        [samples, held_out]: [&[&Sample]; 2],
        upstream_decisions: &[UpstreamDecision],
        rows: &[usize],
        settings: &InductionSettings,
    ) -> Result<Self> {
        let mut features = Self::default();
        let [ignored, included] = [&settings.ignored, &settings.included]
            .map(|names| Set::from_iter(names.iter().map(|name| Columns::predicate_for(name))));
        let held_out_columns = read_columns(theory, held_out);
        for (path, mut column) in
            upstream_decisions.iter().map(read_decided_column).chain(read_columns(theory, samples))
        {
            let is_listed_in = |names: &Set<String>| {
                [&path, &column.header]
                    .iter()
                    .any(|name| names.contains(&Columns::predicate_for(name)))
            };
            let is_included = is_listed_in(&included);
            if column.distinct.is_empty() && column.exclusion_cause != Some(Cause::Duplicate)
                || is_listed_in(&ignored)
            {
                continue;
            }
            column.has_mixed_case = has_mixed_case([Some(&column), held_out_columns.get(&path)]);
            let first_new_index = features.features.len();
            match features.add_column(&path, &column, rows, is_included) {
                Err(cause) if is_included => {
                    let message = format!(
                        "the column `{}` cannot be included: columns are left out if {cause}",
                        column.header
                    );
                    return Err(Error::new(ErrorKind::Setting, message));
                }
                Err(cause) => features.left_out.push(LeftOut { column: column.header, cause }),
                Ok(()) => {}
            }
            for feature in &mut features.features[first_new_index..] {
                (feature.is_decided, feature.is_percent) =
                    (column.is_decided, column.kind == ColumnKind::Percent);
            }
        }
        Ok(features)
    }

    /// If `is_included` is set, the column is not tested for being temporal or an identifier.
    fn add_column(
        &mut self,
        path: &str,
        column: &RawColumn,
        rows: &[usize],
        is_included: bool,
    ) -> Result<(), Cause> {
        column.exclusion_cause.map_or(Ok(()), Err)?;
        let value_type = infer_type(column.distinct.iter().copied()).ok_or(Cause::Mixed)?;
        let (is_year, feature_count) = (
            path.rsplit('.').next().is_some_and(|name| name.eq_ignore_ascii_case("year")),
            self.features.len(),
        );
        match value_type {
            // The rules read this column as numbers. Comparing it with a text would change how its cells are parsed.
            Type::Text | Type::Bool if column.kind == ColumnKind::Number => {
                return Err(Cause::Mixed);
            }
            Type::Text | Type::Bool => {
                self.add_text_column(path, value_type, column, rows);
                let is_unique = column.distinct.len() >= MIN_IDENTIFIERS
                    && column.distinct.len() == column.values().count();
                if is_unique && self.features.len() == feature_count && !is_included {
                    return Err(Cause::Identifier);
                }
            }
            _ if !is_included && (is_year || value_type != Type::Decimal) => {
                let codes = column.recode_rows(rows, &vec![1; column.distinct.len()]);
                self.push_feature(
                    path,
                    value_type,
                    Encoding::Values(column.values().take(1).cloned().collect()),
                    EncodedCells::Ordered(codes),
                );
                return Err(Cause::Temporal);
            }
            _ if !is_included
                && column.kind != ColumnKind::Number
                && is_identifier(&column.header, column.values()) =>
            {
                return Err(Cause::Identifier);
            }
            _ => {
                let mut values = Vec::from_iter(column.distinct.iter().copied().cloned());
                sort_by(&mut values, Value::cmp);
                let to_code =
                    |value: &&Value| values.partition_point(|other| other <= *value) as Code;
                let codes =
                    column.recode_rows(rows, &Vec::from_iter(column.distinct.iter().map(to_code)));
                self.push_feature(
                    path,
                    value_type,
                    Encoding::Values(values),
                    EncodedCells::Ordered(codes),
                );
            }
        }
        Ok(())
    }

    fn add_text_column(
        &mut self,
        path: &str,
        value_type: Type,
        column: &RawColumn,
        rows: &[usize],
    ) {
        let texts = Vec::from_iter(column.distinct.iter().filter_map(|value| value.as_str()));
        let lowercase_texts = Vec::from_iter(texts.iter().map(|text| text.to_lowercase()));
        let text_codes = column.recode_rows(rows, &Vec::from_iter(1..=texts.len() as Code));
        for (word, rows) in words::find_frequent_words(&lowercase_texts, &text_codes) {
            self.push_feature(path, Type::Text, Encoding::Word(word), EncodedCells::Word(rows));
        }

        // A cell that differs from a rule's text only by letter case is an error. So is a non-boolean text in a column
        // that a rule compares with "true".
        let value_type = if column.kind == ColumnKind::Text { Type::Text } else { value_type };
        let has_boolean_text =
            value_type == Type::Text && texts.iter().any(|text| matches!(*text, "true" | "false"));
        let is_case_insensitive =
            column.has_mixed_case || has_boolean_text && column.kind != ColumnKind::Text;
        let normalized_text = |index: usize| {
            if is_case_insensitive { lowercase_texts[index].as_str() } else { texts[index] }
        };

        let mut counts = Map::<&str, usize>::default();
        for &code in text_codes.iter().filter(|&&code| code != MISSING) {
            *counts.entry(normalized_text(code as usize - 1)).or_default() += 1;
        }
        counts.retain(|_, count| *count > 1);
        let mut counts = Vec::from_iter(counts);
        sort_by(&mut counts, |a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
        counts.truncate(MAX_CATEGORIES);
        sort_by_key(&mut counts, |&(text, _)| text);
        let to_code = |index| {
            let position = counts.binary_search_by_key(&normalized_text(index), |entry| entry.0);
            position.unwrap_or(counts.len()) as Code + 1
        };
        let codes = column.recode_rows(rows, &Vec::from_iter((0..texts.len()).map(to_code)));
        let values = counts.iter().map(|&(text, _)| text.into()).collect();
        let encoding = if is_case_insensitive {
            Encoding::LowercaseValues(values)
        } else {
            Encoding::Values(values)
        };
        self.push_feature(
            path,
            value_type,
            encoding,
            EncodedCells::Categorical(codes, counts.len() as Code),
        );
    }

    /// Skips a column that has the same code in every row.
    fn push_feature(
        &mut self,
        path: &str,
        value_type: Type,
        encoding: Encoding,
        cells: EncodedCells,
    ) {
        if let EncodedCells::Ordered(codes) | EncodedCells::Categorical(codes, _) = &cells
            && codes.iter().all(|&code| code == codes[0])
        {
            return;
        }
        self.features.push(Feature {
            path: path.to_owned(),
            value_type,
            is_percent: false,
            encoding,
            is_decided: false,
        });
        self.cells.push(cells);
    }
}

/// Whether two texts in `columns` differ only by letter case.
fn has_mixed_case(columns: [Option<&RawColumn>; 2]) -> bool {
    let mut texts_by_lowercase = Map::default();
    for column in columns.into_iter().flatten() {
        for text in column.distinct.iter().filter_map(|value| value.as_str()) {
            if *texts_by_lowercase.entry(text.to_lowercase()).or_insert(text) != text {
                return true;
            }
        }
    }
    false
}

/// Infers the common type of `values`. Every number counts as a decimal, since future rows may have fractions.
fn infer_type<'v>(values: impl Iterator<Item = &'v Value>) -> Option<Type> {
    let infer_value_type = |value: &Value| match value.infer_type()? {
        _ if matches!(value.as_str(), Some("true" | "false")) => Some(Type::Bool),
        Type::Integer => Some(Type::Decimal),
        inferred => Some(inferred),
    };
    values.map(infer_value_type).reduce(|first, second| match (first?, second?) {
        (Type::Bool, Type::Text) | (Type::Text, Type::Bool) => Some(Type::Text),
        (first, second) => (first == second).then_some(first),
    })?
}

fn read_decided_column<'s>(
    UpstreamDecision { field, values }: &'s UpstreamDecision,
) -> (String, RawColumn<'s>) {
    let kind = match field.value_type {
        Type::Text | Type::Choice(_) => ColumnKind::Text,
        Type::Integer | Type::Decimal => ColumnKind::Number,
        _ => ColumnKind::Unused,
    };
    let mut column = RawColumn {
        header: field.name.to_string(),
        kind,
        is_decided: true,
        ..RawColumn::default()
    };
    values
        .iter()
        .enumerate()
        .for_each(|(row, value)| value.iter().for_each(|value| column.push_value(row, value)));
    (column.header.clone(), column)
}

/// Reads every column or field of `samples`, keyed by path.
fn read_columns<'s>(theory: &Theory, samples: &[&'s Sample]) -> OrderedMap<String, RawColumn<'s>> {
    let mut raw_columns = OrderedMap::<String, RawColumn>::default();
    let mut layout: Option<(&Columns, Vec<usize>)> = None;
    let mut fields = OrderedMap::<(&str, &str), usize>::default();
    for (row, sample) in samples.iter().enumerate() {
        if let Some((columns, cells)) = view::get_row(sample.query()) {
            layout.take_if(|layout| !view::have_same_columns(layout.0, columns));
            let (_, column_indices) = layout.get_or_insert_with(|| {
                (columns, register_columns(theory, columns, &mut raw_columns))
            });
            for (&column_index, value) in column_indices.iter().zip(cells) {
                value.iter().for_each(|value| raw_columns[column_index].push_value(row, value));
            }
        }
        for (owner, name, value) in view::iter_scalar_fields(sample.query()) {
            let column_index = *fields.entry((owner, name)).or_insert_with(|| {
                let header = format_field_path(owner, name);
                let kind = if value.as_str().is_some() && !is_boolean_field(theory, name) {
                    ColumnKind::Text
                } else {
                    ColumnKind::Unused
                };
                raw_columns
                    .insert_full(header.clone(), RawColumn { header, kind, ..RawColumn::default() })
                    .0
            });
            raw_columns[column_index].push_value(row, value);
        }
    }
    raw_columns
}

/// Returns the path from the subject to the field `name`. `owner` is empty, or a path such as `.customer`.
pub fn format_field_path(owner: &str, name: &str) -> String {
    format!("{owner}.{name}")[1..].to_owned()
}

fn is_boolean_field(theory: &Theory, name: &str) -> bool {
    TheoryView(theory)
        .schema()
        .inputs
        .iter()
        .any(|field| field.name == name && field.value_type == Type::Bool)
}

/// Returns the index in `raw_columns` of each of `columns`, inserting those that are new.
fn register_columns(
    theory: &Theory,
    columns: &Columns,
    raw_columns: &mut OrderedMap<String, RawColumn>,
) -> Vec<usize> {
    let schema = TheoryView(theory).schema();
    let record = schema.find_decision(columns.label()).and_then(|label| label.record.as_ref());
    let (concluded, read_fields) =
        (Vec::from_iter(columns.iter_concluded_headers()), TheoryView(theory).list_read_fields());
    let register_column =
        |(index, ((header, name, is_usable), kind)): (usize, ((&str, &str, bool), ColumnKind))| {
            // A kind that was inferred from the cells does not show how the rules use the column.
            let kind =
                if record.is_some() || read_fields.contains(name) || kind == ColumnKind::Percent {
                    kind
                } else {
                    ColumnKind::Unused
                };
            let is_declared = record.is_none_or(|record| {
                schema.get_input_fields(record).iter().any(|field| field.name == name)
            });
            let exclusion_cause = if columns.is_duplicate(index) {
                Some(Cause::Duplicate)
            } else if !is_usable {
                Some(Cause::Unnameable)
            } else if concluded.contains(&header) || schema.find_decision(name).is_some() {
                Some(Cause::Concluded)
            } else {
                (!is_declared).then_some(Cause::Undeclared)
            };
            let entry = raw_columns.entry(if is_usable { name } else { header }.to_owned());
            let column_index = entry.index();
            entry.or_insert_with(|| RawColumn {
                header: header.to_owned(),
                kind,
                exclusion_cause,
                ..RawColumn::default()
            });
            column_index
        };
    view::iter_column_names(columns)
        .zip(columns.types().map(|column_type| column_type.kind()))
        .enumerate()
        .map(register_column)
        .collect()
}
