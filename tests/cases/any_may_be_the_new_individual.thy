// Assuming `Chosen` of someone new denies it of everyone else, but not of that one.
semantics lexicographic;
hyp Chosen(x);
fact Chosen(x) & Chosen(y) => x = y;
//? Chosen(?v) & Tall(?v) ==> IDK
