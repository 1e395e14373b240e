// The later stages rank first, and the limits that a high risk puts on them still hold.
decide risk: Low | High;
decide shipping: Air | Ground | Hold;
decide discount: integer;
default air: o.shipping = Air;
default ground: o.shipping = Ground;
default generous: o.discount = 20;
default modest: o.discount = 5;
default sanctioned: o.country = "XX" => o.risk = High;
default usual: o.risk = Low;
fact o.risk = High => o.shipping in [Ground, Hold];
fact o.risk = High => o.discount <= 5;
fact O1.country = "XX", O2.country = "DE";
//? O1.risk = ?r ==> Yes[?r = High]
//? O1.shipping = ?s & O1.discount = ?d ==> Yes[?s = Ground, ?d = 5]
//? O2.shipping = ?s & O2.discount = ?d ==> Yes[?s = Air, ?d = 20]
// A default can rule values out in the same way.
decide box: Small | Medium | Large;
default fragile: o.country = "XX" => !(o.box in [Small, Medium]);
default small: o.box = Small;
default large: o.box = Large;
//? O1.box = ?a & O2.box = ?b ==> Yes[?a = Large, ?b = Small]
