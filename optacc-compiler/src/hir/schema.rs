//! What `record`, `decide` and `table` declare.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::OnceLock;

use super::field::Field;
use super::table::Table;
use optacc_runtime::OrderedSet;
use optacc_runtime::{Error, ErrorKind, Type};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::term::{Term, Terms};

/// Every declaration of a theory, in the order written.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schema {
    /// The names of the records.
    pub records: Vec<SmolStr>,
    /// The fields of all the records.
    pub inputs: Vec<Field>,
    /// The decided fields. Their names are unique.
    pub decided: Vec<Field>,
    pub tables: Vec<Table>,
    /// The name of each `const` and `function`.
    pub defined_names: Vec<SmolStr>,
    /// Each record whose decisions read a record that contains it, with that container.
    pub container_reads: Vec<[SmolStr; 2]>,
    /// The predicates in quantifiers that are not declared, definite or closed by their use.
    pub open_predicates: Vec<SmolStr>,
    #[serde(skip)]
    root_index: OnceLock<Result<Option<usize>, String>>,
    #[serde(skip)]
    fingerprint: OnceLock<u64>,
}

impl Schema {
    /// The value in `atom`, if that is an atom of a declared decision.
    pub fn get_decided_value(&self, atom: Term, terms: &Terms) -> Option<Term> {
        let &[_, value] = terms.get_arguments(atom) else { return None };
        self.find_decision(terms.get_name(atom.functor())).map(|_| value)
    }
    /// A schema with one record of these `inputs`, in which only the field `label` is decided. The other decisions
    /// remain declared, but are assigned to an unused record.
    pub fn to_row_schema(&self, mut inputs: Vec<Field>, label: &str) -> Self {
        let [row, unused] = ["Row", "NoRow"].map(SmolStr::new);
        inputs.iter_mut().for_each(|field| field.record = Some(row.clone()));
        let reassign_record = |field: &Field| Field {
            record: Some(if field.name == label { &row } else { &unused }.clone()),
            ..field.clone()
        };
        Self {
            decided: self.decided.iter().map(reassign_record).collect(),
            records: vec![row],
            inputs,
            ..Self::default()
        }
    }

    /// The input fields of all records, and then the decided fields.
    pub fn iter_fields(&self) -> impl Iterator<Item = &Field> + Clone {
        self.inputs.iter().chain(&self.decided)
    }

    /// Whether the theory declares no types.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.decided.is_empty() && self.tables.is_empty()
    }

    /// The `decide` declaration of the field `name`.
    pub fn find_decision(&self, name: &str) -> Option<&Field> {
        self.decided.iter().find(|field| field.name == name)
    }

    /// Fails if `name` is a decision about another record than `record`.
    pub fn check_decision_owner(&self, record: &str, name: &str) -> optacc_runtime::Result<()> {
        let owner = self.find_decision(name).and_then(|field| field.record.as_ref());
        owner.filter(|&owner| owner != record).map_or(Ok(()), |owner| {
            let message = format!("`{name}` is a decision about `{owner}`, not `{record}`; ask for every decision, which includes those about inner records");
            Err(Error::new(ErrorKind::Query, message))
        })
    }

    /// The `table` declaration of `name`, and its index.
    pub fn find_table(&self, name: &str) -> Option<(usize, &Table)> {
        self.tables.iter().enumerate().find(|(_, table)| table.name == name)
    }

    /// The records that are nested in `record`, at any depth.
    pub fn list_nested_records(&self, record: &str) -> OrderedSet<&SmolStr> {
        let (mut nested, mut outer, mut visit_count) = (OrderedSet::default(), Some(record), 0);
        while let Some(record) = outer {
            nested.extend(self.get_input_fields(record).iter().filter_map(Field::get_inner_record));
            outer = nested.get_index(visit_count).map(|&name| name.as_str());
            visit_count += 1;
        }
        nested
    }

    /// The decisions that are declared as those of `record`.
    pub fn iter_own_decisions<'s>(
        &'s self,
        record: &str,
    ) -> impl Iterator<Item = &'s Field> + Clone {
        self.decided.iter().filter(move |field| field.record.as_deref() == Some(record))
    }

    /// The input fields of `record` that hold a record with decisions, at any depth, each with its index in `record`.
    pub fn list_decided_inputs(&self, record: &str) -> Vec<(usize, &Field)> {
        let has_decisions = |inner: &SmolStr| self.iter_own_decisions(inner).next().is_some();
        let leads_to_decisions = |inner| {
            has_decisions(inner) || self.list_nested_records(inner).into_iter().any(has_decisions)
        };
        let fields = self.get_input_fields(record).iter().enumerate();
        fields
            .filter(|(_, field)| field.get_inner_record().is_some_and(leads_to_decisions))
            .collect()
    }

    /// The path from an input to each decision about its inner records, such as `drivers.status`. A record that holds
    /// others of its own type is entered once.
    pub fn list_inner_decision_paths(&self) -> optacc_runtime::Result<Vec<String>> {
        let mut paths = Vec::new();
        if let Some(index) = self.get_root_index()? {
            self.collect_inner_paths(&self.records[index], &mut Vec::new(), &mut paths);
        }
        Ok(paths)
    }

    fn collect_inner_paths<'s>(
        &'s self,
        record: &str,
        outer_fields: &mut Vec<&'s Field>,
        paths: &mut Vec<String>,
    ) {
        for (_, field) in self.list_decided_inputs(record) {
            let Some(inner) = field.get_inner_record().filter(|_| !outer_fields.contains(&field))
            else {
                continue;
            };
            outer_fields.push(field);
            let prefix =
                String::from_iter(outer_fields.iter().flat_map(|outer| [outer.name.as_str(), "."]));
            paths.extend(
                self.iter_own_decisions(inner).map(|decided| format!("{prefix}{}", decided.name)),
            );
            self.collect_inner_paths(inner, outer_fields, paths);
            outer_fields.pop();
        }
    }

    /// Whether a field of `record`, or of a record within it, has a range.
    pub fn has_ranges(&self, record: &str) -> bool {
        let has_own_ranges =
            |record: &str| self.get_input_fields(record).iter().any(|field| field.range.is_some());
        has_own_ranges(record)
            || self.list_nested_records(record).iter().any(|inner| has_own_ranges(inner))
    }

    /// Whether `record` has decisions, or holds a record that has.
    pub fn has_decisions(&self, record: &str) -> bool {
        self.iter_decided_fields(record).next().is_some()
            || !self.list_decided_inputs(record).is_empty()
    }

    /// The record that contains `record`, if a rule for `record` or for one within it reads that container.
    pub fn find_required_container(&self, record: &str) -> Option<&SmolStr> {
        let nested = self.list_nested_records(record);
        let is_inside = |name: &SmolStr| name == record || nested.contains(name);
        let read = self
            .container_reads
            .iter()
            .find(|[inner, container]| is_inside(inner) && !is_inside(container));
        read.map(|[_, container]| container)
    }

    /// Whether input that was checked against `other` is also valid for this schema.
    #[inline]
    pub fn has_same_records(&self, other: &Self) -> bool {
        let get_fingerprint = |schema: &Self| {
            *schema.fingerprint.get_or_init(|| {
                BuildHasherDefault::<DefaultHasher>::default()
                    .hash_one((&schema.records, &schema.inputs))
            })
        };
        get_fingerprint(self) == get_fingerprint(other)
    }

    /// The error for input that was checked against `other`, whose records differ from these.
    #[cold]
    pub fn make_mismatch_error(&self, other: &Self) -> Error {
        let find_missing_field = |schema: &Self, reference: &Self| {
            schema.inputs.iter().find(|field| !reference.inputs.contains(field)).cloned()
        };
        let difference =
            match find_missing_field(self, other).or_else(|| find_missing_field(other, self)) {
                Some(Field { record, name, .. }) => {
                    format!("the field `{}.{name}`", record.unwrap_or_default())
                }
                None => "the order of the records or of their fields".to_owned(),
            };
        let message = format!(
            "this theory and the one that checked the input differ in {difference}; declare the same records in both, or rebuild the program with this theory"
        );
        Error::new(ErrorKind::Data, message)
    }

    /// The index of the record type of an input: the only record with decisions, or else the only one that is not
    /// nested in another. If its rules read a container, it is that container. `None` if there are no records.
    #[inline]
    pub fn get_root_index(&self) -> optacc_runtime::Result<Option<usize>> {
        let find_index = || {
            Ok(self
                .find_root_record()?
                .and_then(|name| self.records.iter().position(|record| record == name)))
        };
        self.root_index
            .get_or_init(find_index)
            .clone()
            .map_err(|message| Error::new(ErrorKind::Theory, message))
    }

    fn find_root_record(&self) -> Result<Option<&SmolStr>, String> {
        let contains_record = |outer: &SmolStr, inner: &SmolStr| {
            outer != inner
                && self
                    .get_input_fields(outer)
                    .iter()
                    .any(|field| matches!(field.value_type.item_type(), Type::Record(name) if name == inner))
        };
        let top_level = Vec::from_iter(
            self.records
                .iter()
                .filter(|inner| !self.records.iter().any(|outer| contains_record(outer, inner))),
        );
        let is_decided = |record: &&SmolStr| {
            self.decided.iter().any(|field| field.record.as_ref() == Some(record))
        };
        let decided = Vec::from_iter(self.records.iter().filter(is_decided));
        match (
            &decided[..],
            &Vec::from_iter(top_level.iter().copied().filter(is_decided))[..],
            &top_level[..],
        ) {
            (&[record], ..) | (_, &[record], _) | (_, _, &[record]) => {
                let containers = std::iter::successors(Some(record), |inner| {
                    self.find_required_container(inner)
                });
                Ok(containers.last())
            }
            _ if self.records.is_empty() => Ok(None),
            _ => Err(format!(
                "an input could be any of `{}`; decide for one of them in each theory",
                self.records.join("`, `")
            )),
        }
    }

    /// The input fields of `record`.
    #[inline]
    pub fn get_input_fields(&self, record: &str) -> &[Field] {
        // The fields of one record are declared together.
        let is_in_record = |field: &Field| field.record.as_deref() == Some(record);
        let fields =
            &self.inputs[self.inputs.iter().position(is_in_record).unwrap_or(self.inputs.len())..];
        &fields[..fields.iter().take_while(|field| is_in_record(field)).count()]
    }

    /// The decided fields of `record`.
    pub fn iter_decided_fields<'s>(
        &'s self,
        record: &str,
    ) -> impl Iterator<Item = &'s Field> + Clone {
        self.decided
            .iter()
            .filter(move |field| field.record.as_deref().is_none_or(|owner| owner == record))
    }
}
