//! The front end: parsing, name resolution and type checking.

use crate::resolve::Globals;
use crate::typecheck::check_links;
use optacc_grammar::{Comments, Sources, SpannedDiagnostic, SyntaxTree, parse_query, syntax};
use optacc_runtime::{Nesting, with_stack};

use crate::hir::{Hir, Rule, Schema};
use crate::resolve::{Context, Resolver, resolve_theory};
use crate::typecheck::check_types;

/// Everything that is known of a theory before it is lowered.
pub struct TypedTheory {
    /// The statements that parsed.
    pub hir: Hir,
    pub schema: Schema,
    pub comments: Comments,
    /// That of the deepest statement.
    pub nesting: Nesting,
    pub syntax_errors: Vec<SpannedDiagnostic>,
    /// The errors of resolution and type checking. Some may follow from a syntax error.
    pub errors: Vec<SpannedDiagnostic>,
}

impl TypedTheory {
    /// `tree` is the result of parsing `sources`.
    pub fn new(tree: SyntaxTree, sources: &Sources) -> Self {
        let SyntaxTree { statements, comments, errors: syntax_errors } = tree;
        let nesting = statements.iter().map(syntax::Statement::nesting).max().unwrap_or_default();
        with_stack(nesting, || {
            let mut errors = Vec::new();
            let (mut hir, mut schema) = resolve_theory(statements, &comments, &mut errors);
            errors.extend(check_types(&mut hir, &schema, sources));
            errors.extend(check_links(&hir, &mut schema));
            // An expanded definition can make a rule deeper or shallower than it is written.
            let nesting = if hir.definitions.is_empty() {
                nesting
            } else {
                hir.rules().map(|rule| rule.nesting).max().unwrap_or_default()
            };
            Self { hir, schema, comments, nesting, syntax_errors, errors }
        })
    }

    pub fn from_sources(sources: &Sources) -> Self {
        Self::new(SyntaxTree::parse(sources), sources)
    }
}

/// Resolves a formula that is not part of a theory, and adds its errors to `errors`.
pub fn resolve_formula(
    formula: &syntax::Expr,
    context: Context,
    globals: Globals,
    errors: &mut Vec<SpannedDiagnostic>,
) -> Rule {
    let nesting = if globals.definitions.is_empty() { formula.nesting() } else { Nesting::Deep };
    with_stack(nesting, || {
        Resolver::new(context, globals, errors).resolve_rule(formula, formula.span, None)
    })
}

/// Parses and resolves a condition for a rule.
pub fn parse_condition(text: &str) -> Result<Rule, Vec<SpannedDiagnostic>> {
    let (formula, mut errors) = (parse_query(text).map_err(|error| vec![error])?, Vec::new());
    let rule = resolve_formula(&formula, Context::Condition, Globals::default(), &mut errors);
    if errors.is_empty() { Ok(rule) } else { Err(errors) }
}
