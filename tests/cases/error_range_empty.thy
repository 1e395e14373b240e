//! this range has no values
record Mail { grams: integer in 10..10 }
