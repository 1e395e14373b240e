//! text
decide fee: integer;
default charged: m.fee = (1 if m.urgent else "none");
