//! gates
table Port { code: text, gates: integer }
fact Port("LHR", 1.5);
