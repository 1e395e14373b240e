decide risk: Low | High;
decide fee: decimal;
default big: o.total > 100.00 & o.customer.country in ["DE", "FR"] => o.risk = High;
default unknown: missing(o.total) => o.risk = High;
default usual: o.risk = Low;
default surcharge: o.risk = High => o.fee = round(min(o.total * 0.015, 5), 2);
default free: o.fee = 0;
fact total(O1, 123.45), customer(O1, C1), country(C1, "DE"), total(O2, 100), customer(O2, C1), customer(O3, C1);
//? O1.risk = ?r ==> Yes[?r = High]
//? fee(O1, ?f) ==> Yes[?f = 1.85]
//? risk(O2, ?r) ==> Yes[?r = Low]
//? risk(O3, ?r) ==> Yes[?r = High]
//? fee(O3, ?f) ==> Yes[?f = 0]
// A literal holds only if its fields have values, negated or not.
fact P1.age = 12, P2.age = 40, P1.vip, !P2.vip, P3.name = "Cy";
default minor: p.age < 18 => Minor(p);
default grown: !(p.age < 18) => Grown(p);
default other: p.age != 12 & !p.vip => Other(p);
default plain: !(p.vip | p.age = 12) => Plain(p);
default gift: p.vip => p.gets & p.level != Low;
//? Minor(?p) ==> Yes[?p = P1]
//? Grown(P2) ==> Yes[]
//? Grown(P3) ==> IDK
//? Other(?p) ==> Yes[?p = P2]
//? Plain(?p) ==> Yes[?p = P2]
//? vip(P2, ?v) & gets(P1, ?g) ==> Yes[?v = "false", ?g = "true"]
//? level(P1, Low) ==> No
//? P1.vip & !P2.vip & P2.age > P1.age ==> Yes[]
//? missing(O3.total) & !missing(O1.total) ==> Yes[]
//? big(O1) ==> Yes[]
//? surcharge(O1) ==> Yes[]
//? O1.risk != Low ==> Yes[]
// A decided list has any number of values, and a choice no others.
decide flags: [Fraud | Hazard];
decide tier: Basic | Gold;
default cleared: o.total = 100 => !(Fraud in o.flags);
default flagged: f in o.hints => f in o.flags;
default asked: o.tier = o.wish;
default basic: o.tier = Basic;
fact O1.hints = [Hazard, Odd, Fraud], O2.hints = [Fraud], O1.wish = Gold, O2.wish = Platinum;
//? Fraud in O1.flags & Hazard in O1.flags ==> Yes[]
//? Odd in O1.flags ==> IDK
//? Fraud in O2.flags ==> No
//? O1.tier = ?a & O2.tier = ?b ==> Yes[?a = Gold, ?b = Basic]
