//! The value of a cell's text, given the type of its column.

mod amount;
mod date;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use optacc_core::{ColumnKind, ColumnType, Remedy, Result, Value};

use crate::{DateOrder, DecimalMark, ReadOptions, data_error};
use amount::Amount;
pub use amount::is_currency_symbol;
use date::DateCell;

/// In a column of numbers, dates or Booleans, these are empty cells.
const MISSING_VALUES: [&str; 8] = ["NA", "N/A", "#N/A", "NaN", "null", "None", "<NA>", "\\N"];
// A data frame writes `1.0` for `1` once a cell of the column is empty.
const TRUE_VALUES: [&str; 6] = ["true", "yes", "t", "y", "1", "1.0"];
const FALSE_VALUES: [&str; 6] = ["false", "no", "f", "n", "0", "0.0"];

const DECIMAL_MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];
const DATE_ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

/// A choice between two notations, which must be the same in every cell of a column.
struct Convention<T> {
    /// From the options or the start of the file. Only this resolves an ambiguous cell, so the result does not depend
    /// on threads.
    initial: Option<T>,
    /// If there is no initial choice, that of the first unambiguous cell that any thread has read.
    observed: OnceLock<T>,
}

enum ConventionError {
    Ambiguous,
    Contradicted,
}

impl<T: Copy + PartialEq> Convention<T> {
    fn new(initial: Option<T>) -> Self {
        Self { initial, observed: OnceLock::new() }
    }

    /// The value of a cell, given the function that parses it under each of the `choices`. `None` if neither can.
    #[inline]
    fn resolve_value(
        &self,
        choices: [T; 2],
        parse: impl Fn(T) -> Option<Value>,
    ) -> Result<Option<Value>, ConventionError> {
        if let Some(value) = self.initial.and_then(&parse) {
            return Ok(Some(value));
        }
        match choices.map(|choice| Some((choice, parse(choice)?))) {
            [None, None] => Ok(None),
            [Some((_, a)), Some((_, b))] => {
                (a == b).then_some(Some(a)).ok_or(ConventionError::Ambiguous)
            }
            [Some((choice, value)), None] | [None, Some((choice, value))] => {
                let is_consistent =
                    self.initial.is_none() && *self.observed.get_or_init(|| choice) == choice;
                is_consistent.then_some(Some(value)).ok_or(ConventionError::Contradicted)
            }
        }
    }
}

/// Parses the cells of one column.
pub struct CellParser {
    decimal_mark: Convention<DecimalMark>,
    /// The decimal mark was inferred from the column's cells.
    is_mark_inferred: bool,
    date_order: Convention<DateOrder>,
    accepts_two_digit_years: bool,
    has_two_digit_years: AtomicBool,
    /// The first currency that any thread has read.
    currency: OnceLock<String>,
}

impl CellParser {
    /// What `options` does not set is inferred from the `first_cells`. If they show no decimal mark, it is
    /// `default_mark`.
    pub fn new<'a>(
        first_cells: impl Iterator<Item = &'a str> + Clone,
        options: &ReadOptions,
        default_mark: Option<DecimalMark>,
    ) -> Self {
        let infer_order = || {
            first_cells.clone().find_map(|cell| {
                DateCell::from_cell(cell.trim())
                    .filter(|date| !date.has_two_digit_year())?
                    .infer_order()
            })
        };
        let amounts =
            first_cells.clone().filter_map(|cell| Amount::new(strip_percent_sign(cell.trim()).0));
        let inferred_mark = amounts.clone().find_map(|amount| amount.infer_mark());
        let currency = amounts.map(|amount| amount.currency).find(|currency| !currency.is_empty());
        Self {
            decimal_mark: Convention::new(options.decimal_mark.or(inferred_mark).or(default_mark)),
            is_mark_inferred: options.decimal_mark.is_none() && inferred_mark.is_some(),
            date_order: Convention::new(options.date_order.or_else(infer_order)),
            accepts_two_digit_years: options.date_order.is_some(),
            has_two_digit_years: AtomicBool::new(false),
            currency: currency.map_or_else(OnceLock::new, |first| first.to_owned().into()),
        }
    }

    /// Whether a date with a two-digit year has been parsed since the last call.
    pub fn take_two_digit_years(&self) -> bool {
        self.has_two_digit_years.swap(false, Ordering::Relaxed)
    }

    /// Parses a non-empty `cell`. Returns `None` if it is a marker for a missing value.
    #[inline(always)]
    pub fn parse(&self, cell: &str, column_type: &ColumnType) -> Result<Option<Value>> {
        match column_type.kind() {
            ColumnKind::Text => Ok(Some(cell.into())),
            ColumnKind::Boolean => parse_boolean(cell),
            ColumnKind::Date | ColumnKind::Timestamp => self.parse_date(cell, column_type),
            ColumnKind::Percent => self.parse_percentage(cell),
            _ if column_type.has_text_constant(cell) => Ok(Some(cell.into())),
            ColumnKind::Number => cell
                .parse::<i64>()
                .map_or_else(|_| self.parse_number(cell), |integer| Ok(Some(integer.into()))),
            kind => self.parse_plain(cell, kind).map(Some),
        }
    }

    /// Whether `cell` has the form of this `kind`, in a column that has no type yet.
    /// A code such as `007` or `+44` is not a number, and neither `yes` nor `1` is a Boolean.
    pub fn has_form(&self, cell: &str, kind: ColumnKind) -> bool {
        match kind {
            ColumnKind::Number => {
                let is_code = matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+', ..])
                    || cell.len() > Value::DIGITS;
                !is_code && (cell.parse::<i64>().is_ok() || is_number(cell))
            }
            ColumnKind::Percent => match strip_percent_sign(cell) {
                (number, true) => is_number(number),
                _ => self.has_form(cell, ColumnKind::Number),
            },
            ColumnKind::Boolean => matches_any(cell, &["true", "false"]),
            _ => DateCell::from_cell(cell).is_some_and(|date| {
                (self.accepts_two_digit_years || !date.has_two_digit_year()) && is_date(&date)
            }),
        }
    }

    fn parse_date(&self, cell: &str, column_type: &ColumnType) -> Result<Option<Value>> {
        let is_timestamp = column_type.kind() == ColumnKind::Timestamp;
        if let Some(value) = if is_timestamp { Value::timestamp(cell) } else { Value::date(cell) } {
            return Ok(Some(value));
        }
        let make_error = || {
            data_error(format!(
                "{cell:?} is not a date; write it as 2024-01-31, or as day, month and year, perhaps with a time such as 13:30"
            ))
        };
        let Some(date) = DateCell::from_cell(cell) else {
            return if is_missing_value(cell) { Ok(None) } else { Err(make_error()) };
        };
        if date.has_two_digit_year() {
            if !self.accepts_two_digit_years {
                let message = format!(
                    "{cell} has a two-digit year, so the order of its parts is ambiguous; write the year with four digits, or give the order"
                );
                return Err(data_error(message).with_remedy(Remedy::DateOrder));
            }
            self.has_two_digit_years.store(true, Ordering::Relaxed);
        }
        let parse = |order| {
            if is_timestamp {
                date.to_timestamp(order)
            } else {
                date.to_date(order, !column_type.accepts_times())
            }
        };
        let value = self.date_order.resolve_value(DATE_ORDERS, parse).map_err(|error| {
            let message = match error {
                ConventionError::Ambiguous => format!("{cell} could have its day or its month first"),
                ConventionError::Contradicted => format!("{cell} has its day and month in the opposite order to the rest of its column; use one order"),
            };
            data_error(message).with_remedy(Remedy::DateOrder)
        })?;
        value.map(Some).ok_or_else(make_error)
    }

    fn parse_percentage(&self, cell: &str) -> Result<Option<Value>> {
        let (text, has_percent_sign) = strip_percent_sign(cell);
        match self.parse_number(text)? {
            Some(number) if number.as_f64().is_some() => {
                ColumnType::convert_percentage(number, has_percent_sign).map(Some)
            }
            other => Ok(other.map(|_| cell.into())),
        }
    }

    /// An ISO date is a date, since two of those can be subtracted. Any other non-number stays text, for the column's
    /// type to reject.
    fn parse_number(&self, cell: &str) -> Result<Option<Value>> {
        if self.decimal_mark.initial == Some(DecimalMark::Point)
            && let Some(number) = Value::number(cell)
        {
            return Ok(Some(number));
        }
        let amount = Amount::new(cell);
        let number =
            amount.as_ref().map(|amount| self.resolve_mark(amount, cell)).transpose()?.flatten();
        let Some((number, Amount { currency, .. })) = number.zip(amount) else {
            let temporal = Value::date(cell).or_else(|| Value::timestamp(cell));
            return Ok(temporal.or_else(|| (!is_missing_value(cell)).then(|| cell.into())));
        };
        if !currency.is_empty() {
            let first = self.currency.get_or_init(|| currency.to_owned());
            if first != currency {
                return Err(data_error(format!(
                    "{cell} is in {currency}, but another cell is in {first}; convert them, or give the currency a column of its own"
                )));
            }
        }
        Ok(Some(number))
    }

    fn resolve_mark(&self, amount: &Amount, cell: &str) -> Result<Option<Value>> {
        self.decimal_mark.resolve_value(DECIMAL_MARKS, |mark| amount.to_value(mark)).map_err(|error| {
            let message = match error {
                ConventionError::Ambiguous => format!("{cell} could be a decimal or thousands"),
                ConventionError::Contradicted => format!(
                    "{cell} has a different decimal mark from the rest of its column; use one mark"
                ),
            };
            data_error(message).with_remedy(Remedy::DecimalMark)
        })
    }

    /// A number if `cell` is plain digits, with at most a minus and a decimal mark, and no leading zeros.
    #[inline(always)]
    fn parse_plain(&self, cell: &str, kind: ColumnKind) -> Result<Value> {
        let digits = cell.strip_prefix('-').unwrap_or(cell);
        if !matches!(digits.as_bytes(), [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.' | b',', ..]) {
            return Ok(cell.into());
        }
        cell.parse::<i64>().map_or_else(
            |_| self.parse_plain_decimal(cell, digits, kind),
            |integer| Ok(integer.into()),
        )
    }

    fn parse_plain_decimal(&self, cell: &str, digits: &str, kind: ColumnKind) -> Result<Value> {
        let is_digits =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        // A cell with more than `Value::DIGITS` digits is an identifier, which rounding would corrupt.
        let is_plain = digits.len() <= Value::DIGITS
            && digits.split_once(['.', ',']).is_some_and(|(integer_part, fraction)| {
                is_digits(integer_part) && is_digits(fraction)
            });
        let has_comma = cell.contains(',');
        let number = match self.decimal_mark.initial {
            _ if !is_plain => None,
            Some(DecimalMark::Point) if !has_comma => Value::number(cell),
            Some(DecimalMark::Comma) if has_comma => Value::number(&cell.replace(',', ".")),
            Some(_) if !self.is_mark_inferred => None,
            initial => {
                match Amount::new(cell).map(|amount| self.resolve_mark(&amount, cell)).transpose() {
                    Err(_) if kind == ColumnKind::Unused => None,
                    // Under the initial mark, this separator would group thousands, which a plain number does not do.
                    number => number?.flatten().filter(|_| initial.is_none()),
                }
            }
        };
        Ok(number.unwrap_or_else(|| cell.into()))
    }
}

fn strip_percent_sign(cell: &str) -> (&str, bool) {
    cell.strip_suffix('%').map_or((cell, false), |number| (number.trim_end(), true))
}

/// Whether `cell` is a number under either decimal mark.
pub fn is_number(cell: &str) -> bool {
    Amount::new(cell)
        .is_some_and(|amount| DECIMAL_MARKS.iter().any(|&mark| amount.to_value(mark).is_some()))
}

fn is_date(cell: &DateCell) -> bool {
    DATE_ORDERS.iter().any(|&order| cell.to_date(order, false).is_some())
}

/// Whether `cell` is a number, a percentage or a date, in any notation.
pub fn is_number_or_date(cell: &str) -> bool {
    is_number(strip_percent_sign(cell).0)
        || DateCell::from_cell(cell).is_some_and(|date| is_date(&date))
}

fn matches_any(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

pub fn is_missing_value(cell: &str) -> bool {
    matches_any(cell, &MISSING_VALUES)
}

fn parse_boolean(cell: &str) -> Result<Option<Value>> {
    match (matches_any(cell, &TRUE_VALUES), matches_any(cell, &FALSE_VALUES)) {
        (false, false) if is_missing_value(cell) => Ok(None),
        (false, false) => {
            let message = format!(
                "{cell:?} is not true, yes or 1, nor false, no or 0, but the rules test that column as true or false; correct it"
            );
            Err(data_error(message).with_remedy(Remedy::MissingValue))
        }
        (is_true, _) => Ok(Some(is_true.into())),
    }
}

pub fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses the `cells` of one column, in a file with no default decimal mark. The first `sample_size` are at its
    /// start.
    fn parse_column(cells: &[&str], sample_size: usize, kind: ColumnKind) -> String {
        let parser =
            CellParser::new(cells[..sample_size].iter().copied(), &ReadOptions::default(), None);
        let format_result = |cell: &&str| match parser.parse(cell, &ColumnType::from_kind(kind)) {
            Ok(value) => {
                value.map_or("none".to_owned(), |value| value.as_iso().unwrap_or(value.to_string()))
            }
            Err(_) => "error".to_owned(),
        };
        Vec::from_iter(cells.iter().map(format_result)).join(" ")
    }

    fn parse_cells(cells: &[&str], kind: ColumnKind) -> String {
        parse_column(cells, cells.len(), kind)
    }

    #[test]
    fn copied_cell_is_number_only_if_plain() {
        let cells = [
            "7",
            "-7",
            "+7",
            "007",
            "0",
            "0.50",
            "3.0",
            "12E3",
            ".5",
            "12345678901234567890",
            "3-4",
            "NA",
        ];
        assert_eq!(
            parse_cells(&cells, ColumnKind::Plain),
            r#"7 -7 "+7" "007" 0 0.5 3 "12E3" ".5" "12345678901234567890" "3-4" NA"#
        );
    }

    #[test]
    fn decimal_mark_is_inferred_per_column() {
        assert_eq!(parse_cells(&["1,234", "1.234", "5"], ColumnKind::Number), "error error 5");
        assert_eq!(
            parse_cells(&["1,234", "1.234", "0,125"], ColumnKind::Number),
            "1.234 1234 0.125"
        );
        assert_eq!(parse_cells(&["1,234", "1.234", "2.5"], ColumnKind::Number), "1234 1.234 2.5");
        assert_eq!(parse_cells(&["1,234"], ColumnKind::Plain), "error");
        assert_eq!(parse_cells(&["1,234"], ColumnKind::Unused), r#""1,234""#);
    }

    #[test]
    fn contradicting_notations_are_errors_in_any_position() {
        for sample_size in 0..=3 {
            for kind in [ColumnKind::Number, ColumnKind::Plain] {
                assert_eq!(parse_column(&["5", "1,5", "2.5"], sample_size, kind), "5 1.5 error");
            }
            let dates = ["2024-01-01", "13/01/2024", "01/13/2024"];
            assert_eq!(
                parse_column(&dates, sample_size, ColumnKind::Date),
                "2024-01-01 2024-01-13 error"
            );
        }
        assert_eq!(parse_cells(&["1,5", "2.5"], ColumnKind::Unused), r#"1.5 "2.5""#);
    }

    #[test]
    fn column_has_one_currency() {
        assert_eq!(
            parse_cells(&["£5", "6", "€7", "n/a", "NaN"], ColumnKind::Number),
            "5 6 error none none"
        );
    }

    #[test]
    fn percentage_without_sign_is_a_fraction() {
        assert_eq!(
            parse_cells(&["51%", "-2,5 %", "150%", "0,3", "1", "51", "<NA>"], ColumnKind::Percent),
            "0.51 -0.025 1.5 0.3 1 error none"
        );
    }

    #[test]
    fn booleans_ignore_letter_case() {
        let cells = ["True", "NO", "1", "Y", "f", "NULL", "\\N", "None", "ja"];
        assert_eq!(
            parse_cells(&cells, ColumnKind::Boolean),
            r#""true" "false" "true" "true" "false" none none none error"#
        );
    }
}
