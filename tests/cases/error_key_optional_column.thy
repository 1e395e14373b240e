//! cannot be a key
table Port { code: text? } key code;
