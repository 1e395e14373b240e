// A `No` is needed only for the values that pass the query's own comparison.
fact Age(x, n) & n > 120 => !Person(x);
//? Age(?x, ?n) & ?n > 120 & Person(?x) ==> No
//? Age(?x, ?n) & 130 <= ?n & Person(?x) ==> No
//? Age(?x, ?n) & ?n < 100 & Person(?x) ==> IDK
//? Age(?x, ?n) & ?n >= 120 & Person(?x) ==> IDK or IDK (limit)
