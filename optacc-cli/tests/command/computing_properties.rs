//! Checks the proofs of `audit` and `diff` against every input of a small domain, on random rulebooks that use settled
//! reads, typed tables, definitions, ranges and inner decisions. `OPTACC_SEEDS` sets the number of rulebooks.

use optacc_core::{Input, Theory, Value};
use optacc_upkeep::{Audit, Difference, Example};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;
use serde_json::json;

const RECORDS: &str = "record Item { size: integer in 0..=2 }
record Case { n: integer in 0..=3, m: integer? in 1..3, items: [Item] }
decide Item.grade: integer; decide Case.flags: [F | G];
table Band { low: integer, high: integer?, x: integer? } key low..=high;
closed Rate/2;";
const SCALAR_DECISIONS: [&str; 3] = ["rate", "total", "result"];

/// Each entry has the alternatives for one statement.
const DEFINITIONS: &[&[&str]] = &[
    &["decide Case.rate: integer;"],
    &[
        "decide Case.total: integer;",
        "decide Case.total: integer;",
        "decide Case.total: integer required;",
    ],
    &["decide Case.result: A | B;", "decide Case.result: A | B required;"],
    &["const LIMIT = 1;", "const LIMIT = 2;"],
    &["function shift(value) = value + 1;", "function shift(value) = (0 if value > 1 else 2);"],
    &["fact Band(0, 1, 1), Band(2, null, 2);", "fact Band(0, 0, null), Band(1, 2, 2);"],
    &["fact Rate(0, 1), Rate(2, 2);", "fact Rate(0, 1), Rate(1, 1), Rate(1, 2);"],
];
const ITEM_RULES: &[&str] = &[
    "i.size > LIMIT => i.grade = 2",
    "i in c.items & i.size < c.n => i.grade = 1",
    "i.grade = Band[i.size].x",
    "Rate(i.size, v) => i.grade = v",
    "i.size = 0 => i.grade = IDK",
    "i.grade = 1",
];
/// By stage. The rules of a stage may use the entries of that stage and of the earlier ones.
const CONDITIONS: [&[&str]; 4] = [
    &[
        "c.n >= 0",
        "c.n > LIMIT",
        "c.n <= LIMIT",
        "c.n > 3",
        "missing(c.m)",
        "!missing(c.m)",
        "c.m != 1",
        "Band(c.n, _, _)",
        "!Band(c.m, _, 2)",
        "Band[c.n].x = 2",
        "!(Band[c.n].x = 2)",
        "(forall i: i in c.items => i.size > 0)",
        "(forall i: i in c.items => i.grade = 1)",
        "!(exists i: i in c.items & i.grade = 2)",
        "(exists i: i in c.items & missing(i.grade))",
    ],
    &[
        "missing(c.rate)",
        "!missing(c.rate)",
        "c.rate = 1",
        "c.rate != 1",
        "(c.rate > 1 | missing(c.rate))",
    ],
    &[
        "F in c.flags",
        "!(F in c.flags)",
        "!(G in c.flags)",
        "(G in c.flags | !(G in c.flags))",
        "!(F in c.flags & c.n > 1)",
        "len(c.flags) = 0",
        "(forall f: f in c.flags => f = F)",
    ],
    &["missing(c.total)", "c.total > 1", "c.total <= 1", "c.total = c.rate"],
];
const TERMS: [&[&str]; 3] = [
    &[
        "1",
        "LIMIT",
        "IDK",
        "c.m",
        "shift(c.n)",
        "shift(c.m)",
        "Band[c.n].x",
        "(c.m if c.n > 1 else 1)",
        "max([i.size for i in c.items])",
        "sum([i.grade for i in c.items])",
        "len([i for i in c.items if i.grade = 1])",
    ],
    &["c.rate", "(1 if missing(c.rate) else 2)", "(1 if c.rate > 1 else 2)"],
    &["len(c.flags)", "(1 if F in c.flags else 2)", "len([f for f in c.flags if f != F])"],
];
const RULES_PER_DECISION: usize = 3;
const STATEMENT_COUNT: usize = DEFINITIONS.len() + 5 * RULES_PER_DECISION;

fn choose_text(groups: &[&[&'static str]], rng: &mut Pcg64) -> &'static str {
    groups.choose(rng).unwrap().choose(rng).unwrap()
}

fn generate_statement(index: usize, rng: &mut Pcg64) -> String {
    let Some(rule_index) = index.checked_sub(DEFINITIONS.len()) else {
        return choose_text(&[DEFINITIONS[index]], rng).to_owned();
    };
    let Some(stage) = (rule_index / RULES_PER_DECISION).checked_sub(1) else {
        return format!("default r{index}: {};", choose_text(&[ITEM_RULES], rng));
    };
    let condition_count = *[0, 1, 1, 2].choose(rng).unwrap();
    let mut conditions =
        Vec::from_iter((0..condition_count).map(|_| choose_text(&CONDITIONS[..=stage], rng)));
    let conclusion = match stage {
        0 if [true, false, false].choose(rng) == Some(&true) => {
            conditions.push("Rate(c.n, v)");
            "c.rate = v".to_owned()
        }
        0 => format!("c.rate = {}", choose_text(&TERMS[..1], rng)),
        1 => choose_text(&[&["F in c.flags", "G in c.flags", "!(F in c.flags)"]], rng).to_owned(),
        2 => format!("c.total = {}", choose_text(&TERMS, rng)),
        _ => format!("c.result = {}", choose_text(&[&["A", "B", "A", "B", "IDK"]], rng)),
    };
    let arrow = if conditions.is_empty() { "" } else { " => " };
    format!("default r{index}: {}{arrow}{conclusion};", conditions.join(" & "))
}

/// Returns every valid input that has at most two items, apart from the order of the items.
fn list_inputs(theory: &Theory) -> Vec<(String, Input<'_>)> {
    let size_lists: [&[i64]; 10] =
        [&[], &[0], &[1], &[2], &[0, 0], &[0, 1], &[0, 2], &[1, 1], &[1, 2], &[2, 2]];
    let mut inputs = Vec::new();
    for sizes in size_lists {
        let items = Vec::from_iter(sizes.iter().map(|size| json!({"size": size})));
        for n in 0..=3 {
            for m in [None, Some(1), Some(2)] {
                let case = json!({"n": n, "m": m, "items": items});
                inputs.push((case.to_string(), theory.input(&case).unwrap()));
            }
        }
    }
    inputs
}

/// Returns the value of `decision` and the deciding rule, or `None` on an evaluation error.
fn ask_decision<'t>(
    theory: &'t Theory,
    input: &Input,
    decision: &str,
) -> Option<(Option<Value>, Option<&'t str>)> {
    let (answer, because) = theory.ask_because(input.query(decision)).ok()?;
    Some((answer.value().cloned(), because.first().copied()))
}

fn assert_valid_input(theory: &Theory, example: &Example) {
    if let Err(error) = theory.input_of_json(&example.to_string()) {
        panic!("{example} is not a valid input: {error}\n{theory}");
    }
}

/// Returns the number of proved claims.
fn check_audit(theory: &Theory, source: &str) -> usize {
    let audit = Audit::of(theory).unwrap();
    let examples = audit.gaps.iter().map(|gap| &gap.example);
    examples
        .chain(audit.overlaps.iter().map(|overlap| &overlap.example))
        .for_each(|example| assert_valid_input(theory, example));
    let is_dead = |rule: &str| audit.dead.iter().any(|dead| dead.rule == rule);
    let is_proved_total = |decision: &str| {
        let may_abstain = source.contains(&format!("c.{decision} = IDK"))
            && !source.lines().any(|line| line.contains(decision) && line.contains("required"));
        !may_abstain
            && audit.gaps.iter().all(|gap| gap.decision != decision)
            && audit.unsure.iter().all(|entry| entry.decision.as_deref() != Some(decision))
    };
    let total_decisions =
        Vec::from_iter(SCALAR_DECISIONS.into_iter().filter(|name| is_proved_total(name)));
    for (case, input) in list_inputs(theory) {
        for decision in SCALAR_DECISIONS {
            let Some((value, rule)) = ask_decision(theory, &input, decision) else { continue };
            assert!(
                value.is_some() || !total_decisions.contains(&decision),
                "the audit omits a gap in `{decision}` on {case}\n{source}"
            );
            assert!(
                value.is_none() || !rule.is_some_and(is_dead),
                "the dead rule {rule:?} decides {case}\n{source}"
            );
        }
        for decision in theory.decide(&input).iter().flat_map(|decisions| decisions.iter()) {
            let rule = decision.because().first().copied();
            assert!(!rule.is_some_and(is_dead), "the dead rule {rule:?} decides {case}\n{source}");
        }
    }
    audit.dead.len() + total_decisions.len()
}

/// Returns the number of proved claims.
fn check_diff(old: &Theory, new: &Theory) -> usize {
    let difference = Difference::between(old, new).unwrap();
    difference.witnesses.iter().for_each(|witness| assert_valid_input(new, &witness.example));
    let unchanged_decisions = Vec::from_iter(SCALAR_DECISIONS.into_iter().filter(|&decision| {
        difference.witnesses.iter().all(|witness| witness.decision != decision)
            && difference.unsure.iter().all(|entry| entry.decision.as_deref() != Some(decision))
    }));
    for ((case, old_input), (_, new_input)) in list_inputs(old).iter().zip(&list_inputs(new)) {
        let versions = [(old, old_input), (new, new_input)];
        for decision in &unchanged_decisions {
            if let [Some((old_value, _)), Some((new_value, _))] =
                versions.map(|(theory, input)| ask_decision(theory, input, decision))
            {
                assert_eq!(old_value, new_value, "`{decision}` on {case}\n{old}\n{new}");
            }
        }
        if difference.is_equivalent() {
            let [old_result, new_result] = versions
                .map(|(theory, input)| theory.decide(input).ok().map(|decisions| json!(decisions)));
            assert_eq!(old_result, new_result, "{case}\n{old}\n{new}");
        }
    }
    unchanged_decisions.len()
}

#[test]
fn proofs_hold_on_every_input() {
    let seed_count = std::env::var("OPTACC_SEEDS").map_or(4, |count| count.parse().unwrap());
    let (mut audit_claim_count, mut diff_claim_count) = (0, 0);
    for seed in 0..seed_count {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let indices = Vec::from_iter(0..STATEMENT_COUNT);
        let mut statements =
            Vec::from_iter(indices.iter().map(|&index| generate_statement(index, rng)));
        let old_source = format!("{RECORDS}\n{}", statements.join("\n"));
        let mut new_source = old_source.clone();
        while new_source == old_source {
            let index = *indices.choose(rng).unwrap();
            statements[index] = generate_statement(index, rng);
            new_source = format!("{RECORDS}\n{}", statements.join("\n"));
        }
        let [old, new] = [&old_source, &new_source].map(|source| {
            Theory::parse(source).unwrap_or_else(|error| panic!("{error}\n{source}"))
        });
        audit_claim_count += check_audit(&old, &old_source);
        diff_claim_count += check_diff(&old, &new);
    }
    assert!(audit_claim_count > 0 && diff_claim_count > 0, "no proof was checked");
}
