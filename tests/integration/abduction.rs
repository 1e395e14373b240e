//! Abduction, checked against exhaustive enumeration of hypothesis sets, and on circuits too large to enumerate.

use optacc::{Abduction, Limits, Theory};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const ATOM_COUNT: usize = 11;
/// The first atoms are `H0(0)`, `H0(1)`, `H1(0)` and so on.
const ASSUMABLE_COUNT: usize = 6;

type Literal = (usize, bool);

fn format_literal((atom, is_positive): Literal) -> String {
    let atom = if atom < ASSUMABLE_COUNT {
        format!("H{}({})", atom / 2, atom % 2)
    } else {
        format!("P{atom}")
    };
    format!("{}{atom}", if is_positive { "" } else { "!" })
}

fn to_bit_masks(abduction: &Abduction) -> Vec<usize> {
    let find_atom = |name: &str| {
        (0..ASSUMABLE_COUNT).find(|&atom| format_literal((atom, true)) == name).unwrap()
    };
    let masks = abduction
        .explanations
        .iter()
        .map(|(_, set)| set.iter().map(|assumption| 1 << find_atom(&assumption.instance)).sum());
    masks.collect()
}

/// Returns the instance count of each hypothesis in the bit mask `set`, lowest-ranked first.
fn compute_cost(set: &usize) -> [u32; 3] {
    [4, 2, 0].map(|shift| (set >> shift & 3).count_ones())
}

#[test]
fn explanations_are_minimal_consistent_sets_sorted_by_cost() {
    let mut multiple_explanation_count = 0;
    for seed in 0..400 {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let generate_clause = |_| {
            let conditions =
                (0..rng.random_range(1..3)).map(|_| (rng.random_range(0..ATOM_COUNT), false));
            let mut clause = Vec::from_iter(conditions);
            let conclusion_count = [1, 1, 1, 1, 1, 1, 2, 0][rng.random_range(0..8)];
            clause.extend(
                (0..conclusion_count)
                    .map(|_| (rng.random_range(ASSUMABLE_COUNT..ATOM_COUNT), true)),
            );
            clause
        };
        let clauses = Vec::from_iter((0..14).map(generate_clause));
        let goal = [(ATOM_COUNT - 1, true), (ATOM_COUNT - 2, seed % 5 > 0)];
        let is_satisfied =
            |model: usize, &(atom, is_positive): &Literal| (model >> atom & 1 == 1) == is_positive;
        let is_model = |&model: &usize| {
            clauses.iter().all(|clause| clause.iter().any(|literal| is_satisfied(model, literal)))
        };
        let models = Vec::from_iter((0..1 << ATOM_COUNT).filter(is_model));
        let is_explanation = |set: usize| {
            let mut matching_models = models.iter().filter(|&model| model & set == set).peekable();
            matching_models.peek().is_some()
                && matching_models
                    .all(|&model| goal.iter().all(|literal| is_satisfied(model, literal)))
        };
        let explaining_sets =
            Vec::from_iter((0..1 << ASSUMABLE_COUNT).filter(|&set| is_explanation(set)));
        let mut expected = explaining_sets.clone();
        expected.retain(|&set| {
            explaining_sets.iter().all(|&other| other == set || other & set != other)
        });

        let facts = clauses.iter().map(|clause| {
            format!(
                "fact {};",
                Vec::from_iter(clause.iter().copied().map(format_literal)).join(" | ")
            )
        });
        let source = format!(
            "semantics lexicographic; hyp H0(x); hyp H1(x); hyp H2(x); {}",
            String::from_iter(facts)
        );
        let (theory, query) =
            (Theory::parse(&source).unwrap(), goal.map(format_literal).join(" & "));
        let (abduction, first_two) =
            (theory.abduce(&query).unwrap(), theory.abduce_first(&query, 2).unwrap());
        let mut actual = to_bit_masks(&abduction);
        assert!(
            abduction.doubt.is_none() && actual.iter().map(compute_cost).is_sorted(),
            "{source}"
        );
        assert_eq!(to_bit_masks(&first_two), actual[..actual.len().min(2)], "{source}");
        actual.sort_unstable();
        assert_eq!(actual, expected, "{source}");
        multiple_explanation_count += usize::from(actual.len() > 1);
    }
    assert!(multiple_explanation_count > 50);
}

/// Builds a chain of `gate_count` inverters whose input is 0, followed by `extra_statements`.
fn build_inverter_chain(gate_count: usize, extra_statements: &str) -> Theory {
    let gates = String::from_iter(
        (1..=gate_count).map(|gate| format!("fact Feeds({}, {gate});", gate - 1)),
    );
    let rules = "semantics lexicographic; hyp works: !Faulty(g); hyp StuckAt(g, v);
        closed Feeds/2, Flip/2; fact Flip(0, 1), Flip(1, 0), Wire(0, 0);
        fact Feeds(w, g) & Wire(w, a) & Flip(a, v) & !Faulty(g) => Wire(g, v);
        fact Feeds(_, g) & Flip(v, _) & StuckAt(g, v) => Wire(g, v) & Faulty(g);
        fact !Wire(w, 0) | !Wire(w, 1);";
    Theory::parse(&format!("{rules} {gates} {extra_statements}")).unwrap()
}

#[test]
fn best_diagnoses_of_large_circuit_are_listed_first() {
    let mut theory = build_inverter_chain(300, "");
    theory.set_limits(Limits { steps: 20_000_000, ..Limits::default() });
    let abduction = theory.abduce_first("Wire(100, 0) & Wire(300, 1)", 2).unwrap();
    let diagnoses = abduction
        .explanations
        .iter()
        .map(|(_, set)| (set.last().unwrap().instance.as_str(), set.len()));
    assert_eq!(Vec::from_iter(diagnoses), [("StuckAt(300, 1)", 101), ("StuckAt(299, 0)", 102)]);
    assert_eq!(abduction.doubt, None);
}

#[test]
fn large_circuit_with_observed_failure_returns_answers() {
    let theory = build_inverter_chain(300, "fact Wire(100, 1);");
    for (query, expected) in
        [("Faulty(50)", "Yes[]"), ("Faulty(200)", "No"), ("Wire(201, ?v)", "Yes[?v = 0]")]
    {
        assert_eq!(theory.ask(query).unwrap().to_string(), expected, "{query}");
    }
}

#[test]
fn cyclic_support_is_not_an_explanation() {
    let theory = Theory::parse(
        "hyp Open(a, b); fact At(0), Road(0, 1), Road(1, 2), Road(2, 3), Road(3, 2), Road(1, 3);
        fact At(a) & Road(a, b) & Open(a, b) => At(b);",
    );
    let abduction = theory.unwrap().abduce("At(2) & At(3)").unwrap();
    assert_eq!(Vec::from_iter(abduction.explanations.iter().map(|(_, set)| set.len())), [3, 3, 3]);
}

#[test]
fn abduce_first_terminates_on_infinitely_many_explanations() {
    let theory =
        Theory::parse("hyp Cause(x); fact Cause(x) => Seen(x); fact Seen(Next(x)) => Seen(x);")
            .unwrap();
    let abduction = theory.abduce_first("Seen(Z)", 3).unwrap();
    assert_eq!(abduction.explanations.len(), 3);
    // A truncated search cannot rule out a deeper explanation that needs no assumption.
    assert!(abduction.doubt.is_some());
}

#[test]
fn abduction_supports_logic_gates_as_equivalences() {
    let gates = String::from_iter(
        (2..120).map(|gate| format!("fact Xor({gate}, {}, {});", gate - 2, gate - 1)),
    );
    let rules = "hyp works: !Faulty(g); hyp Dead(g); closed Xor/3;
        fact Dead(g) => Faulty(g) & !On(g);
        fact Xor(g, a, b) & !Faulty(g) => (On(g) <=> !(On(a) <=> On(b)));
        fact On(0), On(1);";
    let theory = Theory::parse(&format!("{rules} {gates}")).unwrap();
    assert_eq!(theory.warnings(), []);
    let abduction = theory.abduce_first("On(4) & !On(7)", 1).unwrap();
    assert_eq!(
        abduction.to_string(),
        "Yes[] assuming {works: !Faulty(4), works: !Faulty(3), Dead(7)}"
    );
}
