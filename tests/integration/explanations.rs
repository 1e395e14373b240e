//! Explanations of answers and of `IDK`, diagnosis, and facts that are inserted at run time.

use optacc::{Dependence, ErrorKind, Fact, Loader, Query, Theory};

fn load_case(name: &str) -> Theory {
    Loader::new()
        .source(name, &std::fs::read_to_string(format!("tests/cases/{name}")).unwrap())
        .load()
        .unwrap()
}

fn format_explanations(cases: &[(&str, &str)]) -> String {
    cases
        .iter()
        .map(|(name, query)| format!("{query}\n{}\n", load_case(name).explain(query).unwrap()))
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn explanations_show_proofs() {
    insta::assert_snapshot!(format_explanations(&[
        ("paper_zelda.thy", "S(Z, ?c)"),
        ("paper_zelda_reordered.thy", "S(Z, G)"),
        ("by_cases.thy", "Fed(?x)"),
        ("closed.thy", "Queues(?x)"),
        ("closed.thy", "Vip(Bob)"),
        ("recursion.thy", "Safe(A)"),
        ("any_individual.thy", "P(?v)"),
        ("unnamed_individuals.thy", "Female(Sue)"),
        ("equivalences.thy", "Q6"),
    ]));
}

#[test]
fn explanations_show_why_conclusions_fail() {
    insta::assert_snapshot!(format_explanations(&[
        ("function.thy", "Queue(T3, ?q)"),
        ("text.thy", "Spam(M3)"),
        ("tie.thy", "Can(Bob, Pay)"),
        ("constraint.thy", "Flies(Edna)"),
        ("penguin_coherent.thy", "Escapes(Tweety)"),
        ("penguin_single.thy", "Migrates(Polly)"),
    ]));
}

#[test]
fn diagnosis_lists_every_minimal_explanation_best_first() {
    let theory = Theory::parse(
        "hyp Flu; hyp Cold; hyp Strain; hyp Measles;
        fact Flu => Fever & Ache; fact Cold => Fever; fact Strain => Ache; fact Measles => Fever & Ache & Spots; fact !Spots;",
    );
    let abduction = theory.unwrap().abduce("Fever & Ache").unwrap();
    assert_eq!(abduction.to_string(), "Yes[] assuming {Flu}\nYes[] assuming {Cold, Strain}");
}

#[test]
fn prefer_can_make_answer_independent_of_order() {
    assert_eq!(load_case("paper_nixon.thy").dependence("Pacifist(Nixon)"), Ok(Dependence::Stable));
    let alternative = ("Yes[?c = W]".parse().unwrap(), vec!["h2".to_owned(), "h1".to_owned()]);
    assert_eq!(
        load_case("paper_zelda.thy").dependence("S(Z, ?c)"),
        Ok(Dependence::Varies(vec![alternative]))
    );
}

#[test]
fn inconsistent_insertion_is_rolled_back() {
    let mut theory = Theory::parse(
        "fact Penguin(x) => !Flies(x);\nfact Jet(x) => Flies(x);\nfact Penguin(Tweety);",
    )
    .unwrap();
    let facts = [Fact::new("Jet", ["Concorde"]), Fact::new("Jet", ["Tweety"])];
    let error = theory.insert(facts.clone()).unwrap_err();
    assert_eq!(
        error.diagnostics()[0].message,
        "the facts are inconsistent once `Jet(Tweety)` is added"
    );
    assert_eq!(theory.ask("Flies(?x)").unwrap().to_string(), "IDK");
    assert_eq!(
        theory.ask(Query::new("Flies(?x)").given(&facts)).unwrap_err().kind(),
        ErrorKind::Inconsistent
    );
    assert_eq!(
        theory.ask(Query::new("Flies(?x)").given(&facts[..1])).unwrap().to_string(),
        "Yes[?x = Concorde]"
    );
    assert_eq!(theory.ask("Flies(?x)").unwrap().to_string(), "IDK");
}

#[test]
fn hypothesis_asserted_as_fact_makes_its_rule_hard() {
    let mut theory = load_case("paper_zelda.thy");
    theory.insert([Fact::new("N_A", ["Z"])]).unwrap();
    assert_eq!(theory.ask("S(Z, ?c)").unwrap().to_string(), "Yes[?c = W]");
    assert_eq!(
        theory.insert([Fact::new("N_E", ["Z"])]).unwrap_err().kind(),
        ErrorKind::Inconsistent
    );
}

#[test]
fn near_miss_is_found_at_last_condition() {
    let conditions = Vec::from_iter((0..100).map(|number| format!("C{number}")));
    let (facts, conjunction) = (conditions[..99].join(", "), conditions.join(" & "));
    let theory = Theory::parse(&format!("fact {facts}; default d: {conjunction} => P;")).unwrap();
    assert_eq!(theory.explain("P").unwrap().near_misses[0].lacking, ["C99"]);
}

#[test]
fn abduction_returns_partial_results_at_limit() {
    let facts: String = (0..3000).map(|number| format!("fact N({number});")).collect();
    let mut theory =
        Theory::parse(&format!("{facts} hyp H(x); fact H(x) & N(x) => O(x);")).unwrap();
    assert_eq!(theory.abduce("O(_)").unwrap().explanations.len(), 3000);
    theory.set_limits(optacc::Limits { steps: 500_000, ..Default::default() });
    let abduction = theory.abduce("O(?x)").unwrap();
    assert!(abduction.doubt.is_some() && (1..3000).contains(&abduction.explanations.len()));
}

#[test]
fn abridged_step_is_not_reported_as_fact() {
    let mut theory = Theory::parse("fact S(0, 0), n > 0 & S(n - 1, m) => S(n, m + 1);").unwrap();
    theory.set_limits(optacc::Limits { steps: 5000, ..Default::default() });
    let explanation = theory.explain("S(1000, ?x)").unwrap();
    assert!(explanation.is_abridged);
    assert_eq!(explanation.proof[0].to_string(), "S(1000, 1000), by steps that are left out");
}

#[test]
fn near_miss_lists_only_unmet_conditions() {
    let theory = Theory::parse(
        "default vip: Spends(x) => Vip(x);
         default late: Slow(x) => !Punctual(x);
         default punctual: Punctual(x);
         default clean: !Fraud(x);
         default gift: Vip(x) & Punctual(x) & !Fraud(x) => Gift(x);
         default card: Vip(x) & !Fraud(x) & Birthday(x) => Gift(x);
         fact Spends(Al), Slow(Al);",
    )
    .unwrap();
    let near_misses = theory.explain("Gift(Al)").unwrap().near_misses;
    let mut unmet_conditions =
        Vec::from_iter(near_misses.iter().map(|near_miss| near_miss.lacking.join(" and ")));
    unmet_conditions.sort();
    assert_eq!(unmet_conditions, ["Birthday(Al)", "Punctual(Al)"]);
}

#[test]
fn competitors_are_the_highest_ranked_instances() {
    let rules = String::from_iter((1..=30).map(|n| format!("default r{n}: Pick(A, {n});\n")));
    let mut theory =
        Theory::parse(&format!("fact Pick(x, a) & Pick(x, b) => a = b;\n{rules}")).unwrap();
    let order = Vec::from_iter((1..=30).rev().map(|n| format!("r{n}")));
    theory.set_order(&order).unwrap();
    let competitors = theory.explain("Pick(A, ?v)").unwrap().rivals;
    let names = Vec::from_iter(
        competitors.iter().map(|competitor| competitor.assumed[0].hypothesis.clone()),
    );
    assert_eq!(names, order[1..16]);
}

#[test]
fn dependence_is_unknown_at_a_limit() {
    let mut theory =
        Theory::parse("fact N(0); fact x > 0 & N(x - 1) => N(x); default d: N(5000) => P;")
            .unwrap();
    theory.set_limits(optacc::Limits { steps: 100, ..Default::default() });
    assert_eq!(theory.dependence("P"), Ok(Dependence::Unknown));
}

#[test]
fn near_miss_lists_a_condition_that_fails_to_evaluate() {
    let theory = Theory::parse(
        "fact Size(A, 0); default s: Size(x, n) & 10 / n > 1 => Small(x);
         fact Known(x) & Small(x) => Ok(x);",
    );
    let explanation = theory.unwrap().explain("Ok(A)").unwrap();
    assert!(!explanation.is_abridged);
    assert_eq!(explanation.near_misses[0].lacking, ["Known(A)", "Small(A)"]);
}
