//! POLLYANNA on the card game hearts: the paper's two experiments, and a third with the exact theory as teacher.
//!
//! Run it with `--release`. It writes `hearts.svg`.

mod game;
mod teachers;
mod theory;

use optacc::approximate::{Approximation, Domain, Goal, Outcome};

use teachers::{Lead, format_formula, generate_examples, search_approximations, simulate_games};
use theory::Hearts;

fn run_experiment(
    teacher: &str,
    examples: &[Lead],
    goal: Goal,
) -> optacc::Result<Outcome<Approximation>> {
    let outcome = search_approximations(examples, goal)?;
    let chosen = &outcome.chosen;
    println!(
        "A teacher that {teacher}, on {} generated examples, with the goal {goal:?}:\n",
        examples.len()
    );
    println!("{:#}", chosen.theory);
    println!(
        "\n  The Pareto front of {} theories tried:\n     calls   error  held out",
        outcome.measured.len() + outcome.abandoned
    );
    let mut previous_versions = Vec::new();
    for point in &outcome.front {
        let held_out = point
            .held_out_error
            .map_or("too slow".to_owned(), |error| format!("{:.1}%", 100.0 * error));
        println!(
            "  {:8.1}  {:5.1}%  {held_out:>8}   {}",
            point.cost,
            100.0 * point.error,
            format_formula(&point.theory)
        );
        // Two theories can share a formula, so each lists the versions that the one above it does not have.
        let versions = Vec::from_iter(point.theory.versions());
        for (name, assumptions) in
            versions.iter().filter(|version| !previous_versions.contains(*version))
        {
            let version = if assumptions.is_empty() {
                "as written".to_owned()
            } else {
                assumptions.join("; ")
            };
            println!("{:33}{name}: {version}", "");
        }
        previous_versions = versions;
    }
    println!();
    Ok(outcome)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    run_experiment(
        "leads its lowest rank",
        &generate_examples(200, 2..=13, 1, |card, _| card.rank().into()),
        Goal::MaxError(0.0),
    )?;
    run_experiment(
        "leads its lowest point value",
        &generate_examples(200, 2..=13, 1, |card, _| card.points().into()),
        Goal::MaxError(0.0),
    )?;

    let exact = Hearts::exact();
    let endgames = generate_examples(200, 3..=3, 1, |card, situation| exact.es(card, situation));
    let outcome = run_experiment(
        "averages minimax over every deal of three cards each",
        &endgames,
        Goal::MaxCost(500.0),
    )?;
    std::fs::write(
        "hearts.svg",
        outcome.to_svg(
            "Hearts, with the exact theory as teacher",
            "function calls for each example",
            "false-good rate",
        ),
    )?;

    let (mean, error) = simulate_games(20_000, &Hearts::with(&outcome.chosen.theory)?);
    println!(
        "Leading by that theory, and otherwise playing at random, takes {mean:.2} ± {error:.2} points a game."
    );
    println!("Playing wholly at random takes 13 / 4 = 3.25. The plot is in hearts.svg.");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::game::{Card, Cards, GameState, Situation, enumerate_deals};
    use super::*;

    /// Minimax with no pruning.
    fn compute_minimax(state: GameState) -> u8 {
        let scores =
            state.get_legal_cards().iter().map(|card| compute_minimax(state.play_card(card)));
        if state.turn == 0 { scores.min() } else { scores.max() }.unwrap_or(state.scores[0])
    }

    #[test]
    fn exact_theory_averages_minimax_over_all_deals() {
        // Every card left is a heart. Leading the ace takes four, and then the two takes none.
        // Leading the two loses the trick, and then the ace takes four.
        let (hand, remaining) = (Cards(1 | 1 << 12), Cards(0b1_0000_0111_1111));
        let situation = Situation { hand, played: Cards::DECK.difference(remaining) };
        assert_eq!([0, 12].map(|rank| Hearts::exact().es(Card(rank), &situation)), [4.0, 4.0]);

        for Lead { situation, choices, .. } in
            generate_examples(20, 2..=2, 3, |card, _| card.0.into())
        {
            let unseen = Cards::DECK.difference(situation.played).difference(situation.hand);
            let scores: Vec<u8> = enumerate_deals(situation.hand, unseen)
                .map(|deal| compute_minimax(deal.play_card(choices[0])))
                .collect();
            assert_eq!(scores.len(), 90);
            assert_eq!(
                Hearts::exact().es(choices[0], &situation),
                scores.iter().map(|&score| f64::from(score)).sum::<f64>() / 90.0
            );
        }
    }

    #[test]
    fn the_assumptions_of_figure_3_are_generated() {
        for assumption in [
            "efts does not depend on card",
            "efts does not depend on situation",
            "in ects, p_win and exp_points are independent",
            "in exp_take, every lead_suit is equally likely",
            "uc can ignore what situation reveals",
        ] {
            assert!(Hearts::assumptions().contains(&assumption), "{assumption}");
        }
    }

    #[test]
    fn search_reproduces_paper_formula_for_each_teacher() {
        for seed in 1..=3 {
            let find_formula = |teacher: fn(Card) -> u8| {
                let outcome = search_approximations(
                    &generate_examples(300, 2..=13, seed, |card, _| teacher(card).into()),
                    Goal::MaxError(0.0),
                )
                .unwrap();
                format_formula(&outcome.chosen.theory)
            };
            assert_eq!(
                [Card::rank, Card::points].map(find_formula),
                ["ES = C1 * P-WIN + C2", "ES = C1 * EXP-POINTS + C2"]
            );
        }
    }
}
