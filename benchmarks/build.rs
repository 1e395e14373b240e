//! Writes the generated rules at three sizes, each as a theory and as the `if` chain that one would write by hand.

#[path = "src/rulebook.rs"]
mod rulebook;

use std::error::Error;
use std::path::PathBuf;

use rulebook::CensusRule;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/rulebook.rs");
    let (output_directory, mut calls) = (PathBuf::from(std::env::var("OUT_DIR")?), String::new());
    for rule_count in [20, 200, 1000] {
        let path = output_directory.join(format!("{rule_count}.thy"));
        std::fs::write(&path, rulebook::format_typed_theory(rule_count))?;
        let chain = String::from_iter((0..rule_count).map(rulebook::generate_rule).map(|CensusRule { text, lower_bound, upper_bound, income }| {
            format!(
                "if p.text{} == {:?} && p.number{} >= {} && p.number{} < {} {{ return Some(Income::{income}); }}\n",
                text.0, text.1, lower_bound.0, lower_bound.1, upper_bound.0, upper_bound.1
            )
        }));
        calls += &format!("census!({rule_count}, {path:?}, |p| {{ {chain} None }});\n");
    }
    Ok(std::fs::write(output_directory.join("calls.rs"), format!("{{ {calls} }}"))?)
}
