//! table
decide factors: [decimal];
decide total: decimal;
default doubled: 2 in a.factors;
default multiplied: l = a.factors => a.total = product(l);
