//! Rules that search text match the results of the `regex` crate and `str`, on every evaluation path.

use std::sync::Arc;

use optacc::{Columns, Limits, Theory, Value, fact, query};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use regex::Regex;

/// Not in NFC, the form to which the cells of a row are normalized.
const KELVIN_SIGN: &str = "\u{212a}";
/// Includes letters with special case mappings, and a non-ASCII digit.
const PIECES: [&str; 14] =
    ["ab", "Ab", "k", "K", KELVIN_SIGN, "ſ", "s", "é", "É", "İ", "7", "٣", " ", "; "];

fn generate_text(rng: &mut Pcg64, max_pieces: usize) -> String {
    let is_ascii = rng.random_bool(0.6);
    let pieces = (0..rng.random_range(1..=max_pieces)).map(|_| *PIECES.choose(rng).unwrap());
    pieces.map(|piece| if is_ascii && !piece.is_ascii() { "c" } else { piece }).collect()
}

fn generate_pattern(rng: &mut Pcg64, depth: usize) -> String {
    let generate_subpattern = |_| match rng.random_range(0..if depth == 0 { 5 } else { 9 }) {
        0..=2 => generate_text(rng, 2),
        3 => (*[r"\d", r"\w", "[ks]", "[^;]", "."].choose(rng).unwrap()).to_owned(),
        4 => (*[r"\b", r"\B", "^", "$", r"\d+", r"\s?"].choose(rng).unwrap()).to_owned(),
        5 => format!("({}|{})", generate_pattern(rng, depth - 1), generate_pattern(rng, depth - 1)),
        6 => format!("(?i:{})", generate_pattern(rng, depth - 1)),
        _ => format!(
            "(?:{}){}",
            generate_pattern(rng, depth - 1),
            ["?", "+", "*", "{2}", "{0,2}", "{2,5}?"].choose(rng).unwrap()
        ),
    };
    (0..2 + depth % 2).map(generate_subpattern).collect()
}

/// A reference implementation of a rule: returns its conclusion for a text, or `None` if it does not apply.
type ReferenceRule = Box<dyn Fn(&str) -> Option<String>>;
type TextPredicate = Box<dyn Fn(&str) -> bool>;

fn generate_rule(rng: &mut Pcg64, rule_number: usize) -> (String, ReferenceRule) {
    let (pattern, substring, other_substring) =
        (generate_pattern(rng, 2), generate_text(rng, 3), generate_text(rng, 3));
    let (regex, label) = (Regex::new(&pattern).unwrap(), format!("R{rule_number}"));
    let (condition, predicate): (String, TextPredicate) = match rng.random_range(0..8) {
        0 => {
            let template = if regex.captures_len() > 1 { "<${0}|${1}>" } else { "<${0}>" };
            let rule = format!("v = extract(x.line, r\"{pattern}\", \"{template}\") => x.kind = v");
            let extract = move |text: &str| {
                let mut expanded = String::new();
                regex.captures(text)?.expand(template, &mut expanded);
                Some(expanded)
            };
            return (rule, Box::new(extract));
        }
        1 => (
            format!("contains(lower(x.line), \"{substring}\")"),
            Box::new(move |text| text.to_lowercase().contains(&substring)),
        ),
        2 => (
            format!("starts_with(trim(x.line), \"{substring}\")"),
            Box::new(move |text| text.trim().starts_with(&substring)),
        ),
        3 => (
            format!("w in [\"{substring}\", \"{other_substring}\"] & contains(x.line, w)"),
            Box::new(move |text| text.contains(&substring) || text.contains(&other_substring)),
        ),
        4 => (
            format!("ends_with(x.line, \"{substring}\") & !matches(x.line, r\"{pattern}\")"),
            Box::new(move |text| text.ends_with(&substring) && !regex.is_match(text)),
        ),
        _ => {
            (format!("matches(x.line, r\"{pattern}\")"), Box::new(move |text| regex.is_match(text)))
        }
    };
    (
        format!("{condition} => x.kind = \"{label}\""),
        Box::new(move |text| predicate(text).then(|| label.clone())),
    )
}

#[test]
fn first_matching_search_rule_decides() {
    let (mut decided_count, mut row_count) = (0, 0);
    for seed in 0..40 {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let rule_count = if seed % 20 == 0 { 300 } else { 12 };
        let rules =
            Vec::from_iter((0..rule_count).map(|rule_number| generate_rule(rng, rule_number)));
        let statements = rules
            .iter()
            .enumerate()
            .map(|(index, rule)| format!("default r{index}: {};\n", rule.0));
        let source = format!(
            "record Log {{ line: text }}\ndecide Log.kind: text;\n{}",
            String::from_iter(statements)
        );
        let mut theory = Theory::parse(&source).unwrap();
        theory
            .set_order(&Vec::from_iter((0..rule_count).rev().map(|index| format!("r{index}"))))
            .unwrap();
        let columns = Columns::new(&theory, &["line"], "kind");
        assert!(columns.is_ok() || source.contains(KELVIN_SIGN));
        let columns = columns.ok();
        for _ in 0..150 {
            let line = generate_text(rng, 9);
            let expected = rules.iter().rev().find_map(|rule| rule.1(&line)).map(Value::from);
            let input = theory.input(&serde_json::json!({ "line": line })).unwrap();
            let mut results = vec![
                theory
                    .ask(query!(kind(X, ?v)).given(vec![fact!(line("X", &line))]))
                    .unwrap()
                    .value()
                    .cloned(),
                theory.decide(&input).unwrap().get_as("kind").unwrap(),
            ];
            if let Some(columns) = columns.as_ref().filter(|_| !line.contains(KELVIN_SIGN)) {
                let (query, _) = columns.row(vec![Some(Value::from(&line))]).unwrap();
                results.push(theory.ask(query).unwrap().value().cloned());
                row_count += 1;
            }
            assert!(
                results.iter().all(|result| *result == expected),
                "{line:?} gives {results:?}, not {expected:?}, under\n{source}"
            );
            decided_count += usize::from(expected.is_some());
        }
    }
    assert!((1000..5500).contains(&decided_count), "{decided_count} texts were decided");
    assert!(row_count >= 300, "{row_count} texts were asked as rows");
}

#[test]
fn fold_matches_accented_words() {
    let words = ["cafe", "resume", "naive", "office", "strasse", "uber", "nino"];
    let rules = words.map(|word| {
        format!("default {word}_rule: contains(fold(x.line), \"{word}\") => x.word = \"{word}\";")
    });
    let theory = Theory::parse(&format!("decide word: text; {}", rules.concat())).unwrap();
    for (line, word) in
        [("Le CAFÉ", "cafe"), ("re\u{301}sume\u{301}", "resume"), ("oﬃce", "office")]
    {
        let answer = theory.ask(query!(word(X, ?v)).given(vec![fact!(line("X", line))])).unwrap();
        assert_eq!(answer.label(), word);
    }
}

#[test]
fn rule_index_skips_searches_that_cannot_match() {
    let rules = (0..2000).map(|index| {
        format!("default r{index}: matches(x.line, r\"code {index}-\\d+\") => x.kind = {index};")
    });
    let mut theory =
        Theory::parse(&format!("decide kind: integer; {}", String::from_iter(rules))).unwrap();
    // One search of `line` costs 2,500 steps.
    theory.set_limits(Limits { steps: 30_000, ..Limits::default() });
    let line = format!("{} code 1999-7", "x".repeat(10_000));
    assert_eq!(
        theory.ask(query!(kind(X, ?v)).given(vec![fact!(line("X", line))])).unwrap().label(),
        "1999"
    );
}

#[test]
fn table_patterns_return_same_answers_when_repeated() {
    let theory = Theory::parse(
        r#"fact Code(r"^A\d+$", Letter), Code(r"\d{3}", Digits);
        fact Code(p, k) & Seen(t) & matches(t, p) => Kind(t, k);"#,
    )
    .unwrap();
    for (text, kind) in [("A1", "Letter"), ("B123", "Digits"), ("B1", "IDK")].repeat(2) {
        assert_eq!(
            theory.ask(query!(Kind({text}, ?k)).given(vec![fact!(Seen(text))])).unwrap().label(),
            kind
        );
    }
}

#[test]
fn procedure_matches_prover_on_rows() {
    let theory = Theory::parse(
        r#"decide band: Low | High; decide fee: decimal; decide note: text; decide tags: [text];
        fact Rate("DE", 0.19), Rate("FR", 0.2);
        default big: o.total * 2 > 150 & o.country != "US" => o.band = High;
        default late: o.due < date("2024-03-01") => o.band = High;
        default low: o.total > 0 => o.band = Low;
        default taxed: o.band = High & Rate(o.country, r) => o.fee = round(o.total * r, 2);
        default flat: o.band = Low & missing(o.due) => o.fee = 3;
        default coded: o.band = High => o.note = o.code;
        default abroad: o.country != "US" => o.country in o.tags;
        default dear: o.fee > 14 => "dear" in o.tags;"#,
    )
    .unwrap();
    let rng = &mut Pcg64::seed_from_u64(0);
    let column_values = [
        ["0", "12.5", "75", "80.25"].map(|total| Value::number(total).unwrap()).to_vec(),
        ["DE", "FR", "US", "IT"].map(Value::from).to_vec(),
        ["2024-02-29", "2024-03-01"].map(|due| Value::date(due).unwrap()).to_vec(),
        vec![Value::from("A7"), Value::from(7)],
    ];
    for label in ["band", "fee", "note", "tags"] {
        let columns = Columns::new(&theory, &["total", "country", "due", "code"], label).unwrap();
        for _ in 0..400 {
            let row = column_values
                .iter()
                .map(|choices| choices.choose(rng).cloned().filter(|_| rng.random_bool(0.8)));
            let (query, _) = columns.row(row.collect()).unwrap();
            // A cancellable query bypasses the procedure and runs on the prover.
            let prover_query = query.clone().stop_when(Arc::default());
            assert_eq!(theory.ask_because(&query), theory.ask_because(&prover_query));
            assert_eq!(theory.decide_row([query]), theory.decide_row([prover_query]));
        }
    }
}
