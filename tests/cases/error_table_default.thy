//! Port
table Port { code: text }
default listed: Hub(c) => Port(c);
