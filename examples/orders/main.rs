//! A shop's rulebook in three stages. Its order is learned from a generated log, and swapped in while the service runs.

mod log;
mod shop;

use std::sync::{Arc, PoisonError, RwLock};

use optacc::{Date, Decide, Learned, Learner, Result, Sample, Theory};
use rust_decimal::Decimal;
use shop::{Customer, Item, Order, OrderDecisions, Shipping, Tier};

/// Each request uses the theory that was current when it began.
struct Service(RwLock<Arc<Theory>>);

impl Service {
    fn new() -> Self {
        Self(RwLock::new(Arc::new(Order::theory().clone())))
    }

    fn theory(&self) -> Arc<Theory> {
        Arc::clone(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn decide(&self, order: &Order) -> Result<OrderDecisions> {
        order.decide_with(&self.theory())
    }

    fn reload_order(&self, names: &[String]) -> Result<()> {
        let mut reordered = Theory::clone(&self.theory());
        reordered.set_order(names)?;
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(reordered);
        Ok(())
    }
}

/// The log says only how each order was shipped. That is enough to order the rules about risk too.
fn learn_order(log: &[(Order, Shipping)]) -> Result<Learned> {
    let to_sample = |(order, shipping): &(Order, Shipping)| {
        Ok(Sample::labelled(order.query("shipping")?, *shipping))
    };
    Learner::new(Order::theory()).learn(log.iter().map(to_sample).collect::<Result<Vec<_>>>()?)
}

/// The rules as written would send this by air.
fn make_hazardous_order() -> Order {
    Order {
        customer: Customer { tier: Tier::Gold, since: Date::constant(2021, 5, 4) },
        country: "FR",
        placed: Date::constant(2026, 4, 2),
        coupon: None,
        items: vec![Item { price: Decimal::new(2495, 2), quantity: 2, hazardous: true }],
    }
}

fn main() -> Result<()> {
    println!("As written: {:?}", make_hazardous_order().decide()?);

    let service = Service::new();
    service.reload_order(&learn_order(&log::generate_orders(2000, 1))?.order)?;
    println!("As learned: {:?}", service.decide(&make_hazardous_order())?);
    println!("{}", service.theory().account(make_hazardous_order().query("fee")?)?);
    Ok(())
}

#[test]
fn learned_order_reproduces_logged_shipping() -> Result<()> {
    let service = Service::new();
    assert_eq!(make_hazardous_order().decide()?.fee, Some(Decimal::new(1250, 2)));
    assert_eq!(service.decide(&make_hazardous_order())?, make_hazardous_order().decide()?);

    service.reload_order(&learn_order(&log::generate_orders(2000, 1))?.order)?;
    assert_eq!(service.decide(&make_hazardous_order())?.fee, Some(Decimal::new(690, 2)));
    for (order, shipping) in log::generate_orders(500, 2) {
        assert_eq!(service.decide(&order)?.shipping, Some(shipping));
    }
    Ok(())
}
