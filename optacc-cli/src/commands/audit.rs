//! `optacc audit`

use std::io::Write;

use anyhow::{Result, ensure};
use optacc_report::upkeep::audit_to_json;
use optacc_upkeep::Audit;

use crate::arguments::{AuditArguments, FindingKind};
use crate::input;

pub fn run(AuditArguments { common, deny }: &AuditArguments, out: &mut dyn Write) -> Result<()> {
    let theory = input::load_theory(common)?;
    input::print_theory_warnings(&theory);
    let audit = Audit::of(&theory)?;
    if common.json {
        writeln!(out, "{}", audit_to_json(&audit))?
    } else {
        write!(out, "{audit}")?
    }

    let count_denied = |kind, count| if deny.contains(&kind) { count } else { 0 };
    let counts = [
        ("rules that can never decide", count_denied(FindingKind::Dead, audit.dead.len())),
        (
            "kinds of input that get no answer",
            audit
                .gaps
                .iter()
                .filter(|gap| gap.is_required || deny.contains(&FindingKind::Gaps))
                .count(),
        ),
        (
            "pairs of rules that can clash",
            count_denied(
                FindingKind::Overlaps,
                audit.overlaps.iter().filter(|overlap| !overlap.has_fallback).count(),
            ),
        ),
        ("questions that are not settled", count_denied(FindingKind::Unsure, audit.unsure.len())),
    ];
    let failures = Vec::from_iter(
        counts
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(findings, count)| format!("{findings}: {count}")),
    );
    ensure!(failures.is_empty(), "the audit failed ({})", failures.join("; "));
    Ok(())
}
