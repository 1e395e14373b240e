//! Runs the theories in `tests/cases`. `//? QUERY ==> ANSWER [or ANSWER]` gives a query and its expected answer, and
//! `//! TEXT` expects a load error whose message contains TEXT. Each case runs through the loader and the macro.

use std::fs;

use optacc::upkeep::Tests;
use optacc::{Limits, Theory, include_theory};

macro_rules! include_cases {
    ($($name:literal)*) => { vec![$(($name, include_theory!($name))),*] };
}

#[allow(deprecated, reason = "some cases trigger a lint")]
fn load_compiled_cases() -> Vec<(&'static str, Theory)> {
    include_cases! {
        "tests/cases/abstention_has_no_value.thy"
        "tests/cases/abstention_is_missing.thy"
        "tests/cases/any_individual.thy"
        "tests/cases/any_may_be_the_new_individual.thy"
        "tests/cases/blocks.thy"
        "tests/cases/bounds.thy"
        "tests/cases/built_ins.thy"
        "tests/cases/built_ins_wait.thy"
        "tests/cases/by_cases.thy"
        "tests/cases/circle.thy"
        "tests/cases/closed.thy"
        "tests/cases/closed_quantifiers.thy"
        "tests/cases/closed_rules.thy"
        "tests/cases/comprehension_joins.thy"
        "tests/cases/computed_values.thy"
        "tests/cases/computing_built_ins.thy"
        "tests/cases/computing_keywords.thy"
        "tests/cases/conditional_terms.thy"
        "tests/cases/constants_and_functions.thy"
        "tests/cases/constraint.thy"
        "tests/cases/container_reads.thy"
        "tests/cases/decimals.thy"
        "tests/cases/default_atom_omits_wildcard.thy"
        "tests/cases/diagnosis.thy"
        "tests/cases/disable.thy"
        "tests/cases/equivalences.thy"
        "tests/cases/field_not_in_table.thy"
        "tests/cases/fields.thy"
        "tests/cases/folding_and_templates.thy"
        "tests/cases/frame_problem.thy"
        "tests/cases/function.thy"
        "tests/cases/hard_rule_between_stages.thy"
        "tests/cases/hard_rule_limits_a_decision.thy"
        "tests/cases/hypotheses_stay_classical.thy"
        "tests/cases/idk_as_data.thy"
        "tests/cases/keywords.thy"
        "tests/cases/lists.thy"
        "tests/cases/missing_field_fails_a_demand.thy"
        "tests/cases/nearest_wins.thy"
        "tests/cases/negative_hypothesis.thy"
        "tests/cases/new_individual.thy"
        "tests/cases/no_contraposition.thy"
        "tests/cases/no_end_forwards.thy"
        "tests/cases/none.thy"
        "tests/cases/numbers.thy"
        "tests/cases/occurs_check.thy"
        "tests/cases/old_names_still_load.thy"
        "tests/cases/open_comparison.thy"
        "tests/cases/ordinary_reads_recurse.thy"
        "tests/cases/paper_arithmetic.thy"
        "tests/cases/paper_idk_rule.thy"
        "tests/cases/paper_nixon.thy"
        "tests/cases/paper_zelda.thy"
        "tests/cases/paper_zelda_reordered.thy"
        "tests/cases/parts_of_a_claim.thy"
        "tests/cases/penguin_coherent.thy"
        "tests/cases/penguin_lexicographic.thy"
        "tests/cases/penguin_single.thy"
        "tests/cases/persistence.thy"
        "tests/cases/programs.thy"
        "tests/cases/quantifier_reads_a_decision.thy"
        "tests/cases/quantifier_reads_missing_decision.thy"
        "tests/cases/quantifier_tests_missing_field.thy"
        "tests/cases/quantifier_with_named_condition.thy"
        "tests/cases/quantifier_with_open_predicate.thy"
        "tests/cases/quantifiers.thy"
        "tests/cases/recursion.thy"
        "tests/cases/refuted_as_a_whole.thy"
        "tests/cases/reinstatement.thy"
        "tests/cases/revoked.thy"
        "tests/cases/settled_aggregates.thy"
        "tests/cases/settled_doubt.thy"
        "tests/cases/settled_list_values.thy"
        "tests/cases/settled_missing.thy"
        "tests/cases/settled_quantifiers.thy"
        "tests/cases/shared_variables.thy"
        "tests/cases/sorts_of_parts.thy"
        "tests/cases/stages.thy"
        "tests/cases/table_lookups.thy"
        "tests/cases/text.thy"
        "tests/cases/text_and_numbers.thy"
        "tests/cases/tie.thy"
        "tests/cases/tie_passes_on.thy"
        "tests/cases/time_zones.thy"
        "tests/cases/unbound_variables.thy"
        "tests/cases/undecided.thy"
        "tests/cases/unnamed_equalities.thy"
        "tests/cases/unnamed_in_closed_rules.thy"
        "tests/cases/unnamed_individuals.thy"
        "tests/cases/yale_shooting.thy"
    }
}

fn read_cases() -> impl Iterator<Item = (String, String)> {
    fs::read_dir("tests/cases").unwrap().map(|entry| {
        let path = format!("tests/cases/{}", entry.unwrap().file_name().display());
        let text = fs::read_to_string(&path).unwrap();
        (path, text)
    })
}

fn parse_queries(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.strip_prefix("//? ")?.split_once(" ==> "))
}

fn parse_expected_error(text: &str) -> Option<&str> {
    text.lines().find_map(|line| line.strip_prefix("//! "))
}

#[test]
fn both_back_ends_return_expected_answers() {
    let compiled_cases = load_compiled_cases();
    for (path, text) in read_cases().filter(|(_, text)| parse_expected_error(text).is_none()) {
        let native = compiled_cases.iter().find(|case| case.0 == path);
        let native =
            native.unwrap_or_else(|| panic!("add {path} to `load_compiled_cases`")).1.clone();
        let mut theories = [Theory::parse(&text).unwrap(), native];
        theories
            .iter_mut()
            .for_each(|theory| theory.set_limits(Limits { steps: 5_000_000, ..Limits::default() }));
        let queries: Vec<_> = parse_queries(&text).collect();
        assert!(!queries.is_empty(), "{path} has no queries");
        for (query, expected) in queries {
            let [loaded, native] = theories.each_ref().map(|theory| theory.ask(query).unwrap());
            assert!(
                expected.split(" or ").any(|alternative| alternative == loaded.to_string()),
                "{path}: {query} gave {loaded}, not {expected}"
            );
            assert_eq!(native, loaded, "{path}: {query}");
            let mut explanation = theories[1].explain(query).unwrap();
            if explanation.is_abridged && loaded.is_categorical() {
                let mut high_limit_theory = theories[1].clone();
                high_limit_theory.set_limits(Limits { steps: 50_000_000, ..Limits::default() });
                explanation = high_limit_theory.explain(query).unwrap();
            }
            assert_eq!(explanation.answer, loaded, "{path}: {query}");
            assert!(
                !loaded.is_categorical() || !explanation.proof.is_empty(),
                "{path}: {query} has no proof"
            );
        }
    }
}

#[test]
fn manual_theories_return_documented_answers() {
    let mut passed_count = 0;
    for page in fs::read_dir("docs")
        .unwrap()
        .filter_map(|entry| fs::read_to_string(entry.unwrap().path()).ok())
    {
        for text in page.split("```thy\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let theory = Theory::parse(text).unwrap();
            assert_eq!(theory.warnings(), [], "{text}");
            let tests = Tests::in_comments(&theory).unwrap();
            assert_eq!(tests.failures(), [], "{text}");
            passed_count += tests.passed();
        }
    }
    assert!(passed_count > 0);
}

#[test]
fn invalid_cases_fail_with_expected_error() {
    for (path, text) in read_cases() {
        let Some(expected) = parse_expected_error(&text) else { continue };
        let error = Theory::parse(&text).expect_err(&path);
        let matches_expected = |diagnostic: &optacc::Diagnostic| {
            diagnostic.message.contains(expected) || diagnostic.help.contains(expected)
        };
        assert!(error.diagnostics().iter().any(matches_expected), "{path}: {error}");
    }
}
