//! On random rulebooks that compute, the derived function, the interpreted procedure and the prover agree with an
//! independent evaluator.

#[path = "computing/evaluator.rs"]
mod evaluator;
#[path = "computing/generator.rs"]
mod generator;
#[path = "../integration/support/seeds.rs"]
mod seeds;
#[path = "computing/syntax.rs"]
mod syntax;

use std::fmt::Display;

use optacc::{Date, Decide, ErrorKind, PlanKind, Theory, Timestamp};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use evaluator::decide_order;
use generator::generate_rulebook;
use seeds::get_seed_count;

#[derive(Clone, Copy, Debug, Serialize)]
enum Colour {
    Red,
    Green,
    Blue,
}

#[derive(Debug, Serialize)]
struct Part {
    size: i32,
}

#[derive(Debug, Serialize)]
struct Item {
    count: u8,
    weight: Option<i64>,
    colour: Colour,
    parts: Vec<Part>,
}

fn serialize_as_text<S: Serializer>(
    value: &impl Display,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

/// Declares `Order` with the given attributes, and `generate_orders`, which generates random values of it.
macro_rules! define_order {
    ($(#[$attribute:meta])*) => {
        #[derive(Debug, Serialize)]
        $(#[$attribute])*
        struct Order {
            limit: i64,
            bonus: Option<i32>,
            colour: Colour,
            code: &'static str,
            #[serde(serialize_with = "serialize_as_text")]
            start: Date,
            #[serde(serialize_with = "serialize_as_text")]
            sent: Timestamp,
            sizes: Vec<i64>,
            items: Vec<Item>,
            main: Option<Item>,
        }

        fn generate_orders(seed: u64) -> impl Iterator<Item = Order> {
            let mut rng = Pcg64::seed_from_u64(seed);
            std::iter::repeat_with(move || Order {
                limit: rng.random_range(-1..6),
                bonus: rng.random_bool(0.7).then(|| if rng.random_bool(0.03) { -4 } else { rng.random_range(-3..5) }),
                colour: generate_colour(&mut rng),
                code: ["3", "-2.5", "+1.49", "004", "1e2", "", "n/a"].choose(&mut rng).unwrap(),
                start: *[Date::constant(2020, 2, 29), Date::constant(2019, 2, 27), Date::constant(2024, 1, 31)].choose(&mut rng).unwrap(),
                sent: Timestamp::constant(1_735_603_200 + 60 * rng.random_range(0..1440), 0),
                sizes: (0..rng.random_range(0..4)).map(|_| rng.random_range(0..5)).collect(),
                items: (0..rng.random_range(0..4)).map(|_| generate_item(&mut rng)).collect(),
                main: rng.random_bool(0.6).then(|| generate_item(&mut rng)),
            })
        }
    };
}

// Declared here because it uses `define_order`.
#[path = "computing/analysis.rs"]
mod analysis;

fn generate_colour(rng: &mut Pcg64) -> Colour {
    *[Colour::Red, Colour::Green, Colour::Blue].choose(rng).unwrap()
}

fn generate_item(rng: &mut Pcg64) -> Item {
    Item {
        count: if rng.random_bool(0.01) { 6 } else { rng.random_range(0..6) },
        weight: rng.random_bool(0.7).then(|| rng.random_range(-2..6)),
        colour: generate_colour(rng),
        parts: (0..rng.random_range(0..3)).map(|_| Part { size: rng.random_range(0..5) }).collect(),
    }
}

fn to_json_or_error_kind(result: &optacc::Result<impl Serialize>) -> Result<Json, ErrorKind> {
    result.as_ref().map(|decisions| json!(decisions)).map_err(optacc::Error::kind)
}

/// A trace has the same values or error as `decide`, and a query by the procedure the same answer as by the prover.
/// Returns whether the trace is abridged.
fn check_trace_and_queries(theory: &Theory, input: &optacc::Input, context: &str) -> bool {
    let (decisions, trace) = match (theory.decide(input), theory.trace(input)) {
        (Ok(decisions), Ok(trace)) => (decisions, trace),
        (decisions, trace) => {
            assert_eq!(decisions.err(), trace.err(), "{context}");
            return false;
        }
    };
    let expected = decisions.list_with_paths();
    assert_eq!(expected.len(), trace.decisions().len(), "{context}");
    for (path, decision) in expected {
        let traced = trace.get(&path).unwrap();
        let values = decision
            .value()
            .map_or(Vec::new(), |value| value.as_list().unwrap_or_else(|| vec![value.clone()]));
        assert_eq!(traced.values(), values, "{traced}\n{context}");
        assert!(traced.fired().len() >= values.len().min(1), "{traced}\n{context}");
    }
    for decision in decisions.iter() {
        // A query with further facts goes to the prover.
        let query = input.query(decision.field());
        assert_eq!(
            theory.ask(&query),
            theory.ask(query.clone().given(Vec::new())),
            "{query}\n{context}"
        );
    }
    trace.decisions().iter().any(optacc::DecisionTrace::is_abridged)
}

#[test]
fn rulebooks_compile_to_procedures() {
    for seed in 0..get_seed_count(200) {
        let text = generate_rulebook(seed).to_string();
        let theory =
            Theory::parse(&text).unwrap_or_else(|error| panic!("seed {seed}\n{text}\n{error}"));
        let plan =
            theory.plans().into_iter().find(|plan| plan.predicate == "record Order").unwrap();
        assert_eq!(plan.kind, PlanKind::Procedure, "seed {seed}\n{text}\n{plan:?}");
    }
}

#[test]
fn interpreter_and_prover_match_evaluator() {
    define_order!();
    let (seed_count, mut outcomes, mut abridged_count) = (get_seed_count(200), Vec::new(), 0);
    for seed in 0..seed_count {
        let rulebook = generate_rulebook(seed);
        let theory = Theory::parse(&rulebook.to_string()).unwrap();
        for order in generate_orders(seed).take(8) {
            let (expected, input) = (decide_order(&rulebook, &json!(order)), theory.input(&order));
            for (route, decide) in [
                ("prover", Theory::decide_by_proving as DecideFunction),
                ("interpreter", Theory::decide),
            ] {
                let result =
                    input.as_ref().map_err(Clone::clone).and_then(|input| decide(&theory, input));
                assert_eq!(
                    to_json_or_error_kind(&result),
                    expected,
                    "{route}, seed {seed}\n{rulebook}\n{}\n{:?}",
                    json!(order),
                    result.err()
                );
            }
            if let Ok(input) = &input {
                let context = format!("seed {seed}\n{rulebook}\n{}", json!(order));
                abridged_count += u64::from(check_trace_and_queries(&theory, input, &context));
            }
            outcomes.push(expected.err());
        }
    }
    assert!(abridged_count <= seed_count / 10, "{abridged_count} traces are abridged");
    for (outcome, min_count) in [
        (None, 5 * seed_count),
        (Some(ErrorKind::Undecided), seed_count / 5),
        (Some(ErrorKind::BuiltIn), seed_count / 10),
        (Some(ErrorKind::Data), seed_count / 10),
    ] {
        let count = outcomes.iter().filter(|&&other| other == outcome).count();
        assert!(count as u64 >= min_count, "only {count} inputs had the outcome {outcome:?}");
    }
}

type DecideFunction =
    for<'t> fn(&'t Theory, &optacc::Input) -> optacc::Result<optacc::Decisions<'t>>;

#[test]
#[allow(deprecated, reason = "random rulebooks have warnings")]
fn derived_function_matches_evaluator() {
    let mut direct_count = 0;
    macro_rules! compare_derived {
        ($seed:literal, $path:literal) => {{
            define_order!(#[derive(Decide)] #[optacc(theory($path))]);
            let (rulebook, loaded) = (generate_rulebook($seed), Theory::parse(include_str!($path)).unwrap());
            for order in generate_orders($seed).take(60) {
                let expected = decide_order(&rulebook, &json!(order));
                assert_eq!(to_json_or_error_kind(&order.decide()), expected, "{} {}", $path, json!(order));
                assert_eq!(to_json_or_error_kind(&order.decide_with(&loaded)), expected, "{} {}", $path, json!(order));
                direct_count += usize::from(order.__decide_directly().is_some());
            }
        }};
    }
    include!(concat!(env!("OUT_DIR"), "/computing_calls.rs"));
    assert!(direct_count > 200, "only {direct_count} inputs were decided by the derived function");
}
