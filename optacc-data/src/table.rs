//! Loads a file as the facts of one predicate.

use std::path::Path;

use optacc_core::view::Field;
use optacc_core::{ColumnType, Loading, Result, Value};

use crate::cell::is_number_or_date;
use crate::{CsvReader, CsvRow, HeaderHint, ReadOptions, Warning, data_error};

/// Adds a fact of `predicate` for each row of the file at `path`.
///
/// If `predicate` is declared with `table`, its columns are matched by name and parsed by their declared types, and
/// other columns are ignored. Otherwise the columns are matched by position.
///
/// # Errors
///
/// The file has no header or lacks a declared column, a required cell is empty, a cell is not of its column's type,
/// two rows have the same key or overlapping ranges, or as for [`Loading::table`].
pub fn load_table(
    loading: Loading,
    predicate: &str,
    path: &Path,
    options: &ReadOptions,
) -> Result<(Loading, Vec<Warning>)> {
    match loading.find_columns(predicate).map(<[Field]>::to_vec) {
        Some(columns) => load_declared_table(loading, predicate, &columns, path, options),
        None => load_positional_table(loading, predicate, path, options),
    }
}

fn load_declared_table(
    loading: Loading,
    predicate: &str,
    columns: &[Field],
    path: &Path,
    options: &ReadOptions,
) -> Result<(Loading, Vec<Warning>)> {
    let names = columns.iter().map(|column| column.name.to_string()).collect();
    let mut reader =
        CsvReader::open(path, options, &HeaderHint { names, ..HeaderHint::default() })?;
    let indices = columns.iter().map(|column| find_declared_column(&reader, predicate, column));
    let indices = indices.collect::<Result<Vec<_>>>()?;
    let types = loading.types(predicate, columns.len());
    let (mut cells, mut line_numbers) = (Vec::new(), Vec::new());
    while let Some(row) = reader.next_filled_row()? {
        line_numbers.push(row.find_start_line());
        for ((column, column_type), &index) in columns.iter().zip(&types).zip(&indices) {
            cells.push(read_declared_cell(&row, index, column, column_type)?);
        }
    }
    let warnings = collect_warnings(&mut reader, &cells);
    let format_location = |index: usize| format!("{}:{}", reader.name(), line_numbers[index]);
    Ok((loading.add_located_table(predicate, columns.len(), cells, &format_location)?, warnings))
}

/// Returns the index of the header that names `column`.
fn find_declared_column(reader: &CsvReader, predicate: &str, column: &Field) -> Result<usize> {
    reader.find_column(&column.name)?.ok_or_else(|| {
        data_error(format!(
            "{} has no column `{}`, which the table `{predicate}` declares; add that column, or rename one of `{}`",
            reader.name(),
            column.name,
            reader.headers().join("`, `")
        ))
    })
}

fn read_declared_cell(
    row: &CsvRow,
    index: usize,
    column: &Field,
    column_type: &ColumnType,
) -> Result<Value> {
    let locate_error = |error| row.locate_cell_error(index, error);
    let Some(mut value) = row.parse_cell(index, column_type)? else {
        return column.is_optional.then(Value::null).ok_or_else(|| {
            locate_error(data_error(
                "the cell is empty, but that column is required; fill it in, or end its type with `?`",
            ))
        });
    };
    column_type.validate(&mut value).map_err(locate_error)?;
    match column.find_value_error(&value, &column.value_type) {
        Some(message) => Err(locate_error(data_error(message))),
        None => Ok(value),
    }
}

fn load_positional_table(
    loading: Loading,
    predicate: &str,
    path: &Path,
    options: &ReadOptions,
) -> Result<(Loading, Vec<Warning>)> {
    let hint =
        HeaderHint { column_counts: loading.list_arities(predicate), ..HeaderHint::default() };
    let mut reader = CsvReader::open(path, options, &hint)?;
    let (arity, mut cells) = (reader.headers().len(), Vec::new());
    let types = loading.types(predicate, arity);
    // The columns whose header, and every cell so far, is a number or a date.
    let mut headerless_indices =
        Vec::from_iter((0..arity).filter(|&index| is_number_or_date(&reader.headers()[index])));
    while let Some(row) = reader.next_filled_row()? {
        headerless_indices.retain(|&index| is_number_or_date(row.get_text(index)));
        for (index, column_type) in types.iter().enumerate() {
            cells.push(read_argument(&row, index, column_type)?);
        }
    }
    if let Some(&index) = headerless_indices.first() {
        return Err(data_error(format!(
            "{}: the header cell `{}` is a number or a date, as the cells below it are; put a header line that names the columns above the first row",
            reader.name(),
            reader.headers()[index]
        )));
    }

    let warnings = collect_warnings(&mut reader, &cells);
    let loading =
        loading.table(predicate, arity, cells.chunks(arity).map(|row| row.iter().cloned()));
    Ok((loading.map_err(|error| error.with_context(reader.name()))?, warnings))
}

fn collect_warnings(reader: &mut CsvReader, cells: &[Value]) -> Vec<Warning> {
    let mut warnings = reader.take_warnings();
    warnings
        .extend(cells.is_empty().then(|| Warning::EmptyTable { file: reader.name().to_owned() }));
    warnings
}

#[inline]
fn read_argument(row: &CsvRow, index: usize, column_type: &ColumnType) -> Result<Value> {
    let locate = |error| row.locate_cell_error(index, error);
    let Some(mut value) = row.parse_cell(index, column_type)? else {
        return Err(locate(data_error(
            "the cell is empty, but a fact needs every argument; fill it in, or remove the row",
        )));
    };
    column_type
        .validate(&mut value)
        .map_err(|error| locate(error.with_context(&format!("as argument {}", index + 1))))?;
    let text = row.get_text(index);
    if column_type.needs_source_text() && value.as_str().is_none() && value.to_string() != text {
        return Err(locate(data_error(format!(
            "the rules use this as a number and as text, and a text built-in would see {value} for {text}; write it in that form, or use a separate column for each use"
        ))));
    }
    Ok(value)
}
