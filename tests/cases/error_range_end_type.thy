//! not a value of `date`
record Mail { sent: date? in 1.. }
