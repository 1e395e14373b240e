fact Price(x, a) & Price(x, b) => a = b;
default sale: Base(x, p) => Price(x, p * 0.9);
fact Base(A, 100);
fact R(0, 0);
fact x < 10 & y = x + 1 => Next(x, y);
fact R(y, z) & Next(y, x) => R(x, z);
//? Price(A, ?p) & ?p > 95 ==> No
//? Price(A, ?p) & ?p > 85 ==> Yes[?p = 90]
//? Price(B, ?p) & ?p > 95 ==> IDK
//? R(50, 0) ==> IDK
