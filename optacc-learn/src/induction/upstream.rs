//! The upstream decisions that an induced rule may read, as a rule for shipping reads the risk.

use optacc_core::PlanKind;
use optacc_core::view::{self, Deadline, Field, OrderedSet, TheoryView, Type};

use crate::evidence::for_each_sample;
use crate::{Result, Sample, Theory, Value};

/// An upstream decision, with the value that the theory gives it for each sample.
pub struct UpstreamDecision<'t> {
    pub field: &'t Field,
    pub values: Vec<Option<Value>>,
}

/// Evaluates the single-valued decisions that have the same subject as `label` and do not depend on `label`.
pub fn evaluate_upstream_decisions<'t>(
    theory: &'t Theory,
    label: &str,
    samples: &[&Sample],
    threads: usize,
    deadline: &Deadline,
) -> Result<Vec<UpstreamDecision<'t>>> {
    let (schema, plans) = (TheoryView(theory).schema(), theory.plans());
    let Some(label_field) = schema.find_decision(label).filter(|_| schema.decided.len() > 1) else {
        return Ok(Vec::new());
    };
    // Whether every decision that `field` depends on is resolved by a stage that does not contain `label`.
    let is_independent = |field: &Field| {
        let (mut reached, mut next_index) =
            (OrderedSet::from_iter([format!("{}/2", field.name)]), 0);
        while let Some(predicate) = reached.get_index(next_index) {
            match plans.iter().find(|plan| plan.predicate == *predicate).map(|plan| &plan.kind) {
                Some(PlanKind::Decision { with: same_stage, reads }) => {
                    reached.extend(same_stage.iter().chain(reads).cloned())
                }
                _ => return false,
            }
            next_index += 1;
        }
        !reached.contains(&format!("{label}/2"))
    };
    let fields = schema.decided.iter().filter(|field| {
        field.record == label_field.record
            && !matches!(field.value_type, Type::List(_))
            && is_independent(field)
    });
    let evaluate_field = |field: &'t Field| {
        let ask = |sample: &Sample| {
            let answer = view::make_field_query(sample.query(), &field.name)
                .and_then(|query| theory.ask(query).ok());
            Ok(answer.and_then(|answer| answer.value().cloned()))
        };
        let mut values = Vec::new();
        for_each_sample(
            &mut samples.iter().copied().take_while(|_| !deadline.is_expired()),
            threads,
            &ask,
            &mut |_, value| values.push(value),
        )?;
        Ok(UpstreamDecision { field, values })
    };
    fields.map(evaluate_field).collect()
}
