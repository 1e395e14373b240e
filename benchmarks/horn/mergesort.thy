// Sorts 2,000 pseudo-random numbers, and sums them with their places as weights.
fact Draw(2000, i, l) & Sort(l, s) & Weigh(s, 1, 0, r) => Run(i, r);

fact Draw(0, _, []);
fact n > 0 & x = (s * 75 + 74) % 65537 & Draw(n - 1, x, l) => Draw(n, s, [x | l]);

fact Sort([], []), Sort([?x], [?x]);
fact Deal(l, a, b) & Sort([x | a], c) & Sort([y | b], d) & Merge(c, d, s) => Sort([x, y | l], s);

fact Deal([], [], []);
fact Deal(l, b, a) => Deal([x | l], [x | a], b);

fact Merge([], ?l, ?l), Merge([?x | ?l], [], [?x | ?l]);
fact x <= y & Merge(a, [y | b], l) => Merge([x | a], [y | b], [x | l]);
fact x > y & Merge([x | a], b, l) => Merge([x | a], [y | b], [y | l]);

fact Weigh([], _, ?s, ?s);
fact Weigh(l, k + 1, s + k * x, r) => Weigh([x | l], k, s, r);
