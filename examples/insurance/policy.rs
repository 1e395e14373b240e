//! The input of the rules.

use optacc::{Date, Decide};
use rust_decimal::Decimal;

#[derive(Decide)]
#[optacc(theory("examples/insurance/rules.thy"), types(premium = Decimal))]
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

pub struct Building {
    pub built: u16,
    pub walls: Walls,
    pub rebuild_cost: Decimal,
}

pub enum Walls {
    Brick,
    Timber,
}

pub struct Valuable {
    pub kind: Kind,
    pub value: Decimal,
    pub in_safe: bool,
}

pub enum Kind {
    Jewellery,
    Art,
    Bicycle,
}

pub struct Loss {
    pub occurred: Date,
}
