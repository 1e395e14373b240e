decide price: decimal;
decide status: Priced | Unpriced;
decide buyer_status: Known | Unknown;
default unsure: p.cost > 100 => p.price = IDK;
default cap: p.cost > 50 => p.price <= 60;
default marked_up: p.price = p.cost * 2;
default unpriced: missing(p.price) => p.status = Unpriced;
default priced: !missing(p.price) => p.status = Priced;
default unknown: missing(p.bundle.price) => p.buyer_status = Unknown;
default known: p.buyer_status = Known;
fact Cheap.cost = 5, Capped.cost = 55, Dear.cost = 500, Cheap.bundle = Dear, Dear.bundle = Cheap;
//? Cheap.status = ?s ==> Yes[?s = Priced]
//? Capped.status = ?s ==> Yes[?s = Unpriced]
//? Dear.status = ?s ==> Yes[?s = Unpriced]
//? Other.status = ?s ==> Yes[?s = Unpriced]
//? Cheap.buyer_status = ?s ==> Yes[?s = Unknown]
//? Capped.buyer_status = ?s ==> Yes[?s = Unknown]
//? Dear.buyer_status = ?s ==> Yes[?s = Known]
