//! table
decide fees: [decimal];
decide total: decimal;
default postage: 5 in a.fees;
default summed: a.total = sum(a.fees);
