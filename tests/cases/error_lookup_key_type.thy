//! Port.code
table Port { code: text, gates: integer } key code;
default gated: m.gates = Port[3].gates;
