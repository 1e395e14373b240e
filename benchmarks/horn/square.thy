// Finds by backtracking a magic square of i + 1 to i + 9, and multiplies out its top row.
fact s = 3 * i + 15 & Pick([i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, i + 7, i + 8, i + 9], a, ?l1)
    & Pick(?l1, b, ?l2) & Pick(?l2, c, ?l3) & a + b + c = s & a > c
    & Pick(?l3, d, ?l4) & Pick(?l4, e, ?l5) & Pick(?l5, f, ?l6) & d + e + f = s
    & Pick(?l6, g, ?l7) & a + d + g = s & c + e + g = s & c > g
    & Pick(?l7, h, [k]) & b + e + h = s & a + e + k = s
    => Run(i, a * b * c);

fact Pick([?x | ?l], ?x, ?l);
fact Pick(l, y, m) => Pick([x | l], y, [x | m]);
