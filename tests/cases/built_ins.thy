closed Line/3;
fact Line(L1, 2, 9.99), Line(L2, 2, 9.99), Line(L3, 1, 0.04);
fact Total(sum([q * p for l, q, p: Line(l, q, p)]));
//? Total(?t) ==> Yes[?t = 40]
//? len([?v for ?v in [1, 5, 5, 9] if ?v > 2]) = ?n ==> Yes[?n = 3]
//? round(2.675, 2) = ?a & round(-0.5, 0) = ?b & abs(-3) = ?c & pow(1.1, 2) = ?d ==> Yes[?a = 2.68, ?b = -1, ?c = 3, ?d = 1.21]
//? fold("Café Ü") = ?t ==> Yes[?t = "cafe u"]
//? extract("order #1234", r"#(\d+)", "no. ${1}") = ?t ==> Yes[?t = "no. 1234"]
//? date("2024-03-01") - date("2024-02-01") = ?d & weekday(date("2024-02-29")) = ?w ==> Yes[?d = 29, ?w = 4]
//? "2024-01-05" < "2024-02-01" ==> Yes[]
//? [?v * 2 for ?v in [3, 1, 3] if ?v = 1 | ?v > 2] = ?l ==> Yes[?l = [6, 2, 6]]
//? [[?l, len([?w for ?w in [1, 2] if ?w <= ?q])] for ?l, ?q: Line(?l, ?q, _)] = ?n ==> Yes[?n = [[L1, 2], [L2, 2], [L3, 1]]]
//? [?l for ?l in [L1, L9] if !Line(?l, _, _)] = ?n ==> Yes[?n = [L9]]
//? ?x in [1, 2, 3] & ?x > 2 & !(?x in [4]) ==> Yes[?x = 3]
//? 4 in [1, 2, 3] ==> No
//? min([]) = ?m ==> No
//? sum([]) = ?s & min([3, 1.5]) = ?a & max(["a", "b"]) = ?b & max(2, 7) = ?c ==> Yes[?s = 0, ?a = 1.5, ?b = "b", ?c = 7]
//? floor(-1.5) = ?a & round(1250, -2) = ?b & round(0.004, 2) = ?c & pow(2, -2) = ?d ==> Yes[?a = -2, ?b = 1300, ?c = 0, ?d = 0.25]
//? concat(trim(" a "), "-", 7) = ?t & len("né") = ?n & fold("Cafe\u{301}") = ?f ==> Yes[?t = "a-7", ?n = 2, ?f = "cafe"]
//? extract("abc", r"\d", "${0}") = ?t ==> No
//? extract("a=1", r"(?<key>\w)=", "${key}!") = ?t ==> Yes[?t = "a!"]
//? date("2024-02-28") + 2 = ?d & month(?d) = ?m & year(?d - 61) = ?y ==> Yes[?d = date("2024-03-01"), ?m = 3, ?y = 2023]
//? timestamp("2024-03-01T00:30:00+01:00") = ?t & date(?t) = ?d ==> Yes[?t = timestamp("2024-02-29T23:30:00Z"), ?d = date("2024-02-29")]
//? timestamp("2024-03-01T00:00:01.5Z") - timestamp("2024-02-29T23:59:00Z") = ?s ==> Yes[?s = 61.5]
// A list may rest on recursive rules, and be made in the middle of another search.
closed Edge/2, Path/2;
fact Edge(A, B), Edge(B, C), Edge(C, B);
fact Edge(x, y) => Path(x, y);
fact Path(x, y) & Edge(y, z) => Path(x, z);
fact Path(x, _) => Reach(x, [y for y: Path(x, y)]);
fact Reach(x, l) & y in l & y != x & Edge(y, B) => Via(x, y);
//? Reach(A, ?l) ==> Yes[?l = [B, C]]
//? Via(B, ?y) ==> Yes[?y = C]
