//! a branch cannot be `IDK`
decide fee: integer;
default charged: m.fee = (1 if m.urgent else IDK);
