// A test of a missing field does not hold, however it is spelled and whatever negation is around its quantifier.
record Item { weight: integer?, fragile: bool? }
record Order { items: [Item] }
decide Order.holds: [NoOther | NoLight | NoFragile | NoSturdy | FragileAreHeavy | NotAllOther | AllOther];

default no_other: !(exists i: i in o.items & i.weight != 3) => NoOther in o.holds;
default no_light: !(exists i: i in o.items & i.weight < 3) => NoLight in o.holds;
default no_fragile: !(exists i: i in o.items & i.fragile) => NoFragile in o.holds;
default no_sturdy: !(exists i: i in o.items & !i.fragile) => NoSturdy in o.holds;
default fragile_are_heavy: (forall i: i in o.items & i.fragile => i.weight > 3) => FragileAreHeavy in o.holds;
default not_all_other: !(forall i: i in o.items => i.weight != 3) => NotAllOther in o.holds;
default all_other: (forall i: i in o.items => i.weight != 3) => AllOther in o.holds;

fact O1.items = [I1];
//? NoOther in O1.holds & NoLight in O1.holds & NoFragile in O1.holds & NoSturdy in O1.holds ==> Yes[]
//? FragileAreHeavy in O1.holds & NotAllOther in O1.holds ==> Yes[]
//? AllOther in O1.holds ==> IDK
