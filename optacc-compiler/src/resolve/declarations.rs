//! Builds the schema from the `record`, `decide` and `table` statements.

use super::expr::{Context, Globals, Resolver};
use crate::hir::{Table, is_comparable};
use optacc_grammar::SpannedDiagnostic;
use optacc_grammar::syntax::{self, Name, Statement, StatementKind, TypeKind};
use optacc_runtime::Value;
use optacc_runtime::ValueRange;
use optacc_runtime::{ABSTENTION, DiagnosticCode, Test, Type, find_nearest, is_functor};

use crate::hir::{Field, Schema};

pub fn resolve_schema(
    syntax: &[Statement],
    globals: Globals,
    diagnostics: &mut Vec<SpannedDiagnostic>,
) -> Schema {
    let mut builder = SchemaBuilder { schema: Schema::default(), globals, diagnostics };
    for statement in syntax {
        if let StatementKind::Record(name, _) = &statement.kind {
            if builder.schema.records.contains(&name.text)
                || Type::NAMED.iter().any(|built_in| built_in.0 == name.text)
            {
                builder.report_error(
                    name,
                    format!("there is already a type `{}`", name.text),
                    "rename this record",
                );
            }
            builder.schema.records.push(name.text.clone());
        }
    }
    for statement in syntax {
        match &statement.kind {
            StatementKind::Record(record, fields) => {
                for (name, declared_type) in fields {
                    let field = builder.build_field(Some(record), name, declared_type);
                    if builder
                        .schema
                        .get_input_fields(&record.text)
                        .iter()
                        .any(|other| other.name == name.text)
                    {
                        builder.report_error(
                            name,
                            format!("`{}` has the field `{}` twice", record.text, name.text),
                            "remove one",
                        );
                    }
                    builder.schema.inputs.push(field);
                }
            }
            StatementKind::Decide(record, name, declared_type) => {
                record.iter().for_each(|record| _ = builder.resolve_record(record));
                let field = builder.build_field(record.as_ref(), name, declared_type);
                if builder.schema.find_decision(&name.text).is_some() {
                    builder.report_error(
                        name,
                        format!("`{}` is decided twice", name.text),
                        "remove one, or give them different names",
                    );
                } else if matches!(field.value_type.item_type(), Type::Record(_) | Type::List(_)) {
                    builder.report_error(name, format!("`{}` cannot be decided, as its values would be records or lists", name.text), "decide a text, a number, a truth value, a date or a choice, or a list of those");
                }
                if field.is_required && (field.is_optional || field.is_list()) {
                    let message = format!(
                        "`{}` is optional or a list, so it cannot be `required`",
                        name.text
                    );
                    builder.report_error(
                        name,
                        message,
                        "remove `required`; a decided list always has a value, which may be empty",
                    );
                }
                builder.schema.decided.push(field);
            }
            StatementKind::Table(name, columns, _) => builder.add_table(name, columns),
            StatementKind::Definition(definition) => {
                builder.schema.defined_names.push(definition.name.text.clone())
            }
            _ => {}
        }
    }
    for statement in syntax {
        if let StatementKind::Decide(_, name, _) = &statement.kind
            && let Some(record) = builder
                .schema
                .inputs
                .iter()
                .find(|input| input.name == name.text)
                .and_then(|input| input.record.clone())
        {
            builder.report_error(
                name,
                format!("`{}` is an input of `{record}`, so it cannot also be decided", name.text),
                "rename one of them, or remove it from the record",
            );
        }
    }
    builder.schema
}

struct SchemaBuilder<'m> {
    schema: Schema,
    globals: Globals<'m>,
    diagnostics: &'m mut Vec<SpannedDiagnostic>,
}

impl SchemaBuilder<'_> {
    fn report_error(&mut self, name: &Name, message: String, help: impl Into<String>) {
        self.diagnostics.push(SpannedDiagnostic::error(
            DiagnosticCode::InvalidDeclaration,
            name.span,
            message,
            help,
        ));
    }

    fn build_field(
        &mut self,
        record: Option<&Name>,
        name: &Name,
        declared_type: &syntax::Type,
    ) -> Field {
        if !is_functor(&name.text) || Test::find_text_test(&name.text).is_some() {
            self.report_error(
                name,
                format!("`{}` is built in, so it cannot name a field", name.text),
                "rename the field",
            );
        }
        let value_type = self.declared_type(declared_type);
        let range =
            declared_type.range.as_ref().and_then(|range| self.resolve_range(range, &value_type));
        Field {
            record: record.map(|record| record.text.clone()),
            name: name.text.clone(),
            value_type,
            is_optional: declared_type.is_optional,
            is_percent: self.is_percent(declared_type),
            is_required: declared_type.is_required,
            range,
        }
    }

    fn add_table(&mut self, name: &Name, declared_columns: &[(Name, syntax::Type)]) {
        if self.schema.find_table(&name.text).is_some()
            || !is_functor(&name.text)
            || Test::find_text_test(&name.text).is_some()
        {
            self.report_error(
                name,
                format!("there is already a predicate `{}`", name.text),
                "rename this table",
            );
        }
        let mut columns = Vec::<Field>::new();
        for (column_name, declared_type) in declared_columns {
            let (column, text) =
                (self.build_field(Some(name), column_name, declared_type), &column_name.text);
            if columns.iter().any(|other| other.name == *text) {
                self.report_error(
                    column_name,
                    format!("`{}` has the column `{text}` twice", name.text),
                    "remove one",
                );
            } else if column.value_type.kind().is_none() {
                let message = format!("the column `{text}` cannot hold a record or a list");
                self.report_error(column_name, message, "give the table one row for each item");
            }
            columns.push(column);
        }
        self.schema.tables.push(Table {
            name: name.text.clone(),
            columns,
            key_columns: Vec::new(),
            key_range: None,
        });
    }

    fn resolve_range(
        &mut self,
        range: &syntax::Range,
        value_type: &Type,
    ) -> Option<Box<ValueRange>> {
        let ends = Resolver::new(Context::Theory, self.globals, self.diagnostics)
            .resolve_terms(range.low.iter().chain(&range.high));
        let is_valid = |end: &Value| {
            end.infer_type().is_some_and(|end_type| is_comparable(&end_type, value_type))
        };
        let values = ends
            .formula
            .children()
            .map(|end| end.evaluate().filter(is_valid))
            .collect::<Option<Vec<_>>>();
        let resolved = values.map(|values| {
            let mut values = values.into_iter();
            let [low, high] =
                [&range.low, &range.high].map(|end| end.as_ref().and_then(|_| values.next()));
            ValueRange { low, high, includes_high: range.includes_high }
        });
        let (message, help) = match resolved {
            _ if ends.has_errors => return None,
            _ if !matches!(
                value_type,
                Type::Integer | Type::Decimal | Type::Date | Type::Timestamp
            ) =>
            {
                (
                    format!("a field of `{value_type}` cannot have a range"),
                    "give a range only to a number, a date or a timestamp",
                )
            }
            None => (
                format!("an end of this range is not a value of `{value_type}`"),
                "write a number, a constant, or a date as in `date(\"2024-01-31\")`",
            ),
            Some(resolved) if resolved.is_empty() => {
                ("this range has no values".to_owned(), "put the lower end first")
            }
            Some(resolved) => return Some(resolved.into()),
        };
        self.diagnostics.push(SpannedDiagnostic::error(
            DiagnosticCode::InvalidDeclaration,
            range.span,
            message,
            help,
        ));
        None
    }

    /// Whether `declared` is `percent` or a list of that. A record of that name takes precedence.
    fn is_percent(&self, declared: &syntax::Type) -> bool {
        match &declared.kind {
            TypeKind::Named(name) => {
                name.text == Type::PERCENT && !self.schema.records.contains(&name.text)
            }
            TypeKind::List(item) => self.is_percent(item),
            TypeKind::Choice(_) => false,
        }
    }

    fn declared_type(&mut self, declared_type: &syntax::Type) -> Type {
        match &declared_type.kind {
            TypeKind::Named(_) if self.is_percent(declared_type) => Type::Decimal,
            TypeKind::Named(name) => {
                match Type::NAMED.into_iter().find(|built_in| built_in.0 == name.text) {
                    Some((_, built_in)) => built_in,
                    None => self.resolve_record(name),
                }
            }
            TypeKind::List(item) => {
                if item.is_optional {
                    self.diagnostics.push(SpannedDiagnostic::error(
                        DiagnosticCode::InvalidDeclaration,
                        item.span,
                        "an item of a list cannot be missing",
                        "remove the `?`, or put it after the list",
                    ));
                }
                Type::List(Box::new(self.declared_type(item)))
            }
            TypeKind::Choice(choices) => {
                for (index, choice) in choices.iter().enumerate() {
                    // The span of a string includes its quotes.
                    let is_unquoted = choice.span.end - choice.span.start == choice.text.len();
                    if choices[..index].iter().any(|earlier| earlier.text == choice.text) {
                        self.report_error(
                            choice,
                            format!("`{}` is in this choice twice", choice.text),
                            "remove one",
                        );
                    } else if let Some(definition) = self.globals.definitions.get(&choice.text)
                        && definition.parameters.is_none()
                    {
                        let message = format!(
                            "`{}` is both a `const` and a value of this choice",
                            choice.text
                        );
                        self.report_error(choice, message, "rename the `const`");
                    } else if is_unquoted
                        && (!choice.text.starts_with(char::is_uppercase)
                            || choice.text == ABSTENTION)
                    {
                        self.report_error(
                            choice,
                            format!("`{}` is not a constant that can be chosen", choice.text),
                            format!("write \"{}\" for the text", choice.text),
                        );
                    }
                }
                Type::Choice(choices.iter().map(|choice| choice.text.clone()).collect())
            }
        }
    }

    fn resolve_record(&mut self, name: &Name) -> Type {
        if !self.schema.records.contains(&name.text) {
            let type_names = self
                .schema
                .records
                .iter()
                .map(|record| record.as_str())
                .chain(Type::NAMED.map(|built_in| built_in.0))
                .chain([Type::PERCENT]);
            let help = "declare it with `record`, or write `text`, `integer`, `decimal`, `percent`, `bool`, `date`, `timestamp` or a choice such as `Low | High`";
            let error = SpannedDiagnostic::error(
                DiagnosticCode::UnknownName,
                name.span,
                format!("there is no type `{}`", name.text),
                help,
            );
            self.diagnostics.push(error.with_suggestion(find_nearest(&name.text, type_names)));
        }
        Type::Record(name.text.clone())
    }
}
