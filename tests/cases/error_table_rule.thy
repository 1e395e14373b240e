//! is a table
table Port { code: text }
closed Hub/1;
fact Hub(c) => Port(c);
