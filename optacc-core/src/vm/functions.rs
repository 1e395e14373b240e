//! The built-ins that compute a term.

use std::error::Error;

use super::budget::Limit;
use optacc_compiler::term::{Functor, Tag, Term};
use optacc_runtime::{EvaluationError, Function, Number, Scalar, Value};

use super::Machine;
use super::builtin::{DelayReason, zip_operands};

impl Machine<'_> {
    pub(super) fn evaluate_function(
        &mut self,
        function: Function,
        a: Term,
        b: Term,
    ) -> Result<Term, DelayReason> {
        if !matches!(function, Function::Lower | Function::Fold) {
            return self.evaluate_uncached(function, a, b);
        }
        let (text, cache_index) = (self.require_bound(a)?, usize::from(function == Function::Fold));
        let value = match self.state.case_conversion_cache[cache_index] {
            Some((cached_text, value)) if cached_text == text => value,
            _ => self.evaluate_uncached(function, text, b)?,
        };
        self.state.case_conversion_cache[cache_index] = Some((text, value));
        Ok(value)
    }

    fn evaluate_uncached(
        &mut self,
        function: Function,
        a: Term,
        b: Term,
    ) -> Result<Term, DelayReason> {
        let value = match function {
            Function::Foreign => return self.call_foreign(a),
            Function::Collect => return self.evaluate_comprehension(a, b),
            Function::Lookup => return self.look_up_cell(a, b.index()),
            Function::Settled => return self.read_settled_decision(a),
            Function::Items => {
                return self.require_bound(a).and_then(|list| {
                    if self.is_list(list) {
                        Ok(list)
                    } else {
                        Err(EvaluationError::NotAList.into())
                    }
                });
            }
            Function::Extract => self.evaluate_extract(a, b)?.map(|text| Scalar::Text(text.into())),
            Function::Length if self.is_list(self.require_bound(a)?) => {
                Some(Scalar::Number((self.collect_members(a)?.len() as i64).into()))
            }
            _ if let Some((combine, identity)) = function.as_aggregate() => self.fold_list(
                a,
                combine,
                identity.map(|identity| Scalar::Number(Number::from(identity))),
            )?,
            _ => {
                let read_operand = |term| {
                    if function.takes_text() {
                        self.read_text(term).map(Scalar::Text)
                    } else {
                        self.read_scalar(term)
                    }
                };
                let (a, b) = zip_operands(read_operand(a), read_operand(b))?;
                let [a_text, b_text] =
                    [&a, &b].map(|operand| operand.as_text().unwrap_or_default());
                if !self.has_memory_for_text(function.get_max_text_length(a_text, b_text)) {
                    self.stop_at_limit(Limit::Memory);
                    return Err(DelayReason::Undecided);
                }
                match a.apply_function(function, b) {
                    Err(EvaluationError::NoValue) => None,
                    result => Some(result?.into_owned()),
                }
            }
        };
        let text_length = if let Some(Scalar::Text(text)) = &value { text.len() } else { 0 };
        if !self.charge_steps(8 + text_length / 4) || !self.check_allocation(text_length) {
            return Err(DelayReason::Undecided);
        }
        Ok(value.map_or(Term::NO_VALUE, |value| self.terms.intern_scalar(&value)))
    }

    pub(super) fn read_scalar(&self, term: Term) -> Result<Scalar<'_>, DelayReason> {
        Ok(self.terms.as_scalar(self.require_bound(term)?).ok_or(EvaluationError::NotANumber)?)
    }

    /// The cell in `column` of the row of a typed table that has the keys in `pattern`.
    fn look_up_cell(&mut self, pattern: Term, column: usize) -> Result<Term, DelayReason> {
        let pattern = self.export_closed_operand(pattern)?;
        let name = self.terms.get_name(pattern.functor());
        let (index, table) = self.program.schema.find_table(name).ok_or(DelayReason::Undecided)?;
        let cells = self.terms.get_arguments(pattern);
        let keys = Vec::from_iter(
            table.iter_lookup_columns().map(|index| self.terms.to_value(cells[index])),
        );
        let (table_rows, has_fuel) = (self.table_rows, self.charge_steps(32));
        let row = table_rows[index].find_row(table, &keys)?;
        let cell = row.map_or(Some(Term::NO_VALUE), |row| self.terms.intern_value(&row[column]));
        cell.filter(|_| has_fuel).ok_or(DelayReason::Undecided)
    }

    /// Exports the operand of a function that depends on every fact. It must be ground, with no unnamed individual.
    pub(super) fn export_closed_operand(&mut self, operand: Term) -> Result<Term, DelayReason> {
        let operand = self
            .export_ground(operand)
            .filter(|&operand| !self.terms.get_metadata(operand).has_unnamed);
        let is_complete =
            !self.state.is_closed_world_disabled && self.budget.exceeded_limit.is_none();
        operand.filter(|_| is_complete).ok_or(DelayReason::Undecided)
    }

    fn is_list(&self, term: Term) -> bool {
        term == Term::NIL || term.has_tag(Tag::Structure) && term.functor() == Functor::CONS
    }

    fn collect_members(&mut self, mut list: Term) -> Result<Vec<Term>, DelayReason> {
        let mut members = Vec::new();
        loop {
            list = self.require_bound(list)?;
            match list {
                Term::NIL => return Ok(members),
                _ if !self.is_list(list) => return Err(EvaluationError::NotAList.into()),
                _ if !self.charge_steps(2) => return Err(DelayReason::Undecided),
                _ => members.push(self.heap[list.arguments_index()]),
            }
            list = self.heap[list.arguments_index() + 1];
        }
    }

    /// Folds the members of `list` with `function`, starting from `initial` if it is given.
    fn fold_list(
        &mut self,
        list: Term,
        function: Function,
        initial: Option<Scalar<'static>>,
    ) -> Result<Option<Scalar<'static>>, DelayReason> {
        let members = self.collect_members(list)?;
        let result =
            members.into_iter().try_fold(initial, |accumulator: Option<Scalar>, member| {
                let member = self.read_scalar(member)?;
                Ok::<_, DelayReason>(Some(if let Some(accumulator) = accumulator {
                    accumulator.apply_function(function, member)?
                } else {
                    member
                }))
            });
        Ok(result?.map(Scalar::into_owned))
    }

    fn evaluate_extract(
        &mut self,
        text: Term,
        arguments_list: Term,
    ) -> Result<Option<String>, DelayReason> {
        // The compiler builds this list, so it is malformed only if a limit truncated its copy.
        let Ok(&[pattern, template]) = self.collect_members(arguments_list).as_deref() else {
            return Err(DelayReason::Undecided);
        };
        let pattern = self.prepare_search(text, pattern)?;
        let (text, template) = (self.read_text(text)?, self.read_text(template)?);
        match pattern
            .extract_with_template(&text, &template, |length| self.has_memory_for_text(length))
        {
            Err(EvaluationError::Overflow) => {
                self.stop_at_limit(Limit::Memory);
                Err(DelayReason::Undecided)
            }
            result => Ok(result?.map(String::from)),
        }
    }

    fn call_foreign(&mut self, call: Term) -> Result<Term, DelayReason> {
        // After a limit is exceeded, an exported term may be incomplete.
        let call = self
            .export_ground(call)
            .filter(|_| self.budget.exceeded_limit.is_none())
            .ok_or(DelayReason::Undecided)?;
        if !self.state.foreign_results.contains_key(&call) {
            let arguments: Vec<Value> = self
                .terms
                .get_arguments(call)
                .iter()
                .map(|&argument| self.terms.to_value(argument))
                .collect();
            if self.terms.get_metadata(call).has_unnamed
                || arguments.iter().any(Value::has_free_variable)
            {
                return Err(DelayReason::Undecided);
            }
            let key = (self.terms.get_name(call.functor()).into(), arguments.len());
            let function = self
                .functions
                .and_then(|functions| functions.get(&key))
                .ok_or(EvaluationError::ForeignUndefined)?;
            let result = function(&arguments).and_then(|value| {
                self.terms.intern_value(&value).ok_or_else(|| {
                    Box::<dyn Error + Send + Sync>::from("its result is not a valid `Value`").into()
                })
            });
            self.state.foreign_results.insert(call, result);
            self.charge_resources(64, 64).map_err(|_| DelayReason::Undecided)?;
        }
        let value = *self.state.foreign_results[&call]
            .as_ref()
            .map_err(|_| EvaluationError::ForeignFailed)?;
        Ok(self.import_term(value))
    }
}
