// The macro runs these as plain functions where it can. Each query also meets something that sends it back to the machine.
fact Append([], l, l);
fact Append(l, m, r) => Append([x | l], m, [x | r]);

fact Split([], _, [], []);
fact x <= p & Split(l, p, a, b) => Split([x | l], p, [x | a], b);
fact x > p & Split(l, p, a, b) => Split([x | l], p, a, [x | b]);

fact Upto(0, []);
fact n > 0 & Upto(n - 1, l) => Upto(n, [n | l]);

fact Total([], 0);
fact Total(l, s) => Total([x | l], s + x);

fact Blanks(0, []);
fact n > 0 & Blanks(n - 1, l) => Blanks(n, [_ | l]);

fact Same([], []);
fact Same(l, m) => Same([x | l], [x | m]);

fact Swap([], [], []);
fact Swap(l, b, a) => Swap([x | l], [x | a], b);

fact Pick([x | _], x);
fact Pick(l, x) => Pick([_ | l], x);

fact Choose([], []);
fact Pick(c, x) & Choose(l, m) => Choose([c | l], [x | m]);

fact Upto(n, l) & Total(l, s) => Triangle(n, s);
fact Blanks(3, l) & Same(l, [1, 2, 3]) & Total(l, s) => Filled(s);
fact Blanks(2, l) & (Same(l, [1, 2, 3]) | Same(l, [4, 5])) => Undone(l);

//? Append([1, 2], [3], ?r) ==> Yes[?r = [1, 2, 3]]
//? Append([1 | ?a], [3], [1, 2, 3]) ==> Yes[?a = [2]]
//? Append([1, 2], [3], [1, 2, 4]) ==> IDK
//? Split([3, 1, 4, 1, 5], 3, ?a, ?b) ==> Yes[?a = [3, 1, 1], ?b = [4, 5]]
//? Split([3, 1, 4.5, 1], 3, ?a, ?b) ==> Yes[?a = [3, 1, 1], ?b = [4.5]]
//? Total([1, 2.5, 3], ?s) ==> Yes[?s = 6.5]
//? Total([1, ?x], ?s) & ?x = 2 ==> Yes[?x = 2, ?s = 3]
//? Total([4000000000000000000, 4000000000000000000], ?s) ==> Yes[?s = 8000000000000000000]
//? Triangle(50000, ?s) ==> Yes[?s = 1250025000]
//? Swap([1, 2, 3, 4, 5], ?a, ?b) ==> Yes[?a = [1, 3, 5], ?b = [2, 4]]
//? Choose([[1, 2], [3, 4]], ?m) & Total(?m, 6) ==> Yes[?m = [2, 4]]
//? Filled(?s) ==> Yes[?s = 6]
//? Undone(?l) ==> Yes[?l = [4, 5]]
