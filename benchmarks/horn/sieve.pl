run(I, R) :- N is 3000 + I, range(2, N, L), sift(L, 0, R).

range(A, B, L) :- ( A > B -> L = [] ; L = [A|M], C is A + 1, range(C, B, M) ).

sift([], S, S).
sift([P|L], S, R) :- strike(L, P, M), T is S + P, sift(M, T, R).

strike([], _, []).
strike([X|L], P, K) :- ( X mod P =:= 0 -> K = M ; K = [X|M] ), strike(L, P, M).
