//! Closure traversals, rule indexes and query batches return the same answers as the general prover.

use optacc::{Answer, Columns, Fact, Limits, Query, Theory, Value, fact, query};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::support::answers::list_answers;

fn list_sorted_answers(theory: &Theory, query: Query) -> Vec<String> {
    let (mut answers, incomplete_reason) = list_answers(theory, query);
    assert_eq!(incomplete_reason, None);
    answers.sort();
    answers
}

#[test]
fn closure_rewrite_preserves_answers() {
    let templates = [
        "R(x, y) & S(y, z) => R(x, z)",
        "S(y, x) & R(y, z) => R(x, z)",
        "W(_, y, x) & R(y, z) => R(x, z)",
        "R(x, y) & W(1, y, z) => R(x, z)",
        "R(x, y) & R(y, z) => R(x, z)",
        "R(z, x) => R(x, z)",
        "R(x, y) & W(y, y, z) => R(x, z)",
        "R(0, 1)",
        "S(x, y) & x != y => R(x, y)",
    ];
    for seed in 0..200 {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let node_count = if seed % 8 == 0 { 50 } else { 8 };
        let mut generate_fact = |fact_index: usize| {
            let mut generate_node = || match rng.random_range(0..node_count) {
                7 => Value::list([7.into()]),
                node => Value::from(node),
            };
            match ["B", "S", "W", "R"][fact_index % 4] {
                "W" => fact!(W(fact_index % 3, generate_node(), generate_node())),
                name => Fact::new(name, [generate_node(), generate_node()]),
            }
        };
        let (stored_facts, query_facts) = (
            Vec::from_iter((0..3 * node_count).map(&mut generate_fact)),
            Vec::from_iter((0..4).map(&mut generate_fact)),
        );
        let rules: String = templates
            .iter()
            .filter(|_| rng.random_bool(0.3))
            .map(|template| format!("fact {template};"))
            .collect();
        let text = format!("fact B(x, y) => R(x, y); {rules}");
        // The extra rule derives nothing, but its form disables the transitive-closure rewrite.
        let theories =
            [text.clone(), format!("{text} fact R(x, x) & Never => R(x, 0);")].map(|text| {
                let mut theory = Theory::parse(&text).unwrap();
                theory.insert(stored_facts.clone()).unwrap();
                theory.remove(stored_facts[..2].to_vec()).unwrap();
                theory
            });
        let queries = [
            "R(?a, ?b)",
            "R(?a, _)",
            "R(1, ?b)",
            "R(?a, 2)",
            "R([?a], ?b)",
            "R(3, 4)",
            "R([?a], 3)",
            "R(?a, ?a)",
            "R(1, ?a) & R(?a, ?b) & R(1, ?b)",
            "R(?a, 2) & B(?a, ?b) & R(?b, 2)",
        ];
        for query in queries {
            let [optimized, expected] = theories
                .each_ref()
                .map(|theory| list_sorted_answers(theory, Query::new(query).given(&query_facts)));
            assert_eq!(optimized, expected, "seed {seed}, {query}");
        }
    }
}

const VALUES: [&str; 10] =
    ["1", "2", "2.5", "3", "-0.5", "9007199254740992", "9007199254740993", "A", "B", "[A]"];

/// Generates rules on the attributes `@0` to `@3`. With `is_wide`, they use more values than an `AttributeIndex`
/// distinguishes.
fn generate_rules(is_wide: bool, rng: &mut Pcg64) -> String {
    let mut rules = "fact Is(x, a) & Is(x, b) => a = b;".to_owned();
    for rule_number in 0..if is_wide { 1800 } else { 40 } {
        let conditions = ["u", ["u", "v", "v", "v"].choose(rng).unwrap()].map(|variable| {
            let attribute = format!("@{}", rng.random_range(usize::from(is_wide)..3));
            let wide_value = format!("{}", f64::from(rng.random_range(0..4000)) / 1000.0);
            let value = if is_wide { &wide_value } else { *VALUES.choose(rng).unwrap() };
            match *["", "", "flag", "<", "<=", ">", ">=", "!="].choose(rng).unwrap() {
                "flag" if !is_wide => "@3(x)".to_owned(),
                "" | "flag" if is_wide => format!("@0(x, T{rule_number})"),
                "" => format!("{attribute}(x, {value})"),
                _ if value.contains(['A', 'B']) => format!("{attribute}(x, _)"),
                operator if rng.random() => {
                    format!("{attribute}(x, {variable}) & {variable} {operator} {value}")
                }
                operator => format!("{attribute}(x, {variable}) & {value} {operator} {variable}"),
            }
        });
        let conclusion = match rng.random_range(0..8) {
            0 => "Flagged(x)".to_owned(),
            1 => "!Flagged(x)".to_owned(),
            _ => format!("Is(x, {rule_number})"),
        };
        rules += &format!("default r{rule_number}: {} => {conclusion};", conditions.join(" & "));
    }
    rules
}

/// An attribute that is read through a derived predicate is not indexed.
#[test]
fn rule_index_preserves_answers() {
    for seed in 0..30 {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let rules = generate_rules(seed == 0, rng);
        let mut generate_fact = |subject: Option<i64>| {
            let (attribute, text) =
                (rng.random_range(0..4), format!("T{}", rng.random_range(0..1800)));
            // Seed 0 has so many rules that an evaluation error is slow to find, so each attribute has one type.
            let value = match (seed, attribute) {
                (0, 0) => &text,
                (0, _) => *VALUES[..7].choose(rng).unwrap(),
                _ => *VALUES.choose(rng).unwrap(),
            };
            let value =
                format!("Yes[?v = {value}]").parse::<Answer>().unwrap().value().unwrap().clone();
            let subject = subject.unwrap_or_else(|| rng.random_range(0..60));
            match attribute {
                3 => fact!(H3(subject)),
                attribute => Fact::new(&format!("H{attribute}"), [subject.into(), value]),
            }
        };
        let stored_facts = Vec::from_iter((0..150).map(|_| generate_fact(None)));
        let theories = ["H", "D"].map(|name| {
            let derived_rules = "fact H0(x, v) => D0(x, v), H1(x, v) => D1(x, v), H2(x, v) => D2(x, v), H3(x) => D3(x);";
            let mut theory = Theory::parse(&(rules.replace('@', name) + derived_rules)).unwrap();
            theory.insert(stored_facts.clone()).unwrap();
            theory
        });
        for subject in 0..80 {
            let query_facts =
                [generate_fact(Some(subject)), generate_fact(Some(subject)), generate_fact(None)];
            let queries = [
                query!(Is({ subject }, ?v)),
                query!(Is({ subject }, 3)),
                query!(Flagged({ subject })),
                query!(!Flagged({ subject })),
            ];
            for query in
                queries.into_iter().flat_map(|query| [query.clone().given(&query_facts[..]), query])
            {
                let [indexed, expected] = theories
                    .each_ref()
                    .map(|theory| theory.ask_because(&query).map_err(|error| error.kind()));
                assert_eq!(indexed, expected, "seed {seed}, {query:?}");
            }
        }
    }
}

#[test]
fn first_match_query_uses_no_steps_or_allocations() {
    let mut theory = optacc::theory! {
        fact Colour(x, a) & Colour(x, b) => a = b;
        default pink: Age(x, n) & n < 2 => Colour(x, Pink);
        default gray: Elephant(x) => Colour(x, Gray);
    };
    theory.insert([fact!(Elephant("Clyde"))]).unwrap();
    theory.set_limits(Limits { steps: 0, ..Limits::default() });
    let (age_facts, columns) =
        ([fact!(Age("Clyde", 1))], Columns::new(&theory, &["Age"], "Colour").unwrap());
    let queries = [
        query!(Colour({ "Clyde" }, ?c)),
        Query::new("Colour(Clyde, ?c)").given(&age_facts[..]),
        columns.row(vec![Some(1.into())]).unwrap().0,
    ];
    for (query, colour) in queries.iter().zip(["Gray", "Pink", "Pink"]) {
        let assert_answer = || assert_eq!(theory.ask(query).unwrap().value(), Some(&colour.into()));
        assert_answer();
        assert_eq!(allocation_counter::measure(assert_answer).count_total, 0, "{query}");
    }
}

#[test]
fn query_batch_matches_individual_queries() {
    for seed in 0..60 {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let mut theory = Theory::parse(
            "fact Legs(x, a) & Legs(x, b) => a = b;
            default own: Has(c, n) => Legs(c, n);
            default lame: Lame(c) => !Legs(c, 4);
            default inherit: Isa(c, p) & Legs(p, n) => Legs(c, n);
            default tall: Legs(c, n) & n < 3 => Tall(c);",
        )
        .unwrap();
        // Two parents can tie, and a class can be its own ancestor.
        let mut generate_class = || rng.random_range(0..12);
        let mut facts =
            Vec::from_iter((0..12).map(|_| fact!(Isa(generate_class(), generate_class()))));
        facts.extend([
            fact!(Has(generate_class(), 2)),
            fact!(Has(generate_class(), 4)),
            fact!(Lame(generate_class())),
        ]);
        theory.insert(facts).unwrap();
        let templates = [
            "Legs(#, ?n)",
            "Legs(#, 4)",
            "!Legs(#, 2)",
            "Tall(#)",
            "Isa(#, ?p)",
            "Legs(?c, #)",
            "Legs(#",
        ];
        let generate_query =
            |_| templates.choose(rng).unwrap().replace('#', &rng.random_range(0..13).to_string());
        let queries = Vec::from_iter((0..40).map(generate_query));
        let expected = Vec::from_iter(queries.iter().map(|query| theory.ask(query)));
        assert_eq!(Vec::from_iter(theory.ask_each(&queries)), expected, "seed {seed}");
    }
}

#[test]
fn query_batch_resolves_each_subject_once() {
    let mut theory = Theory::parse("fact On(0); default persists: On(t) => On(t + 1);").unwrap();
    theory.set_limits(Limits { steps: 50_000, ..Limits::default() });
    assert!(matches!(theory.ask("On(20000)"), Ok(Answer::Limit(_))));
    let queries = (0..=20_000).map(|time| query!(On({ time })));
    assert!(theory.ask_each(queries).all(|answer| answer == Ok(Answer::yes())));
}
