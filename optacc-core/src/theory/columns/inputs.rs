//! The inputs that a theory's rules read, and the errors for those that a file does not provide.

use optacc_compiler::clauses::flow::DataFlow;
use optacc_compiler::program::{ClauseId, Condition};
use optacc_compiler::term::{Functor, Terms};
use optacc_grammar::{SpannedDiagnostic, make_error};
use optacc_runtime::{DiagnosticCode, Set, find_nearest};
use smol_str::SmolStr;

use super::column::Column;
use super::normalise_header;
use crate::{ErrorKind, Remedy, Result, Theory};

/// What the rules need in order to decide some labels.
pub struct RequiredInputs<'a> {
    theory: &'a Theory,
    terms: &'a Terms<'a>,
    /// The record that the labels are decided for.
    record: Option<&'a SmolStr>,
    /// The predicates that the rules for the labels read as fields of their subject.
    subject_fields: Set<Functor>,
}

impl<'a> RequiredInputs<'a> {
    pub fn new(
        theory: &'a Theory,
        terms: &'a Terms<'a>,
        flow: &DataFlow,
        record: Option<&'a SmolStr>,
        labels: impl IntoIterator<Item = Functor>,
    ) -> Self {
        let mut subject_fields = Set::default();
        for label in labels {
            for (predicate, index) in flow.trace_sources((label, 0)).joined_arguments {
                if index == 0 && predicate.arity() == 2 {
                    subject_fields.insert(predicate);
                }
            }
        }
        Self { theory, terms, record, subject_fields }
    }

    fn is_decision(&self, predicate: Functor) -> bool {
        predicate.arity() == 2
            && self.theory.program.schema.find_decision(self.terms.get_name(predicate)).is_some()
    }

    /// Whether several records declare the field `predicate`, and the rules do not read that of the outermost one.
    pub fn is_read_only_when_nested(&self, predicate: Functor) -> bool {
        let inputs = self.theory.program.schema.inputs.iter();
        !self.subject_fields.contains(&predicate)
            && inputs.filter(|field| field.name == self.terms.get_name(predicate)).count() > 1
    }

    /// Whether only the data of a row can make `condition` hold of that row.
    fn is_row_field(&self, condition: &Condition) -> bool {
        let (program, predicate) = (&self.theory.program, condition.predicate);
        let name = self.terms.get_name(predicate);
        let is_field = match self.record {
            Some(record) => {
                predicate.arity() == 2
                    && program
                        .schema
                        .get_input_fields(record)
                        .iter()
                        .any(|field| field.name == name)
                    && !self.is_read_only_when_nested(predicate)
            }
            None => self.subject_fields.contains(&predicate),
        };
        // A ground fact is about a named individual, which a row is not.
        is_field
            && !self.is_decision(predicate)
            && program.get_predicate(predicate).hypotheses.is_empty()
            && !self.has_rule(condition, false)
    }

    /// Whether another statement concludes the predicate of `condition`, or refutes it if the condition is a classical
    /// negation.
    fn has_rule(&self, condition: &Condition, includes_ground_facts: bool) -> bool {
        let program = &self.theory.program;
        let predicate = program.get_predicate(condition.predicate);
        let is_classical_negation = condition.is_negated && !predicate.is_closed;
        // A negated condition is a conclusion of its own clause.
        let is_enclosing_clause = |clause: ClauseId| {
            program.clauses[clause].span.to_span().zip(condition.span.to_span()).is_some_and(
                |(rule, span)| {
                    is_classical_negation && rule.start <= span.start && span.end <= rule.end
                },
            )
        };
        is_classical_negation && includes_ground_facts && !predicate.in_conditions.is_empty()
            || predicate.in_conclusions.iter().any(|&(clause, atom)| {
                !is_enclosing_clause(clause)
                    && (includes_ground_facts || !self.terms.is_ground(atom))
            })
    }

    /// Whether the theory itself, or one of its tables, can make `condition` hold of anything.
    fn is_provided(&self, condition: &Condition) -> bool {
        let Theory { program, data, tables, .. } = self.theory;
        let predicate = condition.predicate;
        let is_declared = self.record.is_some()
            && predicate.arity() == 2
            && program
                .schema
                .inputs
                .iter()
                .any(|input| input.name == self.terms.get_name(predicate));
        is_declared
            || self.is_decision(predicate)
            || self.has_rule(condition, true)
            || !program.get_predicate(predicate).hypotheses.is_empty()
            || data.facts.get_relation(predicate).is_some()
            || tables.contains(&predicate)
    }

    /// The names of the fields of a row that the rules read.
    #[cfg(feature = "serde")]
    pub fn list_row_fields(&self) -> Vec<String> {
        let conditions =
            self.theory.program.conditions.iter().filter(|condition| self.is_row_field(condition));
        let names = optacc_runtime::OrderedSet::from_iter(
            conditions.map(|condition| self.terms.get_name(condition.predicate)),
        );
        names.into_iter().map(str::to_owned).collect()
    }

    /// Rejects a closed predicate that nothing provides, and that cannot be a key of a JSON object or is among the
    /// `absent` ones.
    #[cfg(feature = "serde")]
    pub fn check_tables(&self, absent: &[String]) -> Result<()> {
        let program = &self.theory.program;
        let is_missing = |condition: &&Condition| {
            let predicate = condition.predicate;
            let can_be_key = self.record.is_none()
                && (self.subject_fields.contains(&predicate)
                    || program.fields.contains(&predicate));
            program.get_predicate(predicate).is_closed
                && !can_be_key
                && !self.is_provided(condition)
                && !absent.iter().any(|name| name == self.terms.get_name(predicate))
        };
        self.to_result(
            program
                .conditions
                .iter()
                .filter(is_missing)
                .filter_map(|condition| self.describe_unmatched(condition, &[]))
                .collect(),
        )
    }

    /// Rejects each condition that no row with these `columns` could satisfy. `label` is the predicate that is asked
    /// for.
    pub fn check_columns(&self, columns: &[Column], label: Option<Functor>) -> Result<()> {
        let (mut errors, mut lacks_column) = (Vec::new(), false);
        for condition in &self.theory.program.conditions {
            let Some(span) = condition.span.to_span() else { continue };
            let (predicate, name) = (
                self.theory.program.get_predicate(condition.predicate),
                self.terms.get_name(condition.predicate),
            );
            let has_same_name = |column: &Column| {
                normalise_header(&column.header) == normalise_header(name)
                    && column.predicate.is_none_or(|predicate| predicate == condition.predicate)
            };
            if !predicate.hypotheses.is_empty()
                && condition.predicate.arity() == 2
                && !self.is_decision(condition.predicate)
                && columns.iter().any(has_same_name)
            {
                let message = format!(
                    "`{name}` names both a column and a hypothesis, so this condition could be assumed true whatever the column holds"
                );
                errors.push(SpannedDiagnostic::error(
                    DiagnosticCode::DuplicateName,
                    span,
                    message,
                    "rename the hypothesis",
                ));
            } else if Some(condition.predicate) == label {
                continue;
            } else if columns.iter().any(|column| column.predicate == Some(condition.predicate)) {
                let message = format!(
                    "a rule negates the column `{name}`, but it is not declared `closed`, so no row can make that negation true"
                );
                errors.extend((condition.is_negated && !predicate.is_closed).then(|| {
                    SpannedDiagnostic::error(
                        DiagnosticCode::NotClosed,
                        span,
                        message,
                        format!("add `closed {name}/2;`"),
                    )
                }));
            } else if self.is_row_field(condition) {
                lacks_column = true;
                let help = find_nearest(
                    name,
                    columns
                        .iter()
                        .filter(|column| column.predicate.is_none())
                        .map(|column| column.name.as_str()),
                )
                .map_or("add a column of that name, or correct the name".to_owned(), |similar| {
                    format!("write `{similar}`, or rename that column")
                });
                errors.push(SpannedDiagnostic::error(
                    DiagnosticCode::UnknownField,
                    span,
                    format!("`{name}` matches no column, but this rule reads it"),
                    help,
                ));
            } else if !self.is_provided(condition) {
                errors.extend(self.describe_unmatched(condition, columns));
            }
        }
        self.to_result(errors).map_err(|error| {
            if lacks_column { error.with_remedy(Remedy::AbsentColumn) } else { error }
        })
    }

    fn describe_unmatched(
        &self,
        condition: &Condition,
        columns: &[Column],
    ) -> Option<SpannedDiagnostic> {
        let name = self.terms.get_name(condition.predicate);
        let help = if condition.predicate.arity() != 2
            && columns.iter().any(|column| normalise_header(&column.name) == normalise_header(name))
        {
            format!("a column has two arguments: write `{name}(row, value)`")
        } else if let Some(similar) =
            find_nearest(name, columns.iter().map(|column| column.name.as_str()))
        {
            format!("write `{similar}`")
        } else {
            "add a column or a table of that name, or correct the name".to_owned()
        };
        Some(SpannedDiagnostic::error(
            DiagnosticCode::UnknownField,
            condition.span.to_span()?,
            format!("`{name}` matches no column, table, fact, rule or hypothesis"),
            help,
        ))
    }

    fn to_result(&self, errors: Vec<SpannedDiagnostic>) -> Result<()> {
        if errors.is_empty() {
            Ok(())
        } else {
            Err(make_error(ErrorKind::Data, &errors, &self.theory.program.sources))
        }
    }
}
