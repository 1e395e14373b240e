//! Seeded random theories, against a naive enumerator of models.

use std::collections::BTreeSet;

use optacc::{Answer, Dependence, ErrorKind, Learner, Sample, Theory, Utility};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::reference::formula::{Formula, RandomTheory, generate_query};
use crate::reference::models::Reference;
use crate::reference::proofs::check_proof;
use crate::support::answers::list_answers;
use crate::support::orders::enumerate_permutations;
use crate::support::seeds::get_seed_count;

/// Runs `test` on consistent random theories, each with eight queries.
fn for_each_theory(
    default_seed_count: u64,
    mut test: impl FnMut(&RandomTheory, &Reference, &Theory, &[Formula], &mut Pcg64),
) {
    for seed in 0..get_seed_count(default_seed_count) {
        let mut rng = Pcg64::seed_from_u64(seed);
        let random_theory = RandomTheory::new(&mut rng);
        match (Reference::new(&random_theory), Theory::parse(&random_theory.to_string())) {
            (Some(reference), Ok(theory)) => {
                let queries: Vec<Formula> = (0..8).map(|_| generate_query(&mut rng)).collect();
                test(&random_theory, &reference, &theory, &queries, &mut rng);
            }
            (None, Err(error)) if error.kind() == ErrorKind::Inconsistent => {}
            (_, load_result) => panic!("{random_theory}loaded as {load_result:?}"),
        }
    }
}

#[test]
fn answers_match_reference_under_statement_shuffling() {
    for_each_theory(400, |random_theory, reference, _, queries, rng| {
        for random_theory in
            [random_theory.clone(), random_theory.to_shuffled(rng), random_theory.to_shuffled(rng)]
        {
            let theory = Theory::parse(&random_theory.to_string()).unwrap();
            for query in queries {
                let (answer, allowed_answers) =
                    (theory.ask(query.to_string()).unwrap(), reference.find_allowed_answers(query));
                assert!(
                    allowed_answers.contains(&answer.to_string()),
                    "{random_theory}{query} gave {answer}, not {allowed_answers:?}"
                );
            }
        }
    });
}

#[test]
fn all_answers_are_listed_best_first() {
    for_each_theory(200, |random_theory, reference, theory, queries, _| {
        for query in queries {
            let (actual, incomplete_reason) = list_answers(theory, query.to_string());
            assert_eq!(incomplete_reason, None);
            let expected = reference.find_yes_answers(query);
            let ranks: Option<Vec<u32>> = actual
                .iter()
                .map(|answer| expected.iter().find(|entry| entry.1 == *answer).map(|entry| entry.0))
                .collect();
            // `_` also covers a constant that has the same rank as an unnamed individual.
            let is_listed = |rank: u32, answer: &str| {
                actual.iter().any(|listed_answer| listed_answer == answer)
                    && expected.contains(&(rank, answer.to_owned()))
            };
            let is_match = ranks.is_some_and(|ranks| ranks.is_sorted())
                && expected.iter().all(|(rank, answer)| {
                    is_listed(*rank, answer) || is_listed(*rank, "Yes[?v0 = _]")
                });
            assert!(is_match, "{random_theory}{query} gave {actual:?}, not {expected:?}");
        }
    });
}

#[test]
fn proofs_pass_independent_checker() {
    let (mut replayed_count, mut skipped_count) = (0, 0);
    for_each_theory(200, |random_theory, _, theory, queries, _| {
        for query in queries {
            let explanation = theory.explain(query.to_string()).unwrap();
            assert_eq!(explanation.answer, theory.ask(query.to_string()).unwrap());
            // Unnamed individuals all print as `_`, so the checker cannot replay a proof that may involve two.
            let assumed = explanation.assumed.iter().map(|assumed| &assumed.instance);
            let lines = explanation.proof.iter().flat_map(|step| &step.tests).chain(assumed);
            if lines.map(|line| line.matches('_').count()).sum::<usize>() > 1 {
                skipped_count += 1;
            } else if explanation.answer.is_categorical() {
                assert_eq!(
                    check_proof(random_theory, query, &explanation),
                    Ok(()),
                    "{random_theory}{query}\n{explanation}"
                );
                replayed_count += 1;
            }
        }
    });
    assert!(
        replayed_count > 10 * skipped_count,
        "only {replayed_count} proofs were replayed, and {skipped_count} were not"
    );
}

/// Returns a copy of `theory` for each permutation of its order.
fn build_reordered_theories(theory: &Theory) -> Vec<Theory> {
    let orders = enumerate_permutations(theory);
    let clone_with_order = |order: Vec<&str>| {
        let mut theory = theory.clone();
        theory.set_order(&order).unwrap();
        theory
    };
    orders.into_iter().map(clone_with_order).collect()
}

#[test]
fn dependence_lists_answers_of_all_orders() {
    for_each_theory(60, |random_theory, _, theory, queries, _| {
        let theories = build_reordered_theories(theory);
        for query in queries.iter().map(Formula::to_string) {
            let expected: BTreeSet<String> =
                theories.iter().map(|theory| theory.ask(&query).unwrap().to_string()).collect();
            let alternatives = match theory.dependence(&query).unwrap() {
                Dependence::Stable => Vec::new(),
                Dependence::Varies(alternatives) => alternatives,
                Dependence::Unknown => {
                    panic!(
                        "{random_theory}{query} gave `Dependence::Unknown`, but its orders can be enumerated"
                    )
                }
            };
            let reported_answers = alternatives
                .into_iter()
                .map(|alternative| alternative.0)
                .chain([theory.ask(&query).unwrap()]);
            assert_eq!(
                reported_answers.map(|answer| answer.to_string()).collect::<BTreeSet<_>>(),
                expected,
                "{random_theory}{query}"
            );
        }
    });
}

#[test]
fn learner_scores_match_direct_evaluation_and_reach_optimum() {
    for_each_theory(100, |random_theory, _, theory, queries, rng| {
        let generate_sample = |query: &Formula, rng: &mut Pcg64| {
            let mut answers = if !query.collect_variables().is_empty() {
                vec!["No", "Yes[?v0 = A]", "Yes[?v0 = B]"]
            } else {
                vec!["No", "Yes"]
            };
            answers.shuffle(rng);
            Sample::new(query.to_string(), answers[0].parse::<Answer>().unwrap())
                .weighted(rng.random_range(1..4).into())
        };
        let samples: Vec<Sample> =
            queries.iter().map(|query| generate_sample(query, rng)).collect();
        let utility =
            Utility::default().idk(0.3).step_charge(if rng.random_bool(0.2) { 1e-6 } else { 0.0 });
        let make_learner =
            |theory: &Theory| Learner::new(theory).holdout(0.0).utility(utility.clone());
        let evidence = make_learner(theory).gather(&samples).unwrap();
        let mut best_accuracy = f64::MIN;
        for theory in build_reordered_theories(theory) {
            let direct_accuracy =
                make_learner(&theory).evaluate(&samples).unwrap().unwrap().accuracy;
            let replayed_accuracy = evidence.accuracy(&theory).unwrap().accuracy;
            assert!(
                (direct_accuracy - replayed_accuracy).abs() < 1e-9,
                "{random_theory}under {:?}, {samples:?} score {direct_accuracy}, not {replayed_accuracy}",
                theory.order()
            );
            best_accuracy = best_accuracy.max(direct_accuracy);
        }
        let learned = make_learner(theory).learn_from(&evidence).unwrap();
        assert!(
            (learned.training.unwrap().after.accuracy - best_accuracy).abs() < 1e-9,
            "{random_theory}{learned:?} does not reach the best accuracy {best_accuracy}"
        );
    });
}
