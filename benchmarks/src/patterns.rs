//! Generated regular expressions over generated texts, compared with `regex-filtered`, the engine of `ua-parser`.

use anyhow::{Result, ensure};
use optacc::{Columns, Theory, Value};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::generated::format_lines;
use crate::timing::{
    WorkDirectory, build_optacc_command, run_on_each, time_best_of_three, time_once,
};

const TEXT_COUNT: usize = 50_000;

fn generate_word(rng: &mut Pcg64) -> String {
    (0..rng.random_range(4..9)).map(|_| rng.random_range('a'..='z')).collect()
}

/// A pattern, and a piece of text that it matches.
fn generate_pattern(rng: &mut Pcg64) -> [String; 2] {
    let (first, second) = (generate_word(rng), generate_word(rng));
    match rng.random_range(0..4) {
        0 => [format!(r"{first}/\d+\.\d+"), format!("{first}/4.11")],
        1 => [format!(r"(?i)\b(?:{first}|{second})\b"), second.to_uppercase()],
        2 => [format!(r"{first}[^;]{{1,40}}{second}"), format!("{first} for {second}")],
        _ => [format!(r"; ?{first}-[A-Z]\d{{3}}"), format!("; {first}-K209")],
    }
}

fn print_row(pattern_count: usize) -> Result<()> {
    let mut rng = Pcg64::seed_from_u64(0);
    let patterns = Vec::from_iter((0..pattern_count).map(|_| generate_pattern(&mut rng)));
    // Each text has 12 words, and 90% of the texts also have a substring that some pattern matches.
    let generate_text = |index| {
        let mut words = Vec::from_iter((0..12).map(|_| generate_word(&mut rng)));
        if index % 10 > 0 {
            words.insert(
                rng.random_range(0..12),
                patterns[rng.random_range(0..pattern_count)][1].clone(),
            );
        }
        words.join(" ")
    };
    let texts = Vec::from_iter((0..TEXT_COUNT).map(generate_text));
    let rules = format_lines(patterns.iter().enumerate(), |(index, [pattern, _])| {
        format!("default r{index}: matches(x.line, r#\"{pattern}\"#) => x.kind = {index};")
    });
    let rules = format!("decide kind: integer;\n{rules}");

    let (theory, load_seconds) = time_once(|| Ok(Theory::parse(&rules)?))?;
    let columns = Columns::new(&theory, &["line"], "kind")?;
    let match_with_optacc = |text: &String| {
        let answer = theory.ask(columns.row(vec![Some(text.into())])?.0)?;
        Ok::<_, optacc::Error>(answer.value().and_then(Value::as_i64).map(|index| index as usize))
    };
    let (peer, peer_load_seconds) = time_once(|| {
        Ok(regex_filtered::Builder::new()
            .push_all(patterns.iter().map(|pattern| &pattern[0]))?
            .build()?)
    })?;
    let match_with_peer = |text: &String| peer.matching(text).next().map(|(index, _)| index);
    for text in &texts {
        ensure!(match_with_optacc(text)? == match_with_peer(text), "the results for {text} differ");
    }
    let times = [
        time_best_of_three(|| run_on_each(&texts, match_with_optacc))?,
        time_best_of_three(|| run_on_each(&texts, |text| Ok(match_with_peer(text))))?,
    ];
    let [optacc_micros, peer_micros] =
        times.map(|(item_count, seconds)| 1e6 * seconds / item_count as f64);

    let directory = WorkDirectory::new()?;
    directory.write_file("rules.thy", &rules)?;
    directory
        .write_file("texts.csv", &("line\n".to_owned() + &*format_lines(&texts, String::clone)))?;
    let (_, command_seconds) = directory.time_command_best_of_three(|| {
        build_optacc_command("ask rules.thy --rows texts.csv --threads 1")
    })?;
    println!(
        "| {pattern_count} | {optacc_micros:.2} µs | {peer_micros:.2} µs ({:.1}×) | {load_seconds:.2} s | {peer_load_seconds:.2} s | {command_seconds:.2} s |",
        peer_micros / optacc_micros
    );
    Ok(())
}

pub fn print_table() -> Result<()> {
    println!(
        "| patterns | one text | `regex-filtered` | loading | its loading | the command, in all |\n|---|---|---|---|---|---|"
    );
    [100, 1000, 10_000].into_iter().try_for_each(print_row)
}
