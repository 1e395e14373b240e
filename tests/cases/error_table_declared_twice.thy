//! already a predicate `Port`
table Port { code: text }
table Port { name: text }
