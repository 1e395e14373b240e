//! has no column `gate`
table Port { code: text, gates: integer } key code;
default gated: m.gates = Port[m.port].gate;
