//! The input of `examples/insurance`, with the derives and the decimal type that the benchmark needs.

use optacc::{Date, Decide};
use rust_decimal::Decimal;
use serde::Deserialize;

#[derive(Decide, Deserialize)]
#[optacc(theory("../examples/insurance/rules.thy"), types(cost = Decimal, discount = Decimal, premium = Decimal))]
pub struct Policy {
    pub start: Date,
    pub flood_zone: u8,
    pub vacant_days: u16,
    pub excess: Option<Decimal>,
    pub alarm: bool,
    pub leak_sensor: bool,
    pub buildings: Vec<Building>,
    pub valuables: Vec<Valuable>,
    pub losses: Vec<Loss>,
}

#[derive(Deserialize)]
pub struct Building {
    pub built: u16,
    pub walls: Walls,
    pub rebuild_cost: Decimal,
}

#[derive(Deserialize, PartialEq)]
pub enum Walls {
    Brick,
    Timber,
}

#[derive(Deserialize)]
pub struct Valuable {
    pub kind: Kind,
    pub value: Decimal,
    pub in_safe: bool,
}

#[derive(Deserialize, PartialEq)]
pub enum Kind {
    Jewellery,
    Art,
    Bicycle,
}

#[derive(Deserialize)]
pub struct Loss {
    pub occurred: Date,
}
