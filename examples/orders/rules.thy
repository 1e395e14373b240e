// A web shop decides three things of each order, in stages: its risk, how it ships, and what that costs.
record Item { price: decimal, quantity: integer, hazardous: bool }
record Customer { tier: Basic | Gold, since: date }
record Order { customer: Customer, country: text, placed: date, coupon: text?, items: [Item] }

decide Order.risk: Low | High;
decide Order.shipping: Air | Ground | Hold;
decide Order.fee: decimal;

// The fee for each country and way of shipping.
closed Rate/3;
fact Rate("DE", Air, 9.90), Rate("DE", Ground, 4.50), Rate("FR", Air, 12.50), Rate("FR", Ground, 6.90);

/// Gold customers have paid us many times.
default trusted: o.customer.tier = Gold => o.risk = Low;
/// A large order from a new account is checked by hand.
default newcomer: o.placed - o.customer.since < 30 & sum([i.price * i.quantity for i in o.items]) > 150.00 => o.risk = High;
/// Any very large order is checked by hand.
default large: sum([i.price * i.quantity for i in o.items]) > 600.00 => o.risk = High;
default usual: o.risk = Low;

/// Nothing ships until it has been checked.
fact o.risk = High => o.shipping = Hold;
/// Gold customers get their parcels by air.
default express: o.customer.tier = Gold => o.shipping = Air;
/// Hazardous goods cannot fly.
default hazard: i in o.items & i.hazardous => o.shipping = Ground;
default standard: o.shipping = Ground;

/// The coupon pays for shipping.
default voucher: o.coupon = "FREESHIP" => o.fee = 0;
/// This is our rate for the country.
default rated: Rate(o.country, o.shipping, f) => o.fee = f;
/// Other countries pay a flat fee.
default flat: o.shipping != Hold => o.fee = 19.00;
