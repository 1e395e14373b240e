closed Other/1;
fact x != A => Other(x);
fact exists y: Q(y);
fact Q(x) & Other(x) => R;
//? R ==> IDK (limit)
