closed V/1;
fact V(A);
fact exists y: !V(y) & Q(y);
fact Q(x) => x = A;
//! inconsistent
