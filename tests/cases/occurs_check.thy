// Arguments that look like outputs, but are not.
fact Wrap(x, F(x));
fact Twice(x, x, G(x));
fact Wrap(x, y) & Wrap(y, x) => Cycle(x);
fact Wrap(x, x) => Tight(x);
fact Twice(a, F(b), b) => Knot(a);
fact Twice(a, b, c) => Loose([a, b, c]);
fact x = [x] => Nested;
//? Cycle(?x) ==> IDK
//? Tight(?x) ==> IDK
//? Knot(?a) ==> IDK
//? Loose([A | ?t]) ==> Yes[?t = [A, G(A)]]
//? Wrap(?x, ?x) ==> IDK
//? Nested ==> IDK
