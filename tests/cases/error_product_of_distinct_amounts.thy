//! `_`
closed Factor/3;
decide total: decimal;
default multiplied: a.total = product([f for k in a.kinds if Factor(k, _, f)]);
