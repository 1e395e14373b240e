//! the arity of the table `Port` is 2
table Port { code: text, gates: integer }
default known: Port(m.port) => m.known;
