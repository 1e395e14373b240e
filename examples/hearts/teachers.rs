//! Generates examples of good leads, and simulates games to evaluate a theory.

use std::ops::RangeInclusive;

use optacc::approximate::{Approximation, Example, Goal, Outcome, Pollyanna, least};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::game::{Card, GameState, Situation};
use crate::theory::Hearts;

pub type Lead = Example<Situation, Card>;

/// Generates `count` leads from random games, with a hand size in `hand_sizes`. The good leads are those with the
/// lowest `teacher` score. A situation in which all leads have the same score is skipped.
pub fn generate_examples(
    count: usize,
    hand_sizes: RangeInclusive<u32>,
    seed: u64,
    teacher: impl Fn(Card, &Situation) -> f64,
) -> Vec<Lead> {
    let mut rng = Pcg64::seed_from_u64(seed);
    let mut generate_example = || {
        let trick_count = 13 - rng.random_range(hand_sizes.clone());
        let situation = (0..4 * trick_count)
            .fold(GameState::deal_random(&mut rng), |state, _| state.play_random_card(&mut rng))
            .get_lead_situation()?;
        let choices: Vec<Card> = situation.hand.iter().collect();
        let good: Vec<Card> =
            least(&choices, |&card| teacher(card, &situation)).into_iter().copied().collect();
        (good.len() < choices.len()).then_some(Example { situation, choices, good })
    };
    std::iter::repeat_with(&mut generate_example).flatten().take(count).collect()
}

pub fn search_approximations(
    examples: &[Lead],
    goal: Goal,
) -> optacc::Result<Outcome<Approximation>> {
    let thread_count = std::thread::available_parallelism().map_or(1, usize::from);
    Pollyanna::choosing(examples, |hearts: &Hearts, situation, &card| hearts.es(card, situation))
        .budget(20_000)
        .holdout(0.25)
        .threads(thread_count)
        .search(goal)
}

/// Formats the formula in the paper's notation.
pub fn format_formula(approximation: &Approximation) -> String {
    approximation.formula().to_uppercase().replace('_', "-")
}

/// Player 0's mean score and its standard error. That player leads by `theory`, and all else is random.
pub fn simulate_games(game_count: u32, theory: &Hearts) -> (f64, f64) {
    let mut rng = Pcg64::seed_from_u64(0);
    let mut simulate_game = || {
        let mut state = GameState::deal_random(&mut rng);
        for _ in 0..52 {
            let choices: Vec<Card> = state.get_legal_cards().iter().collect();
            let best = state
                .get_lead_situation()
                .filter(|_| state.turn == 0)
                .map(|situation| least(&choices, |&card| theory.es(card, &situation)));
            state = match best.and_then(|best| best.choose(&mut rng).copied()) {
                Some(&card) => state.play_card(card),
                None => state.play_random_card(&mut rng),
            };
        }
        f64::from(state.scores[0])
    };
    let scores: Vec<f64> = (0..game_count).map(|_| simulate_game()).collect();
    let mean = scores.iter().sum::<f64>() / f64::from(game_count);
    (
        mean,
        scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>().sqrt()
            / f64::from(game_count),
    )
}
