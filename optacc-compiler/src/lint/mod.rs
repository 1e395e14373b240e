//! Warnings and errors about theories that are valid, but probably not what was intended.

mod bounds;
mod conditions;
mod conflicts;
mod cycles;
mod names;
mod ranks;
mod statement;
mod table_keys;
mod time_units;

use optacc_grammar::{Sources, SpannedDiagnostic};

use self::statement::RuleLinter;
use crate::hir::{Hir, Schema, StatementKind};
use crate::lower::assertion::Assertion;
use crate::lower::source_rule::SourceRule;
use crate::lower::uses::SymbolUses;
use crate::program::{Facts, Priorities, Program};
use crate::term::Terms;

pub use names::describe_undefined;

/// Runs the lints that read the HIR.
pub(super) fn check_hir(
    hir: &Hir,
    schema: &Schema,
    sources: &Sources,
    diagnostics: &mut Vec<SpannedDiagnostic>,
) {
    let foreign_names = hir.foreign_names();
    for statement in &hir.statements {
        for rule in
            statement.rules().iter().filter(|_| !matches!(statement.kind, StatementKind::Hyp(..)))
        {
            let mut linter = RuleLinter { rule, sources, diagnostics };
            if rule.is_row() {
                linter.check_leading_zeros(&rule.formula);
                continue;
            }
            linter.check_terms(&foreign_names);
            let diagnostic_count = linter.diagnostics.len();
            if matches!(statement.kind, StatementKind::Fact(_)) {
                linter.check_accidental_variables();
            }
            if !rule.has_errors && linter.diagnostics.len() == diagnostic_count {
                linter.check_variables_and_constants();
            }
        }
    }
    table_keys::check_table_keys(hir, schema, diagnostics);
}

/// Runs the lints that need the constants of each rule to be folded.
pub(super) fn check_assertions(
    assertions: &[Assertion],
    terms: &Terms,
    warnings: &mut Vec<SpannedDiagnostic>,
) {
    for assertion in assertions {
        conditions::check_impossible_tests(&assertion.formula, terms, warnings);
    }
}

/// Runs the lints that need the whole theory. `rules` are its statements before clausification.
pub(super) fn check_theory(
    rules: &[SourceRule],
    uses: &SymbolUses,
    program: &Program,
    facts: &Facts,
    priorities: &Priorities,
    terms: &Terms,
) -> Vec<SpannedDiagnostic> {
    let mut warnings =
        Vec::from_iter(names::check_conclusion_typos(rules, uses, program, facts, terms));
    names::check_predicate_names(uses, program, facts, terms, &mut warnings);
    names::check_concluded_functions(rules, uses, program, terms, &mut warnings);
    conditions::check_impossible_cells(rules, program, facts, terms, &mut warnings);
    conditions::check_unprovable_absences(rules, program, terms, &mut warnings);
    bounds::check_bounds(rules, program, priorities, terms, &mut warnings);
    cycles::check_cycles(rules, program, terms, &mut warnings);
    ranks::check_hypotheses(program, priorities, terms, &mut warnings);
    let conflicts = conflicts::ConflictLinter::new(rules, program, terms);
    warnings.extend(conflicts.check_missing_conflicts());
    warnings.extend(conflicts.check_default_claims());
    if !uses.has_order {
        warnings.extend(conflicts.check_backward_defeats(priorities));
    }
    warnings
}
