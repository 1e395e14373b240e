//! Infers the separator and the header line from the start of a file.
//!
//! Each record near the top is a candidate header under each separator. Candidates are ranked by the number of
//! expected names, and then by the number of rows that fit. No test needs every row to fit, so one ragged row cannot
//! change the result.

use std::cmp::Reverse;
use std::io::Read;

use csv::{ReaderBuilder, StringRecord};
use foldhash::HashSet;
use optacc_core::Columns;

use super::lines::LineNormalizer;
use crate::cell::{is_blank, is_number};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// A candidate header is tested against the records among the first this many.
const MAX_RECORDS: usize = 200;

/// What is known of a file's header before it is read.
#[derive(Clone, Debug, Default)]
pub struct HeaderHint {
    /// Names that it should have.
    pub names: Vec<String>,
    /// The numbers of columns that it may have.
    pub column_counts: Vec<usize>,
}

pub struct Dialect {
    pub separator: u8,
    /// The number of records, such as a title, above the header.
    pub header_index: usize,
    /// Another line could be the header.
    pub is_header_uncertain: bool,
    /// The rows below the header, as far as they were read.
    pub first_rows: Vec<StringRecord>,
}

/// The start of a file.
pub struct FileSample<'a> {
    /// Whole lines.
    pub bytes: &'a [u8],
    /// The number of its last rows that are to be dropped.
    pub footer_row_count: usize,
}

pub fn configure_reader(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).buffer_capacity(1 << 16);
    builder
}

/// Removes the text of Excel's first line `sep=X` from `start`, and returns the separator that it names.
pub fn take_declared_separator(start: &mut Vec<u8>) -> Option<u8> {
    let line_length = start.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(start.len());
    let ([b'"', declaration @ .., b'"'] | declaration) = &start[..line_length];
    let (keyword, rest) = declaration.split_at_checked(4)?;
    // A spreadsheet that saves the file again pads this line with empty cells.
    let separator = *rest.first().filter(|&first| {
        keyword.eq_ignore_ascii_case(b"sep=")
            && first.is_ascii()
            && rest.iter().all(|byte| byte == first)
    })?;
    start.drain(..line_length);
    Some(separator)
}

/// The extent of one record.
#[derive(Clone, Copy)]
pub struct RecordShape {
    cell_count: usize,
    /// The number of cells up to and including the last that is not blank.
    used_count: usize,
}

impl RecordShape {
    pub fn new(record: &StringRecord) -> Self {
        let trailing_count = record.iter().rev().take_while(|cell| is_blank(cell)).count();
        Self { cell_count: record.len(), used_count: record.len() - trailing_count }
    }

    /// Whether a row of this shape lacks a cell for a named column.
    pub fn is_short_for(self, header: Self) -> bool {
        self.cell_count < header.used_count
    }

    /// Whether it is short, or has a value beyond the header's last cell.
    pub fn is_ragged_for(self, header: Self) -> bool {
        self.is_short_for(header) || self.used_count > header.cell_count
    }
}

/// A record that has a cell which is not blank.
struct FilledRecord<'a> {
    index: usize,
    record: &'a StringRecord,
    shape: RecordShape,
    filled_count: usize,
    /// It has one of the expected names.
    has_name: bool,
}

/// How well one record would serve as the header.
#[derive(Clone, Copy, Default)]
struct HeaderCandidate {
    index: usize,
    /// The number of the expected names that it has.
    name_count: usize,
    /// Most rows fit it, and it names most of the columns that they fill.
    is_plausible: bool,
    /// It names as many columns as are expected, and no line above it has a separator.
    has_expected_width: bool,
    /// It has expected names, and no row fills a column that it leaves unnamed.
    is_complete: bool,
    has_separator: bool,
    /// In the rows that fit it, each separator is a comma between two digits, as a decimal mark would be.
    splits_numbers: bool,
    /// The number of rows that fit it, less the number of ragged rows and of titles.
    fit_margin: isize,
    is_uncertain: bool,
}

impl HeaderCandidate {
    fn new(
        records: &[FilledRecord],
        position: usize,
        separator: u8,
        names: &HashSet<String>,
        hint: &HeaderHint,
    ) -> Self {
        let (preceding, header, rows) =
            (&records[..position], &records[position], &records[position + 1..]);
        let fitting_rows =
            Vec::from_iter(rows.iter().filter(|row| !row.shape.is_ragged_for(header.shape)));
        let (ragged_count, has_separator) =
            (rows.len() - fitting_rows.len(), header.shape.cell_count > 1);
        let is_unnamed = |&column: &usize| {
            is_blank(&header.record[column])
                && fitting_rows
                    .iter()
                    .any(|row| row.record.get(column).is_some_and(|cell| !is_blank(cell)))
        };
        let unnamed = Vec::from_iter((0..header.shape.cell_count).filter(is_unnamed));
        // A data frame leaves its first column, the index, unnamed.
        let names_columns = unnamed.len() < header.filled_count || unnamed == [0];
        let is_below_titles =
            preceding.iter().all(|title| title.filled_count < header.filled_count);
        let is_plausible = is_below_titles
            && names_columns
            && ragged_count <= fitting_rows.len().max(usize::from(has_separator));

        // A line that repeats a header with more names is a row, from a file that was appended.
        let repeats_header = || {
            let cells = HashSet::from_iter(
                header.record.iter().map(str::trim).filter(|cell| !cell.is_empty()),
            );
            preceding.iter().any(|line| {
                let repeated_count =
                    line.record.iter().filter(|cell| cells.contains(cell.trim())).count();
                line.has_name && line.filled_count > 1 && 2 * repeated_count > line.filled_count
            })
        };
        let name_count = match header.has_name
            && (is_below_titles || !header.record.iter().any(|cell| is_number(cell.trim())))
            && !repeats_header()
        {
            true => HashSet::from_iter(header.record.iter().map(Columns::predicate_for))
                .intersection(names)
                .count(),
            false => 0,
        };
        let could_be_header = |title: &FilledRecord| {
            title.shape.cell_count > 1
                && 2 * title.filled_count >= header.filled_count
                && title.shape.cell_count + 1 >= header.shape.used_count
        };
        Self {
            index: header.index,
            name_count,
            is_plausible,
            has_expected_width: names_columns
                && hint.column_counts.contains(&header.filled_count)
                && preceding.iter().all(|title| title.shape.cell_count == 1),
            is_complete: name_count > 0 && unnamed.is_empty(),
            has_separator,
            fit_margin: fitting_rows.len() as isize - (ragged_count + preceding.len()) as isize,
            splits_numbers: separator == b','
                && !fitting_rows.is_empty()
                && fitting_rows.iter().all(|row| is_split_between_digits(row.record)),
            is_uncertain: name_count == 0
                && (preceding.last().is_some_and(could_be_header)
                    || has_title_spacing(&records[position..]))
                || preceding
                    .iter()
                    .filter(|line| {
                        could_be_header(line) && line.shape.cell_count >= header.shape.used_count
                    })
                    .nth(1)
                    .is_some(),
        }
    }
}

fn is_split_between_digits(record: &StringRecord) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    record
        .iter()
        .zip(record.iter().skip(1))
        .all(|(left, right)| left.ends_with(is_digit) && right.starts_with(is_digit))
}

/// Whether more empty lines follow the first of `records` than the second, as they would follow a title.
fn has_title_spacing(records: &[FilledRecord]) -> bool {
    let single_lines = records.iter().take_while(|filled| !filled.record.as_slice().contains('\n'));
    match Vec::from_iter(
        single_lines.filter_map(|filled| Some(filled.record.position()?.line())).take(3),
    )[..]
    {
        [header, first, second] => first - header > 1.max(second - first),
        _ => false,
    }
}

impl FileSample<'_> {
    /// Up to `max_count` records. The position of each is that of its end. A syntax error is left for the reader to
    /// report.
    fn parse_records(&self, separator: u8, max_count: usize) -> Vec<StringRecord> {
        let (mut normalized, terminated) = (Vec::new(), [self.bytes, b"\n"].concat());
        let result = LineNormalizer::new(&terminated[..], separator).read_to_end(&mut normalized);
        let mut byte_records = configure_reader(separator)
            .from_reader(&result.map_or(&terminated, |_| &normalized)[..])
            .into_byte_records();
        let records = std::iter::from_fn(|| {
            let mut record = StringRecord::from_byte_record_lossy(byte_records.next()?.ok()?);
            record.set_position(Some(byte_records.reader().position().clone()));
            Some(record)
        });
        let mut records =
            Vec::from_iter(records.take(max_count.saturating_add(self.footer_row_count)));
        records.truncate(records.len().saturating_sub(self.footer_row_count).max(1));
        records
    }

    fn find_header(&self, separator: u8, hint: &HeaderHint) -> HeaderCandidate {
        let names = HashSet::from_iter(hint.names.iter().map(|name| Columns::predicate_for(name)));
        let records = self.parse_records(separator, MAX_RECORDS);
        let analyze_record = |(index, record)| FilledRecord {
            index,
            record,
            shape: RecordShape::new(record),
            filled_count: record.iter().filter(|cell| !is_blank(cell)).count(),
            has_name: !names.is_empty()
                && record.iter().any(|cell| names.contains(&Columns::predicate_for(cell))),
        };
        let records = Vec::from_iter(
            records.iter().enumerate().map(analyze_record).filter(|filled| filled.filled_count > 0),
        );
        let candidates = (0..records.len())
            .map(|position| HeaderCandidate::new(&records, position, separator, &names, hint));
        let best = candidates.max_by_key(|candidate| {
            let HeaderCandidate {
                name_count,
                has_expected_width,
                is_plausible,
                is_complete,
                index,
                ..
            } = *candidate;
            (name_count, has_expected_width, is_plausible, is_complete, Reverse(index))
        });
        best.unwrap_or_default()
    }

    /// `declared_separator` is that of a `sep=` line.
    pub fn infer_dialect(&self, declared_separator: Option<u8>, hint: &HeaderHint) -> Dialect {
        let separators =
            declared_separator.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
        let headers = separators
            .into_iter()
            .enumerate()
            .map(|(rank, separator)| (rank, separator, self.find_header(separator, hint)));
        let best = headers.max_by_key(|&(rank, _, header)| {
            let is_table = header.is_plausible && header.has_separator;
            // Commas are common within cells, so if two separators both give a table, the comma ranks lower.
            let table_score = is_table.then_some((
                !header.splits_numbers,
                header.fit_margin,
                Reverse(header.index),
                rank,
            ));
            (
                header.name_count,
                table_score,
                header.has_separator,
                header.is_plausible,
                Reverse(rank),
            )
        });
        let (_, separator, header) = best.unwrap_or((0, b',', HeaderCandidate::default()));
        let first_rows =
            self.parse_records(separator, usize::MAX).into_iter().skip(header.index + 1).collect();
        Dialect {
            separator,
            header_index: header.index,
            is_header_uncertain: header.is_uncertain,
            first_rows,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn infer_separator_and_header(text: &str, names: &[&str]) -> (char, usize) {
        let hint = HeaderHint {
            names: names.iter().map(|&name| name.to_owned()).collect(),
            ..HeaderHint::default()
        };
        let dialect =
            FileSample { bytes: text.as_bytes(), footer_row_count: 0 }.infer_dialect(None, &hint);
        (dialect.separator.into(), dialect.header_index)
    }

    #[test]
    fn one_ragged_row_changes_neither_separator_nor_header() {
        for separator in [';', '\t', '|', ','] {
            let amount = if separator == ',' { "-3.50" } else { "-3,50" };
            let ragged_rows =
                ["Balance", "Balance_100,00", "a_b_c_d", "a,b,c,d,e,f,g", "a;b;c;d;e", "1|2|3|4|5"];
            for (row_count, ragged_row) in
                (1..5).flat_map(|row_count| ragged_rows.map(|row| (row_count, row)))
            {
                for position in 0..=row_count {
                    let mut rows = vec![format!("A_{amount}_EUR"); row_count];
                    rows.insert(position, ragged_row.to_owned());
                    let text = format!("text_amount_currency\n{}\n", rows.join("\n"))
                        .replace('_', &separator.to_string());
                    for names in [&[][..], &["amount"]] {
                        assert_eq!(
                            infer_separator_and_header(&text, names),
                            (separator, 0),
                            "{text}"
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn single_column_keeps_its_decimal_commas() {
        assert_eq!(infer_separator_and_header("amount\n1,5\n2,5\n", &["amount"]), (';', 0));
        assert_eq!(infer_separator_and_header("amount\n1\n2,5\n3\n", &["amount"]), (',', 0));
    }

    #[test]
    fn titles_are_skipped() {
        assert_eq!(
            infer_separator_and_header("Amount\ntext,amount\nA,1\nB,2\n", &["amount"]),
            (',', 1)
        );
        assert_eq!(
            infer_separator_and_header(
                "Currency,EUR,\ndate,amount,currency\nx,1,EUR\n",
                &["currency"]
            ),
            (',', 1)
        );
        assert_eq!(infer_separator_and_header("Report;;\n;;\na;b;c\n1;2;3\n", &[]), (';', 2));
        assert_eq!(
            infer_separator_and_header("Rates, March\ncountry;rate\nDE;0,19\nFR;0,20\n", &[]),
            (';', 1)
        );
        assert_eq!(infer_separator_and_header("id,tags\n1,a;b\n2,c;d\n3,e;f\n", &[]), (',', 0));
    }

    #[test]
    fn header_of_an_appended_file_is_a_row() {
        assert_eq!(infer_separator_and_header("id,x\n1,7\nid,x,y\n2,8,9\n", &["x", "y"]), (',', 0));
    }

    #[test]
    fn reads_separator_declaration() {
        for (line, expected) in [
            ("sep=;", Some(b';')),
            ("\"SEP=^\"", Some(b'^')),
            ("sep=,,,", Some(b',')),
            ("sep=a,b", None),
        ] {
            let mut start = format!("{line}\r\nx").into_bytes();
            assert_eq!(take_declared_separator(&mut start), expected, "{line}");
            assert_eq!(start == b"\r\nx", expected.is_some());
        }
    }
}
