fact exists y: y != A & Q(y);
fact Q(x) => x = A | x = B;
fact exists y, z: y != z & T(y) & T(z);
default one: R;
fact R & T(x) & T(y) => x = y;
fact exists y: U(y) & P(F(y)) & L([C, y]);
fact U(x) => x = A;
default denied: !P(F(A));
//? Q(B) ==> Yes[]
//? R ==> No
//? P(F(A)) ==> Yes[]
//? L([C, ?x]) ==> Yes[?x = A]
