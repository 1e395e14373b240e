//! in this key twice
table Port { code: text } key code, code;
