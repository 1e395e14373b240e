closed Member/1;
decide share: decimal;
decide size: Small | Medium | Large;
decide rebate: integer;
decide bonus: integer;
default split: b.share = (b.total / b.guests if b.guests > 0 else 0);
default sized: b.size = (Large if b.guests > 9 else Medium if b.guests > 2 | Member(b) else Small);
default rebated: b.rebate = (b.voucher if b.size = Large else 1);
default no_rebate: b.rebate = 0;
default awarded: b.bonus = sum([(n if n > 0 else 0) for n in b.points]);
fact B1.total = 30, B1.guests = 12, B2.total = 30, B2.guests = 0, Member(B2), B3.total = 30, B3.points = [4, -9, 1];
//? B1.share = ?a & B2.share = ?b & B3.share = ?c ==> Yes[?a = 2.5, ?b = 0, ?c = 0]
//? B1.size = ?a & B2.size = ?b & B3.size = ?c ==> Yes[?a = Large, ?b = Medium, ?c = Small]
//? B1.rebate = ?a & B2.rebate = ?b ==> Yes[?a = 0, ?b = 1]
//? B3.bonus = ?n ==> Yes[?n = 5]
// A variable that only the condition uses is existential.
decide penalty: integer;
default penalised: b.penalty = (1 if n in b.points & n < 0 else 0);
//? B1.penalty = ?a & B3.penalty = ?b ==> Yes[?a = 0, ?b = 1]
