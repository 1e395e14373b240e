//! Evidence and learned files are merged, stored and loaded.

use optacc::{ErrorKind, Evidence, Learner, Sample, Theory, Utility};

use super::fixtures::{
    NIXON, build_conflict_theory, create_oracle, generate_conflict_samples, load_nixon,
};

#[test]
fn merged_shards_match_unsharded_evidence() {
    let (theory, samples) = (build_conflict_theory(7, ""), generate_conflict_samples(7, 3000, 6));
    let mut learner = Learner::new(&theory).holdout(0.0);
    let mut merged = learner.gather(&samples[..1000]).unwrap();
    merged
        .merge(
            Evidence::from_bytes(&learner.gather(&samples[1000..]).unwrap().to_bytes().unwrap())
                .unwrap(),
        )
        .unwrap();
    assert!(merged.samples() == 3000 && merged.records() < 300);
    let mut expected = learner.learn(&samples).unwrap();
    // Stored evidence does not keep labels.
    assert!(expected.training_classes.take().is_some());
    assert_eq!(learner.learn_from(&merged), Ok(expected));
    assert_eq!(
        Learner::new(&load_nixon()).learn_from(&merged).unwrap_err().kind(),
        ErrorKind::Data
    );
}

#[test]
fn merged_evidence_keeps_its_classes() {
    let theory = load_nixon();
    let make_learner = || Learner::new(&theory).holdout(0.0);
    let gather_evidence = |answers: &[bool]| {
        make_learner()
            .gather(answers.iter().map(|&answer| Sample::new("Pacifist(Nixon)", answer)))
            .unwrap()
    };
    let mut evidence = gather_evidence(&[true, false]);
    evidence.merge(gather_evidence(&[false, false])).unwrap();
    let classes = make_learner().learn_from(&evidence).unwrap().training_classes.unwrap();
    let recall = Vec::from_iter(
        classes.recall.iter().map(|class| (class.label.as_str(), class.samples, class.recall)),
    );
    assert_eq!(recall, [("No", 3, 1.0), ("Yes", 1, 0.0)]);
    assert_eq!(classes.baseline.unwrap().estimate.accuracy, 0.75);
}

#[test]
fn evidence_is_rejected_for_edited_rules_or_different_utility() {
    let bytes = Learner::new(&load_nixon())
        .gather(create_oracle(0.2, 1).take(50))
        .unwrap()
        .to_bytes()
        .unwrap();
    let evidence = Evidence::from_bytes(&bytes).unwrap();
    let reformatted =
        Theory::parse(&format!("// A note.\n{} order hawk, dove;", NIXON.replace(" => ", "=>")))
            .unwrap();
    assert!(Learner::new(&reformatted).learn_from(&evidence).is_ok());

    let edited = Theory::parse(&NIXON.replace("!Pacifist", "Pacifist")).unwrap();
    assert!(evidence.accuracy(&edited).unwrap_err().to_string().contains("edited"));
    for mut learner in
        [Learner::new(&edited), Learner::new(&load_nixon()).utility(Utility::default().idk(0.1))]
    {
        assert_eq!(learner.learn_from(&evidence).unwrap_err().kind(), ErrorKind::Data);
        assert!(
            learner
                .gather(create_oracle(0.2, 2).take(50))
                .unwrap()
                .merge(evidence.clone())
                .is_err()
        );
    }
}

#[test]
fn format_1_evidence_loads_and_corruption_is_rejected() {
    let bytes = include_bytes!("../../stored/nixon.evidence");
    let learned =
        Learner::new(&load_nixon()).learn_from(&Evidence::from_bytes(bytes).unwrap()).unwrap();
    assert_eq!(
        (learned.order[0].as_str(), learned.samples_used, learned.training.unwrap().after.accuracy),
        ("hawk", 4, 0.75)
    );
    assert!((0..bytes.len()).all(|length| Evidence::from_bytes(&bytes[..length]).is_err()));
    assert!(Evidence::from_bytes(&bytes.repeat(2)).is_err());
    for index in 0..bytes.len() {
        let mut corrupted = bytes.to_vec();
        corrupted[index] ^= 0x05;
        if let Ok(learned) = Evidence::from_bytes(&corrupted)
            .and_then(|evidence| Learner::new(&load_nixon()).learn_from(&evidence))
        {
            assert_eq!(learned.order.len(), 2);
        }
    }
}

#[test]
fn format_1_evidence_with_chained_hypotheses_loads() {
    let theory = Theory::parse(include_str!("../../stored/argued.thy")).unwrap();
    let evidence = Evidence::from_bytes(include_bytes!("../../stored/argued.evidence")).unwrap();
    let learned = Learner::new(&theory).learn_from(&evidence).unwrap();
    let accuracies = learned.training.unwrap();
    assert_eq!(learned.order, ["grounded", "flies", "quick", "slow"]);
    assert_eq!((accuracies.before.accuracy, accuracies.after.accuracy), (1.0 / 3.0, 1.0));
}

#[test]
fn format_2_evidence_loads() {
    let theory = Theory::parse(include_str!("../../stored/orders.thy")).unwrap();
    let evidence = Evidence::from_bytes(include_bytes!("../../stored/orders.evidence")).unwrap();
    let utility = Utility::default().payoff("Review", "Accept", -0.5);
    let learned = Learner::new(&theory).utility(utility).learn_from(&evidence).unwrap();
    let accuracies = learned.training.unwrap();
    assert_eq!(learned.order, ["usual", "big"]);
    assert_eq!((accuracies.before.accuracy, accuracies.after.accuracy), (0.5, 0.625));
    assert_eq!(learned.training_classes, None);
}

#[test]
fn format_2_learned_files_load_with_confidence() {
    let revised_source =
        [include_str!("../../stored/orders.thy"), include_str!("../../stored/orders_revised.thy")]
            .concat();
    for (text, expected) in
        [(&*revised_source, 0.996), (include_str!("../../stored/orders_induced.thy"), 0.994)]
    {
        let theory = Theory::parse(text).unwrap();
        let input = theory.input_of_json(r#"{"amount": 130, "plan": "Trial"}"#).unwrap();
        let (answer, because) = theory.ask_because(input.query("queue")).unwrap();
        assert_eq!(answer.label(), "Review");
        assert_eq!(optacc::Confidence::read(&theory).unwrap().of(&because), Some(expected));
    }
    let theory = Theory::parse(include_str!("../../stored/orders.thy")).unwrap();
    let carried =
        optacc::Carried::new(&theory, "old", include_str!("../../stored/orders_revised.thy"))
            .unwrap();
    assert_eq!(carried.theory.order(), ["big_plan_not_yearly", "usual"]);
}

#[test]
fn disabling_a_rule_at_run_time_disables_its_copy() {
    let text =
        [include_str!("../../stored/orders.thy"), include_str!("../../stored/orders_revised.thy")]
            .concat();
    let mut theory =
        Theory::parse(&text).unwrap().extended("more", "default other: Unrelated;").unwrap();
    theory.disable(&["big"]).unwrap();
    assert_eq!(theory.order(), ["usual", "other"]);
}
