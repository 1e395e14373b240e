//! cannot have a range
record Mail { code: text in "a".."z" }
