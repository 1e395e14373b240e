//! Queries with parameters.

use std::fmt;
use std::sync::Arc;

use optacc_compiler::hir::{Binding, Expr, ExprKind, Rule, Variable};
use optacc_compiler::lower::query::{LoweredQuery, ResolvedQuery};
use optacc_compiler::term::Arguments;
use optacc_grammar::{FlatArgument, Sources, SpannedDiagnostic, make_error, parse_query, syntax};
use optacc_runtime::Value;
use smol_str::SmolStr;

use super::fact::INVALID_VALUE_MESSAGE;
use crate::vm::Machine;
use crate::{Error, ErrorKind, Result};

/// A query that is parsed once, and asked with different values. It is not tied to any theory.
#[derive(Clone, Debug)]
pub struct Prepared(Arc<ParsedQuery>);

#[derive(Debug)]
struct ParsedQuery {
    text: String,
    formula: syntax::Expr,
    /// Resolved for a theory with no `foreign`, `const` or `function` declarations.
    resolved: ResolvedQuery,
    parameters: Vec<SmolStr>,
    /// The predicate and the arguments, if it is a flat atom.
    flat_atom: Option<(SmolStr, Vec<ArgumentTemplate>)>,
}

#[derive(Debug)]
enum ArgumentTemplate {
    Parameter(usize),
    Constant(Value),
    Variable(SmolStr),
}

impl Prepared {
    /// `parameters` names the variables of the query that [`Prepared::with`] binds.
    ///
    /// # Errors
    ///
    /// The query is invalid, or lacks one of the `parameters`.
    pub fn new(text: &str, parameters: &[&str]) -> Result<Self> {
        let parameters = Vec::from_iter(
            parameters.iter().map(|name| SmolStr::new(name.trim_start_matches('?'))),
        );
        let formula =
            parse_query(text).map_err(|diagnostic| make_query_error(&[diagnostic], text))?;
        let resolved = ResolvedQuery::new_checked(&formula, &parameters)
            .map_err(|diagnostics| make_query_error(&diagnostics, text))?;
        let is_used = |name: &SmolStr| {
            resolved
                .rule
                .variables
                .iter()
                .any(|variable| variable.name == *name && variable.binding != Binding::Bound)
        };
        if let Some(missing) = parameters.iter().find(|name| !is_used(name)) {
            let message = format!("`{text}` has no variable `?{missing}` to be a parameter");
            return Err(Error::new(ErrorKind::Query, message));
        }
        let flat_atom = make_flat_template(&resolved.rule);
        Ok(Self(Arc::new(ParsedQuery {
            text: text.to_owned(),
            formula,
            resolved,
            parameters,
            flat_atom,
        })))
    }

    #[inline]
    pub(super) fn visit_flat_atom<'v>(
        &'v self,
        values: &'v [Value],
        mut on_argument: impl FnMut(FlatArgument<'v>),
    ) -> Option<&'v str> {
        let (predicate, templates) =
            self.0.flat_atom.as_ref().filter(|_| values.len() == self.0.parameters.len())?;
        for template in templates {
            on_argument(match template {
                ArgumentTemplate::Parameter(index) => FlatArgument::from_value(&values[*index])?,
                ArgumentTemplate::Constant(value) => FlatArgument::from_value(value)?,
                ArgumentTemplate::Variable(name) => FlatArgument::Variable(name),
            });
        }
        Some(predicate)
    }

    pub(super) fn lower(&self, values: &[Value], machine: &mut Machine) -> Result<LoweredQuery> {
        let ParsedQuery { text, formula, resolved, parameters, .. } = &*self.0;
        if values.len() != parameters.len() {
            return Err(Error::new(
                ErrorKind::Query,
                format!(
                    "`{text}` has {} parameters, but was given {} values",
                    parameters.len(),
                    values.len()
                ),
            ));
        }
        let terms: Option<Arguments> =
            values.iter().map(|value| machine.terms.intern_value(value)).collect();
        let terms = terms.ok_or_else(|| {
            Error::new(ErrorKind::Data, format!("a value in the query {INVALID_VALUE_MESSAGE}"))
        })?;
        let program = machine.program;
        let with_foreign = (!program.foreign.is_empty()
            || !program.schema.defined_names.is_empty())
        .then(|| ResolvedQuery::new(formula, parameters, program, &machine.terms));
        LoweredQuery::new(
            with_foreign.as_ref().unwrap_or(resolved),
            &terms,
            program,
            &mut machine.terms,
        )
        .map_err(|diagnostics| make_query_error(&diagnostics, text))
    }

    /// Writes the query with `values` substituted for its parameters.
    pub(super) fn write_with_values(
        &self,
        values: &[Value],
        f: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        let (text, rule, mut written_end) = (&self.0.text, &self.0.resolved.rule, 0);
        for part in rule.formula.walk() {
            if let Some(variable) = part.as_variable()
                && let Binding::Parameter(index) = rule.variable(variable).binding
                && let Some(value) = values.get(index)
            {
                write!(
                    f,
                    "{}{value}",
                    &text[std::mem::replace(&mut written_end, part.span.end)..part.span.start]
                )?;
            }
        }
        f.write_str(&text[written_end..])
    }
}

/// The predicate and the arguments, if `query` is one atom of texts, integers and variables.
fn make_flat_template(query: &Rule) -> Option<(SmolStr, Vec<ArgumentTemplate>)> {
    let (predicate, arguments) = query.formula.as_atom()?;
    let make_template = |argument: &Expr| match argument.kind {
        ExprKind::Text(_) | ExprKind::Integer(_) => {
            argument.evaluate().map(ArgumentTemplate::Constant)
        }
        ExprKind::Variable(variable) => Some(match query.variable(variable) {
            Variable { binding: Binding::Parameter(index), .. } => {
                ArgumentTemplate::Parameter(*index)
            }
            Variable { name, .. } => ArgumentTemplate::Variable(name.clone()),
        }),
        _ => None,
    };
    let templates: Vec<_> = arguments.iter().map(make_template).collect::<Option<_>>()?;
    let is_plain = |template: &ArgumentTemplate| !matches!(template, ArgumentTemplate::Variable(name) if !name.starts_with(|first: char| first.is_ascii_alphabetic()));
    (!templates.is_empty() && templates.iter().all(is_plain))
        .then(|| (predicate.text.clone(), templates))
}

#[cold]
pub(super) fn make_query_error(diagnostics: &[SpannedDiagnostic], text: &str) -> Error {
    make_error(ErrorKind::Query, diagnostics, &Sources::from_verbatim_text("query", text))
}
