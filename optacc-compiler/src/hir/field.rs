//! A field of a record, a decided field, or a column of a table.

use optacc_runtime::{Type, Value, ValueRange};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// The record or the table that it belongs to. A decided field may belong to none.
    pub record: Option<SmolStr>,
    /// The name of its predicate.
    pub name: SmolStr,
    /// The declared type.
    pub value_type: Type,
    /// The input may omit it.
    pub is_optional: bool,
    /// It is declared `percent`, which is `decimal` with a different format in data files.
    pub is_percent: bool,
    /// It is a decision that must have a value.
    pub is_required: bool,
    pub range: Option<Box<ValueRange>>,
}

impl Field {
    /// The record that it holds, alone or in lists.
    pub fn get_inner_record(&self) -> Option<&SmolStr> {
        let mut value_type = &self.value_type;
        while let Type::List(item_type) = value_type {
            value_type = item_type;
        }
        if let Type::Record(record) = value_type { Some(record) } else { None }
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value_type, Type::List(_))
    }

    /// The error message, with a fix, if `value` is not of `value_type` or is out of range.
    /// `value_type` is the type of the field, or of its items.
    #[inline]
    pub fn find_value_error(&self, value: &Value, value_type: &Type) -> Option<String> {
        value_type.find_type_error(value).or_else(|| self.range.as_ref()?.find_range_error(value))
    }

    /// The key that puts the items of a decided list in the order of its choice, or else in ascending order.
    pub fn make_sort_key(&self, item: Value) -> (Option<usize>, Value) {
        let choices = self.value_type.item_type().choices();
        (
            choices.and_then(|choices| {
                choices.iter().position(|choice| Some(choice.as_str()) == item.as_str())
            }),
            item,
        )
    }
}
