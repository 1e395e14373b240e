//! The types of fields, in both spellings: `owner.name` and `name(owner, value)`.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, Type, find_nearest};

use super::Checker;
use crate::hir::{Expr, Name};

impl<'c> Checker<'c> {
    pub(super) fn check_atom(&mut self, name: &Name, arguments: &[Expr]) {
        match arguments {
            [owner, value] if self.is_field_atom(owner, name) => match self
                .infer_field_type(owner, name)
            {
                Some(field_type) => {
                    // Each item of a decided list is a separate atom.
                    let is_decided = self.environment.schema.find_decision(&name.text).is_some();
                    let expected = if is_decided { field_type.item_type() } else { &field_type };
                    self.expect_type(value, expected, &format!("`{}`", name.text));
                }
                None => _ = self.infer_type(value),
            },
            _ => arguments.iter().for_each(|argument| _ = self.infer_type(argument)),
        }
    }

    /// Whether `name` is a declared field, or a typo for one, and not a predicate of the theory.
    fn is_field_atom(&self, owner: &Expr, name: &Name) -> bool {
        let field_names = || self.environment.schema.iter_fields().map(|field| field.name.as_str());
        let is_record = |variable: crate::hir::VariableId| {
            matches!(self.variable_types[variable.index()], Some(Type::Record(_)))
        };
        field_names().any(|field| field == name.text)
            || owner.as_variable().is_some_and(is_record)
                && name.text.starts_with(char::is_lowercase)
                && !self.environment.defined_names.contains(name.text.as_str())
                && find_nearest(&name.text, field_names()).is_some()
    }

    pub(super) fn infer_field_type(&mut self, owner: &Expr, name: &Name) -> Option<Type> {
        let schema = self.environment.schema;
        let decision = schema.find_decision(&name.text);
        if let Some((variable, record)) =
            owner.as_variable().zip(decision.and_then(|field| field.record.clone()))
        {
            self.variable_types[variable.index()].get_or_insert(Type::Record(record));
        }
        let is_variable = owner.as_variable().is_some();
        match self.infer_type(owner) {
            Some(Type::Record(record)) => self.find_record_field(&record, name),
            Some(owner_type) if is_variable || owner.as_field().is_some() => {
                let owner_text = self.get_text(owner);
                let help = match owner_type {
                    Type::List(_) => format!("iterate over its items, with `i in {owner_text}`"),
                    _ => "remove the field".to_owned(),
                };
                self.report_mismatch(
                    name.span,
                    format!("`{owner_text}` is `{owner_type}`, which has no fields"),
                    &help,
                );
                None
            }
            // With the correct spelling, the decision would have given the variable its record type.
            None if is_variable && let Some(nearest) = self.find_nearest_decision(&name.text) => {
                let message = format!("no field `{}` is declared", name.text);
                let error =
                    SpannedDiagnostic::error(DiagnosticCode::UnknownField, name.span, message, "");
                self.errors.push(error.with_suggestion(Some(nearest)));
                None
            }
            // If the record is unknown, the field has a type only if all declarations of its name agree.
            _ => {
                let mut types = schema
                    .iter_fields()
                    .filter(|field| field.name == name.text)
                    .map(|field| &field.value_type);
                types.next().filter(|&first| types.all(|other| other == first)).cloned()
            }
        }
    }

    fn find_record_field(&mut self, record: &str, name: &Name) -> Option<Type> {
        let schema = self.environment.schema;
        let fields =
            schema.get_input_fields(record).iter().chain(schema.iter_decided_fields(record));
        let field = fields.clone().find(|field| field.name == name.text);
        if let Some(owner) = schema
            .find_decision(&name.text)
            .and_then(|decision| decision.record.as_ref())
            .filter(|_| field.is_none())
        {
            let message =
                format!("`{}` is a decision about `{owner}`, not about `{record}`", name.text);
            let help = format!("read it from a `{owner}`, such as an item of a list or a field");
            self.errors.push(SpannedDiagnostic::error(
                DiagnosticCode::UnknownField,
                name.span,
                message,
                help,
            ));
        } else if field.is_none() {
            let error = SpannedDiagnostic::error(
                DiagnosticCode::UnknownField,
                name.span,
                format!("`{record}` has no field `{}`", name.text),
                format!(
                    "add it to `record {record}`, or declare it with `decide {record}.{}: …;`",
                    name.text
                ),
            );
            self.errors.push(error.with_suggestion(find_nearest(
                &name.text,
                fields.map(|field| field.name.as_str()),
            )));
        }
        field.map(|field| field.value_type.clone())
    }

    /// The decision of a record for which the undeclared `name` is probably a typo.
    fn find_nearest_decision(&self, name: &str) -> Option<&'c str> {
        let schema = self.environment.schema;
        if self.environment.defined_names.contains(name)
            || schema.iter_fields().any(|field| field.name == name)
        {
            return None;
        }
        let decisions = schema.decided.iter().filter(|field| field.record.is_some());
        find_nearest(name, decisions.map(|field| field.name.as_str()))
    }
}
