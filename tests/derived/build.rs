//! Generates random rulebooks, and a struct that derives `Decide` for each. `OPTACC_DERIVED` sets the count.

#[allow(dead_code, reason = "only the tests read the expectations of a `Rulebook`")]
mod rulebook;

#[path = "computing/generator.rs"]
mod generator;
#[allow(dead_code, reason = "only the evaluator reads some parts of a rule")]
#[path = "computing/syntax.rs"]
mod syntax;

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=OPTACC_DERIVED");
    println!("cargo::rerun-if-changed=rulebook.rs");
    println!("cargo::rerun-if-changed=computing/generator.rs");
    println!("cargo::rerun-if-changed=computing/syntax.rs");
    write_rulebooks("routes", 14, |seed| rulebook::generate_rulebook(seed).text)?;
    write_rulebooks("computing", 6, |seed| generator::generate_rulebook(seed).to_string())
}

/// Writes each rulebook of `test_name` to a file, and the calls of `compare_derived!` to `{test_name}_calls.rs`.
fn write_rulebooks(
    test_name: &str,
    default_count: u64,
    generate_text: fn(u64) -> String,
) -> Result<(), Box<dyn Error>> {
    let output_directory = PathBuf::from(std::env::var("OUT_DIR")?);
    let rulebook_count = std::env::var("OPTACC_DERIVED")
        .map_or(Ok(default_count), |rulebook_count| rulebook_count.parse())?;
    let mut calls = String::new();
    for seed in 0..rulebook_count {
        let path = output_directory.join(format!("{test_name}_{seed}.thy"));
        std::fs::write(&path, generate_text(seed))?;
        calls += &format!("compare_derived!({seed}, {path:?});\n");
    }
    Ok(std::fs::write(
        output_directory.join(format!("{test_name}_calls.rs")),
        format!("{{ {calls} }}"),
    )?)
}
