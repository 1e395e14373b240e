//! has no column `cod`
table Port { code: text } key cod;
