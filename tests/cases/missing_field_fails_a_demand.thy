// An item with no size is not known to be small, whichever way the test is written.
record Item { size: integer? }
record Order { age: integer?, items: [Item] }
decide Order.small: bool;
decide Order.not_big: bool;
default all_small: (forall i: i in o.items => i.size < 5) => o.small;
default none_big: (forall i: i in o.items => !(i.size >= 5)) => o.not_big;
default some_other: !o.small;
default some_big: !o.not_big;
fact I1.size = 1, I2.size = 7, O1.items = [I1], O2.items = [I1, I2], O3.items = [I1, I3], O4.items = [];
//? O1.small & O1.not_big & O4.small & O4.not_big ==> Yes[]
//? !O2.small & !O2.not_big ==> Yes[]
//? !O3.small & !O3.not_big ==> Yes[]
// Nor does someone with no age pass a test of age that a constraint demands.
decide Order.sale: Allow | Refuse;
default allow: o.sale = Allow;
default refuse: o.sale = Refuse;
constraint o.sale = Allow => o.age >= 18;
fact O1.age = 30, O2.age = 12;
//? O1.sale = ?a & O2.sale = ?b & O3.sale = ?c ==> Yes[?a = Allow, ?b = Refuse, ?c = Refuse]
