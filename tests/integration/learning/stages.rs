//! Learning across dependent stages, and cancellation and time limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use optacc::{Columns, Guarantee, Learner, Method, Sample, Theory, Utility, Value};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

/// Generates three stages of nine rules each. The declared order is the ground truth.
fn generate_policy(rng: &mut Pcg64) -> Theory {
    let mut text = String::new();
    for stage in 0..3 {
        text += &format!("fact s{stage}(x, a) & s{stage}(x, b) => a = b;\n");
        for rule in 0..8 {
            let (column, threshold) = (rng.random_range(0..4), rng.random_range(3..8));
            let stage_condition = if stage > 0 {
                format!(" & s{}(x, {})", stage - 1, rule % 2)
            } else {
                String::new()
            };
            text += &format!(
                "default r{stage}{rule}: c{column}(x, n) & n >= {threshold}{stage_condition} => s{stage}(x, {});\n",
                rule / 2 % 2
            );
        }
        text += &format!("default other{stage}: s{stage}(x, 0);\n");
    }
    Theory::parse(&text).unwrap()
}

/// Returns a policy with a shuffled order, and samples labelled with the last stage under the ground-truth order.
fn generate_shuffled_policy(seed: u64) -> (Theory, Vec<Sample>) {
    let rng = &mut Pcg64::seed_from_u64(seed);
    let mut theory = generate_policy(rng);
    let columns = Columns::new(&theory, &["c0", "c1", "c2", "c3"], "s2").unwrap();
    let mut generate_sample = || {
        let cells = (0..4).map(|_| Some(Value::from(rng.random_range(0..10)))).collect();
        let query = columns.row(cells).unwrap().0;
        Sample::new(&query, theory.ask(&query).unwrap())
    };
    let samples = (0..1500).map(|_| generate_sample()).collect();
    let mut order = Vec::from_iter(theory.order().into_iter().map(str::to_owned));
    order.shuffle(rng);
    theory.set_order(&order).unwrap();
    (theory, samples)
}

#[test]
fn stages_are_learned_from_last_stage_labels() {
    for seed in 0..4 {
        let (mut theory, samples) = generate_shuffled_policy(seed);
        let learned = Learner::new(&theory).holdout(0.0).learn(&samples).unwrap();
        assert_eq!(learned, Learner::new(&theory).holdout(0.0).threads(2).learn(&samples).unwrap());
        learned.apply(&mut theory).unwrap();
        let estimate = Learner::new(&theory).evaluate(&samples).unwrap().unwrap();
        assert!((estimate.accuracy - learned.training.unwrap().after.accuracy).abs() < 1e-9);
        assert!(estimate.correct > 0.98, "seed {seed}: {estimate:?}");
    }
}

#[test]
fn statistical_methods_reach_local_optimum_across_stages() {
    let (theory, samples) = generate_shuffled_policy(1);
    let evidence = Learner::new(&theory).holdout(0.0).gather(&samples).unwrap();
    for method in [Method::Optacc, Method::Sequential] {
        let learned =
            Learner::new(&theory).method(method).epsilon(0.02).learn_from(&evidence).unwrap();
        let learned_accuracy = learned.training.unwrap().after.accuracy;
        assert!(
            learned.guarantee.is_certified()
                && learned_accuracy > learned.training.unwrap().before.accuracy
        );
        for (from_index, to_index) in
            (0..27).flat_map(|from_index| (0..27).map(move |to_index| (from_index, to_index)))
        {
            let (mut order, mut neighbor_theory) = (learned.order.clone(), theory.clone());
            let name = order.remove(from_index);
            order.insert(to_index, name);
            neighbor_theory.set_order(&order).unwrap();
            assert!(
                evidence.accuracy(&neighbor_theory).unwrap().accuracy <= learned_accuracy + 0.02,
                "{method}: {order:?}"
            );
        }
    }
}

#[test]
fn intermediate_and_blocking_rules_count_as_applied() {
    let theory = Theory::parse(
        "fact Ship(x, a) & Ship(x, b) => a = b; fact Old(A), Frail(A);
         default veto: Frail(x) => !Ship(x, Air); default senior: Old(x) => Senior(x); default idle: Young(x) => Senior(x);
         default fast: Senior(x) => Ship(x, Air); default slow: Ship(x, Road);",
    )
    .unwrap();
    let learned = Learner::new(&theory)
        .holdout(0.0)
        .learn([Sample::new("Ship(A, ?s)", [("s", "Road")])])
        .unwrap();
    let unused_rules =
        learned.rules.iter().filter(|rule| rule.applies == 0.0).map(|rule| rule.name.as_str());
    assert_eq!(Vec::from_iter(unused_rules), ["idle"]);
}

#[test]
fn grouped_samples_are_held_out_together() {
    let theory = Theory::parse("default d: P(x);").unwrap();
    let mut is_held_out = Learner::new(&theory).holdout(0.5).holding_out();
    let holdout_flags = Vec::from_iter((0..40).map(|_| {
        let mut row = [Sample::new("P(A)", true), Sample::new("P(B)", true)];
        Sample::group(&mut row);
        row.each_ref().map(&mut is_held_out)
    }));
    assert!(
        holdout_flags.iter().all(|[a, b]| a == b)
            && holdout_flags.contains(&[true; 2])
            && holdout_flags.contains(&[false; 2])
    );
}

const METHODS: [Method; 4] = [Method::Fit, Method::Optacc, Method::Sequential, Method::Global];

#[test]
fn time_limit_stops_infinite_samples_and_nonterminating_query() {
    let mut theory =
        Theory::parse("default dove: P(x); default hawk: !P(x); fact Up(n + 1) => Up(n);").unwrap();
    theory.set_limits(optacc::Limits { steps: u64::MAX, memory: 8 << 30, timeout: None });
    for (method, query) in
        METHODS.into_iter().flat_map(|method| [(method, "P(A)"), (method, "Up(0)")])
    {
        let samples = std::iter::repeat_with(|| Sample::new(query, false));
        let mut learner =
            Learner::new(&theory).method(method).time_limit(Duration::from_millis(50));
        let learned = learner.learn(samples).unwrap();
        assert_eq!((learned.guarantee, learned.read_all), (Guarantee::Stopped, false));
        assert!(learner.gather(samples).is_err() && learner.evaluate(samples).is_err());
    }
}

#[test]
fn no_sample_is_proved_after_stop() {
    let rules: String = (0..7).map(|n| format!("default d{n}: Q(x) => P(x, {n});")).collect();
    let theory =
        Theory::parse(&format!("fact P(x, a) & P(x, b) => a = b; default q: Q(x); {rules}"))
            .unwrap();
    for method in METHODS {
        // With a step charge, each sample is proved under each order, and the utility is called for every proof.
        let (stop_flag, proof_count) =
            (Arc::new(AtomicBool::new(false)), Arc::new(std::sync::atomic::AtomicUsize::new(0)));
        let (shared_stop_flag, shared_proof_count) = (stop_flag.clone(), proof_count.clone());
        let utility = Utility::custom(0.0..=1.0, move |sample, answer| {
            shared_stop_flag
                .store(shared_proof_count.fetch_add(1, Ordering::Relaxed) >= 40, Ordering::Relaxed);
            f64::from(u8::from(answer.agrees_with(sample.answer())))
        });
        let mut learner = Learner::new(&theory)
            .method(method)
            .holdout(0.0)
            .utility(utility.step_charge(1e-9))
            .stop_when(stop_flag);
        let learned =
            learner.learn((0..5).map(|n| Sample::new(format!("P({n}, ?v)"), [("v", 6)]))).unwrap();
        assert_eq!(
            (learned.guarantee, proof_count.load(Ordering::Relaxed)),
            (Guarantee::Stopped, 41),
            "{method}"
        );
    }
}

#[test]
fn online_learning_can_be_stopped() {
    let (theory, stop_flag) = (
        Theory::parse("default dove: P; default hawk: !P;").unwrap(),
        Arc::new(AtomicBool::new(false)),
    );
    let mut online = Learner::new(&theory).stop_when(stop_flag.clone()).online().unwrap();
    online.observe(&Sample::new("P", false)).unwrap();
    stop_flag.store(true, Ordering::Relaxed);
    online.observe(&Sample::new("P", false)).unwrap();
    assert!(online.is_finished());
    assert_eq!(
        (online.learned().guarantee, online.learned().samples_used),
        (Guarantee::Stopped, 1)
    );
}
