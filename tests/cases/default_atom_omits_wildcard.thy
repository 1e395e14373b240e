// A `_` in the conditions is not an argument of the default's atom if a statement uses the atom without it.
default rich: Owns(x, _) => Rich(x);
constraint Bankrupt(x) => !rich(x);
fact Owns(Ann, Boat), Owns(Bo, Boat), Owns(Bo, Car), Bankrupt(Bo);
//? Rich(Ann) ==> Yes[]
//? Rich(Bo) ==> IDK
// Otherwise it is one.
default mobile: Owns(x, _) => Mobile(x);
constraint !mobile(x, Boat);
//? Mobile(Ann) ==> IDK
//? Mobile(Bo) ==> Yes[]
// A predicate that only shares the default's name is not its atom.
default insured: Owns(x, _) & insured(x) => Covered(x);
fact insured(Ann);
//? Covered(Ann) ==> Yes[]
//? Covered(Bo) ==> IDK
