//! The types of `examples/orders`, whose own file names its rules relative to another crate.

use optacc::{Date, Decide};
use rust_decimal::Decimal;

#[derive(Decide)]
#[optacc(theory("../examples/orders/rules.thy"), types(fee = Decimal))]
pub struct Order {
    pub customer: Customer,
    pub country: &'static str,
    pub placed: Date,
    pub coupon: Option<&'static str>,
    pub items: Vec<Item>,
}

pub struct Customer {
    pub tier: Tier,
    pub since: Date,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    Basic,
    Gold,
}

pub struct Item {
    pub price: Decimal,
    pub quantity: u32,
    pub hazardous: bool,
}
