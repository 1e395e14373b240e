//! The search for the best order, and the constraints on it.

use optacc::{ErrorKind, Guarantee, Learner, Method, Sample, Theory};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use super::fixtures::{
    build_conflict_theory, compute_accuracy, compute_best_move_gain, generate_conflict_samples,
    make_conflict_sample,
};
use crate::support::orders::enumerate_permutations;

#[test]
fn fit_is_exact_on_small_groups_and_preserves_other_ranks() {
    let learned = Learner::new(&build_conflict_theory(6, ""))
        .holdout(0.0)
        .learn([make_conflict_sample(&[3, 1], 1.0), make_conflict_sample(&[4, 5], 1.0)])
        .unwrap();
    assert_eq!(
        (learned.order.join(" ").as_str(), learned.guarantee),
        ("h0 h3 h2 h1 h4 h5", Guarantee::Exact)
    );
    let (theory, samples) = (build_conflict_theory(6, ""), generate_conflict_samples(6, 40, 1));
    let mut learner = Learner::new(&theory).holdout(0.0);
    let evidence = learner.gather(&samples).unwrap();
    let orders = enumerate_permutations(&theory);
    let best_accuracy =
        orders.iter().map(|order| compute_accuracy(&evidence, &theory, order)).fold(0.0, f64::max);
    assert!(
        (compute_accuracy(&evidence, &theory, &learner.learn_from(&evidence).unwrap().order)
            - best_accuracy)
            .abs()
            < 1e-12
    );
}

#[test]
fn large_search_is_independent_of_thread_count_and_rejected_by_global() {
    let (theory, samples) = (build_conflict_theory(24, ""), generate_conflict_samples(24, 400, 2));
    let make_learner = |thread_count| Learner::new(&theory).holdout(0.0).threads(thread_count);
    let learned = make_learner(1).learn(&samples).unwrap();
    assert_eq!(learned.guarantee, Guarantee::BestFound);
    assert!(
        compute_best_move_gain(&make_learner(1).gather(&samples).unwrap(), &theory, &learned.order)
            < 1e-12
    );
    assert_eq!(make_learner(3).learn(&samples), Ok(learned));
    assert!(
        make_learner(1)
            .method(Method::Global)
            .learn(&samples)
            .unwrap_err()
            .to_string()
            .contains("connect 24 hypotheses")
    );
}

#[test]
fn no_method_violates_prefer() {
    for (rule_count, methods) in [
        (6, &[Method::Fit, Method::Optacc, Method::Sequential, Method::Global][..]),
        (22, &[Method::Fit]),
    ] {
        let mut theory = build_conflict_theory(
            rule_count as usize,
            "prefer h0 > h1 > h2; prefer h4 > h3; disable h1;",
        );
        let samples = [
            generate_conflict_samples(rule_count, 200, 4),
            vec![
                make_conflict_sample(&[2, 0], 500.0),
                make_conflict_sample(&[3, 4], 500.0),
                make_conflict_sample(&[5, 0], 500.0),
            ],
        ]
        .concat();
        for &method in methods {
            let learned =
                Learner::new(&theory).method(method).holdout(0.0).learn(&samples).unwrap();
            let find_rank =
                |name: &str| learned.order.iter().position(|rule_name| rule_name == name);
            assert!(
                find_rank("h5") < find_rank("h0")
                    && find_rank("h0") < find_rank("h2")
                    && find_rank("h4") < find_rank("h3")
                    && find_rank("h1").is_none(),
                "{method}"
            );
            learned.apply(&mut theory).unwrap();
            assert_eq!(
                theory.extended("learned", &learned.to_string()).unwrap().order(),
                theory.order()
            );
        }
    }
}

#[test]
fn tie_breaking_is_independent_of_thread_count() {
    // With few samples and many rules, many orders have the same score.
    let mut rng = Pcg64::seed_from_u64(5);
    let mut rules = Vec::from_iter(0..40);
    let samples = Vec::from_iter(
        (0..301).map(|_| make_conflict_sample(rules.partial_shuffle(&mut rng, 5).0, 1.0)),
    );
    let theory = build_conflict_theory(40, "");
    let learn_order = |thread_count| {
        Learner::new(&theory).holdout(0.0).threads(thread_count).learn(&samples).unwrap().order
    };
    assert_eq!([learn_order(2), learn_order(4)], [learn_order(1), learn_order(1)]);
}

#[test]
fn exact_fit_of_chained_rules_respects_prefer() {
    let theory = Theory::parse(
        "default a: P; default b: P => Q; default c: !Q; prefer a > c; prefer b > c;",
    )
    .unwrap();
    let learned = Learner::new(&theory).holdout(0.0).learn([Sample::new("Q", false)]).unwrap();
    assert_eq!(
        (learned.order.join(" "), learned.guarantee),
        ("a b c".to_owned(), Guarantee::Exact)
    );
}

#[test]
fn stopped_run_never_returns_order_with_known_evaluation_error() {
    let rules = "fact y(x, a) & y(x, b) => a = b; default ratio: n(x, k) & 1 / k > 0 => y(x, A); default zero: n(x, 0) => y(x, B); fact n(Z, 0);";
    let (theory, stop_flag) = (
        Theory::parse(rules).unwrap(),
        std::sync::Arc::new(std::sync::atomic::AtomicBool::new(true)),
    );
    let evidence =
        Learner::new(&theory).holdout(0.0).gather([Sample::new("y(Z, ?v)", [("v", "B")])]).unwrap();
    assert_eq!(
        Learner::new(&theory).stop_when(stop_flag).learn_from(&evidence).unwrap_err().kind(),
        ErrorKind::BuiltIn
    );

    let learned = Learner::new(&theory).learn_from(&evidence).unwrap();
    assert_eq!((learned.rules[0].name.as_str(), learned.rules[0].decides), ("zero", 1.0));
}
