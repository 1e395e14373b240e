//! name the column
table Port { code: text, gates: integer } key code;
default gated: m.gates = Port[m.port];
