//! cannot end a range
table Tier { from: integer, under: date } key from..under;
