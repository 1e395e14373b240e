table Stamp { class: First | Second, from: integer?, under: integer?, pence: integer, note: text? } key class, from..under;
table Season { from: date, to: date?, name: text } key from..=to;
table Port { code: text, open: bool } key code;
table Link { a: text, b: text? }
fact Stamp(First, null, 100, 165, "letter"), Stamp(First, 100, 750, 260, null), Stamp(Second, 0, null, 85, null);
fact Season(date("2025-01-01"), date("2025-03-31"), Winter), Season(date("2025-04-01"), null, Later);
fact Port("LHR", true), Port("TXL", false), Link("LHR", "TXL"), Link("TXL", null);
decide postage: integer;
decide route: Direct | Closed | Unknown;
default stamped: m.postage = Stamp[m.class, m.grams].pence;
default parcel: m.postage = 999;
default direct: Port[m.port].open => m.route = Direct;
default shut: !Port[m.port].open => m.route = Closed;
default unknown: missing(Port[m.port].open) => m.route = Unknown;
fact M1.class = First, M1.grams = 99, M2.class = First, M2.grams = 100, M3.class = First, M3.grams = 750;
fact M1.port = "LHR", M2.port = "TXL", M3.port = "JFK";
//? M1.postage = ?a & M2.postage = ?b & M3.postage = ?c ==> Yes[?a = 165, ?b = 260, ?c = 999]
//? M1.route = ?a & M2.route = ?b & M3.route = ?c ==> Yes[?a = Direct, ?b = Closed, ?c = Unknown]
//? Stamp[First, -5].pence = ?p ==> Yes[?p = 165]
//? Stamp[First, 99.5].pence = ?p ==> Yes[?p = 165]
//? Stamp[Second, 1000000].pence = ?p ==> Yes[?p = 85]
//? missing(Stamp[Second, -1].pence) ==> Yes[]
//? Stamp[First, 1].note = ?n ==> Yes[?n = "letter"]
//? missing(Stamp[First, 100].note) ==> Yes[]
//? Season[date("2025-03-31")].name = ?n ==> Yes[?n = Winter]
//? Season[date("2025-04-01")].name = ?n ==> Yes[?n = Later]
//? [?a for ?a: Link(?a, _)] = ?l ==> Yes[?l = [LHR, TXL]]
//? [?a for ?a, ?b: Link(?a, ?b)] = ?l ==> Yes[?l = [LHR]]
//? Link("TXL", _) ==> Yes[]
//? Link("TXL", ?b) ==> No
//? !Link("JFK", _) ==> Yes[]
