// Someone new satisfies a condition that only excludes.
semantics lexicographic;
closed V/1, W/0;
fact V(B), T(A), U(A);
fact T(x) & x != y & y != B => T(y);
fact U(_) & !V(y) => U(y);
fact !V(?_y) => W;
hyp N(x, c);
fact N(_, c) => D(c);
fact N(x, a) & N(x, b) => a = b;
fact D(A) & D(B) & D(C) => Three;
//? T(B) ==> IDK
//? T(C) ==> Yes[]
//? U(B) ==> IDK
//? !W ==> No
//? Three ==> Yes[]
