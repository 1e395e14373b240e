//! One column of a table, and the matching of headers to names.

use optacc_compiler::program::Field;
use optacc_compiler::term::Functor;
use optacc_runtime::{Type, Value};
use smol_str::SmolStr;
use unicode_normalization::UnicodeNormalization;

use super::{ColumnType, data_error};
use crate::Result;

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub header: String,
    /// The predicate's name, as written in the theory if it occurs there.
    pub name: SmolStr,
    /// `None` if the column gives no fact.
    pub predicate: Option<Functor>,
    pub cell_type: ColumnType,
    /// Its declaration, if the rows are of a record or it is decided.
    pub field: Option<Field>,
    pub is_label: bool,
    /// It has no header or is named after a decision other than the label, so its cells are discarded.
    pub is_ignored: bool,
    /// Another header has the same name, and this one is not the only exact match.
    pub is_duplicate: bool,
}

impl Column {
    /// Normalises `cell`, and checks it against the column's type and declaration.
    #[inline]
    pub fn validate(&self, cell: &mut Option<Value>) -> Result<()> {
        if self.is_ignored {
            *cell = None;
        }
        let header = &self.header;
        let Some(value) = cell else {
            return match &self.field {
                Some(field) if !field.is_optional => Err(data_error(format!(
                    "the column `{header}` is empty, but that field is required; fill it in, or end its type with `?`"
                ))),
                _ => Ok(()),
            };
        };
        if self.is_label
            && let Some(items) = value.as_list()
        {
            let mut cells = Vec::from_iter(items.into_iter().map(Some));
            cells.iter_mut().try_for_each(|item| self.validate(item))?;
            *value = Value::list(cells.into_iter().flatten());
            return Ok(());
        }
        let result = self.cell_type.validate(value).and_then(|()| match &self.field {
            Some(field) if self.holds_nested_input(field) => Err(data_error(format!(
                "a cell cannot hold `{}`, so give the rows as JSON Lines",
                field.value_type
            ))),
            Some(field) => field
                .find_value_error(value, field.value_type.item_type())
                .map_or(Ok(()), |cause| Err(data_error(cause))),
            None => Ok(()),
        });
        result.map_err(|error| error.with_context(&format!("in the column `{header}`")))
    }

    fn holds_nested_input(&self, field: &Field) -> bool {
        !self.is_label && matches!(field.value_type, Type::List(_) | Type::Record(_))
    }
}

/// A header or a name in NFC and lower case, with each run of spaces and punctuation as `_`.
pub fn normalise_header(header: &str) -> String {
    let composed = String::from_iter(header.nfc());
    let words = composed
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").to_lowercase()
}

/// The index of the header that is exactly `name`, or else of the one that equals it once both are normalised.
pub fn find_header<S: AsRef<str>>(headers: &[S], name: &str) -> Result<Option<usize>> {
    let filter_headers = |is_match: &dyn Fn(&str) -> bool| {
        Vec::from_iter((0..headers.len()).filter(|&index| is_match(headers[index].as_ref())))
    };
    let normalised = normalise_header(name);
    let mut indices = filter_headers(&|header| header.nfc().eq(name.nfc()));
    if indices.is_empty() && !normalised.is_empty() {
        indices = filter_headers(&|header| normalise_header(header) == normalised);
    }
    match indices[..] {
        [first, second, ..] => Err(data_error(format!(
            "the columns `{}` and `{}` are duplicates, as both have the name `{name}`; rename or remove one",
            headers[first].as_ref(),
            headers[second].as_ref()
        ))),
        _ => Ok(indices.first().copied()),
    }
}
