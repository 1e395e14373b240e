//! `check_theory`, and `decide_with` under a theory that was edited after the program was built.

use optacc::{Decide, ErrorKind, Result, Theory};

#[derive(Decide)]
#[optacc(theory {
    record Bag { kilos: integer in 0..=50 }
    record Trip { gate: text, bags: [Bag] }
    decide Bag.handling: Belt | Manual required;
    decide Trip.lounge: text;
    decide Trip.fee: integer;
    default heavy: b.kilos > 23 => b.handling = Manual;
    default light: b.handling = Belt;
    default nearest: t.lounge = t.gate;
    default charged: t.fee = 40 * len([b for b in t.bags if b.handling = Manual]);
})]
struct Trip {
    gate: &'static str,
    bags: Vec<Bag>,
}

struct Bag {
    kilos: u8,
}

fn make_trip() -> Trip {
    Trip { gate: "B7", bags: vec![Bag { kilos: 9 }, Bag { kilos: 31 }] }
}

fn edit_theory(old_text: &str, new_text: &str) -> Theory {
    let mut text = Trip::theory().to_string();
    text.truncate(text.rfind("order ").unwrap());
    assert!(text.contains(old_text), "`{old_text}` is not in {text}");
    Theory::parse(&text.replace(old_text, new_text)).unwrap()
}

#[test]
fn incompatible_theory_is_rejected_for_every_input() {
    for (old_text, new_text, cause) in [
        (
            "Belt | Manual",
            "Belt | Manual | Freight",
            "`Bag.handling` has the new variant `Freight`",
        ),
        ("Manual required", "Manual", "`Bag.handling` is no longer `required`"),
        ("fee: integer", "fee: decimal", "`Trip.fee` is `decimal`, not `integer`"),
        ("default nearest: t.lounge = t.gate;", "", "`Trip.lounge` has no rules"),
        ("lounge", "room", "`Trip.lounge` is not decided"),
        ("= t.gate", "= lower(t.gate)", "`Trip.lounge` may be a computed text"),
        (
            "decide Trip.fee",
            "decide Trip.seat: text required; decide Trip.fee",
            "`Trip.seat` is `required`, but no rule",
        ),
        ("0..=50", "0..=32", "differ in the field `Bag.kilos`"),
    ] {
        let theory = edit_theory(old_text, new_text);
        let error = Trip::check_theory(&theory).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(make_trip().decide_with(&theory).unwrap_err(), error);
        assert_eq!(make_trip().trace_with(&theory).unwrap_err(), error);
        assert_eq!(make_trip().account_with(&theory, "fee").unwrap_err(), error);
    }
}

#[test]
fn decisions_are_matched_by_name_on_every_route() -> Result<()> {
    let (trip, further_decisions) =
        (make_trip(), "decide Trip.late: bool; decide Bag.tag: integer; decide Bag.handling");
    // A predicate that is reasoned about by cases leaves the record with no procedure.
    let prover_rules =
        "fact Rain | Snow; default wet: Rain & t.gate = \"A\" => t.lounge = \"Z\"; default nearest";
    for (old_text, new_text) in [
        ("Belt | Manual", "Manual | Belt"),
        ("decide Bag.handling", further_decisions),
        ("default nearest", prover_rules),
    ] {
        let theory = edit_theory(old_text, new_text);
        Trip::check_theory(&theory)?;
        assert_eq!(trip.decide_with(&theory)?, trip.decide()?, "{new_text}");
        let trace = trip.trace_with(&theory)?;
        assert_eq!(
            trace.get("bags[1].handling").unwrap().fired()[0].read()[0].name(),
            "bags[1].kilos"
        );
        let overweight = Trip { gate: "A1", bags: vec![Bag { kilos: 51 }] };
        assert_eq!(overweight.decide_with(&theory).unwrap_err().kind(), ErrorKind::Data);
    }
    Ok(())
}

#[test]
fn trace_and_account_use_the_reloaded_rules() -> Result<()> {
    let (trip, theory) = (make_trip(), edit_theory("> 23", "> 5"));
    assert_eq!(trip.decide_with(&theory)?.fee, Some(80));
    assert_eq!(trip.trace_with(&theory)?.get("fee").unwrap().values(), [80.into()]);
    assert_eq!(trip.account_with(&theory, "fee")?.values, [80.into()]);
    assert_eq!(trip.account("fee")?.values, [40.into()]);
    Ok(())
}

#[test]
fn decision_of_inner_record_cannot_be_asked_of_its_container() -> Result<()> {
    let trip = make_trip();
    for error in [
        trip.account("handling").unwrap_err(),
        Trip::theory().ask(trip.input()?.query("handling")).unwrap_err(),
    ] {
        assert!(
            error.to_string().starts_with("`handling` is a decision about `Bag`, not `Trip`"),
            "{error}"
        );
    }
    Ok(())
}
