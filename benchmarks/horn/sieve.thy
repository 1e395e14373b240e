// Sums the primes up to 3,000 + i.
fact Range(2, 3000 + i, l) & Sift(l, 0, r) => Run(i, r);

fact a > b => Range(a, b, []);
fact a <= b & Range(a + 1, b, l) => Range(a, b, [a | l]);

fact Sift([], ?s, ?s);
fact Strike(l, p, m) & Sift(m, s + p, r) => Sift([p | l], s, r);

fact Strike([], _, []);
fact x % p = 0 & Strike(l, p, m) => Strike([x | l], p, m);
fact x % p != 0 & Strike(l, p, m) => Strike([x | l], p, [x | m]);
