//! `Port(LHR, 2)` has the same key as `Port(LHR, 1)`
table Port { code: text, gates: integer } key code;
fact Port("LHR", 1), Port("LHR", 2);
