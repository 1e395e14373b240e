//! 1..=200
table Port { code: text, gates: integer in 1..=200 }
fact Port("LHR", 0);
