//! A generated log of past orders.

use optacc::Date;
use rand::{Rng, RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rust_decimal::Decimal;

use super::shop::{Customer, Item, Order, Shipping, Tier};

/// Generates `count` orders, each with its shipping method. A new account's large order is held even for a Gold
/// customer, and hazardous goods are never shipped by air.
pub fn generate_orders(count: usize, seed: u64) -> Vec<(Order, Shipping)> {
    let mut rng = Pcg64::seed_from_u64(seed);
    (0..count).map(|_| generate_order(&mut rng)).collect()
}

fn generate_order(rng: &mut impl Rng) -> (Order, Shipping) {
    let tier = if rng.random_bool(0.4) { Tier::Gold } else { Tier::Basic };
    let is_new = rng.random_bool(0.3);
    let mut total_cents = 0;
    let items = Vec::from_iter((0..rng.random_range(1..5)).map(|_| {
        let (cents, quantity) = (rng.random_range(100..20_000), rng.random_range(1..4));
        total_cents += cents * quantity;
        Item { price: Decimal::new(cents.into(), 2), quantity, hazardous: rng.random_bool(0.1) }
    }));
    let shipping = match tier {
        _ if is_new && total_cents > 15_000 => Shipping::Hold,
        Tier::Basic if total_cents > 60_000 => Shipping::Hold,
        Tier::Gold if items.iter().all(|item| !item.hazardous) => Shipping::Air,
        _ => Shipping::Ground,
    };
    let order = Order {
        customer: Customer {
            tier,
            since: if is_new { Date::constant(2026, 3, 1) } else { Date::constant(2024, 7, 15) },
        },
        country: ["DE", "FR", "US"][rng.random_range(0..3)],
        placed: Date::constant(2026, 3, rng.random_range(1..29)),
        coupon: rng.random_bool(0.1).then_some("FREESHIP"),
        items,
    };
    (order, shipping)
}
