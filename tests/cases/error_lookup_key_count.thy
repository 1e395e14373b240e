//! a range takes one value
table Tier { from: integer, under: integer, rate: decimal } key from..under;
default rated: m.rate = Tier[1, 2].rate;
