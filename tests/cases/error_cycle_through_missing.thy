//! in the cycle `fee` -> `plan` -> `fee`
decide fee: integer;
decide plan: Free | Paid;
default free: missing(a.fee) => a.plan = Free;
default charged: a.plan = Paid => a.fee = 5;
