//! Checks that a theory makes the decisions that a program was built for.

use optacc_compiler::program::Field;
use optacc_runtime::Type;
use optacc_runtime::procedure::OutputMap;

use crate::{Error, ErrorKind, Result, Theory};

pub struct CompatibilityCheck<'c> {
    /// The theory that the program was built with.
    pub built: &'c Theory,
    pub loaded: &'c Theory,
    /// The decided texts that the program borrows.
    pub borrowed_fields: &'c [&'c str],
}

fn make_incompatibility_error(field: &Field, difference: &str) -> Error {
    let name = field
        .record
        .as_ref()
        .map_or(field.name.to_string(), |record| format!("{record}.{}", field.name));
    Error::new(
        ErrorKind::Theory,
        format!(
            "the program was built for another theory: in this one, `{name}` {difference}; correct the theory, or rebuild the program with it"
        ),
    )
}

fn has_rules(theory: &Theory, field: &Field) -> bool {
    let predicate = theory.data.pool.find_functor(&field.name, 2);
    predicate
        .is_some_and(|predicate| theory.program.iter_concluding_spans(predicate).next().is_some())
}

impl CompatibilityCheck<'_> {
    /// Finds each decision about the record at `record_index` in the loaded theory.
    pub fn map_outputs(&self, record_index: usize) -> Result<OutputMap> {
        let [built, loaded] = [self.built, self.loaded].map(|theory| &theory.program.schema);
        if !loaded.has_same_records(built) {
            return Err(loaded.make_mismatch_error(built));
        }
        self.loaded.ensure_consistent()?;
        let record = &built.records[record_index];
        if let Some(container) = loaded.find_required_container(record) {
            let message = format!(
                "in this theory, a rule for `{record}` reads the `{container}` that contains it, so it cannot be decided alone; derive `Decide` for `{container}`"
            );
            return Err(Error::new(ErrorKind::Theory, message));
        }
        self.map_record(record, true)
    }

    fn map_record(&self, record: &str, is_input: bool) -> Result<OutputMap> {
        let [built, loaded] = [self.built, self.loaded].map(|theory| &theory.program.schema);
        let is_included = |field: &&Field| is_input || field.record.is_some();
        let mut map = OutputMap::default();
        for expected in built.iter_decided_fields(record).filter(is_included) {
            let mut fields = loaded.iter_decided_fields(record).filter(is_included).enumerate();
            let (index, actual) = fields
                .find(|(_, field)| field.name == expected.name)
                .ok_or_else(|| make_incompatibility_error(expected, "is not decided"))?;
            map.outputs.push((
                index,
                self.check_decision(expected, actual)
                    .map_err(|difference| make_incompatibility_error(expected, &difference))?,
            ));
        }
        let has_enabled_rules = |field: &Field| {
            let Theory { program, data, priorities, .. } = self.loaded;
            data.pool.find_functor(&field.name, 2).is_some_and(|predicate| {
                !program.list_concluding_rules(predicate, priorities).is_empty()
            })
        };
        if let Some(field) = loaded
            .iter_own_decisions(record)
            .find(|field| field.is_required && !has_enabled_rules(field))
        {
            return Err(make_incompatibility_error(
                field,
                "is `required`, but no rule for it is enabled",
            ));
        }
        let loaded_inputs = loaded.list_decided_inputs(record);
        for (position, field) in built.list_decided_inputs(record) {
            let inner =
                self.map_record(field.get_inner_record().map_or("", |name| name.as_str()), false)?;
            map.inner.extend(
                loaded_inputs
                    .iter()
                    .position(|input| input.0 == position)
                    .map(|index| (index, inner)),
            );
        }
        Ok(map)
    }

    /// Returns the expected index of each constant of `actual`, unless they are the same. The error is the difference.
    fn check_decision(&self, expected: &Field, actual: &Field) -> Result<Vec<i64>, String> {
        if expected.is_required && !actual.is_required {
            return Err("is no longer `required`".to_owned());
        }
        if has_rules(self.built, expected) && !has_rules(self.loaded, actual) {
            return Err("has no rules".to_owned());
        }
        if self.borrowed_fields.contains(&expected.name.as_str())
            && self.loaded.may_compute(&actual.name)
            && !self.built.may_compute(&expected.name)
        {
            return Err(
                "may be a computed text, which the program's `&str` cannot borrow".to_owned()
            );
        }
        match (expected.value_type.item_type(), actual.value_type.item_type()) {
            _ if expected.value_type == actual.value_type => Ok(Vec::new()),
            (Type::Choice(variants), Type::Choice(constants))
                if expected.is_list() == actual.is_list() =>
            {
                let find_variant = |constant| {
                    let index = variants.iter().position(|variant| variant == constant);
                    index
                        .map(|index| index as i64)
                        .ok_or_else(|| format!("has the new variant `{constant}`"))
                };
                constants.iter().map(find_variant).collect()
            }
            _ => Err(format!("is `{}`, not `{}`", actual.value_type, expected.value_type)),
        }
    }
}
