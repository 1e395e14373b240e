//! Every plan returns the same answers as the general reasoner, and a statement changes only the plans that it must.

use std::collections::BTreeSet;

use optacc::{
    Answer, ErrorKind, Evidence, Fact, IncompleteReason, Learner, Limits, PlanKind, Query, Sample,
    Theory, fact,
};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::support::answers::list_answers;
use crate::support::orders::enumerate_permutations;
use crate::support::seeds::get_seed_count;

struct Rulebook {
    text: String,
    /// Whether `text` has [`HARD_CHECK_RULE`].
    has_hard_check_rule: bool,
}

/// Concludes `Check` from another decision, so that a default is no longer its only possible reason.
const HARD_CHECK_RULE: &str = "fact Risk(x, 3) => Check(x);";

/// Generates a rulebook in stages, with every kind of statement that the decision plan supports.
fn generate_rulebook(rule_count: usize, rng: &mut Pcg64) -> Rulebook {
    let mut choose_random = |options: &[&str]| (*options.choose(rng).unwrap()).to_owned();
    let stages: [&[&str]; 3] = [
        &["Risk(x, 1)", "Risk(x, 2)", "Risk(x, 3)", "!Risk(x, 1)", "Risk(x, IDK)"],
        &["Check(x)", "!Check(x)", "Tag(x, Red)", "Tag(x, Blue)"],
        &["Ship(x, Air)", "Ship(x, Road)", "!Ship(x, Air)", "Late(x)"],
    ];
    let conditions = [
        "Vip(x)",
        "!Shut(x)",
        "Size(x, n) & n > 1",
        "Size(x, n) & n <= 2",
        "Land(x, De)",
        "Land(x, l) & l != De",
        "Big(x)",
    ];
    let mut text = "closed Shut/1; fact Size(x, n) & n > 2 => Big(x); fact Ship(x, a) & Ship(x, b) => a = b;\n".to_owned();
    text += &choose_random(&["fact", "fact", "constraint"]);
    text += " Risk(x, a) & Risk(x, b) => a = b;\n";
    for rule_number in 0..rule_count {
        let stage: usize = choose_random(&["0", "0", "1", "2", "2"]).parse().unwrap();
        let [condition, other_condition] = [(); 2].map(|()| choose_random(&conditions));
        let [claim, second_claim] = [choose_random(stages[stage]), choose_random(&stages.concat())];
        let [dependency, other_dependency] = [(); 2].map(|()| {
            if stage == 0 {
                choose_random(&conditions)
            } else {
                choose_random(&stages[..stage].concat())
            }
        });
        let templates = [
            format!("default d{rule_number}: {claim};"),
            format!("default d{rule_number}: {condition} => {claim};"),
            format!("default d{rule_number}: {dependency} => {claim};"),
            format!("default d{rule_number}: {condition} & {dependency} => {claim};"),
            format!(
                "default d{rule_number}: ({condition} | {other_condition}) & {dependency} => {claim};"
            ),
            format!("default d{rule_number}: {dependency} | {other_dependency} => {claim};"),
            format!("default d{rule_number}: {condition} => {claim} & {second_claim};"),
            format!("default d{rule_number}: Size(x, n) => Risk(x, n);"),
            format!("default d{rule_number}: Owner(x, y) => Tag(x, Red) & Tag(y, Blue);"),
            format!("default d{rule_number}: Owner(x, y) & Risk(y, r) => Risk(x, r);"),
            format!("default d{rule_number}: Risk(x, r) & r > 1 => Ship(x, r + 1);"),
            format!(
                "default d{rule_number}(x): {dependency} => {claim}; constraint {other_condition} => !d{rule_number}(x);"
            ),
            format!(
                "hyp d{rule_number}(x); fact d{rule_number}(x) & {dependency} => {};",
                choose_random(&stages[stage][..1])
            ),
        ];
        text += &(choose_random(&templates.each_ref().map(String::as_str)) + "\n");
    }
    let extra_statements = [
        "",
        "",
        "",
        "fact Land(x, Xx) => Risk(x, 3);",
        "constraint Vip(x) => !Risk(x, 2);",
        "constraint Risk(x, r) & Size(x, n) & r > n => false;",
        "fact Risk(x, 2) => Late(x);",
        HARD_CHECK_RULE,
        "fact !Tag(x, Red) | !Tag(x, Blue);",
        "fact Risk(1, 2), !Check(2);",
        "constraint Check(x) & Big(x) => !Ship(x, Air);",
        "fact Land(x, a) & Land(x, b) => a = b;",
    ];
    let extra_statements = [(); 2].map(|()| choose_random(&extra_statements));
    text += &extra_statements.concat();
    text += &choose_random(&["", "", "", "", "", "semantics single;", "semantics lexicographic;"]);
    Rulebook {
        text,
        has_hard_check_rule: extra_statements.iter().any(|statement| statement == HARD_CHECK_RULE),
    }
}

fn generate_facts(subject: i64, rng: &mut Pcg64) -> Vec<Fact> {
    let mut facts = vec![
        fact!(Vip(subject)),
        fact!(Shut(subject)),
        fact!(Size(subject, rng.random_range(1..4))),
        fact!(Land(subject, *["De", "Fr", "Xx"].choose(rng).unwrap())),
        fact!(Owner(subject, rng.random_range(0..4))),
    ];
    facts.retain(|_| rng.random_bool(0.6));
    facts.extend(rng.random_bool(0.15).then(|| fact!(Size(subject, rng.random_range(1..4)))));
    facts.extend(rng.random_bool(0.1).then(|| fact!(Land(subject, "De"))));
    facts
}

/// Asserting a hypothesis as a fact forces every predicate that is connected to it onto the general reasoner.
const FORCE_GENERAL_PLAN: &str = "hyp Given; fact Given;
    fact Given & (Risk(_, _) | Check(_) | Tag(_, _) | Ship(_, _) | Late(_)) => Unused;
    fact Given & (Vip(_) | Shut(_) | Land(_, _) | Big(_) | Owner(_, _)) => Unused;";

fn create_rngs(default_count: u64) -> impl Iterator<Item = Pcg64> {
    (0..get_seed_count(default_count)).map(Pcg64::seed_from_u64)
}

/// Returns queries about `subject`, each with whether its reason is unique. Where several rules could meet a
/// condition or refute a conjunction, any may be named.
fn build_queries(subject: i64) -> [(String, bool); 14] {
    let templates = [
        ("Risk(@, ?v)", true),
        ("Risk(@, 1)", true),
        ("!Risk(@, 2)", true),
        ("Check(@)", true),
        ("Tag(@, ?v)", true),
        ("Tag(@, Red)", true),
        ("Ship(@, ?v)", true),
        ("Ship(@, Air)", true),
        ("Late(@)", false),
        ("Risk(@, ?v) & Ship(@, ?w)", false),
        ("Check(@) & !Ship(@, Road)", false),
        ("Late(@) & Risk(@, 2)", false),
        ("Risk(@, ?v) & ?v > 1", false),
        ("Big(@)", true),
    ];
    templates.map(|(template, has_unique_reason)| {
        (template.replace('@', &subject.to_string()), has_unique_reason)
    })
}

#[test]
fn decision_plans_match_general_reasoner() {
    let (mut decision_plan_count, mut other_plan_count, mut compared_count, mut undecided_count) =
        (0, 0, 0, 0);
    for mut rng in create_rngs(250) {
        let (Rulebook { text, has_hard_check_rule }, stored_facts) = (
            generate_rulebook(7, &mut rng),
            Vec::from_iter((0..4).flat_map(|subject| generate_facts(subject, &mut rng))),
        );
        let [planned, general] = [text.clone(), text.clone() + FORCE_GENERAL_PLAN].map(|text| {
            let mut theory = Theory::parse(&text)?;
            theory.insert(stored_facts.clone()).map(|()| theory)
        });
        let (planned, general) = match (planned, general) {
            (Ok(planned), Ok(general)) => (planned, general),
            (planned, general) => {
                assert_eq!(
                    [planned, general].map(|theory| theory.err().map(|error| error.kind())),
                    [Some(ErrorKind::Inconsistent); 2],
                    "{text}"
                );
                continue;
            }
        };
        for plan in planned.plans().iter().filter(|plan| plan.kind != PlanKind::Horn) {
            *(if matches!(plan.kind, PlanKind::Decision { .. }) {
                &mut decision_plan_count
            } else {
                &mut other_plan_count
            }) += 1;
        }
        for subject in 0..6 {
            let query_facts =
                if subject < 3 { Vec::new() } else { generate_facts(subject, &mut rng) };
            for (query, has_unique_reason) in build_queries(subject) {
                let has_unique_reason = has_unique_reason && !has_hard_check_rule;
                let [actual, expected] = [&planned, &general].map(|theory| {
                    let (answer, because) = theory
                        .ask_because(Query::new(&query).given(&query_facts))
                        .map_err(|error| error.kind())?;
                    Ok::<_, ErrorKind>((
                        answer,
                        because.first().copied().filter(|_| has_unique_reason),
                    ))
                });
                // The general reasoner can be incomplete on computed values, which a decision plan evaluates directly.
                if matches!(expected, Ok((Answer::Limit(IncompleteReason::InfiniteDomain), _))) {
                    undecided_count += 1;
                } else {
                    assert_eq!(actual, expected, "{planned}{query} given {query_facts:?}");
                    compared_count += 1;
                }
            }
        }
        for query in
            ["Risk(?x, ?v)", "Check(?x)", "Late(?x) & Vip(?x)", "Risk(?x, 2) & Ship(?x, ?v)"]
        {
            let [actual, expected] =
                [&planned, &general].map(|theory| list_answers(theory, query).0);
            assert_eq!(actual, expected, "{planned}{query}");
            match [&planned, &general].map(|theory| theory.ask(query).unwrap()) {
                // The general reasoner cannot always rule out a better answer with a computed value.
                [Answer::Yes(best_bindings), Answer::Limit(_)] => {
                    assert_eq!(best_bindings.to_string(), expected[0], "{planned}{query}")
                }
                [_, Answer::Limit(IncompleteReason::InfiniteDomain)] => undecided_count += 1,
                [actual, expected] => assert_eq!(actual, expected, "{planned}{query}"),
            }
        }
    }
    assert!(
        compared_count > 100 * undecided_count,
        "{undecided_count} queries were undecided, against {compared_count}"
    );
    assert!(
        decision_plan_count > other_plan_count,
        "only {decision_plan_count} predicates were decisions, against {other_plan_count}"
    );
}

#[test]
fn replay_records_match_direct_evaluation_under_every_order() {
    let (mut sample_count, mut undecided_count, mut stored_count, mut unstored_count) =
        (0, 0, 0, 0);
    for mut rng in create_rngs(60) {
        let mut theory = Theory::parse(&generate_rulebook(5, &mut rng).text).unwrap();
        let facts = Vec::from_iter((0..4).flat_map(|subject| generate_facts(subject, &mut rng)));
        if let Err(error) = theory.insert(facts) {
            assert_eq!(error.kind(), ErrorKind::Inconsistent, "{theory}{error}");
            continue;
        }
        let mut orders = Vec::from_iter(
            enumerate_permutations(&theory)
                .into_iter()
                .map(|order| Vec::from_iter(order.into_iter().map(str::to_owned))),
        );
        orders.shuffle(&mut rng);
        let mut theories = Vec::from_iter(orders.iter().take(12).map(|order| {
            let mut theory = theory.clone();
            theory.set_order(order).unwrap();
            theory
        }));
        theories[0].disable(&orders[1][..2]).unwrap();
        // Each label is the answer under some order. The weights are distinct, so that no two errors cancel.
        let mut samples = Vec::new();
        for (query, _) in (0..4).flat_map(build_queries) {
            let answer = theories.choose(&mut rng).unwrap().ask(&query).unwrap();
            let answer = if answer.is_categorical() { answer } else { Answer::No };
            let weight = rng.random_range(1.0..2.0);
            // A query that reaches a limit when it is gathered counts as unanswered under every order.
            if matches!(theory.ask(&query).unwrap(), Answer::Limit(_)) {
                undecided_count += 1;
            } else {
                samples.push(Sample::new(query, answer).weighted(weight));
            }
        }
        sample_count += samples.len();
        let mut evidence = Learner::new(&theory).holdout(0.0).gather(&samples).unwrap();
        match evidence.to_bytes() {
            Ok(bytes) => {
                evidence = Evidence::from_bytes(&bytes).unwrap();
                stored_count += 1;
            }
            // A sample with no replay record is proved again under each order, so it cannot be stored.
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Data, "{theory}{error}");
                unstored_count += 1;
            }
        }
        for theory in &theories {
            let (direct_estimate, replayed_estimate) = (
                Learner::new(theory).evaluate(&samples).unwrap().unwrap(),
                evidence.accuracy(theory).unwrap(),
            );
            assert!(
                replayed_estimate.limited == 0
                    && (direct_estimate.accuracy - replayed_estimate.accuracy).abs() < 1e-9,
                "{theory}scores {direct_estimate:?}, not {replayed_estimate:?}"
            );
        }
    }
    assert!(
        sample_count > 20 * undecided_count,
        "{undecided_count} queries were undecided, against {sample_count}"
    );
    assert!(
        3 * stored_count > unstored_count,
        "the evidence of only {stored_count} rulebooks was stored, against {unstored_count}"
    );
}

type BoundedType = (&'static str, [&'static str; 3], &'static [(&'static str, u8)]);

/// For each decision type: three values in ascending order, and bounds, each with a bit mask of the values it allows.
#[rustfmt::skip]
const BOUNDED_TYPES: [BoundedType; 7] = [
    ("integer", ["1", "2", "3"], &[("o.v in [1, 3]", 0b101), ("o.v % 2 = 0", 0b010)]),
    ("decimal", ["-0.5", "2", "3.25"], &[("abs(o.v) < 3", 0b011)]),
    ("text", ["\"a\"", "\"ab\"", "\"c\""], &[("starts_with(o.v, \"a\")", 0b011), ("len(o.v) = 1", 0b101), ("o.v in [\"c\"]", 0b100), ("o.v in [\"a\"]", 0b001)]),
    ("date", ["date(\"2024-01-01\")", "date(\"2024-02-01\")", "date(\"2025-01-01\")"], &[("year(o.v) > 2024", 0b100)]),
    ("timestamp", ["timestamp(\"2024-01-01\")", "timestamp(\"2024-02-01\")", "timestamp(\"9999-12-31\")"], &[("month(o.v) = 2", 0b010)]),
    ("A | B | C", ["A", "B", "C"], &[("o.v in [A, B]", 0b011), ("o.v in [C]", 0b100), ("o.v in o.allowed", 0b101)]),
    ("bool", ["false", "true", "true"], &[("o.v in [true]", 0b110), ("o.v in [false]", 0b001)]),
];

#[test]
fn bounds_of_every_type_constrain_lower_ranked_rules() {
    for mut rng in create_rngs(300) {
        let (type_name, values, special_bounds) = *BOUNDED_TYPES.choose(&mut rng).unwrap();
        let mut bounds =
            Vec::from_iter(special_bounds.iter().map(|&(bound, mask)| (bound.to_owned(), mask)));
        if !matches!(type_name, "A | B | C" | "bool") {
            let orderings = [("<", 0b001), ("<=", 0b011), (">", 0b100), (">=", 0b110)];
            bounds.extend(
                orderings.map(|(operator, mask)| (format!("o.v {operator} {}", values[1]), mask)),
            );
        }
        let mut text = format!(
            "decide v: {type_name}; decide rush: bool; decide copy: {type_name};
             default rushed: o.urgent => o.rush; default copied: o.copy = o.v; fact O.urgent, O.allowed = [A, C];"
        );
        let (mut allowed_mask, mut expected) = (0b111, None);
        for index in 0..rng.random_range(1..7) {
            let condition = *["", "o.urgent =>", "o.rush =>"].choose(&mut rng).unwrap();
            if index == 0 || rng.random() {
                let (bound, mask) = bounds.choose(&mut rng).unwrap();
                let hard_keyword = ["fact", "constraint"]
                    .choose(&mut rng)
                    .filter(|_| index == 0 && !condition.is_empty() && rng.random());
                text += &format!(
                    "\n{} {condition} {bound};",
                    hard_keyword.map_or(format!("default d{index}:"), ToString::to_string)
                );
                allowed_mask &= mask;
            } else {
                let value = rng.random_range(0..3);
                text += &format!("\ndefault d{index}: {condition} o.v = {};", values[value]);
                expected = expected.or((allowed_mask >> value & 1 == 1).then_some(values[value]));
            }
        }
        let theory = Theory::parse(&text).unwrap_or_else(|error| panic!("{text}\n{error}"));
        let expected =
            expected.map_or(Answer::Idk, |value| theory.ask(format!("?v = {value}")).unwrap());
        for query in ["O.v = ?v", "O.copy = ?v"] {
            assert_eq!(theory.ask(query), Ok(expected.clone()), "{text}\n{query}");
            assert_eq!(
                theory.explain(query).map(|explanation| explanation.answer),
                Ok(expected.clone()),
                "{text}"
            );
            assert_eq!(theory.account(query).unwrap().values.first(), expected.value(), "{text}");
        }
        let samples =
            [Sample::labelled("O.v = ?v", expected.value().cloned().unwrap_or("other".into()))];
        let replayed_estimate =
            Learner::new(&theory).holdout(0.0).gather(&samples).unwrap().accuracy(&theory).unwrap();
        assert_eq!(
            (replayed_estimate.limited, replayed_estimate.accuracy),
            (0, if expected.is_yes() { 1.0 } else { 0.5 }),
            "{text}"
        );
    }
}

const STAGES: &str = "fact Risk(o, a) & Risk(o, b) => a = b; fact Ship(o, a) & Ship(o, b) => a = b;
default hold: Risk(o, High) => Ship(o, Hold);
default air: Ship(o, Air);
default large: Total(o, t) & t > 100 => Risk(o, High);
default usual: Risk(o, Low);
default polite: Vip(o) => Greet(o);
";

#[test]
fn statement_changes_only_plans_of_its_group_and_dependents() {
    let list_general_predicates = |edit: &str| {
        let plans = Theory::parse(&format!("{STAGES}{edit}")).unwrap().plans();
        let general_plans =
            plans.into_iter().filter(|plan| matches!(plan.kind, PlanKind::General { .. }));
        Vec::from_iter(general_plans.map(|plan| plan.predicate).collect::<BTreeSet<_>>()).join(" ")
    };
    assert_eq!(
        list_general_predicates(
            "fact exists y: Spy(y); hyp Ok(x); fact Ok(A); fact Ok(x) => Fine(x) | Lucky(x);"
        ),
        "Fine/1 Lucky/1"
    );
    assert_eq!(
        list_general_predicates("default e: Vip(o) => Ship(o, Air) | Ship(o, Rail);"),
        "Ship/2"
    );
    assert_eq!(
        list_general_predicates("fact Risk(o, High) & Risk(p, High) => o = p;"),
        "Risk/2 Ship/2"
    );
    assert_eq!(
        list_general_predicates("fact Ship(o, Hold) => Late(o) | Lost(o);"),
        "Late/1 Lost/1"
    );
}

#[test]
fn plans_report_dependencies_and_fallback_reason() {
    let theory = Theory::parse(&format!(
        "{STAGES}fact Vip(o) => Known(o);\nfact Greet(o) => Call(o) | Write(o);"
    ))
    .unwrap();
    let expected = [
        "Risk/2: decision",
        "Ship/2: decision; reads Risk/2",
        "Greet/1: decision",
        "Known/1: Horn",
        "Call/1: general, because the statement at theory:8 has a choice of conclusions, or a negated condition in a hard rule",
    ];
    assert_eq!(Vec::from_iter(theory.plans().iter().map(ToString::to_string))[..5], expected);
}

#[test]
fn common_edits_keep_query_at_zero_machine_steps() {
    let edits = [
        "",
        "default e: Vip(o) | Total(o, 7) => Risk(o, Low);",
        "constraint Total(o, t) & t < 5 => !Risk(o, High);",
        "constraint Vip(o) => !air(o);",
        "fact Total(o, t) & t > 9000 => Risk(o, High);",
        "fact Total(o, a) & Total(o, b) => a = b;",
        "default e: Vip(o) => !Ship(o, Air) & Risk(o, Low);",
        "closed Gift/1; default e: !Gift(o) & Land(o, l) & l != De => Risk(o, Low);",
        "hyp Ok(x); fact Ok(A); fact Ok(x) => Fine(x) | Lucky(x); fact exists y: Spy(y);",
    ];
    for edit in edits {
        let mut theory = Theory::parse(&format!("{STAGES}{edit}")).unwrap();
        theory.set_limits(Limits { steps: 0, ..Limits::default() });
        let facts = [fact!(Total("O1", 500))];
        let (answer, because) =
            theory.ask_because(Query::new("Ship(O1, ?s)").given(&facts[..])).unwrap();
        assert_eq!(
            (answer.label().as_str(), &because[..]),
            ("Hold", &["hold", "large"][..]),
            "{edit}"
        );
    }
}
