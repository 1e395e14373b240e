//! `null`
table Port { code: text, gates: integer? }
default unknown: Port(m.port, null) => m.unknown;
