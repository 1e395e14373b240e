//! `LIMIT` has no value
const LIMIT = 1 / 0;
