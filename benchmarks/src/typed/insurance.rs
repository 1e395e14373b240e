//! Generated policies for `examples/insurance`, and its rules written by hand.

use optacc::{Date, List};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rust_decimal::{Decimal, RoundingStrategy};
use serde_json::{Value, json};

use super::policy::{
    Building, Cover, Credits, Hazards, Kind, Outcome, Policy, PolicyBuildingDecisions,
    PolicyDecisions, PolicyValuableDecisions, Valuable, Walls,
};

pub fn generate_policies(count: usize) -> Vec<Value> {
    let rng = &mut Pcg64::seed_from_u64(0);
    Vec::from_iter((0..count).map(|_| generate_policy(rng)))
}

fn choose<T: Copy, const N: usize>(options: [T; N], rng: &mut Pcg64) -> T {
    options[rng.random_range(0..N)]
}

fn generate_date(rng: &mut Pcg64, years: std::ops::Range<i16>) -> String {
    Date::constant(rng.random_range(years), rng.random_range(1..=12), rng.random_range(1..=28))
        .to_string()
}

fn generate_policy(rng: &mut Pcg64) -> Value {
    let buildings = Vec::from_iter((0..rng.random_range(1..=3)).map(|_| {
        json!({ "built": rng.random_range(1900..2025), "walls": choose(["Brick", "Timber"], rng), "rebuild_cost": 500 * rng.random_range(20..2100) })
    }));
    let valuables = Vec::from_iter((0..rng.random_range(0..=4)).map(|_| {
        let value = f64::from(rng.random_range(10_000..1_500_000)) / 100.0;
        json!({ "kind": choose(["Jewellery", "Art", "Bicycle"], rng), "value": value, "in_safe": rng.random_bool(0.5) })
    }));
    let losses = Vec::from_iter(
        (0..rng.random_range(0..=3)).map(|_| json!({ "occurred": generate_date(rng, 2016..2025) })),
    );
    json!({
        "start": generate_date(rng, 2025..2027), "flood_zone": rng.random_range(1..=3), "vacant_days": rng.random_range(0..80),
        "excess": choose([None, Some(250), Some(500)], rng), "alarm": rng.random_bool(0.5), "leak_sensor": rng.random_bool(0.3),
        "buildings": buildings, "valuables": valuables, "losses": losses,
    })
}

fn count_losses(policy: &Policy, years: i16) -> usize {
    let to_day_of_year = |date: Date| (date.month(), date.day());
    let count_years = |date: Date| {
        policy.start.year()
            - date.year()
            - i16::from(to_day_of_year(policy.start) < to_day_of_year(date))
    };
    policy.losses.iter().filter(|loss| count_years(loss.occurred) < years).count()
}

fn rate_building(building: &Building, start: Date) -> PolicyBuildingDecisions {
    let per_mille = match (&building.walls, start.year() >= 2026) {
        (Walls::Brick, false) => 110,
        (Walls::Brick, true) => 125,
        (Walls::Timber, false) => 190,
        (Walls::Timber, true) => 220,
    };
    PolicyBuildingDecisions {
        cost: building.rebuild_cost / Decimal::ONE_THOUSAND * Decimal::new(per_mille, 2),
    }
}

fn choose_cover(valuable: &Valuable, has_alarm: bool) -> PolicyValuableDecisions {
    let is_secured = valuable.in_safe && has_alarm;
    let cover = if valuable.kind == Kind::Jewellery
        && valuable.value > Decimal::from(10_000)
        && !is_secured
    {
        Cover::Excluded
    } else if valuable.value > Decimal::from(2000) {
        Cover::Specified
    } else {
        Cover::Included
    };
    PolicyValuableDecisions { cover }
}

pub fn decide_by_hand(policy: &Policy) -> PolicyDecisions {
    let buildings = Vec::from_iter(
        policy.buildings.iter().map(|building| rate_building(building, policy.start)),
    );
    let valuables = Vec::from_iter(
        policy.valuables.iter().map(|valuable| choose_cover(valuable, policy.alarm)),
    );
    let (is_vacant, mut hazards, mut score) = (policy.vacant_days > 60, List::default(), 0);
    for (applies, hazard, points) in [
        (policy.flood_zone == 3, Hazards::Flood, 40),
        (policy.buildings.iter().any(|building| building.built < 1950), Hazards::OldWiring, 15),
        (is_vacant, Hazards::Vacant, 15),
        (count_losses(policy, 3) >= 2, Hazards::RepeatLosses, 35),
    ] {
        if applies {
            hazards.push(hazard);
            score += points;
        }
    }
    let (mut credits, mut retained) = (List::default(), Decimal::ONE);
    for (applies, credit, percent) in [
        (policy.alarm && !is_vacant, Credits::Alarm, 10),
        (policy.leak_sensor, Credits::LeakSensor, 5),
        (policy.excess >= Some(Decimal::from(500)), Credits::HighExcess, 10),
        (count_losses(policy, 5) == 0, Credits::LossFree, 20),
    ] {
        if applies {
            credits.push(credit);
            retained *= Decimal::new(100 - percent, 2);
        }
    }
    let discount = (Decimal::ONE - retained).min(Decimal::new(30, 2));
    let outcome = match score {
        _ if buildings.is_empty() => Outcome::Decline,
        75.. => Outcome::Decline,
        40.. => Outcome::Survey,
        _ if policy
            .buildings
            .iter()
            .any(|building| building.rebuild_cost > Decimal::from(1_000_000)) =>
        {
            Outcome::Survey
        }
        _ => Outcome::Offer,
    };
    let premium = (outcome != Outcome::Decline).then(|| {
        let loading = Decimal::new(
            match score {
                ..15 => 100,
                15..40 => 120,
                _ => 165,
            },
            2,
        );
        let specified = policy
            .valuables
            .iter()
            .zip(&valuables)
            .filter(|(_, decided)| decided.cover == Cover::Specified);
        let item_costs = specified.map(|(item, _)| {
            item.value * Decimal::new(if item.kind == Kind::Bicycle { 40 } else { 15 }, 3)
        });
        let building_cost = buildings.iter().map(|building| building.cost).sum::<Decimal>();
        (building_cost * loading * (Decimal::ONE - discount) + item_costs.sum::<Decimal>())
            .round_dp_with_strategy(2, RoundingStrategy::MidpointAwayFromZero)
    });
    PolicyDecisions { hazards, score, outcome, credits, discount, premium, buildings, valuables }
}
