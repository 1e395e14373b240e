//! has the same key
table Port { code: text, gates: integer } key code;
fact Port("LHR", 1), Port("LHR", 1);
