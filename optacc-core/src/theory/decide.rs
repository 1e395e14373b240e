//! Computes every decision for one subject.

use super::decisions::{Decision, Decisions, InnerDecisions};
use super::doubt::format_path;
use super::{Answer, IncompleteReason, Input, Query, Theory};
use crate::solver::{self, ExplanationDetail, Uncertainty, UsedHypotheses};
use crate::vm::{Limit, Machine};
use crate::{Account, Error, ErrorKind, Result};
use optacc_compiler::program::{Field, HypothesisId};
use optacc_compiler::term::Term;
use optacc_runtime::procedure::{
    Datum, Examined, FastRunner, InnerOutput, Runner, StoreEntry, TracedRunner,
};
use optacc_runtime::{Type, Value};
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::fmt::Display;

/// The decisions about one subject may retain this much text under any memory limit.
const MIN_RETAINED_BYTES: usize = 1 << 20;

impl Theory {
    /// The names of the decided fields of an input, in declaration order.
    ///
    /// # Errors
    ///
    /// The theory has decisions for several records, and none of those contains the others.
    pub fn decided_fields(&self) -> Result<Vec<&str>> {
        let record = self
            .program
            .schema
            .get_root_index()?
            .map(|record| &self.program.schema.records[record]);

        Ok(self.iter_decided_fields(record).map(|field| field.name.as_str()).collect())
    }

    /// Whether the rules decide the field `key`, in which case its value in the data is a label and not a fact.
    pub(crate) fn is_label(&self, key: &str) -> bool {
        let is_uncertain = |predicate| self.program.get_predicate(predicate).is_uncertain;
        self.program.schema.find_decision(key).is_some()
            || self.data.pool.find_functor(key, 2).is_some_and(is_uncertain)
    }

    fn iter_decided_fields(
        &self,
        record: Option<&SmolStr>,
    ) -> impl Iterator<Item = &Field> + Clone {
        self.program.schema.iter_decided_fields(record.map_or("", SmolStr::as_str))
    }

    /// Every decision about an input.
    ///
    /// # Errors
    ///
    /// As for [`Theory::ask`], the search reached a limit, a decision is in doubt or is `required` and has no value, or
    /// the input was checked against other records than this theory's.
    #[inline]
    pub fn decide(&self, input: &Input) -> Result<Decisions<'_>> {
        self.check_records(input)?;
        self.run_decisions(
            input,
            true,
            |runner| self.read_decisions(input, runner),
            |runner| self.read_decisions(input, runner).map(Ok),
            || self.decide_by_proving(input),
        )
    }

    #[inline]
    pub(crate) fn check_records(&self, input: &Input) -> Result<()> {
        let (schema, other) = (&self.program.schema, &input.program.schema);
        if schema.has_same_records(other) { Ok(()) } else { Err(schema.make_mismatch_error(other)) }
    }

    /// Decides `input` by the first route that gives a result: the fast procedure, the traced one, or `prove`.
    #[inline]
    pub(super) fn run_decisions<R>(
        &self,
        input: &Input,
        records_firings: bool,
        read_fast: impl FnOnce(&FastRunner) -> Option<R>,
        read_traced: impl FnOnce(&TracedRunner) -> Option<Result<R>>,
        prove: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let Some((record_index, datum)) = &input.typed else { return prove() };
        let record = self.get_cached_record(*record_index);
        let run_traced = || {
            self.run_input_traced(input, Examined::Required, read_traced)
                .and_then(Result::transpose)
                .map(Result::flatten)
        };
        if !self.is_amortised(record) {
            // An error is the same whichever route meets it first.
            return prove().or_else(|error| run_traced().unwrap_or(Err(error)));
        }
        match self.run_fast(record, datum, records_firings, |runner| {
            runner.has_required_values().then(|| read_fast(runner))?
        }) {
            Some(result) => Ok(result),
            None => run_traced().unwrap_or_else(prove),
        }
    }

    /// Decides `input` by its traced procedure. `None` if it needs the prover.
    #[inline(never)]
    pub(crate) fn run_input_traced<R>(
        &self,
        input: &Input,
        examined: Examined,
        read: impl FnOnce(&TracedRunner) -> R,
    ) -> Option<Result<R>> {
        let (record_index, datum) = input.typed.as_ref()?;
        self.run_traced(self.get_cached_record(*record_index), datum, examined, |runner| {
            runner.check_required().map(|()| read(runner))
        })
    }

    #[inline]
    fn read_decisions<const IS_TRACED: bool>(
        &self,
        input: &Input,
        runner: &Runner<IS_TRACED>,
    ) -> Option<Decisions<'_>> {
        let procedure = runner.procedure();
        let (mut own, mut inner) = (Vec::with_capacity(procedure.outputs.len()), Vec::new());
        for (field, output) in self.iter_decided_fields(input.record_name()).zip(&procedure.outputs)
        {
            self.push_decision(field, runner.get_output_entries(output), runner, &mut own);
        }
        if !procedure.inner_outputs.is_empty() {
            let mut ordinals = vec![0; procedure.inner_output_count];
            inner = self.read_inner_fields(
                &procedure.inner_outputs,
                &input.typed.as_ref()?.1,
                runner,
                &mut ordinals,
            )?;
        }
        Some(Decisions { own, inner })
    }

    /// Appends the decision whose values are `entries`. If there are none, a rule may have concluded `IDK`.
    #[inline(always)]
    fn push_decision<'t, const IS_TRACED: bool>(
        &'t self,
        field: &'t Field,
        [entries, abstentions]: [&[StoreEntry]; 2],
        runner: &Runner<IS_TRACED>,
        decisions: &mut Vec<Decision<'t>>,
    ) {
        // It is filled in place, since moving a value that has just been written stalls the processor.
        let decision =
            decisions.push_mut(Decision { field, value: None, because: SmallVec::new() });
        decision.set_values(
            entries.iter().filter_map(|entry| entry.item.to_value(field.value_type.item_type())),
        );
        runner.for_each_hypothesis(
            if entries.is_empty() { abstentions } else { entries },
            |index| {
                let name = self.get_hypothesis_name(HypothesisId::new(index));
                if !decision.because.iter().any(|&existing| std::ptr::eq(existing, name)) {
                    decision.because.push(name);
                }
            },
        );
    }

    /// The decisions within the fields of `record`. `ordinals` counts the records that each output has had so far.
    fn read_inner_fields<const IS_TRACED: bool>(
        &self,
        outputs: &[InnerOutput],
        record: &Datum,
        runner: &Runner<IS_TRACED>,
        ordinals: &mut [usize],
    ) -> Option<Vec<(&str, InnerDecisions<'_>)>> {
        let mut fields = Vec::with_capacity(outputs.len());
        for output in outputs {
            let field = &self.program.schema.inputs[output.field.schema_index];
            let decided = SmallVec::<[&Field; 8]>::from_iter(
                self.program.schema.iter_own_decisions(field.get_inner_record()?),
            );
            let mut read_record = |inner_record: &Datum, _: &str| {
                let (mut own, ordinal) =
                    (Vec::with_capacity(decided.len()), ordinals[output.index]);
                ordinals[output.index] += 1;
                for (decided_field, columns) in decided.iter().zip(&output.outputs) {
                    let entries = [columns.source, columns.abstention].map(|column| {
                        column.map_or(&[][..], |column| runner.get_saved_entries(column, ordinal))
                    });
                    self.push_decision(decided_field, entries, runner, &mut own);
                }
                let inner = self
                    .read_inner_fields(&output.inner, inner_record, runner, ordinals)
                    .ok_or(())?;
                Ok::<_, ()>(Decisions { own, inner })
            };
            let member = &record.to_ref()?.members()[output.field.record_index];
            fields.push((
                field.name.as_str(),
                map_records(member, &field.value_type, None, &mut read_record).ok()?,
            ));
        }
        Some(fields)
    }

    /// Runs `job` on a machine that holds the facts of `input`.
    pub(crate) fn with_input<R>(
        &self,
        input: &Input,
        job: impl FnOnce(&mut Machine) -> Result<R>,
    ) -> Result<R> {
        let query = Query::new("").given(input.get_facts());
        Machine::with_context(self.make_context(), |machine| {
            self.load_facts(&query, machine).and_then(|()| job(machine))
        })
    }

    /// As [`Theory::decide`], but never by the procedure. The tests compare the two.
    #[doc(hidden)]
    pub fn decide_by_proving(&self, input: &Input) -> Result<Decisions<'_>> {
        let (subject, fields) =
            (input.format_subject(), self.iter_decided_fields(input.record_name()));
        self.with_input(input, |machine| {
            let mut prover = DecisionProver { theory: self, machine, retained_bytes: 0 };
            let record = input
                .record_name()
                .zip(input.typed.as_ref())
                .map(|(name, (_, datum))| (name.as_str(), datum));
            prover.decide_record(&subject, &mut fields.clone(), record)
        })
    }

    /// Every decision about a row. There is one query for each of the [decided fields](Theory::decided_fields), as
    /// [`Columns::row`](crate::Columns::row) gives it.
    ///
    /// # Errors
    ///
    /// As for [`Theory::decide`], or a query is for no decided field.
    pub fn decide_row<'q>(
        &self,
        queries: impl IntoIterator<Item = Query<'q>>,
    ) -> Result<Decisions<'_>> {
        let (mut own, mut retained_bytes) = (Vec::new(), 0);
        for query in queries {
            let field = query
                .as_row()
                .and_then(|(columns, _)| self.program.schema.find_decision(columns.label()));
            let field = field.ok_or_else(|| {
                Error::new(
                    ErrorKind::Query,
                    format!("`{query}` is not a row's query for a decided field"),
                )
            })?;
            own.push(self.retain_decision(self.decide_field(field, &query)?, &mut retained_bytes)?);
        }
        Ok(Decisions { own, inner: Vec::new() })
    }

    /// Each decision is a query with its own memory limit, so the texts that they retain are limited here, to half of it.
    fn retain_decision<'t>(
        &self,
        decision: Decision<'t>,
        retained_bytes: &mut usize,
    ) -> Result<Decision<'t>> {
        *retained_bytes += decision.value().and_then(Value::as_str).map_or(0, str::len);
        if *retained_bytes > MIN_RETAINED_BYTES.max(self.limits.memory / 2) {
            return Err(make_limit_error(decision.field(), Limit::Memory));
        }
        Ok(decision)
    }

    /// The decision `field` about the subject of `query`, which is the query of a row or an input for that field.
    pub(crate) fn decide_field<'t>(
        &'t self,
        field: &'t Field,
        query: &Query,
    ) -> Result<Decision<'t>> {
        let answer_directly = || {
            let (answer, used) = self.answer_from_indexes(query, ExplanationDetail::Best)?;
            Some((Vec::from_iter(answer.value().cloned()), used))
        };
        match self
            .list_values_by_procedure(query)
            .or_else(|| (!field.is_list()).then(answer_directly)?)
        {
            Some((values, used)) if field.is_required && values.is_empty() => Err(self
                .make_required_error(
                    &field.name,
                    &used,
                    self.account_by_procedure(query).transpose()?,
                )),
            Some((values, used)) => Ok(self.make_decision(field, values, used)),
            None => self.with_query(query, |machine, lowered| {
                let subject = lowered
                    .goals
                    .first()
                    .map_or(Term::NIL, |&atom| machine.terms.get_arguments(atom)[0]);
                self.prove_decision(machine, field, subject, &|| {
                    self.account_by_procedure(query)?.ok()
                })
            }),
        }
    }

    /// `get_account` gives the details of the error for a `required` decision.
    fn prove_decision<'t>(
        &'t self,
        machine: &mut Machine,
        field: &'t Field,
        subject: Term,
        get_account: &dyn Fn() -> Option<Account>,
    ) -> Result<Decision<'t>> {
        let predicate = machine
            .terms
            .intern_functor(&field.name, 2)
            .ok_or_else(|| make_limit_error(&field.name, Limit::Memory))?;
        let atom = machine.terms.intern_compound(predicate, &[subject, Term::WILDCARD]);
        match solver::settle_decision(machine, &self.priorities, atom, ExplanationDetail::Best) {
            Ok((values, used)) if field.is_required && values.is_empty() => {
                Err(self.make_required_error(&format_path(machine, atom), &used, get_account()))
            }
            Ok((values, used)) => Ok(self.make_decision(
                field,
                values.iter().map(|&value| machine.terms.to_value(value)).collect(),
                used,
            )),
            Err(Uncertainty::Doubt(doubtful)) => Err(self.make_doubt_error(machine, doubtful)),
            Err(cause) => {
                Err(make_limit_error(&field.name, IncompleteReason::new(cause, machine)?))
            }
        }
    }

    fn make_decision<'t>(
        &'t self,
        field: &'t Field,
        values: Vec<Value>,
        used: UsedHypotheses,
    ) -> Decision<'t> {
        let mut decision = Decision {
            field,
            value: None,
            because: used.into_iter().map(|rule| self.get_hypothesis_name(rule)).collect(),
        };
        decision.set_values(values.into_iter());
        decision
    }

    /// Returns the value that `query` finds for `field`, or each item of a decided list, and the supporting rules.
    /// Unlike [`Theory::decide_field`], it leaves out a value that is in doubt, and `field` need not be declared.
    pub(crate) fn find_values_and_rules(
        &self,
        field: &str,
        query: &Query,
    ) -> Result<(Vec<Value>, Vec<&str>)> {
        let Some(list) = self.program.schema.find_decision(field).filter(|field| field.is_list())
        else {
            return match self.ask_because(query)? {
                (Answer::Limit(reason), _) => Err(make_limit_error(field, reason)),
                (answer, because) => Ok((Vec::from_iter(answer.value().cloned()), because)),
            };
        };
        match self.decide_field(list, query) {
            Ok(decision) => Ok((decision.list_values(), decision.because.into_vec())),
            Err(error) if error.kind() == ErrorKind::Undecided => Ok((Vec::new(), Vec::new())),
            Err(error) => Err(error),
        }
    }
}

fn make_limit_error(field: &str, reason: impl Display) -> Error {
    Error::new(ErrorKind::Limit, format!("`{field}` is not known: {reason}"))
}

/// Calls `decide` with each record in `datum`, which has `value_type`, and with its path if `path` is given.
fn map_records<'t, E>(
    datum: &Datum,
    value_type: &Type,
    path: Option<&str>,
    decide: &mut dyn FnMut(&Datum, &str) -> Result<Decisions<'t>, E>,
) -> Result<InnerDecisions<'t>, E> {
    match (datum, value_type) {
        (Datum::Group(items), Type::List(item_type)) => {
            let map_item = |(index, item)| {
                map_records(
                    item,
                    item_type,
                    path.map(|path| format!("{path}[{index}]")).as_deref(),
                    decide,
                )
            };
            items
                .iter()
                .enumerate()
                .map(map_item)
                .collect::<Result<_, E>>()
                .map(InnerDecisions::List)
        }
        (Datum::Group(_), _) => decide(datum, path.unwrap_or_default()).map(InnerDecisions::Record),
        _ => Ok(InnerDecisions::Missing),
    }
}

/// Proves the decisions about an input, on one machine that has its facts.
struct DecisionProver<'t, 'm, 'a> {
    theory: &'t Theory,
    machine: &'m mut Machine<'a>,
    retained_bytes: usize,
}

impl<'t> DecisionProver<'t, '_, '_> {
    /// The decisions `fields` about the individual `subject`, and those within its `record`, which is a name and a datum.
    fn decide_record(
        &mut self,
        subject: &str,
        fields: &mut dyn Iterator<Item = &'t Field>,
        record: Option<(&str, &Datum)>,
    ) -> Result<Decisions<'t>> {
        let (theory, subject_term) = (self.theory, self.machine.terms.intern_text(subject));
        let (schema, mut own, mut inner) = (&theory.program.schema, Vec::new(), Vec::new());
        // Inner records come first, so that an error is reported for its cause and not for a rule that reads it.
        if let Some((name, Datum::Group(members))) = record {
            for (index, field) in schema.list_decided_inputs(name) {
                let inner_name = field.get_inner_record().map_or("", SmolStr::as_str);
                let mut decide = |datum: &Datum, path: &str| {
                    self.decide_record(
                        path,
                        &mut schema.iter_own_decisions(inner_name),
                        Some((inner_name, datum)),
                    )
                };
                let path = format!("{subject}.{}", field.name);
                inner.push((
                    field.name.as_str(),
                    map_records(&members[index], &field.value_type, Some(&path), &mut decide)?,
                ));
            }
        }
        for field in fields {
            self.machine.renew_budget();
            own.push(theory.retain_decision(
                theory.prove_decision(self.machine, field, subject_term, &|| None)?,
                &mut self.retained_bytes,
            )?);
        }
        Ok(Decisions { own, inner })
    }
}
