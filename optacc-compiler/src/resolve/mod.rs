//! Name resolution: from the syntax tree to the HIR, before it has types.

mod declarations;
mod definitions;
mod expr;
mod open_predicates;
mod tables;

use optacc_grammar::syntax::{self, StatementKind as Syntax};
use optacc_grammar::{Comments, Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, find_nearest};

pub use expr::{Context, Globals, Resolver, make_ambiguous_word_error};
pub use tables::resolve_column;

use crate::hir::{Hir, Name, NameArity, Rule, Schema, Semantics, Statement, StatementKind};

const SEMANTICS_NAMES: [(&str, Semantics); 3] = [
    ("coherent", Semantics::Coherent),
    ("single", Semantics::Single),
    ("lexicographic", Semantics::Lexicographic),
];

pub fn resolve_theory(
    statements: Vec<syntax::Statement>,
    comments: &Comments,
    diagnostics: &mut Vec<SpannedDiagnostic>,
) -> (Hir, Schema) {
    let foreign = Vec::from_iter(statements.iter().flat_map(|statement| match &statement.kind {
        Syntax::Foreign(signatures) => resolve_signatures(signatures, &mut Vec::new()),
        _ => Vec::new(),
    }));
    let is_foreign = |name: &str, arity| {
        foreign.iter().any(|declared| declared.name.text == name && declared.arity == arity)
    };
    let definitions = definitions::resolve_definitions(&statements, &is_foreign, diagnostics);
    let globals = Globals { is_foreign: &is_foreign, definitions: &definitions };
    let mut schema = declarations::resolve_schema(&statements, globals, diagnostics);
    tables::resolve_keys(&statements, &mut schema, diagnostics);
    let mut resolver = StatementResolver { globals, comments, diagnostics };
    let statements = statements.into_iter().map(|statement| resolver.resolve_statement(statement));
    let hir = Hir { statements: statements.collect(), definitions };
    schema.open_predicates = open_predicates::list_open_predicates(&hir, &schema);
    (hir, schema)
}

struct StatementResolver<'r> {
    globals: Globals<'r>,
    comments: &'r Comments,
    diagnostics: &'r mut Vec<SpannedDiagnostic>,
}

impl StatementResolver<'_> {
    fn resolve_statement(
        &mut self,
        syntax::Statement { kind, span }: syntax::Statement,
    ) -> Statement {
        let kind = match kind {
            Syntax::Fact(formulas) => StatementKind::Fact(self.resolve_rules(&formulas, span)),
            Syntax::Constraint(formulas) => {
                StatementKind::Constraint(self.resolve_rules(&formulas, span))
            }
            Syntax::Hyp(name, literal) => {
                StatementKind::Hyp(name, Box::new(self.resolve_rule(&literal, span)))
            }
            Syntax::Default(name, parameters, formula) => {
                let mut resolver = Resolver::new(Context::Theory, self.globals, self.diagnostics);
                let parameters = parameters.map(|parameters| {
                    parameters
                        .iter()
                        .map(|parameter| resolver.resolve_parameter(parameter))
                        .collect()
                });
                let rule = resolver.resolve_rule(&formula, span, self.comments.find_doc(span));
                StatementKind::Default(name, parameters, Box::new(rule))
            }
            Syntax::Prefer(names) => StatementKind::Prefer(names),
            Syntax::Order(names) => StatementKind::Order(names),
            Syntax::Disable(names) => StatementKind::Disable(names),
            Syntax::Closed(signatures) => {
                StatementKind::Closed(resolve_signatures(&signatures, self.diagnostics))
            }
            Syntax::Foreign(signatures) => {
                StatementKind::Foreign(resolve_signatures(&signatures, self.diagnostics))
            }
            Syntax::Semantics(name) => StatementKind::Semantics(self.resolve_semantics(&name)),
            Syntax::Record(name, fields) => {
                let spans = fields.iter().map(|(name, field_type)| name.span.to(field_type.span));
                StatementKind::Record(name, spans.collect())
            }
            Syntax::Decide(record, name, _) => StatementKind::Decide(record, name),
            Syntax::Table(name, ..) => StatementKind::Table(name),
            Syntax::Definition(definition) => StatementKind::Definition(definition.name),
        };
        Statement { kind, span }
    }

    fn resolve_rules(&mut self, formulas: &[syntax::Expr], statement_span: Span) -> Vec<Rule> {
        let get_span = |formula: &syntax::Expr| {
            if formulas.len() == 1 { statement_span } else { formula.span }
        };
        formulas.iter().map(|formula| self.resolve_rule(formula, get_span(formula))).collect()
    }

    fn resolve_rule(&mut self, formula: &syntax::Expr, span: Span) -> Rule {
        Resolver::new(Context::Theory, self.globals, self.diagnostics).resolve_rule(
            formula,
            span,
            self.comments.find_doc(span),
        )
    }

    fn resolve_semantics(&mut self, name: &Name) -> Semantics {
        if let Some(&(_, semantics)) =
            SEMANTICS_NAMES.iter().find(|(keyword, _)| name.text == *keyword)
        {
            return semantics;
        }
        let error = SpannedDiagnostic::error(
            DiagnosticCode::UnknownName,
            name.span,
            format!("there is no semantics `{}`", name.text),
            "write `coherent`, `single` or `lexicographic`",
        );
        self.diagnostics.push(
            error.with_suggestion(find_nearest(&name.text, SEMANTICS_NAMES.map(|entry| entry.0))),
        );
        Semantics::default()
    }
}

fn resolve_signatures(
    signatures: &[(Name, syntax::Expr)],
    diagnostics: &mut Vec<SpannedDiagnostic>,
) -> Vec<NameArity> {
    let mut resolved = Vec::new();
    for (name, arity) in signatures {
        match arity.kind {
            syntax::ExprKind::Integer(count) => resolved.push(NameArity {
                name: name.clone(),
                arity: usize::try_from(count).unwrap_or(usize::MAX),
                arity_span: arity.span,
            }),
            _ => diagnostics.push(SpannedDiagnostic::error(
                DiagnosticCode::InvalidDeclaration,
                arity.span,
                "this is not an arity",
                "write the number of arguments",
            )),
        }
    }
    resolved
}
