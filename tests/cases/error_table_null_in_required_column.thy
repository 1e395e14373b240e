//! cannot be `null`
table Port { code: text, gates: integer }
fact Port("LHR", null);
