//! Port.gates
table Port { code: text, gates: integer }
fact Port("LHR", "many");
