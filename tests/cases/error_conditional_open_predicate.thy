//! a conditional term cannot read it
decide fee: integer;
default likely: Urgent(m);
default charged: m.fee = (1 if Urgent(m) else 0);
