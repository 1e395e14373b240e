//! Examines one rule by querying each of its conditions and each value that it reads.

use optacc_compiler::lower::rule_parts::{Lookup, RuleParts};
use optacc_compiler::program::{HypothesisId, MAX_EXAMINED_RULES};
use optacc_compiler::term::{Functor, PackedSpan, Term};
use optacc_runtime::trace::NO_VALUE;

use crate::solver::{self, ExplanationDetail, RawAnswer, Uncertainty};
use crate::vm::Machine;
use crate::{DecisionTrace, Read, ReadKind, RuleTrace, Theory, Value};

pub struct RuleExaminer<'e, 'm> {
    pub theory: &'e Theory,
    pub machine: &'e mut Machine<'m>,
    /// The individual that the paths of fields start from.
    pub root: Term,
    pub subject: Term,
    pub is_abridged: bool,
}

/// The result of evaluating some conditions.
enum ConditionResult {
    Values(Vec<Value>),
    Unsatisfied,
    /// A test is delayed until a later condition binds its variables.
    Delayed,
}

impl RuleExaminer<'_, '_> {
    /// Adds the `deciding_rules` to `decision`, whose field is `predicate`. If `examines_others` is set, also adds the
    /// rules that could have given it another value.
    pub fn examine_decision(
        &mut self,
        decision: &mut DecisionTrace,
        predicate: Functor,
        deciding_rules: &[HypothesisId],
        examines_others: bool,
    ) {
        let program = &self.theory.program;
        let mut spans = program.list_concluding_rules(predicate, &self.theory.priorities);
        for &rule in deciding_rules {
            let span = program.hypotheses[rule].span;
            decision.fired.extend(
                self.examine_deciding_rule(span, spans.contains(&span).then_some(predicate)),
            );
        }
        // A fact is never among the deciding rules, so only examining it shows that it gave the value.
        spans.retain(|&span| {
            program
                .find_hypothesis(span)
                .is_none_or(|rule| examines_others && !deciding_rules.contains(&rule))
        });
        for &span in spans.iter().take(MAX_EXAMINED_RULES) {
            let Some(other) = self.examine_rule(span, Some(predicate)) else { continue };
            if other.value.as_ref().is_none_or(|value| !decision.values().contains(value)) {
                decision.examined.extend(examines_others.then_some(other));
            } else if other.unmet.is_empty() && program.find_hypothesis(span).is_none() {
                decision.fired.insert(0, other);
            }
        }
        decision.is_abridged = self.is_abridged || spans.len() > MAX_EXAMINED_RULES;
    }

    /// Examines a rule that the answer depends on. If it fired for a different subject, no read values are reported.
    fn examine_deciding_rule(
        &mut self,
        span: PackedSpan,
        predicate: Option<Functor>,
    ) -> Option<RuleTrace> {
        let examined = self.examine_rule(span, predicate).filter(|rule| rule.unmet.is_empty());
        examined.or_else(|| self.theory.program.describe_rule(span).map(RuleTrace::new))
    }

    /// `None` if the rule does not concern the subject, or cannot be examined.
    fn examine_rule(&mut self, span: PackedSpan, predicate: Option<Functor>) -> Option<RuleTrace> {
        let mut rule_trace = RuleTrace::new(self.theory.program.describe_rule(span)?);
        let parts = RuleParts::new(
            self.theory.program.hir().find_rule(span.to_span()?)?,
            predicate,
            self.subject,
            &self.theory.program,
            &mut self.machine.terms,
        )?;
        let (mut satisfied, mut unmet) = (Vec::new(), Vec::new());
        for index in 0..parts.conditions.len() {
            satisfied.push(index);
            if let ConditionResult::Unsatisfied =
                self.evaluate_conditions(&parts, &satisfied, &[])?
            {
                unmet.extend(satisfied.pop());
            }
        }
        let conditions = if unmet.is_empty() { &satisfied[..] } else { &[] };
        if let ConditionResult::Values(mut values) =
            self.evaluate_conditions(&parts, conditions, &[&parts.conclusion])?
        {
            rule_trace.value = values.pop().filter(|value| {
                !value.has_free_variable() && (unmet.is_empty() || parts.conclusion.is_constant())
            });
        }
        // A field in the conclusion is a condition too.
        let lacks_value = unmet.is_empty() && rule_trace.value.is_none();
        rule_trace.unmet = unmet
            .iter()
            .map(|&index| parts.conditions[index].0.as_str().into())
            .chain(lacks_value.then(|| NO_VALUE.into()))
            .collect();

        let concluded_field =
            predicate.map(|predicate| self.machine.terms.get_name(predicate).to_owned());
        for field_read in parts
            .reads
            .iter()
            .filter(|field_read| unmet.is_empty() || unmet.contains(&field_read.condition_index))
        {
            let is_concluded = field_read.condition_index == parts.conditions.len()
                && (concluded_field.as_ref() == Some(&field_read.name)
                    || self.is_decided(&field_read.name) && parts.conclusion.is_constant());
            let entry = if is_concluded {
                None
            } else {
                self.read_field(
                    &parts,
                    &satisfied,
                    field_read.owner.as_ref(),
                    &field_read.name,
                    &field_read.value,
                )
            };
            rule_trace.read.extend(entry.filter(|entry| !rule_trace.read.contains(entry)));
        }
        Some(rule_trace)
    }

    fn is_decided(&self, name: &str) -> bool {
        self.theory
            .data
            .pool
            .find_functor(name, 2)
            .is_some_and(|field| self.theory.program.get_predicate(field).is_uncertain)
    }

    /// The field's path in the input, and its value. `None` if it contains other records, or is a decided list.
    fn read_field(
        &mut self,
        parts: &RuleParts,
        satisfied: &[usize],
        owner: Option<&Lookup>,
        name: &str,
        value: &Lookup,
    ) -> Option<Read> {
        if !value.is_readable() {
            return None;
        }
        let mut look_up =
            |lookups: &[&Lookup]| match self.evaluate_conditions(parts, satisfied, lookups) {
                Some(ConditionResult::Values(values)) => Some(Some(values)),
                Some(ConditionResult::Unsatisfied) => Some(None),
                _ => None,
            };
        let (owner_value, value) =
            match (look_up(&Vec::from_iter(owner.into_iter().chain([value])))?, owner) {
                (Some(mut values), _) => {
                    let value = values.pop();
                    (values.pop(), value)
                }
                (None, Some(owner)) => {
                    (look_up(&[owner])?.and_then(|mut values| values.pop()), None)
                }
                (None, None) => (None, None),
            };
        let subject = self.machine.terms.to_value(self.root);
        // The objects within an input are named by their paths from it.
        let get_relative_path = |part: &Value| {
            Some(part.as_str()?.strip_prefix(subject.as_str()?)?.strip_prefix('.')?.to_owned())
        };
        let contains_records = |value: &Value| {
            get_relative_path(value).is_some()
                || value
                    .as_list()
                    .is_some_and(|items| items.iter().any(|item| get_relative_path(item).is_some()))
        };
        let is_input_field = owner_value.as_ref().is_some_and(|owner_value| {
            *owner_value == subject || get_relative_path(owner_value).is_some()
        });
        let name = match owner_value.filter(|owner_value| *owner_value != subject) {
            Some(owner_value) if owner_value.has_free_variable() => return None,
            Some(owner_value) => {
                format!(
                    "{}.{name}",
                    get_relative_path(&owner_value).unwrap_or_else(|| owner_value.to_string())
                )
            }
            None => name.to_owned(),
        };
        let kind = if is_input_field { ReadKind::Field } else { ReadKind::Term };
        (!value.as_ref().is_some_and(contains_records)).then(|| Read {
            name: name.into(),
            kind,
            value,
        })
    }

    /// `None` if the result is inconclusive.
    fn evaluate_conditions(
        &mut self,
        parts: &RuleParts,
        conditions: &[usize],
        lookups: &[&Lookup],
    ) -> Option<ConditionResult> {
        let mut run_queries = || {
            let mut result = ConditionResult::Unsatisfied;
            for query in parts.build_queries(
                conditions,
                lookups,
                &self.theory.program,
                &mut self.machine.terms,
            )? {
                match solver::answer_query(
                    self.machine,
                    &self.theory.priorities,
                    &query,
                    ExplanationDetail::Any,
                ) {
                    Ok((RawAnswer::Yes(values), _)) => {
                        return Some(ConditionResult::Values(
                            values
                                .iter()
                                .map(|&value| self.machine.terms.to_value(value))
                                .collect(),
                        ));
                    }
                    Ok(_) => {}
                    Err(Uncertainty::Undecided(_)) => result = ConditionResult::Delayed,
                    Err(_) => return None,
                }
            }
            Some(result)
        };
        let result = run_queries();
        self.is_abridged |= result.is_none();
        result
    }
}
