//! in brackets
default charged: m.fee = 1 if m.urgent else 0;
