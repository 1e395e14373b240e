//! 1..=2000
record Mail { grams: integer in 1..=2000 }
fact M1.grams = 2001;
