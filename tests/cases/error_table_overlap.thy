//! the ranges of `Tier(500, 600)` and `Tier(100, null)` overlap
table Tier { from: integer, under: integer? } key from..under;
fact Tier(0, 100), Tier(100, null), Tier(500, 600);
