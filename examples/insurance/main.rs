//! Prices a home insurance policy, explains the price, and checks new rates before it uses them.

mod policy;

use optacc::{Date, Decide, Result, Theory};
use policy::{Building, Kind, Loss, Policy, Valuable, Walls};
use rust_decimal::Decimal;

const RULES: &str = include_str!("rules.thy");

fn make_policy() -> Policy {
    let make_valuable = |kind, value: i64| Valuable { kind, value: value.into(), in_safe: false };
    Policy {
        start: Date::constant(2026, 3, 1),
        flood_zone: 2,
        vacant_days: 21,
        excess: Some(Decimal::from(500)),
        alarm: true,
        leak_sensor: false,
        buildings: vec![
            Building { built: 1928, walls: Walls::Brick, rebuild_cost: Decimal::from(320_000) },
            Building { built: 2015, walls: Walls::Timber, rebuild_cost: Decimal::from(25_000) },
        ],
        valuables: vec![
            make_valuable(Kind::Bicycle, 2600),
            make_valuable(Kind::Jewellery, 12_000),
            make_valuable(Kind::Art, 900),
        ],
        losses: vec![Loss { occurred: Date::constant(2023, 11, 20) }],
    }
}

/// The rules with one edit. Fails if this program could not use them for every policy.
fn load_edited_rules(old_text: &str, new_text: &str) -> Result<Theory> {
    let theory = Theory::parse(&RULES.replace(old_text, new_text))?;
    Policy::check_theory(&theory).map(|()| theory)
}

fn main() -> Result<()> {
    let policy = make_policy();
    println!("{:#?}", policy.decide()?);

    let trace = policy.trace()?;
    println!("\nFor the underwriter:\n{trace}");
    println!("\nFor the customer:\n{}", trace.for_customer("premium")?);

    let new_rates = load_edited_rules("null, 1.25", "null, 1.40")?;
    println!("\nAt the new rates: {:?}", policy.decide_with(&new_rates)?.premium);
    if let Err(error) = load_edited_rules("Offer | Survey", "Offer | Defer | Survey") {
        println!("A new outcome is rejected: {error}");
    }
    Ok(())
}

#[test]
fn premium_follows_the_rates_in_force() -> Result<()> {
    // (400 + 55) * 1.20 * 0.81 + 104, and then with 448 in place of 400.
    assert_eq!(make_policy().decide()?.premium, Some(Decimal::new(54_626, 2)));
    let new_rates = load_edited_rules("null, 1.25", "null, 1.40")?;
    assert_eq!(make_policy().decide_with(&new_rates)?.premium, Some(Decimal::new(59_292, 2)));
    assert!(load_edited_rules("Offer | Survey", "Offer | Defer | Survey").is_err());
    Ok(())
}

#[test]
fn tests_in_the_rules_pass() -> Result<()> {
    let theory = Theory::parse(RULES)?;
    let tests = optacc::upkeep::Tests::in_comments(&theory)?;
    assert!(tests.passed() > 0 && tests.failures().is_empty(), "{:?}", tests.failures());
    Ok(())
}
