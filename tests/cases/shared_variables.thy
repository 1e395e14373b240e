// A variable that is free in two places is shown as one.
fact Twin(x, x), Any(_, _), Wrap(F(x, _), x);
default like: Like(x, x);
default loose: Near(x, y);
//? Twin(?a, ?b) ==> Yes[?a = _1, ?b = _1]
//? Any(?a, ?b) ==> Yes[?a = _, ?b = _]
//? Wrap(?a, ?b) ==> Yes[?a = F(_1, _), ?b = _1]
//? Like(?a, ?b) ==> Yes[?a = _1, ?b = _1]
//? Near(?a, ?b) ==> Yes[?a = _, ?b = _]

//? Like(?a, A) & Near(B, ?b) & Near(?c, C) ==> Yes[?a = A, ?b = _, ?c = _]
