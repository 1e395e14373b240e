//! The derived function, the interpreted procedure and the prover agree on all decisions and rejected inputs.

mod rulebook;
#[path = "../integration/support/seeds.rs"]
mod seeds;

use optacc::upkeep::{Audit, Difference};
use optacc::{Date, Decide, Decisions, ErrorKind, PlanKind, Theory, Timestamp};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use rulebook::{Rulebook, generate_rulebook};
use seeds::get_seed_count;

#[derive(Clone, Copy, Debug, Serialize)]
enum Tier {
    Basic,
    Silver,
    Gold,
}

#[derive(Clone, Debug, Serialize)]
struct Customer {
    tier: Tier,
    age: u8,
    email: String,
}

#[derive(Clone, Debug, Serialize)]
struct Item {
    sku: &'static str,
    price: f64,
    quantity: u32,
    fragile: bool,
    weight: Option<f32>,
}

fn serialize_date<S: Serializer>(date: &Date, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(date)
}

fn serialize_optional_timestamp<S: Serializer>(
    instant: &Option<Timestamp>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    instant.map(|instant| instant.to_string()).serialize(serializer)
}

/// Declares `Order` with the given attributes, and `generate_orders`, which generates random values of it.
macro_rules! define_order {
    ($(#[$attribute:meta])*) => {
        #[derive(Debug, Serialize)]
        $(#[$attribute])*
        struct Order {
            customer: Customer,
            referrer: Option<Box<Customer>>,
            country: String,
            total: f64,
            count: i32,
            vip: bool,
            #[serde(serialize_with = "serialize_date")]
            placed: Date,
            #[serde(serialize_with = "serialize_optional_timestamp")]
            paid: Option<Timestamp>,
            coupon: Option<String>,
            tags: Vec<&'static str>,
            items: Vec<Item>,
        }

        fn generate_orders(seed: u64) -> impl Iterator<Item = Order> {
            let mut rng = Pcg64::seed_from_u64(seed);
            (0..25).map(move |_| Order {
                customer: generate_customer(&mut rng),
                referrer: rng.random_bool(0.5).then(|| generate_customer(&mut rng).into()),
                country: choose_random(&["DE", "FR", "US", "XX", "GBR"], &mut rng).into(),
                total: generate_amount(&mut rng),
                count: rng.random_range(0..6),
                vip: rng.random(),
                placed: Date::constant(2024, 3, rng.random_range(1..5)),
                paid: rng.random_bool(0.7).then(|| Timestamp::constant(1_709_294_400 + 43_200 * rng.random_range(0..9), choose_random(&[0, 5], &mut rng))),
                coupon: choose_random(&[None, Some("FREE"), Some("ten")], &mut rng).map(String::from),
                tags: (0..rng.random_range(0..3)).map(|_| choose_random(&["gift", "new", "a"], &mut rng)).collect(),
                items: (0..rng.random_range(0..4)).map(|_| generate_item(&mut rng)).collect(),
            })
        }
    };
}

fn choose_random<T: Copy>(options: &[T], rng: &mut Pcg64) -> T {
    *options.choose(rng).unwrap()
}

fn generate_amount(rng: &mut Pcg64) -> f64 {
    choose_random(
        &[0.0, 0.1, 19.99, 19.991, 50.0, 99.99, 100.0, 120.5, 333.333, 333.334, 1000.0, -5.25],
        rng,
    )
}

fn generate_customer(rng: &mut Pcg64) -> Customer {
    let email = choose_random(&["Ann@shop.example", "bo@mail.example", "none"], rng).into();
    Customer {
        tier: choose_random(&[Tier::Basic, Tier::Silver, Tier::Gold], rng),
        age: choose_random(&[18, 30, 65], rng),
        email,
    }
}

fn generate_item(rng: &mut Pcg64) -> Item {
    let weight = choose_random(&[None, Some(0.1), Some(2.0), Some(4.5)], rng);
    Item {
        sku: choose_random(&["A", "B"], rng),
        price: generate_amount(rng),
        quantity: rng.random_range(1..5),
        fragile: rng.random(),
        weight,
    }
}

/// Converts `result` to JSON or its error kind. Lists are sorted, because the order of one rule's items is unspecified.
fn normalize_result(result: optacc::Result<impl Serialize>) -> Result<Json, ErrorKind> {
    let mut json = json!(result.map_err(|error| error.kind())?);
    for items in json.as_object_mut().unwrap().values_mut().filter_map(Json::as_array_mut) {
        items.sort_by_key(Json::to_string);
    }
    Ok(json)
}

/// Returns the rule that decided each non-list field.
fn collect_deciding_rules<'t>(decisions: &Decisions<'t>) -> Vec<Option<&'t str>> {
    let scalar_decisions = decisions
        .iter()
        .filter(|decision| decision.value().is_none_or(|value| value.as_list().is_none()));
    scalar_decisions.map(|decision| decision.because().first().copied()).collect()
}

fn has_procedure(theory: &Theory) -> bool {
    theory
        .plans()
        .iter()
        .any(|plan| plan.predicate == "record Order" && plan.kind == PlanKind::Procedure)
}

/// Asserts that `rulebook` can reject an input with an error of `kind`.
#[track_caller]
fn assert_expected_error(rulebook: &Rulebook, kind: ErrorKind) {
    assert!(
        matches!(kind, ErrorKind::Inconsistent | ErrorKind::Undecided)
            || kind == ErrorKind::BuiltIn && rulebook.can_divide_by_zero,
        "unexpected error of kind {kind:?} in\n{}",
        rulebook.text
    );
}

/// Asserting a hypothesis as a fact forces every predicate that is connected to it onto the general reasoner.
const FORCE_GENERAL_PLAN: &str = "hyp Given; fact Given;
    fact Given & (risk(_, _) | flags(_, _) | labels(_, _) | ship(_, _) | days(_, _) | fee(_, _) | due(_, _) | note(_, _)) => Unused;";

#[test]
fn procedure_matches_prover_under_any_order() {
    define_order!();
    let seed_count = get_seed_count(60);
    let (mut compared_count, mut general_count) = (0, 0);
    for seed in 0..seed_count {
        let rulebook = generate_rulebook(seed);
        let text = &rulebook.text;
        let mut theory = Theory::parse(text).unwrap();
        assert_eq!(has_procedure(&theory), rulebook.has_procedure, "seed {seed}\n{text}");
        let general_theory = Theory::parse(&format!("{text}{FORCE_GENERAL_PLAN}")).unwrap();
        for order in generate_orders(seed + 1000).take(3) {
            let [procedure_result, general_result] = [&theory, &general_theory].map(|theory| {
                normalize_result(theory.input(&order).and_then(|input| theory.decide(&input)))
            });
            assert_eq!(procedure_result, general_result, "seed {seed}\n{text}\n{order:?}");
            general_count += u64::from(general_result.is_ok());
        }
        // Without a procedure, `decide` is the prover.
        if !rulebook.has_procedure {
            continue;
        }
        for (index, order) in generate_orders(seed).enumerate() {
            if index == 12 {
                let mut names = Vec::from_iter(theory.order().into_iter().map(String::from));
                names.shuffle(&mut Pcg64::seed_from_u64(seed));
                theory.set_order(&names).unwrap();
            }
            let input = theory.input(&order).unwrap();
            let (procedure_result, prover_result) =
                (theory.decide(&input), theory.decide_by_proving(&input));
            let describe_case =
                || format!("seed {seed}\n{text}\norder {}\n{order:?}", theory.order().join(", "));
            assert_eq!(
                normalize_result(procedure_result.clone()),
                normalize_result(prover_result.clone()),
                "{}",
                describe_case()
            );
            match procedure_result {
                Ok(decisions) => {
                    assert_eq!(
                        collect_deciding_rules(&decisions),
                        collect_deciding_rules(&prover_result.unwrap()),
                        "{}",
                        describe_case()
                    );
                    compared_count += 1;
                }
                Err(error) => assert_expected_error(&rulebook, error.kind()),
            }
        }
    }
    assert!(
        compared_count > 15 * seed_count && general_count > seed_count,
        "only {compared_count} and {general_count} inputs were decided"
    );
}

#[test]
#[allow(deprecated, reason = "random rulebooks have warnings")]
fn derived_function_matches_loaded_theory() {
    let mut direct_count = 0;
    macro_rules! compare_derived {
        ($seed:literal, $path:literal) => {{
            define_order!(#[derive(Decide)] #[optacc(theory($path))]);
            let loaded = Theory::parse(include_str!($path)).unwrap();
            for order in generate_orders($seed).chain(generate_orders($seed + 1000)) {
                let expected = normalize_result(loaded.input(&order).and_then(|input| loaded.decide(&input)));
                assert_eq!(normalize_result(order.decide()), expected, "{} {order:?}", $path);
                assert_eq!(normalize_result(order.decide_with(&loaded)), expected, "{} {order:?}", $path);
                direct_count += usize::from(order.__decide_directly().is_some());
            }
        }};
    }
    include!(concat!(env!("OUT_DIR"), "/routes_calls.rs"));
    assert!(direct_count > 300, "only {direct_count} inputs were decided by the derived function");
}

/// What an audit or a diff proves for all inputs holds for random inputs, and each example is valid for the record.
#[test]
fn audit_and_diff_results_hold_for_random_inputs() {
    define_order!();
    let seed_count = get_seed_count(12);
    let (mut dead_rule_count, mut complete_count, mut equivalent_count) = (0, 0, 0);
    for seed in 0..seed_count {
        let rulebook = generate_rulebook(seed);
        let text = &rulebook.text;
        let old_theory = Theory::parse(text).unwrap();
        let (mut new_theory, mut rng) = (old_theory.clone(), Pcg64::seed_from_u64(seed));
        let mut names = old_theory.order();
        let moved_rule = names.remove(rng.random_range(0..names.len()));
        names.insert(rng.random_range(0..=names.len()), moved_rule);
        new_theory.set_order(&names).unwrap();
        let (audit, difference) = (
            Audit::of(&old_theory).unwrap(),
            Difference::between(&old_theory, &new_theory).unwrap(),
        );
        let examples = audit
            .gaps
            .iter()
            .map(|gap| &gap.example)
            .chain(audit.overlaps.iter().map(|overlap| &overlap.example));
        examples.for_each(|example| _ = old_theory.input(example).expect(text));

        let is_inconclusive = |inconclusive: &[optacc::upkeep::Inconclusive], field: &str| {
            inconclusive.iter().any(|entry| entry.decision.as_deref() == Some(field))
        };
        for order in generate_orders(seed).chain(generate_orders(seed + 1000)) {
            let decide_order =
                |theory| Theory::input(theory, &order).and_then(|input| theory.decide(&input));
            let (before, after) = match (decide_order(&old_theory), decide_order(&new_theory)) {
                (Ok(before), Ok(after)) => (before, after),
                (before, after) => {
                    for error in [before.err(), after.err()].into_iter().flatten() {
                        assert_expected_error(&rulebook, error.kind());
                    }
                    continue;
                }
            };
            for (before, after) in before
                .iter()
                .zip(after.iter())
                .filter(|(decision, _)| audit.decisions.iter().any(|name| name == decision.field()))
            {
                let (field, describe_case) = (before.field(), || {
                    format!(
                        "seed {seed}: {before:?}, then {after:?} with {moved_rule} moved\n{text}\n{order:?}"
                    )
                });
                assert!(
                    audit
                        .dead
                        .iter()
                        .all(|dead_rule| before.because().first() != Some(&dead_rule.rule.as_str())),
                    "{}",
                    describe_case()
                );
                if audit.gaps.iter().all(|gap| gap.decision != field)
                    && !is_inconclusive(&audit.unsure, field)
                {
                    assert!(before.value().is_some(), "{}", describe_case());
                    complete_count += 1;
                }
                if difference.witnesses.iter().all(|witness| witness.decision != field)
                    && !is_inconclusive(&difference.unsure, field)
                {
                    assert_eq!(before.value(), after.value(), "{}", describe_case());
                    equivalent_count += 1;
                }
            }
        }
        dead_rule_count += audit.dead.len();
    }
    assert!(
        dead_rule_count > 3 && complete_count > 100 && equivalent_count > 1000,
        "{dead_rule_count} dead rules, {complete_count} and {equivalent_count} decisions"
    );
}

#[test]
fn audit_and_diff_treat_a_concluded_idk_as_missing() {
    let parse_rules = |rules: &str| {
        let declarations =
            "record Case { n: integer } decide Case.risk: Low | High; decide Case.ship: Air | Hold;
            default unsure: c.n < 0 => c.risk = IDK; default usual: c.risk = Low;";
        Theory::parse(&format!("{declarations} {rules} default hold: c.ship = Hold;")).unwrap()
    };
    let [unequal, equal, always] = ["c.risk != High =>", "c.risk = Low =>", ""]
        .map(|condition| parse_rules(&format!("default air: {condition} c.ship = Air;")));
    assert!(Difference::between(&unequal, &equal).unwrap().is_equivalent());
    assert_eq!(Difference::between(&unequal, &always).unwrap().witnesses.len(), 1);
    let audit = Audit::of(&unequal).unwrap();
    assert_eq!((audit.dead, audit.gaps, audit.unsure), (vec![], vec![], vec![]));
    assert_eq!(
        Audit::of(&parse_rules("default air: c.risk = IDK => c.ship = Air;")).unwrap().dead,
        []
    );
}

#[test]
fn audit_is_sound_for_bounds_and_maximum_timestamps() {
    let audit_rules = |rules: &str| {
        let declarations =
            "record Case { allowed: [Air | Hold], ends: timestamp } decide Case.ship: Air | Hold;";
        Audit::of(
            &Theory::parse(&format!("{declarations} {rules} default hold: c.ship = Hold;"))
                .unwrap(),
        )
        .unwrap()
    };
    let bounded_audit = audit_rules("fact c.ship in c.allowed; default air: c.ship = Air;");
    assert_eq!(bounded_audit.dead, []);
    assert!(!bounded_audit.gaps.is_empty() || !bounded_audit.unsure.is_empty());
    for condition in [
        r#"c.ends > timestamp("9999-12-31T23:59:59Z")"#,
        r#"c.ends > timestamp("9999-12-31T00:00:00Z") & c.ends < timestamp("9999-12-31T00:00:01Z")"#,
    ] {
        assert_eq!(
            audit_rules(&format!("default air: {condition} => c.ship = Air;")).dead,
            [],
            "{condition}"
        );
    }
}
