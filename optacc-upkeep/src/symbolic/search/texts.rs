//! Generates texts that pass searches and match patterns.

use optacc_runtime::{Test, Value};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::constraint::Constraint;

/// Some texts that may meet `constraints`, shortest first.
pub fn compose_texts(constraints: &[Constraint]) -> Vec<Value> {
    // For each way to match the patterns: the prefix, the words, and the suffix.
    let compose_parts = |variant: usize| {
        let mut parts: [Vec<String>; 3] = Default::default();
        for constraint in constraints {
            let (position, operand) = match constraint {
                Constraint::Text(Test::StartsWith, operand, true)
                | Constraint::Text(Test::Less, operand, false)
                | Constraint::Equal(operand, true) => (0, Some(operand.clone())),
                Constraint::Text(Test::Contains, operand, true) => (1, Some(operand.clone())),
                Constraint::Text(Test::Matches, pattern, true) => {
                    (1, generate_matching_texts(pattern).into_iter().nth(variant))
                }
                Constraint::Text(Test::EndsWith, operand, true) => (2, Some(operand.clone())),
                _ => continue,
            };
            parts[position].extend(operand.as_ref().and_then(Value::as_str).map(str::to_owned));
        }
        for index in [0, 2] {
            parts[index] =
                Vec::from_iter(parts[index].iter().max_by_key(|text| text.len()).cloned());
        }
        parts
    };
    let mut texts = Vec::new();
    for [prefix, words, suffix] in (0..4).map(compose_parts) {
        let joined = [&prefix[..], &words, &suffix].concat().join(" ");
        let padded = [&prefix[..], &["other".to_owned()], &words, &["other".to_owned()], &suffix]
            .concat()
            .join(" ");
        texts.extend([joined.clone(), format!("{joined}1"), padded]);
    }
    texts.retain(|text| !text.is_empty());
    texts.extend(["other 2", "z", "A", ""].map(str::to_owned));
    texts.into_iter().map(Value::from).collect()
}

/// Generates a few texts that the regular expression `pattern` matches.
pub fn generate_matching_texts(pattern: &Value) -> Vec<Value> {
    let Some(Ok(parsed)) = pattern.as_str().map(regex_syntax::parse) else { return Vec::new() };
    let mut rng = Pcg64::seed_from_u64(0);
    (0..4).map(|_| generate_match(&parsed, &mut rng).into()).collect()
}

/// The approximate maximum length of a generated string, in bytes.
const MAX_STRING_BYTES: usize = 1000;

fn generate_match(pattern: &Hir, rng: &mut Pcg64) -> String {
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let is_in_class = |character: &char| {
                class.ranges().iter().any(|range| (range.start()..=range.end()).contains(character))
            };
            String::from_iter(
                ('a'..='z')
                    .chain(' '..='~')
                    .find(is_in_class)
                    .or(class.ranges().first().map(|range| range.start())),
            )
        }
        HirKind::Repetition(repetition) => {
            let once = generate_match(&repetition.sub, rng);
            once.repeat((repetition.min as usize).min(MAX_STRING_BYTES / once.len().max(1)))
        }
        HirKind::Capture(group) => generate_match(&group.sub, rng),
        HirKind::Concat(parts) => parts.iter().map(|part| generate_match(part, rng)).collect(),
        HirKind::Alternation(parts) => {
            parts.choose(rng).map_or(String::new(), |part| generate_match(part, rng))
        }
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
    }
}
