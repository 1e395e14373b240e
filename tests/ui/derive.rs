use optacc::Decide;

enum Tier {
    Basic,
    Gold,
    Staff,
}

struct Item {
    price: String,
}

#[derive(Decide)]
#[optacc(theory {
    record Item { price: decimal }
    record Order { tier: Basic | Gold, count: integer, coupon: text?, items: [Item] }
    decide Order.free: bool;
    default usual: o.free;
})]
struct Order {
    tier: Tier,
    count: f64,
    coupon: String,
    items: Vec<Item>,
}

#[derive(Decide)]
#[optacc(theory { record Parcel { country: text } decide Parcel.free: bool; default usual: p.free; })]
struct Parcel {
    contry: String,
}

#[derive(Decide)]
#[optacc(theory { record Ticket { age: integer } decide Ticket.risk: Low | High; default old: t.age > 9 => t.risk = Hihg; })]
struct Ticket {
    age: u8,
}

fn main() {
    let _ = Ticket { age: 1 }.decide().unwrap().risk;
    let _ = Ticket { age: 1 }.decide_with(Ticket::theory()).unwrap().risk;
}
