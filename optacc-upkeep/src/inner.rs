//! Decisions about the records within an input.

use optacc_core::view::{Field, OrderedMap, TheoryView};
use optacc_core::{Decision, Decisions, Error, ErrorKind, Result, Theory};

/// Decisions by their path from the input, such as `drivers[0].status`.
pub type DecisionsByPath<'d, 't> = OrderedMap<String, &'d Decision<'t>>;

/// Returns every decision about an inner record, in the order of the input.
pub fn flatten_inner_decisions<'d, 't>(decisions: &'d Decisions<'t>) -> DecisionsByPath<'d, 't> {
    decisions.list_with_paths().into_iter().filter(|(path, _)| path.contains('.')).collect()
}

/// Returns the input field `name` of `record`, if it holds records that have decisions.
pub fn find_decided_input<'t>(theory: &'t Theory, record: &str, name: &str) -> Option<&'t Field> {
    let inputs = TheoryView(theory).schema().list_decided_inputs(record);
    inputs.into_iter().map(|(_, field)| field).find(|field| field.name == name)
}

/// Fails if `field` is declared as a decision of another record than the input's.
pub fn check_own_decision(theory: &Theory, field: &str) -> Result<()> {
    let view = TheoryView(theory);
    let owner = view.schema().find_decision(field).and_then(|field| field.record.as_deref());
    match owner.zip(view.find_input_record().ok().flatten()) {
        Some((owner, root)) if owner != root => Err(Error::new(
            ErrorKind::Data,
            format!(
                "`{field}` is a decision of `{owner}`, but the input is a `{root}`; name it inside the field that holds the `{owner}`"
            ),
        )),
        _ => Ok(()),
    }
}
