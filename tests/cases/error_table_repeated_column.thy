//! the column `code` twice
table Port { code: text, code: integer }
