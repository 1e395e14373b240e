//! `optacc check`

use std::io::Write;

use anyhow::Result;
use optacc_report::format_count;
use optacc_report::json::theory_to_json;

use crate::arguments::CheckArguments;
use crate::input;

pub fn run(CheckArguments { common, plan }: &CheckArguments, out: &mut dyn Write) -> Result<()> {
    let theory = input::load_theory(common)?;
    input::print_theory_warnings(&theory);
    let (hypothesis_count, warnings) = (theory.hypotheses().len(), theory.warnings());
    if common.json {
        writeln!(out, "{}", theory_to_json(&theory, *plan))?;
    } else {
        if *plan {
            theory.plans().iter().try_for_each(|plan| writeln!(out, "{plan}"))?;
        }
        writeln!(
            out,
            "ok: {}, {}",
            format_count(hypothesis_count, "hypothesis", "hypotheses"),
            format_count(warnings.len(), "warning", "warnings")
        )?;
    }
    Ok(())
}
