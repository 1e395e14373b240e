run(I, R) :- S is 3 * I + 15, Low is I + 1, High is I + 9, findall(X, between(Low, High, X), L),
    pick(L, A, L1), pick(L1, B, L2), pick(L2, C, L3), A + B + C =:= S, A > C,
    pick(L3, D, L4), pick(L4, E, L5), pick(L5, F, L6), D + E + F =:= S,
    pick(L6, G, L7), A + D + G =:= S, C + E + G =:= S, C > G,
    pick(L7, H, [K]), B + E + H =:= S, A + E + K =:= S, R is A * B * C.

pick([X|L], X, L).
pick([X|L], Y, [X|M]) :- pick(L, Y, M).
