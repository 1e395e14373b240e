//! Theories and samples for the tests of the learner.

use optacc::{Answer, Evidence, Fact, Query, Sample, Theory, Value};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

pub const NIXON: &str =
    "default dove: Quaker(x) => Pacifist(x); default hawk: Republican(x) => !Pacifist(x);
    fact Quaker(Nixon), Republican(Nixon), Quaker(Penn);";

pub fn load_nixon() -> Theory {
    Theory::parse(NIXON).unwrap()
}

/// Generates infinitely many samples of `Pacifist(Nixon)`, each true with `probability`.
pub fn create_oracle(probability: f64, seed: u64) -> impl Iterator<Item = Sample> {
    let mut rng = Pcg64::seed_from_u64(seed);
    std::iter::repeat_with(move || Sample::new("Pacifist(Nixon)", rng.random_bool(probability)))
}

pub fn parse_answer(text: &str) -> Answer {
    text.parse().unwrap()
}

/// Builds `rule_count` competing rules, each of which concludes that its own player wins, then `extra_statements`.
pub fn build_conflict_theory(rule_count: usize, extra_statements: &str) -> Theory {
    let rules: String = (0..rule_count)
        .map(|rule| format!("default h{rule}: Plays(x, {rule}) => Wins(x, {rule});"))
        .collect();
    Theory::parse(&format!("fact Wins(x, a) & Wins(x, b) => a = b; {rules} {extra_statements}"))
        .unwrap()
}

/// Builds a sample in which the rules of `players` conflict. The expected winner is `players[0]`.
pub fn make_conflict_sample(players: &[i32], weight: f64) -> Sample {
    let facts: Vec<Fact> = players
        .iter()
        .map(|&player| Fact::new("Plays", [Value::from("It"), player.into()]))
        .collect();
    Sample::new(
        Query::new("Wins(It, ?w)").given(facts),
        parse_answer(&format!("Yes[?w = {}]", players[0])),
    )
    .weighted(weight)
}

pub fn generate_conflict_samples(rule_count: i32, sample_count: usize, seed: u64) -> Vec<Sample> {
    let (mut rng, mut players) = (Pcg64::seed_from_u64(seed), Vec::from_iter(0..rule_count));
    let mut generate_sample = || {
        players.shuffle(&mut rng);
        make_conflict_sample(&players[..rng.random_range(2..5)], rng.random_range(1..9).into())
    };
    (0..sample_count).map(|_| generate_sample()).collect()
}

pub fn compute_accuracy(evidence: &Evidence, theory: &Theory, order: &[impl AsRef<str>]) -> f64 {
    let mut theory = theory.clone();
    theory.set_order(order).unwrap();
    evidence.accuracy(&theory).unwrap().accuracy
}

/// Returns the largest accuracy gain from moving one hypothesis in `order`, by brute force.
pub fn compute_best_move_gain(evidence: &Evidence, theory: &Theory, order: &[String]) -> f64 {
    let score_move = |(from_index, to_index)| {
        let mut order = order.to_vec();
        let name = order.remove(from_index);
        order.insert(to_index, name);
        compute_accuracy(evidence, theory, &order)
    };
    let moves = (0..order.len())
        .flat_map(|from_index| (0..order.len()).map(move |to_index| (from_index, to_index)));
    moves.map(score_move).fold(f64::MIN, f64::max) - compute_accuracy(evidence, theory, order)
}
