//! `n` is used only inside a list or a conditional term
closed Price/2;
default charged: m.fee = (n if Price(m, n) else 0);
