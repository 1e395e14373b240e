//! Answers the query for one field of a row or an input, by a procedure.

use optacc_compiler::program::{HypothesisId, Plan};
use optacc_runtime::procedure::{Datum, Examined, FastRunner, Output, StoreId};

use super::procedures::CachedRecord;
use super::{Answer, Columns, Query, Theory};
use crate::solver::{ExplanationDetail, UsedHypotheses};
use crate::{Account, Result, Value};

fn collect_used_hypotheses(runner: &FastRunner, output: &Output<StoreId>) -> UsedHypotheses {
    let mut used = UsedHypotheses::new();
    for entries in runner.get_output_entries(output) {
        runner.for_each_hypothesis(entries, |index| {
            let rule = HypothesisId::new(index);
            used.extend((!used.contains(&rule)).then_some(rule));
        });
    }
    used
}

impl Theory {
    /// Returns the answer to `query` and its supporting hypotheses. `None` if it needs the prover.
    #[inline]
    pub(super) fn answer_by_procedure(
        &self,
        query: &Query,
        detail: ExplanationDetail,
    ) -> Option<(Answer, UsedHypotheses)> {
        let records_firings = detail == ExplanationDetail::Best;
        self.read_output(query, records_firings, |runner, output| {
            let ([entries, abstentions], store) =
                (runner.get_output_entries(output), output.source?);
            (!runner.procedure().stores[store].is_multi_valued).then_some(())?;
            let answer = match entries.first() {
                Some(entry) => {
                    Answer::from_binding(Columns::VARIABLE, entry.item.to_value(&output.item_type)?)
                }
                None => (!abstentions.is_empty() || self.is_never_refuted(&output.name))
                    .then_some(Answer::Idk)?,
            };
            Some((
                answer,
                if records_firings {
                    collect_used_hypotheses(runner, output)
                } else {
                    UsedHypotheses::new()
                },
            ))
        })
    }

    /// Returns each value of the decision that `query` asks for, and the supporting hypotheses.
    pub(super) fn list_values_by_procedure(
        &self,
        query: &Query,
    ) -> Option<(Vec<Value>, UsedHypotheses)> {
        self.read_output(query, true, |runner, output| {
            let values = runner.get_output_entries(output)[0]
                .iter()
                .map(|entry| entry.item.to_value(&output.item_type));
            Some((values.collect::<Option<_>>()?, collect_used_hypotheses(runner, output)))
        })
    }

    /// The account of the decision that `query` asks for. `None` if it needs the prover.
    pub(crate) fn account_by_procedure(&self, query: &Query) -> Option<Result<Account>> {
        let accounts = self.with_procedure_input(query, true, |record, datum, field| {
            self.run_traced(record, datum, Examined::Field(field), |runner| {
                Ok(runner.build_accounts())
            })
        });
        accounts?.map(|mut accounts| accounts.pop()).transpose()
    }

    /// Whether the answer is `IDK`, and never `No`, if no rule gives `field` a value.
    fn is_never_refuted(&self, field: &str) -> bool {
        let plan = self
            .data
            .pool
            .find_functor(field, 2)
            .map(|predicate| self.program.get_predicate(predicate).plan);
        matches!(plan, Some(Plan::Decision(stage, _)) if !self.program.stages[stage].has_implications)
    }

    #[inline]
    fn read_output<R>(
        &self,
        query: &Query,
        records_firings: bool,
        read: impl FnOnce(&FastRunner, &Output<StoreId>) -> Option<R>,
    ) -> Option<R> {
        self.with_procedure_input(query, false, |record, datum, field| {
            self.run_fast(record, datum, records_firings, |runner| {
                read(runner, runner.procedure().outputs.iter().find(|output| output.name == field)?)
            })
        })
    }

    /// Calls `run` with the record, the input and the field of `query`, if a procedure can take them.
    #[inline]
    fn with_procedure_input<R>(
        &self,
        query: &Query,
        is_traced: bool,
        run: impl FnOnce(CachedRecord, &Datum, &str) -> Option<R>,
    ) -> Option<R> {
        query.cancel_flag.is_none().then_some(())?;
        let row;
        let (record, datum, field) = if let Some((input, field)) = query.as_input() {
            let schema = &self.program.schema;
            let (record_index, datum) =
                input.typed.as_ref().filter(|_| schema.has_same_records(&input.program.schema))?;
            let record = self.get_cached_record(*record_index);
            (is_traced || self.is_amortised(record)).then_some((record, datum, field))?
        } else {
            let (columns, cells) = query.as_row().filter(|_| query.given_facts().is_empty())?;
            row = self.convert_row(columns, cells, is_traced)?;
            (row.0, &row.1, columns.label())
        };
        run(record, datum, field)
    }
}
