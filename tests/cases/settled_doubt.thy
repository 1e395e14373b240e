closed Offer/2;
decide bid: integer;
decide marks: [High | Low];
decide total: integer;
decide mark_count: integer;
decide verdict: AllHigh | Mixed;
decide band: integer;
default offered: Offer(l, n) => l.bid = n;
default high: l.bid > 5 => High in l.marks;
default summed: a.total = sum([l.bid for l in a.lots]);
default zero: a.total = 0;
default counted: l.mark_count = len(l.marks);
default all_high: (forall l: l in a.lots => l.bid > 5) => a.verdict = AllHigh;
default mixed: a.verdict = Mixed;
default banded: l.band = (1 if l.bid > 5 else 2);
fact Offer(Vase, 7), Offer(Lamp, 3), Offer(Lamp, 9), Clear.lots = [Vase], Tied.lots = [Vase, Lamp];
//? Clear.total = ?n & Clear.verdict = ?v ==> Yes[?n = 7, ?v = AllHigh]
//? Tied.total = ?n ==> IDK
//? Tied.verdict = ?v ==> IDK
//? Vase.mark_count = ?n & Vase.band = ?b ==> Yes[?n = 1, ?b = 1]
//? Lamp.mark_count = ?n ==> IDK
//? Lamp.band = ?b ==> IDK
// A tie is found even if the tied values are computed from a list.
decide fee: integer;
decide billing: Billed | Unbilled;
default charged: Offer(l, n) => l.fee = n + sum([k for k in [1, 2, 3] if k < n]);
default unbilled: missing(l.fee) => l.billing = Unbilled;
default billed: l.billing = Billed;
//? Lamp.billing = ?b ==> IDK
//? Vase.billing = ?b ==> Yes[?b = Billed]
