// A decision about the subject must have a value, unless the `forall` tests it with `missing`.
decide cap: integer;
decide strict: bool;
decide lenient: bool;
default capped: o.cap = o.budget;
default all_capped: (forall n: n in o.sizes => n <= o.cap) => o.strict;
default none_over: (forall n: n in o.sizes => missing(o.cap) | n <= o.cap) => o.lenient;
default not_strict: !o.strict;
default not_lenient: !o.lenient;
fact O1.sizes = [], O2.sizes = [4], O3.sizes = [4], O3.budget = 3, O4.sizes = [], O4.budget = 3;
//? !O1.strict & !O2.strict & !O3.strict & O4.strict ==> Yes[]
//? O1.lenient & O2.lenient & !O3.lenient & O4.lenient ==> Yes[]
