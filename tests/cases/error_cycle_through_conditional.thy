//! in the cycle `fee` -> `fee`
decide fee: integer;
default stepped: a.fee = (1 if a.fee > 2 else 3);
