//! The decisions of a run as one sequence, which the code that the derive writes converts to its structs.

use crate::procedure::StoreId;
use smallvec::SmallVec;

use super::Runner;
use super::stores::StoreEntry;
use crate::procedure::datum::{Datum, DatumRef};
use crate::procedure::ir::{ColumnId, InnerOutput, Output};
use crate::{Error, ErrorKind, List, Type};

/// Where a procedure has each decision about one record that a program expects.
#[derive(Debug, Default)]
pub struct OutputMap {
    /// For each decision, the index of its output, and the expected index of each of its constants if those differ.
    pub outputs: Vec<(usize, Vec<i64>)>,
    /// For each field that holds records with decisions, the index of its inner output.
    pub inner: Vec<(usize, OutputMap)>,
}

struct Decided<'r> {
    name: &'r str,
    item_type: &'r Type,
    entries: &'r [StoreEntry<'r>],
    choice_indexes: &'r [i64],
}

/// The decisions about a record, followed by those within each of its fields in turn.
pub struct Results<'r, 'a> {
    decisions: SmallVec<[Decided<'r>; 32]>,
    consumed_count: usize,
    /// Finds an equal text that outlives the run.
    find_text: &'r dyn Fn(&str) -> Option<&'a str>,
}

impl OutputMap {
    /// The map of a procedure that has exactly the expected outputs.
    pub fn new_identity(output_count: usize, inner: &[InnerOutput]) -> Self {
        Self {
            outputs: (0..output_count).map(|index| (index, Vec::new())).collect(),
            inner: inner
                .iter()
                .map(|output| Self::new_identity(output.outputs.len(), &output.inner))
                .enumerate()
                .collect(),
        }
    }
}

impl<'r, 'a> Results<'r, 'a> {
    #[inline]
    pub fn new(find_text: &'r dyn Fn(&str) -> Option<&'a str>) -> Self {
        Self { decisions: SmallVec::new(), consumed_count: 0, find_text }
    }

    #[inline]
    pub fn push(
        &mut self,
        name: &'r str,
        item_type: &'r Type,
        entries: &'r [StoreEntry<'r>],
        choice_indexes: &'r [i64],
    ) {
        self.decisions.push(Decided { name, item_type, entries, choice_indexes });
    }

    /// The next decision, which has at most one value. The outer `None` means that `convert` failed.
    #[inline]
    pub fn take_value<T>(
        &mut self,
        convert: impl Fn(DatumRef<'r>, &Self) -> Option<T>,
    ) -> Option<Option<T>> {
        self.consumed_count += 1;
        let decided = self.decisions.get(self.consumed_count - 1)?;
        decided
            .entries
            .first()
            .map_or(Some(None), |entry| convert(decided.translate(entry), self).map(Some))
    }

    /// The next decision, which is a list. `None` if `convert` fails.
    #[inline]
    pub fn take_list<T>(
        &mut self,
        convert: impl Fn(DatumRef<'r>, &Self) -> Option<T>,
    ) -> Option<List<T>> {
        self.consumed_count += 1;
        let decided = self.decisions.get(self.consumed_count - 1)?;
        List::try_from_iter(
            decided.entries.iter().map(|entry| convert(decided.translate(entry), self)),
        )
    }

    /// A text that equals `text`, from the input or from the theory.
    #[inline]
    pub fn borrow_text(&self, text: &str) -> Option<&'a str> {
        (self.find_text)(text)
    }

    /// The error for the decision that was taken last, whose conversion failed.
    #[cold]
    pub fn make_conversion_error(&self) -> Error {
        let subject = self.decisions.get(self.consumed_count.wrapping_sub(1)).map_or(
            String::new(),
            |decided| {
                let values = decided
                    .entries
                    .iter()
                    .filter_map(|entry| Some(entry.item.to_value(decided.item_type)?.to_string()));
                format!("`{}` is {}", decided.name, Vec::from_iter(values).join(" and "))
            },
        );
        Error::new(
            ErrorKind::Data,
            format!(
                "{subject}, which its Rust type cannot hold; give it a wider one with `types(…)`, or correct the rules"
            ),
        )
    }
}

impl<'r> Decided<'r> {
    #[inline(always)]
    fn translate(&self, entry: &StoreEntry<'r>) -> DatumRef<'r> {
        match entry.item {
            DatumRef::Integer(index)
                if let Some(&expected) = self.choice_indexes.get(index as usize) =>
            {
                DatumRef::Integer(expected)
            }
            item => item,
        }
    }
}

impl<'a, const IS_TRACED: bool> Runner<'a, IS_TRACED> {
    /// Whether every `required` decision has a value.
    #[inline]
    pub fn has_required_values(&self) -> bool {
        let has_value = |output: &Output<_>| {
            !output.is_required
                || output.source.is_some_and(|store| !self.get_entries(store).is_empty())
        };
        self.procedure.outputs.iter().all(has_value)
            && self.has_required_inner_values(&self.procedure.inner_outputs)
    }

    fn has_required_inner_values(&self, inner_outputs: &[InnerOutput]) -> bool {
        let has_values = |output: &Output<_>| {
            let has_all = |column: ColumnId| {
                self.columns[column].iter().all(|slot| !self.get_slot_entries(slot).is_empty())
            };
            !output.is_required || output.source.is_some_and(has_all)
        };
        inner_outputs.iter().all(|inner| {
            inner.outputs.iter().all(has_values) && self.has_required_inner_values(&inner.inner)
        })
    }

    /// The entries of one decision about the input: its values, and the `IDK` that a rule has concluded.
    #[inline]
    pub fn get_output_entries(&self, output: &Output<StoreId>) -> [&[StoreEntry<'a>]; 2] {
        [output.source, output.abstention]
            .map(|store| store.map_or(&[][..], |store| self.get_entries(store)))
    }

    /// Adds the decisions that `map` selects to `results`.
    pub fn collect_results<'r>(&'r self, map: &'r OutputMap, results: &mut Results<'r, '_>) {
        for (index, choice_indexes) in &map.outputs {
            let Output { name, item_type, source, .. } = &self.procedure.outputs[*index];
            results.push(
                name,
                item_type,
                source.map_or(&[], |store| self.get_entries(store)),
                choice_indexes,
            );
        }
        if !map.inner.is_empty() {
            let mut ordinals =
                SmallVec::<[usize; 8]>::from_elem(0, self.procedure.inner_output_count);
            self.collect_inner_results(
                &self.procedure.inner_outputs,
                map,
                self.input,
                &mut ordinals,
                results,
            );
        }
    }

    fn collect_inner_results<'r>(
        &'r self,
        outputs: &'r [InnerOutput],
        map: &'r OutputMap,
        record: DatumRef,
        ordinals: &mut [usize],
        results: &mut Results<'r, '_>,
    ) {
        for (index, inner_map) in &map.inner {
            let output = &outputs[*index];
            for_each_record(
                &record.members()[output.field.record_index],
                output.list_depth,
                &mut |inner_record| {
                    let ordinal = ordinals[output.index];
                    ordinals[output.index] += 1;
                    for (index, choice_indexes) in &inner_map.outputs {
                        let Output { name, item_type, source, .. } = &output.outputs[*index];
                        results.push(
                            name,
                            item_type,
                            source.map_or(&[], |column| self.get_saved_entries(column, ordinal)),
                            choice_indexes,
                        );
                    }
                    self.collect_inner_results(
                        &output.inner,
                        inner_map,
                        inner_record,
                        ordinals,
                        results,
                    );
                },
            );
        }
    }
}

fn for_each_record(datum: &Datum, list_depth: usize, visit: &mut dyn FnMut(DatumRef)) {
    match datum.to_ref() {
        Some(record) if list_depth == 0 => visit(record),
        Some(list) => {
            list.members().iter().for_each(|item| for_each_record(item, list_depth - 1, visit))
        }
        None => {}
    }
}
