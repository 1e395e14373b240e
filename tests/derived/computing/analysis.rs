//! The claims of `audit` and `diff` about all inputs, against the results on random inputs.

use optacc::upkeep::{Audit, Difference};
use optacc::{ErrorKind, Theory};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::{Value as Json, json};

use super::*;

define_order!();

/// Each text, and what a mutation replaces it with.
const REPLACEMENTS: [(&str, &str); 16] = [
    (" < ", " <= "),
    (" >= ", " > "),
    (" != ", " = "),
    (" + ", " - "),
    (" * ", " + "),
    (" & ", " | "),
    ("min(", "max("),
    ("max(", "min("),
    ("= Red", "= Blue"),
    ("!(", "("),
    (" 0", " 1"),
    (" 1", " 2"),
    (" 2", " 3"),
    (" 3", " 2"),
    (" 4", " 5"),
    ("(1", "(2"),
];

/// Makes one small edit to a statement of `source` that is not a declaration.
fn mutate_rulebook(source: &str, rng: &mut Pcg64) -> (String, Theory) {
    loop {
        let mut lines = Vec::from_iter(source.lines().map(str::to_owned));
        let index = rng.random_range(0..lines.len());
        let (line, (old, new)) = (&mut lines[index], REPLACEMENTS.choose(rng).unwrap());
        let offsets = Vec::from_iter(line.match_indices(old).map(|(offset, _)| offset));
        let is_declaration = ["record", "decide", "table"]
            .iter()
            .any(|keyword| line.trim_start().starts_with(keyword));
        let Some(&offset) = offsets.choose(rng).filter(|_| !is_declaration) else { continue };
        line.replace_range(offset..offset + old.len(), new);
        if let Ok(theory) = Theory::parse(&lines.join("\n")) {
            return (lines.swap_remove(index), theory);
        }
    }
}

/// The decisions as JSON, or `None` on an error of any kind.
fn decide_to_json(theory: &Theory, order: &Order) -> Option<Json> {
    Some(json!(theory.decide(&theory.input(order).ok()?).ok()?))
}

#[test]
fn diff_finds_the_changes_that_random_inputs_reveal() {
    let (mut revealed_count, mut missed_seeds) = (0, Vec::new());
    for seed in 0..get_seed_count(16) {
        let source = generate_rulebook(seed).to_string();
        let old = Theory::parse(&source).unwrap();
        let (edit, new) = mutate_rulebook(&source, &mut Pcg64::seed_from_u64(seed));

        let is_changed = |order: &Order| decide_to_json(&old, order) != decide_to_json(&new, order);
        let Some(order) = generate_orders(seed).take(10_000).find(is_changed) else { continue };
        let difference = Difference::between(&old, &new).unwrap();
        assert!(
            !difference.is_equivalent(),
            "seed {seed}\n{source}\nedited to\n{edit}\n{}",
            json!(order)
        );
        revealed_count += 1;
        missed_seeds.extend(difference.witnesses.is_empty().then_some(seed));
    }
    println!("{revealed_count} changes, with no example for the seeds {missed_seeds:?}");
    assert!(revealed_count > 0, "no mutation changed a result");
    assert!(
        20 * missed_seeds.len() <= revealed_count,
        "no example for the seeds {missed_seeds:?}, of {revealed_count} changes"
    );
}

#[test]
fn audit_proofs_hold_on_random_inputs() {
    let mut dead_count = 0;
    for seed in 0..get_seed_count(5) {
        let source = generate_rulebook(seed).to_string();
        let theory = Theory::parse(&source).unwrap();
        let audit = Audit::of(&theory).unwrap();
        dead_count += audit.dead.len();
        let gap_names = audit
            .gaps
            .iter()
            .map(|gap| &gap.decision)
            .chain(audit.unsure.iter().filter_map(|entry| entry.decision.as_ref()));
        let gap_names = Vec::from_iter(gap_names.filter_map(|path| path.rsplit('.').next()));
        for order in generate_orders(seed).take(300) {
            let context = || format!("seed {seed}\n{source}\n{}\n{audit}", json!(order));
            let decisions = match theory.input(&order).and_then(|input| theory.decide(&input)) {
                Ok(decisions) => decisions,
                Err(error) => {
                    assert!(
                        error.kind() == ErrorKind::Data || !gap_names.is_empty(),
                        "{error}\n{}",
                        context()
                    );
                    continue;
                }
            };
            for (path, decision) in decisions.list_with_paths() {
                let decider = decision.because().first().copied();
                assert!(
                    audit.dead.iter().all(|dead| Some(&*dead.rule) != decider),
                    "{decider:?} decides {path}\n{}",
                    context()
                );
                let is_gap = decision.value().is_none() && decider.is_none();
                assert!(
                    !is_gap || gap_names.contains(&decision.field()),
                    "{path} has no value\n{}",
                    context()
                );
            }
        }
    }
    assert!(dead_count > 0, "no proof was checked");
}
