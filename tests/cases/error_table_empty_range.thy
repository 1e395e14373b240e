//! has no values
table Tier { from: integer, under: integer } key from..under;
fact Tier(5, 5);
