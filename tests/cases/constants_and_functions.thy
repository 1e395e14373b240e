record Parcel { length: integer in 1..=MAX_LENGTH, width: integer in 1.., fragile: bool, extras: [integer] }
const MAX_LENGTH = 2 * BASE;
const BASE = 60;
const CARRIERS = ["dpd", "ups"];
const OPENING = date("2025-01-06");
function area(p) = p.length * p.width;
function limit(value, high) = min(value, high);
function charge(p) = limit(area(p), MAX_LENGTH) + (5 if p.fragile else 0);
function scale(list, n) = [x * n for x in list];
function is_long(p) = (true if p.length > BASE else false);
function zero() = 0;
decide Parcel.fee: integer;
decide Parcel.extra: integer;
decide Parcel.long: bool;
default charged: p.fee = charge(p);
default scaled: x = p.width => p.extra = sum(scale(p.extras, x)) + zero();
default is_oversize: is_long(p) => p.long;
default is_regular: !p.long;
fact P1.length = 3, P1.width = 4, P1.fragile, P1.extras = [1, 2], P2.length = 100, P2.width = 2, !P2.fragile;
//? P1.fee = ?a & P2.fee = ?b ==> Yes[?a = 17, ?b = 120]
//? P1.extra = ?n ==> Yes[?n = 12]
//? !P1.long & P2.long ==> Yes[]
//? limit(500, MAX_LENGTH) = ?n ==> Yes[?n = 120]
//? "ups" in CARRIERS & weekday(OPENING) = 1 ==> Yes[]
