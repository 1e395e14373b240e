//! The pipeline from source text to a [`Program`].

use crate::clauses::{settled, tables};
use crate::program::TableRows;
use optacc_grammar::{Sources, SpannedDiagnostic, SyntaxTree};
use optacc_runtime::{Severity, sort_by_key, with_stack};

use crate::clauses::{
    absence, abstention, aggregates, analysis, bounds, clausify, equality, recursion,
};
use crate::frontend::TypedTheory;
use crate::lower::{closed, copies, one_way, priorities, statements};
use crate::program::{Condition, Facts, Priorities, Program};
use crate::term::{PackedSpan, Pool};
use crate::{bytecode, lint};

/// The result of compiling a theory's sources.
pub struct Compiled {
    pub program: Program,
    pub pool: Pool,
    pub facts: Facts,
    /// One for each table of the schema.
    pub table_rows: Vec<TableRows>,
    pub priorities: Priorities,
    pub warnings: Vec<SpannedDiagnostic>,
}

/// The HIR of a theory with more rules than this, which is mostly rows of tables, is dropped to save memory.
const MAX_RETAINED_RULES: usize = 10_000;

/// `tree` is the result of parsing `sources`. On failure, returns every independent diagnostic, in source order.
pub fn compile(tree: SyntaxTree, sources: &Sources) -> Result<Compiled, Vec<SpannedDiagnostic>> {
    if !tree.errors.is_empty() {
        return Err(tree.errors);
    }
    let theory = TypedTheory::new(tree, sources);
    with_stack(theory.nesting, move || compile_hir(theory, sources))
}

fn compile_hir(theory: TypedTheory, sources: &Sources) -> Result<Compiled, Vec<SpannedDiagnostic>> {
    let TypedTheory { hir, schema, comments, nesting, errors: mut diagnostics, .. } = theory;
    lint::check_hir(&hir, &schema, sources, &mut diagnostics);

    let mut terms = Pool::empty().as_terms();
    let mut lowered =
        statements::lower_statements(&hir, schema, sources, &mut terms, &mut diagnostics);
    lint::check_assertions(&lowered.assertions, &terms, &mut diagnostics);
    let (preferences, order) = priorities::resolve_priorities(
        &hir.statements,
        &lowered.names,
        &lowered.hypotheses,
        &mut diagnostics,
    );
    closed::mark_definitions(&mut lowered, &terms, &mut diagnostics);
    stop_at_errors(&mut diagnostics)?;

    let to_diagnostics = |diagnostic| vec![diagnostic];
    one_way::split_defaults(&mut lowered, &mut terms).map_err(to_diagnostics)?;

    let mut program = Program {
        semantics: lowered.semantics,
        schema: std::mem::take(&mut lowered.schema),
        hypotheses: std::mem::take(&mut lowered.hypotheses),
        patterns: lowered
            .uses
            .patterns
            .iter()
            .map(|&pattern| (pattern, Default::default()))
            .collect(),
        conditions: lowered
            .uses
            .conditions
            .iter()
            .map(|(&(predicate, is_negated), &span)| Condition {
                predicate,
                is_negated,
                span: PackedSpan::new(span),
            })
            .collect(),
        fields: lowered.uses.fields.iter().copied().collect(),
        foreign: std::mem::take(&mut lowered.foreign),
        preferences,
        nesting,
        sources: sources.clone(),
        comments,
        ..Program::default()
    };
    sort_by_key(&mut program.fields, |&field| field);
    let (mut facts, mut repeated_facts) = (Facts::default(), Vec::new());
    let definite_predicates = hir.find_definite_predicates(&program.schema);
    program.clauses = clausify::clausify_assertions(
        lowered.assertions,
        &mut lowered.closed,
        &definite_predicates,
        &mut terms,
        &mut facts,
        &mut repeated_facts,
    )
    .map_err(to_diagnostics)?;
    diagnostics.extend(tables::check_table_sources(&program, &repeated_facts, &terms));
    let (table_rows, row_errors) = TableRows::index_tables(&program.schema, &facts, &terms);
    diagnostics.extend(row_errors);
    stop_at_errors(&mut diagnostics)?;
    bounds::mark_bounds(&mut program, &terms);
    abstention::guard_reads(&mut program, &facts, &lowered.uses.fields, &mut terms);
    equality::add_axioms(&mut program, &lowered.closed, &facts, &mut terms)
        .map_err(to_diagnostics)?;
    absence::inline_absence_tests(&mut program, &lowered.closed, &mut terms);
    analysis::analyse_program(&mut program, &lowered.closed, &mut facts, &mut terms)
        .map_err(to_diagnostics)?;
    diagnostics.extend(settled::check_settled_reads(&program, &terms));
    program.code = bytecode::generate_code(&program, &mut terms, recursion::Tabling::WhereNeeded)
        .map_err(to_diagnostics)?;

    let comprehensions = aggregates::trace_comprehensions(&program, &terms);
    program.aggregated = aggregates::find_aggregated_predicates(&comprehensions, &program, &terms);
    diagnostics.extend(aggregates::check_repeated_facts(&repeated_facts, &program, &terms));
    diagnostics.extend(aggregates::check_deduplicated_lists(
        &lowered.deduplicated_lists,
        &comprehensions,
        &program,
    ));
    diagnostics.extend(copies::link_copies(&hir.statements, &order, &mut program));

    let priorities = Priorities::new(order, &program);
    diagnostics.extend(lint::check_theory(
        &lowered.rules,
        &lowered.uses,
        &program,
        &facts,
        &priorities,
        &terms,
    ));

    stop_at_errors(&mut diagnostics)?;
    if hir.rules().nth(MAX_RETAINED_RULES).is_none() {
        program.hir = hir.into();
    }
    Ok(Compiled {
        program,
        pool: terms.local,
        facts,
        table_rows,
        priorities,
        warnings: diagnostics,
    })
}

/// The code of `program` with every call between rules tabled: slower, but complete. It is generated on first use.
pub fn get_fully_tabled_code<'a>(
    program: &'a Program,
    pool: &Pool,
) -> Option<&'a crate::program::Code> {
    let generate_code = || {
        bytecode::generate_code(program, &mut pool.as_terms(), recursion::Tabling::Everywhere).ok()
    };
    program.tabled_code.get_or_init(|| with_stack(program.nesting, generate_code)).as_ref()
}

fn stop_at_errors(diagnostics: &mut Vec<SpannedDiagnostic>) -> Result<(), Vec<SpannedDiagnostic>> {
    sort_by_key(diagnostics, |diagnostic| diagnostic.span);
    diagnostics.dedup();
    if diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
        Err(std::mem::take(diagnostics))
    } else {
        Ok(())
    }
}
