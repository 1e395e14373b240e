// What tells whole terms apart tells their parts apart too.
closed V/1;
fact x != F(A) => !P(x);
fact V([A]);
fact !V(x) => !L(x);
default d: Q;
fact Q => R(G(_));
fact R(x) => x = G(A);
hyp N(x);
fact N(H(_)) => S;
fact !N(H(A));
//? P(F(?x)) ==> IDK
//? L([?x]) ==> IDK
//? Q ==> No
//? S ==> Yes[]
