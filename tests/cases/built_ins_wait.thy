// A built-in runs once it can be decided, and one that never can leaves doubt.
fact x > 3 => Big(x);
fact Size(Box, 5), Size(Cup, 1);
fact Age(_, n) & n < 0 => false;
fact m = n + 1 & Size(b, n) => Next(b, m);
fact x != Box => Other(x);
//? Big(?n) & Size(?b, ?n) ==> Yes[?n = 5, ?b = Box]
//? Big(?n) ==> Yes[?n = 4] or Yes[?n = 5] or IDK (limit)
//? Big(2) ==> IDK
//? Age(Bo, ?n) ==> IDK
//? Age(Bo, -1) ==> No
//? Next(?b, 2) ==> Yes[?b = Cup]
//? Other(?b) & Size(?b, _) ==> Yes[?b = Cup]
//? ?x > 3 ==> IDK (limit)
