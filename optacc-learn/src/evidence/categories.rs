//! Collects the values of the categorical fields that a theory reads.

use optacc_core::Columns;
use optacc_core::view::{self, Categories, OrderedMap, OrderedSet, TheoryView};
use smol_str::SmolStr;

use super::Sample;
use crate::{Theory, Value};

/// A field with more distinct values than this is not categorical.
const MAX_VALUES: usize = 1000;
/// A field with more distinct values than this is categorical only if each occurs at least twice on average.
const MAX_UNREPEATED_VALUES: usize = 20;

#[derive(Default)]
struct FieldValues {
    distinct: OrderedSet<SmolStr>,
    count: usize,
}

impl FieldValues {
    #[inline]
    fn add_value(&mut self, value: &Value) {
        let Some(text) = value.as_str().filter(|_| self.distinct.len() <= MAX_VALUES) else {
            return;
        };
        self.count += 1;
        if !self.distinct.contains(text) {
            self.distinct.insert(text.into());
        }
    }
}

pub(crate) struct CategoryCollector<'t> {
    theory: &'t Theory,
    /// Keyed by field name. It is initialized at the first sample that is a row or an input.
    fields: Option<OrderedMap<String, FieldValues>>,
    /// The columns of the last row, and for each categorical one, its column index and its index in `fields`.
    layout: Option<(Columns, Vec<(usize, usize)>)>,
    /// The label of the first sample. The samples for any other label repeat the same rows.
    first_label: Option<String>,
}

impl<'t> CategoryCollector<'t> {
    pub fn new(theory: &'t Theory) -> Self {
        Self { theory, fields: None, layout: None, first_label: None }
    }

    /// A sample that is marked as held out is from a separate test set, and is not counted.
    pub fn add_sample(&mut self, sample: &Sample) {
        let Some(label) = view::get_label(sample.query()).filter(|_| !sample.is_held_out) else {
            return;
        };
        if self.first_label.get_or_insert_with(|| label.to_owned()) != label && sample.group.0 > 0 {
            return;
        }
        let fields = self.fields.get_or_insert_with(|| {
            TheoryView(self.theory)
                .list_categorical_fields()
                .into_iter()
                .map(|name| (name, FieldValues::default()))
                .collect()
        });
        if let Some((columns, cells)) = view::get_row(sample.query()) {
            self.layout
                .take_if(|(cached_columns, _)| !view::have_same_columns(cached_columns, columns));
            let (_, indices) = self.layout.get_or_insert_with(|| {
                let names = view::iter_column_names(columns).enumerate();
                (
                    columns.clone(),
                    names
                        .filter_map(|(index, (_, name, _))| {
                            Some((index, fields.get_index_of(name)?))
                        })
                        .collect(),
                )
            });
            for &(column, field) in indices.iter() {
                cells[column].iter().for_each(|value| fields[field].add_value(value));
            }
        }
        for (_, name, value) in view::iter_scalar_fields(sample.query()) {
            fields.get_mut(name).into_iter().for_each(|values| values.add_value(value));
        }
    }

    /// Returns the values of each categorical field, merged with those of an `earlier` result.
    pub fn finish(self, earlier: &Categories) -> Categories {
        let mut categories = Categories::default();
        for (name, FieldValues { mut distinct, count }) in self.fields.unwrap_or_default() {
            let earlier_values = earlier.values.get(name.as_str());
            let is_repeated =
                distinct.len() <= MAX_UNREPEATED_VALUES.max(count / 2) || earlier_values.is_some();
            if let Some(earlier_values) = earlier_values {
                distinct.extend(earlier_values.iter().cloned());
            }
            if is_repeated && (1..=MAX_VALUES).contains(&distinct.len()) {
                categories.values.insert(name.into(), distinct);
            }
        }
        categories
    }
}
