//! there is no table `Prot`
table Port { code: text, gates: integer } key code;
default gated: m.gates = Prot[m.port].gates;
