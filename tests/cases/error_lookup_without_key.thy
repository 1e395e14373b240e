//! has no key
table Port { code: text, gates: integer }
default gated: m.gates = Port[m.port].gates;
