//! POLLYANNA: generated versions, the search, and simplifying logic theories.

use optacc::approximate::{
    Approximation, Cost, Domain, Goal, Outcome, Pollyanna, Simplifier, Strategy, Thoroughness,
};
use optacc::{ErrorKind, Learner, Sample, Theory};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// The weight of each face of a die. By default it is fair.
#[derive(Hash)]
struct Die([u8; 4]);

impl Default for Die {
    fn default() -> Self {
        Self([1; 4])
    }
}

optacc::approximable! {
    struct Game;

    fn worth(stake: u8, die: &Die) -> f64 {
        winnings(stake, die) + odds(die)
    }

    #[factors(face_value, bonus)]
    fn winnings(stake: u8, die: &Die) -> f64 {
        expect!(face in 0..4, given die, weight f64::from(die.0[face]) => counted(face as f64) * counted(f64::from(stake) + face as f64))
    }

    fn odds(die: &Die) -> f64 {
        probability!(face in 0..4, weight f64::from(die.0[face]) => face >= 2)
    }

    #[exact]
    fn counted(value: f64) -> f64 {
        value
    }
}

fn generate_examples(seed: u64) -> Vec<(u8, Die)> {
    let mut rng = Pcg64::seed_from_u64(seed);
    (0..30)
        .map(|_| (rng.random_range(0..3), Die([(); 4].map(|()| rng.random_range(1..6)))))
        .collect()
}

fn compute_loss(game: &Game, (stake, die): &(u8, Die)) -> f64 {
    (game.worth(*stake, die) - Game::exact().worth(*stake, die)).abs()
}

/// Measures every theory: with an infinite cost limit, the search abandons none.
fn search_exhaustively<D: Domain>(search: &Pollyanna<D>) -> Outcome<Approximation> {
    let outcome = search.search(Goal::MaxCost(f64::INFINITY)).unwrap();
    assert_eq!((outcome.thoroughness, outcome.abandoned), (Thoroughness::Exhaustive, 0));
    outcome
}

#[test]
fn each_schema_matches_hand_computed_value() {
    let examples = [(1, Die([1, 0, 0, 3])), (2, Die([1, 1, 1, 1])), (2, Die([0, 0, 1, 0]))];
    let values = std::sync::Mutex::new(Vec::new());
    search_exhaustively(&Pollyanna::new(&examples, |game: &Game, example| {
        values.lock().unwrap().extend((example.0 == 1).then(|| game.worth(1, &example.1)));
        compute_loss(game, example)
    }));
    // Face 3 has probability 0.75, and pays 3 × (1 + 3).
    assert_eq!(Game::exact().worth(1, &examples[0].1), 9.0 + 0.75);
    let (independent, equally_likely, modal_stake) =
        (2.25 * 3.25 + 0.75, 9.0 + 0.5, 0.75 * 3.0 * 5.0 + 0.75);
    for value in [independent, equally_likely, modal_stake] {
        assert!(values.lock().unwrap().contains(&value), "{value}");
    }
}

#[test]
fn search_recovers_teacher_assumption() {
    let compute_error = |game: &Game, (stake, die): &(u8, Die)| {
        let total = die.0.iter().map(|&weight| f64::from(weight)).sum::<f64>();
        let mean =
            (0..4).zip(die.0).map(|(face, weight)| f64::from(face * weight)).sum::<f64>() / total;
        let teacher_value =
            mean * (f64::from(*stake) + mean) + f64::from(die.0[2] + die.0[3]) / total;
        (game.worth(*stake, die) - teacher_value).abs()
    };
    let theory = Pollyanna::new(&generate_examples(0), compute_error)
        .search(Goal::MaxError(1e-9))
        .unwrap()
        .chosen
        .theory;
    assert!(
        theory
            .assumptions()
            .any(|assumption| assumption == "in winnings, face_value and bonus are independent"),
        "{theory}"
    );
}

#[test]
fn lattice_contains_each_complete_theory_once() {
    // `odds` has 3 versions, each factor 10, and `winnings` 10 that call no factor and 2 that call both.
    // `worth` has 2 tables, and 2 bodies.
    let examples = generate_examples(0);
    assert_eq!(
        search_exhaustively(&Pollyanna::new(&examples[..3], compute_loss)).measured.len(),
        2 + 2 * 3 * (10 + 2 * 10 * 10)
    );
}

#[test]
fn search_matches_exhaustive_enumeration() {
    for seed in 0..3 {
        let examples = generate_examples(seed);
        let points = search_exhaustively(&Pollyanna::new(&examples, compute_loss)).measured;
        for strategy in [Strategy::CheapestFirst, Strategy::MostAccurateFirst] {
            let search = Pollyanna::new(&examples, compute_loss)
                .strategy(strategy)
                .threads(1 + seed as usize);
            for max_error in [0.0, 0.15, 0.4, 1.0, 9.0] {
                let min_cost = points
                    .iter()
                    .filter(|point| point.1 <= max_error + 1e-12)
                    .map(|point| point.0)
                    .fold(f64::INFINITY, f64::min);
                assert_eq!(search.search(Goal::MaxError(max_error)).unwrap().chosen.cost, min_cost);
            }
            for max_cost in [1.0, 5.0, 12.0, 20.0] {
                let min_error = points
                    .iter()
                    .filter(|point| point.0 <= max_cost)
                    .map(|point| point.1)
                    .fold(f64::INFINITY, f64::min);
                assert_eq!(search.search(Goal::MaxCost(max_cost)).unwrap().chosen.error, min_error);
            }
        }
    }
}

optacc::approximable! {
    struct NonMonotone;

    #[exact]
    fn compute_value(input: u32) -> f64 {
        consume_steps(input % 2) + f64::from(input)
    }

    #[assumes("long")]
    fn compute_value(input: u32) -> f64 {
        consume_steps(500) + f64::from(input)
    }

    #[assumes("long", "vague")]
    fn compute_value(input: u32) -> f64 {
        consume_steps(40) + f64::from(input)
    }

    #[assumes("long", "vague", "endless")]
    fn compute_value(input: u32) -> f64 {
        (0..64).map(|_| if input > 2 { recurse_exponentially(50) } else { consume_steps(1) }).sum()
    }

    #[exact]
    fn consume_steps(steps: u32) -> f64 {
        expect!(_ in 0..steps => 0.0)
    }

    #[exact]
    fn recurse_exponentially(depth: u32) -> f64 {
        if depth == 0 { 0.0 } else { recurse_exponentially(depth - 1) + recurse_exponentially(depth - 1) }
    }
}

#[test]
fn search_finds_cheapest_theory_with_non_monotone_costs() {
    let search = Pollyanna::new(&[2, 4], |domain: &NonMonotone, &input| {
        (domain.compute_value(input) - f64::from(input)).abs()
    })
    .budget(10_000);
    let outcome = search.search(Goal::MaxError(0.0)).unwrap();
    assert_eq!(
        (outcome.chosen.cost, outcome.chosen.theory.assumptions().count(), outcome.is_monotone),
        (2.0, 0, false)
    );
    let nearest_outcome = search.search(Goal::MaxCost(1.0)).unwrap();
    assert_eq!((nearest_outcome.is_met, nearest_outcome.chosen.cost), (false, 2.0));
    assert_eq!(
        search.budget(1).search(Goal::MaxError(0.0)).unwrap_err().kind(),
        ErrorKind::Setting
    );
}

optacc::approximable! {
    struct Layers;

    fn top(n: u32, scale: &u32) -> f64 {
        left(n, scale) + right(n, scale)
    }

    fn left(n: u32, scale: &u32) -> f64 {
        expect!(i in 0..50, weight f64::from(i % 3) => leaf(i + n, scale))
    }

    fn right(n: u32, scale: &u32) -> f64 {
        expect!(i in 0..40 => leaf(i * n, scale))
    }

    fn leaf(n: u32, scale: &u32) -> f64 {
        f64::from(n % 7 * scale)
    }
}

#[test]
fn shared_evaluation_preserves_costs() {
    let examples = [1, 2, 3];
    let compute_error =
        |layers: &Layers, scale: &u32| (0..3).map(|n| layers.top(n, scale)).sum::<f64>();
    let unshared_search = Pollyanna::measuring(&examples, |layers: &Layers, scale| {
        (compute_error(layers, scale), layers.calls() as f64)
    });
    assert_eq!(
        search_exhaustively(&Pollyanna::new(&examples, compute_error).threads(2)).measured,
        search_exhaustively(&unshared_search).measured
    );
    let timed_outcome =
        search_exhaustively(&Pollyanna::new(&examples, compute_error).cost(Cost::Time));
    assert!(timed_outcome.measured.iter().all(|point| point.0 < 0.5));
}

#[test]
fn format_1_approximation_loads_and_evaluates() {
    let stored = Approximation::from_bytes(include_bytes!("../stored/game.approximation")).unwrap();
    assert_eq!(
        (stored.formula(), Approximation::from_bytes(&stored.to_bytes()).as_ref()),
        ("worth = winnings + C1", Ok(&stored))
    );
    let examples = generate_examples(0);
    let game = Game::with(&stored).unwrap();
    let error = examples.iter().map(|example| compute_loss(&game, example)).sum::<f64>() / 30.0;
    assert!(error > 0.0 && error <= 0.15, "{error}");
    assert!(Approximation::from_bytes(&stored.to_bytes().repeat(2)).is_err());
    assert!(Layers::with(&stored).is_err() && Approximation::from_bytes(b"optacc").is_err());
}

#[test]
fn plot_escapes_labels() {
    let examples = generate_examples(0);
    let outcome = Pollyanna::new(&examples, compute_loss).search(Goal::MaxError(0.0)).unwrap();
    let svg = outcome.to_svg("<script>", "a & b", "\u{0}");
    assert!(!svg.contains("<script>") && !svg.contains("a & b") && !svg.contains('\u{0}'));
    assert_eq!(svg.matches(r#"r="6""#).count(), outcome.front.len());
}

#[test]
fn simplify_drops_defaults_and_conditions_but_keeps_hard_statements() {
    let facts: String = (0..20)
        .map(|n| format!("fact Adult(P{n}), {}(P{n});\n", if n < 15 { "Poor" } else { "Rich" }))
        .collect();
    let theory = Theory::parse(&format!(
        "default idle: Ghost(x) => Pays(x);
        default rich: Adult(x) & Rich(x) => Wealthy(x);
        default pays: Wealthy(x) => Pays(x);
        default poor: Adult(x) & Poor(x) => !Pays(x);
        default a: Ghost(x) => Odd(x); default b: Ghost(x) => !Odd(x);
        prefer a > b;
        constraint !Odd(P0);
        {facts}"
    ))
    .unwrap();
    let samples: Vec<Sample> =
        (0..20).map(|n| Sample::new(format!("Pays(P{n})"), n >= 15)).collect();
    for (max_error, expected_rule_count) in [(0.0, 2), (0.25, 1)] {
        let outcome =
            Simplifier::new(&theory).simplify(&samples, Goal::MaxError(max_error)).unwrap();
        let (chosen, text) = (&outcome.chosen, outcome.chosen.theory.to_string());
        assert!(
            outcome.is_met
                && chosen.theory.order.len() == expected_rule_count
                && !chosen.theory.shortened.is_empty(),
            "{text}"
        );
        assert!(
            text.contains("prefer a > b;")
                && text.contains("constraint !Odd(P0);")
                && !text.contains("Wealthy"),
            "{text}"
        );
        let accuracy = Learner::new(&chosen.theory.load(&theory).unwrap())
            .evaluate(&samples)
            .unwrap()
            .unwrap()
            .accuracy;
        assert_eq!(chosen.error, 1.0 - accuracy);
    }
}

#[test]
fn approximable_accepts_types_from_macro_fragments() {
    macro_rules! define_domain {
        ($state:ty, $result:ty) => {
            optacc::approximable! {
                struct Toss;

                fn odds(die: $state) -> $result {
                    probability!(face in 0..4, given die, weight f64::from(die.0[face]) => face >= 3)
                }
            }
        };
    }
    define_domain!(&Die, f64);
    assert_eq!(Toss::exact().odds(&Die::default()), 0.25);
}
