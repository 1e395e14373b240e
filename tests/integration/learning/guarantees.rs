//! The sample counts and the statistical guarantees of each method.

use std::ops::ControlFlow;

use optacc::{
    Answer, Distribution, ErrorKind, Guarantee, Learner, Method, Sample, Theory, Utility,
};

use super::fixtures::{
    NIXON, build_conflict_theory, compute_accuracy, compute_best_move_gain, create_oracle,
    generate_conflict_samples, load_nixon, make_conflict_sample,
};

#[test]
fn figure_1_sample_counts_match_appendix() {
    // K = 20, so L₀ = ⌈800 ln(40 · 2 / 0.05)⌉ and L₁ = ⌈800 ln(40 / 0.05)⌉.
    let mut learner = Learner::new(&load_nixon()).method(Method::Optacc).epsilon(0.1).delta(0.05);
    let learned = learner.consult(create_oracle(0.3, 1)).unwrap();
    assert_eq!(
        (&learned.order, learned.samples_used),
        (&vec!["hawk".to_owned(), "dove".to_owned()], 5903 + 5348)
    );
    assert_eq!(
        learned.guarantee,
        Guarantee::LocalOptimum { epsilon: 0.1, delta: 0.05, distribution: Distribution::Oracle }
    );
    assert_eq!(learner.consult(create_oracle(0.3, 1)), Ok(learned));
    assert_eq!(learner.consult(create_oracle(0.7, 1)).unwrap().samples_used, 5903);

    // An order of four hypotheses has nine neighbours. Doubling the utility's range is equivalent to halving ε.
    let samples = [make_conflict_sample(&[0, 1], 1.0)];
    let make_learner = || {
        Learner::new(&build_conflict_theory(4, "")).method(Method::Optacc).holdout(0.0).delta(0.05)
    };
    let expected = (800.0 * (2.0 * 20.0 * 10.0 / 0.05_f64).ln()).ceil() as u64;
    assert_eq!(make_learner().epsilon(0.1).learn(&samples).unwrap().samples_used, expected);
    assert_eq!(
        make_learner()
            .epsilon(0.2)
            .utility(Utility::default().idk(-1.0))
            .learn(&samples)
            .unwrap()
            .samples_used,
        expected
    );
}

#[test]
fn interrupted_run_keeps_climbs_and_is_not_certified() {
    let make_learner = || Learner::new(&load_nixon()).method(Method::Optacc).epsilon(0.1);
    let exhausted = make_learner().consult(create_oracle(0.3, 1).take(7000)).unwrap();
    assert_eq!(
        (exhausted.order[0].as_str(), exhausted.guarantee, exhausted.samples_used),
        ("hawk", Guarantee::RanDry, 7000)
    );
    let stopped =
        make_learner().on_climb(|_| ControlFlow::Break(())).consult(create_oracle(0.3, 1)).unwrap();
    assert_eq!(
        (stopped.order[0].as_str(), stopped.guarantee, stopped.curve.len()),
        ("hawk", Guarantee::Stopped, 1)
    );
}

#[test]
fn no_method_fails_more_often_than_delta_allows() {
    const RUN_COUNT: u64 = 300;
    let (theory, epsilon, delta) = (load_nixon(), 0.1, 0.1);
    // The gain from ranking `hawk` first: negative, zero, just below ε and just above ε.
    for gain in [-0.01, 0.0, 0.099, 0.101] {
        let samples = [
            Sample::new("Pacifist(Nixon)", false).weighted(1.0 + gain),
            Sample::new("Pacifist(Nixon)", true).weighted(1.0 - gain),
        ];
        for method in [Method::Optacc, Method::Sequential, Method::Global] {
            let make_learner = |seed| {
                Learner::new(&theory)
                    .method(method)
                    .epsilon(epsilon)
                    .delta(delta)
                    .holdout(0.0)
                    .seed(seed)
            };
            let evidence = make_learner(0).gather(&samples).unwrap();
            let is_failure = |&seed: &u64| {
                let learned = make_learner(seed).learn_from(&evidence).unwrap();
                let is_non_improving = |climb: &optacc::Climb| {
                    if climb.order[0] == "hawk" { gain <= 0.0 } else { gain >= 0.0 }
                };
                gain > epsilon && learned.order[0] == "dove"
                    || method != Method::Global && learned.curve.iter().any(is_non_improving)
            };
            let failure_count = (0..RUN_COUNT).filter(is_failure).count();
            assert!(
                failure_count as f64 <= delta * RUN_COUNT as f64,
                "{method} failed {failure_count} times at a gain of {gain}"
            );
        }
    }
}

#[test]
fn sequential_test_detects_rare_conflict() {
    // An adaptive test is most likely to stop too early when the variance is low.
    let samples = [make_conflict_sample(&[1, 0], 0.051), make_conflict_sample(&[2], 0.949)];
    let make_learner = |seed| {
        Learner::new(&build_conflict_theory(3, ""))
            .method(Method::Sequential)
            .epsilon(0.05)
            .delta(0.1)
            .holdout(0.0)
            .seed(seed)
    };
    let evidence = make_learner(0).gather(&samples).unwrap();
    let miss_count = (0..300)
        .filter(|&seed| make_learner(seed).learn_from(&evidence).unwrap().curve.is_empty())
        .count();
    assert!(miss_count <= 30, "{miss_count}");
}

#[test]
fn certified_orders_are_local_optima_and_sequential_uses_fewer_samples() {
    let (theory, samples) = (build_conflict_theory(8, ""), generate_conflict_samples(8, 25, 3));
    let make_learner = |method, seed| Learner::new(&theory).method(method).holdout(0.0).seed(seed);
    let evidence = make_learner(Method::Fit, 0).gather(&samples).unwrap();
    let best_accuracy = make_learner(Method::Fit, 0)
        .learn_from(&evidence)
        .unwrap()
        .training
        .unwrap()
        .after
        .accuracy;
    for seed in 0..10 {
        let [batched, sequential, global] = [Method::Optacc, Method::Sequential, Method::Global]
            .map(|method| make_learner(method, seed).learn_from(&evidence).unwrap());
        assert!([&batched, &sequential].iter().all(|learned| compute_best_move_gain(
            &evidence,
            &theory,
            &learned.order
        ) <= 0.02));
        assert!(compute_accuracy(&evidence, &theory, &global.order) >= best_accuracy - 0.02);
        assert!(sequential.samples_used * 20 < batched.samples_used);
    }
}

#[test]
fn online_learning_matches_consult() {
    let mut theory = load_nixon();
    let mut online = Learner::new(&theory).epsilon(0.1).online().unwrap();
    assert_eq!(
        online.observe(&Sample::new("Pacifist(", true)).unwrap_err().kind(),
        ErrorKind::Query
    );
    let mut samples = create_oracle(0.2, 5);
    while !online.is_finished() {
        if let Some(climb) = online.observe(&samples.next().unwrap()).unwrap() {
            theory.set_order(&climb.order).unwrap();
        }
    }
    assert_eq!(theory.ask("Pacifist(Nixon)"), Ok(Answer::No));
    assert_eq!(
        Ok(online.learned()),
        Learner::new(&load_nixon()).epsilon(0.1).consult(create_oracle(0.2, 5))
    );
}

/// With identical samples, the largest bet is optimal, and the sample counts follow from Ville's inequality.
#[test]
fn sequential_test_stops_at_minimum_sample_count() {
    let (epsilon, delta, bet_count, bet) = (0.2_f64, 0.03, 6.0, 0.95);
    let compute_sample_count =
        |risk: f64, growth: f64| ((bet_count / risk).ln() / growth.ln_1p()).ceil() as u64;
    let count_samples_to_certify = |stage: f64, gain: f64| {
        compute_sample_count(
            delta / ((stage + 1.0) * (stage + 2.0)) / 2.0,
            bet * (epsilon - gain) / (1.0 - epsilon),
        )
    };
    let run_learner = |text: &str, sample: Sample| {
        let learner = Learner::new(&Theory::parse(text).unwrap());
        learner.epsilon(epsilon).delta(delta).consult(std::iter::repeat(sample)).unwrap()
    };
    assert_eq!(
        run_learner(NIXON, Sample::new("Unrelated", true)).samples_used,
        count_samples_to_certify(0.0, 0.0)
    );
    assert_eq!(
        run_learner(NIXON, Sample::new("Pacifist(Nixon)", true)).samples_used,
        count_samples_to_certify(0.0, -1.0)
    );
    // An order of five hypotheses has sixteen neighbours, which share the error probability of a climb.
    let learned = run_learner(
        &format!("{NIXON} default a: A; default b: B; default c: C;"),
        Sample::new("Pacifist(Nixon)", false),
    );
    let samples_to_climb = compute_sample_count(delta / 2.0 / 2.0 / 16.0, bet);
    assert_eq!(
        (learned.curve[0].samples, learned.samples_used),
        (samples_to_climb, samples_to_climb + count_samples_to_certify(1.0, 0.0))
    );
}

#[test]
fn sequential_test_terminates_on_tie_with_small_relative_epsilon() {
    let costly_utility = Utility::default().payoff("Yes", "No", -3.0).payoff("No", "Yes", -3.0);
    for (epsilon, utility) in [(0.01, Utility::default()), (0.04, costly_utility)] {
        let mut learner = Learner::new(&load_nixon())
            .method(Method::Sequential)
            .epsilon(epsilon)
            .utility(utility);
        assert!(
            learner
                .consult(create_oracle(0.5, 1).take(2_000_000))
                .unwrap()
                .guarantee
                .is_certified()
        );
    }
}
