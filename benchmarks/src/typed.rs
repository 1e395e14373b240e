//! Typed decisions through each interface, compared with hand-written `if` chains and with `zen-engine`.

mod insurance;
#[path = "../../examples/orders/log.rs"]
mod log;
mod policy;
mod shop;

use anyhow::{Result, ensure};
use optacc::{Decide, Theory};
use rust_decimal::Decimal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::generated::{self, Income};
use crate::timing::time_per_item;
use policy::Policy;
use shop::{Order, OrderDecisions, Risk, Shipping, Tier};

const INPUT_COUNT: usize = 20_000;

/// Prints a row of the table. `json` holds each input as an object, and `native_times` the times of the hand-written
/// code and of the derived code. `peer_times` are those of `serde_json` and of `zen-engine`.
fn print_row<T: Decide>(
    name: &str,
    inputs: &[T],
    json: &[serde_json::Value],
    native_times: [f64; 2],
    peer_times: [Option<f64>; 2],
) -> Result<()> {
    let loaded = Theory::parse(&T::theory().to_string())?;
    let parsed_inputs =
        json.iter().map(|object| loaded.input(object)).collect::<optacc::Result<Vec<_>>>()?;
    let texts = Vec::from_iter(json.iter().map(ToString::to_string));
    let times = [
        time_per_item(inputs, |input| input.decide_with(&loaded))?,
        time_per_item(inputs, |input| input.trace_with(&loaded))?,
        time_per_item(&parsed_inputs, |input| loaded.decide(input))?,
        time_per_item(json, |object| loaded.decide(&loaded.input(object)?))?,
        time_per_item(&texts, |text| loaded.decide(&loaded.input_of_json(text)?))?,
    ];
    let cells =
        String::from_iter(native_times.iter().chain(&times).map(|time| format!(" {time:.0} |")));
    let peer_cells = String::from_iter(
        peer_times.map(|time| time.map_or(" |".to_owned(), |time| format!(" {time:.0} |"))),
    );
    println!("| {name} |{cells}{peer_cells}");
    Ok(())
}

/// The time to parse the text of each of `objects` into a `T`.
fn time_parsing<T: DeserializeOwned>(objects: &[serde_json::Value]) -> Result<Option<f64>> {
    let texts = Vec::from_iter(objects.iter().map(ToString::to_string));
    time_per_item(&texts, |text| Ok(serde_json::from_str::<T>(text))).map(Some)
}

/// Times one size of the generated rules. The build script writes the calls.
macro_rules! census {
    ($count:literal, $path:literal, |$person:ident| $chain:block) => {{
        #[derive(Decide, Deserialize, Serialize)]
        #[optacc(theory($path), types(income = Income))]
        #[rustfmt::skip]
        struct Person {
            text0: String, text1: String, text2: String, text3: String, text4: String, text5: String, text6: String, text7: String,
            number0: i64, number1: i64, number2: i64, number3: i64, number4: i64, number5: i64,
        }
        fn decide_income_by_hand($person: &Person) -> Option<Income> $chain

        let people = Vec::from_iter(generated::generate_people(INPUT_COUNT).into_iter().map(|person| {
            let [text0, text1, text2, text3, text4, text5, text6, text7] = person.texts;
            let [number0, number1, number2, number3, number4, number5] = person.numbers;
            Person { text0, text1, text2, text3, text4, text5, text6, text7, number0, number1, number2, number3, number4, number5 }
        }));
        let expected = Vec::from_iter(people.iter().map(decide_income_by_hand));
        for (person, &expected) in people.iter().zip(&expected) {
            ensure!(person.decide()?.income == expected && person.decide_with(Person::theory())?.income == expected, "the incomes differ");
        }
        let json = people.iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?;
        #[cfg(feature = "zen")]
        let zen = Some(crate::zen::time_per_input($count, &json, &expected)?);
        #[cfg(not(feature = "zen"))]
        let zen = None;
        let native_times = [time_per_item(&people, |person| Ok(decide_income_by_hand(person)))?, time_per_item(&people, Person::decide)?];
        print_row(&format!("{} rules", $count), &people, &json, native_times, [time_parsing::<Person>(&json)?, zen])?;
    }};
}

/// The rules of `examples/orders`.
fn decide_by_hand(order: &Order) -> OrderDecisions {
    let is_gold = order.customer.tier == Tier::Gold;
    let is_risky = !is_gold && {
        let total: Decimal =
            order.items.iter().map(|item| item.price * Decimal::from(item.quantity)).sum();
        order.placed.duration_since(order.customer.since).as_hours() < 30 * 24
            && total > Decimal::new(150, 0)
            || total > Decimal::new(600, 0)
    };
    let shipping = match (is_risky, is_gold) {
        (true, _) => Shipping::Hold,
        (_, true) => Shipping::Air,
        _ => Shipping::Ground,
    };
    let cents = match (order.country, shipping) {
        _ if order.coupon == Some("FREESHIP") => Some(0),
        (_, Shipping::Hold) => None,
        ("DE", Shipping::Air) => Some(990),
        ("DE", Shipping::Ground) => Some(450),
        ("FR", Shipping::Air) => Some(1250),
        ("FR", Shipping::Ground) => Some(690),
        _ => Some(1900),
    };
    OrderDecisions {
        risk: Some(if is_risky { Risk::High } else { Risk::Low }),
        shipping: Some(shipping),
        fee: cents.map(|cents| Decimal::new(cents, 2)),
    }
}

fn benchmark_orders() -> Result<()> {
    let orders =
        Vec::from_iter(log::generate_orders(INPUT_COUNT, 0).into_iter().map(|(order, _)| order));
    for order in &orders {
        ensure!(
            order.decide()? == decide_by_hand(order)
                && order.decide_with(Order::theory())? == decide_by_hand(order),
            "the decisions differ"
        );
    }
    let json = Vec::from_iter(orders.iter().map(|Order { customer, country, placed, coupon, items }| {
        let items = items.iter().map(|item| serde_json::json!({ "price": item.price.to_string(), "quantity": item.quantity, "hazardous": item.hazardous }));
        serde_json::json!({
            "customer": { "tier": if customer.tier == Tier::Gold { "Gold" } else { "Basic" }, "since": customer.since.to_string() },
            "country": country, "placed": placed.to_string(), "coupon": coupon, "items": Vec::from_iter(items),
        })
    }));
    let native_times = [
        time_per_item(&orders, |order| Ok(decide_by_hand(order)))?,
        time_per_item(&orders, Order::decide)?,
    ];
    print_row("`examples/orders`", &orders, &json, native_times, [None; 2])
}

fn benchmark_insurance() -> Result<()> {
    let json = insurance::generate_policies(INPUT_COUNT);
    let policies = json.iter().map(Policy::deserialize).collect::<Result<Vec<_>, _>>()?;
    for policy in &policies {
        let expected = insurance::decide_by_hand(policy);
        ensure!(
            policy.decide()? == expected && policy.decide_with(Policy::theory())? == expected,
            "the decisions differ"
        );
    }
    let native_times = [
        time_per_item(&policies, |policy| Ok(insurance::decide_by_hand(policy)))?,
        time_per_item(&policies, Policy::decide)?,
    ];
    print_row(
        "`examples/insurance`",
        &policies,
        &json,
        native_times,
        [time_parsing::<Policy>(&json)?, None],
    )
}

pub fn print_table() -> Result<()> {
    println!(
        "| ns for one input | by hand | `decide` | `decide_with` | `trace` | loaded | from a `Value` | from JSON text | `serde_json` | `zen-engine` |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|");
    include!(concat!(env!("OUT_DIR"), "/calls.rs"));
    benchmark_orders()?;
    benchmark_insurance()
}
