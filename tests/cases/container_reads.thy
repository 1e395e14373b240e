record Bag { kilos: integer }
record Booking { allowance: integer, bags: [Bag] }
decide Booking.limit: integer;
decide Bag.excess: integer;
decide Booking.fee: integer;
default doubled: len(k.bags) = 1 => k.limit = 2 * k.allowance;
default plain: k.limit = k.allowance;
default over: b in k.bags & (b.kilos > k.limit | b.kilos > 30) => b.excess = b.kilos - k.limit;
default within: b.excess = 0;
default charged: k.fee = 10 * sum([b.excess for b in k.bags]);
fact B1.kilos = 25, B2.kilos = 5, B3.kilos = 25, K1.allowance = 20, K1.bags = [B1, B2], K2.allowance = 20, K2.bags = [B3];
//? B1.excess = ?a & B2.excess = ?b & B3.excess = ?c ==> Yes[?a = 5, ?b = 0, ?c = 0]
//? K1.fee = ?a & K2.fee = ?b ==> Yes[?a = 50, ?b = 0]
// The subject of a rule is the owner of the list, though the item reads decisions about other records.
decide Booking.surcharges: [integer];
default worst: k.allowance > 0 => max([b.excess for b in k.bags]) in k.surcharges;
//? K1.surcharges = ?l ==> Yes[?l = [5]]
