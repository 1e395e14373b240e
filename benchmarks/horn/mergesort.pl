run(I, R) :- draw(2000, I, L), order(L, S), weigh(S, 1, 0, R).

draw(0, _, []) :- !.
draw(N, S, [X|L]) :- X is (S * 75 + 74) mod 65537, M is N - 1, draw(M, X, L).

order([], []).
order([X], [X]) :- !.
order([X, Y|L], S) :- deal(L, A, B), order([X|A], C), order([Y|B], D), blend(C, D, S).

deal([], [], []).
deal([X|L], [X|A], B) :- deal(L, B, A).

blend([], L, L).
blend([X|A], M, L) :- blend(M, X, A, L).
blend([], X, A, [X|A]).
blend([Y|B], X, A, [Z|L]) :- ( X =< Y -> Z = X, blend(A, Y, B, L) ; Z = Y, blend(B, X, A, L) ).

weigh([], _, S, S).
weigh([X|L], K, S, R) :- J is K + 1, T is S + K * X, weigh(L, J, T, R).
