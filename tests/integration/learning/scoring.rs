//! Utilities, metrics, intervals and the validation of samples.

use optacc::{Answer, ErrorKind, Learner, Method, Sample, Theory, Utility};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::fixtures::{
    NIXON, build_conflict_theory, create_oracle, load_nixon, make_conflict_sample, parse_answer,
};

#[test]
fn utilities_score_as_documented() {
    let sample = Sample::new("Cost(Watch, ?c)", parse_answer("Yes[?c = 3000]"));
    let utility = Utility::default()
        .idk(0.2)
        .payoff("3000", "Cheap", -4.0)
        .broader([("3000", "Expensive"), ("Expensive", "Priced")], 0.5);
    let score_answer = |answer| utility.score(&sample, &parse_answer(answer)).unwrap();
    assert_eq!(
        [
            "Yes[?c = 3e3]",
            "IDK",
            "Yes[?c = Cheap]",
            "Yes[?c = Expensive]",
            "Yes[?c = Priced]",
            "No"
        ]
        .map(score_answer),
        [1.0, 0.2, -4.0, 0.5, 0.25, 0.0]
    );
    let tags = Sample::new("Tags(?t)", parse_answer("Yes[?t = [A, B, C]]"));
    assert_eq!(
        Utility::default().overlap().score(&tags, &parse_answer("Yes[?t = [B, A, D]]")),
        Ok(0.5)
    );
    assert_eq!(
        Utility::custom(0.0..=1.0, |_, _| 2.0).score(&tags, &Answer::No).unwrap_err().kind(),
        ErrorKind::Setting
    );
}

#[test]
fn utility_determines_learned_order() {
    let learn_first_rule = |utility: Utility| {
        Learner::new(&load_nixon())
            .holdout(0.0)
            .utility(utility)
            .learn(create_oracle(0.7, 1).take(200))
            .unwrap()
            .order[0]
            .clone()
    };
    assert_eq!(learn_first_rule(Utility::default()), "dove");
    assert_eq!(learn_first_rule(Utility::default().payoff("No", "Yes", -5.0)), "hawk");
    assert_eq!(
        learn_first_rule(Utility::custom(-1.0..=1.0, |sample, answer| {
            if answer == sample.answer() { -1.0 } else { 1.0 }
        })),
        "hawk"
    );

    // Both rules are correct, so only their step cost distinguishes them.
    let theory = Theory::parse("fact Down(0); fact n > 0 & Down(n - 1) => Down(n); default slow: Down(500) => Ok; default quick: Ok;").unwrap();
    let make_learner =
        || Learner::new(&theory).holdout(0.0).utility(Utility::default().step_charge(1e-4));
    for method in [Method::Fit, Method::Sequential] {
        assert_eq!(
            make_learner().method(method).learn([Sample::new("Ok", true)]).unwrap().order,
            ["quick", "slow"]
        );
    }
}

#[test]
fn answer_set_is_scored_by_overlap() {
    let theory = Theory::parse(&format!("{NIXON} fact Quaker(Fox);")).unwrap();
    let sample = Sample::with_answers(
        "Pacifist(?x)",
        ["Penn", "Fox"].map(|name| [("x", name)].into_iter().collect()),
    );
    let accuracies = Learner::new(&theory).holdout(0.0).learn([sample]).unwrap().training.unwrap();
    assert_eq!((accuracies.before.accuracy, accuracies.after.accuracy), (2.0 / 3.0, 1.0));
}

#[test]
fn metrics_match_hand_computed_values() {
    let samples = [make_conflict_sample(&[1, 0], 3.0), make_conflict_sample(&[0, 1, 2], 1.0)];
    let learned = Learner::new(&build_conflict_theory(4, "")).holdout(0.0).learn(samples).unwrap();
    let (accuracies, best_rule) = (learned.training.unwrap(), &learned.rules[0]);
    let estimates = [
        accuracies.before,
        accuracies.after,
        accuracies.declared,
        accuracies.by_precision,
        accuracies.majority_vote,
    ];
    assert_eq!(estimates.map(|estimate| estimate.accuracy), [0.25, 0.75, 0.25, 0.75, 0.5]);
    assert_eq!(
        (best_rule.name.as_str(), best_rule.coverage, best_rule.precision, best_rule.decides),
        ("h1", 1.0, Some(0.75), 1.0)
    );
    assert_eq!(best_rule.beats, [("h0".to_owned(), 1.0), ("h2".to_owned(), 0.25)]);
    assert_eq!((learned.rules[3].coverage, learned.rules[3].precision), (0.0, None));

    // Wilson's interval for 81 of 100.
    let samples = (0..100).map(|number| Sample::new("Pacifist(Nixon)", number < 81));
    let estimate = Learner::new(&load_nixon()).evaluate(samples).unwrap().unwrap();
    assert_eq!([estimate.low, estimate.high].map(|bound| (bound * 1e4).round()), [7222.0, 8749.0]);
}

#[test]
fn held_out_samples_are_excluded_from_training() {
    let mut learner = Learner::new(&load_nixon()).holdout(0.7).seed(9);
    let samples: Vec<Sample> = learner
        .held_out()
        .take(1000)
        .map(|is_held_out| Sample::new("Pacifist(Nixon)", is_held_out))
        .collect();
    let learned = learner.learn(&samples).unwrap();
    let (training, held_out) = (learned.training.unwrap().after, learned.held_out.unwrap().after);
    assert_eq!(
        (training.accuracy, held_out.accuracy, training.samples + held_out.samples),
        (1.0, 0.0, 1000)
    );
    assert!((650..750).contains(&held_out.samples));
}

#[test]
fn queries_that_reach_a_limit_are_counted() {
    let mut theory = Theory::parse(&format!("{NIXON} fact Loop(n + 1) => Loop(n);")).unwrap();
    theory.set_limits(optacc::Limits { steps: 50_000, ..Default::default() });
    let estimate = Learner::new(&theory)
        .holdout(0.0)
        .learn([Sample::new("Loop(0)", true), Sample::new("Pacifist(Penn)", true)])
        .unwrap()
        .training
        .unwrap()
        .after;
    assert_eq!((estimate.limited, estimate.accuracy), (1, 0.75));
}

#[test]
fn invalid_samples_and_settings_are_rejected() {
    let make_valid_samples = || vec![Sample::new("Pacifist(Nixon)", true)];
    let make_learner = || Learner::new(&load_nixon()).holdout(0.0);
    for (mut learner, samples, expected) in [
        (make_learner(), vec![], "no samples"),
        (
            make_learner(),
            vec![Sample::new("Pacifist(Nixon)", Answer::Idk).at_line(7)],
            "line 7: `Pacifist(Nixon)` has no categorical answer",
        ),
        (
            make_learner(),
            vec![Sample::new("Pacifist(?x)", true)],
            "sample 1: `Yes[]` does not answer `Pacifist(?x)`; write `Yes[?x = …]`",
        ),
        (
            make_learner(),
            vec![Sample::new("Pacifist(Nixon)", true).weighted(-1.0)],
            "the weight -1",
        ),
        (make_learner().epsilon(0.0), make_valid_samples(), "epsilon must be in (0, 1), got 0"),
        (make_learner().epsilon(1.0), make_valid_samples(), "epsilon must be in (0, 1), got 1"),
        (make_learner().delta(f64::NAN), make_valid_samples(), "delta must be in (0, 1), got NaN"),
        (make_learner().holdout(1.0), make_valid_samples(), "holdout must be in [0, 1), got 1"),
        (
            make_learner().epsilon(1e-9).method(Method::Optacc),
            make_valid_samples(),
            "raise epsilon",
        ),
    ] {
        let error = learner.learn(samples).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn wilson_interval_uses_effective_sample_size() {
    let format_interval = |weights: &[f64], sample_count: usize| {
        let make_sample = |index: usize| {
            Sample::new("Pacifist(Nixon)", index < sample_count / 5 * 4)
                .weighted(weights[index % weights.len()])
        };
        let estimate = Learner::new(&load_nixon())
            .evaluate((0..sample_count).map(make_sample))
            .unwrap()
            .unwrap();
        assert_eq!((estimate.correct, estimate.answered), (0.8, 1.0));
        format!("{:.4} {:.4} {:.4}", estimate.low, estimate.accuracy, estimate.high)
    };
    // With weights of 1 and 3, 250 samples have an effective sample size of 200.
    assert_eq!(
        [format_interval(&[7.0], 100), format_interval(&[1.0, 3.0], 250)],
        ["0.7112 0.8000 0.8666", "0.7391 0.8000 0.8495"]
    );
}

#[test]
fn interval_coverage_holds_when_errors_correlate_with_weight() {
    let (theory, mut rng) = (load_nixon(), Pcg64::seed_from_u64(3));
    let true_accuracy = (0.05 * 5.0 * 0.3 + 0.95 * 0.98) / (0.05 * 5.0 + 0.95);
    let is_covered = |_: &u32| {
        let samples = (0..500).map(|_| {
            let (weight, correct_probability) =
                if rng.random_bool(0.05) { (5.0, 0.3) } else { (1.0, 0.98) };
            Sample::new("Pacifist(Nixon)", rng.random_bool(correct_probability)).weighted(weight)
        });
        let estimate = Learner::new(&theory).evaluate(samples).unwrap().unwrap();
        (estimate.low..=estimate.high).contains(&true_accuracy)
    };
    let covered_count = (0..300).filter(is_covered).count();
    assert!(covered_count >= 276, "{covered_count} of 300");
}
