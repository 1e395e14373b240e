//! Parses the expected decisions about inner records, which a test gives in the shape of its input.

use optacc_core::data::JsonObject;
use optacc_core::view::{Field, TheoryView, Type};
use optacc_core::{ColumnType, Error, ErrorKind, Result, Theory, Value};
use serde_json::value::RawValue;

use crate::inner::find_decided_input;

/// The path of a decision, such as `drivers[0].status`, and its expected value.
pub type Expectation = (String, Option<Value>);

/// Parses `expected` against `input`, which is the valid JSON value at `path` and has `value_type`.
/// `input` is `None` if that value is missing.
pub fn parse_expectations(
    theory: &Theory,
    value_type: &Type,
    path: &str,
    input: Option<&RawValue>,
    expected: &RawValue,
) -> Result<Vec<Expectation>> {
    let Some(input) = input.filter(|input| !is_null(input)) else {
        return match is_null(expected) {
            true => Ok(Vec::new()),
            false => {
                Err(make_data_error(format!("the input has no `{path}`; add it, or expect `null`")))
            }
        };
    };
    let mut expectations = Vec::new();
    match value_type {
        Type::List(item_type) => {
            let (input_items, expected_items) =
                (parse_items(input, path)?, parse_items(expected, path)?);
            if input_items.len() != expected_items.len() {
                return Err(make_data_error(format!(
                    "`{path}` has length {} in the input, but {} in the expected decisions; write `{{}}` for a record that is not tested",
                    input_items.len(),
                    expected_items.len()
                )));
            }
            for (index, (input, expected)) in
                input_items.into_iter().zip(expected_items).enumerate()
            {
                let path = format!("{path}[{index}]");
                expectations.extend(parse_expectations(
                    theory,
                    item_type,
                    &path,
                    Some(input),
                    expected,
                )?);
            }
        }
        Type::Record(record) => {
            let (input, expected) = (parse_object(input, path)?, parse_object(expected, path)?);
            for (name, expected) in &expected.entries {
                let path = format!("{path}.{name}");
                let mut decisions = TheoryView(theory).schema().iter_own_decisions(record);
                if let Some(field) = decisions.find(|field| field.name == **name) {
                    let value = parse_decided_value(expected, field, &path)?;
                    expectations.push((path, value));
                } else if let Some(field) = find_decided_input(theory, record, name) {
                    expectations.extend(parse_expectations(
                        theory,
                        &field.value_type,
                        &path,
                        input.get(name),
                        expected,
                    )?);
                } else {
                    return Err(make_data_error(format!(
                        "the rules do not decide `{name}` for `{record}`"
                    )));
                }
            }
        }
        _ => {}
    }
    Ok(expectations)
}

/// Appends the non-null values that the records within `object` have for their own decisions.
/// `object` is a valid input of `record`, and `prefix` starts the paths of its fields.
pub fn collect_inner_labels(
    theory: &Theory,
    record: &str,
    prefix: &str,
    object: &JsonObject,
    labels: &mut Vec<Expectation>,
) -> Result<()> {
    for (_, field) in TheoryView(theory).schema().list_decided_inputs(record) {
        if let Some(json) = object.get(&field.name) {
            let path = format!("{prefix}{}", field.name);
            collect_labels(theory, &field.value_type, &path, json, labels)?;
        }
    }
    Ok(())
}

fn collect_labels(
    theory: &Theory,
    value_type: &Type,
    path: &str,
    json: &RawValue,
    labels: &mut Vec<Expectation>,
) -> Result<()> {
    match value_type {
        _ if is_null(json) => {}
        Type::List(item_type) => {
            for (index, item) in parse_items(json, path)?.into_iter().enumerate() {
                collect_labels(theory, item_type, &format!("{path}[{index}]"), item, labels)?;
            }
        }
        Type::Record(record) => {
            let object = parse_object(json, path)?;
            for field in TheoryView(theory).schema().iter_own_decisions(record) {
                if let Some(label) = object.get(&field.name).filter(|label| !is_null(label)) {
                    let path = format!("{path}.{}", field.name);
                    let value = parse_decided_value(label, field, &path)?;
                    labels.push((path, value));
                }
            }
            collect_inner_labels(theory, record, &format!("{path}."), &object, labels)?;
        }
        _ => {}
    }
    Ok(())
}

fn parse_decided_value(json: &RawValue, field: &Field, path: &str) -> Result<Option<Value>> {
    let parse_item = |item| {
        parse_scalar(item, field).map_err(|error| error.with_context(&format!("in `{path}`")))
    };
    if is_null(json) {
        Ok(None)
    } else if field.is_list() {
        let items = parse_items(json, path)?.into_iter().map(parse_item);
        Ok(Some(Value::list(items.collect::<Result<Vec<_>>>()?)))
    } else {
        parse_item(json).map(Some)
    }
}

/// Parses a value or an item of `field`, with the notations that an input accepts.
fn parse_scalar(json: &RawValue, field: &Field) -> Result<Value> {
    let value_type = field.value_type.item_type();
    let value = match (serde_json::from_str::<String>(json.get()).ok().as_deref(), value_type) {
        (Some(text), _)
            if field.is_percent
                && let Some(digits) = text.strip_suffix('%') =>
        {
            let number = Value::number(digits.trim_end());
            number.map(|number| ColumnType::convert_percentage(number, true)).transpose()?
        }
        (Some(text), Type::Decimal) => Value::number(text),
        (Some(text), Type::Date) => Value::date(text),
        (Some(text), Type::Timestamp) => Value::timestamp(text),
        (Some(text), _) => Some(text.into()),
        (None, Type::Bool) => json.get().parse::<bool>().ok().map(Value::from),
        (None, _) => Value::number(json.get()),
    };
    let value = value
        .ok_or_else(|| make_data_error(format!("{json} is not `{value_type}`; correct it")))?;
    field
        .find_value_error(&value, value_type)
        .map_or(Ok(value), |message| Err(make_data_error(message)))
}

fn parse_items<'j>(json: &'j RawValue, path: &str) -> Result<Vec<&'j RawValue>> {
    serde_json::from_str(json.get()).map_err(|_| {
        make_data_error(format!("`{path}` is a list, but {json} is not; write it in `[` and `]`"))
    })
}

fn parse_object<'j>(json: &'j RawValue, path: &str) -> Result<JsonObject<'j>> {
    JsonObject::parse(json.get()).map_err(|_| {
        make_data_error(format!(
            "`{path}` is a record, but {json} is not; give an object with its decisions"
        ))
    })
}

fn is_null(json: &RawValue) -> bool {
    json.get() == "null"
}

fn make_data_error(message: String) -> Error {
    Error::new(ErrorKind::Data, message)
}
