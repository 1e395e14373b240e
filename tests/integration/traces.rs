//! Traces, and the errors that a procedure reports itself. Each struct is derived with the engine and without it.

use optacc::__macros::DecideWithoutEngine;
use optacc::{Decide, ErrorKind, PlanKind, ReadKind, Result, Theory};

macro_rules! define_shipment {
    ($module:ident, $derive:path) => {
        mod $module {
            #[derive($derive)]
            #[optacc(theory("tests/integration/shipment.thy"))]
            pub struct Shipment {
                pub zone: &'static str,
                pub split: i64,
                pub parcels: Vec<super::Parcel>,
            }
        }
    };
}

define_shipment!(with_engine, super::Decide);
define_shipment!(without_engine, super::DecideWithoutEngine);

struct Parcel {
    grams: i64,
}

/// The trace or the error, which must not depend on the derive, and must agree with `decide`.
fn trace_shipment(zone: &'static str, split: i64, weights: &[i64]) -> Result<optacc::Trace> {
    let make_parcels = || weights.iter().map(|&grams| Parcel { grams }).collect();
    let (shipment, standalone) = (
        with_engine::Shipment { zone, split, parcels: make_parcels() },
        without_engine::Shipment { zone, split, parcels: make_parcels() },
    );
    let (trace, standalone_trace) = (shipment.trace(), standalone.trace());
    assert_eq!(
        trace.as_ref().map_err(optacc::Error::kind),
        standalone_trace.as_ref().map_err(optacc::Error::kind)
    );
    assert_eq!(shipment.decide().err().as_ref(), trace.as_ref().err());
    assert_eq!(standalone.decide().err(), standalone_trace.err());
    assert_eq!(format!("{:?}", shipment.decide().ok()), format!("{:?}", standalone.decide().ok()));
    trace
}

#[test]
fn trace_names_items_rows_and_values() -> Result<()> {
    insta::assert_snapshot!(trace_shipment("EU", 2, &[300, 4000])?);
    Ok(())
}

#[test]
fn trace_names_the_term_with_no_value() -> Result<()> {
    let trace = trace_shipment("EU", 1, &[300, 31_000])?;
    let find_missing_read = |field| {
        let decision = trace.get(field).unwrap();
        assert!(decision.values().is_empty());
        let read =
            decision.examined()[0].read().iter().find(|read| read.value().is_none()).unwrap();
        (read.name(), read.kind())
    };
    assert_eq!(find_missing_read("total"), ("parcels[1].postage", ReadKind::Field));
    assert_eq!(find_missing_read("parcels[1].postage"), ("Tariff[31000].price", ReadKind::Row));
    Ok(())
}

#[test]
fn customer_account_has_no_source_text_or_table_rows() -> Result<()> {
    let account = trace_shipment("EU", 2, &[300, 4000])?.for_customer("share")?;
    let json = serde_json::to_string(&account).unwrap();
    assert!(
        ["shipment.thy", "default", "Tariff", "sum(", "20000", "priced"]
            .iter()
            .all(|secret| !json.contains(secret)),
        "{json}"
    );
    insta::assert_snapshot!(account);
    Ok(())
}

#[test]
fn procedure_reports_its_own_errors() {
    for (zone, split, weights, kind, cause) in [
        (
            "US",
            1,
            &[300][..],
            ErrorKind::Undecided,
            "`carrier` is in doubt, because `routed` (tests/integration/shipment.thy:",
        ),
        (
            "XX",
            1,
            &[300],
            ErrorKind::Undecided,
            "`carrier` is required, but no rule gives it a value",
        ),
        ("EU", 0, &[300], ErrorKind::BuiltIn, "4.5 / 0"),
        ("EU", 1, &[300, -1], ErrorKind::Data, "in `shipment.parcels[1].grams`, -1"),
    ] {
        let error = trace_shipment(zone, split, weights).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
    }
}

#[test]
fn trace_of_a_long_list_has_every_item() -> Result<()> {
    let trace = trace_shipment("EU", 1, &Vec::from_iter(1..=5000))?;
    let reads = trace.get("total").unwrap().fired()[0].read();
    assert_eq!(reads.iter().filter(|read| read.kind() == ReadKind::Field).count(), 5000);
    assert_eq!(trace.get("weights").unwrap().values().len(), 5000);
    Ok(())
}

#[test]
fn nested_lists_and_whole_list_comparisons_have_a_procedure() -> Result<()> {
    let theory = Theory::parse(
        "record Part { mass: integer } record Crate { sealed: bool, parts: [Part] } record Load { crates: [Crate] }
         decide Load.weight: integer; decide Load.marks: [Open | Empty]; decide Load.only_open: bool;
         default weighed: l.weight = sum([p.mass for c, p: c in l.crates & p in c.parts & (c.sealed | p.mass > 2)]);
         default open: c in l.crates & !c.sealed => Open in l.marks;
         default empty: c in l.crates & c.parts = [] => Empty in l.marks;
         default exact: l.marks = [Open] => l.only_open;
         default other: !l.only_open;",
    )?;
    assert_eq!(theory.plans().pop().map(|plan| plan.kind), Some(PlanKind::Procedure));
    let open_crate = r#"{"sealed": false, "parts": [{"mass": 3}, {"mass": 3}, {"mass": 1}]}"#;
    for (parts, mass, is_only_open) in [(r#"{"mass": 1}, {"mass": 5}"#, 12, true), ("", 6, false)] {
        let input = theory.input_of_json(&format!(
            r#"{{"crates": [{open_crate}, {{"sealed": true, "parts": [{parts}]}}]}}"#
        ))?;
        let decisions = theory.decide(&input)?;
        assert_eq!(
            (decisions.get_as("weight")?, decisions.get_as("only_open")?),
            (Some(mass), Some(is_only_open))
        );
        assert_eq!(
            serde_json::json!(decisions),
            serde_json::json!(theory.decide_by_proving(&input)?)
        );
    }
    Ok(())
}

#[test]
fn evaluation_error_is_reported_only_if_a_decision_depends_on_it() -> Result<()> {
    let theory = Theory::parse(
        "record Bill { guests: integer, large: bool } decide Bill.size: Big | Small; decide Bill.notes: [Split | Tip];
         default shared: 90 / b.guests > 9 => b.size = Big;
         default large: b.large => b.size = Big;
         default small: b.size = Small;
         default split: 90 / b.guests > 9 => Split in b.notes;
         default tip: Tip in b.notes;
         default always_split: b.large => Split in b.notes;",
    )?;
    let input = theory.input_of_json(r#"{"guests": 0, "large": true}"#)?;
    assert_eq!(
        serde_json::json!(theory.decide(&input)?),
        serde_json::json!({"size": "Big", "notes": ["Split", "Tip"]})
    );
    let input = theory.input_of_json(r#"{"guests": 0, "large": false}"#)?;
    for field in ["size", "notes"] {
        assert_eq!(theory.account(input.query(field)).unwrap_err().kind(), ErrorKind::BuiltIn);
    }
    Ok(())
}

#[test]
fn aggregate_over_the_container_is_traced_once() -> Result<()> {
    let theory = Theory::parse(
        "record Stake { units: integer } record Fund { stakes: [Stake] } decide Stake.votes: integer; decide Stake.share: decimal;
         /// Each unit has two votes.
         default doubled: s.votes = 2 * s.units;
         default divided: s in f.stakes => s.share = s.votes / sum([t.votes for t in f.stakes]);",
    )?;
    let trace =
        theory.trace(&theory.input(
            &serde_json::json!({ "stakes": vec![serde_json::json!({ "units": 1 }); 400] }),
        )?)?;
    let read_count: usize = trace
        .decisions()
        .iter()
        .flat_map(|decision| decision.fired())
        .map(|rule| rule.read().len())
        .sum();
    assert!((1500..2000).contains(&read_count), "{read_count}");
    assert_eq!(trace.for_customer("stakes[7].share")?.reasons.len(), 400);
    Ok(())
}
