//! cannot hold a record or a list
table Port { codes: [text] }
